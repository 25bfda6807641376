"""What the two estimators share."""

from collections.abc import Sequence
from dataclasses import fields
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_is_fitted

from lawsmith.errors import LawsmithError
from lawsmith.files import PathName
from lawsmith.report.summary import summarise
from lawsmith.report.terminal import summary_lines
from lawsmith.report.typeset import findings_html, latex_table, tables_html
from lawsmith.results.conversion import in_fitted_units
from lawsmith.results.equation import has_names
from lawsmith.results.saving import save
from lawsmith.search.settings import Settings
from lawsmith.tables import Table, numeric_table


class SearchEstimator(BaseEstimator):
    random_state: Any
    units: Any
    result_: Any

    def plot(self, X: Any = None, y: Any = None, *, kind: str = "all", ax: Any = None) -> Any:
        """A matplotlib Figure, or one for each of several targets. Without y, X holds the target too.

        kind: "fit", "residuals" or "front" (which needs no data); for laws, "curve" or "distances".
        ax: draw that one plot on these Axes.
        """
        from lawsmith.report.plots import draw

        table = None if X is None else self._data(X, y)
        figures = [draw(result, table, kind, ax) for result in self._results]
        return figures if len(figures) > 1 else figures[0]

    def report(self, path: PathName, X: Any, y: Any = None) -> None:
        """Write one self-contained HTML page, with plots against these data."""
        from lawsmith.report.page import write_report

        defaults = type(self)().get_params(deep=False)
        own = {name: repr(value) for name, value in self.get_params(deep=False).items()}
        settings = ", ".join(f"{name}={text}" for name, text in own.items() if text != repr(defaults[name]))
        call = f"{type(self).__name__}({settings}).fit({'X, y' if is_regressor(self) else 'X'})"
        write_report(path, self._results, self._data(X, y), source=type(self).__name__, command=call)

    def save(self, path: PathName) -> None:
        """As JSON, which `lawsmith.load` and the command read."""
        save(self._results, path)

    def latex_table(self) -> str:
        """The front, or the laws, as a LaTeX tabular."""
        return "\n".join(map(latex_table, self._results))

    def summary(self) -> str:
        """What the command would print."""
        lines = (line for result in self._results for line, _ in summary_lines(summarise(result)))
        return "\n".join(lines).strip()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """Once fitted, a notebook shows what was found."""
        if not hasattr(self, "result_"):
            return super()._repr_mimebundle_(**options)
        return {"text/plain": self.summary(), "text/html": self._repr_html_inner()}

    def _repr_html_inner(self) -> str:
        if not hasattr(self, "result_"):
            return super()._repr_html_inner()
        return "\n".join(findings_html(own) + tables_html(own) for own in map(summarise, self._results))

    @property
    def _results(self) -> list[Any]:
        check_is_fitted(self)
        return self.result_ if isinstance(self.result_, list) else [self.result_]

    def _data(self, X: Any, y: Any) -> Table:
        """The columns of the fit, in its units."""
        results = self._results
        targets = [result.target for result in results if hasattr(result, "target")]
        inputs = list(results[0].ranges)
        if not has_names(X):
            names, X = getattr(self, "feature_names_in_", inputs), check_array(X, ensure_all_finite=False)
            if X.shape[1] != len(names):
                raise LawsmithError(f"expected rows of {len(names)} columns, not of {X.shape[1]}")
            X = dict(zip(names, X.T, strict=True))
        given = {} if y is None else dict(zip(targets, _columns_of(y), strict=False))
        if missing := [name for name in targets if name not in X and name not in given]:
            raise LawsmithError(f"give y, or a table that holds the target {missing[0]!r}")
        extra = {name: own for name, own in given.items() if name not in X}
        table = numeric_table(X, columns=[n for n in (*inputs, *targets) if n not in extra], extra=extra)
        fitted = {name: unit for result in results for name, unit in result.units.items()}
        columns = dict(zip(table.names, table.values, strict=True))
        columns, notes = in_fitted_units(columns, table.units, fitted)
        values = np.array(list(columns.values())) if notes else table.values
        return Table(table.names, values, fitted, table.row_labels, table.notes + notes)

    def _settings(self) -> Settings:
        names = [field.name for field in fields(Settings) if hasattr(self, field.name)]
        return Settings(**{name: getattr(self, name) for name in names}, seed=_seed(self.random_state))

    def _name_features(self, names: Sequence[str]) -> None:
        self.feature_names_in_, self.n_features_in_ = np.array(names, object), len(names)

    def _as_table(self, X: Any) -> Any:
        """A frame or mapping as it is, since it may hold text and units; anything else as a checked array."""
        labels = list(getattr(X, "columns", X if isinstance(X, dict) else []))
        self.__dict__.pop("feature_names_in_", None)
        if any(isinstance(label, str) for label in labels):
            self._name_features([str(label) for label in labels])
            return X
        X = check_array(X, dtype=np.float64, estimator=self)
        self.n_features_in_ = X.shape[1]
        return X

    def __getstate__(self) -> dict[str, Any]:
        """A cluster's client belongs to this process."""
        return dict(super().__getstate__()) | {"executor": None}

    def __sklearn_clone__(self) -> Any:
        """A clone shares the client, which cannot be copied."""
        settings = self.get_params(deep=False)
        return type(self)(
            **{name: own if name == "executor" else clone(own, safe=False) for name, own in settings.items()}
        )


def _columns_of(y: Any) -> list[Any]:
    if hasattr(y, "columns") or isinstance(y, dict):
        return [y[name] for name in getattr(y, "columns", y)]
    return [y] if np.ndim(y) == 1 else list(np.transpose(y))


def _seed(random_state: Any) -> Any:
    if isinstance(random_state, Integral):
        return random_state
    if isinstance(random_state, np.random.Generator):
        return random_state.integers(2**31)
    return check_random_state(random_state).randint(2**31)
