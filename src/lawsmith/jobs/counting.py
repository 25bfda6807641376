"""Whether a target is counts, yes/no outcomes or a share, and how many events its values stand for."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.errors import LawsmithError
from lawsmith.model.sample import count_distinct
from lawsmith.results.frame import Frame
from lawsmith.tables import Table
from lawsmith.wording import counted

_LARGEST_COUNT = 1e9  # past this, any float is a whole number as good as by chance
_COINCIDENCE = 3.0  # log₁₀ of the odds against a common divisor, from which it is no chance
_MOST_OUTCOMES = 50_000  # that weights are written out as
_SHARE_NAME = re.compile(
    r"(?i)%|percent|(?<![a-z])(pct|frac(tion)?|share|prop(ortion)?|prob(ability)?|mortality|survival|viability"
    r"|germination|conversion|prevalence)(?![a-z])"
)


class Counting(NamedTuple):
    loss: Any  # the user's, or what `auto` comes to
    y: Floats  # in the user's unit; out of trials, the share
    exposure: Floats | None = None  # see `Data.exposure`; None if it is not counts


def counting(frame: Frame, y: Floats, trials: Floats | None, loss: Any, has_bars: bool) -> Counting:
    factor, offset = frame.conversions[-1]
    name, is_pure = frame.target, not (frame.target_unit and frame.target_unit.dimension) and factor == 1
    if trials is not None and loss not in ("auto", "binomial"):
        raise LawsmithError("trials are for the binomial loss; leave the loss at auto, or give no trials")
    if trials is not None or loss == "binomial":
        if frame.target_unit and frame.target_unit.dimension:
            raise LawsmithError(f"{name} has the unit {frame.target_unit}, so it is no number of successes")
        trials = np.ones(len(y)) if trials is None else trials
        shares = y * factor if factor != 1 else _shares(str(name), y, trials)
        _check_shares(str(name), shares, trials)
        return Counting("binomial", shares / factor, trials)
    if loss == "poisson":
        if offset or y.min() < 0:
            fault = "is a temperature" if offset else f"is negative in {counted(int((y < 0).sum()), 'row')}"
            raise LawsmithError(f"the Poisson loss is for counts, but {name} {fault}")
        return Counting(loss, y, np.full(len(y), 1 / factor))
    if loss != "auto" or has_bars or not is_pure or not may_be_counts(y):
        return Counting(loss, y)
    return Counting("binomial" if y.max() == 1 else loss, y, np.ones(len(y)))


def whole_of(frame: Frame, y: Floats) -> float:
    """See `Space.whole`. A share is known by its unit or its name, or by a row that reads the whole.

    `y` is as the frame converts it.
    """
    unit, whole = frame.target_unit, 1.0 if y.max() <= 1 else 100.0
    if unit and unit.factor != 1:
        whole = 100 * frame.conversions[-1].factor if unit.factor == 0.01 else 0.0
    elif not (y.max() == whole or _SHARE_NAME.search(str(frame.target))):
        return 0.0
    is_share = y.min() >= 0 and y.max() <= whole and not (unit and (unit.dimension or unit.is_angle))
    return whole if is_share else 0.0


def with_shares(table: Table, targets: Sequence[str], trials: Floats | None) -> Table:
    """With successes as shares of their trials, which is what a formula is drawn and scored against."""
    if trials is None:
        return table
    values = table.values.copy()
    for name in targets:
        if table.units.get(name) not in ("%", "percent"):
            values[table.names.index(name)] = _shares(name, table.column(name), trials)
    return replace(table, values=values)


def may_be_counts(y: Floats) -> bool:
    if not (0 <= y.min() < y.max() < _LARGEST_COUNT and is_whole(y[:64]) and is_whole(y)):
        return False
    # Readings to the nearest 5 or 10 share that divisor, which many counts would not by chance.
    return bool(np.count_nonzero(y) * np.log10(np.gcd.reduce(y.astype(int))) < _COINCIDENCE)


def is_whole(values: Floats) -> bool:
    return not (values % 1).any()


def separate_rows(X: Floats, target: Counting, weight: Floats | None) -> tuple[Ints, Floats] | None:
    """The rows and their weights, if equal rows are separate events; None if they may be copies.

    Under `auto`, they are separate if the same inputs also gave other counts.
    """
    if target.exposure is None:
        return None
    if target.loss == "auto" and (len(np.unique(X[0])) == X.shape[1] or not _disagree(X, target.y)):
        return None
    weight = np.ones(len(target.y)) if weight is None else weight
    is_single = target.loss == "binomial" and (target.exposure == 1).all()
    if is_single and is_whole(weight) and weight.sum() <= _MOST_OUTCOMES:  # how often each outcome came
        places = np.repeat(np.arange(len(weight)), weight.astype(int))
        return places, np.ones(len(places))
    return np.flatnonzero(weight), weight[weight > 0]


def _disagree(X: Floats, y: Floats) -> bool:
    return count_distinct(np.vstack([X, y])) > count_distinct(X)


def _shares(name: str, y: Floats, trials: Floats) -> Floats:
    """Successes are whole numbers. Anything else within 0 and 1 is a share already."""
    if not (is_whole(trials) and trials.min() >= 1):
        raise LawsmithError("trials must be whole numbers, 1 or more")
    if not is_whole(y) and y.max() > 1:
        raise LawsmithError(f"{name} must be whole numbers of successes, or shares within 0 and 1")
    return y / trials if is_whole(y) else y


def _check_shares(name: str, shares: Floats, trials: Floats) -> None:
    is_single = (trials == 1).all()
    if is_single and not np.isin(shares, (0, 1)).all():
        raise LawsmithError(f"the binomial loss needs {name} to be 0 or 1, or else the number of trials")
    if wrong := int(((shares < 0) | (shares > 1)).sum()):
        raise LawsmithError(f"{name} is negative, or more than its trials, in {counted(wrong, 'row')}")
