"""What counts and yes/no outcomes share: the mean sets the variance, and a fit is scored by its deviance."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from lawsmith.arrays import Floats, Mask
from lawsmith.kernels.program import Program, Rows
from lawsmith.model.data import Data
from lawsmith.model.length import PRECISION
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.model.outliers import SPARE_ROWS

TINY = 1e-15  # the least chance that is told from none
_INSIDE = 0.05  # counts: how far within its range a mean is drawn, once it has left it
_UNLIKELY = 0.03  # the chance that independent counts never turn back
_MANY = 5  # counts
_SKEWED = 0.3  # a standard deviation over the count
_FAR = 5.0  # standard deviations, past which a tail's probability has too few digits


@dataclass(frozen=True, kw_only=True)
class Tally(Likelihood, ABC):
    """`scale` is each row's standard deviation about the formula that it was last anchored to."""

    exposure: Floats  # y times this is the number counted
    dispersion: float = 1.0  # the variance over that of independent events
    is_total: bool = False  # a running total, whose rows share their events

    reweights = True
    highest: ClassVar[float]  # mean
    dispersion_power: ClassVar[float] = 0.0  # by which the prior of a dispersion falls off

    @classmethod
    def of(cls, data: Data) -> Self:
        assert data.exposure is not None
        plain = cls(data.y, data.relative_weight, 1.0, data.count, exposure=data.exposure)
        plain = replace(plain, is_total=cls.highest == math.inf and _is_running_total(data.X, plain.counts))
        return plain.scaled_to((data.y + plain.mean) / 2 if cls.highest == math.inf else plain.mean)

    @abstractmethod
    def variance(self, mean: Floats) -> Floats:
        """Of y, without the dispersion."""

    @abstractmethod
    def deviances(self, mean: Floats) -> Floats: ...

    @abstractmethod
    def at_most(self, counts: Floats, mean: Floats) -> Floats:
        """The chance of so many or fewer."""

    @abstractmethod
    def with_scatter(self, mean: Floats, parameters: int) -> Self:
        """With any extra scatter that these residuals show."""

    @cached_property
    def counts(self) -> Floats:
        return np.round(self.y * self.exposure, 6)

    @cached_property
    def is_whole(self) -> bool:
        """Whether each row counts whole events of its own. If not, the size of the variance is unknown."""
        return not self.is_total and not (self.counts % 1).any()

    @property
    def has_extra(self) -> bool:
        """Scatter, beyond that of independent events."""
        return self.dispersion > 1

    @cached_property
    def may_misfit(self) -> bool:
        """Whether a law may leave a smooth, Gaussian misfit.

        Not if counting explains all that the best formula leaves; nor if some counts, or numbers of failures,
        are too few, or scatter too widely, to pass for Gaussian.
        """
        fewest = np.minimum(self.counts, self.highest * self.exposure - self.counts).min()
        is_gaussian = fewest >= _MANY and np.median(self.scale / self.y) < _SKEWED
        return self.is_total or bool((self.has_extra or not self.is_whole) and is_gaussian)

    @property
    def chance_deviance(self) -> float:
        """The mean deviance up to which the variance is known. Any more is taken for dispersion."""
        return 1.0

    @cached_property
    def mean(self) -> Floats:
        return np.full(len(self.y), np.average(self.y, weights=self.weight * self.exposure))

    def within(self, mean: Floats, counts: float) -> Floats:
        """At least so many counts from each end of the range."""
        margin = counts / self.exposure
        return np.clip(mean, margin, self.highest - margin)

    def scaled_to(self, mean: Floats) -> Self:
        # Finding nothing in all the rows shows only that the mean is below about one count among them.
        variance = self.variance(self.within(mean, 1 / (len(self.y) + 2)))
        return replace(self, scale=np.sqrt(self.dispersion * variance))

    def anchored(self, data: Data, program: Program, parameters: int) -> Self:
        assert data.exposure is not None
        here = replace(self, y=data.y, weight=data.relative_weight, exposure=data.exposure)
        mean = self.about(data, program)[1]
        mean = here.within(np.where(np.isfinite(mean), mean, data.y), TINY)
        return here.with_scatter(mean, parameters).scaled_to(mean)

    def _is_possible(self, mean: Floats) -> Mask:
        return (mean >= 0) & (mean <= self.highest)

    def costs(self, prediction: Floats, near: Floats) -> Floats:
        deviances = self.weight * self.deviances(self.within(prediction, TINY))
        return np.where(self._is_possible(prediction), deviances, np.inf) / self.dispersion / self.unit**2

    def loss(self, prediction: Floats) -> float:
        """The mean deviance."""
        return float(np.mean(self.weight * self.deviances(self.within(prediction, TINY))))

    def _spread(self, prediction: Floats, parameters: int) -> float:
        """Such that rows · log(spread) is −log likelihood, with the dispersion fitted but never below 1."""
        if np.abs(self.y - prediction).max() <= PRECISION * self.y.max() and self._may_be_exact(parameters):
            return 0.0
        if not self._is_possible(prediction).all():
            return math.inf
        deviance, known = self.loss(prediction), self.chance_deviance
        if self.is_whole and deviance < known:
            size = math.exp((deviance - known) / 2)
        else:
            size = (deviance / known) ** (known / 2 + self.dispersion_power / self.effective_rows)
        return size / math.sqrt(self.dispersion) / self.unit

    def _may_be_exact(self, parameters: int) -> bool:
        """A curve can pass through as many different counts as it has constants, and through any zeros."""
        return len(np.unique(self.y[self.y > 0])) >= parameters + SPARE_ROWS

    @cached_property
    def null_spread(self) -> float:
        return self.spread(self.mean)

    def level(self, prediction: Floats, parameters: int) -> float:
        return 1 / self.unit

    def errors(self, prediction: Floats | float) -> Floats:
        """Dunn and Smyth's randomised quantile residuals, which are Gaussian however small the counts."""
        from scipy.special import ndtri

        mean = self.within(np.broadcast_to(prediction, self.y.shape), TINY)
        errors = np.sign(self.y - mean) * np.sqrt(self.deviances(mean) / self.dispersion)
        if self.is_whole:
            fewer = np.where(self.counts > 0, self.at_most((self.counts - 1).clip(min=0), mean), 0.0)
            luck = np.random.default_rng(0).random(len(mean))
            quantiles = ndtri(fewer + luck * (self.at_most(self.counts, mean) - fewer))
            errors = np.where(np.abs(quantiles) < _FAR, quantiles, errors)
        return errors * np.sqrt(self.weight) / self.unit

    def weights(self, prediction: Floats, care: float = 1e-2) -> Floats:
        """Fisher's scoring."""
        mean = np.where(self._is_possible(prediction), self.within(prediction, care**2), self._targets)
        return np.sqrt(self.weight / self.variance(mean) / self.dispersion) / self.unit

    def linearise(self, data: Data, prediction: Floats, care: float = 1e-2) -> Rows:
        rows, possible = super().linearise(data, prediction, care), self._is_possible(prediction)
        if possible.all():
            return rows
        y = rows.y.copy()
        y[: data.count] = np.where(possible, self.y, self._targets)
        return rows._replace(y=y)

    @cached_property
    def _targets(self) -> Floats:
        """For rows whose mean has left its range."""
        return self.within(self.y, _INSIDE)

    def pearson(self, mean: Floats, parameters: int) -> float:
        """The dispersion by Pearson's χ²."""
        squares = self.weight * np.square(self.y - mean) / self.variance(self.within(mean, _INSIDE))
        return max(float(squares.sum()) / max(len(mean) - parameters, 1), TINY)


def _is_running_total(X: Floats, counts: Floats) -> bool:
    """Whether they never turn back along some column, where independent counts of their size would."""
    for column in X:
        ordered = counts[np.argsort(column, kind="stable")]
        steps = np.diff(ordered)
        if np.ptp(column) and np.ptp(counts) and (steps.min() >= 0 or steps.max() <= 0):
            sizes = (np.abs(steps) + 0.5) / np.sqrt(2 * (ordered[1:] + ordered[:-1]) + TINY)
            if math.prod((1 + math.erf(size)) / 2 for size in sizes.tolist()) < _UNLIKELY:
                return True
    return False


def log_ratios(first: Floats, second: Floats) -> Floats:
    """first · log(first/second), which is 0 where `first` is."""
    return first * np.log(np.where(first > 0, first, second) / second)
