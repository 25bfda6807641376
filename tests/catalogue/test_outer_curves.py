"""Plain curves under a reciprocal, root, exponential or logistic, against SciPy's fit of the true law."""

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.optimize import curve_fit

from lawsmith import SymbolicRegressor

LAWS = {
    "inhibition": ("A/(1 + (K + b*q)/p)", {"A": 12, "K": 3.1, "b": 1.4}, {"p": (0.5, 40), "q": (0, 10)}),
    "two substrates": ("A/(1 + K/p + L/q)", {"A": 20, "K": 2.5, "L": 0.8}, {"p": (0.3, 15), "q": (0.2, 5)}),
    "logistic": (
        "A/(1 + exp(a + b*p + c*q))",
        {"A": 95, "a": 4.1, "b": -0.5, "c": -0.06},
        {"p": (0, 12), "q": (0, 60)},
    ),
    "ageing": ("A*exp(-k*p*exp(-B/q))", {"A": 40, "k": 900, "B": 2500}, {"p": (1, 30), "q": (150, 320)}),
    "quadrature": ("sqrt(a + b/p)", {"a": 0.64, "b": 2.1}, {"p": (0.2, 9)}),
}


def simulated(name):
    text, constants, ranges = LAWS[name]
    rng = np.random.default_rng(3)
    table = pd.DataFrame({column: rng.uniform(*bounds, 30) for column, bounds in ranges.items()})
    function = sympy.lambdify([list(map(sympy.Symbol, ranges)), *map(sympy.Symbol, constants)], text)
    clean = function(table.to_numpy().T, *constants.values())
    y = pd.Series(clean + rng.normal(0, 0.003 * clean.std(), len(clean)), name="y")
    return table, y, function, list(constants.values())


@pytest.mark.parametrize("name", LAWS)
def test_the_law_is_found_and_holds_beyond_the_rows(name):
    table, y, function, start = simulated(name)
    best = SymbolicRegressor(effort=0.03, n_jobs=1).fit(table, y).best_
    reference = curve_fit(function, table.to_numpy().T, y, start)[0]
    assert " of (" in best.name and len(best.constants) == len(start)
    np.testing.assert_allclose(
        best.predict(1.1 * table), function(1.1 * table.to_numpy().T, *reference), rtol=0.02
    )


def test_constants_are_in_the_tables_own_units():
    table, y, _, start = simulated("inhibition")
    units = {"p": "mmol/L", "q": "umol/L", "y": "nmol/min"}
    best = SymbolicRegressor(units, effort=0.03, n_jobs=1).fit(table, y).best_
    assert best.form == "A/(1 + (a + b*q)/p)"
    np.testing.assert_allclose([constant.value for constant in best.constants], start, rtol=0.02)


def test_an_outer_curve_keeps_to_the_operators():
    table, y, *_ = simulated("quadrature")
    model = SymbolicRegressor(effort=0.02, operators="+ - * /", n_jobs=1).fit(table, y)
    assert not any("sqrt" in str(formula) for formula in [*model.front_, *model.result_.rivals])


def test_a_season_may_grow_with_its_trend():
    t = np.arange(72.0)
    clean = 120 * np.exp(0.02 * t + 0.2 * np.sin(2 * np.pi * t / 12 + 1))
    y = clean * np.random.default_rng(0).normal(1, 0.02, 72)
    model = SymbolicRegressor(effort=0.04, n_jobs=1).fit({"t": t[:48]}, y[:48])
    assert model.best_.name == "exponential of (straight line + sine wave)"
    np.testing.assert_allclose(model.predict({"t": t}), clean, rtol=0.05)


def test_a_steep_curve_in_a_logarithm_does_not_overflow_when_its_units_are_converted():
    rng = np.random.default_rng(0)
    table = {"T": rng.uniform(290, 310, 40), "p": rng.uniform(0, 90, 40)}
    y = 1 / (1 + np.exp(0.03 * table["p"] - 180 * np.log(table["T"] / 298))) + rng.normal(0, 1e-3, 40)
    model = SymbolicRegressor({"T": "K", "p": "%"}, effort=0.04, n_jobs=1).fit(table, y)
    np.testing.assert_allclose(model.predict(table), y, atol=0.005)
