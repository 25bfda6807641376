"""Curves with constants inside: peaks, decays, saturation, waves.

A grid point of the bank is only near the truth, so the kinds of curve cannot be ranked fairly until
each has had its constants fitted.
"""

from collections.abc import Iterator, Sequence
from copy import copy

import numpy as np

from lawsmith.expressions.tree import Node
from lawsmith.kernels.fit import fit
from lawsmith.search.explicit import tuning
from lawsmith.search.explicit.harvest import Brief, Harvest, Harvester
from lawsmith.search.explicit.lanes import Lane
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.selection import grown
from lawsmith.search.explicit.views import Angle, ProductView, Sight, View, view_of


def shapes(
    problem: Problem, brief: Brief, lane: Lane, columns: Sequence[int], angle: Angle, sight: Sight
) -> Harvest:
    """A task: fit the best features of each kind under one view."""
    harvester, bank = Harvester(problem, brief), lane.bank(problem)
    view = view_of(problem, bank, sight, angle, columns)
    if not view.applies or not (trees := list(_curves(view, harvester.harvest))):
        return harvester.harvest
    programs, errors = fit(
        [problem.space.encode(tree) for tree in trees],
        problem.head(lane.rows, sight.weights),
        tuning.SHAPE_ITERATIONS,
    )
    harvester.harvest.work += tuning.SHAPE_WORK * len(trees) * (1 + lane.rows / 256)
    bits = np.array([problem.space.structure_bits(tree) for tree in trees])
    places = ((bits <= bits[:, None]) & (errors < 0.999 * errors[:, None])).sum(axis=1)
    order = np.argsort(bits, kind="stable")
    distinct = order[np.unique(np.log(errors[order]).round(3), return_index=True)[1]]
    for index in distinct[np.argsort(places[distinct], kind="stable")][: tuning.SHAPES_OFFERED]:
        if not harvester.harvest.is_exact:
            harvester.offer(programs[index], eager=problem.count < tuning.FEW_ROWS)
    return harvester.harvest


def _curves(whole: View, harvest: Harvest) -> Iterator[Node]:
    """Of each kind, the best on any operand; and on the simplest: alone, with an offset, and in pairs."""
    bank, family = whole.bank, whole.families[0]
    kinds = bank.recipes[family.features.numbers]
    for kind in np.unique(kinds[family.features.numbers >= bank.scanned]):
        every = family.features.take(np.flatnonzero(kinds == kind))
        simplest = every.take(np.flatnonzero(every.bits == every.bits.min()))
        for features, offset in ((every, True), (simplest, True), (simplest, False)):
            view = copy(whole)
            view.families = [family._replace(features=features)]
            if isinstance(view, ProductView):
                view.plain_factors = not offset
            else:
                view.base = view.weights[None][
                    : offset and (len(view.base) or view.problem.space.unit_constants)
                ]
            singles = grown(view, [((), 0.0)], tuning.SHAPE_BEAM, harvest)
            paired = singles and features is simplest and not isinstance(view, ProductView)
            for terms, _ in singles[:1] + (
                grown(view, singles, tuning.SHAPE_BEAM, harvest)[:2] if paired else []
            ):
                yield from view.formulas(terms)
