"""The implicit job: find every law f(x) = 0 in a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from lawsmith.archives.laws import Finding, LawArchive
from lawsmith.arrays import Floats
from lawsmith.engine.budget import Budget
from lawsmith.engine.loop import Engine
from lawsmith.engine.settings import Settings
from lawsmith.engine.workers import Workers
from lawsmith.errors import LawsmithError, unknown
from lawsmith.expressions.tree import Node
from lawsmith.jobs.knowledge import read_guess, unnamed, widened
from lawsmith.jobs.setup import Progress, Watcher, frame_of, listed, over_columns, space_of
from lawsmith.model.laws.cloud import CLOUD_ROWS, Cloud
from lawsmith.model.rounding import input_steps
from lawsmith.model.sample import SAMPLE_ROWS, distinct_rows, sample_rows
from lawsmith.model.space import Space
from lawsmith.plans.laws.plan import new_law_context, search_laws
from lawsmith.plans.laws.rounds import default_rounds
from lawsmith.results.equation import APPROXIMATE
from lawsmith.results.law import Discovery, Law
from lawsmith.results.law_assessment import LawAssessor
from lawsmith.tables import Table

FEWEST_ROWS = 5
_FEW_ROWS = 12  # below which only a short and close law can be told from chance
_ROW_WORK = 4e-7  # seconds, to fit a law on one row of the table


def find_laws(
    table: Table, settings: Settings, *, earlier: Discovery | None = None, watch: Watcher | None = None
) -> Discovery:
    """Search all the table's columns for independent laws, going on from `earlier`.

    Ctrl-C ends the search, and the best so far is returned.
    """
    budget = Budget(settings)
    with np.errstate(all="ignore"):
        if table.labels:
            from lawsmith.jobs.law_runs import LawRuns

            return LawRuns(
                table, settings, partial(find_laws, earlier=earlier, watch=watch), find_laws
            ).solve()
        return _Discovery(table, settings, earlier, budget).solve(watch)


class _Discovery:
    def __init__(self, table: Table, settings: Settings, earlier: Discovery | None, budget: Budget) -> None:
        if settings.template or settings.loss != "auto":
            raise LawsmithError("a template or a loss needs a target column, and implicit laws have none")
        self.table, self.settings, self.method = table, settings, _method(settings.method)
        self.budget = budget
        self.frame, X = frame_of(table, table.names, None, settings)
        lows, highs = table.values.min(axis=1).tolist(), table.values.max(axis=1).tolist()
        self.ranges = dict(zip(table.names, zip(lows, highs, strict=True), strict=True))
        self.X, places = self.frame.to_coherent(X), distinct_rows(table.values)[0]
        self._check(len(places))
        self.seed = settings.seed + (1 + len(earlier.laws) if earlier else 0)
        distinct = X if len(places) == X.shape[1] else X[:, places]
        places = places[sample_rows(distinct, np.random.default_rng(self.seed), CLOUD_ROWS)]
        space = space_of(self.frame, self.X, settings)
        self.starts = self._starts(space, earlier.laws if earlier else ())
        cloud = Cloud(widened(space, self.starts), self.X[:, places], places, self._steps(X[:, places]))
        self.archive = LawArchive(cloud, budget)

    def solve(self, watch: Watcher | None) -> Discovery:
        archive, budget = self.archive, self.budget

        def between_rounds() -> None:
            self._reserve()
            if watch:
                watch(Progress(budget.share_spent, self._summary, self._so_far))

        self._reserve()
        context = new_law_context(archive, replace(self.settings, seed=self.seed))
        rounds = self.method.law_rounds(context) if self.method else default_rounds(context)
        with Workers(archive.cloud, self.settings) as workers:
            engine = Engine(workers, budget, between_rounds)
            stopped = search_laws(engine, context, self.starts, rounds, refines=not self.method)
        found = self._result(
            archive.accepted, stopped, 0 if stopped == "interrupted" else self._rows_in_time()
        )
        return replace(found, notes=(*found.notes, *engine.notes()))

    def _reserve(self) -> None:
        """Keep back the time to polish the candidates, and to fit every form on all rows."""
        if self.settings.seconds is not None:
            waiting = self.archive.candidates()
            likely = [finding for finding in waiting if not self.archive.is_too_rough(finding.law)]
            fits = _ROW_WORK * self.X.shape[1] * _count_forms(self.archive.accepted + likely)
            needed = 2 * sum(finding.polishing_work for finding in waiting) + fits
            self.budget.reserve = min(needed, self.settings.seconds / 2)

    def _rows_in_time(self) -> float:
        """For the final fits."""
        if self.settings.seconds is None:
            return np.inf
        return (
            (self.settings.seconds - self.budget.elapsed)
            / _ROW_WORK
            / (_count_forms(self.archive.accepted) or 1)
        )

    def _so_far(self) -> Discovery:
        return self._result([*self.archive.accepted, *self.archive.candidates()], "running", 0)

    def _summary(self) -> str:
        return "; ".join(map(str, self._so_far().laws)) or "no law yet"

    def _result(self, findings: list[Finding], stopped: str, most_rows: float) -> Discovery:
        table, count = self.table, self.X.shape[1]
        stride = int(np.ceil(count / max(most_rows, SAMPLE_ROWS))) or 1
        assessor = LawAssessor(self.frame, self.X[:, ::stride], self.archive, table.units, self.ranges)
        assessed = [assessor.law(finding.law) for finding in findings]
        as_read = partial(replace, readings=table.readings)
        laws = tuple(as_read(law) for law, _ in assessed)
        rivals = tuple(
            tuple(as_read(assessor.law(rival)[0]) for rival in finding.rivals) for finding in findings
        )
        outliers = list(dict.fromkeys(row * stride for _, rows in assessed for row in rows.tolist()))
        notes = [*table.notes, *self._column_notes(), *self._notes(laws, rivals, stopped)]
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
            table.outlier_labels(outliers),
            tuple(notes),
            self.budget.elapsed,
            table.readings,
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

    def _starts(self, space: Space, earlier: Sequence[Law]) -> list[Node]:
        """The earlier laws and the guesses, which may be meant in coherent units or in the columns' own."""
        texts = listed(self.settings.guesses or None)
        guesses = [unnamed(read_guess(_left_side(text), self.frame, space).tree) for text in texts]
        written = [*guesses, *(over_columns(law, self.frame, "a column") for law in earlier)]
        return list(dict.fromkeys([*guesses, *map(self.frame.simplified_inward, written)]))

    def _steps(self, X: Floats) -> Floats:
        steps = np.zeros(X.shape)
        for column in range(len(self.table.names)):
            steps[column] = input_steps(X[column]) * self.frame.conversions[column].factor
        return steps

    def _column_notes(self) -> Iterator[str]:
        for name, levels, column in zip(
            self.table.names, self.archive.cloud.levels, self.table.values, strict=False
        ):
            low, high = self.ranges[name]
            if low == high:
                yield f"Column {name!r} is constant, at {low:.10g}."
            elif levels == 2 and ((column == low) | (column == high)).all():
                yield f"Column {name!r} takes only two values, {low:.10g} and {high:.10g}."

    def _notes(self, laws: Sequence[Law], rivals: Sequence[Sequence[Law]], stopped: str) -> Iterator[str]:
        if not laws:
            where = "in these columns" if stopped == "converged" else "before the search stopped"
            yield f"No law was found {where}."
        if self.archive.cloud.count < _FEW_ROWS:
            yield "With so few distinct rows, only a short law that fits closely can be told from chance."
        if any(
            others and others[0].probability > law.probability / 4
            for law, others in zip(laws, rivals, strict=True)
        ):
            yield "Other forms fit about as well, and these rows cannot tell which is right."
        if any(law.verdict == APPROXIMATE for law in laws):
            yield "An approximate law leaves a pattern in the rows: it may only stand in for the true one."


def _count_forms(findings: list[Finding]) -> int:
    return sum(1 + len(finding.rivals) for finding in findings)


def _left_side(text: Any) -> Any:
    """A guess may be an equation."""
    if not isinstance(text, str) or text.count("=") != 1:
        return text
    left, right = text.split("=")
    return left if right.strip() == "0" else f"{left.strip()} - ({right.strip()})"


def _method(method: Any) -> Any:
    """A method is any object with `law_rounds(context)`."""
    if not isinstance(method, str):
        if not hasattr(method, "law_rounds"):
            raise LawsmithError(f"for laws, method must be 'auto', 'milp' or a MILP object, not {method!r}")
        return method
    if method not in ("auto", "milp"):
        raise unknown("method for laws", method, ["auto", "milp"])
    return None if method == "auto" else import_module("lawsmith.plans.milp.method").MILP()
