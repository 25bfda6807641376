"""Every real root of a law in one column, for many rows at once."""

from collections.abc import Mapping

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.simplify import multiplied_out
from lawsmith.expressions.terms import Algebra, Terms
from lawsmith.expressions.tree import Node, variables
from lawsmith.expressions.values import values
from lawsmith.results.law_scan import TOUCHING, Curves, scanned_roots


@np.errstate(all="ignore")
def real_roots(
    tree: Node, column: int, others: Mapping[int, Floats], rows: int, span: tuple[float, float]
) -> Floats:
    """(rows, branches), ascending and padded with NaN. There is always at least one branch."""
    algebra = Algebra()
    terms = multiplied_out(algebra.terms(tree), algebra)
    if powers := _low_powers(terms, column):
        roots = _quadratic(*(values(algebra.tree(own), others, rows) for own in powers))
    else:
        parts = [algebra.tree(dict([term])) for term in terms.items()]
        floats = {index: own.astype(float, copy=False) for index, own in others.items()}
        roots = scanned_roots(Curves(tree, parts, column, floats), rows, span)
    roots = np.sort(roots, axis=1)
    branches = np.isfinite(roots).sum(axis=1).max(initial=1)
    return roots[:, :branches] + 0.0  # which turns -0 into 0


def _low_powers(terms: Terms, column: int) -> list[Terms]:
    """The coefficients of 1, x and x², if the law is at most a quadratic in this column."""
    powers: list[Terms] = [{}, {}, {}]
    for factors, coefficient in terms.items():
        own = [factor for factor in factors if column in variables(factor[0])]
        if any(base.op != "var" or exponent not in (1, 2) for base, exponent in own):
            return []
        degree = int(own[0][1]) if own else 0
        powers[degree][tuple(factor for factor in factors if factor not in own)] = coefficient
    return powers


def _quadratic(c: Floats, b: Floats, a: Floats) -> Floats:
    """In the form that neither cancels nor overflows, and that holds where a is 0."""
    peak = np.maximum(np.abs(b), np.sqrt(np.abs(a)) * np.sqrt(np.abs(c))).clip(min=1e-300)
    discriminant = np.square(b / peak) - 4 * (a / peak) * (c / peak)
    touching = np.abs(discriminant) <= TOUCHING
    q = -(b + np.copysign(peak * np.sqrt(np.where(touching, 0, discriminant)), b)) / 2
    roots = np.column_stack([q / a, np.where(touching, np.nan, c / q)])
    return np.where(np.isfinite(roots), roots, np.nan)
