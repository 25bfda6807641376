"""The formulas that a careful reader would try in place of a given one: a step plainer, or a step freer."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np

from lawsmith.expressions.cases import JOINED, cases_of, with_pieces
from lawsmith.expressions.simplify import simplify
from lawsmith.expressions.tree import Node, call, const, num, powers_of, rewrites, transform, variables
from lawsmith.model.candidate import Candidate
from lawsmith.model.data import Data
from lawsmith.model.fit import predict
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.model.polish import THOROUGH_NODES, factor, thawed, variants

_SLIGHT = 1e-3  # of the target's size: where a new offset starts
_NUDGE = 1 + 1e-6  # so that algebra does not merge a freed number away


def alternatives(data: Data, likelihood: Likelihood, candidate: Candidate) -> Iterator[Node]:
    """Their constants are still to be fitted."""
    if candidate.tree.op == "where":
        yield from _of_cases(data, likelihood, candidate)
        return
    tree = transform(candidate.tree, lambda node: node._replace(label=0) if node.op == "const" else node)
    if not variables(tree):
        return
    yield factor(data, tree, THOROUGH_NODES)
    freer = [
        call("mul", const(_NUDGE), thawed(tree)),
        call("mul", const(_NUDGE), tree),
        call("add", tree, const(_SLIGHT * np.abs(data.y).mean())),
    ]
    for changed in chain(
        freer,
        variants(data, likelihood, candidate._replace(tree=tree)),
        rewrites(tree, partial(_plainer, data)),
        rewrites(tree, _freer),
    ):
        yield simplify(changed, data.space.algebra)


def _of_cases(data: Data, likelihood: Likelihood, candidate: Candidate) -> Iterator[Node]:
    """With one break fewer, or joined; or with one piece a step plainer or freer."""
    tests, pieces = cases_of(candidate.tree)
    for place, test in enumerate(tests):
        others = [*tests[:place], *tests[place + 1 :]]
        yield from (with_pieces(others, [*pieces[:gone], *pieces[gone + 1 :]]) for gone in (place, place + 1))
        yield with_pieces(
            [*others[:place], test._replace(label=JOINED - test.label), *others[place:]], pieces
        )
    yield from variants(data, likelihood, candidate)
    for place, piece in enumerate(pieces):
        offset = call("add", piece, const(_SLIGHT * np.abs(data.y).mean()))
        freer = [call("mul", const(_NUDGE), thawed(piece)), offset]
        for changed in chain(rewrites(piece, partial(_plainer, data)), rewrites(piece, _freer), freer):
            changed = simplify(changed, data.space.algebra)
            yield with_pieces(tests, [*pieces[:place], changed, *pieces[place + 1 :]])


def _plainer(data: Data, node: Node) -> Iterator[Node]:
    """Without one of two terms; with a factor held at a typical value; or with a simple exponent."""
    if node.op in ("add", "sub"):
        yield from (node.args[0], node.args[1] if node.op == "add" else call("neg", node.args[1]))
    if node.op in ("add", "sub", "mul", "div") and all(map(variables, node.args)):
        left, right = (const(np.median(predict(data, data.space.encode(arg)))) for arg in node.args)
        yield from (node._replace(args=args) for args in ((left, node.args[1]), (node.args[0], right)))
    if node.op == "pow" and node.args[1].op == "const" and abs(exponent := node.args[1].value) < 20:
        yield from (call("pow", node.args[0], num(round(exponent * parts) / parts)) for parts in (1, 2))


def _freer(node: Node) -> Iterator[Node]:
    """With an exact exponent or number fitted, or with a factor on one term of a sum."""
    if node.op in ("square", "sqrt", "pow") and (powers := powers_of(node)):
        yield call("pow", node.args[0], const(powers[0] * _NUDGE))
    elif node.op == "num":
        yield const(node.value * _NUDGE)
    elif node.op in ("add", "sub"):
        yield node._replace(args=(node.args[0], call("mul", const(_NUDGE), node.args[1])))
    elif node.op in ("exp", "sin", "cos", "tanh"):
        yield node._replace(args=(call("mul", const(_NUDGE), node.args[0]),))
