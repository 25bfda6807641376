"""The price of a curve of the catalogue in this table: what its columns are, and how they were laid out."""

import math
import re

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.catalogue.curves import (
    ANGLE,
    DOSE,
    LINE,
    PROPORTION,
    QUADRATIC,
    SHIFT,
    SPECTRUM,
    TEMPERATURE,
    TIME,
    Curve,
    Kind,
    Use,
)
from lawsmith.catalogue.family import Family, Part
from lawsmith.dimensions.units import parse_unit
from lawsmith.expressions.tree import Node
from lawsmith.model.evidence import is_logarithmic
from lawsmith.model.space import Space

_UNSEEN_BITS, _FLANK = 3.0, 0.15  # and the least share of the settings on each side of a peak
_RISE = 4.0  # widths, over which a sigmoid or a peak does most of its rising
_UNTESTED_BITS = 3.0
_POLYNOMIALS = (PROPORTION, LINE, QUADRATIC)
_ZERO_ERROR_BITS = -1.5  # an exact power of a reading with a zero error is far commoner than a fitted one
_SLIGHT_SHIFT = 0.25  # of a typical reading: more is no zero error
_EXACT_SHAPE_BITS = 3.0  # a Hill coefficient or shape exponent is empirical, and seldom a round number
_USUAL_BITS, _UNUSUAL_BITS = -2.0, 2.5  # against the quantity that a curve is made for, and against another
_WRONG_AXIS_BITS, _WIDE = 3.0, 20.0  # see `_axis_bits`; and the ratio that such a column spans
# Each quantity's unit, and the names that it goes by.
_QUANTITIES = {
    TIME: ("s", r"t|(?i:(time|age|year|month|week|day|hour|minute|second)s?(_.*)?)"),
    TEMPERATURE: ("K", r"(?i:temp(erature)?(_.*)?)"),
    DOSE: ("mol/m**3", r"(?i:(.*_)?(dose|conc|concentration|substrate|ligand)(_.*)?)"),
}


def curve_bits(space: Space, X: Floats, family: Family, tree: Node) -> float:
    """X is the rows, as (columns, rows), and `tree` is the family with its fitted constants."""
    bits = family.bits
    for part, values in zip(family.parts, family.values_in(tree), strict=True):
        if part.operand.op != "var":
            continue
        column = int(part.operand.value)
        x, quantity = X[column], quantity_of(space, column)
        bits += _quantity_bits(part.curve, quantity) if quantity else 0.0
        if "x_0" in values and "n" in part.fixed:
            bits += _ZERO_ERROR_BITS * (abs(values["x_0"]) < _SLIGHT_SHIFT * np.median(np.abs(x)))
        bits += _EXACT_SHAPE_BITS * sum(part.curve.kinds[symbol] is Kind.SHAPE for symbol, _ in part.exact)
        if quantity != TIME:  # a decay is often sampled at doubling times
            bits += _axis_bits(part, x)
        bits += _UNTESTED_BITS * _is_untested(family, part, x)
        for symbol, value in values.items():
            if _is_unseen(symbol, kind := part.curve.kinds[symbol], value, x - part.origin):
                # So narrow a rise is a jump, whose place has no slope, and must be paid for here.
                bits += _UNSEEN_BITS + math.log2(len(x)) * (kind is Kind.WIDTH)
    return bits


def quantity_of(space: Space, column: int) -> Use | None:
    """By its unit, or else by its name."""
    if column in space.angles:
        return ANGLE
    name = space.names[column] if space.names else ""
    by_unit = (
        use
        for use, (unit, _) in _QUANTITIES.items()
        if space.dimensions[column] == parse_unit(unit).dimension
    )
    by_name = (use for use, (_, pattern) in _QUANTITIES.items() if re.fullmatch(pattern, name))
    return next(by_unit, None) or next(by_name, None)


def _quantity_bits(curve: Curve, quantity: Use) -> float:
    """A curve that is made for no quantity serves any; but of those, only a polynomial serves an angle."""
    if quantity in curve.use:
        return _USUAL_BITS
    is_for_another = curve.use & (TIME | TEMPERATURE | DOSE | SPECTRUM)
    return _UNUSUAL_BITS if is_for_another or (quantity == ANGLE and curve not in _POLYNOMIALS) else 0.0


def _axis_bits(part: Part, x: Floats) -> float:
    """In a column that is spread evenly over decades, ratios matter. A curve in differences is unlikely."""
    is_in_differences = SHIFT in part.curve.use or not {Kind.PLACE, Kind.CENTRE}.isdisjoint(
        part.curve.kinds.values()
    )
    if not is_in_differences or "a" in part.fixed or x.min() < 0:
        return 0.0
    settings = np.unique(x[x > 0])
    return _WRONG_AXIS_BITS * bool(settings[-1] > _WIDE * settings[0] and is_logarithmic(settings))


def _is_untested(family: Family, part: Part, x: Floats) -> bool:
    """A curve that would pass through any values at so few settings. Such designs are for polynomials."""
    if part.curve in _POLYNOMIALS or family.is_monomial:
        return False
    return len(np.unique(x)) <= len(part.curve.symbols) + (
        family.has_offset and "a" not in part.curve.symbols
    )


def _is_unseen(symbol: str, kind: Kind, value: float, x: Floats) -> bool:
    """A peak with one flank, a midpoint beyond the rows, or a rise that fits between two of them.

    A part of such a curve can pass for any other.
    """
    if kind in (Kind.WIDTH, Kind.RATE):
        gap = np.diff(np.unique(x)).min(initial=np.inf)
        return bool(_RISE * abs(value) < gap if kind is Kind.WIDTH else abs(value) * gap > _RISE)
    if kind is Kind.CENTRE or symbol == "x_peak":
        low, high = np.quantile(np.unique(x), [_FLANK, 1 - _FLANK])
        return not low < value < high
    return bool(
        value > abs(x).max() if kind is Kind.SCALE else kind is Kind.PLACE and not x.min() < value < x.max()
    )
