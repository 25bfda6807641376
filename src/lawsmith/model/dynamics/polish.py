"""Make a fitted system as short as the samples allow: drop idle terms, snap constants, tie equal ones."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from lawsmith.dimensions.vector import Dimension
from lawsmith.expressions.numbers import number_bits
from lawsmith.expressions.tree import (
    Node,
    call,
    const,
    constants,
    num,
    postorder,
    skeleton,
    variables,
    with_constants,
)
from lawsmith.model.dynamics.prior import CONSTANT_BITS, shape_price
from lawsmith.model.dynamics.shooting import FLOOR, Shooter, SystemFit
from lawsmith.model.dynamics.system import rate_of, split, system_of, tree_of, untied, with_rate
from lawsmith.model.snapping import exponents_among_constants, snaps
from lawsmith.model.space import Space

_WINDOW = 3.0  # standard errors, within which a constant may be 1, or equal to another
# Relative errors, above which an agreement is too likely to be chance: for a number or for constants of like
# terms; for those of unlike terms in one rate; and for any two.
_VAGUE, _SHARP, _SURE = 0.05, 0.015, 1e-6
_TIE_BITS = 3.0  # roughly
_MOST_TRIALS = 10
_MOVES_WORK = 2e-5  # for each constant, each time that they are listed


class _Role(NamedTuple):
    """Where a constant first stands."""

    state: int
    pattern: Node  # of its term's shape
    term_bits: float  # that dropping it would save; 0 if it is no coefficient
    dimension: Dimension | None  # None if the table has no units
    is_rate: bool  # whether it is per unit of time, though its state's unit is unknown


class _Move(NamedTuple):
    """The constant at `place` becomes `factor` times the one at `other`; or with no other, that number."""

    gain: float  # in bits, as predicted
    place: int
    factor: float
    other: int | None = None


def polish(shooter: Shooter, fit: SystemFit, bar: float = math.inf) -> SystemFit:
    """Nothing is tried unless it might bring the system's length below `bar`."""
    length, tried = shooter.evidence.length, {skeleton(fit.system)}
    while fit.bits < math.inf:
        for system in _variants(shooter, fit, length(fit) - bar):
            if skeleton(system) in tried or len(tried) > _MOST_TRIALS:
                continue
            tried.add(skeleton(system))
            if length(other := shooter.fit(system, fit.path, length(fit), fit.spreads.min())) < length(fit):
                fit = other
                break
        else:
            break
    return fit


def _variants(shooter: Shooter, fit: SystemFit, needed: float) -> Iterator[Node]:
    """With all the moves that promise a gain; then with the first half of them; then with one at a time."""
    model, steps, gain = _Linearised(shooter, fit), [], 0.0
    singles = model.moves()
    while moves := model.moves():
        gain += moves[0].gain
        model.apply(moves[0])
        steps.append(model.system())
    if gain > needed:
        yield from steps[-1:] + steps[len(steps) // 2 :][:1]
        for move in singles[:3]:
            model = _Linearised(shooter, fit)
            model.apply(move)
            yield model.system()


class _Linearised:
    """The likelihood as a Gaussian in the constants, on which constraints are put one after another."""

    def __init__(self, shooter: Shooter, fit: SystemFit) -> None:
        self._shooter, self._system, self._spaces = shooter, fit.system, shooter.series.spaces[fit.order]
        self._leaves, self._roles = constants(fit.system), _roles(fit.system, self._spaces)
        self._exponents = exponents_among_constants(fit.system)
        self._values = np.array([leaf.value for leaf in self._leaves])
        self._covariance, self._applied = fit.covariance(shooter.evidence), dict[int, _Move]()
        if fit.spreads.max() <= FLOOR:  # the fit stopped there, and any constants that stay there will do
            self._covariance *= shooter.series.count

    def moves(self) -> list[_Move]:
        """Those that promise a gain, the best first. Terms are dropped before the rest are looked at."""
        self._shooter.work += _MOVES_WORK * len(self._leaves)
        values, variances = self._values.tolist(), np.abs(np.diag(self._covariance)).tolist()
        errors = [math.sqrt(v) + FLOOR * abs(x) + 1e-300 for x, v in zip(values, variances, strict=True)]
        free = [k for k in range(len(values)) if k not in self._applied]
        savings = [CONSTANT_BITS + math.log2(1 + abs(x) / e) for x, e in zip(values, errors, strict=True)]

        def move(place: int, factor: float, other: int | None, saved: float) -> _Move:
            miss, error = values[place] - factor, errors[place]
            if other is not None:
                shared = 2 * factor * self._covariance[place, other]
                miss = values[place] - factor * values[other]
                error = math.sqrt(abs(error**2 + errors[other] ** 2 - shared)) + 1e-300
            strain = min(abs(miss) / error, 1e6)
            saved = -math.inf if factor and strain > _WINDOW else saved + savings[place]
            return _Move(saved - strain**2 / (2 * math.log(2)), place, factor, other)

        drops = [move(k, 0.0, None, self._roles[k].term_bits) for k in free if self._roles[k].term_bits]
        if not (moves := [each for each in drops if each.gain > 0]):
            sharp = [k for k in free if errors[k] < _VAGUE * abs(values[k]) or self._exponents[k]]
            moves = [
                move(k, number, None, 1 - number_bits(number))
                for k in sharp
                for number in _exact_values(values[k], errors[k], self._exponents[k], self._roles[k])
            ]
            moves += [
                move(j, math.copysign(1, values[i] * values[j]), i, -_TIE_BITS)
                for i, j in combinations(sharp, 2)
                if _may_be_equal(self._roles[i], self._roles[j], max(errors[i], errors[j]) / abs(values[i]))
            ]
        return sorted((each for each in moves if each.gain > 0), key=lambda each: -each.gain)

    def apply(self, move: _Move) -> None:
        weights = np.zeros(len(self._values))
        weights[move.place] = 1.0
        if move.other is not None:
            weights[move.other] = -move.factor
        pull, miss = self._covariance @ weights, move.factor * (move.other is None) - self._values @ weights
        if (variance := pull @ weights) > 0:
            self._values = self._values + pull * miss / variance
            self._covariance = self._covariance - np.outer(pull, pull / variance)
        self._applied[move.place] = move

    def system(self) -> Node:
        def written(place: int) -> Node:
            if not (move := self._applied.get(place)):
                return const(self._values[place], 1 + place)
            if move.other is None:
                return num(move.factor)
            other = written(move.other)
            if move.factor > 0 or other.op == "neg":
                return other if move.factor > 0 else other.args[0]
            return num(-other.value) if other.op == "num" else call("neg", other)

        rates = with_constants(self._system, map(written, range(len(self._leaves)))).args
        zeros = num(0), call("neg", num(0))
        system = system_of(
            rate_of(term.args for term in rate.args if term.args[0] not in zeros) for rate in rates
        )
        for place, move in self._applied.items():
            if self._exponents[place] and move.factor.is_integer() and move.other is None:
                state = self._roles[place].state  # a whole power merges with its neighbours
                system = with_rate(system, state, split(tree_of(system.args[state]), self._spaces[state]))
        return system


def _exact_values(value: float, error: float, is_exponent: bool, role: _Role) -> list[float]:
    """A rate has a unit even in a table that states none, so no round number but 1 is expected of it."""
    has_unit = role.is_rate or bool(role.dimension)
    if is_exponent or (role.dimension is not None and not has_unit):
        return [number.value for number in snaps(value, error, is_exponent, False) if number.value]
    return [math.copysign(1, value)] * (not has_unit or error < _SURE)


def _may_be_equal(first: _Role, second: _Role, error: float) -> bool:
    limit = _VAGUE if first.pattern == second.pattern else _SHARP if first.state == second.state else _SURE
    return error < limit and first.dimension == second.dimension


def _roles(system: Node, spaces: Sequence[Space]) -> list[_Role]:
    """In the order of `constants`."""
    roles: dict[int, _Role] = {}
    for state, (rate, space) in enumerate(zip(system.args, spaces, strict=True)):
        for term in rate.args:
            nodes, price = postorder(term), shape_price(term.args[1], space)
            term_bits = price.bits + price.unit_bits + 2 * CONSTANT_BITS * len(constants(term.args[1]))
            dimensions = space.assign(untied(term)).dimensions if space.has_units else [None] * len(nodes)
            is_rate = bool(space.dimensions[0]) and space.target is None and variables(term) == [1 + state]
            for place, (node, dimension) in enumerate(zip(nodes, dimensions, strict=True)):
                if node.op == "const":
                    role = _Role(
                        state, price.pattern, 0.0 if place else term_bits, dimension, is_rate and not place
                    )
                    roles.setdefault(node.label or -1 - len(roles), role)
    return list(roles.values())
