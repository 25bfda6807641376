"""What both jobs do before a search: known constants, units, and the space of formulas."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.dimensions.carried import split_quantity
from lawsmith.dimensions.system import column_units
from lawsmith.dimensions.units import parse_unit
from lawsmith.engine.settings import Settings
from lawsmith.errors import LawsmithError
from lawsmith.expressions.tree import Node, substitute, var, variables
from lawsmith.model.space import Space
from lawsmith.results.equation import Equation
from lawsmith.results.frame import Frame
from lawsmith.results.nature import look_up
from lawsmith.tables import Table, split_list
from lawsmith.tables.names import numbers_rows, split_header

_VALUE_AND_UNIT = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*\*?(.*)", re.DOTALL)


class Progress(NamedTuple):
    """Sent after each round. The callables do work, so call them sparingly."""

    share: float  # of the budget, spent
    summary: Callable[[], str]  # the best so far, in a line
    result: Callable[[], Any]  # all of it so far, fit to be saved


Watcher = Callable[[Progress], None]


def frame_of(
    table: Table, inputs: Sequence[str], target: str | None, settings: Settings
) -> tuple[Frame, Floats]:
    """The frame, and the inputs as (columns, rows) in the user's units, with known constants last."""
    known = known_constants(settings.known)
    if clash := [name for name in known if name in table.names]:
        raise LawsmithError(f"{clash[0]!r} is both a column and a known constant")
    names = [*inputs, *known]
    texts = table.units | {name: unit for name, (_, unit) in known.items()}
    every = [*names, *([] if target is None else [target])]
    units = column_units(
        every, {name: texts[name] for name in every if name in texts}, settings.natural_units
    )
    values = {name: value for name, (value, _) in known.items()}
    frame = Frame(
        tuple(names),
        tuple(units[: len(names)]),
        target,
        None if target is None else units[-1],
        values,
        {name: table.units[name] for name in every if name in table.units},
    )
    places = [table.names.index(name) for name in inputs]
    X = table.values[: len(places)] if places == list(range(len(places))) else table.values[places]
    return frame, np.vstack([X, np.outer(list(values.values()), np.ones(X.shape[1]))]) if known else X


def space_of(frame: Frame, X: Floats, settings: Settings) -> Space:
    """X is in coherent units."""
    target = frame.target_unit and frame.target_unit.dimension
    known = frozenset(index for index, name in enumerate(frame.names) if name in frame.known)
    unit_constants = settings.constants == "auto"
    # A header such as `dose (mg)` says what its stem says.
    names = tuple(split_header(name).stem for name in (*frame.names, frame.target or ""))
    units = [*enumerate(frame.units), (-1, frame.target_unit)]
    angles = frozenset(index for index, unit in units if unit and unit.is_angle)
    counters = frozenset(index for index, name in enumerate(frame.names) if numbers_rows(name, X[index]))
    return Space(
        frame.dimensions,
        target,
        settings.language,
        unit_constants,
        never_negative(X),
        known,
        names=names,
        angles=angles,
        counters=counters,
    )


def never_negative(X: Floats) -> frozenset[int]:
    return frozenset(np.flatnonzero(X.min(axis=1) >= 0).tolist())


def over_columns(earlier: Equation, frame: Frame, role: str) -> Node:
    """An earlier result's tree, over the frame's columns of the same names."""
    for index in variables(earlier.tree):
        if earlier.names[index] not in frame.names:
            raise LawsmithError(f"the earlier model uses {earlier.names[index]!r}, which is not {role} now")
    places = {name: var(index) for index, name in enumerate(frame.names)}
    return substitute(earlier.tree, [places.get(name, var(0)) for name in earlier.names])


def listed(given: Any) -> list[Any]:
    """A setting that takes none, one or several."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]


def known_constants(known: Mapping[str, Any] | Sequence[str] | None) -> dict[str, tuple[float, str]]:
    """Each is text such as `1.5 m`, a number, a (value, unit) pair, a Pint quantity, or None for nature's."""
    if not isinstance(known, Mapping):
        known = dict.fromkeys(split_list(known) if isinstance(known, str) else listed(known))
    return {str(name): _value_and_unit(str(name), given) for name, given in known.items()}


def _value_and_unit(name: str, given: Any) -> tuple[float, str]:
    if given is None or (isinstance(given, str) and not given.strip()):
        return look_up(name)
    if isinstance(given, str):
        given = match.groups() if (match := _VALUE_AND_UNIT.fullmatch(given)) else None
    elif hasattr(given, "magnitude"):
        given = split_quantity(given)
    try:
        value, unit = given if isinstance(given, tuple | list) else (given, "")
        value, unit = float(value), str(unit).strip() or "1"
        if math.isfinite(value) and (value or parse_unit(unit).offset):  # 0 °C is no zero
            return value, unit
    except (TypeError, ValueError):
        pass
    raise LawsmithError(
        f"the known constant {name!r} needs a nonzero number and its unit, such as '9.81 m/s**2'"
    )
