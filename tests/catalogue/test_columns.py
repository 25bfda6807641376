"""Common laws in several columns, from about a dozen rows."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import sympy

from lawsmith import SymbolicRegressor


def table_of(rows, seed=0, **ranges):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({name: rng.uniform(*bounds, rows) for name, bounds in ranges.items()})


def values(law, table):
    return sympy.lambdify(list(map(sympy.Symbol, table)), law)(*table.to_numpy().T)


def best_for(law, table, noise=0.02, units=None):
    y = values(law, table) * np.random.default_rng(1).normal(1, noise, len(table))
    return SymbolicRegressor(units, effort=0.03, n_jobs=1).fit(table, pd.Series(y, name="y")).best_


@pytest.mark.parametrize(
    ("law", "columns", "constants"),
    [("2.3*b*e/f", "bef", 1), ("11 + 2.4*a - 1.1*f", "af", 3), ("1.7*c*exp(-0.3*d)", "cd", 2)],
)
def test_nine_rows_tell_which_of_six_columns_matter(law, columns, constants):
    best = best_for(law, table_of(9, **dict.fromkeys("abcdef", (1, 9))))
    assert (sorted(best.columns), len(best.constants)) == (list(columns), constants)


@pytest.mark.parametrize(("unit", "other"), [("degC", "degC"), ("m", "mm"), ("degC", "K")])
def test_a_power_of_a_difference_holds_beyond_the_rows(unit, other):
    shown = {"mm": lambda low: 1000 * low, "K": lambda low: low + 273.15 * (unit == "degC")}.get(other)

    def as_given(table):
        return table.assign(low=shown(table.low)) if shown else table

    table, law = table_of(16, area=(1, 5), high=(50, 130), low=(10, 30)), "1.9*area*(high - low)**1.3"
    y = values(law, table) * np.random.default_rng(1).normal(1, 0.02, len(table))
    units = {"area": "s", "high": unit, "low": other, "y": "kg"}
    model = SymbolicRegressor(units, effort=0.03, n_jobs=1).fit(as_given(table), pd.Series(y, name="y"))
    beyond = table_of(20, area=(1, 5), high=(230, 300), low=(150, 200))
    np.testing.assert_allclose(model.predict(as_given(beyond)), values(law, beyond), rtol=0.05)


def test_two_factors_may_interact():
    table = pd.DataFrame([(x, z) for x in (-10, 0, 10, 20) for z in (-1, 0, 2, 3)], columns=["x", "z"])
    best = best_for("90 + 0.7*x + 6*z + 0.9*x*z", table, noise=0.01)
    assert best.name == "linear in each column"
    assert [each.value for each in best.constants] == pytest.approx([90, 0.7, 6, 0.9], rel=0.1)


def test_a_sine_of_an_angle_has_no_fitted_period_or_phase():
    best = best_for("2.4*m*sin(angle)", table_of(20, m=(1, 5), angle=(0.1, 2.8)), units={"angle": "rad"})
    assert best.form == "b*m*sin(angle)"


def test_a_calibration_among_columns_of_one_unit_keeps_its_offset():
    table = table_of(16, reading=(1, 20), other=(1, 5))
    best = best_for("3.3 + 2.75*reading", table, noise=0.04, units={"*": "V"})
    assert best.form == "a + b*reading"


def test_a_response_surface_is_found():
    law = "60 + 4.2*p + 3.1*q - 0.45*p**2 - 0.3*q**2 + 0.2*p*q"
    best = best_for(law, table_of(18, p=(0, 10), q=(0, 10)), noise=0.004)
    assert (best.name, len(best.constants)) == ("response surface", 6)


@pytest.mark.parametrize(
    ("units", "law"),
    [
        ({"p": "s", "q": "%", "y": "%"}, "12 + 3.5*p + 4.1*q"),
        ({"p": "1", "q": "km", "y": "1"}, "0.2*p**0.8/q**1.2"),
        ({"p": "V", "q": "A", "y": "V"}, "3 + 0.9*p - 0.25*q"),
    ],
)
def test_pure_numbers_and_like_units_do_not_rule_out_an_empirical_law(units, law):
    table = table_of(14, p=(1, 9), q=(1, 9))
    assert best_for(law, table, units=units).form == best_for(law, table).form


@pytest.mark.parametrize("law", ["80 - 10*q - 8*r + 2.6*q*r", "40 + 3*p - 2*q + 4*s + 1.5*p*s - p*q"])
def test_a_factorial_design_gives_its_effects_and_no_others(law):
    table = pd.DataFrame(product([3.0, 7.0], repeat=4), columns=list("pqrs"))
    found = sympy.Poly(best_for(law, table, noise=0.003).to_sympy(), *sympy.symbols("p q r s"))
    assert found.monoms() == sympy.Poly(law, *found.gens).monoms()


def test_a_row_number_does_not_stand_in_for_the_column_that_it_follows():
    rng, number = np.random.default_rng(0), np.arange(1.0, 11)
    V = number + rng.normal(0, 0.03, 10)
    current = number / 47 + rng.normal(0, 0.003, 10)
    model = SymbolicRegressor(effort=0.03, n_jobs=1)
    assert model.fit({"No.": number, "V": V}, current).best_.columns == ("V",)
    assert model.fit({"No.": number, "V": rng.permutation(V)}, current).best_.columns == ("No.",)
