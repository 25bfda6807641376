"""When a table is one of many like columns, and the task that writes its law as a short quadratic form."""

import math
from collections.abc import Sequence

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.contexts.formula import Context
from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.engine.task import Task
from lawsmith.expressions.links import LINKS, Link
from lawsmith.expressions.tree import Node, call, chain, const, num, substitute, var
from lawsmith.features.linear import solve
from lawsmith.kernels.program import Program
from lawsmith.model.data import Data
from lawsmith.model.judge import Judge, Offers, Snapshot
from lawsmith.proposers.quadratic import tuning
from lawsmith.proposers.quadratic.assembly import Assembly, layout_of
from lawsmith.proposers.quadratic.form import Quadratic, fit_quadratic
from lawsmith.proposers.quadratic.pieces import Piece, Sum, pieces_of
from lawsmith.proposers.quadratic.symmetry import Swap, swaps


def propose(context: Context) -> list[Task]:
    """A task for each large set of columns with one dimension, if the table has any."""
    columns = context.varying
    keys = np.nan_to_num(context.data.space.keys, nan=math.pi)  # unknown units may well be one
    kinds = dict.fromkeys(
        tuple(b for b in columns if abs(keys[a] - keys[b]) < KEY_TOLERANCE) for a in columns
    )
    return [
        context.task(quadratic_forms, columns=alike, scans=tuning.SCANS * (2 if context.cycle else 1))
        for alike in kinds
        if tuning.FEWEST_COLUMNS <= len(alike) <= tuning.MOST_COLUMNS
        and len(alike) * (len(alike) + 1) < context.data.count  # two rows for each coefficient
    ]


def quadratic_forms(data: Data, snapshot: Snapshot, columns: Sequence[int], scans: int) -> Offers:
    """The best form at each size, with the symmetries of the data."""
    judge, X = Judge(data, snapshot), data.X[list(columns)]
    offers = judge.offers

    def fitted(link: Link, steps: int) -> Quadratic | None:
        offers.work += steps * (tuning.STEP_WORK + tuning.FLOP_WORK * len(X) ** 4 / 2 * data.count)
        return fit_quadratic(X, data.y, snapshot.likelihood, link.power or 1, steps)

    links = _links(data, columns[0])
    trials = [(trial.spread, link) for link in links if (trial := fitted(link, tuning.TRIAL_STEPS))]
    if not trials:
        return offers
    _, link = min(trials, key=lambda trial: trial[0])
    form = fitted(link, tuning.STEPS)
    if not form or form.spread > _hopeless(snapshot):
        return offers
    assembly = _assembled(form, swaps(X, data.y, form.allows), data.space.language.max_size, scans)
    if assembly is None:
        return offers
    count = len(assembly.pieces.members)
    scan_work = tuning.SCAN_WORK + tuning.SCAN_PIECE_WORK * count
    offers.work += scan_work * len(assembly.scanned) + tuning.PIECE_WORK * count

    def program(weights: Floats, groups: Sequence[Piece]) -> Program:
        tree = substitute(link.inverse, [_written(weights * form.scale, groups, columns)])
        return data.space.encode(call("mul", num(form.sign), tree))

    for layout in assembly.pareto_optimal():
        weights, groups = solve(assembly.vectors(layout), form.target)[0], assembly.products(layout)
        judge.offer(program(weights, groups))
        if offers.is_exact:
            break
    return offers


def _assembled(form: Quadratic, symmetries: Sequence[Swap], largest: int, scans: int) -> Assembly | None:
    """The search, started from the form's sparse writings as plain products."""
    subsets = form.sparse(symmetries, tuning.ORBITS)
    strength = np.vstack(subsets).sum(axis=0)  # of a pair: how many of those writings keep it
    pieces = pieces_of(form, symmetries, strength, largest)
    if pieces is None:
        return None
    starts = [layout_of([(pieces.nearest(line), 1)] for line in subset @ form.vectors) for subset in subsets]
    assembly = Assembly(pieces, form.target, form.least, largest)
    assembly.search(starts, scans)
    return assembly


def _hopeless(snapshot: Snapshot) -> float:
    """If no quadratic form has a spread below this, the law is of another kind."""
    least = float(snapshot.records[1, -1])
    return least * max(tuning.BEHIND, (snapshot.likelihood.null_spread / least) ** tuning.BITS_BEHIND)


def _links(data: Data, column: int) -> list[Link]:
    """Those that a quadratic form can have the dimension for."""
    space = data.space
    links = [LINKS[name] for name in tuning.LINKS if space.language.can_write(LINKS[name].inverse)]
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
