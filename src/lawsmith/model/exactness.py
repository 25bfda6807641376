"""Whether rounding, in the table and in arithmetic, is all that a formula leaves unexplained."""

from enum import IntEnum

import numpy as np

from lawsmith.arrays import Floats, finite_or_zero
from lawsmith.kernels.evaluate import Trace, trace
from lawsmith.kernels.program import Program
from lawsmith.model.data import Data
from lawsmith.model.length import PRECISION
from lawsmith.model.sample import SAMPLE_ROWS

_WIDEST_EXACT = 0.05  # a spread above this is no matter of rounding, however few the digits
_STRAY_SHARE = 0.01  # of rows, where the source's own arithmetic may have lost more digits than ours
_STRAY_FACTOR = 1e4
_NOTICEABLE = 1e-9  # a relative error that no cancellation between huge terms excuses
# Rounding errors are uniform, with a variance of step²/12. These margins allow for the fitted constants.
_LEAST_VARIANCE, _MOST_VARIANCE = 0.4, 1.6
_MOST_STEPS, _STRAY_STEPS = 0.7, 3.0  # the largest error, in steps; and times that for stray rows


class Exactness(IntEnum):
    NO = 0
    TO_THE_DIGITS = 1  # that the table was written with
    TO_ARITHMETIC = 2


def exactness(data: Data, program: Program, prediction: Floats, spread: float) -> Exactness:
    """Compare each row's error with what rounding, in the table and in arithmetic, could have made it.

    For an implicit law, y is zero and the prediction is the law's left side.
    """
    if spread >= (_WIDEST_EXACT if data.steps is not None else _STRAY_FACTOR * PRECISION):
        return Exactness.NO
    count, has_target = min(data.count, SAMPLE_ROWS), data.y.any()
    traced: Trace = trace(program, data.rows if count == data.count else data.head(count, 1.0))
    error, sizes = np.abs(data.y - prediction), np.abs(data.y[:count])
    arithmetic = np.maximum(arithmetic_error(traced)[:count], PRECISION * sizes)
    if has_target:
        arithmetic = np.minimum(arithmetic, _NOTICEABLE * (sizes + np.median(sizes)))
    if _within(error, arithmetic):
        return Exactness.TO_ARITHMETIC
    if data.steps is None:
        return Exactness.NO
    slopes = np.abs(np.nan_to_num(traced.gradient(len(data.X))[:, :count]))
    steps = np.vstack([slopes * data.steps[:-1, :count], data.steps[-1, :count], arithmetic])
    # The inputs' last digits may be exact after all, and excuse nothing unless errors of their size show.
    for sources, least in ((steps[-2:], 0.0), (steps, _LEAST_VARIANCE * has_target)):
        variance = 12 * np.mean(np.square(error[:count] / np.hypot.reduce(sources, axis=0).clip(min=1e-300)))
        if least <= variance < _MOST_VARIANCE and _within(
            error, _MOST_STEPS * sources.sum(axis=0), _STRAY_STEPS
        ):
            return Exactness.TO_THE_DIGITS
    return Exactness.NO


def arithmetic_error(traced: Trace) -> Floats:
    """What rounding in any one node could add to the result, on each row."""
    return PRECISION * finite_or_zero(np.abs(traced.values * traced.adjoints)).max(axis=0)


def _within(error: Floats, bound: Floats, stray_factor: float = _STRAY_FACTOR) -> bool:
    """`bound` is for the leading rows; the rest are held to the loosest of those."""
    leading = error[: len(bound)]
    if (leading > stray_factor * bound).any() or error.max() > stray_factor * bound.max():
        return False
    return bool(np.mean(leading > bound) <= _STRAY_SHARE)
