"""Where the table lies in a text: its separator, its block of numbers, and the names and units above it."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from lawsmith.dimensions.units import looks_like_unit
from lawsmith.errors import LawsmithError
from lawsmith.tables.cells import is_gap, is_number
from lawsmith.tables.names import counted

SPACES, ALIGNED = " ", "  "  # any run of blanks; two or more, so that a cell may hold single ones
SEPARATORS = {
    "\t": "tabs",
    ";": "semicolons",
    ",": "commas",
    "|": "bars",
    SPACES: "spaces",
    ALIGNED: "runs of spaces",
}
COMMENT = re.compile(r"[ \t]*(?:#(?![A-Z/0]+[!?]|N/A)|%|//|!)")
MAX_FILE_COLUMNS = 10_000
_MAX_CELL_LINES = 20  # a quoted cell that runs on further has lost its closing quote
_HEADER_REACH = 3  # lines above the numbers in which to look for names
_PREAMBLE_REACH = 30  # lines of settings, such as "gain,10", that may look like data above the names
_RULER = re.compile(r"[\s#%|+:,;]*[-=_*~]{3}[-=_*~\s|+:,;]*")
_WIDE_GAP = re.compile(r"\s{2,}|\t")
_NAME = re.compile(
    r'"([^"]*)"|((?:[^\s(\[]|\([^()]*\)|\[[^\[\]]*\]|[(\[])+(?:\s(?:\([^()]*\)|\[[^\[\]]*\]))?)'
)


class Row(NamedTuple):
    line: int  # counted from 1
    cells: list[str]
    comment: bool = False


@dataclass
class Layout:
    sep: str
    start: int  # the first line of data
    width: int
    numeric: tuple[int, ...]  # the places that usually hold numbers
    rows: list[Row]  # the first rows of data
    labels: bool = False  # whether rows start with labels such as #12, which are then no comments
    header: Row | None = None
    units: Row | None = None
    misfit: Row | None = None  # what may be names, but too few or too many
    score: float = field(default=0.0, compare=False)


def records(lines: Iterable[str], sep: str, first: int = 1, labels: bool = False) -> Iterator[Row]:
    """The rows that are not blank, without padding or trailing separators."""
    comments = {}

    def prepared() -> Iterator[str]:
        for number, line in enumerate(lines, first):
            if COMMENT.match(line) and not (labels and re.match(r"#\d", line)):
                comments[number] = True
                line = line if line.count('"') % 2 == 0 else line.replace('"', "")
            elif sep in (SPACES, ALIGNED):
                line = line.partition(" #")[0] if " # " in line else line
            if sep == SPACES:
                line = line.strip().replace("\t", " ")
            elif sep == ALIGNED:
                line = _WIDE_GAP.sub("\t", line.strip())
            yield line.rstrip("\n") + "\n"

    reader = csv.reader(prepared(), delimiter="\t" if sep == ALIGNED else sep, skipinitialspace=True)
    line = first
    try:
        for raw in reader:
            if first + reader.line_num - line > _MAX_CELL_LINES:
                raise csv.Error
            cells = [cell.strip() for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(line, cells, comments.pop(line, False))
            line = first + reader.line_num
    except csv.Error:
        raise LawsmithError(f"line {line} has a cell that never ends; is a closing quote missing?") from None


def find_layout(lines: list[str], sep: str | None, header: int | str | None) -> Layout | None:
    """The reading of the first lines that makes most of their digits numbers, under names that fit."""
    sample = "\n".join(lines)
    present = [each for each in SEPARATORS if each in sample or each == SPACES]
    labels = 2 * sum(bool(re.match(r"#\d", line)) for line in lines) >= len(lines) - 1
    layouts, errors = [], []
    for each in [sep] if sep else present:
        try:
            rows = list(records(lines, each, labels=labels))
        except LawsmithError as error:
            errors.append(error)
            continue
        if layout := _locate(rows, lines, each, header):
            layout.labels = labels
            layouts.append(layout)
    if errors and not layouts:
        raise errors[0]
    return max(layouts, key=lambda layout: layout.score, default=None)


_is_number = lru_cache(maxsize=4096)(is_number)


def _numbers(row: Row) -> tuple[int, ...]:
    return tuple(place for place, cell in enumerate(row.cells) if len(cell) < 400 and _is_number(cell))


def _words(row: Row, places: Iterable[int]) -> int:
    cells = (row.cells[place] for place in places if place < len(row.cells))
    return sum(not is_gap(cell) and not _is_number(cell) for cell in cells)


def _locate(rows: list[Row], lines: list[str], sep: str, header: int | str | None) -> Layout | None:
    body = [row for row in rows if not row.comment and not (isinstance(header, int) and row.line <= header)]
    if any(len(row.cells) > MAX_FILE_COLUMNS for row in body):
        raise LawsmithError(f"a file may have {MAX_FILE_COLUMNS:,} columns; this one has more")
    patterns = [_numbers(row) for row in body]
    counts = Counter(pattern for pattern in patterns if pattern)
    if not counts:
        return None
    numeric = max(counts, key=lambda pattern: counts[pattern] * len(pattern))
    typical = [at for at, pattern in enumerate(patterns) if pattern == numeric]
    width = Counter(len(body[at].cells) for at in typical).most_common(1)[0][0]
    start = _first_row(body, patterns, typical[0], numeric, header == "auto")
    layout = Layout(sep, body[start].line, width, numeric, body[start:])
    above = [row for row in rows if row.line < layout.start and not _RULER.fullmatch(lines[row.line - 1])]
    if header is not None:
        _find_names(layout, above, lines, header if isinstance(header, int) else None)
    if sep not in (SPACES, ALIGNED):  # a last column may be mostly empty
        widths = Counter(len(row.cells) for row in layout.rows)
        layout.width = (
            max(len(layout.header.cells), width)
            if layout.header
            else max(width, *(size for size in widths if 5 * widths[size] >= len(layout.rows)), 1)
        )
    digits = [
        (sum(map(str.isdigit, cell)), place in pattern)
        for row, pattern in zip(body, patterns, strict=True)
        for place, cell in enumerate(row.cells)
    ]
    layout.score = sum(count for count, number in digits if number) / max(
        1, sum(count for count, _ in digits)
    )
    layout.score += bool(layout.header and (width > 1 or layout.score > 0.5))
    return layout


def _first_row(
    body: list[Row], patterns: list[tuple[int, ...]], start: int, numeric: tuple[int, ...], named: bool
) -> int:
    def heads(at: int) -> bool:
        return not patterns[at] and _words(body[at], numeric) == len(numeric)

    if named and not any(
        heads(at) and len(body[at].cells) >= len(body[start].cells) > 1 for at in range(start)
    ):
        reach = range(start, min(start + _PREAMBLE_REACH, len(body) // 2))
        below = next((at for at in reach if heads(at) and len(body[at].cells) > 1), None)
        if below is not None and any(_words(row, range(len(row.cells))) for row in body[start:below]):
            start = next((at for at in range(below, len(body)) if patterns[at] == numeric), start)
    while start:  # earlier rows with gaps or stray words
        row = body[start - 1]
        numbers, words = len(set(patterns[start - 1]) & set(numeric)), _words(row, numeric)
        under_names = any(heads(at) for at in range(max(0, start - 1 - _PREAMBLE_REACH), start - 1))
        blank = not numbers and not words and "-" not in row.cells and len(row.cells) > numeric[-1]
        if not (
            blank or (numbers and (under_names or (not words and len(row.cells) > numeric[-1]) or not named))
        ):
            break
        start -= 1
    first = body[start].cells
    counting = [str(number) for number in range(len(first))]
    if named and not start and len(body) > 1 < len(first) and first in (counting, ["", *counting[:-1]]):
        return int(not all(cell.isdigit() for cell in body[1].cells))  # pandas numbers unnamed columns
    return start


def _find_names(layout: Layout, above: list[Row], lines: list[str], line: int | None) -> None:
    near = [row for row in above if row.line >= line] if line else above[-_HEADER_REACH:]
    if not line and any(not row.comment for row in near if _fit(row, lines, layout)):
        near = [row for row in near if not row.comment or _units_row(row.cells, False)]
    elif not line and (plain := [row for row in above if not row.comment]) and _fit(plain[-1], lines, layout):
        near = plain[-_HEADER_REACH:]  # names, then many comments
    fitting = [row._replace(cells=cells) for row in near if (cells := _fit(row, lines, layout))]
    if line:
        if not fitting or fitting[0].line != line:
            layout.misfit = Row(line, near[0].cells if near and near[0].line == line else [])
            return
        fitting = fitting[:2]
    if not fitting:
        layout.misfit = near[-1] if near else None
        return
    layout.header = fitting[0] if line else fitting[-1]
    upper = fitting[0] if line else fitting[max(0, len(fitting) - 2)]
    lower = next((row for row in near if row.line > upper.line), None)
    if (
        layout.header is fitting[-1]
        and lower is not None
        and fitting[-1] is not upper
        and near[-1].line > fitting[-1].line
    ):
        upper, lower = fitting[-1], near[-1]
    if lower is not None:
        cells = _fit(lower, lines, layout, sparse=True)
        if cells and _units_row(cells, layout.sep in (SPACES, ALIGNED) or layout.width == 1):
            layout.header, layout.units = upper, lower._replace(cells=[unbracketed(cell) for cell in cells])


def _fit(row: Row, lines: list[str], layout: Layout, sparse: bool = False) -> list[str] | None:
    """The row's cells, if they can be one to a column. Names are often separated unlike the numbers."""
    text, width = lines[row.line - 1].strip(), layout.width
    if row.comment:
        text = text.lstrip("#%/! \t")
    if layout.sep not in (SPACES, ALIGNED):
        cells = list(row.cells)
        if row.comment:
            cells[0] = cells[0].lstrip("#%/! ").strip('"') if text[:1] != layout.sep else "#"
        filled = sum(place < len(cells) and bool(cells[place]) for place in layout.numeric)
        if len(cells) == width - 1 and _has_row_names(layout) and all(cells):
            return ["", *cells]
        if sparse or (
            len(cells) >= width
            and 2 * filled >= len(layout.numeric)
            and (sum(map(bool, cells)) > 1 or len(layout.numeric) == 1 or cells[0] == "")
        ):
            if not row.comment or len(cells) == width or sparse:
                return cells
        if not row.comment:
            return None
    if len(text) > 100 * width + 1000:
        return None
    spaced = [quoted or bare for quoted, bare in _NAME.findall(text)]
    splits = [_WIDE_GAP.split(text), spaced, text.split(), re.split(r"\s*[,;]\s*", text)]
    for cells in splits if width > 1 else [[text]]:
        cells = [cell.strip('",') for cell in cells]
        if len(cells) == width + 1 and cells[0].endswith(":"):  # Data: y x
            return cells[1:]
        if len(cells) == width and not {"=", ""} & set(cells) and not (width > 1 and cells[0].endswith(":")):
            return cells
    return ["", *spaced] if len(spaced) == width - 1 and '"' in text and _has_row_names(layout) else None


def _has_row_names(layout: Layout) -> bool:
    """R writes no name above its row names."""
    firsts = [row.cells[0] for row in layout.rows]
    counting = firsts == [str(number + 1) for number in range(len(firsts))]
    return layout.width > 2 and (counting or (0 not in layout.numeric and len(set(firsts)) == len(firsts)))


def unbracketed(cell: str) -> str:
    return cell[1:-1].strip() if cell[:1] + cell[-1:] in ("()", "[]") else cell


def _units_row(cells: list[str], title_fits: bool) -> bool:
    filled = [cell for cell in cells if cell]
    if filled and all(unbracketed(cell) != cell for cell in filled):
        return True
    units = [cell for cell in filled if cell == "1" or looks_like_unit(unbracketed(cell))]
    if title_fits:  # "L T" under a title of two words are names, not litres and teslas
        return 2 * len(units) > len(filled) and any(len(cell) > 1 or cell in "sK-" for cell in units)
    return 2 * len(units) >= len(filled) > 0


def describe_misfit(layout: Layout) -> str:
    assert layout.misfit
    names = [cell for cell in layout.misfit.cells if cell.strip("#%/!")]
    return (
        f"line {layout.misfit.line} has {counted(len(names), 'name')} for {counted(layout.width, 'column')}"
    )
