"""Columns that only restate the target: `T^2` beside `T`, the trials beside their mean, or its bounds.

They are known by name and values. As inputs they would give the target back exactly, and hide its law.
"""

import re
from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.tables.names import split_header
from lawsmith.tables.repeats import sets_of_repeats
from lawsmith.tables.table import Table

_POWERS = (2, 3, 0.5, -0.5, -1, -2)
_AGREEMENT = 0.01  # of a column's range, which allows for its rounding
_AVERAGED = 0.6  # standard errors, in every row
_NARROW = 0.5  # standard deviations of the target
_LOWER, _UPPER = (
    re.compile(rf"(?i)(?<![a-z])({words})(?![a-z])")
    for words in ("lo|low|lower|lwr|min", "hi|high|upper|upr|max")
)
# What a name may hold beside the columns' own. A lone 0 or 1 is a subscript, as in I0.
_OPERATION = re.compile(
    r"(?i)(?![_ ]*[01]$)(?:[\d^²³√/*()_ .-]|ln|log|sqrt|sq(?:uared)?|inv|norm(?:ali[sz]ed)?)*"
)
_RESCALING = re.compile(r"(?i)^$|/|norm")  # another unit, or as in I/I0
_CYCLES = (1, 5, 10, 20, 50, 100)  # that are timed together


def restating_columns(table: Table, candidates: Sequence[str], target: str) -> list[str]:
    sources = {target, *(name for name in candidates if _is_computed(table, target, name))}
    if table.repeats:  # which stand one under another
        rows, y = np.unique(np.asarray(table.row_labels, str), return_inverse=True)[1], table.column(target)
        mean = (np.bincount(rows, y) / np.bincount(rows))[rows]
        sources |= _averages(table, candidates, mean, y, len(table.repeats))
    for repeats in sets_of_repeats(table, candidates):
        readings = np.array([table.column(name) for name in repeats])
        averages = _averages(table, [target, *candidates], readings.mean(axis=0), readings, len(repeats))
        if sources & averages:
            sources |= {*averages, *repeats}
    bounds = _bounds(table, candidates, target)
    return [
        name
        for name in candidates
        if name in sources | bounds
        or any(_is_computed(table, name, source, candidates) for source in sources)
    ]


def _averages(table: Table, names: Sequence[str], mean: Floats, readings: Floats, count: int) -> set[str]:
    """The columns that hold the mean of so many repeats, or its share for one of several cycles.

    They follow it more closely than its standard error would let a column that only obeyed a law.
    """
    limit = _AVERAGED * np.sqrt(np.mean(np.square(readings - mean)) / (count - 1))
    return {
        name
        for name in names
        for cycles in _CYCLES
        if np.abs(cycles * table.column(name) - mean).max() < limit
    }


def _bounds(table: Table, names: Sequence[str], target: str) -> set[str]:
    """Columns named as the ends of a range, which closely enclose the target in every row."""
    y = table.column(target)
    ends = [
        {
            name
            for name in names
            if pattern.search(name) and _is_just_above(sign * (table.column(name) - y), y)
        }
        for sign, pattern in ((-1, _LOWER), (1, _UPPER))
    ]
    return ends[0] | ends[1] if all(ends) else set()


def _is_just_above(gaps: Floats, y: Floats) -> bool:
    return bool(gaps.min() >= 0 and np.median(gaps) < _NARROW * y.std())


def _is_computed(table: Table, name: str, source: str, others: Sequence[str] = ()) -> bool:
    """From the source, alone or with one of the others. Its name must say so: `P_in` may truly go as √P."""
    text = _stem(table, name)
    if name == source or _stem(table, source) not in text:
        return False
    named = [other for other in others if other != name and _without(text, _stem(table, other)) != text]
    rest = reduce(_without, (_stem(table, each) for each in (source, *named)), text)
    if rest == text or not _OPERATION.fullmatch(rest):
        return False
    column, values = table.column(name), table.column(source)
    if _RESCALING.search(rest) and _misfit(column - column.mean(), values - values.mean()) < _AGREEMENT:
        return True
    factors = [table.column(other) for other in named]
    return any(_misfit(column, form) < _AGREEMENT for form in _forms(values, factors))


def _without(text: str, word: str) -> str:
    """Where it stands as a word, or with a function's name run on."""
    return re.sub(
        rf"(?<![A-Za-z])((?i:ln|log|sqrt|inv)?){re.escape(word)}(?=(?i:sq)?(?![A-Za-z]))", r"\1", text
    )


def _stem(table: Table, name: str) -> str:
    return split_header(name).without_unit if name in table.units else name


def _forms(y: Floats, others: Sequence[Floats]) -> Iterator[Floats]:
    yield np.log(y)
    yield from (y**power for power in _POWERS)
    yield from (y**power * other**sign for other in others for power in (1, -1, 2) for sign in (1, -1))


def _misfit(column: Floats, form: Floats) -> float:
    """How far a column is from a multiple of the form, at most, as a share of its range."""
    left = column - form * (form @ column) / (form @ form)
    return float(np.abs(left).max() / np.ptp(column))
