"""The names and units above a block of numbers."""

import re

from lawsmith.dimensions.units import looks_like_unit, means_unknown
from lawsmith.tables.rows import WIDE_GAP, Layout, Row

_REACH = 3  # lines above the numbers in which to look
_NAME_LENGTH, _SPARE_LENGTH = 100, 1000  # characters a column, and besides: a longer line is no header
_RULER = re.compile(r"[\s#%|+:,;]*[-=_*~]{3}[-=_*~\s|+:,;]*")
_BRACKETS = r"\([^()]{0,80}\)|\[[^\[\]]{0,80}\]"
_NAME = re.compile(rf'"([^"]*)"|((?:{_BRACKETS}|\S)+(?:\s(?:{_BRACKETS}))?)')  # "v (m/s)" is one name
_AFTER_UNIT = re.compile(r"(?<=[)\]])\s+")
_LISTING = re.compile(r"\s*[,;]\s*")
_MARKERS = "#%/! "
_NO_MARKER = re.compile(r"[#%]( of |$)|% ?(?i:err|diff|change)")  # names that only look like comments
_UNIT_LETTERS = "sKCmVANJWg-%°Ω1"  # in a row of single letters, any other (t, h, L, T) is a name


def find_names(layout: Layout, above: list[Row], lines: list[str], line: int | None) -> None:
    """Set the layout's header and units from the rows above the numbers; `line` is the user's choice."""
    above = [row for row in above if len(lines[row.line - 1]) < _NAME_LENGTH * layout.width + _SPARE_LENGTH]
    above = [row for row in above if not _RULER.fullmatch(lines[row.line - 1])]

    def fit(row: Row, sparse: bool = False) -> Row | None:
        cells = _fit(row, lines[row.line - 1], layout, sparse)
        return row._replace(cells=cells) if cells else None

    def units_under(names: Row) -> Row | None:
        below = next((row for row in above if row.line > names.line), None)
        row = below and fit(below, sparse=True)
        if not row or not _are_units(row.cells) or names.cells[0].endswith(":"):
            return None
        return row._replace(cells=[_unbracketed(cell) for cell in row.cells])

    if line:
        near = [row for row in above if row.line == line]
    else:  # a plain line of names wins over comments, however many lie between it and the numbers
        near = [row for row in above if not row.comment][-_REACH:]
        near = near if near and fit(near[-1]) else above[-_REACH:]
    fitting = [names for row in near if (names := fit(row))]
    if not fitting:
        layout.misfit = near[-1] if near else None
        return
    layout.header = fitting[-1]
    for names in reversed(fitting[-2:]):
        if units := units_under(names):
            layout.header, layout.units = names, units
            return


def _fit(row: Row, text: str, layout: Layout, sparse: bool) -> list[str] | None:
    """The row's cells, if they can be one to a column. `sparse` lets most be empty, as units may be."""
    if not layout.spaced:
        cells = _delimited_names(row, text, layout, sparse)
        if cells or not row.comment:
            return cells
    return _split_names(text.strip().lstrip(_MARKERS).strip() if row.comment else text, layout)


def _delimited_names(row: Row, text: str, layout: Layout, sparse: bool) -> list[str] | None:
    """Names separated as the numbers are."""
    cells, width, fields = row.cells, layout.width, text.count(layout.sep) + 1
    if row.comment and (sparse or not _NO_MARKER.match(cells[0])):
        cells = [cells[0].lstrip(_MARKERS).strip('"'), *cells[1:]]
    if not sparse and fields == len(cells) == width - 1 and all(cells) and _has_row_names(layout):
        return ["", *cells]
    if not row.comment and 1 < len(cells) < width <= fields:
        cells = cells + [""] * (width - len(cells))  # the last columns have no name
    named = sum(place < len(cells) and bool(cells[place]) for place in layout.numeric)
    mostly_named = 2 * named >= len(layout.numeric)
    if row.comment:  # prose has commas too, so a comment must fit exactly
        return cells if mostly_named and len(cells) == width else None
    return cells if sparse or (mostly_named and len(cells) >= width) else None


def _split_names(text: str, layout: Layout) -> list[str] | None:
    """Names in a comment or in aligned text, which are often separated unlike the numbers."""
    width, indented, text = layout.width, text[:1].isspace(), text.strip()
    spaced = [quoted or bare for quoted, bare in _NAME.findall(text)]
    splits = [WIDE_GAP.split(text), spaced, text.split(), _AFTER_UNIT.split(text), _LISTING.split(text)]
    for split in splits if width > 1 else [[text]]:
        cells = [cell.strip('",') for cell in split]
        if cells and cells[0].endswith(":") and width > 1:  # Data: y x
            cells = cells[1:]
        if len(cells) == width and not {"=", ""} & set(cells):
            return cells
    # R quotes its names, and pandas indents them. Without either, the line is likelier a title.
    if len(spaced) == width - 1 and ('"' in text or indented) and _has_row_names(layout):
        return ["", *spaced]
    return None


def _has_row_names(layout: Layout) -> bool:
    """R and pandas write no name above their rows' labels."""
    firsts = [row.cells[0] for row in layout.rows]
    numbers = [str(number) for number in range(len(firsts) + 1)]
    counting = len(firsts) > 2 and firsts in (numbers[:-1], numbers[1:])
    return layout.width > 2 and (counting or (0 not in layout.numeric and len(set(firsts)) == len(firsts)))


def _unbracketed(cell: str) -> str:
    return cell[1:-1].strip() if cell[:1] + cell[-1:] in ("()", "[]") else cell


def is_unit_cell(cell: str) -> bool:
    return cell == "1" or means_unknown(cell) or looks_like_unit(cell)


def _are_units(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    if all(_unbracketed(cell) != cell for cell in filled):
        return bool(filled)
    units = [cell for cell in filled if is_unit_cell(_unbracketed(cell))]
    if any(len(cell) > 1 for cell in units):
        return 2 * len(units) > len(filled)
    # Single letters are more often names, unless they are the commonest units or include seconds.
    commonest = all(len(cell) == 1 and cell in _UNIT_LETTERS for cell in filled)
    return commonest or (len(units) == len(filled) > 2 and "s" in units)
