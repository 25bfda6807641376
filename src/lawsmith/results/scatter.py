"""The noise about a formula, in the target's unit: what is saved of a likelihood."""

import math
from dataclasses import dataclass

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.results.equation import short_number

POISSON, BINOMIAL, SHARE = "poisson", "binomial", "share"
_SKEWED_REACH = 3.0  # standard deviations of log-normal noise


@dataclass(frozen=True)
class Scatter:
    """A standard deviation of hypot(additive, relative · (prediction − zero)), and that of any counting."""

    additive: float = 0.0
    relative: float = 0.0
    heavy_tails: bool = False
    zero: float = 0.0  # absolute zero, for a target in °C
    bars: float = 0.0  # the scatter over the user's error bars, if there are any
    intrinsic: float = 0.0  # the part of the noise that error bars on inputs and target leave unexplained
    intrinsic_share: float = 0.0  # the same, where it is in proportion to the prediction
    counting: str = ""  # POISSON, BINOMIAL, or SHARE if the trials are not known
    dispersion: float = 1.0  # the variance of the counts, over that of independent events
    trials: float = 1.0  # in a typical row
    certain: float = 1.0  # the target's value at a probability of 1, which is 100 in %
    tails: float = math.inf  # if heavy, the noise is Student's t with these degrees of freedom and that scale
    log_normal: bool = False  # if so, `relative` is the standard deviation of the logarithm

    def about(self, prediction: Floats) -> Floats:
        """The standard deviation in each row."""
        continuous = np.hypot(self.additive, self.relative * (prediction - self.zero))
        if not self.counting:
            return continuous
        mean = self.possible(prediction)
        variance = mean if self.counting == POISSON else mean * (self.certain - mean) / self.trials
        return np.hypot(continuous, np.sqrt(self.dispersion * variance))

    def possible(self, prediction: Floats) -> Floats:
        """Beyond the fitted rows, a formula may leave the range of a mean count or a probability."""
        if not self.counting:
            return prediction
        return np.clip(prediction, 0.0, None if self.counting == POISSON else self.certain)

    def counted_interval(self, mean: Floats, error: Floats, share: float) -> tuple[Floats, Floats]:
        """Given the mean's standard error: bounds on a new count, or on the probability itself."""
        from scipy.special import expit, logit, ndtri

        ends = np.array([[1 - share], [1 + share]]) / 2
        if self.counting == BINOMIAL:
            chance = np.clip(mean / self.certain, 1e-15, 1 - 1e-15)
            width = error / self.certain / (chance * (1 - chance))
            low, high = self.certain * expit(logit(chance) + ndtri(ends) * width)
            return np.minimum(low, mean), np.maximum(high, mean)
        from scipy.stats import nbinom  # slow to import

        # A negative binomial with the same mean and variance. Rates come in steps of less than 1.
        step, variance = min(self.dispersion, 1.0), np.square(np.hypot(self.about(mean), error))
        expected = np.maximum(mean / step, 1e-12)
        odds = np.maximum(variance / step**2 / expected - 1, 1e-9)
        low, high = step * nbinom.ppf(ends, expected / odds, 1 / (1 + odds))
        return np.minimum(low, mean), np.maximum(high, mean)

    def skewed(self, prediction: Floats, bound: Floats) -> Floats:
        """A bound that was worked out for symmetric noise, as it is for this noise."""
        size = prediction - self.zero
        if not self.log_normal:  # purely relative noise never takes a reading past zero
            is_past = (self.relative > 0 == self.additive) & ((bound - self.zero) * size < 0)
            return np.where(is_past, self.zero, bound)
        # Where a formula nears zero, its own error is many times its size, and is not one in the logarithm.
        reach, most = np.nan_to_num((bound - prediction) / size), 1 + _SKEWED_REACH * self.relative
        return self.zero + size * np.exp(reach.clip(max=most)) * (1 + (reach - most).clip(min=0))

    def describe(self, unit: str = "") -> str:
        if self.counting:
            return self._counting()
        if self.log_normal:
            return f"a factor of {short_number(math.exp(self.relative), 3)}, log-normal"
        additive = f"{short_number(self.additive, 2)} {unit}".strip() + " additive"
        relative = f"{_percent(self.relative)} relative"
        ratio = short_number(self.bars, 2)
        bars = "the error bars" if ratio == "1" else f"{ratio} times the error bars"
        if self.intrinsic or self.intrinsic_share:
            size = f"{short_number(self.intrinsic, 2)} {unit}".strip()
            size = size if self.intrinsic else _percent(self.intrinsic_share)
            text = f"{bars}, and an intrinsic scatter of {size}"
        elif self.bars:
            text = f"as large as {bars}" if ratio == "1" else bars
        elif self.additive and self.relative:
            text = f"{additive} and {relative}"
        else:
            text = relative if self.relative else additive
        return f"{text}, with heavy tails" if self.heavy_tails else text

    def _counting(self) -> str:
        if self.counting == SHARE:
            middle = short_number(float(self.about(np.array([self.certain / 2]))[0]), 2)
            return f"that of a share: {middle} at mid-range, and less towards 0 and {self.certain:g}"
        if self.counting == POISSON:
            text, meaning = "Poisson counts", "mean count"
        else:
            text, meaning = "yes/no outcomes" if self.trials == 1 else "binomial", "probability"
        if self.relative:
            text += f", with {_percent(self.relative)} extra scatter"
        if self.dispersion != 1:
            text += f", with {short_number(self.dispersion, 2)} times the usual variance"
        return f"{text}; the formula is the {meaning}"


def _percent(share: float) -> str:
    return f"{short_number(100 * share, 2)}%"
