"""The rows that a search for laws works on, as a cloud of points in coherent units."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints, Mask
from lawsmith.dimensions.vector import DIMENSIONLESS, Dimension
from lawsmith.expressions.tree import Node, variables
from lawsmith.memo import Memo
from lawsmith.model.data import Data
from lawsmith.model.likelihoods.orthogonal import Orthogonal
from lawsmith.model.sample import distinct_rows
from lawsmith.model.space import Space

CLOUD_ROWS = 1024  # enough to show a weak term under 1% noise, and a fit still takes a millisecond
SMALL_TABLE = 100  # rows, on which the catalogue is consulted, and a law may be slightly wrong
SOME_ROWS = 128  # enough for a median; one block of the kernels
_SHUFFLED_ROWS = 384
_WILD = 3.0  # widths of the middle 80% of a column, beyond which a value does not add to its spread
_MOSTLY = 0.97  # the share of a column's values that gives it a sign; the rest are outliers
_NEAR_ZERO = 0.02  # of a column's median size: relative noise stops shrinking here
_UNEVEN = 0.07  # of a step of a sweep: by how much the next may differ
_FIXED_COLUMNS = 4  # that a search may use
_REMEMBERED = 64  # projections and the like

Columns = tuple[int, ...]


class Projection(NamedTuple):
    """The distinct rows of some columns: all the evidence that there is for a law among them."""

    data: Data  # with zeros for y
    rows: Ints  # in the cloud
    repeats: Ints  # for each row of the cloud, which of these it is
    likelihoods: tuple[Orthogonal, Orthogonal]  # under additive noise, and under relative noise
    shuffled: Floats  # rows with each column drawn apart from the others


@dataclass(frozen=True)
class Cloud:
    space: Space
    X: Floats  # (columns, rows), in random order
    places: Ints  # where each row stands in the table
    steps: Floats  # the last digit's worth in each value; 0 at full precision
    memo: Memo = field(default_factory=lambda: Memo(_REMEMBERED), compare=False)

    @property
    def count(self) -> int:
        return self.X.shape[1]

    @property
    def defined(self) -> tuple[str, ...]:
        """The user's operators."""
        return self.space.language.defined

    @cached_property
    def levels(self) -> Ints:
        """How many different values each column takes."""
        return 1 + np.count_nonzero(np.diff(np.sort(self.X, axis=1), axis=1), axis=1)

    @cached_property
    def are_settings(self) -> Mask:
        """The columns with few values, each met often, as the settings of an experiment are."""
        return self.levels**2 <= self.count

    @cached_property
    def are_swept(self) -> Mask:
        """The columns that were stepped evenly, in value or in ratio, and so were set and not read."""
        settings = (np.unique(column) for column in self.X)
        return np.array([_is_even(each) or _is_even(np.log(np.abs(each))) for each in settings])

    @cached_property
    def columns(self) -> list[int]:
        """Those that vary. One that numbers the rows is a last resort: any even steps follow it exactly."""
        varying = np.flatnonzero(self.levels > 1).tolist()
        quantities = [column for column in varying if column not in self.space.counters]
        return quantities if len(quantities) > 1 else varying

    @cached_property
    def fixed_columns(self) -> list[int]:
        """Those with one value, not zero: known constants, and columns that happen not to vary."""
        return np.flatnonzero((self.levels == 1) & (self.X[:, 0] != 0))[:_FIXED_COLUMNS].tolist()

    @cached_property
    def needed_constants(self) -> list[int]:
        """The fixed columns that terms may use: none, if a fitted constant can stand in for a known one."""
        return [] if self.space.unit_constants else self.fixed_columns

    @cached_property
    def spreads(self) -> Floats:
        """The unit of distance along each column. One with two values is a switch, never a little off."""
        scores, widths = self._scores
        return np.where(self.levels > 2, scores.clip(-_WILD, _WILD).std(axis=1) * widths, 0.0)

    @cached_property
    def signs(self) -> Floats:
        """1 or -1 for a column that keeps to one side of zero, but for a few rows; else 0."""
        above, below = (self.X > 0).mean(axis=1), (self.X < 0).mean(axis=1)
        return np.select([above > _MOSTLY, below > _MOSTLY], [1.0, -1.0])

    @cached_property
    def ordinary(self) -> Mask:
        """The values that are neither far out in their column nor on its wrong side of zero."""
        signs = self.signs[:, None]
        return (np.abs(self._scores[0]) < _WILD) & ((self.X * signs > 0) | (signs == 0))

    @cached_property
    def _scores(self) -> tuple[Floats, Floats]:
        """The values' distances from their column's median, in widths of its middle; and those widths."""
        low, middle, high = np.quantile(self.X, [0.1, 0.5, 0.9], axis=1)
        widths = np.where(high > low, high - low, np.ptp(self.X, axis=1)).clip(min=1e-300)
        return (self.X - middle[:, None]) / widths[:, None], widths

    @cached_property
    def _sizes(self) -> Floats:
        return np.median(np.abs(self.X), axis=1) + 1e-6 * self.spreads + 1e-300

    def scales(self, columns: Sequence[int], X: Floats, relative: bool) -> Floats:
        """The size of the noise in X, which holds these columns, up to one factor."""
        spreads, sizes = self.spreads[list(columns), None], self._sizes[list(columns), None]
        return np.hypot(X / sizes, _NEAR_ZERO) * np.minimum(spreads, sizes) if relative else spreads

    def projection(self, columns: Sequence[int]) -> Projection:
        return self.memo.get(("projection", *columns), lambda: self._project(list(columns)))

    def _project(self, columns: list[int]) -> Projection:
        rows, repeats = distinct_rows(self.X[columns])
        X = self.X[columns].take(rows, axis=1)
        drawn = np.random.default_rng(0).integers(len(rows), size=(len(X), _SHUFFLED_ROWS))
        # Settings go together by design, so a law about a reading must do more than know that.
        if (settings := self.are_settings[columns]).any() and not settings.all():
            drawn[settings] = drawn[settings][0]
        data = self.data_of(X, self.steps[columns][:, rows])
        additive, relative = (Orthogonal.with_scales(data, self.scales(columns, X, k)) for k in (False, True))
        return Projection(data, rows, repeats, (additive, relative), np.take_along_axis(X, drawn, axis=1))

    def data_of(self, X: Floats, steps: Floats | None = None) -> Data:
        """Rows of some columns, as the problem 0 = f(X)."""
        y = np.zeros(count := X.shape[1])
        steps = np.vstack([steps, y]) if steps is not None and steps.any() else None
        return Data(self.space, X, y, np.ones(count), None, np.arange(count), steps)

    def regression(self, X: Floats, y: Floats, dimension: Dimension | None) -> Data:
        """An explicit problem on some rows of all the columns."""
        return replace(self.data_of(X), space=replace(self.space, target=dimension), y=y)

    def dimension(self, tree: Node) -> Dimension | None:
        """None if the unit of a column in it is unknown."""
        if any(self.space.dimensions[column] is None for column in variables(tree)):
            return None
        return self.space.assign(tree).dimensions[-1] if self.space.has_units else DIMENSIONLESS


def _is_even(values: Floats) -> bool:
    steps = np.diff(values)
    return bool(np.abs(np.diff(steps)).sum() <= _UNEVEN * steps.sum())
