"""Gaussian noise, whose size may follow the prediction."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, finite_or_zero
from lawsmith.model.data import Data
from lawsmith.model.length import PRECISION
from lawsmith.model.likelihoods.base import Intrinsic, Likelihood, root_mean_square

# What it costs to leave Gaussian noise of one kind, so that chance does not.
_MIXED_BITS, _TAIL_BITS, _FLOOR_BITS = 5.0, 5.0, 2.0
_OUTLIER_BITS = 8.0  # about one row in 130 is a gross error, and a bit more says how large
LEAST_SHARE = 0.015  # the variance at 0 and 1: one success where hardly any is expected is no outlier


class Noise(NamedTuple):
    """The noise of a row is in proportion to hypot(knee, prediction), or to hypot(floor, its error bar).

    That of a share p is in proportion to sqrt(p(1 − p)), as in a quasi-binomial model.
    """

    knee: float = math.inf
    tails: float = math.inf  # Student's degrees of freedom
    has_outlier: bool = False  # whether one row is a gross error, such as a slip of the pen
    floor: Intrinsic = Intrinsic()
    whole: float = 0.0  # for the noise of a share: see `Space.whole`

    @property
    def kind(self) -> str:
        if self.whole:
            return "share"
        return "additive" if self.knee == math.inf else "relative" if self.knee == 0 else "mixed"

    @property
    def bits(self) -> float:
        bits = _MIXED_BITS * (self.kind == "mixed") + _TAIL_BITS * (self.tails < math.inf)
        return bits + _OUTLIER_BITS * self.has_outlier + _FLOOR_BITS * bool(self.floor.size)

    @property
    def follows_formula(self) -> bool:
        """Whether the rows' scales depend on the prediction."""
        return self.kind != "additive" or self.has_outlier or self.floor.is_relative

    def scales(self, prediction: Floats) -> Floats:
        """Of rows without error bars."""
        if self.whole:
            share = np.clip(prediction / self.whole, 0, 1)
            return self.whole * np.sqrt(share * (1 - share) + LEAST_SHARE)
        if self.knee == math.inf:
            return np.ones(len(prediction))
        return np.hypot(self.knee, prediction).clip(min=1e-300)


@dataclass(frozen=True)
class Gaussian(Likelihood):
    """Gaussian noise."""

    noise: Noise = Noise()  # noqa: RUF009
    inflation: float = 1.0  # of the outlier's scale

    @classmethod
    def of(cls, data: Data, noise: Noise, prediction: Floats, effective_rows: float) -> "Gaussian":
        scale: Floats | float = 1.0 if data.sigma is None else data.sigma
        if noise.kind != "additive":
            scale = noise.scales(prediction)
        elif noise.floor.size:
            scale = np.hypot(scale, noise.floor.about(prediction))
        likelihood = cls(data.y, data.relative_weight, scale, effective_rows, noise, intrinsic=noise.floor)
        return likelihood._with_outlier(prediction) if noise.has_outlier else likelihood

    def _with_outlier(self, prediction: Floats) -> "Gaussian":
        """The worst row gets a scale as large as its error (Box and Tiao's variance inflation)."""
        errors = finite_or_zero(np.abs(self.errors(prediction)))
        row, scale = int(errors.argmax()), self.scale * np.ones(len(errors))
        inflation = max(errors[row] / max(root_mean_square(np.delete(errors, row)), PRECISION), 1.0)
        scale[row] *= inflation
        return replace(self, scale=scale, outlier=row, inflation=inflation)

    def loss(self, prediction: Floats) -> float:
        """A typical error in the target's unit: the root mean square, for additive Gaussian noise."""
        scale = self.typical_scale / self.inflation ** (1 / len(self.y))
        return self._spread(prediction, 0) * self.unit * scale

    @cached_property
    def constant_spread(self) -> float:
        """Rows' scales that follow a formula are that formula's gain: alone, a constant has one scale."""
        if self.noise.kind == "additive":
            return 0.0
        alone = replace(self, scale=self.typical_scale)
        return alone.null_spread * alone.unit / self.unit

    def surprise(self, prediction: Floats, parameters: int) -> float:
        """−log₂ likelihood, which unlike `length` compares one kind of noise with another."""
        spread, unit = self.spread(prediction, parameters), self.unit * self.typical_scale
        if not 0 < spread * unit < math.inf:
            return math.inf
        digits = parameters * -math.log2(min(spread, 1))
        return len(self.y) * math.log2(spread * unit) + digits + self.noise.bits
