"""The one path from a user's DataFrame to the numbers that a search takes."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.dimensions.units import describe_unit, means_unknown
from lawsmith.errors import LawsmithError
from lawsmith.tables.cells import Column, read_column
from lawsmith.tables.names import counted, find_column, header_units, quoted

MAX_COLUMNS = 500


@dataclass
class Table:
    names: list[str]
    values: Floats  # float64, (columns, rows); may be a read-only view of the caller's data
    units: dict[str, str]  # no entry where the unit is unknown
    row_labels: Any  # the frame's index, for the rows kept
    notes: list[str]  # how the table was read, and what was left out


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
    source = _Source(data, extra or {})
    attrs = getattr(data, "attrs", {})
    known = [*source.names, *(name for name in attrs.get("text", ()) if name not in source.names)]
    ignored = {find_column(name, known) for name in ([ignore] if isinstance(ignore, str) else ignore)}
    text = known[len(source.names) :]
    wanted = [find_column(name, source.names, text) for name in columns or ()]
    needed = {*wanted, *source.extra, *(find_column(name, source.names, text) for name in require)}
    if clash := sorted(needed & ignored):
        raise LawsmithError(f"column {clash[0]!r} is needed, so it cannot be ignored")
    chosen = (
        [name for name in source.names if name not in ignored]
        if columns is None
        else [*wanted, *source.extra]
    )
    if len(chosen) > MAX_COLUMNS:
        raise LawsmithError(f"a table may have {MAX_COLUMNS} columns in use; this one has {len(chosen):,}")

    notes = list(attrs.get("notes", ()))
    found = header_units(tuple(source.names)) | attrs.get("units", {})
    kept: dict[str, Floats] = {}
    for name in chosen:
        values, remarks, unit = source.column(name)
        notes += remarks
        if values is None or (
            len(values) and np.isnan(values[0]) and np.isnan(values).all() and not keep_gaps
        ):
            content = "holds text, not numbers" if values is None else "is empty"
            if name in needed:
                raise LawsmithError(f"column {name!r} {content}")
            notes.append(f"Column {name!r} was left out: it {content}.")
            continue
        kept[name] = values
        if unit:
            found[name] = unit
    if not kept and columns is None:
        raise LawsmithError("the table has no column of numbers")

    table = Table(
        list(kept), source.stack(kept), _choose_units(list(kept), found, units, known), source.rows, notes
    )
    if not keep_gaps:
        _drop_gaps(table)
    table.notes += _unit_notes(table)
    return table


def to_column(
    name: str, cells: Any, rows: Any, decimal: str | None = None, usual: str | None = None
) -> Column:
    """A Series, array or Pint quantity as float64, with any unit that it carries."""
    unit = getattr(cells, "attrs", {}).get("units", {}).get(getattr(cells, "name", None))
    if hasattr(getattr(cells, "dtype", None), "units"):  # pint-pandas
        cells = cells.array.quantity
    elif np.asarray(cells[:0]).dtype == object and len(cells):
        cells = _join_quantities(name, np.asarray(cells))
    if _is_quantity(cells):
        cells, unit = cells.magnitude, format(cells.units, "D")
    kind = cells.dtype.kind
    if kind in "fiub":
        numbers = cells.to_numpy(float, na_value=np.nan) if hasattr(cells, "to_numpy") else cells
        return Column(np.ma.filled(numbers.astype(float, copy=False), np.nan), unit=unit)
    if kind == "m":
        return Column(np.asarray(cells) / np.timedelta64(1, "s"), unit="s")
    if kind == "c":
        raise LawsmithError(f"column {name!r} holds complex numbers; give their parts as two columns")
    if kind == "M":
        return Column(None)
    column = read_column(name, np.asarray(cells, dtype=object), rows, decimal, usual)
    return column._replace(unit=column.unit or unit)


def _is_quantity(thing: Any) -> bool:
    return hasattr(type(thing), "magnitude") and hasattr(type(thing), "units")


def _join_quantities(name: str, cells: Any) -> Any:
    """A column with one Pint quantity in each cell as a single quantity, in the first cell's unit."""
    first = next((cell for cell in cells if cell is not None and not isinstance(cell, float)), None)
    if first is None or not _is_quantity(first):
        return cells
    try:
        values = [np.nan if cell is None or cell != cell else cell.m_as(first.units) for cell in cells]
    except (AttributeError, TypeError):
        raise LawsmithError(f"column {name!r} has cells that do not convert to {first.units}") from None
    return type(first)(np.array(values, float), first.units)


class _Source:
    """The caller's columns by name. A frame of plain floats is read as one block, which is far quicker."""

    def __init__(self, data: Any, extra: Mapping[str, Any]) -> None:
        self.frame, self.block = None, None
        self.extra = [str(name) for name in extra]
        loose = list(extra.values())
        if isinstance(data, Mapping):
            own, loose = [str(name) for name in data], [*data.values(), *loose]
        elif hasattr(data, "iloc") and data.ndim == 2:
            own, self.frame = [str(name) for name in data.columns], data
            if all(dtype == np.float64 for dtype in data.dtypes.tolist()):
                self.block = data.to_numpy().T
        elif hasattr(data, "columns"):  # another library's frame
            own, loose = (
                [str(name) for name in data.columns],
                [*(data[name] for name in data.columns), *loose],
            )
        else:
            self.block = np.asarray(data).T
            if self.block.ndim != 2:
                raise LawsmithError("the table must be a DataFrame, a mapping of columns or a 2-D array")
            own = [f"x{index}" for index in range(len(self.block))]
        self.names = [*own, *self.extra]
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise LawsmithError(f"more than one column is called {quoted(repeated)}; rename them")
        self.places = {name: place for place, name in enumerate(self.names)}
        arrays = [
            cells if hasattr(getattr(cells, "dtype", None), "kind") else np.asarray(cells) for cells in loose
        ]
        self.loose = dict(zip(self.names[len(self.names) - len(loose) :], arrays, strict=True))
        if self.frame is not None:
            self.rows = self.frame.index
        elif self.block is not None:
            self.rows = range(self.block.shape[1])
        else:
            self.rows = range(arrays[0].size if arrays else 0)
        for name, cells in self.loose.items():
            if cells.shape != (len(self.rows),):
                raise LawsmithError(
                    f"column {name!r} has shape {cells.shape}, but the table has {counted(len(self.rows), 'row')}"
                )

    def column(self, name: str) -> Column:
        if name in self.loose:
            return to_column(name, self.loose[name], self.rows)
        if self.block is None:
            assert self.frame is not None
            return to_column(name, self.frame.iloc[:, self.places[name]], self.rows)
        cells = self.block[self.places[name]]
        return Column(cells) if cells.dtype == np.float64 else to_column(name, cells, self.rows)

    def stack(self, columns: dict[str, Floats]) -> Floats:
        if (
            self.block is not None
            and self.block.dtype == np.float64
            and not self.loose
            and list(columns) == self.names
        ):
            view = np.ascontiguousarray(self.block).view()
            view.flags.writeable = False
            return view
        return np.array(list(columns.values()), float).reshape(len(columns), len(self.rows))


def _choose_units(names: list[str], found: dict[str, str], units: Any, known: list[str]) -> dict[str, str]:
    if not isinstance(units, Mapping | None):
        raise LawsmithError("units must map column names to unit text, as in {'v': 'km/h'}")
    given = {}
    for key, unit in (units or {}).items():
        try:
            name = key if key == "*" else find_column(key, known)
        except LawsmithError as error:
            raise LawsmithError(f"in the units: {error}") from None
        given[name] = (
            format(unit, "D") if hasattr(unit, "dimensionality") else "?" if unit is None else str(unit)
        )
    texts = {name: given.get(name, found.get(name, given.get("*", "?"))) for name in names}
    return {name: text for name, text in texts.items() if not means_unknown(text)}


def _drop_gaps(table: Table) -> None:
    complete = np.ones(table.values.shape[1], bool)
    gaps = []
    for name, column in zip(table.names, table.values, strict=True):
        finite = np.isfinite(column)
        if finite.all():
            continue
        if len(infinite := np.flatnonzero(np.isinf(column))):
            raise LawsmithError(
                f"column {name!r} is infinite in row {table.row_labels[infinite[0]]}; remove the value or ignore the column"
            )
        gaps.append(f"{len(column) - np.count_nonzero(finite):,} in {name!r}")
        complete &= finite
    if not gaps:
        return
    if not complete.any():
        raise LawsmithError(f"every row has a gap ({', '.join(gaps)}); ignore the columns with most gaps")
    lost = len(complete) - np.count_nonzero(complete)
    table.notes.append(f"Left out {lost:,} of {len(complete):,} rows for their gaps ({', '.join(gaps)}).")
    table.values = table.values.compress(complete, axis=1)
    table.row_labels = (
        np.flatnonzero(complete) if isinstance(table.row_labels, range) else table.row_labels[complete]
    )


def _unit_notes(table: Table) -> list[str]:
    groups: dict[str, list[str]] = {}
    for name in table.names if table.units else ():
        try:
            groups.setdefault(describe_unit(table.units.get(name, "?")), []).append(name)
        except LawsmithError as error:
            raise LawsmithError(f"column {name!r}: {error}") from None
    readings = (f"{', '.join(names)}: {reading}" for reading, names in groups.items())
    return [f"Units were read as follows. {'; '.join(readings)}."] if groups else []
