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
_EXPONENTS: tuple[dict[float, float], ...] = (
    {1: 1, 2: 2, -1: 2.5, -2: 3.5, 0.5: 4, -0.5: 5},  # k
    {1: 1, -1: 2, 0.5: 3, -0.5: 3.5, 2: 4, -2: 4, -1.5: 5, 1.5: 6},  # p
    {0: 1, 1: 2.5, -1: 2.5, 2: 4, -2: 4, 0.5: 4.5, -0.5: 4.5, 3: 6, -3: 6, 1.5: 6, -1.5: 6},  # m
)
_K, _P, _M = (np.array(list(prices), float) for prices in _EXPONENTS)
_EXPONENT_BITS = sum(np.ix_(*(list(prices.values()) for prices in _EXPONENTS)))
_FORM_BITS = 5.0  # to say that the law is a scaling form

_ROWS, _CURVES = 24, 16  # that are scanned; and that are worth a fit
_SCALES, _REACH = 24, 8.0  # on the grid; and the factor by which it goes beyond the rows
_NEAR = 1 + np.geomspace(0.005, 0.6, 6)  # more scales just beyond them, for functions that end at u = 1
_SAME = 1e-6  # two forms that leave errors so alike are one function


class Scan(NamedTuple):
    starts: list[tuple[Curve, float]]  # each with its scale, the likeliest first
    cells: int  # grid points times rows


def scan(x: Floats, y: Floats, weights: Floats, can_write: Callable[[Node], bool]) -> Scan:
    """The leading rows must be a fair sample. A form that is undefined on one of them explains nothing."""
    if not (functions := list(filter(can_write, ELEMENTARY))):
        return Scan([], 0)
    low, high = np.abs(x[x != 0]).min(), np.abs(x).max()
    scales = np.sort([*np.geomspace(low / _REACH, high * _REACH, _SCALES), *(low / _NEAR), *(high * _NEAR)])
    x, y, weights = x[:_ROWS], y[:_ROWS], weights[:_ROWS] / weights[:_ROWS].max()

    u = (x / scales[:, None]) ** _K[:, None, None]
    factors, target = (x / high) ** _M[:, None] * weights, y * weights / np.hypot.reduce(y * weights)
    errors = np.array([_errors(_shapes(each, u), factors, target) for each in functions])

    least = errors.min(axis=3)  # by F, k, p and m, like the prices
    prices = np.add.outer([_FORM_BITS + ELEMENTARY[each] for each in functions], _EXPONENT_BITS)
    starts = []
    for f, k, p, m in _likeliest(prices + (len(y) - 2) / 2 * np.log2(least), least):
        curve = _curve(functions[f], _K[k], _P[p], _M[m], float(prices[f, k, p, m]))
        step = errors[f, k, p, :, m].argmin()
        starts.append((curve, float(np.sqrt(scales[step] * scales[step + 1]))))
    return Scan(starts[:_CURVES], len(functions) * len(_P) * u.size)


def _shapes(function: Node, u: Floats) -> Floats:
    """F(u)ᵖ, by k, p, scale and row."""
    return values(function, [u.ravel()], u.size).reshape(u.shape)[:, None] ** _P[:, None, None]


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


def _likeliest(bits: Floats, errors: Floats) -> Iterator[tuple[np.intp, ...]]:
    """The places of the fewest bits, with one for each function: u/(1 + u) is also 1/(1 + 1/u)."""
    seen: list[float] = []
    for place in np.argsort(bits, axis=None, kind="stable")[: 4 * _CURVES]:
        if not np.isclose(seen, errors.flat[place], _SAME, 0).any():
            seen.append(errors.flat[place])
            yield np.unravel_index(place, bits.shape)


@cache
def _curve(function: Node, k: float, p: float, m: float, bits: float) -> Curve:
    A, x, scale = map(var, range(3))
    u = power(call("div", x, scale) if k > 0 else call("div", scale, x), abs(k))
    tree = A
    for base, exponent in ((x, m), (substitute(function, [u]), p)):
        tree = call("mul" if exponent > 0 else "div", tree, power(base, abs(exponent))) if exponent else tree
    return Curve(SCALING_FORM, Text(["A", "x", "x_s"])(tree), bits)
