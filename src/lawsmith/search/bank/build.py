"""Enumerate features bottom-up by cost, keeping those that are sound, finite and new."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints, Mask
from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.expressions.tree import ONE, Node, const, monomial, substitute, var
from lawsmith.expressions.values import values as evaluate
from lawsmith.kernels.program import Program
from lawsmith.kernels.screen import Features, unit_features
from lawsmith.search.bank.monomials import monomial_keys, monomial_values, short_vectors, with_dimension
from lawsmith.search.bank.recipes import Recipe, recipes
from lawsmith.search.space import Space

_HIGHEST_COST = 24
_SCAN_SHARE = 0.3  # of the bank, at most, for features with constants inside
_FLAT = 1e-7  # a feature that varies by less than this share of its size is a constant
_GIVEN, _MONOMIAL = -1, -2  # in place of a recipe


class Hint(NamedTuple):
    """An expression that the search expects to be useful, and so prices low."""

    tree: Node
    key: float
    cost: int = 2


class Bank:
    """About `size` features of the given columns of X, cheapest first. Feature 0 is the number 1.

    With units, dimensionless groups rank apart from other monomials, so that a long group is still
    cheap. Without `scans` no feature has a constant inside.
    """

    def __init__(
        self,
        space: Space,
        X: Floats,
        columns: Sequence[int],
        size: int,
        hints: Sequence[Hint] = (),
        scans: bool = True,
    ) -> None:
        self.space, self.X, self._columns, self._hints = space, X, list(columns), [Hint(ONE, 0.0, 0), *hints]
        self._recipes = [recipe for recipe in recipes(space.language) if scans or not recipe.grid]
        self._room = size + len(self._hints)
        self._scan_room = int(size * _SCAN_SHARE)
        self._values = np.empty((self._room, X.shape[1]))
        self._keys, self._costs = np.empty((2, self._room))
        self._sources = np.empty((self._room, 5))  # recipe, a, b, p, q
        self._visible = np.empty(self._room, bool)  # false for a multiple of an earlier feature
        self._count = 0
        self._operands: dict[int, Ints] = {}  # by cost
        self._seen: tuple[set[float], set[float]] = (set(), set())
        self._programs: dict[int, Program] = {}
        self._rng = np.random.default_rng(0)
        self._probe = self._rng.uniform(0.5, 1.5, X.shape[1]) * self._rng.choice([-1, 1], X.shape[1])
        with np.errstate(all="ignore"):
            self._enumerate()
        self.members = np.flatnonzero(self._visible[: self._count])

    @cached_property
    def features(self) -> Features:
        """For screening. Positions here, and in `logs`, are what `tree`, `program` and `values` take."""
        return unit_features(self._values, self.members, self._keys, self._costs)

    @cached_property
    def log_members(self) -> Ints:
        """The features whose logarithm is no sum of others': not products, powers or exponentials."""
        plain = [
            r.pattern.op not in ("mul", "div", "square", "sqrt", "exp") or bool(r.grid) for r in self._recipes
        ]
        recipe, source = self._sources[self.members, :2].astype(int).T
        keep = np.array([*plain, False, True])[recipe]
        monomials = recipe == _MONOMIAL
        exponents = self._exponents[source[monomials]]
        keep[monomials] = (exponents.sum(axis=1) > 0) & (np.abs(exponents).max(axis=1, initial=0) == 1)
        keep[0] = False
        return np.flatnonzero(keep)

    @cached_property
    def logs(self) -> Features:
        """log|g| less its mean, for g in `log_members`."""
        members = self.members[self.log_members]
        with np.errstate(all="ignore"):
            logs = np.log(np.abs(self._values[members]))
        logs[~np.isfinite(logs)] = 0
        logs -= logs.mean(axis=1, keepdims=True)
        return unit_features(logs, np.arange(len(logs)), self._keys[members], self._costs[members])

    @cached_property
    def positive_logs(self) -> Features:
        """`logs`, with those that cannot take a real exponent priced out."""
        positive = self.values(self.log_members).min(axis=1) >= 0
        return self.logs._replace(bits=np.where(positive, self.logs.bits, np.inf))

    def values(self, features: Ints | int) -> Floats:
        return self._values[self.members[features]]

    def tree(self, feature: int) -> Node:
        return self._tree(self.members[feature])

    def program(self, feature: int) -> Program:
        if feature not in self._programs:
            self._programs[feature] = self.space.encode(self.tree(feature))
        return self._programs[feature]

    def _tree(self, index: int) -> Node:
        recipe, a, b, p, q = self._sources[index].tolist()
        if recipe == _GIVEN:
            return self._hints[int(a)].tree
        if recipe == _MONOMIAL:
            return substitute(monomial(self._exponents[int(a)].tolist()), [var(c) for c in self._columns])
        pattern, _, arity, *_ = self._recipes[int(recipe)]
        return substitute(
            pattern, [self._tree(int(a)), self._tree(int(b)) if arity > 1 else ONE, const(p), const(q)]
        )

    def _enumerate(self) -> None:
        self._exponents, keys, costs = self._atoms()
        rows = self.X.shape[1]
        for cost in range(_HIGHEST_COST):
            first = self._count
            if given := [i for i, hint in enumerate(self._hints) if hint.cost == cost]:
                values = np.array([evaluate(self._hints[i].tree, self.X, rows) for i in given])
                self._admit(
                    values, np.array([self._hints[i].key for i in given]), cost, _sources(_GIVEN, given)
                )
            if len(chosen := np.flatnonzero(costs == cost)[: (self._room - self._count) // 2]):
                values = monomial_values(self._exponents[chosen], self.X[self._columns])
                self._admit(values, keys[chosen], cost, _sources(_MONOMIAL, chosen))
            self._combine(cost, scanned=False)
            self._operands[cost] = np.arange(max(first, 1), self._count)
            before = self._count
            self._combine(cost, scanned=True)
            self._scan_room -= self._count - before
            if self._count > 0.9 * self._room:
                break

    def _atoms(self) -> tuple[Floats, Floats, Ints]:
        """Monomials: their exponents, keys and costs."""
        space = self.space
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

    def _combine(self, cost: int, scanned: bool) -> None:
        """Apply each recipe to the operands that bring it to this cost, thinning them all if they will not fit."""
        batches = [
            (recipe, sources)
            for number, recipe in enumerate(self._recipes)
            if bool(recipe.grid) == scanned and len(sources := self._uses(number, cost))
        ]
        room = min(self._room - self._count, self._scan_room if scanned else self._room)
        if not batches or room <= 0:
            return
        # Rare recipes keep all their uses, and common ones share what room is left.
        quota, counts = 1.3 * room, sorted(len(sources) for _, sources in batches)
        while len(counts) > 1 and counts[0] * len(counts) <= quota:
            quota -= counts.pop(0)
        most = int(quota / len(counts)) + 1
        for recipe, sources in batches:
            if len(sources) > most:
                sources = sources[np.sort(self._rng.choice(len(sources), most, replace=False))]
            a, b = sources[:, 1].astype(int), sources[:, 2].astype(int)
            operands = [self._values[a].ravel(), self._values[b].ravel() if recipe.arity > 1 else np.empty(0)]
            if scanned:
                operands += [np.repeat(numbers, self.X.shape[1]) for numbers in sources[:, 3:].T]
            values = evaluate(recipe.pattern, operands, len(operands[0])).reshape(len(a), -1)
            self._admit(values, self._result_keys(recipe, a, b), cost, sources)

    def _uses(self, number: int, cost: int) -> Floats:
        recipe, nothing = self._recipes[number], np.empty(0, int)
        spare = cost - recipe.cost
        if recipe.arity == 2:
            pairs = [self._pairs(recipe, left, spare - left) for left in range(1, spare)]
            return _sources(number, *np.concatenate(pairs, axis=1)) if pairs else nothing
        a = self._operands.get(spare, nothing)
        if not len(a):
            return nothing
        if recipe.grid is None:
            a = a[self._visible[a]] if recipe.powers else a[self._is_pure(a)]
            return _sources(number, a)
        a = a[self._visible[a] & (self._is_pure(a) | self.space.unit_constants)][
            : max(self._scan_room, 0) // 40
        ]
        grids = [recipe.grid(np.sort(self._values[i])) for i in a]
        parts = [_sources(number, np.full(len(p), i), 0, p, q) for i, (p, q) in zip(a, grids, strict=True)]
        return np.concatenate(parts) if parts else nothing

    def _pairs(self, recipe: Recipe, left: int, right: int) -> Ints:
        if recipe.symmetric and left > right:
            return np.empty((2, 0), int)
        a, b = self._operands[left], self._operands[right]
        fits = a[:, None] < b if recipe.symmetric else a[:, None] != b
        if recipe.alike:
            fits &= ~(np.abs(self._keys[a, None] - self._keys[b]) > KEY_TOLERANCE)
        elif recipe.powers is None:
            fits &= self._is_pure(a)[:, None] & self._is_pure(b)
        else:  # a product of monomials is an atom already
            fits &= (self._sources[a, None, 0] != _MONOMIAL) | (self._sources[b, 0] != _MONOMIAL)
            fits &= self._visible[a, None] & self._visible[b]
        i, j = np.nonzero(fits)
        return np.array([a[i], b[j]])

    def _is_pure(self, features: Ints) -> Mask:
        return ~(np.abs(self._keys[features]) > KEY_TOLERANCE)

    def _result_keys(self, recipe: Recipe, a: Ints, b: Ints) -> Floats:
        if recipe.powers is None:
            return np.zeros(len(a))
        first, second = recipe.powers
        return first * self._keys[a] + (second * self._keys[b] if second else 0)

    def _admit(self, values: Floats, keys: Floats, cost: int, sources: Floats) -> None:
        size, total = np.sqrt(np.einsum("ij,ij->i", values, values)), values.sum(axis=1)
        varies = (np.abs(total) < (1 - _FLAT) * size * np.sqrt(values.shape[1])) | (cost == 0)
        usable = np.flatnonzero((size > 1e-150) & (size < 1e150) & varies)
        direction = (values @ self._probe / size)[usable]
        marks = (np.round(direction + np.log(size[usable]), 10), np.round(np.abs(direction), 10))
        (exact, scaled), keep, visible = self._seen, [], []
        for index, own, shape in zip(usable.tolist(), marks[0].tolist(), marks[1].tolist(), strict=True):
            if own not in exact and self._count + len(keep) < self._room:
                keep.append(index)
                visible.append(shape not in scaled)
                exact.add(own)
                scaled.add(shape)
        new = slice(self._count, self._count + len(keep))
        self._values[new], self._keys[new], self._sources[new] = values[keep], keys[keep], sources[keep]
        self._costs[new], self._visible[new], self._count = cost, visible, new.stop


def _sources(recipe: int, a: Sequence[int] | Ints, *rest: Floats | int) -> Floats:
    table = np.zeros((len(a), 5))
    for field, column in enumerate((recipe, a, *rest)):
        table[:, field] = column
    return table
