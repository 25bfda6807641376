"""The method on the law finder: it proposes relations, and is told which have been accepted as laws."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.tree import Node
from lawsmith.search.implicit.geometry import projected
from lawsmith.search.implicit.problem import Cloud
from lawsmith.search.implicit.run import Proposals
from lawsmith.search.implicit.tuning import MOST_TERMS
from lawsmith.search.milp import tuning
from lawsmith.search.milp.algorithm import Algorithm
from lawsmith.search.milp.pool import Cases
from lawsmith.search.milp.selection import Relation, weighted_sum
from lawsmith.search.workers import Budget, Workers

if TYPE_CHECKING:
    from lawsmith.search.milp.method import MILP


def relations(method: "MILP", cloud: Cloud, workers: Workers, budget: Budget, seed: int) -> Proposals:
    algorithm = Algorithm(method, cloud.space, [*cloud.columns, *cloud.fixed_columns], budget, seed)
    laws = yield []
    last_found = 0  # a generation

    def cases(rng: np.random.Generator) -> Cases:
        return Cases(cloud.X[:, rng.permutation(cloud.count)], off_surface(cloud, laws, rng))

    for selection in algorithm.selections(cases):
        if laws and algorithm.generation > last_found + method.patience:
            return
        (outcome,) = workers.run([selection.solve])
        budget.work += outcome.work
        algorithm.absorb(outcome)
        known = len(laws)
        laws = yield _proposals(outcome.relation)
        if len(laws) > known:
            last_found = algorithm.generation
            algorithm.start_afresh()


def off_surface(cloud: Cloud, laws: Sequence[Node], rng: np.random.Generator) -> Floats:
    """Points where a new law is unlikely to hold: each column is drawn apart from the others.

    They are moved onto the laws found so far, so that those, and all that follows from them, fail Eq. 3.
    The half nearest to the rows are dropped, and the first comes from the farthest quarter.
    """
    rows = rng.integers(cloud.count, size=(len(cloud.X), 2 * tuning.POINTS))
    points = projected(cloud, laws, np.take_along_axis(cloud.X, rows, axis=1), tuning.NEWTON_STEPS)
    spreads = np.where(cloud.spreads > 0, cloud.spreads, np.inf)[:, None]
    next_step = np.abs((projected(cloud, laws, points, 1) - points) / spreads).max(axis=0)
    surface = cloud.X[:, : tuning.CHECKED_ROWS]
    gaps = [np.square((surface - point[:, None]) / spreads).sum(axis=0).min() for point in points.T]
    by_gap = np.argsort(-np.where(next_step < tuning.SETTLED, gaps, -1.0), kind="stable")
    farthest, farther = np.split(by_gap[: tuning.POINTS], 2)
    return points[:, np.append(rng.permutation(farthest), farther)]


def _proposals(relation: Relation | None) -> list[Node]:
    if relation is None or not 1 < len(relation.features) <= MOST_TERMS:
        return []
    return [weighted_sum(relation.weights / abs(relation.weights[0]), relation.features)]
