"""The third job: find the differential equations behind a time series."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lawsmith.archives.systems import SystemArchive
from lawsmith.contexts.dynamics import DynamicsContext
from lawsmith.engine.budget import Budget
from lawsmith.engine.loop import Engine
from lawsmith.engine.settings import Settings
from lawsmith.engine.workers import Workers
from lawsmith.errors import LawsmithError
from lawsmith.expressions.language import DEFAULT_OPERATORS
from lawsmith.expressions.tree import Node
from lawsmith.jobs.knowledge import read_guess, unnamed, widened
from lawsmith.jobs.series import TimeSeries, shows_motion, time_series
from lawsmith.jobs.setup import Progress, Watcher, listed, over_columns
from lawsmith.model.dynamics.series import SAMPLE_ROWS, SPARSE
from lawsmith.model.dynamics.shooting import Shooter, SystemFit
from lawsmith.model.dynamics.system import split, tree_of
from lawsmith.plans.dynamics.final_fit import final_fit, outliers, ranked_forms, relative_profiles
from lawsmith.plans.dynamics.plan import DynamicsPlan, solve_for_formula
from lawsmith.results.dynamics.assessment import SystemAssessor
from lawsmith.results.dynamics.result import Dynamics, Roles, System
from lawsmith.results.equation import APPROXIMATE
from lawsmith.results.formula import Formula
from lawsmith.tables import Table

_RIVALS = 4
_SETTLING_SECONDS, _ROW_SECONDS = 1.0, 3e-5  # kept back for the final fit


def find_dynamics(
    table: Table,
    roles: Roles,
    order: int | str,
    settings: Settings,
    *,
    earlier: Dynamics | None = None,
    watch: Watcher | None = None,
) -> Dynamics:
    """Ctrl-C ends the search, and the best so far is returned."""
    if str(order) not in ("auto", "1", "2"):
        raise LawsmithError(f"order must be 1, 2 or 'auto', not {order!r}")
    if settings.operators is None:  # drag goes as v*abs(v)
        settings = replace(settings, operators=(*DEFAULT_OPERATORS, "abs"))
    with np.errstate(all="ignore"):
        return _Job(table, roles, [1, 2] if order == "auto" else [int(order)], settings, watch).solve(earlier)


class _Job:
    def __init__(
        self, table: Table, roles: Roles, orders: list[int], settings: Settings, watch: Watcher | None
    ) -> None:
        self.table, self.roles, self.orders, self.settings, self.watch = table, roles, orders, settings, watch
        self.budget, self.failures, self.wild = Budget(settings), list[str](), np.zeros(0, int)
        self.asked = time_series(table, roles, orders, settings)
        settling = _SETTLING_SECONDS + _ROW_SECONDS * self.asked.series.count
        self.budget.reserve = min(settling, (settings.seconds or 0.0) / 2)

    def solve(self, earlier: Dynamics | None) -> Dynamics:
        """If the noise proves to be relative, or some rows to be wild, the search is made again."""
        given = _given_rates(self.asked, self.roles, listed(self.settings.guesses), earlier)
        self._allow(given)
        if not shows_motion(self.asked.series):
            return self._answer(None, "converged")
        archive, stopped = self._search(given)
        is_whole = stopped != "interrupted" and self.asked.series.count <= SAMPLE_ROWS
        if is_whole and (profiles := relative_profiles(archive)) is not None:
            self.asked = self.asked._replace(series=replace(self.asked.series, known_profiles=profiles))
            archive, stopped = self._search(given, archive.leader())
        if stopped != "interrupted" and len(wild := outliers(archive)):
            self.wild = self.asked.rows[wild]
            known, before = self.asked.series.known_profiles, self.asked.rows
            self.asked = time_series(self.table, self.roles, self.orders, self.settings, without=self.wild)
            if known is not None:
                kept = known[:, np.isin(before, self.asked.rows)]
                self.asked = self.asked._replace(series=replace(self.asked.series, known_profiles=kept))
            self._allow(given)
            archive, stopped = self._search(given, archive.leader())
        return self._answer(archive, stopped)

    def _allow(self, given: dict[tuple[int, int], list[Node]]) -> None:
        """What the user has written is allowed, whatever its operators."""
        series, trees = self.asked.series, [tree_of(rate) for rates in given.values() for rate in rates]
        spaces = {
            order: tuple(widened(space, trees) for space in each) for order, each in series.spaces.items()
        }
        self.asked = self.asked._replace(series=replace(series, spaces=spaces))

    def _search(
        self, given: dict[tuple[int, int], list[Node]], start: SystemFit | None = None
    ) -> tuple[SystemArchive, str]:
        whole = self.asked.series
        archive = SystemArchive(whole.sample(), self.orders)
        if start:
            path = archive.series.smoothed_path(start.order)
            archive.add(Shooter(archive.series, archive.evidence).fit(start.system, path))
        context = DynamicsContext(archive, self.settings, self.budget, solve_for_formula, given)
        workers = Workers(archive.series, self.settings)
        engine = Engine(workers, self.budget, partial(self._report, context))
        try:
            with workers:
                stopped = engine.run(DynamicsPlan(context))
            self.failures += engine.notes()
            return final_fit(context, whole), stopped
        except KeyboardInterrupt:
            return context.archive, "interrupted"

    def _report(self, context: DynamicsContext) -> None:
        def summary() -> str:
            leader = context.archive.leader()
            return str(
                SystemAssessor(context.archive, leader, self.asked.frames[leader.order]).system(math.nan)
            )

        if self.watch:
            self.watch(
                Progress(self.budget.share_spent, summary, lambda: self._answer(context.archive, "running"))
            )

    def _answer(self, archive: SystemArchive | None, stopped: str) -> Dynamics:
        table, roles, frames = self.table, self.roles, self.asked.frames
        names = [roles.time, *roles.states, *roles.drives]
        ranges = {name: (float(table.column(name).min()), float(table.column(name).max())) for name in names}
        forms = ranked_forms(archive) if archive else []
        result = Dynamics(
            roles,
            stopped=stopped,
            rows=len(self.asked.rows),
            runs=len(table.labels[roles.group].names) if roles.group else 1,
            units={name: unit for name, unit in table.units.items() if name in names},
            ranges=ranges,
            notes=(*table.notes, *self.asked.notes, *self._notes(archive if forms else None), *self.failures),
            outliers=table.outlier_labels(self.wild),
            readings=table.readings,
        )
        if archive and forms:
            assessors = [SystemAssessor(archive, fit, frames[fit.order]) for fit, _ in forms[: 1 + _RIVALS]]
            best, *rivals = (
                self._read(each.system(share)) for each, (_, share) in zip(assessors, forms, strict=False)
            )
            chosen, (conserved, decaying) = assessors[0], assessors[0].invariants()
            frame, path = chosen.frames[0], chosen.fit.path
            for k in range(len(roles.states), len(path)):  # the velocities
                low, high = np.array([path[k].min(), path[k].max()]) / frame.conversions[1 + k].factor
                ranges[frame.names[1 + k]] = float(low), float(high)
            result = replace(
                result,
                stopped="converged" if stopped == "noise" and chosen.verdict == APPROXIMATE else stopped,
                best=best,
                rivals=tuple(rivals),
                invariants=conserved,
                decaying=decaying,
                solution=chosen.solution(),
                noise=dict(zip(roles.states, chosen.noise(), strict=True)),
                units={name: unit for each in chosen.frames for name, unit in each.texts.items()},
            )
        return replace(result, seconds=self.budget.elapsed)

    def _read(self, system: System) -> System:
        equations = (replace(equation, readings=self.table.readings) for equation in system.equations)
        return replace(system, equations=tuple(equations))

    def _notes(self, archive: SystemArchive | None) -> Iterator[str]:
        if archive is None:
            yield (
                "No dynamics found: no equation follows these rows better than a constant does. "
                "They may be noise, or be sampled too sparsely for the motion."
            )
        elif not archive.is_explained(archive.leader()) and archive.series.interval > SPARSE:
            yield "The samples are sparse for this motion, and more frequent ones might show a better law."


def _given_rates(
    asked: TimeSeries, roles: Roles, guesses: Sequence[str], earlier: Dynamics | None
) -> dict[tuple[int, int], list[Node]]:
    """The user's guesses and an earlier result's equations, by order and state."""
    places = {
        name: (order, state) for order in asked.frames for state, name in enumerate(roles.targets(order))
    }
    given: dict[tuple[int, int], list[Node]] = {}
    equations: list[str | Formula] = [*guesses, *(earlier.best.equations if earlier else ())]
    for equation in equations:
        target = equation.partition("=")[0].strip(" `") if isinstance(equation, str) else equation.target
        if target not in places:
            raise LawsmithError(
                f"a guess or an earlier equation must be for one of {', '.join(places)}, "
                f'as in "{next(iter(places))} = -k*{roles.states[0]}"; this one is for {target!r}'
            )
        order, state = places[target]
        frame, space = asked.frames[order][state], asked.series.spaces[order][state]
        if isinstance(equation, str):
            tree = unnamed(read_guess(equation.partition("=")[2], frame, space).tree)
        else:
            tree = over_columns(equation, frame, "in use")
        given.setdefault((order, state), []).append(split(frame.inward(tree), space))
    return given
