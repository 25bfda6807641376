"""y = f(x) as a scikit-learn regressor."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from lawsmith.errors import LawsmithError
from lawsmith.estimators.arguments import PerRow, for_targets, named_targets, several_columns
from lawsmith.estimators.base import SearchEstimator
from lawsmith.estimators.pysr import refusing_pysr_keywords
from lawsmith.jobs.counting import with_shares
from lawsmith.jobs.measurement import Measurement, bars_in_use
from lawsmith.jobs.regression import find_formula
from lawsmith.report.notebook import notebook_progress
from lawsmith.results.formula import Fit
from lawsmith.results.suggestion import suggest
from lawsmith.tables import Table
from lawsmith.tables.containers import names_in
from lawsmith.tables.names import header_units
from lawsmith.tables.repeats import common_name, stacked


class SymbolicRegressor(RegressorMixin, SearchEstimator):
    """Finds the formula behind a table, right in its units.

    After `fit`, `best_` is the chosen formula, `front_` lists formulas from the smallest to the most
    accurate, and `result_` holds all that was found. With several targets each is a list, in the
    targets' order. The manual's reference page describes the parameters.
    """

    @refusing_pysr_keywords
    def __init__(
        self,
        units: Mapping[str, Any] | None = None,
        *,
        constants: str = "auto",
        natural_units: bool = False,
        known: Mapping[str, Any] | Sequence[str] | None = None,
        operators: Sequence[str] | str | None = None,
        nesting: Mapping[str, Mapping[str, int]] | None = None,
        max_size: int = 50,
        loss: str | Callable[..., Any] = "auto",
        group: str | None = "auto",
        bars: str | None = "auto",
        repeats: bool = False,
        breaks: int | None = None,
        effort: float = 1.0,
        seconds: float | None = None,
        method: Any = "auto",
        guesses: Sequence[str] | str | None = None,
        template: str | None = None,
        shape: Sequence[str] | str | None = None,
        n_jobs: int | None = None,
        executor: Any = None,
        warm_start: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.units = units
        self.constants = constants
        self.natural_units = natural_units
        self.known = known
        self.operators = operators
        self.nesting = nesting
        self.max_size = max_size
        self.loss = loss
        self.group = group
        self.bars = bars
        self.repeats = repeats
        self.breaks = breaks
        self.effort = effort
        self.seconds = seconds
        self.method = method
        self.guesses = guesses
        self.template = template
        self.shape = shape
        self.n_jobs = n_jobs
        self.executor = executor
        self.warm_start = warm_start
        self.random_state = random_state

    @refusing_pysr_keywords
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        sigma: Any = None,
        x_sigma: Any = None,
        trials: Any = None,
    ) -> Self:
        """`sigma` gives the target's error bars, and `x_sigma` maps inputs to theirs, in their own units.

        With `trials`, y counts successes. Each may also name a column of X. Ctrl-C keeps the best so far.
        """
        if y is None:
            raise LawsmithError(
                "SymbolicRegressor requires y to be passed, but the target y is None; see LawFinder"
            )
        settings, (targets, several) = self._settings(), named_targets(y, X)
        read = partial(self._table, X, heed_names=not settings.has_given_formula)
        if self.repeats:
            name = common_name(list(targets), names_in(X) or [])
            tables = [read({column: cells}) for column, cells in targets.items()]
            table, targets, several = stacked(tables, list(targets), name), {name: None}, False
        else:
            table = read(targets)
        given = PerRow(table, list(targets))
        bars = {
            name: given.read("sigma", values, bars_of=name)
            for name, values in zip(targets, for_targets("sigma", sigma, list(targets)), strict=True)
        }
        shared: dict[str, Any] = {
            "weight": table.per_row("sample_weight", sample_weight),
            "x_sigma": given.input_bars(x_sigma),
            "trials": given.read("trials", trials),
            "inputs": given.inputs,
        }
        earlier = {fit.target: fit for fit in self._resumed}
        fits: list[Fit] = []
        with notebook_progress() as watch:
            find = partial(find_formula, table, settings=settings, watch=watch, **shared)
            for name in targets:
                fits.append(find(target=name, sigma=bars[name], earlier=earlier.get(name)))
                if fits[-1].stopped == "interrupted":
                    break
        measured = {
            name: Measurement(bars[name], shared["x_sigma"], trials=shared["trials"]) for name in targets
        }
        used = bars_in_use(measured, table, given.inputs, settings)
        self._bars = {(name, _checksum(table, name)): column for name, column in used.items()}
        self._remember_features(X)
        return self._adopt(fits, several)

    @refusing_pysr_keywords
    def predict(self, X: Any, interval: float | None = None) -> Any:
        """Columns are matched by name. With `interval=0.95`, returns (values, lower, upper)."""
        X = self._named(X)
        results = [fit.best.predict(X, interval) for fit in self._results]
        if not isinstance(self.result_, list):
            return results[0]
        if interval is None:
            return np.column_stack(results)
        return tuple(map(np.column_stack, zip(*results, strict=True)))

    def suggest(self, count: int = 5) -> Any:
        """The rows worth measuring next, as a DataFrame of inputs: those that best tell the rivals apart."""
        import pandas as pd

        return pd.DataFrame(suggest(self._results, count))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², on the rows with no gap. Like X, y is converted to the unit of the fit."""
        fits = self._results
        table = self._data(X, y, list(dict.fromkeys(name for fit in fits for name in fit.best.columns)))
        columns = dict(zip(table.names, table.values, strict=True))
        columns = {group: labels.texts for group, labels in table.labels.items()} | columns
        measured = np.column_stack([columns[fit.target] for fit in fits])
        predicted = np.column_stack([fit.best.predict(columns) for fit in fits])
        return r2_score(measured, predicted, sample_weight=table.per_row("sample_weight", sample_weight))

    def _data(self, X: Any, y: Any, inputs: Sequence[str] | None = None) -> Table:
        """With repeats stacked, and successes as shares, as in the fit."""
        fits, read = self._results, super()._data
        if self.repeats and len(columns := several_columns(y) or {}) > 1:
            units = header_units(tuple(columns))
            readings = (cells._replace(unit=cells.unit or units.get(name)) for name, cells in columns.items())
            tables = [read(X, {fits[0].target: cells}, inputs) for cells in readings]
            return stacked(tables, [fits[0].target] * len(tables), fits[0].target)
        trials = fits[0].trials
        if isinstance(trials, str) and trials in (names_in(X) or ()):
            table = read(X, y, [*(fits[0].ranges if inputs is None else inputs), trials])
            return with_shares(table, [fit.target for fit in fits], table.column(trials))
        table = read(X, y, inputs)
        if trials is None or table.column(fits[0].target).max() <= 1:
            return table
        if isinstance(trials, str):
            raise LawsmithError("the formula is a probability; give y as shares, successes/trials")
        return with_shares(table, [fit.target for fit in fits], np.full(table.values.shape[1], trials))

    def _plotted(self, X: Any, y: Any) -> Table:
        """A column gets the error bars of the fit if it has the values of the fit."""
        table, known = self._data(X, y), getattr(self, "_bars", {}).items()
        bars = {
            name: bars
            for (name, mark), bars in known
            if name in table.names and mark == _checksum(table, name)
        }
        return replace(table, bars=table.bars | bars)

    @classmethod
    def from_results(cls, fits: Sequence[Fit]) -> Self:
        """A fitted estimator that holds these results, as `load` returns."""
        model = cls({name: unit for fit in fits for name, unit in fit.units.items()} or None)
        model._name_features(list(fits[0].ranges))
        return model._adopt(list(fits), len(fits) > 1)

    def _adopt(self, fits: list[Fit], several: bool) -> Self:
        self.result_: Any = fits if several else fits[0]
        self.best_: Any = [fit.best for fit in fits] if several else fits[0].best
        self.front_: Any = [list(fit.front) for fit in fits] if several else list(fits[0].front)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _checksum(table: Table, name: str) -> int:
    return zlib.crc32(table.column(name).tobytes())
