"""Laws of a first course in physics, from ten readings against an angle."""

import numpy as np
import pandas as pd
import pytest
import sympy

from lawsmith import SymbolicRegressor, load
from lawsmith.cli import main

LAWS = {
    "cosine": ("48*cos(u)", 0, 80),
    "sine of twice the angle": ("2.4*sin(2*u)", 10, 80),
    "tangent": ("0.31*tan(u)", 10, 70),
    "squared cosine": ("3.2*cos(u)**2", 0, 90),
    "Malus curve": ("0.2 + 3.2*cos(u - 0.3)**2", 0, 200),
    "reciprocal of (cosine with an offset)": ("662/(1 + 1.3*(1 - cos(u)))", 10, 130),
    "arcsine of (sine)": ("180/pi*asin(sin(u)/1.49)", 5, 85),
}


def readings(name):
    text, low, high = LAWS[name]
    law, angle = sympy.lambdify("u", text), np.linspace(low, high, 10)
    clean = law(np.radians(angle))
    return (
        law,
        angle,
        pd.Series(clean + np.random.default_rng(1).normal(0, 0.004 * clean.max(), 10), name="y"),
    )


def fitted(table, y, **settings):
    return SymbolicRegressor(effort=0.03, n_jobs=1, **settings).fit(table, y)


@pytest.mark.parametrize("name", LAWS)
def test_the_law_is_found_and_holds_around_the_circle(name):
    law, angle, y = readings(name)
    units = {"a": "deg", "y": "deg" if "arcsine" in name else "V"}
    model = fitted({"a": angle}, y, units=units)
    assert model.best_.name.replace("versine", "cosine") == name
    np.testing.assert_allclose(model.predict({"a": angle + 360}), law(np.radians(angle)), atol=0.02 * y.max())


def test_twice_an_angle_in_degrees_is_written_with_pi():
    _, angle, y = readings("sine of twice the angle")
    assert fitted({"a": angle}, y, units={"a": "deg"}).best_.form == "A*sin(pi*a/90)"


def test_a_polariser_has_a_positive_height_and_its_own_axis():
    _, angle, y = readings("Malus curve")
    best = fitted({"a": np.radians(angle)}, y, units={"a": "rad"}).best_
    values = {constant.name: constant.value for constant in best.constants}
    assert values == pytest.approx({"y0": 0.2, "A": 3.2, "axis": 0.3}, abs=0.03)


def test_a_polariser_is_found_from_the_share_of_the_light():
    _, angle, y = readings("Malus curve")
    assert fitted({"a": angle}, y / y.max(), units={"a": "deg"}).best_.name == "Malus curve"


def test_a_column_named_as_an_angle_is_taken_in_degrees_and_saved_so(tmp_path):
    law, angle, y = readings("cosine")
    model = fitted({"angle": angle}, y)
    assert model.best_.form == "A*cos(pi*angle/180)"
    assert any("angle in degrees" in note for note in model.result_.notes)
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").predict({"angle": [180]}) == pytest.approx(law(np.pi), rel=0.02)


def test_the_command_takes_degrees_too(tmp_path, capsys):
    _, angle, y = readings("cosine")
    pd.DataFrame({"theta": angle, "y": y}).to_csv(tmp_path / "table.csv", index=False)
    main(["fit", str(tmp_path / "table.csv"), "--target", "y", "--effort", "0.03"])
    assert "cos(pi*theta/180)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "scale", "settings"),
    [
        ("angle", 1, {"units": {"angle": "?"}}),
        ("angle", 1, {"template": "A*cos(k*angle)"}),
        ("angle", np.pi / 180, {}),
        ("triangles", 1, {}),
    ],
)
def test_degrees_are_not_assumed_against_what_is_said(name, scale, settings):
    _, angle, y = readings("cosine")
    assert name not in fitted({name: scale * angle}, y, **settings).result_.units


def test_a_trial_number_beside_evenly_spaced_angles_does_not_hide_the_law():
    _, angle, y = readings("arcsine of (sine)")
    best = fitted({"trial": np.arange(1, 11), "a": angle}, y, units={"a": "deg", "y": "deg"}).best_
    assert (best.name, best.columns) == ("arcsine of (sine)", ("a",))
