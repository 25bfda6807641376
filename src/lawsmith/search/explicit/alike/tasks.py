"""When a table is one of many like columns, and the task that writes its law as a short quadratic form."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.expressions.tree import Node, call, chain, const, num, substitute, var
from lawsmith.kernels.program import Program
from lawsmith.search.explicit.alike import tuning
from lawsmith.search.explicit.alike.assembly import Assembly, layout_of
from lawsmith.search.explicit.alike.pieces import Piece, Sum, pieces_of
from lawsmith.search.explicit.alike.quadratic import Quadratic, fit_quadratic
from lawsmith.search.explicit.alike.symmetry import Swap, swaps
from lawsmith.search.explicit.harvest import Brief, Harvest, Harvester
from lawsmith.search.explicit.openings import Task
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.state import State
from lawsmith.search.explicit.views import LINKS, Link
from lawsmith.search.linear import solve


def alike_tasks(state: State, columns: Sequence[int], cycle: int) -> list[Task]:
    """One round's tasks, if the table is of this kind. Cycle 0 follows the first views."""
    if cycle not in tuning.SCANS:
        return []
    keys = np.nan_to_num(state.problem.space.keys, nan=math.pi)  # unknown units may well be one
    kinds = dict.fromkeys(
        tuple(b for b in columns if abs(keys[a] - keys[b]) < KEY_TOLERANCE) for a in columns
    )
    return [
        partial(quadratic_forms, brief=state.brief(), columns=own, scans=tuning.SCANS[cycle])
        for own in kinds
        if tuning.FEWEST_COLUMNS <= len(own) <= tuning.MOST_COLUMNS
        and len(own) * (len(own) + 1) < state.problem.count  # two rows for each coefficient
    ]


def quadratic_forms(problem: Problem, brief: Brief, columns: Sequence[int], scans: int) -> Harvest:
    """A task: the best form at each size, with the symmetries of the data."""
    harvester, X = Harvester(problem, brief), problem.X[list(columns)]
    harvest = harvester.harvest

    def fitted(link: Link, steps: int) -> Quadratic | None:
        harvest.work += steps * (tuning.STEP_WORK + tuning.FLOP_WORK * len(X) ** 4 / 2 * problem.count)
        return fit_quadratic(X, problem.y, brief.objective, link.power or 1, steps)

    links = _links(problem, columns[0])
    trials = [(own.spread, link) for link in links if (own := fitted(link, tuning.TRIAL_STEPS))]
    if not trials:
        return harvest
    _, link = min(trials, key=lambda own: own[0])
    form = fitted(link, tuning.STEPS)
    if not form or form.spread > _hopeless(brief):
        return harvest
    assembly = _assembled(form, swaps(X, problem.y, form.allows), problem.space.language.max_size, scans)
    if assembly is None:
        return harvest
    count = len(assembly.pieces.members)
    scan_work = tuning.SCAN_WORK + tuning.SCAN_PIECE_WORK * count
    harvest.work += scan_work * len(assembly.scanned) + tuning.PIECE_WORK * count

    def program(weights: Floats, groups: Sequence[Piece]) -> Program:
        tree = substitute(link.inverse, [_written(weights * form.scale, groups, columns)])
        return problem.space.encode(call("mul", num(form.sign), tree))

    for layout in assembly.staircase():
        weights, groups = solve(assembly.vectors(layout), form.target)[0], assembly.products(layout)
        harvester.offer(program(weights, groups))
        # Where both norms are nearly zero, only the table's digits tell a dot product from the sum's norm.
        if problem.steps is not None and len(groups) == 1 and _is_dot_product(groups[0]):
            norm = tuple((sign, a + b, a + b) for sign, a, b in groups[0])
            harvester.offer(program(weights / 2, [norm]), eager=True)
        if harvest.is_exact:
            break
    return harvest


def _assembled(form: Quadratic, symmetries: Sequence[Swap], largest: int, scans: int) -> Assembly | None:
    """The search, started from the form's sparse writings as plain products."""
    subsets = form.sparse(symmetries, tuning.ORBITS)
    strength = np.vstack(subsets).sum(axis=0)  # of a pair: how many of those writings keep it
    pieces = pieces_of(form, symmetries, strength, largest)
    if pieces is None:
        return None
    starts = [layout_of([(pieces.nearest(line), 1)] for line in own @ form.vectors) for own in subsets]
    assembly = Assembly(pieces, form.target, form.least, largest)
    assembly.search(starts, scans)
    return assembly


def _is_dot_product(piece: Piece) -> bool:
    return all(len(a) == len(b) == 1 and a != b for _, a, b in piece)


def _hopeless(brief: Brief) -> float:
    """If no quadratic form has a spread below this, the law is of another kind."""
    least = float(brief.bars[1, -1])
    return least * max(tuning.BEHIND, (brief.objective.null_spread / least) ** tuning.BITS_BEHIND)


def _links(problem: Problem, column: int) -> list[Link]:
    """Those that a quadratic form can have the dimension for."""
    space = problem.space
    links = [LINKS[name] for name in tuning.LINKS if space.language.uses_only_own(LINKS[name].inverse)]
    key, target = 2 * space.keys[column], space.key(space.target)
    sound = [link for link in links if not abs(target * (link.power or 1) - key) > KEY_TOLERANCE]
    return sound or (links if space.unit_constants else [])


def _written(weights: Floats, groups: Sequence[Piece], columns: Sequence[int]) -> Node:
    def factor(terms: Sum) -> Node:
        return chain("add", (call("mul", num(sign), var(columns[place])) for place, sign in terms))

    def products(group: Piece) -> Node:
        return chain("add", (chain("mul", [num(sign), factor(a), factor(b)]) for sign, a, b in group))

    terms = zip(weights.tolist(), groups, strict=True)
    return chain("add", (call("mul", const(weight), products(group)) for weight, group in terms))
