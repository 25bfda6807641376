"""Exact sums whose terms are of no use one by one."""

import numpy as np
import pytest

from lawsmith.expressions.language import Language
from lawsmith.expressions.values import values
from lawsmith.search.explicit.collisions import collisions
from lawsmith.search.explicit.lanes import Lane, balanced_weights
from lawsmith.search.explicit.objective import Objective
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.state import State
from lawsmith.search.explicit.views import Angle, Sight
from lawsmith.search.rounding import rounding_steps
from lawsmith.search.space import Space

ROWS = 200
X = np.random.default_rng(0).uniform(0.5, 2, (2, ROWS))
LANE = Lane((0, 1), 20_000, 32, scans=False)
a, b = X


def problem_of(y, steps=None):
    space = Space((None, None), None, Language.of(), True, frozenset({0, 1}))
    return Problem(space, X, y, np.ones(ROWS), None, np.arange(ROWS), steps)


@np.errstate(all="ignore")
def found(y, link="identity", form="sum", thirds=0, steps=None):
    problem = problem_of(y, steps)
    brief = State(problem, Objective(y, problem.weight, 1.0, ROWS)).brief()
    angles, sight = [Angle(link, (0.0, 0.0), form)], Sight(balanced_weights(problem))
    harvest = collisions(problem, brief, LANE, (0, 1), angles, thirds, sight)
    return [own.tree for own in harvest.candidates if own.exactness]


@pytest.mark.parametrize("seed", range(8))
def test_any_two_features_of_the_bank_are_found(seed):
    rng, bank = np.random.default_rng(seed), LANE.build(problem_of(a))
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
