"""What `fit` and `laws` share: their settings, and seeing that nothing is lost."""

import re
import signal
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from lawsmith.cli.console import note
from lawsmith.cli.display import show, show_json
from lawsmith.cli.progress import progress_line
from lawsmith.errors import LawsmithError
from lawsmith.files import check_outputs
from lawsmith.jobs.setup import Progress, Watcher
from lawsmith.results.saving import save
from lawsmith.search.settings import Settings
from lawsmith.tables import Table, find_column, split_list
from lawsmith.wording import quoted

_FIRST_CHECKPOINT, _CHECKPOINT_EVERY = 2.0, 15.0  # seconds
_CONNECT_SECONDS = 10
_SETTINGS = {"guess": "guesses", "jobs": "n_jobs"} | {
    name: name
    for name in "constants natural_units operators max_size loss effort seconds method template seed".split()  # noqa: SIM905
}


@contextmanager
def prepared(options: Namespace) -> Iterator[Settings]:
    """The settings, with a cluster if one is asked for. Mistakes show here, before the table is read."""
    check_outputs({"--save": options.save, "--report": options.report}, {"the table": options.table})
    check_outputs({"--report": options.report}, {"the model": options.resume})
    given = {setting: getattr(options, name, None) for name, setting in _SETTINGS.items()}
    given |= {"known": _known(options.known or ()), "nesting": _nesting(options.nesting or "")}
    settings = Settings(**{name: value for name, value in given.items() if value is not None})
    with ExitStack() as exits:
        if options.scheduler:
            settings = replace(settings, executor=exits.enter_context(_client(options.scheduler)))
        if threading.current_thread() is threading.main_thread():
            # A batch system ends a job with SIGTERM. Like Ctrl-C, that should keep the best so far.
            before = signal.signal(signal.SIGTERM, signal.default_int_handler)
            exits.callback(signal.signal, signal.SIGTERM, before)
        yield settings


def column_list(values: Sequence[str] | None, frame: Any) -> list[str]:
    """The names in a repeatable, comma-separated option. A column's own name may hold a comma."""
    return [name for value in values or () for name in ([value] if value in frame else split_list(value))]


def ignored_columns(
    options: Namespace, frame: Any, earlier: Sequence[Any], needed: Sequence[str]
) -> list[str]:
    """Those of --ignore. Without it, a resumed search leaves out what the earlier one did."""
    if options.ignore is not None or not earlier:
        return column_list(options.ignore, frame)
    used = {*needed, *(name for result in earlier for name in result.ranges)}
    if unused := [name for name in frame if name not in used]:
        note(f"Left out {quoted(unused)}, as the earlier search did (--ignore changes this).")
    return unused


def numeric_columns(values: Sequence[str] | None, frame: Any) -> list[str]:
    return [find_column(name, list(frame), frame.attrs["text"]) for name in column_list(values, frame)]


@contextmanager
def watching(path: str | None, with_others: Callable[[Any], Sequence[Any]]) -> Iterator[Watcher]:
    """Shows progress, and checkpoints to `path` the results that `with_others` makes of the one so far."""
    due = time.monotonic() + _FIRST_CHECKPOINT

    def watch(progress: Progress) -> None:
        nonlocal due
        display(progress)
        if path and time.monotonic() > due:
            try:
                save(with_others(progress.result()), path)
            except LawsmithError as error:  # a full disk is no reason to lose the search too
                note(f"No checkpoint was made: {error}")
            due = time.monotonic() + _CHECKPOINT_EVERY

    with progress_line() as display:
        yield watch


def deliver(
    results: Sequence[Any],
    table: Table,
    options: Namespace,
    kept: Sequence[Any] = (),
    sigmas: Sequence[Any] = (),
) -> None:
    """Save, print and report, each even if another fails. `kept` are saved too, but are not news."""
    with ExitStack() as steps:  # in reverse order
        if options.report:
            steps.callback(_report, results, table, options, sigmas)
        steps.callback(show_json if options.json else show, results, table)
        if options.save:
            save([*results, *kept], options.save)
    if options.save and sys.stderr.isatty():
        note(f"Saved in {options.save}.")


def _report(results: Sequence[Any], table: Table, options: Namespace, sigmas: Sequence[Any]) -> None:
    from lawsmith.report.page import write_report

    write_report(options.report, results, table, source=_source(options), command=options.line, sigmas=sigmas)
    note(f"The report is in {options.report}.")


def _source(options: Namespace) -> str:
    return "standard input" if options.table == "-" else Path(options.table).name


def _known(values: Sequence[str]) -> dict[str, str]:
    pairs = (item.partition("=") for value in values for item in split_list(value))
    return {name.strip(): given for name, _, given in pairs}


def _nesting(text: str) -> dict[str, dict[str, int]]:
    limits: dict[str, dict[str, int]] = {}
    for item in split_list(text):
        if not (match := re.fullmatch(r"([^:\s]+)\s*:\s*([^=\s]+)\s*=\s*(\d{1,3})", item)):
            raise LawsmithError(
                f"cannot read {item!r} in --nesting; write outer:inner=depth, as in sin:cos=0"
            )
        limits.setdefault(match[1], {})[match[2]] = int(match[3])
    return limits


def _client(address: str) -> Any:
    try:
        from distributed import Client
        from distributed.comm import get_address_host_port
    except ImportError:
        raise LawsmithError("--scheduler needs Dask: pip install 'lawsmith[dask]'") from None
    try:
        get_address_host_port(address)  # a Client with a malformed address hangs when it closes
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise LawsmithError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    if not client.nthreads():
        note("The cluster has no workers yet; the search starts when one joins.")
    return client
