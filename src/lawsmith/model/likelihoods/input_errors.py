"""Errors in variables: error bars on the inputs, with an intrinsic scatter where the bars fall short.

Constants are fitted by orthogonal distance regression, after Britt and Luecke, which noise in an input
does not flatten. By its own slopes, a formula could excuse any error by being steep. So the search compares
formulas at one effective variance for each row, from the best so far; the final choice allows little more.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.kernels.evaluate import trace
from lawsmith.kernels.program import Program, Rows
from lawsmith.model.data import Data
from lawsmith.model.likelihoods.base import Intrinsic, Likelihood, exceeds_chance, root_mean_square
from lawsmith.model.likelihoods.gaussian import Gaussian, Noise
from lawsmith.model.likelihoods.student import Student

_STEPS = 2  # from a row towards its foot
_FARTHEST = 5.0  # errors from a row to its foot; a wild row must not take its slope from elsewhere
_STEEPER = 1.2  # times the best formula's scale: the most that another's slopes may make a row's
_CHUNK = 32_768  # rows traced at a time
_FLAT = 1e-3  # of the typical scale: the least, for a row with no bar of its own where the formula is flat
_DECADES, _HALVINGS = 8, 14  # within which the intrinsic scatter is sought, below the largest residual
_RELATIVE_BITS = 2.0  # what a scatter in proportion to the prediction must gain


class Feet(NamedTuple):
    """The likeliest true inputs of each row, and the formula's tangent there."""

    X: Floats
    values: Floats  # the formula's
    rise: Floats  # of the tangent, from the foot to the measured inputs
    carried: Floats  # the error that the inputs' bars give the prediction


@dataclass(frozen=True, kw_only=True)
class InputErrors(Likelihood):
    vertical: Floats  # the target's bars and its intrinsic scatter, together
    excess: float = 1.0  # the residuals' size over what the bars alone would give
    tails: float = math.inf  # Student's degrees of freedom
    is_tentative: bool = False  # whether `auto` may change the tails
    feet: Feet | None = None  # on the program that it is `about`
    fixed_unit: float = 0.0  # of the likelihood that such a copy was made from

    reweights = True

    @classmethod
    def unanchored(cls, data: Data, is_tentative: bool) -> Self:
        """Before there is a formula, all of the target's spread is scatter."""
        spread = root_mean_square(data.y - data.y.mean()) or 1.0
        scale = np.full(data.count, spread) if data.sigma is None else data.sigma
        vertical = np.hypot(scale, spread)
        return cls(
            data.y, data.relative_weight, scale, data.count, vertical=vertical, is_tentative=is_tentative
        )

    @cached_property
    def unit(self) -> float:
        return self.fixed_unit or self.vertical_noise.unit

    @cached_property
    def vertical_noise(self) -> Gaussian:
        """As if all of each row's error were in y."""
        kind = Gaussian if self.tails == math.inf else Student
        return kind(self.y, self.weight, self.scale, self.effective_rows, Noise(tails=self.tails))

    def _spread(self, prediction: Floats, parameters: int) -> float:
        return self.vertical_noise.spread(prediction, parameters) * self._conversion

    def level(self, prediction: Floats, parameters: int) -> float:
        return self.vertical_noise.level(prediction, parameters) * self._conversion

    def weights(self, prediction: Floats, care: float = 1e-2) -> Floats:
        return self.vertical_noise.weights(prediction, care) * self._conversion

    @property
    def _conversion(self) -> float:
        return self.vertical_noise.unit / self.unit

    def about(self, data: Data, program: Program) -> tuple[Self, Floats]:
        """The copy's errors are the rows' distances from the curve: its y allows for the curvature."""
        prediction, feet = _feet(data, program, self.vertical)
        y, scale = data.y + prediction - feet.values - feet.rise, _together(self.vertical, feet.carried)
        return replace(self, y=y, scale=scale, feet=feet, fixed_unit=self.unit), prediction

    def comparable(self, there: Self) -> Self:
        return replace(there, scale=np.minimum(there.scale, _STEEPER * self.scale))

    def linearise(self, data: Data, prediction: Floats, care: float = 1e-2) -> Rows:
        assert self.feet
        weights = self.weights(prediction, care)
        return Rows.of(self.feet.X, data.y - self.feet.rise, weights, data.space.language.defined)

    def true_inputs(self, data: Data, program: Program) -> Floats:
        return _feet(data, program, self.vertical)[1].X

    def anchored(self, data: Data, program: Program, parameters: int) -> "InputErrors":
        bars = np.zeros(data.count) if data.sigma is None else data.sigma
        prediction = super().about(data, program)[1]
        prediction = np.where(np.isfinite(prediction), prediction, data.y)
        feet = _feet(data, program, np.hypot(bars, self.intrinsic.about(prediction)))[1]
        here = replace(self, y=data.y, weight=data.relative_weight)
        tangent = np.where(np.isfinite(feet.values), feet.values + feet.rise, data.y)

        def given(intrinsic: Intrinsic) -> InputErrors:
            vertical = np.hypot(bars, intrinsic.about(prediction))
            return replace(
                here, scale=_together(vertical, feet.carried), vertical=vertical, intrinsic=intrinsic
            )

        def size(likelihood: InputErrors) -> float:
            return likelihood.level(tangent, parameters) * likelihood.unit

        def fitted(is_relative: bool) -> InputErrors:
            """Paule and Mandel's estimate: the scatter at which χ² equals its degrees of freedom."""
            high = math.log(
                2 * np.abs((data.y - tangent) / Intrinsic(1.0, is_relative).about(prediction)).max()
            )
            low = high - _DECADES * math.log(10)
            for _ in range(_HALVINGS):
                middle = (low + high) / 2
                is_short = size(given(Intrinsic(math.exp(middle), is_relative))) > 1
                low, high = (middle, high) if is_short else (low, middle)
            return replace(given(Intrinsic(math.exp(high), is_relative)), excess=excess)

        plain = given(Intrinsic())
        has_bars = bool(bars.any() or feet.carried.any())
        excess = size(plain) if has_bars else math.inf
        # With no bars on the target, some scatter is expected, and needs no proof.
        is_shown = excess > 1 if data.sigma is None else exceeds_chance(excess**2, data.count - parameters)
        if not is_shown or not (data.y - tangent).any():
            return replace(plain, excess=excess)
        kinds = [fitted(is_relative) for is_relative in (False, True)[: 1 + bool(prediction.all())]]
        return min(
            kinds,
            key=lambda kind: (
                kind.vertical_noise.surprise(tangent, parameters)
                + _RELATIVE_BITS * kind.intrinsic.is_relative
            ),
        )


def _together(vertical: Floats, carried: Floats) -> Floats:
    scale = np.hypot(vertical, carried)
    return np.maximum(scale, _FLAT * scale.mean() * (vertical == 0)) if scale.any() else np.ones(len(scale))


def _feet(data: Data, program: Program, vertical: Floats) -> tuple[Floats, Feet]:
    """The prediction at the measured inputs, and the feet. A row whose foot is undefined stays put."""
    assert data.x_sigma is not None
    X, (prediction, slopes) = data.X, _tangents(data, program, data.X)
    values = prediction
    for _ in range(_STEPS):
        shares = slopes * data.x_sigma
        scale = _together(vertical, np.hypot.reduce(shares, axis=0, initial=0.0))
        distances = (data.y - values - (slopes * (data.X - X)).sum(axis=0)) / scale
        moved = data.X + data.x_sigma * shares / scale * distances.clip(-_FARTHEST, _FARTHEST)
        there, steepness = _tangents(data, program, moved)
        defined = np.isfinite(there + moved.sum(axis=0))
        X, values, slopes = (
            np.where(defined, new, old) for new, old in ((moved, X), (there, values), (steepness, slopes))
        )
    carried = np.hypot.reduce(slopes * data.x_sigma, axis=0, initial=0.0)
    return prediction, Feet(X, values, (slopes * (data.X - X)).sum(axis=0), carried)


def _tangents(data: Data, program: Program, X: Floats) -> tuple[Floats, Floats]:
    values, slopes = np.empty(data.count), np.empty(X.shape)
    for start in range(0, data.count, _CHUNK):
        part, count = slice(start, start + _CHUNK), min(_CHUNK, data.count - start)
        traced = trace(program, Rows.of(X[:, part], defined=data.space.language.defined))
        values[part], slopes[:, part] = traced.values[-1, :count], traced.gradient(len(X))[:, :count]
    return values, np.where(np.isfinite(slopes), slopes, 0.0)
