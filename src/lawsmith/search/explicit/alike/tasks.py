"""When a table is one of many like columns, and the task that writes its law as a short quadratic form."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.expressions.tree import Node, call, chain, const, num, substitute, var
from lawsmith.search.explicit.alike.assembly import Assembly, layout_of
from lawsmith.search.explicit.alike.pieces import Product, Sum, pieces_of
from lawsmith.search.explicit.alike.quadratic import Quadratic, fit_quadratic
from lawsmith.search.explicit.alike.symmetry import swaps
from lawsmith.search.explicit.harvest import Brief, Harvest, Harvester
from lawsmith.search.explicit.openings import Task
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.state import State
from lawsmith.search.explicit.views import LINKS, Link
from lawsmith.search.linear import solve

_FEWEST, _MOST = 6, 20  # like columns: the bank copes with fewer, and more have too many products
_LINKS = ("square", "identity", "inverse square", "reciprocal")
_SCANS = {0: 400, 2: 800}  # by cycle; the second search knows the kind of noise
_STEPS = 5  # of reweighting
_ORBITS = 24  # the most in a form that is to be rewritten
_BEHIND, _BITS_BEHIND = 1.15, 0.15  # the best so far: a factor in spread, or a share of the bits gained
_SCAN_WORK, _SCAN_PIECE_WORK, _PIECE_WORK, _FLOP_WORK = 2.2e-4, 1e-7, 1e-4, 4e-10


def alike_tasks(state: State, columns: Sequence[int], cycle: int) -> list[Task]:
    """One round's tasks, if the table is of this kind. Cycle 0 follows the first views."""
    keys = np.nan_to_num(state.problem.space.keys, nan=math.pi)  # unknown units may well be one
    kinds = dict.fromkeys(
        tuple(b for b in columns if abs(keys[a] - keys[b]) < KEY_TOLERANCE) for a in columns
    )
    return [
        partial(quadratic_forms, brief=state.brief(), columns=own, scans=_SCANS[cycle])
        for own in kinds
        if cycle in _SCANS
        and _FEWEST <= len(own) <= _MOST
        and len(own) * (len(own) + 1) < state.problem.count
    ]


def quadratic_forms(problem: Problem, brief: Brief, columns: Sequence[int], scans: int) -> Harvest:
    """A task: the best form at each size, with the symmetries of the data."""
    harvester, X = Harvester(problem, brief), problem.X[list(columns)]
    harvest, largest = harvester.harvest, problem.space.language.max_size

    def fitted(link: Link, steps: int) -> Quadratic | None:
        harvest.work += steps * (3e-4 + _FLOP_WORK * len(X) ** 4 / 2 * problem.count)
        return fit_quadratic(X, problem.y, brief.objective, link.power or 1, steps)

    trials = [(own.spread, link) for link in _links(problem, columns[0]) if (own := fitted(link, 2))]
    if not trials:
        return harvest
    link = min(trials, key=lambda own: own[0])[1]
    form = fitted(link, _STEPS)
    if not form or form.spread > _hopeless(brief):
        return harvest
    symmetries = swaps(X, problem.y, form.allows)
    subsets = form.sparse(symmetries, _ORBITS)
    pieces = pieces_of(form, symmetries, np.vstack(subsets).sum(axis=0), largest)
    if pieces is None:
        return harvest
    assembly = Assembly(pieces, form.target, form.least, largest)
    starts = (
        layout_of([(int(np.square(pieces.vectors - line).sum(axis=1).argmin()), 1)] for line in lines)
        for lines in (own @ form.vectors for own in subsets)
    )
    assembly.search(starts, scans)
    count = len(pieces.members)
    harvest.work += (_SCAN_WORK + _SCAN_PIECE_WORK * count) * len(assembly.scanned) + _PIECE_WORK * count
    for layout in assembly.staircase():
        weights = (solve(assembly.vectors(layout), form.target)[0] * form.scale).tolist()
        groups = [
            [(sign * own, a, b) for piece, sign in group for own, a, b in pieces.members[piece]]
            for group in layout
        ]
        harvester.offer(problem.space.encode(_formula(weights, groups, columns, form.sign, link)))
        # Where both norms are nearly zero, only the table's digits tell a dot product from the sum's norm.
        is_dot = len(groups) == 1 and all(len(a) == len(b) == 1 and a != b for _, a, b in groups[0])
        if is_dot and problem.steps is not None:
            norm = [(sign, a + b, a + b) for sign, a, b in groups[0]]
            tree = _formula([weights[0] / 2], [norm], columns, form.sign, link)
            harvester.offer(problem.space.encode(tree), eager=True)
        if harvest.is_exact:
            break
    return harvest


def _hopeless(brief: Brief) -> float:
    """If no quadratic form has a spread below this, the law is of another kind."""
    least = float(brief.bars[1, -1])
    return least * max(_BEHIND, (brief.objective.null_spread / least) ** _BITS_BEHIND)


def _links(problem: Problem, column: int) -> list[Link]:
    """Those that a quadratic form can have the dimension for."""
    space = problem.space
    links = [LINKS[name] for name in _LINKS if space.language.uses_only_own(LINKS[name].inverse)]
    key, target = 2 * space.keys[column], space.key(space.target)
    sound = [link for link in links if not abs(target * (link.power or 1) - key) > KEY_TOLERANCE]
    return sound or (links if space.unit_constants else [])


def _formula(
    weights: list[float], groups: list[list[Product]], columns: Sequence[int], sign: float, link: Link
) -> Node:
    def added(terms: Sum) -> Node:
        return chain("add", (call("mul", num(own), var(columns[place])) for place, own in terms))

    sums = [chain("add", (chain("mul", [num(own), added(a), added(b)]) for own, a, b in g)) for g in groups]
    total = chain("add", (call("mul", const(k), own) for k, own in zip(weights, sums, strict=True)))
    return call("mul", num(sign), substitute(link.inverse, [total]))
