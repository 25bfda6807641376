"""Columns that are the error bars of others, known by name and, where that is doubtful, by their values."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.errors import LawsmithError
from lawsmith.tables.names import split_header
from lawsmith.tables.table import Table
from lawsmith.wording import quoted

UNDO = "--bars none, or bars=None, undoes this."
_WORD = r"(?i:err(?:or)?s?|unc(?:ert(?:ainty)?)?|std_?err|std_?dev|stdev|std|sd|sem|se)"
_SUFFIXED = re.compile(
    r"(.+?)[_ .](?i:err|unc(?:ert(?:ainty)?)?|std_?err)"
)  # bars, even with no column of theirs
# Each name's pattern, and the largest that such a bar can typically be, in its column's standard deviations.
_NAMES = [
    (_SUFFIXED, np.inf),
    (re.compile(rf"(.+?)[_ .]?{_WORD}|(.+?)[_ .](?:sigma|sig|σ|e)"), 1.0),
    (
        re.compile(
            rf"(?:{_WORD}|sigma|sig|σ|e|u)[_ .](.+)|(?:σ|sigma|err|±) ?(.+)|(?:u|σ|sigma|err)\((.+)\)"
        ),
        1.0,
    ),
]
_BARE = re.compile(rf"{_WORD}|±|\+/-")  # of the column before it
_REPEAT_COUNTS = ("n", "N")  # which may stand between the two
_DIFFERENCE = re.compile(r"(?:d|[Δ∆δ]|(?i:delta))[_ ]?(.+)")  # as often a real quantity, as in Q = m c dT
_SMALL = 0.25  # such a bar, in its column's standard deviations
_FOLLOWS = 0.95  # the correlation of a bar that was worked out from its column
_TELLING = 10.0  # Fisher's F, past which a column tells something of the target
_ROWS = 4096  # enough to tell


def bar_columns(table: Table, candidates: Sequence[str], target: str | None) -> dict[str, str | None]:
    """Those of the candidates that are bars, each with its column; None if that is not in the table."""
    stems, found = {_stem(name, table): name for name in table.names}, dict[str, str | None]()
    for name in candidates:
        if table.column(name).min() < 0:
            continue
        stem = _stem(name, table)
        named = [(stems.get(_inner(pattern, stem)), limit) for pattern, limit in _NAMES]
        named += [(_before(table, name), _SMALL)] if _BARE.fullmatch(stem) else []
        if owner := next((of for of, limit in named if of and _is_small(table, name, of, limit)), None):
            found[name] = owner
        elif _SUFFIXED.fullmatch(stem) and not named[0][0]:
            found[name] = None
    differences = {name: stems.get(_inner(_DIFFERENCE, _stem(name, table))) for name in candidates}
    doubtful = {name: owner for name, owner in differences.items() if owner and name not in found}
    for name, owner in doubtful.items():
        others = [other for other in candidates if other not in (*found, *doubtful, target)]
        if _behaves_as_bars(table, name, owner, others, target):
            found[name] = owner
    return found


def without_bars(table: Table) -> Table:
    """For a search that has no use for them, and must not take them for quantities."""
    if not (bars := bar_columns(table, table.names, None)):
        return table
    names = [name for name in table.names if name not in bars]
    return replace(
        table,
        names=names,
        values=np.array([table.column(name) for name in names]),
        units={name: unit for name, unit in table.units.items() if name not in bars},
        notes=[*table.notes, f"Left out {quoted(list(bars))}, as error bars. {UNDO}"],
    )


def bars_in(table: Table, name: str, owner: str) -> Floats:
    """That column, in its owner's unit."""
    return table.as_bars(name, table.column(name), table.units.get(name), owner)


def _stem(name: str, table: Table) -> str:
    header = split_header(name)
    return header.without_unit if name in table.units and not header.attached else name.strip()


def _before(table: Table, name: str) -> str | None:
    """The quantity that a bare `sd` follows. After the last input, that was a target since taken out.

    Even steps are settings, which have no bars, so after those it belongs to the next column.
    """
    names = [each for each in table.names if each not in _REPEAT_COUNTS or each in table.apart]
    place = names.index(name)
    if table.apart and table.apart == tuple(names[place + 1 :]):
        return table.apart[0]
    if 0 < place < len(names) - 1 and _is_stepped(table.column(names[place - 1])):
        return names[place + 1]
    return names[place - 1] if place else None


def _is_stepped(column: Floats) -> bool:
    steps = np.diff(np.unique(column[:_ROWS]))
    return len(steps) > 2 and np.allclose(steps, steps[0], rtol=1e-9, atol=0)


def _inner(pattern: re.Pattern[str], stem: str) -> str:
    match = pattern.fullmatch(stem)
    return next(filter(None, match.groups())) if match else ""


def _is_small(table: Table, name: str, owner: str, limit: float) -> bool:
    """And in a unit that suits."""
    try:
        bars = bars_in(table, name, owner)
    except LawsmithError:
        return False
    return limit == np.inf or bool(0 < np.median(bars) < limit * table.column(owner).std())


def _behaves_as_bars(table: Table, name: str, owner: str, others: Sequence[str], target: str | None) -> bool:
    """Small, no step between rows, and either made from its column or of no use in explaining the target."""
    if table.column(name).min() < 0 or not _is_small(table, name, owner, _SMALL):
        return False
    bars, values = bars_in(table, name, owner)[:_ROWS], table.column(owner)[:_ROWS]
    steps = np.abs(np.diff(values))
    if any(np.mean(np.isclose(steps, part, rtol=0.02, atol=0)) > 0.8 for part in (bars[1:], bars[:-1])):
        return False
    if not np.ptp(bars) or np.corrcoef(bars, np.abs(values))[0, 1] > _FOLLOWS:
        return True
    if target is None:
        return False
    y, extra, *inputs = (_standard(table.column(each)[:_ROWS]) for each in (target, name, *others))
    terms = [np.ones(len(y)), *inputs, *(np.square(line) for line in inputs)]
    without, including = (_left(lines, y) for lines in (terms, [*terms, extra]))
    spare = len(y) - len(terms) - 1
    return spare > 1 and (without - including) * spare < _TELLING * including


def _standard(column: Floats) -> Floats:
    """In logarithms, if it has them: laws are mostly products."""
    column = np.log(column) if column.min() > 0 else column
    return (column - column.mean()) / (column.std() or 1.0)


def _left(terms: Sequence[Floats], y: Floats) -> float:
    design = np.transpose(terms)
    return float(np.square(y - design @ np.linalg.lstsq(design, y)[0]).sum())
