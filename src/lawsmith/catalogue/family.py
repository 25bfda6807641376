"""A family of curves: one from the table, or a sum and product of several."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

from lawsmith.catalogue.curves import CONSTANT, LINE, POWER, PROPORTION, QUADRATIC, Curve, Kind
from lawsmith.expressions.numbers import number_bits
from lawsmith.expressions.tree import ONE, Node, call, const, constants, num, power, transform, variables

PRODUCT_OF_POWERS = "product of powers"

_JOIN_BITS = 1.0  # to say that another curve follows, in another column
_SAME_COLUMN_BITS = 3.0  # more, in the same column
_REPEAT_BITS = 1.0  # in place of its price, for a curve that the family already has
_EXACT_FACTOR_BITS = 3.0  # for a height of exactly 1, or a sum over columns with an intercept of exactly 0
_MISFIT_ROWS = 5  # smooth misfit is worth only a few rows, however many show it
_ZERO = num(0)


class Role(IntEnum):
    """A family is: offset + (sum of terms) · (product of factors). An outer curve may be taken of it all."""

    OFFSET = 0
    TERM = 1
    FACTOR = 2
    OUTER = 3


class Part(NamedTuple):
    curve: Curve
    operand: Node  # what stands for x: a column, a product of their powers, or a difference or sum of two
    role: Role = Role.TERM
    origin: float = 0.0  # taken from the operand first
    exact: tuple[tuple[str, float], ...] = ()  # the symbols that are not fitted, with their values

    @property
    def fixed(self) -> dict[str, float]:
        """A factor's own amplitude is 1, since the terms have theirs."""
        return dict(self.exact) | ({self.curve.linear[0]: 1.0} if self.role is Role.FACTOR else {})

    @property
    def free(self) -> list[str]:
        fixed = self.fixed
        return [symbol for symbol in self.curve.symbols if symbol not in fixed]

    @property
    def has_constant_term(self) -> bool:
        return self.role is Role.TERM and not {"a", "y0"}.isdisjoint(self.free)

    def with_exact(self, symbol: str, value: float) -> "Part":
        return self._replace(exact=tuple(sorted([*self.exact, (symbol, value)])))


OFFSET_TERM = Part(CONSTANT, ONE)
Values = tuple[Mapping[str, float], ...]  # of each part's free symbols


@dataclass(frozen=True)
class Family:
    """A form without its constants' values. In its trees, the constant with label n is `slots[n - 1]`."""

    parts: tuple[Part, ...]
    table_bits: float = 0.0  # what depends on the table, such as the choice of columns

    @cached_property
    def slots(self) -> list[tuple[int, str]]:
        """The part and the symbol of each fitted constant."""
        return [(index, symbol) for index, part in enumerate(self.parts) for symbol in part.free]

    @cached_property
    def curves(self) -> list[Part]:
        """The parts other than an offset or an outer curve."""
        return [part for part in self.inner.parts if part.curve != CONSTANT]

    @property
    def outer(self) -> Part | None:
        return self.parts[-1] if self.parts and self.parts[-1].role is Role.OUTER else None

    @property
    def inner(self) -> "Family":
        """Without its outer curve."""
        return Family(self.parts[:-1]) if self.outer else self

    @cached_property
    def operands(self) -> list[Node]:
        return list(dict.fromkeys(part.operand for part in self.curves))

    @cached_property
    def columns(self) -> set[int]:
        return {column for operand in self.operands for column in variables(operand)}

    @cached_property
    def bits(self) -> float:
        """The prior of the form."""
        bits = self.table_bits + sum(part.curve.bits for part in self.parts if part not in self.curves)
        for place, part in enumerate(self.curves):
            earlier = self.curves[:place]
            bits += _REPEAT_BITS if any(part.curve == other.curve for other in earlier) else part.curve.bits
            bits += _JOIN_BITS * bool(earlier)
            bits += _SAME_COLUMN_BITS * any(part.operand == other.operand for other in earlier)
        for part in self.parts:
            for symbol, value in part.exact:
                if part.curve.kinds[symbol] is not Kind.LINEAR:
                    bits += number_bits(value) + (value < 0)
                elif value and part.curve != CONSTANT:
                    bits += _EXACT_FACTOR_BITS
        has_level = self.has_offset or (self.outer and not self.has_exact_height)
        return bits + _EXACT_FACTOR_BITS * (self.summands > 1 and not has_level)

    def rough_length(self, spread: float) -> float:
        """Its description length, if what it leaves is misfit and not noise."""
        return self.bits + _MISFIT_ROWS * math.log2(spread)

    @cached_property
    def name(self) -> str:
        if self.outer:
            return f"{self.outer.curve.name} of ({self.inner.name})"
        curves, first = [part.curve for part in self.curves], self.curves[0].curve
        terms = [part.curve.name for part in self.curves if part.role is Role.TERM]
        factors = [part.curve.name for part in self.curves if part.role is Role.FACTOR]
        if len(curves) > 1 and set(curves) == {LINE}:
            name = "linear in each column"
        elif self.is_surface and len(self.columns) > 1:
            name = "response surface"
        elif len(terms) == 1 and set(curves) <= {POWER, PROPORTION} and len(self.columns) > 1:
            name = PRODUCT_OF_POWERS
        else:
            name = " + ".join(terms)
            name = " × ".join([f"({name})" if factors and len(terms) > 1 else name, *factors])
        if len(curves) == len(self.parts):
            return name
        return (len(curves) == 1 and first.name_with_offset) or f"{name} with an offset"

    @property
    def constants(self) -> tuple[str, ...]:
        """Their names, before any is numbered to tell it from another or from a column."""
        return tuple(symbol for _, symbol in self.slots)

    @property
    def has_inner_constants(self) -> bool:
        """Whether any is more than a coefficient or an exponent."""
        kinds = {self.parts[index].curve.kinds[symbol] for index, symbol in self.slots}
        return bool(kinds - {Kind.LINEAR, Kind.EXPONENT})

    @property
    def has_peak(self) -> bool:
        return any(not {"mu", "x_peak"}.isdisjoint(part.curve.symbols) for part in self.parts)

    @property
    def has_offset(self) -> bool:
        return any(part.has_constant_term or part.role is Role.OFFSET for part in self.parts)

    @property
    def has_exact_height(self) -> bool:
        """Whether it tends to a share's whole. For a peak to touch that would be a coincidence."""
        return not self.has_peak and any(
            value in (1, 100) and part.curve.kinds[symbol] is Kind.LINEAR
            for part in self.parts
            for symbol, value in part.exact
        )

    @property
    def summands(self) -> int:
        """How many operands have a term of their own. They share the target's variation between them."""
        return len({part.operand for part in self.curves if part.role is Role.TERM})

    @property
    def is_monomial(self) -> bool:
        """Whether it is one constant times powers of the columns."""
        terms = sum(part.role is not Role.FACTOR for part in self.parts)
        return terms == 1 and all(part.curve in (POWER, PROPORTION) for part in self.parts)

    @property
    def is_surface(self) -> bool:
        """Whether it is a polynomial of the second degree, which keeps its form when an origin moves."""
        columns = [operand for operand in self.operands if operand.op == "var"]
        products = [call("mul", *pair) for pair in permutations(columns, 2)]
        return self.has_offset and all(
            (part.curve == LINE and part.operand in products)
            or (part.curve in (LINE, QUADRATIC) and part.operand in columns)
            for part in self.parts
        )

    def tree(self, values: Values, anchors: Mapping[int, float] | None = None) -> Node:
        """A part that has an anchor, by its index, is divided by its own shape at that value of x."""
        leaves: list[dict[str, Node]] = [
            {symbol: num(value) for symbol, value in part.fixed.items()} for part in self.parts
        ]
        for label, (index, symbol) in enumerate(self.slots, 1):
            leaves[index][symbol] = const(values[index][symbol], label)
        offset, product = _ZERO, _ZERO
        for index, (part, numbers) in enumerate(zip(self.parts, leaves, strict=True)):  # terms before factors
            if part.role is Role.OUTER:
                return _written(part._replace(operand=tidy(call("add", offset, product))), numbers)
            written = _written(part, numbers)
            if anchors and index in anchors:
                at_anchor = part._replace(operand=num(anchors[index]))
                written = call("div", written, _written(at_anchor, numbers | {part.curve.linear[0]: ONE}))
            if part.role is Role.OFFSET:
                offset = written
            else:
                product = tidy(call("add" if part.role is Role.TERM else "mul", product, written))
        if offset.op == "num" and offset.value < 0:  # the zero of a scale comes last, as in T - 273.15
            return call("sub", product, num(-offset.value))
        return tidy(call("add", offset, product))

    def values_in(self, tree: Node) -> Values:
        return self.values_of([leaf.value for leaf in sorted(constants(tree), key=lambda leaf: leaf.label)])

    def values_of(self, by_slot: Sequence[float]) -> Values:
        values: list[dict[str, float]] = [{} for _ in self.parts]
        for (index, symbol), value in zip(self.slots, by_slot, strict=True):
            values[index][symbol] = value
        return tuple(values)

    def with_part(self, index: int, part: Part) -> "Family":
        return replace(self, parts=(*self.parts[:index], part, *self.parts[index + 1 :]))


def _written(part: Part, leaves: Mapping[str, Node]) -> Node:
    x = part.operand
    if part.origin:
        x = call("sub" if part.origin > 0 else "add", x, num(abs(part.origin)))

    def fill(node: Node) -> Node:
        if node.op == "const":
            return leaves[part.curve.symbols[node.label - 1]]
        return x if node.op == "var" else tidy(node)

    return transform(part.curve.tree, fill)


def tidy(node: Node) -> Node:
    """Without the 0s and 1s that exact constants leave, and without brackets in a sum."""
    if len(node.args) != 2:
        return node
    left, right = node.args
    if node.op == "add" and _ZERO in node.args:
        return right if left == _ZERO else left
    if node.op == right.op == "add":
        return call("add", tidy(call("add", left, right.args[0])), right.args[1])
    if node.op == "pow" and right.op == "num":
        return power(left, right.value) if right.value > 0 else call("div", ONE, power(left, -right.value))
    if node.op == "mul" and ONE in node.args:
        return right if left == ONE else left
    if node.op == "mul" and right.op == "div" and right.args[0] == ONE:
        return call("div", left, right.args[1])
    return node
