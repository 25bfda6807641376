"""What the explicit job hands back for several runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lawsmith.archives.pareto import pareto_optimal
from lawsmith.expressions.tree import size
from lawsmith.jobs.answer import assembled, domain_of, with_table_facts
from lawsmith.jobs.knowledge import in_columns
from lawsmith.jobs.notes import notes_on_weights
from lawsmith.jobs.question import Question
from lawsmith.model.runs.hypothesis import Hypothesis
from lawsmith.plans.runs.posterior import RunPosterior
from lawsmith.results.equation import EXACT
from lawsmith.results.formula import Fit, Formula
from lawsmith.results.run_assessment import RunAssessor

_RIVALS, LEAST_ODDS = 4, 1e-3  # that are shown, and how probable they must be beside the best
_SMALLER = 4  # forms on the front, below the best


def shortlist(posterior: RunPosterior) -> list[Hypothesis]:
    """The best, its rivals, the one that they are measured against, and the smaller forms for the front."""
    forms = _probable(posterior)
    return [*(hypothesis for hypothesis, _ in forms), posterior.closest, *_smaller(posterior, forms[0][0])]


class RunAnswer:
    def __init__(
        self, question: Question, group: str, labels: Sequence[str], posterior: RunPosterior
    ) -> None:
        """`labels` are those of the posterior's leading runs."""
        self.question, self.posterior, self.rows = question, posterior, posterior.runs.data
        plain = partial(in_columns, template=question.template, count=len(question.frame.names))
        names = question.template.labels
        self.assessor = RunAssessor(question.frame, posterior.weigher, group, labels, names, plain)
        self.domain, self.forms = domain_of(question, self.rows)[0], _probable(posterior)
        self.best = self.forms[0][0]

    def formula(self, hypothesis: Hypothesis, probability: float = np.nan) -> Formula:
        formula = self.assessor.formula(hypothesis, self.best)
        return replace(with_table_facts(formula, self.question, self.domain), probability=probability)

    def fit(self, stopped: str, guesses: Sequence[Hypothesis] = ()) -> Fit:
        best, *rivals = (self.formula(*form) for form in self.forms)
        steps = [best, *rivals, *map(self.formula, _smaller(self.posterior, self.best))]
        likelihood = self.best.likelihood
        can_tell = best.verdict != EXACT and not self.posterior.runs.are_short(len(self.best.effects.between))
        wild = likelihood.outliers(self.best.prediction, round(self.best.freedom))
        wild = wild if can_tell or likelihood.outlier is not None else wild[:0]
        front = pareto_optimal(steps, best, lambda formula: formula.loss)
        given = [self.formula(guess) for guess in guesses]
        fit = assembled(
            self.question, best, front, rivals, given, stopped, self.rows.places[wild], self.domain
        )
        return replace(fit, notes=(*fit.notes, *notes_on_weights(fit.best, likelihood)))


def _probable(posterior: RunPosterior) -> list[tuple[Hypothesis, float]]:
    forms = posterior.forms()[: 1 + _RIVALS]
    return [form for form in forms if form[1] >= LEAST_ODDS * forms[0][1]]


def _smaller(posterior: RunPosterior, best: Hypothesis) -> Iterator[Hypothesis]:
    """Each is the most probable of the forms that are smaller than the one before."""
    limit, count = size(best.form.tree), 0
    for hypothesis, _ in posterior.standings():
        if size(hypothesis.form.tree) < limit and count < _SMALLER:
            limit, count = size(hypothesis.form.tree), count + 1
            yield hypothesis
