"""Formulas are right in their units, and apply to the columns as they were given."""

import numpy as np
import pint
import pytest
from explicit.tables import by_sympy, draw, fitted, free_constants, noisy
from scipy import constants

from lawsmith import LawsmithError
from lawsmith.results.nature import match

UNITS = pint.UnitRegistry()


def test_a_conversion_shows_in_the_formula():
    X = draw(m=(1, 5), v=(10, 100))
    best = fitted(X, X.m * (X.v / 3.6) ** 2 / 2, units={"m": "kg", "v": "km/h", "y": "J"}).best_
    assert (str(best), best.size) == ("m*v**2/25.92", 6)
    assert [(own.value, own.error, own.unit) for own in best.constants] == [(25.92, 0.0, "")]


@pytest.mark.parametrize(
    ("units", "law"),
    [
        ({"a": "km", "b": "m", "y": "m"}, lambda a, b: 1000 * a + b),
        ({"a": "m", "b": "deg", "y": "cm"}, lambda a, b: 100 * a * np.sin(np.radians(b))),
        ({"a": "W", "b": "%", "y": "W"}, lambda a, b: a * (1 - b / 100)),
        ({"a": "mol", "b": "degC", "y": "J"}, lambda a, b: 8.314 * a * (b + 273.15)),
        ({"a": "degC", "b": "K", "y": "degF"}, lambda a, b: np.sqrt((a + 273.15) * b) * 1.8 - 459.67),
        ({"a": "m", "y": "s"}, lambda a, b: a / b),
    ],
)
def test_mixed_and_unknown_units(units, law):
    X = draw(a=(1, 5), b=(10, 80))
    best = fitted(X, law(X.a, X.b), units=units).best_
    assert best.verdict == "exact" and best.size <= 12
    np.testing.assert_allclose(by_sympy(best, 2 * X), law(2 * X.a, 2 * X.b), rtol=1e-9)


def test_with_dimensionless_constants_every_formula_survives_a_change_of_units():
    X = draw(x=(1, 3), t=(1, 3), v=(1, 3), L=(1, 3))
    y = noisy(X.x * np.tanh(X.v * X.t / X.L) + X.L * np.sin(X.x / X.L) ** 3, 0.001)
    units = {"x": "m", "t": "s", "v": "m/s", "L": "m", "y": "m"}
    front = fitted(X, y, 0.08, units=units, constants="dimensionless").front_
    assert len(front) > 3
    for formula in front:
        np.testing.assert_allclose(formula.predict(X * [3, 7, 3 / 7, 3]), 3 * formula.predict(X), rtol=1e-8)


def test_an_unreachable_target_fails_at_once_or_gets_a_constant_with_a_unit():
    X = draw(m1=(1, 5), m2=(1, 5), r=(1, 5))
    y, units = noisy(constants.G * X.m1 * X.m2 / X.r**2, 0.01, relative=True), {"*": "kg", "r": "m", "y": "N"}
    with pytest.raises(LawsmithError, match="time"):
        fitted(X, y, units=units, constants="dimensionless")
    (constant,) = fitted(X, y, 0.05, units=units).best_.constants
    assert constant.match == "G"
    assert UNITS.Quantity(constant.value, constant.unit).m_as("m**3/kg/s**2") == pytest.approx(
        constants.G, 0.003
    )


def test_constants_inside_functions_have_units_too():
    X = draw(t=(0, 50))
    best = fitted(X, noisy(4.3 * np.exp(-0.071 * X.t), 0.01), 0.1, units={"t": "ms", "y": "V"}).best_
    assert [own.unit for own in free_constants(best)] == ["V", "1/ms"]


def test_a_real_power_names_its_reference():
    X = draw(M=(1, 500))
    assert fitted(X, 3.4 * X.M**0.713, units={"M": "kg", "y": "W"}).best_.references == ("M is taken in kg",)


@pytest.mark.parametrize("constants_", ["auto", "dimensionless"])
def test_known_constants_enter_the_formula(constants_):
    X = draw(L=(0.1, 2))
    model = fitted(
        X,
        2 * np.pi * np.sqrt(X.L / 9.81),
        units={"L": "m", "y": "s"},
        known={"g": "9.81 m/s**2"},
        constants=constants_,
    )
    assert str(model.best_) == "2*pi*sqrt(L/g)"
    np.testing.assert_allclose(model.predict(X), 2 * np.pi * np.sqrt(X.L / 9.81))


def test_a_constant_of_nature_is_known_by_name():
    X = draw(m=(1, 2), v=(1e7, 2.5e8))
    y = X.m / np.sqrt(1 - (X.v / constants.c) ** 2)
    best = fitted(X, y, 0.5, units={"m": "kg", "v": "m/s", "y": "kg"}, known=["c"]).best_
    assert best.verdict == "exact" and "c" in str(best) and not free_constants(best)


def test_a_constant_with_a_huge_power_in_its_unit_does_not_lose_the_result():
    X = draw(T=(1, 1.05))
    best = fitted(X, 2.37 * X["T"] ** 101, units={"T": "K", "y": "1"}).best_
    assert (best.verdict, best.constants[0].unit) == ("exact", "1/K¹⁰¹")


def test_with_dimensionless_constants_the_shortest_sound_product_is_always_on_offer():
    X = draw(p=(-4, 4), q=(-4, 4), r=(-4, 4), s=(-4, 4))
    units = dict.fromkeys(X, "GeV") | {"y": "GeV**2"}
    model = fitted(
        X,
        5 * (X.p - X.q) ** 2 + 7 * (X.r + X.s) ** 2,
        0.001,
        units=units,
        constants="dimensionless",
        max_size=3,
    )
    assert model.best_.size <= 3


def test_a_search_that_finds_nothing_sound_says_so():
    X = draw(p=(1, 4), q=(1, 4))
    units = {"p": "m", "q": "s", "y": "m/s"}
    with pytest.raises(LawsmithError, match="no formula was found"):
        fitted(X, X.p / X.q, 0.08, units=units, constants="dimensionless", operators="+ -")


def test_a_weighted_mean_of_temperatures_is_written_without_kelvins():
    X = draw(40, m1=(50, 200), m2=(50, 200), T1=(60, 90), T2=(15, 25))
    y = (X.m1 * X.T1 + X.m2 * X.T2) / (X.m1 + X.m2)
    units = {"m1": "g", "m2": "g", "T1": "degC", "T2": "degC", "y": "degC"}
    model = fitted(X, y, units=units, guesses=["(m1*T1 + m2*T2)/(m1 + m2)"])
    assert "273" not in str(model.best_)
    np.testing.assert_allclose(model.predict(X), y)


@pytest.mark.parametrize(("noise", "is_exact"), [(0.12, False), (0.002, True)])
def test_a_factor_near_a_fraction_keeps_its_error_unless_it_is_measured_closely(noise, is_exact):
    X = draw(20, D=(0.1, 0.6), H=(10, 30))
    y = noisy(X.D**2 * X.H / 3, noise, relative=True)
    (factor,) = fitted(X, y, 0.05, units={"D": "m", "H": "m", "y": "m^3"}).best_.constants
    assert (factor.error == 0) == is_exact


def test_a_rough_value_is_not_matched_to_a_contrived_product_of_natures_constants():
    assert match(4.697, 0.044, "V/mA") == ""
    assert match(376.7, 0.9, "ohm") != ""
