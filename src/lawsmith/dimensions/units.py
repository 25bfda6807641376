"""Unit text, read through Pint. No other module knows Pint."""

from fractions import Fraction
from functools import cache, lru_cache
from typing import Any, NamedTuple

from lawsmith.dimensions.vector import Dimension
from lawsmith.errors import LawsmithError


class Unit(NamedTuple):
    """A value v in this unit is `factor * v + offset` in SI base units."""

    symbols: Dimension  # as written, such as km/h
    dimension: Dimension  # physical, such as length/time
    factor: float = 1.0
    offset: float = 0.0

    def __str__(self) -> str:
        return str(self.symbols)


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


@lru_cache(maxsize=1024)
def parse_unit(text: str) -> Unit:
    registry = _registry()
    try:
        unit = registry.parse_units("" if text == "1" else text)
    except Exception:  # Pint raises many kinds
        raise LawsmithError(f"unknown unit {text!r}") from None
    zero, one = (registry.Quantity(value, unit).to_base_units().magnitude for value in (0.0, 1.0))
    symbols = {registry.get_symbol(name): _fraction(power) for name, power in unit._units.items()}
    bases = {base.strip("[]"): _fraction(power) for base, power in unit.dimensionality.items()}
    return Unit(Dimension(symbols), Dimension(bases), one - zero, zero)


def _fraction(power: float) -> Fraction:
    return Fraction(power).limit_denominator(1000)
