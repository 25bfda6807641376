"""The F test of lack of fit: whether replicates' means stray further than their own scatter allows."""

import math
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.tree import Node, constants, variables
from lawsmith.model.data import Data
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.model.outliers import SPARE_ROWS
from lawsmith.model.sample import SAMPLE_ROWS, distinct_rows

_FALSE_ALARMS = 0.02  # the chance that replicates reject a formula that is right


class LackOfFit(NamedTuple):
    """The scatter of the means. Replicates that share an error are worth no more than their mean."""

    level: float  # as `Likelihood.level` has it
    freedom: int


def lack_of_fit(data: Data, likelihood: Likelihood, tree: Node, prediction: Floats) -> LackOfFit | None:
    """None if the formula passes, or cannot be tested. Replicates are alike in the formula's columns."""
    if data.count > SAMPLE_ROWS or likelihood.reweights or not len(data.X):
        return None
    settings, places = distinct_rows(data.X[variables(tree) or slice(None)])
    within, between = data.count - len(settings), len(settings) - len(constants(tree))
    if within < SPARE_ROWS or between < 1:
        return None
    from scipy.special import fdtrc

    weights, errors = likelihood.precision, likelihood.errors(prediction)
    means = np.bincount(places, weights * errors) / np.bincount(places, weights**2)
    lack = weights * means[places]
    variance, pure = lack @ lack / between, max(np.square(errors - lack).sum() / within, 1e-300)
    is_refuted = fdtrc(between, within, variance / pure) < _FALSE_ALARMS
    return LackOfFit(math.sqrt(variance), between) if is_refuted else None
