"""Subgoals: what the inside of a formula must equal, given its outer operations.

They are the backward half of a bidirectional search. The bank builds short expressions up from the columns,
and here short chains of operations are undone on the target. Each row keeps a weight that takes a small error
in the subgoal back to the error in the target.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints, Mask
from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.expressions.parse import parse
from lawsmith.expressions.tree import ONE, Node, call, monomial, substitute, variables
from lawsmith.expressions.values import values
from lawsmith.features.bank.build import Bank
from lawsmith.features.bank.enumeration import HIGHEST_COST, RANK_BITS
from lawsmith.model.monomials import monomial_keys, monomial_values

_RESOLUTION = 1e9  # of the fingerprints by which repeats are known
_UNREACHED = 0.01  # of the target's sum of squares: more than this, outside an operation's range, is no noise
_PREFACTOR = -1  # in place of an operation: the target is a monomial times this subgoal


class Operation(NamedTuple):
    """t = pattern(s, f), where s is the subgoal and f is a feature of the bank."""

    pattern: Node
    bits: int  # as for the recipes of a lawlike bank
    undo: Callable[[Floats, Floats], Floats]  # s, from t and f
    slope: Callable[[Floats, Floats], Floats | float] = lambda s, f: 1.0  # of t by s
    powers: tuple[float, float] | None = None  # s's dimension, from t's and f's. None: all three are alike
    range: tuple[float, float] | None = None  # of t

    @property
    def is_binary(self) -> bool:
        return len(variables(self.pattern)) > 1


def _pattern(text: str) -> Node:
    return parse(text, "sf")


def _power(text: str, bits: int, p: float) -> Operation:
    return Operation(
        _pattern(text),
        bits,
        lambda t, f: t ** (1 / p),
        lambda s, f: p * s ** (p - 1),
        (1 / p, 0),
        (0, np.inf),
    )


def _multiple(text: str, bits: int, factor: float) -> Operation:
    return Operation(_pattern(text), bits, lambda t, f: t / factor, lambda s, f: factor, (1, 0))


# A subgoal is given the sign that makes it mostly positive, so f + s stands for f - s too.
OPERATIONS = [
    Operation(_pattern("f*s"), 2, np.divide, lambda s, f: f, (1, -1)),
    Operation(_pattern("s/f"), 2, np.multiply, lambda s, f: 1 / f, (1, 1)),
    Operation(_pattern("f + s"), 3, np.subtract),
    Operation(_pattern("s - f"), 5, np.add),
    Operation(_pattern("1 + s"), 3, lambda t, f: t - 1),
    Operation(_pattern("s - 1"), 4, lambda t, f: t + 1),
    Operation(_pattern("1/s"), 3, lambda t, f: 1 / t, lambda s, f: 1 / s**2, (-1, 0)),
    _power("sqrt(s)", 3, 0.5),
    _power("s**2", 5, 2),
    _power("s**3", 8, 3),
    _power("s**(3/2)", 8, 1.5),
    Operation(_pattern("exp(s)"), 5, lambda t, f: np.log(t), lambda s, f: np.exp(s), range=(0, np.inf)),
    Operation(_pattern("log(s)"), 6, lambda t, f: np.exp(t), lambda s, f: 1 / s),
    Operation(
        _pattern("asin(s)"), 8, lambda t, f: np.sin(t), lambda s, f: (1 - s**2) ** -0.5, range=(0, np.pi / 2)
    ),
    Operation(
        _pattern("atan(s)"),
        8,
        lambda t, f: np.tan(t),
        lambda s, f: 1 / (1 + s**2),
        range=(-np.pi / 2, np.pi / 2),
    ),
    _multiple("2*s", 5, 2),
    _multiple("s/2", 5, 0.5),
    _multiple("2*pi*s", 8, 2 * np.pi),
    _multiple("s/(2*pi)", 8, 0.5 / np.pi),
]


class Entries(NamedTuple):
    """One for each subgoal."""

    values: Floats  # (subgoals, rows)
    weights: Floats
    keys: Floats  # of their dimensions
    lost: Floats  # the sum of squares that no inside can make up, on rows outside an operation's range
    parents: Ints
    operations: Ints
    operands: Ints  # a feature of the bank, or a prefactor
    signs: Floats

    def take(self, chosen: slice | Ints | Mask) -> "Entries":
        return Entries(*(field[chosen] for field in self))

    def made_positive(self) -> "Entries":
        signs = np.where(np.sign(self.values).sum(axis=1) < 0, -1.0, 1.0)
        return self._replace(values=self.values * signs[:, None], signs=signs)


class _Use(NamedTuple):
    """An operation, on some parents of one cost."""

    operation: int
    level: int
    parents: Ints
    operands: Ints


class Subgoals:
    """About `size` of them, cheapest first, on the rows of `y`, which are the bank's leading rows.

    `prefactors` are the exponents of monomials that may multiply the whole formula, the likeliest first.
    """

    def __init__(self, bank: Bank, y: Floats, weights: Floats, prefactors: Floats, size: int) -> None:
        self._bank, self._prefactors, self._rows = bank, prefactors, len(y)
        self._factors = monomial_values(prefactors, bank.X)
        self._most_lost = _UNREACHED * np.square(y * weights).sum()
        self._probe = np.random.default_rng(0).normal(size=len(y))
        self._seen, self._seen_shapes = _Seen(), _Seen()
        self._levels: list[Entries] = []  # by cost
        roots, root_costs = (
            self._roots(y, weights),
            np.rint(RANK_BITS * np.log2(np.arange(len(prefactors)) + 1)),
        )
        visible, room = [], size
        for cost in range(HIGHEST_COST):
            uses = list(self._uses(cost))
            count = sum(len(use.parents) for use in uses)
            stride = 1 + count // room  # the last level may have room for only a sample
            made = [roots.take(root_costs == cost), *(self._undone(use, stride) for use in uses)]
            level, is_visible = self._distinct(_joined(made).made_positive())
            self._levels.append(level)
            visible.append(is_visible)
            if (room := room - len(is_visible)) <= 0 or stride > 1:
                break
        self.entries = _joined(self._levels)
        self.costs = np.repeat(np.arange(len(visible)), list(map(len, visible)))
        self.visible = np.flatnonzero(np.concatenate(visible))  # those that are no multiple of an earlier one

    def formula(self, subgoal: int, inside: Node) -> Node:
        """For the target, with `inside` in the subgoal's place."""
        _, _, _, _, parent, number, operand, sign = (field[subgoal] for field in self.entries)
        inside = inside if sign > 0 else call("neg", inside)
        if number == _PREFACTOR:
            return call("mul", monomial(self._prefactors[operand]), inside)
        operation = OPERATIONS[number]
        feature = self._bank.tree(operand) if operation.is_binary else ONE
        return self.formula(parent, substitute(operation.pattern, [inside, feature]))

    def predictions(self, subgoals: Ints, insides: Floats) -> Floats:
        """The values of `formula` on all the bank's rows: for many subgoals, each with its inside."""
        entries = self.entries
        numbers, operands = entries.operations[subgoals], entries.operands[subgoals]
        result = insides * entries.signs[subgoals, None]
        is_root = numbers == _PREFACTOR
        result[is_root] *= self._factors[operands[is_root]]
        for number in np.unique(numbers[~is_root]).tolist():
            lines = numbers == number
            s, f = result[lines], self._bank.values(operands[lines])
            result[lines] = values(OPERATIONS[number].pattern, [s.ravel(), f.ravel()], s.size).reshape(
                s.shape
            )
        if not is_root.all():
            result[~is_root] = self.predictions(entries.parents[subgoals[~is_root]], result[~is_root])
        return result

    def _roots(self, y: Floats, weights: Floats) -> Entries:
        space, factors = self._bank.space, self._factors[:, : self._rows]
        keys = space.key(space.target) - monomial_keys(space, self._prefactors)
        none, zeros = np.full(len(keys), _PREFACTOR), np.zeros(len(keys))
        return Entries(
            y / factors, weights * np.abs(factors), keys, zeros, none, none, np.arange(len(keys)), zeros
        )

    def _uses(self, cost: int) -> Iterator[_Use]:
        """Those that are sound in their dimensions, and have this cost in all."""
        bank = self._bank
        for number, operation in enumerate(OPERATIONS):
            spare = cost - operation.bits
            if spare < 0 or not bank.space.language.can_write(operation.pattern):
                continue
            is_binary = operation.is_binary
            for level in range(spare + 1) if is_binary else [spare]:
                # Feature 0 is the number 1, which is a unary operation's operand and no other's.
                ends = np.searchsorted(bank.costs, [spare - level, spare - level + 1]).clip(min=1)
                operands = np.arange(*ends) if is_binary else np.zeros(1, int)
                gaps = self._levels[level].keys[:, None] - bank.keys[operands]
                parents, places = np.nonzero(~(np.abs(gaps) > KEY_TOLERANCE) | bool(operation.powers))
                if len(parents):
                    yield _Use(number, level, parents, operands[places])

    def _undone(self, use: _Use, stride: int) -> Entries:
        operation, parents, operands = (
            OPERATIONS[use.operation],
            use.parents[::stride],
            use.operands[::stride],
        )
        t, weights, keys, lost, *_, signs = self._levels[use.level].take(parents)
        f = self._bank.values(operands, self._rows)
        if operation.range:  # what noise has pushed out of it is reflected back
            excess = t - t.clip(*operation.range)
            t, lost = t - 2 * excess, lost + np.square(excess * weights).sum(axis=1)
        if operation.powers:
            keys = operation.powers[0] * keys + operation.powers[1] * self._bank.keys[operands]
        s, first = operation.undo(t, f), sum(len(level.keys) for level in self._levels[: use.level])
        weights, numbers = weights * np.abs(operation.slope(s, f)), np.full(len(s), use.operation)
        return Entries(s, weights, keys, lost, first + parents, numbers, operands, signs)

    def _distinct(self, made: Entries) -> tuple[Entries, Mask]:
        """Those that are defined and new; and whether each is new even if its scale is ignored."""
        sizes = np.abs(made.values).sum(axis=1)
        shapes = made.values @ self._probe / sizes
        is_defined = np.isfinite(shapes + made.weights.sum(axis=1)) & (made.lost < self._most_lost)
        kept = np.flatnonzero(is_defined)
        kept = kept[self._seen.are_new((shapes + np.log(sizes))[kept])]
        return made.take(kept), self._seen_shapes.are_new(shapes[kept])


class _Seen:
    """A set of fingerprints."""

    def __init__(self) -> None:
        self._marks = np.empty(0)

    def are_new(self, fingerprints: Floats) -> Mask:
        """Add them, and tell which occur for the first time."""
        marks, old = np.append(self._marks, np.rint(_RESOLUTION * fingerprints)), len(self._marks)
        self._marks, first = np.unique(marks, return_index=True)
        return np.bincount(first, minlength=len(marks))[old:] > 0


def _joined(parts: list[Entries]) -> Entries:
    return Entries(*map(np.concatenate, zip(*parts, strict=True)))
