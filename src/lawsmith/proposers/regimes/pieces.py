"""Formulas for the rows on one side of a break."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.catalogue.curves import CONSTANT, CURVES, LINE, POWER, PROPORTION, Use
from lawsmith.catalogue.family import OFFSET_TERM, Family, Part, Role
from lawsmith.catalogue.fitting import Fitter, Trial
from lawsmith.catalogue.starts import Axis
from lawsmith.expressions.simplify import simplify
from lawsmith.expressions.tree import Node, call, const, constants, num, var, variables, without_labels
from lawsmith.expressions.values import values
from lawsmith.features.linear import solve
from lawsmith.kernels.fit import fit
from lawsmith.model.data import Data
from lawsmith.model.length import description_length
from lawsmith.model.likelihoods.base import root_mean_square

_EXACT = 1e-12  # a spread
_KEPT = 2  # from each source


def common_curves(
    side: Data, along: Node, columns: Sequence[int], most_bits: float
) -> tuple[list[Node], float]:
    """The best of the catalogue's curves along the axis, up to that price, and the work that they took."""
    if not np.ptp(side.y):
        return [const(side.y[0]) if side.y[0] else num(0)], 0.0
    fitter = Fitter(side.X, side.y, _weights(side))
    if not 0 < fitter.axis(along).span < math.inf:
        return [], 0.0
    others = [column for column in columns if column not in variables(along) and np.ptp(side.X[column])]
    trials = (
        Trial(
            Family(parts),
            tuple({"n": 1.0} if part.role is Role.FACTOR and part.curve == POWER else {} for part in parts),
        )
        for parts in _families(side, along, fitter.axis(along), others, most_bits)
    )
    ranked = [
        (_length(side, each.family.bits, each.tree, each.error), _plain(side, each.tree))
        for each in fitter.fit(trial for trial in trials if len(trial.family.slots) < side.count - 1)
    ]
    level = const(np.average(side.y, weights=side.weight))
    ranked.append(
        (
            _length(
                side, CONSTANT.bits, level, float(np.square(_weights(side) * (side.y - level.value)).sum())
            ),
            level,
        )
    )
    return _best(side, ranked), fitter.work


def line_along(side: Data, along: Node) -> Node:
    """By least squares."""
    weights, x = _weights(side), values(along, side.X, side.count)
    intercept, slope = solve(np.array([weights, x * weights]), side.y * weights)[0].tolist()
    return call("add", const(intercept), call("mul", const(slope), along))


def best_of(side: Data, trees: Sequence[Node]) -> list[Node]:
    """Fitted to this side."""
    space = side.space
    programs, squares = fit([space.encode(tree) for tree in trees], side.rows.weighted(_weights(side)))
    fitted = zip(map(space.decode, programs), squares, strict=True)
    return _best(
        side,
        [(_length(side, space.prior.bits(tree), tree, left), _plain(side, tree)) for tree, left in fitted],
    )


def _families(
    side: Data, along: Node, axis: Axis, others: Sequence[int], most_bits: float
) -> Iterator[tuple[Part, ...]]:
    """Each curve alone; and with the other columns, as powers that multiply it or as terms."""
    factors = tuple(Part(POWER if side.X[i].min() > 0 else PROPORTION, var(i), Role.FACTOR) for i in others)
    terms = tuple(Part(PROPORTION, var(i)) for i in others)
    if factors:
        yield (factors[0]._replace(role=Role.TERM), *factors[1:])
        yield (Part(LINE, along), *terms)
    for curve in (curve for curve in CURVES if curve.bits <= most_bits and axis.admits(curve)):
        part = Part(curve, along, origin=axis.origin_for(curve))
        yield (part,)
        if Use.OFFSET in curve.use:
            yield (OFFSET_TERM, part)
        if factors:
            yield (part, *factors)


def _plain(side: Data, tree: Node) -> Node:
    """A constant that stands once needs no label, and without one it may be rounded or merged."""
    return simplify(without_labels(tree), side.space.algebra)


def _weights(side: Data) -> Floats:
    """Under which the target has size 1, so that no square overflows."""
    weights = np.sqrt(side.weight)
    return weights / (root_mean_square(weights * side.y) or 1.0)


def _length(side: Data, bits: float, tree: Node, squares: float) -> float:
    return description_length(
        bits, len(constants(tree)), max(math.sqrt(squares / side.count), _EXACT), side.count
    )


def _best(side: Data, ranked: list[tuple[float, Node]]) -> list[Node]:
    usable = (pair for pair in ranked if pair[0] < math.inf and side.space.language.can_write(pair[1]))
    distinct = {round(bits, 3): tree for bits, tree in usable}
    return [distinct[bits] for bits in sorted(distinct)[:_KEPT]]
