"""Constants of nature: recognising one in a fitted constant, and looking one up by name."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from itertools import combinations
from typing import NamedTuple

from lawsmith.dimensions.units import parse_unit
from lawsmith.dimensions.vector import Dimension
from lawsmith.errors import LawsmithError

# symbol: its name in scipy.constants, and its unit
_NATURE = {
    "c": ("c", "m/s"),
    "G": ("G", "m**3/(kg*s**2)"),
    "g": ("g", "m/s**2"),
    "h": ("h", "J*s"),
    "ħ": ("hbar", "J*s"),
    "k_B": ("k", "J/K"),
    "R": ("R", "J/(mol*K)"),
    "N_A": ("N_A", "1/mol"),
    "e": ("e", "C"),
    "ε₀": ("epsilon_0", "F/m"),
    "μ₀": ("mu_0", "N/A**2"),
    "σ": ("sigma", "W/(m**2*K**4)"),
    "m_e": ("m_e", "kg"),
    "m_p": ("m_p", "kg"),
    "R_∞": ("Rydberg", "1/m"),
}
_SPELLINGS = {
    "hbar": "ħ",
    "kB": "k_B",
    "eps0": "ε₀",
    "epsilon_0": "ε₀",
    "mu0": "μ₀",
    "mu_0": "μ₀",
    "sigma": "σ",
}
_FACTORS = {"2": 2.0, "3": 3.0, "2π": 2 * math.pi, "4π": 4 * math.pi, "4π²": 4 * math.pi**2}
_ERRORS = 3.0  # within which the values must agree
_CLOSEST = 5e-4  # a constant typed with four digits still counts
_LOCAL = 4e-3  # g varies over the Earth
# Relative errors past which agreement means little: for one constant, for one with a factor or for two, and
# for anything more.
_LOOSEST, _LOOSEST_COMBINED, _LOOSEST_CONTRIVED = 0.1, 0.01, 0.001
_CONSTANT_COST = 2  # in a combination, where a factor or a root costs 1


class _Product(NamedTuple):
    """Of one or two constants of nature."""

    above: list[str]
    below: list[str]
    value: float
    dimension: Dimension


class _Combination(NamedTuple):
    """A power of a product, with a factor such as 2π."""

    text: str
    value: float
    cost: int


def match(value: float, error: float, unit: str) -> str:
    """The simplest combination with this dimension and, within the error, this size; else empty."""
    if not unit or "[" in unit or not value or not error < _LOOSEST * abs(value):
        return ""
    try:
        parsed, share = parse_unit(unit), error / abs(value)
    except LawsmithError:  # a power beyond what unit text may have, and so beyond any constant of nature
        return ""
    for text, size, cost in _by_dimension().get(parsed.dimension, []):
        tolerance = max(_ERRORS * share, _LOCAL if "g" in text else _CLOSEST)
        loosest = _LOOSEST_COMBINED if cost <= 2 * _CONSTANT_COST else _LOOSEST_CONTRIVED
        telling = cost <= _CONSTANT_COST or share < loosest
        if telling and abs(abs(value) * parsed.factor / size - 1) < tolerance:
            return f"-{text}" if value < 0 else text
    return ""


def look_up(name: str) -> tuple[float, str]:
    """The value and unit of a constant of nature."""
    from scipy import constants

    if _SPELLINGS.get(name, name) not in _NATURE:
        raise LawsmithError(f"give the known constant {name!r} a value and unit, as in {name}=1.5 m")
    attribute, unit = _NATURE[_SPELLINGS.get(name, name)]
    return float(getattr(constants, attribute)), unit


@cache
def _by_dimension() -> dict[Dimension, list[_Combination]]:
    """Simplest first."""
    table: dict[Dimension, list[_Combination]] = {}
    for product in _products():
        lone = len(product.above + product.below) == 1
        for power in (1, -1, 0.5, -0.5) if lone else (1, -1):
            if dimension := product.dimension ** Fraction(power):
                table.setdefault(dimension, []).extend(_with_factors(product, power))
    return {dimension: sorted(entry, key=lambda each: each.cost) for dimension, entry in table.items()}


def _products() -> Iterator[_Product]:
    singles = []
    for name in _NATURE:
        value, unit = look_up(name)
        singles.append(_Product([name], [], value, parse_unit(unit).dimension))
    yield from singles
    universal = [each for each in singles if each.above != ["g"]]  # with g, a product is a coincidence
    for a, b in combinations(universal, 2):
        yield _Product(a.above + b.above, [], a.value * b.value, a.dimension * b.dimension)
        yield _Product(a.above, b.above, a.value / b.value, a.dimension / b.dimension)
    for a in singles:
        yield _Product([f"{a.above[0]}²"], [], a.value**2, a.dimension**2)


def _with_factors(product: _Product, power: float) -> Iterator[_Combination]:
    above, below = (product.above, product.below) if power > 0 else (product.below, product.above)
    value, is_root = product.value**power, abs(power) != 1
    form, cost = "√({})" if is_root else "{}", _CONSTANT_COST * len(above + below) + is_root
    yield _Combination(form.format(_fraction(above, below)), value, cost)
    for word, factor in _FACTORS.items():
        scale = factor ** abs(power)
        yield _Combination(form.format(_fraction([word, *above], below)), value * scale, cost + 1)
        yield _Combination(form.format(_fraction(above, [word, *below])), value / scale, cost + 1)


def _fraction(above: list[str], below: list[str]) -> str:
    top = "·".join(above) or "1"
    if not below:
        return top
    return f"{top}/{below[0]}" if len(below) == 1 else f"{top}/({'·'.join(below)})"
