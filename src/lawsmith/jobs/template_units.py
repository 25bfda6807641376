"""A template over the columns as they were given: the unit of each constant, and the conversions it needs.

A constant takes its unit from the columns around it, as in any curve fit. A conversion is written in only
where no constant stands for it: between the terms of a sum, inside a function, or beside a pure number.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, combinations

from lawsmith.arrays import Floats
from lawsmith.dimensions.groups import Span
from lawsmith.dimensions.system import column_units
from lawsmith.dimensions.units import Unit, unit_product, unknown_unit
from lawsmith.dimensions.vector import DIMENSIONLESS, Dimension, Exponent
from lawsmith.expressions.language import is_defined
from lawsmith.expressions.operators import OPERATORS, Rule
from lawsmith.expressions.soundness import assign, exact_power
from lawsmith.expressions.tree import Node, postorder, powers_of, var
from lawsmith.jobs.template_scales import with_own_scales
from lawsmith.results.frame import Frame, followed_by, without_radians
from lawsmith.results.given import Given

_PURE = Unit(DIMENSIONLESS, DIMENSIONLESS)
_SUMS = ("add", "sub", "min", "max", "where")

Quantity = tuple[Node, Unit]


def as_meant(typed: Given, X: Floats, natural: bool, needs_coherent: bool = False) -> Given:
    """With its conversions written in, and a frame that moves nothing but the zeros of scales.

    X is the user's columns. An unknown function is sought in coherent units, and a user's operator is defined
    in them, so a template with either is left to the frame's conversions.
    """
    frame, readings = with_own_scales(typed.tree, typed.frame, X)
    needs_coherent |= any(node.op == "hole" or is_defined(node) for node in postorder(typed.tree))
    if needs_coherent or not (any(frame.units) or frame.target_unit):
        return typed._replace(frame=frame)
    tree, units = _in_own_units(typed.tree, _Columns(frame, natural))
    return typed._replace(tree=tree, frame=replace(frame, stated=units | readings))


def _in_own_units(tree: Node, columns: "_Columns") -> tuple[Node, dict[int, str]]:
    """And each constant's unit, by its label."""
    stack, stated = list[Quantity](), {}
    for node, unit in zip(postorder(tree), columns.units_in(tree), strict=True):
        if count := len(node.args):
            stack[-count:] = [_applied(node, stack[-count:])]
        else:
            stack.append((node, unit))
        if node.op == "const":
            stated[node.label] = str(without_radians(unit.symbols))
    return _converted(stack[0], columns.units[-1]), stated


def _applied(node: Node, args: Sequence[Quantity]) -> Quantity:
    units = [unit for _, unit in args]
    if powers := powers_of(node):
        wanted, result = units, unit_product(units[: len(powers)], [*map(exact_power, powers)])
    elif node.op == "where":
        wanted = [_common(units[:2])] * 2 + [result := _common(units[2:])] * 2
    elif OPERATORS[node.op].rule is Rule.SAME:
        wanted = [result := _common(units)] * len(units)
    else:
        wanted = [result := _PURE] * len(units)
    return node._replace(args=tuple(map(_converted, args, wanted))), result


def _common(units: Sequence[Unit]) -> Unit:
    """Of the terms of a sum."""
    return _PURE if _PURE in units else units[0]


def _converted(quantity: Quantity, wanted: Unit) -> Node:
    """One of another dimension stays as it is, as a concentration does under a logarithm."""
    tree, unit = quantity
    return followed_by(tree, unit.factor / wanted.factor) if unit.dimension == wanted.dimension else tree


class _Columns:
    """The inputs and then the target."""

    def __init__(self, frame: Frame, natural: bool) -> None:
        self.natural = natural
        pairs = zip((*frame.names, frame.target), (*frame.units, frame.target_unit), strict=True)
        self._known = {column for column, name in enumerate(frame.names) if name in frame.known}
        self.units = [unit or unknown_unit(name) for name, unit in pairs]

    def units_in(self, tree: Node) -> Iterator[Unit]:
        """Those of the leaves, among all nodes in postorder. They are solved for as products of columns."""
        *inputs, target = (unit.dimension for unit in self.units)
        physical = iter(assign(tree, inputs, target).dimensions)
        bases = [Dimension({str(column): 1}) for column in range(len(self.units))]

        def held(node: Node, parent: Node) -> Node:
            """With a new column in the place of each number whose unit is settled."""
            args = tuple(held(arg, node) for arg in node.args)
            # The 30 in theta - 30 is in degrees, but the 1 in 1 - phi and the 2 in cos(2*theta) are pure.
            is_free = next(physical) or (parent.op in _SUMS and abs(node.value) > math.tau)
            if node.op != "num" or is_free or (parent.op == "pow" and node is parent.args[1]):
                return node._replace(args=args)
            bases.append(self._as_conversion(abs(node.value)))
            return var(len(bases) - 1)

        outline = held(tree, tree)
        solved = assign(outline, bases, bases[len(self.units) - 1]).dimensions
        for node, powers in zip(postorder(tree), solved, strict=True):
            used = {int(column): power for column, power in powers.exponents.items()}
            if node.op == "const":  # the k in sin(k*theta) is a pure number, and not so much a degree
                used = {i: power for i, power in used.items() if power > 0 or not self.units[i].is_angle}
            yield _PURE if node.args else self._product(used)

    def _product(self, powers: Mapping[int, Exponent]) -> Unit:
        """Where the columns' units clash, or nature's come in, it has the fewest symbols that will do.

        So a mass from G, km and days is in kg, while km/s over Mpc stays as it is.
        """
        pure = [column for column in powers if not self.units[column].dimension]
        measured = [column for column in powers if column not in pure]
        scale, unit = (
            unit_product([self.units[i] for i in part], [powers[i] for i in part])
            for part in (pure, measured)
        )
        is_known = not self._known.isdisjoint(measured)
        if len(measured) > 1 and (is_known or Span([self.units[i].dimension for i in measured]).groups):
            unit = self._plainest(unit)
        return unit_product([scale, unit], [1, 1])

    def _plainest(self, unit: Unit) -> Unit:
        powers = unit.symbols.exponents
        symbols = sorted(powers, key=lambda symbol: -abs(float(powers[symbol])))
        if any(symbol.startswith("[") for symbol in symbols):
            return unit
        parts = [*filter(None, column_units(symbols, dict(zip(symbols, symbols, strict=True)), self.natural))]
        for chosen in chain.from_iterable(combinations(parts, count) for count in range(len(parts))):
            found = Span([part.dimension for part in chosen]).powers(unit.dimension)
            if found is not None and all(power.denominator == 1 for power in found):
                return unit_product(chosen, found)
        return unit

    def _as_conversion(self, size: float) -> Dimension:
        """The user's own 100 beside a column in %, or 180 beside one in degrees, is in that unit."""
        for column, unit in enumerate(self.units):
            if not unit.dimension and unit.factor != 1:
                if any(math.isclose(size * unit.factor, whole) for whole in (1, math.pi)):
                    return Dimension({str(column): 1})
                if unit.is_angle and math.isclose(size, unit.factor):
                    return Dimension({str(column): -1})
        return DIMENSIONLESS
