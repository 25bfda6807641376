"""How the bank makes a feature from cheaper ones, a and b, and from numbers p and q on a grid."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.dimensions.vector import Dimension
from lawsmith.expressions.language import Language, arity
from lawsmith.expressions.parse import parse
from lawsmith.expressions.soundness import assign
from lawsmith.expressions.tree import Node, call, var

Grid = Callable[[Floats], tuple[Floats, Floats]]  # the sorted values of a -> matching lists of p and q


class Recipe(NamedTuple):
    pattern: Node
    cost: int  # roughly bits
    arity: int = 1
    # The result's dimension is a's and b's to these powers. None: all three are dimensionless.
    powers: tuple[float, float] | None = None
    alike: bool = False  # a and b must have one dimension
    symmetric: bool = False  # swapping a and b changes the sign at most
    grid: Grid | None = None


def _recipe(text: str, cost: int, *more: object, **named: object) -> Recipe:
    return Recipe(parse(text, "abpq"), cost, *more, **named)  # type: ignore[arg-type]


_EXACT = [
    _recipe("a**2", 1, powers=(2, 0)),
    _recipe("1/a", 2, powers=(-1, 0)),
    _recipe("sqrt(a)", 2, powers=(0.5, 0)),
    _recipe("1 + a", 2),
    _recipe("1 - a", 2),
    _recipe("a - 1", 3),
    _recipe("exp(a)", 2),
    _recipe("exp(-a)", 2),
    _recipe("log(a)", 2),
    _recipe("sin(a)", 2),
    _recipe("cos(a)", 2),
    _recipe("tanh(a)", 3),
    _recipe("2*a", 3),
    _recipe("a/2", 3),
    _recipe("2*pi*a", 4),
    _recipe("a/(2*pi)", 4),
    _recipe("a + b", 1, 2, (1, 0), alike=True, symmetric=True),
    _recipe("a - b", 1, 2, (1, 0), alike=True, symmetric=True),
    _recipe("a*b", 1, 2, (1, 1), symmetric=True),
    _recipe("a/b", 1, 2, (1, -1)),
    _recipe("a**b", 4, 2),
    _recipe("abs(a)", 3, powers=(1, 0)),
    _recipe("min(a, b)", 3, 2, (1, 0), alike=True, symmetric=True),
    _recipe("max(a, b)", 3, 2, (1, 0), alike=True, symmetric=True),
    *(_recipe(f"{name}(a)", 4) for name in ("asin", "acos", "atan", "tan", "sinh", "cosh", "step")),
]


def _pairs(p: Floats, q: Floats) -> tuple[Floats, Floats]:
    return np.repeat(p, len(q)), np.tile(q, len(p))


def _quantiles(ordered: Floats, count: int) -> Floats:
    return ordered[((np.arange(count) + 0.5) / count * len(ordered)).astype(int)]


def _width(a: Floats) -> float:
    return float(a[-1] - a[0]) or math.nan


def _knees(a: Floats) -> tuple[Floats, Floats]:
    """p·a is about 1 somewhere among the rows."""
    p = 1 / np.append(_quantiles(np.sort(np.abs(a)), 4), 3 * np.abs(a).max())
    return p, p


def _near_poles(a: Floats) -> tuple[Floats, Floats]:
    """As `_knees`; or 1 + p·a vanishes a little beyond the rows, on either side."""
    beyond = np.array([0.05, 0.3]) * _width(a)
    p = np.concatenate([_knees(a)[0], -1 / (a[-1] + beyond), -1 / (a[0] - beyond)])
    return p, p


def _decays(a: Floats) -> tuple[Floats, Floats]:
    p = -np.append(np.array([1, 2.5, 6]) / _width(a), 1 / (_quantiles(a, 5)[:4] - a[0]))
    return p, p


def _rates(a: Floats) -> tuple[Floats, Floats]:
    p = np.append(_decays(a)[0], np.array([1, 2.5, 6]) / _width(a))
    return p, p


def _centres(power: float, sign: float = 1.0) -> Grid:
    """Places q along the rows, and p = sign/width**power for a few widths."""
    return lambda a: _pairs(sign * (_width(a) * np.array([0.03, 0.1, 0.3])) ** -power, _quantiles(a, 12))


def _steps(a: Floats) -> tuple[Floats, Floats]:
    return _pairs(np.array([-20, -6, 6, 20]) / _width(a), _quantiles(a, 5))


def _waves(fewest: float, most: float, phases: int) -> Grid:
    """So many cycles over the rows, close enough together for the fitter to reach the one between."""

    def grid(a: Floats) -> tuple[Floats, Floats]:
        cycles = np.arange(fewest, min(most, len(a) / 4), 0.3)
        return _pairs(2 * np.pi * cycles / _width(a), np.pi * (np.arange(phases) + 0.5) / phases)

    return grid


def _offsets(a: Floats) -> tuple[Floats, Floats]:
    return -_quantiles(a, 8), _quantiles(a, 8)


_SCANNED = [
    _recipe("exp(p*a)", 4, grid=_rates),
    _recipe("1/(1 + p*a)", 5, grid=_near_poles),
    _recipe("a/(1 + p*a)", 6, powers=(1, 0), grid=_near_poles),
    _recipe("log(1 + p*a)", 6, grid=_near_poles),
    _recipe("1 - exp(p*a)", 6, grid=_decays),
    _recipe("1/(exp(p*a) - 1)", 7, grid=_knees),
    _recipe("tanh(p*a)", 6, grid=_knees),
    _recipe("sin(p*a)", 7, grid=_waves(0.1, 5, 1)),
    _recipe("cos(p*a)", 7, grid=_waves(0.1, 5, 1)),
    _recipe("step(p*a - 1)", 6, grid=lambda a: (1 / _quantiles(a, 24),) * 2),
    _recipe("abs(a + p)", 6, powers=(1, 0), grid=_offsets),
    _recipe("max(a, q)", 6, powers=(1, 0), grid=_offsets),
    _recipe("min(a, q)", 6, powers=(1, 0), grid=_offsets),
    _recipe("exp(p*(a - q)**2)", 9, grid=_centres(2, -0.5)),
    _recipe("1/(1 + p*(a - q)**2)", 9, grid=_centres(2)),
    _recipe("1/(1 + exp(p*(a - q)))", 9, grid=_steps),
    _recipe("cos(p*a + q)", 10, grid=_waves(0.5, 8, 3)),
    _recipe("cos(p*a + q)", 12, grid=_waves(8, 100, 2)),
]


@lru_cache(maxsize=16)
def recipes(language: Language) -> tuple[Recipe, ...]:
    """Those that the language can write, with some for the user's own operators."""
    own = []
    for op in language.defined:
        own.append(Recipe(call(op, *map(var, range(arity(op)))), 2, arity(op), *_dimension_rule(op)))
        if arity(op) == 1:
            for text, cost, grid in (("p*a", 4, _knees), ("p*(a - q)", 7, _centres(1))):
                own.append(Recipe(call(op, parse(text, "abpq")), cost, grid=grid))
    return tuple(recipe for recipe in (*_EXACT, *own, *_SCANNED) if language.uses_only_own(recipe.pattern))


def _dimension_rule(op: str) -> tuple[tuple[float, float] | None, bool]:
    """A user's operator's `powers` and `alike`, found by trying it on lengths."""
    length = Dimension({"a": 1})
    for second, alike in ((Dimension({"b": 1}), False), (length, True)):
        units = assign(call(op, *map(var, range(arity(op)))), [length, second], None)
        if units.is_pure:
            exponents = units.dimensions[-1].exponents
            return (float(exponents.get("a", 0)), float(exponents.get("b", 0))), alike
    return None, False
