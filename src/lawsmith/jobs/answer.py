"""What the explicit job hands back: the front as Formulas, with rivals, outliers and notes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from lawsmith.archives.formulas import MANY_ROWS, FormulaArchive
from lawsmith.archives.pareto import ParetoFront, pareto_optimal
from lawsmith.arrays import Floats, Ints
from lawsmith.expressions.tree import skeleton
from lawsmith.jobs.assumptions import notes_on_errors, notes_on_exponents, notes_on_solutions
from lawsmith.jobs.knowledge import in_columns
from lawsmith.jobs.notes import notes_on_form, notes_on_rows, notes_on_weights
from lawsmith.jobs.question import Question
from lawsmith.model.candidate import Candidate, remeasure
from lawsmith.model.data import Data
from lawsmith.model.evidence import is_logarithmic
from lawsmith.model.fit import CLOSE
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.model.likelihoods.gaussian import Gaussian
from lawsmith.model.posterior import Form
from lawsmith.model.uncertainty import unchecked_row
from lawsmith.results.assessment import Assessor
from lawsmith.results.averaging import PLAUSIBLE_ODDS, averaged
from lawsmith.results.equation import EXACT
from lawsmith.results.formula import Fit, Formula
from lawsmith.results.intervals import Domain

_COMPARED_ROWS = 256  # on which forms are compared with each other


def summary(question: Question, archive: FormulaArchive) -> str:
    """The best formula so far, in a line."""
    formula = _assessor(question, archive.data, archive.front, archive).formula(archive.front.best)
    return f"{formula.target} = {formula}"


def answer(
    question: Question, rows: Data, front: ParetoFront, archive: FormulaArchive, stopped: str, seconds: float
) -> Fit:
    """`front` has been fitted on `rows`, and `archive` is the search's, on its sample."""
    assessor = _assessor(question, rows, front, archive)
    domain, some = domain_of(question, rows)

    guesses = [guess.fitted(rows, front.likelihood) for guess in question.guesses]
    as_given = {skeleton(fit.tree): each.given for fit, each in zip(guesses, question.guesses, strict=True)}

    def formula_of(assessor: Assessor, candidate: Candidate) -> Formula:
        given = None if candidate.family else as_given.get(skeleton(candidate.tree))
        formula = assessor.formula(candidate, given and given.fitted_as(candidate.tree))
        return with_table_facts(formula, question, domain)

    @cache
    def described(candidate: Candidate) -> Formula:
        return formula_of(assessor, candidate)

    def under(likelihood: Likelihood, form: Form) -> Formula | None:
        """The form alone, fitted under another kind of noise."""
        other = ParetoFront(front.language, likelihood)
        other.choose([form.with_candidate(remeasure(rows, likelihood, form.candidate, CLOSE))])
        return formula_of(_assessor(question, rows, other, archive), other.best) if other else None

    def rival(form: Form) -> Formula:
        """It has its probability under its own noise, and may fit badly under the best form's."""
        own = form.hypothesis.likelihood
        return (_is_other_kind(own, front.likelihood) and under(own, form)) or described(form.candidate)

    rivals = tuple(map(rival, front.forms[1:]))
    refits = [each for noise in _other_noises(front) if (each := under(*noise))]
    best = averaged(described(front.best), rivals, refits, some)
    formulas = [best if step is front.best else described(step) for step in front.pareto_optimal()]
    formulas += [
        described(each) for each in front.kept if each.size <= front.best.size or not front.best.exactness
    ]
    # The sizes and losses that users see differ a little from the search's own.
    steps = pareto_optimal(formulas, best, lambda formula: formula.loss)
    faults = [_fault(guess, rows) for guess in guesses]
    given = [
        replace(
            described(guess),
            probability=front.probability_of_guess(guess, rows.space.algebra),
        )
        for guess, fault in zip(guesses, faults, strict=True)
        if not fault
    ]
    fit = assembled(question, best, steps, rivals, given, stopped, rows.places[assessor.outliers()], domain)
    notes = (*fit.notes, *(f"Guess {place} {fault}." for place, fault in enumerate(faults, 1) if fault))
    unchecked = None if best.verdict == EXACT else unchecked_row(rows, front.likelihood, front.best.tree)
    notes += (*notes_on_rows(question, rows, best, unchecked), *notes_on_weights(best, front.likelihood))
    notes += (*notes_on_errors(best, described(front.best)),)
    if rows.space.leaves_only(front.best.tree) and stopped != "running":
        notes += (*notes_on_solutions(archive.data, front.best.tree, best),)
    elif rows.count <= MANY_ROWS and not rows.space.has_template and not front.best.exactness:
        notes += (*notes_on_exponents(rows, front.likelihood, front.best.tree, best),)
    return replace(fit, notes=notes, seconds=seconds)


def _other_noises(front: ParetoFront) -> Iterator[tuple[Likelihood, Form]]:
    """Each kind that the rows cannot rule out, with the best form at its probability under that kind."""
    for form in front.forms[:1]:
        for likelihood, odds in form.hypothesis.other_noises:
            if odds >= PLAUSIBLE_ODDS:
                yield likelihood, form._replace(probability=odds * form.probability)


def _is_other_kind(first: Likelihood, second: Likelihood) -> bool:
    return (
        isinstance(first, Gaussian) and isinstance(second, Gaussian) and first.noise.kind != second.noise.kind
    )


def _fault(guess: Candidate, rows: Data) -> str:
    if guess.spread == np.inf:
        return "is undefined on some rows"
    return "" if rows.space.prior.allows(guess.tree) else "breaks the shape, so it is not listed"


def with_table_facts(formula: Formula, question: Question, domain: Domain) -> Formula:
    frame, positive = question.frame, question.whole.space.positive
    units = dict(zip(frame.names, frame.units, strict=True))
    return replace(
        formula,
        readings=question.table.readings,
        domain=domain.of(formula.columns),
        positive=tuple(name for column, name in enumerate(frame.names) if column in positive),
        known_units={name: str(units[name]) or "1" for name in frame.known},
    )


def assembled(
    question: Question,
    best: Formula,
    front: Sequence[Formula],
    rivals: Sequence[Formula],
    guesses: Sequence[Formula],
    stopped: str,
    outliers: Ints,
    domain: Domain,
) -> Fit:
    """`outliers` are places in the table."""
    settings, table, measured = question.settings, question.table, question.measured
    has_rivals = any(rival.probability > best.probability / 4 for rival in rivals)
    return Fit(
        best.target,
        best,
        tuple(front),
        tuple(rivals),
        tuple(guesses),
        stopped,
        len(question.y),
        question.frame.texts,
        domain.ranges,
        table.outlier_labels(outliers),
        (*table.notes, *measured.notes, *notes_on_form(question, best, has_rivals)),
        getattr(settings.loss, "__name__", str(settings.loss)),
        template=settings.template or "",
        bars=measured.columns,
        trials=measured.source_of_trials(table),
        domain=domain,
        shape=question.shape,
    )


def domain_of(question: Question, rows: Data) -> tuple[Domain, Floats]:
    """And the inputs of some of the rows, as the user gave them."""
    frame, some = question.frame, question.X[:, rows.places[:: 1 + rows.count // _COMPARED_ROWS]]
    names = frame.names[: len(frame.names) - len(frame.known)]
    ranges = {
        name: (float(column.min()), float(column.max()))
        for name, column in zip(names, question.X, strict=False)
    }
    columns = dict(zip(names, some, strict=False))
    logarithmic = tuple(name for name in names if ranges[name][0] > 0 and is_logarithmic(columns[name]))
    return Domain(ranges, logarithmic, tuple(name for name in names if not (columns[name] % 1).any())), some


def _assessor(question: Question, rows: Data, front: ParetoFront, archive: FormulaArchive) -> Assessor:
    plain = partial(in_columns, template=question.template, count=len(question.frame.names))
    return Assessor(question.frame, rows, front, archive, question.template.labels, plain)
