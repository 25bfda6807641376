"""Probabilities of the forms that were found, with some kept back for those that were not.

A search sees most short forms and few long ones, so the posterior over what it found is too sure. The odds
that the law is none of them are a logistic regression, fitted on simulated tables with known laws.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lawsmith.model.evidence import probabilities

_TEMPERATURE = 1.2  # odds go to the power of 1 over this, since prior and noise are only models
# The regression's coefficients, in bits. See `Standing.unfound_bits`.
_INTERCEPT, _PRICE, _CONSTANT, _LEAD, _MISFIT, _HIDDEN, _ALIKE = -10.4, 1.5, 0.6, -0.5, 3.0, 16.0, 1.35
_LEAD_UNIT, _GREATEST_LEAD = 4.0, 1024.0


class Standing(NamedTuple):
    """What is known of the most probable form."""

    prior_bits: float
    alike: float  # see `count_alike`
    constants: float = 0.0  # that it fits; a named curve's count for half
    misfit: float = 0.0  # the probability that it leaves more than noise
    lead: float = 0.0  # in bits, over every simpler form. A law stands far ahead, and an imitation barely
    hidden: float = 0.0  # the share of rows where it lies within the noise of zero, so that terms go unseen
    coarseness: float = 0.0  # for an implicit law, in bits: how large a term its rows could hide
    narrowness: float = 0.0  # see `design.narrowness`
    is_doubtful: bool = False  # the rows cannot test it, or plainly depart from it
    is_only: bool = False  # a template that leaves no other form to find

    @property
    def unfound_bits(self) -> float:
        """log₂ of the odds, against it, of all the forms that were not found."""
        if self.is_only:
            return -math.inf
        bits = (
            _INTERCEPT
            + _PRICE * math.log2(max(self.prior_bits, 4))
            + (_ALIKE + self.narrowness) * math.log2(self.alike)
            + _CONSTANT * self.constants
            + _LEAD * math.log2(1 + min(max(self.lead, 0), _GREATEST_LEAD) / _LEAD_UNIT)
            + _MISFIT * self.misfit**4
            + _HIDDEN * self.hidden**4
            + self.coarseness
        )
        return max(bits, 0.0) if self.is_doubtful else bits


def count_alike(evidence_bits: Sequence[float]) -> float:
    """How many forms fit as well as the first, which is among them. One that fits worse counts in part.

    Where many that were found do, the prior alone has chosen, and so do many that were not found.
    """
    return float(np.exp2(np.minimum(evidence_bits[0] - np.array(evidence_bits), 0)).sum())


def form_probabilities(bits: Sequence[float], best: Standing) -> list[float]:
    """From each form's prior and evidence together, the best first."""
    tempered = np.array(bits) / _TEMPERATURE
    return probabilities(tempered, tempered[0] - best.unfound_bits).tolist()
