"""The default search's rounds: cheap guesses first, then wider banks, then refinement and evolution."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.expressions.tree import call, monomial, postorder, size, skeleton, var, variables
from lawsmith.search.bank.build import Hint
from lawsmith.search.bank.monomials import lengths, monomial_keys, with_dimension
from lawsmith.search.explicit.harvest import Harvest
from lawsmith.search.explicit.islands import Islands
from lawsmith.search.explicit.lanes import Lane, balanced_weights
from lawsmith.search.explicit.power_law import full_exponents, power_laws, shape
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.refine import Start, refine, shrink
from lawsmith.search.explicit.relevance import FEW, relevant_columns, varying_columns
from lawsmith.search.explicit.selection import Angle, Beam, polynomials, select
from lawsmith.search.explicit.state import State
from lawsmith.search.explicit.views import LINKS
from lawsmith.search.workers import Budget, task_rng

Task = Callable[[Problem], Harvest]

_SMALL, _MEDIUM, _LARGE = 1500, 14_000, 60_000  # features
_CLEAN_ROWS, _NOISY_ROWS = 128, 768  # noise hides a weak term from few rows
_NOISY_SIZE = 4000
_NOISY = 0.5  # `Pattern.strength` below which the residuals are mostly noise
_TASKS, _TASK_WORK = 8, 0.04  # of refinement or evolution, in a round
_STARTS = 8  # for one task; it seldom gets through them all
_TILTS = (6.0, 40.0)  # the range of Standings.priority's tilt
_SHORT_ENOUGH = 40.0  # bits: an exact formula below this is not worth shrinking
_MOST_ALIKE = 24  # columns in a library of polynomials


class Schedule:
    """Yields each round's tasks, having seen in `state` what the last round found."""

    def __init__(self, state: State, budget: Budget, seed: int) -> None:
        self.state, self.problem, self.budget, self.seed = state, state.problem, budget, seed
        self.islands = Islands()
        self.varying = varying_columns(self.problem)
        self.columns = self.varying
        self._round, self._built = 0, set[Lane]()

    def rounds(self) -> Iterator[Sequence[Task]]:
        state, problem = self.state, self.problem
        if len(self.varying) > problem.count // 3:
            self.columns = relevant_columns(
                problem, self.varying, problem.y, [], max(min(FEW, problem.count // 3), 2)
            )
        yield [partial(power_laws, brief=state.brief(), columns=self.columns)]
        if not self.varying:
            return
        self._choose_columns(problem.y)
        small = self.lane(_SMALL, _CLEAN_ROWS)
        yield self._views(small, Beam(8, 3, 32), 2, with_polynomials=True)
        yield self.walks(small, 4, _TASK_WORK / 2)
        while True:
            for step in range(10):
                if step in (0, 5):
                    self._choose_columns(problem.y - state.prediction)
                    hints = self._hints(with_parts=self._round > 8)
                    lane = (
                        self.lane(_NOISY_SIZE, _NOISY_ROWS, hints)
                        if self.is_noisy
                        else self.lane(_MEDIUM, _CLEAN_ROWS, hints)
                    )
                    yield self._views(
                        lane, Beam(10, 4, 48, 0 if self.is_noisy else 60), 3, with_polynomials=self._round < 8
                    )
                if step == 3 and not self.is_noisy and self.budget.left > 2:
                    yield self._views(self.lane(_LARGE, _CLEAN_ROWS, lane.hints), Beam(5, 3, 64), 2)
                yield self.walks(lane, _TASKS, _TASK_WORK, evolve=True)

    def shrinking(self) -> Iterator[Sequence[Task]]:
        """After an exact fit: go on while it gets shorter."""
        tried = set()
        while (best := self.state.front.best).bits > _SHORT_ENOUGH and skeleton(best.tree) not in tried:
            tried.add(skeleton(best.tree))
            if not any(node.op in ("add", "sub") for node in postorder(best.tree)):
                return
            lane = self._charged(Lane(tuple(variables(best.tree))[:FEW], _SMALL, _CLEAN_ROWS))
            yield [partial(shrink, brief=self.state.brief(), lane=lane, tree=best.tree, rng=self.rngs(1)[0])]

    @property
    def is_noisy(self) -> bool:
        return self.state.pattern.strength < _NOISY and self.problem.count > _CLEAN_ROWS

    def rngs(self, count: int) -> list[np.random.Generator]:
        self._round += 1
        return [task_rng(self.seed, self._round, index) for index in range(count)]

    def lane(self, features: int, rows: int, hints: tuple[Hint, ...] | None = None) -> Lane:
        known = [column for column in self.problem.fixed_columns if self.problem.space.dimensions[column]][:4]
        hints = self._hints(with_parts=False) if hints is None else hints
        return self._charged(Lane((*self.columns, *known), features, min(rows, self.problem.count), hints))

    def walks(self, lane: Lane, count: int, work: float, evolve: bool = False) -> list[Task]:
        state, brief, rngs = self.state, self.state.brief(), self.rngs(count)
        evolving = self.islands.tasks(state, brief, lane.columns, work, rngs) if evolve else []
        rngs = rngs[len(evolving) :]
        tilts = np.exp(task_rng(self.seed, self._round, count).uniform(*np.log(_TILTS), len(rngs) * _STARTS))
        starts = list(map(Start, state.leads.take(tilts), tilts.tolist()))
        return evolving + [
            partial(
                refine,
                brief=brief,
                lane=lane,
                starts=starts[i :: len(rngs)],
                work=work,
                noisy=self.is_noisy,
                rng=rng,
            )
            for i, rng in enumerate(rngs)
        ]

    def _charged(self, lane: Lane) -> Lane:
        if lane not in self._built:
            self._built.add(lane)
            self.budget.work += lane.work
        return lane

    def _choose_columns(self, unexplained: Floats) -> None:
        kept = [] if unexplained is self.problem.y else variables(self.state.front.best.tree)
        self.columns = relevant_columns(self.problem, self.varying, unexplained, kept, FEW)
        self.shape = shape(self.problem, self.columns, self._weights())

    def _weights(self) -> Floats:
        if self.state.pattern.strength < _NOISY or self.state.objective.reweights:
            return self.state.brief().weights
        return balanced_weights(self.problem)

    def _hints(self, with_parts: bool) -> tuple[Hint, ...]:
        """Monomials along which the law bends, columns outside the bank, sums of like ones, and leads' parts."""
        space = self.problem.space
        hints = [Hint(monomial(own), monomial_keys(space, own), 3) for own in self.shape.groups]
        hints += [
            Hint(var(column), space.keys[column], 9) for column in self.varying if column not in self.columns
        ]
        alike = [(a, b) for a, b in combinations(self.shape.curved, 2) if space.keys[a] == space.keys[b]]
        cost = round(2 + math.log2(len(alike) or 1))
        hints += [
            Hint(call(op, var(a), var(b)), space.keys[a], cost) for a, b in alike for op in ("sub", "add")
        ]
        if with_parts:
            rng = self.rngs(1)[0]
            for lead in self.state.leads.take([8, 16, 32]):
                nodes, units = postorder(lead.tree), space.assign(lead.tree).dimensions
                parts = [i for i, node in enumerate(nodes) if 3 <= size(node) <= 10]
                hints += [Hint(nodes[i], space.key(units[i]), 4) for i in rng.permutation(parts)[:2].tolist()]
        return tuple(hints)

    def _prefactors(self, count: int) -> list[tuple[float, ...]]:
        """What the log fit suggests, and with units the monomials of the right dimension that are nearest to it."""
        problem, space = self.problem, self.problem.space
        suggested = [*self.shape.prefactors, np.zeros(len(problem.X))]
        if space.has_units and space.target is not None:
            columns = [*self.columns, *problem.fixed_columns[:4]]
            sound = np.array(
                [
                    full_exponents(problem, columns, own)
                    for own in with_dimension(space, columns, space.target)[0][:200]
                ]
            )
            if len(sound):
                nearest = [
                    sound[np.argmin(lengths(sound) / 8 + np.abs(sound - own).sum(axis=1))]
                    for own in suggested[:2]
                ]
                first = [
                    own
                    for own in suggested
                    if not abs(monomial_keys(space, own) - space.key(space.target)) > KEY_TOLERANCE
                ]
                suggested = [*first[:1], nearest[0], suggested[0], nearest[1], *sound[:2], *suggested]
        return list(dict.fromkeys(tuple(own.tolist()) for own in suggested))[:count]

    def _views(self, lane: Lane, beam: Beam, prefactors: int, with_polynomials: bool = False) -> list[Task]:
        brief, weights = self.state.brief(), self._weights()
        none, (first, *others) = (0.0,) * len(self.problem.X), self._prefactors(prefactors)
        groups = [[Angle()], [Angle("identity", own) for own in dict.fromkeys([first, *others, none])]]
        groups += [
            [Angle(link, own) for link in ("reciprocal", "square", "inverse square")]
            for own in [first, *others]
        ]
        groups += [
            [Angle("identity", first, ratio=True), *(Angle(link, first) for link in ("root", "inverse root"))]
        ]
        groups += [[Angle(link, none) for link in LINKS if not LINKS[link].power]]
        if lane.size > _MEDIUM:
            groups = [[angle] for group in groups[:3] for angle in group]
        view = partial(select, brief=brief, lane=lane, columns=self.columns, beam=beam, weights=weights)
        tasks: list[Task] = [partial(view, angles=group) for group in groups]
        if with_polynomials:
            columns = relevant_columns(self.problem, self.varying, self.problem.y, self.columns, _MOST_ALIKE)
            library = partial(polynomials, brief=brief, weights=weights)
            tasks.insert(
                2, partial(library, columns=columns, angles=[Angle("identity", none), Angle("square", none)])
            )
            bare = tuple(self.shape.prefactors[0].tolist())
            angles = [Angle("reciprocal", bare), Angle("identity", bare, ratio=True), Angle("square", bare)]
            tasks.insert(4, partial(library, columns=self.shape.curved, angles=angles))
        return tasks


def patience(state: State) -> float:
    """The work to go on for, after the last gain, once the residuals are plain noise.

    A long formula is more likely to have a shorter rival. Few rows hide patterns, so they get more.
    """
    best = state.front.best
    length = best.bits + 4 * best.parameters
    return min(0.35 + (length / 70) ** 3, 4.0) * (1 + 2 / math.sqrt(1 + (state.problem.count / 50) ** 2))
