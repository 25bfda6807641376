"""Relative noise so wide that it is skewed, as in allometry and economics: least squares in logarithms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.kernels.program import Rows
from lawsmith.model.data import Data
from lawsmith.model.likelihoods.base import geometric_mean
from lawsmith.model.likelihoods.gaussian import Gaussian, Noise

_SKEWED = 0.1  # a median error in the logarithm: below it, log-normal noise is all but Gaussian


@dataclass(frozen=True)
class LogNormal(Gaussian):
    """The formula is the median."""

    reweights = True

    @classmethod
    def of(cls, data: Data, noise: Noise, prediction: Floats, effective_rows: float) -> Gaussian:
        """Gaussian, which is quicker, unless the scatter about this prediction is wide and keeps its sign."""
        ratios = data.y / prediction
        has_one_sign = ((ratios > 0) & (ratios < np.inf)).all() and not data.y.min() < 0 < data.y.max()
        if not has_one_sign or 2 * np.count_nonzero(np.abs(np.log(ratios)) > _SKEWED) <= data.count:
            return Gaussian.of(data, noise, prediction, effective_rows)
        return cls(data.y, data.relative_weight, np.abs(prediction), effective_rows, noise)

    @cached_property
    def unit(self) -> float:
        """Logarithms need none, and one that followed a wild prediction would hide its errors."""
        return 1.0

    @cached_property
    def typical_scale(self) -> float:
        """A density in y, and not in its logarithm, has the target itself for its scale."""
        return geometric_mean(np.abs(self.y))

    def errors(self, prediction: Floats | float) -> Floats:
        return np.sign(self.y) * np.log(self.y / prediction) * self.scale * self.precision

    def weights(self, prediction: Floats, care: float = 1e-2) -> Floats:
        return self.precision * self.scale * self._ratios(prediction) / np.abs(self.y)

    def linearise(self, data: Data, prediction: Floats, care: float = 1e-2) -> Rows:
        rows, ratios = super().linearise(data, prediction, care), self._ratios(prediction)
        y = rows.y.copy()
        y[: data.count] = self.y / ratios * (1 + np.log(ratios))
        return rows._replace(y=y)

    def _ratios(self, prediction: Floats) -> Floats:
        """A row of the wrong sign is drawn straight to its target."""
        ratios = self.y / prediction
        return np.where((ratios > 0) & (ratios < np.inf), ratios, 1.0)

    @cached_property
    def constant_spread(self) -> float:
        return 0.0
