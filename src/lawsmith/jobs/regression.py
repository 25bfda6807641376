"""The explicit job: find y = f(x) in a table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import chain, takewhile
from typing import Any

import numpy as np

from lawsmith.archives.formulas import FormulaArchive
from lawsmith.archives.pareto import ParetoFront
from lawsmith.arrays import Floats, Ints
from lawsmith.contexts.formula import Context
from lawsmith.engine.budget import Budget
from lawsmith.engine.loop import Engine
from lawsmith.engine.plan import Round
from lawsmith.engine.settings import Settings
from lawsmith.engine.workers import Workers
from lawsmith.errors import LawsmithError, unknown
from lawsmith.expressions.cases import has_cases
from lawsmith.expressions.tree import Node, var
from lawsmith.jobs.answer import answer, summary
from lawsmith.jobs.knowledge import unnamed
from lawsmith.jobs.measurement import Measurement, true_inputs
from lawsmith.jobs.question import Question
from lawsmith.jobs.setup import Progress, Watcher
from lawsmith.jobs.shapes import contradictions
from lawsmith.model.candidate import Candidate, measure
from lawsmith.model.data import Data
from lawsmith.model.fit import CLOSE, predict
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.model.sample import SAMPLE_ROWS, sample_rows
from lawsmith.plans.formula.final_fit import final_fit
from lawsmith.plans.formula.plan import new_context, search_formula
from lawsmith.plans.formula.rounds import default_rounds, template_rounds
from lawsmith.proposers.given import guesses
from lawsmith.results.equation import APPROXIMATE
from lawsmith.results.formula import Fit
from lawsmith.tables import Table
from lawsmith.wording import quoted

# A method is any object with `rounds(context)`, which yields each round's tasks.
_METHODS = {
    "dcsr": ("lawsmith.plans.dcsr", "DCSR"),
    "milp": ("lawsmith.plans.milp.method", "MILP"),
}
# Kept back for the final fit: always, for each row, and for each node of the best formula on each row.
_SETTLING_SECONDS, _ROW_SECONDS, _NODE_ROW_SECONDS = 0.25, 1.5e-7, 6e-9
_OFFERED, _BROKEN = 15, 4  # of a part's best formulas, and of its best with breaks, beside its front
_SECOND_LOOKS = 2  # at a large table, for rows of a kind that the sample lacked
_FAR = 3.0  # times the sample's worst error: a row missed by more is of such a kind
_MOST_ADDED = SAMPLE_ROWS // 8  # of those rows


def find_formula(
    table: Table,
    target: str,
    settings: Settings,
    *,
    inputs: Sequence[str] | None = None,
    sigma: Floats | None = None,
    x_sigma: Mapping[str, Floats] | None = None,
    weight: Floats | None = None,
    trials: Floats | None = None,
    earlier: Fit | None = None,
    watch: Watcher | None = None,
) -> Fit:
    """Search for `target` as a function of `inputs` (all other columns by default), going on from `earlier`.

    Ctrl-C ends the search, and the best so far is returned.
    """
    budget, method = Budget(settings), _method(settings.method)
    inputs = [name for name in table.names if name != target] if inputs is None else inputs
    seed = settings.seed
    if earlier:  # a resumed search must not repeat the draws of the one before
        seed += len(earlier.front) + int(1e3 * earlier.seconds) * bool(settings.seconds)
    with np.errstate(all="ignore"):
        given = Measurement(sigma, x_sigma or {}, weight, trials)
        inputs, measured = true_inputs(
            given, table, inputs, target, settings, earlier.ranges if earlier else ()
        )
        question = Question(replace(table, labels={}), inputs, target, settings, measured, earlier)
        regression = _Regression(question, method, budget, seed, watch)
        if not table.labels:
            return regression.solve()
        from lawsmith.jobs.runs import Ordinary, RunJob

        ordinary = Ordinary(regression.solve, regression.solve_part, find_formula)
        question = Question(table, inputs, target, settings, measured, earlier)
        fit = RunJob(question, ordinary, budget, seed, watch).solve()
        return replace(fit, notes=tuple(dict.fromkeys([*fit.notes, *regression.failures])))


class _Regression:
    def __init__(
        self, question: Question, method: Any, budget: Budget, seed: int, watch: Watcher | None
    ) -> None:
        self.question, self.settings, self.whole = question, question.settings, question.whole
        self.method, self.budget, self.seed, self.watch = method, budget, seed, watch
        self.failures: list[str] = []
        self._parts = 0  # that have been searched

    def solve(self, more_starts: Sequence[Node] = ()) -> Fit:
        question, rng = self.question, np.random.default_rng(self.seed)
        self._reserve(nodes=1)
        chosen = sample_rows([*self.whole.X, self.whole.y], rng)
        starts = [*self._starts(), *(() if self.settings.template else more_starts)]
        for _ in range(1 + _SECOND_LOOKS):
            sample = question.sample(chosen)
            settings = replace(self.settings, seed=self.seed)
            context = new_context(sample, question.likelihood(sample), settings, self.budget)
            archive, stopped = context.archive, self._search(context, list(dict.fromkeys(starts)))
            is_whole = sample.count == self.whole.count
            if is_whole or stopped not in ("exact", "noise") or not len(missed := self._missed(archive)):
                break
            chosen, starts = (
                rng.permutation(np.union1d(chosen, missed)),
                [candidate.tree for candidate in archive.front],
            )
        rows = sample if is_whole else self.whole
        try:
            front = self._settled(archive, rows, hurry=stopped == "interrupted")
            fit = answer(question, rows, self._found(front), archive, stopped, 0.0)
            if stopped != "interrupted":
                notes = contradictions(context, self.seed, front.best.tree, fit.best.verdict == APPROXIMATE)
                fit = replace(fit, notes=(*notes, *fit.notes))
        except KeyboardInterrupt:
            fit = answer(question, sample, archive.front, archive, "interrupted", 0.0)
        return replace(fit, seconds=self.budget.elapsed, notes=(*fit.notes, *self.failures))

    def solve_part(self, data: Data, likelihood: Likelihood | None, work: float) -> list[Candidate]:
        """A search of other rows than the table's, for about so much work. The best formulas come first."""
        self._parts, limit = self._parts + 1, self.budget.work + work
        settings = replace(self.settings, seed=self.seed + self._parts)
        context = new_context(data, likelihood or self.question.likelihood(data), settings, self.budget)
        rounds = takewhile(lambda _: self.budget.work < limit, self._rounds(context))
        with Workers(data, settings) as workers:
            search_formula(engine := Engine(workers, self.budget), context, rounds, self._is_patient)
        self.failures += engine.notes()
        front = context.archive.front
        ranked = sorted(front, key=front.rank)
        broken = [each for each in ranked if has_cases(each.tree)]  # which the search prices too dearly
        return list(dict.fromkeys([*ranked[:_OFFERED], *broken[:_BROKEN], *front.pareto_optimal()]))

    def _reserve(self, nodes: int) -> None:
        settling = _SETTLING_SECONDS + (_ROW_SECONDS + _NODE_ROW_SECONDS * nodes) * self.whole.count
        self.budget.reserve = min(settling, (self.settings.seconds or 0.0) / 2)

    def _starts(self) -> list[Node]:
        """The formulas that the search begins with."""
        question = self.question
        if self.settings.template:
            return []  # an earlier formula has no holes left to fill
        starts = [*question.earlier, *(unnamed(guess.tree) for guess in question.guesses)]
        if "mul" not in self.whole.space.language.usable and not self.method:
            starts += map(var, range(len(self.whole.X)))  # the search offers columns only with a factor
        return starts

    def _rounds(self, context: Context) -> Iterator[Round]:
        if self.settings.template:
            return template_rounds(context, self.question.template.tree, self.question.template.holes)
        return self.method.rounds(context) if self.method else default_rounds(context)

    @property
    def _is_patient(self) -> bool:
        return not self.method and (not self.settings.template or bool(self.question.template.holes))

    def _search(self, context: Context, starts: list[Node]) -> str:
        archive, rounds = context.archive, self._rounds(context)
        first = [Round(guesses(context, starts))] if starts else []
        workers = Workers(archive.data, self.settings)
        engine = Engine(workers, self.budget, partial(self._report, archive))
        try:
            with workers:
                stopped = search_formula(engine, context, chain(first, rounds), self._is_patient)
        except KeyboardInterrupt:
            if not archive.front:
                raise
            stopped = "interrupted"
        self.failures += engine.notes()
        self._found(archive.front)
        return stopped

    def _found(self, front: ParetoFront) -> ParetoFront:
        if front:
            return front
        limits = "the template" if self.settings.template else "max_size and the operators"
        cause = f"no formula was found that is finite on every row and sound in its units; check {limits}"
        if self.question.shape:
            cause = (
                f"no formula was found with the shape {quoted(self.question.shape)}; "
                f"check that it agrees with itself and with the rows, and check {limits}"
            )
        raise LawsmithError(" ".join(self.failures) or cause)

    def _report(self, archive: FormulaArchive) -> None:
        question, budget = self.question, self.budget
        if not archive.front:
            return
        self._reserve(archive.front.best.size)
        if self.watch:
            so_far = partial(
                answer, question, archive.data, archive.front, archive, "running", budget.elapsed
            )
            self.watch(Progress(budget.share_spent, partial(summary, question, archive), so_far))

    def _missed(self, archive: FormulaArchive) -> Ints:
        """Rows outside the sample that the best formula misses by far more than any inside it."""
        program, typical = self.whole.space.encode(archive.front.best.tree), np.median(np.abs(archive.data.y))

        def errors(rows: Data) -> Floats:
            return np.abs(rows.y - predict(rows, program)) / (np.abs(rows.y) + typical)

        missed = np.flatnonzero(~(errors(self.whole) <= _FAR * errors(archive.data).max() + 1e-9))
        return missed[:: 1 + len(missed) // _MOST_ADDED]

    def _settled(self, archive: FormulaArchive, rows: Data, hurry: bool) -> ParetoFront:
        for tree in self.question.earlier if self.settings.template else ():  # the search began without them
            archive.front.add(measure(archive.data, archive.likelihood, tree, CLOSE))
        given = {each.fitted(archive.data, archive.likelihood): each.typed for each in self.question.guesses}
        front = final_fit(archive, rows, self.question.likelihood, given, hurry)
        for tree in self.question.earlier:
            if (candidate := measure(rows, front.likelihood, tree, CLOSE)).bits < np.inf:  # still sound
                front.keep(candidate)
        return front


def _method(method: Any) -> Any:
    if not isinstance(method, str):
        if not hasattr(method, "rounds"):
            raise LawsmithError(
                f"method must be 'auto', 'dcsr', 'milp', or a DCSR or MILP object, not {method!r}"
            )
        return method
    if method != "auto" and method not in _METHODS:
        raise unknown("method", method, ["auto", *_METHODS])
    return None if method == "auto" else getattr(import_module(_METHODS[method][0]), _METHODS[method][1])()
