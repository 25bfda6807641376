"""One coherent system of units for a table, chosen from the table's own."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lawsmith.dimensions.groups import Span
from lawsmith.dimensions.units import Unit, parse_unit
from lawsmith.errors import LawsmithError, unknown


class Conversion(NamedTuple):
    """coherent value = factor * value + offset"""

    factor: float = 1.0
    offset: float = 0.0


def column_units(
    columns: Sequence[str], units: Mapping[str, str | None] | None, natural: bool = False
) -> list[Unit | None]:
    """Each column's unit, None where it is unknown. The key `*` covers the columns not named."""
    if not isinstance(units, Mapping | None):
        raise LawsmithError("units must map column names to unit text, as in {'v': 'km/h'}")
    texts = {str(name): text for name, text in (units or {}).items()}
    for name in texts:
        if name != "*" and name not in columns:
            raise unknown("column in units", name, columns)
    chosen = (texts.get(name, texts.get("*")) for name in columns)
    return [None if text is None else parse_unit(str(text)) for text in chosen]


def coherent(units: Sequence[Unit | None]) -> list[Conversion]:
    """Conversions after which no law needs a conversion factor.

    The first columns of independent dimension keep their units. So a table in GeV, or in au and
    days, is not converted at all, and a factor shows only where units really clash.
    """
    known = [unit for unit in units if unit]
    span = Span([unit.dimension for unit in known])

    def convert(unit: Unit) -> Conversion:
        powers = span.powers(unit.dimension) or []
        own = math.prod(other.factor ** float(power) for other, power in zip(known, powers, strict=True))
        factor = unit.factor / own
        return Conversion(1.0 if abs(factor - 1) < 1e-13 else factor, unit.offset / own)

    return [convert(unit) if unit else Conversion() for unit in units]
