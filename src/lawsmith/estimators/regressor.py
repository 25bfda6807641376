"""y = f(x) as a scikit-learn regressor."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_array, check_is_fitted

from lawsmith.arrays import Floats, Mask
from lawsmith.dimensions.carried import is_quantity, split_quantity
from lawsmith.errors import LawsmithError
from lawsmith.estimators.base import SearchEstimator
from lawsmith.jobs.regression import find_formula
from lawsmith.results.conversion import bar_factor
from lawsmith.results.formula import Fit
from lawsmith.tables import numeric_table

_CHECKED_CELLS = 10_000  # past this, checking an array for NaN would cost more than predicting


class SymbolicRegressor(RegressorMixin, SearchEstimator):
    """Finds the formula behind a table, right in its units.

    After `fit`, `best_` is the chosen formula, `front_` lists formulas from the smallest to the most
    accurate, and `result_` holds all that was found. With several targets each is a list, in the
    targets' order. The manual's reference page describes the parameters.
    """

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
        effort: float = 1.0,
        seconds: float | None = None,
        method: Any = "auto",
        guesses: Sequence[str] | str | None = None,
        template: str | None = None,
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
        self.effort = effort
        self.seconds = seconds
        self.method = method
        self.guesses = guesses
        self.template = template
        self.n_jobs = n_jobs
        self.executor = executor
        self.warm_start = warm_start
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, sigma: Any = None) -> Self:
        """`sigma` gives the target's error bars, in its unit. Ctrl-C keeps the best so far."""
        settings, X = self._settings(), self._as_table(X)
        targets, several = _targets(y, X, [str(name) for name in getattr(self, "feature_names_in_", ())])
        table = numeric_table(X, units=self.units, extra=targets)
        inputs, count = table.names[: -len(targets)], len(next(iter(targets.values())))
        kept = _rows_without_gaps(X, inputs, targets) if len(table.row_labels) < count else slice(None)
        weight = _per_row("sample_weight", sample_weight, count, kept)
        bars = {
            name: _per_row("sigma", _in_unit(own, name, table.units.get(name)), count, kept)
            for name, own in zip(targets, _for_each_target(sigma, len(targets)), strict=True)
        }
        resuming = self.warm_start and hasattr(self, "result_")
        earlier = {fit.target: fit for fit in self._results} if resuming else {}
        find = partial(find_formula, table, settings=settings, inputs=inputs, weight=weight)
        fits: list[Fit] = []
        for name in targets:
            fits.append(find(name, sigma=bars[name], earlier=earlier.get(name)))
            if fits[-1].stopped == "interrupted":
                break
        return self._adopt(fits, several)

    def predict(self, X: Any, interval: float | None = None) -> Any:
        """Columns are matched by name. With `interval=0.95`, returns (values, lower, upper)."""
        check_is_fitted(self)
        if not hasattr(X, "keys") or not hasattr(self, "feature_names_in_"):
            X = self._as_rows(X)
        results = [fit.best.predict(X, interval) for fit in self._results]
        if not isinstance(self.result_, list):
            return results[0]
        if interval is None:
            return np.column_stack(results)
        return tuple(map(np.column_stack, zip(*results, strict=True)))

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

    def _as_rows(self, X: Any) -> Any:
        """Columns by position, under the names that they had in `fit`."""
        if isinstance(X, dict) or (hasattr(X, "columns") and {*self._results[0].ranges} <= {*X.columns}):
            return X
        plain = isinstance(X, np.ndarray) and X.dtype == np.float64 and X.ndim == 2
        if not plain or X.size <= _CHECKED_CELLS:
            X = check_array(X, dtype=np.float64, estimator=self)
        if X.shape[1] != self.n_features_in_:
            name = type(self).__name__
            raise LawsmithError(
                f"X has {X.shape[1]} features, but {name} is expecting {self.n_features_in_} features "
                "as input"
            )
        if not hasattr(self, "feature_names_in_"):
            return X
        return dict(zip(self.feature_names_in_, X.T, strict=True))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _targets(y: Any, X: Any, inputs: list[str]) -> tuple[dict[str, Any], bool]:
    """The targets by name, and whether they came as a table."""
    if y is None:
        raise LawsmithError(
            "SymbolicRegressor requires y to be passed, but the target y is None; see LawFinder"
        )
    if hasattr(y, "columns") or isinstance(y, Mapping):
        return {str(name): y[name] for name in getattr(y, "columns", y)}, True
    if not (hasattr(y, "name") or hasattr(y, "magnitude")):
        y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        if y.ndim == 2:
            return {f"y{index}": column for index, column in enumerate(y.T)}, True
    name = getattr(y, "name", None)
    if isinstance(name, str) and name in inputs:
        if y.equals(X[name]):
            raise LawsmithError(f"the target {name!r} is also among the inputs; leave it out of X")
        name = None  # as in 2 * X.t, where pandas hands the name on
    if not isinstance(name, str):
        name = "target" if "y" in inputs else "y"
    return {name: y}, False


def _rows_without_gaps(X: Any, inputs: list[str], targets: dict[str, Any]) -> Mask:
    """By position: the table has the labels of the rows that it kept, but labels may repeat."""
    whole = numeric_table(X, extra=targets, columns=inputs, keep_gaps=True)
    return np.all(~np.isnan(whole.values), axis=0)


def _for_each_target(sigma: Any, targets: int) -> list[Any]:
    if np.ndim(sigma) == 2 and np.shape(sigma)[1] == targets:
        return list((sigma if is_quantity(sigma) else np.asarray(sigma)).T)
    return [sigma] * targets


def _in_unit(sigma: Any, target: str, unit: str | None) -> Any:
    """Error bars that are Pint quantities, in the target's unit."""
    magnitude, own = split_quantity(sigma)
    if own is None or unit is None:
        return magnitude
    return magnitude * bar_factor("sigma", own, target, unit)


def _per_row(name: str, given: Any, count: int, kept: Mask | slice) -> Floats | None:
    if given is None:
        return None
    with suppress(TypeError, ValueError):
        values = np.asarray(given, dtype=float)
        if values.shape in ((), (count,)) and np.isfinite(values).all():
            return np.broadcast_to(values, count)[kept]
    raise LawsmithError(f"{name} must be one finite number, or one for each of the {count} rows")
