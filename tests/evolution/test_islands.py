import pickle

import numpy as np
import pytest

from lawsmith.expressions.language import Language
from lawsmith.expressions.parse import parse
from lawsmith.kernels.program import Rows
from lawsmith.search.evolution.island import Outlook, breed, habits_of, island_grammar, live, new_archive
from lawsmith.search.explicit.fitting import CLOSE, measure
from lawsmith.search.explicit.islands import Islands
from lawsmith.search.explicit.objective import named_objective
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.state import State
from lawsmith.search.space import Space

X = np.random.default_rng(0).uniform(0.5, 2, (2, 300))


def state_for(y, loss="squared", start="a"):
    space = Space((None, None), None, Language.of(), True, frozenset({0, 1}))
    problem = Problem(space, X, y, np.ones(300), None, np.arange(300))
    state = State(problem, named_objective(problem, loss, 1.0, 0.0))
    state.front.add(measure(problem, state.objective, parse(start, ["a", "b"]), CLOSE))
    state.review()
    return state


def evolved(state, rounds, seed=0):
    """The islands alone, with no refinement."""
    islands = Islands()
    for round_ in range(rounds):
        rngs = [np.random.default_rng([seed, round_, index]) for index in range(4)]
        for task in islands.tasks(state, state.brief(), (0, 1), 0.03, rngs):
            harvest = pickle.loads(pickle.dumps(task))(state.problem)
            state.absorb(harvest)
            islands.absorb(harvest.state)
        if state.front.best.exactness:
            break
        state.review()
    return state.front.best


def test_islands_alone_find_a_law_with_inner_constants():
    y = 2.3 * np.exp(-0.7 * X[0]) / (0.4 + X[1] ** 2)
    assert sum(bool(evolved(state_for(y), 20, seed).exactness) for seed in range(5)) >= 3


def quantile(y, prediction):
    return np.maximum(0.9 * (y - prediction), 0.1 * (prediction - y))


@pytest.mark.parametrize(("loss", "share_below"), [("absolute", 0.5), (quantile, 0.9)])
def test_islands_follow_the_loss(loss, share_below):
    y = X[0] ** 2 / X[1] + np.random.default_rng(1).exponential(0.3, 300)
    state = state_for(y, loss)
    prediction = state.predict(evolved(state, 4).tree)
    assert np.mean(y < prediction) == pytest.approx(share_below, abs=0.05)
    assert np.std(prediction - X[0] ** 2 / X[1]) < 0.15


def test_a_task_leaves_its_island_as_it_was():
    state = state_for(np.sin(3 * X[0] * X[1]) ** 3 + np.abs(X[0] - 1))
    outlook = Outlook((0, 1), 128, True, state.problem.y)

    def go(island):
        return live(
            state.problem, state.brief(), outlook, 0, island, [], 0.01, np.random.default_rng(0)
        ).state

    first = go(None)
    second, again = go(first), go(first)
    assert np.array_equal(second.archive.genes, again.archive.genes, equal_nan=True)
    assert second.archive.errors.min() < first.archive.errors.min()


@pytest.mark.parametrize("max_size", [1, 2, 3, 5])
def test_no_tree_outgrows_its_place(max_size):
    space = Space((None, None), None, Language.of(max_size=max_size), True, frozenset())
    rows, archive = Rows.of(X, X[0] ** 3 * X[1]), new_archive(space)
    grammar, habits = island_grammar(space, (0, 1)), habits_of(space, rows, 100, False)
    breed(space, archive, [], grammar, habits, rows, 500, 0.005, np.random.default_rng(0))
    assert archive.lengths.max() == max_size
