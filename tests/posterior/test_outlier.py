"""One gross error among a dozen rows, against SciPy's fit of the other rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

from lawsmith import SymbolicRegressor

X = np.linspace(1, 23, 12)
LAWS = {
    "straight line": (lambda x, a, b: a + b * x, (4.1, 0.83)),
    "exponential decay": (lambda x, A, k: A * np.exp(-k * x), (19.3, 0.11)),
    "Michaelis–Menten": (lambda x, V, K: V * x / (K + x), (31, 4.2)),
}
NOISE = np.random.default_rng(0).normal(0, 0.2, 12)


def fitted(y, sigma=None, **settings):
    model = SymbolicRegressor(effort=0.05, n_jobs=1, **settings)
    return model.fit(pd.DataFrame({"x": X}), pd.Series(y, name="y"), sigma=sigma)


@pytest.mark.parametrize(("name", "row", "factor"), [*zip(LAWS, (1, 7, 11), (10, 0.1, 10), strict=True)])
def test_a_misplaced_decimal_point_is_named_and_changes_nothing(name, row, factor):
    law, true = LAWS[name]
    y = (law(X, *true) + NOISE).round(2)
    expected, covariance = curve_fit(law, np.delete(X, row), np.delete(y, row), true)
    y[row] *= factor
    model = fitted(y)
    best, errors = model.best_, np.sqrt(np.diag(covariance))
    assert (best.name, list(model.result_.outliers)) == (name, [row])
    assert (np.abs([each.value for each in best.constants] - expected) < 0.2 * errors).all()
    found, widest = np.array([each.error for each in best.constants]), 1.5 * errors
    if any(rival.name == f"{name} with an offset" for rival in model.best_.ensemble):
        rows = np.delete(X, row), np.delete(y, row)
        freer = curve_fit(lambda x, a, b, offset: law(x, a, b) + offset, *rows, (*true, 0))[1]
        widest = np.maximum(widest, np.sqrt(np.diag(freer))[:2])
    assert ((0.5 * errors < found) & (found < widest)).all()
    assert best.scatter.additive < 0.3 and best.unseen_error < 0.4
    assert any("mistake" in note for note in model.result_.notes)


def test_chi_square_is_that_of_the_other_rows():
    y = 4.1 + 0.83 * X + NOISE + 9 * (np.arange(12) == 5)
    best = fitted(y, sigma=np.full(12, 0.2)).best_
    others = np.delete((y - best.predict({"x": X})) / 0.2, 5)
    assert best.reduced_chi_square == pytest.approx(others @ others / 9)


def test_least_squares_counts_every_row():
    y = 4.1 + 0.83 * X + NOISE + 3 * (np.arange(12) == 5)
    best = fitted(y, loss="squared", template="a + b*x").best_
    np.testing.assert_allclose([each.value for each in best.constants], np.polyfit(X, y, 1)[::-1])


def test_the_last_row_of_a_steep_curve_is_no_outlier():
    model = fitted(5 + 0.002 * np.exp(0.45 * X) + NOISE)
    assert model.best_.name == "exponential growth with an offset" and not model.result_.outliers


@pytest.mark.parametrize(("row", "factor"), [(16, 0.1), (21, 10)])
def test_an_outlier_does_not_hide_that_runs_differ(row, factor):
    run, t = np.repeat([0, 1, 2], 8), np.tile(np.linspace(0, 14, 8), 3)
    clean = np.array([30, 42, 21])[run] * np.exp(-t / np.array([4, 4.5, 7])[run])
    y = clean * np.random.default_rng(0).normal(1, 0.02, 24)
    y[row] *= factor
    table = pd.DataFrame({"run": np.array(list("abc"))[run], "t": t})
    model = SymbolicRegressor(effort=0.12, n_jobs=1).fit(table, y)
    assert model.result_.outliers == (row,)
    np.testing.assert_allclose(model.predict(table), clean, rtol=0.05)
