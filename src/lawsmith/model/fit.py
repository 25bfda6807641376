"""Fit a formula's constants under a likelihood, by iteratively reweighted least squares."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from lawsmith.arrays import Floats, finite_or_zero
from lawsmith.expressions.operators import Code
from lawsmith.expressions.tree import constants, with_constants
from lawsmith.kernels.evaluate import evaluate
from lawsmith.kernels.fit import fit
from lawsmith.kernels.program import OP, Program
from lawsmith.model.breaks import breaks_of, has_switch, sides, with_breaks_placed
from lawsmith.model.data import Data
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.model.likelihoods.user_loss import UserLoss
from lawsmith.model.pinning import pinned

Kind = TypeVar("Kind", bound=Likelihood)

_SIMPLEX_CALLS, _SIMPLEX_ROWS = 40, 2_000_000  # of a user's loss: for each constant, and rows in all
_BREAK_MOVES, _HALVINGS = 5, 4


class Care(NamedTuple):
    """How hard to fit."""

    iterations: int
    tolerance: float
    reweightings: int
    smallest_error: float  # see Likelihood.weights


QUICK = Care(10, 3e-7, 2, 3e-2)
CLOSE = Care(40, 1e-7, 5, 1e-2)
BRISK = Care(10, 1e-9, 5, 1e-2)
FINAL = Care(120, 1e-15, 25, 1e-5)


def predict(data: Data, program: Program) -> Floats:
    return evaluate([program], data.rows)[0, : data.count]


def refit(data: Data, likelihood: Likelihood, program: Program, care: Care) -> tuple[Program, Floats]:
    """The program at the likelihood's optimum, by reweighted least squares, and its prediction."""
    program, prediction = _with_breaks(data, likelihood, program, care)
    space = data.space
    if (
        space.shape
        and care is not QUICK
        and (tree := pinned(data, likelihood, space.shape, space.decode(program)))
    ):
        program = space.encode(tree)
        prediction = likelihood.about(data, program)[1]
    return program, prediction


def _with_breaks(data: Data, likelihood: Likelihood, program: Program, care: Care) -> tuple[Program, Floats]:
    program, prediction = _by_slopes(data, likelihood, program, care)
    if not has_switch(program) or not breaks_of(tree := data.space.decode(program)):
        return program, prediction
    # Breaks and the other constants take turns. A join holds only just after it has been placed.
    fits = [] if any(each.join for each in breaks_of(tree)) else [(program, prediction)]
    for _ in range(_BREAK_MOVES):
        placed = with_breaks_placed(data, likelihood, tree)
        program = data.space.encode(placed)
        fits.append((program, predict(data, program)))
        if sides(data, placed) == sides(data, tree):
            break
        tree = data.space.decode(_by_slopes(data, likelihood, program, care)[0])
    return min(reversed(fits), key=lambda fitted: likelihood.spread(fitted[1]))


def _by_slopes(data: Data, likelihood: Likelihood, program: Program, care: Care) -> tuple[Program, Floats]:
    if not (program[:, OP] == Code.CONST).any():
        return program, predict(data, program)
    if not likelihood.reweights:
        (program,), _ = fit(
            [program], data.rows.weighted(likelihood.precision), care.iterations, care.tolerance
        )
        return program, predict(data, program)
    program, fitted, prediction = reweighted(data, likelihood, program, care)
    if care is FINAL and isinstance(likelihood, UserLoss) and fitted.spread(prediction) < math.inf:
        return _by_simplex(data, likelihood, program)
    return program, prediction


def reweighted(data: Data, likelihood: Kind, program: Program, care: Care) -> tuple[Program, Kind, Floats]:
    """The fitted program, the likelihood about it, and its prediction."""
    likelihood, prediction = likelihood.about(data, program)
    spread, tolerance = likelihood.spread(prediction), max(care.tolerance, 1e-9)
    # A defined prediction may still be impossible, as a negative count is. Reweighting draws it into range.
    is_defined = spread < math.inf or np.isfinite(prediction).all()
    for _ in range(care.reweightings if is_defined and (program[:, OP] == Code.CONST).any() else 0):
        rows = likelihood.linearise(data, prediction, care.smallest_error)
        (moved,), _ = fit([program], rows, care.iterations // 2, tolerance)
        before = spread
        for _ in range(1 if likelihood.is_robust else _HALVINGS):  # robust weights never overshoot
            there, new = likelihood.about(data, moved)
            if (after := there.spread(new)) <= before * (1 + tolerance):
                break
            moved = (moved + program) / 2
        if after <= before and (after < math.inf or np.isfinite(new).all()):
            program, likelihood, prediction, spread = moved, there, new, after
        if before < math.inf and not after < before * (1 - 10 * tolerance):
            break
    return program, likelihood, prediction


def _by_simplex(data: Data, likelihood: Likelihood, program: Program) -> tuple[Program, Floats]:
    """Reweighting only nears the optimum of a loss that is no sum over rows, or not least at no error."""
    from scipy.optimize import minimize

    tree = data.space.decode(program)
    leaves = constants(tree)

    def moved(factors: Floats) -> Program:
        scaled = [leaf._replace(value=leaf.value * float(k)) for leaf, k in zip(leaves, factors, strict=True)]
        return data.space.encode(with_constants(tree, scaled))

    def loss(factors: Floats) -> float:
        return min(math.inf, likelihood.loss(predict(data, moved(factors))))

    calls = min(_SIMPLEX_CALLS * len(leaves), _SIMPLEX_ROWS // data.count + 2)
    program = moved(minimize(loss, np.ones(len(leaves)), method="Nelder-Mead", options={"maxfev": calls}).x)
    return program, predict(data, program)


def standard_errors(jacobian: Floats, values: Sequence[float], level: float) -> tuple[Floats, Floats]:
    """The constants' errors and correlations, given their weighted Jacobian and the size of the errors.

    A constant that the others can stand in for gets a huge error.
    """
    sizes = np.where(np.equal(values, 0), 1.0, np.abs(values))
    jacobian = finite_or_zero(jacobian) * sizes[:, None]
    lengths = np.linalg.norm(jacobian, axis=1).clip(1e-150, 1e150)
    triangle = np.linalg.qr(
        np.vstack([(jacobian / lengths[:, None]).T, np.zeros((len(values),) * 2)]), mode="r"
    )
    _, singular, axes = np.linalg.svd(np.nan_to_num(triangle))
    root = axes.T / singular.clip(min=1e-15)
    inflation = np.linalg.norm(root, axis=1)
    return level * inflation / lengths * sizes, (root / inflation[:, None]) @ (root / inflation[:, None]).T
