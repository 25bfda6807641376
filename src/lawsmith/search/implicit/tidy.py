"""Put a relation in its simplest form: no common factor and no idle term."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from lawsmith.arrays import Floats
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
    call,
    chain,
    const,
    constants,
    monomial,
    size,
    substitute,
    transform,
    var,
    variables,
)
from lawsmith.expressions.values import values
from lawsmith.search.implicit.fitting import CHANCE_CONTRAST, Relation, measure
from lawsmith.search.implicit.library import Atom, listed, probe
from lawsmith.search.implicit.polish import dimension_key, polished, term_shares
from lawsmith.search.implicit.problem import Cloud
from lawsmith.search.implicit.selection import Pencil

MOST_TERMS = 14
_DUST = 1e-11
_DIVISION_BITS = 2.0  # a form with no denominator is preferred by so much
_EXPONENT_SLACK = 0.04  # of a fitted exponent from a whole one; the fit on all rows decides


def tidied(cloud: Cloud, tree: Node, relative: bool = False) -> Relation:
    """Fit a proposal, whatever its scale, and take out what it does not need."""
    try:
        return _tidied(cloud, tree, relative)
    except OutOfRange:
        return Relation(tree)


def _tidied(cloud: Cloud, tree: Node, relative: bool) -> Relation:
    algebra, best = cloud.space.algebra, Relation(tree)
    terms = algebra.terms(transform(tree, lambda node: _opened_logarithm(node, algebra)))
    forms = [*_power_laws(cloud, terms), terms]
    if (opened := multiplied_out(terms, algebra)) != terms and len(opened) <= MOST_TERMS:
        is_linear = all(e == 1 for own in terms for base, e in own if base.op in ("add", "sub"))
        forms[-1:] = [opened] if is_linear and len(opened) <= len(terms) else [opened, terms]
    for form in forms:
        relation = _measured(cloud, form, relative)
        while relation.contrast > CHANCE_CONTRAST and (shorter := _pruned(cloud, relation)):
            relation = shorter
        if conic := _completed_squares(algebra.terms(relation.tree), algebra):
            relation = _better(_measured(cloud, conic, relative), relation)
        best = _better(relation, best)
        if best.exact and best.parameters < 2:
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


def _opened_logarithm(node: Node, algebra: Algebra) -> Node:
    """The logarithm of a product of positive things as a sum, whose terms can be judged one by one."""
    if node.op != "log" or len(inner := algebra.terms(node.args[0])) != 1:
        return node
    ((factors, coefficient),) = inner.items()
    if coefficient <= 0 or not all(algebra.is_positive(base) for base, _ in factors):
        return node
    parts = [call("mul", const(exponent), call("log", base)) for base, exponent in factors]
    return chain("add", [const(math.log(coefficient)), *parts])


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
        tree = algebra.tree(dict.fromkeys(form, 1.0))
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


def _power_laws(cloud: Cloud, terms: Terms) -> Iterator[Terms]:
    """A sum of the logarithms of columns, as a product: with whole powers, then with real ones."""
    weights = _log_weights(terms)
    if len(weights) < 2:
        return
    columns, sizes = list(weights), np.array(list(weights.values()))
    X, least = cloud.X[columns], np.abs(sizes)[np.abs(sizes) > 0.1 * np.abs(sizes).max()].min()
    ratios: list[Factors] = []
    for scaled in (sizes * multiple / least for multiple in (1, 2, 3, 4)):
        if np.abs(scaled - scaled.round()).max() < _EXPONENT_SLACK * np.abs(scaled).max():
            # Logarithms have lost the sign, so the law may be between the squares.
            ratios = [_factors(columns, own * scaled.round()) for own in (1, 2)]
            break
    signed = [place for place, own in enumerate(X) if own.min() <= 0]
    if len(signed) < 2:
        lead = signed[0] if signed else int(np.argmax(np.abs(sizes) * np.log(X).std(axis=1)))
        ratios += [_real_powers(columns, -sizes / sizes[lead], slack) for slack in (_EXPONENT_SLACK, 0.0)]
    for ratio in dict.fromkeys(ratios):
        own = values(cloud.space.algebra.tree({ratio: 1.0}), cloud.X, cloud.count)
        if abs(np.sign(own).mean()) > 0.5:
            yield {ratio: 1.0, (): Fitted(-np.median(own))}


def _log_weights(terms: Terms) -> dict[int, float]:
    """If every term is the logarithm of a column, or of its square: each column's coefficient."""
    weights = {}
    for factors in filter(None, terms):
        (base, exponent), *others = factors
        if others or base.op != "log" or exponent != 1:
            return {}
        squared = base.args[0].op == "square"
        if (inner := base.args[0].args[0] if squared else base.args[0]).op != "var":
            return {}
        weights[int(inner.value)] = terms[factors] * (1 + squared)
    return weights


def _factors(columns: Sequence[int], exponents: Floats) -> Factors:
    return tuple(sorted((var(c), e) for c, e in zip(columns, exponents.tolist(), strict=True) if e))


def _real_powers(columns: list[int], exponents: Floats, slack: float) -> Factors:
    """Exponents near a whole number become it, and those near each other become one constant."""
    whole = np.abs(exponents - exponents.round()) <= slack / 2
    factors, pending = list(_factors(columns, exponents.round() * whole)), ~whole
    while pending.any():
        size = np.abs(exponents[pending]).max()
        alike = pending & (np.abs(exponents) >= size * (1 - slack / 2))
        base = substitute(monomial(np.sign(exponents) * alike), [var(column) for column in columns])
        factors.append(
            (base, Fitted(size))
            if alike.sum() > 1
            else (var(columns[alike.argmax()]), Fitted(exponents[alike][0]))
        )
        pending &= ~alike
    return tuple(sorted(factors))
