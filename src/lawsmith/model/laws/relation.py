"""A fitted relation f(x) = 0, and how two of them compare."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.tree import Node
from lawsmith.model.exactness import Exactness
from lawsmith.model.length import description_length

DIGIT_BITS = 4.0  # for a constant's digits, where no residual prices them
# Different laws of one table are about equally near its rows, and so are their blends. Chance must not choose
# among those, nor among relations that do not hold, so they are compared as if on so few rows.
FEW_ROWS = 40
_VUONG_BITS = 2.5  # about two standard deviations


class Relation(NamedTuple):
    tree: Node
    bits: float = math.inf
    parameters: int = 0
    spread: float = math.inf  # the rows' typical distance, in the columns' spreads
    contrast: float = 0.0  # how many times farther from it shuffled rows lie
    effective_rows: float = 1.0  # distinct, independent ones
    exactness: Exactness = Exactness.NO  # on the rows that are not outliers
    holds: bool = False
    relative: bool = False  # whether the noise is in proportion to the values
    ranks: Floats = np.empty(0)  # of the leading rows' distances, as a unit vector
    curve_bits: float = math.inf  # the prior of its right side, if it is a column less a common curve
    origin: str = ""  # the proposer that made it
    probability: float = math.nan  # of its form; known once a law is accepted

    @property
    def is_curve(self) -> bool:
        return self.curve_bits < math.inf

    @property
    def price(self) -> float:
        return self.bits + DIGIT_BITS * self.parameters

    def length(self, rows: float = FEW_ROWS) -> float:
        return description_length(self.bits, self.parameters, self.spread, rows)

    def rank(self, rows: float = FEW_ROWS) -> tuple[int, float]:
        """Lower is better: exact laws, then noisy ones, then relations that do not hold."""
        if not self.holds:
            return 1, description_length(self.bits, self.parameters, 1 / max(self.contrast, 1e-9), rows)
        return -self.exactness, self.price if self.exactness else self.length(rows)

    def correlation(self, other: "Relation") -> float:
        """Near 1 for two forms of one law, which miss the same rows by as much; near 0 for different laws."""
        return float(self.ranks @ other.ranks)

    def vuong_bits(self, other: "Relation") -> float:
        """By how much chance alone may favour one of two noisy laws, as in Vuong's test."""
        rows = max(self.effective_rows, other.effective_rows)
        return _VUONG_BITS * math.sqrt(rows * max(1 - self.correlation(other), 0.0))

    def beats(self, other: "Relation") -> bool:
        """Between noisy laws, the longer must win by more than chance."""
        if not (self.holds and other.holds) or self.exactness or other.exactness:
            return self.rank() < other.rank()
        rows = max(self.effective_rows, other.effective_rows)
        margin = math.copysign(self.vuong_bits(other), self.bits - other.bits)
        return other.length(rows) - self.length(rows) > margin


def best_of(forms: Iterable[Relation]) -> Relation:
    """The shortest, unless a longer one beats it."""
    best, *longer = sorted(forms, key=lambda form: form.bits)
    for form in longer:
        if form.beats(best):
            best = form
    return best
