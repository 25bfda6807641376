"""Columns that a spreadsheet computed from the target, such as `T^2` or `ln(k)`, known by name and values.

As inputs they would give the target back exactly, and hide its law.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.tables.names import split_header
from lawsmith.tables.table import Table

_POWERS = (2, 3, 0.5, -0.5, -1, -2)
_AGREEMENT = 0.01  # of a column's range, which allows for its rounding
_ROWS = 4096  # enough to tell


def computed_columns(table: Table, candidates: Sequence[str], target: str) -> list[str]:
    def is_computed(name: str) -> bool:
        y, column = table.column(target)[:_ROWS], table.column(name)[:_ROWS]
        others = [table.column(other)[:_ROWS] for other in candidates if _names(table, name, other)]
        return any(_is_multiple(column, form) for form in _forms(y, others))

    return [name for name in candidates if _names(table, name, target) and is_computed(name)]


def _names(table: Table, name: str, other: str) -> bool:
    """Whether one column's name holds another's, as a word or with a function's name run on."""
    text, word = (split_header(each).without_unit if each in table.units else each for each in (name, other))
    pattern = rf"(?<![A-Za-z])(?i:ln|log|sqrt|inv)?{re.escape(word)}(?i:sq)?(?![A-Za-z])"
    return name != other and bool(re.search(pattern, text))


def _forms(y: Floats, others: Sequence[Floats]) -> Iterator[Floats]:
    yield np.log(y)
    yield from (y**power for power in _POWERS)
    yield from (y**power * other**sign for other in others for power in (1, -1, 2) for sign in (1, -1))


def _is_multiple(column: Floats, form: Floats) -> bool:
    left = column - form * (form @ column) / (form @ form)
    return bool(np.abs(left).max() < _AGREEMENT * np.ptp(column))
