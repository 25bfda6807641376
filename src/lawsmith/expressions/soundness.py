"""Which dimensions a formula's numbers must have for it to be dimensionally sound.

Each number, and each column of unknown unit, starts with an unknown dimension. The operators' rules
give linear equations among these, solved by elimination; what stays free is dimensionless.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from lawsmith.dimensions.vector import DIMENSIONLESS, Dimension, Exponent
from lawsmith.expressions.language import definition, is_defined
from lawsmith.expressions.operators import OPERATORS, Rule
from lawsmith.expressions.tree import MAX_DENOMINATOR, Node, postorder, powers_of, skeleton

# An unknown is a base whose name starts with one of these. The first in this order takes up a mismatch.
_COLUMN, _CONSTANT, _NUMBER = "\x01", "\x02", "\x03"
_ONE = f"{_NUMBER}~"  # the last among numbers: in 1 + x/8, it is the 8 that has a unit


class Reference(NamedTuple):
    """One unit of `dimension`, unwritten in the formula, that divides the node at `place` (in postorder)."""

    place: int
    dimension: Dimension
    benign: bool  # under a logarithm or a real power, where another constant makes up for its size


class Assignment(NamedTuple):
    dimensions: list[Dimension]  # of each node, in postorder
    references: list[Reference]
    carriers: list[Node]  # the numbers that have a dimension

    @property
    def is_pure(self) -> bool:
        """Whether the formula is sound with dimensionless numbers alone."""
        return not self.references and not self.carriers


def assign(tree: Node, columns: Sequence[Dimension | None], target: Dimension | None) -> Assignment:
    """Give the numbers dimensions, as few as may be. None is an unknown dimension."""
    dimensions, references = _solved(skeleton(tree), tuple(columns), target)
    leaves = zip(postorder(tree), dimensions, strict=True)
    carriers = [node for node, dimension in leaves if dimension and node.op in ("const", "num")]
    return Assignment(list(dimensions), list(references), carriers)


@lru_cache(maxsize=4096)  # a search meets each form many times, with other values of its constants
def _solved(
    form: Node, columns: tuple[Dimension | None, ...], target: Dimension | None
) -> tuple[list[Dimension], list[Reference]]:
    solver, nodes = _Solver(), postorder(form)
    unknown = [Dimension({f"{_COLUMN}{i}": 1}) if given is None else given for i, given in enumerate(columns)]
    dimensions = solver.walk(nodes, unknown, None)
    if target is not None:
        solver.equate(dimensions[-1], target, len(nodes) - 1)
    for place, dimension in solver.deferred:
        solver.equate(dimension, DIMENSIONLESS, place, benign=True)
    references = [each._replace(dimension=solver.settled(each.dimension)) for each in solver.references]
    return list(map(solver.settled, dimensions)), [each for each in references if each.dimension]


class _Solver:
    def __init__(self) -> None:
        self.bound: dict[str, Dimension] = {}
        self.references: list[Reference] = []
        self.deferred: list[tuple[int, Dimension]] = []

    def walk(self, nodes: list[Node], columns: Sequence[Dimension], caller: int | None) -> list[Dimension]:
        """Each node's dimension. Within a user's operator, called at node `caller`, numbers are pure."""
        dimensions: list[Dimension] = []
        stack: list[int] = []
        for place, node in enumerate(nodes):
            places = [stack.pop() for _ in node.args][::-1]
            args = [dimensions[i] for i in places]
            if caller is not None:
                places = [caller] * len(places)
            if node.op == "var":
                result = columns[int(node.value)]
            elif not node.args:
                kind = _CONSTANT if node.op == "const" else _ONE if abs(node.value) == 1 else _NUMBER
                name = f"{kind}{node.label or -1 - place}" if node.op == "const" else f"{kind}{place}"
                result = Dimension({name: 1}) if caller is None else DIMENSIONLESS
            elif is_defined(node):
                result = self.walk(postorder(definition(node.op).body), args, place)[-1]
            else:
                result = self._apply(node, args, places)
            stack.append(place)
            dimensions.append(result)
        return dimensions

    def _apply(self, node: Node, args: list[Dimension], places: list[int]) -> Dimension:
        result = DIMENSIONLESS
        if powers := powers_of(node):
            for dimension, power in zip(args, powers, strict=False):
                result *= dimension if power == 1 else dimension ** exact_power(power)
        elif OPERATORS[node.op].rule is Rule.SAME:
            result = args[0]
            if len(args) > 1:
                self.equate(args[1], result, places[1])
        elif OPERATORS[node.op].rule is Rule.CASES:
            result = args[2]
            self.equate(args[1], args[0], places[1])
            self.equate(args[3], result, places[3])
        elif node.op != "step":  # which asks only for the sign of its argument
            for index, (dimension, place) in enumerate(zip(args, places, strict=True)):
                if index == 0 and node.op in ("log", "log10", "pow"):
                    self.deferred.append((place, dimension))
                else:
                    self.equate(dimension, DIMENSIONLESS, place)
        return result

    def equate(self, have: Dimension, want: Dimension, place: int, benign: bool = False) -> None:
        excess = self._resolved(have / want)
        if not excess:
            return
        name = min(excess.exponents)
        if name[0] > (_CONSTANT if benign else _NUMBER):
            self.references.append(Reference(place, excess, benign))
            return
        exponent = excess.exponents[name]
        self.bound[name] = (excess / Dimension({name: exponent})) ** (
            -exponent if abs(exponent) == 1 else -1 / Fraction(exponent)
        )

    def settled(self, dimension: Dimension) -> Dimension:
        if min(dimension.exponents, default="a")[0] > _NUMBER:
            return dimension
        exponents = self._resolved(dimension).exponents
        return Dimension({base: power for base, power in exponents.items() if base[0] > _NUMBER})

    def _resolved(self, dimension: Dimension) -> Dimension:
        while name := next((base for base in dimension.exponents if base in self.bound), None):
            exponent = dimension.exponents[name]
            dimension = dimension * Dimension({name: -exponent}) * self.bound[name] ** exponent
        return dimension


def exact_power(power: float) -> Exponent:
    return int(power) if power == int(power) else Fraction(power).limit_denominator(MAX_DENOMINATOR)
