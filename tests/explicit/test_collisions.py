"""Exact sums whose terms are of no use one by one."""

import numpy as np
import pytest

from lawsmith.archives.formulas import FormulaArchive
from lawsmith.expressions.language import Language
from lawsmith.expressions.values import values
from lawsmith.features.bank.spec import BankSpec
from lawsmith.features.views import Linearisation, Views, ViewSpec
from lawsmith.model.data import Data, balanced_weights
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.model.rounding import rounding_steps
from lawsmith.model.space import Space
from lawsmith.proposers.pairs.exact import collisions

ROWS = 200
X = np.random.default_rng(0).uniform(0.5, 2, (2, ROWS))
BANK = BankSpec((0, 1), 20_000, 32, scans=False)
a, b = X


def problem_of(y, steps=None):
    space = Space((None, None), None, Language.of(), True, frozenset({0, 1}))
    return Data(space, X, y, np.ones(ROWS), None, np.arange(ROWS), steps)


@np.errstate(all="ignore")
def found(y, link="identity", form="sum", thirds=0, steps=None):
    data = problem_of(y, steps)
    snapshot = FormulaArchive(data, Likelihood(y, data.weight, 1.0, ROWS)).snapshot()
    view_specs, linearisation = [ViewSpec(link, (0.0, 0.0), form)], Linearisation(balanced_weights(data))
    offers = collisions(data, snapshot, Views(view_specs, BANK, (0, 1), linearisation), thirds)
    return [own.tree for own in offers.candidates if own.exactness]


@pytest.mark.parametrize("seed", range(8))
def test_any_two_features_of_the_bank_are_found(seed):
    rng, bank = np.random.default_rng(seed), BANK.bank(problem_of(a))
    terms = []
    while len(terms) < 2:
        own = values(bank.tree(int(rng.integers(1, len(bank.members)))), X, ROWS)
        if np.isfinite(own).all() and 0.01 < own.std() < 30:
            terms.append(own)
    y = 1.7 * terms[0] - 0.43 * terms[1] + 2.9
    (tree, *_) = found(y)
    np.testing.assert_allclose(values(tree, X, ROWS), y, rtol=1e-8)


@pytest.mark.parametrize(
    ("y", "settings"),
    [
        (np.sin(a * b) - np.tanh(a / b) + 0.3 * a, {"thirds": 12}),
        (np.log(1 + a * b) / (1 + 0.7 * np.exp(-a / b)), {"form": "ratio"}),
        ((a + b + np.sqrt((a + b) ** 2 + 3 * np.exp(a))) / 2, {"form": "quadratic"}),
        (a**1.3 * (1 + np.exp(-a * b)) ** 0.7 / np.log(1 + b), {"form": "product"}),
        (np.log(np.exp(a * b) + 2 * np.cos(a / b) ** 2), {"link": "exponential"}),
    ],
)
def test_each_view_gives_back_its_law(y, settings):
    (tree, *_) = found(y, **settings)
    np.testing.assert_allclose(values(tree, X, ROWS), y, rtol=1e-8)


@pytest.mark.parametrize("form", ["sum", "ratio", "quadratic", "product"])
def test_noise_has_no_exact_sum(form):
    assert not found(np.random.default_rng(1).uniform(1, 2, ROWS), form=form, thirds=4)


def test_six_digits_are_enough():
    y = 2 * np.tanh(a * b) - 3 * np.exp(-a / b)
    rounded = np.array([float(f"{value:.6g}") for value in y])
    steps = np.vstack([np.zeros_like(X), rounding_steps(rounded)])
    (tree, *_) = found(rounded, steps=steps)
    np.testing.assert_allclose(values(tree, X, ROWS), y, atol=1e-6)
