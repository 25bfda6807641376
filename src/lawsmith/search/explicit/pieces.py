"""Divide and conquer: search afresh for one piece of a close fit.

A close fit to a long law has usually found how the columns part into terms and factors, even if each
is only approximated. Holding the rest still, one Newton step gives the values that a piece should
have, and finding it is a far easier problem, in fewer columns.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lawsmith.expressions.operators import Code
from lawsmith.expressions.tree import ONE, Node, call, chain, postorder, rewrites, size, transform, variables
from lawsmith.kernels.evaluate import trace
from lawsmith.kernels.program import OP
from lawsmith.search.explicit import tuning
from lawsmith.search.explicit.harvest import Brief, Harvest, Harvester
from lawsmith.search.explicit.lanes import balanced_weights
from lawsmith.search.explicit.openings import Task
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.state import State

# Given a problem, the columns that it may use and a seed: formulas for it, and the work that they took.
Solver = Callable[[Problem, Sequence[int], int], tuple[list[Node], float]]


def piece_tasks(state: State, solve: Solver, rngs: Sequence[np.random.Generator]) -> list[Task]:
    """At most one task for each generator, on pieces with different columns."""
    found: dict[tuple[int, ...], Node] = {}
    for candidate in state.front.staircase()[: -tuning.PIECE_SOURCES - 1 : -1]:
        for marked in rewrites(candidate.tree, _splits):
            piece = next(node for node in postorder(marked) if node.op == "hole")
            columns = tuple(variables(piece))
            if size(piece) >= tuning.SMALLEST_PIECE and 0 < len(columns) < len(variables(marked)):
                found.setdefault(columns, marked)
    trees, brief = list(found.values()), state.brief()
    chosen = rngs[0].permutation(len(trees)).tolist()
    return [
        partial(solve_piece, brief=brief, marked=trees[i], solve=solve, seed=int(rng.integers(2**31)))
        for i, rng in zip(chosen, rngs, strict=False)
    ]


def solve_piece(problem: Problem, brief: Brief, marked: Node, solve: Solver, seed: int) -> Harvest:
    """A task. The piece is the formula's one hole."""
    harvester, space, count = Harvester(problem, brief), problem.space, min(problem.count, tuning.PIECE_ROWS)
    program, weights = space.encode(marked), brief.weights if brief.is_noisy else balanced_weights(problem)
    place = int(np.argmax(program[:, OP] == Code.HOLE))
    traced = trace(program, problem.head(count, 1.0))
    values, slopes = traced.values[:, :count], traced.adjoints[place, :count]
    wanted = values[place] + (problem.y[:count] - values[-1]) / slopes
    weights = np.abs(slopes * weights[:count])
    rows = np.flatnonzero(np.isfinite(wanted * weights) & (weights > 0))
    if len(rows) < count / 2:
        return harvester.harvest
    target = space.assign(marked).dimensions[place] if None not in space.dimensions else None
    inner = replace(
        problem.take(rows),
        space=replace(space, target=target, bare_bits=()),
        y=wanted[rows],
        weight=np.square(weights[rows] / weights[rows].max()),
        sigma=None,
    )
    pieces, harvester.harvest.work = solve(inner, variables(postorder(marked)[place]), seed)
    harvester.offer_all(_filled(marked, piece) for piece in pieces)
    return harvester.harvest


def _filled(marked: Node, piece: Node) -> Node:
    return transform(marked, lambda node: piece if node.op == "hole" else node)


def _splits(node: Node) -> Iterator[Node]:
    """The sum or product with a hole around the operands that use no columns but one operand's."""
    if node.op not in ("add", "sub", "mul", "div"):
        return
    op = "add" if node.op in ("add", "sub") else "mul"
    operands = list(_operands(node, op))
    columns = [set(variables(operand)) for operand in operands]
    for own in dict.fromkeys(map(frozenset, columns)):
        inside = [bool(other) and other <= own for other in columns]
        if own and not all(inside):
            piece = chain(op, (operand for operand, taken in zip(operands, inside, strict=True) if taken))
            rest = (operand for operand, taken in zip(operands, inside, strict=True) if not taken)
            yield chain(op, [*rest, call("hole", piece)])


def _operands(node: Node, op: str, inverted: bool = False) -> Iterator[Node]:
    if node.op in (op, "sub" if op == "add" else "div"):
        yield from _operands(node.args[0], op, inverted)
        yield from _operands(node.args[1], op, inverted != (node.op != op))
    else:
        yield node if not inverted else call("neg", node) if op == "add" else call("div", ONE, node)
