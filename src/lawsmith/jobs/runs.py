"""The explicit job on a table with labels: find one form for all runs, if the runs differ."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.engine.budget import WORK_PER_EFFORT, Budget
from lawsmith.errors import LawsmithError
from lawsmith.expressions.tree import Node, constants, size, variables, without_labels
from lawsmith.jobs.question import Question
from lawsmith.jobs.run_answer import RunAnswer, shortlist
from lawsmith.jobs.run_laws import composed, laws_of_constants
from lawsmith.jobs.run_notes import notes_on_labels
from lawsmith.jobs.setup import Progress, Watcher, over_columns
from lawsmith.model.candidate import Candidate
from lawsmith.model.data import Data
from lawsmith.model.fit import predict
from lawsmith.model.likelihoods.base import Likelihood, root_mean_square
from lawsmith.model.likelihoods.gaussian import Gaussian
from lawsmith.model.likelihoods.poisson import Poisson
from lawsmith.model.noise import FEW_ROWS, likelihood_of
from lawsmith.model.runs.hypothesis import CLOSE, Form, Hypothesis
from lawsmith.model.runs.residuals import kinship
from lawsmith.model.runs.rows import Runs
from lawsmith.model.runs.starts import with_values
from lawsmith.plans.runs.forms import form_of, forms_of
from lawsmith.plans.runs.posterior import RunPosterior
from lawsmith.plans.runs.sample import sample_of_runs
from lawsmith.plans.runs.search import RunSearch, Solver
from lawsmith.results.formula import Fit, Formula
from lawsmith.results.runs import RunFormula

_FIRST_WORK, _CONFOUNDED_WORK = 0.25, 1.5  # on all rows together; and where the runs' inputs differ too
_CONFOUNDED_SHARE, _POOLED = 0.2, 8  # of the budget, at most; and how many of those formulas are weighed
_CONFOUNDED = 0.5  # of an input's variance, that lies between the runs
_SCREENED = 3  # of the formulas for all rows together, that are tried on each column of labels
_AKIN = 3.5  # see `kinship`
_UNASKED_BITS = 1.0  # that a column must gain if the user did not name it, beside the choice of which
_SETTLING_WORK, _SETTLING_SHARE = 1.5, 0.25  # kept back for what follows the search; or that of `seconds`


class Ordinary(NamedTuple):
    """The job without runs, on whole tables and on parts."""

    fit: Callable[[Sequence[Node]], Fit]  # on all rows together, starting also from these formulas
    solve: Solver
    find: Callable[..., Fit]  # for another table


class RunJob:
    def __init__(
        self, question: Question, ordinary: Ordinary, budget: Budget, seed: int, watch: Watcher | None
    ) -> None:
        self.question, self.ordinary, self.budget, self.watch = question, ordinary, budget, watch
        self.table, self.rng = question.table, np.random.default_rng(seed)
        self.by_run: RunFormula | None = None
        self.laws: list[Formula] = []
        self._so_far: Callable[[], Fit] | None = None

    def solve(self) -> Fit:
        try:
            return self._solve()
        except KeyboardInterrupt:  # between the searches, which catch their own
            if not self._so_far:
                raise
            return self._so_far()

    def _solve(self) -> Fit:
        """The runs' differences may be plain at once, or show only beside a good formula."""
        self.budget.work += _SETTLING_WORK * min(self.question.settings.effort, 1)
        self.budget.reserve = _SETTLING_SHARE * (self.question.settings.seconds or 0.0)
        samples = {group: self._sample(group) for group in self.table.labels}
        pooled = self.ordinary.solve(next(iter(samples.values())).data, None, _FIRST_WORK)
        is_open = bool(pooled) and not pooled[0].exactness
        group = self.table.group or self._mattering(samples, pooled) if is_open else None
        plain = None
        if not group:
            self.budget.work = 0.0  # so that a column which does not matter changes nothing
            plain = self.ordinary.fit([])
            self._so_far = partial(self._noted, replace(plain, stopped="interrupted"), None)
            if plain.stopped != "interrupted" and plain.best.verdict != "exact":
                pooled = [self._candidate(formula) for formula in (plain.best, *plain.rivals)]
                group = self.table.group or self._mattering(samples, pooled)
            if not group:
                return self._noted(plain, None)
            self.budget.work = 0.0
        posterior, stopped = self._search(group, samples[group], pooled)
        answer = RunAnswer(self.question, group, self._labels(group, posterior.runs), posterior)
        self._so_far = lambda: self._noted(answer.fit("interrupted"), group)
        if self._differ(posterior):
            return self._noted(self._answer(group, posterior, stopped), group)
        if stopped == "interrupted":
            return self._noted(plain or self._answer(group, posterior, stopped), None)
        if self.laws:
            plain = self.ordinary.fit([without_labels(posterior.ranked[0].form.tree)])
        elif not plain:
            self.budget.work = 0.0
            plain = self.ordinary.fit([])
        return self._noted(plain, None)

    def _sample(self, group: str) -> Runs:
        codes = self.table.labels[group].run_codes
        data = self.question.sample(sample_of_runs(codes[self.question.whole.places], self.rng))
        return Runs.of(data, codes[data.places])

    def _labels(self, group: str, runs: Runs) -> list[str]:
        labels = self.table.labels[group]
        return [labels.names[code] for code in np.unique(labels.codes[runs.data.places]) if code >= 0]

    def _candidate(self, formula: Formula) -> Candidate:
        frame = self.question.frame
        if self.question.settings.template:
            tree = self.question.template.tree
            return Candidate(
                tree if self.question.template.holes else self._as_fitted(tree, formula), 0, 0, 0, 0
            )
        tree = frame.simplified_inward(without_labels(over_columns(formula, frame, "an input")))
        return Candidate(tree, size(tree), 0.0, len(constants(tree)), 0.0, origin=formula.origin)

    @staticmethod
    def _as_fitted(template: Node, formula: Formula) -> Node:
        return with_values(template, np.array([leaf.value for leaf in constants(formula.tree)]))

    def _posterior(self, runs: Runs) -> RunPosterior:
        return RunPosterior(runs, self.question.likelihood(runs.data), self.budget)

    def _screened(self, runs: Runs, pooled: Sequence[Candidate]) -> RunPosterior:
        """Over the best pooled formulas alone."""
        posterior = self._posterior(runs)
        posterior.add(forms_of(runs.data, pooled[:_SCREENED]))
        if posterior.ranked and runs.data.count <= FEW_ROWS:  # where one outlier can hide any difference
            posterior.read_noise(posterior.ranked[0])
        return posterior

    def _mattering(self, samples: dict[str, Runs], pooled: Sequence[Candidate]) -> str | None:
        """The column that most seems to. This need only be a hint, since the posterior has the last word."""
        gains = {}
        for group, runs in samples.items():
            posterior, data = self._screened(runs, pooled), runs.data
            if posterior.ranked and self._gain(posterior) > 0:
                gains[group] = self._gain(posterior)
            elif kinship(runs, _least_residuals(data, pooled[:_POOLED])) > _AKIN:
                gains[group] = 0.0
        return max(gains, key=gains.__getitem__, default=None)

    def _gain(self, posterior: RunPosterior) -> float:
        """The bits by which constants that differ are more probable than any form without."""
        best = posterior.ranked[0]
        shared = posterior.weigher.reweigh(best, CLOSE, np.zeros_like(best.effects.differs))
        pooled = [each for each in (*posterior.ranked, shared) if each and not each.effects.differs.any()]
        return min((each.bits for each in pooled), default=np.inf) - best.bits

    def _differ(self, posterior: RunPosterior) -> bool:
        margin = 0.0 if self.table.group else _UNASKED_BITS + math.log2(len(self.table.labels))
        return bool(posterior.forms()[0][0].effects.differs.any()) and self._gain(posterior) > margin

    def _search(self, group: str, runs: Runs, pooled: Sequence[Candidate]) -> tuple[RunPosterior, str]:
        question, posterior = self.question, self._posterior(runs)
        if runs.data.count <= FEW_ROWS:  # an outlier must be known before any form can bend towards it
            screened = self._screened(runs, pooled).likelihood
            posterior.likelihood = posterior.likelihood if screened.outlier is None else screened
        is_free = not question.settings.template or bool(question.template.holes)
        search = RunSearch(posterior, self.ordinary.solve, lambda: self._report(group, posterior))
        try:
            if is_confounded := is_free and _are_confounded(runs):
                work = min(_CONFOUNDED_WORK, _CONFOUNDED_SHARE * self.budget.left)
                pooled = [*self.ordinary.solve(runs.data, None, work), *pooled]
            posterior.add(self._given_forms(runs), excess=1.0)
            stopped = search.run(pooled, is_free)
            posterior.budget = self._settling_budget()
            if posterior.ranked and runs.conditions:
                self._explain_constants(group, posterior)
                posterior.add(forms_of(runs.data, pooled[:_POOLED] if is_confounded else ()))
            posterior.refine()
        except KeyboardInterrupt:
            if not posterior.ranked:
                raise
            stopped = "interrupted"
        if not posterior.ranked:
            raise LawsmithError("no formula was found that has a constant to fit and is finite on every row")
        return posterior, stopped

    def _given_forms(self, runs: Runs) -> Iterator[Form]:
        """Guesses, and the formulas of an earlier search."""
        trees = [*(guess.tree for guess in self.question.guesses), *self.question.earlier]
        given = (Candidate(without_labels(tree), size(tree), 0.0, 0, 0.0, origin="given") for tree in trees)
        return filter(None, (form_of(runs.data, candidate) for candidate in given))

    def _explain_constants(self, group: str, posterior: RunPosterior) -> None:
        """Find laws for the constants of the best form that ignores the conditions, and try them in it."""
        question, runs, frame = self.question, posterior.runs, self.question.frame
        within = (
            each for each, _ in posterior.forms() if not {*runs.conditions} & {*variables(each.form.tree)}
        )
        if not (first := next(within, None)):
            return
        whole = self._on_all_rows(group, posterior, [first])
        formula = RunAnswer(question, group, self._labels(group, whole.runs), whole).formula(whole.ranked[0])
        rows = whole.runs.data.places[[members[0] for members in whole.runs.members]]
        columns = [column for column in whole.runs.conditions if column < len(frame.names)]
        if not isinstance(formula, RunFormula) or not columns:
            return
        conditions = {
            frame.names[column]: question.X[column, rows[: len(formula.runs)]] for column in columns
        }
        self.laws = list(laws_of_constants(formula, conditions, question, self.ordinary.find))
        self.by_run = formula if self.laws else None
        if self.laws and not question.settings.template:
            choices = [self.laws, *([law] for law in self.laws)]
            posterior.add((composed(formula, laws, first.form, question) for laws in choices), first)

    def _settling_budget(self) -> Budget:
        work = min(_SETTLING_WORK, self.budget.reserve or np.inf) / 2  # describing the result takes the rest
        return Budget(replace(self.question.settings, effort=work / WORK_PER_EFFORT, seconds=None))

    def _on_all_rows(self, group: str, posterior: RunPosterior, chosen: Sequence[Hypothesis]) -> RunPosterior:
        whole, codes = self.question.whole, self.table.labels[group].run_codes
        if posterior.runs.data.count == whole.count:
            return posterior.narrowed(chosen)
        data = self.question.sample(self.rng.permutation(whole.count))
        likelihood = self._likelihood_like(chosen[0].likelihood, data)
        settled = RunPosterior(Runs.of(data, codes[data.places]), likelihood, self._settling_budget())
        settled.adopt(chosen)
        if not settled.ranked:
            raise LawsmithError("the forms that fit a sample of the runs are undefined on other rows")
        return settled

    def _likelihood_like(self, likelihood: Likelihood, data: Data) -> Likelihood:
        rows = data.count * likelihood.effective_rows / len(likelihood.y)
        if isinstance(likelihood, Gaussian):
            return likelihood_of(data, likelihood.noise, data.y, rows)
        kind = Poisson.of(data) if isinstance(likelihood, Poisson) else self.question.likelihood(data)
        return kind.with_effective_rows(rows)

    def _answer(self, group: str, posterior: RunPosterior, stopped: str) -> Fit:
        is_whole = posterior.runs.data.count == self.question.whole.count
        settled = posterior if is_whole else self._on_all_rows(group, posterior, shortlist(posterior))
        answer = RunAnswer(self.question, group, self._labels(group, settled.runs), settled)
        return answer.fit(stopped, list(self._fitted_guesses(settled)))

    def _fitted_guesses(self, posterior: RunPosterior) -> Iterator[Hypothesis]:
        """Each as it is written."""
        forms = (Form(without_labels(guess.tree), 0.0) for guess in self.question.guesses)
        return filter(None, (posterior.weighed(form, excess=1.0) for form in forms))

    def _report(self, group: str, posterior: RunPosterior) -> None:
        if not self.watch or not posterior.ranked:
            return

        def answer() -> RunAnswer:
            return RunAnswer(self.question, group, self._labels(group, posterior.runs), posterior)

        def line() -> str:
            return answer().formula(posterior.standings()[0][0]).statement()

        self.watch(Progress(self.budget.share_spent, line, lambda: answer().fit("running")))

    def _noted(self, fit: Fit, group: str | None) -> Fit:
        notes = notes_on_labels(self.table, group, self.by_run.group if self.by_run else None)
        return replace(
            fit,
            notes=(*fit.notes, *notes),
            seconds=self.budget.elapsed,
            by_run=self.by_run,
            laws_of_constants=tuple(self.laws),
        )


def _least_residuals(data: Data, pooled: Sequence[Candidate]) -> Floats:
    """Beside the runs' differences a plain formula may be the likeliest, but its misfit would hide them."""
    residuals = (data.y - predict(data, data.space.encode(each.tree)) for each in pooled)
    return min(residuals, key=lambda each: np.nan_to_num(root_mean_square(each), nan=np.inf))


def _are_confounded(runs: Runs) -> bool:
    """Whether constants that differ by run could stand in for one law in the inputs."""
    return any(
        runs.means(column)[runs.index].var() > _CONFOUNDED * column.var() > 0 for column in runs.data.X
    )
