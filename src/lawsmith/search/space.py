"""The formulas that may be written over a table's columns, and the price of each in bits."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.dimensions.vector import Dimension
from lawsmith.expressions.language import Language
from lawsmith.expressions.numbers import number_bits
from lawsmith.expressions.operators import OPERATORS
from lawsmith.expressions.soundness import Assignment, assign
from lawsmith.expressions.terms import Algebra
from lawsmith.expressions.tree import Node, postorder
from lawsmith.kernels.program import Program, decode, encode, opcodes

CONSTANT_BITS = 5.0  # to say that a constant is here, and its order of magnitude; `length` prices its digits
UNIT_BITS = 3.0  # more, if it has a unit
DEFINED_BITS = 3.0  # a user's operator is one that they expect
_VARIABLE_BITS = 1.0  # beside the choice of column
_ACCIDENT_BITS = 16.0  # a quantity with a unit that just happens to be a round number, as in exp(t/1 s)


@dataclass(frozen=True)
class Space:
    dimensions: tuple[Dimension | None, ...]  # of the columns; None is unknown
    target: Dimension | None
    language: Language
    unit_constants: bool  # whether a constant may have a unit
    positive: frozenset[int]  # the columns that are never negative
    has_template: bool = False

    @cached_property
    def has_units(self) -> bool:
        return any(self.dimensions) or (bool(self.target) and None not in self.dimensions)

    @cached_property
    def keys(self) -> Floats:
        """`Dimension.key` of each column: NaN if unknown, but 0 throughout if units constrain nothing."""
        return np.array([self.key(dimension) for dimension in self.dimensions])

    def key(self, dimension: Dimension | None) -> float:
        return 0.0 if not self.has_units else math.nan if dimension is None else dimension.key

    @property
    def unit_bits(self) -> float:
        return UNIT_BITS if self.unit_constants else math.inf

    @cached_property
    def algebra(self) -> Algebra:
        return Algebra(
            self.positive, exact_powers="pow" in self.language.usable, holes_only=self.has_template
        )

    @cached_property
    def loose_algebra(self) -> Algebra:
        return replace(self.algebra, loose=True)

    def encode(self, tree: Node) -> Program:
        return encode(tree, self.language.defined)

    def decode(self, program: Program) -> Node:
        return decode(program, self.language.defined)

    def assign(self, tree: Node) -> Assignment:
        return assign(tree, self.dimensions, self.target)

    @cached_property
    def _prices(self) -> dict[str, float]:
        leaves = {
            "var": _VARIABLE_BITS + math.log2(max(len(self.dimensions), 1)),
            "const": CONSTANT_BITS,
            "num": 2.0,
        }
        defined = dict.fromkeys(self.language.defined, DEFINED_BITS)
        return {name: op.bits for name, op in OPERATORS.items()} | leaves | defined

    @cached_property
    def opcode_bits(self) -> Floats:
        """Prices by opcode, for array code: no units, and one price for all exact numbers."""
        codes = opcodes(self.language.defined)
        table = np.zeros(max(codes.values()) + 1)
        table[list(codes.values())] = [self._prices[op] for op in codes]
        return table

    def structure_bits(self, tree: Node) -> float:
        prices = self._prices
        return sum(
            number_bits(node.value) if node.op == "num" else prices[node.op] for node in postorder(tree)
        )

    def bits(self, tree: Node) -> float:
        """The tree's price with its units; infinite if they are unsound."""
        bits = self.structure_bits(tree)
        if not self.has_units or (units := self.assign(tree)).is_pure:
            return bits
        bits += sum(self.unit_bits + _ACCIDENT_BITS * (node.op == "num") for node in units.carriers)
        return bits + sum(self.unit_bits + _ACCIDENT_BITS * (not own.benign) for own in units.references)
