"""The formulas that may be written over a table's columns."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.dimensions.groups import Span
from lawsmith.dimensions.vector import DIMENSIONLESS, Dimension
from lawsmith.expressions.language import Language
from lawsmith.expressions.soundness import Assignment, assign
from lawsmith.expressions.terms import Algebra
from lawsmith.expressions.tree import Node, postorder
from lawsmith.kernels.program import Program, decode, encode
from lawsmith.model.groups import Groups
from lawsmith.model.prior import Prior
from lawsmith.model.shape import Shape


@dataclass(frozen=True)
class Space:
    dimensions: tuple[Dimension | None, ...]  # of the columns; None is unknown
    target: Dimension | None
    language: Language
    unit_constants: bool  # whether a constant may have a unit
    positive: frozenset[int]  # the columns that are never negative
    known: frozenset[int] = frozenset()  # the columns that are known constants, and so cost nothing
    has_template: bool = False
    magnitudes: tuple[float, ...] = ()  # `magnitudes_of` the columns, then the target
    shape: Shape | None = None  # a formula that breaks it has an infinite price
    names: tuple[str, ...] = ()  # of the columns, then the target: they help to tell which number is which
    angles: frozenset[int] = frozenset()  # the columns whose unit is an angle; -1 is the target
    counters: frozenset[int] = frozenset()  # the columns that seem only to number the rows
    whole: float = 0.0  # if the target is a share, its value for the whole: 1, or 100 if it has no unit

    @cached_property
    def has_units(self) -> bool:
        return any(self.dimensions) or (bool(self.target) and None not in self.dimensions)

    @cached_property
    def keys(self) -> Floats:
        """`Dimension.key` of each column: NaN if unknown, but 0 throughout if units constrain nothing."""
        return np.array([self.key(dimension) for dimension in self.dimensions])

    def key(self, dimension: Dimension | None) -> float:
        return 0.0 if not self.has_units else math.nan if dimension is None else dimension.key

    @cached_property
    def algebra(self) -> Algebra:
        return Algebra(
            self.positive, exact_powers="pow" in self.language.usable, holes_only=self.has_template
        )

    @cached_property
    def loose_algebra(self) -> Algebra:
        return self.algebra._replace(loose=True)

    def leaves_only(self, tree: Node) -> bool:
        """Whether this is a template with no unknown function."""
        return self.has_template and all(node.op != "hole" for node in postorder(tree))

    def encode(self, tree: Node) -> Program:
        return encode(tree, self.language.defined)

    def decode(self, program: Program) -> Node:
        return decode(program, self.language.defined)

    def assign(self, tree: Node) -> Assignment:
        return assign(tree, self.dimensions, self.target)

    @cached_property
    def missing(self) -> Dimension | None:
        """The part of the target's dimension that no product of columns has; None if a unit is unknown."""
        known = [dimension for dimension in self.dimensions if dimension is not None]
        if self.target is None or len(known) < len(self.dimensions):
            return None
        return Span(known).missing(self.target)

    @cached_property
    def is_closed(self) -> bool:
        """Whether the columns' units alone can make the target's.

        Such a table probably holds all that matters. Then a law seldom needs a constant that is
        not exact, and the units leave little choice of which column goes where. One column
        alone that has the target's unit says nothing of the kind.
        """
        if not self.has_units or len(self.dimensions) < 2 or self.missing != DIMENSIONLESS:
            return False
        # A pure number is made by no columns at all, which leaves no law unless some product of them is pure.
        known = [dimension for dimension in self.dimensions if dimension is not None]
        return bool(self.target or Span(known).groups)

    @cached_property
    def groups(self) -> Groups:
        return Groups(self)

    @cached_property
    def prior(self) -> Prior:
        return Prior(self)
