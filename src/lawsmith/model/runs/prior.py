"""The prior over forms for several runs: that of a single table, with the curves that such studies use.

Its prices include those of the constants' values.
"""

import math

import numpy as np

from lawsmith.catalogue.family import Family, Values
from lawsmith.catalogue.starts import Starter
from lawsmith.expressions.cases import JOINED, cases_of
from lawsmith.expressions.tree import Node, constants
from lawsmith.model.breaks import break_bits
from lawsmith.model.data import Data
from lawsmith.model.evidence import VALUE_BITS, is_logarithmic
from lawsmith.model.hypothesis import form_prior

# The self-starting models of R's `nlme`. Settings are spaced to suit the curve that is expected, so each has
# the spacings that it is standard for.
_EVEN, _GEOMETRIC = "even", "geometric"
STANDARD_CURVES = {
    "Michaelis–Menten": {_EVEN, _GEOMETRIC},
    "Bateman curve": {_EVEN, _GEOMETRIC},
    "exponential decay + exponential decay": {_EVEN, _GEOMETRIC},
    "exponential rise": {_EVEN},
    "exponential decay with an offset": {_EVEN},
    "logistic": {_EVEN},
    "four-parameter logistic": {_GEOMETRIC},
}
_STANDARD_BITS = 11.0  # for any of them, and a bit for each constant
CONSTANT_BITS = VALUE_BITS + 2.0  # in any other form; more than in a single table, since it may differ by run
# A small part of a curve can pass for any other. So each halving of the share that the rows show has a price.
_UNSEEN_BITS, _SEEN = 3.0, (0.05, 0.75)
_BOUNDED = ("height", "plateau", "maximum", "initial value")


def family_price(data: Data, family: Family, tree: Node) -> float:
    starter, values = Starter(data.X, data.y, data.weight), family.values_in(tree)
    bits = form_prior(data, tree, family) + CONSTANT_BITS * len(family.slots)
    if _is_standard(starter, family, values):
        listed = family.bits + CONSTANT_BITS * len(family.slots)
        bits -= max(listed - _STANDARD_BITS - family.table_bits - len(family.slots), 0.0)
    return bits - _UNSEEN_BITS * math.log2(np.clip(_share_seen(starter, family, values), *_SEEN) / _SEEN[1])


def grammar_price(data: Data, tree: Node) -> float:
    bits = CONSTANT_BITS * len(constants(tree))
    if data.space.has_template:
        return bits + data.space.prior.structure_bits(tree)
    if break_bits(data, tree) == math.inf:
        return math.inf
    joins = sum(test.label == JOINED for test in cases_of(tree)[0])  # each fixes one constant
    return bits + form_prior(data, tree, None) - CONSTANT_BITS * joins


def _is_standard(starter: Starter, family: Family, values: Values) -> bool:
    """Not with an exponent made exact, nor as a difference of two curves."""
    if family.name not in STANDARD_CURVES or [operand.op for operand in family.operands] != ["var"]:
        return False
    levels = starter.axis(family.operands[0]).levels
    is_geometric = levels[0] >= 0 and is_logarithmic(levels[levels > 0])
    return (
        (_GEOMETRIC if is_geometric else _EVEN) in STANDARD_CURVES[family.name]
        and all(symbol in part.curve.linear for part in family.parts for symbol in part.fixed)
        and len({each["A"] > 0 for each in values if "A" in each}) <= 1
    )


def _share_seen(starter: Starter, family: Family, values: Values) -> float:
    """One less the largest part of a rise or fall that holds no row; or a peak's lesser flank."""
    shares = [1.0]
    for part, numbers in zip(family.inner.parts, values, strict=False):
        height = part.curve.linear[0]
        is_settling = part.curve.name == "exponential decay" and len(family.parts) > 1
        is_peak = not {"mu", "x_peak", "ka"}.isdisjoint(part.curve.symbols)
        if is_settling or is_peak or part.curve.meaning(height) in _BOUNDED:
            x, shape = (
                starter.axis(part.operand).x,
                starter.shape(part, {**numbers, **part.fixed, height: 1.0}),
            )
            if is_peak:
                shares.append(shape.max() - shape[[x.argmin(), x.argmax()]].max())
            else:
                shares.append(
                    1 - np.diff(np.sort([0, *shape / (shape.max() if is_settling else 1), 1])).max()
                )
    return float(np.nan_to_num(shares).min())
