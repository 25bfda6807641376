"""Every real root of a law in one column, for many rows at once."""

from collections.abc import Callable, Mapping

import numpy as np

from lawsmith.arrays import Floats, Ints, Mask
from lawsmith.expressions.simplify import multiplied_out
from lawsmith.expressions.terms import Algebra, Terms
from lawsmith.expressions.tree import Node, postorder, variables
from lawsmith.expressions.values import values

_INSIDE, _PER_DECADE, _DECADES = (
    257,
    6,
    30,
)  # the grid: across the fitted range, then outwards and towards zero
_MARGIN = 0.05  # of the fitted range, on each side, for a periodic law
_HALVINGS = 64
_TOUCHING = 1e-11  # of the terms' size: a curve that comes so near to zero touches it, and has one root there
_ROWS_AT_ONCE = 1024

Function = Callable[[Ints, Floats], Floats]  # of some rows, and a value of the column for each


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
        parts, grid = [algebra.tree(dict([term])) for term in terms.items()], _grid(tree, column, *span)

        def value(places: Ints, at: Floats, of: Node = tree) -> Floats:
            return values(of, {i: own[places] for i, own in others.items()} | {column: at}, len(at))

        def size(places: Ints, at: Floats) -> Floats:
            return np.abs([value(places, at, part) for part in parts]).sum(axis=0)

        chunks = np.array_split(np.arange(rows), 1 + rows // _ROWS_AT_ONCE)
        places, found = map(
            np.concatenate, zip(*(_scan(value, size, own, grid) for own in chunks), strict=True)
        )
        order = np.argsort(places, kind="stable")
        branch = np.arange(len(order)) - np.searchsorted(places[order], places[order])
        roots = np.full((rows, branch.max(initial=0) + 1), np.nan)
        roots[places[order], branch] = found[order]
    roots = np.sort(roots, axis=1)
    return roots[:, : np.isfinite(roots).sum(axis=1).max(initial=1)] + 0.0


def _low_powers(terms: Terms, column: int) -> list[Terms]:
    """The coefficients of 1, x and x², if the law is at most a quadratic in this column."""
    powers: list[Terms] = [{}, {}, {}]
    for factors, coefficient in terms.items():
        own = [factor for factor in factors if column in variables(factor[0])]
        if any(base.op != "var" or exponent not in (1, 2) for base, exponent in own):
            return []
        powers[int(own[0][1]) if own else 0][tuple(f for f in factors if f not in own)] = coefficient
    return powers


def _quadratic(c: Floats, b: Floats, a: Floats) -> Floats:
    peak = np.maximum(np.abs(b), np.sqrt(np.abs(a)) * np.sqrt(np.abs(c))).clip(min=1e-300)
    discriminant = np.square(b / peak) - 4 * (a / peak) * (c / peak)
    touching = np.abs(discriminant) <= _TOUCHING
    q = -(b + np.copysign(peak * np.sqrt(np.where(touching, 0, discriminant)), b)) / 2
    roots = np.column_stack([q / a, np.where(touching, np.nan, c / q)])
    return np.where(np.isfinite(roots), roots, np.nan)


def _grid(tree: Node, column: int, low: float, high: float) -> Floats:
    width = high - low or abs(high) or 1.0
    if any(node.op in ("sin", "cos", "tan") and column in variables(node) for node in postorder(tree)):
        return np.linspace(low - _MARGIN * width, high + _MARGIN * width, 4 * _INSIDE)
    steps = width * np.logspace(-_DECADES, _DECADES, 2 * _DECADES * _PER_DECADE + 1)
    near = steps[(steps > width / _INSIDE) & (steps < max(abs(low), abs(high)))]
    return np.unique([0.0, *np.linspace(low, high, _INSIDE), *steps, *-steps, *(low - near), *(high + near)])


def _scan(value: Function, size: Function, rows: Ints, grid: Floats) -> tuple[Ints, Floats]:
    """Rows and their roots. Grid points first move to the domain's edges and to dips, where roots hide."""
    at = np.tile(grid, (len(rows), 1))
    f = value(np.repeat(rows, len(grid)), at.ravel()).reshape(at.shape)
    for step in (1, -1):
        undefined = np.isnan(f)
        row, point = np.nonzero(undefined & ~np.roll(undefined, step, axis=1))
        row, point = (own[(point >= step) & (point - step < len(grid))] for own in (row, point))
        inside = lambda x, own=rows[row]: ~np.isnan(value(own, x))  # noqa: E731
        at[row, point] = _bisect(inside, at[row, point - step], at[row, point])
        f[row, point] = value(rows[row], at[row, point])

    sign, height = np.sign(f), np.abs(f)
    level = (sign[:, :-2] == sign[:, 1:-1]) & (sign[:, 2:] == sign[:, 1:-1])
    lowest = height[:, 1:-1] * (1 + 1e-12) < np.maximum(height[:, :-2], height[:, 2:])
    row, point = np.nonzero(
        level & lowest & (height[:, 1:-1] < height[:, :-2]) & (height[:, 1:-1] <= height[:, 2:])
    )
    low, high, side = at[row, point], at[row, point + 2], sign[row, point]
    nudge = 1e-4 * (high - low)
    bottom = _bisect(
        lambda x: side * (value(rows[row], x + nudge) - value(rows[row], x - nudge)) < 0, low, high
    )
    depth = value(rows[row], bottom)
    at[row, point + 1] = bottom
    f[row, point + 1] = np.where(np.abs(depth) <= _TOUCHING * size(rows[row], bottom), 0.0, depth)

    # A run of zeros is one flat root; or underflow, if the law does not rise again on both sides.
    edges = np.diff((f == 0).astype(int), prepend=0, append=0)
    (flat, first), last = np.nonzero(edges == 1), np.nonzero(edges == -1)[1] - 1
    padded = np.pad(np.isfinite(f), ((0, 0), (1, 1)))
    bounded = np.where(
        first == last, (first > 0) & (last < len(grid) - 1), padded[flat, first] & padded[flat, last + 2]
    )
    touches = (at[flat, first] + at[flat, last]) / 2
    row, point = np.nonzero(np.sign(f[:, :-1]) * np.sign(f[:, 1:]) < 0)
    side = np.sign(f[row, point])
    crossing = _bisect(lambda x: side * value(rows[row], x) > 0, at[row, point], at[row, point + 1])
    ends = np.minimum(np.abs(f[row, point]), np.abs(f[row, point + 1]))
    # The sign also changes at a pole, but there the law grows instead of vanishing.
    real = np.abs(value(rows[row], crossing)) <= np.maximum(
        1e-3 * ends, _TOUCHING * size(rows[row], crossing)
    )
    return rows[np.append(flat[bounded], row[real])], np.append(touches[bounded], crossing[real])


def _bisect(holds: Callable[[Floats], Mask], good: Floats, bad: Floats) -> Floats:
    """The last point from `good` towards `bad` at which the test holds."""
    for _ in range(_HALVINGS if len(good) else 0):
        middle = (good + bad) / 2
        passed = holds(middle)
        good, bad = np.where(passed, middle, good), np.where(passed, bad, middle)
    return good
