"""The one path from a user's table to the numbers that a search takes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np

from lawsmith.arrays import Floats, Mask
from lawsmith.dimensions.carried import recorded, was_changed
from lawsmith.dimensions.units import describe_unit, means_unknown
from lawsmith.errors import LawsmithError
from lawsmith.tables.containers import Source, cells_of, paired
from lawsmith.tables.gap_codes import gap_codes
from lawsmith.tables.labels import Labels, label_columns, run_numbers, with_crossings
from lawsmith.tables.measure import (
    Measured,
    Reading,
    bar_factor,
    converted,
    counts_days,
    is_time_unit,
    measure,
)
from lawsmith.tables.names import find_column, header_units, is_in_degrees
from lawsmith.wording import counted, quoted

MAX_COLUMNS = 500  # in use; the search weighs pairs of columns
_SPARSE = 0.1  # a column with numbers in under this share of the rows goes, so that the rows can stay
_FEW_ROWS = 10
_ROWS_NAMED = 20  # in a note


@dataclass
class Table:
    names: list[str]
    values: Floats  # float64, (columns, rows); may be a read-only view of the caller's data
    units: dict[str, str]  # no entry where the unit is unknown
    all_labels: Any  # the frame's index, or the rows' numbers
    notes: list[str]  # how the table was read, and what was left out
    readings: dict[str, Reading] = field(default_factory=dict)  # no entry for a column of plain numbers
    kept: Mask | None = None  # which rows have no gap; None if all
    coded_rows: tuple[Any, ...] = ()  # the labels of those left out for a gap code
    bars: dict[str, Floats | None] = field(default_factory=dict)  # from ± cells; None if they are not at hand
    repeats: tuple[
        "Table", ...
    ] = ()  # if it was stacked from columns that repeat a reading, a table for each
    labels: dict[str, Labels] = field(
        default_factory=dict
    )  # by column: the rows' runs, if that column matters
    apart: tuple[str, ...] = ()  # the columns that were given apart from the rest, as y is
    group: str = ""  # the one column of labels, if the user named it

    @property
    def row_labels(self) -> Any:
        """Of the rows kept."""
        if self.kept is None:
            return self.all_labels
        return np.flatnonzero(self.kept) if isinstance(self.all_labels, range) else self.all_labels[self.kept]

    def column(self, name: str) -> Floats:
        return self.values[self.names.index(name)]

    def outlier_labels(self, places: Any) -> tuple[Any, ...]:
        """The labels of the rows that hold a gap code, and then of the kept rows at these places."""
        labels = _labels_at(self.row_labels, places) if len(places) else ()
        return (*self.coded_rows, *labels)

    def per_row(self, name: str, given: Any, bars_of: str | None = None) -> Floats | None:
        """An argument with one number, or one for each of the caller's rows, on the rows kept.

        If it holds the error bars of a column, it is converted to that column's unit.
        """
        if given is None:
            return None
        if self.repeats:
            return np.hstack([np.asarray(part.per_row(name, given, bars_of)) for part in self.repeats])
        rows, label = self.all_labels, str(getattr(given, "name", ""))
        # In 0.02 * y, pandas hands on a name whose unit may have been overridden.
        header = None if label in self.names else header_units((label,)).get(label)
        column = measure(name, paired(name, cells_of(given), rows), rows, header, Reading())
        values = column.values if column.values is None or self.kept is None else column.values[self.kept]
        if values is None or not np.isfinite(values).all():
            raise LawsmithError(f"{name} must be one finite number, or one for each of the {len(rows)} rows")
        if bars_of is None or column.is_stale:
            return values
        if column.unit and column.unit != self.units.get(bars_of):
            self.notes.append(f"The error bars of {bars_of!r} were read in {column.unit}.")
        return self.as_bars(name, values, column.unit, bars_of)

    def as_bars(self, name: str, bars: Floats, unit: str | None, target: str) -> Floats:
        """In the target's unit. Bars in %, on a target that is not, are relative."""
        wanted = self.units.get(target)
        if unit in ("%", "percent") and wanted not in ("%", "percent"):
            return bars / 100 * np.abs(self.column(target))
        if unit is None or wanted is None:
            return bars
        return bars * bar_factor(name, unit, target, wanted)


def numeric_table(
    data: Any,
    *,
    units: Mapping[str, Any] | None = None,
    ignore: Iterable[str] = (),
    require: Iterable[str] = (),
    extra: Mapping[str, Any] | None = None,
    earlier: Iterable[Any] = (),
    group: str | None = None,
    heed_names: bool = False,
) -> Table:
    """The numeric columns and complete rows of a data frame, a mapping of columns or a 2-D array.

    `units` override those found in the data, and `"*"` covers the columns with none. The columns in
    `require` must hold numbers. `extra` columns, such as a target given apart, are appended. A search
    that goes on from `earlier` results counts time from the same origins. `group` names the column that
    labels runs, or is `"auto"` for any that may. With `heed_names`, a column with no unit may be taken
    by its name for an angle in degrees, or for the numbers of runs.
    """
    source = Source(data, extra)
    known = [*source.names, *source.text]
    ignored = {find_column(name, known) for name in ([ignore] if isinstance(ignore, str) else ignore)}
    needed = {*source.extra, *(find_column(name, source.names, source.text) for name in require)}
    if clash := sorted(needed & ignored):
        raise LawsmithError(f"column {clash[0]!r} is needed, so it cannot be ignored")
    bars = recorded(data, "bars", dict)  # split off ± cells, and no inputs
    given, in_use = given_units(units, known), {name for result in earlier for name in result.ranges}
    numberings = (
        run_numbers(source, ignored | needed | in_use, given) if heed_names and group == "auto" else {}
    )
    group, labels, counting = label_columns(source, group, ignored, needed, given)
    labels, counting = with_crossings(labels | numberings), counting | {*numberings}
    texts = [name for name in recorded(data, "text", list) if name in source.names and name not in needed]
    left_out = ignored | ({*bars.values()} - needed) | counting | {*texts}
    chosen = [name for name in source.names if name not in left_out]
    if len(chosen) > MAX_COLUMNS:
        raise LawsmithError(f"a table may have {MAX_COLUMNS} columns in use; this one has {len(chosen):,}")

    notes = source.notes
    if unused := [name for name in texts if name not in (*labels, *ignored)]:
        notes.append(f"Left out {counted(len(unused), 'text column')}: {quoted(unused)}.")
    given = {bar: given[name] for name, bar in bars.items() if name in given} | given
    in_headers = header_units(tuple(source.names))
    origins = {
        name: reading for result in earlier for name, reading in result.readings.items() if reading.origin
    }
    columns: dict[str, Measured] = {}
    for name in chosen:
        column = measure(name, source.cells(name), source.rows, in_headers.get(name), origins.get(name))
        notes += column.notes
        if column.values is not None:
            is_unstated = not (column.unit or column.is_time or given.keys() & {name, "*"})
            if heed_names and is_unstated and is_in_degrees(name, column.values):
                column = column._replace(unit="deg")
                notes.append(f"Column {name!r} is taken as an angle in degrees. If it is not, give its unit.")
            columns[name] = _with_unit(name, column, given, notes)
        elif name in needed:
            raise LawsmithError(f"column {name!r} holds text, not numbers")
        elif name not in labels:
            notes.append(f"Column {name!r} was left out: it holds text.")
    table = complete_rows(source, columns, needed, notes)
    table.notes += _unit_notes(table)
    table.apart = tuple(source.extra)
    table.group, table.labels = group, {name: each.among(table.kept) for name, each in labels.items()}
    for name, bar in bars.items():
        if name in table.names and bar not in ignored:
            table.bars[name] = _bars_of(name, bar, source, table)
    return table


def _bars_of(name: str, bar: str, source: Source, table: Table) -> Floats | None:
    """On the rows kept. They no longer hold once the values have been scaled or transformed."""
    fingerprint = recorded(source.data, "fingerprints", dict).get(name)
    if bar not in source.names or not fingerprint:
        return None
    if was_changed(table.column(name), fingerprint["unit"], fingerprint):
        return None
    errors = np.asarray(source.cells(bar).array, float)
    return errors if table.kept is None else errors[table.kept]


def complete_rows(source: Source, columns: dict[str, Any], needed: set[str], notes: list[str]) -> Table:
    """The measured columns as a table, less the rows with gaps, and the columns that are mostly gaps."""
    if not len(rows := source.rows):
        raise LawsmithError("the table has no rows")
    readings = {name: _with_gap_codes(column) for name, column in columns.items()}
    coded = {
        name: np.isin(columns[name].values, reading.gap_codes)
        for name, reading in readings.items()
        if reading.gap_codes
    }
    gaps = _find_gaps({name: column.values for name, column in columns.items()}, rows)
    gaps |= {name: mask | gaps.get(name, False) for name, mask in coded.items()}
    sparse = _sparse_columns(list(columns), gaps, needed)
    for name in sparse:
        filled = len(rows) - np.count_nonzero(gaps.pop(name))
        notes.append(f"Column {name!r} was left out: it has numbers in {filled:,} of {len(rows):,} rows.")
        coded.pop(name, None)
    names = [name for name in columns if name not in sparse]
    if not names:
        raise LawsmithError("the table has no column of numbers")

    values = source.stack({name: columns[name].values for name in names})
    units = {name: columns[name].unit for name in names if columns[name].unit}
    table = Table(names, values, units, rows, notes)
    table.readings = {name: readings[name] for name in names if readings[name] != Reading()}
    if coded:
        _name_coded_rows(table, coded)
    if gaps:
        _drop_rows(table, gaps)
    return table


def given_units(units: Any, known: Sequence[str]) -> dict[str, str]:
    """The user's units as text, by the columns' whole names."""
    if not isinstance(units, Mapping | None):
        raise LawsmithError("units must map column names to unit text, as in {'v': 'km/h'}")
    try:
        return {
            key if key == "*" else find_column(key, known): _unit_text(unit)
            for key, unit in (units or {}).items()
        }
    except LawsmithError as error:
        raise LawsmithError(f"in the units: {error}") from None


def _unit_text(unit: Any) -> str:
    if hasattr(unit, "dimensionality"):  # Pint's
        return format(unit, "D")
    return "?" if unit is None else str(unit)


def _with_unit(name: str, column: Any, given: Mapping[str, str], notes: list[str]) -> Measured:
    """The user's unit relabels plain numbers; dates and durations are converted to it."""
    stated = None if column.is_stale else column.unit
    unit = given.get(name, stated or given.get("*", "?"))
    if name not in given and counts_days(column):
        unit = "d"
    if column.is_time and is_time_unit(unit):
        column = column._replace(values=converted(name, column.values, "s", unit))
    elif column.unit and unit != stated and not means_unknown(unit):
        column = column._replace(reading=replace(column.reading, overridden=column.unit))
    if column.is_stale and name not in given:
        notes.append(
            f"Column {name!r} was read in {column.unit}, but its values have changed since, so that unit "
            "was dropped; give its unit in `units`."
        )
    if column.reading.origin:
        notes.append(f"Column {name!r} is taken as the time since {column.reading.origin}.")
    return column._replace(unit=None if means_unknown(unit) else unit)


def _with_gap_codes(column: Any) -> Reading:
    return column.reading if column.is_time else replace(column.reading, gap_codes=gap_codes(column.values))


def _name_coded_rows(table: Table, coded: dict[str, Mask]) -> None:
    for name, mask in coded.items():
        codes = " or ".join(f"{code:.10g}" for code in table.readings[name].gap_codes)
        labels = [
            label if isinstance(label, int) else str(label) for label in _labels_at(table.all_labels, mask)
        ]
        rows = f"{counted(len(labels), 'row')}: {quoted(labels, _ROWS_NAMED)}"
        table.notes.append(f"In column {name!r}, {codes} was taken as a code for a gap, in {rows}.")
    table.coded_rows = tuple(_labels_at(table.all_labels, reduce(np.logical_or, coded.values())))


def _labels_at(labels: Any, places: Any) -> list[Any]:
    return (np.arange(len(labels)) if isinstance(labels, range) else labels)[places].tolist()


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


def _sparse_columns(names: list[str], gaps: dict[str, Mask], needed: set[str]) -> list[str]:
    """Columns all but empty, judged on the rows that the needed ones fill.

    In a small table, so is a sparse one after a fuller input, such as a temperature noted now and then.
    """
    if not gaps:
        return []
    usable = np.ones(len(next(iter(gaps.values()))), bool)
    for name in needed & gaps.keys():
        usable &= ~gaps[name]
    filled = {name: np.count_nonzero(usable & ~gaps.get(name, np.False_)) for name in names}
    fullest = max(filled.values())
    inputs = [name for name in names if name not in needed]
    return [
        name
        for place, name in enumerate(inputs)
        if filled[name] < _SPARSE * fullest
        or (filled[name] < _FEW_ROWS and any(2 * filled[name] < filled[other] for other in inputs[:place]))
    ]


def _drop_rows(table: Table, gaps: dict[str, Mask]) -> None:
    complete = ~reduce(np.logical_or, gaps.values())
    reasons = ", ".join(f"{np.count_nonzero(gap):,} in {name!r}" for name, gap in gaps.items())
    if not complete.any():
        raise LawsmithError(f"every row has a gap ({reasons}); ignore the columns with the most")
    lost = len(complete) - np.count_nonzero(complete)
    table.notes.append(f"Left out {lost:,} of {len(complete):,} rows for their gaps ({reasons}).")
    if 2 * lost > len(complete):
        table.notes.append(
            "To keep those rows, fill in any value that was written once, or ignore its column."
        )
    table.values, table.kept = table.values.compress(complete, axis=1), complete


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
