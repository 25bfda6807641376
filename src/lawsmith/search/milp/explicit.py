"""The method on the regressor: the target is a feature whose weight Eq. 3 keeps from zero."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lawsmith.expressions.tree import const
from lawsmith.expressions.values import values as evaluate
from lawsmith.search.explicit.harvest import Brief, Harvest, Harvester
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.schedule import Schedule, Task
from lawsmith.search.linear import eliminate, solve
from lawsmith.search.milp import tuning
from lawsmith.search.milp.algorithm import Algorithm
from lawsmith.search.milp.pool import Cases
from lawsmith.search.milp.selection import Selection, weighted_sum

if TYPE_CHECKING:
    from lawsmith.search.milp.method import MILP


def rounds(method: "MILP", schedule: Schedule) -> Iterator[Sequence[Task]]:
    state, problem = schedule.state, schedule.problem
    columns = [*schedule.varying, *problem.fixed_columns]
    algorithm = Algorithm(method, problem.space, columns, schedule.budget, schedule.seed)
    schedule.receive = algorithm.absorb

    def cases(rng: np.random.Generator) -> Cases:
        order, weight = rng.permutation(problem.count), state.objective.precision
        return Cases(problem.X[:, order], y=problem.y[order], weight=weight[order])

    yield [partial(_constant, brief=state.brief())]
    for selection in algorithm.selections(cases):
        yield [partial(_select, brief=state.brief(), selection=selection)]
    yield []  # breeding may have spent the budget, which is only looked at after a round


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
    features, rows = outcome.relation.features, min(problem.count, tuning.PRUNING_ROWS)
    vectors = np.array([evaluate(tree, problem.X, rows) for tree in features]) * brief.weights[:rows]
    target = (problem.y * brief.weights)[:rows]
    finite = np.flatnonzero(np.isfinite(vectors).all(axis=1))
    for subset in reversed(list(eliminate(vectors[finite], target, tuning.MOST_TERMS))):
        chosen = finite[subset]
        weights = solve(vectors[chosen], target)[0]
        harvester.offer(problem.space.encode(weighted_sum(weights, [features[i] for i in chosen])))
        if harvester.harvest.is_exact:
            break
    return harvester.harvest
