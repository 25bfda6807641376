"""A family that was fitted in coherent units, over the user's own columns."""

from collections.abc import Iterator, Mapping
from itertools import product

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.catalogue.curves import CONSTANT, PLACES, Kind
from lawsmith.catalogue.family import OFFSET_TERM, Family, Part, Role
from lawsmith.catalogue.fitting import Trial
from lawsmith.catalogue.starts import Axis
from lawsmith.expressions.numbers import tidied
from lawsmith.expressions.tree import call, num, substitute, var, variables
from lawsmith.expressions.values import values
from lawsmith.results.frame import Frame

_LENGTHS = (Kind.SCALE, Kind.BARRIER, Kind.WIDTH, Kind.PERIOD)


def in_users_units(X: Floats, frame: Frame) -> Floats:
    factors, offsets = np.array(frame.conversions[:-1]).T[:, :, None]
    return (X - offsets) / factors


def rescaled(found: Trial, X: Floats, frame: Frame) -> Iterator[Trial]:
    """The family over the user's columns, whose constants take up the factors.

    The zero of a scale such as °C is written out only where they cannot take it up.
    """
    family, target = found.family, frame.conversions[-1]
    has_zero = [any(frame.conversions[i].offset for i in variables(part.operand)) for part in family.parts]
    choices = [(False, True)[: 1 + flag] for flag in [*has_zero, bool(target.offset)]]
    for *absolute, is_target_absolute in sorted(product(*choices), key=sum):
        entries = [
            _converted(part, known, X, frame, is_absolute)
            for part, known, is_absolute in zip(family.parts, found.values, absolute, strict=True)
        ]
        if is_target_absolute:
            zero = OFFSET_TERM.with_exact("y0", -tidied(target.offset / target.factor))
            entries.insert(0, (zero._replace(role=Role.OFFSET), {}))
        parts, known = zip(*entries, strict=True)
        yield Trial(Family(parts), known)


def _converted(
    part: Part, known: Mapping[str, float], X: Floats, frame: Frame, is_absolute: bool
) -> tuple[Part, Mapping[str, float]]:
    """With its inner constants in the user's units. The linear ones, and a phase, are left to be fitted."""
    if part.curve == CONSTANT:
        return part, {}
    inputs, target = frame.conversions[:-1], frame.conversions[-1]
    probe = np.outer(np.arange(1.0, len(inputs) + 1), np.ones(2))  # unequal, so that no difference is zero
    probe[:, 0] *= np.array([conversion.factor for conversion in inputs])
    factor = float(np.divide(*values(part.operand, probe, 2)))
    offset = inputs[int(part.operand.value)].offset if part.operand.op == "var" and not is_absolute else 0.0
    columns = [
        call("add", var(i), num(tidied(conversion.offset / conversion.factor)))
        if is_absolute and conversion.offset
        else var(i)
        for i, conversion in enumerate(inputs)
    ]
    operand, kinds, inner = substitute(part.operand, columns), part.curve.kinds, {}
    for symbol, value in known.items():
        if kinds[symbol] in PLACES:
            inner[symbol] = (value - offset) / factor
        elif kinds[symbol] not in (Kind.LINEAR, Kind.PHASE):
            inner[symbol] = value * factor ** ((kinds[symbol] is Kind.RATE) - (kinds[symbol] in _LENGTHS))
    exact = tuple(
        (symbol, tidied(value / target.factor) if kinds[symbol] is Kind.LINEAR else value)
        for symbol, value in part.exact
    )
    origin = Axis(values(operand, X, X.shape[1])).origin_for(part.curve)
    return part._replace(operand=operand, origin=origin, exact=exact), inner
