"""The default search's rounds: a glance for an easy law, then cycles of new banks, views and walks."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from lawsmith.expressions.tree import Node, postorder, skeleton, variables
from lawsmith.search.bank.build import Hint
from lawsmith.search.explicit import tuning
from lawsmith.search.explicit.alike import alike_tasks
from lawsmith.search.explicit.harvest import take_up
from lawsmith.search.explicit.islands import Islands
from lawsmith.search.explicit.lanes import Lane, balanced_weights
from lawsmith.search.explicit.objective import Objective
from lawsmith.search.explicit.openings import Openings, Task
from lawsmith.search.explicit.parts import common_parts, hints_from, inner_parts
from lawsmith.search.explicit.pieces import piece_tasks
from lawsmith.search.explicit.power_law import power_laws
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.refine import refine, shrink
from lawsmith.search.explicit.relevance import relevant_columns, varying_columns
from lawsmith.search.explicit.state import State
from lawsmith.search.explicit.views import Sight
from lawsmith.search.settings import Settings
from lawsmith.search.workers import TASKS, Budget, task_rng

__all__ = ["Schedule", "Task"]


class Schedule:
    """Yields each round's tasks, having seen in `state` what the rounds before have found."""

    def __init__(self, state: State, budget: Budget, seed: int) -> None:
        self.state, self.problem, self.budget, self.seed = state, state.problem, budget, seed
        self.varying = varying_columns(self.problem)
        self.is_glancing = False  # while it is, nothing is found that is worth a look at its residuals
        self.overlap = 0  # the tasks at a round's end whose results the next round can do without
        self._islands = Islands()
        self.receive: Callable[[Any], None] = self._islands.absorb  # is given each `Harvest.state`
        self._most_columns = max(self.problem.count // tuning.ROWS_A_COLUMN, 2)
        self._round, self._built = 0, set[Lane]()

    def rounds(self) -> Iterator[Sequence[Task]]:
        state, problem = self.state, self.problem
        columns = relevant_columns(problem, self.varying, problem.y, [], self._most_columns)
        glance, self.is_glancing = state.brief()._replace(is_glance=True), bool(self.varying)
        yield [partial(power_laws, brief=glance, columns=columns)]
        if not self.varying:
            return
        openings = self._openings(0)
        lane = self._lane(openings, tuning.FIRST_BANK)
        views = openings.views(glance, lane, tuning.FIRST_BEAM, openings.turn(0))
        many = relevant_columns(
            problem, self.varying, problem.y, list(openings.columns), tuning.LIBRARY_COLUMNS
        )
        polynomials, ratios = openings.libraries(glance, many)
        yield [*views[:2], polynomials, views[2], ratios, *views[3:]]
        self.is_glancing = False
        yield [partial(power_laws, brief=state.brief(), columns=columns)]
        yield [partial(take_up, brief=state.brief(), programs=state.deferred)]
        if self._may_be_clean(0):
            yield openings.offset_collisions(
                state.brief(), self._lane(openings, tuning.NARROW_BANK, scans=False)
            )
        yield self.walks(lane, TASKS, tuning.TASK_WORK / 2, evolve=True)
        for cycle in count():
            if tasks := alike_tasks(state, self.varying, cycle):
                self.overlap = 0
                yield tasks
            self.overlap = tuning.OVERLAP
            yield from self._cycle(cycle)

    def shrinking(self) -> Iterator[Sequence[Task]]:
        """After an exact fit: go on while it gets shorter."""
        state, tried = self.state, set[Node]()
        while (best := state.front.best).bits > tuning.SHORT_ENOUGH and skeleton(best.tree) not in tried:
            tried.add(skeleton(best.tree))
            if not any(node.op in ("add", "sub") for node in postorder(best.tree)):
                return
            lane = self._charged(Lane(tuple(variables(best.tree))[: tuning.FEW_COLUMNS], *tuning.FIRST_BANK))
            yield [partial(shrink, brief=state.brief(), lane=lane, tree=best.tree, rng=self.rngs(1)[0])]
        if best.bits > tuning.CLUMSY and _repeats_columns(best.tree) and self._has_digits:
            openings = self._openings(1)
            lane = self._lane(openings, tuning.NARROW_BANK, scans=False)
            yield openings.collisions(state.brief(), lane, openings.turn(0))

    def walks(self, lane: Lane, count: int, work: float, evolve: bool = False) -> list[Task]:
        """So many tasks of about `work` each: of refinement, after those of evolution if that is wanted."""
        state, brief, rngs = self.state, self.state.brief(), self.rngs(count + 1)
        evolving = self._islands.tasks(state, brief, lane.columns, work, rngs[:TASKS]) if evolve else []
        *rngs, rng = rngs[len(evolving) :]
        evidence = state.objective.evidence if state.is_noisy else 0.0
        starts = state.leads.starts(len(rngs) * tuning.STARTS, evidence, rng)
        walk = partial(refine, brief=brief, lane=lane, work=work, noisy=self._needs_many_rows)
        return evolving + [
            partial(walk, starts=starts[i :: len(rngs)], rng=own) for i, own in enumerate(rngs)
        ]

    def rngs(self, count: int) -> list[np.random.Generator]:
        self._round += 1
        return [task_rng(self.seed, self._round, index) for index in range(count)]

    def _cycle(self, cycle: int) -> Iterator[Sequence[Task]]:
        """A new bank, the views on it, and some rounds of walks.

        Rounds end with walks, which are short and even, so that no core waits long for another.
        """
        state, openings, noisy = self.state, self._openings(cycle + 1), self._needs_many_rows
        size = tuning.NOISY_BANK if noisy else tuning.CLEAN_BANK
        parts = self._parts() if cycle else []
        lane = self._lane(openings, size, parts)

        def with_walks(tasks: list[Task], work: float = tuning.TASK_WORK) -> list[Task]:
            return tasks + self.walks(lane, TASKS, work, evolve=True)

        if self._may_be_clean(cycle) and (cycle == 0 or cycle % 2):
            columns = openings.columns if cycle % 4 == 1 else self._inner_columns(openings)
            wide = self._charged(Lane(columns, *tuning.WIDE_BANK, lane.hints, scans=False))
            tasks = openings.collisions(state.brief(), wide, openings.turn(cycle, with_straight=True))
            yield tasks + (openings.offset_collisions(state.brief(), wide) if cycle % 4 == 1 else [])
        brief, tasks = state.brief(), []
        if cycle == 1 and state.pattern.found and state.is_rough:
            tasks += openings.long_sums(brief, self._lane(openings, tuning.LONG_SUM_BANK))
        if noisy and cycle < 2:
            tasks += openings.libraries(brief, openings.columns)
        if cycle < 2 or cycle % 4 == 3:
            yield with_walks(tasks + openings.shapes(brief, lane), tuning.TASK_WORK / 2)
        yield with_walks(openings.views(state.brief(), lane, tuning.CYCLE_BEAM, openings.turn(cycle)))
        yield with_walks(
            [] if state.is_rough else piece_tasks(state, _solve_briefly, self.rngs(tuning.PIECES))
        )
        if cycle:
            yield self.walks(lane, 2 * TASKS, tuning.TASK_WORK, evolve=True)

    def _openings(self, turn: int) -> Openings:
        """Odd turns spend the whole bank on the best formula's columns; even ones look for more."""
        state, problem = self.state, self.problem
        best = variables(state.front.best.tree) if turn and state.front else []
        columns = used = [column for column in best if column in self.varying]
        if not (turn % 2 and 0 < len(used) <= tuning.FEW_COLUMNS):
            unexplained = problem.y - state.prediction if used else problem.y
            most = min(tuning.FEW_COLUMNS, self._most_columns)
            columns = relevant_columns(problem, self.varying, unexplained, used, most)
        # In case the noise has been misread, the second turn weighs the rows in another way.
        if (state.is_noisy or state.objective.reweights) and (turn != 2 or not state.pattern.found):
            sight = Sight(state.weights(), state.prediction if state.is_noisy and used else None)
        else:
            sight = Sight(balanced_weights(problem, 1.0 if turn % 3 < 2 else 0.0))
        return Openings(problem, columns, [column for column in self.varying if column not in columns], sight)

    def _inner_columns(self, openings: Openings) -> tuple[int, ...]:
        """Those that seem more than a factor, to the fit in logarithms or in the best formula."""
        parts = inner_parts(self.problem.space, self.state.front.best.tree) if self.state.front else []
        inner = {*openings.shape.curved, *(column for part in parts for column in variables(part))}
        return tuple(column for column in openings.columns if column in inner) or openings.columns

    def _parts(self) -> list[Hint]:
        """A few parts of good leads, drawn by how common they are, for a bank to build on."""
        space, leads = self.problem.space, self.state.leads.take(tuning.PART_TILTS)
        counted = common_parts(space, [lead.tree for lead in leads])
        luck = self.rngs(1)[0].exponential(size=len(counted)) / [times for _, times in counted]
        chosen = [counted[index][0] for index in np.argsort(luck)[: tuning.PARTS]]
        return [hint for part in chosen for hint in hints_from(space, part, tuning.PART_COST)]

    def _lane(
        self, openings: Openings, size: tuning.Size, parts: Sequence[Hint] = (), scans: bool = True
    ) -> Lane:
        known = [own for own in self.problem.fixed_columns if self.problem.space.dimensions[own]]
        columns = (*openings.columns, *known[: tuning.FIXED_COLUMNS])
        return self._charged(Lane(columns, *size, (*openings.hints(), *parts), scans=scans))

    def _charged(self, lane: Lane) -> Lane:
        """A bank's work is counted once, wherever and however often it is built."""
        lane = lane._replace(rows=min(lane.rows, self.problem.count))
        if lane not in self._built:
            self._built.add(lane)
            self.budget.work += lane.work
        return lane

    def _may_be_clean(self, cycle: int) -> bool:
        """At first a quick oscillation passes for noise, but then the best formula explains little."""
        state = self.state
        is_lost = not state.front or state.front.best.spread > tuning.LOST * state.objective.null_spread
        return self._has_digits and ((state.pattern.found and not state.is_noisy) or (is_lost and not cycle))

    @property
    def _needs_many_rows(self) -> bool:
        return (self.state.is_noisy or self.state.is_rough) and self.problem.count > tuning.CLEAN_BANK.rows

    @property
    def _has_digits(self) -> bool:
        return self.problem.rounding < tuning.COARSEST_ROUNDING

    def brief_rounds(self, columns: Sequence[int]) -> Iterator[Sequence[Task]]:
        """The cheaper steps alone, for a piece of a formula."""
        state = self.state
        yield [partial(power_laws, brief=state.brief(), columns=columns)]
        openings = Openings(self.problem, columns, [], Sight(state.objective.precision))
        lane = self._lane(openings, tuning.PIECE_BANK)
        yield openings.views(state.brief(), lane, tuning.PIECE_BEAM, openings.prefactors[:1])
        yield openings.shapes(state.brief(), lane)[1:2]
        for _ in range(tuning.PIECE_WALKS):
            yield self.walks(lane, 1, tuning.TASK_WORK)


def _solve_briefly(problem: Problem, columns: Sequence[int], seed: int) -> tuple[list[Node], float]:
    """A short search within one task: its front, and its work."""
    state = State(problem, Objective(problem.y, problem.weight / problem.weight.mean(), 1.0, problem.count))
    budget = Budget(Settings())
    for tasks in Schedule(state, budget, seed).brief_rounds(columns):
        for harvest in (task(problem) for task in tasks):
            state.absorb(harvest)
            budget.work += harvest.work
    return [candidate.tree for candidate in state.front.staircase()], budget.work


def _repeats_columns(tree: Node) -> bool:
    """Whether they stand twice over, which is the mark of a law written the long way round."""
    return sum(node.op == "var" for node in postorder(tree)) >= 2 * len(variables(tree))
