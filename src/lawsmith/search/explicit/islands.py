"""Evolution's part in the default search: islands that trade formulas with refinement."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from lawsmith.expressions.tree import Node
from lawsmith.search.evolution.island import Island, Outlook, live
from lawsmith.search.explicit.harvest import Brief, Harvest
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.state import State


class _Regime(NamedTuple):
    share: float  # of a round's tasks
    rows: int  # that an island is fitted on
    open_every: int  # the islands in between are closed


# On clean rows, islands find long laws that refinement misses. On rough ones each tree needs many
# rows, and they only keep pace with it, so they get less and all work on what it found.
_CLEAN, _ROUGH = _Regime(0.5, 128, 2), _Regime(0.25, 1024, 1)
_CLEAN_SPREAD = 0.05  # of the spread with no law; above it, few rows mislead whether or not it is noise
_PATIENCE = 8  # rounds without a gain, after which an island starts afresh
_EMIGRANTS = 6  # from the front, and as many from the leads, to each open island each round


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
        clean = state.front.best.spread < _CLEAN_SPREAD * state.objective.null_spread and not state.is_noisy
        regime = _CLEAN if clean else _ROUGH
        outlook = Outlook(tuple(columns), regime.rows, clean, state.problem.y - state.prediction)
        task = partial(live, brief=brief, outlook=outlook, work=work)
        return [
            partial(
                task,
                number=number,
                island=self._thriving(number, min(regime.rows, state.problem.count)),
                arrivals=[] if number % regime.open_every else _emigrants(state, rng),
                rng=rng,
            )
            for number, rng in enumerate(rngs[: math.ceil(regime.share * len(rngs))])
        ]

    def absorb(self, harvest: Harvest) -> None:
        """Take back what a task left in `harvest.state`."""
        if isinstance(harvest.state, Island):
            self._islands[harvest.state.number] = harvest.state

    def _thriving(self, number: int, rows: int) -> Island | None:
        """The island, unless it has stalled or was founded for the other regime."""
        island = self._islands.get(number)
        return island if island and island.idle < _PATIENCE and len(island.rows) == rows else None


def _emigrants(state: State, rng: np.random.Generator) -> list[Node]:
    """The best formula, and a few drawn from the front and from the leads."""
    trees = [state.front.best.tree]
    for pool in (state.front.staircase(), list(state.leads)):
        trees += [pool[index].tree for index in rng.permutation(len(pool))[:_EMIGRANTS]]
    return list(dict.fromkeys(trees))
