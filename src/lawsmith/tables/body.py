"""The rows of a text whose layout is known.

pandas parses them, a block at a time. Only a block that holds something other than full rows is first
sorted line by line, which is twenty times slower; so a remark in a long file costs little.
"""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from lawsmith.arrays import Ints
from lawsmith.errors import LawsmithError
from lawsmith.tables.cells import is_gap, is_number
from lawsmith.tables.rows import ALIGNED, COMMENT, SPACES, Layout, records
from lawsmith.wording import counted, quoted

# A call to pandas costs a little for each column, so a wide table has larger blocks.
_BLOCK_BYTES, _BLOCK_BYTES_A_COLUMN = 2_000_000, 50_000
_RAGGED_COUNT, _RAGGED_SHARE = 2, 0.25  # more ragged rows than both mean that the layout is wrong
_SUMMARY_REACH = 6  # rows at the end; if all are called "mean", that is a label
_SUMMARY = re.compile(r"(grand )?totals?|sum|mean|average|avg|median|std|stdev|sd|std\.? dev\.?", re.I)
_COMMENT_SIGNS = b"#%!/"
_COMMENT_LINE = re.compile(f"^{COMMENT.pattern}| # ".encode(), re.MULTILINE)

Rows = tuple[list[Any], Ints]  # an array for each column, and each row's line in the file


def read_body(text: bytes, layout: Layout, mark: str | None, notes: list[str]) -> tuple[list[Any], Any]:
    """The columns, and each row's line. `mark` is the decimal mark; what is left out goes in `notes`."""
    sorter, parts, line = _Sorter(layout, mark), list[Rows](), layout.start
    for block in _blocks(text, layout):
        ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n"))
        filled = line + np.flatnonzero(np.diff(ends, prepend=-1) > 1)
        if columns := _full_rows(block, len(filled), layout, mark):
            sorter.refuse_second_table()
            parts.append((columns, filled))
        elif rows := sorter.rows(block, line):
            parts.append(rows)
        line += len(ends)
    notes += sorter.notes(kept=sum(len(lines) for _, lines in parts))
    columns = [np.concatenate([own[place] for own, _ in parts]) for place in range(layout.width)]
    lines = np.concatenate([lines for _, lines in parts])
    end = len(lines) - _summary_rows(columns)
    if totals := lines[end:].tolist():
        notes.append(f"Left out {counted(len(totals), 'line')} as a summary of the others: {quoted(totals)}.")
    unbroken = lines[end - 1] - lines[0] == end - 1
    return [column[:end] for column in columns], range(lines[0], lines[0] + end) if unbroken else lines[:end]


def _blocks(text: bytes, layout: Layout) -> Iterator[bytes]:
    """Runs of whole lines, from the first row on."""
    start, size = 0, max(_BLOCK_BYTES, _BLOCK_BYTES_A_COLUMN * layout.width)
    for _ in range(layout.start - 1):
        start = text.index(b"\n", start) + 1

    def line_end(place: int) -> int:
        return text.find(b"\n", place) + 1 or len(text)

    while start < len(text):
        end = line_end(start + size)
        if text.find(b'"', start, end) >= 0 and text.count(b'"', start, end) % 2:
            end = len(text)  # the cut may lie within a quoted cell
        block, start = text[start:end], end
        yield block if block.endswith(b"\n") else block + b"\n"


def _parse(block: bytes, sep: str, mark: str | None) -> Any:
    import pandas as pd

    # Before 3.1, pandas by default misreads the last digit of some floats.
    exact = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
    options: dict[str, Any] = {} if exact else {"float_precision": "round_trip"}
    return pd.read_csv(
        io.BytesIO(block),
        sep=r"\s+" if sep == SPACES else sep,
        decimal="," if mark == "," and sep != "," else ".",
        header=None,
        skipinitialspace=True,
        low_memory=False,
        **options,
    )


def _columns(frame: Any, width: int) -> list[Any]:
    return [frame[place].to_numpy() for place in range(width)]


def _full_rows(block: bytes, count: int, layout: Layout, mark: str | None) -> list[Any] | None:
    """The block's columns; None unless each of its `count` lines that are not blank proves to be a row."""
    sep = layout.sep
    if sep == ALIGNED or not sep.isascii():
        return None
    if any(sign in block for sign in _COMMENT_SIGNS) and _COMMENT_LINE.search(block):
        return None
    try:
        frame = _parse(block, sep, mark)
    except (ValueError, OverflowError):
        return None
    fields = frame.shape[1]
    if len(frame) != count or fields < layout.width:
        return None
    if any(frame[place].notna().any() for place in range(layout.width, fields)):
        return None  # a row is too long
    if frame[fields - 1].hasnans and (sep == SPACES or block.count(sep.encode()) != count * (fields - 1)):
        return None  # a row may be too short, which pandas hides
    if all(frame[place].dtype.kind not in "fiu" or frame[place].hasnans for place in layout.numeric):
        return None  # a row may have no number at all
    return _columns(frame, layout.width)


class _Sorter:
    """Sorts the rows from the comments, remarks and ragged lines, and remembers what it left out."""

    def __init__(self, layout: Layout, mark: str | None) -> None:
        self.layout, self.mark = layout, mark
        self.comments, self.wordy, self.ragged = list[int](), list[int](), list[int]()
        self.other_names: int | None = None  # the line of what may be a second table's header

    def rows(self, block: bytes, first: int) -> Rows | None:
        layout, width, lines = self.layout, self.layout.width, []
        writer = csv.writer(kept := io.StringIO(), delimiter="\t", lineterminator="\n")
        for line, cells, comment in records(
            map(bytes.decode, io.BytesIO(block)), layout.sep, first, layout.labels
        ):
            if comment:
                self.comments.append(line)
                continue
            if len(cells) > width:
                cells = _shortened(cells, layout)
            if width > 1 and not any(map(is_number, cells)):
                self.wordy.append(line)
                if not self.other_names and _are_other_names(cells, layout):
                    self.other_names = line
                continue
            self.refuse_second_table()
            if len(cells) > width or (layout.spaced and len(cells) < width):  # its cells cannot be placed
                self.ragged.append(line)
                continue
            writer.writerow([*cells, *[""] * (width - len(cells)), "0"])  # pandas would skip a blank row
            lines.append(line)
        if not lines:
            return None
        return _columns(_parse(kept.getvalue().encode(), "\t", self.mark), width), np.array(lines)

    def refuse_second_table(self) -> None:
        """Other names are a mere footer, until a row follows them."""
        if line := self.other_names:
            raise LawsmithError(
                f"line {line} starts a second table; read it with --header {line}, "
                "or save each in its own file"
            )

    def notes(self, kept: int) -> list[str]:
        if not kept or len(self.ragged) > max(_RAGGED_COUNT, _RAGGED_SHARE * kept):
            line = self.ragged[0] if self.ragged else self.layout.start
            raise LawsmithError(
                f"the rows differ in length (see line {line}), so their cells cannot be put in columns; "
                "check --sep and --decimal, and mark each gap with NaN"
            )
        reasons = {
            "as comments": self.comments,
            "for holding no number": self.wordy,
            f"for not having {counted(self.layout.width, 'cell')}": self.ragged,
        }
        return [
            f"Left out {counted(len(at), 'line')} {why}: {quoted(at)}." for why, at in reasons.items() if at
        ]


def _shortened(cells: list[str], layout: Layout) -> list[str]:
    """A row that is too long, less what is plainly no part of the table."""
    width = layout.width
    if layout.sep == "\t" and sum(map(bool, cells)) == width:  # tabs doubled to line the columns up
        return [cell for cell in cells if cell]
    last, beyond = cells[width - 1], cells[width:]
    workings = last and not beyond[0]  # a spreadsheet's, beyond an empty column
    remark = layout.numeric[-1] == width - 1 and is_number(last) and not any(map(is_number, beyond))
    return cells[:width] if workings or remark else cells


def _are_other_names(cells: list[str], layout: Layout) -> bool:
    """Whether the cells could name the columns, and do not merely repeat the header or the units."""
    could_name = len(cells) == len(set(cells)) == layout.width and not any(map(is_gap, cells))
    if not (layout.header and could_name):
        return False
    own = {cell for row in (layout.header, layout.units) if row for cell in row.cells}
    return any(cell not in own and cell.strip("()[]") not in own for cell in cells)


def _summary_rows(columns: list[Any]) -> int:
    """How many of the last rows are a spreadsheet's totals and means, and no measurements."""
    labels = [column for column in columns if column.dtype == object]

    def is_summary(row: int) -> bool:
        return any(isinstance(own[row], str) and _SUMMARY.fullmatch(own[row].strip(" :")) for own in labels)

    count = 0
    while count < min(_SUMMARY_REACH, len(columns[0]) - 1) and is_summary(-1 - count):
        count += 1
    return 0 if count == _SUMMARY_REACH else count
