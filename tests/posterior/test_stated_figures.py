"""The figures that a reader would publish, against least squares in logarithms."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lawsmith import SymbolicRegressor
from lawsmith.results.equation import with_error


def fitted(x, y, **settings):
    return SymbolicRegressor(effort=0.03, n_jobs=1, **settings).fit({"x": x}, y)


def test_an_exact_exponent_is_also_given_as_it_would_be_fitted():
    x = np.geomspace(10, 60, 20)
    y = 0.01 * x**3.05 * np.random.default_rng(0).lognormal(0, 0.15, len(x))
    model, line = fitted(x, y), stats.linregress(np.log(x), np.log(y))
    assert str(model.best_).endswith("x**3")
    found = re.search(r"exponent would be (\S+) ± (\S+) for x", model.summary())
    assert float(found[1]) == pytest.approx(line.slope, abs=line.stderr / 2)
    assert float(found[2]) == pytest.approx(line.stderr, rel=0.2)


def test_large_whole_numbers_that_scatter_widely_are_readings_and_their_prefactor_has_a_factor():
    x = np.linspace(400, 220, 10)
    y = (2e4 * (x / 400) ** -8.5 * np.random.default_rng(4).lognormal(0, 0.7, len(x))).round()
    assert fitted(x, pd.Series(y, name="N")).best_.columns == ("x",)
    best, line = fitted(x, y, template="A*x**n").best_, stats.linregress(np.log(x), np.log(y))
    prefactor = best.constants[0]
    assert best.scatter.log_normal and "×/÷" in str(prefactor)
    assert prefactor.error / prefactor.value == pytest.approx(line.intercept_stderr, rel=0.2)


def test_counts_that_scatter_widely_do_not_lose_to_zero():
    x = np.linspace(400, 220, 10)
    y = (2e4 * (x / 400) ** -8.5 * np.random.default_rng(4).lognormal(0, 0.7, len(x))).round()
    assert y.min() < np.median(fitted(x, y, loss="poisson").predict({"x": x})) < y.max()


def test_a_reading_near_a_change_of_sign_does_not_make_the_noise_relative():
    x = np.linspace(100, 180, 9)
    y = -8.86 * (x - 140) / (x - 38.4) + np.random.default_rng(0).normal(0, 0.04, len(x))
    assert fitted(x, y).best_.scatter.additive > 0.02


def test_no_row_is_suggested_beyond_a_pole():
    x = np.linspace(0.1, 0.95, 10)
    y = 5 / (1 - x) * np.random.default_rng(0).normal(1, 0.04, len(x))
    model = fitted(x, y, template="A/(b - x)")
    assert model.predict(model.suggest(6)).min() > 0


def test_a_date_with_decimals_is_written_without_an_exponent():
    assert with_error(2459041.012, 0.067) == "2459041.012 ± 0.067"
