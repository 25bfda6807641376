"""The rows that an explicit search works on, in coherent units."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.kernels.program import Rows
from lawsmith.memo import Memo
from lawsmith.model.space import Space

_LEAST_KNEE = 0.03  # of the mean |y|, for a target that changes sign
_COARSEST_ROUNDING, _FINEST_READING = 1e-4, 1e-7
_PILE = 0.2  # of the rows
_BANKS = 3  # remembered; the largest takes about 100 MB


@dataclass(frozen=True)
class Data:
    space: Space
    X: Floats  # (columns, rows)
    y: Floats
    weight: Floats  # the user's, times the row's repeats
    sigma: Floats | None  # the user's error bars
    places: Ints  # where each row stands in the table
    steps: Floats | None = None  # the last digit's worth in the leading rows of X and y; None if unrounded
    x_sigma: Floats | None = None  # the inputs' error bars, like X; 0 where there is none
    exposure: Floats | None = None  # if y may be counts or successes: y times this is the number counted
    memo: Memo = field(default_factory=lambda: Memo(_BANKS), init=False)

    @property
    def count(self) -> int:
        return len(self.y)

    @cached_property
    def relative_weight(self) -> Floats:
        return self.weight / self.weight.mean()

    @cached_property
    def rows(self) -> Rows:
        return self.head(self.count, 1.0)

    @cached_property
    def fixed_columns(self) -> list[int]:
        """Those with one value: known constants, and columns that happen not to vary."""
        return [
            i
            for i, column in enumerate(self.X)
            if column[0] and column[0] == column[-1] and not np.ptp(column)
        ]

    @property
    def varying_count(self) -> int:
        """How many columns are not fixed."""
        return len(self.X) - len(self.fixed_columns)

    @cached_property
    def rounding(self) -> float:
        """The relative error that the table's last digits leave in a law, roughly; 0 at full precision."""
        if self.steps is None:
            return 0.0
        sizes = np.abs(np.vstack([self.X[:, : self.steps.shape[1]], self.y[: self.steps.shape[1]]]))
        shares = np.median(self.steps, axis=1) / np.median(sizes, axis=1).clip(min=1e-300)
        return float(np.hypot(shares[-1], shares[:-1].max(initial=0)))

    @property
    def last_digit(self) -> float:
        """The worth of the target's, in its least readings; 0 at full precision."""
        return 0.0 if self.steps is None else float(self.steps[-1].min())

    @property
    def has_many_digits(self) -> bool:
        """About five or more, which an exact law needs if it is to stand out from its approximations."""
        return self.rounding < _COARSEST_ROUNDING

    @property
    def is_computed(self) -> bool:
        """Whether it has more digits than instruments give."""
        return self.rounding < _FINEST_READING

    @cached_property
    def piles_up(self) -> bool:
        """Whether many rows read 0, or a share's whole. Heavy tails would make outliers of all the others.

        Blanks, in which an input is 0 as well, do not count.
        """
        return bool((np.isin(self.y, (0, self.space.whole)) & self.X.all(axis=0)).mean() > _PILE)

    def head(self, count: int, weight: Floats | float) -> Rows:
        """The leading rows, for kernels."""
        weight = weight[:count] if isinstance(weight, np.ndarray) else weight
        return Rows.of(self.X[:, :count], self.y[:count], weight, self.space.language.defined)

    def take(self, chosen: Ints) -> "Data":
        return replace(
            self,
            X=self.X[:, chosen],
            y=self.y[chosen],
            weight=self.weight[chosen],
            sigma=None if self.sigma is None else self.sigma[chosen],
            places=self.places[chosen],
            steps=None,
            x_sigma=None if self.x_sigma is None else self.x_sigma[:, chosen],
            exposure=None if self.exposure is None else self.exposure[chosen],
        )


def balanced_weights(data: Data, knee: float = 1.0) -> Floats:
    """Relative errors, down to `knee` times the median |y|.

    Until the law is found, what the residuals show is misfit, not noise; these weights keep the
    small values of y from being ignored.
    """
    size = np.abs(data.y)
    floor = knee * np.median(size)
    if not floor and data.y.min() <= 0 <= data.y.max():  # near a zero, relative errors have no bound
        floor = _LEAST_KNEE * size.mean() or 1.0
    return np.sqrt(data.weight) / (size + floor)
