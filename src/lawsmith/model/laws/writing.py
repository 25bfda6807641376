"""Write a law as a textbook would: one plain term first, exact numbers where the rows allow, few brackets."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.expressions.simplify import multiplied_out, shortest
from lawsmith.expressions.terms import Algebra, Factors, Fitted, OutOfRange, Terms, is_fitted, scaled
from lawsmith.expressions.tree import Node, call, constants, postorder, size, variables
from lawsmith.expressions.values import values
from lawsmith.model.laws.cloud import SOME_ROWS, Cloud
from lawsmith.model.laws.fitting import Fitting
from lawsmith.model.laws.measure import measure
from lawsmith.model.laws.relation import Relation
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.model.polish import polish
from lawsmith.model.space import Space

_POLYNOMIAL = {"var", "num", "const", "add", "sub", "mul", "square", "pow"}
_WRITING_BITS = 4.0  # a term, that the written form may cost
_READING_BITS = 9.0  # see `_reading_cost`
_SAME_SIZE = 0.02  # coefficients so near each other are probably equal


def polished(cloud: Cloud, relation: Relation) -> Relation:
    """The relation rewritten, or as it is if the rows like the new form much less."""
    if relation.is_curve:  # the catalogue has written it, and weighed its exact numbers
        return relation
    kind, length = relation.rank(relation.effective_rows)
    with suppress(OutOfRange):
        terms = cloud.space.algebra.terms(relation.tree)
        for tree in _rewritings(cloud, relation, terms):
            new = measure(cloud, tree, relation.relative)
            if new.rank(relation.effective_rows) <= (kind, length + _WRITING_BITS * len(terms)):
                return new._replace(origin=relation.origin)
    return relation


def _rewritings(cloud: Cloud, relation: Relation, terms: Terms) -> Iterator[Node]:
    """With exact numbers, then without. A formula's polish finds them, with the plainest term as target."""
    algebra = cloud.space.algebra
    feet, misfit, slopes = Fitting.of(cloud, relation.tree, relation.relative).linearised()
    if len(terms) < 2 or len(misfit) < relation.parameters + 2:
        return
    pivot = _plainest(cloud, terms)
    target, scale = algebra.tree({pivot: 1.0}), terms[pivot]
    rest = algebra.tree({factors: Fitted(-c / scale) for factors, c in terms.items() if factors != pivot})
    y = values(target, feet, len(misfit)) + misfit / scale
    problem = cloud.regression(feet, y, cloud.dimension(target))
    likelihood = Likelihood(y, problem.weight, slopes / abs(scale), min(relation.effective_rows, len(y)))
    snapped = rest
    if spare := [column for column in cloud.fixed_columns if column not in variables(relation.tree)]:
        hidden = feet.copy()  # a constant column may explain a fitted number, but never a round one
        hidden[spare] = 0.0
        snapped = polish(replace(problem, X=hidden), likelihood, rest)[0].tree
    snapped = polish(problem, likelihood, snapped, thorough=True)[0].tree
    for right in (snapped, rest):
        yield _written(cloud, call("sub", target, right), pivot)


def in_reading_order(tree: Node, algebra: Algebra, preferred: Factors = ()) -> Node:
    """A term with no coefficient leads, and a lone number comes last. An exact factor is divided out."""
    terms = algebra.terms(tree)
    exact = [factors for factors, coefficient in terms.items() if factors and not is_fitted(coefficient)]
    if not exact:
        return tree

    def unfit_to_lead(factors: Factors) -> tuple[float, ...]:
        coefficient = terms[factors]
        return abs(coefficient) != 1, factors != preferred, coefficient < 0, abs(coefficient)

    def place(factors: Factors) -> tuple[Any, ...]:
        return not factors, terms[factors] < 0, [(base, -exponent) for base, exponent in factors]

    first = min(exact, key=unfit_to_lead)
    terms, total = scaled(terms, 1 / terms[first]), algebra.tree({first: 1.0})
    for factors in sorted(terms.keys() - {first}, key=place):
        coefficient = terms[factors]
        term = algebra.tree({factors: type(coefficient)(abs(coefficient))})  # a fitted one stays so
        total = call("add" if coefficient > 0 else "sub", total, term)
    return total


def _plainest(cloud: Cloud, terms: Terms) -> Factors:
    """The term to leave without a coefficient, so that the fewest others need a number or a unit."""
    algebra, shares = cloud.space.algebra, term_shares(cloud, terms)
    trees = {factors: algebra.tree({factors: 1.0}) for factors in terms if factors}
    keys = {factors: cloud.space.key(cloud.dimension(tree)) for factors, tree in trees.items()}
    nodes = [node for tree in trees.values() for node in postorder(tree)]
    is_long_polynomial = len(trees) > 2 and all(node.op in _POLYNOMIAL for node in nodes)

    def merit(term: Factors) -> tuple[float, ...]:
        alike = [other for other in trees if not abs(keys[other] - keys[term]) > KEY_TOLERANCE]
        return (
            not constants(trees[term]),
            _highest_power(term, algebra) if is_long_polynomial else 1,
            all(base.op == "var" for base, _ in term),
            sum(abs(abs(terms[other] / terms[term]) - 1) < _SAME_SIZE for other in alike),
            len(alike),
            sum(abs(exponent) for _, exponent in term) if len(trees) == 2 else round(shares[term], 1),
            -len(term),
            -term[0][0].value,  # all else equal, the earliest column
        )

    return max(trees, key=merit)


def _highest_power(term: Factors, algebra: Algebra) -> float:
    """Of a column that stands alone, once the term is multiplied out."""
    lone = [factors[0] for factors in multiplied_out({term: 1.0}, algebra) if len(factors) == 1]
    return max([1, *(exponent for base, exponent in lone if base.op == "var")])


def _written(cloud: Cloud, tree: Node, pivot: Factors) -> Node:
    """With brackets only where they spare a constant or show a square."""
    algebra, cost = cloud.space.algebra, partial(_reading_cost, cloud.space)
    terms = algebra.terms(tree)
    opened = multiplied_out(terms, algebra)
    if len(opened) > 1 and not any(map(is_fitted, opened.values())):  # snapping may have shown a plainer term
        pivot = _plainest(cloud, opened)
        terms, opened = scaled(terms, 1 / opened[pivot]), scaled(opened, 1 / opened[pivot])
    forms = [algebra.tree(opened), algebra.tree(terms)]
    sizes = [abs(leaf.value) for leaf in constants(forms[0])]
    squares = sum(any(exponent > 1 for _, exponent in factors) for factors in opened)
    may_be_square = len(opened) > 3 and squares > 2
    if may_be_square or len(set(sizes)) < len(sizes):
        forms.append(shortest(forms[0], algebra, cost))
    return in_reading_order(min(forms, key=cost), algebra, pivot)


def _reading_cost(space: Space, form: Node) -> float:
    """A constant, a bracket and two nodes past the limit of size are about as unwelcome."""
    if form.op not in ("add", "sub") or not space.language.can_write(form):
        return math.inf
    products = [node for node in postorder(form) if node.op in ("mul", "div")]
    brackets = sum(any(arg.op in ("add", "sub") for arg in node.args) for node in products)
    excess = max(size(form) - space.language.max_size, 0)
    return space.prior.structure_bits(form) + _READING_BITS * (len(constants(form)) + brackets + excess / 2)


def term_shares(cloud: Cloud, terms: Terms) -> dict[Factors, float]:
    """Each term's mean share of a row's sizes."""
    rows, algebra = min(cloud.count, SOME_ROWS), cloud.space.algebra
    sizes = np.abs([values(algebra.tree({factors: c}), cloud.X, rows) for factors, c in terms.items()])
    return dict(zip(terms, np.nan_to_num(sizes / sizes.sum(axis=0)).mean(axis=1).tolist(), strict=True))
