"""A table as runs in time: checked, in order and in coherent units."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.dimensions.units import parse_unit
from lawsmith.engine.settings import LARGEST_SIZE, Settings
from lawsmith.errors import LawsmithError
from lawsmith.expressions.language import expand
from lawsmith.expressions.operators import OPERATORS
from lawsmith.expressions.tree import ONE, constants, num, with_constants
from lawsmith.jobs.setup import frame_of, space_of
from lawsmith.model.dynamics.series import Series
from lawsmith.model.dynamics.shooting import Evidence, Shooter
from lawsmith.model.dynamics.system import rate_of, system_of
from lawsmith.model.residuals import ranks
from lawsmith.results.dynamics.result import Dynamics, Roles
from lawsmith.results.frame import Frame
from lawsmith.tables import Table, find_column
from lawsmith.tables.bar_columns import bar_columns
from lawsmith.tables.names import numbers_rows
from lawsmith.tables.time_columns import is_time
from lawsmith.wording import counted, quoted

FEWEST_ROWS, _FEWEST_IN_A_RUN = 8, 4
MOST_STATES = 12
_FOLLOWED_ROWS = 3000
_VISIBLE = 0.1  # of a state's scale: a solution that strays further is cut into segments
_EVERY_OPERATOR = [name for name, operator in OPERATORS.items() if operator.bits and operator.arity < 3]
_BELOW_ZERO = 0.06  # of its largest value
_GAP = 10.0  # times the usual interval: a run is taken up afresh after a longer one
_SELDOM, _JUMP = 0.2, 0.2  # a switch changes in under this share of the rows, by over this share of its range
_LAGS, _SIGNIFICANT = 8, 3.7  # standard errors of an autocorrelation
_SMOOTH = 0.4  # the correlation between successive rows, above which even a short table shows motion


class TimeSeries(NamedTuple):
    series: Series
    frames: Mapping[int, Sequence[Frame]]  # by order, for each state's equation
    rows: Ints  # where each of the series' rows stands in the table
    notes: list[str]


def roles_in(table: Table, time: str | None, inputs: Sequence[str]) -> Roles:
    """Every column with no other part is a state, unless it holds error bars or numbers the rows."""
    times = [name for name in table.names if is_time(table, name)]
    if time is None and len(times) != 1:
        raise LawsmithError(f"say which column is the time: {quoted(table.names)}")
    time = times[0] if time is None else find_column(time, table.names)
    inputs = list(dict.fromkeys(find_column(name, table.names) for name in inputs))
    others = [name for name in table.names if name not in (time, table.group, *inputs)]
    if bars := list(bar_columns(table, others, None)):
        table.notes.append(f"Left out {quoted(bars)}, as error bars; the noise is read from the states.")
    if counters := [name for name in others if numbers_rows(name, table.column(name))]:
        table.notes.append(f"Left out {quoted(counters)}, as numbering the rows.")
    states = tuple(name for name in others if name not in (*bars, *counters))
    roles = Roles(time, states, tuple(inputs), table.group or None)
    _check_roles(table, roles)
    return roles


def time_series(
    table: Table, roles: Roles, orders: Sequence[int], settings: Settings, without: Sequence[int] | Ints = ()
) -> TimeSeries:
    """`without` are rows to leave out."""
    rows, bounds, notes = _ordered(table, roles, without)
    extended = _with_derivatives(table, roles, rows)
    derived = {
        name: {state: 1, roles.time: -order}
        for order in (1, 2)
        for state, name in zip(roles.states, roles.targets(order), strict=True)
        if name not in extended.units
    }
    frames, spaces = {}, {}
    for order in sorted({1, *orders}):
        columns = roles.columns(order)
        made = [frame_of(extended, columns, target, settings) for target in roles.targets(order)]
        frames[order] = [replace(frame, derived=derived) for frame, _ in made]
        X = frames[order][0].to_coherent(made[0][1])
        # Noise takes an amount that has run out a little below zero.
        positive = frozenset(np.flatnonzero(X.min(axis=1) >= -_BELOW_ZERO * X.max(axis=1)).tolist())
        spaces[order] = tuple(
            replace(space_of(frame, X, settings), positive=positive) for frame in frames[order]
        )
    count = len(roles.states)
    series = Series(
        X[0], X[1 : 1 + count], X[1 + order * count :], bounds, spaces, roles.time in roles.inputs
    )
    for name, values in zip(roles.states, series.values, strict=True):
        if not any(np.ptp(values[start:stop]) for start, stop in pairwise(bounds)):
            raise LawsmithError(
                f"the state {name!r} never changes within a run; if it is a setting, list it among the "
                "inputs, or else leave it out"
            )
        changes = np.abs(np.delete(np.diff(values), bounds[1:-1] - 1))
        if np.mean(changes > 0) < _SELDOM and np.median(changes[changes > 0]) > _JUMP * np.ptp(values):
            raise LawsmithError(
                f"the state {name!r} only jumps between steady values; if it is a switch or a setting, "
                "list it among the inputs, or else leave it out"
            )
    return TimeSeries(series, frames, rows, notes)


@np.errstate(all="ignore")
def followed(result: Dynamics, table: Table) -> tuple[TimeSeries, Ints, Floats]:
    """A table's first rows, in its own units; the longest segments that the equations follow; their path.

    Only the initial values are fitted.
    """
    roles, order = result.roles, result.best.order
    wild = np.flatnonzero(np.isin(np.asarray(table.row_labels), result.outliers))
    plain = replace(table, units={})
    asked = time_series(
        plain, roles, [order], Settings(operators=_EVERY_OPERATOR, max_size=LARGEST_SIZE), wild
    )
    series = asked.series.head(_FOLLOWED_ROWS)
    frozen = (expand(equation.numeric_tree) for equation in result.best.equations)
    system = system_of(
        rate_of([(ONE, with_constants(tree, (num(leaf.value) for leaf in constants(tree))))])
        for tree in frozen
    )
    path, bounds, spreads = series.smoothed_path(order), series.segments(), None
    for joined in (1, 2, 4, 8, 16, series.count):
        evidence = Evidence(series.segments(joined), np.ones(len(roles.states)))
        fit = Shooter(series, evidence).fit(system, path)
        spreads = fit.spreads if spreads is None else spreads
        if fit.bits == np.inf and joined == 1:
            raise LawsmithError("the equations cannot be solved from these rows, so there is nothing to plot")
        if fit.bits == np.inf or (fit.spreads > np.maximum(2 * spreads, _VISIBLE)).any():
            break
        path, bounds = fit.path, evidence.bounds
    return asked._replace(series=series, rows=asked.rows[: series.count]), bounds, path


def shows_motion(series: Series) -> bool:
    """Whether successive samples resemble each other. If they do not, but are no noise either, it raises."""
    # By ranks, or the first rows of a quick decay would pass for outliers.
    centred = np.hstack([ranks(series.values[:, a:b]) for a, b in pairwise(series.bounds)])
    centred /= np.linalg.norm(centred, axis=1, keepdims=True)
    lags = range(1, min(_LAGS, series.count // 2) + 1)
    correlations = np.array([(centred[:, lag:] * centred[:, :-lag]).sum(axis=1) for lag in lags])
    chance = _SIGNIFICANT / np.sqrt(series.count)
    if correlations[0].max() > min(chance, _SMOOTH):
        return True
    # Taking out a run's mean leaves its rows slightly anticorrelated.
    if np.abs(correlations + (len(series.bounds) - 1) / series.count).max() > chance:
        raise LawsmithError(
            "the samples are too sparse for the motion: the states swing back within two or three rows; "
            "measure at least six times in each cycle"
        )
    return False


def _check_roles(table: Table, roles: Roles) -> None:
    if not roles.states:
        raise LawsmithError(f"no column is left to be a state, beside {quoted(table.names)}")
    if len(roles.states) > MOST_STATES:
        raise LawsmithError(
            f"a system may have {MOST_STATES} states, and this table has {len(roles.states)}; "
            "leave some columns out, or list them among the inputs"
        )
    derivatives = [*roles.targets(1), *roles.targets(2)]
    if clash := [name for name in derivatives if name in table.names]:
        raise LawsmithError(f"{clash[0]!r} is the name of a derivative; rename that column, or leave it out")


def _ordered(table: Table, roles: Roles, without: Sequence[int] | Ints) -> tuple[Ints, Ints, list[str]]:
    """The rows by run and time, and the bounds of the stretches without a gap."""
    time = table.column(roles.time)
    run = table.labels[roles.group].codes if roles.group in table.labels else np.zeros(len(time))
    if len(unlabelled := np.flatnonzero(run < 0)):
        raise LawsmithError(
            f"row {np.asarray(table.row_labels)[unlabelled[0]]} has no {roles.group!r}, so its run is unknown"
        )
    rows = np.lexsort([time, run])
    rows = rows[~np.isin(rows, without)]
    time, is_first = time[rows], np.diff(run[rows], prepend=np.nan) != 0
    if len(repeats := np.flatnonzero((np.diff(time) == 0) & ~is_first[1:])):
        first, second = np.asarray(table.row_labels)[rows[repeats[0] : repeats[0] + 2]]
        advice = (
            " of one run" if roles.group else "; if there are several runs, name their column as the group"
        )
        raise LawsmithError(
            f"the time {time[repeats[0]]:.10g} is repeated, in rows {first} and {second}{advice}"
        )
    for start, stop in pairwise([*np.flatnonzero(is_first), len(time)]):
        if len(steps := np.diff(time[start:stop])) > 2:
            beside = np.minimum(np.append(steps[1:], np.inf), np.append(np.inf, steps[:-1]))
            is_first[start + 1 : stop] = steps > _GAP * np.maximum(np.median(steps), beside)
    lengths = np.diff(np.flatnonzero(is_first), append=len(time))
    usable = lengths >= _FEWEST_IN_A_RUN
    if lengths[usable].sum() < FEWEST_ROWS:
        raise LawsmithError(
            f"too few rows: {FEWEST_ROWS} are needed, in runs of at least {_FEWEST_IN_A_RUN}, and there are "
            f"{lengths[usable].sum() if usable.any() or roles.group else len(time)} such"
        )
    short = counted(int(lengths[~usable].sum()), "row")
    notes = [f"Left out {short}, in runs or between gaps with fewer than {_FEWEST_IN_A_RUN}."] * (
        not usable.all()
    )
    return rows[np.repeat(usable, lengths)], np.cumsum([0, *lengths[usable]]), notes


def _with_derivatives(table: Table, roles: Roles, rows: Ints) -> Table:
    """With columns for the derivatives' names and units. Their values say only that they may be negative."""
    names, units = [*table.names, *roles.targets(1), *roles.targets(2)], dict(table.units)
    for order in (1, 2) if roles.time in units else ():
        per_time = parse_unit(units[roles.time]).symbols ** -order
        for state, name in zip(roles.states, roles.targets(order), strict=True):
            if state in units:
                units[name] = str(parse_unit(units[state]).symbols * per_time) or "1"
    values: Floats = np.vstack([table.values[:, rows], np.full((2 * len(roles.states), len(rows)), -1.0)])
    return Table(names, values, units, range(len(rows)), [])
