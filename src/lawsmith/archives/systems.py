"""The systems that a search has fitted, and what their residuals say of the noise."""

import math
from collections.abc import Hashable, Iterable

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.model.dynamics.series import Series
from lawsmith.model.dynamics.shooting import FLOOR, Evidence, Misfit, Shooter, SystemFit
from lawsmith.model.dynamics.system import form_of, rate_of, system_of
from lawsmith.model.residuals import independent_rows, serial_correlation

_CHANCE = 2.5  # standard deviations
MOST_GROWTH, _FEWEST_ROWS = 100.0, 30
_ROWS_A_DIMENSION, _MOST_DIMENSIONS = 15, 10  # of a misfit
_WANDERING = 0.35  # a serial correlation. On few rows no test is significant, but fitted noise stays below it
EXACT_SPREAD = 5 * FLOOR
_KEPT, _CLOSE_BITS = 16, 60.0  # of each order


class SystemArchive:
    """It starts with the system in which nothing changes."""

    def __init__(self, series: Series, orders: Iterable[int], joined: int = 1) -> None:
        self.series, self.orders, self.joined = series, sorted(orders), joined
        self.evidence = Evidence(series.segments(joined), np.ones(len(series.values)))
        self._fits: dict[int, dict[Hashable, SystemFit]] = {order: {} for order in self.orders}
        self.earlier: list[tuple[Evidence, float]] = []  # shorter segments, with the best length on them
        self._tried: set[tuple[int, Hashable]] = set()
        still = system_of(rate_of([]) for _ in series.values)
        for order in sorted({1, *self._fits}):
            fit = Shooter(series, self.evidence).fit(still, series.smoothed_path(order))
            if order == 1:
                self.still = fit
            if order in self._fits:
                self.add(fit)

    def is_new(self, order: int, form: Hashable) -> bool:
        """True only once for each form."""
        count = len(self._tried)
        self._tried.add((order, form))
        return len(self._tried) > count

    def forget_failures(self) -> None:
        """A form that lost may win from a better start."""
        close = self.evidence.length(self.leader()) + _CLOSE_BITS
        self._tried = {
            (fit.order, form_of(fit.system)) for fit in self.ranked() if self.evidence.length(fit) < close
        }

    def add(self, fit: SystemFit) -> None:
        fits, form, length = self._fits[fit.order], form_of(fit.system), self.evidence.length
        if length(fit) < (length(fits[form]) if form in fits else math.inf):
            fits[form] = fit
            self._tried.add((fit.order, form))

    def ranked(self, order: int | None = None) -> list[SystemFit]:
        """The best of each form, the shortest description first."""
        fits = [fit for each, fits in self._fits.items() if order in (None, each) for fit in fits.values()]
        return sorted(fits, key=self.evidence.length)

    def leader(self, order: int | None = None) -> SystemFit:
        return self.ranked(order)[0]

    def review(self) -> None:
        """What even the most accurate system leaves correlated counts for fewer rows."""
        if self.evidence.misfit:  # the noise has been settled
            return
        closest = self._closest()
        self.evidence = self.evidence._replace(shares=independent_shares(self.series, closest))
        for order in self._fits:
            kept = self.ranked(order)[:_KEPT] + [closest] * (closest.order == order)
            self._fits[order] = {form_of(fit.system): fit for fit in kept}

    def allow_misfit(self) -> None:
        """For the final choice. During the search it would hide the steps that lead to the whole law."""
        closest = self._closest()
        dimensions = min(max(self.series.count / _ROWS_A_DIMENSION, 3), _MOST_DIMENSIONS)
        if not self.is_explained(closest):  # then some misfit is certain, and need not look like a term
            dimensions /= 2
        self.evidence = self.evidence._replace(misfit=Misfit(closest.spreads, dimensions))
        self.earlier, self._tried = [], set()

    def _closest(self) -> SystemFit:
        return min(self.ranked(), key=lambda fit: np.log(fit.spreads).sum())

    def longer(self) -> "SystemArchive | None":
        """An archive on segments four times as long, which test a system harder; if the runs have room."""
        if self.series.count < _FEWEST_ROWS:  # too few to show that a run strays from one solution
            return None
        if len(self.series.segments(4 * self.joined)) == len(self.evidence.bounds):
            return None
        longer = SystemArchive(self.series, self.orders, 4 * self.joined)
        halfway = self.evidence._replace(bounds=self.series.segments(2 * self.joined))
        longer.earlier = [
            *self.earlier,
            (self.evidence, self.evidence.length(self.leader())),
            (halfway, math.inf),
        ]
        return longer

    def holds_beside(self, shorter: "SystemArchive") -> bool:
        """Whether the best system leaves no more than chance allows, and is not too chaotic to be fitted."""
        leader = self.leader()
        lost = leader.order * (len(shorter.evidence.bounds) - len(self.evidence.bounds))  # initial values
        allowed = shorter.leader().spreads * (1 + (_CHANCE * math.sqrt(lost / 2) + 1) / self.series.count)
        return bool((leader.spreads < allowed).all() and leader.growth < MOST_GROWTH)

    def is_explained(self, fit: SystemFit) -> bool:
        """Whether it leaves only noise."""
        pairs = zip(residuals(self.series, fit), fit.spreads, strict=True)
        return all(
            serial_correlation(line) <= _WANDERING and independent_rows(line) == len(line)
            for line, spread in pairs
            if spread > EXACT_SPREAD
        )


def residuals(series: Series, fit: SystemFit) -> Floats:
    return (series.values - fit.path[: len(series.values)]) * series.record.weights


def independent_shares(series: Series, fit: SystemFit) -> Floats:
    pairs = zip(residuals(series, fit), fit.spreads, strict=True)
    return np.array(
        [independent_rows(line) / len(line) if spread > EXACT_SPREAD else 1.0 for line, spread in pairs]
    )
