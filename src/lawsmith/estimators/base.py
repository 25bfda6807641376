"""What the two estimators share."""

from dataclasses import fields
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array

from lawsmith.search.settings import Settings


class SearchEstimator(BaseEstimator):
    random_state: Any

    def _settings(self) -> Settings:
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = (
                seed.integers(2**31) if hasattr(seed, "integers") else check_random_state(seed).randint(2**31)
            )
        given = {
            field.name: getattr(self, field.name) for field in fields(Settings) if hasattr(self, field.name)
        }
        return Settings(**given, seed=seed)

    def _as_table(self, X: Any) -> Any:
        """A frame or mapping as it is, since it may hold text and units; anything else as a checked array."""
        labels = list(X.columns if hasattr(X, "columns") else X if isinstance(X, dict) else [])
        self.__dict__.pop("feature_names_in_", None)
        if any(isinstance(label, str) for label in labels):
            self.feature_names_in_, self.n_features_in_ = (
                np.array(list(map(str, labels)), object),
                len(labels),
            )
            return X
        X = check_array(X, dtype=np.float64, estimator=self)
        self.n_features_in_ = X.shape[1]
        return X

    def __getstate__(self) -> dict[str, Any]:
        """A cluster's client belongs to this process."""
        return dict(super().__getstate__()) | {"executor": None}

    def __sklearn_clone__(self) -> Any:
        from sklearn.base import clone

        settings = self.get_params(deep=False)
        return type(self)(
            **{name: own if name == "executor" else clone(own, safe=False) for name, own in settings.items()}
        )
