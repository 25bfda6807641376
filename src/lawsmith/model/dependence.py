"""Rows that share their errors, as replicates or as neighbours, say less about a formula's constants."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.tree import Node, constants, variables
from lawsmith.model.data import Data
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.model.outliers import SPARE_ROWS
from lawsmith.model.residuals import serial_correlation
from lawsmith.model.sample import SAMPLE_ROWS, distinct_rows
from lawsmith.model.uncertainty import fitted_axes

_FALSE_ALARMS = 0.02  # the chance that independent errors fail each test
_FEWEST_SPARE = 3.0  # rows, however well each follows the last


class Level(NamedTuple):
    """The size of independent errors that would leave the constants as uncertain."""

    size: float  # in the unit of `Likelihood.level`
    freedom: float  # of that estimate


def lack_of_fit(data: Data, likelihood: Likelihood, tree: Node, prediction: Floats) -> Level | None:
    """The scatter of replicates' means, if the F test finds it more than their own scatter allows.

    Replicates are rows that are alike in the formula's columns.
    """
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
    return Level(math.sqrt(variance), between) if is_refuted else None


def drifting(data: Data, likelihood: Likelihood, tree: Node, prediction: Floats) -> Level | None:
    """If each residual follows the one before it in the table, as in a drift or a running total.

    The search allows only for what is beyond doubt (see `independent_rows`), which few rows never are.
    """
    count, parameters = data.count, len(constants(tree))
    if count - parameters <= _FEWEST_SPARE or count > SAMPLE_ROWS:
        return None
    order = np.argsort(data.places)
    correlation = serial_correlation(likelihood.errors(prediction)[order])
    # A smooth fit leaves residuals that alternate, and one to a factorial's alternating columns the reverse.
    axes = fitted_axes(data, likelihood, tree)[order]
    by_chance = NormalDist(-float((axes[1:] * axes[:-1]).sum()) / count, count**-0.5)
    if correlation < by_chance.inv_cdf(1 - _FALSE_ALARMS):
        return None
    # On few rows the estimate falls short, the more so the higher it is.
    correlation += (parameters + (parameters + 3) * correlation) / count
    rows = max(count * (1 - correlation) / (1 + correlation), parameters + _FEWEST_SPARE)
    freedom = rows - parameters
    return Level(
        likelihood.level(prediction, parameters) * math.sqrt((count - parameters) / freedom), freedom
    )
