"""What must hold of any result: honest verdicts, true units and errors, and settings that are heeded."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pint
import pytest
from explicit.tables import by_sympy, draw, fitted, free_constants, noisy

from lawsmith import LawsmithError, SymbolicRegressor

QUICK = 0.01


def test_a_curve_through_two_settings_is_not_exact():
    X = draw(40, a=(1, 5), idle=(1, 5)).assign(a=[1.0, 2.5] * 20)
    model = fitted(X, 3.1 * X.a + 1.7, QUICK)
    assert model.best_.verdict != "exact"
    assert any("a takes only two values" in note for note in model.result_.notes)


def test_an_intercept_in_celsius_is_not_called_kelvin():
    X = draw(60, t=(1, 5))
    best = fitted(X, noisy(20 + 1.53 * X.t, 0.003), QUICK, units={"t": "s", "y": "°C"}).best_
    assert {own.unit: round(own.value, 1) for own in best.constants} == {"K/s": 1.5, "°C": 20.0}


@pytest.mark.parametrize(("unit", "zero"), [("°C", 273.15), ("°F", 459.67)])
def test_a_ratio_of_temperatures_stays_one_constant(unit, zero):
    X = draw(60, T=(10, 90))
    y = noisy(0.8371 * (X["T"] + zero), 0.001) - zero
    settings = {"units": {"*": unit}, "constants": "dimensionless", "loss": "squared"}
    best = fitted(X, y, QUICK, **settings).best_
    (ratio,) = free_constants(best)
    (slope,), (squares,), *_ = np.linalg.lstsq((X + zero).to_numpy(), y + zero)
    assert str(best).endswith(f"*(T + {zero}) - {zero}")
    assert (ratio.value, ratio.unit) == (pytest.approx(slope), "")
    assert ratio.error == pytest.approx(np.sqrt(squares / 59) / np.linalg.norm(X + zero), rel=0.15)
    assert by_sympy(best, X) == pytest.approx(best.predict(X))


def test_conversions_read_as_people_write_them():
    X = draw(60, m=(1, 5), v=(10, 90))
    assert str(fitted(X, 1.8 * X.v + 32, QUICK, units={"v": "°C", "y": "°F"}).best_).endswith(" + 32")
    units = {"m": "kg", "v": "km/h", "y": "J"}
    assert str(fitted(X, X.m * X.v**2 / 25.92, QUICK, units=units, template="k*m*v**2").best_).endswith(
        "/12.96"
    )


def test_nothing_is_said_of_units_that_are_unknown():
    X = draw(60, a=(1, 5), b=(1, 5))
    best = fitted(X, X.a + X.b, QUICK, known="g, c").best_
    assert (str(best), best.references) == ("a + b", ())


def test_error_bars_are_converted_to_the_targets_unit():
    X, registry = draw(60, x=(1, 5)), pint.UnitRegistry()
    y, settings = noisy(2.37 * X.x, 0.01), {"units": {"x": "s", "y": "m"}, "template": "k*x"}
    (k,) = fitted(X, y, QUICK, sigma=np.full(60, 8.0) * registry.cm, **settings).best_.constants
    assert k.error == pytest.approx(0.08 / np.linalg.norm(X.x), rel=0.15)
    with pytest.raises(LawsmithError, match="kilogram"):
        fitted(X, y, QUICK, sigma=8 * registry.kg, **settings)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"loss": "relative_squared", "sigma": 0.1}, "cannot use sigma"),
        ({"loss": lambda y, p: (y - p) ** 2, "sigma": 0.1}, "cannot use sigma"),
        ({"loss": lambda y, p: -abs(y - p)}, "lower must be better"),
        ({"sigma": "s"}, "unknown column 's'"),
        ({"guesses": 5}, "formula text"),
        ({"known": 5}, "known constant"),
        ({"units": {"x": "m", "y": "m**2"}, "constants": "dimensionless", "max_size": 1}, "max_size"),
    ],
)
def test_settings_that_cannot_be_heeded_are_refused(settings, cause):
    X = draw(20, x=(1, 5))
    with pytest.raises(LawsmithError, match=cause):
        fitted(X, X.x**2, QUICK, **settings)


def test_a_bare_column_is_found_without_multiplication():
    X = draw(20, a=(1, 5), b=(1, 5))
    settings = {"units": {"*": "s"}, "constants": "dimensionless", "operators": "- /"}
    assert str(fitted(X, noisy(X.b, 0.1), QUICK, **settings).best_) == "b"


def test_resuming_a_template_keeps_what_was_found():
    X = draw(60, m=(1, 5), v=(10, 90))
    y = pd.Series(noisy(0.37 * X.m * X.v**2, 0.01), name="y")
    model = fitted(X, y, QUICK, template="f(m, v)", warm_start=True)
    before = model.best_
    assert before.columns == ("m", "v")
    assert model.set_params(effort=1e-5).fit(X, y).best_.loss <= before.loss * 1.001
    assert model.set_params(template="k*m").fit(X, y).best_.columns == ("m",)


def test_resuming_drops_what_new_units_make_unsound():
    X = draw(60, m=(1, 5), v=(10, 90))
    y = (X.m * X.v**2).rename("y")
    model = fitted(X, y, QUICK, warm_start=True)
    model.set_params(units={"m": "kg", "v": "m/s", "y": "kg"}, constants="dimensionless").fit(X, y)
    assert all("v" not in own.columns for own in model.front_)


def cooling():
    X = draw(30, t=(0, 20))
    return X, pd.Series(noisy(21 + 60 * np.exp(-X.t / 6.3), 0.002), name="y"), {"t": "min", "y": "°C"}


@pytest.mark.parametrize(
    ("template", "value", "unit"), [("T0 + A*exp(-t/tau)", 21, "°C"), ("T0 + (A - T0)*exp(-t/tau)", 21, "°C")]
)
def test_a_templates_temperature_is_in_the_unit_that_it_states(template, value, unit):
    X, y, units = cooling()
    model = fitted(X, y, 0.02, units=units, template=template, warm_start=True)
    (room,) = [own for own in model.best_.constants if own.name == "T0"]
    assert (round(room.value), room.unit) == (value, unit)
    assert model.predict(X) == pytest.approx(y, abs=0.4)
    assert model.set_params(template=None).fit(X, y).predict(X) == pytest.approx(y, abs=0.4)


def test_a_guess_is_judged_at_its_optimum():
    X, y, units = cooling()
    (guess,) = fitted(X, y, QUICK, units=units, guesses="T0 + A*exp(-t/tau)").result_.guesses
    assert guess.predict(X) == pytest.approx(y, abs=0.4)


def test_intervals_follow_error_bars_that_grow_with_the_value():
    X = draw(200, x=(1, 30))
    truth = 2.37 * X.x**2
    model = fitted(X, noisy(truth, 0.01, relative=True), QUICK, sigma=0.01 * truth, template="k*x**2")
    values, _, upper = model.predict(X, interval=0.95)
    assert (upper - values) / values == pytest.approx(0.0196, rel=0.15)


def test_a_known_temperature_may_be_zero_celsius():
    X = draw(40, T=(10, 90))
    best = fitted(X, 1 + X["T"] / 273.15, QUICK, units={"T": "°C", "y": "1"}, known={"T0": "0 °C"}).best_
    assert best.predict({"T": 273.15}) == pytest.approx(2)


def test_radians_stay_out_of_a_constants_unit():
    X = draw(40, theta=(0.1, 1.5))
    best = fitted(X, 19.63 * np.cos(X.theta), QUICK, units={"theta": "rad", "y": "rad**2/s**2"}).best_
    assert [own.unit for own in best.constants] == ["1/s²"]


@pytest.mark.parametrize("template", [None, "p + f(a/b)"])
def test_the_front_falls_in_the_sizes_and_losses_that_it_lists(template):
    X = draw(40, a=(1, 5), b=(1, 5))
    y = np.hypot(X.a, X.b) + 0.05 * np.random.default_rng(0).standard_cauchy(40)
    front = fitted(X, y, QUICK, template=template, units={"a": "m", "b": "cm", "y": "°F"}).front_
    assert len(front) > 1
    assert all(own.size < later.size and own.loss > later.loss for own, later in pairwise(front))


def test_an_interval_at_a_pole_is_undefined_without_a_warning(recwarn):
    X = draw(40, x=(1, 5))
    best = fitted(X, noisy(2.37 / X.x, 0.01), QUICK, template="k/x").best_
    assert np.isnan(best.predict({"x": 0.0}, interval=0.95)[1])
    assert not recwarn


def test_a_name_used_twice_in_a_guess_is_one_constant():
    X = draw(40, a=(1, 5), b=(1, 5))
    y, total = 2.1 * X.a + 3.3 * X.b, (X.a + X.b).to_numpy()
    (guess,) = fitted(X, y, QUICK, guesses="k*a + k*b", loss="squared").result_.guesses
    assert guess.predict(X) == pytest.approx(total * (total @ y) / (total @ total))


def test_a_target_that_inherits_an_inputs_name_is_called_y():
    X, model = draw(20, t=(1, 5)), SymbolicRegressor(effort=QUICK, n_jobs=1)
    assert model.fit(X, X.t**2).best_.statement() == "y = t**2"
    with pytest.raises(LawsmithError, match="also among the inputs"):
        model.fit(X, X.t)


def test_a_curve_within_the_last_digit_of_a_constant_target_is_not_exact():
    X = draw(3, x=(100, 101))
    assert fitted(X, np.full(3, 2.5), QUICK, template="k*x").best_.verdict != "exact"
    assert fitted(X, np.full(3, 2.5), QUICK).best_.verdict == "exact"
