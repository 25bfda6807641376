"""Real measurements: noise, outliers, few rows, errors and the verdict."""

import numpy as np
import pandas as pd
import pytest
import sympy
from explicit.tables import draw, fitted, free_constants, noisy
from scipy.optimize import curve_fit, minimize_scalar

from lawsmith import LawsmithError


@pytest.mark.parametrize("relative", [False, True])
def test_the_kind_of_noise_is_read_from_the_data(relative):
    X = draw(500, a=(1, 9), b=(1, 3))
    clean = 2.37 * X.a**2 / X.b
    model = fitted(X, noisy(clean, 0.03, relative=relative), 0.5)
    best = model.best_
    assert (best.size, best.verdict, model.result_.stopped) == (6, "within noise", "noise")
    expected = (0, 0.03) if relative else (0.03 * np.sqrt(np.mean(clean**2)), 0)
    assert (best.scatter.additive, best.scatter.relative) == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_outliers_do_not_bend_the_law_and_are_listed(noise):
    X = draw(200, a=(1, 5), b=(1, 5))
    y = np.array(noisy(2.37 * X.a + np.sin(X.b), noise))
    y[[3, 50, 120]] *= [5, -1, 20]
    model = fitted(X, y, 0.3)
    np.testing.assert_allclose(model.predict(X), 2.37 * X.a + np.sin(X.b), rtol=noise + 1e-8)
    assert set(model.result_.outliers) == {3, 50, 120} and model.best_.verdict == "within noise"


def test_a_few_rows_with_one_outlier_keep_their_power_law():
    X = pd.DataFrame({"a": [0.4, 0.7, 1.1, 1.6, 5.0, 9.3, 20.0, 31.0]})
    y = np.array(noisy(71.3 * X.a**1.5, 0.002, relative=True))
    y[3] *= 3
    model = fitted(X, y)
    np.testing.assert_allclose(model.predict(X), 71.3 * X.a**1.5, rtol=0.01)
    assert model.result_.outliers == (3,)


@pytest.mark.parametrize(("rows", "seed"), [(5, 0), (9, 2), (400, 4)])
def test_pure_noise_gives_a_constant_and_says_so(rows, seed):
    X = draw(rows, seed, a=(1, 5), b=(1, 5))
    result = fitted(X, np.random.default_rng(seed + 100).normal(10, 2, rows), 0.06).result_
    assert result.best.size == 1 and result.best.verdict != "exact"
    assert any("Nothing was found" in note for note in result.notes)
    assert all(len(free_constants(formula)) < rows - 1 for formula in result.front)


@pytest.mark.parametrize("with_sigma", [False, True])
def test_constants_and_errors_agree_with_scipy(with_sigma):
    X = draw(80, t=(0, 5))
    sigma = 0.02 * (1 + X.t) if with_sigma else None
    y = 3.3 * np.exp(-0.61 * X.t) + (sigma if with_sigma else 0.05) * np.random.default_rng(1).normal(size=80)
    found = fitted(X, y, sigma=sigma, template="a*exp(-k*t)", loss="squared").best_.constants
    values, covariance = curve_fit(lambda t, a, k: a * np.exp(-k * t), X.t, y, (3, 1), sigma, with_sigma)
    assert [own.name for own in found] == ["a", "k"]
    np.testing.assert_allclose([own.value for own in found], values, rtol=1e-6)
    np.testing.assert_allclose([own.error for own in found], np.sqrt(np.diag(covariance)), rtol=1e-3)


def test_scatter_far_beyond_the_error_bars_is_not_within_noise():
    X = draw(100, a=(1, 5))
    y = 2.37 * X.a + np.random.default_rng(1).normal(0, 0.3, 100)
    assert [fitted(X, y, 0.03, sigma=bars).best_.verdict for bars in (0.3, 0.03)] == [
        "within noise",
        "approximate",
    ]


def test_weights_count_and_bad_ones_are_refused():
    X = draw(60, a=(1, 5))
    y = np.where(np.arange(60) < 30, 2.37 * X.a, 100.0)
    assert str(fitted(X, y, sample_weight=np.arange(60) < 30).best_) == "2.37*a"
    for name in ("sigma", "sample_weight"):
        with pytest.raises(LawsmithError, match=name):
            fitted(X, y, **{name: np.linspace(-1, 1, 60)})


def test_weights_stay_with_their_rows_when_gaps_are_dropped():
    X = draw(60, a=(1, 5))
    y = np.where(np.arange(60) < 30, 100.0, 2.37 * X.a)
    X.loc[:9, "a"] = np.nan
    assert str(fitted(X, y, sample_weight=np.arange(60) >= 30).best_) == "2.37*a"


def test_prediction_intervals_hold_new_measurements():
    X, new = draw(200, a=(1, 9)), draw(4000, seed=3, a=(1, 9))
    model = fitted(X, noisy(2.37 * X.a**2, 0.05, relative=True), 0.05)
    _, low, high = model.predict(new, interval=0.9)
    fresh = noisy(2.37 * new.a**2, 0.05, seed=4, relative=True)
    assert np.mean((low < fresh) & (fresh < high)) == pytest.approx(0.9, abs=0.04)
    assert model.best_.unseen_error == pytest.approx(np.std(fresh - model.predict(new)), rel=0.2)
    assert model.result_.outside(pd.DataFrame({"a": [0.0, 5.0, 10.0]})).tolist() == [True, False, True]


def test_rivals_are_shown_when_a_narrow_range_cannot_tell_them_apart():
    X = draw(12, a=(2, 2.6))
    result = fitted(X, noisy(2.37 * X.a**2.5, 0.04), 0.1).result_
    assert result.rivals and any("about as well" in note for note in result.notes)


def pinball(y, prediction):
    return np.maximum(0.9 * (y - prediction), 0.1 * (prediction - y))


@pytest.mark.parametrize(
    ("loss", "reference"),
    [
        ("squared", lambda y, p: np.mean((y - p) ** 2)),
        ("absolute", lambda y, p: np.mean(abs(y - p))),
        ("relative_squared", lambda y, p: np.mean((1 - p / y) ** 2)),
        ("relative_absolute", lambda y, p: np.mean(abs(1 - p / y))),
        (pinball, lambda y, p: np.mean(pinball(y, p))),
        (lambda y, p: np.mean(pinball(y, p)), lambda y, p: np.mean(pinball(y, p))),
    ],
)
def test_each_loss_steers_the_constants(loss, reference):
    X = draw(300, a=(1, 9))
    y = 2370 * X.a * np.random.default_rng(1).lognormal(0, 0.3, 300)  # far from any short exact number
    best = fitted(X, y, 0.03, loss=loss, max_size=3).best_
    assert best.loss == pytest.approx(reference(y, best.predict(X)), rel=1e-9)
    least = minimize_scalar(lambda k: reference(y, k * X.a), (1000, 4000)).fun
    assert best.loss == pytest.approx(least, rel=2e-3)


@pytest.mark.parametrize(
    ("loss", "message"),
    [(lambda y, p: 1 / 0, "ZeroDivision"), (lambda y, p: y[:3], "one a row"), ("squard", "squared")],
)
def test_a_bad_loss_is_named_before_the_search(loss, message):
    X = draw(20, a=(1, 5))
    with pytest.raises(LawsmithError, match=message):
        fitted(X, X.a, loss=loss)


def test_a_mean_is_not_snapped_to_a_round_number():
    assert fitted(draw(5, a=(1, 1)), [1, 2.5, 3, 4, 2]).best_.constants[0].value == pytest.approx(2.5)


def test_exact_zeros_do_not_pass_for_noiseless_rows():
    X = draw(a=(0, 3), b=(1, 3))
    y = np.floor(X.a) * X.b
    best = fitted(X, y, 0.05).best_
    assert not best.scatter.relative and best.unseen_error < y.std()


@pytest.mark.parametrize("seed", range(3))
def test_the_noise_reported_for_a_few_steep_rows_is_that_of_their_residuals(seed):
    X = pd.DataFrame({"n": np.arange(7.0)})
    y = noisy(0.5 + 0.2 * 2.3**X.n, 0.03, seed, relative=True)
    best = fitted(X, y, 0.08).best_
    stated = np.hypot(best.scatter.additive, best.scatter.relative * best.predict(X))
    spare = len(y) - len(free_constants(best))
    assert best.size > 1
    assert np.sum(np.square((y - best.predict(X)) / stated)) / spare == pytest.approx(1, rel=0.2)


def test_without_units_large_columns_of_like_size_may_form_a_pure_number():
    X = draw(20, Q=(2e3, 9e3), Tc=(250, 290), Th=(300, 400))
    best = fitted(X, noisy(X.Q * (1 - X.Tc / X.Th), 0.02, relative=True)).best_
    assert sympy.simplify(best.to_sympy() - sympy.sympify("Q*(1 - Tc/Th)", {"Q": sympy.Symbol("Q")})) == 0


@pytest.mark.parametrize("seed", range(3))
def test_a_blank_of_exactly_zero_does_not_rule_out_relative_noise(seed):
    x = np.append(0, np.geomspace(0.3, 20, 11))
    y = 14 * x**2 * np.random.default_rng(seed).normal(1, 0.03, 12)
    model = fitted({"x": x}, y.round(2), 0.1)
    assert (model.best_.form, model.result_.outliers) == ("A*x**2", ())
    assert model.predict({"x": [0.5]}) == pytest.approx(3.5, rel=0.03)
