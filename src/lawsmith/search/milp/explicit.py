"""The method on the regressor: the target is a feature whose weight Eq. 3 keeps from zero."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lawsmith.expressions.tree import call, chain, const
from lawsmith.expressions.values import values as evaluate
from lawsmith.search.explicit.harvest import Brief, Harvest, Harvester
from lawsmith.search.explicit.islands import Islands
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.schedule import Schedule, Task
from lawsmith.search.linear import eliminate, solve
from lawsmith.search.milp.algorithm import Algorithm, Cases, Selection

if TYPE_CHECKING:
    from lawsmith.search.milp.method import MILP

_MOST_TERMS = 6  # of a formula that is offered to the front
_PRUNING_ROWS = 1024


class _Courier(Islands):
    """Carries each MILP's outcome back to the algorithm."""

    def __init__(self, algorithm: Algorithm) -> None:
        self.algorithm = algorithm

    def absorb(self, harvest: Harvest) -> None:
        if harvest.state is not None:
            self.algorithm.absorb(harvest.state)


def rounds(method: "MILP", schedule: Schedule) -> Iterator[Sequence[Task]]:
    state, problem = schedule.state, schedule.problem
    columns = [*schedule.varying, *problem.fixed_columns]
    algorithm = Algorithm(method, problem.space, columns, schedule.budget, schedule.seed)
    schedule.islands = _Courier(algorithm)

    def cases(rng: np.random.Generator) -> Cases:
        order, weight = rng.permutation(problem.count), state.objective.precision
        return Cases(problem.X[:, order], y=problem.y[order], weight=weight[order])

    yield [partial(_constant, brief=state.brief())]
    for selection in algorithm.selections(cases):
        yield [partial(_select, brief=state.brief(), selection=selection)]


def _constant(problem: Problem, brief: Brief) -> Harvest:
    """What every formula has to beat."""
    harvester = Harvester(problem, brief)
    harvester.offer(problem.space.encode(const(np.median(problem.y) or problem.y.mean())), eager=True)
    return harvester.harvest


def _select(problem: Problem, brief: Brief, selection: Selection) -> Harvest:
    """One MILP. Its subset is refitted, and so is each that dropping the least useful term leaves."""
    harvester, outcome = Harvester(problem, brief), selection.solve()
    harvester.harvest.state, harvester.harvest.work = outcome, outcome.work
    if outcome.relation is None:
        return harvester.harvest
    features, rows = outcome.relation.features, min(problem.count, _PRUNING_ROWS)
    vectors = np.array([evaluate(tree, problem.X, rows) for tree in features]) * brief.weights[:rows]
    finite, target = np.flatnonzero(np.isfinite(vectors).all(axis=1)), (problem.y * brief.weights)[:rows]
    for subset in reversed(list(eliminate(vectors[finite], target, _MOST_TERMS))):
        chosen = finite[subset]
        weights = solve(vectors[chosen], target)[0]
        terms = (call("mul", const(weight), features[i]) for i, weight in zip(chosen, weights, strict=True))
        harvester.offer(problem.space.encode(chain("add", terms)))
        if harvester.harvest.is_exact:
            break
    return harvester.harvest
