"""A saved model, as a fitted estimator."""

from typing import Any

from lawsmith.estimators.regressor import SymbolicRegressor
from lawsmith.files import PathName
from lawsmith.results.saving import read_results


def load(path: PathName) -> Any:
    """The estimator that `save` or `--save` kept. The file is data: nothing in it is run."""
    return SymbolicRegressor.from_results(read_results(path))
