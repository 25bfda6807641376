"""Applying a result to new rows, whose units may differ from those that it was fitted in."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.dimensions.carried import recorded, split_quantity
from lawsmith.dimensions.units import parse_unit
from lawsmith.errors import LawsmithError


def bar_factor(name: str, unit: str, target: str, wanted: str) -> float:
    """What takes error bars to the target's unit. They are differences, so no offset applies."""
    if parse_unit(unit).dimension != parse_unit(wanted).dimension:
        raise LawsmithError(f"the error bars {name!r} are in {unit}, but {target!r} is in {wanted}")
    return parse_unit(unit).factor / parse_unit(wanted).factor


def plain_columns(columns: Mapping[str, Any], table: Any, fitted: Mapping[str, str]) -> list[Floats]:
    """As arrays, heeding the units of Pint quantities and those that `read_table` left on the table."""
    units, arrays = recorded(table, "units", dict), {}
    for name, column in columns.items():
        magnitude, unit = split_quantity(column)
        arrays[name] = np.asarray(magnitude)
        if unit is not None:
            units[name] = unit
    return list(in_fitted_units(arrays, units, fitted)[0].values())


def in_fitted_units(
    columns: Mapping[str, Floats], units: Mapping[str, str], fitted: Mapping[str, str]
) -> tuple[dict[str, Floats], list[str]]:
    """The columns, and a note on each conversion. A column with no stated unit is taken as it is."""
    converted, notes = dict(columns), []
    for name, column in columns.items():
        if name not in units or name not in fitted or units[name] == fitted[name]:
            continue
        have, want = parse_unit(units[name]), parse_unit(fitted[name])
        if have.dimension != want.dimension:
            raise LawsmithError(
                f"column {name!r} is in {units[name]}, but the model takes it in {fitted[name]}"
            )
        if (have.factor, have.offset) != (want.factor, want.offset):
            converted[name] = column * (have.factor / want.factor) + (have.offset - want.offset) / want.factor
            notes.append(f"{name} was converted from {units[name]} to {fitted[name]}, as the model takes it.")
    return converted, notes
