"""Divide and conquer: search afresh for one piece of a close fit.

A close fit to a long law has usually found how the columns part into terms and factors, even if each
is only approximated. Holding the rest still, finding one piece is a far easier problem.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lawsmith.contexts.formula import Context, Solver
from lawsmith.engine.task import Task
from lawsmith.expressions.tree import ONE, Node, call, chain, postorder, rewrites, size, variables
from lawsmith.features.holes import Holes, doubts, filled, filling, outline, piece_in
from lawsmith.model.data import Data, balanced_weights
from lawsmith.model.judge import Judge, Offers, Snapshot

_TASKS, _SOURCES = 2, 4  # in a round; the front's most accurate formulas, that pieces are taken from
_ENOUGH_DIGITS = 1e12  # a value, over its rounding error
_SMALLEST, _ROWS = 7, 256  # nodes, since a smaller piece is probably right already; rows that it is sought on


def propose(context: Context) -> list[Task]:
    """A few pieces, each in other columns."""
    found: dict[tuple[int, ...], Node] = {}
    for candidate in context.archive.front.pareto_optimal()[: -_SOURCES - 1 : -1]:
        for marked in rewrites(candidate.tree, _splits):
            columns = tuple(variables(piece := piece_in(marked)))
            if size(piece) >= _SMALLEST and 0 < len(columns) < len(variables(marked)):
                found.setdefault(columns, marked)
    pieces, (rng,) = list(found.items()), context.rngs(1)
    return [
        _task(context, pieces[index][1], pieces[index][0], int(rng.integers(2**31)))
        for index in rng.permutation(len(pieces))[: round(_TASKS * context.budget.width)]
    ]


def remainders(context: Context) -> list[Task]:
    """Inside the outlines that good formulas agree on. An exact one first gets an exact search."""
    holes, (rng,), tasks = context.memory(Holes), context.rngs(1), []
    count = round(_TASKS * context.budget.width)
    trees = context.good_trees()
    for marked in holes.take(context.data.space, trees, count, most_doubts=1, may_be_whole=False):
        # A term may be missing, with its columns. A factor seldom is.
        columns = tuple(variables(piece_in(marked))) or context.suspects()
        if not doubts(marked) and holes.visits[outline(marked)] == 1:
            tasks.append(_task(context, marked, context.suspects() if marked.op == "add" else columns, None))
        elif len(tasks) < count / 2:
            tasks.append(_task(context, marked, columns, int(rng.integers(2**31))))
    return tasks


def _task(context: Context, marked: Node, columns: tuple[int, ...], seed: int | None) -> Task:
    return context.task(solve_piece, marked=marked, columns=columns, solve=context.solve, seed=seed)


def solve_piece(
    data: Data, snapshot: Snapshot, marked: Node, columns: tuple[int, ...], solve: Solver, seed: int | None
) -> Offers:
    """The piece is the formula's one hole. With no seed, only an exact piece will do."""
    judge, space = Judge(data, snapshot), data.space
    wanted, slopes = filling(marked, data.X, data.y)
    rows = np.flatnonzero(np.isfinite(wanted * slopes) & (slopes != 0))
    if len(rows) < data.count / 2:
        return judge.offers
    place = [node.op for node in postorder(marked)].index("hole")
    target = space.assign(marked).dimensions[place] if None not in space.dimensions else None
    inner = replace(
        data,
        space=replace(space, target=target, magnitudes=(), shape=None, names=(), whole=0.0),
        y=wanted,
        sigma=None,
    )
    if seed is None:
        steps = np.zeros((len(data.X) + 1, data.count)) if data.steps is None else data.steps.copy()
        steps[-1] = (steps[-1] + np.spacing(4 * np.abs(data.y))) / np.abs(slopes)
        # Where the piece matters little to the target, it is left few digits.
        digits = np.abs(wanted / steps[-1])[rows]
        rows = rows[digits >= min(np.median(digits), _ENOUGH_DIGITS)]
        inner = replace(inner.take(rows), steps=steps[:, rows])
    else:
        rows = rows[:_ROWS]
        weights = np.abs(slopes * (snapshot.weights if snapshot.is_noisy else balanced_weights(data)))[rows]
        inner = replace(inner.take(rows), weight=np.square(weights / weights.max()))
    pieces, judge.offers.work = solve(inner, columns, seed)
    judge.offer_all((filled(marked, piece) for piece in reversed(pieces)), eager=seed is None)
    return judge.offers


def _splits(node: Node) -> Iterator[Node]:
    """The sum or product with a hole around the operands that use no columns but one operand's."""
    if node.op not in ("add", "sub", "mul", "div"):
        return
    op = "add" if node.op in ("add", "sub") else "mul"
    operands = list(_operands(node, op))
    columns = [set(variables(operand)) for operand in operands]
    for used in dict.fromkeys(map(frozenset, columns)):
        inside = [bool(other) and other <= used for other in columns]
        if used and not all(inside):
            piece = chain(op, (operand for operand, taken in zip(operands, inside, strict=True) if taken))
            rest = (operand for operand, taken in zip(operands, inside, strict=True) if not taken)
            yield chain(op, [*rest, call("hole", piece)])


def _operands(node: Node, op: str, inverted: bool = False) -> Iterator[Node]:
    if node.op in (op, "sub" if op == "add" else "div"):
        yield from _operands(node.args[0], op, inverted)
        yield from _operands(node.args[1], op, inverted != (node.op != op))
    else:
        yield node if not inverted else call("neg", node) if op == "add" else call("div", ONE, node)
