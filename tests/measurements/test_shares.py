"""Fractions and percentages whose trials are not given."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

from lawsmith import SymbolicRegressor, load

DOSE = np.linspace(1, 10, 14)
CHANCE = special.expit((DOSE - 5.5) / 0.7)


def fitted(y, x=DOSE, name="mortality", **settings):
    return SymbolicRegressor(effort=0.1, n_jobs=1, **settings).fit({"x": x}, pd.Series(y, name=name))


def shares(seed, trials=40):
    return np.random.default_rng(seed).binomial(trials, CHANCE) / trials


@pytest.mark.parametrize(
    ("whole", "name", "units"), [(1, "mortality", None), (100, "y", None), (100, "y", {"y": "%"})]
)
def test_a_share_gets_a_smooth_curve_that_ends_at_the_whole(whole, name, units):
    model = fitted(whole * shares(1), name=name, units=units)
    assert (model.best_.name, model.best_.scatter.counting) == ("logistic", "share")
    assert [each.name for each in model.best_.constants if each.error] == ["x_mid", "w"]
    assert model.predict({"x": [100.0]}) == pytest.approx(whole)
    assert not model.result_.outliers


def test_intervals_hold_new_shares():
    held = []
    for seed in range(6):
        model = fitted(shares(seed), template="1/(1 + exp(-(x - m)/w))")
        _, low, high = model.predict({"x": DOSE}, interval=0.95)
        held += [(low <= new) & (new <= high) for new in map(shares, range(100, 150))]
    assert 0.9 < np.mean(held) < 0.99


def test_a_saved_model_keeps_intervals_that_narrow_towards_the_ends(tmp_path):
    fitted(shares(1)).save(tmp_path / "model.json")
    _, low, high = load(tmp_path / "model.json").predict({"x": DOSE}, interval=0.95)
    assert (low.min(), high.max()) == (0, 1)
    assert (high - low)[6] > 3 * (high - low)[0]


def test_a_plateau_short_of_the_whole_is_kept():
    best = fitted(0.85 * CHANCE + np.random.default_rng(0).normal(0, 0.01, 14).clip(min=0)).best_
    assert best.predict({"x": [10.0]}) == pytest.approx(0.85, abs=0.02)
    assert not best.scatter.counting


@pytest.mark.parametrize("top", [1, 37.3])
def test_rows_that_read_nothing_do_not_make_outliers_of_the_rest(top):
    x = np.linspace(0, 10, 16)
    y = top * np.random.default_rng(2).binomial(10, np.exp(-0.5 * x)) / 10
    first, low, high = fitted(y, x, name="y").predict({"x": [0.0]}, interval=0.95)
    assert first == pytest.approx(top, rel=0.1)
    assert high - low < top


def test_small_counts_as_rates_are_no_more_precise_than_one_event():
    x, counts = np.arange(1.0, 10), np.array([0, 0, 0, 1, 4, 1, 0, 0, 1])
    best = fitted(0.37 * counts, x, name="rate").best_
    assert best.scatter.additive > 0.37 / 4
