"""`read_table`: any file of measurements to a DataFrame of numbers, with its units and how it was read."""

from __future__ import annotations

import os
import sys
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any
from unicodedata import normalize

import numpy as np

from lawsmith.dimensions.units import means_unknown
from lawsmith.errors import LawsmithError
from lawsmith.tables import formats
from lawsmith.tables.columns import to_column
from lawsmith.tables.names import counted, header_units, quoted, split_header, split_list, unit_for
from lawsmith.tables.rows import SPACES
from lawsmith.tables.text import Sheet, read_text

if TYPE_CHECKING:
    import pandas as pd

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": SPACES, "whitespace": SPACES, "\\s+": SPACES}


def read_table(
    source: str | os.PathLike[str] | IO[Any],
    *,
    sheet: str | int | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    header: int | str | None = "auto",
    names: str | Sequence[str] | None = None,
    keep_text: bool = False,
) -> pd.DataFrame:
    """Read delimited or aligned text, Excel, Parquet or ROOT, from a path, a file object or `"-"`.

    Columns are float64, with NaN for gaps, and the index is each row's line in the file.
    `attrs["units"]` maps names to unit text, `attrs["notes"]` says how the file was read, and
    `attrs["text"]` names the text columns, which are left out unless `keep_text` is set.

    sheet: a workbook's sheet or a ROOT file's tree, by name or by number from 1.
    sep: one character, "tab" or "space".
    decimal: "." or ",".
    header: the line that holds the names, counted from 1; None if there is none.
    names: a name for each column, in place of the file's; they may carry units.
    """
    sep = _SEPARATOR_NAMES.get(sep, sep) if sep else None
    if sep and (len(sep) != 1 or sep in '"\r\n.' or sep.isalnum()):
        raise LawsmithError(f"--sep must be one character such as ';', or tab or space, not {sep!r}")
    if decimal not in (None, ".", ","):
        raise LawsmithError(f"--decimal must be '.' or ',', not {decimal!r}")
    line = _header_line(header)
    given = (
        None
        if names is None
        else split_list(names)
        if isinstance(names, str)
        else [str(name) for name in names]
    )
    label = (
        "standard input"
        if source == "-"
        else source
        if isinstance(source, str | os.PathLike)
        else "the table"
    )
    try:
        content = _read_sheet(_load(source), sheet, sep, decimal, line, given is not None)
        return _frame(content, given, decimal, keep_text)
    except LawsmithError as error:
        raise LawsmithError(f"{label}: {error}") from None


def _header_line(header: int | str | None) -> int | str | None:
    text = str(header).lower()
    if text in ("auto", "true", "none", "false"):
        return "auto" if text in ("auto", "true") else None
    if not text.isdecimal() or not 0 < int(text) < 10**9:
        raise LawsmithError(
            f"--header must be the line with the names, counted from 1, or none; not {header!r}"
        )
    return int(text)


def _load(source: Any) -> bytes | str:
    try:
        if source == "-":
            source = getattr(sys.stdin, "buffer", sys.stdin)
        if hasattr(source, "read"):
            return source.read()
        if not isinstance(source, str | os.PathLike):
            raise LawsmithError(f"give a path or an open file, not a {type(source).__name__}")
        if "://" in str(source):
            raise LawsmithError("addresses are not fetched; download the file and give its path")
        return Path(os.path.expanduser(source)).read_bytes()
    except (OSError, ValueError) as error:
        raise LawsmithError(getattr(error, "strerror", None) or str(error)) from None


def _read_sheet(
    data: bytes | str,
    sheet: str | int | None,
    sep: str | None,
    decimal: str | None,
    header: int | str | None,
    named: bool,
) -> Sheet:
    """A file is known by its first bytes, since its name often misleads."""
    if isinstance(data, bytes):
        if data.startswith(b"PK\x03\x04"):
            notes: list[str] = []
            content = read_text(_utf8(formats.excel_text(data, sheet, notes)), "\t", decimal, header, named)
            return content._replace(notes=notes + content.notes)
        if data.startswith(b"root\0"):
            return formats.read_root(data, sheet)
        if data.startswith(b"\xd0\xcf\x11\xe0"):
            raise LawsmithError("this is an Excel 97 or encrypted workbook; save it as plain .xlsx or CSV")
    if sheet is not None:
        raise LawsmithError("--sheet applies only to Excel workbooks and ROOT files")
    if isinstance(data, bytes) and data.startswith(b"PAR1\x15"):
        return formats.read_parquet(data)
    return read_text(_utf8(data), sep, decimal, header, named)


def _utf8(data: bytes | str) -> bytes:
    """The text as UTF-8, which pandas parses. Most files are that already, and are not copied."""
    if isinstance(data, str):
        text = data.encode(errors="replace")
    else:
        from charset_normalizer import from_bytes

        match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
        text = b"\0" if match is None else data if match.encoding == "utf_8" else match.output()
    if 20 * text[:2000].count(0) > len(text[:2000]):
        raise LawsmithError("it is not text, Excel, Parquet or ROOT; if it is compressed, unpack it first")
    if not text or text.isspace():
        raise LawsmithError("it is empty")
    return text.removeprefix(BOM_UTF8).replace(b"\0", b" ")


def _frame(content: Sheet, given: list[str] | None, decimal: str | None, keep_text: bool) -> pd.DataFrame:
    import pandas as pd

    notes = content.notes
    names, units = _names_and_units(content, given, notes)
    numbers, texts = {}, {}
    for place, (name, cells) in enumerate(zip(names, content.columns, strict=True)):
        values, remarks, unit = to_column(name, cells, content.rows, decimal, content.mark)
        notes += remarks
        unnamed = not given and bool(content.names) and not content.names[place]
        if values is None:
            texts[name] = np.asarray(cells)
        elif np.isnan(values).all():
            notes += (
                []
                if unnamed or not (given or content.names)
                else [f"Column {name!r} was left out: it is empty."]
            )
        elif (
            unnamed
            and place == 0
            and len(values) > 1
            and values[0] in (0, 1)
            and (np.diff(values) == 1).all()
        ):
            notes.append("The first column was left out: it has no name, and only numbers the rows.")
        else:
            numbers[name] = values
            units |= {name: unit} if unit else {}
    if not numbers:
        raise LawsmithError("found no column of numbers; check --sep, --decimal and --header")
    # One block, column after column, which the search can use without a copy.
    frame = pd.DataFrame(
        np.array(list(numbers.values())).T, index=content.rows, columns=list(numbers), copy=False
    )
    if keep_text:
        frame = frame.join(pd.DataFrame(texts, index=content.rows))[
            [name for name in names if name in numbers or name in texts]
        ]
    elif texts:
        notes.append(f"Left out {counted(len(texts), 'text column')}: {quoted(list(texts))}.")
    frame.attrs = {
        "units": {name: units[name] for name in numbers if name in units},
        "notes": notes,
        "text": list(texts),
    }
    return frame


def _names_and_units(
    content: Sheet, given: list[str] | None, notes: list[str]
) -> tuple[list[str], dict[str, str]]:
    count = len(content.columns)
    if given is not None and len(given) != count:
        raise LawsmithError(f"--names gives {counted(len(given), 'name')} for {counted(count, 'column')}")
    headers = [
        " ".join(normalize("NFC", name).split()) or f"x{place}"
        for place, name in enumerate(given or content.names or [""] * count)
    ]
    in_header = header_units(tuple(headers))
    stems = [split_header(name).stem if name in in_header else name for name in headers]
    uses = Counter(stems)
    names: dict[str, None] = {}
    units = {}
    for place, (full, stem) in enumerate(zip(headers, stems, strict=True)):
        name = stem if uses[stem] == 1 else full
        if name in names:
            name = stem
            while name in names or name in uses:
                name += f"_{place + 1}"
            notes.append(f"Column {place + 1} repeats the name {full!r}, so it is called {name!r}.")
        names[name] = None
        below = content.units[place] if content.units else ""
        if unit := in_header.get(full) or ("1" if below == "1" else unit_for(stem, below)):
            units[name] = unit
        elif below and not means_unknown(below) and content.columns[place].dtype.kind in "fiu":
            notes.append(f"{quoted([below])} under {name!r} was not taken for a unit; --units can give one.")
        elif split_header(full).bracket and not split_header(full).attached:
            notes.append(f"The end of {name!r} was not taken for a unit; --units can give one.")
    return list(names), units
