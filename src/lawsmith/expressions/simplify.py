"""Simplifying: the normal form, and a search among equal forms for the shortest."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import combinations, product

from lawsmith.expressions.terms import (
    Algebra,
    Factors,
    OutOfRange,
    Terms,
    add_into,
    derived,
    is_fitted,
    merged,
    times,
)
from lawsmith.expressions.tree import Node, call, constants, postorder, rewrites, size, transform

_MOST_TERMS = 40  # that multiplying out may produce
_DETOUR = 10  # nodes past twice the best size: a larger form seldom leads back to a shorter one
EQUAL = 1e-9  # of two fitted numbers, whose last digits are rounding
_PLAIN = Algebra()


def simplify(tree: Node, algebra: Algebra = _PLAIN) -> Node:
    """Collect like terms and powers, and merge constants. The values stay the same."""
    return _where_allowed(tree, algebra, _normal_form)


def _normal_form(tree: Node, algebra: Algebra) -> Node:
    try:
        return algebra.tree(algebra.terms(tree))
    except OutOfRange:
        return tree


def opened_if_smaller(tree: Node, algebra: Algebra) -> Node:
    """x*(a/x + b) as a + b*x."""
    try:
        return min(tree, algebra.tree(multiplied_out(algebra.terms(tree), algebra)), key=size)
    except OutOfRange:
        return tree


def _where_allowed(tree: Node, algebra: Algebra, change: Callable[[Node, Algebra], Node]) -> Node:
    if not algebra.holes_only:
        return change(tree, algebra)
    within = algebra._replace(holes_only=False)
    return transform(tree, lambda n: n._replace(args=(change(n.args[0], within),)) if n.op == "hole" else n)


def length(tree: Node) -> float:
    """Nodes, with free constants, then numbers, breaking ties."""
    return size(tree) + 2.5 * len(constants(tree)) + 0.1 * sum(node.op == "num" for node in postorder(tree))


def shortest(
    tree: Node, algebra: Algebra = _PLAIN, cost: Callable[[Node], float] = length, nodes: int = 8000
) -> Node:
    """The cheapest form that multiplying out and factoring reach, looking one step past each dead end.

    It gives up after forms with so many `nodes` in all.
    """
    return _where_allowed(tree, algebra, lambda part, within: _descend(part, within, cost, nodes))


def _descend(tree: Node, algebra: Algebra, cost: Callable[[Node], float], nodes: int) -> Node:
    best = simplify(tree, algebra)
    least, seen, frontier, spare = cost(best), {best}, [best], 1
    allowance, forms_of = nodes, cache(lambda node: list(equal_forms(node, algebra)))
    while frontier and allowance > 0:
        forms = []
        for form in (form for start in frontier for form in rewrites(start, forms_of)):
            allowance -= (form_size := size(form))
            if form_size <= 2 * size(best) + _DETOUR and (form := simplify(form, algebra)) not in seen:
                seen.add(form)
                forms.append((cost(form), form))
            if allowance <= 0:
                break
        forms.sort()
        if forms and forms[0][0] < least:
            (least, best), frontier, spare = forms[0], [forms[0][1]], 1
        else:
            frontier, spare = [form for _, form in forms[: 3 * spare]], 0
    return best


def equal_forms(node: Node, algebra: Algebra) -> Iterator[Node]:
    """Other ways to write the top of this node."""
    if node.op not in ("mul", "div", "square", "add", "sub"):
        return
    with suppress(OutOfRange):
        terms = algebra.terms(node)
        if (opened := multiplied_out(terms, algebra)) != terms:
            yield algebra.tree(opened)
        if len(terms) > 1 and node.op in ("add", "sub"):
            yield from (algebra.tree(form) for form in _factorings(terms, algebra))
        elif len(terms) == 1:
            yield from (algebra.tree(form) for form in _absorptions(terms, algebra))


def multiplied_out(terms: Terms, algebra: Algebra) -> Terms:
    """With each product of sums opened, as far as that stays small."""
    total: Terms = {}
    for factors, coefficient in terms.items():
        sums = [f for f in factors if f[0].op in ("add", "sub") and f[1] in (1, 2, 3) and not is_fitted(f[1])]
        parts: Terms = {tuple(f for f in factors if f not in sums): coefficient}
        for base, exponent in sums:
            for _ in range(int(exponent)):
                parts = _distributed(parts, multiplied_out(algebra.terms(base), algebra), algebra)
                if len(parts) > _MOST_TERMS:
                    return terms
        for part in parts.items():
            add_into(total, *part)
    return total


def _distributed(first: Terms, second: Terms, algebra: Algebra) -> Terms:
    total: Terms = {}
    for (left, a), (right, b) in product(first.items(), second.items()):
        for part in algebra.product(times(a, b), merged(left, right)).items():
            add_into(total, *part)
    return total


def with_factor_out(
    terms: Terms, group: list[Factors], coefficient: float, common: Factors, algebra: Algebra
) -> Terms:
    """The sum with `coefficient * common` taken out of the terms in `group`."""
    inverse = tuple((base, times(-1.0, exponent)) for base, exponent in common)
    inner: Terms = {}
    for factors in group:
        ratio = terms[factors] / coefficient
        exact = abs(ratio) == 1 and is_fitted(coefficient)  # the term whose constant this is
        for part in algebra.product(
            ratio if exact else derived(ratio, terms[factors], coefficient), merged(factors, inverse)
        ).items():
            add_into(inner, *part)
    total = {factors: value for factors, value in terms.items() if factors not in group}
    for part in algebra.multiply({common: coefficient}, inner).items():
        add_into(total, *part)
    return total


def _factorings(terms: Terms, algebra: Algebra) -> Iterator[Terms]:
    """Take out of some terms the powers or the coefficient that they share, or complete a square."""
    holders: dict[tuple[Node, bool], list[Factors]] = {}
    alike: dict[float, list[Factors]] = {}
    for factors, coefficient in terms.items():
        if abs(coefficient) != 1:
            alike.setdefault(abs(coefficient), []).append(factors)
        for base, exponent in factors:
            if not is_fitted(exponent):
                holders.setdefault((base, exponent > 0), []).append(factors)
    for group in dict.fromkeys(map(tuple, [*holders.values(), *alike.values(), terms])):
        if len(group) > 1:
            common = _common_powers(group)
            least = min((terms[factors] for factors in group), key=abs)
            for coefficient in dict.fromkeys([1.0, derived(abs(least), least)]):
                if common or coefficient != 1:
                    yield with_factor_out(terms, list(group), coefficient, common, algebra)
    yield from _completed_squares(terms, algebra)
    yield from _completed_powers(terms, algebra)


def _common_powers(group: tuple[Factors, ...]) -> Factors:
    first, *others = map(dict, group)
    return tuple(
        (base, min([exponent, *(other[base] for other in others)], key=abs))
        for base, exponent in first.items()
        if all(other.get(base, 0) * exponent > 0 and not is_fitted(other[base]) for other in [first, *others])
    )


def _completed_squares(terms: Terms, algebra: Algebra) -> Iterator[Terms]:
    """a² ± 2ab + b² as (a ± b)²."""
    roots = {f: root for f in terms if (root := _root(f, terms, algebra)) is not None}
    for (first, a), (second, b) in combinations(roots.items(), 2):
        cross = merged(a, b)
        middle = terms.get(cross, 0.0)
        if abs(middle / terms[first] * (middle / terms[second]) / 4 - 1) < EQUAL:
            ratio = terms[cross] / (2 * terms[first])
            ratio = (
                float(round(ratio))
                if abs(abs(ratio) - 1) < EQUAL
                else derived(ratio, terms[cross], terms[first])
            )
            square = algebra.terms(call("square", algebra.tree({a: 1.0, b: ratio})))
            total = {f: value for f, value in terms.items() if f not in (first, second, cross)}
            for part in algebra.multiply({(): terms[first]}, square).items():
                add_into(total, *part)
            yield total


def _completed_powers(terms: Terms, algebra: Algebra) -> Iterator[Terms]:
    """f·(x³ + 3sx² + 3s²x) as f·(x + s)³ − f·s³, and likewise for higher powers."""
    for factors, coefficient in terms.items():
        for base, degree in factors:
            if degree not in (3, 4, 5) or is_fitted(degree):
                continue
            lower = [merged(factors, ((base, -float(fewer)),)) for fewer in range(1, int(degree) + 1)]
            second = terms.get(lower[0], 0.0)
            shift = derived(second / (degree * coefficient), second, coefficient)
            binomial = [math.comb(int(degree), k) * coefficient * shift**k for k in range(1, len(lower) + 1)]
            pairs = zip(lower[:-1], binomial, strict=False)
            if shift and all(
                abs(terms.get(key, 0.0) - wanted) <= EQUAL * abs(wanted) for key, wanted in pairs
            ):
                total = {key: value for key, value in terms.items() if key not in (factors, *lower[:-1])}
                add_into(total, lower[-1], derived(-binomial[-1], shift))
                shifted = algebra.tree({((base, 1.0),): 1.0, (): shift})
                add_into(total, merged(lower[-1], ((shifted, degree),)), coefficient)
                yield total


def _root(factors: Factors, terms: Terms, algebra: Algebra) -> Factors | None:
    """The square root, if the powers are even. That of exp(2u) is exp(u), if another term has it."""
    root = []
    for base, exponent in factors:
        if exponent % 2 == 0:
            root.append((base, exponent / 2))
        elif base.op == "exp":
            others = (other for term in terms for other, _ in term if other.op == "exp")
            if not (half := next((other for other in others if _is_half(other, base, algebra)), None)):
                return None
            root.append((half, exponent))
        else:
            return None
    return tuple(sorted(root))


def _is_half(first: Node, second: Node, algebra: Algebra) -> bool:
    """Of two functions' arguments."""
    half, whole = (algebra.terms(node.args[0]) for node in (first, second))
    return half.keys() == whole.keys() and all(abs(2 * half[f] / whole[f] - 1) < EQUAL for f in whole)


def _absorptions(terms: Terms, algebra: Algebra) -> Iterator[Terms]:
    """Move a factor into or out of a sum under a power: y*sqrt(1 + x²/y²) and sqrt(y² + x²)."""
    ((factors, coefficient),) = terms.items()
    for base, exponent in factors:
        if base.op not in ("add", "sub") or is_fitted(exponent):
            continue
        inner = algebra.terms(base)
        rest = {tuple(f for f in factors if f[0] != base): coefficient}
        pivots: list[Terms] = [{entry: 1.0} for entry in inner if entry]
        pivots += [{(f,): 1.0} for entry in inner if len(entry) > 1 for f in entry]
        pivots += [
            {(): derived(abs(entry), entry)}
            for entry in inner.values()
            if abs(entry) != 1 and not is_fitted(entry)
        ]
        for pivot in pivots:
            if exponent.is_integer() or algebra.is_positive(algebra.tree(pivot)):
                moved = _distributed(inner, algebra.raised(pivot, -1.0), algebra)
                outside = algebra.multiply(rest, algebra.raised(pivot, exponent))
                yield algebra.multiply(outside, algebra.raised(moved, exponent))
