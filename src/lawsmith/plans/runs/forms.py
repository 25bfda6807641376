"""The forms to try on all runs: from the ordinary search, from the catalogue, and a step from the best."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from lawsmith.catalogue.curves import Use
from lawsmith.catalogue.fitting import Fitted, Fitter, Trial
from lawsmith.expressions.simplify import simplify
from lawsmith.expressions.tree import (
    Node,
    call,
    const,
    constants,
    size,
    transform,
    var,
    variables,
    without_labels,
)
from lawsmith.model.alternatives import alternatives
from lawsmith.model.candidate import Candidate, measure
from lawsmith.model.data import Data
from lawsmith.model.fit import CLOSE
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.model.pinning import with_exact
from lawsmith.model.runs.breaks import made_continuous
from lawsmith.model.runs.hypothesis import Form
from lawsmith.model.runs.prior import family_price, grammar_price
from lawsmith.model.runs.rows import Runs
from lawsmith.model.runs.writings import rescalings, shifts, with_free_factor
from lawsmith.proposers.catalogue.moves import Moves

MOST_CONSTANTS = 8  # of a form that the search proposes
_ROWS = 256  # that give the catalogue's curves their starts
_CURVES = 60  # that are weighed on the runs
_WRITING_BITS, _SHIFT_BITS = 2.0, 9.0  # beyond the price of the form that they came from


def form_of(data: Data, candidate: Candidate) -> Form | None:
    """None if the formula may not be offered."""
    tree, family = candidate.tree, candidate.family
    shape = data.space.shape
    if shape and not data.space.has_template and (exact := with_exact(tree, shape.levels)) != tree:
        tree, family = without_labels(exact), None  # or the runs' fits would set them free again
    if family:
        return Form(tree, family_price(data, family, tree), family, family, candidate.origin)
    if data.space.has_template:
        return Form(tree, grammar_price(data, tree), origin="given")
    is_allowed = data.space.prior.bits(tree) < math.inf and data.space.language.allows(tree)
    if not is_allowed or (bits := grammar_price(data, tree)) == math.inf:
        return None
    if tree.op == "where":
        return Form(made_continuous(tree), bits, origin=candidate.origin, original=tree)
    return Form(tree, bits, origin=candidate.origin)


def without_conditions(runs: Runs, candidate: Candidate) -> Candidate:
    """Constants that differ by run can stand in for whatever the runs' conditions do."""
    space, used = runs.data.space, {*runs.conditions} & {*variables(candidate.tree)}
    if not used or space.has_template:
        return candidate
    typical = {var(column): const(np.median(runs.data.X[column])) for column in used}
    tree = transform(without_labels(candidate.tree), lambda node: typical.get(node, node))
    return candidate._replace(tree=simplify(tree, space.algebra), family=None)


def forms_of(data: Data, candidates: Iterable[Candidate]) -> Iterator[Form]:
    """A formula that had no use for a factor on one run may need one for several."""
    for candidate in candidates:
        if not (candidate.family or data.space.has_template):
            candidate = candidate._replace(tree=with_free_factor(candidate.tree))
        is_short = data.space.has_template or len(constants(candidate.tree)) <= MOST_CONSTANTS
        if is_short and (form := form_of(data, candidate)):
            yield form


def single_curves(data: Data, likelihood: Likelihood, column: int) -> tuple[list[Form], float]:
    """The catalogue's more promising curves, and the work of fitting them.

    The best curve for rows that were aligned by another form need not be the best for the runs.
    """
    fitter = _fitter(data, likelihood)
    moves = Moves(fitter, data.space)
    fits = fitter.fit(moves.singles(var(column)))
    repeatable = [each for each in fits if Use.TWICE in each.family.parts[0].curve.use]
    fits += fitter.fit(trial for each in repeatable for trial in moves.doubled(each))
    table_bits = math.log2(data.varying_count)
    return list(_from_catalogue(data, sorted(fits, key=_rough_length)[:_CURVES], table_bits)), fitter.work


def _rough_length(fitted: Fitted) -> float:
    return fitted.family.rough_length(math.sqrt(fitted.error + 1e-300))


def _fitter(data: Data, likelihood: Likelihood) -> Fitter:
    return Fitter(data.X[:, :_ROWS], data.y[:_ROWS], likelihood.precision[:_ROWS])


def _from_catalogue(data: Data, fits: Iterable[Fitted], table_bits: float) -> Iterator[Form]:
    for fitted in fits:
        family = replace(fitted.family, table_bits=table_bits)
        if data.space.language.allows(fitted.tree) and data.space.prior.bits(fitted.tree) < math.inf:
            yield Form(fitted.tree, family_price(data, family, fitted.tree), family, family, "catalogue")


def writings_of(form: Form, data: Data) -> Iterator[Form]:
    tree = without_labels(form.tree)
    for written in rescalings(tree):
        if len(constants(written)) <= len(constants(tree)):
            for each in _priced(data, written, form, _WRITING_BITS):
                yield each._replace(source=form.source, original=form.original or tree)
        else:
            yield from _priced(data, written, form)


def neighbours_of(form: Form, data: Data, likelihood: Likelihood) -> Iterator[Form]:
    """Forms that are a step plainer or freer. `data` are the aligned rows."""
    tree = without_labels(form.tree)
    if family := form.family:
        fitter = _fitter(data, likelihood)
        for parent in fitter.fit([Trial(family, family.values_in(form.tree))]):
            relatives = fitter.fit(Moves(fitter, data.space).relatives(parent))
            yield from _from_catalogue(data, relatives, family.table_bits)
    if tree.op == "where":  # with pieces that stand alone
        candidate = measure(data, likelihood, form.original or tree, CLOSE)
    else:
        candidate = measure(data, likelihood, form.tree, None)
        for shifted in shifts(tree, data.X):
            yield from _priced(data, shifted, form, _SHIFT_BITS)
    if size(tree) > 1 and candidate.spread < math.inf:
        for changed in alternatives(data, likelihood, candidate):
            for each in dict.fromkeys([changed, with_free_factor(changed)]):
                yield from _priced(data, each, form)


def _priced(data: Data, tree: Node, parent: Form, step_bits: float = math.inf) -> Iterator[Form]:
    """In the free grammar, or as so many bits beyond its parent, whichever is less."""
    count = len(constants(tree))
    if count <= MOST_CONSTANTS and (form := form_of(data, Candidate(tree, size(tree), 0.0, count, 0.0))):
        yield form._replace(bits=min(form.bits, parent.bits + step_bits), origin=parent.origin)


def product_of_powers(data: Data, index: np.ndarray, columns: list[int]) -> Node | None:
    """By a fit in logarithms within runs, which their different factors do not disturb."""
    columns = [column for column in columns if data.X[column].min() > 0]
    if not columns or not (data.y * data.y[0] > 0).all():
        return None
    logs = np.log(np.abs([*data.X[columns], data.y]))
    centred = np.array([line - (np.bincount(index, line) / np.bincount(index))[index] for line in logs])
    exponents = np.linalg.lstsq(centred[:-1].T, centred[-1], rcond=None)[0]
    tree = const(np.copysign(np.exp(np.mean(logs[-1] - exponents @ logs[:-1])), data.y[0]))
    for column, exponent in zip(columns, exponents, strict=True):
        tree = call("mul", tree, call("pow", var(column), const(exponent)))
    return tree
