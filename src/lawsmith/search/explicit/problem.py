"""The rows that an explicit search works on, in coherent units."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.kernels.program import Rows
from lawsmith.search.space import Space
from lawsmith.search.workers import Memo

_BANKS = 3  # remembered; the largest takes about 100 MB


@dataclass(frozen=True)
class Problem:
    space: Space
    X: Floats  # (columns, rows)
    y: Floats
    weight: Floats  # the user's, times the row's repeats
    sigma: Floats | None  # the user's error bars
    places: Ints  # where each row stands in the table
    steps: Floats | None = None  # the last digit's worth in the leading rows of X and y; None if unrounded
    memo: Memo = field(default_factory=lambda: Memo(_BANKS), init=False)

    @property
    def count(self) -> int:
        return len(self.y)

    @cached_property
    def rows(self) -> Rows:
        return self.head(self.count, 1.0)

    @cached_property
    def fixed_columns(self) -> list[int]:
        """Those with one value: known constants, and columns that happen not to vary."""
        return [i for i, own in enumerate(self.X) if own[0] and own[0] == own[-1] and not np.ptp(own)]

    @cached_property
    def rounding(self) -> float:
        """The relative error that the table's last digits leave in a law, roughly; 0 at full precision."""
        if self.steps is None:
            return 0.0
        sizes = np.abs(np.vstack([self.X[:, : self.steps.shape[1]], self.y[: self.steps.shape[1]]]))
        shares = np.median(self.steps, axis=1) / np.median(sizes, axis=1).clip(min=1e-300)
        return float(np.hypot(shares[-1], shares[:-1].max(initial=0)))

    def head(self, count: int, weight: Floats | float) -> Rows:
        """The leading rows, for kernels."""
        weight = weight[:count] if isinstance(weight, np.ndarray) else weight
        return Rows.of(self.X[:, :count], self.y[:count], weight, self.space.language.defined)

    def take(self, chosen: Ints) -> "Problem":
        return replace(
            self,
            X=self.X[:, chosen],
            y=self.y[chosen],
            weight=self.weight[chosen],
            sigma=None if self.sigma is None else self.sigma[chosen],
            places=self.places[chosen],
            steps=None,
        )
