"""Write a law as a textbook would: one plain term first, exact numbers where the rows allow, few brackets."""

from dataclasses import replace

import numpy as np

from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.expressions.simplify import multiplied_out, shortest
from lawsmith.expressions.terms import Algebra, Factors, Fitted, OutOfRange, Terms, is_fitted, scaled
from lawsmith.expressions.tree import Node, call, constants, postorder, size, variables
from lawsmith.expressions.values import values
from lawsmith.search.explicit.objective import Objective
from lawsmith.search.explicit.polish import polish
from lawsmith.search.implicit.fitting import Relation, measure, strays
from lawsmith.search.implicit.geometry import Surface
from lawsmith.search.implicit.problem import Cloud

_GLANCE = 64  # rows enough to tell how large a term is
_SLACK_BITS = 6.0  # that the written form may cost, and a third of it again for each term
_BRACKET_BITS, _NESTING_BITS = 8.0, 10.0  # a sum times a number; a sum times a column, as in Horner's rule
_CONSTANT_BITS = 10.0
_POLYNOMIAL = {"var", "num", "const", "add", "sub", "mul", "square", "pow"}
_FEW_CONSTANTS = 3  # with more, all different, there is nothing to factor
_SAME_SIZE = 0.02  # coefficients so near each other are probably equal


def polished(cloud: Cloud, relation: Relation) -> Relation:
    try:
        return _polished(cloud, relation)
    except OutOfRange:
        return relation


def _polished(cloud: Cloud, relation: Relation) -> Relation:
    """About the rows' feet a law is an explicit problem, with one term as the target."""
    space, algebra = cloud.space, cloud.space.algebra
    surface = Surface.of(relation.tree, space.language.defined)
    part = cloud.part(surface.columns)
    offsets = surface.offsets(part.X, part.scales[relation.relative])
    kept = np.flatnonzero(~strays(offsets.distances, relation.parameters) & (offsets.slopes > 0))
    terms = algebra.terms(relation.tree)
    if len(terms) < 2 or len(kept) < relation.parameters + 2:
        return relation
    pivot, X = _plainest(cloud, terms), cloud.X[:, part.rows[kept]]
    X[surface.columns], scale = offsets.feet[:, kept], terms[pivot]
    target = algebra.tree({pivot: 1.0})
    rest = algebra.tree({own: Fitted(-c / scale) for own, c in terms.items() if own != pivot})
    y = values(target, X, len(kept)) + (offsets.gradients * (part.X - offsets.feet)).sum(axis=0)[kept] / scale
    known = all(space.dimensions[column] is not None for column in variables(target))
    problem = cloud.regression(X, y, space.assign(target).dimensions[-1] if known else None)
    objective = Objective(
        y, problem.weight, offsets.slopes[kept] / abs(scale), min(relation.evidence, len(y))
    )
    kind, length = relation.rank(relation.evidence)
    snapped = rest
    if spare := [column for column in cloud.fixed_columns if column not in surface.columns]:
        hidden = X.copy()  # a constant column may explain a fitted number, but never a round one
        hidden[spare] = 0.0
        snapped = polish(replace(problem, X=hidden), objective, rest)[0].tree
    for right in (polish(problem, objective, snapped, thorough=True)[0].tree, rest):
        new = measure(cloud, _written(cloud, call("sub", target, right), pivot), relative=relation.relative)
        if new.rank(relation.evidence) <= (kind, length + _SLACK_BITS * (1 + len(terms) / 3)):
            return new
    return relation


def in_reading_order(tree: Node, algebra: Algebra, first: Factors = ()) -> Node:
    """A term with no coefficient leads, and a lone number comes last. An exact factor is divided out."""
    terms = algebra.terms(tree)
    exact = {own: c for own, c in terms.items() if own and not is_fitted(c)}
    if not exact:
        return tree
    first = min(exact, key=lambda own: (abs(exact[own]) != 1, own != first, exact[own] < 0, abs(exact[own])))
    terms = scaled(terms, 1 / exact[first])
    total = algebra.tree({first: 1.0})
    for own in sorted(terms, key=lambda own: (not own, terms[own] < 0, [(base, -e) for base, e in own])):
        if own != first:
            term = algebra.tree({own: type(terms[own])(abs(terms[own]))})
            total = call("add" if terms[own] > 0 else "sub", total, term)
    return total


def term_shares(cloud: Cloud, terms: Terms) -> dict[Factors, float]:
    """Each term's mean share of a row's sizes."""
    rows, algebra = min(cloud.count, _GLANCE), cloud.space.algebra
    sizes = np.abs([values(algebra.tree(dict([term])), cloud.X, rows) for term in terms.items()])
    return dict(zip(terms, np.nan_to_num(sizes / sizes.sum(axis=0)).mean(axis=1).tolist(), strict=True))


def dimension_key(cloud: Cloud, term: Node) -> float:
    space = cloud.space
    if not space.has_units or any(space.dimensions[column] is None for column in variables(term)):
        return space.key(None)
    return space.key(space.assign(term).dimensions[-1])


def _plainest(cloud: Cloud, terms: Terms) -> Factors:
    """The term to leave without a coefficient, so that the fewest others need a number or a unit."""
    algebra = cloud.space.algebra
    trees = {own: algebra.tree({own: 1.0}) for own in terms if own}
    keys, shares = {own: dimension_key(cloud, tree) for own, tree in trees.items()}, term_shares(cloud, terms)

    is_polynomial = all(node.op in _POLYNOMIAL for tree in trees.values() for node in postorder(tree))

    def merit(own: Factors) -> tuple[float, ...]:
        alike = [other for other in trees if not abs(keys[other] - keys[own]) > KEY_TOLERANCE]
        equal = sum(abs(abs(terms[other] / terms[own]) - 1) < _SAME_SIZE for other in alike)
        monomial = all(base.op == "var" for base, _ in own)
        powers = [f[0][1] for f in multiplied_out({own: 1.0}, algebra) if len(f) == 1 and f[0][0].op == "var"]
        degree = max([1, *powers]) if len(trees) > 2 and is_polynomial else 1
        weight = sum(abs(e) for _, e in own) if len(trees) == 2 else round(shares[own], 1)
        plain = not constants(trees[own])
        return plain, degree, monomial, equal, len(alike), weight, -len(own), -own[0][0].value

    return max(trees, key=merit)


def _written(cloud: Cloud, tree: Node, pivot: Factors) -> Node:
    """With brackets only where they spare a constant or show a square."""
    space, algebra = cloud.space, cloud.space.algebra

    def cost(form: Node) -> float:
        bits = space.structure_bits(form) + _CONSTANT_BITS * len(constants(form))
        for node in postorder(form):
            if node.op in ("mul", "div") and any(arg.op in ("add", "sub") for arg in node.args):
                bits += _NESTING_BITS if all(map(variables, node.args)) else _BRACKET_BITS
        is_product = form.op not in ("add", "sub")
        return (
            bits
            + 1e3 * (is_product + (not space.language.uses_only_own(form)))
            + 5 * max(size(form) - space.language.max_size, 0)
        )

    terms = algebra.terms(tree)
    opened = multiplied_out(terms, algebra)
    if len(opened) > 1 and not any(map(is_fitted, opened.values())):  # snapping may have shown a plainer term
        pivot = _plainest(cloud, opened)
        terms, opened = (scaled(own, 1 / opened[pivot]) for own in (terms, opened))
    forms = [algebra.tree(opened), algebra.tree(terms)]
    distinct = len({abs(leaf.value) for leaf in constants(forms[0])})
    has_squares = len(opened) > 3 and sum(any(e > 1 for _, e in own) for own in opened) > 2
    if distinct < len(constants(forms[0])) or (has_squares and distinct <= _FEW_CONSTANTS):
        forms.append(shortest(forms[0], algebra, cost))
    return in_reading_order(min(forms, key=cost), algebra, pivot)
