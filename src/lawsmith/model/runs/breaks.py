"""Breaks in a form for several runs. The runs share the place of a jump, but a join may differ by run."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.cases import JOINED, cases_of, with_pieces
from lawsmith.expressions.tree import (
    Node,
    call,
    const,
    constants,
    postorder,
    transform,
    var,
    with_constants,
    without_labels,
)
from lawsmith.model.breaks import break_constraints, breaks_of, with_breaks_placed
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.model.runs.rows import Curve
from lawsmith.model.runs.writings import terms_of


def made_continuous(tree: Node) -> Node:
    """With the piece after each join written to start where the one before ends.

    The join's place then has a slope, like any other constant.
    """
    (tests, pieces), labels = cases_of(tree), count(1)
    written = [_numbered(pieces[0], labels)]
    for place, (test, piece) in enumerate(zip(tests, pieces[1:], strict=True)):
        along, at = test.args[0], _numbered(test.args[1], labels)
        is_join = test.label == JOINED and along.op == "var"
        written.append(
            _continued(written[-1], piece, along, at, labels) if is_join else _numbered(piece, labels)
        )
        tests[place] = test._replace(args=(along, at, *test.args[2:]), label=0)
    return without_labels(with_pieces(tests, written))


def _numbered(tree: Node, labels: Iterator[int]) -> Node:
    return with_constants(tree, [const(leaf.value, next(labels)) for leaf in constants(tree)])


def _continued(before: Node, after: Node, x: Node, at: Node, labels: Iterator[int]) -> Node:
    """`after` gives up its offset, or else its factor."""

    def there(piece: Node, place: Node = at) -> Node:
        return transform(piece, lambda node: place if node == x else node)

    terms, start = terms_of(without_labels(after)), there(before)
    varying = [(value, _numbered(rest, labels)) for value, rest, _ in terms if x in postorder(rest)]
    if len(terms) == len(varying) == 1:
        rest = varying[0][1]
        if rest.op == "exp" and postorder(rest).count(x) == 1 and rest.args[0].op == "mul":
            return call("mul", start, there(rest, call("sub", x, at)))
        is_power = rest == x or (rest.op in ("pow", "sqrt", "square", "cube") and rest.args[0] == x)
        return call(
            "mul", start, there(rest, call("div", x, at)) if is_power else call("div", rest, there(rest))
        )
    for value, rest in varying:
        change = call("mul", const(abs(value), next(labels)), call("sub", rest, there(rest)))
        start = call("add" if value > 0 else "sub", start, change)
    return start


def with_jumps_placed(curve: Curve, likelihood: Likelihood, values: Floats, jumps: list[int]) -> Floats:
    """Each in the gap between rows that suits all runs best."""
    placed = with_breaks_placed(curve.extended(values), likelihood, _with_jumps(curve, values, jumps))
    values = values.copy()
    values[:, jumps] = [leaf.value for leaf in constants(placed)]
    return values


def jump_curvatures(
    curve: Curve, likelihood: Likelihood, values: Floats, jumps: list[int], level: float
) -> Floats:
    """What each would have on the diagonal of the normal equations, if it had a slope."""
    tree = _with_jumps(curve, values, jumps)
    return np.square(break_constraints(curve.extended(values), likelihood, tree, level)).sum(axis=1)


def jumps_of(tree: Node) -> list[int]:
    """The places, among the constants, of the breaks that have no slope."""
    nodes, leaves = postorder(tree), constants(tree)
    return sorted(each.place for each in breaks_of(tree) if nodes.count(leaves[each.place]) == 1)


def _with_jumps(curve: Curve, values: Floats, jumps: list[int]) -> Node:
    """The curve's tree, in which only the jumps are constants."""
    leaves = {var(curve.columns + place): const(values[0, place]) for place in jumps}
    return transform(curve.tree, lambda node: leaves.get(node, node))
