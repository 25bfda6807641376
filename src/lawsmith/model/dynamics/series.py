"""The runs that a search for differential equations works on, in coherent units.

The equations' columns are the time, the states, their velocities if the order is two, and then the inputs.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.kernels.shooting import Record
from lawsmith.model.dynamics.smoothing import CLEAN, Curves, Smoothed, differences, smooth
from lawsmith.model.space import Space

SAMPLE_ROWS = 1200
_WINDOWS = 6  # that a sample is spread over
_OVERSAMPLED = 0.06  # time scales between two rows, below which a sample takes fewer of them
SPARSE = 0.9  # above so many, the motion is barely resolved
_SEGMENT_SCALES = 6.0  # so short that a rough system can be fitted, even to chaos
_SEGMENT_ROWS = 6  # at least
_CLEAN_DEGREE, _NOISY_DEGREE = 7, 5


@dataclass(frozen=True)
class Series:
    time: Floats  # rising within each run
    values: Floats  # (states, rows)
    inputs: Floats  # (inputs and known constants, rows)
    bounds: Ints  # run k has the rows from bounds[k] up to bounds[k + 1]
    spaces: Mapping[int, tuple[Space, ...]]  # by order, for each state's equation
    is_timed: bool = False  # whether the equations may hold the time itself
    known_paces: Floats | None = None  # from a sample
    known_profiles: Floats | None = None  # of each state's noise, from a fit

    @property
    def count(self) -> int:
        return len(self.time)

    @cached_property
    def scales(self) -> Floats:
        return self.values.std(axis=1)

    def columns(self, path: Floats) -> Floats:
        return np.vstack([self.time, path, self.inputs])

    def varying_columns(self, order: int) -> list[int]:
        """Those that the equations may depend on."""
        first = 1 + order * len(self.values)
        inputs = first + np.flatnonzero(np.ptp(self.inputs, axis=1))
        return [*range(0 if self.is_timed else 1, first), *inputs.tolist()]

    @cached_property
    def smoothed(self) -> list[Smoothed]:
        """Where any state moves far between two rows, a smoother would take the others' motion for noise."""
        states = [smooth(self.time, self.bounds, values) for values in self.values]
        if self._paces_of([state.values for state in states], per_row=True).max() < SPARSE:
            return states
        return [Smoothed(values, CLEAN * values.std(), np.ones(self.count), 0.0) for values in self.values]

    @cached_property
    def profiles(self) -> Floats:
        """The size of each state's noise along the rows, with geometric mean 1."""
        if self.known_profiles is not None:
            return self.known_profiles
        return np.array([state.profile for state in self.smoothed])

    @cached_property
    def noise(self) -> Floats:
        """As a share of each state's scale, by the smoother's account."""
        return np.array([state.noise for state in self.smoothed]) / self.scales

    @cached_property
    def curves(self) -> Curves:
        return self.curves_through(np.array([state.values for state in self.smoothed]))

    def curves_through(self, values: Floats) -> Curves:
        degree = _CLEAN_DEGREE if self.noise.max() < CLEAN / 2 else _NOISY_DEGREE
        return Curves(self.time, self.bounds, values, degree)

    @cached_property
    def paces(self) -> Floats:
        """For each state, the reciprocal of the time scale on which it changes course."""
        if self.known_paces is not None:
            return self.known_paces
        slowest = (len(self.bounds) - 1) / self._durations.sum()
        return self._paces_of([state.values for state in self.smoothed]).clip(min=slowest)

    def _paces_of(self, lines: list[Floats], per_row: bool = False) -> Floats:
        """The mean size of the second derivative over that of the first; or that times the local interval."""
        totals = []
        for order in (1, 2):
            operator, firsts = differences(self.time, self.bounds, order)
            spans = self.time[firsts + order] - self.time[firsts]
            weights = spans**2 / 2 if per_row and order == 2 else spans
            totals.append(weights @ np.abs(operator @ np.transpose(lines)))
        return totals[1] / totals[0].clip(min=1e-300)

    @cached_property
    def _durations(self) -> Floats:
        """The time that each row stands for."""
        return np.concatenate([np.gradient(self.time[start:stop]) for start, stop in pairwise(self.bounds)])

    @property
    def interval(self) -> float:
        """Between two rows, on average, in time scales."""
        return float(self._durations.mean() * np.median(self.paces))

    def smoothed_path(self, order: int) -> Floats:
        """The variables at each row: the states, then any velocities."""
        return np.vstack([self.curves.at_rows(k) for k in range(order)])

    @cached_property
    def record(self) -> Record:
        drives = np.zeros((len(self.inputs), self.count, _CLEAN_DEGREE + 1))
        changes = np.delete(np.diff(self.inputs), self.bounds[1:-1] - 1, axis=1) != 0
        for drive, values, changed in zip(drives, self.inputs, changes, strict=True):
            drive[:, -1] = values
            if changed.mean() > 0.5:  # or else it is a setting, which holds until it is switched
                smoothed = smooth(self.time, self.bounds, values)
                degree = _CLEAN_DEGREE if smoothed.noise < CLEAN * values.std() else _NOISY_DEGREE
                known = values if degree == _CLEAN_DEGREE else smoothed.values
                curves = Curves(self.time, self.bounds, known[None], degree)
                for power in range(degree + 1):
                    drive[:, -1 - power] = curves.at_rows(power)[0] / math.factorial(power)
        weights = np.ascontiguousarray(1 / (self.profiles * self.scales[:, None]))
        time, values = (np.array(array, order="C") for array in (self.time, self.values))
        return Record(time, values, weights, drives, bool(changes.any()))

    def segments(self, joined: int = 1) -> Ints:
        """Bounds that cut the runs into short parts, of which so many are then joined.

        A long segment starts where a short one did: elsewhere, a chaotic path is too uncertain to start from.
        """
        starts = []
        for start, stop in pairwise(self.bounds):
            scales = (self.time[stop - 1] - self.time[start]) * np.median(self.paces)
            parts = max(min(round(scales / _SEGMENT_SCALES), (stop - start) // _SEGMENT_ROWS), 1)
            firsts = joined * np.arange(max(round(parts / joined), 1))
            starts.append(start + firsts * (stop - start) // parts)
        return np.concatenate([*starts, [self.count]])

    def head(self, count: int) -> "Series":
        """About so many of the first rows."""
        if self.count <= count:
            return self
        starts = self.bounds[self.bounds < count - _SEGMENT_ROWS]
        return self._taking(np.arange(count), np.append(starts, count))

    def sample(self) -> "Series":
        """Windows with SAMPLE_ROWS in all. From fine to coarse, since a coarse sample can alias."""
        sample, stride = self, 1
        while self.count > SAMPLE_ROWS:
            sample = self._windows(stride)
            shows_nothing = np.median(sample.noise) > 0.5
            if not (sample.interval < _OVERSAMPLED or shows_nothing) or stride * SAMPLE_ROWS >= self.count:
                break
            stride = min(3 * stride, -(-self.count // SAMPLE_ROWS))
        return sample

    def _windows(self, stride: int) -> "Series":
        fewest, most = 2 * _SEGMENT_ROWS, SAMPLE_ROWS // _WINDOWS
        windows = []
        for start, stop in pairwise(self.bounds):
            rows = np.arange(start, stop, max(min(stride, (stop - start) // fewest), 1))
            windows += np.array_split(rows, -(-len(rows) // most))
        wanted = min(max(round(SAMPLE_ROWS / np.mean([len(rows) for rows in windows])), 1), len(windows))
        windows = [windows[k] for k in np.linspace(0, len(windows) - 1, wanted).round().astype(int)]
        return self._taking(np.concatenate(windows), np.cumsum([0, *map(len, windows)]))

    def _taking(self, rows: Ints, bounds: Ints) -> "Series":
        return replace(
            self,
            time=self.time[rows],
            values=self.values[:, rows],
            inputs=self.inputs[:, rows],
            bounds=bounds,
            known_profiles=None,
        )
