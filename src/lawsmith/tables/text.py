"""Delimited or aligned text to columns. pandas parses the body, once the layout is known."""

import csv
import io
import re
import warnings
from typing import Any, NamedTuple

import numpy as np

from lawsmith.errors import LawsmithError
from lawsmith.tables.cells import decimal_mark, is_gap, is_number
from lawsmith.tables.layout import ALIGNED, SEPARATORS, SPACES, Layout, describe_misfit, find_layout, records
from lawsmith.tables.names import counted, quoted

# The layout is judged on a sample of this many lines, or on a longer one after a long preamble.
_SAMPLES = (120, 1200, 12_000)
_SAMPLE_CHARACTERS = 1000  # for each line of a sample, on average
_ENOUGH_ROWS = 50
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
    text: str, sep: str | None, decimal: str | None, header: int | str | None, named: bool
) -> Sheet:
    """`named` says that the user gives the names, so that the file's need not fit."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if declared := re.match(r'"?sep=(.)"?\n', text):  # Excel's hint
        sep, text = sep or declared[1], text[declared.end() - 1 :]
    layout, lines = _sample_layout(text, sep, header)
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

    body = text[sum(len(line) + 1 for line in lines[: layout.start - 1]) :].rstrip("\n")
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


def _sample_layout(text: str, sep: str | None, header: int | str | None) -> tuple[Layout, list[str]]:
    for size in _SAMPLES:
        size += header if isinstance(header, int) else 0
        end = text.find("\n", size * _SAMPLE_CHARACTERS)
        lines = text[: end if end > 0 else None].split("\n", size)
        whole = len(lines) <= size and end < 0
        lines = lines[:size]
        layout = find_layout(lines, sep, header)
        if whole or (layout and len(layout.rows) >= _ENOUGH_ROWS and _settled(layout)):
            break
    if not layout:
        where = f" below line {header}" if isinstance(header, int) else ""
        raise LawsmithError(
            f"found no rows of numbers{where}; if the separator is unusual, give it with --sep"
        )
    return layout, lines


def _settled(layout: Layout) -> bool:
    """Whether the sample ends in rows of the table, rather than within a long preamble."""
    last = layout.rows[-_ENOUGH_ROWS:]
    full = sum(
        all(
            place < len(row.cells) and (is_number(row.cells[place]) or is_gap(row.cells[place]))
            for place in layout.numeric
        )
        for row in last
    )
    return 2 * full > len(last)


def _header_notes(layout: Layout, header: int | str | None, named: bool) -> list[str]:
    misfit = layout.misfit
    if misfit and not named:
        delimited = (
            layout.sep not in (SPACES, ALIGNED) and not misfit.comment and sum(map(bool, misfit.cells)) > 1
        )
        if isinstance(header, int) or delimited:
            raise LawsmithError(
                f"{describe_misfit(layout)}; name the columns with --names, or check --sep, --decimal and --header"
            )
    notes = []
    if layout.header and layout.header.line > 1 and header == "auto":
        notes.append(
            f"Names were taken from line {layout.header.line}, and the lines above it left out (--header changes this)."
        )
    if layout.units:
        notes.append(f"Units were taken from line {layout.units.line}.")
    if not layout.header and layout.start > 1:
        notes.append(f"The numbers start on line {layout.start}.")
    if not layout.header and not named:
        reason = describe_misfit(layout) if misfit else "there is no line of names"
        notes.append(f"The columns are called x0, x1, …, since {reason}; --names gives them others.")
    return notes


def _parse(body: str, sep: str, mark: str | None) -> Any:
    import pandas as pd

    with warnings.catch_warnings():
        warnings.simplefilter(
            "ignore", pd.errors.DtypeWarning
        )  # columns with stray words are read afterwards
        return pd.read_csv(
            io.BytesIO(body.encode(errors="replace")),
            sep=r"\s+" if sep == SPACES else sep,
            decimal="," if mark == "," != sep else ".",
            header=None,
            skipinitialspace=True,
            float_precision="round_trip",
        )


def _parse_regular(body: str, layout: Layout, mark: str | None) -> Any:
    """The body straight through pandas; None unless every line proves to be one full row."""
    sep = layout.sep
    if sep == ALIGNED or not sep.isascii() or any(sign in body for sign in ("#", "\n%", "\n!", "\n//")):
        return None
    try:
        frame = _parse(body, sep, mark)
    except (ValueError, OverflowError):
        return None
    count, fields = frame.shape
    if (
        count != body.count("\n") + 1
        or fields < layout.width
        or frame.iloc[:, layout.width :].notna().any(axis=None)
    ):
        return None
    if frame[fields - 1].isna().any() if sep == SPACES else body.count(sep) != count * (fields - 1):
        return None
    if all(frame[place].dtype.kind not in "fiu" or frame[place].hasnans for place in layout.numeric):
        return None  # there may be rows with no number at all
    frame.index = range(layout.start, layout.start + count)
    return frame


def _parse_irregular(body: str, layout: Layout, mark: str | None, notes: list[str]) -> Any:
    """Sort the rows from the comments, remarks and ragged lines, then parse the rows alone."""
    kept, lines = io.StringIO(), []
    writer = csv.writer(kept, delimiter="\t", lineterminator="\n")
    left_out: dict[str, list[int]] = {}
    width, spaced = layout.width, layout.sep in (SPACES, ALIGNED)
    other_names = 0
    for line, cells, comment in records(io.StringIO(body), layout.sep, layout.start, layout.labels):
        if comment:
            reason = "as comments"
        elif width > 1 and not any(map(is_number, cells)):
            reason = "for holding no number"
            other_names = other_names or (line if _are_other_names(cells, layout) else 0)
        elif other_names:
            raise LawsmithError(
                f"line {other_names} starts a second table; read it with --header {other_names}, or save each in its own file"
            )
        elif len(cells) > width or (spaced and len(cells) < width):  # its cells cannot be placed
            reason = f"for not having {counted(width, 'cell')}"
        else:
            writer.writerow(cells + [""] * (width - len(cells)) + ["0"])
            lines.append(line)
            continue
        left_out.setdefault(reason, []).append(line)
    ragged = left_out.get(f"for not having {counted(width, 'cell')}", [])
    if not lines or len(ragged) > max(2, len(lines) / 4):
        raise LawsmithError(
            f"the rows differ in length (see line {(ragged or [layout.start])[0]}), so their cells cannot be put in columns; "
            "check --sep and --decimal, and mark each gap with NaN"
        )
    notes += [
        f"Left out {counted(len(at), 'line')} {reason}: {quoted(at)}." for reason, at in left_out.items()
    ]
    frame = _parse(kept.getvalue(), "\t", mark)
    frame.index = np.array(lines)
    return frame


def _are_other_names(cells: list[str], layout: Layout) -> bool:
    own = [row.cells for row in (layout.header, layout.units) if row]
    spaced = layout.sep in (SPACES, ALIGNED)
    if (
        not own
        or len(set(cells)) != layout.width
        or any(map(is_gap, cells))
        or (spaced and len(cells) != layout.width)
    ):
        return False
    return not any(
        [cell.strip("#%()[] ") for cell in cells] == [cell.strip("#%()[] ") for cell in row] for row in own
    )


def _without_summary(frame: Any, notes: list[str]) -> Any:
    """A spreadsheet's last rows of totals and means are no measurements."""
    end = len(frame)
    labels = [frame[place].iloc[-6:].tolist() for place in frame if frame[place].dtype.kind not in "fiub"]
    for cells in reversed(list(zip(*labels, strict=True))):
        if end == 1 or not any(
            isinstance(cell, str) and _SUMMARY.fullmatch(cell.strip(" :")) for cell in cells
        ):
            break
        end -= 1
    if end == len(frame) or len(frame) - end == 6:
        return frame
    notes.append(
        f"Left out {counted(len(frame) - end, 'line')} as a summary of the others: {quoted(frame.index[end:].tolist())}."
    )
    return frame.iloc[:end]
