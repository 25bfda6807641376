"""Delimited or aligned text to columns. pandas parses the body, once the layout is known."""

import csv
import io
import re
import warnings
from typing import Any, NamedTuple

import numpy as np

from lawsmith.errors import LawsmithError
from lawsmith.tables.cells import decimal_mark, is_gap, is_number
from lawsmith.tables.layout import find_layout
from lawsmith.tables.names import counted, quoted
from lawsmith.tables.rows import ALIGNED, COMMENT, SEPARATORS, SPACES, Layout, records

_COMMENT_LINE = re.compile(("\n" + COMMENT.pattern + "| # ").encode())
_SUMMARY_REACH = 6  # rows at the end; if all are called "mean", that is a label
_SUMMARY = re.compile(r"(grand )?totals?|sum|mean|average|avg|median|std|stdev|sd|std\.? dev\.?", re.I)


class Sheet(NamedTuple):
    """What a file holds, before names are settled and typed cells become numbers."""

    names: list[str]  # empty if the file has none
    columns: list[Any]
    rows: Any
    notes: list[str]
    units: list[str] = []  # noqa: RUF012 (never changed)
    mark: str | None = None  # the file's usual decimal mark


def read_text(
    text: bytes, sep: str | None, decimal: str | None, header: int | str | None, named: bool
) -> Sheet:
    """`text` is UTF-8. `named` says that the user gives the names, so that the file's need not fit."""
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if declared := re.match(rb'"?sep=([,;:|\t])"?\n', text):  # Excel's hint
        sep, text = sep or declared[1].decode(), text[declared.end() - 1 :]
    layout = find_layout(text, sep, header)
    notes = (
        []
        if sep or layout.sep == "," or layout.width == 1
        else [f"Columns are separated by {SEPARATORS[layout.sep]}."]
    )
    notes += _header_notes(layout, header, named)
    cells = [cell for row in layout.rows for cell in row.cells]
    mark = decimal or decimal_mark(cells)
    if not mark and layout.sep == ";" and any("," in cell and is_number(cell) for cell in cells):
        mark = ","  # which is why the file has semicolons
    if mark == "," and not decimal:
        notes.append("Commas were read as decimal marks (--decimal changes this).")

    offset = 0
    for _ in range(layout.start - 1):
        offset = text.index(b"\n", offset) + 1
    body = text[offset:]
    frame = _parse_regular(body, layout, mark)
    if frame is None:
        frame = _parse_irregular(body, layout, mark, notes)
    frame = _without_summary(frame, notes)
    names, units = (
        [*row.cells, *[""] * layout.width][: layout.width] if row else []
        for row in (layout.header, layout.units)
    )
    return Sheet(
        names, [frame[place].to_numpy() for place in range(layout.width)], frame.index, notes, units, mark
    )


def _header_notes(layout: Layout, header: int | str | None, named: bool) -> list[str]:
    misfit, columns = layout.misfit, counted(layout.width, "column")
    if not layout.header and not named:
        count = sum(map(bool, misfit.cells)) if misfit else 0
        if isinstance(header, int) or (misfit and count > 1 and not layout.spaced and not misfit.comment):
            raise LawsmithError(
                f"line {misfit.line if misfit else header} has {counted(count, 'name')} for {columns}; "
                "name the columns with --names, or check --sep, --decimal and --header"
            )
    notes = []
    if (
        layout.header
        and header == "auto"
        and (layout.header.line > 1 or any(map(is_number, layout.header.cells)))
    ):
        notes.append(f"Names were taken from line {layout.header.line} (--header changes this).")
    if layout.units:
        notes.append(f"Units were taken from line {layout.units.line}.")
    if layout.start > 1 + max((row.line for row in (layout.header, layout.units) if row), default=0):
        notes.append(f"The numbers start on line {layout.start}.")
    if not layout.header and not named:
        notes.append(f"No line has names for the {columns}, so they are x0, x1, …; --names gives others.")
    return notes


def _parse(body: bytes, sep: str, mark: str | None) -> Any:
    import pandas as pd

    # Before 3.1, pandas by default misreads the last digit of some floats.
    exact = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
    options: dict[str, Any] = {} if exact else {"float_precision": "round_trip"}
    with warnings.catch_warnings():
        warnings.simplefilter(
            "ignore", pd.errors.DtypeWarning
        )  # columns with stray words are read afterwards
        return pd.read_csv(
            io.BytesIO(body),
            sep=r"\s+" if sep == SPACES else sep,
            decimal="," if mark == "," and sep != "," else ".",
            header=None,
            skipinitialspace=True,
            **options,
        )


def _parse_regular(body: bytes, layout: Layout, mark: str | None) -> Any:
    """The body straight through pandas; None unless every line proves to be one full row."""
    sep = layout.sep
    if sep == ALIGNED or not sep.isascii():
        return None
    if any(sign in body for sign in b"#%!/") and _COMMENT_LINE.search(body):
        return None
    try:
        frame = _parse(body, sep, mark)
    except (ValueError, OverflowError):
        return None
    count, fields = frame.shape
    tail = body[-1000:]
    if count != _count(body, "\n") + 1 - (len(tail) - len(tail.rstrip(b"\n"))):
        return None
    if fields < layout.width or frame.iloc[:, layout.width :].notna().any(axis=None):
        return None
    if frame[fields - 1].hasnans and (sep == SPACES or _count(body, sep) != count * (fields - 1)):
        return None
    if all(frame[place].dtype.kind not in "fiu" or frame[place].hasnans for place in layout.numeric):
        return None  # there may be rows with no number at all
    frame.index = range(layout.start, layout.start + count)
    return frame


def _count(body: bytes, character: str) -> int:
    """Several times quicker than bytes.count."""
    codes, step = np.frombuffer(body, np.uint8), 2**18
    return sum(
        int(np.count_nonzero(codes[at : at + step] == ord(character))) for at in range(0, len(codes), step)
    )


def _parse_irregular(body: bytes, layout: Layout, mark: str | None, notes: list[str]) -> Any:
    """Sort the rows from the comments, remarks and ragged lines, then parse the rows alone."""
    kept, lines = io.StringIO(), []
    writer = csv.writer(kept, delimiter="\t", lineterminator="\n")
    left_out: dict[str, list[int]] = {}
    width, spaced = layout.width, layout.spaced
    other_names = 0
    for line, cells, comment in records(
        map(bytes.decode, io.BytesIO(body)), layout.sep, layout.start, layout.labels
    ):
        if len(cells) > width and not comment:
            cells = _shortened(cells, layout)
        if comment:
            reason = "as comments"
        elif width > 1 and not any(map(is_number, cells)):
            reason = "for holding no number"
            other_names = other_names or (line if _are_other_names(cells, layout) else 0)
        elif other_names:
            raise LawsmithError(
                f"line {other_names} starts a second table; read it with --header {other_names}, "
                "or save each in its own file"
            )
        elif len(cells) > width or (spaced and len(cells) < width):  # its cells cannot be placed
            reason = f"for not having {counted(width, 'cell')}"
        else:
            writer.writerow(
                cells + [""] * (width - len(cells)) + ["0"]
            )  # the 0 keeps a row of gaps from being blank
            lines.append(line)
            continue
        left_out.setdefault(reason, []).append(line)
    ragged = left_out.get(f"for not having {counted(width, 'cell')}", [])
    if not lines or len(ragged) > max(2, len(lines) / 4):
        raise LawsmithError(
            f"the rows differ in length (see line {(ragged or [layout.start])[0]}), so their cells "
            "cannot be put in columns; check --sep and --decimal, and mark each gap with NaN"
        )
    notes += [
        f"Left out {counted(len(at), 'line')} {reason}: {quoted(at)}." for reason, at in left_out.items()
    ]
    frame = _parse(kept.getvalue().encode(), "\t", mark)
    frame.index = np.array(lines)
    return frame


def _shortened(cells: list[str], layout: Layout) -> list[str]:
    """A row that is too long, less what is plainly no part of the table."""
    width = layout.width
    if layout.sep == "\t" and sum(map(bool, cells)) == width:  # tabs doubled to line the columns up
        return [cell for cell in cells if cell]
    aside = not cells[width] and cells[width - 1]  # a spreadsheet's workings, beyond an empty column
    remark = (
        is_number(cells[width - 1])
        and layout.numeric[-1] == width - 1
        and not any(map(is_number, cells[width:]))
    )
    return cells[:width] if aside or remark else cells


def _are_other_names(cells: list[str], layout: Layout) -> bool:
    if (
        not layout.header
        or len(cells) != layout.width
        or len(set(cells)) < len(cells)
        or any(map(is_gap, cells))
    ):
        return False
    own = {cell for row in (layout.header, layout.units) if row for cell in row.cells}
    return not own.issuperset(cell.strip("()[]") if cell not in own else cell for cell in cells)


def _without_summary(frame: Any, notes: list[str]) -> Any:
    """A spreadsheet's last rows of totals and means are no measurements."""
    end = len(frame)
    labels = [
        frame[place].iloc[-_SUMMARY_REACH:].tolist()
        for place in frame
        if frame[place].dtype.kind not in "fiub"
    ]
    for cells in reversed(list(zip(*labels, strict=True))):
        if end == 1 or not any(
            isinstance(cell, str) and _SUMMARY.fullmatch(cell.strip(" :")) for cell in cells
        ):
            break
        end -= 1
    if end == len(frame) or len(frame) - end == _SUMMARY_REACH:
        return frame
    lines = frame.index[end:].tolist()
    notes.append(f"Left out {counted(len(lines), 'line')} as a summary of the others: {quoted(lines)}.")
    return frame.iloc[:end]
