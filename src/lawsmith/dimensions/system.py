"""One coherent system of units for a table, chosen from the table's own."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lawsmith.dimensions.groups import Span
from lawsmith.dimensions.units import Unit, means_unknown, parse_unit
from lawsmith.dimensions.vector import Dimension
from lawsmith.errors import LawsmithError, unknown

_ROUNDING = 1e-13  # a factor so near to 1 is 1


class Conversion(NamedTuple):
    """coherent value = factor * value + offset"""

    factor: float = 1.0
    offset: float = 0.0


def column_units(
    columns: Sequence[str], units: Mapping[str, str | None] | None, natural: bool = False
) -> list[Unit | None]:
    """Each column's unit, None where it is unknown. The key `*` covers the columns not named.

    With `natural`, c = ħ = 1: mass, length and time become powers of energy.
    """
    if not isinstance(units, Mapping | None):
        raise LawsmithError("units must map column names to unit text, as in {'v': 'km/h'}")
    texts = {str(name): text for name, text in (units or {}).items()}
    for name in texts:
        if name != "*" and name not in columns:
            raise unknown("column in units", name, columns)
    chosen = (texts.get(name, texts.get("*")) for name in columns)
    read = [None if text is None or means_unknown(str(text)) else parse_unit(str(text)) for text in chosen]
    return [unit and _natural(unit) for unit in read] if natural else read


def _natural(unit: Unit) -> Unit:
    c, hbar = parse_unit("c").factor, parse_unit("ħ").factor
    rest = dict(unit.dimension.exponents)
    mass, length, time = (rest.pop(base, 0) for base in ("mass", "length", "time"))
    # A kilogram is c² joules, a metre 1/(ħc) per joule, and a second 1/ħ per joule.
    try:
        factor = unit.factor * c ** float(2 * mass - length) * hbar ** float(-length - time)
    except OverflowError:
        factor = math.inf
    if not 0 < factor < math.inf:
        raise LawsmithError(f"the unit {str(unit)!r} is too large or too small in natural units")
    symbols = {symbol: power for symbol, power in unit.symbols.exponents.items() if symbol not in ("c", "ħ")}
    return Unit(Dimension(symbols), Dimension({"energy": mass - length - time} | rest), factor, unit.offset)


def coherent(units: Sequence[Unit | None]) -> list[Conversion]:
    """Conversions after which no law needs a conversion factor.

    The first columns of independent dimension keep their units. So a table in GeV, or in au and
    days, is not converted at all, and a factor shows only where units really clash.
    """
    known = [unit for unit in units if unit]
    if all(unit.factor == 1 and not unit.offset for unit in known):
        return [Conversion()] * len(units)
    span = Span([unit.dimension for unit in known])

    def convert(unit: Unit) -> Conversion:
        powers = span.powers(unit.dimension) or []
        own = math.prod(other.factor ** float(power) for other, power in zip(known, powers, strict=True))
        factor = unit.factor / own
        return Conversion(1.0 if abs(factor - 1) < _ROUNDING else factor, unit.offset / own)

    return [convert(unit) if unit else Conversion() for unit in units]
