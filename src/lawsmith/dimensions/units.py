"""Unit text as a dimension and a factor."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from lawsmith.dimensions.rare import rare_definition
from lawsmith.dimensions.spelling import parse_symbols
from lawsmith.dimensions.vector import DIMENSIONLESS, Dimension, Exponent, product
from lawsmith.dimensions.vocabulary import (
    BASES,
    MARKS,
    RADIAN,
    REVOLUTION,
    SCALES,
    common_symbols,
    definitions,
)
from lawsmith.errors import LawsmithError

TEMPERATURE = Dimension({BASES["K"]: 1})
_PURE_NUMBER = ("dimensionless", "unitless", "none", "ratio", "fraction")
_UNKNOWN = re.compile(r"\?|unknown|a\. ?u\.?|arb(\.|itrary)?( ?u(\.|nits?)?)?", re.IGNORECASE)
# A number is a unit's scale only if written like one. Otherwise it is a year or a condition: (600 nm).
_SCALED = re.compile(r"[x×]? ?(10(\^|\*\*|[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]|-\d)|1[eE][-+]?\d|1000 |.*/ ?100)")
_ALSO_LABELS = ("rev", "Np", "Mx")  # in a header, these alone may be a reverse scan, an element or a moment
_MAX_DECADES = 150  # of a unit's size in SI, so that the ratio of two is still a float


class Unit(NamedTuple):
    """A value v in this unit is `factor * v + offset` in SI base units."""

    symbols: Dimension  # as written, such as km/h; for °C its step, K, in which constants are stated
    dimension: Dimension  # physical, such as length/time
    factor: float = 1.0
    offset: float = 0.0
    marks: Dimension = DIMENSIONLESS  # what the dimension leaves out, such as cycles: see `vocabulary.MARKS`

    @property
    def is_angle(self) -> bool:
        return not self.dimension and self.marks == Dimension({RADIAN: 1})

    def __str__(self) -> str:
        return next((name for name, (_, zero) in SCALES.items() if zero == self.offset), str(self.symbols))


def unit_product(units: Sequence[Unit], powers: Sequence[Exponent]) -> Unit:
    """In it, a degree is a difference."""
    return Unit(
        product((unit.symbols for unit in units), powers),
        product((unit.dimension for unit in units), powers),
        math.prod(unit.factor ** float(power) for unit, power in zip(units, powers, strict=True)),
    )


def unknown_unit(column: str | None) -> Unit:
    """A dimension of its own, written as [x]."""
    return Unit(own := Dimension({f"[{column}]": 1}), own)


def means_unknown(text: str) -> bool:
    """Whether the text is `?` or says "arbitrary units"."""
    return bool(_UNKNOWN.fullmatch(text.strip()))


@lru_cache(maxsize=1024)
def parse_unit(text: str) -> Unit:
    """Read unit text as a scientist means it; docs/units.md lists the spellings."""
    if means_unknown(text):
        raise LawsmithError(f"{text!r} stands for an unknown unit, and a definite one is needed here")
    written = parse_symbols(text, symbols_of).exponents
    symbols, dimension, factor, offset = DIMENSIONLESS, DIMENSIONLESS, 1.0, 0.0
    marks = DIMENSIONLESS
    for symbol, power in written.items():
        base, size, symbol_marks = _meaning(symbol)
        if abs(math.log10(size) * power) + abs(math.log10(factor)) > _MAX_DECADES:
            raise LawsmithError(f"the unit {text!r} is too large or too small to compute with")
        step, zero = SCALES.get(symbol, (symbol, 0.0))
        if written == {symbol: 1}:  # in a product, such as J/(kg·°C), a degree is a difference
            offset = zero
        symbols *= Dimension({step: power})
        dimension *= base**power
        factor *= size ** float(power)
        marks *= symbol_marks**power
    return Unit(symbols, dimension, factor, offset, marks)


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
        if (rare and not rare_in_ratio) or (scale and not _SCALED.match(text)) or text in _ALSO_LABELS:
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
    if unit.marks == Dimension({REVOLUTION: 1}) and si == "1/s":
        return f"{unit} = {unit.factor:.6g} rad/s, or {unit.factor / math.tau:.6g} Hz"
    if math.isclose(unit.factor, 1):
        if not si:
            return f"{unit}, a pure number" if unit.symbols else "a pure number"
        return si if si == str(unit) else f"{unit} = {si}"
    return f"{unit} = {unit.factor:.6g} {si}".rstrip()


def symbols_of(word: str) -> Dimension:
    """The symbols whose product one word stands for."""
    if word.lower() in _PURE_NUMBER:
        return DIMENSIONLESS
    return Dimension(dict.fromkeys(common_symbols(word) or [word], 1))


@lru_cache(maxsize=1024)
def _meaning(symbol: str) -> tuple[Dimension, float, Dimension]:
    """A symbol's dimension, its size in SI and its marks."""
    if symbol in BASES or symbol.startswith("["):
        return Dimension({BASES.get(symbol, symbol.strip("[]")): 1}), 1.0, DIMENSIONLESS
    if symbol[0].isdecimal():
        return DIMENSIONLESS, float(symbol), DIMENSIONLESS
    if symbol in definitions():
        unit = parse_unit(definitions()[symbol])
        return unit.dimension, unit.factor, unit.marks * Dimension(dict.fromkeys(MARKS.get(symbol, ()), 1))
    parts, powers = zip(*rare_definition(symbol), strict=True)
    dimensions, sizes, marks = zip(*map(_meaning, parts), strict=True)
    size = math.prod(size ** float(power) for size, power in zip(sizes, powers, strict=True))
    return product(dimensions, powers), size, product(marks, powers)
