"""Enumerate features bottom-up by cost, keeping those that are sound, finite and new."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints, Mask
from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.expressions.tree import ONE, Node, const, monomial, substitute, var
from lawsmith.expressions.values import values as evaluate
from lawsmith.search.bank.monomials import monomial_keys, monomial_values, short_vectors, with_dimension
from lawsmith.search.bank.recipes import Recipe, recipes
from lawsmith.search.space import Space

GIVEN, MONOMIAL = -1, -2  # in place of a recipe
_HIGHEST_COST = 24
_SCAN_SHARE = 0.3  # of the room, for features with constants inside
_COLUMN_RANK = 3  # columns, and hints as cheap, are scanned first
_FLAT = 1e-7  # a feature that varies by less than this share of its size is a constant


class Hint(NamedTuple):
    """An expression that the search expects to be useful, and so prices low."""

    tree: Node
    key: float
    cost: int = 2


class Enumeration:
    """Arrays with a line for each feature: first the exact ones, then from `scanned` on those with constants.

    With units, dimensionless groups rank apart from other monomials, so that a long group is still cheap.
    """

    def __init__(
        self, space: Space, X: Floats, columns: Sequence[int], size: int, hints: Sequence[Hint], scans: bool
    ) -> None:
        self._space, self._X, self._columns, self._hints = (
            space,
            X,
            list(columns),
            [Hint(ONE, 0.0, 0), *hints],
        )
        self.recipes, room = recipes(space.language), int(1.1 * size) + len(self._hints)
        self.values = np.empty((room, X.shape[1]))
        self.keys, self.costs = np.empty((2, room))
        self.sources = np.empty((room, 5))  # recipe, a, b, p, q
        self.visible = np.empty(
            room, bool
        )  # false for a multiple of an earlier feature, kept only to build on
        self.count = 0
        self._operands: dict[int, Ints] = {}  # by cost
        self._seen: tuple[set[float], set[float]] = (set(), set())
        self._rng = np.random.default_rng(0)
        self._probe = self._rng.uniform(0.5, 1.5, X.shape[1]) * self._rng.choice([-1, 1], X.shape[1])
        with np.errstate(all="ignore"):
            self._enumerate(int(size * (1 - _SCAN_SHARE * scans)))
            self.scanned = self.count
            if scans:
                self._scan()

    def tree(self, index: int) -> Node:
        recipe, a, b, p, q = self.sources[index].tolist()
        if recipe == GIVEN:
            return self._hints[int(a)].tree
        if recipe == MONOMIAL:
            return substitute(monomial(self.exponents[int(a)].tolist()), [var(c) for c in self._columns])
        pattern, _, arity, *_ = self.recipes[int(recipe)]
        return substitute(
            pattern, [self.tree(int(a)), self.tree(int(b)) if arity > 1 else ONE, const(p), const(q)]
        )

    def _enumerate(self, room: int) -> None:
        self.exponents, keys, costs = self._atoms()
        for cost in range(_HIGHEST_COST):
            first = self.count
            self._admit_hints(cost, cost)
            if len(chosen := np.flatnonzero(costs == cost)[: max(room - self.count, 0) // 2]):
                values = monomial_values(self.exponents[chosen], self._X[self._columns])
                self._admit(values, keys[chosen], cost, _sources(MONOMIAL, chosen))
            uses = [self._uses(number, cost) for number, own in enumerate(self.recipes) if not own.grid]
            for sources in self._thinned([own for own in uses if len(own)], room - self.count):
                self._make(sources, cost)
            self._operands[cost] = np.arange(max(first, 1), self.count)
            if self.count > 0.9 * room:
                break
        self._admit_hints(cost + 1, _HIGHEST_COST)

    def _scan(self) -> None:
        """Fill the rest with features that have constants inside, on the simplest operands first."""
        features = np.flatnonzero(self.visible[: self.count])[1:]
        features = features[self._is_pure(features) | self._space.unit_constants]
        recipe, source = self.sources[features, :2].astype(int).T
        is_column = np.zeros(len(features), bool)
        own = self.exponents[source[recipe == MONOMIAL]]
        is_column[recipe == MONOMIAL] = (np.abs(own).sum(axis=1) == 1) & (own.sum(axis=1) == 1)
        ranks = np.where(is_column, _COLUMN_RANK, self.costs[features] + np.where(recipe == GIVEN, 0, 3))
        order = np.argsort(ranks, kind="stable")
        operands, first = features[order], max(int((ranks <= _COLUMN_RANK).sum()), 1)
        for cost in range(_HIGHEST_COST):
            for number, own in enumerate(self.recipes):
                # Each further bit of cost admits half as many operands again.
                step = cost - own.cost
                low, high = (int(first * 1.5**k) if k >= 0 else 0 for k in (step - 1, step))
                if own.grid and self.count < len(self.keys) and len(chosen := operands[low:high]):
                    grids = [own.grid(np.sort(self.values[a])) for a in chosen]
                    parts = [
                        _sources(number, np.full(len(p), a), 0, p, q)
                        for a, (p, q) in zip(chosen, grids, strict=True)
                    ]
                    self._make(np.concatenate(parts), cost + 1 + round(np.log2(first)))

    def _admit_hints(self, lowest: int, highest: int) -> None:
        if given := [i for i, hint in enumerate(self._hints) if lowest <= hint.cost <= highest]:
            values = np.array([evaluate(self._hints[i].tree, self._X, self._X.shape[1]) for i in given])
            self._admit(values, np.array([self._hints[i].key for i in given]), lowest, _sources(GIVEN, given))

    def _atoms(self) -> tuple[Floats, Floats, Ints]:
        """Monomials: their exponents, keys and costs."""
        space = self._space
        if not self._columns:
            return np.empty((0, 0)), np.empty(0), np.empty(0, int)
        exponents, bits = short_vectors(len(self._columns))
        if space.has_units:
            groups, group_bits = with_dimension(space, self._columns)
            exponents, bits = np.concatenate([groups, exponents]), np.concatenate([group_bits, bits + 0.5])
        if "mul" not in space.language.usable or "div" not in space.language.usable:
            degree = np.inf if "mul" in space.language.usable else 1
            writable = (exponents >= 0).all(axis=1) & (exponents.sum(axis=1) <= degree)
            exponents, bits = exponents[writable], bits[writable]
        keys = monomial_keys(space, exponents, self._columns)
        return exponents, keys, np.rint(bits + 1).astype(int)

    def _thinned(self, batches: list[Floats], room: int) -> list[Floats]:
        """Rare recipes keep all their uses, and common ones share what room is left."""
        if not batches or room <= 0:
            return []
        quota, counts = 1.1 * room, sorted(map(len, batches))
        while len(counts) > 1 and counts[0] * len(counts) <= quota:
            quota -= counts.pop(0)
        most = int(quota / len(counts)) + 1
        return [
            own[np.sort(self._rng.choice(len(own), most, False))] if len(own) > most else own
            for own in batches
        ]

    def _make(self, sources: Floats, cost: int) -> None:
        """Evaluate and admit some uses of one recipe."""
        if not len(sources):
            return
        recipe, a, b = self.recipes[int(sources[0, 0])], sources[:, 1].astype(int), sources[:, 2].astype(int)
        operands = [self.values[a].ravel(), self.values[b].ravel() if recipe.arity > 1 else np.empty(0)]
        if recipe.grid:
            operands += [np.repeat(numbers, self._X.shape[1]) for numbers in sources[:, 3:].T]
        values = evaluate(recipe.pattern, operands, len(operands[0])).reshape(len(a), -1)
        self._admit(values, self._result_keys(recipe, a, b), cost, sources)

    def _uses(self, number: int, cost: int) -> Floats:
        """The operands that bring a recipe to this cost."""
        recipe = self.recipes[number]
        spare, filled = cost - recipe.cost, {own for own, features in self._operands.items() if len(features)}
        if recipe.arity == 2:
            pairs = [
                self._pairs(recipe, left, spare - left) for left in sorted(filled) if spare - left in filled
            ]
            return _sources(number, *np.concatenate(pairs, axis=1)) if pairs else np.empty(0)
        if spare not in filled:
            return np.empty(0)
        a = self._operands[spare]
        return _sources(number, a[self.visible[a]] if recipe.powers else a[self._is_pure(a)])

    def _pairs(self, recipe: Recipe, left: int, right: int) -> Ints:
        if recipe.symmetric and left > right:
            return np.empty((2, 0), int)
        a, b = self._operands[left], self._operands[right]
        fits = a[:, None] < b if recipe.symmetric else a[:, None] != b
        if recipe.alike:
            fits &= ~(np.abs(self.keys[a, None] - self.keys[b]) > KEY_TOLERANCE)
        elif recipe.powers is None:
            fits &= self._is_pure(a)[:, None] & self._is_pure(b)
        else:  # a product of monomials is an atom already
            fits &= (self.sources[a, None, 0] != MONOMIAL) | (self.sources[b, 0] != MONOMIAL)
            fits &= self.visible[a, None] & self.visible[b]
        i, j = np.nonzero(fits)
        return np.array([a[i], b[j]])

    def _is_pure(self, features: Ints) -> Mask:
        return ~(np.abs(self.keys[features]) > KEY_TOLERANCE)

    def _result_keys(self, recipe: Recipe, a: Ints, b: Ints) -> Floats:
        if recipe.powers is None:
            return np.zeros(len(a))
        first, second = recipe.powers
        return first * self.keys[a] + (second * self.keys[b] if second else 0)

    def _admit(self, values: Floats, keys: Floats, cost: int, sources: Floats) -> None:
        size, total = np.sqrt(np.einsum("ij,ij->i", values, values)), values.sum(axis=1)
        varies = (np.abs(total) < (1 - _FLAT) * size * np.sqrt(values.shape[1])) | (cost == 0)
        usable = np.flatnonzero((size > 1e-150) & (size < 1e150) & varies)
        direction = (values @ self._probe / size)[usable]
        marks = (np.round(direction + np.log(size[usable]), 10), np.round(np.abs(direction), 10))
        (exact, scaled), keep, visible = self._seen, list[int](), list[bool]()
        for index, own, shape in zip(usable.tolist(), marks[0].tolist(), marks[1].tolist(), strict=True):
            if own not in exact and self.count + len(keep) < len(self.keys):
                keep.append(index)
                visible.append(shape not in scaled)
                exact.add(own)
                scaled.add(shape)
        new = slice(self.count, self.count + len(keep))
        self.values[new], self.keys[new], self.sources[new] = values[keep], keys[keep], sources[keep]
        self.costs[new], self.visible[new], self.count = cost, visible, new.stop


def _sources(recipe: int, a: Sequence[int] | Ints, *rest: Floats | int) -> Floats:
    table = np.zeros((len(a), 5))
    for field, column in enumerate((recipe, a, *rest)):
        table[:, field] = column
    return table
