"""Genetic programming on islands, each a MAP-Elites archive, in compiled code.

Open islands take in formulas from the archive each round. Closed ones start from the bank alone, since the
law often lies where the best formula so far does not lead.
"""

from typing import NamedTuple

import numpy as np

from lawsmith.contexts.formula import Context
from lawsmith.engine.task import Task
from lawsmith.expressions.cases import has_cases
from lawsmith.expressions.tree import Node
from lawsmith.proposers.islands.island import Island, Outlook, live


class _Regime(NamedTuple):
    islands: int  # in a round that has not been widened
    rows: int  # that an island is fitted on
    open_every: int  # the islands in between are closed


# On clean, few or pooled rows, islands find long laws that local search misses. On rough ones each tree needs
# many rows, and they only keep pace with it, so there are fewer and all work on what it found.
_CLEAN, _ROUGH = _Regime(4, 128, 2), _Regime(2, 1024, 1)
_CLEAN_SPREAD = 0.05  # of the spread with no law; above it, few rows mislead whether or not it is noise
_FEW_ROWS_WORK = 2.5  # times their share: on few or pooled rows they find more laws than local search does
_PATIENCE = 8  # rounds without a gain, after which an island starts afresh
_MIGRANTS = 6  # from the front, and as many from the population, to each open island each round


class _Archipelago(dict[int, Island]):
    def remember(self, island: Island) -> None:
        self[island.number] = island

    def thriving(self, number: int, rows: int) -> Island | None:
        """The island, unless it has stalled or was founded for the other regime."""
        island = self.get(number)
        return island if island and island.idle < _PATIENCE and len(island.rows) == rows else None


def propose(context: Context, work: float) -> list[Task]:
    archive, data, islands = context.archive, context.data, context.memory(_Archipelago)
    if not archive.front or not context.bank.columns:
        return []
    is_clean = archive.unexplained < _CLEAN_SPREAD and not archive.is_noisy
    pooled = context.pooled(_CLEAN.rows) if context.bank.rows == _CLEAN.rows else None
    sees_all = bool(pooled) or data.count <= _CLEAN.rows
    regime, width = _CLEAN if is_clean or sees_all else _ROUGH, context.budget.width
    work *= _FEW_ROWS_WORK if sees_all else 1
    outlook = Outlook(context.bank.columns, regime.rows, is_clean, data.y - archive.prediction, pooled)
    pools = [
        [formula.tree for formula in pool] for pool in (archive.front.pareto_optimal(), archive.population)
    ]

    def migrants(rng: np.random.Generator) -> list[Node]:
        drawn = [pool[index] for pool in pools for index in rng.permutation(len(pool))[:_MIGRANTS]]
        return [tree for tree in dict.fromkeys([archive.front.best.tree, *drawn]) if not has_cases(tree)]

    return [
        context.task(
            live,
            outlook=outlook,
            number=number,
            island=islands.thriving(number, min(regime.rows, data.count)),
            arrivals=[] if number % regime.open_every else migrants(rng),
            work=work / width / _CLEAN.islands,
            rng=rng,
        )._replace(remember=islands.remember)
        for number, rng in enumerate(context.rngs(round(regime.islands * width)))
    ]
