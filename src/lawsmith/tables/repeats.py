"""Repeated readings that stand side by side, such as T1, T2 and T3, as one column."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lawsmith.errors import LawsmithError
from lawsmith.tables.containers import Cells
from lawsmith.tables.labels import labels_in
from lawsmith.tables.measure import converted
from lawsmith.tables.names import split_header
from lawsmith.tables.table import Table
from lawsmith.wording import quoted

_NUMBERED = re.compile(r"(.*?)[\s_#.-]*\d+")
_ROWS = 1024  # enough to tell
_AGREEING = 0.3  # of a column's standard deviation, within which its repeats typically lie


def stacked(tables: Sequence[Table], columns: Sequence[str], name: str) -> Table:
    """One table from several, which differ in one of `columns` each. So a gap costs only its own reading."""
    if len(columns) < 2:
        raise LawsmithError("repeats are two columns or more")
    first = tables[0]
    shared = [other for other in first.names if all(other in table.names for table in tables)]
    shared = [other for other in shared if other not in columns]
    unit = next(
        (table.units[repeat] for table, repeat in zip(tables, columns, strict=True) if repeat in table.units),
        None,
    )
    parts = tuple(
        _part(table, repeat, shared, name, unit) for table, repeat in zip(tables, columns, strict=True)
    )
    notes = [note for table in tables for note in table.notes if table is first or "Units were" not in note]
    return replace(
        parts[0],
        values=np.hstack([part.values for part in parts]),
        all_labels=np.concatenate([np.asarray(part.row_labels) for part in parts]),
        notes=[*dict.fromkeys(notes), f"{quoted(columns)} are taken as repeats of {name!r}."],
        kept=None,
        coded_rows=tuple(dict.fromkeys(label for part in parts for label in part.coded_rows)),
        bars={
            column: np.hstack([np.asarray(part.bars[column]) for part in parts])
            for column in parts[0].bars
            if all(part.bars.get(column) is not None for part in parts)
        },
        repeats=parts,
        labels={
            group: labels_in(Cells(np.hstack([part.labels[group].texts for part in parts])))
            for group in first.labels
        },
    )


def likely_repeats(table: Table, target: str, inputs: Sequence[str]) -> list[str]:
    """The target and the inputs that are numbered like it and agree with it; empty if there are none."""
    if (stem := _unnumbered(target)) is None:
        return []
    some = slice(None, None, 1 + table.values.shape[1] // _ROWS)
    y = table.column(target)[some]
    alike = [name for name in inputs if _unnumbered(name) == stem]
    agreeing = [
        name for name in alike if np.median(np.abs(table.column(name)[some] - y)) < _AGREEING * y.std()
    ]
    return sorted([target, *agreeing], key=table.names.index) if agreeing else []


def sets_of_repeats(table: Table, names: Sequence[str]) -> list[list[str]]:
    """Among these columns, each set that is numbered alike and agrees with its first."""
    firsts = {_unnumbered(name): name for name in reversed(names)}.values()
    sets = (likely_repeats(table, first, [name for name in names if name != first]) for first in firsts)
    return [each for each in sets if each]


def _unnumbered(name: str) -> str | None:
    match = _NUMBERED.fullmatch(split_header(name).without_unit)
    return match[1] if match else None


def common_name(columns: Sequence[str], taken: Sequence[str]) -> str:
    stem, *others = {_unnumbered(name) for name in columns}
    return stem if stem and not others and stem not in taken else columns[0]


def _part(table: Table, column: str, shared: Sequence[str], name: str, unit: str | None) -> Table:
    """With the column last, under the common name and in the common unit."""
    values, stated = table.column(column), table.units.get(column)
    bars = {other: table.bars[other] for other in shared if other in table.bars}
    if unit and stated and stated != unit:
        values = converted(column, values, stated, unit)
    if (written := table.bars.get(column)) is not None:
        bars[name] = replace(table, units={name: unit} if unit else {}).as_bars(column, written, stated, name)
    units = {other: table.units[other] for other in shared if other in table.units}
    return replace(
        table,
        names=[*shared, name],
        values=np.vstack([*map(table.column, shared), values]),
        units=units | ({name: unit} if unit else {}),
        readings={other: table.readings[other] for other in shared if other in table.readings},
        bars=bars,
    )
