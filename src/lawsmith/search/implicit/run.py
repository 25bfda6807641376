"""Run rounds, settling each law when more work is unlikely to better it, until there is a reason to stop."""

from collections.abc import Callable, Generator, Sequence
from functools import partial

from lawsmith.expressions.tree import Node, size, variables
from lawsmith.search.implicit.polish import polished
from lawsmith.search.implicit.schedule import Schedule, Task
from lawsmith.search.implicit.state import DEEP, GUIDED, Finding, State
from lawsmith.search.implicit.tasks import judge
from lawsmith.search.workers import Workers

_AS_CLOSE = 2.0  # by this factor, equally true laws may differ in their distance from the rows
_GAIN_BITS, _GAIN_ROWS = 10.0, 48  # what counts as a better relation
_IDLE_SWEEPS = 3  # of the deep search without one, after which it ends
_HOPEFUL_CONTRAST = 12.0  # with no relation so close, it ends after two sweeps

Proposals = Generator[Sequence[Node], tuple[Node, ...], None]


def run(schedule: Schedule, workers: Workers, starts: Sequence[Node], watch: Callable[[], None]) -> str:
    """Return why the search stopped."""
    state, budget = schedule.state, schedule.budget
    _work(schedule, workers, [partial(judge, trees=[tree]) for tree in starts], stop_if_exact=False)
    shortened = 0  # laws
    while True:
        _settle(state, 0)
        leaders, gained_at = 0.0, DEEP
        for depth, tasks in schedule.rounds():
            _work(schedule, workers, tasks)
            if _settle(state, depth):
                break
            if budget.left <= 0:
                return budget.reason
            if depth == GUIDED and not tasks and shortened < len(state.settled):
                shortened = _shorten(schedule, workers)
            watch()
            if depth >= DEEP:
                laws = [own.law for own in state.candidates() if own.law.contrast > _HOPEFUL_CONTRAST]
                if (lengths := sum(law.length(_GAIN_ROWS) for law in laws)) < leaders - _GAIN_BITS:
                    leaders, gained_at = lengths, depth
                if depth - gained_at >= (_IDLE_SWEEPS if laws else 1):
                    return "converged"
        else:
            return _reason(state)


def follow(
    schedule: Schedule,
    workers: Workers,
    starts: Sequence[Node],
    proposals: Proposals,
    watch: Callable[[], None],
) -> str:
    """As `run`, for another method, which is sent the settled laws until no more can remain."""
    state, budget = schedule.state, schedule.budget
    try:
        trees = [*starts, *next(proposals)]
        while True:
            _work(schedule, workers, [partial(judge, trees=[tree]) for tree in trees], stop_if_exact=False)
            if _settle(state, GUIDED) and not schedule.has_room():
                return _reason(state)
            if budget.left <= 0:
                return budget.reason
            watch()
            trees = list(proposals.send(state.laws))
    except StopIteration:
        return budget.reason if budget.left <= 0 else _reason(state)


def finish(state: State) -> None:
    """Settle what is left."""
    while candidates := state.candidates():
        state.settle(candidates[0])


def _shorten(schedule: Schedule, workers: Workers) -> int:
    """Laws that share columns can be blended in many ways. Seek a shorter one for each, given the others."""
    state, pool = schedule.state, schedule.state.pool
    for finding in sorted(state.settled, key=lambda own: -own.law.bits):
        law, others = finding.law, [own.law.tree for own in state.settled if own is not finding]
        shared = max((len(set(variables(law.tree)) & set(variables(own))) for own in others), default=0)
        if shared > 1 and schedule.budget.left > 0:
            state.reopen(finding)
            _work(schedule, workers, schedule.rewordings(law), stop_if_exact=False)
            rivals = sorted(state.pool.values(), key=lambda own: own.price)
            close = [
                own for own in rivals if own.exact >= law.exact and own.spread < _AS_CLOSE * law.spread + 1e-9
            ]
            forms = [own if own is law else polished(state.cloud, own) for own in close[:3]]
            best = min(
                [law, *(own for own in forms if not state.is_approximate(own))],
                key=lambda own: (size(own.tree), own.bits),
            )
            state.settled.append(finding if best is law else Finding(best))
    state.pool = pool
    return len(state.settled)


def _work(schedule: Schedule, workers: Workers, tasks: Sequence[Task], stop_if_exact: bool = True) -> None:
    state, budget = schedule.state, schedule.budget
    for relations, work in workers.run(tasks):
        state.absorb(relations)
        budget.work, state.work = budget.work + work + state.work, 0.0
        exact = any(own.exact and state.is_ripe(own, 0) for own in state.pool.values())
        if (stop_if_exact and exact) or (budget.left <= 0 and (stop_if_exact or state.pool)):
            return


def _settle(state: State, depth: int) -> bool:
    before = len(state.settled)
    while state.pool and (depth >= GUIDED or any(own.exact for own in state.pool.values())):
        if not (ripe := next((own for own in state.candidates() if state.is_ripe(own.law, depth)), None)):
            break
        state.settle(ripe)
    return len(state.settled) > before


def _reason(state: State) -> str:
    laws = [finding.law for finding in state.settled]
    return "converged" if state.pool or not laws else "exact" if all(law.exact for law in laws) else "noise"
