"""A template over the columns as they were given: the unit of each constant, and the conversions it needs.

A constant takes its unit from the columns around it, as in any curve fit. A conversion is written in only
where no constant stands for it: between the terms of a sum, inside a function, or beside a pure number.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import chain, combinations

from lawsmith.dimensions.convert import counting_cycles
from lawsmith.dimensions.groups import Span
from lawsmith.dimensions.system import column_units
from lawsmith.dimensions.units import Unit, unit_product, unknown_unit
from lawsmith.dimensions.vector import DIMENSIONLESS, Dimension, Exponent
from lawsmith.expressions.numbers import closed_form
from lawsmith.expressions.operators import OPERATORS, Rule
from lawsmith.expressions.soundness import assign, exact_power
from lawsmith.expressions.tree import ONE, Node, const, postorder, powers_of, var
from lawsmith.results.frame import Frame, followed_by, without_radians

_PURE = Unit(DIMENSIONLESS, DIMENSIONLESS)
_SUMS = ("add", "sub", "min", "max", "where")

_LARGEST_THEORETICAL = 512  # denominator
_TWOS_AND_THREES = 6**9

Quantity = tuple[Node, Unit]


def in_own_units(
    tree: Node, frame: Frame, natural: bool, numbers_convert: bool
) -> tuple[Node, dict[int, str]]:
    """The template with its conversions written in, and each constant's unit by its label.

    With `numbers_convert`, a number such as 60, 280 or 9.81 is in whatever unit its place calls for.
    """
    columns = _Columns(frame, natural, counts_turns=any(node.value == math.pi for node in postorder(tree)))
    stack, stated = list[Quantity](), {}
    for node, unit in zip(postorder(tree), columns.units_in(tree, numbers_convert), strict=True):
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

    def __init__(self, frame: Frame, natural: bool, counts_turns: bool) -> None:
        """A user who writes 2*pi*N counts the turns of N."""
        pairs = zip((*frame.names, frame.target), (*frame.units, frame.target_unit), strict=True)
        self.units, self._natural = [unit or unknown_unit(name) for name, unit in pairs], natural
        self._known = {column for column, name in enumerate(frame.names) if name in frame.known}
        if counts_turns:
            self.units = [unit._replace(factor=counting_cycles(unit)) for unit in self.units]

    def units_in(self, tree: Node, numbers_convert: bool) -> Iterator[Unit]:
        """Those of the leaves, among all nodes in postorder. They are solved for as products of columns."""
        *inputs, target = (unit.dimension for unit in self.units)
        physical, pure = iter(assign(tree, inputs, target).dimensions), var(len(self.units))
        fractions = self._fractions(tree)

        def outlined(node: Node, parent: Node) -> Node:
            """A constant with no name takes up a unit before one that has a name, and a number after."""
            args = tuple(outlined(arg, node) for arg in node.args)
            dimension = next(physical)
            if node.op != "num" or (parent.op == "pow" and node is parent.args[1]):
                return pure if node in fractions else node._replace(args=args)
            if numbers_convert and not _is_theoretical(node.value):
                return const(node.value)
            # The 5 in theta - 5 is in degrees, but the 1 in 1 - phi and the 2 in cos(2*theta) are pure.
            return node if dimension or (parent.op in _SUMS and not _is_whole_or_turn(node.value)) else pure

        outline, bases = outlined(tree, tree), [Dimension({str(i): 1}) for i in range(len(self.units))]
        solved = assign(outline, [*bases, DIMENSIONLESS], bases[-1]).dimensions
        for node, stand_in, powers in zip(postorder(tree), postorder(outline), solved, strict=True):
            used = {int(column): power for column, power in powers.exponents.items()}
            if node.op == "var":
                yield self.units[int(node.value)]
            elif node.op == "num" and stand_in.op == "const":
                yield self._raw(used)
            else:  # the k in sin(k*theta) is a pure number, and not so much a degree
                used = {i: power for i, power in used.items() if power > 0 or not self.units[i].is_angle}
                yield _PURE if node.args else self._product(used)

    def _fractions(self, tree: Node) -> set[Node]:
        """The shares that stand in 1 - p. They are fractions throughout, and no constant is per %."""
        pairs = (node.args for node in postorder(tree) if node.op == "sub")
        shares = {share for whole, share in pairs if whole == ONE and share.op == "var"}
        return {share for share in shares if not self.units[int(share.value)].dimension}

    def _raw(self, powers: Mapping[int, Exponent]) -> Unit:
        return unit_product([self.units[column] for column in powers], [*powers.values()])

    def _product(self, powers: Mapping[int, Exponent]) -> Unit:
        """Where the columns' units clash, or nature's come in, it has the fewest symbols that will do.

        So a mass from G, km and days is in kg, while km/s over Mpc stays as it is.
        """
        pure = [column for column in powers if not self.units[column].dimension]
        measured = [column for column in powers if column not in pure]
        scale, unit = (self._raw({column: powers[column] for column in part}) for part in (pure, measured))
        is_known = not self._known.isdisjoint(measured)
        if len(measured) > 1 and (is_known or Span([self.units[i].dimension for i in measured]).groups):
            unit = self._plainest(unit)
        return unit_product([scale, unit], [1, 1])

    def _plainest(self, unit: Unit) -> Unit:
        powers = unit.symbols.exponents
        symbols = sorted(powers, key=lambda symbol: -abs(float(powers[symbol])))
        if any(symbol.startswith("[") for symbol in symbols):
            return unit
        parts = [
            *filter(None, column_units(symbols, dict(zip(symbols, symbols, strict=True)), self._natural))
        ]
        for chosen in chain.from_iterable(combinations(parts, count) for count in range(len(parts))):
            found = Span([part.dimension for part in chosen]).powers(unit.dimension)
            if found is not None and all(power.denominator == 1 for power in found):
                return unit_product(chosen, found)
        return unit


def _is_theoretical(number: float) -> bool:
    """Whether it is such as a derivation gives: 8, 1/2, 5/384 or pi/4, but not 60, 1000, 0.023 or pi/180."""
    for power in (0, 1, -1):
        size = abs(number) / math.pi**power
        ratio = Fraction(size).limit_denominator(_LARGEST_THEORETICAL)
        if math.isclose(ratio, size, rel_tol=1e-12):
            above, below = ratio.as_integer_ratio()
            if below % 5 == 0:  # 3.6 and 1.8 are conversions
                return below <= 10 and above <= 8
            return all(part <= 10 or _TWOS_AND_THREES % part == 0 for part in (above, below))
    return False


def _is_whole_or_turn(number: float) -> bool:
    """Whether it is at most the whole of a share, or a part of a turn in radians."""
    return abs(number) <= 1 or bool((form := closed_form(number)) and form.pi_power)
