"""Columns that only restate the target: `T^2` beside `T`, `k` beside `ln k`, or the trials beside their mean.

They are known by name and values. As inputs they would give the target back exactly, and hide its law.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.tables.names import split_header
from lawsmith.tables.repeats import sets_of_repeats
from lawsmith.tables.table import Table

_POWERS = (2, 3, 0.5, -0.5, -1, -2)
_AGREEMENT = 0.01  # of a column's range, which allows for its rounding
_AVERAGED = 0.6  # standard errors, in every row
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
    return [
        name
        for name in candidates
        if name in sources or any(_is_computed(table, name, source, candidates) for source in sources)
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


def _is_computed(table: Table, name: str, source: str, others: Sequence[str] = ()) -> bool:
    """From the source, alone or with one of the others."""
    if not _names(table, name, source):
        return False
    factors = [table.column(other) for other in others if _names(table, name, other)]
    forms = _forms(table.column(source), factors)
    return any(_misfit(table.column(name), form) < _AGREEMENT for form in forms)


def _names(table: Table, name: str, other: str) -> bool:
    """Whether one column's name holds another's, as a word or with a function's name run on."""
    text, word = (split_header(each).without_unit if each in table.units else each for each in (name, other))
    pattern = rf"(?<![A-Za-z])(?i:ln|log|sqrt|inv)?{re.escape(word)}(?i:sq)?(?![A-Za-z])"
    return name != other and word in text and bool(re.search(pattern, text))


def _forms(y: Floats, others: Sequence[Floats]) -> Iterator[Floats]:
    yield np.log(y)
    yield from (y**power for power in _POWERS)
    yield from (y**power * other**sign for other in others for power in (1, -1, 2) for sign in (1, -1))


def _misfit(column: Floats, form: Floats) -> float:
    """How far a column is from a multiple of the form, at most, as a share of its range."""
    left = column - form * (form @ column) / (form @ form)
    return float(np.abs(left).max() / np.ptp(column))
