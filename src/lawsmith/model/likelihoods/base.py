"""Weighted least squares, which every other likelihood reduces to by iterative reweighting."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.catalogue.family import Family
from lawsmith.expressions.tree import Node
from lawsmith.kernels.evaluate import evaluate
from lawsmith.kernels.program import Program, Rows
from lawsmith.model.data import Data
from lawsmith.model.length import PRECISION, description_length
from lawsmith.model.outliers import outliers

SEARCH_CARE = 0.2  # see `Likelihood.weights`: a search must not chase the few rows that happen to fit
_SIGNIFICANT = 2.0  # standard deviations


def root_mean_square(values: Floats) -> float:
    """Safe from overflow and underflow."""
    peak = float(np.abs(values).max())
    if not 0 < peak < math.inf:
        return peak
    shares = np.ravel(values / peak)
    return peak * math.sqrt(shares @ shares / len(shares))


def geometric_mean(values: Floats | float) -> float:
    return float(np.exp(np.log(values).sum() / np.size(values)))


def chi_square_excess(ratio: float, freedom: float) -> float:
    """By how many standard deviations χ² over its degrees of freedom exceeds 1 (Wilson and Hilferty)."""
    freedom = max(freedom, 1)
    return (ratio ** (1 / 3) - 1 + 2 / (9 * freedom)) * math.sqrt(4.5 * freedom)


def exceeds_chance(ratio: float, freedom: float) -> bool:
    return chi_square_excess(ratio, freedom) > _SIGNIFICANT


class Intrinsic(NamedTuple):
    """A scatter of the target about the law, beyond the error bars."""

    size: float = 0.0
    is_relative: bool = False  # to the prediction

    def about(self, prediction: Floats) -> Floats:
        return self.size * (np.abs(prediction) if self.is_relative else np.ones(len(prediction)))


@dataclass(frozen=True)
class Likelihood:
    """Least squares: errors z = (y − prediction)/scale, each row counted `weight` times."""

    y: Floats
    weight: Floats  # with mean 1
    scale: Floats | float
    effective_rows: float  # the effective sample size: fewer than the rows if they are correlated
    outlier: int | None = field(default=None, kw_only=True)  # a row that is taken for a gross error
    intrinsic: Intrinsic = field(default=Intrinsic(), kw_only=True)  # which `scale` includes

    degree: ClassVar[float] = 2.0
    reweights: ClassVar[bool] = False  # whether `weights` depends on the prediction
    is_robust: ClassVar[bool] = False  # whether large errors count for less than their squares

    @cached_property
    def unit(self) -> float:
        """The size of y/scale. Errors are measured in it, so that no square overflows."""
        return root_mean_square(self.y / self.scale) or 1.0

    @cached_property
    def precision(self) -> Floats:
        return self.weight ** (1 / self.degree) / self.scale / self.unit

    @cached_property
    def typical_scale(self) -> float:
        return geometric_mean(self.scale)

    @property
    def takes_bars_as_stated(self) -> bool:
        """Whether errors over error bars, if there are any, are expected to be standard normal."""
        return not self.is_robust and not self.intrinsic.size

    def without_outlier(self, by_row: Floats) -> Floats:
        return by_row if self.outlier is None else np.delete(by_row, self.outlier)

    def regular_rows(self, most: int) -> Ints:
        """About so many at most, evenly spread, without the outlier."""
        rows = np.arange(0, len(self.y), 1 + len(self.y) // most)
        return rows[rows != self.outlier]

    def errors(self, prediction: Floats | float) -> Floats:
        return (self.y - prediction) * self.precision

    def outliers(self, prediction: Floats, parameters: int) -> Ints:
        """The rows to report, worst first."""
        wild = outliers(self.errors(prediction), parameters)
        return wild if self.outlier is None else np.append(self.outlier, wild[wild != self.outlier])

    def spread(self, prediction: Floats, parameters: int = 0) -> float:
        """The errors' size, on the scale of a standard deviation; infinite if any is undefined."""
        spread = self._spread(prediction, parameters)
        return max(spread, PRECISION) if spread < math.inf else math.inf

    def _spread(self, prediction: Floats, parameters: int) -> float:
        errors = self.errors(prediction)
        return math.sqrt(errors @ errors / len(errors))

    def weights(self, prediction: Floats, care: float = 1e-2) -> Floats:
        """Weights under which least squares lowers this loss. Errors below `care` spreads count alike."""
        return self.precision

    def about(self, data: Data, program: Program) -> tuple[Self, Floats]:
        """This likelihood at one program, and the program's prediction.

        Where the inputs have errors too, the rows' feet and scales depend on the program. Such a likelihood
        returns a copy that holds them, for `spread` and `linearise` to use.
        """
        return self, evaluate([program], data.rows)[0, : data.count]

    def comparable(self, there: Self) -> Self:
        """A copy from `about`, such that its spread may be set against another formula's."""
        return there

    def anchored(self, data: Data, program: Program, parameters: int) -> Self:
        """The same kind of noise, with whatever follows the formula read from this one's residuals."""
        return self

    def form_bits(self, tree: Node, family: Family | None) -> float:
        """What this kind of data adds to the price of a form, which may be one of the catalogue's."""
        return 0.0

    def true_inputs(self, data: Data, program: Program) -> Floats:
        """Where the rows were most likely taken, if the program is the law."""
        return data.X

    def costs(self, prediction: Floats, near: Floats) -> Floats:
        """Each row's part in the loss, as a squared error, for a prediction that is `near` another."""
        return np.square((self.y - prediction) * self.weights(near, SEARCH_CARE))

    def linearise(self, data: Data, prediction: Floats, care: float = 1e-2) -> Rows:
        """The weighted least-squares problem whose solution improves on this prediction."""
        return data.rows.weighted(self.weights(prediction, care))

    def loss(self, prediction: Floats) -> float:
        """The figure that users see."""
        return float(np.mean(self.weight * np.abs((self.y - prediction) / self.scale) ** self.degree))

    def level(self, prediction: Floats, parameters: int) -> float:
        """The standard deviation of Gaussian errors that would leave the constants equally uncertain."""
        return root_mean_square(self.errors(prediction)) * math.sqrt(
            len(self.y) / max(len(self.y) - parameters, 1)
        )

    @cached_property
    def null_spread(self) -> float:
        """The spread about the best constant, roughly."""
        mean = float(np.average(self.y, weights=np.square(self.precision / self.precision.max())))
        return min(self.spread(np.full(len(self.y), level)) for level in (mean, np.median(self.y[:4096])))

    @cached_property
    def constant_spread(self) -> float:
        """The least spread that a constant is credited with."""
        return 0.0

    def length(self, bits: float, parameters: int, spread: float) -> float:
        return description_length(bits, parameters, spread / self.null_spread, self.effective_rows)

    def with_effective_rows(self, effective_rows: float) -> "Likelihood":
        return replace(self, effective_rows=effective_rows)
