"""Constants of nature: recognising one in a fitted constant, and looking one up by name."""

import math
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
_FACTORS = {"1": 1.0, "2": 2.0, "3": 3.0, "2π": 2 * math.pi, "4π": 4 * math.pi, "4π²": 4 * math.pi**2}
_ERRORS = 3.0  # within which the values must agree
_CLOSEST = 5e-4  # a constant typed with four digits still counts
_LOCAL = 4e-3  # g varies over the Earth
_LOOSEST = 0.1  # relative error past which agreement means little; a tenth of it for a combination


class _Combination(NamedTuple):
    text: str
    value: float
    plain: bool


def match(value: float, error: float, unit: str) -> str:
    """The simplest combination with this dimension and, within the error, this size; else empty."""
    if not unit or "[" in unit or not value or not error < _LOOSEST * abs(value):
        return ""
    try:
        own, share = parse_unit(unit), error / abs(value)
    except LawsmithError:  # a power beyond what unit text may have, and so beyond any constant of nature
        return ""
    for text, size, plain in _by_dimension().get(own.dimension, []):
        tolerance = max(_ERRORS * share, _LOCAL if "g" in text else _CLOSEST)
        if abs(abs(value) * own.factor / size - 1) < tolerance and (plain or share < _LOOSEST / 10):
            return "-" * (value < 0) + text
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
    singles = [
        (name, value, parse_unit(unit).dimension) for name in _NATURE for value, unit in [look_up(name)]
    ]
    products = [([name], list[str](), value, dimension) for name, value, dimension in singles]
    for (a, first, one), (b, second, other) in combinations(singles, 2):
        products += [([a, b], [], first * second, one * other), ([a], [b], first / second, one / other)]
    products += [([f"{name}²"], [], value**2, dimension**2) for name, value, dimension in singles]
    table: dict[Dimension, list[tuple[int, _Combination]]] = {}
    for above, below, value, dimension in products:
        for power in (1, -1, 0.5, -0.5) if len(above + below) == 1 else (1, -1):
            top, bottom = (above, below) if power > 0 else (below, above)
            size, own = value**power, dimension ** Fraction(power)
            for word, factor in _FACTORS.items():
                for sign in (1, -1) if factor != 1 else (1,):
                    extra = [word] * (factor != 1)
                    text = _fraction(extra + top, bottom) if sign > 0 else _fraction(top, extra + bottom)
                    cost = 2 * len(top + bottom) + len(extra) + (abs(power) != 1)
                    entry = _Combination(
                        text if abs(power) == 1 else f"√({text})",
                        size * factor ** (sign * abs(power)),
                        cost <= 2,
                    )
                    table.setdefault(own, []).append((cost, entry))
    return {
        own: [entry for _, entry in sorted(entries, key=lambda pair: pair[0])]
        for own, entries in table.items()
        if own
    }


def _fraction(above: list[str], below: list[str]) -> str:
    top = "·".join(above) or "1"
    return top if not below else f"{top}/{below[0]}" if len(below) == 1 else f"{top}/({'·'.join(below)})"
