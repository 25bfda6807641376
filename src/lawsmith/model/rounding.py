"""How many digits a column carries."""

import numpy as np

from lawsmith.arrays import Floats

_MOST_DIGITS = 14  # more than this cannot be told from full precision
_GLANCE = 24  # values that are enough to rule rounding out
_TRUSTED = 3e-3  # of a column's size: a coarser step is more likely a setting than a rounded reading
_MOST_EVENTS, _WHOLE = 101, 2e-3  # in a row; and how nearly each value must be a whole number of them
_DIVISIONS = np.outer([1, 2, 5, 25], 10 ** np.arange(_MOST_DIGITS))  # of a scale, in last digits
_CHANCE_BITS = 7.0  # the odds against readings that only happen to share a divisor
_SINGLE_ULPS = 8  # the error of a short computation in single precision


def rounding_steps(values: Floats) -> Floats:
    """The last digit's worth in each value; zeros for a column at full precision."""
    nonzero = values[values != 0]
    if not len(nonzero):
        return np.zeros_like(values)
    with np.errstate(all="ignore"):
        if (
            _digits(nonzero[:_GLANCE]).max() <= _MOST_DIGITS
            and (digits := _digits(nonzero)).max() <= _MOST_DIGITS
        ):
            last_place = min(float((_decade(nonzero) - digits + 1).min()), 0.0)
            return 10.0 ** np.maximum(last_place, _decade(values) - digits.max() + 1)
        single = values.astype(np.float32)
        return (
            _SINGLE_ULPS * np.spacing(np.abs(single)).astype(float)
            if (single == values).all()
            else 0 * values
        )


def target_steps(values: Floats) -> Floats:
    """As `rounding_steps`, but at least the spacing of the levels that the readings can take."""
    steps = rounding_steps(values)
    return np.maximum(steps, max(_graduation(values, steps), _event(values)))


def _graduation(values: Floats, steps: Floats) -> float:
    """The scale's division, such as 0.25, 5 or 100, if too many readings lie on one for chance; or 0."""
    sizes, digit = np.unique(np.abs(values[values != 0])), steps.min()
    if not digit or sizes[-1] / digit > 10.0**_MOST_DIGITS:
        return 0.0
    common = np.gcd.reduce(np.rint(sizes / digit).astype(np.int64))
    multiple = _DIVISIONS[common % _DIVISIONS == 0].max()
    return float(digit * multiple) if len(sizes) * np.log2(multiple) > _CHANCE_BITS else 0.0


def _event(values: Floats) -> float:
    """The worth of one event, if these look like small counts, rescaled; or 0.

    A rate such as 0, 0.37, 0, 0.74 has ties, and a curve through those would seem to leave no noise.
    """
    levels = np.unique(values)
    if np.count_nonzero(values == 0) < 2 or len(levels) < 3:
        return 0.0
    event = float(np.diff(levels).min())
    counts = np.abs(levels / event)
    is_counted = counts.max() < _MOST_EVENTS and np.allclose(counts, counts.round(), rtol=_WHOLE)
    return event if is_counted else 0.0


def input_steps(values: Floats) -> Floats:
    """As `rounding_steps`, but whole numbers and short decimals are taken as exact."""
    steps = rounding_steps(values)
    fine = steps.any() and np.median(steps) < _TRUSTED * np.median(np.abs(values)) and (values % 1).any()
    return steps if fine else 0 * values


def _decade(values: Floats) -> Floats:
    return np.floor(np.log10(np.abs(values)))


def _digits(values: Floats) -> Floats:
    """The significant digits of each value, or one more than _MOST_DIGITS."""
    shifted = values / 10.0 ** _decade(values) * 10.0 ** np.arange(_MOST_DIGITS)[:, None]
    return 1 + (np.abs(shifted - np.rint(shifted)) > 6e-16 * np.abs(shifted)).sum(axis=0)
