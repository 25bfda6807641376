"""How well the rows fix the constants of a formula or a law."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, finite_or_zero
from lawsmith.expressions.tree import Node, const, constants, with_constants
from lawsmith.kernels.evaluate import trace
from lawsmith.model.data import Data
from lawsmith.model.fit import standard_errors
from lawsmith.model.likelihoods.base import Likelihood, root_mean_square
from lawsmith.model.shape import Shape, Symmetry, Value

ERROR_ROWS = 20_000  # the Jacobian of so many gives the errors' shape; all rows give their size
_MOST_LEVERAGE = 0.9  # keeps the sandwich formula finite where one row fixes a constant
_UNCHECKED = 0.99  # a leverage, at which the other rows foretell this one to ten times the noise
_DUST = 3e-13  # relative; what a converged fit leaves on an exact constant
_SLIGHT = 1e-6  # of an error: so small a share of it is rounding
_TINY = 1e-300  # in place of a zero divisor


class Uncertainty(NamedTuple):
    errors: list[float]
    lone: list[float]  # the errors with the other constants held
    correlations: Floats
    leverage: Floats  # of each row


def uncertainty(
    jacobian: Floats, values: Sequence[float], level: Floats | float, share: float = 1.0
) -> Uncertainty:
    """From the weighted Jacobian on this `share` of the rows, and the size of their errors.

    Given a `level` for each row, this is the sandwich formula (HC3), which allows for uneven noise.
    """
    count = jacobian.shape[1]
    if not values:
        return Uncertainty([], [], np.empty((0, 0)), np.zeros(count))
    jacobian = finite_or_zero(jacobian)
    leverage = share * np.square(_axes(jacobian)).sum(axis=1)
    if isinstance(level, np.ndarray):
        plain, correlations = standard_errors(jacobian, values, 1.0)
        pulls = correlations @ (jacobian * plain[:, None]) * level / (1 - leverage.clip(max=_MOST_LEVERAGE))
        sizes = np.linalg.norm(pulls, axis=1, keepdims=True).clip(min=_TINY)
        errors, correlations = math.sqrt(share) * sizes[:, 0] * plain, (pulls / sizes) @ (pulls / sizes).T
        level = root_mean_square(level)
    else:
        errors, correlations = standard_errors(jacobian, values, level * math.sqrt(share))
    lone = [level * math.sqrt(share / count) / (root_mean_square(line) or _TINY) for line in jacobian]
    return Uncertainty(np.nan_to_num(errors).tolist(), lone, np.nan_to_num(correlations), leverage)


def unchecked_row(data: Data, likelihood: Likelihood, tree: Node) -> int | None:
    """The one row, if there is one, that the formula would pass through whatever its value.

    Several such rows are a design with few to spare.
    """
    if data.count >= ERROR_ROWS or not constants(tree):
        return None
    rows = np.flatnonzero(np.square(fitted_axes(data, likelihood, tree)).sum(axis=1) > _UNCHECKED)
    return int(rows[0]) if len(rows) == 1 else None


def fitted_axes(data: Data, likelihood: Likelihood, tree: Node) -> Floats:
    """An orthonormal basis, (rows, axes), of the changes that the constants can make in the weighted fit."""
    jacobian = trace(data.space.encode(tree), data.rows.weighted(likelihood.precision)).jacobian()
    return _axes(finite_or_zero(jacobian[:, : data.count]))


def _axes(jacobian: Floats) -> Floats:
    balanced = jacobian / np.abs(jacobian).max(axis=1, keepdims=True).clip(min=_TINY)
    return np.linalg.qr(balanced[balanced.any(axis=1)].T)[0]


def without_dust(tree: Node) -> Node:
    """An exact fit finds 9.81 as 9.809999999999997."""

    def rounded(leaf: Node) -> Node:
        short = float(f"{leaf.value:.9g}")
        return const(short, leaf.label) if abs(short - leaf.value) <= _DUST * abs(short) else leaf

    return with_constants(tree, map(rounded, constants(tree)))


def given_pins(found: Uncertainty, shape: Shape | None, tree: Node) -> Uncertainty:
    """The constants' errors once the equalities are known to hold. One that they fix has none."""
    demands = [each for each in shape.demands if isinstance(each, Value | Symmetry)] if shape else []
    if not shape or not demands or not found.errors:
        return found
    sizes, axes = np.linalg.eigh(found.correlations)
    root = axes * np.sqrt(sizes.clip(min=0))  # the constants, from independent unit errors
    effects = (shape.gaps(tree, demands)[1] * found.errors) @ root
    _, strengths, directions = np.linalg.svd(effects, full_matrices=False)
    fixed = directions[strengths > _SLIGHT * max(strengths.max(), 1.0)]
    root -= root @ fixed.T @ fixed
    shares = np.linalg.norm(root, axis=1)
    shares[shares < _SLIGHT] = 0.0
    unit = root / np.where(shares, shares, np.inf)[:, None]
    errors = (shares * found.errors).tolist()
    lone = [min(lone, error or _SLIGHT * lone) for lone, error in zip(found.lone, errors, strict=True)]
    return found._replace(errors=errors, lone=lone, correlations=unit @ unit.T)
