"""Segmented regression: where a break may lie, before anything is known of the pieces.

Each piece is a low polynomial, in the columns or in their logarithms. Running sums of the normal
equations make every cut, and every pair of cuts, cheap to try.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.expressions.tree import Node
from lawsmith.expressions.values import values
from lawsmith.model.data import Data

ROWS = 1024  # that are scanned
_CUTS = 32  # tried at a time
_DEGREES, _SMOOTH_DEGREES = (
    (1, 2, 3),
    (1, 2, 3, 5, 7),
)  # along the axis: of a piece, and of a rival with no break
_FEWEST_ROWS, _SPARE_ROWS = 3, 1  # in a piece: in all, and beyond its coefficients
_COEFFICIENT_BITS = 2.0  # beside their digits
_RIDGE = 1e-13  # the normal equations resolve no smaller share of a sum of squares
_REFINED = 2  # designs, that are tried with two breaks


class Split(NamedTuple):
    bits: float  # a description length
    squares: float  # the weighted residuals'
    along: Node
    cuts: tuple[float, ...]


class _Design:
    """A polynomial for the target in order along one axis."""

    def __init__(self, along: Node, places: Floats, terms: Floats, target: Floats, weights: Floats) -> None:
        self.along, self.places, self.width = along, places, len(terms)
        self._lines = np.vstack([terms * (weights / weights.max()), target * weights])
        self._digit_bits = math.log2(len(places)) / 2 + _COEFFICIENT_BITS

    def whole(self) -> Split:
        return self._split(float(self._squares((self._lines @ self._lines.T)[None])[0]), [])

    def best(self, breaks: int) -> Split:
        """With one break or two: among a few cuts, and then among the rows around the best of those."""
        starts = np.flatnonzero(np.diff(self.places)) + 1  # rows at one place stay together
        squares, rows = self._best_among(_some(starts, _CUTS), breaks)
        if len(starts) > _CUTS and squares < math.inf:
            reach, places = len(starts) // _CUTS + 1, starts.searchsorted(rows)
            near = [
                _some(starts[max(place - reach, 0) : place + reach + 1], _CUTS // breaks) for place in places
            ]
            squares, rows = self._best_among(np.unique(np.concatenate([rows, *near])), breaks)
        return self._split(squares, rows)

    def _best_among(self, cuts: Ints, breaks: int) -> tuple[float, Ints]:
        ends = np.array([0, *cuts, len(self.places)])
        blocks = np.split(self._lines, cuts, axis=1)
        sums = np.cumsum([np.zeros((self.width + 1,) * 2), *(block @ block.T for block in blocks)], axis=0)

        def squares(first: Ints | int, last: Ints | int) -> Floats:
            enough = ends[last] - ends[first] >= max(_FEWEST_ROWS, self.width + _SPARE_ROWS)
            found = np.full(len(enough), np.inf)
            found[enough] = self._squares((sums[last] - sums[first])[enough])
            return found

        every = np.arange(len(ends))
        before, after = squares(0, every), squares(every, -1)
        if breaks == 1:
            return float((before + after).min()), ends[[np.argmin(before + after)]]
        first, second = np.triu_indices(len(ends), 1)
        totals = before[first] + squares(first, second) + after[second]
        return float(totals.min()), ends[[first[np.argmin(totals)], second[np.argmin(totals)]]]

    @staticmethod
    def _squares(sums: Floats) -> Floats:
        scales = np.sqrt(np.einsum("kii->ki", sums).clip(min=1e-300))
        balanced = sums / scales[:, :, None] / scales[:, None, :]
        normal, right = balanced[:, :-1, :-1] + _RIDGE * np.eye(sums.shape[1] - 1), balanced[:, :-1, -1:]
        try:
            explained = (np.linalg.solve(normal, right) * right).sum(axis=(1, 2))
        except np.linalg.LinAlgError:  # a piece of rows that weigh nothing beside the rest
            explained = (np.linalg.pinv(np.nan_to_num(normal), hermitian=True) @ right * right).sum(
                axis=(1, 2)
            )
        return (1 - explained).clip(min=_RIDGE) * np.square(scales[:, -1])

    def _split(self, squares: float, rows: Ints | list[int]) -> Split:
        count, coefficients = len(self.places), self.width * (len(rows) + 1)
        if not 0 < squares < math.inf or count - coefficients < 2:
            return Split(math.inf, math.inf, self.along, ())
        bits = (count - coefficients) / 2 * math.log2(squares / (count - coefficients))
        bits += coefficients * self._digit_bits + len(rows) * math.log2(_CUTS)
        cuts = tuple(float(self.places[row - 1] + self.places[row]) / 2 for row in rows)
        return Split(bits, squares, self.along, cuts)


def _some(rows: Ints, count: int) -> Ints:
    return rows[np.unique(np.linspace(0, len(rows) - 1, count).round().astype(int))]


def scan(
    data: Data, weights: Floats, columns: Sequence[int], axes: Sequence[Node], breaks: int
) -> tuple[Split, list[Split]]:
    """The best polynomial with no break; and the best splits, with one break on each axis, and with two.

    `weights` make the residuals of a constant 1 in size, roughly.
    """
    smooth = [design.whole() for design in _designs(data, weights, columns, axes, _SMOOTH_DEGREES)]
    singles = [(design.best(1), design) for design in _designs(data, weights, columns, axes, _DEGREES)]
    singles.sort(key=lambda pair: pair[0].bits)
    splits = list({split.along: split for split, _ in reversed(singles)}.values())
    if breaks > 1 and singles:
        simplest = min(design.width for _, design in singles)
        lines = [design for _, design in singles if design.width == simplest]
        designs = dict.fromkeys([*(design for _, design in singles[:_REFINED]), *lines[:_REFINED]])
        splits.append(min(design.best(2) for design in designs))
    none = Split(math.inf, math.inf, axes[0], ())
    return min(smooth, default=none), sorted(split for split in splits if split.cuts)


def _designs(
    data: Data, weights: Floats, columns: Sequence[int], axes: Sequence[Node], degrees: Sequence[int]
) -> Iterator[_Design]:
    count = min(data.count, ROWS)
    for along in axes:
        places = values(along, data.X, count)
        if not np.isfinite(places).all() or len(np.unique(places)) < 2 * _FEWEST_ROWS - 2:
            continue
        order = np.argsort(places, kind="stable")
        others = [column for column in columns if along.args or column != along.value]
        inputs, y = np.vstack([places[order], data.X[others][:, order]]), data.y[order]
        logarithms = np.array([np.log(line) if line.min() > 0 else line for line in inputs])
        views = [inputs, logarithms] if inputs.min(axis=1).max() > 0 else [inputs]
        targets = [(y, weights[order])]
        if y.min() > 0 or y.max() < 0:
            targets.append((np.log(np.abs(y)), weights[order] * np.abs(y)))
        for view, (target, scaled), degree in product(views, targets, degrees):
            centred = target - np.average(target, weights=np.square(scaled / scaled.max()))
            terms = _terms(view, degree)
            if np.isfinite(terms * scaled * centred).all():
                yield _Design(along, inputs[0], terms, centred, scaled)


def _terms(view: Floats, degree: int) -> Floats:
    """Powers of the axis, which is the first line. The other columns' slopes may drift along it."""
    low, width = view.min(axis=1, keepdims=True), np.ptp(view, axis=1, keepdims=True)
    axis, *others = 2 * (view - low) / np.where(width > 0, width, 1.0) - 1
    powers = np.polynomial.chebyshev.chebvander(axis, degree).T
    drifts = [power * other for power in powers[: 1 + degree // 2] for other in others]
    return np.array([*powers, *drifts, *(np.square(other) for other in others if degree > 1)])
