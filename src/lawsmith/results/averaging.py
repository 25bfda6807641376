"""The chosen formula's errors, allowing that a rival may be the law, or the noise of another kind."""

import math
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.dimensions.vector import Dimension
from lawsmith.expressions.simplify import multiplied_out
from lawsmith.expressions.soundness import assign
from lawsmith.expressions.terms import Algebra, OutOfRange
from lawsmith.expressions.tree import constants, postorder
from lawsmith.expressions.values import values
from lawsmith.model.likelihoods.base import root_mean_square
from lawsmith.model.posterior import form_key
from lawsmith.results.equation import Constant
from lawsmith.results.formula import Formula

_LEAST_ODDS = 0.01  # beside the best: a rival that is less probable moves no bound
PLAUSIBLE_ODDS = 0.1  # of a kind of noise, for the errors to allow for it
_FULL_ODDS = 0.3  # a rival or kind of noise that is less probable widens them only in proportion
_SAME_EFFECT = 0.3  # how much two constants' effects on the rows may differ, if they are one quantity


def averaged(best: Formula, rivals: Sequence[Formula], refits: Sequence[Formula], X: Floats) -> Formula:
    """`refits` are the best under other plausible kinds of noise. X is some of the rows, as given."""
    rivals = [rival for rival in rivals if rival.probability >= _LEAST_ODDS * best.probability]
    if not rivals and not refits:
        return best
    forms = [best, *refits, *rivals]
    curves = np.array([values(form.numeric_tree, X, X.shape[1]) for form in forms])
    # A new row lies about whichever form is right, so the distance to that form adds to the error.
    shares = np.array([form.probability for form in forms]) / sum(form.probability for form in forms)
    distance = np.hypot.reduce(np.sqrt(shares) * [root_mean_square(curve - curves[0]) for curve in curves])
    full = _FULL_ODDS * best.probability or 1.0
    comparable = [*refits, *(each for each in rivals if _extends(each, best))]
    others = [(each, min(each.probability / full, 1.0)) for each in comparable]
    # `predict` is given only the columns of the best.
    usable = tuple(form for form in forms if {*form.columns} <= {*best.columns})
    return replace(
        best,
        constants=(
            *_shared_constants(best, others, X),
            *best.constants[len(constants(best.tree)) :],
        ),
        unseen_error=math.hypot(best.unseen_error, distance),
        ensemble=usable,
    )


def _extends(rival: Formula, best: Formula) -> bool:
    """Whether it has all of the best's terms, and more freedom. Only then are their constants comparable."""
    inner, outer = _terms(best), _terms(rival)
    is_freer = len(constants(rival.tree)) > len(constants(best.tree))
    return bool(best.columns) and (inner < outer or (inner == outer and is_freer))


def _terms(formula: Formula) -> frozenset[Hashable]:
    """Multiplied out, and without their coefficients."""
    algebra, tree = Algebra(), formula.numeric_tree
    with suppress(OutOfRange):
        tree = algebra.tree(multiplied_out(algebra.terms(tree), algebra))
    return key if isinstance(key := form_key(tree, algebra), frozenset) else frozenset([key])


def _shared_constants(best: Formula, rivals: list[tuple[Formula, float]], X: Floats) -> Iterator[Constant]:
    """Each with an error so wide that two of them cover its interval in these rivals, at a weight of 1."""
    roles = [_roles(form, X) for form in (best, *(rival for rival, _ in rivals))]
    for constant, (dimension, effect) in zip(best.constants, roles[0], strict=False):
        widest = constant.error
        for (rival, weight), others in zip(rivals, roles[1:], strict=True):
            alike = [
                (
                    np.linalg.norm((sign * other - effect) / np.abs(effect).max()),
                    sign * each.value,
                    each.error,
                )
                for each, (its_dimension, other) in zip(rival.constants, others, strict=False)
                for sign in (1, -1)
                if its_dimension == dimension and each.determined and np.isfinite(other).all()
            ]
            difference, value, error = min(alike, default=(math.inf, 0.0, 0.0))
            if difference < _SAME_EFFECT * np.linalg.norm(effect / np.abs(effect).max()):
                excess = error + abs(value - constant.value) / 2 - constant.error
                widest = max(widest, constant.error + weight * excess)
        yield replace(constant, error=widest)


def _roles(formula: Formula, X: Floats) -> list[tuple[Hashable, Floats]]:
    """Each fitted constant's dimension, if every column had one of its own, and the formula's slope in it."""
    tree, bases = formula.numeric_tree, [Dimension({str(i): 1}) for i in range(len(formula.names) + 1)]
    units = assign(tree, bases[:-1], bases[-1])
    dimensions = dict(zip(postorder(tree), units.dimensions, strict=True))
    # Beside log(x) or a real power of x, a constant's value depends on the unit of x.
    references = frozenset(reference.dimension for reference in units.references if reference.benign)
    slopes = formula.slopes(dict(enumerate(X)), X.shape[1])
    return [
        ((dimensions[leaf], references), slope) for leaf, slope in zip(constants(tree), slopes, strict=True)
    ]
