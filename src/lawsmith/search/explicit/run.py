"""Run rounds until there is a reason to stop."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

from lawsmith.search.explicit import tuning
from lawsmith.search.explicit.fitting import Candidate, Exactness
from lawsmith.search.explicit.harvest import Harvest
from lawsmith.search.explicit.schedule import Schedule, Task
from lawsmith.search.explicit.state import State
from lawsmith.search.space import CONSTANT_BITS
from lawsmith.search.workers import Workers

_SPARE_ROWS = 3  # beyond the constants, before an exact fit means anything


def run(
    schedule: Schedule,
    rounds: Iterable[Sequence[Task]],
    workers: Workers,
    watch: Callable[[], None],
    patient: bool,
) -> str:
    """Work through the rounds; return why the search stopped.

    Unless `patient`, only the rounds given are run, and plain noise is no reason to stop.
    """
    state, budget = schedule.state, schedule.budget
    leader: Candidate | None = None
    gained_at, enough = 0.0, math.inf  # in work: the last gain, and when the leader may stand as the answer
    late: Iterator[Harvest] = iter(())
    for tasks in rounds:
        harvests = workers.run(tasks)
        for harvest in chain(late, islice(harvests, max(len(tasks) - schedule.overlap, 0))):
            _absorb(schedule, harvest)
            if state.front and (budget.left <= 0 or (harvest.is_exact and is_solved(state))):
                break
            if leader and budget.work > enough and state.front.best is leader:
                return "exact" if leader.exactness else "noise"
        if state.front and is_solved(state):
            workers.cancel()
            if patient and not state.problem.space.has_template:
                _shrink(schedule, workers)
            return "exact"
        if budget.left <= 0:
            return budget.reason
        if not state.front or schedule.is_glancing:
            late = harvests
            continue
        if leader is None or _has_gained(state, leader):
            gained_at = budget.work
        objective = state.objective
        budget.work += state.review()
        late = harvests if state.objective is objective else map(Harvest.outdated, harvests)
        leader = state.front.best
        watch()
        explained = leader.exactness or leader.spread < tuning.CLEAN_NOISE or not state.pattern.found
        enough = gained_at + max(_patience(state), gained_at / 2) if patient and explained else math.inf
    return "converged"


def is_solved(state: State) -> bool:
    best = state.front.best
    if state.problem.count - best.parameters < _SPARE_ROWS and best.size > 1:
        return False
    if best.exactness == Exactness.TO_ARITHMETIC:
        return best.parameters <= tuning.SERIES_CONSTANTS or best.spread < tuning.SERIES_SPREAD
    is_plain = best.bits < tuning.SHORT_ENOUGH and state.problem.count >= tuning.SHORT_TABLE
    bar = tuning.SURE_IF_SHORT if is_plain else tuning.SURE_DIGITS
    return bool(best.exactness) and best.spread < bar and best.parameters <= tuning.ROUNDED_CONSTANTS


def _absorb(schedule: Schedule, harvest: Harvest) -> None:
    schedule.state.absorb(harvest)
    if harvest.state is not None:
        schedule.receive(harvest.state)
    schedule.budget.work += harvest.work


def _shrink(schedule: Schedule, workers: Workers) -> None:
    for tasks in schedule.shrinking():
        for harvest in workers.run(tasks):
            _absorb(schedule, harvest)
            if schedule.budget.left <= 0:
                return


def _has_gained(state: State, leader: Candidate) -> bool:
    exactness, length = state.front.rank(leader)
    return state.front.rank(state.front.best) < (exactness, length - tuning.GAIN_BITS)


def _patience(state: State) -> float:
    """The work to go on for, after the last gain, once the residuals are plain noise.

    A long formula is more likely to have a shorter rival, and loud noise or few rows hide patterns.
    """
    best = state.front.best
    length = best.bits + CONSTANT_BITS * best.parameters
    work = min(tuning.LEAST_PATIENCE + (length / tuning.PATIENT_BITS) ** 3, tuning.MOST_PATIENCE)
    if best.size > 1 and best.spread > tuning.LOUD * state.objective.null_spread:
        work *= tuning.LOUD_FACTOR
    return work * (1 + tuning.SHORT_TABLE_SHARE / math.hypot(1, state.problem.count / tuning.SHORT_TABLE))
