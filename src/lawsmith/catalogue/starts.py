"""Starting values that work at any scale and origin.

Linear constants are found by projection. The others are tried on a grid, whose points come from the rows.
"""

import math
from collections.abc import Mapping
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.catalogue.curves import EXPONENTIAL, PLACES, SCALING_FORM, Curve, Kind, Use
from lawsmith.catalogue.family import OFFSET_TERM, Family, Part, Role, Values
from lawsmith.expressions.links import LINKS, Link
from lawsmith.expressions.operators import OPERATORS
from lawsmith.expressions.tree import Node
from lawsmith.expressions.values import values as tree_values

_FAR = 5.0  # spans from zero, past which a curve that has no origin of its own is given one
_STEPS = 12  # along a grid of lengths
_MOST_POINTS = 400  # of one curve's grid; a larger one is thinned at random
_FREQUENCIES_A_CYCLE, _PERIODS = 4, 4  # in the periodogram, and how many of its peaks are tried
_UNEVEN_SETTINGS, _CLOSE_SHARE = 15, 0.1  # the fewest that can fix a quick wave; and of the gaps
_MOST_DENSITY = 12  # even settings for each real one; still closer pairs are mostly repeats of one setting
_PERIODOGRAM_CELLS = 50_000  # settings, times the even ones that they stand for
_RUNAWAY = 100.0  # times a grid's end: a constant beyond has turned its curve into a simpler one
_MARGIN = 0.05  # of the span, that a centre may lie outside the rows
_BESIDE = 1e-6  # of the span: a centre starts off any row, where sin(u)/u would be undefined
_DEPENDENT = 1e-11  # of a basis function's length, that the others must leave
_HEIGHTS = (1.01, 1.1, 1.6, 4.0)  # of an outer curve, as multiples of the largest value
_FIXED_GRIDS = {
    Kind.PHASE: np.arange(4) * math.pi / 4,
    Kind.EXPONENT: np.array([-4, -2, -1.2, -0.6, -0.2, 0.2, 0.6, 1.2, 2, 4]),
    Kind.SHAPE: np.array([0.4, 0.8, 1.5, 3, 7]),
    Kind.RATIO: np.array([0.03, 0.1, 0.3, 0.8, 2]),
}


def even_settings(levels: Floats) -> int:
    """How many even settings would show as quick a wave as these distinct, sorted ones do.

    Uneven settings have no one Nyquist limit: their close pairs show what lies between the others.
    """
    if (count := len(levels)) < _UNEVEN_SETTINGS or not np.isfinite(levels).all():
        return count
    close = np.sort(np.diff(levels))[int(_CLOSE_SHARE * count)]
    return max(round(min(np.ptp(levels) / close, _MOST_DENSITY * count, _PERIODOGRAM_CELLS / count)), count)


class Axis:
    """An operand's values on the rows, and the grids that they suggest."""

    def __init__(self, x: Floats) -> None:
        self.x, self.levels = x, np.unique(x)
        self.low, self.high = float(self.levels[0]), float(self.levels[-1])
        self.span = self.high - self.low

    def origin_for(self, curve: Curve) -> float:
        """A round number at the first row, if the rows are far from zero, as years are."""
        if Use.SHIFT not in curve.use or not 0 < _FAR * self.span < max(self.low, -self.high):
            return 0.0
        place = math.floor(math.log10(self.span / 4))
        return round(math.floor(self.low / 10.0**place + 1e-9) * 10.0**place, -place)

    @cached_property
    def grids(self) -> dict[Kind, Floats]:
        """A kind that these rows do not admit has none."""
        levels, span = self.levels, self.span
        quantiles = np.interp(np.linspace(0, len(levels) - 1, _STEPS - 2), np.arange(len(levels)), levels)
        finest = min(max(float(np.diff(levels)[: 1 + len(levels) // 4].mean()), 1e-6 * span), span / 10)
        margins = span * np.geomspace(0.003, 30, 7)
        grids = _FIXED_GRIDS | {
            Kind.RATE: 1 / np.geomspace(finest, 8 * span, _STEPS),
            Kind.WIDTH: np.geomspace(finest / 2, span, 7),
            Kind.PLACE: np.append(quantiles, [self.low - span / 3, self.high + span / 3]),
            Kind.CENTRE: quantiles,
            Kind.BELOW: self.low - margins,
            Kind.ABOVE: self.high + margins,
        }
        sizes = np.abs(levels[levels != 0])
        grids[Kind.SCALE] = np.append(np.geomspace(sizes.min() / 8, 8 * sizes.max(), 8), abs(quantiles[1::2]))
        if self.low > 0:
            grids[Kind.BARRIER] = np.geomspace(0.1, 100, 9) / (1 / self.low - 1 / self.high)
        return grids

    def admits(self, curve: Curve) -> bool:
        """A scale is a positive value of x. Only scaling forms, which may be even or odd, go below zero."""
        if self.low < 0 and Kind.SCALE in curve.kinds.values() and curve.name != SCALING_FORM:
            return False
        return self.span > 0 and all(
            kind in self.grids or kind in (Kind.LINEAR, Kind.PERIOD) for kind in curve.kinds.values()
        )

    def grid(self, kind: Kind, unexplained: Floats) -> Floats:
        """Narrow peaks and quick waves fall between any fixed points, so they are sought in the residuals."""
        if kind is Kind.PERIOD:
            frequencies, waves = self._waves
            power = np.pad(np.abs(waves @ unexplained.astype(np.float32)), 1)
            peaks = np.flatnonzero((power[1:-1] >= power[:-2]) & (power[1:-1] >= power[2:]))
            strongest = peaks[np.argsort(-power[peaks + 1], kind="stable")[:_PERIODS]]
            periods = 1 / frequencies[strongest]  # the first may be a harmonic
            return np.concatenate([periods, 2 * periods[:1], [self.span, 2 * self.span]])
        if kind in (Kind.PLACE, Kind.CENTRE):
            places = np.append(self.grids[kind], self.x[[unexplained.argmin(), unexplained.argmax()]])
            return places + _BESIDE * self.span
        return self.grids[kind]

    def is_plausible(self, kind: Kind, value: float) -> bool:
        if kind in (Kind.LINEAR, Kind.PHASE):
            return math.isfinite(value)
        if kind in PLACES:
            reach = _MARGIN * self.span if kind is Kind.CENTRE else _RUNAWAY * self.span + 2 * abs(self.low)
            least = self.high if kind is Kind.ABOVE else self.low - reach
            return least <= value <= (self.low if kind is Kind.BELOW else self.high + reach)
        if kind is Kind.PERIOD:
            return 0 < value < _RUNAWAY * self.span
        grid = self.grids[kind]
        if kind is Kind.EXPONENT:
            return 1 / _RUNAWAY < abs(value) < _RUNAWAY / 4
        return bool(grid.min() / _RUNAWAY < value < grid.max() * _RUNAWAY)

    @cached_property
    def _waves(self) -> tuple[Floats, Any]:
        most = max(even_settings(self.levels) // 2, 2)
        cycles = np.arange(2, _FREQUENCIES_A_CYCLE * most) / _FREQUENCIES_A_CYCLE
        angles = np.outer(2 * math.pi * cycles, (self.x - self.low) / self.span).astype(np.float32)
        return cycles / self.span, np.cos(angles) + 1j * np.sin(angles)


class Starter:
    """Finds starts for a weighted least-squares problem."""

    def __init__(self, X: Floats, y: Floats, weights: Floats) -> None:
        self.X, self.y, self.weights = X, y, weights
        self.cells = 0  # grid points times rows, so far
        self._axes: dict[Node, Axis] = {}

    def axis(self, operand: Node) -> Axis:
        if operand not in self._axes:
            self._axes[operand] = Axis(tree_values(operand, self.X, len(self.y)))
        return self._axes[operand]

    def starts(self, family: Family, known: Values, count: int = 1) -> list[Values]:
        """The best grid points for the inner constants that `known` lacks, with all the linear ones."""
        if family.outer:
            return self._outer_starts(family.inner, family.outer, known)
        points = self._grid(family, known)
        bases, rest = self._bases(family, points)
        errors = _projection_errors(list(bases.values()), rest)
        self.cells += len(errors) * len(self.y)
        starts = []
        for point in np.argsort(errors)[:count]:
            if not errors[point] < math.inf:
                break
            lines = np.array([_line(basis, point) for basis in bases.values()]).reshape(-1, len(self.y))
            found = dict(zip(bases, _coefficients(lines, _line(rest, point)), strict=True))
            for index, symbol in family.slots:
                if (index, symbol) not in found:
                    value = points[index][symbol]
                    found[index, symbol] = float(value[point, 0]) if np.ndim(value) else value
            starts.append(family.values_of([found[slot] for slot in family.slots]))
        return starts

    def _outer_starts(self, inner: Family, outer: Part, known: Values) -> list[Values]:
        """The inner family's, for the target with the outer curve undone: one for each trial height."""
        given, largest = {**known[-1], **outer.fixed}, float(self.y[np.abs(self.y).argmax()])
        link, own = LINKS[outer.curve.link], known[:-1]
        if "A" in given or not outer.free:
            heights = [given.get("A", 1.0)]
        elif outer.curve == EXPONENTIAL and all(part.role is Role.TERM for part in inner.parts):
            # The height of an exponential is the intercept of its logarithm, so it need not be guessed.
            found = self._undone(link, largest, Family((OFFSET_TERM, *inner.parts)), ({}, *own))
            return [(*values, {"A": largest * float(np.exp(offset["y0"]))}) for offset, *values in found]
        else:
            heights = [share * largest for share in _HEIGHTS]
        return [
            (*values, dict.fromkeys(outer.free, height))
            for height in heights
            for values in self._undone(link, height, inner, own)
        ]

    def _undone(self, link: Link, height: float, inner: Family, known: Values) -> list[Values]:
        shares = self.y / height
        if np.isin(shares, (0, 1)).all():  # outcomes, which no link can be applied to
            shares = (shares + 0.5) / 2
        seen, weights = link.forward(shares), self.weights / link.slope(shares)
        is_defined = np.isfinite(seen * weights)
        linked = Starter(self.X, np.where(is_defined, seen, 0), np.where(is_defined, np.abs(weights), 0))
        linked._axes = self._axes
        starts = linked.starts(inner, known)
        self.cells += linked.cells
        return starts

    def term_sizes(self, family: Family, values: Values) -> list[float]:
        """The largest weighted value of what each linear constant adds."""
        points = [{**numbers, **part.fixed} for part, numbers in zip(family.parts, values, strict=True)]
        bases = self._bases(family, points)[0]
        return [
            float(np.abs(values[index][symbol] * basis).max()) for (index, symbol), basis in bases.items()
        ]

    def _grid(self, family: Family, known: Values) -> list[dict[str, Any]]:
        """Each part's inner constants: a number, or a column of grid points."""
        points: list[dict[str, Any]] = [
            {**values, **part.fixed} for part, values in zip(family.parts, known, strict=True)
        ]
        grids = {}
        for index, symbol in family.slots:
            part = family.parts[index]
            kind = part.curve.kinds[symbol]
            if kind is not Kind.LINEAR and symbol not in points[index]:
                follows_rows = kind in (Kind.PLACE, Kind.CENTRE, Kind.PERIOD)
                unexplained = self._unexplained(family, known, index) if follows_rows else self.y
                grids[index, symbol] = self.axis(part.operand).grid(kind, unexplained)
        table = np.array(list(product(*grids.values())))
        if len(table) > _MOST_POINTS:
            table = np.random.default_rng(0).permutation(table)[:_MOST_POINTS]
        for (index, symbol), column in zip(grids, table.T, strict=True):
            points[index][symbol] = column[:, None]
        return points

    def _unexplained(self, family: Family, known: Values, index: int) -> Floats:
        """What the other parts and a straight line leave of y; for a factor, signed as they are."""
        part = family.parts[index]
        others = [place for place in range(len(known)) if place != index]
        rest = Family(tuple(family.parts[place] for place in others))
        points = [{**known[place], **family.parts[place].fixed} for place in others]
        bases, target = self._bases(rest, points)
        if part.role is Role.FACTOR and bases:
            return self.y * np.sign(list(bases.values())[-1]) * self.weights
        axis = self.axis(part.operand)
        lines = np.nan_to_num([*bases.values(), self.weights, self.weights * (axis.x - axis.low)])
        return target - np.array(_coefficients(lines, target)) @ lines

    def _bases(self, family: Family, points: list[dict[str, Any]]) -> tuple[dict[tuple[int, str], Any], Any]:
        """The weighted function that each linear constant multiplies, and what they have to explain."""
        scale: Any = self.weights
        for part, point in zip(family.parts, points, strict=True):
            if part.role is Role.FACTOR:
                scale = scale * self.shape(part, point)
        bases, rest = {}, self.y * self.weights
        for index, (part, point) in enumerate(zip(family.parts, points, strict=True)):
            if part.role is Role.FACTOR:
                continue
            fixed, zeros = part.fixed, dict.fromkeys(part.curve.linear, 0.0)
            for symbol in part.curve.linear:
                if fixed.get(symbol) == 0:
                    continue
                basis = self.shape(part, {**point, **zeros, symbol: 1.0})
                basis = basis * (scale if part.role is Role.TERM else self.weights)
                if symbol in fixed:
                    rest = rest - fixed[symbol] * basis
                else:
                    bases[index, symbol] = basis
        return bases, rest

    def shape(self, part: Part, point: Mapping[str, Any], at: float | None = None) -> Any:
        """The part's values with these constants, on the rows or `at` one value of its operand."""
        leaves = [point[symbol] for symbol in part.curve.symbols]
        x = (self.axis(part.operand).x if at is None else at) - part.origin

        def value(node: Node) -> Any:
            if node.args:
                return OPERATORS[node.op].value(*map(value, node.args))
            return x if node.op == "var" else leaves[node.label - 1] if node.op == "const" else node.value

        return value(part.curve.tree)


def _line(lines: Floats, point: int) -> Floats:
    return lines[point] if lines.ndim > 1 else lines


def _projection_errors(bases: list[Floats], target: Floats) -> Floats:
    """The sum of squares that the bases leave at each grid point, by Gram–Schmidt."""
    units: list[Floats] = []
    for basis in sorted(bases, key=np.ndim):  # those that all points share come first, and stay one line
        basis = basis / np.abs(basis).max(axis=-1, keepdims=True)
        for unit in units:
            basis = basis - _dot(basis, unit) * unit
        length = np.sqrt(_dot(basis, basis))
        units.append(basis / np.where(length > _DEPENDENT, length, np.inf))
        target = target - _dot(target, units[-1]) * units[-1]
    errors = _dot(target, target).reshape(-1)
    return np.where(np.isfinite(errors), errors, np.inf)


def _dot(first: Floats, second: Floats) -> Floats:
    return np.einsum("...i,...i->...", first, second)[..., None]


def _coefficients(lines: Floats, target: Floats) -> list[float]:
    sizes = np.abs(lines).max(axis=1).clip(min=1e-300)
    return (np.linalg.lstsq((lines / sizes[:, None]).T, target, rcond=1e-14)[0] / sizes).tolist()
