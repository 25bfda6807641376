"""From options to a table, and to the columns that they name."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from typing import Any

from lawsmith.cli.console import note
from lawsmith.errors import LawsmithError
from lawsmith.results.runs import groups_of
from lawsmith.tables import find_column, parse_units_option, read_table, split_list
from lawsmith.tables.labels import columns_of
from lawsmith.wording import quoted


def read_frame(options: Namespace, keep_text: bool = False) -> Any:
    if options.table == "-" and sys.stdin.isatty():
        raise LawsmithError("the table - is standard input, but nothing is piped in")
    reading = {
        name: getattr(options, name) for name in ("sheet", "sep", "decimal", "header", "names", "dates")
    }
    return read_table(options.table, keep_text=keep_text, **reading)


def group_of(options: Namespace, earlier: Iterable[Any]) -> str | None:
    """That of --group. Without it, a resumed search has the runs that the earlier one had."""
    if options.group is None:
        return next(iter(groups_of(earlier)), "auto")
    return None if options.group.lower() == "none" else options.group


def given_units(options: Namespace, frame: Any, earlier: Iterable[Any] = ()) -> dict[str, str]:
    """Those of --units; and those of `earlier` results, where the file has none or the one they overrode."""
    given = parse_units_option(",".join(options.units or ()))
    if "*" in given:
        return given
    saved = {}
    for result in earlier:
        for name, unit in result.units.items():
            reading, stated = result.readings.get(name), frame.attrs["units"].get(name)
            if name in frame and (stated is None or (reading and reading.overridden == stated)):
                saved[name] = unit
    return saved | given


def _column_list(values: Sequence[str] | None, frame: Any) -> list[str]:
    """The names in a repeatable, comma-separated option. A column's own name may hold a comma."""
    return [name for value in values or () for name in ([value] if value in frame else split_list(value))]


def ignored_columns(
    options: Namespace, frame: Any, earlier: Sequence[Any], needed: Sequence[str]
) -> list[str]:
    """Those of --ignore. Without it, a resumed search leaves out what the earlier one did."""
    if options.ignore is not None or not earlier:
        return _column_list(options.ignore, frame)
    used = {*needed, *frame.attrs["bars"].values(), *(name for result in earlier for name in result.ranges)}
    used |= {*frame.attrs["text"], *groups_of(earlier), options.group}
    used |= {name for group in groups_of(earlier) for name in columns_of(group)}
    if unused := [name for name in frame if name not in used]:
        note(f"Left out {quoted(unused)}, as the earlier search did (--ignore changes this).")
    return unused


def numeric_columns(values: Sequence[str] | None, frame: Any) -> list[str]:
    numeric = [name for name in frame if name not in frame.attrs["text"]]
    return [find_column(name, numeric, frame.attrs["text"]) for name in _column_list(values, frame)]
