"""Put a relation in its simplest form: no common factor and no idle term."""

import math

import numpy as np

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
    times,
)
from lawsmith.expressions.tree import (
    Node,
    constants,
    size,
    transform,
    variables,
)
from lawsmith.expressions.values import values
from lawsmith.search.implicit.fitting import CHANCE_CONTRAST, Relation, measure
from lawsmith.search.implicit.library import Atom, listed, probe
from lawsmith.search.implicit.logarithms import exponentiated, opened_logarithm, power_laws
from lawsmith.search.implicit.polish import dimension_key, polished, term_shares
from lawsmith.search.implicit.problem import Cloud
from lawsmith.search.implicit.selection import Pencil

MOST_TERMS = 14
_DUST = 1e-11
_DIVISION_BITS = 2.0  # a form with no denominator is preferred by so much


def tidied(cloud: Cloud, tree: Node, relative: bool = False) -> Relation:
    """Fit a proposal, whatever its scale, and take out what it does not need."""
    try:
        return _tidied(cloud, tree, relative)
    except OutOfRange:
        return Relation(tree)


def _tidied(cloud: Cloud, tree: Node, relative: bool) -> Relation:
    algebra, best = cloud.space.algebra, Relation(tree)
    terms = algebra.terms(transform(tree, lambda node: opened_logarithm(node, algebra)))
    cleared, products = _cleared(terms, algebra), list(power_laws(cloud, terms))
    opened, sums = multiplied_out(cleared, algebra), [terms]
    if opened != cleared and len(opened) <= MOST_TERMS:
        is_linear = all(e == 1 for own in terms for base, e in own if base.op in ("add", "sub"))
        sums = [opened] if is_linear and len(opened) <= len(terms) else [opened, terms]
    for form in products + sums:
        relation = _measured(cloud, form, relative)
        while relation.contrast > CHANCE_CONTRAST and (shorter := _pruned(cloud, relation)):
            relation = shorter
        if conic := _completed_squares(algebra.terms(relation.tree), algebra):
            relation = _better(_measured(cloud, conic, relative), relation)
        if relation.holds and (product := exponentiated(cloud, algebra.terms(relation.tree))):
            relation = _better(_measured(cloud, product, relative), relation)
        best = _better(relation, best)
        if best.exact and form in products:
            break
    if size(best.tree) > cloud.space.language.max_size and best.holds and best.exact:
        best = polished(cloud, best)
    return best if cloud.space.language.allows(best.tree) else Relation(tree)


def terms_of(cloud: Cloud, tree: Node) -> list[Atom]:
    """The relation's terms without their coefficients, priced."""
    space, found = cloud.space, []
    for factors in space.algebra.terms(tree):
        term = space.algebra.tree({factors: 1.0})
        found.append(
            Atom(term, dimension_key(cloud, term), space.structure_bits(term) + 4 * len(constants(term)))
        )
    return found


def _completed_squares(terms: Terms, algebra: Algebra) -> Terms | None:
    """A conic about its centre: x**2 + b*x + y**2 + c as (x + b/2)**2 + y**2 + d."""
    squared = [own[0][0] for own in terms if len(own) == 1 and own[0][0].op == "var" and own[0][1] == 2]
    result = dict(terms)
    for base in squared if len(squared) > 1 and () in terms else ():
        holders = [own for own in terms if any(base.value in variables(factor) for factor, _ in own)]
        if len(holders) == 2 and ((base, 1.0),) in holders:
            a, b = result.pop(((base, 2.0),)), result.pop(((base, 1.0),))
            result[((algebra.tree({((base, 1.0),): 1.0, (): Fitted(b / a / 2)}), 2.0),)] = a
            result[()] -= b * b / a / 4
    return result if result != terms else None


def _better(first: Relation, second: Relation) -> Relation:
    evidence = max(first.evidence, second.evidence) if first.holds and second.holds else 32
    if first.holds and second.holds and not (first.exact or second.exact):
        return first if first.lead_over(second, evidence) > 0 else second
    return first if first.rank(evidence) < second.rank(evidence) else second


def _measured(cloud: Cloud, terms: Terms, relative: bool) -> Relation:
    """With common factors out, the heaviest term's coefficient fixed, and the others free."""
    algebra, terms = cloud.space.algebra, _reduced(cloud, _rooted(cloud, terms))
    if len(terms) < 2 or not all(map(math.isfinite, terms.values())):
        return Relation(algebra.tree(terms))
    shares = term_shares(cloud, terms)
    pivot = max(terms, key=lambda own: (bool(own), shares[own]))
    free: Terms = {own: 1.0 if own == pivot else Fitted(c / terms[pivot]) for own, c in terms.items()}
    return measure(cloud, algebra.tree(free), relative=relative)


def _reduced(cloud: Cloud, terms: Terms) -> Terms:
    """The shorter of two multiples: with no denominator, or divided by things that are never zero."""
    space, algebra, exponents = cloud.space, cloud.space.algebra, _exponents(terms)

    def price(form: Terms) -> float:
        tree = algebra.tree(dict.fromkeys(form, 1.0))
        divides = any(exponent < 0 for factors in form for _, exponent in factors)
        foreign = not space.language.uses_only_own(tree)
        return math.inf if foreign else space.structure_bits(tree) + _DIVISION_BITS * divides

    usual = {
        base: max(own, key=lambda e: (own.count(e), -e)) if _keeps_sign(cloud, base) else min(own)
        for base, own in exponents.items()
    }
    cleared, other = _cleared(terms, algebra), _divided(terms, usual, algebra)
    return cleared if cleared == other else min(cleared, other, key=price)


def _exponents(terms: Terms) -> dict[Node, list[float]]:
    """Of each base, in every term; not for bases with a fitted one."""
    powers = list(map(dict, terms))
    exponents = {base: [other.get(base, 0.0) for other in powers] for own in powers for base in own}
    return {base: own for base, own in exponents.items() if not any(map(is_fitted, own))}


def _cleared(terms: Terms, algebra: Algebra) -> Terms:
    """With no denominator and no common factor."""
    return _divided(terms, {base: min(own) for base, own in _exponents(terms).items()}, algebra)


def _divided(terms: Terms, powers: dict[Node, float], algebra: Algebra) -> Terms:
    total: Terms = {}
    inverse: Factors = tuple((base, -exponent) for base, exponent in powers.items() if exponent)
    for factors, coefficient in terms.items():
        for part in algebra.product(coefficient, merged(factors, inverse)).items():
            add_into(total, *part)
    return total


def _rooted(cloud: Cloud, terms: Terms) -> Terms:
    """a**2 = c*b**4 as a = √c*b**2, if the rows keep to one branch."""
    if len(terms) != 2:
        return terms
    (first, a), (second, b) = terms.items()
    ratio = merged(first, tuple((base, times(-1.0, exponent)) for base, exponent in second))
    whole = all(exponent.is_integer() and not is_fitted(exponent) for _, exponent in ratio)
    root = math.gcd(*(int(exponent) for _, exponent in ratio)) if whole else 1
    if root < 2:
        return terms
    ratio = tuple((base, exponent / root) for base, exponent in ratio)
    sign = np.sign(values(cloud.space.algebra.tree({ratio: 1.0}), cloud.X, cloud.count)).mean()
    return (
        {ratio: 1.0, (): Fitted(-math.copysign(abs(b / a) ** (1 / root), sign))} if abs(sign) > 0.8 else terms
    )


def _keeps_sign(cloud: Cloud, base: Node) -> bool:
    own = values(base, cloud.X, cloud.count)
    return bool((own > 0).all() or (own < 0).all())


def _pruned(cloud: Cloud, relation: Relation) -> Relation | None:
    """A better relation among fewer of its terms, if there is one."""
    terms = terms_of(cloud, relation.tree)
    if len(terms) < 3:
        return None
    if relation.exact:  # a Gram matrix cannot see a term that is only the dust of arithmetic
        whole = cloud.space.algebra.terms(relation.tree)
        solid = {own: whole[own] for own, share in term_shares(cloud, whole).items() if share > _DUST}
        if (
            len(solid) < len(whole)
            and (shorter := _measured(cloud, solid, relation.relative)).exact >= relation.exact
        ):
            return shorter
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
