"""An explicit formula, and the whole result of a search for one."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from numbers import Real
from typing import Any

import numpy as np

from lawsmith.arrays import Floats, Mask
from lawsmith.errors import LawsmithError
from lawsmith.expressions.tree import constants, postorder, with_constants
from lawsmith.expressions.values import values
from lawsmith.results.correlation import Correlation
from lawsmith.results.equation import APPROXIMATE, Equation
from lawsmith.results.intervals import Domain, Forecast, bounds, mean_error
from lawsmith.results.scatter import BINOMIAL, POISSON, Scatter
from lawsmith.tables.measure import Reading
from lawsmith.threads import cores

_STEP = 1e-4  # of a constant's error, for the prediction's slope in it
_BREAK_SHIFTS = ((-2, 0.06), (-1, 0.24), (1, 0.24), (2, 0.06))  # in its errors, each with its probability
CONTRADICTED = "The rows contradict the shape"
NOTHING_FOUND, HAS_RIVALS = "Nothing was found", "Other formulas fit about as well"  # how two notes begin
STOP_REASONS = {
    "exact": "nothing was left to explain",
    "noise": "only noise was left",
    "converged": "further work could change nothing",
    "effort": "its effort was spent",
    "time": "its time was up",
    "interrupted": "it was interrupted",
    "failed": "one of its steps failed",
    "running": "it was still running when this was saved",
}


@dataclass(frozen=True, repr=False)
class Formula(Equation):
    target: str = "y"
    correlations: tuple[tuple[float, ...], ...] = ()  # among the fitted constants
    scatter: Scatter = field(default_factory=Scatter)
    unseen_error: float = math.nan  # root mean square, by leaving out one row at a time
    spare_rows: float = math.inf  # degrees of freedom
    origin: str = ""  # the proposer that found it
    positive: tuple[str, ...] = ()  # the columns that were never negative
    known_units: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def correlation(self) -> Correlation | None:
        """The same formula in dimensionless groups, if its units allow."""
        from lawsmith.results.grouping import correlation_of  # it brings Numba, which `predict` does without

        return correlation_of(self)

    @property
    def numbers(self) -> dict[str, str]:
        """Each of those groups by name, as formula text. The target's comes first."""
        return {each.target: each.text() for each in self.correlation.numbers} if self.correlation else {}

    probability: float = math.nan  # of this form, given the rows; unknown while a search runs
    reduced_chi_square: float = math.nan  # χ² per degree of freedom, where there are error bars
    domain: Domain = field(default_factory=Domain)  # of its columns
    ensemble: tuple[
        "Formula", ...
    ] = ()  # the forms that its intervals average over: itself alone, then rivals

    def predict(self, X: Any, interval: float | None = None) -> Any:
        """The values; with `interval=0.95`, also the bounds that hold 95% of new measurements.

        Rows where the formula is undefined give NaN.
        """
        columns, rows = self.read(X)
        prediction = self.scatter.possible(values(self.numeric_tree, columns, rows, cores()))
        if interval is None:
            return prediction
        if not isinstance(interval, Real) or not 0 < interval < 1:
            raise LawsmithError(f"interval is a probability, such as 0.95, not {interval!r}")
        with np.errstate(all="ignore"):  # at a pole
            forecasts = [each for form in self.ensemble or (self,) for each in form._forecasts(columns, rows)]
            if self.scatter.counting in (POISSON, BINOMIAL):
                return prediction, *self.scatter.counted_interval(prediction, mean_error(forecasts), interval)
            low, high = (self.scatter.skewed(prediction, each) for each in bounds(forecasts, interval))
            return prediction, self.scatter.possible(low), self.scatter.possible(high)

    def forecast(self, columns: Mapping[int, Floats], rows: int) -> Forecast:
        """What this form alone expects of new rows."""
        prediction, shifts = values(self.numeric_tree, columns, rows), np.empty((0, rows))
        if self.correlations:
            errors = np.array([constant.error for constant in self.constants[: len(self.correlations)]])
            sizes, axes = np.linalg.eigh(np.array(self.correlations))
            shifts = (axes * np.sqrt(sizes.clip(min=0))).T @ (errors[:, None] * self.slopes(columns, rows))
        noise = self.scatter.about(prediction)
        named = {self.names[index]: column for index, column in columns.items()}
        drift = noise * self.domain.drift(named, self.verdict == APPROXIMATE)
        weight = self.probability if self.probability > 0 else 1.0
        return Forecast(weight, prediction, noise, shifts, drift, self.spare_rows, self.scatter.tails)

    def _forecasts(self, columns: Mapping[int, Floats], rows: int) -> list[Forecast]:
        """A jump has no slope, so its error enters as forecasts with the jump moved."""
        forecast, leaves, moved = self.forecast(columns, rows), constants(self.numeric_tree), []
        if not any(node.op in ("where", "step", "sign") for node in postorder(self.numeric_tree)):
            return [forecast]
        from lawsmith.model.breaks import breaks_of  # it brings Numba, which other predictions do without

        places = [each.place for each in breaks_of(self.numeric_tree) if each.place < len(self.constants)]
        for place, (errors, share) in product(places, _BREAK_SHIFTS):
            value = leaves[place].value + errors * self.constants[place].error
            changed = [*leaves[:place], leaves[place]._replace(value=value), *leaves[place + 1 :]]
            there = values(with_constants(self.numeric_tree, changed), columns, rows)
            if not np.array_equal(there, forecast.values, equal_nan=True):
                moved.append(forecast._replace(weight=forecast.weight * share / len(places), values=there))
        return [forecast._replace(weight=forecast.weight - sum(each.weight for each in moved)), *moved]

    def slopes(self, columns: Mapping[int, Floats], rows: int) -> Floats:
        """Of the values, in each fitted constant."""
        leaves, prediction = constants(self.numeric_tree), values(self.numeric_tree, columns, rows)
        slopes = np.zeros((len(leaves), rows))
        for place, (leaf, described) in enumerate(zip(leaves, self.constants, strict=False)):
            if step := _STEP * min(described.error, abs(leaf.value) or math.inf):
                moved = [*leaves[:place], leaf._replace(value=leaf.value + step), *leaves[place + 1 :]]
                slopes[place] = (
                    values(with_constants(self.numeric_tree, moved), columns, rows) - prediction
                ) / step
        # At the very edge of a root's or a power's domain, the step may leave it.
        return np.where(np.isnan(slopes) & np.isfinite(prediction), 0.0, slopes)


@dataclass(frozen=True)
class Fit:
    """What a search for one target found."""

    target: str
    best: Formula
    front: tuple[Formula, ...]  # smallest first, each more accurate than the one before
    rivals: tuple[Formula, ...]  # other forms, the most probable first
    guesses: tuple[Formula, ...]  # the user's, as written, for comparison
    stopped: str  # a key of STOP_REASONS
    rows: int
    units: Mapping[str, str]  # as given, for the columns that have one
    ranges: Mapping[str, tuple[float, float]]  # of the input columns
    outliers: tuple[Any, ...]  # the rows' labels, worst first
    notes: tuple[str, ...]  # on the table, and on the result
    loss_name: str = "auto"
    seconds: float = 0.0
    template: str = ""
    bars: Mapping[str, str] = field(default_factory=dict)  # columns found to be error bars, by whose they are
    trials: Any = None  # for successes: the trials' number, or their column's name, or "" if they had none
    domain: Domain = field(default_factory=Domain)  # of all the inputs
    shape: tuple[str, ...] = field(default=(), kw_only=True)  # what every formula obeys
    # Where runs have conditions, such as a temperature: a form without them, and its constants' laws.
    by_run: Formula | None = None
    laws_of_constants: tuple[Formula, ...] = ()

    @property
    def readings(self) -> Mapping[str, Reading]:
        return self.best.readings

    def outside(self, X: Any) -> Mask:
        """Which rows lie beyond the fitted range, in a column that the best formula uses."""
        columns, rows = self.best.read(X)
        beyond = np.zeros(rows, bool)
        for index, column in columns.items():
            beyond |= outside(column, self.ranges[self.best.names[index]])
        return beyond


def outside(column: Floats, span: tuple[float, float]) -> Mask:
    return (column < span[0]) | (column > span[1])
