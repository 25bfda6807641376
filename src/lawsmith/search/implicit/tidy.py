"""Put a relation in its simplest form: no common factor, no idle term, and exact numbers where the rows allow."""

import math
from collections.abc import Iterator

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.simplify import multiplied_out, simplify
from lawsmith.expressions.terms import Algebra, Factors, Fitted, Terms, add_into, is_fitted, merged, scaled
from lawsmith.expressions.tree import Node, call, constants, size, variables
from lawsmith.expressions.values import values
from lawsmith.search.explicit.objective import Objective
from lawsmith.search.explicit.polish import factor, polish
from lawsmith.search.implicit.fitting import CHANCE_CONTRAST, Relation, measure, strays
from lawsmith.search.implicit.geometry import Surface
from lawsmith.search.implicit.library import Atom, listed, probe
from lawsmith.search.implicit.problem import Cloud
from lawsmith.search.implicit.selection import Pencil

MOST_TERMS = 14
_GLANCE = 64  # rows enough to tell how large a term is
_DIVISION_BITS = 2.0  # a form with no denominator is preferred by so much
_EXPONENT_SLACK = 0.04  # of a fitted exponent from a whole one; the fit on all rows decides
_SLACK_BITS = 6.0  # that exact numbers may cost, since a reader would sooner have them


def tidied(cloud: Cloud, tree: Node, relative: bool = False) -> Relation:
    """Fit a proposal, whatever its scale, and take out what it does not need."""
    algebra, best = cloud.space.algebra, Relation(tree)
    terms = algebra.terms(tree)
    forms = [*_power_laws(cloud, terms), terms]
    if (opened := multiplied_out(terms, algebra)) != terms and len(opened) <= MOST_TERMS:
        forms.append(opened)
    for form in forms:
        relation = _measured(cloud, form, relative)
        while relation.contrast > CHANCE_CONTRAST and (shorter := _pruned(cloud, relation)):
            relation = shorter
        best = _better(relation, best)
        if best.exact and best.parameters < 2 or best.contrast < 1.2 and form is terms:
            break
    return best


def polished(cloud: Cloud, relation: Relation) -> Relation:
    """As a textbook would write it: one plain term, the others' coefficients snapped or tied, and factored.

    About the rows' feet a law is an explicit problem, with that one term as the target.
    """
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
    tree = simplify(call("sub", target, polish(problem, objective, rest, thorough=True)[0].tree), algebra)
    if size(tree) > 12:
        tree = factor(problem, tree)
    for form in (tree, simplify(call("sub", target, rest), algebra)):
        new = measure(cloud, form, relative=relation.relative)
        (kind, length), (old_kind, old_length) = new.rank(relation.evidence), relation.rank(relation.evidence)
        if (kind, length) <= (old_kind, old_length + _SLACK_BITS + 2 * len(terms)):
            return new
    return relation


def terms_of(cloud: Cloud, tree: Node) -> list[Atom]:
    """The relation's terms without their coefficients, priced."""
    space, found = cloud.space, []
    for factors in space.algebra.terms(tree):
        term = space.algebra.tree({factors: 1.0})
        found.append(Atom(term, _key(cloud, term), space.structure_bits(term) + 4 * len(constants(term))))
    return found


def _key(cloud: Cloud, term: Node) -> float:
    space = cloud.space
    if not space.has_units or any(space.dimensions[column] is None for column in variables(term)):
        return space.key(None)
    return space.key(space.assign(term).dimensions[-1])


def _better(first: Relation, second: Relation) -> Relation:
    evidence = max(first.evidence, second.evidence) if first.holds and second.holds else 32
    return first if first.rank(evidence) < second.rank(evidence) else second


def _measured(cloud: Cloud, terms: Terms, relative: bool) -> Relation:
    """With common factors out, the heaviest term's coefficient fixed, and the others free."""
    algebra, terms = cloud.space.algebra, _reduced(cloud, terms)
    if len(terms) < 2 or not all(map(math.isfinite, terms.values())):
        return Relation(algebra.tree(terms))
    rows = min(cloud.count, _GLANCE)
    sizes = np.abs([values(algebra.tree(dict([term])), cloud.X, rows) for term in terms.items()])
    shares: Floats = np.nan_to_num(sizes / sizes.sum(axis=0)).sum(axis=1)
    pivot = list(terms)[int(np.argmax(shares * [1.0 if own else 1e-9 for own in terms]))]
    free: Terms = {own: 1.0 if own == pivot else Fitted(c / terms[pivot]) for own, c in terms.items()}
    return measure(cloud, algebra.tree(free), relative=relative)


def _reduced(cloud: Cloud, terms: Terms) -> Terms:
    """The shortest of the relation's multiples: with no denominator, or divided by columns that are never zero."""
    space, algebra, powers = cloud.space, cloud.space.algebra, list(map(dict, terms))
    bases = dict.fromkeys(base for own in powers for base in own)
    exponents = {base: [own.get(base, 0.0) for own in powers] for base in bases}
    exponents = {base: own for base, own in exponents.items() if not any(map(is_fitted, own))}

    def divided(divisors: dict[Node, float]) -> Terms:
        total: Terms = {}
        inverse: Factors = tuple((base, -exponent) for base, exponent in divisors.items() if exponent)
        for factors, coefficient in terms.items():
            for part in algebra.product(coefficient, merged(factors, inverse)).items():
                add_into(total, *part)
        return total

    def price(form: Terms) -> float:
        tree = algebra.tree({factors: 1.0 for factors in form})
        divides = any(exponent < 0 for factors in form for _, exponent in factors)
        return (
            space.structure_bits(tree)
            + _DIVISION_BITS * divides
            + 1e3 * (not space.language.uses_only_own(tree))
        )

    cleared = {base: min(own) for base, own in exponents.items()}
    usual = {
        base: max(own, key=lambda e: (own.count(e), -e)) if _keeps_sign(cloud, base) else min(own)
        for base, own in exponents.items()
    }
    return divided(cleared) if usual == cleared else min(divided(cleared), divided(usual), key=price)


def _keeps_sign(cloud: Cloud, base: Node) -> bool:
    if base.op == "var":
        return bool(cloud.signs[int(base.value)])
    own = values(base, cloud.X, cloud.count)
    return bool((own > 0).all() or (own < 0).all())


def _pruned(cloud: Cloud, relation: Relation) -> Relation | None:
    """A better relation among fewer of its terms, if there is one."""
    terms = terms_of(cloud, relation.tree)
    if len(terms) < 3:
        return None
    rows = cloud.part(variables(relation.tree)).rows
    moved = probe(cloud, (), rows, np.random.default_rng(0), relation.relative, relation)
    pencil = Pencil(listed(terms, moved.X), moved, cloud.space, free_constant=False)
    choices = list(pencil.backward(range(len(terms)), len(terms)))
    evidence = relation.evidence if relation.holds else min(relation.evidence, 32)
    # Below this a Gram matrix cannot tell ratios apart.
    choices = sorted(
        (own._replace(ratio=max(own.ratio, 1e-12)) for own in choices),
        key=lambda own: own.length(evidence / 3),
    )
    for choice in choices[:3]:
        if len(choice.terms) >= len(terms):
            break
        shorter = _measured(cloud, cloud.space.algebra.terms(pencil.tree(choice.terms)), relation.relative)
        if size(shorter.tree) < size(relation.tree) and _better(shorter, relation) is shorter:
            return shorter
    return None


def _power_laws(cloud: Cloud, terms: Terms) -> Iterator[Terms]:
    """A sum of the logarithms of columns, as an equation between products: whole powers first, then real ones."""
    exponents: dict[Node, float] = {}
    for factors, coefficient in terms.items():
        if factors:
            (base, exponent), inner = factors[0], (factors[0][0].args or [factors[0][0]])[0]
            squared = inner.op == "square"
            inner = inner.args[0] if squared else inner
            if len(factors) > 1 or base.op != "log" or exponent != 1 or inner.op != "var":
                return
            exponents[inner] = coefficient * (1 + squared)
    if len(exponents) < 2:
        return
    bases, weights = list(exponents), np.array(list(exponents.values()))
    X, options = cloud.X[[int(base.value) for base in bases]], []
    for times in (1, 2, 3, 4):
        scaled = weights * times / np.abs(weights)[np.abs(weights) > 0.1 * np.abs(weights).max()].min()
        if np.abs(scaled - scaled.round()).max() < _EXPONENT_SLACK * np.abs(scaled).max():
            options = [scaled.round().tolist(), (2 * scaled.round()).tolist()]
            break
    if (X > 0).all():
        leading = np.argmax(np.abs(weights) * np.log(X).std(axis=1))
        options = [
            *options[:1],
            [-1.0 if i == leading else Fitted(-w / weights[leading]) for i, w in enumerate(weights)],
        ]
    for own in options:
        ratio = np.prod(X ** np.array(own)[:, None], axis=0)
        if abs(np.sign(ratio).mean()) > 0.5:
            above = tuple(
                sorted((base, e) for base, e in zip(bases, own, strict=True) if e > 0 or (e and is_fitted(e)))
            )
            below = tuple(
                sorted((base, -e) for base, e in zip(bases, own, strict=True) if e < 0 and not is_fitted(e))
            )
            yield {above: 1.0, below: Fitted(-np.median(ratio))}
            if not (X > 0).all():
                return


def _plainest(cloud: Cloud, terms: Terms) -> Factors:
    """The term to leave without a coefficient, so that the fewest others need a number or a unit."""
    trees = {own: cloud.space.algebra.tree({own: 1.0}) for own in terms}
    keys = {own: _key(cloud, tree) for own, tree in trees.items()}

    def merit(own: Factors) -> tuple[float, ...]:
        alike = [other for other in terms if not abs(keys[other] - keys[own]) > 1e-9]
        equal = sum(abs(abs(terms[other] / terms[own]) - 1) < 0.02 for other in alike)
        monomial = all(base.op == "var" for base, _ in own)
        degree = sum(exponent for _, exponent in own)
        return (
            bool(own),
            not constants(trees[own]),
            equal,
            len(alike),
            monomial,
            len(own) == 1,
            degree,
            -abs(terms[own]),
        )

    return max(terms, key=merit)


def with_plain_term(tree: Node, algebra: Algebra) -> Node:
    """Divided through so that some term has no coefficient, as unit conversions may have left none."""
    terms = algebra.terms(tree)
    exact = [own for factors, own in terms.items() if factors and not is_fitted(own)]
    if not exact or 1 in map(abs, exact):
        return tree
    return algebra.tree(scaled(terms, 1 / min(map(abs, exact))))
