"""Every curve of the catalogue is fitted with no starting values, at any scale and origin."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.special import erf

from lawsmith.catalogue.curves import ANGULAR_CURVES, CURVES, PLACES, Kind, Use
from lawsmith.catalogue.family import OFFSET_TERM, Family, Part
from lawsmith.catalogue.fitting import Fitter, Trial
from lawsmith.expressions.tree import var

FUNCTIONS = {name: getattr(np, name) for name in ("exp", "log", "sqrt", "sin", "sinh", "cosh", "tanh", "pi")}
FUNCTIONS |= {"erf": erf, "atan": np.arctan}


def simulated(curve, has_offset, rng):
    """Rows that show the curve's shape, with x and y in odd units, and 1% noise."""
    kinds, count = set(curve.kinds.values()), int(rng.choice([14, 30, 100]))
    unit = 10 ** rng.uniform(-9, 9)
    is_free = Use.SHIFT in curve.use or (kinds & {*PLACES} and not kinds & {Kind.SCALE, Kind.BARRIER})
    origin = rng.choice([0, -0.5, 3, -40, 2e3, 1e7]) if is_free else rng.choice([0, 0, 0.3])
    if Kind.BARRIER in kinds:
        origin = rng.choice([0.3, 3, 8])
    if curve.name in ("half Gaussian", "titration curve"):
        origin = 0
    u = np.linspace(0.02, 1, count) if rng.random() < 0.5 else np.sort(rng.uniform(0.02, 1, count))
    x = (origin + u) * unit

    def between(low, high):
        return np.exp(rng.uniform(np.log(low), np.log(high)))

    draws = {
        Kind.RATE: lambda: between(1, 8) / unit,
        Kind.SCALE: lambda: (origin + between(0.1, 0.6)) * unit,
        Kind.BARRIER: lambda: between(1, 5) * (0.3 if Kind.BELOW in kinds else origin + origin**2) * unit,
        Kind.PLACE: lambda: (origin + rng.uniform(0.25, 0.75)) * unit,
        Kind.CENTRE: lambda: (origin + rng.uniform(0.25, 0.75)) * unit,
        Kind.BELOW: lambda: (origin - between(0.02, 0.5)) * unit,
        Kind.ABOVE: lambda: (origin + 1 + between(0.02, 0.5)) * unit,
        Kind.WIDTH: lambda: between(1.2 / count, 0.2) * unit,
        Kind.PERIOD: lambda: between(5 / count, 1) * unit,
        Kind.PHASE: lambda: rng.uniform(-3, 3),
        Kind.EXPONENT: lambda: rng.choice([-1, 1]) * between(0.3, 3),
        Kind.SHAPE: lambda: between(0.6, 4),
        Kind.RATIO: lambda: between(0.2, 0.8),
    }
    inner = {symbol: draws[kind]() for symbol, kind in curve.kinds.items() if kind is not Kind.LINEAR}
    if curve.name == "reciprocal logarithm":  # its pole must lie outside the rows
        inner["x_s"] = x[0] * between(0.01, 0.7)
    at = x - origin * unit if Use.SHIFT in curve.use else x
    y, sign = has_offset * rng.normal(0, 2), rng.choice([-1, 1])
    for symbol in curve.linear:
        linear = {other: float(other == symbol) for other in curve.linear}
        term = eval(curve.formula, {"x": at, **FUNCTIONS, **inner, **linear})
        sign = sign if Kind.CENTRE in kinds else rng.choice([-1, 1])  # a peak's parts point the same way
        y = y + term / np.abs(term).max() * sign * between(0.5, 2)
    y = y * 10 ** rng.uniform(-12, 12)
    return x, y, y + rng.normal(0, 0.01 * np.ptp(y), count)


def reaches_the_truth(curve, seed):
    """Whether the fit is at least as close to the rows as the curve that made them."""
    rng = np.random.default_rng([seed, *curve.name.encode()])
    has_offset = Use.OFFSET in curve.use and seed % 2
    x, truth, y = simulated(curve, has_offset, rng)
    fitter = Fitter(x[None], y, np.full(len(y), 1 / np.ptp(y)))
    part = Part(curve, var(0), origin=fitter.axis(var(0)).origin_for(curve))
    family = Family((*[OFFSET_TERM] * has_offset, part))
    with np.errstate(all="ignore"):
        fits = fitter.fit([Trial(family, ({},) * len(family.parts))])
    return bool(fits) and fits[0].error <= 1.001 * np.sum(np.square((y - truth) / np.ptp(y)))


@pytest.mark.parametrize("curve", CURVES, ids=lambda curve: curve.name)
def test_a_curve_needs_no_starting_values(curve):
    """A few tables have no fit: noise takes a weak constant out of its range, such as a rate below 0."""
    assert sum(reaches_the_truth(curve, seed) for seed in range(20)) >= 17


def quantities(curve):
    uses = (Use.TIME, Use.DOSE, Use.TEMPERATURE, Use.SPECTRUM, Use.ANGLE)
    return ", ".join(use.name.lower() for use in uses if use in curve.use)


def test_the_manual_lists_every_curve():
    page = (Path(__file__).parents[2] / "docs" / "catalogue.md").read_text(encoding="utf-8")
    listed = re.findall(
        r"^\| (.+?) \| `(.+?)` \| ([\d.]+) \| (yes)? ?\| ([a-z, ]*?) ?\|$", page, re.MULTILINE
    )
    assert [
        (name, form, float(bits), bool(offset), made_for) for name, form, bits, offset, made_for in listed
    ] == [
        (curve.name, curve.formula, curve.bits, Use.OFFSET in curve.use, quantities(curve))
        for curve in (*CURVES, *ANGULAR_CURVES)
    ]
