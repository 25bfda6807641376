"""Evolution's part in the default search: islands that trade formulas with refinement."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from lawsmith.expressions.tree import Node
from lawsmith.search.evolution.island import Island, Outlook, live
from lawsmith.search.explicit.harvest import Brief, Harvest
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.state import State

_SHARE = 0.5  # of a round's tasks
_CLEAN_ROWS, _NOISY_ROWS = 128, 1024
_CLEAN_SPREAD = 0.05  # of the spread with no law; above it, few rows mislead whether or not it is noise
_PATIENCE = 8  # rounds without a gain, after which an island starts afresh
_OPEN_EVERY = 2
_LEADS = 12  # that an open island takes in each round


class Islands:
    """The populations, kept between rounds.

    Open islands take in the front and the leads each round. Closed ones start from the bank alone,
    since the law often lies where the best formula so far does not lead.
    """

    def __init__(self) -> None:
        self._islands: dict[int, Island] = {}

    def tasks(
        self,
        state: State,
        brief: Brief,
        columns: Sequence[int],
        work: float,
        rngs: Sequence[np.random.Generator],
    ) -> list[Callable[[Problem], Harvest]]:
        """This round's tasks, of about `work` each and one generator each; they replace refinement's."""
        if not state.front or not columns:
            return []
        objective = state.objective
        rough = state.front.best.spread > _CLEAN_SPREAD * objective.null_spread
        clean = not rough and not state.is_noisy
        rows = _CLEAN_ROWS if clean else _NOISY_ROWS
        outlook = Outlook(tuple(columns), rows, clean, state.problem.y - state.prediction)
        tasks: list[Callable[[Problem], Harvest]] = []
        for number, rng in enumerate(rngs[: math.ceil(_SHARE * len(rngs))]):
            island = self._islands.get(number)
            if island and island.idle >= _PATIENCE:
                island = None
            is_open = number % _OPEN_EVERY == 0
            arrivals = _emigrants(state, rng) if is_open else []
            tasks.append(
                partial(
                    live,
                    brief=brief,
                    outlook=outlook,
                    number=number,
                    island=island,
                    arrivals=arrivals,
                    work=work,
                    rng=rng,
                )
            )
        return tasks

    def absorb(self, harvest: Harvest) -> None:
        """Take back what a task left in `harvest.state`."""
        if isinstance(harvest.state, Island):
            self._islands[harvest.state.number] = harvest.state


def _emigrants(state: State, rng: np.random.Generator) -> list[Node]:
    """The best formula, and a few drawn from the front and from the leads."""
    trees = [state.front.best.tree]
    for pool in (state.front.staircase(), list(state.leads)):
        trees += [pool[index].tree for index in rng.permutation(len(pool))[: _LEADS // 2]]
    return list(dict.fromkeys(trees))
