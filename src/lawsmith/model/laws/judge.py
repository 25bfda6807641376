"""Fit a proposed relation, and put it in its simplest form: no common factor and no idle term."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from statistics import multimode

import numpy as np

from lawsmith.engine.task import Result
from lawsmith.expressions.simplify import multiplied_out
from lawsmith.expressions.terms import (
    Algebra,
    Factors,
    Fitted,
    OutOfRange,
    Terms,
    add_into,
    is_fitted,
    merged,
)
from lawsmith.expressions.tree import Node, size, variables
from lawsmith.expressions.values import values
from lawsmith.model.fit import standard_errors
from lawsmith.model.laws.approximation import SERIES_LENGTH
from lawsmith.model.laws.cloud import Cloud
from lawsmith.model.laws.fitting import Fitting
from lawsmith.model.laws.logarithms import exponentiated, power_laws
from lawsmith.model.laws.measure import measure
from lawsmith.model.laws.null import CHANCE_CONTRAST, CLEAR_CONTRAST
from lawsmith.model.laws.relation import FEW_ROWS, Relation
from lawsmith.model.laws.writing import polished, term_shares
from lawsmith.model.outliers import ARITHMETIC

MOST_TERMS = 14
TERM_BITS = 8.0  # a sign and a coefficient
# Work, in seconds of a nominal core: to set up a task, or to polish one constant; and to judge one node.
STEP_WORK, _NODE_WORK = 2.5e-3, 1.4e-4


def judge(cloud: Cloud, trees: Iterable[Node], relative: bool = False, work: float = 0.0) -> Result:
    """The trees as fitted relations, whatever their scale, until one is short and exact.

    `work` is what it took to propose them.
    """
    result = Result(work=work)
    for tree in trees:
        with suppress(OutOfRange):
            result.candidates.append(relation := _tidied(cloud, tree, relative))
            result.work += _NODE_WORK * (size(tree) + size(relation.tree))
            if relation.exactness and relation.holds and relation.parameters <= SERIES_LENGTH:
                break
    return result


def _tidied(cloud: Cloud, tree: Node, relative: bool) -> Relation:
    algebra, best = cloud.space.algebra, Relation(tree)
    terms = algebra.terms(tree)
    products = list(power_laws(cloud, terms))
    for form in [*products, *_sums(terms, algebra)]:
        best = _better(_shortened(cloud, form, relative), best)
        if best.exactness and form in products:
            break
    if size(best.tree) > cloud.space.language.max_size and best.holds and best.exactness:
        best = polished(cloud, best)  # factoring may bring it within the limit
    elif cloud.count <= FEW_ROWS and not best.holds and best.contrast > CLEAR_CONTRAST:
        best = polished(cloud, best)  # on few rows, a law may pay for itself only with its exact numbers
    return best if cloud.space.language.allows(best.tree) else Relation(tree)


def _sums(terms: Terms, algebra: Algebra) -> list[Terms]:
    """The terms multiplied out, which frees their coefficients; and as they are, if that may be shorter."""
    cleared = _cleared(terms, algebra)
    opened = multiplied_out(cleared, algebra)
    if opened == cleared or len(opened) > MOST_TERMS:
        return [terms]
    powers_of_sums = any(e != 1 for factors in terms for base, e in factors if base.op in ("add", "sub"))
    return [opened, terms] if powers_of_sums or len(opened) > len(terms) else [opened]


def _shortened(cloud: Cloud, terms: Terms, relative: bool) -> Relation:
    algebra, relation = cloud.space.algebra, _measured(cloud, terms, relative)
    while relation.contrast > CHANCE_CONTRAST and (shorter := _pruned(cloud, relation)):
        relation = shorter
    if conic := _completed_squares(algebra.terms(relation.tree), algebra):
        relation = _better(_measured(cloud, conic, relative), relation)
    if relation.holds and (product := exponentiated(cloud, algebra.terms(relation.tree))):
        relation = _better(_measured(cloud, product, relative), relation)
    return relation


def _completed_squares(terms: Terms, algebra: Algebra) -> Terms | None:
    """A conic about its centre: x**2 + b*x + y**2 + c as (x + b/2)**2 + y**2 + d."""
    lone = [factors[0] for factors in terms if len(factors) == 1]
    squared = [base for base, exponent in lone if base.op == "var" and exponent == 2]
    if len(squared) < 2 or () not in terms:
        return None
    result = dict(terms)
    for x in squared:
        linear, square = ((x, 1.0),), ((x, 2.0),)
        holders = {factors for factors in terms if any(x.value in variables(base) for base, _ in factors)}
        if holders == {linear, square}:
            a, b = result.pop(square), result.pop(linear)
            shifted = algebra.tree({linear: 1.0, (): Fitted(b / a / 2)})
            result[((shifted, 2.0),)] = a
            result[()] -= b * b / a / 4
    return result if result != terms else None


def _measured(cloud: Cloud, terms: Terms, relative: bool) -> Relation:
    """With common factors out, the heaviest term's coefficient fixed, and the others free."""
    algebra, terms = cloud.space.algebra, _reduced(cloud, terms)
    if len(terms) < 2 or not all(map(math.isfinite, terms.values())):
        return Relation(algebra.tree(terms))
    shares = term_shares(cloud, terms)
    pivot = max(terms, key=lambda factors: (bool(factors), shares[factors]))
    free: Terms = {factors: Fitted(coefficient / terms[pivot]) for factors, coefficient in terms.items()}
    return measure(cloud, algebra.tree(free | {pivot: 1.0}), relative)


def _reduced(cloud: Cloud, terms: Terms) -> Terms:
    """The shorter of two multiples: with no denominator, or divided by things that are never zero."""
    space, algebra, exponents = cloud.space, cloud.space.algebra, _exponents(terms)

    def price(form: Terms) -> float:
        tree = algebra.tree(dict.fromkeys(form, 1.0))
        return space.prior.structure_bits(tree) if space.language.can_write(tree) else math.inf

    usual = {
        base: min(multimode(powers) if _keeps_sign(cloud, base) else powers)
        for base, powers in exponents.items()
    }
    cleared, other = _cleared(terms, algebra), _divided(terms, usual, algebra)
    return cleared if cleared == other else min(cleared, other, key=price)


def _exponents(terms: Terms) -> dict[Node, list[float]]:
    """Of each base, in every term; not for bases with a fitted one."""
    bases = dict.fromkeys(base for factors in terms for base, _ in factors)
    exponents = {base: [dict(factors).get(base, 0.0) for factors in terms] for base in bases}
    return {base: powers for base, powers in exponents.items() if not any(map(is_fitted, powers))}


def _cleared(terms: Terms, algebra: Algebra) -> Terms:
    """With no denominator and no common factor."""
    return _divided(terms, {base: min(powers) for base, powers in _exponents(terms).items()}, algebra)


def cleared_of_fractions(terms: Terms, algebra: Algebra) -> Terms:
    """Multiplied out, with no denominator; nor one inside another."""
    for _ in range(2):
        terms = multiplied_out(_cleared(terms, algebra), algebra)
    return terms


def _divided(terms: Terms, powers: dict[Node, float], algebra: Algebra) -> Terms:
    total: Terms = {}
    inverse: Factors = tuple((base, -exponent) for base, exponent in powers.items() if exponent)
    for factors, coefficient in terms.items():
        for part in algebra.product(coefficient, merged(factors, inverse)).items():
            add_into(total, *part)
    return total


def _keeps_sign(cloud: Cloud, base: Node) -> bool:
    on_rows = values(base, cloud.X, cloud.count)
    return bool((on_rows > 0).all() or (on_rows < 0).all())


def _better(first: Relation, second: Relation) -> Relation:
    return first if first.beats(second) else second


def _pruned(cloud: Cloud, relation: Relation) -> Relation | None:
    """A better relation among fewer of its terms, if there is one."""
    sums = sorted(_with_fewer_terms(cloud, relation), key=lambda entry: entry[0])
    for terms in (terms for excess, terms in sums if excess < 0):
        shorter = _measured(cloud, terms, relation.relative)
        if size(shorter.tree) < size(relation.tree) and shorter.beats(relation):
            return shorter
    return None


def _with_fewer_terms(cloud: Cloud, relation: Relation) -> Iterator[tuple[float, Terms]]:
    """Backward elimination by Wald's test, about the rows' feet. Each sum comes with the bits it adds."""
    algebra = cloud.space.algebra
    if len(terms := algebra.terms(relation.tree)) < 3:
        return
    feet, misfit, slopes = Fitting.of(cloud, relation.tree, relation.relative).linearised()
    trees = {factors: algebra.tree({factors: c}) for factors, c in terms.items()}
    lines = {factors: values(tree, feet, len(misfit)) / slopes for factors, tree in trees.items()}
    if len(misfit) <= len(terms) or not np.isfinite(list(lines.values())).all():
        return
    pivot = max(lines, key=lambda factors: np.median(np.abs(lines[factors])) * bool(factors))
    target, saved = -lines.pop(pivot) - misfit / slopes, 0.0
    # Fitting gains some of the loss back, so it counts on fewer rows.
    rows = relation.effective_rows / 3 if relation.holds else FEW_ROWS / 3
    while lines:
        matrix = np.array(list(lines.values()))
        multiples = np.linalg.lstsq(matrix.T, target, rcond=None)[0]
        loss = rows * math.log2(math.hypot((target - multiples @ matrix).std(), ARITHMETIC))
        if not saved:
            first_loss = loss
        else:
            kept = {factors: terms[factors] * k for factors, k in zip(lines, multiples.tolist(), strict=True)}
            yield loss - first_loss - saved, kept | {pivot: terms[pivot]}
        errors, _ = standard_errors(matrix, multiples.tolist(), 1.0)
        del lines[idle := list(lines)[int(np.argmin(np.abs(multiples) / errors))]]
        saved += TERM_BITS + cloud.space.prior.structure_bits(trees[idle])
