"""Cells as people type them, to numbers."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.errors import LawsmithError
from lawsmith.tables.names import counted, quoted, unit_for

_MAX_STRAY_COUNT = 2  # so few words never cost a column
_MAX_STRAY_SHARE = 0.1  # past this, leaving out the column loses less than leaving out the rows
_MAX_CODES_SHARE = 0.1  # whole numbers with so few distinct values may be codes
_LISTED = 3  # stray words reported one by one, for each column
_TEXT_SAMPLE = 2000  # cells that settle whether a long column is text

_GAP = re.compile(r"|[-–—.?*]+|[-+]?nan|na|n/a|n\.a\.|<na>|null|none|missing|#[a-z/0]+[!?]?(?<=[a!?])", re.I)
_PLAIN = str.maketrans("−–’", "--'")
_SUPERSCRIPT = re.compile("⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+")


def _number_pattern(mark: str, group: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+"
    # Fortran writes 1.0D+03, and drops the letter before three digits: 0.1234-105.
    exponent = r"[eEdD]([-+]?\d+)| ?[x×*·] ?10\^([-+]?\d+)|(?<=\d{4})([-+]\d{3})"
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
    match = _NUMBER[mark].fullmatch(cell if cell.isascii() else _plain(cell))
    if not match:
        return float(cell) if cell.lower() in ("inf", "+inf", "-inf", "infinity", "-infinity") else None
    sign, whole, fraction, *exponents = match.groups("")
    if not fraction and exponents[2]:  # a telephone number or a label, not Fortran
        return None
    digits = whole if whole.isdigit() else re.sub(r"\D", "", whole)
    return float(f"{sign}{digits}.{fraction}0e{''.join(exponents) or 0}")


def _plain(cell: str) -> str:
    return normalize("NFKC", _SUPERSCRIPT.sub(r"^\g<0>", cell)).translate(_PLAIN)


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
    mark = decimal or decimal_mark(texts.values()) or usual or "."
    if not decimal:
        _check_grouping(name, list(texts.values()), mark, bool(usual))
    stray = np.zeros(len(values), bool)
    for index, text in texts.items():
        number = to_number(text, mark)
        values[index], stray[index] = (math.nan, True) if number is None else (number, False)
    column, places = values[codes], np.flatnonzero(stray[codes])
    numbers = column[~np.isnan(column)]
    words = [quoted([texts[code]]) for code in codes[places[:_LISTED]]]
    if words and len(places) >= len(numbers):
        return Column(None)
    if _are_labels(len(places), numbers):
        share = f"{len(places):,} words, such as {words[0]}, among {counted(len(numbers), 'number')}"
        return Column(None, [f"Column {name!r} has {share}, so it counts as text."])
    notes = [
        f"Row {rows[place]}, column {name!r}: {word} is not a number, and counts as a gap."
        for place, word in zip(places, words, strict=False)
    ]
    if len(places) > _LISTED:
        notes.append(f"Column {name!r} has {counted(len(places) - _LISTED, 'more such cell')}.")
    group = "," if mark == "." else "."
    if example := next((text for index, text in texts.items() if group in text and not stray[index]), None):
        value = to_number(example, mark)
        notes.append(f"In column {name!r}, {example} was read as {value:.15g} (--decimal changes this).")
    elif mark == "," and (decimal or usual) != ",":
        notes.append(f"Column {name!r} was read with decimal commas.")
    return Column(column, notes, unit)


def _are_labels(words: int, numbers: Floats) -> bool:
    """Whether a column's words are too many to be slips, or stand among codes such as 1, 2, 12A."""
    if words <= _MAX_STRAY_COUNT:
        return False
    codes = (numbers == np.round(numbers)).all() and len(np.unique(numbers)) <= _MAX_CODES_SHARE * len(
        numbers
    )
    return words > _MAX_STRAY_SHARE * len(numbers) or (codes and words > _MAX_STRAY_SHARE**2 * len(numbers))


def _take_unit(name: str, texts: dict[int, str]) -> str | None:
    """Remove a unit that most cells end with. A cell with another unit stays a stray word."""
    matches = {index: match for index, text in texts.items() if (match := _WITH_UNIT.fullmatch(text))}
    for suffix, count in Counter(match[2] for match in matches.values()).most_common(1):
        if count > max(1, len(texts) / 2) and (unit := unit_for(name, suffix)):
            texts.update({index: match[1] for index, match in matches.items() if match[2] == suffix})
            return unit
    return None


def _check_grouping(name: str, texts: list[str], mark: str, usual: bool) -> None:
    """Refuse to take 1,234 for a thousand, unless the column groups its digits or plainly holds counts."""
    other = "," if mark == "." else "."
    grouped = [text for text in texts if other in text and to_number(text, mark) is not None]
    if not grouped or any(to_number(text, other) is None for text in grouped):
        return
    if not usual or any(mark in text for text in texts):
        readings = f"{to_number(grouped[0], other):g} or {to_number(grouped[0], mark):g}"
        raise LawsmithError(
            f"{grouped[0]} in column {name!r} could be {readings}; "
            "give the decimal mark with --decimal ',' or --decimal '.'"
        )
