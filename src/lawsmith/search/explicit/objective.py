"""What a fit minimises. Kernels know only weighted least squares, so each loss is a rule for row weights."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.errors import LawsmithError
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.length import PRECISION, description_length


def root_mean_square(values: Floats) -> float:
    """Safe from overflow and underflow."""
    peak = float(np.abs(values).max())
    return peak * math.sqrt(np.mean(np.square(values / peak))) if 0 < peak < math.inf else peak


@dataclass(frozen=True)
class Objective:
    """Least squares: errors z = (y − prediction)/scale, each row counted `weight` times."""

    y: Floats
    weight: Floats  # with mean 1
    scale: Floats | float
    evidence: float  # independent rows

    degree: ClassVar[float] = 2.0
    reweights: ClassVar[bool] = False  # whether `weights` depends on the prediction

    @cached_property
    def unit(self) -> float:
        """The size of y/scale. Errors are measured in it, so that no square overflows."""
        return root_mean_square(self.y / self.scale) or 1.0

    @cached_property
    def precision(self) -> Floats:
        return self.weight ** (1 / self.degree) / self.scale / self.unit

    def errors(self, prediction: Floats | float) -> Floats:
        return (self.y - prediction) * self.precision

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
        return description_length(bits, parameters, spread / self.null_spread, self.evidence)

    def with_evidence(self, evidence: float) -> "Objective":
        return replace(self, evidence=evidence)


@dataclass(frozen=True)
class Absolute(Objective):
    degree = 1.0
    reweights = True

    def _spread(self, prediction: Floats, parameters: int) -> float:
        return float(np.abs(self.errors(prediction)).mean())

    def level(self, prediction: Floats, parameters: int) -> float:
        """As for a median: from the density of the errors about zero."""
        near = np.sort(np.abs(self.errors(prediction)))[min(parameters, len(self.y) - 1) :]
        return 1.86 * float(near[len(near) // 2])

    def weights(self, prediction: Floats, care: float = 1e-2) -> Floats:
        size = np.abs(self.errors(prediction))
        return self.precision / np.sqrt(np.maximum(size / max(size.mean(), PRECISION), care))


@dataclass(frozen=True)
class Custom(Objective):
    """A user's `function(y, prediction)`, of the target in its own unit: a loss per row, or one for all."""

    function: Callable[..., Any] = max
    factor: float = 1.0  # the target here is factor · the user's + offset
    offset: float = 0.0
    reweights = True

    def _losses(self, prediction: Floats) -> Floats:
        y, prediction = ((values - self.offset) / self.factor for values in (self.y, prediction))
        return np.asarray(self.function(y, prediction), dtype=float)

    def loss(self, prediction: Floats) -> float:
        losses = self._losses(prediction)
        return float(losses @ self.weight / len(self.y) if losses.ndim else losses)

    @cached_property
    def is_separable(self) -> bool:
        return self._losses(self.y).ndim == 1

    @cached_property
    def _calibration(self) -> tuple[float, float, float]:
        """The least loss; the excess at errors of a known size; and the power by which that grows."""
        least = np.nan_to_num(self.loss(self.y))
        shake = np.cos(2.4 * np.arange(len(self.y))) * np.minimum(
            np.abs(self.y) + 1e-3 * self.unit, self.unit
        )
        near, far = (self.loss(self.y + share * shake) - least for share in (0.05, 0.2))
        if not 0 < near < far < math.inf:
            return least, far if 0 < far < math.inf else 1.0, 1.0
        return least, far, float(np.clip(math.log(far / near, 4), 0.5, 4))

    def _spread(self, prediction: Floats, parameters: int) -> float:
        if not np.isfinite(prediction).all():
            return math.inf
        least, known, degree = self._calibration
        if super()._spread(prediction, parameters) < PRECISION:
            return 0.0
        return 0.1 * float(np.maximum((self.loss(prediction) - least) / known, 0.0)) ** (1 / degree)

    def weights(self, prediction: Floats, care: float = 1e-2) -> Floats:
        """The square root of slope/error. A loss for the whole sample is asked about one row at a time."""
        error = prediction - self.y
        floor = max(care * float(np.abs(error).mean()), 1e-6 * self.unit)
        error = np.where(np.abs(error) < floor, np.copysign(floor, error), error)
        further, nearer = self.y + 1.01 * error, self.y + 0.99 * error
        if self.is_separable:
            slope = (self._losses(further) - self._losses(nearer)) * self.weight
        else:
            slope = self._slopes_by_group(nearer, further)
        squared = np.nan_to_num(slope / np.square(error / self.unit), nan=0.0, posinf=0.0).clip(min=0)
        return self.precision * np.sqrt(squared / squared.mean()) if squared.any() else self.precision

    def _slopes_by_group(self, nearer: Floats, further: Floats) -> Floats:
        """Rows with a like target and a like error share one call, and then their weight."""
        error, side = (further - self.y) / self.unit, min(6, math.isqrt(len(self.y)))
        group = sum(
            np.argsort(np.argsort(v)) * side // len(v) * side**k for k, v in enumerate((self.y, error))
        )
        base, slope = self._losses(nearer), np.square(error)
        for members in (group == number for number in np.unique(group)):
            slope[members] *= (self._losses(np.where(members, further, nearer)) - base) / slope[members].sum()
        return slope


def named_objective(
    problem: Problem, loss: str | Callable[..., Any], factor: float, offset: float
) -> Objective:
    """Any loss but `auto`. The target has been converted by `factor` and `offset`."""
    y, weight = problem.y, problem.weight / problem.weight.mean()
    if callable(loss):
        return _checked(Custom(y, weight, 1.0, problem.count, loss, factor, offset))
    scale = factor if problem.sigma is None else problem.sigma
    if loss.startswith("relative"):
        scale = np.abs(y - offset)
        if not scale.all():
            raise LawsmithError(
                f"the loss {loss} divides by the target, which is 0 in {(scale == 0).sum()} rows"
            )
    return (Absolute if loss.endswith("absolute") else Objective)(y, weight, scale, problem.count)


def _checked(objective: Custom) -> Custom:
    y = objective.y
    try:
        losses = objective._losses(np.full(len(y), y.mean()))
    except Exception as error:
        raise LawsmithError(
            f"the loss function raised {error!r}; it is called as loss(y, prediction)"
        ) from error
    if losses.shape not in ((), y.shape):
        raise LawsmithError(
            f"the loss function must return one number, or one a row {y.shape}, not {losses.shape}"
        )
    if np.isnan(objective._losses(y * (1 + 1e-3) + 1e-3 * np.sin(np.arange(len(y))) * y.std())).all():
        raise LawsmithError("the loss function returned no number for a good prediction")
    return objective
