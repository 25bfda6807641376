"""Which rows to measure next: those that best tell the rivals apart, then those that fix the constants."""

import math
from collections.abc import Sequence
from itertools import combinations
from numbers import Integral

import numpy as np

from lawsmith.arrays import Floats, finite_or_zero
from lawsmith.errors import LawsmithError
from lawsmith.expressions.tree import variables
from lawsmith.results.formula import Fit
from lawsmith.results.intervals import Domain, Forecast

MOST_ROWS = 1000
_BEYOND = 0.15  # of a column's range: how far outside it a row may be
_LEVELS, _CANDIDATES = 53, 2000  # values of each column, and rows to choose from
_NEAR = 0.04  # of the ranges: a row nearer than this to a chosen one repeats it
_CONSTANTS_WORTH = 0.02  # of a nat gained on the constants, beside the whole probability of a wrong choice


def suggest(fits: Sequence[Fit], count: int) -> dict[str, Floats]:
    """The inputs of `count` rows, the most telling first. Each is chosen knowing those before it."""
    if not isinstance(count, Integral) or isinstance(count, bool) or not 1 <= count <= MOST_ROWS:
        raise LawsmithError(f"the number of rows to suggest must be from 1 to {MOST_ROWS}, not {count!r}")
    # A model saved without its domain still has its ranges.
    domain = fits[0].domain if fits[0].domain.ranges else Domain(fits[0].ranges)
    columns = _candidates(domain, max(_CANDIDATES, 2 * count))
    places = np.array([domain.share(name, column) for name, column in columns.items()])
    with np.errstate(all="ignore"):
        forecasts = [_forecasts(fit, columns) for fit in fits]
        is_open = np.all([np.isfinite(each[0].values + each[0].error) for each in forecasts], axis=0)
        for (
            each
        ) in forecasts:  # a formula that changes its sign only beyond the rows has passed a pole or a limit
            signs = np.sign(each[0].values)
            if len(usual := np.unique(signs[is_open & (np.abs(places - 0.5) <= 0.5).all(axis=0)])) == 1:
                is_open &= signs == usual
        if not is_open.any():
            raise LawsmithError("the formula is undefined on all the rows that could be suggested")
        contests = [_Contest(*pair) for each in forecasts for pair in combinations(each, 2)]
        contests += [_Contest(each[0], None) for each in forecasts]
        chosen, is_new = list[int](), is_open.copy()
        while len(chosen) < count:
            is_new = is_new if is_new.any() else is_open.copy()
            worth = np.nan_to_num([contest.worth() for contest in contests]).sum(axis=0)
            # Where rows are worth the same, as for a constant, the farthest from the others is next.
            gaps = (
                np.abs(places[:, :, None] - places[:, None, chosen[-20:]]).sum(axis=0).min(axis=1, initial=9)
            )
            chosen.append(row := int(np.argmax(np.where(is_new, worth * (1 + 1e-6 * gaps), -1))))
            is_new &= np.abs(places - places[:, [row]]).max(axis=0) > _NEAR
            for contest in contests:
                contest.observe(row)
    return {name: column[chosen] for name, column in columns.items()}


class _Contest:
    """Two forms' difference on each candidate row, less what their constants could make up for.

    With no second form, it is about the first one's constants alone.
    """

    def __init__(self, first: Forecast, second: Forecast | None) -> None:
        both = [first, second] if second else [first]
        noise = np.hypot(first.noise, first.drift)
        noise = np.maximum(noise, 1e-12 * np.nanmedian(np.abs(first.values)) + 1e-150)
        self.has_rival, self.weight = bool(second), math.prod(each.weight for each in both) ** (1 / len(both))
        self.difference = finite_or_zero((first.values - both[-1].values) / noise)
        shifts = np.vstack([each.shifts for each in both]) / noise / math.sqrt(len(both))
        self.shifts = finite_or_zero(shifts)
        self.separation = 0.0  # the squared Mahalanobis distance between them on the rows chosen so far

    def worth(self) -> Floats:
        """By how much each row would lower Bhattacharyya's bound on the chance of choosing the wrong form."""
        variances = 1 + np.square(self.shifts).sum(axis=0)
        if not self.has_rival:
            return _CONSTANTS_WORTH * (np.log(variances) / 2 + 1e-6)
        return -self.weight * math.exp(-self.separation / 8) * np.expm1(-(self.difference**2) / variances / 8)

    def observe(self, row: int) -> None:
        """Condition on that row, by Potter's square-root update."""
        shift = self.shifts[:, row].copy()
        variance, covariances = 1 + shift @ shift, shift @ self.shifts
        self.separation += self.difference[row] ** 2 / variance
        self.difference = self.difference - covariances * self.difference[row] / variance
        self.shifts = self.shifts - np.outer(shift, covariances) / (variance + math.sqrt(variance))


def _forecasts(fit: Fit, columns: dict[str, Floats]) -> list[Forecast]:
    forecasts, rows = [], len(next(iter(columns.values())))
    for form in (fit.best.ensemble or (fit.best,))[:1] + fit.rivals:
        inputs = {index: columns[form.names[index]] for index in variables(form.numeric_tree)}
        forecasts.append(form.forecast(inputs, rows))
    return forecasts


def _candidates(domain: Domain, count: int) -> dict[str, Floats]:
    """Rows of round values in a box a little larger than the table's. No column changes its sign."""
    rng, columns = np.random.default_rng(0), {}
    for name, (low, high) in domain.ranges.items():
        levels = domain.value(name, np.linspace(-_BEYOND, 1 + _BEYOND, _LEVELS))
        steps = np.gradient(levels).clip(min=1e-300)
        units = (10.0 ** np.floor(np.log10(steps))).clip(min=name in domain.whole)
        if low < high:
            levels = np.array([float(f"{level:.12g}") for level in np.round(levels / units) * units])
        is_kept = ((levels > 0) | (low <= 0)) & ((levels >= 0) | (low < 0)) & ((levels < 0) | (high >= 0))
        shares = domain.share(name, levels)
        is_kept &= np.abs(shares - 0.5) <= 0.5 + 1.01 * _BEYOND
        columns[name] = rng.choice(np.unique([low, high, *levels[is_kept]]), count)
    rows = np.unique(np.array(list(columns.values())), axis=1) + 0.0  # with no −0
    return dict(zip(columns, rows, strict=True))
