"""The best formulas found so far, at each size."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.language import Language
from lawsmith.expressions.tree import ONE, skeleton, transform
from lawsmith.search.explicit.fitting import Candidate
from lawsmith.search.explicit.objective import Objective
from lawsmith.search.explicit.polish import rank

_KEPT = 3  # at each size: runners-up are rivals, and may win under another kind of noise
_RIVAL_BITS = 5.0  # odds of 1 to 32
_OVERFIT_BITS = 24.0  # a larger formula so far behind the best has only fitted the noise
_SIGNIFICANT_BITS = 6.0  # by which a formula must beat a constant; chance alone seldom buys so many
_READABLE, _ERRORS_A_NODE = 40, 0.6  # nodes; bits for each one more, in square roots of the evidence


class _Sized(Protocol):
    @property
    def size(self) -> int: ...


Step = TypeVar("Step", bound=_Sized)


class Front:
    def __init__(
        self, language: Language, objective: Objective, candidates: Iterable[Candidate] = ()
    ) -> None:
        self.language, self.objective = language, objective
        self._by_size: dict[int, list[Candidate]] = {}
        self._kept: list[Candidate] = []
        for candidate in candidates:
            self.add(candidate)

    def __iter__(self) -> Iterator[Candidate]:
        for size in sorted(self._by_size):
            yield from self._by_size[size]

    def __bool__(self) -> bool:
        return bool(self._by_size)

    def rank(self, candidate: Candidate) -> tuple[float, float]:
        if candidate.tree.op == "const" and not candidate.exactness:
            candidate = candidate._replace(spread=max(candidate.spread, self.objective.constant_spread))
        exactness, length = rank(candidate, self.objective)
        if exactness and candidate.length(self.objective) > 0 and candidate.size > 1:  # exact by luck
            exactness, length = 0, candidate.length(self.objective)
        # A rough formula is an approximation, which on many rows any further term improves. Past a readable
        # size, a node must lower the loss by a good part of its sampling error.
        roughness = min(candidate.spread / self.objective.null_spread, 1.0)
        length += (
            _ERRORS_A_NODE * roughness * self.objective.evidence**0.5 * max(candidate.size - _READABLE, 0)
        )
        return exactness, length - _SIGNIFICANT_BITS * (candidate.size == 1 and candidate.tree.op != "var")

    def add(self, candidate: Candidate) -> None:
        if candidate.bits + candidate.spread == math.inf or not self.language.allows(candidate.tree):
            return
        rivals = sorted([*self._by_size.get(candidate.size, []), candidate], key=self.rank)
        forms = {skeleton(rival.tree): rival for rival in reversed(rivals)}
        self._by_size[candidate.size] = sorted(forms.values(), key=self.rank)[:_KEPT]

    def keep(self, candidate: Candidate) -> None:
        """Add it, and hold it on the staircase unless something as small is as accurate."""
        self.add(candidate)
        self._kept += [candidate] * (candidate.spread < math.inf)

    @property
    def best(self) -> Candidate:
        return min((rivals[0] for _, rivals in sorted(self._by_size.items())), key=self.rank)

    @property
    def most_accurate(self) -> Candidate:
        return min(self, key=lambda candidate: candidate.spread)

    def rivals(self) -> list[Candidate]:
        """Other forms that describe the data about as briefly as the best."""
        best = self.best
        exactness, length = self.rank(best)
        close = (own for own in self if self.rank(own) < (exactness, length + _RIVAL_BITS))
        others = [
            own for own in close if abs(own.spread / best.spread - 1) > 1e-5 and not _same_form(own, best)
        ]
        return [] if best.exactness else sorted(others, key=self.rank)[:_KEPT]

    def staircase(self) -> list[Candidate]:
        """The leader at each size that is more accurate than all smaller ones, and the best in any case."""
        if not self:
            return []
        best = self.best
        limit = -math.inf if best.exactness else best.length(self.objective) + _OVERFIT_BITS
        leaders = [rivals[0] for rivals in self._by_size.values()]
        leaders = [own for own in leaders if own.size <= best.size or own.length(self.objective) <= limit]
        kept = [own for own in self._kept if own.size <= best.size or not best.exactness]
        return staircase(leaders + kept, best, lambda own: own.spread)

    def bars(self) -> Floats:
        """By size, the least description length and the least spread at that size or below."""
        bars = np.full((2, self.language.max_size + 1), np.inf)
        for size, rivals in self._by_size.items():
            bars[:, size] = min(r.length(self.objective) for r in rivals), rivals[0].spread
        return np.minimum.accumulate(bars, axis=1)


def staircase(formulas: Iterable[Step], best: Step, loss: Callable[[Step], float]) -> list[Step]:
    """Those that are more accurate than all smaller ones; and the best, which is among them, in any case."""
    steps: list[Step] = []
    for own in sorted(formulas, key=lambda own: (own.size, own is not best, loss(own))):
        if own is best:
            steps = [*(step for step in steps if loss(step) > loss(best)), best]
        elif not steps or (own.size > steps[-1].size and loss(own) < loss(steps[-1])):
            steps.append(own)
    return steps


def _same_form(first: Candidate, second: Candidate) -> bool:
    """Whether they differ only in their numbers."""
    forms = (
        transform(own.tree, lambda node: node if node.args or node.op == "var" else ONE)
        for own in (first, second)
    )
    return len(set(forms)) == 1
