"""Where the table lies in a text: its separator and its block of numbers."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from statistics import multimode

from lawsmith.errors import LawsmithError
from lawsmith.tables.cells import is_number, is_word
from lawsmith.tables.header import find_names, is_unit_cell
from lawsmith.tables.rows import LABEL, MAX_FILE_COLUMNS, SEPARATORS, SPACES, Layout, Row, records

# The layout is judged on a sample of this many lines, or on a longer one after a long preamble.
_SAMPLES = (120, 1200, 12_000)
_LINE_LENGTH = 1000  # on average; a sample of longer lines has fewer of them
_ENOUGH_ROWS = 50  # if most of a sample's last so many rows are full, it has reached the table
_CREDIBLE = 0.5  # the score of a layout under which half of the digits are in numbers
_COMMON_WIDTH = 0.2  # with no names to go by, longer rows than this share are ragged
_PREAMBLE_REACH = 30  # lines of settings, such as "gain,10", that may look like data above the names

# Most cells are the same under every separator.
_is_number, _is_word = lru_cache(maxsize=4096)(is_number), lru_cache(maxsize=4096)(is_word)


def find_layout(text: bytes, sep: str | None, header: int | str | None) -> Layout:
    """The reading of the first lines that makes most of their digits numbers, under names that fit."""
    for size in _SAMPLES:
        size += header if isinstance(header, int) else 0
        end = text.find(b"\n", size * _LINE_LENGTH)
        lines = text[: end if end > 0 else None].decode().split("\n", size)
        layout = _best_layout(lines[:size], sep, header)
        whole_text = len(lines) <= size and end < 0
        if whole_text or (layout and _settled(layout)):
            break
    if not layout:
        where = f" below line {header}" if isinstance(header, int) else ""
        raise LawsmithError(
            f"found no rows of numbers{where}; if the separator is unusual, give it with --sep"
        )
    return layout


def _settled(layout: Layout) -> bool:
    """Whether the sample ends in rows of the table, rather than within a long preamble."""
    last = layout.rows[-_ENOUGH_ROWS:]
    full = sum(len(row.cells) > layout.numeric[-1] and not _words(row, layout.numeric) for row in last)
    return 2 * full > _ENOUGH_ROWS and layout.score > _CREDIBLE


def _best_layout(lines: list[str], sep: str | None, header: int | str | None) -> Layout | None:
    sample = "\n".join(lines)
    labels = 2 * sum(bool(LABEL.match(line)) for line in lines) >= len(lines) - 1
    separators = [sep] if sep else [each for each in SEPARATORS if each in sample or each == SPACES]
    layouts: list[Layout] = []
    errors: list[LawsmithError] = []
    for each in separators:
        try:
            layout = _locate(list(records(lines, each, labels=labels)), lines, each, header)
        except LawsmithError as error:
            if not layouts:  # it matters only under a likelier separator
                errors.append(error)
            continue
        if layout:
            layout.labels = labels
            layouts.append(layout)
    best = max(layouts, key=lambda layout: layout.score, default=None)
    if errors and (not best or best.score < _CREDIBLE or best.width == 1):
        raise errors[0]
    return best


def _words(row: Row, places: tuple[int, ...] | range) -> int:
    return sum(_is_word(row.cells[place]) for place in places if place < len(row.cells))


def _locate(rows: list[Row], lines: list[str], sep: str, header: int | str | None) -> Layout | None:
    """The layout under one separator. A row's pattern is the places of its numbers; the commonest rules."""
    line = header if isinstance(header, int) else None
    body = [row for row in rows if not row.comment and row.line > (line or 0)]
    if any(len(row.cells) > MAX_FILE_COLUMNS for row in body):
        raise LawsmithError(f"a file may have {MAX_FILE_COLUMNS:,} columns; this one has more")
    patterns = [tuple(place for place, cell in enumerate(row.cells) if _is_number(cell)) for row in body]
    counts = Counter(pattern for pattern in patterns if pattern)
    if not counts:
        return None
    numeric = max(counts, key=lambda pattern: counts[pattern] * len(pattern))
    typical = [at for at, pattern in enumerate(patterns) if pattern == numeric]
    width = min(multimode(len(body[at].cells) for at in typical))
    start = _first_row(body, patterns, typical[0], guess=header == "auto")
    layout = Layout(sep, body[start].line, width, numeric, body[start:])
    if header is not None:
        find_names(layout, [row for row in rows if row.line < layout.start], lines, line)
    layout.width = _full_width(layout)
    layout.score = _share_in_numbers(body, layout)
    if layout.header and (width > 1 or layout.score > _CREDIBLE):  # any line can name one column
        layout.score += 1 - sum(map(_is_number, layout.header.cells)) / layout.width
    return layout


def _share_in_numbers(rows: list[Row], layout: Layout) -> float:
    """Of all the digits. A wrong separator leaves many in cells that are no numbers, or in ragged rows."""

    def digits(cells: Iterable[str]) -> int:
        return len(re.findall(r"\d", "".join(cells)))

    def is_ragged(row: Row) -> bool:
        return layout.spaced and row.line >= layout.start and len(row.cells) != layout.width

    in_numbers = digits(cell for row in rows if not is_ragged(row) for cell in row.cells if _is_number(cell))
    return in_numbers / max(1, digits(cell for row in rows for cell in row.cells))


def _full_width(layout: Layout) -> int:
    """The typical row's width, with any last columns that are often empty."""
    if layout.header:
        return len(layout.header.cells)
    widths = Counter(len(row.cells) for row in layout.rows)
    common = [width for width, count in widths.items() if count >= _COMMON_WIDTH * len(layout.rows)]
    return layout.width if layout.spaced else max([layout.width, *common])


def _first_row(body: list[Row], patterns: list[tuple[int, ...]], start: int, guess: bool) -> int:
    """The first row of data, given the first typical one. With `guess`, the names may be among the rows."""
    numeric, width = patterns[start], len(body[start].cells)

    def could_name(at: int) -> bool:
        return not patterns[at] and _words(body[at], numeric) == len(numeric) and len(body[at].cells) >= width

    if guess and width > 1 and not any(map(could_name, range(start))):
        below = next(filter(could_name, range(start, min(start + _PREAMBLE_REACH, len(body) // 2))), None)
        if below and all(_words(row, range(1)) for row in body[start:below]):  # settings come first
            start = next((at for at in range(below, len(body)) if patterns[at] == numeric), start)
    head = next(filter(could_name, reversed(range(start))), None)
    while start:  # earlier rows with gaps or stray words
        row = body[start - 1]
        numbers, words = len(set(patterns[start - 1]) & set(numeric)), _words(row, numeric)
        whole = len(row.cells) > numeric[-1]
        under_names = not guess or (head is not None and head < start - 1)
        if "1" in row.cells and words and all(not cell or is_unit_cell(cell) for cell in row.cells):
            break  # units, one of which is 1
        only_gaps = whole and not words and "-" not in row.cells  # a dash may be a pure number's unit
        if not ((numbers and under_names) or only_gaps):
            break
        start -= 1
    return 1 if guess and start == 0 and _starts_with_positions(body) else start


def _starts_with_positions(body: list[Row]) -> bool:
    """pandas calls unnamed columns 0, 1, 2, …. Above whole numbers, those may as well be data."""
    first = body[0].cells
    counting = [str(number) for number in range(len(first))]
    if len(body) < 2 or len(first) < 2 or first not in (counting, ["", *counting[:-1]]):
        return False
    return not all(cell.isdigit() for cell in body[1].cells)
