"""Cells as people type them, to numbers."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.errors import LawsmithError
from lawsmith.tables.names import counted, quoted, unit_for

# A column with more words than this share, and than this count, holds labels, though some be digits.
MAX_STRAY_SHARE, MAX_STRAY_COUNT = 0.1, 2
_TEXT_SAMPLE = 2000  # cells that settle whether a long column is text

_GAP = re.compile(r"|[-–—.?*]+|[-+]?nan|na|n/a|n\.a\.|<na>|null|none|missing|#[a-z/0]+[!?]?(?<=[a!?])", re.I)
_PLAIN = str.maketrans("−–⁰¹²³⁴⁵⁶⁷⁸⁹⁻\xa0\u202f\u2009’", "--0123456789-   '")


def _number_pattern(mark: str, group: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+"
    # Fortran writes 1.0D+03, and drops the letter before three digits: 0.1234-105.
    exponent = r"[eEdD]([-+]?\d+)| ?[x×*·] ?10\^?([-+]?\d+)|(?<=\d{4})([-+]\d{3})"
    return re.compile(rf"([-+]?)(?=[{mark}]?\d)({whole})?(?:[{mark}](\d*))?(?:{exponent})?(?<!,)", re.ASCII)


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_WITH_UNIT = re.compile(r"([-+−]?[\d.,]{1,40}(?:[eE][-+]?\d+)?)\s?([^\d\s.,].{0,20})")


class Column(NamedTuple):
    values: Floats | None  # None for a column of text
    notes: Sequence[str] = ()
    unit: str | None = None  # written in every cell, as in 12%


def is_gap(cell: str) -> bool:
    return bool(_GAP.fullmatch(cell))


def to_number(cell: str, mark: str) -> float | None:
    """The cell's value with `mark` as the decimal mark; None if it is no number."""
    match = _NUMBER[mark].fullmatch(cell if cell.isascii() else cell.translate(_PLAIN))
    if not match:
        return float(cell) if cell.lower() in ("inf", "+inf", "-inf", "infinity", "-infinity") else None
    sign, whole, fraction, *exponents = match.groups("")
    if not fraction and exponents[2]:  # a telephone number or a label, not Fortran
        return None
    digits = whole if whole.isdigit() else re.sub(r"\D", "", whole)
    return float(f"{sign}{digits}.{fraction}0e{''.join(exponents) or 0}")


def is_number(cell: str) -> bool:
    """Under either decimal mark, and with or without a unit."""
    if to_number(cell, ".") is not None or to_number(cell, ",") is not None:
        return True
    match = _WITH_UNIT.fullmatch(cell)
    return bool(match and unit_for("", match[2]) and is_number(match[1]))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark under which more of the cells are numbers; None if they leave it open, as 1,234 does."""
    votes = sum((to_number(cell, ".") is None) - (to_number(cell, ",") is None) for cell in cells)
    return None if not votes else "," if votes > 0 else "."


def read_column(
    name: str, cells: Any, rows: Any, decimal: str | None = None, usual: str | None = None
) -> Column:
    """A column of mixed objects as numbers, with NaN for its gaps and stray words.

    `decimal` is the user's decimal mark; `usual` is the file's, for a column that does not show its own.
    """
    import pandas as pd

    if len(cells) > 2 * _TEXT_SAMPLE:
        sample = [cell.strip() for cell in cells[:: len(cells) // _TEXT_SAMPLE] if isinstance(cell, str)]
        if sum(not is_number(cell) and not is_gap(cell) for cell in sample) > _TEXT_SAMPLE / 2:
            return Column(None)
    try:
        codes, distinct = pd.factorize(cells)
    except TypeError:  # lists, as in a jagged branch
        return Column(None)
    values = np.full(len(distinct) + 1, np.nan)  # the last entry serves the code -1, a gap
    texts = {}
    for index, cell in enumerate(distinct):
        if isinstance(cell, float):
            values[index] = cell
        elif not is_gap(text := str(int(cell) if isinstance(cell, bool) else cell).strip()):
            texts[index] = text
    unit = _take_unit(name, texts)
    mark = decimal or decimal_mark(texts.values()) or usual or _only_mark(name, texts.values())
    stray = np.zeros(len(values), bool)
    for index, text in texts.items():
        number = to_number(text, mark)
        values[index], stray[index] = (math.nan, True) if number is None else (number, False)
    column, places = values[codes], np.flatnonzero(stray[codes])
    numbers = np.count_nonzero(~np.isnan(column))
    if len(places) and (
        len(places) >= numbers or len(places) > max(MAX_STRAY_COUNT, MAX_STRAY_SHARE * numbers)
    ):
        share = f"Column {name!r} has {counted(len(places), 'word')}, such as {quoted([texts[codes[places[0]]]])}, among {counted(numbers, 'number')}, so it counts as text."
        return Column(None, [share] if numbers > len(places) else [])
    notes = [
        f"Row {rows[at]}, column {name!r}: {quoted([texts[codes[at]]])} is not a number, and counts as a gap."
        for at in places[:3]
    ]
    if len(places) > 3:
        notes.append(f"Column {name!r} has {counted(len(places) - 3, 'more such cell')}.")
    group = "," if mark == "." else "."
    if example := next((text for index, text in texts.items() if group in text and not stray[index]), None):
        notes.append(
            f"In column {name!r}, {example} was read as {to_number(example, mark):.15g} (--decimal changes this)."
        )
    elif mark == "," != (decimal or usual):
        notes.append(f"Column {name!r} was read with decimal commas.")
    return Column(column, notes, unit)


def _take_unit(name: str, texts: dict[int, str]) -> str | None:
    """Remove a unit that most cells end with. A cell with another unit stays a stray word."""
    matches = {index: match for index, text in texts.items() if (match := _WITH_UNIT.fullmatch(text))}
    for suffix, count in Counter(match[2] for match in matches.values()).most_common(1):
        if count > max(1, len(texts) / 2) and (unit := unit_for(name, suffix)):
            texts.update({index: match[1] for index, match in matches.items() if match[2] == suffix})
            return unit
    return None


def _only_mark(name: str, texts: Iterable[str]) -> str:
    for text in texts:
        if "," in text and to_number(text, ".") is not None:
            raise LawsmithError(
                f"{text} in column {name!r} could be {to_number(text, ','):g} or {to_number(text, '.'):g}; "
                "give the decimal mark with --decimal ',' or --decimal '.'"
            )
    return "."
