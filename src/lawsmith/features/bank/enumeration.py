"""Enumerate features bottom-up by cost: atoms, what recipes make of them, then curves on grids."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.expressions.tree import ONE, Node, const, monomial, substitute, var
from lawsmith.features.bank.recipes import recipe_table, recipes
from lawsmith.kernels.evaluate import evaluate
from lawsmith.kernels.features import GIVEN, MONOMIAL, RECIPE, A, Pool, add_features, list_uses
from lawsmith.kernels.program import Rows
from lawsmith.kernels.tape import new_tape
from lawsmith.model.monomials import monomial_keys, monomial_values, short_vectors, with_dimension
from lawsmith.model.space import Space

RANK_BITS = 1.5  # of a lawlike price, for each doubling of a thing's rank
HIGHEST_COST = 24
_SLACK = 1.1  # more uses are tried than there is room for, since some are repeats or undefined
_FULL = 0.9  # of the room: another cost would add too few features to be a fair sample of it
_SCAN_SHARE = 0.3  # of the room, for features with constants inside
_COLUMN_RANK = 3  # columns, and hints as cheap, are scanned first; other operands rank so much later
_SCAN_GROWTH = 1.5  # in the number of operands scanned, for each further bit of cost
_UNIT_BITS = 0.5  # by which a monomial with a dimension ranks behind one without


class Hint(NamedTuple):
    """An expression that the search expects to be useful, and so prices low."""

    tree: Node
    key: float
    cost: int = 2


class _Atoms(NamedTuple):
    """Features whose values come ready."""

    kind: int  # GIVEN or MONOMIAL
    values: Floats
    keys: Floats
    costs: Ints


class Enumeration:
    """A pool of `count` features: first the exact ones, then from `scanned` on those with constants."""

    def __init__(
        self,
        space: Space,
        X: Floats,
        columns: Sequence[int],
        size: int,
        hints: Sequence[Hint],
        scans: bool,
        lawlike: bool,
    ) -> None:
        self._space, self._columns, self._hints = space, list(columns), [Hint(ONE, 0.0, 0), *hints]
        self._real_rows, self.count = X.shape[1], 0
        self.recipes, self._table = recipes(space.language, lawlike), recipe_table(space.language, lawlike)
        rows = Rows.of(X, _probe(X.shape[1]), 1.0, space.language.defined)
        self.pool = _empty_pool(rows, int(_SLACK * size) + len(self._hints))
        nodes = int(np.diff(self._table.bounds).max(initial=1))
        self._scratch = np.empty((nodes, 3)), new_tape(nodes, rows)
        exact_room = int(size * (1 - _SCAN_SHARE * scans))
        with np.errstate(all="ignore"):
            self._given = self._hint_atoms(rows)
            self.exponents, costs = _ranked_monomials(space, self._columns, exact_room, lawlike)
            values = monomial_values(self.exponents, rows.X[self._columns])
            keys = monomial_keys(space, self.exponents, self._columns)
            self._enumerate(_Atoms(MONOMIAL, values, keys, costs), exact_room)
            self.scanned = self.count
            if scans:
                self._scan()

    def tree(self, index: int) -> Node:
        recipe, a, b, p, q = self.pool.sources[index].tolist()
        if recipe == GIVEN:
            return self._hints[int(a)].tree
        if recipe == MONOMIAL:
            return substitute(monomial(self.exponents[int(a)].tolist()), [var(c) for c in self._columns])
        pattern, _, arity, *_ = self.recipes[int(recipe)]
        second = self.tree(int(b)) if arity > 1 else ONE
        return substitute(pattern, [self.tree(int(a)), second, const(p), const(q)])

    def _hint_atoms(self, rows: Rows) -> _Atoms:
        trees, keys, costs = zip(*self._hints, strict=True)
        values = evaluate([self._space.encode(tree) for tree in trees], rows)
        return _Atoms(GIVEN, values, np.array(keys, float), np.array(costs))

    def _enumerate(self, monomials: _Atoms, room: int) -> None:
        starts = [1]  # of each cost's features; nothing is built on the number 1
        for cost in range(HIGHEST_COST):
            self._add_atoms(self._given, np.flatnonzero(self._given.costs == cost), cost)
            half = max(room - self.count, 0) // 2
            self._add_atoms(monomials, np.flatnonzero(monomials.costs == cost)[:half], cost)
            if self.count < room:
                self._add(self._uses(np.array(starts), room - self.count), cost)
            starts.append(self.count)
            if self.count > _FULL * room:
                break
        self._add_atoms(self._given, np.flatnonzero(self._given.costs > cost), cost + 1)

    def _uses(self, starts: Ints, room: int) -> Floats:
        """Sources for the next cost. Rare recipes keep all their uses, and common ones share what is left."""
        counts = np.ones(sum(not recipe.grid for recipe in self.recipes), np.int64)
        sources = np.zeros((int(_SLACK * room) + 2 * len(counts), 5))
        written = list_uses(self.pool, self._table, starts, np.full(len(counts), np.inf), counts, sources)
        if written < len(sources):
            return sources[:written]
        quota, crowded = _SLACK * room, sorted(counts.tolist())
        while len(crowded) > 1 and crowded[0] * len(crowded) <= quota:
            quota -= crowded.pop(0)
        shares = quota / len(crowded) / counts
        return sources[: list_uses(self.pool, self._table, starts, shares, counts, sources)]

    def _scan(self) -> None:
        """Fill the rest with features that have constants inside, on the simplest operands first."""
        operands, first = self._scan_operands()
        reached = [0, *(int(first * _SCAN_GROWTH**step) for step in range(HIGHEST_COST))]
        grids = [
            (number, recipe.cost, recipe.grid) for number, recipe in enumerate(self.recipes) if recipe.grid
        ]
        ordered = np.empty((0, self._real_rows))
        for cost in range(HIGHEST_COST):
            batches = []
            for number, own_cost, grid in grids:
                low, high = reached[cost - own_cost : cost - own_cost + 2] if cost >= own_cost else (0, 0)
                if len(chosen := operands[low:high]):
                    if len(ordered) < low + len(chosen):
                        ordered = np.sort(self.pool.rows.X[operands[:high], : self._real_rows])
                    p, q = grid(ordered[low:high])
                    batches.append(_sources(number, np.repeat(chosen, p.shape[1]), 0, p.ravel(), q.ravel()))
            if batches:
                self._add(np.concatenate(batches), cost + 1 + round(np.log2(first)))
            if self.count == len(self.pool.keys):
                return

    def _scan_operands(self) -> tuple[Ints, int]:
        """The features to scan, in order, and how many of them are as plain as a column."""
        pool = self.pool
        features = np.flatnonzero(pool.visible[: self.count])[1:]
        features = features[~(np.abs(pool.keys[features]) > KEY_TOLERANCE) | self._space.unit_constants]
        recipe, line = pool.sources[features, RECIPE], pool.sources[features, A].astype(int)
        exponents = self.exponents[line[recipe == MONOMIAL]]
        is_column = np.zeros(len(features), bool)
        is_column[recipe == MONOMIAL] = (np.abs(exponents).sum(axis=1) == 1) & (exponents.sum(axis=1) == 1)
        ranks = np.where(is_column, _COLUMN_RANK, pool.costs[features] + _COLUMN_RANK * (recipe != GIVEN))
        return features[np.argsort(ranks, kind="stable")], max(int((ranks <= _COLUMN_RANK).sum()), 1)

    def _add_atoms(self, atoms: _Atoms, chosen: Ints, cost: int) -> None:
        if len(chosen):
            self._add(_sources(atoms.kind, chosen), cost, atoms)

    def _add(self, sources: Floats, cost: int, atoms: _Atoms | None = None) -> None:
        _, ready, keys, _ = atoms or self._given
        self.count = add_features(
            self.pool, self.count, self._table, sources, cost, ready, keys, *self._scratch
        )


def _ranked_monomials(space: Space, columns: list[int], room: int, lawlike: bool) -> tuple[Floats, Ints]:
    """The exponents and costs of as many as could enter.

    With units, dimensionless groups rank apart from other monomials, so that a long group is still cheap.
    A law over a closed table is a function of those groups alone, by Buckingham's theorem.
    """
    if not columns:
        return np.empty((0, 0)), np.empty(0, int)
    exponents, bits = short_vectors(len(columns))
    if lawlike and space.is_closed:
        exponents, bits = with_dimension(space, columns)
    elif space.has_units:
        groups, group_bits = with_dimension(space, columns)
        exponents, bits = np.concatenate([groups, exponents]), np.concatenate([group_bits, bits + _UNIT_BITS])
    if "mul" not in space.language.usable or "div" not in space.language.usable:
        degree = np.inf if "mul" in space.language.usable else 1
        writable = (exponents >= 0).all(axis=1) & (exponents.sum(axis=1) <= degree)
        exponents, bits = exponents[writable], bits[writable]
    costs = np.rint(RANK_BITS * bits if lawlike else bits + 1).astype(int)
    chosen = np.argsort(costs, kind="stable")[:room]
    return exponents[chosen], costs[chosen]


def _probe(rows: int) -> Floats:
    """A fixed vector that no feature resembles, by whose dot product features are told apart."""
    steps = np.arange(1, rows + 1) ** 2.0
    return np.copysign(1 + np.sin(steps) / 2, np.sin(steps * 7.3))


def _empty_pool(rows: Rows, room: int) -> Pool:
    return Pool(
        rows._replace(X=np.empty((room, len(rows.y)))),
        np.empty(room),
        np.empty(room),
        np.empty((room, 5)),
        np.empty(room, bool),
        np.full((2, 2 << room.bit_length()), np.nan),
    )


def _sources(recipe: int, a: Ints, *rest: Floats | int) -> Floats:
    table = np.zeros((len(a), 5))
    for field, column in enumerate((recipe, a, *rest)):
        table[:, field] = column
    return table
