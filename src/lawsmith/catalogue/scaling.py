"""Scaling forms: y = A·xᵐ·F(u)ᵖ with u = (x/s)ᵏ, an elementary function F, and exact exponents.

By dimensional analysis, a theory with one scale s for x gives a power of x times a function of x/s. There are
too many such forms to list or to fit, so all are scanned on a grid of scales, and the best become curves.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.catalogue.curves import SCALING_FORM, Curve
from lawsmith.expressions.parse import parse
from lawsmith.expressions.text import Text
from lawsmith.expressions.tree import Node, call, power, substitute, var
from lawsmith.expressions.values import values

# The elementary functions: plain, beside 1, or less the start of their series. These and the exponents have
# prices in bits, and the probabilities of each list sum to about 1.
ELEMENTARY = {
    parse(text, "u"): bits
    for bits, texts in (
        (2.0, ("1 + u",)),
        (2.5, ("1 - u",)),
        (4.5, ("exp(-u)", "exp(u) - 1", "1 - exp(-u)", "1 + exp(u)")),
        (4.5, ("log(1 + u)", "tanh(u)", "sqrt(1 + u) - 1")),
        (6.0, ("1 + u**2", "1 - u**2", "1 + u**3", "1 - u**3", "1 + exp(-u)", "u - 1 + exp(-u)")),
        (6.0, ("log(u)", "log(1 - u)", "u - log(1 + u)", "log((1 + u)/(1 - u))", "log(cosh(u))")),
        (6.0, ("1 + sqrt(1 + u)", "1 - 1/sqrt(1 + u)")),
        (6.0, ("1 - sqrt(1 - u)", "1 + sqrt(1 - u)", "1/sqrt(1 - u) - 1")),
        (6.0, ("asin(u)", "atan(u)", "sinh(u)", "cosh(u)", "u - tanh(u)")),
    )
    for text in texts
}
_K = {1: 1.0, 2: 2.0, -1: 2.5, -2: 3.5, 0.5: 4.0, -0.5: 5.0}
_P = {1: 1.0, -1: 2.0, 0.5: 3.0, -0.5: 3.5, 2: 4.0, -2: 4.0, -1.5: 5.0, 1.5: 6.0}
_M = {0: 1.0, 1: 2.5, -1: 2.5, 2: 4.0, -2: 4.0, 0.5: 4.5, -0.5: 4.5, 3: 6.0, -3: 6.0, 1.5: 6.0, -1.5: 6.0}
_FORM_BITS = 5.0  # to say that the law is a scaling form
_EXPONENT_BITS = sum(np.ix_(*(list(prices.values()) for prices in (_K, _P, _M))))

_ROWS, _CURVES = 24, 16  # that are scanned; and that are worth a fit
_SCALES, _REACH = 24, 8.0  # on the grid; and the factor by which it goes beyond the rows
_NEAR = 1 + np.geomspace(0.005, 0.6, 6)  # more scales just beyond them, for functions that end at u = 1
_SAME = 1e-6  # two forms that leave errors so alike are one function


class Scan(NamedTuple):
    starts: list[tuple[Curve, float]]  # each with its scale, the likeliest first
    cells: int  # grid points times rows


def scan(x: Floats, y: Floats, weights: Floats, can_write: Callable[[Node], bool]) -> Scan:
    """The leading rows must be a fair sample, and x must not be negative."""
    low, high = x[x > 0].min(), x.max()
    scales = np.sort([*np.geomspace(low / _REACH, high * _REACH, _SCALES), *(low / _NEAR), *(high * _NEAR)])
    x, y, weights = x[:_ROWS], y[:_ROWS], weights[:_ROWS] / weights[:_ROWS].max()
    k, p, m = (np.array(list(prices), float) for prices in (_K, _P, _M))
    u, factors = (x / scales[:, None]) ** k[:, None, None], (x / high) ** m[:, None] * weights
    target, functions = y * weights / np.hypot.reduce(y * weights), list(filter(can_write, ELEMENTARY))
    if not functions:
        return Scan([], 0)
    shapes = (
        values(each, [u.ravel()], u.size).reshape(u.shape)[:, None] ** p[:, None, None] for each in functions
    )
    errors = np.array([_errors(each, factors, target) for each in shapes])  # by F, k, p, step and m
    prices = np.add.outer([_FORM_BITS + ELEMENTARY[each] for each in functions], _EXPONENT_BITS)
    least, starts, seen = errors.min(axis=3), [], np.empty(0)
    for place in _in_order(prices + (len(y) - 2) / 2 * np.log2(least), 4 * _CURVES):
        if not np.isclose(seen, least[place], _SAME, 0).any():
            f, i, j, n = place
            step, seen = errors[f, i, j, :, n].argmin(), np.append(seen, least[place])
            curve = _curve(functions[f], k[i], p[j], m[n], float(prices[place]))
            starts.append((curve, float(np.sqrt(scales[step] * scales[step + 1]))))
    return Scan(starts[:_CURVES], len(functions) * len(p) * u.size)


def _errors(shapes: Floats, factors: Floats, target: Floats) -> Floats:
    """The share of the target's sum of squares that is left, in each step of the grid and for each factor.

    `shapes` end in (scales, rows). A curve within a step is taken as a blend of those at its ends.
    """
    shapes = shapes / np.abs(shapes).max(axis=-1, keepdims=True)
    squared = np.square(factors).T
    norms = np.sqrt(np.square(shapes) @ squared)
    cosines = shapes @ (factors * target).T / norms
    first, second = cosines[..., :-1, :], cosines[..., 1:, :]
    overlap = (shapes[..., :-1, :] * shapes[..., 1:, :]) @ squared / (norms[..., :-1, :] * norms[..., 1:, :])
    is_within = (first - overlap * second) * (second - overlap * first) > 0
    blended = np.square(first) + np.square(second - overlap * first) / (1 - np.square(overlap)).clip(1e-12)
    explained = np.where(is_within, blended, np.fmax(np.square(first), np.square(second)))
    return (1 - np.nan_to_num(explained)).clip(1e-14)


def _in_order(bits: Floats, count: int) -> Iterator[tuple[int, ...]]:
    """The places of the least."""
    places = np.argsort(bits, axis=None, kind="stable")[:count]
    return zip(*np.unravel_index(places, bits.shape), strict=True)


@cache
def _curve(function: Node, k: float, p: float, m: float, bits: float) -> Curve:
    A, x, scale = map(var, range(3))
    u = power(call("div", x, scale) if k > 0 else call("div", scale, x), abs(k))
    tree = A
    for base, exponent in ((x, m), (substitute(function, [u]), p)):
        tree = call("mul" if exponent > 0 else "div", tree, power(base, abs(exponent))) if exponent else tree
    return Curve(SCALING_FORM, Text(["A", "x", "x_s"])(tree), bits)
