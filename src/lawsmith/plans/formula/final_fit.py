"""After the search: weigh its formulas, and fit those to be shown on all of the table's rows."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from lawsmith.archives.formulas import FormulaArchive
from lawsmith.archives.pareto import ParetoFront
from lawsmith.expressions.tree import Node
from lawsmith.model.candidate import Candidate, remeasure
from lawsmith.model.choice import settled
from lawsmith.model.data import Data
from lawsmith.model.fit import BRISK, FINAL, Care, predict
from lawsmith.model.judge import POLISHED_NODES
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.model.likelihoods.gaussian import Gaussian
from lawsmith.model.likelihoods.input_errors import InputErrors
from lawsmith.model.likelihoods.tally import Tally
from lawsmith.model.noise import likelihood_of
from lawsmith.model.polish import polish, thawed
from lawsmith.model.posterior import Form, Posterior
from lawsmith.plans.formula.choice import is_beyond_doubt, posterior_of

_FINISHED_ROWS, _FEWEST_FORMULAS = 3_000_000, 4  # rows times formulas: a larger table gets a thinner front
_CAREFUL_ROWS = 20_000  # past so many, a brisk fit ends within a small part of the constants' errors
_FORMS, _LEAST_ODDS = 8, 1e-3  # that are kept, and how probable they must be beside the best


def final_fit(
    archive: FormulaArchive,
    table: Data,
    likelihood_for: Callable[[Data], Likelihood],
    guesses: Mapping[Candidate, Node],
    hurry: bool,
) -> ParetoFront:
    """`table` is the archive's own data, unless that was a sample of it. `guesses` map to what was typed."""
    sample, posterior = archive.data, None
    if not archive.front.best.exactness and not hurry:
        _tidy(archive)
    if not is_beyond_doubt(archive):
        posterior = posterior_of(archive, thorough=not hurry, guesses=guesses)
    forms = _probable(posterior.forms()) if posterior else []
    best = forms[0].candidate if forms else archive.front.best
    likelihood = forms[0].hypothesis.likelihood if forms else archive.likelihood
    steps = archive.front.pareto_optimal()
    if table is not sample:
        steps = _thinned(steps, archive.front.best, max(_FINISHED_ROWS // table.count, _FEWEST_FORMULAS))
    if isinstance(likelihood, Tally | InputErrors):
        rows = table.count * likelihood.effective_rows / sample.count
        likelihood = settled(table, likelihood, best).with_effective_rows(rows)
    elif table is not sample:
        likelihood = _on_all_rows(likelihood, sample, table, best.tree, likelihood_for)
    elif isinstance(likelihood, Gaussian) and likelihood.noise.follows_formula:
        likelihood = likelihood_of(
            table, likelihood.noise, archive.predict(best.tree), likelihood.effective_rows
        )
    care = FINAL if table.count < _CAREFUL_ROWS and not hurry else BRISK
    fitted = _Fitted(table, likelihood, care)
    if posterior and forms and table is not sample and forms[0].hypothesis.misfit < 0.5 and not hurry:
        forms = _probable(_weighed_on_all_rows(posterior, forms, steps, fitted))
    front = ParetoFront(table.space.language, likelihood, map(fitted.__getitem__, steps))
    front.choose([form.with_candidate(fitted[form.candidate]) for form in forms])
    return front


class _Fitted(dict[Candidate, Candidate]):
    """Each candidate on all rows, fitted when it is first asked for."""

    def __init__(self, table: Data, likelihood: Likelihood, care: Care) -> None:
        self.table, self.likelihood, self.care = table, likelihood, care

    def __missing__(self, candidate: Candidate) -> Candidate:
        return self.setdefault(candidate, remeasure(self.table, self.likelihood, candidate, self.care))


def _tidy(archive: FormulaArchive) -> None:
    archive.update_likelihood()
    best = archive.front.best
    for step in archive.front.pareto_optimal():
        if step.parameters > 1 and not step.family and (step is best or step.size < POLISHED_NODES):
            polished, _ = polish(archive.data, archive.likelihood, step.tree, thorough=True)
            archive.front.add(polished._replace(origin=step.origin))


def _probable(forms: list[Form]) -> list[Form]:
    return [form for form in forms[:_FORMS] if form.probability >= _LEAST_ODDS * forms[0].probability]


def _weighed_on_all_rows(
    posterior: Posterior, forms: list[Form], steps: list[Candidate], fitted: _Fitted
) -> list[Form]:
    """More rows may show a small term, or rule out an exact number. With so many, length is evidence."""
    best = forms[0].candidate
    freed = (
        [] if posterior.data.space.has_template or best.family else [best._replace(tree=thawed(best.tree))]
    )
    shortlist = posterior.add([*(form.candidate for form in forms[:_FEWEST_FORMULAS]), *steps, *freed])
    posterior.keep_only(
        each._replace(bits=fitted.likelihood.length(each.prior_bits, whole.parameters, whole.spread))
        for each in shortlist
        if (whole := fitted[each.candidate]).bits < np.inf
    )
    return posterior.forms()


def _thinned(steps: list[Candidate], best: Candidate, most: int) -> list[Candidate]:
    keep = set(np.linspace(0, len(steps) - 1, most - 1).round().astype(int).tolist())
    return [step for place, step in enumerate(steps) if place in keep or step is best]


def _on_all_rows(
    likelihood: Likelihood,
    sample: Data,
    table: Data,
    tree: Node,
    likelihood_for: Callable[[Data], Likelihood],
) -> Likelihood:
    effective_rows = table.count * likelihood.effective_rows / sample.count
    if not isinstance(likelihood, Gaussian):
        return replace(likelihood_for(table), effective_rows=effective_rows)
    prediction = predict(table, table.space.encode(tree))
    return likelihood_of(
        table, likelihood.noise, np.where(np.isfinite(prediction), prediction, table.y), effective_rows
    )
