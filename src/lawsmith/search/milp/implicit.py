"""The method on the law finder: it proposes relations, and is told which have been accepted as laws."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.tree import Node, call, chain, const
from lawsmith.search.implicit.geometry import projected
from lawsmith.search.implicit.problem import Cloud
from lawsmith.search.implicit.run import Proposals
from lawsmith.search.implicit.tidy import MOST_TERMS
from lawsmith.search.milp.algorithm import Algorithm, Cases, Relation
from lawsmith.search.workers import Budget, Workers

if TYPE_CHECKING:
    from lawsmith.search.milp.method import MILP

_POINTS = 32  # off the surface: one for Eq. 3, and all to tell a law from an identity
_NEWTON_STEPS = 30
_COMPARED_ROWS = 512


def relations(method: "MILP", cloud: Cloud, workers: Workers, budget: Budget, seed: int) -> Proposals:
    algorithm = Algorithm(method, cloud.space, [*cloud.columns, *cloud.fixed_columns], budget, seed)
    laws, found_in = (yield []), 0

    def cases(rng: np.random.Generator) -> Cases:
        return Cases(cloud.X[:, rng.permutation(cloud.count)], off_surface(cloud, laws, rng))

    for selection in algorithm.selections(cases):
        if laws and algorithm.generation > found_in + method.patience:
            return
        (outcome,) = workers.run([selection.solve])
        budget.work += outcome.work
        algorithm.absorb(outcome)
        relation, known = outcome.relation, len(laws)
        laws = yield [_tree(relation)] if relation and 1 < len(relation.features) <= MOST_TERMS else []
        if len(laws) > known:
            found_in = algorithm.generation
            algorithm.start_afresh()


def off_surface(cloud: Cloud, laws: Sequence[Node], rng: np.random.Generator) -> Floats:
    """Points where a new law is unlikely to hold: each column is drawn apart from the others.

    They are moved onto the laws found so far, so that those, and all that follows from them, fail Eq. 3.
    The first is one of the farther from the rows.
    """
    drawn = np.take_along_axis(cloud.X, rng.integers(cloud.count, size=(len(cloud.X), 2 * _POINTS)), axis=1)
    points = projected(cloud, laws, drawn, _NEWTON_STEPS)
    spreads = np.where(cloud.spreads > 0, cloud.spreads, np.inf)[:, None]
    moved = np.abs((projected(cloud, laws, points, 1) - points) / spreads).max(axis=0)
    rows = cloud.X[:, :_COMPARED_ROWS]
    gaps = [np.square((rows - point[:, None]) / spreads).sum(axis=0).min() for point in points.T]
    farther = np.argsort(-np.where(moved < 1e-6, gaps, -1.0), kind="stable")
    return points[:, np.append(rng.permutation(farther[: _POINTS // 2]), farther[_POINTS // 2 : _POINTS])]


def _tree(relation: Relation) -> Node:
    weights = relation.weights / abs(relation.weights[0])
    terms = zip(weights.tolist(), relation.features, strict=True)
    return chain("add", (call("mul", const(weight), feature) for weight, feature in terms))
