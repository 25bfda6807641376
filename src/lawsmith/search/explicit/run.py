"""Run rounds until there is a reason to stop, then settle the front on all rows."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from lawsmith.expressions.tree import Node, skeleton
from lawsmith.search.explicit.fitting import CLOSE, FINAL, Candidate, Exactness, measure, predict
from lawsmith.search.explicit.front import Front
from lawsmith.search.explicit.harvest import Harvest
from lawsmith.search.explicit.noise import Likelihood
from lawsmith.search.explicit.objective import Objective
from lawsmith.search.explicit.polish import polish
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.schedule import Schedule, Task
from lawsmith.search.explicit.state import State
from lawsmith.search.explicit.templates import thawed
from lawsmith.search.workers import Budget, Workers

_GAIN_BITS = 3.0  # a smaller gain does not renew the search's patience
_FEW_DIGITS = 1e-7  # a formula that matches to a spread above this may yet have a shorter rival
_SERIES_CONSTANTS, _SERIES_SPREAD = 5, 2e-12  # more of both is a long series, whose terms nearly cancel
_CLEAN_NOISE = 1e-9  # a spread so small, without being exact, is an exact law with outliers
_FINISHED_ROWS = 3_000_000  # times formulas, refitted in full; a larger table gets a thinner front
# Patience, in work: at least and at most, and the length in bits at which it has grown by one.
_LEAST_PATIENCE, _MOST_PATIENCE, _PATIENT_BITS = 0.6, 5.0, 42.0
_LOUD, _LOUD_FACTOR = 0.08, 3.0  # noise, as a share of the spread with no law, that calls for so much more
_FEW_ROWS, _FEW_ROWS_SHARE = 50, 0.7  # more, for tables about so short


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
    leader, gained_at = None, 0.0
    for tasks in rounds:
        for harvest in _harvests(state, budget, workers, tasks):
            schedule.islands.absorb(harvest)
        if not state.front:
            if budget.left <= 0:
                return budget.reason
            continue
        if patient and _is_solved(state) and not state.problem.space.has_template:
            for tasks in schedule.shrinking():
                list(_harvests(state, budget, workers, tasks))
        if _is_solved(state):
            return "exact"
        if budget.left <= 0:
            return budget.reason
        if schedule.is_glancing:
            continue
        best = state.front.best
        if leader is None or state.front.rank(best) < _less(state.front.rank(leader), _GAIN_BITS):
            gained_at = budget.work
        budget.work += state.review()
        leader = best = state.front.best
        watch()
        explained = best.exactness or best.spread < _CLEAN_NOISE or not state.pattern.found
        if patient and explained and budget.work - gained_at > max(_patience(state), gained_at / 2):
            return "exact" if best.exactness else "noise"
    return "converged"


def _patience(state: State) -> float:
    """The work to go on for, after the last gain, once the residuals are plain noise.

    A long formula is more likely to have a shorter rival, and loud noise or few rows hide patterns.
    """
    best = state.front.best
    work = min(_LEAST_PATIENCE + ((best.bits + 4 * best.parameters) / _PATIENT_BITS) ** 3, _MOST_PATIENCE)
    work *= _LOUD_FACTOR if best.size > 1 and best.spread > _LOUD * state.objective.null_spread else 1.0
    return work * (1 + _FEW_ROWS_SHARE / math.hypot(1, state.problem.count / _FEW_ROWS))


def _less(rank: tuple[float, float], bits: float) -> tuple[float, float]:
    return rank[0], rank[1] - bits


def _is_solved(state: State) -> bool:
    best = state.front.best
    enough = state.problem.count - best.parameters >= 3 or best.size == 1
    if best.parameters > _SERIES_CONSTANTS and best.spread > _SERIES_SPREAD:
        return False
    return enough and (
        best.exactness == Exactness.TO_ARITHMETIC or bool(best.exactness and best.spread < _FEW_DIGITS)
    )


def _harvests(state: State, budget: Budget, workers: Workers, tasks: Sequence[Task]) -> Iterator[Harvest]:
    for harvest in workers.run(tasks):
        state.absorb(harvest)
        budget.work += harvest.work
        yield harvest
        if state.front and (budget.left <= 0 or (harvest.is_exact and _is_solved(state))):
            return


def settle(state: State, table: Problem, objective_for: Callable[[Problem], Objective], hurry: bool) -> Front:
    """The front with every formula tidy, and at its optimum on all of the table's rows."""
    sample, language = state.problem, table.space.language
    if not state.front.best.exactness and not hurry:
        state.read_noise()
        best = state.front.best
        for step in state.front.staircase():
            if step.parameters > 1 and (step is best or step.size < 20):
                state.front.add(polish(sample, state.objective, step.tree, thorough=True)[0])
    best, objective = state.front.best, state.objective
    candidates = [*state.front.staircase(), *state.front.rivals()]
    if table is not sample:
        candidates = _thinned(state.front.staircase(), best, max(_FINISHED_ROWS // table.count, 4))
        objective = _on_all_rows(objective, sample, table, best.tree, objective_for)
    elif isinstance(objective, Likelihood) and objective.noise.kind != "additive":
        objective = objective.noise.objective(table, state.predict(best.tree), objective.evidence)
    care = FINAL if table.count < 20_000 and not hurry else CLOSE._replace(iterations=10, tolerance=1e-9)
    front = Front(
        language, objective, (measure(table, objective, own.tree, care) for own in dict.fromkeys(candidates))
    )
    if table is not sample and not hurry and not table.space.has_template and not best.exactness:
        # More rows may rule out an exact number that the sample allowed.
        freed = thawed(best.tree)
        if skeleton(freed) != skeleton(best.tree):
            front.add(measure(table, objective, freed, care))
    return front


def _thinned(steps: list[Candidate], best: Candidate, most: int) -> list[Candidate]:
    keep = set(np.linspace(0, len(steps) - 1, most - 1).round().astype(int).tolist())
    return [step for place, step in enumerate(steps) if place in keep or step is best]


def _on_all_rows(
    objective: Objective,
    sample: Problem,
    table: Problem,
    tree: Node,
    objective_for: Callable[[Problem], Objective],
) -> Objective:
    evidence = table.count * objective.evidence / sample.count
    if not isinstance(objective, Likelihood):
        return replace(objective_for(table), evidence=evidence)
    prediction = predict(table, table.space.encode(tree))
    return objective.noise.objective(table, np.where(np.isfinite(prediction), prediction, table.y), evidence)
