"""A column of cells such as `1.23 ± 0.04`, as a column of values and a column of errors."""

import math
import re
from typing import Any, NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.tables.cells import decimal_mark, is_gap
from lawsmith.tables.measure import bar_factor
from lawsmith.tables.names import split_header, unit_for
from lawsmith.tables.notation import PLUS_MINUS, Bar, to_bar, to_number

_SAMPLE = 200  # cells that settle whether a column has bars
_NAMED_BAR = re.compile(rf",? ?(?:{PLUS_MINUS}) ?(\d{{1,9}}(?:[.,]\d{{1,9}})?)([^()\[\]]{{0,20}})")


class Split(NamedTuple):
    values: Any  # cells that are still to be read, as any other column's are
    errors: Any  # float64, in the values' unit; NaN where a cell has no bar
    notes: list[str]


class NamedBar(NamedTuple):
    """One error for a whole column, from its name."""

    size: float
    unit: str

    def errors(self, name: str, values: Floats, unit: str | None) -> Floats:
        if self.unit == "%" != unit:
            return self.size / 100 * np.abs(values)
        factor = bar_factor(f"the ± in {name}", self.unit, name, unit) if self.unit and unit else 1.0
        return np.full(len(values), factor * self.size)


def split_named_bar(name: str) -> tuple[str, NamedBar | None]:
    """`V (V) ± 0.2` and `V (±0.2 V)` as `V (V)` and the error."""
    if not (match := _NAMED_BAR.search(name)):
        return name, None
    rest = re.sub(r"\s*(\(\s*\)|\[\s*\])", "", name[: match.start()] + name[match.end() :]).strip()
    written = match[2].strip()
    unit = unit_for(rest, written) if written else ""
    if unit is None or not rest or not (size := _size(match[1], ".")):
        return name, None
    if unit not in ("", "%") and not split_header(rest).bracket:
        rest = f"{rest} ({written})"
    return rest, NamedBar(size, unit)


def split_bars(name: str, cells: Any, mark: str | None = None, unit: str | None = None) -> Split | None:
    """None unless a cell has an error bar. `mark` is the file's decimal mark, and `unit` the column's."""
    if cells.dtype != object:
        return None
    sample = [cell for cell in cells[:: len(cells) // _SAMPLE + 1] if isinstance(cell, str)]
    if not any(to_bar(cell) for cell in sample if not is_gap(cell)):
        return None
    found = {cell: to_bar(cell) for cell in {cell for cell in cells if isinstance(cell, str)}}
    bars = {cell: bar for cell, bar in found.items() if bar}
    mark = mark or decimal_mark(part for bar in bars.values() for part in (bar.value, bar.error)) or "."
    relative = unit != "%"
    value_of = {cell: f"{bar.value} {bar.unit}".strip() for cell, bar in bars.items()}
    error_of = {cell: _error(bar, mark, relative) for cell, bar in bars.items()}
    values = np.array([value_of.get(cell, cell) if isinstance(cell, str) else cell for cell in cells], object)
    errors = np.array([error_of.get(cell, np.nan) if isinstance(cell, str) else np.nan for cell in cells])

    notes = []
    if any(bar.asymmetric for bar in bars.values()):
        notes.append(f"In column {name!r}, an upper and a lower error were replaced by their mean.")
    if any(bar.second and not bar.asymmetric for bar in bars.values()):
        notes.append(f"In column {name!r}, two errors on one value were added in quadrature.")
    if relative and any(bar.percent for bar in bars.values()):
        notes.append(f"In column {name!r}, an error in % was taken as a share of its value.")
    return Split(values, errors, notes)


def _error(bar: Bar, mark: str, relative: bool) -> float:
    value, error, second = (_size(text, mark) for text in (bar.value, bar.error, bar.second or "0"))
    error = (error + second) / 2 if bar.asymmetric else math.hypot(error, second)
    return error * abs(value) / 100 if bar.percent and relative else error


def _size(text: str, mark: str) -> float:
    """A number that only the other mark can read is read with it, as a whole column would be."""
    readings = (to_number(text, each) for each in (mark, ".", ","))
    return next((reading for reading in readings if reading is not None), math.nan)
