"""Tests of whether residuals are plain noise. All work on ranks, so heavy tails do not fool them."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints

_FALSE_ALARMS = 2e-3  # the chance of seeing a pattern in plain noise
_NEIGHBOUR_ROWS, _NEIGHBOURS = 1024, 3
_DEGREE, _PAIRED = 6, 12  # half-waves along a column; columns whose products are tried
_NOISY = 0.5  # `Pattern.strength` below which residuals are mostly noise
_FEWEST_INDEPENDENT, _SERIAL_ROWS = 24.0, 20_000
_ROWS_A_SLOPE = 20  # in a fit of the residuals' size
_WIDE_SCALE, _POLE_KURTOSIS = 0.6, 12.0  # the deviation of that size's logarithm; and of what it leaves


class Pattern(NamedTuple):
    found: bool
    strength: float  # the correlation between neighbours' residuals: near 1 if little of them is noise
    is_hidden: bool = False  # see `hides_a_term`

    @property
    def is_noise(self) -> bool:
        """Whether the residuals are mostly noise."""
        return self.strength < _NOISY and not self.is_hidden


def ranks(values: Floats) -> Floats:
    """Along the last axis, from -1 to 1; equal values get equal ranks."""
    lines = np.atleast_2d(values)
    ordered = np.sort(lines, axis=1)
    both = [
        sorted_line.searchsorted(line, "left") + sorted_line.searchsorted(line, "right")
        for sorted_line, line in zip(ordered, lines, strict=True)
    ]
    return (np.array(both).reshape(values.shape) / values.shape[-1]) - 1


def neighbours(columns: Floats) -> Ints:
    """For each leading row, the nearest others in the space of ranks."""
    points = ranks(columns[:, :_NEIGHBOUR_ROWS]).T.astype(np.float32)
    distance = np.square(points).sum(axis=1) - 2 * points @ points.T
    np.fill_diagonal(distance, np.inf)
    nearest = np.empty((min(_NEIGHBOURS, len(points) - 1), len(points)), int)
    for line in nearest:
        line[:] = distance.argmin(axis=1)
        distance[np.arange(len(points)), line] = np.inf
    return nearest


def likeness(residuals: Floats, nearest: Ints) -> float:
    """The correlation between the residuals of neighbours."""
    centred = residuals[: nearest.shape[1]] - residuals[: nearest.shape[1]].mean()
    return float((centred[nearest] * centred).mean() / (np.square(centred).mean() or 1.0))


class Axes(NamedTuple):
    """What residuals are compared with, along some columns. Worth keeping when the columns are many."""

    shapes: Floats  # waves along each column, and products of two, at unit length
    orders: Ints

    @classmethod
    def of(cls, columns: Floats) -> "Axes":
        count, places = columns.shape[1], ranks(columns).astype(np.float32)
        turns = np.arange(1, min(_DEGREE, count // 4) + 1, dtype=np.float32) * (np.pi / 2)
        i, j = np.triu_indices(min(len(places), _PAIRED), 1)
        shapes = np.vstack(
            [np.cos(turns[:, None, None] * (places + 1)).reshape(-1, count), places[i] * places[j]]
        )
        shapes -= shapes.mean(axis=1, keepdims=True)
        shapes /= np.linalg.norm(shapes, axis=1, keepdims=True).clip(min=1e-3)
        return cls(shapes, np.argsort(places, axis=1, kind="stable"))


def find_pattern(residuals: Floats, columns: Floats, nearest: Ints, *more: Axes) -> Pattern:
    """Look for trends and waves along each column, for interactions, and for likeness between neighbours."""
    count, scores = len(residuals), (ranks(residuals) * math.sqrt(3)).astype(np.float32)
    if count < 6 or not len(columns) or not scores.any():
        return Pattern(False, 0.0)
    axes = [Axes.of(columns), *more]
    along = scores[np.concatenate([group.orders for group in axes])]
    runs, alike = (along[:, 1:] * along[:, :-1]).mean(axis=1), likeness(scores, nearest)
    trends = [np.abs(group.shapes @ scores) for group in axes]
    # Neighbours are often mutual, which leaves fewer distinct pairs than links.
    statistics = np.concatenate([*trends, runs * math.sqrt(count), [alike * math.sqrt(nearest.size / 1.9)]])
    threshold = NormalDist().inv_cdf(1 - _FALSE_ALARMS / (2 * len(statistics)))
    return Pattern(
        bool(statistics.max() > threshold) or _is_u_shaped(residuals), max(alike, float(runs.max()))
    )


def hides_a_term(residuals: Floats, columns: Floats, is_computed: bool) -> bool:
    """Whether they are a product of the columns' powers and of a quick wave or a pole.

    Such a term shows no trend. Noise may grow with the columns too, but what is left of it is a bell. The
    prediction belongs among the columns, since noise often grows with it.
    Readings have outliers, so only in a computed table do heavy tails mean a pole.
    """
    logs = np.log(np.abs(np.vstack([columns[:_PAIRED], residuals])[:, :_NEIGHBOUR_ROWS]))
    rows = np.flatnonzero(np.isfinite(logs).all(axis=0))
    design = np.vstack([np.ones(len(rows)), logs[:-1, rows], ranks(columns[:_PAIRED, rows])]).T
    if len(rows) < _ROWS_A_SLOPE * design.shape[1]:
        return False
    scale = design @ np.linalg.lstsq(design, logs[-1, rows])[0]
    left = residuals[rows] / np.exp(scale - scale.mean())
    has_pole = is_computed and scale.std() > _WIDE_SCALE and _kurtosis(left) > _POLE_KURTOSIS
    return has_pole or _is_u_shaped(left)


def is_gaussian(residuals: Floats) -> bool:
    """By their kurtosis."""
    return abs(_kurtosis(residuals) - 3) < 4 * math.sqrt(24 / len(residuals))


def _is_u_shaped(residuals: Floats) -> bool:
    """A wave of any speed leaves values that crowd at both ends: a kurtosis of 1.5. Rounding gives 1.8."""
    has_many_values = len(np.unique(residuals[:64])) > 48  # a yes/no target also leaves two crowds
    return has_many_values and _kurtosis(residuals) < 1.8 - 3.5 / math.sqrt(len(residuals))


def _kurtosis(values: Floats) -> float:
    squares = np.square((values - values.mean()) / (np.abs(values).max() or 1.0))
    return float(np.square(squares).mean() / squares.mean() ** 2) if squares.any() else 3.0


def serial_correlation(residuals: Floats) -> float:
    """Between each one's rank and the next one's."""
    scores = ranks(residuals) * math.sqrt(3)
    return float((scores[1:] * scores[:-1]).mean()) if len(scores) > 1 else 0.0


def independent_rows(residuals: Floats) -> float:
    """How many independent rows these residuals, in the table's order, are worth."""
    count, correlation = len(residuals), serial_correlation(residuals[:_SERIAL_ROWS])
    if correlation < 3 / math.sqrt(min(count, _SERIAL_ROWS)):
        return count
    return max(count * (1 - correlation) / (1 + correlation), min(count, _FEWEST_INDEPENDENT))
