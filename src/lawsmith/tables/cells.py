"""Cells as people type them, to numbers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.errors import LawsmithError
from lawsmith.tables.markup import unmarked
from lawsmith.tables.names import unit_for
from lawsmith.tables.notation import OTHER_MARK, to_bar, to_number
from lawsmith.tables.stamps import is_stamp
from lawsmith.wording import counted, quoted

_MAX_STRAY_COUNT = 2  # so few words never cost a column
_MAX_STRAY_SHARE = 0.1  # past this, leaving out the column loses less than leaving out the rows
_MAX_CODES_SHARE = 0.1  # whole numbers with so few distinct values may be codes
_MAX_STRAY_SHARE_OF_CODES = 0.01  # among codes, a word is likelier another code than a slip
_LISTED = 3  # stray words reported one by one, for each column
_TEXT_SAMPLE = 2000  # cells that settle whether a long column is text

_SPREADSHEET_ERROR = r"#[a-z/0]+[!?]?(?<=[a!?])"  # such as #DIV/0! and #N/A
_GAP = re.compile(rf"|[-–—.?*]+|[-+]?nan|na|n/a|n\.a\.|<na>|null|none|missing|{_SPREADSHEET_ERROR}", re.I)
_PAST_LIMIT = re.compile(r"[<>≤≥].{1,20}|n\.?d\.?|b[ld][qld]|l?lo[dq]", re.I)  # of detection, say
_WITH_UNIT = re.compile(r"([-+−]?[\d.,]{1,40}(?:[eE][-+]?\d+| ?[x×] ?10\^[-+]?\d+)?)\s?([^\d\s.,].{0,20})")
_ANSWERS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_LABEL = re.compile(r"[\W_]*[^\W\d_]")


class Column(NamedTuple):
    values: Floats | None  # None for a column of text
    notes: Sequence[str] = ()
    unit: str | None = None  # written in every cell, as in 12%


def is_gap(cell: str) -> bool:
    return bool(_GAP.fullmatch(cell))


def is_number(cell: str) -> bool:
    """Under either decimal mark, and with or without a unit or an error bar."""
    if to_number(cell, ".") is not None or to_number(cell, ",") is not None:
        return True
    if bar := to_bar(cell):
        return is_number(f"{bar.value} {bar.unit}".strip())
    match = _WITH_UNIT.fullmatch(unmarked(cell))
    return bool(match and unit_for("", match[2]) and is_number(match[1]))


def is_word(cell: str) -> bool:
    return not is_gap(cell) and not is_number(cell)


def is_label(cell: str) -> bool:
    """Whether the cell could name a setting or a sample, as `<0.5` and a date could not."""
    return bool(_LABEL.match(cell)) and is_word(cell) and not is_stamp(cell)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark under which more of the cells are numbers; None if they leave it open, as 1,234 does."""
    votes = sum((to_number(cell, ".") is None) - (to_number(cell, ",") is None) for cell in cells)
    if not votes:
        return None
    return "," if votes > 0 else "."


def read_column(
    name: str, cells: Any, rows: Any, decimal: str | None = None, usual: str | None = None
) -> Column:
    """A column of mixed objects as numbers, with NaN for its gaps and stray words.

    `decimal` is the user's decimal mark; `usual` is the file's, for a column that does not show its own.
    """
    import pandas as pd

    if (answers := _as_answers(cells)) is not None:
        return Column(answers, [f"In column {name!r}, yes or true was read as 1, and no or false as 0."])
    if _is_mostly_words(cells):
        return Column(None)
    is_float = np.array([isinstance(cell, float) for cell in cells], bool)
    typed = np.flatnonzero(~is_float)
    try:
        codes, distinct = pd.factorize(cells[typed])  # each spelling is read once; None gets the code -1
    except TypeError:  # lists, as in a jagged branch
        return Column(None)
    texts = {code: text for code, cell in enumerate(distinct) if not is_gap(text := _spelling(cell))}
    _check_percent(name, [*texts.values(), *cells[is_float][:_TEXT_SAMPLE]])
    unit = _take_unit(name, texts)
    mark = decimal or decimal_mark(texts.values()) or usual or "."
    if not decimal:
        _check_grouping(name, list(texts.values()), mark, bool(usual))

    by_code = np.full(len(distinct) + 1, np.nan)  # the last entry serves the code -1
    by_code[list(texts)] = [to_number(text, mark) for text in texts.values()]  # NumPy takes None for NaN
    values = np.empty(len(cells))
    values[is_float], values[typed] = cells[is_float], by_code[codes]

    is_stray = np.isnan(by_code[codes]) & np.isin(codes, list(texts))
    strays = [(rows[at], texts[code]) for at, code in zip(typed[is_stray], codes[is_stray], strict=True)]
    numbers = values[~np.isnan(values)]
    if strays and len(strays) >= len(numbers):
        return Column(None)
    if _are_labels(sum(not _PAST_LIMIT.fullmatch(word) for _, word in strays), numbers):
        example = quoted([strays[0][1]])
        share = f"{len(strays):,} words, such as {example}, among {counted(len(numbers), 'number')}"
        return Column(None, [f"Column {name!r} has {share}, so it counts as text."])
    notes = _stray_notes(name, strays)
    if grouped := next(_grouped(texts.values(), mark), None):
        value = to_number(grouped, mark)
        notes.append(f"In column {name!r}, {grouped} was read as {value:.15g} (--decimal changes this).")
    elif mark == "," and (decimal or usual) != ",":
        notes.append(f"Column {name!r} was read with decimal commas.")
    return Column(values, notes, unit)


def _as_answers(cells: Any) -> Floats | None:
    """A column of yes and no. With gaps and only one answer, it marks a few rows, and is text."""

    def words(some: Any) -> list[str]:
        return [str(cell).strip().lower() for cell in some]

    first = [word for word in words(cells[:_TEXT_SAMPLE]) if not is_gap(word)]
    if not first or not {*first} <= _ANSWERS.keys() or not any(isinstance(cell, str) for cell in cells):
        return None
    if not all(word in _ANSWERS or is_gap(word) for word in {*words(cells)}):
        return None
    values = np.array([_ANSWERS.get(word, np.nan) for word in words(cells)])
    return None if np.isnan(values).any() and np.nanmin(values) == np.nanmax(values) else values


def _spelling(cell: Any) -> str:
    return unmarked(str(int(cell) if isinstance(cell, bool) else cell).strip())


def _is_mostly_words(cells: Any) -> bool:
    """A quick look, which spares reading every cell of a long column of text."""
    if len(cells) <= 2 * _TEXT_SAMPLE:
        return False
    sample = [cell.strip() for cell in cells[:: len(cells) // _TEXT_SAMPLE] if isinstance(cell, str)]
    return sum(map(is_word, sample)) > _TEXT_SAMPLE / 2


def _are_labels(words: int, numbers: Floats) -> bool:
    """Whether a column's words are too many to be slips, or stand among codes such as 1, 2, 12A."""
    if words <= _MAX_STRAY_COUNT:
        return False
    whole = (numbers == np.round(numbers)).all()
    codes = whole and len(np.unique(numbers)) <= _MAX_CODES_SHARE * len(numbers)
    return words > (_MAX_STRAY_SHARE_OF_CODES if codes else _MAX_STRAY_SHARE) * len(numbers)


def _stray_notes(name: str, strays: list[tuple[Any, str]]) -> list[str]:
    notes = [
        f"Row {row}, column {name!r}: {quoted([word])} is not a number, and counts as a gap."
        for row, word in strays[:_LISTED]
    ]
    if len(strays) > _LISTED:
        notes.append(f"Column {name!r} has {counted(len(strays) - _LISTED, 'more such cell')}.")
    return notes


def _check_percent(name: str, cells: list[Any]) -> None:
    """Refuse a bare fraction among percentages, as where a spreadsheet's format stops short."""
    percents = [to_number(cell[:-1].strip(), ".") or 0 for cell in cells if str(cell).endswith("%")]
    if 2 * len(percents) <= len(cells) or min(map(abs, percents)) < 1:
        return
    for cell in cells:
        if 0 < abs(value := to_number(str(cell), ".") or 0) < 1:
            raise LawsmithError(
                f"{value:g} in column {name!r} could be {value:g}% or {100 * value:g}%; "
                "write every cell of the column with a percent sign, or none"
            )


def _take_unit(name: str, texts: dict[int, str]) -> str | None:
    """Remove a unit that most cells end with. A cell with another unit stays a stray word."""
    matches = {index: match for index, text in texts.items() if (match := _WITH_UNIT.fullmatch(text))}
    for suffix, count in Counter(match[2] for match in matches.values()).most_common(1):
        if count > max(1, len(texts) / 2) and (unit := unit_for(name, suffix)):
            texts.update({index: match[1] for index, match in matches.items() if match[2] == suffix})
            return unit
    return None


def _grouped(texts: Iterable[str], mark: str) -> Iterator[str]:
    """The numbers whose digits are grouped, if `mark` is the decimal mark."""
    return (text for text in texts if OTHER_MARK[mark] in text and to_number(text, mark) is not None)


def _check_grouping(name: str, texts: list[str], mark: str, usual: bool) -> None:
    """Refuse to take 1,234 for a thousand, unless the column groups its digits or plainly holds counts."""
    other, grouped = OTHER_MARK[mark], list(_grouped(texts, mark))
    if not grouped or any(to_number(text, other) is None for text in grouped):
        return
    if not usual or any(mark in text for text in texts):
        readings = f"{to_number(grouped[0], other):g} or {to_number(grouped[0], mark):g}"
        raise LawsmithError(
            f"{grouped[0]} in column {name!r} could be {readings}; "
            "give the decimal mark with --decimal ',' or --decimal '.'"
        )
