"""The explicit search with one column as its target, for laws that no library holds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lawsmith.expressions.tree import Node, call, power, substitute, var
from lawsmith.search.explicit.noise import Noise
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.run import run
from lawsmith.search.explicit.schedule import Schedule, Task
from lawsmith.search.explicit.state import State
from lawsmith.search.implicit.groups import Group
from lawsmith.search.implicit.problem import Cloud
from lawsmith.search.patterns import neighbours, ranks
from lawsmith.search.settings import Settings
from lawsmith.search.workers import WORK_PER_EFFORT, Budget, Workers

_ROWS = 512


def roughness(cloud: Cloud, group: Group) -> list[tuple[float, int, int]]:
    """For each column and its square: how much it differs between rows alike in the others, from 0 to 1."""
    X, found = cloud.X[list(group), :_ROWS], []
    for place, column in enumerate(group):
        if cloud.levels[column] > 2:
            nearest = neighbours(np.delete(X, place, axis=0))
            for exponent in (1,) if cloud.signs[column] else (1, 2):
                own = ranks(X[place] ** exponent)
                found.append((1.5 * float(np.square(own - own[nearest]).mean()), column, exponent))
    return found


class Target:
    """A search for column**exponent as a function of the group's other columns, run a little at a time."""

    def __init__(
        self, cloud: Cloud, group: Group, column: int, exponent: int, settings: Settings, seed: int
    ) -> None:
        self.left, self.settings, self.is_over = power(var(column), exponent), settings, False
        self.inputs = [own for own in group if own != column] + cloud.fixed_columns[:4]
        space, rows = cloud.space, cloud.part(sorted(group)).rows
        dimension = space.dimensions[column]
        space = replace(
            space,
            dimensions=tuple(space.dimensions[own] for own in self.inputs),
            target=None if dimension is None else dimension**exponent,
            positive=frozenset(i for i, own in enumerate(self.inputs) if own in space.positive),
        )
        X, y = cloud.X[self.inputs][:, rows], cloud.X[column, rows] ** exponent
        problem = Problem(space, X, y, np.ones(len(y)), None, cloud.places[rows])
        self.state = State(problem, Noise().objective(problem, y, len(y)))
        self.schedule = Schedule(self.state, Budget(settings), seed)
        self._rounds, self._offered = self._while_sound(), set[Node]()

    def advance(self, work: float, budget: Budget) -> list[Node]:
        """Search on for about so much work; return the relations that are new."""
        work = max(min(work, budget.left), 1e-3)
        seconds = None if self.settings.seconds is None else work
        share = Budget(replace(self.settings, effort=work / WORK_PER_EFFORT, seconds=seconds))
        self.schedule.budget = share
        try:
            with Workers(self.state.problem, self.settings) as workers:
                self.is_over = run(self.schedule, self._rounds, workers, lambda: None, True) != share.reason
        finally:
            budget.work += share.work
        if not self.state.front:
            return []
        front = self.state.front
        # Noise in the inputs misleads the explicit choice towards long formulas, so shorter ones go too.
        near = [
            own
            for own in front.staircase()
            if own.spread < 2 * front.best.spread and own.size < front.best.size
        ]
        trees = [own.tree for own in [front.best, *near[:3]] if own.tree not in self._offered]
        self._offered.update(trees)
        return [call("sub", self.left, substitute(tree, [var(own) for own in self.inputs])) for tree in trees]

    def _while_sound(self) -> Iterator[Sequence[Task]]:
        """The schedule's rounds, unless the first shows that no formula can have the target's unit."""
        for tasks in self.schedule.rounds():
            yield tasks
            if not self.state.front:
                return

    @property
    def length(self) -> float:
        """Of the best formula, against none: the lower, the more promising."""
        front = self.state.front
        return front.best.length(front.objective.with_evidence(32)) if front else 0.0
