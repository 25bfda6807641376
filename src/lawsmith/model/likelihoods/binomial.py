"""Yes/no outcomes, or successes out of so many trials. y is the share of successes."""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.catalogue.family import Family
from lawsmith.expressions.tree import ONE, Node
from lawsmith.model.likelihoods.base import exceeds_chance
from lawsmith.model.likelihoods.tally import Tally, log_ratios

_COIN_DEVIANCE = 2 * math.log(2)  # of one outcome at even odds
SHARP_ROWS = 100  # from which outcomes that do not overlap show a threshold
_LOGISTIC_BITS = 14.0  # of 1/(1 + c*exp(…)), with a part of its constant's
_FULL_RANGE_BITS, _USUAL_BITS = 9.0, 4.0  # off a curve of exact height, and more off one of bioassay
_USUAL = re.compile("logistic|Hill|probit")


@dataclass(frozen=True, kw_only=True)
class Binomial(Tally):
    highest = 1.0
    dispersion_power = 3.0  # or on few rows, any wrong form could pass for extra scatter

    @cached_property
    def is_yes_or_no(self) -> bool:
        """Single trials can show no extra scatter. Two rows may have a trial more: see `with_overlap`."""
        return bool(self.exposure.max() <= 2 and np.count_nonzero(self.exposure > 1) <= 2)

    @cached_property
    def is_whole(self) -> bool:
        return not (self.counts % 0.5).any()

    @property
    def chance_deviance(self) -> float:
        return _COIN_DEVIANCE if self.is_yes_or_no else 1.0

    def within(self, mean: Floats, counts: float) -> Floats:
        return super().within(mean, counts).clip(max=np.nextafter(1.0, 0.0))

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean) / self.exposure

    def deviances(self, mean: Floats) -> Floats:
        return 2 * self.exposure * (log_ratios(self.y, mean) + log_ratios(1 - self.y, 1 - mean)).clip(min=0)

    def at_most(self, counts: Floats, mean: Floats) -> Floats:
        from scipy.special import betainc

        failures = self.exposure - counts
        return np.where(failures > 0, betainc(failures.clip(min=1), counts + 1, 1 - mean), 1.0)

    def form_bits(self, tree: Node, family: Family | None) -> float:
        """A probability is most often a logistic function of something, so that outer part comes free."""
        if family:  # its logistic curve is cheap already, but for a height of exactly 1
            is_usual = bool(_USUAL.search(family.name)) and family.parts[0].fixed.get("y0") != 1  # no floor
            return -(_FULL_RANGE_BITS + _USUAL_BITS * is_usual) * family.has_exact_height
        if (
            tree.op != "div"
            or tree.args[0] != ONE
            or tree.args[1].op != "add"
            or ONE not in tree.args[1].args
        ):
            return 0.0
        odds = next((arg for arg in tree.args[1].args if arg != ONE), ONE)
        is_scaled = odds.op == "mul" and odds.args[0].op == "const"
        return -_LOGISTIC_BITS * ((odds.args[1] if is_scaled else odds).op == "exp")

    def _may_be_exact(self, parameters: int) -> bool:
        """Whole numbers of successes match a formula only by luck, unless it is a threshold.

        A few dozen outcomes of a gradual curve often fail to overlap, too.
        """
        is_threshold = parameters <= 1 and not (self.y % 1).any() and len(self.y) >= SHARP_ROWS
        return not self.is_whole or is_threshold

    def with_scatter(self, mean: Floats, parameters: int) -> Self:
        dispersion = self.pearson(mean, parameters)
        is_shown = not self.is_yes_or_no and exceeds_chance(dispersion, len(mean) - parameters)
        return replace(self, dispersion=dispersion if is_shown else 1.0)

    def with_effective_rows(self, effective_rows: float) -> Self:
        """A table of outcomes is often sorted by them, which would pass for correlation."""
        return replace(self, effective_rows=len(self.y) if self.is_yes_or_no else effective_rows)
