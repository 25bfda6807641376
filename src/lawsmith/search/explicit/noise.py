"""`loss="auto"`: whether the noise is additive or relative, and how heavy its tails are."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.search.explicit.objective import Objective
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.length import PRECISION

_KNEES = (4.0, 1.0, 0.25, 0.03)  # where mixed noise turns from additive to relative, in median |y|
_TAILS = (4.0, 1.0)  # Student's degrees of freedom
# What it costs to leave Gaussian noise of one kind, so that chance does not.
_MIXED_BITS, _TAIL_BITS = 5.0, 5.0
_MISFIT_BITS = 0.3  # more, for each row, while the formula is poor
# What relative noise costs for a target that spans a decade, and for one that does not.
_WIDE_BITS, _NARROW_BITS = -3.0, 1.0
_SPARE_ROWS = 4  # beyond the constants, before any row may be called an outlier
_SCALE_ROWS = 20_000  # enough to fix the noise's scale


class Noise(NamedTuple):
    """The noise of a row is in proportion to hypot(knee, prediction)."""

    knee: float = math.inf
    tails: float = math.inf  # Student's degrees of freedom

    @property
    def kind(self) -> str:
        return "additive" if self.knee == math.inf else "relative" if self.knee == 0 else "mixed"

    @property
    def bits(self) -> float:
        return _MIXED_BITS * (self.kind == "mixed") + _TAIL_BITS * (self.tails < math.inf)

    def objective(self, problem: Problem, prediction: Floats, evidence: float) -> "Likelihood":
        scale: Floats | float = 1.0 if problem.sigma is None else problem.sigma
        if self.knee < math.inf:
            scale = np.hypot(self.knee, prediction).clip(min=1e-300)
        kind = Likelihood if self.tails == math.inf else HeavyTails
        return kind(problem.y, problem.weight / problem.weight.mean(), scale, evidence, self)


@dataclass(frozen=True)
class Likelihood(Objective):
    """Gaussian noise."""

    noise: Noise = Noise()  # noqa: RUF009

    @property
    def typical_scale(self) -> float:
        return float(np.exp(np.mean(np.log(self.scale))))

    def loss(self, prediction: Floats) -> float:
        """A typical error in the target's unit: the root mean square, for additive Gaussian noise."""
        return self._spread(prediction, 0) * self.unit * self.typical_scale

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


@dataclass(frozen=True)
class HeavyTails(Likelihood):
    """Student's t. Its spread is that of the Gaussian noise that would be as costly to describe."""

    reweights = True

    def _squares(self, prediction: Floats, parameters: int) -> tuple[Floats, float]:
        """The squared errors and their scale, less the rows that the constants could have fitted."""
        squares, tails = np.square(self.errors(prediction)), self.noise.tails
        some = squares[:: 1 + len(squares) // _SCALE_ROWS]
        some = np.sort(some)[min(parameters, len(some) - 1) :]
        variance = max(some[len(some) // 2] * (1.8 if tails > 2 else 1.0), PRECISION**2)
        for _ in range(2):
            variance = max(
                variance * (tails + 1) * float(np.mean(some / (tails * variance + some))), PRECISION**2
            )
        return (some if len(squares) < _SCALE_ROWS else squares), variance

    def _spread(self, prediction: Floats, parameters: int) -> float:
        (squares, variance), tails = self._squares(prediction, parameters), self.noise.tails
        surprise = (tails + 1) / 2 * float(np.mean(np.log1p(squares / (tails * variance))))
        return math.sqrt(variance) * math.exp(surprise + _entropy_gap(tails)) if surprise < 700 else math.inf

    def level(self, prediction: Floats, parameters: int) -> float:
        """Huber's formula for an M-estimate, which holds even if the tails are not quite Student's."""
        variance, tails = self._squares(prediction, parameters)[1], self.noise.tails
        squares = np.square(self.errors(prediction)) / variance
        pull, stiffness = squares / np.square(tails + squares), (tails - squares) / np.square(tails + squares)
        spare = max(len(squares) - parameters, 1) / len(squares)
        return math.sqrt(variance * pull.mean() / spare) / max(float(stiffness.mean()), 0.1 / tails)

    def weights(self, prediction: Floats, care: float = 1e-2) -> Floats:
        variance, tails = self._squares(prediction, 2)[1], self.noise.tails
        return self.precision * np.sqrt((tails + 1) / (tails + np.square(self.errors(prediction)) / variance))


def likeliest(
    problem: Problem, predictions: Iterable[tuple[Floats, int, float]], heavy_tails: bool, misfit: bool
) -> tuple[Noise, int]:
    """The noise, and which of the (prediction, constants, bits), that together describe y best.

    With `misfit`, the residuals are largely the formula's fault. Weighting by them would give up on
    the rows that it misses, so other noise than plain must then be very much likelier.
    """
    # Exact zeros would have no noise at all under a relative kind, and would then decide everything.
    knees = [math.inf]
    if problem.sigma is None and problem.y.all():
        knees += [0.0, *(float(np.median(np.abs(problem.y))) * knee for knee in _KNEES)]
    # A quantity that spans decades is seldom measured to a fixed place; one that does not usually is.
    low, high = np.abs(problem.y).min(), np.abs(problem.y).max()
    relative_bits = (
        _WIDE_BITS if high > 10 * low and not problem.y.min() <= 0 <= problem.y.max() else _NARROW_BITS
    )
    best = (math.inf, Noise(), 0)
    for place, (prediction, parameters, bits) in enumerate(predictions):
        heavy = _TAILS if heavy_tails and problem.count - parameters >= _SPARE_ROWS else ()
        own = knees if np.ptp(prediction) else knees[:1]
        for noise in (Noise(knee, tails) for knee in own for tails in (math.inf, *heavy)):
            objective = noise.objective(problem, prediction, problem.count)
            total = objective.surprise(prediction, parameters) + bits + relative_bits * (noise.knee == 0)
            departures = (noise.knee < math.inf) + (noise.tails < math.inf)
            total += misfit * problem.count * _MISFIT_BITS * departures
            if total < best[0]:
                best = (total, noise, place)
    return best[1:]


@cache
def _entropy_gap(tails: float) -> float:
    """The log of Student's normaliser, less the Gaussian's entropy at unit scale."""
    normaliser = math.lgamma(tails / 2) - math.lgamma((tails + 1) / 2) + math.log(tails * math.pi) / 2
    return normaliser - math.log(2 * math.pi * math.e) / 2
