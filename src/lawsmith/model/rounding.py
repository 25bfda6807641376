"""How many digits a column carries."""

import numpy as np

from lawsmith.arrays import Floats

_MOST_DIGITS = 14  # more than this cannot be told from full precision
_GLANCE = 24  # values that are enough to rule rounding out
_TRUSTED = 3e-3  # of a column's size: a coarser step is more likely a setting than a rounded reading
_MOST_EVENTS, _WHOLE = 101, 2e-3  # in a row; and how nearly each value must be a whole number of them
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
    """As `rounding_steps`, but at least the worth of one event if these look like small counts, rescaled.

    A rate such as 0, 0.37, 0, 0.74 has ties, and a curve through those would seem to leave no noise.
    """
    steps, levels = rounding_steps(values), np.unique(values)
    if np.count_nonzero(values == 0) < 2 or len(levels) < 3:
        return steps
    event = np.diff(levels).min()
    counts = np.abs(levels / event)
    is_counted = counts.max() < _MOST_EVENTS and np.allclose(counts, counts.round(), rtol=_WHOLE)
    return np.maximum(steps, event) if is_counted else steps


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
