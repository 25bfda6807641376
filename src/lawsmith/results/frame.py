"""Between the user's columns and the coherent units in which searches work."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.dimensions.convert import Conversion
from lawsmith.dimensions.groups import Span
from lawsmith.dimensions.system import coherent
from lawsmith.dimensions.units import Unit, parse_unit, unknown_unit
from lawsmith.dimensions.vector import DIMENSIONLESS, Dimension, product
from lawsmith.expressions.cases import cases_of
from lawsmith.expressions.numbers import closed_form, is_short, tidied
from lawsmith.expressions.simplify import length, shortest
from lawsmith.expressions.soundness import Assignment, Reference, assign
from lawsmith.expressions.terms import Algebra
from lawsmith.expressions.text import Text
from lawsmith.expressions.tree import Node, call, constants, num, postorder, substitute, var, variables
from lawsmith.expressions.values import values
from lawsmith.results.equation import Constant, short_number
from lawsmith.results.naming import Label, name_numbers
from lawsmith.results.nature import match

IS_TAKEN_IN = "is taken in"
_ENDLESS_NODES = 3.5  # the price of a number such as 17.7777…: more than the two nodes that it may save
_SWAMPED = 1e-4  # of a scale's zero: beside it, smaller values look linear in any smooth function of them
_PROBES = 16  # points at which two writings are compared
_FINEST = 1e-14  # the least relative error that sets a constant's digits; arithmetic is no better
_LOOSE, _IDLE = 2.0, 1e3  # errors, as multiples of the constant
_SKEWED, _BOUNDLESS = 0.5, 20.0  # between such errors, a prefactor's is stated as a factor
_INFLATED = 30.0  # and of its error with the other constants held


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
    own_zeros: frozenset[int] = frozenset()  # and so are these inputs
    # The units of a template's constants, by label, if it holds its own conversions. Only zeros then move.
    stated: Mapping[int, str] | None = None
    # Where an unknown unit is a product of other columns' units, as a rate's is: their powers.
    derived: Mapping[str, Mapping[str, int]] = field(default_factory=dict)

    @cached_property
    def conversions(self) -> list[Conversion]:
        """The inputs', then the target's."""
        found = coherent([*self.units, self.target_unit])
        if self.stated is not None:
            found = [Conversion(1.0, offset / factor) for factor, offset in found]
        kept = [*(column in self.own_zeros for column in range(len(self.names))), self.own_zero]
        return [Conversion(each.factor) if keeps else each for each, keeps in zip(found, kept, strict=True)]

    def for_target(self, y: Floats) -> "Frame":
        """Values such as 1e-9 °C would be lost beside 273.15, so they are left on their own scale."""
        factor, offset = self.conversions[-1]
        return (
            replace(self, own_zero=True) if offset and factor * np.abs(y).max() < _SWAMPED * offset else self
        )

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
            symbols = product((given.symbols for given in known), span.powers(unit.dimension) or [])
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
        tree = substitute(
            tree, [_undone(var(i), conversion) for i, conversion in enumerate(self.conversions[:-1])]
        )
        return _done(tree, self.conversions[-1])

    def simplified_inward(self, tree: Node) -> Node:
        inner = self.inward(tree)
        return tree if inner == tree else shortest(inner)

    def outward(self, tree: Node, algebra: Algebra | None) -> Node:
        """The reverse. Given an algebra, the conversions are merged into as few numbers as may be."""
        used = [self.conversions[i] for i in [*variables(tree), -1]]
        if all(conversion == Conversion() for conversion in used):
            return tree
        if algebra is None:
            return self._outward_as_written(tree)
        if self._zeros_cancel(tree):
            zeros = frozenset(i for i, each in enumerate(self.conversions[:-1]) if each.offset)
            return replace(self, own_zero=True, own_zeros=zeros).outward(tree, algebra)
        tree = substitute(tree, [_done(var(i), entry) for i, entry in enumerate(self.conversions[:-1])])
        positive = frozenset(i for i in algebra.positive if not self.conversions[i].offset)
        factor, offset = self.conversions[-1]
        cost = partial(_written_length, fitted=len(constants(tree)))
        shorten = partial(shortest, algebra=Algebra(positive, False, algebra.exact_powers), cost=cost)
        merged = shorten(_undone(tree, self.conversions[-1]))
        if not offset:
            return merged
        # The target's zero stays a term of its own, unless it really merges with another.
        apart = call("sub", shorten(_scaled(tree, factor, divide=True)), num(tidied(offset / factor)))
        return merged if cost(merged) + 1 < cost(apart) else apart

    def _zeros_cancel(self, tree: Node) -> bool:
        """As in a weighted mean of temperatures in °C, which algebra alone would leave in kelvins."""
        factors, offsets = np.array(self.conversions).T[:, :, None]
        if not offsets[-1] or (factors[offsets != 0] != 1).any() or not self._assignments(tree)[0].is_pure:
            return False
        X = np.random.default_rng(0).uniform(1, 2, (len(self.names), _PROBES))
        moved, plain = (values(tree, X + shift, _PROBES) for shift in (offsets[:-1], 0))
        return bool(np.allclose(moved - offsets[-1], plain, rtol=1e-9))

    def _outward_as_written(self, tree: Node) -> Node:
        """A template's numbers stay as they are. Each product's conversions follow it, as one factor."""

        def split(node: Node) -> tuple[Node, float]:
            if node.op == "var":
                conversion = self.conversions[int(node.value)]
                return (_done(node, conversion), 1.0) if conversion.offset else (node, conversion.factor)
            if not node.args:
                return node, 1.0
            args, factors = zip(*map(split, node.args), strict=True)
            if node.op in ("mul", "div"):
                return node._replace(args=args), factors[0] * factors[1] ** (1 if node.op == "mul" else -1)
            if node.op in ("add", "sub", "neg") and len(set(factors)) == 1:
                return node._replace(args=args), factors[0]
            return node._replace(args=tuple(map(followed_by, args, factors))), 1.0

        (bare, factor), target = split(tree), self.conversions[-1]
        scaled = followed_by(bare, factor / target.factor)
        return call("sub", scaled, num(tidied(target.offset / target.factor))) if target.offset else scaled

    def describe_numbers(
        self,
        tree: Node,
        errors: Sequence[float],
        lone_errors: Sequence[float],
        labels: Mapping[int, Label] | None = None,
    ) -> tuple[tuple[Constant, ...], tuple[str, ...]]:
        """An Equation's `constants` and `references`, for a tree over the user's columns.

        `lone_errors` are those with the other constants held still. They set the digits in the
        text, where rounding to the usual, larger errors could spoil the fit.
        """
        nodes, (physical, written) = postorder(tree), self._assignments(tree)
        numbers, described = constants(tree), []
        if self.stated is None:
            units = self._units_of_numbers(tree, physical, written)
        else:
            units = {leaf: self.stated.get(leaf.label, "") for leaf in numbers}
        for leaf, error, lone in zip(numbers, errors, lone_errors, strict=True):
            value, unit = leaf.value, units.get(leaf, "")
            constant = Constant(value, error, unit, digits_for(value, lone), match=match(value, error, unit))
            is_log_normal = _is_prefactor(leaf, tree) and lone < _SKEWED * abs(
                value
            ) < error < _BOUNDLESS * abs(value)
            determined = is_log_normal or _is_determined(value, error, lone)
            described.append(replace(constant, determined=determined, is_log_normal=is_log_normal))
        for node, following in pairwise([*nodes, tree]):
            trivial = following.op == "pow" or abs(node.value) in (0, 1)  # an exponent, or as in 1/x
            has_known_unit = node in units and "[" not in units[node]
            if node.op == "num" and (has_known_unit or not trivial):
                described.append(Constant(node.value, 0.0, units.get(node, "")))
                numbers.append(node)
        references = self._references(physical, written)
        if self.stated is not None:  # a formula is accepted only if its constants make up for these
            references = [(reference._replace(benign=True), scale) for reference, scale in references]
        # A sum such as a + t, of metres and seconds, has a factor of 1 m/s that the text does not show.
        hidden = (_factor(scale)[1] for reference, scale in references if not reference.benign)
        described += [Constant(1.0, 0.0, str(unit)) for unit in dict.fromkeys(hidden)]
        numbers += [num(math.nan)] * (len(described) - len(numbers))
        named = name_numbers(tree, numbers, labels or {}, self.names, self.target)
        described = [
            replace(constant, name=label.symbol, meaning=label.meaning)
            for constant, label in zip(described, named, strict=True)
        ]
        remarks = (line for pair in references for line in self._remarks(nodes[pair[0].place], *pair))
        return tuple(described), tuple(dict.fromkeys(remarks))

    def _remarks(self, part: Node, reference: Reference, scale: Dimension) -> list[str]:
        """Under a logarithm or a power, it is enough to say which columns' units matter."""
        if reference.benign:
            units = {self.names[i]: self.units[i] for i in variables(part)}
            return [f"{name} {IS_TAKEN_IN} {unit}" for name, unit in units.items() if unit and unit.dimension]
        verb, unit = _factor(scale)
        return [f"{Text(self.names, lambda leaf: short_number(leaf.value, 4))(part)} is {verb} by 1 {unit}"]

    def _units_of_numbers(self, tree: Node, physical: Assignment, written: Assignment) -> dict[Node, str]:
        units = {}
        for node, dimension, symbols in zip(
            postorder(tree), physical.dimensions, written.dimensions, strict=True
        ):
            if node.op in ("const", "num") and (dimension or (node.op == "const" and _is_scaled(symbols))):
                units[node] = str(symbols)
        for piece in filter(self._is_a_reading, cases_of(tree)[1]):
            units |= {term: str(self.target_unit) for term in terms_of(piece) if term.op == "const"}
        for node in (nodes := postorder(tree)):  # in T - T_mid, T_mid is a point on the column's scale
            if (
                node.op == "where"
                and node.args[0].args
                and not physical.dimensions[nodes.index(node.args[0])]
            ):
                units.pop(node.args[1], None)  # a group is written with its conversions, as a pure number
            if pair := _place_and_column(node):
                place, column = pair
                if (unit := self.units[int(column.value)]) and unit.offset:
                    units[place] = str(unit)
        return units

    def _references(self, physical: Assignment, written: Assignment) -> list[tuple[Reference, Dimension]]:
        """Each with its unit as the user would write it."""
        shown = {reference.place: reference.dimension for reference in written.references}
        return [
            (reference, scale)
            for reference in physical.references
            # [x] is an unknown unit.
            if (scale := shown.get(reference.place, reference.dimension)) and "[" not in str(scale)
        ]

    def _is_a_reading(self, tree: Node) -> bool:
        """Whether a constant term is a point on the target's scale, as 20 °C is, and not a difference."""
        if not self.target_unit or not self.target_unit.offset:
            return False
        dimensions = [self.dimensions[i] for i in variables(tree)]
        return self.target_unit.dimension not in dimensions and all(
            term.op != "num" for term in terms_of(tree)
        )

    def _assignments(self, tree: Node) -> tuple[Assignment, Assignment]:
        """By physical dimension, which says whether a number has a unit; and by symbol, which names it."""
        if not any(self.units) and not self.target_unit:
            return (assign(tree, [DIMENSIONLESS] * len(self.names), None),) * 2
        pairs = [*zip(self.names, self.units, strict=True), (self.target, self.target_unit)]
        sides = []
        for side in ("dimension", "symbols"):
            named = {name: getattr(unit or unknown_unit(name), side) for name, unit in pairs}
            for name, powers in self.derived.items():
                named[name] = product([named[other] for other in powers], powers.values())
            dimensions = [without_radians(named[name]) for name, _ in pairs]
            sides.append(assign(tree, dimensions[:-1], dimensions[-1] if self.target is not None else None))
        return sides[0], sides[1]


def _is_prefactor(leaf: Node, tree: Node) -> bool:
    """Whether the formula is this constant times powers and exponentials, and so linear in its logarithm."""
    return leaf in (factors := _factors_of(tree)) and all(
        not constants(factor)
        or factor == leaf
        or factor.op == "exp"
        or (factor.op == "pow" and not constants(factor.args[0]))
        for factor in factors
    )


def _factors_of(tree: Node) -> list[Node]:
    return [each for arg in tree.args for each in _factors_of(arg)] if tree.op in ("mul", "div") else [tree]


def _is_determined(value: float, error: float, lone: float) -> bool:
    """A constant near 0 is still bounded by its error, unless others stand in for it or it does nothing."""
    is_loose = error > _LOOSE * abs(value) and error > _INFLATED * lone
    return not (is_loose or error > _IDLE * abs(value) > 0)


def digits_for(value: float, error: float) -> int:
    """Significant digits, down to the place of half the error; at least two."""
    if not value:
        return 2
    share = min(max(error / abs(value), _FINEST), 1.0)
    first, last = (math.floor(math.log10(number)) for number in (abs(value), share * abs(value) / 2))
    return max(first - last + 1, 2)


def without_radians(symbols: Dimension) -> Dimension:
    """They are pure numbers, and g/L is in 1/s² though it equals the square of a rate in rad/s."""
    return Dimension({name: power for name, power in symbols.exponents.items() if name not in ("rad", "sr")})


def _is_scaled(symbols: Dimension) -> bool:
    """Whether a dimensionless unit, such as km/m, is more than a pure number."""
    if any(symbol.startswith("[") for symbol in symbols.exponents):
        return False
    logarithm = sum(power * math.log(parse_unit(entry).factor) for entry, power in symbols.exponents.items())
    return not math.isclose(logarithm, 0, abs_tol=1e-9)


def _factor(scale: Dimension) -> tuple[str, Dimension]:
    """Dividing by 1 s/m reads better as multiplying by 1 m/s."""
    return ("multiplied", scale**-1) if min(scale.exponents.values()) < 0 else ("divided", scale)


def _place_and_column(node: Node) -> tuple[Node, Node] | None:
    """If the node subtracts or compares a constant and a column."""
    if node.op not in ("sub", "where") or sorted(arg.op for arg in node.args[:2]) != ["const", "var"]:
        return None
    return min(node.args[:2]), max(node.args[:2])


def terms_of(tree: Node) -> list[Node]:
    return [term for arg in tree.args for term in terms_of(arg)] if tree.op in ("add", "sub") else [tree]


def _written_length(tree: Node, fitted: int) -> float:
    """Opening k*(T + 273.15) would make two constants of one, and give both a false error."""
    if len(constants(tree)) > fitted:
        return math.inf
    numbers = [node.value for node in postorder(tree) if node.op == "num"]
    return length(tree) + _ENDLESS_NODES * sum(
        not (is_short(number) or closed_form(number)) for number in numbers
    )


def _scaled(tree: Node, factor: float, divide: bool) -> Node:
    """Written with 1000 or 3.6 rather than their reciprocals."""
    if factor == 1:
        return tree
    if factor < 1 and is_short(1 / factor):
        factor, divide = 1 / factor, not divide
    return call("div", tree, num(tidied(factor))) if divide else call("mul", num(tidied(factor)), tree)


def followed_by(tree: Node, factor: float) -> Node:
    """The factor comes last, apart from a leading constant, and as /3.6 rather than *0.2777…."""
    if tidied(factor) == 1:
        return tree
    if is_short(1 / factor) and (factor < 1 or not is_short(factor)):
        return call("div", tree, num(tidied(1 / factor)))
    return call("mul", tree, num(tidied(factor)))


def _done(tree: Node, conversion: Conversion) -> Node:
    """The tree with the conversion applied to it; `_undone` applies the reverse."""
    tree = _scaled(tree, conversion.factor, divide=False)
    return call("add", tree, num(tidied(conversion.offset))) if conversion.offset else tree


def _undone(tree: Node, conversion: Conversion) -> Node:
    tree = call("sub", tree, num(tidied(conversion.offset))) if conversion.offset else tree
    return _scaled(tree, conversion.factor, divide=True)
