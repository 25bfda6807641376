"""Tasks that start from the data alone: which views to try, on which columns, with which hints."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations

import numpy as np

from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.expressions.tree import call, monomial, var
from lawsmith.search.bank.build import Hint
from lawsmith.search.bank.monomials import lengths, monomial_keys, with_dimension
from lawsmith.search.explicit.harvest import Brief, Harvest
from lawsmith.search.explicit.lanes import Lane
from lawsmith.search.explicit.library import polynomials
from lawsmith.search.explicit.power_law import full_exponents, shape
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.selection import Beam, select
from lawsmith.search.explicit.shapes import shapes
from lawsmith.search.explicit.views import LINKS, Angle, Sight

Task = Callable[[Problem], Harvest]

MOST_KNOWN = 4  # constant columns that are combined with the others
_GROUP_COST, _OUTSIDER_COST = 3, 9  # in the bank: as cheap as a column, and dear enough not to be built on
_SOUND_PREFACTORS = 200  # the shortest, among which the nearest to the log fit are sought
_LONG_SUM = 9  # terms


class Openings:
    """`columns` go into the bank; `outsiders` only as they are."""

    def __init__(
        self, problem: Problem, columns: Sequence[int], outsiders: Sequence[int], sight: Sight
    ) -> None:
        self.problem, self.columns, self.outsiders, self.sight = problem, tuple(columns), outsiders, sight
        self.shape = shape(problem, columns, *sight)
        self.none = (0.0,) * len(problem.X)
        self.prefactors = self._prefactors()

    def hints(self) -> list[Hint]:
        """Monomials along which the law bends, sums and differences of like columns, and outsiders."""
        space = self.problem.space
        alike = [(a, b) for a, b in combinations(self.shape.curved, 2) if space.keys[a] == space.keys[b]]
        cost = round(2 + math.log2(len(alike) or 1))
        return [
            *(
                Hint(monomial(own), monomial_keys(space, own), _GROUP_COST)
                for own in self.shape.groups
                if np.count_nonzero(own) > 1
            ),
            *(Hint(call(op, var(a), var(b)), space.keys[a], cost) for a, b in alike for op in ("sub", "add")),
            *(Hint(var(column), space.keys[column], _OUTSIDER_COST) for column in self.outsiders),
        ]

    def views(
        self, brief: Brief, lane: Lane, beam: Beam, prefactors: Sequence[tuple[float, ...]]
    ) -> list[Task]:
        """The likeliest first, since an exact fit ends the round."""
        none, first = self.none, prefactors[0]
        groups = [
            [Angle("identity", none, "product")],
            [Angle("identity", own) for own in dict.fromkeys([*prefactors, none])],
        ]
        groups += [
            [Angle(link, own) for link in ("reciprocal", "square", "inverse square")] for own in prefactors
        ]
        groups += [[Angle("identity", first, "ratio"), Angle("root", first), Angle("inverse root", first)]]
        groups += [
            [Angle(link, none, form) for link in LINKS if not LINKS[link].power]
            for form in ("sum", "product")
        ]
        return [self._select(brief, lane, beam, group) for group in groups]

    def main_views(self, brief: Brief, lane: Lane, beam: Beam) -> list[Task]:
        """For a bank so large that one view is a task."""
        angles = [
            Angle("identity", self.none, "product"),
            *(Angle("identity", own) for own in self.prefactors[:3]),
        ]
        angles += [Angle(link, self.prefactors[0]) for link in ("reciprocal", "square")]
        return [self._select(brief, lane, beam, [angle]) for angle in angles]

    def long_sums(self, brief: Brief, lane: Lane) -> list[Task]:
        """For tables where many columns each matter a little."""
        angles = [
            Angle("identity", self.none),
            Angle("identity", self.none, "product"),
            Angle("root", self.none),
        ]
        return [
            self._select(brief, lane, Beam(2, _LONG_SUM, evidence, swaps=True), [angle])
            for evidence in (150, 600)
            for angle in angles
        ]

    def libraries(self, brief: Brief, columns: Sequence[int]) -> list[Task]:
        library, bare = (
            partial(polynomials, brief=brief, sight=self.sight),
            tuple(self.shape.prefactors[0].tolist()),
        )
        inside = [Angle("reciprocal", bare), Angle("identity", bare, "ratio"), Angle("square", bare)]
        return [
            partial(
                library, columns=columns, angles=[Angle("identity", self.none), Angle("square", self.none)]
            ),
            partial(library, columns=self.shape.curved, angles=inside),
        ]

    def shapes(self, brief: Brief, lane: Lane) -> list[Task]:
        prefactors = dict.fromkeys([tuple(self.shape.prefactors[0].tolist()), self.prefactors[0], self.none])
        angles = [Angle("identity", self.none, "product"), *(Angle("identity", own) for own in prefactors)]
        return [
            partial(shapes, brief=brief, lane=lane, columns=self.columns, angle=own, sight=self.sight)
            for own in angles
        ]

    def _select(self, brief: Brief, lane: Lane, beam: Beam, angles: list[Angle]) -> Task:
        return partial(
            select,
            brief=brief,
            lane=lane,
            columns=self.columns,
            angles=angles,
            beam=beam,
            sight=self.sight,
        )

    def _prefactors(self) -> list[tuple[float, ...]]:
        """What the log fit suggests, and the nearest monomials of the right dimension."""
        problem, space = self.problem, self.problem.space
        suggested = [*self.shape.prefactors, np.zeros(len(problem.X))]
        columns = [*self.columns, *problem.fixed_columns[:MOST_KNOWN]]
        sound = with_dimension(space, columns, space.target)[0][:_SOUND_PREFACTORS]
        if space.has_units and space.target is not None and len(sound):
            sound = np.array([full_exponents(problem, columns, own) for own in sound])
            slopes = (suggested[0] + suggested[1]) / 2
            nearest = sound[
                np.argsort(lengths(sound) / 2 + np.abs(sound - slopes).sum(axis=1), kind="stable")
            ]
            fitting = [
                own
                for own in suggested
                if not abs(monomial_keys(space, own) - space.key(space.target)) > KEY_TOLERANCE
            ]
            whole = [own for own in fitting if not (own % 1).any()]
            suggested = [*whole[:1], *nearest[:2], suggested[0], *nearest[2:6], *suggested]
        return list(dict.fromkeys(tuple(own.tolist()) for own in suggested))
