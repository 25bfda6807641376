"""The implicit job: find every law f(x) = 0 in a table."""

from collections.abc import Iterator
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.errors import LawsmithError, unknown
from lawsmith.expressions.tree import Node, substitute, var, variables
from lawsmith.jobs.knowledge import read_guess, widened
from lawsmith.jobs.setup import Progress, Watcher, frame_of, space_of
from lawsmith.results.equation import APPROXIMATE
from lawsmith.results.law import Discovery, Law
from lawsmith.results.law_assessment import LawAssessor
from lawsmith.search.implicit.problem import SAMPLE_ROWS, Cloud
from lawsmith.search.implicit.run import finish, follow, run
from lawsmith.search.implicit.schedule import Schedule
from lawsmith.search.implicit.state import Finding, State
from lawsmith.search.rounding import input_steps
from lawsmith.search.sample import distinct_rows, sample_rows
from lawsmith.search.settings import Settings
from lawsmith.search.workers import Budget, Workers
from lawsmith.tables import Table

FEWEST_ROWS = 5
_FEW_ROWS = 12  # below which only a short and close law can be told from chance
_SETTLING_SECONDS, _SETTLING_SECONDS_A_ROW = 0.1, 4e-7


def find_laws(
    table: Table, settings: Settings, *, earlier: Discovery | None = None, watch: Watcher | None = None
) -> Discovery:
    """Search all the table's columns for independent laws, going on from `earlier`.

    Ctrl-C ends the search, and the best so far is returned.
    """
    budget = Budget(settings)
    with np.errstate(all="ignore"):
        return _Discovery(table, settings, earlier).solve(budget, watch)


class _Discovery:
    def __init__(self, table: Table, settings: Settings, earlier: Discovery | None) -> None:
        if settings.template or settings.loss != "auto":
            raise LawsmithError("a template or a loss needs a target column, and implicit laws have none")
        self.table, self.settings, self.method = table, settings, _method(settings.method)
        self.frame, X = frame_of(table, table.names, None, settings)
        lows, highs = table.values.min(axis=1).tolist(), table.values.max(axis=1).tolist()
        self.ranges = dict(zip(table.names, zip(lows, highs, strict=True), strict=True))
        self.X, places = self.frame.to_coherent(X), distinct_rows(table.values)[0]
        self._check(len(places))
        self.seed = settings.seed + (1 + len(earlier.laws) if earlier else 0)
        distinct = X if len(places) == X.shape[1] else X[:, places]
        places = places[sample_rows(distinct, np.random.default_rng(self.seed), SAMPLE_ROWS)]
        space = space_of(self.frame, self.X, settings)
        texts = [settings.guesses] if isinstance(settings.guesses, str) else settings.guesses or []
        guesses = [read_guess(_left_side(text), self.frame, space) for text in texts]
        self.starts = [*guesses, *map(self.frame.simplified_inward, guesses)]
        self.starts += map(self._inward, earlier.laws if earlier else ())
        self.starts = list(dict.fromkeys(self.starts))
        cloud = Cloud(widened(space, self.starts), self.X[:, places], places, self._steps(X[:, places]))
        self.state = State(cloud)

    def solve(self, budget: Budget, watch: Watcher | None) -> Discovery:
        state, rows = self.state, self.X.shape[1]
        budget.reserve = min(_SETTLING_SECONDS + _SETTLING_SECONDS_A_ROW * rows, 0.5 * budget.left)

        def report() -> None:
            if watch:
                watch(
                    Progress(
                        budget.share_spent, partial(self._summary, budget), partial(self._so_far, budget)
                    )
                )

        try:
            with Workers(state.cloud, self.settings) as workers:
                schedule = Schedule(state, budget, self.settings, self.seed)
                if self.method:
                    proposals = self.method.relations(state.cloud, workers, budget, self.seed)
                    stopped = follow(schedule, workers, self.starts, proposals, report)
                else:
                    stopped = run(schedule, workers, self.starts, report)
        except KeyboardInterrupt:
            stopped = "interrupted"
        finish(state)
        # Under the clock, the final fit takes as many rows as there is time for.
        seconds = np.inf if self.settings.seconds is None else max(budget.left + budget.reserve, 0.0)
        most = SAMPLE_ROWS + seconds / _SETTLING_SECONDS_A_ROW / max(len(state.settled), 1)
        return self._result(state.settled, stopped, budget, 0 if stopped == "interrupted" else most)

    def _so_far(self, budget: Budget) -> Discovery:
        return self._result([*self.state.settled, *self.state.candidates()], "running", budget, 0)

    def _summary(self, budget: Budget) -> str:
        return "; ".join(map(str, self._so_far(budget).laws)) or "no law yet"

    def _result(self, findings: list[Finding], stopped: str, budget: Budget, most_rows: float) -> Discovery:
        table, count = self.table, self.X.shape[1]
        stride = int(np.ceil(count / max(most_rows, 4 * SAMPLE_ROWS))) or 1
        assessor = LawAssessor(self.frame, self.X[:, ::stride], self.state, table.units, self.ranges)
        assessed = [assessor.law(finding.law) for finding in findings]
        laws = tuple(law for law, _ in assessed)
        rivals = tuple(tuple(assessor.law(own)[0] for own in finding.rivals) for finding in findings)
        outliers = list(dict.fromkeys(row * stride for _, rows in assessed for row in rows.tolist()))
        notes = [*table.notes, *self._column_notes(), *self._notes(laws, any(rivals), stopped)]
        if stride > 1 and laws:
            notes.append(
                f"To save time, the constants were fitted and outliers sought on one row in {stride}."
            )
        return Discovery(
            laws,
            rivals,
            stopped,
            count,
            dict(table.units),
            self.ranges,
            tuple(np.asarray(table.row_labels)[outliers].tolist()) if outliers else (),
            tuple(notes),
            budget.elapsed,
        )

    def _check(self, distinct: int) -> None:
        varying = [name for name, (low, high) in self.ranges.items() if low < high]
        if distinct < FEWEST_ROWS and self.X.shape[1] < _FEW_ROWS:
            raise LawsmithError(
                f"too few rows to judge a law: there are {distinct} distinct ones "
                f"(n_samples={self.X.shape[1]}), and {FEWEST_ROWS} are needed"
            )
        if len(varying) < 2:
            which = f"only {varying[0]!r} does" if varying else "none does"
            raise LawsmithError(
                f"a law needs two columns that vary, and {which} (n_features={len(self.ranges)})"
            )

    def _steps(self, X: Floats) -> Floats:
        steps = np.zeros(X.shape)
        for column in range(len(self.table.names)):
            steps[column] = input_steps(X[column]) * self.frame.conversions[column].factor
        return steps

    def _inward(self, law: Law) -> Node:
        for index in variables(law.tree):
            if law.names[index] not in self.frame.names:
                raise LawsmithError(f"the earlier model uses {law.names[index]!r}, which is not a column now")
        places = {name: var(index) for index, name in enumerate(self.frame.names)}
        return self.frame.simplified_inward(
            substitute(law.tree, [places.get(name, var(0)) for name in law.names])
        )

    def _column_notes(self) -> Iterator[str]:
        for name, levels, column in zip(
            self.table.names, self.state.cloud.levels, self.table.values, strict=False
        ):
            low, high = self.ranges[name]
            if low == high:
                yield f"Column {name!r} is constant, at {low:.10g}."
            elif levels == 2 and ((column == low) | (column == high)).all():
                yield f"Column {name!r} takes only two values, {low:.10g} and {high:.10g}."

    def _notes(self, laws: tuple[Law, ...], has_rivals: bool, stopped: str) -> Iterator[str]:
        if not laws:
            yield "No law was found" + (
                " before the search stopped." if stopped != "converged" else " in these columns."
            )
        if self.state.cloud.count < _FEW_ROWS:
            yield "With so few distinct rows, only a short law that fits closely can be told from chance."
        if has_rivals:
            yield "Other forms fit about as well, and these rows cannot tell which is right."
        if any(law.verdict == APPROXIMATE for law in laws):
            yield "An approximate law leaves a pattern in the rows: it may only stand in for the true one."


def _left_side(text: Any) -> Any:
    """A guess may be an equation."""
    if not isinstance(text, str) or text.count("=") != 1:
        return text
    left, right = text.split("=")
    return left if right.strip() == "0" else f"{left.strip()} - ({right.strip()})"


def _method(method: Any) -> Any:
    """A method is any object with `relations(cloud, workers, budget, seed)`, which yields lists of trees."""
    if not isinstance(method, str):
        if not hasattr(method, "relations"):
            raise LawsmithError(f"for laws, method must be 'auto', 'milp' or a MILP object, not {method!r}")
        return method
    if method not in ("auto", "milp"):
        raise unknown("method for laws", method, ["auto", "milp"])
    return None if method == "auto" else import_module("lawsmith.search.milp.method").MILP()
