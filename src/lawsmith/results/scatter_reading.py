"""The noise about a formula, as its residuals show it. The loss that fitted it may have assumed another."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.dimensions.convert import Conversion
from lawsmith.model.data import Data
from lawsmith.model.hypothesis import rounding_noise
from lawsmith.model.likelihoods.base import Likelihood, root_mean_square
from lawsmith.model.likelihoods.gaussian import LEAST_SHARE, Gaussian, Noise
from lawsmith.model.likelihoods.input_errors import InputErrors
from lawsmith.model.likelihoods.log_normal import LogNormal
from lawsmith.model.likelihoods.poisson import Poisson
from lawsmith.model.likelihoods.tally import Tally
from lawsmith.model.outliers import ARITHMETIC, SPARE_ROWS
from lawsmith.results.scatter import BINOMIAL, POISSON, SHARE, Scatter

_ROWS, _SHAPE_ROWS = 20_000, 1500  # enough for the noise's size, and for its shape
_KNEES = np.geomspace(4, 0.01, 9)  # in the median size of the prediction
_TAILS = (6.0, 4.0, 3.0, 2.0, 1.4, 1.0)
_ASSUMED_BITS = 4.0  # in favour of what the loss assumed
_ITERATIONS = 6  # of expectation maximisation


class ScatterReader:
    """The noise's shape is read once, about the best formula, and its size about each."""

    def __init__(
        self,
        data: Data,
        likelihood: Likelihood,
        conversion: Conversion,
        best: Floats,
        parameters: int,
        noiseless: Sequence[int] | Ints = (),
    ) -> None:
        """`best` is that formula's prediction, and `conversion` the target's. `noiseless` are rows."""
        self.data, self.likelihood, self.conversion = data, likelihood, conversion
        self.best, self.parameters, self.noiseless = best, parameters, noiseless
        is_widened = isinstance(likelihood, InputErrors) or likelihood.intrinsic.size
        self.bars = np.asarray(likelihood.scale) if is_widened else data.sigma
        is_relative_loss = (
            self.bars is None and not isinstance(likelihood, Gaussian) and np.ndim(likelihood.scale)
        )
        self.assumed = likelihood.noise if isinstance(likelihood, Gaussian) else Noise()
        self.zero = 0.0
        if is_relative_loss:  # which divides by the target as the user gave it
            self.assumed, self.zero = Noise(0.0), conversion.offset

    @cached_property
    def noise(self) -> Noise:
        """By likelihood, among all kinds."""
        rows = self._noisy_rows(_SHAPE_ROWS)
        errors, sizes = self._errors(self.best, rows), np.abs(self.best[rows] - self.zero)
        is_rounding = root_mean_square(errors) < ARITHMETIC * root_mean_square(sizes) and self.bars is None
        is_settled = isinstance(self.likelihood, Tally) or self.assumed.whole or self.data.piles_up
        if is_rounding or is_settled or len(errors) - self.parameters < SPARE_ROWS:
            return self.assumed
        knees = [math.inf]
        if self.bars is None and np.ptp(sizes) and (typical := float(np.median(sizes))):
            knees += [*[0.0] * bool(sizes.all() and not len(self.noiseless)), *(typical * _KNEES).tolist()]
        scales = np.array([Noise(knee).scales(sizes) for knee in knees])
        surprises = {}
        for tails in (math.inf, *_TAILS):
            nats = _student(errors / scales, tails, self.parameters)[1] + np.log(scales).sum(axis=1)
            for knee, surprise in zip(knees, nats / math.log(2), strict=True):
                noise = Noise(knee, tails)
                agreements = (noise.kind == self.assumed.kind) + (
                    (tails < math.inf) == (self.assumed.tails < math.inf)
                )
                surprises[noise] = surprise + noise.bits - _ASSUMED_BITS * agreements
        return min(surprises, key=surprises.__getitem__)

    def deviations(self, prediction: Floats, parameters: int) -> Floats:
        """The scale of each row's noise, in coherent units, where there are no error bars."""
        scales = self.noise.scales(prediction - self.zero)
        return self._level(prediction, parameters) * scales / np.sqrt(self.data.relative_weight)

    def scatter(self, prediction: Floats, parameters: int) -> Scatter:
        likelihood, (factor, offset) = self.likelihood, self.conversion
        if isinstance(likelihood, Tally):
            return _counting(likelihood, factor)
        if isinstance(likelihood, LogNormal):
            deviation = likelihood.level(prediction, parameters) * likelihood.unit
            return Scatter(relative=deviation, zero=-offset / factor, log_normal=True)
        noise, level = self.noise, self._level(prediction, parameters)
        scatter = Scatter(
            heavy_tails=noise.tails < math.inf, tails=noise.tails, zero=(self.zero - offset) / factor
        )
        if self.bars is not None:
            if (intrinsic := likelihood.intrinsic).is_relative:
                scatter = replace(scatter, intrinsic_share=level * intrinsic.size)
            else:
                scatter = replace(scatter, intrinsic=level * intrinsic.size / factor)
            rows = self.likelihood.regular_rows(_ROWS)
            additive, relative = _trend_of_bars(self.bars[rows], prediction[rows])
            return replace(scatter, additive=level * additive / factor, relative=level * relative, bars=level)
        if certain := noise.whole / factor:
            least = level * certain * math.sqrt(LEAST_SHARE)
            return replace(scatter, additive=least, counting=SHARE, dispersion=level**2, certain=certain)
        if noise.kind == "additive":  # however well a formula fits, a new row is rounded too
            return replace(scatter, additive=max(level, float(np.median(rounding_noise(self.data)))) / factor)
        return replace(scatter, additive=level * noise.knee / factor, relative=level)

    def _level(self, prediction: Floats, parameters: int) -> float:
        """The rows' scales follow the best formula, since another may be 0 where the readings are not."""
        rows = self._noisy_rows(_ROWS)
        errors = self._errors(prediction, rows) / self.noise.scales(self.best[rows] - self.zero)
        return float(_student(errors[None], self.noise.tails, parameters)[0][0])

    def _noisy_rows(self, most: int) -> Ints:
        rows = self.likelihood.regular_rows(most)
        return np.setdiff1d(rows, self.noiseless) if 0 < len(self.noiseless) < len(rows) else rows

    def _errors(self, prediction: Floats, rows: Ints) -> Floats:
        errors = (self.data.y[rows] - prediction[rows]) * np.sqrt(self.data.relative_weight[rows])
        return errors if self.bars is None else errors / self.bars[rows]


def _student(errors: Floats, tails: float, parameters: int) -> tuple[Floats, Floats]:
    """For each line of errors, the scale of Student's t with these tails, and −log likelihood."""
    units, count = np.abs(errors).max(axis=1, keepdims=True).clip(min=1e-300), errors.shape[1]
    squares, spare = np.square(errors / units), max(count - parameters, 1)
    if tails == math.inf:
        variances = (squares.sum(axis=1, keepdims=True) / spare).clip(min=1e-30)
        nats = squares / variances / 2 + math.log(2 * math.pi) / 2
    else:
        # A robust fit can pass through one row for each constant, so those say nothing of the scale.
        largest = np.sort(squares, axis=1)[:, count - spare :]
        variances = largest[:, [spare // 2]].clip(min=1e-30)
        for _ in range(_ITERATIONS):
            weights = (tails + 1) / (tails + largest / variances)
            variances = np.average(largest, 1, weights, keepdims=True).clip(min=1e-30)
        nats = (tails + 1) / 2 * np.log1p(squares / variances / tails)
        nats += math.lgamma(tails / 2) - math.lgamma((tails + 1) / 2) + math.log(tails * math.pi) / 2
    scales = (units * np.sqrt(variances))[:, 0]
    return scales, nats.sum(axis=1) + count * np.log(scales.clip(min=1e-300))


def _counting(likelihood: Tally, factor: float) -> Scatter:
    if isinstance(likelihood, Poisson):
        return Scatter(relative=likelihood.extra, counting=POISSON, dispersion=likelihood.dispersion)
    trials = float(np.median(likelihood.exposure))
    return Scatter(counting=BINOMIAL, dispersion=likelihood.dispersion, trials=trials, certain=1 / factor)


def _trend_of_bars(sigma: Floats, prediction: Floats) -> tuple[float, float]:
    """Error bars as hypot(additive, relative · prediction), to say what bar a new row would have."""
    typical, usual = root_mean_square(sigma), root_mean_square(prediction) or 1.0
    shares = np.append(0.0, 1 / (1 + np.logspace(4, -8, 25)))  # of the variance, that is relative
    shapes = 1 - shares[:, None] + shares[:, None] * np.square(prediction / usual)
    levels = np.mean(np.square(sigma / typical) / shapes, axis=1)
    best = np.argmin(np.log(levels) + np.log(shapes).mean(axis=1))  # the likeliest
    additive, relative = typical * np.sqrt(levels[best] * np.array([1 - shares[best], shares[best]]))
    return float(additive), float(relative / usual)
