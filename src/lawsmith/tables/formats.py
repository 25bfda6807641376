"""Excel, Parquet and ROOT files, each through an optional library."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any
from warnings import catch_warnings, simplefilter

from lawsmith.errors import LawsmithError, unknown
from lawsmith.tables.columns import recorded
from lawsmith.tables.names import quoted
from lawsmith.tables.rows import MAX_FILE_COLUMNS
from lawsmith.tables.text import Sheet

_SCALAR = re.compile(r"float|double|bool|(std::)?u?int\d+_t")


@contextmanager
def _reading(kind: str, library: str, extra: str) -> Iterator[Any]:
    try:
        module = import_module(library)
    except ImportError:
        raise LawsmithError(f"reading {kind} needs {library}: pip install 'lawsmith[{extra}]'") from None
    try:
        yield module
    except LawsmithError:
        raise
    except Exception as error:  # each library has its own kinds for a damaged file
        raise LawsmithError(f"cannot read it as {kind}: {error}") from None


def _choose(kind: str, names: list[str], wanted: str | int | None, notes: list[str]) -> str:
    if not names:
        raise LawsmithError(f"it has no {kind} with data")
    if wanted is None:
        if len(names) > 1:
            notes.append(f"Read the {kind} {names[0]!r}; --sheet chooses another: {quoted(names[1:], 20)}.")
        return names[0]
    choices = {str(number): name for number, name in enumerate(names, 1)} | {name: name for name in names}
    if str(wanted) not in choices:
        raise unknown(kind, str(wanted), names)
    return choices[str(wanted)]


def excel_text(data: bytes, sheet: str | int | None, notes: list[str]) -> str:
    """A sheet as tab-separated text, a line to a row, since sheets have titles and units as text files do."""
    with _reading("an Excel workbook", "openpyxl", "excel") as openpyxl, catch_warnings():
        simplefilter("ignore")  # about styles and extensions, which hold no data
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        for page in book.worksheets:
            page.reset_dimensions()  # some programs record a wrong size
        pages = [page.title for page in book.worksheets if sheet is not None or _has_numbers(page)]
        page = book[_choose("sheet", pages or [page.title for page in book.worksheets], sheet, notes)]
        text = io.StringIO()
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
            [
                " ".join(cell.split()) if isinstance(cell, str) else _unambiguous(cell)
                for cell in row[: MAX_FILE_COLUMNS + 1]
            ]
            for row in page.iter_rows(values_only=True)
        )
        return text.getvalue()


def _has_numbers(page: Any) -> bool:
    return any(isinstance(cell, int | float) for row in page.iter_rows(values_only=True) for cell in row)


def _unambiguous(cell: Any) -> Any:
    """1.234 could pass for a thousand beside cells typed with decimal commas; 1.2340 cannot."""
    return (
        f"{cell!r}0"
        if isinstance(cell, float) and repr(cell)[-4:-3] == "." and "e" not in repr(cell)
        else cell
    )


def read_parquet(data: bytes) -> Sheet:
    with _reading("a Parquet file", "pyarrow", "parquet"):
        import pandas as pd

        frame = pd.read_parquet(io.BytesIO(data))
        if any(frame.index.names):
            frame = frame.reset_index()
    names = [str(name) for name in frame.columns]
    units = [str(recorded(frame, "units", dict).get(name, "")) for name in names]
    return Sheet(names, [column for _, column in frame.items()], range(1, len(frame) + 1), [], units)


def read_root(data: bytes, tree: str | int | None) -> Sheet:
    notes: list[str] = []
    with _reading("a ROOT file", "uproot", "root") as uproot, uproot.open(io.BytesIO(data)) as file:
        kinds = file.classnames(cycle=False)
        trees = [
            name for name, kind in kinds.items() if kind in ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")
        ]
        events = file[_choose("tree", trees, tree, notes)]
        branches = {}
        for name, branch in events.items():
            if _SCALAR.fullmatch(branch.typename):
                branches[name] = branch.array(library="np")
        if others := [name for name in events.keys() if name not in branches]:  # noqa: SIM118 (not a dict)
            notes.append(f"Left out the branches that are not one number an event: {quoted(others)}.")
        return Sheet(list(branches), list(branches.values()), range(1, events.num_entries + 1), notes)
