"""From options to a table."""

import sys
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from lawsmith.errors import LawsmithError
from lawsmith.tables import parse_units_option, read_table


def read_frame(options: Namespace) -> Any:
    if options.table == "-" and sys.stdin.isatty():
        raise LawsmithError("the table - is standard input, but nothing is piped in")
    reading = {name: getattr(options, name) for name in ("sheet", "sep", "decimal", "header", "names")}
    return read_table(options.table, **reading)


def given_units(options: Namespace, frame: Any, earlier: Iterable[Any] = ()) -> dict[str, str]:
    """Those of --units; and, for a column that still has none, the unit that it had in `earlier` results."""
    given = parse_units_option(",".join(options.units or ()))
    saved = {name: unit for result in earlier for name, unit in result.units.items() if "*" not in given}
    return {name: saved[name] for name in frame if name in saved and name not in frame.attrs["units"]} | given
