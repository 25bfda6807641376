"""Put a relation in its simplest form: no common factor and no idle term."""

import math
from collections.abc import Iterator

import numpy as np

from lawsmith.expressions.simplify import multiplied_out
from lawsmith.expressions.terms import Algebra, Factors, Fitted, Terms, add_into, is_fitted, merged, times
from lawsmith.expressions.tree import Node, call, chain, const, constants, size, transform, variables
from lawsmith.expressions.values import values
from lawsmith.search.implicit.fitting import CHANCE_CONTRAST, Relation, measure
from lawsmith.search.implicit.library import Atom, listed, probe
from lawsmith.search.implicit.polish import dimension_key, polished, term_shares
from lawsmith.search.implicit.problem import Cloud
from lawsmith.search.implicit.selection import Pencil

MOST_TERMS = 14
_DIVISION_BITS = 2.0  # a form with no denominator is preferred by so much
_EXPONENT_SLACK = 0.04  # of a fitted exponent from a whole one; the fit on all rows decides
_WORTH_FACTORING = 30.0  # the contrast of a relation that is too long as it stands


def tidied(cloud: Cloud, tree: Node, relative: bool = False) -> Relation:
    """Fit a proposal, whatever its scale, and take out what it does not need."""
    algebra, best = cloud.space.algebra, Relation(tree)
    terms = algebra.terms(transform(tree, lambda node: _opened_logarithm(node, algebra)))
    forms = [*_power_laws(cloud, terms), terms]
    if (opened := multiplied_out(terms, algebra)) != terms and len(opened) <= MOST_TERMS:
        forms[-1:] = [opened] if len(opened) <= len(terms) else [terms, opened]
    for form in forms:
        relation = _measured(cloud, form, relative)
        while relation.contrast > CHANCE_CONTRAST and (shorter := _pruned(cloud, relation)):
            relation = shorter
        best = _better(relation, best)
        if best.exact and best.parameters < 2:
            break
    if size(best.tree) > cloud.space.language.max_size and best.holds and best.contrast > _WORTH_FACTORING:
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


def _opened_logarithm(node: Node, algebra: Algebra) -> Node:
    """The logarithm of a product of positive things as a sum, whose terms can be judged one by one."""
    if node.op != "log" or len(inner := algebra.terms(node.args[0])) != 1:
        return node
    ((factors, coefficient),) = inner.items()
    if coefficient <= 0 or not all(algebra.is_positive(base) for base, _ in factors):
        return node
    parts = [call("mul", const(exponent), call("log", base)) for base, exponent in factors]
    return chain("add", [const(math.log(coefficient)), *parts])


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
    for multiple in (1, 2, 3, 4):
        scaled = weights * multiple / np.abs(weights)[np.abs(weights) > 0.1 * np.abs(weights).max()].min()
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
