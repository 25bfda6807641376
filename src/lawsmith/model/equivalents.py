"""A template's constants may have several sets of values that draw the same curve. Which to state?"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, permutations

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.tree import Node, constants, num, postorder, variables, with_constants, with_value
from lawsmith.kernels.evaluate import trace
from lawsmith.kernels.fit import fit
from lawsmith.kernels.program import Rows
from lawsmith.model.data import Data
from lawsmith.model.fit import predict

_SAME = 1e-6  # of the target's range
_OTHER = 1e-3  # the share by which a constant differs in another solution


def conventional(data: Data, fits: Sequence[Node]) -> Node:
    """Of fits that are equally good, the one that a scientist would state.

    Its constants are positive where signs can be traded, as in (x/s)**2. Those that are written first act
    first along the columns, so the left peak, or the quick phase of a decay, comes before the other.
    """

    def oddness(tree: Node) -> tuple[int, float]:
        leaves = constants(tree)
        effects = np.abs(np.nan_to_num(trace(data.space.encode(tree), data.rows).jacobian()[:, : data.count]))
        places = effects @ ranks / effects.sum(axis=1).clip(min=1e-300)
        return sum(leaf.value < 0 for leaf in leaves), -float(places @ [leaf.label for leaf in leaves])

    ranks = data.X[variables(fits[0])].argsort().argsort().sum(axis=0)
    tree = min((_positive(data, each) for each in fits), key=oddness)
    for place, leaf in enumerate(constants(tree)):
        tree = _first_alike(data, tree, place, _turned(data, tree, leaf))
    return tree


def _positive(data: Data, tree: Node) -> Node:
    for place, leaf in enumerate(constants(tree)):
        tree = _first_alike(data, tree, place, [-leaf.value] * (leaf.value < 0))
    return tree


def _turned(data: Data, tree: Node, leaf: Node) -> Iterator[float]:
    """A start may lie thousands of turns away. A phase is put near 0, and a place in the rows' first turn.

    Half turns come first, since they leave a square as it was.
    """
    nodes = postorder(tree)
    for angle in (node.args[0] for node in nodes if node.op in ("sin", "cos", "tan")):
        if leaf not in (leaves := constants(angle)):
            continue
        slopes = trace(data.space.encode(angle), data.rows).jacobian()[leaves.index(leaf), : data.count]
        if not np.ptp(slopes) < _OTHER * abs(slopes[0]):  # as for a frequency
            continue
        columns = [node.args for node in nodes if node.op == "sub" and node.args[1] == leaf]
        first = next((data.X[int(x.value)].min() for x, _ in columns if x.op == "var"), None)
        for turn in (math.pi / abs(slopes[0]), math.tau / abs(slopes[0])):
            yield math.remainder(leaf.value, turn) if first is None else first + (leaf.value - first) % turn


def other_solution(data: Data, tree: Node) -> Node | None:
    """The same curve with two constants exchanged and others changed, as in flip-flop kinetics.

    Terms that merely change places do not count.
    """
    space, old = data.space, constants(tree)
    rows = Rows.of(data.X, _curve(data, tree), 1.0, space.language.defined)
    for pair in combinations(range(len(old)), 2):
        held = {place: num(old[other].value) for place, other in permutations(pair)}
        swapped = with_constants(tree, (held.get(place, leaf) for place, leaf in enumerate(old)))
        rest = iter(constants(space.decode(fit([space.encode(swapped)], rows, 30, 1e-15)[0][0])))
        new = [leaf._replace(value=held[i].value) if i in held else next(rest) for i, leaf in enumerate(old)]
        before, after = (sorted(abs(leaf.value) for leaf in leaves) for leaves in (old, new))
        other = with_constants(tree, new)
        if not np.allclose(before, after, _OTHER, 0) and _is_same(data, tree, other):
            return other
    return None


def _first_alike(data: Data, tree: Node, place: int, values: Iterable[float]) -> Node:
    """With the first of these values for one constant that leaves the curve as it is, if any does."""
    moved = (with_value(tree, place, value) for value in values)
    return next((each for each in moved if _is_same(data, tree, each)), tree)


def _is_same(data: Data, tree: Node, other: Node) -> bool:
    curve = _curve(data, tree)
    return bool(np.abs(_curve(data, other) - curve).max() <= _SAME * np.ptp(curve))


def _curve(data: Data, tree: Node) -> Floats:
    return predict(data, data.space.encode(tree))
