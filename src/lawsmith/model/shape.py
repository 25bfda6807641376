"""What a user demands of a formula's shape, tested at probes that reach far beyond the rows.

The probes lie on lines, each along one column. Slopes are exact, and a demand counts as broken only by more
than the rounding of the formula's own arithmetic.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from lawsmith.arrays import Floats, Ints, finite_or_zero
from lawsmith.expressions.tree import Node, substitute, var
from lawsmith.expressions.values import values
from lawsmith.kernels.evaluate import trace
from lawsmith.kernels.program import Rows, encode
from lawsmith.model.probes import PINS, Probes, Range, Sample, axis_of, bases_of, has_pole

_ROUNDING = 100 * np.finfo(float).eps
_EQUAL, _LIMIT, _ALL_BUT = 1e-10, 1e-7, 1e-3  # of the target's size: how near a value must be, and a limit
_QUICK, _THOROUGH = (4, 8), (40, 24)  # lines, and points on each of a line's stretches
_ALONE = 8  # times as many points, if there is only one line
_REMEMBERED = 2000  # verdicts


@dataclass(frozen=True)
class Demand:
    """In coherent units. By default, it is tested along lines across the whole of its ranges."""

    text: str
    ranges: tuple[Range, ...]  # of each column
    size: float  # of the target
    needs_continuity: ClassVar[bool] = True  # a pole within the ranges breaks it

    def lines(self, axes: list[Floats], bases: Floats) -> Floats:
        """The probes, given each column's axis and each line's place in the other columns."""
        X = np.repeat(bases[:, :, None], len(axes[0]), axis=2)
        along = self.along or [column for column, (low, high) in enumerate(self.ranges) if low < high] or [0]
        for line in range(X.shape[1]):
            X[along[line % len(along)], line] = axes[along[line % len(along)]]
        return X

    @property
    def along(self) -> list[int]:
        return []

    def holds(self, probes: Probes, sample: Sample) -> bool:
        """Any demand over a range needs the formula to be defined there."""
        return not np.isnan(sample.values[~probes.is_far]).any()

    def pins(self, probes: Probes, sample: Sample) -> Iterator[tuple[Floats, float]]:
        """Sums over the probes' values that a fit could be held to: their weights, and the total."""
        return iter(())


@dataclass(frozen=True)
class Bound(Demand):
    sign: int  # 1 if the formula stays above the level, and -1 if below
    level: float

    def holds(self, probes: Probes, sample: Sample) -> bool:
        return super().holds(probes, sample) and not (self._excess(probes, sample) > sample.errors).any()

    def pins(self, probes: Probes, sample: Sample) -> Iterator[tuple[Floats, float]]:
        """The probe that is farthest out, unless no small change could bring it in."""
        excess = self._excess(probes, sample)
        if abs(excess.max()) < self.size:
            yield 1.0 * (np.arange(excess.size) == excess.argmax()), self.level

    def _excess(self, probes: Probes, sample: Sample) -> Floats:
        is_lost = np.isnan(sample.values) | (
            probes.is_far & ~(sample.errors < _EQUAL * np.abs(sample.values))
        )
        return np.where(is_lost, -np.inf, self.sign * (self.level - sample.values))


@dataclass(frozen=True)
class Bounded(Demand):
    def holds(self, probes: Probes, sample: Sample) -> bool:
        """A formula with no bound, even a logarithm, goes on growing between the last two probes."""
        sizes = np.abs(sample.values)
        if not np.isfinite(sizes[~probes.is_far]).all():
            return False
        for last, before, earlier in ((0, 1, 2), (-1, -2, -3)):
            growth = sizes[:, last] - sizes[:, before]
            allowed = 10 * np.abs(sizes[:, before] - sizes[:, earlier]) + _LIMIT * self.size
            is_new = sizes[:, last] > sizes[:, 1:-1].max(axis=1) + self._wobble(sample)
            if (probes.is_far[:, last] & (growth > allowed) & is_new).any():
                return False
        return True

    def _wobble(self, sample: Sample) -> Floats:
        """A wave's crest may fall on the last probe."""
        return 0.01 * np.ptp(sample.values[:, 1:-1], axis=1)


@dataclass(frozen=True)
class Trend(Demand):
    """Increasing or decreasing; or, with `order` 2, convex or concave."""

    column: int
    sign: int
    order: int

    @property
    def along(self) -> list[int]:
        return [self.column]

    def holds(self, probes: Probes, sample: Sample) -> bool:
        slopes, steps = self.sign * sample.slopes(self.column, len(probes.X)), np.diff(probes.X[self.column])
        rises, errors = self.sign * np.diff(sample.values), np.where(probes.is_far, np.inf, sample.errors)
        slack, padded = errors[:, 1:] + errors[:, :-1], np.pad(steps, ((0, 0), (1, 1)), mode="edge")
        slope_errors = errors / np.minimum(padded[:, 1:], padded[:, :-1])
        if self.order == 1:
            broken = (rises < -slack).any() or (slopes < -slope_errors).any()
        else:  # each chord is steeper than the tangent before it, and less steep than the one after
            before = rises - (slopes - slope_errors)[:, :-1] * steps
            after = (slopes + slope_errors)[:, 1:] * steps - rises
            broken = (before < -slack).any() or (after < -slack).any()
        return super().holds(probes, sample) and not broken


@dataclass(frozen=True)
class Value(Demand):
    """At a point in some columns, whatever the others are. A limit is approached from the rows."""

    level: float
    point: tuple[
        tuple[int, tuple[float, ...]], ...
    ]  # each column, with its one value or its way to the limit
    needs_continuity = False

    def lines(self, axes: list[Floats], bases: Floats) -> Floats:
        X = np.repeat(bases[:, :, None], max(len(way) for _, way in self.point), axis=2)
        for column, way in self.point:
            X[column] = way
        return X

    def holds(self, probes: Probes, sample: Sample) -> bool:
        """A limit must have been all but reached one point earlier, or the formula may only be passing by."""
        lines, nearest = np.arange(len(sample.values)), self._nearest(sample)
        gaps = np.abs(sample.values - self.level) / self.size
        if gaps.shape[1] == 1:
            return bool((gaps <= _EQUAL).all())
        return bool(((gaps[lines, nearest] <= _LIMIT) & (gaps[lines, nearest - 1] <= _ALL_BUT)).all())

    def pins(self, probes: Probes, sample: Sample) -> Iterator[tuple[Floats, float]]:
        for line, point in enumerate(self._nearest(sample)[:PINS]):
            yield 1.0 * (np.arange(sample.values.size) == line * sample.values.shape[1] + point), self.level

    def _nearest(self, sample: Sample) -> Ints:
        """On each line, the last point whose value has not been lost to overflow or cancellation."""
        is_sound = np.isfinite(sample.values) & (
            sample.errors < 100 * _LIMIT * (self.size + np.abs(sample.values))
        )
        return is_sound.shape[1] - 1 - is_sound[:, ::-1].argmax(axis=1)


@dataclass(frozen=True)
class Symmetry(Demand):
    first: int
    second: int
    needs_continuity = False

    def lines(self, axes: list[Floats], bases: Floats) -> Floats:
        """Each has two points, which mirror each other."""
        X = np.repeat(bases[:, :, None], 2, axis=2)
        X[[self.first, self.second], :, 1] = bases[[self.second, self.first]]
        return X

    def holds(self, probes: Probes, sample: Sample) -> bool:
        these, those = sample.values.T
        slack = sample.errors.sum(axis=1) + _EQUAL * np.abs(these)
        return not ((np.abs(these - those) > slack) | (np.isfinite(these) != np.isfinite(those))).any()

    def pins(self, probes: Probes, sample: Sample) -> Iterator[tuple[Floats, float]]:
        for line in range(PINS):
            yield np.bincount([2 * line, 2 * line + 1], [1, -1], sample.values.size), 0.0


class Shape:
    """The demands on one table. Called with a fitted tree, it says whether they all hold."""

    def __init__(
        self, demands: Sequence[Demand], X: Floats, defined: tuple[str, ...], derived: Sequence[Node] = ()
    ) -> None:
        """X has the table's columns. A template's `derived` ones follow them in trees."""
        self.demands, self.defined, self.derived = tuple(demands), defined, derived
        self.X = X[:, :: 1 + X.shape[1] // 1000]
        self.spans = list(zip(X.min(axis=1).tolist(), X.max(axis=1).tolist(), strict=True))
        self._verdicts: dict[Node, bool] = {}
        self._probes: dict[tuple[Demand, tuple[int, int]], Probes] = {}

    def __call__(self, tree: Node) -> bool:
        if (verdict := self._verdicts.get(tree)) is None:
            if len(self._verdicts) > _REMEMBERED:
                self._verdicts = {}
            verdict = self._verdicts[tree] = all(
                self.holds(demand, tree, density)
                for density in (_QUICK, _THOROUGH)
                for demand in self.demands
            )
        return verdict

    @np.errstate(all="ignore")
    def holds(self, demand: Demand, tree: Node, density: tuple[int, int] = _THOROUGH) -> bool:
        probes, sample = self._sample(demand, tree, density)
        # Rounding is no excuse for a formula that has lost its digits even among the rows.
        is_lost = (sample.errors > _LIMIT * (np.abs(sample.values) + demand.size))[probes.is_among_rows].any()
        if is_lost or (demand.needs_continuity and has_pole(self._plain(tree), probes, sample)):
            return False
        return demand.holds(probes, sample)

    @property
    def levels(self) -> list[float]:
        """The values and bounds that are demanded."""
        return [demand.level for demand in self.demands if isinstance(demand, Value | Bound)]

    def among_rows(self, demand: Demand) -> Demand:
        """The same, but only as far as the rows reach."""
        pairs = zip(demand.ranges, self.spans, strict=True)
        return replace(demand, ranges=tuple(tuple(np.clip(span, *bounds).tolist()) for bounds, span in pairs))

    @np.errstate(all="ignore")
    def gaps(self, tree: Node, demands: Sequence[Demand]) -> tuple[Floats, Floats]:
        """What each of their pins lacks, and its slope in each constant, in shares of the target's size."""
        gaps, slopes = [], []
        for demand in demands:
            probes, sample = self._sample(demand, tree, _THOROUGH)
            jacobian = finite_or_zero(sample.traced.jacobian())
            for weights, total in demand.pins(probes, sample):
                used = np.flatnonzero(weights)
                gaps.append((total - sample.values.ravel()[used] @ weights[used]) / demand.size)
                slopes.append(jacobian[:, used] @ weights[used] / demand.size)
        return np.array(gaps), np.array(slopes)

    def _plain(self, tree: Node) -> Node:
        return substitute(tree, [*map(var, range(len(self.X))), *self.derived]) if self.derived else tree

    def _sample(self, demand: Demand, tree: Node, density: tuple[int, int]) -> tuple[Probes, Sample]:
        if (demand, density) not in self._probes:
            self._probes[demand, density] = self._new_probes(demand, *density)
        probes = self._probes[demand, density]
        traced, shape = trace(encode(self._plain(tree), self.defined), probes.rows), probes.is_far.shape
        count = probes.is_far.size
        # The running error bound: each node's rounding, times the result's slope in that node.
        effects = np.abs(traced.values[:, :count] * traced.adjoints[:, :count])
        errors = _ROUNDING * np.where(effects < np.inf, effects, 0.0).sum(axis=0)
        found = traced.values[-1, :count]
        if np.isnan(found).any():  # the kernels give up on a wave's huge phase, where `predict` does not
            found = np.where(np.isnan(found), values(self._plain(tree), probes.rows.X, count), found)
            errors += _ROUNDING * finite_or_zero(np.abs(found))
        return probes, Sample(found.reshape(shape), errors.reshape(shape), traced)

    def _new_probes(self, demand: Demand, lines: int, points: int) -> Probes:
        if sum(low < high for low, high in demand.ranges) == 1:
            lines, points = 1, points * _ALONE
        rng, pairs = np.random.default_rng(0), zip(demand.ranges, self.spans, strict=True)
        axes = [axis_of(limits, span, points) for limits, span in pairs]
        bases = bases_of(axes, self.X, demand.ranges, lines * (1 if demand.needs_continuity else 4), rng)
        X = demand.lines(axes, bases)
        is_far = np.zeros(X.shape[1:], bool)
        for column, axis, limits in zip(X, axes, demand.ranges, strict=True):
            for end, limit in zip((0, -1), limits, strict=True):
                is_far |= (column == axis[end]) & (limit != axis[end])
        flat = X.reshape(len(X), -1)
        low, high = np.array(self.spans).T[:, :, None, None]
        return Probes(
            X,
            is_far,
            ((low <= X) & (high >= X)).all(axis=0),
            Rows.of(flat, np.zeros(flat.shape[1]), 1.0, self.defined),
        )
