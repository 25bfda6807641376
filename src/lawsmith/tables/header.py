"""The names and units above a block of numbers."""

import re

from lawsmith.dimensions.units import looks_like_unit, means_unknown
from lawsmith.tables.cells import is_number
from lawsmith.tables.names import header_units
from lawsmith.tables.notation import PLUS_MINUS, to_bar
from lawsmith.tables.preamble import NAMES_KEY, has_values, is_prose, overruns, without_settings
from lawsmith.tables.rows import MARKERS, WIDE_GAP, Layout, Row
from lawsmith.tables.stamps import is_clock, is_date

_REACH = 4  # lines above the numbers in which to look
_NAME_LENGTH, _SPARE_LENGTH = 100, 1000  # characters a column, and besides: a longer line is no header
_RULER = re.compile(r"[\s#%|+:,;]*[-=_*~]{3}[-=_*~\s|+:,;]*|[\s|:]*-[-\s:]*\|[-\s|:]*[:-][\s|]*")
_BRACKETS = r"\([^()]{0,80}\)|\[[^\[\]]{0,80}\]"
_NAME = re.compile(rf'"([^"]*)"|((?:{_BRACKETS}|\S)+(?:\s(?:{_BRACKETS}))?)')  # "v (m/s)" is one name
_AFTER_UNIT = re.compile(r"(?<=[)\]])\s+")
_LISTING = re.compile(r"\s*[,;]\s*")
_NO_MARKER = re.compile(r"[#%]( of |$)|% ?(?i:err|diff|change)")  # names that only look like comments
_UNIT_LETTERS = "sKCmVANJWg-%°Ω1"  # in a row of single letters, any other (t, h, L, T) is a name


def find_names(layout: Layout, above: list[Row], lines: list[str], line: int | None) -> None:
    """Set the layout's header and units from the rows above the numbers; `line` is the user's choice."""
    above = [row for row in above if len(lines[row.line - 1]) < _NAME_LENGTH * layout.width + _SPARE_LENGTH]
    above = [row for row in above if not _RULER.fullmatch(lines[row.line - 1])]
    if not line:
        above = without_settings(above, lines, layout)

    def fit(row: Row, sparse: bool = False) -> Row | None:
        cells = _fit(row, lines[row.line - 1], layout, sparse)
        return row._replace(cells=cells) if cells else None

    def units_under(names: Row) -> Row | None:
        below = next((row for row in above if row.line > names.line), None)
        row = below and fit(below, sparse=True)
        if not row or names.cells[0].endswith(":"):
            return None
        cells = row.cells[: layout.width]
        has_settings = below == above[-1] and overruns(row.cells, layout) and any(map(is_unit_cell, cells))
        if not has_settings and (overruns(row.cells, layout) or not _are_units(cells)):
            return None
        return row._replace(cells=[_unbracketed(cell) for cell in (cells if has_settings else row.cells)])

    if line:
        near = [row for row in above if row.line == line]
    else:
        plain = [row for row in above if not row.comment or _counts_rows(row, layout)][-_REACH:]
        # A plain line of names wins over comments, however many lie between it and the numbers.
        near = plain if plain and fit(plain[-1]) else above[-_REACH:]
    fitting = [names for row in near if (names := fit(row))]
    if not line:
        fitting = [row for row in fitting if not has_values(row.cells, layout)]
    for names in reversed(fitting):
        if (units := units_under(names)) and not (_are_bare_units(names.cells) and names != fitting[0]):
            layout.header, layout.units = names, units
            return
    if fitting and not line and _are_bare_units(fitting[-1].cells):
        layout.units = fitting[-1]._replace(cells=[_unbracketed(cell) for cell in fitting[-1].cells])
    elif fitting:
        layout.header = fitting[-1]
    elif near and (line or not (fit(near[-1]) or any(map(is_number, near[-1].cells)))):
        layout.misfit = near[-1]


def _counts_rows(row: Row, layout: Layout) -> bool:
    """Whether the sign that would make it a comment is the name of a column."""
    return row.cells[0] == "#" and len(row.cells) == layout.width and not layout.spaced


def _are_bare_units(cells: list[str]) -> bool:
    """Units that cannot serve as names, as `Volts,Amps` can."""
    bracketed = all(_unbracketed(cell) != cell for cell in cells)
    repeated = len(set(cells)) < len(cells) and all(len(cell) > 1 or cell == "V" for cell in cells)
    return (bracketed or repeated) and all(cell and is_unit_cell(_unbracketed(cell)) for cell in cells)


def _fit(row: Row, text: str, layout: Layout, sparse: bool) -> list[str] | None:
    """The row's cells, if they can be one to a column. `sparse` lets most be empty, as units may be."""
    if not layout.spaced:
        cells = _delimited_names(row, text, layout, sparse)
        if cells or not row.comment:
            return cells
    return _split_names(text.strip().lstrip(MARKERS).strip() if row.comment else text, layout, row.comment)


def _delimited_names(row: Row, text: str, layout: Layout, sparse: bool) -> list[str] | None:
    """Names separated as the numbers are."""
    cells, width, fields = row.cells, layout.width, text.count(layout.sep) + 1
    if row.comment and (sparse or not _NO_MARKER.match(cells[0])):
        cells = [cells[0].lstrip(MARKERS).strip('"'), *cells[1:]]
    if not sparse and fields == len(cells) == width - 1 and all(cells) and _has_row_names(layout):
        return ["", *cells]
    if not row.comment and 1 < len(cells) < width <= fields:
        cells = cells + [""] * (width - len(cells))  # the last columns have no name
    named = sum(place < len(cells) and bool(cells[place]) for place in layout.numeric)
    mostly_named = 2 * named >= len(layout.numeric)
    if row.comment:  # prose has commas too, so a comment must fit exactly
        cells = _rejoined(cells, layout) if len(cells) > width else cells
        return cells if mostly_named and len(cells) == width else None
    return cells if sparse or (mostly_named and len(cells) >= width) else None


def _rejoined(cells: list[str], layout: Layout) -> list[str]:
    """Names that hold unquoted separators, if their units show where each starts."""
    with_unit, names = header_units(tuple(cells)), list[str]()
    for cell in cells:
        if cell in with_unit or not names:
            names.append(cell)
        else:
            names[-1] += f"{layout.sep} {cell}"
    return names if cells[0] in with_unit else cells


def _split_names(text: str, layout: Layout, comment: bool) -> list[str] | None:
    """Names in a comment or in aligned text, which are often separated unlike the numbers."""
    width, indented, text = layout.width, text[:1].isspace(), text.strip()
    text = text[key.end() :] if (key := NAMES_KEY.match(text)) and len(text.split()) > width else text
    spaced = [quoted or bare for quoted, bare in _NAME.findall(text)]
    splits = [WIDE_GAP.split(text), spaced, text.split(), _AFTER_UNIT.split(text), _LISTING.split(text)]
    if "\t" in text and not comment and len(splits[0]) > 1:
        del splits[1:3]  # whoever parts names by tabs keeps spaces within them
    for split in splits if width > 1 else [[text]]:
        cells = [cell.strip('",') for cell in split]
        if cells and cells[0].endswith(":") and width > 1:  # Data: y x
            cells = cells[1:]
        cells = _one_name_a_cell(cells, layout.rows[0].cells) if len(cells) != width else cells
        is_title = cells == text.split() and split != splits[0] and not layout.chosen and is_prose(cells)
        balanced = all(cell.count("(") == cell.count(")") for cell in cells)
        if len(cells) == width and not {"=", ""} & set(cells) and balanced and not is_title:
            return cells
    # R quotes its names, and pandas indents them. Without either, the line is likelier a title.
    if len(spaced) == width - 1 and ('"' in text or indented) and _has_row_names(layout):
        return ["", *spaced]
    return None


def _one_name_a_cell(names: list[str], cells: list[str]) -> list[str]:
    """Spaces part a date from its time, which have one name; and a value and its bar may have two."""
    names = [name for name in names if not re.fullmatch(PLUS_MINUS, name)]
    bars = [place for place, cell in enumerate(cells) if to_bar(cell)]
    if len(names) == len(cells) + len(bars):
        for place in bars:
            del names[place + 1]
    elif len(names) == len(cells) - 1:
        for place, name in enumerate(names):
            if is_date(cells[place]) and is_clock(cells[place + 1]):
                return [*names[:place], f"{name} date", *names[place:]]
    return names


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
        return 2 * len(units) > len(filled) or 2 * len(set(units)) == len(filled) > 2
    # Single letters are more often names, unless they are the commonest units or include seconds.
    commonest = all(len(cell) == 1 and cell in _UNIT_LETTERS for cell in filled)
    return commonest or (len(units) == len(filled) > 2 and "s" in units)
