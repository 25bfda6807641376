"""The default search's rounds: cheap guesses first, then wider banks, then refinement and evolution."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count

import numpy as np

from lawsmith.expressions.tree import Node, postorder, skeleton, variables
from lawsmith.search.bank.build import Hint
from lawsmith.search.explicit.alike import alike_tasks
from lawsmith.search.explicit.harvest import Taste, take_up
from lawsmith.search.explicit.islands import Islands
from lawsmith.search.explicit.lanes import Lane, balanced_weights
from lawsmith.search.explicit.objective import Objective
from lawsmith.search.explicit.openings import MOST_KNOWN, Openings, Task
from lawsmith.search.explicit.parts import hints_from, inner_parts
from lawsmith.search.explicit.pieces import piece_tasks
from lawsmith.search.explicit.power_law import power_laws
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.refine import Start, refine, shrink
from lawsmith.search.explicit.relevance import FEW, relevant_columns, varying_columns
from lawsmith.search.explicit.selection import Beam
from lawsmith.search.explicit.state import State
from lawsmith.search.explicit.views import Sight
from lawsmith.search.settings import Settings
from lawsmith.search.workers import TASKS, Budget, task_rng

__all__ = ["Schedule", "Task"]

# Banks, in features. The small one costs milliseconds, and the large one is built once.
_SMALL, _MEDIUM, _LARGE = 1500, 12_000, 60_000
_CLEAN_ROWS, _NOISY_ROWS = 128, 768  # noise hides a weak term from few rows
_NOISY_SIZE = 4000  # so that more rows cost no more
# Beams narrow as banks grow. Pairs pay only where a fit can be seen to be exact.
_SMALL_BEAM, _LARGE_BEAM, _PIECE_BEAM = Beam(8, 3, 32), Beam(5, 3, 64), Beam(4, 2, 32)
_NOISY_BEAM, _MEDIUM_BEAM = Beam(8, 4, 48, swaps=True), Beam(8, 4, 48, pairs=40, swaps=True)
_LARGE_WORK = 2.0  # that must be left, for the large bank to be worth building
_TASK_WORK = 0.04  # of refinement or evolution
_STARTS = 10  # for one task; it seldom gets through them all
_TILTS = (8.0, 50.0)  # the range of Standings.priority's tilt
_SHORT_ENOUGH = 40.0  # bits: an exact formula below this is not worth shrinking
_MOST_ALIKE = 24  # columns in a library of polynomials
_ROWS_A_COLUMN = 3  # with fewer, any columns would fit
_PIECES, _PIECE_SIZE, _PIECE_WALKS = 2, 4000, 3  # in a round; features and walking tasks for each
_PARTS, _PART_COST = 3, 3  # of leads, that a new bank builds on as cheaply as on columns
_PART_TILTS = [15, 30] * 6  # the leads that they are drawn from


class Schedule:
    """Yields each round's tasks, having seen in `state` what the last round found."""

    def __init__(self, state: State, budget: Budget, seed: int) -> None:
        self.state, self.problem, self.budget, self.seed = state, state.problem, budget, seed
        self.islands = Islands()
        self.varying = varying_columns(self.problem)
        self._most_columns = max(self.problem.count // _ROWS_A_COLUMN, 2)
        self.is_glancing = False
        self._round, self._built = 0, set[Lane]()

    def rounds(self) -> Iterator[Sequence[Task]]:
        state, problem = self.state, self.problem
        columns = relevant_columns(problem, self.varying, problem.y, [], self._most_columns)
        glance, self.is_glancing = state.brief()._replace(is_glance=True), True
        yield [partial(power_laws, brief=glance, columns=columns)]
        if self.varying:
            openings = self._openings(0)
            lane = self.lane(openings, _SMALL, _CLEAN_ROWS)
            views = openings.views(glance, lane, _SMALL_BEAM, openings.prefactors[:2])
            libraries = openings.libraries(
                glance,
                relevant_columns(problem, self.varying, problem.y, list(openings.columns), _MOST_ALIKE),
            )
            yield [*views[:2], libraries[0], views[2], libraries[1], *views[3:]]
        self.is_glancing = False
        yield [partial(power_laws, brief=state.brief(), columns=columns)]
        if not self.varying:
            return
        yield [partial(take_up, brief=state.brief(), programs=state.deferred)]
        yield self.walks(lane, TASKS, _TASK_WORK / 2)
        for cycle in count(1):
            if tasks := alike_tasks(state, self.varying, cycle - 1):
                yield tasks
            yield from self._cycle(cycle)

    def _cycle(self, cycle: int) -> Iterator[Sequence[Task]]:
        """A new bank, the views on it, and some rounds of walks.

        Each round ends with walks, which are short and even, so that no core waits long for another.
        """
        state, openings, noisy = self.state, self._openings(cycle), self.is_noisy
        parts = self._parts() if cycle > 1 else []
        lane = self.lane(openings, *((_NOISY_SIZE, _NOISY_ROWS) if noisy else (_MEDIUM, _CLEAN_ROWS)), parts)

        def with_walks(tasks: list[Task], work: float = _TASK_WORK) -> list[Task]:
            return tasks + self.walks(lane, TASKS, work, evolve=True)

        brief, tasks = state.brief(), list[Task]()
        if cycle == 2 and state.pattern.found and state.is_rough:
            tasks += openings.long_sums(brief, self.lane(openings, _SMALL, _NOISY_ROWS))
        if noisy and cycle < 3:
            tasks += openings.libraries(brief, openings.columns)
        if cycle < 3 or cycle % 4 == 0:
            yield with_walks(tasks + openings.shapes(brief, lane), _TASK_WORK / 2)
        turn = [openings.prefactors[(2 * cycle - 2 + i) % len(openings.prefactors)] for i in range(2)]
        beam = _NOISY_BEAM if noisy else _MEDIUM_BEAM
        yield with_walks(openings.views(state.brief(), lane, beam, list(dict.fromkeys(turn))))
        tasks = [] if state.is_rough else piece_tasks(state, _solve_briefly, self.rngs(_PIECES))
        if cycle == 3 and not noisy and self.budget.left > _LARGE_WORK:
            large = self.lane(openings, _LARGE, _CLEAN_ROWS, parts)
            tasks[:0] = openings.main_views(state.brief(), large, _LARGE_BEAM)
        yield with_walks(tasks)
        if cycle > 1:
            yield self.walks(lane, 2 * TASKS, _TASK_WORK, evolve=True)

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
        return (self.state.is_noisy or self.state.is_rough) and self.problem.count > _CLEAN_ROWS

    def rngs(self, count: int) -> list[np.random.Generator]:
        self._round += 1
        return [task_rng(self.seed, self._round, index) for index in range(count)]

    def walks(self, lane: Lane, count: int, work: float, evolve: bool = False) -> list[Task]:
        state, brief, rngs = self.state, self.state.brief(), self.rngs(count)
        evolving = self.islands.tasks(state, brief, lane.columns, work, rngs[:TASKS]) if evolve else []
        rngs = rngs[len(evolving) :]
        shares = task_rng(self.seed, self._round, count).random(len(rngs) * _STARTS)
        tilts = (_TILTS[0] * (_TILTS[1] / _TILTS[0]) ** shares).tolist()
        starts = [
            Start(lead, Taste(tilt)) for lead, tilt in zip(state.leads.take(tilts), tilts, strict=False)
        ]
        if state.is_noisy:  # then description length is a sound guide, and leads two walks in three
            evidence, places = state.objective.evidence, [i for i in range(len(starts)) if i % 3 < 2]
            for i, lead in zip(places, state.leads.take([math.inf] * len(places), evidence), strict=True):
                starts[i] = Start(lead, Taste(evidence=evidence * tilts[i] / _TILTS[1] * 2))
        walk = partial(refine, brief=brief, lane=lane, work=work, noisy=self.is_noisy)
        return evolving + [
            partial(walk, starts=starts[i :: len(rngs)], rng=rng) for i, rng in enumerate(rngs)
        ]

    def _charged(self, lane: Lane) -> Lane:
        if lane not in self._built:
            self._built.add(lane)
            self.budget.work += lane.work
        return lane

    def lane(self, openings: Openings, features: int, rows: int, parts: Sequence[Hint] = ()) -> Lane:
        known = [own for own in self.problem.fixed_columns if self.problem.space.dimensions[own]][:MOST_KNOWN]
        hints = (*openings.hints(), *parts)
        return self._charged(
            Lane((*openings.columns, *known), features, min(rows, self.problem.count), hints)
        )

    def _openings(self, cycle: int) -> Openings:
        """Odd cycles spend the whole bank on the best formula's columns; even ones look for more."""
        state, problem = self.state, self.problem
        best = variables(state.front.best.tree) if cycle and state.front else []
        used = [column for column in best if column in self.varying]
        if cycle % 2 and 0 < len(used) <= FEW:
            columns = used
        else:
            unexplained = problem.y - state.prediction if used else problem.y
            columns = relevant_columns(problem, self.varying, unexplained, used, min(FEW, self._most_columns))
        # In case the noise has been misread, the second cycle weighs the rows in another way.
        if (state.is_noisy or state.objective.reweights) and (cycle != 2 or not state.pattern.found):
            guide = state.prediction if state.is_noisy and used else None
            sight = Sight(state.objective.weights(state.prediction, 0.2), guide)
        else:
            sight = Sight(balanced_weights(problem, 1.0 if cycle % 3 < 2 else 0.0))
        return Openings(problem, columns, [column for column in self.varying if column not in columns], sight)

    def _parts(self) -> list[Hint]:
        """Parts of good leads, for the bank to build on."""
        space = self.problem.space
        parts = Counter(
            part for lead in self.state.leads.take(_PART_TILTS) for part in inner_parts(space, lead.tree)
        )
        common = [part for part, _ in parts.most_common(3 * _PARTS) if part.args]
        chosen = self.rngs(1)[0].permutation(len(common))[:_PARTS].tolist()
        return [hint for i in chosen for hint in hints_from(space, common[i], _PART_COST)]


def _solve_briefly(problem: Problem, columns: Sequence[int], seed: int) -> tuple[list[Node], float]:
    """The cheaper steps of a search, all within one task."""
    objective = Objective(problem.y, problem.weight / problem.weight.mean(), 1.0, problem.count)
    state, budget = State(problem, objective), Budget(Settings())
    schedule = Schedule(state, budget, seed)

    def work(tasks: Sequence[Task]) -> None:
        for task in tasks:
            state.absorb(harvest := task(problem))
            budget.work += harvest.work

    work([partial(power_laws, brief=state.brief(), columns=columns)])
    openings = Openings(problem, columns, [], Sight(objective.precision))
    lane = schedule.lane(openings, _PIECE_SIZE, _CLEAN_ROWS)
    work(openings.views(state.brief(), lane, _PIECE_BEAM, openings.prefactors[:1]))
    work(openings.shapes(state.brief(), lane)[1:2])
    for _ in range(_PIECE_WALKS):
        work(schedule.walks(lane, 1, _TASK_WORK))
    return [candidate.tree for candidate in state.front.staircase()], budget.work
