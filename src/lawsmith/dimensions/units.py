"""Unit text as a dimension and a factor. Pint supplies the rarer units; no other module knows it."""

import math
import re
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any, NamedTuple

from lawsmith.dimensions.spelling import parse_symbols
from lawsmith.dimensions.vector import DIMENSIONLESS, Dimension
from lawsmith.dimensions.vocabulary import BASES, SCALES, common_symbols, definitions
from lawsmith.errors import LawsmithError, unknown

_PURE_NUMBER = ("dimensionless", "unitless", "none", "ratio", "fraction")
_UNKNOWN = re.compile(r"\?|unknown|a\. ?u\.?|arb(\.|itrary)?( ?u(\.|nits?)?)?", re.IGNORECASE)
# A number is a unit's scale only if written like one. Otherwise it is a year or a condition: (600 nm).
_SCALED = re.compile(r"[x×]? ?(10(\^|\*\*|[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]|-\d)|1[eE][-+]?\d|1000 |.*/ ?100)")
_MAX_DECADES = 150  # of a unit's size in SI, so that the ratio of two is still a float


class Unit(NamedTuple):
    """A value v in this unit is `factor * v + offset` in SI base units."""

    symbols: Dimension  # as written, such as km/h; for °C its step, K, in which constants are stated
    dimension: Dimension  # physical, such as length/time
    factor: float = 1.0
    offset: float = 0.0

    def __str__(self) -> str:
        return next((name for name, (_, zero) in SCALES.items() if zero == self.offset), str(self.symbols))


def means_unknown(text: str) -> bool:
    """Whether the text is `?` or says "arbitrary units"."""
    return bool(_UNKNOWN.fullmatch(text.strip()))


@lru_cache(maxsize=1024)
def parse_unit(text: str) -> Unit:
    """Read unit text as a scientist means it; docs/units.md lists the spellings."""
    if means_unknown(text):
        raise LawsmithError(f"{text!r} stands for an unknown unit, and a definite one is needed here")
    written = parse_symbols(text, _symbols_of).exponents
    symbols, dimension, factor, offset = DIMENSIONLESS, DIMENSIONLESS, 1.0, 0.0
    for symbol, power in written.items():
        base, size = _meaning(symbol)
        if abs(math.log10(size) * power) + abs(math.log10(factor)) > _MAX_DECADES:
            raise LawsmithError(f"the unit {text!r} is too large or too small to compute with")
        step, zero = SCALES.get(symbol, (symbol, 0.0))
        if written == {symbol: 1}:  # in a product, such as J/(kg·°C), a degree is a difference
            offset = zero
        symbols *= Dimension({step: power})
        dimension *= base**power
        factor *= size ** float(power)
    return Unit(symbols, dimension, factor, offset)


@lru_cache(maxsize=1024)
def looks_like_unit(text: str) -> bool:
    """Whether text that need not be a unit, such as a header's bracket, can safely be taken for one.

    Every word must be in everyday use, save one in a ratio (`BTU/h`) that is long enough to be no accident.
    """
    words: list[str] = []

    def collect(word: str) -> Dimension:
        words.append(word)
        return DIMENSIONLESS

    try:
        scale = parse_symbols(text, collect)
        rare = [word for word in words if not common_symbols(word) and word.lower() not in _PURE_NUMBER]
        rare_in_ratio = len(rare) == 1 and len(rare[0]) > 2 and len(words) > 1 and "/" in text
        if (rare and not rare_in_ratio) or (scale and not _SCALED.match(text)):
            return False
        parse_unit(text)
    except LawsmithError:
        return False
    is_dash = bool(text.strip()) and not re.search(r"\d", text)  # a pure number, as in Re [-]
    return bool(words or scale) or is_dash


@lru_cache(maxsize=1024)
def describe_unit(text: str) -> str:
    """How the text was read, as in `km/h = 0.277778 m/s`."""
    if means_unknown(text):
        return "an unknown unit"
    unit = parse_unit(text)
    names = {base: symbol for symbol, base in BASES.items()}
    si = str(Dimension({names.get(base, base): power for base, power in unit.dimension.exponents.items()}))
    if unit.offset:
        return f"{unit}, a temperature with its zero at {unit.offset:g} K"
    if math.isclose(unit.factor, 1):
        if not si:
            return f"{unit}, a pure number" if unit.symbols else "a pure number"
        return si if si == str(unit) else f"{unit} = {si}"
    return f"{unit} = {unit.factor:.6g} {si}".rstrip()


def _symbols_of(word: str) -> Dimension:
    if word.lower() in _PURE_NUMBER:
        return DIMENSIONLESS
    return Dimension(dict.fromkeys(common_symbols(word) or [word], 1))


@lru_cache(maxsize=1024)
def _meaning(symbol: str) -> tuple[Dimension, float]:
    """A symbol's dimension and its size in SI."""
    if symbol in BASES:
        return Dimension({BASES[symbol]: 1}), 1.0
    if symbol[0].isdecimal():
        return DIMENSIONLESS, float(symbol)
    if symbol in definitions():
        unit = parse_unit(definitions()[symbol])
        return unit.dimension, unit.factor
    return _ask_pint(symbol)


def _ask_pint(word: str) -> tuple[Dimension, float]:
    registry = _registry()
    try:
        unit = registry.Unit(registry.get_name(word))
        zero, one = (registry.Quantity(value, unit).to_base_units().magnitude for value in (0.0, 1.0))
    except Exception:  # Pint raises many kinds
        raise unknown("unit", word, [*definitions(), *(name for name in registry if len(name) > 3)]) from None
    if zero or one <= 0:
        raise LawsmithError(f"the unit {word!r} is not a multiple of an SI unit; give the column as 1 or ?")
    powers = {base.strip("[]"): Fraction(power) for base, power in unit.dimensionality.items()}
    return Dimension(powers), float(one)


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
