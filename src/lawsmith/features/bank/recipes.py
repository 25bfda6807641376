"""How the bank makes a feature from cheaper ones, a and b, and from numbers p and q on a grid."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lawsmith.dimensions.vector import Dimension
from lawsmith.expressions.language import Language, arity
from lawsmith.expressions.parse import parse
from lawsmith.expressions.soundness import assign
from lawsmith.expressions.tree import Node, call, var
from lawsmith.features.bank import grids
from lawsmith.kernels.features import Recipes
from lawsmith.kernels.program import encode, pack


class Recipe(NamedTuple):
    pattern: Node
    cost: int  # roughly bits
    arity: int = 1
    # The result's dimension is a's and b's to these powers. None: all three are dimensionless.
    powers: tuple[float, float] | None = None
    alike: bool = False  # a and b must have one dimension
    symmetric: bool = False  # swapping a and b changes the sign at most
    grid: grids.Grid | None = None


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
    _recipe("a**(1/3)", 5, powers=(1 / 3, 0)),
    _recipe("a + b", 1, 2, (1, 0), alike=True, symmetric=True),
    _recipe("a - b", 1, 2, (1, 0), alike=True, symmetric=True),
    _recipe("a*b", 1, 2, (1, 1), symmetric=True),
    _recipe("a/b", 1, 2, (1, -1)),
    _recipe("a**b", 4, 2),
    _recipe("abs(a)", 3, powers=(1, 0)),
    _recipe("min(a, b)", 3, 2, (1, 0), alike=True, symmetric=True),
    _recipe("max(a, b)", 3, 2, (1, 0), alike=True, symmetric=True),
    *(_recipe(f"{name}(a)", 4) for name in ("asin", "acos", "atan", "tan", "sinh", "cosh", "step", "erf")),
    _recipe("log10(a)", 2),
    _recipe("cube(a)", 2, powers=(3, 0)),
    _recipe("sign(a)", 3, powers=(0, 0)),
]


# Roughly −log₂ of each recipe's share of the operations in the laws of physics, whose functions seldom nest.
_LAWLIKE_BITS = {
    3: ("1 + a", "1 - a", "a + b", "a - b", "a*b", "a/b", "a**2"),
    4: ("a - 1", "sqrt(a)"),
    5: ("1/a", "exp(a)", "exp(-a)", "sin(a)", "cos(a)", "2*a", "a/2"),
    6: ("log(a)",),
}
_LAWLIKE = {parse(text, "abpq"): bits for bits, texts in _LAWLIKE_BITS.items() for text in texts}


_SCANNED = [
    _recipe("exp(p*a)", 4, grid=grids.rates),
    _recipe("1/(1 + p*a)", 5, grid=grids.near_poles),
    _recipe("a/(1 + p*a)", 6, powers=(1, 0), grid=grids.near_poles),
    _recipe("log(1 + p*a)", 6, grid=grids.near_poles),
    _recipe("1 - exp(p*a)", 6, grid=grids.decays),
    _recipe("1/(exp(p*a) - 1)", 7, grid=grids.knees),
    _recipe("tanh(p*a)", 6, grid=grids.knees),
    _recipe("exp(p*a) - exp(-p*a)", 6, grid=grids.knees),
    _recipe("sin(p*a)", 7, grid=grids.waves(0.1, 5, 1)),
    _recipe("cos(p*a)", 7, grid=grids.waves(0.1, 5, 1)),
    _recipe("step(p*a - 1)", 6, grid=grids.thresholds),
    _recipe("sign(p*a - 1)", 6, grid=grids.thresholds),
    _recipe("log10(1 + p*a)", 6, grid=grids.near_poles),
    _recipe("erf(p*a)", 6, grid=grids.knees),
    _recipe("abs(a + p)", 6, powers=(1, 0), grid=grids.offsets),
    _recipe("max(a, q)", 6, powers=(1, 0), grid=grids.offsets),
    _recipe("min(a, q)", 6, powers=(1, 0), grid=grids.offsets),
    _recipe("exp(p*(a - q)**2)", 9, grid=grids.centres(2, -0.5)),
    _recipe("1/(1 + p*(a - q)**2)", 9, grid=grids.centres(2)),
    _recipe("1/(1 + exp(p*(a - q)))", 9, grid=grids.steps),
    _recipe("erf(p*(a - q))", 9, grid=grids.steps),
    _recipe("cos(p*a + q)", 10, grid=grids.waves(0.5, 8, 3)),
    _recipe("cos(p*a + q)", 12, grid=grids.waves(8, 100, 2)),
]


@lru_cache(maxsize=16)
def recipes(language: Language, lawlike: bool = False) -> tuple[Recipe, ...]:
    """Those that the language can write, with some for the user's own operators. The exact ones lead."""
    for_users = []
    for op in language.defined:
        for_users.append(Recipe(call(op, *map(var, range(arity(op)))), 2, arity(op), *_dimension_rule(op)))
        if arity(op) == 1:
            for text, cost, grid in (("p*a", 4, grids.knees), ("p*(a - q)", 7, grids.centres(1))):
                for_users.append(Recipe(call(op, parse(text, "abpq")), cost, grid=grid))
    writable = [
        recipe
        for recipe in (*_EXACT, *for_users, *_SCANNED)
        if language.can_write(recipe.pattern) and recipe.pattern.op not in language.abbreviations
    ]
    if lawlike:
        writable = [each._replace(cost=_LAWLIKE.get(each.pattern, 2 * each.cost + 1)) for each in writable]
    return tuple(sorted(writable, key=lambda recipe: recipe.grid is not None))


@lru_cache(maxsize=16)
def recipe_table(language: Language, lawlike: bool) -> Recipes:
    """The same, for kernels."""
    listed = recipes(language, lawlike)
    return Recipes(
        *pack([encode(recipe.pattern, language.defined) for recipe in listed]),
        np.array([recipe.cost for recipe in listed], np.int64),
        np.array([recipe.arity for recipe in listed], np.int64),
        np.array([recipe.powers or (np.nan, np.nan) for recipe in listed], float).reshape(-1, 2),
        np.array([recipe.alike for recipe in listed], bool),
        np.array([recipe.symmetric for recipe in listed], bool),
    )


def _dimension_rule(op: str) -> tuple[tuple[float, float] | None, bool]:
    """A user's operator's `powers` and `alike`, found by trying it on lengths."""
    length = Dimension({"a": 1})
    for second, alike in ((Dimension({"b": 1}), False), (length, True)):
        units = assign(call(op, *map(var, range(arity(op)))), [length, second], None)
        if units.is_pure:
            exponents = units.dimensions[-1].exponents
            return (float(exponents.get("a", 0)), float(exponents.get("b", 0))), alike
    return None, False
