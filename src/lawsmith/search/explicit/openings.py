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
from lawsmith.search.explicit import tuning
from lawsmith.search.explicit.collisions import collisions
from lawsmith.search.explicit.curvature import shape
from lawsmith.search.explicit.harvest import Brief, Harvest
from lawsmith.search.explicit.lanes import Lane
from lawsmith.search.explicit.library import polynomials
from lawsmith.search.explicit.power_law import full_exponents
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.selection import select
from lawsmith.search.explicit.shapes import shapes
from lawsmith.search.explicit.tuning import Beam
from lawsmith.search.explicit.views import LINKS, Angle, Sight

Task = Callable[[Problem], Harvest]
Exponents = tuple[float, ...]  # of a monomial, over all columns

_SOUND_PREFACTORS = 200  # the shortest, among which the nearest to the log fit are sought


class Openings:
    """`columns` go into the bank; `outsiders` only as they are."""

    def __init__(
        self, problem: Problem, columns: Sequence[int], outsiders: Sequence[int], sight: Sight
    ) -> None:
        self.problem, self.columns, self.outsiders, self.sight = problem, tuple(columns), outsiders, sight
        self.shape = shape(problem, columns, *sight)
        self.none = (0.0,) * len(problem.X)
        self.straight: Exponents = tuple(self.shape.prefactors[0].tolist())
        self.prefactors = self._prefactors()

    def turn(self, cycle: int, with_straight: bool = False) -> list[Exponents]:
        """This cycle's share of the prefactors; first, if wanted, that of the columns which only multiply."""
        count, first = len(self.prefactors), tuning.PREFACTORS * cycle
        chosen = [self.prefactors[(first + i) % count] for i in range(tuning.PREFACTORS)]
        return list(dict.fromkeys([self.straight] * with_straight + chosen))

    def hints(self) -> list[Hint]:
        """Monomials along which the law bends, sums and differences of like columns, and outsiders."""
        space = self.problem.space
        alike = [(a, b) for a, b in combinations(self.shape.curved, 2) if space.keys[a] == space.keys[b]]
        cost = round(2 + math.log2(len(alike) or 1))
        return [
            *(
                Hint(monomial(own), monomial_keys(space, own), tuning.GROUP_COST)
                for own in self.shape.groups
                if np.count_nonzero(own) > 1
            ),
            *(Hint(call(op, var(a), var(b)), space.keys[a], cost) for a, b in alike for op in ("sub", "add")),
            *(Hint(var(column), space.keys[column], tuning.OUTSIDER_COST) for column in self.outsiders),
        ]

    def views(self, brief: Brief, lane: Lane, beam: Beam, prefactors: Sequence[Exponents]) -> list[Task]:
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
        functions = [link for link in LINKS if not LINKS[link].power and link != "logarithm"]
        groups += [[Angle(link, none, form) for link in functions] for form in ("sum", "product")]
        return [self._select(brief, lane, beam, group) for group in groups]

    def collisions(self, brief: Brief, lane: Lane, prefactors: Sequence[Exponents]) -> list[Task]:
        """Sums of three under the main views, and of two under all the others."""
        none = self.none
        task = partial(collisions, brief=brief, lane=lane, columns=self.columns, sight=self.sight)
        tasks: list[Task] = [partial(task, angles=[Angle("identity", none, "product")], thirds=tuning.THIRDS)]
        for own in prefactors:
            others = [Angle(link, own) for link in LINKS if link != "identity"]
            others += [Angle(link, own, "product") for link in LINKS if not LINKS[link].power]
            others += [Angle(link, own, "ratio") for link in ("identity", "square", "root")]
            others += [Angle("identity", own, "quadratic"), Angle("reciprocal", own, "with logarithms")]
            tasks += [
                partial(task, angles=[Angle("identity", own, "with logarithms")], thirds=tuning.THIRDS),
                partial(task, angles=others, thirds=0),
            ]
        return tasks

    def offset_collisions(self, brief: Brief, lane: Lane) -> list[Task]:
        """For M·f + g and its kin, where no fit in logarithms can tell M: every short M in turn."""
        problem, space = self.problem, self.problem.space
        short = with_dimension(space, self.columns, space.target if space.is_closed else None)[0][
            : tuning.OFFSETS
        ]
        offsets = [tuple(full_exponents(problem, self.columns, own).tolist()) for own in short]
        angles = [Angle("identity", self.none, "product")]
        angles += [Angle("identity", own, "ratio") for own in dict.fromkeys([*self.prefactors, *offsets])]
        task = partial(collisions, brief=brief, lane=lane, columns=self.columns, thirds=0, sight=self.sight)
        each = tuning.OFFSETS_A_TASK
        return [partial(task, angles=angles[first : first + each]) for first in range(0, len(angles), each)]

    def long_sums(self, brief: Brief, lane: Lane) -> list[Task]:
        """For tables where many columns each matter a little."""
        angles = [
            Angle("identity", self.none),
            Angle("identity", self.none, "product"),
            Angle("root", self.none),
        ]
        return [
            self._select(brief, lane, beam, [angle]) for beam in tuning.LONG_SUM_BEAMS for angle in angles
        ]

    def libraries(self, brief: Brief, columns: Sequence[int]) -> list[Task]:
        """Polynomials and their ratios: in these columns, and in those that the law bends along."""
        library, bare = partial(polynomials, brief=brief, sight=self.sight), self.straight
        whole = [
            Angle("identity", self.none),
            Angle("square", self.none),
            Angle("identity", self.none, "ratio"),
        ]
        inside = [Angle("reciprocal", bare), Angle("identity", bare, "ratio")]
        inside += [Angle("square", bare), Angle("square", bare, "ratio")]
        return [
            partial(library, columns=columns, angles=whole),
            partial(library, columns=self.shape.curved, angles=inside),
        ]

    def shapes(self, brief: Brief, lane: Lane) -> list[Task]:
        prefactors = dict.fromkeys([self.straight, self.prefactors[0], self.none])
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

    def _prefactors(self) -> list[Exponents]:
        """What the log fit suggests, and the nearest monomials of the right dimension."""
        problem, space = self.problem, self.problem.space
        suggested = [*self.shape.prefactors, np.zeros(len(problem.X))]
        columns = [*self.columns, *problem.fixed_columns[: tuning.FIXED_COLUMNS]]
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
