"""What every file format is read into, and the way from there to a DataFrame."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.dimensions.units import means_unknown
from lawsmith.errors import LawsmithError
from lawsmith.tables.columns import to_column
from lawsmith.tables.names import header_units, split_header, unit_for
from lawsmith.wording import counted, quoted


class Choices(NamedTuple):
    """The user's options, checked. `read_table` describes them."""

    sheet: str | int | None
    sep: str | None
    decimal: str | None
    header: int | str | None  # a line's number, "auto" or None
    names: list[str] | None


class Sheet(NamedTuple):
    """What a file holds, before names are settled and typed cells become numbers."""

    names: list[str]  # empty if the file has none
    columns: list[Any]  # arrays or Series, of any dtype
    rows: Any  # a label for each, such as its line in the file
    notes: list[str]
    units: Sequence[str] = ()  # the text under each name
    mark: str | None = None  # the file's usual decimal mark


def to_frame(sheet: Sheet, choices: Choices, keep_text: bool) -> Any:
    import pandas as pd

    notes = list(sheet.notes)
    names, units = _names_and_units(sheet, choices.names, notes)
    numbers, texts = {}, {}
    for place, (name, cells) in enumerate(zip(names, sheet.columns, strict=True)):
        values, remarks, unit = to_column(name, cells, sheet.rows, choices.decimal, sheet.mark)
        notes += remarks
        named = bool(choices.names or (sheet.names and sheet.names[place]))
        if values is None:
            texts[name] = np.asarray(cells)
        elif np.isnan(values).all():
            if named:
                notes.append(f"Column {name!r} was left out: it is empty.")
        elif place == 0 and sheet.names and not named and _counts_rows(values):
            notes.append("The first column was left out: it has no name, and only numbers the rows.")
        else:
            numbers[name] = values
            if unit:
                units[name] = unit
    if not numbers:
        raise LawsmithError("found no column of numbers; check --sep, --decimal and --header")

    block = np.array(list(numbers.values()))  # column after column, which the search can use without a copy
    frame = pd.DataFrame(block.T, index=sheet.rows, columns=list(numbers), copy=False)
    if keep_text:
        in_order = [name for name in names if name in numbers or name in texts]
        frame = frame.join(pd.DataFrame(texts, index=sheet.rows))[in_order]
    elif texts:
        notes.append(f"Left out {counted(len(texts), 'text column')}: {quoted(list(texts))}.")
    units = {name: units[name] for name in numbers if name in units}
    frame.attrs = {"units": units, "notes": notes, "text": list(texts)}
    return frame


def _counts_rows(values: Floats) -> bool:
    return len(values) > 1 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _names_and_units(
    sheet: Sheet, given: list[str] | None, notes: list[str]
) -> tuple[list[str], dict[str, str]]:
    count = len(sheet.columns)
    if given is not None and len(given) != count:
        raise LawsmithError(f"--names gives {counted(len(given), 'name')} for {counted(count, 'column')}")
    written = given or sheet.names or [""] * count
    headers = [" ".join(normalize("NFC", name).split()) or f"x{place}" for place, name in enumerate(written)]
    in_header = header_units(tuple(headers))
    stems = [split_header(header).stem if header in in_header else header for header in headers]
    names, units = _distinct_names(headers, stems, notes), {}
    for place, (name, header) in enumerate(zip(names, headers, strict=True)):
        below = sheet.units[place] if sheet.units else ""
        _, bracket, attached = split_header(header)
        if unit := in_header.get(header) or ("1" if below == "1" else unit_for(stems[place], below)):
            units[name] = unit
        elif below and not means_unknown(below) and sheet.columns[place].dtype.kind in "fiu":
            notes.append(f"{quoted([below])} under {name!r} was not taken for a unit; --units can give one.")
        elif bracket and not attached:
            notes.append(f"The end of {name!r} was not taken for a unit; --units can give one.")
    return names, units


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
