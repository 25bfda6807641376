"""Evolution's part in the default search: islands that trade formulas with refinement."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from lawsmith.expressions.tree import Node
from lawsmith.search.evolution.island import Island, Outlook, live
from lawsmith.search.explicit import tuning
from lawsmith.search.explicit.harvest import Brief, Harvest
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.state import State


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
        clean = (
            state.front.best.spread < tuning.CLEAN_SPREAD * state.objective.null_spread and not state.is_noisy
        )
        regime = tuning.CLEAN_REGIME if clean else tuning.ROUGH_REGIME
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

    def absorb(self, island: Island) -> None:
        self._islands[island.number] = island

    def _thriving(self, number: int, rows: int) -> Island | None:
        """The island, unless it has stalled or was founded for the other regime."""
        island = self._islands.get(number)
        return (
            island if island and island.idle < tuning.ISLAND_PATIENCE and len(island.rows) == rows else None
        )


def _emigrants(state: State, rng: np.random.Generator) -> list[Node]:
    """The best formula, and a few drawn from the front and from the leads."""
    trees = [state.front.best.tree]
    for pool in (state.front.staircase(), list(state.leads)):
        trees += [pool[index].tree for index in rng.permutation(len(pool))[: tuning.EMIGRANTS]]
    return list(dict.fromkeys(trees))
