"""The terms that laws are made of, each with its values and with how fast noise would change them.

Slopes are differences: every term is evaluated on the rows, and again on the rows moved a little.
One random direction a row gives, on average, the whole gradient's length at the cost of one value.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.expressions.tree import ONE, Node, call, chain, const, monomial, num, power, substitute, var
from lawsmith.expressions.values import values as evaluate
from lawsmith.search.bank.build import Bank, Hint
from lawsmith.search.bank.monomials import with_dimension
from lawsmith.search.bank.recipes import Recipe, recipes
from lawsmith.search.implicit.fitting import Relation, noise_level, row_weights
from lawsmith.search.implicit.geometry import Surface, directions, normals, projected
from lawsmith.search.implicit.problem import Cloud

_STEP = 1e-4  # in spreads
_SHUFFLED_ROWS = 96
_MOST_FACTORS = 10
_REPEAT_BITS = 1.5  # a factor again, as in a square
_WIDEST_ANGLE = 20.0  # radians: a column that spreads more is not an angle
_MOST_GROUPS = 24  # dimensionless products that go under functions
_CHEAP_SCAN, _DEAREST_SCAN = 5, 10  # of a recipe's cost
_REAL_POWERS = (-1.6, -0.6, 0.35, 0.7, 1.4, 2.5)  # from which the fitter reaches any other
_NARROW = 100.0  # spreads from zero
_LARGEST_EXPONENT = 30.0
_MOST_PAIRED = 8  # columns, up to which their sums and differences are factors too


class Probe(NamedTuple):
    X: Floats  # the rows; the same rows moved; and a few with their columns shuffled
    steps: Floats  # how far each was moved
    weights: Floats | None  # of the rows, if a relation is known that is near the law


class Library(NamedTuple):
    values: Floats  # on a Probe's X
    keys: Floats
    bits: Floats
    tree: Callable[[int], Node]

    def first(self, count: int) -> "Library":
        return Library(self.values[:count], self.keys[:count], self.bits[:count], self.tree)


class Atom(NamedTuple):
    tree: Node
    key: float
    bits: float


def probe(
    cloud: Cloud,
    laws: Sequence[Node],
    rows: Ints,
    rng: np.random.Generator,
    relative: bool,
    guide: Relation | None,
) -> Probe:
    """The rows are put on the known laws and move along them, so that their consequences have no slope.

    Given a guide, rows move straight across it and are weighted as its fit weighs them.
    """
    X, weights = cloud.X[:, rows], None
    scales = cloud.scales(range(len(X)), X, relative)
    moves = rng.normal(size=X.shape)
    if guide:
        surface = Surface.of(guide.tree, cloud.space.language.defined)
        offsets = surface.offsets(X[surface.columns], scales[surface.columns])
        weights = row_weights(offsets, noise_level(offsets.distances, guide.parameters)[0])
        weights = np.minimum(weights / (np.median(weights) or 1.0), 1e4)
        moves[surface.columns] = np.nan_to_num(directions(offsets.gradients * scales[surface.columns])[0])
    if laws:
        X = projected(cloud, laws, X)
        moves = normals(cloud, laws, X, scales).along(moves)
    moves *= scales
    signed = cloud.signs != 0
    steps = np.minimum(_STEP, 0.01 / np.abs(moves[signed] / X[signed]).max(axis=0, initial=1e-9))
    shuffled = rng.permuted(X, axis=1)[:, :_SHUFFLED_ROWS]
    return Probe(np.hstack([X, projected(cloud, laws, X + steps * moves, 1), shuffled]), steps, weights)


def atoms(cloud: Cloud, columns: Sequence[int], family: str) -> list[Atom]:
    """The factors of a family's terms: `powers`, `ratios`, `sums`, `waves`, `growth`, `groups` or `all`."""
    space, X = cloud.space, cloud.X
    bits = 1 + math.log2(len(columns))
    if not space.unit_constants:  # no fitted constant can then stand in for a known one
        columns = [*columns, *cloud.fixed_columns[:4]]
    found = [Atom(var(c), space.keys[c], bits) for c in columns]
    if family in ("ratios", "growth", "groups", "all"):
        found += [Atom(call("div", ONE, var(c)), -space.keys[c], bits + 1) for c in columns if cloud.signs[c]]
    smooth = [c for c in columns if cloud.levels[c] > 2]
    if family in ("sums", "all") and len(smooth) <= _MOST_PAIRED:
        found += _sums(cloud, smooth, bits)
    pure = [c for c in smooth if not abs(space.keys[c]) > KEY_TOLERANCE]
    if family in ("waves", "all"):
        angles = [var(c) for c in pure if cloud.spreads[c] < _WIDEST_ANGLE]
        pairs = combinations(angles, 2) if len(angles) <= _MOST_PAIRED else ()
        priced = [(angle, bits + 1) for angle in angles]
        priced += [
            (call(op, *pair), 2 * bits + extra) for pair in pairs for op, extra in (("sub", 1), ("add", 3))
        ]
        found += [Atom(call(op, angle), 0.0, price) for angle, price in priced for op in ("sin", "cos")]
    if family in ("growth", "all"):
        for c in smooth:
            if c in pure and np.abs(X[c, cloud.tame[c]]).max() < _LARGEST_EXPONENT:
                found += [Atom(call("exp", own), 0.0, bits + 2) for own in (var(c), call("neg", var(c)))]
                halves = [atom.tree for atom in found[-2:]] if not cloud.signs[c] else []
                found += [Atom(call(op, *halves), 0.0, bits + 2) for op in ("sub", "add") if halves]
            if c in pure:  # as for a fraction, whose complement matters as much as itself
                shifted = [
                    call(op, ONE, var(c))
                    for op, low in (("add", X[c].min()), ("sub", -X[c].max()))
                    if low > -1
                ]
                found += [Atom(call("log", own), 0.0, bits + 4) for own in shifted if cloud.spreads[c] < 1]
            if cloud.signs[c] > 0:
                found.append(Atom(call("sqrt", var(c)), space.keys[c] / 2, bits + 2.5))
                found += [Atom(call("log", var(c)), 0.0, bits + 1.5)] * (c in pure or space.unit_constants)
    if family == "groups" and smooth:
        exponents, ranks = with_dimension(space, smooth)
        for own, rank in zip(exponents[:_MOST_GROUPS], ranks.tolist(), strict=False):
            group = substitute(monomial(own.tolist()), [var(c) for c in smooth])
            found += [Atom(tree, 0.0, bits + rank / 2) for tree in _functions(group)]
    if family == "all":
        others = [op for op in space.language.operators if op in ("tan", "atan", "sinh", "cosh", "tanh")]
        others += [op for op, arity in space.language.signatures.values() if arity == 1]
        found += [Atom(call(op, var(c)), 0.0, bits + 3) for op in others for c in pure]
    return [atom for atom in found if space.language.uses_only_own(atom.tree)]


def _functions(group: Node) -> list[Node]:
    rise, fall = call("exp", group), call("exp", call("neg", group))
    return [
        call("sin", group),
        call("cos", group),
        rise,
        fall,
        call("add", rise, fall),
        call("log", call("add", ONE, group)),
    ]


def scanned(cloud: Cloud, columns: Sequence[int], X: Floats) -> Library:
    """The bank's functions with constants inside, at every point of their grids.

    All take each column; the cheapest also take simple powers of it, as in exp(-E/T).
    """
    space, parts = cloud.space, []
    for c in columns:
        if cloud.levels[c] > 2 and (space.unit_constants or not abs(space.keys[c]) > KEY_TOLERANCE):
            exponents = (2, -1, 0.5, -0.5) if cloud.signs[c] > 0 else (2, -1) if cloud.signs[c] else (2,)
            others = [substitute(monomial([own]), [var(c)]) for own in exponents]
            size = var(c) if cloud.signs[c] > 0 else power(var(c), 2)
            powers = [
                Atom(call("pow", size, const(p / (1 + len(size.args)))), 0.0, 6.0) for p in _REAL_POWERS
            ]
            parts.append(listed(powers * ("pow" in space.language.usable), X))
            for recipe in recipes(space.language):
                if recipe.grid and recipe.cost <= _DEAREST_SCAN:
                    parts.append(_scan(recipe, var(c), space.keys[c] if recipe.powers else 0.0, X))
                    parts += [_scan(recipe, own, 0.0, X) for own in others if recipe.cost <= _CHEAP_SCAN]
    return joined(listed([], X), *parts)


def _scan(recipe: Recipe, argument: Node, key: float, X: Floats) -> Library:
    assert recipe.grid
    a = evaluate(argument, X, X.shape[1])
    numbers = np.vstack(recipe.grid(np.sort(a[None, :_SHUFFLED_ROWS]))).T
    operands = [np.tile(a, len(numbers)), a, *np.repeat(numbers.T, len(a), axis=1)]
    return Library(
        evaluate(recipe.pattern, operands, len(operands[0])).reshape(len(numbers), len(a)),
        np.full(len(numbers), key),
        np.full(len(numbers), recipe.cost + 2.0 * bool(argument.args)),
        lambda place: substitute(recipe.pattern, [argument, ONE, *map(const, numbers[place])]),
    )


def centred(cloud: Cloud, column: Atom) -> Atom:
    """A narrow column less a round number near its middle, since its own powers could not be told apart."""
    index = int(column.tree.value)
    middle, spread = float(np.median(cloud.X[index])), cloud.spreads[index]
    if not 0 < _NARROW * spread < abs(middle):
        return column
    return column._replace(tree=call("sub", column.tree, num(round(middle, -math.ceil(math.log10(spread))))))


def _sums(cloud: Cloud, columns: Sequence[int], bits: float) -> Iterator[Atom]:
    """Of like columns: differences, sums, and squared lengths in two and three dimensions."""
    keys = cloud.space.keys
    for own in (*combinations(columns, 2), *combinations(columns, 3)):
        if not any(abs(keys[a] - keys[b]) > KEY_TOLERANCE for a, b in combinations(own, 2)):
            key = float(keys[list(own)].mean())
            yield Atom(chain("add", (power(var(c), 2) for c in own)), 2 * key, bits + len(own))
            if len(own) == 2:
                yield from (Atom(call(op, *map(var, own)), key, 2 * bits) for op in ("sub", "add"))


def logarithms(cloud: Cloud, columns: Sequence[int]) -> list[Atom]:
    """A sum of these is a power law. The square stands for a column's size, whatever its sign."""
    usable = [c for c in columns if cloud.X[c, cloud.tame[c]].all()]
    return [
        Atom(call("log", var(c) if cloud.signs[c] > 0 else call("square", var(c))), 0.0, 2.0) for c in usable
    ]


def listed(factors: Sequence[Atom], X: Floats) -> Library:
    values = np.array([evaluate(atom.tree, X, X.shape[1]) for atom in factors]).reshape(
        len(factors), X.shape[1]
    )
    keys, bits = np.array([atom.key for atom in factors]), np.array([atom.bits for atom in factors])
    return Library(values, keys, bits, lambda term: factors[term].tree)


def products(factors: Sequence[Atom], X: Floats, size: int, repeat_bits: float = _REPEAT_BITS) -> Library:
    """The cheapest products of the factors, in order. A function is squared at full price."""
    single = listed(factors, X)
    again = np.array(
        [
            min(repeat_bits, a.bits) if a.tree.op in ("var", "div", "add", "sub") else a.bits + 1
            for a in factors
        ]
    )
    marks = np.log(np.abs(single.values[:, -_SHUFFLED_ROWS - 3 :][:, :3]) + 1e-30) @ [
        1.0,
        math.e,
        math.pi,
    ] + 0.37 * np.nan_to_num(single.keys)
    count = len(factors)
    parent, last, bits, mark = np.full(count, -1), np.arange(count), single.bits, marks
    ends = [0, count]
    for _ in range(_MOST_FACTORS - 1):
        level = np.arange(ends[-2], ends[-1])
        old, new = np.nonzero(last[level, None] <= np.arange(count))
        old = level[old]
        price = bits[old] + np.where(last[old] == new, again[new], single.bits[new])
        order = np.argsort(price, kind="stable")
        # Products whose logarithms agree on a few rows, as x·y/x and y do, are one.
        seen = np.concatenate([[0.0], mark, (mark[old] + marks[new])[order]]).round(8)
        first = np.sort(np.unique(seen, return_index=True)[1]) - len(mark) - 1
        order = order[first[first >= 0]][:size]
        order = order[price[order] <= np.sort(np.append(bits, price[order]))[:size].max(initial=0)]
        if not len(order):
            break
        parent, last = np.append(parent, old[order]), np.append(last, new[order])
        bits, mark = np.append(bits, price[order]), np.append(mark, mark[old[order]] + marks[new[order]])
        ends.append(len(bits))
    chosen = np.argsort(bits, kind="stable")[: max(size, count)]
    values, keys = np.empty((len(chosen), X.shape[1])), single.keys[last[chosen]]
    place = np.zeros(len(bits), int)
    place[chosen] = np.arange(len(chosen))
    for low, high in zip(ends, ends[1:], strict=False):  # noqa: RUF007
        own = np.flatnonzero((chosen >= low) & (chosen < high))
        values[own] = single.values[last[chosen[own]]]
        if low:
            values[own] *= values[place[parent[chosen[own]]]]
            keys[own] += keys[place[parent[chosen[own]]]]

    def tree(term: int) -> Node:
        index, parts = chosen[term], []
        while index >= 0:
            parts.append(factors[last[index]].tree)
            index = parent[index]
        return chain("mul", parts)

    return Library(values, keys, bits[chosen], tree)


def from_bank(
    cloud: Cloud, columns: Sequence[int], X: Floats, size: int, hints: Sequence[Hint] = ()
) -> Library:
    """Sums under functions, dimensionless groups, and functions with constants inside."""
    bank = Bank(
        cloud.space, X, [*columns, *cloud.fixed_columns[:4] * (not cloud.space.unit_constants)], size, hints
    )
    features = bank.features
    return Library(bank.values(np.arange(len(features.bits))), features.keys, features.bits + 1, bank.tree)


def paired(left: Library, i: Ints, right: Library, j: Ints) -> Library:
    """The products of these terms of one library with those of another."""
    return Library(
        left.values[i] * right.values[j],
        left.keys[i] + right.keys[j],
        left.bits[i] + right.bits[j],
        lambda term: call("mul", left.tree(i[term]), right.tree(j[term])),
    )


def joined(*libraries: Library) -> Library:
    starts = np.cumsum([0, *(len(library.bits) for library in libraries)])

    def tree(term: int) -> Node:
        which = int(np.searchsorted(starts, term, side="right")) - 1
        return libraries[which].tree(term - starts[which])

    values, keys, bits = (np.concatenate([library[field] for library in libraries]) for field in range(3))
    return Library(values, keys, bits, tree)
