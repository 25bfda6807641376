"""What every file format is read into, and the way from there to a DataFrame."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import date, time
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.dimensions.carried import fingerprints
from lawsmith.dimensions.units import means_unknown
from lawsmith.errors import LawsmithError
from lawsmith.tables.bars import split_bars, split_named_bar
from lawsmith.tables.columns import to_column
from lawsmith.tables.markup import unmarked
from lawsmith.tables.names import Header, difference_unit, header_units, split_header, unit_for
from lawsmith.tables.neighbours import holds, joined
from lawsmith.tables.notation import PLUS_MINUS, to_bar
from lawsmith.tables.stamps import read_stamps
from lawsmith.wording import counted, quoted

_BAR_IN_NAME = re.compile(rf"\s*(?:{PLUS_MINUS})\s*[^\s()\[\]]*")  # T ± dT
_CLOCK_FORMAT = re.compile(r"\s*[(\[][a-z]{1,3}(:[a-z.]{1,7}){1,2}[)\]]$", re.IGNORECASE)  # t (mm:ss)
_SAMPLE = 50  # cells that show what a column holds


class Choices(NamedTuple):
    """The user's options, checked. `read_table` describes them."""

    sheet: str | int | None
    sep: str | None
    decimal: str | None
    header: int | str | None  # a line's number, "auto" or None
    names: list[str] | None
    dates: str | None


class Sheet(NamedTuple):
    """What a file holds, before names are settled and typed cells become numbers."""

    names: list[str]  # empty if the file has none
    columns: list[Any]  # arrays or Series, of any dtype
    rows: Any  # a label for each, such as its line in the file
    notes: list[str]
    units: Sequence[str] = ()  # the text under each name
    mark: str | None = None  # the file's usual decimal mark


class _Content(NamedTuple):
    values: Any  # floats, dates or clock times; None for text
    unit: str | None
    errors: Floats | None = None  # from ± cells


def to_frame(sheet: Sheet, choices: Choices, keep_text: bool) -> Any:
    import pandas as pd

    notes = list(sheet.notes)
    bare, named_bars = zip(*map(split_named_bar, sheet.names), strict=True) if sheet.names else ((), ())
    names, units, headers = _names_and_units(sheet._replace(names=list(bare)), choices.names, notes)
    columns = joined(dict(zip(names, sheet.columns, strict=True)), notes)
    kept: dict[str, Any] = {}
    texts, bars, beyond_gap = list[str](), dict[str, str](), False
    for place, name in enumerate(names):
        if name not in columns:
            continue
        stated = units.pop(name, None)
        values, unit, errors = _content(name, headers[place], stated, columns[name], sheet, choices, notes)
        named = bool(choices.names or (sheet.names and sheet.names[place]))
        if values is None:
            texts.append(name)
            if keep_text:
                kept[name] = np.asarray(columns[name])
        elif np.isnan(values).all():
            beyond_gap |= bool(kept) and not named
            if named:
                notes.append(f"Column {name!r} was left out: it is empty.")
        elif (beyond_gap or not named) and _stops_early(values):
            notes.append(f"Column {name!r} was left out: it holds a few settings or workings.")
        elif place == 0 and sheet.names and not named and _counts_rows(values):
            notes.append("The first column was left out: it has no name, and only numbers the rows.")
        else:
            kept[name] = values
            if unit:
                units[name] = unit
            if errors is None and named_bars and named_bars[place] and values.dtype == float:
                errors = named_bars[place].errors(name, values, unit)
            if errors is not None:
                bar = bars[name] = _unused(f"{name}_err", [*names, *kept])
                kept[bar] = errors
                if unit:
                    units[bar] = difference_unit(unit)
                notes.append(f"The error bars in column {name!r} became the column {bar!r}.")
    if len(kept) == (len(texts) if keep_text else 0):
        raise LawsmithError("found no column of numbers; check --sep, --decimal and --header")
    if texts and not keep_text:
        notes.append(f"Left out {counted(len(texts), 'text column')}: {quoted(texts)}.")

    if all(values.dtype == float for values in kept.values()):
        block = np.array(list(kept.values()))  # column after column, which the search can use without a copy
        frame = pd.DataFrame(block.T, index=sheet.rows, columns=list(kept), copy=False)
    else:
        frame = pd.DataFrame(kept, index=sheet.rows)
    units = {name: units[name] for name in kept if name in units}
    frame.attrs = {"units": units, "notes": notes, "text": texts, "bars": bars}
    frame.attrs["fingerprints"] = fingerprints(frame, dict.fromkeys(bars, "?") | units)
    return frame


def _content(
    name: str, header: str, unit: str | None, cells: Any, sheet: Sheet, choices: Choices, notes: list[str]
) -> _Content:
    """What one column holds. `unit` is the one above it."""
    stamps, readings = _stamps(header, cells, choices.dates)
    notes += readings
    if stamps is not None:
        return _Content(stamps, "s" if stamps.dtype == float else None)
    split = None
    if cells.dtype.kind == "O":
        split = split_bars(name, np.asarray(cells), choices.decimal or sheet.mark, unit)
    cells = _without_percent(split.values if split else cells, unit)
    column = to_column(name, cells, sheet.rows, choices.decimal, sheet.mark)
    notes += [*column.notes, *(split.notes if split else ())]
    return _Content(column.values, column.unit or unit, split.errors if split else None)


def _stamps(header: str, cells: Any, order: str | None) -> tuple[Any, list[str]]:
    if cells.dtype.kind == "M":
        return np.asarray(cells.dt.tz_convert(None) if getattr(cells.dtype, "tz", None) else cells), []
    if cells.dtype.kind != "O":
        return None, []
    cells = np.asarray(cells, object)
    if any(isinstance(cell, date | time) for cell in cells[:_SAMPLE]):  # as Parquet's are given
        cells = np.array([cell and str(cell) for cell in cells], object)
    return read_stamps(header, cells, order)


def _without_percent(cells: Any, unit: str | None) -> Any:
    """Under a name in percent, 50% and 50 are the same."""
    if unit != "%" or cells.dtype != object:
        return cells
    return np.array([cell.rstrip("% ") if isinstance(cell, str) else cell for cell in cells], object)


def _unused(name: str, taken: list[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _stops_early(values: Floats) -> bool:
    return bool(np.isnan(values[len(values) // 3 :]).all()) and len(values) > 3


def _counts_rows(values: Floats) -> bool:
    return (
        values.dtype == float
        and len(values) > 1
        and values[0] in (0, 1)
        and bool((np.diff(values) == 1).all())
    )


def _names_and_units(
    sheet: Sheet, given: list[str] | None, notes: list[str]
) -> tuple[list[str], dict[str, str], list[str]]:
    """Each column's name; the units; and each header as it is written."""
    count = len(sheet.columns)
    if given is not None and len(given) != count:
        raise LawsmithError(f"--names gives {counted(len(given), 'name')} for {counted(count, 'column')}")
    written = given or sheet.names or [""] * count
    written = [" ".join(normalize("NFC", unmarked(name)).split()) for name in written]
    headers = [
        _CLOCK_FORMAT.sub("", _BAR_IN_NAME.sub("", name) if holds(cells, to_bar) else name) or f"x{place}"
        for place, (name, cells) in enumerate(zip(written, sheet.columns, strict=True))
    ]
    in_header = header_units(tuple(headers))
    parts = [split_header(header) if header in in_header else Header(header) for header in headers]
    shared = len({part.label for part in parts if part.bracket}) == 1  # such as "Run #1" after every unit
    stems = [part.stem if shared and len(in_header) > 1 else part.without_unit for part in parts]
    names, units = _distinct_names(headers, stems, notes), {}
    for place, (name, header) in enumerate(zip(names, headers, strict=True)):
        below = sheet.units[place] if sheet.units else ""
        _, bracket, attached, _ = split_header(header)
        if unit := in_header.get(header) or ("1" if below == "1" else unit_for(stems[place], below)):
            units[name] = unit
        elif below and not means_unknown(below) and sheet.columns[place].dtype.kind in "fiu":
            notes.append(f"{quoted([below])} under {name!r} was not taken for a unit; --units can give one.")
        elif bracket and not attached:
            notes.append(f"The end of {name!r} was not taken for a unit; --units can give one.")
    below_each = sheet.units or [""] * count
    full = (
        f"{name} ({below})" if name and below else name
        for name, below in zip(written, below_each, strict=True)
    )
    return names, units, [header or name for header, name in zip(full, names, strict=True)]


def _distinct_names(headers: list[str], stems: list[str], notes: list[str]) -> list[str]:
    """A name loses its unit, unless that is all that tells it from another. A repeat gets its position."""
    uses, names = Counter(stems), dict[str, None]()
    for position, (header, stem) in enumerate(zip(headers, stems, strict=True), 1):
        name = stem if uses[stem] == 1 else header
        if name in names:
            name = stem
            while name in names or name in uses:
                name += f"_{position}"
            notes.append(f"Column {position} repeats the name {header!r}, so it is called {name!r}.")
        names[name] = None
    return list(names)
