"""Between the user's columns and the coherent units in which searches work."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.dimensions.groups import Span
from lawsmith.dimensions.system import Conversion, coherent
from lawsmith.dimensions.units import Unit, parse_unit
from lawsmith.dimensions.vector import DIMENSIONLESS, Dimension, product
from lawsmith.expressions.numbers import closed_form, is_short, tidied
from lawsmith.expressions.simplify import length, shortest
from lawsmith.expressions.soundness import Assignment, Reference, assign
from lawsmith.expressions.terms import Algebra
from lawsmith.expressions.text import Text
from lawsmith.expressions.tree import Node, call, constants, num, postorder, substitute, var, variables
from lawsmith.results.equation import Constant
from lawsmith.results.nature import match

_ENDLESS_NODES = 3.5  # the price of a number such as 17.7777…: more than the two nodes that it may save


@dataclass(frozen=True)
class Frame:
    """The inputs' names and units, and the target's if there is one. A unit of None is unknown."""

    names: tuple[str, ...]
    units: tuple[Unit | None, ...]
    target: str | None = None
    target_unit: Unit | None = None
    known: Mapping[str, float] = field(default_factory=dict)
    texts: Mapping[str, str] = field(default_factory=dict)  # the columns' units as the user wrote them
    own_zero: bool = False  # a target in °C is left on its scale

    @cached_property
    def conversions(self) -> list[Conversion]:
        """The inputs', then the target's."""
        *inputs, target = coherent([*self.units, self.target_unit])
        return [*inputs, Conversion(target.factor) if self.own_zero else target]

    def for_template(self, tree: Node) -> "Frame":
        """A free term takes up the zero of °C, so T0 in `T0 + A*exp(-k*t)` can be a reading."""
        nodes = postorder(tree)
        free = any(term.op == "const" and nodes.count(term) == 1 for term in _terms(tree))
        return replace(self, own_zero=free and self.conversions[-1].factor == 1 and self._is_a_reading(tree))

    @property
    def dimensions(self) -> tuple[Dimension | None, ...]:
        return tuple(unit and unit.dimension for unit in self.units)

    @cached_property
    def in_coherent_units(self) -> "Frame":
        """The frame of the converted columns."""
        known = [unit for unit in (*self.units, self.target_unit) if unit]
        span = Span([unit.dimension for unit in known])

        def convert(unit: Unit | None, conversion: Conversion) -> Unit | None:
            if unit is None or conversion == Conversion():
                return unit
            if conversion.factor == 1:
                return Unit(unit.symbols, unit.dimension, unit.factor)
            symbols = product((own.symbols for own in known), span.powers(unit.dimension) or [])
            return Unit(symbols, unit.dimension, unit.factor / conversion.factor)

        *units, target = map(convert, (*self.units, self.target_unit), self.conversions)
        return replace(self, units=tuple(units), target_unit=target)

    def to_coherent(self, columns: Floats) -> Floats:
        """Inputs, as (columns, rows); uncopied if nothing changes."""
        if all(conversion == Conversion() for conversion in self.conversions[:-1]):
            return columns
        factors, offsets = np.array(self.conversions[:-1]).T[:, :, None]
        return columns * factors + offsets

    def inward(self, tree: Node) -> Node:
        """A tree over the user's columns as one over coherent ones, with its constants untouched."""
        tree = substitute(tree, [_undone(var(i), own) for i, own in enumerate(self.conversions[:-1])])
        return _done(tree, self.conversions[-1])

    def simplified_inward(self, tree: Node) -> Node:
        inner = self.inward(tree)
        return tree if inner == tree else shortest(inner)

    def outward(self, tree: Node, algebra: Algebra | None) -> Node:
        """The reverse. Given an algebra, the conversions are merged into as few numbers as may be."""
        used = [self.conversions[i] for i in [*variables(tree), -1]]
        if all(conversion == Conversion() for conversion in used):
            return tree
        tree = substitute(tree, [_done(var(i), own) for i, own in enumerate(self.conversions[:-1])])
        if algebra is None:
            return _undone(tree, self.conversions[-1])
        positive = frozenset(i for i in algebra.positive if not self.conversions[i].offset)
        cost, (factor, offset) = partial(_written_length, fitted=len(constants(tree))), self.conversions[-1]
        shorten = partial(shortest, algebra=Algebra(positive, False, algebra.exact_powers), cost=cost)
        merged = shorten(_undone(tree, self.conversions[-1]))
        if not offset:
            return merged
        # The target's zero stays a term of its own, unless it really merges with another.
        apart = call("sub", shorten(_scaled(tree, factor, divide=True)), num(tidied(offset / factor)))
        return merged if cost(merged) + 1 < cost(apart) else apart

    def describe_numbers(
        self, tree: Node, errors: Sequence[float], lone_errors: Sequence[float], labels: Sequence[str] = ()
    ) -> tuple[tuple[Constant, ...], tuple[str, ...]]:
        """An Equation's `constants` and `references`, for a tree over the user's columns.

        `lone_errors` are those with the other constants held still. They set the digits in the
        text, where rounding to the usual, larger errors could spoil the fit.
        """
        nodes, (physical, written) = postorder(tree), self._assignments(tree)
        units: dict[Node, str] = {}
        for node, dimension, symbols in zip(nodes, physical.dimensions, written.dimensions, strict=True):
            if node.op in ("const", "num") and (dimension or (node.op == "const" and _is_scaled(symbols))):
                units[node] = str(symbols)
        if self._is_a_reading(tree):
            units |= {term: str(self.target_unit) for term in _terms(tree) if term.op == "const"}
        described = []
        for leaf, error, lone in zip(constants(tree), errors, lone_errors, strict=True):
            unit, share = units.get(leaf, ""), max(lone / abs(leaf.value), 1e-14) if leaf.value else 1.0
            decade = math.floor(math.log10(abs(leaf.value))) if leaf.value else 0
            digits = decade - math.floor(math.log10(min(share, 1.0) * abs(leaf.value or 1.0) / 2)) + 1
            name = labels[leaf.label - 1] if leaf.label and labels else ""
            described.append(
                Constant(leaf.value, error, unit, max(digits, 2), name, match(leaf.value, error, unit))
            )
        for node, following in zip(nodes, [*nodes[1:], tree], strict=True):
            if node.op == "num" and (node in units or (following.op != "pow" and abs(node.value) != 1)):
                described.append(Constant(node.value, 0.0, units.get(node, "")))
        text = Text(self.names)
        shown = {own.place: own.dimension for own in written.references}
        references = [
            _remark(text(nodes[own.place]), own, scale)
            for own in physical.references
            if (scale := shown.get(own.place, own.dimension)) and "[" not in str(scale)  # [x] is unknown
        ]
        return tuple(described), tuple(dict.fromkeys(references))

    def _is_a_reading(self, tree: Node) -> bool:
        """Whether a constant term is a point on the target's scale, as 20 °C is, and not a difference."""
        if not self.target_unit or not self.target_unit.offset:
            return False
        dimensions = [self.dimensions[i] for i in variables(tree)]
        return self.target_unit.dimension not in dimensions and all(term.op != "num" for term in _terms(tree))

    def _assignments(self, tree: Node) -> tuple[Assignment, Assignment]:
        """By physical dimension, which says whether a number has a unit; and by symbol, which names it."""
        if not any(self.units) and not self.target_unit:
            return (assign(tree, [DIMENSIONLESS] * len(self.names), None),) * 2
        pairs = [*zip(self.names, self.units, strict=True), (self.target, self.target_unit)]
        sides = []
        for side in ("dimension", "symbols"):
            own = [getattr(unit, side) if unit else Dimension({f"[{name}]": 1}) for name, unit in pairs]
            own = [_without_radians(each) for each in own]
            sides.append(assign(tree, own[:-1], own[-1] if self.target is not None else None))
        return sides[0], sides[1]


def _without_radians(symbols: Dimension) -> Dimension:
    """They are pure numbers, and g/L is in 1/s² though it equals the square of a rate in rad/s."""
    return Dimension({name: power for name, power in symbols.exponents.items() if name not in ("rad", "sr")})


def _is_scaled(symbols: Dimension) -> bool:
    """Whether a dimensionless unit, such as km/m, is more than a pure number."""
    if any(symbol.startswith("[") for symbol in symbols.exponents):
        return False
    return (
        abs(sum(power * math.log(parse_unit(own).factor) for own, power in symbols.exponents.items())) > 1e-9
    )


def _remark(part: str, reference: Reference, scale: Dimension) -> str:
    if reference.benign:
        return f"{part} is taken in {scale}"
    if max(scale.exponents.values()) < 0:
        return f"{part} is multiplied by 1 {scale**-1}"
    return f"{part} is divided by 1 {scale}"


def _terms(tree: Node) -> list[Node]:
    return [own for arg in tree.args for own in _terms(arg)] if tree.op in ("add", "sub") else [tree]


def _written_length(tree: Node, fitted: int) -> float:
    """Opening k*(T + 273.15) would make two constants of one, and give both a false error."""
    if len(constants(tree)) > fitted:
        return math.inf
    numbers = [node.value for node in postorder(tree) if node.op == "num"]
    return length(tree) + _ENDLESS_NODES * sum(not (is_short(own) or closed_form(own)) for own in numbers)


def _scaled(tree: Node, factor: float, divide: bool) -> Node:
    """Written with 1000 or 3.6 rather than their reciprocals."""
    if factor == 1:
        return tree
    if factor < 1 and is_short(1 / factor):
        factor, divide = 1 / factor, not divide
    return call("div", tree, num(tidied(factor))) if divide else call("mul", num(tidied(factor)), tree)


def _done(tree: Node, conversion: Conversion) -> Node:
    tree = _scaled(tree, conversion.factor, divide=False)
    return call("add", tree, num(tidied(conversion.offset))) if conversion.offset else tree


def _undone(tree: Node, conversion: Conversion) -> Node:
    tree = call("sub", tree, num(tidied(conversion.offset))) if conversion.offset else tree
    return _scaled(tree, conversion.factor, divide=True)
