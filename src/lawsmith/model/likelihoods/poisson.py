"""Counts: Poisson's law, or the negative binomial where they scatter more than it allows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.catalogue.family import Family
from lawsmith.expressions.tree import Node
from lawsmith.model.likelihoods.tally import TINY, Tally, log_ratios

_EXTRA_BITS = 3.0  # what extra scatter must gain, so that chance seldom shows any
_EXTRAS = np.geomspace(0.003, 3, 31)  # that are tried
_MOST_ROWS = 4096  # enough to choose among them


@dataclass(frozen=True, kw_only=True)
class Poisson(Tally):
    """A count's variance is dispersion · mean + (extra · mean)². At most one of the two adds any."""

    extra: float = 0.0
    is_tentative: bool = False  # taken up by `auto`, which may drop it again

    highest = math.inf

    def variance(self, mean: Floats) -> Floats:
        return mean / self.exposure + np.square(self.extra * mean)

    def deviances(self, mean: Floats) -> Floats:
        counts, expected = self.counts, mean * self.exposure
        if not self.extra:
            return 2 * (log_ratios(counts, expected) - counts + expected).clip(min=0)
        shape = self.extra**-2
        return 2 * (log_ratios(counts, expected) - log_ratios(counts + shape, expected + shape)).clip(min=0)

    def at_most(self, counts: Floats, mean: Floats) -> Floats:
        from scipy.special import betainc, pdtr

        expected = mean * self.exposure
        if not self.has_extra:
            return pdtr(counts, expected)
        shape = self._shape(expected)
        return betainc(shape, counts + 1, shape / (shape + expected))

    def form_bits(self, tree: Node, family: Family | None) -> float:
        """A constant term is a background, so positive ones take the prior of negative ones too."""
        terms = [tree]
        while sums := [term for term in terms if term.op == "add"]:
            terms = [
                *(term for term in terms if term.op != "add"),
                *(arg for term in sums for arg in term.args),
            ]
        return -float(len(terms) > 1 and any(term.op == "const" and term.value > 0 for term in terms))

    def surprise(self, mean: Floats) -> float:
        """−log₂ of the chance of these counts, with the price of any extra scatter."""
        from scipy.special import gammaln

        counts, expected = self.counts, self.within(mean, TINY) * self.exposure
        if self.has_extra:
            shape = self._shape(expected)
            nats = gammaln(shape) - gammaln(counts + shape) + shape * np.log1p(expected / shape)
            nats += counts * np.log1p(shape / expected)
        else:
            nats = expected - counts * np.log(expected)
        return float(self.weight @ (nats + gammaln(counts + 1))) / math.log(2) + _EXTRA_BITS * self.has_extra

    def with_scatter(self, mean: Floats, parameters: int) -> Self:
        plain = replace(self, dispersion=1.0, extra=0.0)
        dispersion = plain.pearson(mean, parameters)
        if not self.is_whole:
            return replace(plain, dispersion=dispersion)
        some = slice(None, None, 1 + len(mean) // _MOST_ROWS)
        few = replace(plain, y=self.y[some], weight=self.weight[some], exposure=self.exposure[some])
        best = min(few._kinds(dispersion), key=lambda kind: kind.surprise(mean[some]))
        # The likeliest scatter is too small, since the constants have fitted some of it.
        unbiased = math.sqrt(len(mean) / max(len(mean) - parameters, 1))
        return replace(plain, dispersion=best.dispersion, extra=best.extra * unbiased)

    def _kinds(self, dispersion: float) -> Iterator[Self]:
        yield self
        if dispersion > 1:
            yield replace(self, dispersion=dispersion)
            yield from (replace(self, extra=extra) for extra in _EXTRAS.tolist())

    @property
    def has_extra(self) -> bool:
        return self.dispersion > 1 or self.extra > 0

    def _shape(self, expected: Floats) -> Floats:
        """The negative binomial's."""
        return expected / (self.dispersion - 1 + self.extra**2 * expected)
