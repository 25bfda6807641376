"""Steep curves whose least readings are 0."""

import numpy as np
import pytest

from lawsmith import SymbolicRegressor


def fitted(x, y):
    return SymbolicRegressor(effort=0.05, n_jobs=1).fit({"t": x}, y).result_


def constant(formula, name):
    return next(each for each in formula.constants if each.name == name)


@pytest.mark.parametrize("seed", [5, 7])
def test_readings_that_round_to_zero_do_not_hide_relative_noise(seed):
    t = np.arange(0, 0.76, 0.05)
    fit = fitted(t, (1e-6 * np.exp(t / 0.045) * np.random.default_rng(seed).normal(1, 0.03, 16)).round(2))
    rate = constant(fit.best, "k")
    assert (fit.best.name, fit.outliers) == ("exponential growth", ())
    assert abs(rate.value - 1 / 0.045) < 3 * rate.error
    assert fit.best.scatter.relative == pytest.approx(0.03, rel=0.4)


@pytest.mark.parametrize("seed", [2, 4])
def test_counts_over_decades_show_their_extra_scatter(seed):
    t, rng = np.arange(0, 21, 2.0), np.random.default_rng(seed)
    best = fitted(t, rng.poisson(1e6 * np.exp(-t + rng.normal(0, 0.3, 11)))).best
    rate = constant(best, "k")
    assert best.name == "exponential decay"
    assert abs(rate.value - 1) < 2 * rate.error
    assert best.scatter.relative > 0.15


def test_a_curve_through_as_many_counts_as_it_has_constants_is_no_exact_fit():
    table = {"dose": [0, 2, 4, 8, 16, 32, 64], "n": [20, 20, 19, 20, 21, 20, 20]}
    best = SymbolicRegressor(effort=0.2, n_jobs=1).fit(table, [0, 0, 0, 7, 14, 20, 20]).best_
    assert best.columns == ("dose",)
    assert best.probability < 0.9


def test_a_curve_after_a_lag_is_found_with_the_lag():
    t = np.array([0, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 12, 24])
    since = np.maximum(t - 0.55, 0)
    y = 10 * (np.exp(-0.15 * since) - np.exp(-1.5 * since)) * np.random.default_rng(1).normal(1, 0.03, 13)
    best = fitted(t, y.round(3)).best
    lag = constant(best, "t_c")
    assert abs(lag.value - 0.55) < 3 * lag.error < 0.1
    assert best.predict({"t": [36.0]}) == pytest.approx(10 * np.exp(-0.15 * 35.45), rel=0.2)


def test_a_rival_that_is_zero_at_the_blanks_leaves_the_interval_narrow():
    x = np.repeat([0, 15.6, 31.25, 62.5, 125, 250, 500, 1000, 2000], 2)
    y = (0.06 + 3 * x**1.1 / (400**1.1 + x**1.1)) * np.random.default_rng(0).normal(1, 0.04, 18)
    model = SymbolicRegressor(effort=0.05, n_jobs=1).fit({"conc": x}, y.round(3))
    assert any(rival.predict({"conc": [0.0]}) == 0 for rival in model.result_.rivals)
    _, low, high = model.predict({"conc": x}, interval=0.95)
    assert (high - low < 0.3 * y + 0.2).all()
