"""Buckingham's theorem applied to a formula: the groups in which it is shortest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache
from math import gcd, lcm

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.dimensions.groups import Span
from lawsmith.dimensions.numbers import Group
from lawsmith.dimensions.vector import DIMENSIONLESS, Dimension, product
from lawsmith.expressions.simplify import opened_if_smaller, simplify
from lawsmith.expressions.terms import Algebra, OutOfRange, is_fitted
from lawsmith.expressions.tree import (
    Node,
    call,
    chain,
    const,
    monomial,
    num,
    postorder,
    power,
    size,
    substitute,
    transform,
    var,
    variables,
)
from lawsmith.model.space import Space

# In nodes: what a group's definition adds to the length of a correlation.
_UNNAMED, _A_NODE, _A_RANK, _OTHER_LENGTH = 2.0, 0.75, 0.05, 0.5
_NEGATIVE = 0.01  # a minus sign; so a group is turned the way that makes its exponent positive
_SHORTEST, _MOST_TRIALS = 6, 120  # unnamed groups that are tried, of each kind; and bases, for each length
Basis = tuple[Group, ...]  # the target's group comes last


def shortest_basis(tree: Node, space: Space) -> Basis | None:
    """For a tree that is sound with dimensionless constants. The groups' definitions count as length too."""
    choices = enumerate(space.groups.named or [[]])
    found = [_Search(space, tree, named).best(_OTHER_LENGTH * bool(place)) for place, named in choices]
    return min(filter(None, found), default=(0.0, None))[1]


def rewritten(tree: Node, basis: Basis, space: Space) -> Node | None:
    """The target's group in terms of the others, by Buckingham's theorem.

    A sound formula holds in any units, so they can be chosen to make the repeating columns 1. Each other
    column is then a product of groups. The result is None if a column that may be negative would repeat.
    """
    *inputs, target = basis
    count = len(space.dimensions)
    inverse = _right_inverse(inputs, sorted(range(count), key=lambda column: column in space.positive))
    grouped = {column for group in inputs for column, _ in group.powers}
    columns = [monomial(exponents) for exponents in inverse]
    for column in set(range(count)) - space.positive:
        if column not in grouped:
            columns[column] = var(len(inputs) + column)
        elif not inverse[column].any() or (inverse[column] % 1).any():
            return None
    signs = {i for i, group in enumerate(inputs) if {*dict(group.powers)} <= space.positive}
    algebra = Algebra(frozenset(signs))
    whole = substitute(definition_of(target), [*map(var, range(count)), tree])
    try:
        written = simplify(_spread_powers(simplify(substitute(whole, columns), algebra), algebra), algebra)
        # The target's scale stands outside a sum, and may cancel within it.
        written = opened_if_smaller(written, algebra)
    except OutOfRange:
        return None
    return written if max(variables(written), default=-1) < len(inputs) else None


def _right_inverse(groups: Sequence[Group], order: list[int]) -> Floats:
    """Each column's exponents over the groups. Columns late in the order repeat, and have none."""
    matrix = np.reshape([group.exponents(len(order)) for group in groups], (-1, len(order)))
    lines = [{str(place): _fraction(each) for place, each in enumerate(line)} for line in matrix.T[order]]
    span, inverse = Span([*map(Dimension, lines)]), np.zeros(matrix.T.shape)
    for place in range(len(groups)):
        inverse[order, place] = span.powers(Dimension({str(place): 1}))
    return inverse


def _spread_powers(tree: Node, algebra: Algebra) -> Node:
    """(a*b**2)**c as a**c * b**(2*c), so that the powers of one group can be collected."""

    def spread(node: Node) -> Node:
        if node.op != "pow" or node.args[1].op != "const" or len(terms := algebra.terms(node.args[0])) != 1:
            return node
        ((factors, coefficient),), outer = terms.items(), node.args[1].value
        if coefficient < 0 or not all(algebra.is_positive(base) for base, _ in factors):
            return node
        powers = [call("pow", base, const(exponent * outer)) for base, exponent in factors]
        return chain("mul", [const(coefficient**outer)] * (coefficient != 1) + powers)

    return transform(tree, spread)


def definition_of(group: Group) -> Node:
    above = [power(var(column), exponent) for column, exponent in group.powers if exponent > 0]
    below = [power(var(column), -exponent) for column, exponent in group.powers if exponent < 0]
    if len(below) > 1 and all(each.op == "sqrt" for each in below):
        below = [call("sqrt", chain("mul", (each.args[0] for each in below)))]
    top = chain("mul", [num(group.factor)] * (group.factor != 1) + above)
    return call("div", top, chain("mul", below)) if below else top


class _Search:
    """Exchanges one group of a basis for another, while the formula and the definitions get shorter."""

    def __init__(self, space: Space, tree: Node, named: list[Group]) -> None:
        self.space, self.tree, self.count = space, tree, len(space.dimensions)
        self.ranks = {group: rank for rank, group in enumerate(named)}
        self.cost = cache(self._cost)
        groups = sorted([*named, *_unnamed_groups(tree, space, named)], key=self._definition_cost)
        self.inputs = [each for each in groups if not space.groups.holds_target(each)]
        self.targets = [each for each in groups if space.groups.holds_target(each)]

    def best(self, handicap: float) -> tuple[float, Basis] | None:
        basis: Basis = ()
        for group in self.inputs:
            basis += (group,) * self._is_independent((*basis, group))
        basis += (self.targets[0],)
        while self.cost.cache_info().currsize < _MOST_TRIALS:
            if self.cost(other := min(self._exchanges(basis), key=self.cost)) >= self.cost(basis):
                break
            basis = other
        return (self.cost(basis) + handicap, basis) if self.cost(basis) < np.inf else None

    def _exchanges(self, basis: Basis) -> Iterator[Basis]:
        yield from ((*basis[:-1], group) for group in self.targets)
        for place in range(len(basis) - 1):
            kept = (*basis[:place], *basis[place + 1 : -1])
            for group in self.inputs:
                if self._is_independent((*kept, group)):
                    yield (*sorted((*kept, group), key=self.inputs.index), basis[-1])

    def _is_independent(self, groups: Basis) -> bool:
        return bool(np.linalg.matrix_rank([group.exponents(self.count) for group in groups]) == len(groups))

    def _definition_cost(self, group: Group) -> float:
        if group in self.ranks:
            return _A_RANK * self.ranks[group]
        is_column = [exponent for _, exponent in group.powers] == [1]
        return 0.0 if is_column else _UNNAMED + _A_NODE * size(definition_of(group))

    def _cost(self, basis: Basis) -> float:
        if not (tree := rewritten(self.tree, basis, self.space)):
            return np.inf
        used = [basis[index] for index in (*variables(tree), -1)]
        negatives = sum(node.value < 0 for node in postorder(tree))
        return size(tree) + _NEGATIVE * negatives + sum(map(self._definition_cost, used))


def _unnamed_groups(tree: Node, space: Space, named: list[Group]) -> list[Group]:
    """The shortest, those that stand in the tree, and enough for a basis; over the columns that matter."""
    dimensions, count = [each or DIMENSIONLESS for each in space.dimensions], len(space.dimensions)
    used = sorted({*variables(tree), *(column for group in named for column, _ in group.powers)} - {count})
    span = Span([dimensions[column] for column in used])
    inputs = [each.exponents for each in space.groups.inputs[:_SHORTEST]]
    inputs += [np.bincount(used, group, count) for group in span.groups]
    scales = [each.exponents for each in space.groups.scales[:_SHORTEST]]
    scales += [np.bincount(used, np.array(span.powers(space.target or DIMENSIONLESS), float), count)]
    for exponents in _products(tree, space):
        if not (dimension := product(dimensions, map(_fraction, exponents))):
            inputs.append(_whole(exponents))
        if dimension == space.target and not (2 * exponents % 1).any():
            scales.append(exponents)
    vectors = [(*(sign * each), 0) for each in inputs for sign in (1, -1)] + [(*-each, 1) for each in scales]
    taken = {tuple(sign * np.array(group.exponents(count + 1))) for group in named for sign in (1, -1)}
    groups = (_group(vector) for vector in dict.fromkeys(vectors) if vector not in taken)
    return [group for group in groups if {*dict(group.powers)} <= {*used, count}]


def _products(tree: Node, space: Space) -> Iterator[Floats]:
    """The exact exponents of the columns in each of the tree's terms, and in the ratios of a sum's terms."""
    vectors = []
    for factors in space.algebra.terms(tree):
        vectors.append(exponents := np.zeros(len(space.dimensions)))
        for base, exponent in factors:
            if base.op == "var":
                exponents[int(base.value)] = 0.0 if is_fitted(exponent) else exponent
                continue
            is_product = base.op in ("add", "sub", "mul", "div") and base != tree
            for inner in [base] if is_product else base.args:
                yield from _products(inner, space)
    vectors += [each - vectors[0] for each in vectors[1:]]
    yield from (
        each for each in vectors if each.any() and np.allclose(each, [*map(float, map(_fraction, each))])
    )


def _fraction(exponent: float) -> Fraction:
    return Fraction(exponent).limit_denominator(60)


def _whole(exponents: Floats) -> Floats:
    """The least whole exponents in these proportions."""
    fractions = [*map(_fraction, exponents)]
    multiple = lcm(*(each.denominator for each in fractions))
    whole = [int(each * multiple) for each in fractions]
    return np.array(whole) / gcd(*whole)


def _group(exponents: Sequence[float]) -> Group:
    return Group(tuple((column, float(each)) for column, each in enumerate(exponents) if each))
