"""The one path from a user's DataFrame to the numbers that a search takes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from lawsmith.arrays import Floats, Mask
from lawsmith.dimensions.carried import recorded
from lawsmith.dimensions.units import describe_unit, means_unknown
from lawsmith.errors import LawsmithError
from lawsmith.tables.columns import Source
from lawsmith.tables.names import find_column, header_units

MAX_COLUMNS = 500  # in use; the search weighs pairs of columns
_SPARSE = 0.1  # a column with numbers in under this share of the rows goes, so that the rows can stay


@dataclass
class Table:
    names: list[str]
    values: Floats  # float64, (columns, rows); may be a read-only view of the caller's data
    units: dict[str, str]  # no entry where the unit is unknown
    row_labels: Any  # the frame's index, for the rows kept
    notes: list[str]  # how the table was read, and what was left out

    def column(self, name: str) -> Floats:
        return self.values[self.names.index(name)]


def numeric_table(
    data: Any,
    *,
    units: Mapping[str, Any] | None = None,
    ignore: Iterable[str] = (),
    columns: Sequence[str] | None = None,
    require: Iterable[str] = (),
    extra: Mapping[str, Any] | None = None,
    keep_gaps: bool = False,
) -> Table:
    """The numeric columns and complete rows of a DataFrame, a mapping of columns or a 2-D array.

    `units` override those found in the data, and `"*"` covers the columns with none. `columns` selects
    and orders columns; these and the ones in `require` must hold numbers. `extra` columns, such as a
    target given apart, are appended by position. With `keep_gaps`, every row stays, infinities too.
    """
    source = Source(data, extra or {})
    text = [name for name in recorded(data, "text", list) if name not in source.names]  # read_table left out
    known = [*source.names, *text]
    ignored = {find_column(name, known) for name in ([ignore] if isinstance(ignore, str) else ignore)}
    wanted = [find_column(name, source.names, text) for name in columns or ()]
    needed = {*wanted, *source.extra, *(find_column(name, source.names, text) for name in require)}
    if clash := sorted(needed & ignored):
        raise LawsmithError(f"column {clash[0]!r} is needed, so it cannot be ignored")
    offered = source.names if columns is None else [*wanted, *source.extra]
    chosen = [name for name in offered if name not in ignored]
    if len(chosen) > MAX_COLUMNS:
        raise LawsmithError(f"a table may have {MAX_COLUMNS} columns in use; this one has {len(chosen):,}")

    notes = recorded(data, "notes", list)
    found = header_units(tuple(source.names)) | recorded(data, "units", dict)
    kept: dict[str, Floats] = {}
    for name in chosen:
        values, remarks, unit = source.column(name)
        notes += remarks
        if values is None:
            if name in needed:
                raise LawsmithError(f"column {name!r} holds text, not numbers")
            notes.append(f"Column {name!r} was left out: it holds text.")
            continue
        kept[name] = values
        if unit:
            found[name] = unit
    gaps = {} if keep_gaps else _find_gaps(kept, source.rows)
    for name in _sparse_columns(kept, gaps, needed):
        filled = len(source.rows) - np.count_nonzero(gaps.pop(name))
        notes.append(
            f"Column {name!r} was left out: it has numbers in {filled:,} of {len(source.rows):,} rows."
        )
        del kept[name]
    if not kept and columns is None:
        raise LawsmithError("the table has no column of numbers")

    units = _choose_units(list(kept), found, units, known)
    table = Table(list(kept), source.stack(kept), units, source.rows, notes)
    if gaps:
        _drop_rows(table, gaps)
    table.notes += _unit_notes(table)
    return table


def _choose_units(names: list[str], found: dict[str, str], units: Any, known: list[str]) -> dict[str, str]:
    if not isinstance(units, Mapping | None):
        raise LawsmithError("units must map column names to unit text, as in {'v': 'km/h'}")
    given = {}
    for key, unit in (units or {}).items():
        try:
            name = key if key == "*" else find_column(key, known)
        except LawsmithError as error:
            raise LawsmithError(f"in the units: {error}") from None
        given[name] = _unit_text(unit)
    texts = {name: given.get(name, found.get(name, given.get("*", "?"))) for name in names}
    return {name: text for name, text in texts.items() if not means_unknown(text)}


def _unit_text(unit: Any) -> str:
    if hasattr(unit, "dimensionality"):  # Pint's
        return format(unit, "D")
    return "?" if unit is None else str(unit)


def _find_gaps(columns: dict[str, Floats], rows: Any) -> dict[str, Mask]:
    gaps = {}
    for name, column in columns.items():
        if np.isfinite(column).all():
            continue
        if len(infinite := np.flatnonzero(np.isinf(column))):
            raise LawsmithError(
                f"column {name!r} is infinite in row {rows[infinite[0]]}; remove it or ignore the column"
            )
        gaps[name] = np.isnan(column)
    return gaps


def _sparse_columns(columns: dict[str, Floats], gaps: dict[str, Mask], needed: set[str]) -> list[str]:
    """Columns all but empty, judged on the rows that the needed ones fill."""
    if not gaps:
        return []
    usable = np.ones(len(next(iter(gaps.values()))), bool)
    for name in needed & gaps.keys():
        usable &= ~gaps[name]
    filled = {name: np.count_nonzero(usable & ~gaps.get(name, np.False_)) for name in columns}
    fullest = max(filled.values())
    return [name for name, count in filled.items() if name not in needed and count < _SPARSE * fullest]


def _drop_rows(table: Table, gaps: dict[str, Mask]) -> None:
    complete = ~reduce(np.logical_or, gaps.values())
    reasons = ", ".join(f"{np.count_nonzero(gap):,} in {name!r}" for name, gap in gaps.items())
    if not complete.any():
        raise LawsmithError(f"every row has a gap ({reasons}); ignore the columns with the most")
    lost = len(complete) - np.count_nonzero(complete)
    table.notes.append(f"Left out {lost:,} of {len(complete):,} rows for their gaps ({reasons}).")
    table.values = table.values.compress(complete, axis=1)
    labels = table.row_labels
    table.row_labels = np.flatnonzero(complete) if isinstance(labels, range) else labels[complete]


def _unit_notes(table: Table) -> list[str]:
    if not table.units:
        return []
    groups: dict[str, list[str]] = {}
    for name in table.names:
        try:
            groups.setdefault(describe_unit(table.units.get(name, "?")), []).append(name)
        except LawsmithError as error:
            raise LawsmithError(f"column {name!r}: {error}") from None
    readings = (f"{', '.join(names)}: {reading}" for reading, names in groups.items())
    return [f"Units were read as follows. {'; '.join(readings)}."]
