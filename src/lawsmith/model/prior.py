"""The prior over formulas, as a price in bits: −log₂ of a form's probability before the rows are seen."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.dimensions.groups import Span
from lawsmith.dimensions.vector import Dimension
from lawsmith.expressions.numbers import number_bits
from lawsmith.expressions.operators import OPERATORS, Rule
from lawsmith.expressions.soundness import assign
from lawsmith.expressions.tree import Node, constants, postorder, variables
from lawsmith.kernels.program import opcodes

if TYPE_CHECKING:
    from lawsmith.model.space import Space


CONSTANT_BITS = 4.0  # to say that a constant is here, and its order of magnitude; `length` prices its digits
UNIT_BITS = 3.0  # more, if any has a unit; each different unit adds a bit
DEFINED_BITS = 3.0  # a user's operator is one that they expect
_NESTING_BITS = 3.0  # for a function within a function, or a power that varies
_CLOSED_CONSTANT_BITS = 4.0  # more, for each constant and for a unit, where none is needed
_DISSIMILAR_BITS = 24.0  # for a constant with a unit, where the table has numbers such as Re to scale by
_NUMBER_BITS = 1.5  # to say that an exact number is here
_VARIABLE_BITS = 2.0  # beside the choice of column
_ACCIDENT_BITS = 16.0  # a quantity with a unit that just happens to be a round number, as in exp(t/1 s)
_COUNTER_BITS = 6.0
_BARE_BITS, _DOUBTFUL_ROWS = 4.0, 200  # see `Prior._doubt_bits` and `magnitudes_of`
TRANSCENDENTAL = {name for name, op in OPERATORS.items() if op.rule is Rule.PURE and op.arity == 1}

# For the final choice alone.
_GRAMMAR_BITS = 6.0  # to say that the form is in no catalogue
_FORM_CONSTANT_BITS = 1.0  # to say that a constant is here; the evidence prices its value
_CLOSED_FORM_BITS = 3.0  # for each constant, where the units need none
_NEEDLESS_UNIT_BITS = 5.0  # more there, if any has a unit; a family's price has its own
_WEAK_CLOSURE = 0.4  # see `closure`
_FRACTION_BITS = 3.0  # for an exact exponent that is not whole or half: there is always one near a fitted one
_USUAL_EXPONENT, _LARGEST_USUAL_EXACT = 4.0, 4  # past the last, a whole one is mostly a rounded fit
_KNOWN_NUMBER_BITS = 8.0
_REPEAT_BITS = 3.0  # for a part that stands a second time
_LAYER_BITS = 3.0  # for a function or root around another
_RELATION_BITS = 3.0  # that columns of unknown unit happen to be pure numbers, or to have units that cancel
_ABSORBED = 1e-7  # of the change that a new unit makes: what the constants may leave of it


@dataclass(frozen=True)
class Prior:
    """`form_bits` is the prior of the final choice. `bits` is a quicker one, which guides the search."""

    space: Space

    @property
    def unit_bits(self) -> float:
        return UNIT_BITS if self.space.unit_constants else math.inf

    @property
    def constant_bits(self) -> float:
        return CONSTANT_BITS + _CLOSED_CONSTANT_BITS * self.space.is_closed

    @cached_property
    def _prices(self) -> dict[str, float]:
        column_bits = _VARIABLE_BITS + math.log2(max(len(self.space.dimensions), 1))
        leaves = {
            "var": column_bits / (1 + self.space.is_closed),
            "const": self.constant_bits,
            "num": _NUMBER_BITS + 2,
        }
        defined = dict.fromkeys(self.space.language.defined, DEFINED_BITS)
        return {name: op.bits for name, op in OPERATORS.items()} | leaves | defined

    @cached_property
    def opcode_bits(self) -> Floats:
        """Prices by opcode, for array code: no units, and one price for all exact numbers."""
        codes = opcodes(self.space.language.defined)
        table = np.zeros(max(codes.values()) + 1)
        table[list(codes.values())] = [self._prices[op] for op in codes]
        return table

    def price(self, op: str) -> float:
        return self._prices[op]

    def structure_bits(self, tree: Node) -> float:
        prices = self._prices
        bits, nested = 0.0, list[bool]()  # for each finished subtree, whether it holds a function
        for op, args, value, _ in postorder(tree):
            if not args:
                if op == "num":
                    bits += _NUMBER_BITS * (value != 1) + number_bits(value)
                elif op == "const" or value not in self.space.known:
                    bits += prices[op]
                nested.append(False)
                continue
            holds = nested.pop() | (len(args) > 1 and nested.pop())
            bits += prices[op]
            if op == "div" and args[0].op == args[1].op == "square":  # as cheap as (a/b)**2
                bits -= prices["square"]
            elif (holds and op in TRANSCENDENTAL) or (op == "pow" and args[1].op not in ("num", "const")):
                bits += _NESTING_BITS
            nested.append(holds or op in TRANSCENDENTAL)
        return bits + self.counter_bits(tree) - self.space.groups.savings(tree, self.price)

    def counter_bits(self, tree: Node) -> float:
        """For the row's number, which in a sorted table can stand in for the true input."""
        counters = self.space.counters
        has_others = 0 < len(counters) < len(self.space.dimensions)
        return _COUNTER_BITS * len(counters.intersection(variables(tree))) if has_others else 0.0

    def bits(self, tree: Node) -> float:
        """The tree's price with its units; infinite if they are unsound, or if it breaks a constraint."""
        if not self.allows(tree):
            return math.inf
        if self.space.magnitudes:
            return self.structure_bits(tree) + self._doubt_bits(tree)
        return self.structure_bits(tree) + (self._unit_bits(tree) if self.space.has_units else 0.0)

    def _unit_bits(self, tree: Node) -> float:
        units = self.space.assign(tree)
        if units.is_pure:
            return 0.0
        leaves = zip(postorder(tree), units.dimensions, strict=True)
        kinds = {dimension for node, dimension in leaves if not node.args and node in units.carriers}
        kinds |= {reference.dimension for reference in units.references}
        accidents = sum(node.op == "num" for node in units.carriers)
        accidents += sum(not reference.benign for reference in units.references)
        return (
            self.unit_bits
            + _CLOSED_CONSTANT_BITS * self.space.is_closed
            + _DISSIMILAR_BITS * self.space.groups.has_names
            + len(kinds)
            + _ACCIDENT_BITS * accidents
        )

    def _doubt_bits(self, tree: Node) -> float:
        """For the products of columns that would have to be pure numbers, as in exp(x) or 1 + a/b.

        A measured column has some unit, so that is less likely the farther the product's values are from 1.
        """
        units = assign(tree, self._own_dimensions[:-1], self._own_dimensions[-1])
        clashes = [reference.dimension for reference in units.references if not reference.benign]
        clashes += [
            dimension
            for node, dimension in zip(postorder(tree), units.dimensions, strict=True)
            if node.op == "num"
        ]
        magnitudes = self.space.magnitudes
        sizes = {
            frozenset(each.exponents): sum(magnitudes[int(base)] * p for base, p in each.exponents.items())
            for each in clashes
            if each
        }
        return sum(_BARE_BITS + 2 * max(abs(size) - 2, 0) for size in sizes.values())

    @cached_property
    def _own_dimensions(self) -> list[Dimension]:
        return [Dimension({str(column): 1}) for column in range(len(self.space.dimensions) + 1)]

    def allows(self, tree: Node) -> bool:
        return not self.space.shape or self.space.shape(tree)

    def form_bits(self, tree: Node) -> float:
        """The price of a form in the free grammar, without its constants' values or its coincidences."""
        leaves = sum(node.op == "const" for node in postorder(tree))
        # A group that stands twice is cheap already. Saving on it again would pay a formula to repeat it.
        repeated = max(self._repeated_bits(tree, set()) - self.space.groups.savings(tree, self.price), 0.0)
        bits = self.structure_bits(tree) - repeated + _LAYER_BITS * _layers(tree)[1]
        bits += _GRAMMAR_BITS * (not self._is_as_from_theory(tree))
        if self.closure and any(node.op == "const" for node in self.space.assign(tree).carriers):
            bits += self.closure * _NEEDLESS_UNIT_BITS
        exponents = (node.args[1] for node in postorder(tree) if node.op == "pow")
        bits += sum(exponent_bits(each.value) for each in exponents if each.op == "const")
        return bits + (_FORM_CONSTANT_BITS - self.constant_bits) * leaves

    @cached_property
    def closure(self) -> float:
        """From 0 to 1: how strongly the units suggest that no constant needs one.

        The sign is unlike units that cancel. Any table may hold pure numbers, or two columns in one unit.
        """
        space = self.space
        kinds = [dimension for dimension in dict.fromkeys([*space.dimensions, space.target]) if dimension]
        return space.is_closed * (1.0 if Span(kinds).groups else _WEAK_CLOSURE)

    def _is_as_from_theory(self, tree: Node) -> bool:
        """Where the units need no constant, such a formula is as likely as a common curve.

        One that has a constant with a unit says that they cancel by accident, and is priced as elsewhere.
        """
        return self.closure == 1 and not self.space.groups.has_names and self.space.assign(tree).is_pure

    def _repeated_bits(self, tree: Node, seen: set[Node]) -> float:
        """What is saved by naming a part that has been written already, as x is in 1/tanh(x) - 1/x."""
        if not tree.args:
            return 0.0
        if tree in seen and not constants(tree):
            return max(self.structure_bits(tree) - _REPEAT_BITS, 0.0)
        seen.add(tree)
        return sum(self._repeated_bits(arg, seen) for arg in tree.args)

    def oddity_bits(self, tree: Node) -> float:
        """More, in the grammar or the catalogue, for numbers that a law seldom has."""
        exponents = [node.args[1] for node in postorder(tree) if node.op == "pow"]
        exact = [exponent.value for exponent in exponents if exponent.op == "num"]
        bits = _FRACTION_BITS * sum(value % 0.5 != 0 for value in exact)
        bits += sum(exponent_bits(value) for value in exact if abs(value) > _LARGEST_USUAL_EXACT)
        if self.space.groups.has_names:  # a correlation has fitted constants, but none with a unit
            return bits + _DISSIMILAR_BITS * (not self.space.assign(tree).is_pure)
        return bits + _CLOSED_FORM_BITS * len(constants(tree)) * self._is_as_from_theory(tree)

    def known_number_bits(self, tree: Node) -> float:
        """For each pure number that its known constants make. Some power of one will match any factor."""
        known = [self.space.dimensions[column] for column in self.space.known.intersection(variables(tree))]
        return _KNOWN_NUMBER_BITS * len(Span([*filter(None, known)]).groups)

    def coincidence_bits(self, stretches: Floats, jacobian: Floats) -> float:
        """A law holds in any units: when one changes, the constants make up for it. Each change that they
        cannot make up for is a coincidence, such as the 1 in log(x) + 1, or a coefficient tied across units.

        `stretches` are the changes in the residuals as each column, and then the target, grows in proportion:
        x·∂f/∂x, and −f. `jacobian` has the changes by each constant. Both have a line for each.
        """
        exponents, unknown = self._unit_exponents
        changes = exponents @ stretches
        changes /= np.linalg.norm(np.abs(exponents) @ np.abs(stretches), axis=1, keepdims=True).clip(
            min=1e-300
        )
        slopes = jacobian / np.linalg.norm(jacobian, axis=1, keepdims=True).clip(min=1e-300)
        if len(slopes):
            changes -= np.linalg.lstsq(slopes.T, changes.T)[0].T @ slopes
        relations, every = (
            int(np.linalg.matrix_rank(lines, tol=_ABSORBED)) if len(lines) else 0
            for lines in (changes[:unknown], changes)
        )
        return _RELATION_BITS * relations + _ACCIDENT_BITS * (every - relations)

    @cached_property
    def _unit_exponents(self) -> tuple[Floats, int]:
        """Each unit's exponent in each column and the target; and how many, the first, are unknown units."""
        dimensions = [*self.space.dimensions, self.space.target]
        unknown = np.eye(len(dimensions))[[dimension is None for dimension in dimensions]]
        powers = [dimension.exponents if dimension else {} for dimension in dimensions]
        bases = sorted({base for each in powers for base in each})
        known = np.array([[float(each.get(base, 0)) for each in powers] for base in bases])
        return np.vstack([unknown, known.reshape(-1, len(dimensions))]), len(unknown)


def exponent_bits(exponent: float) -> int:
    """Large fitted exponents are rare, with the tails of a Cauchy distribution."""
    return round(2 * math.log2(math.hypot(1, exponent / _USUAL_EXPONENT)))


def _layers(tree: Node) -> tuple[bool, int]:
    """Whether the tree holds a function, root or real power; and how many of those hold another."""
    inner = [_layers(arg) for arg in tree.args]
    holds, count = any(held for held, _ in inner), sum(count for _, count in inner)
    is_whole_power = tree.op == "pow" and tree.args[1].op == "num" and tree.args[1].value.is_integer()
    bends = tree.op in TRANSCENDENTAL or (tree.op in ("sqrt", "pow") and not is_whole_power)
    return holds or bends, count + (holds and bends)


def magnitudes_of(columns: Sequence[Floats]) -> tuple[float, ...]:
    """log₂ of their sizes, for a table without units. With many rows the data outvote the bits at stake."""
    if len(columns[0]) > _DOUBTFUL_ROWS:
        return ()
    return tuple(np.log2(np.abs(columns).mean(axis=1).clip(1e-300, 1e300)).tolist())
