"""Buckingham's theorem: which products of the columns have a given dimension."""

from collections.abc import Sequence
from fractions import Fraction
from math import lcm

from lawsmith.dimensions.vector import Dimension

Powers = list[Fraction]


class Span:
    """The dimensions that products of powers of some quantities can reach, by Gaussian elimination.

    `basis` lists the quantities independent of those before them. Each other one gives a
    dimensionless group, with whole exponents, in `groups`.
    """

    def __init__(self, dimensions: Sequence[Dimension]) -> None:
        self._count = len(dimensions)
        self._pivots: list[tuple[str, Dimension, dict[int, Fraction]]] = []
        self.basis: list[int] = []
        self.groups: list[list[int]] = []
        for index, dimension in enumerate(dimensions):
            rest, used = self._reduce(dimension)
            recipe = {other: -power for other, power in used.items()} | {index: Fraction(1)}
            if rest:
                self._pivots.append((next(iter(rest.exponents)), rest, recipe))
                self.basis.append(index)
            else:
                whole = lcm(*(power.denominator for power in recipe.values()))
                self.groups.append([int(power * whole) for power in self._dense(recipe)])

    def powers(self, target: Dimension) -> Powers | None:
        """Exponents, over the basis alone, of a product with the target's dimension."""
        rest, used = self._reduce(target)
        return None if rest else self._dense(used)

    def missing(self, target: Dimension) -> Dimension:
        """The part of the target that no product supplies; dimensionless if there is none."""
        return self._reduce(target)[0]

    def _reduce(self, rest: Dimension) -> tuple[Dimension, dict[int, Fraction]]:
        used: dict[int, Fraction] = {}
        for base, pivot, recipe in self._pivots:
            if base in rest.exponents:
                times = Fraction(rest.exponents[base]) / pivot.exponents[base]
                rest /= pivot**times
                for index, power in recipe.items():
                    used[index] = used.get(index, 0) + times * power
        return rest, used

    def _dense(self, sparse: dict[int, Fraction]) -> Powers:
        return [sparse.get(index, Fraction(0)) for index in range(self._count)]
