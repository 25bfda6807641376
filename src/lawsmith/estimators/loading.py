"""A saved model, as a fitted estimator."""

from typing import Any

import lawsmith
from lawsmith.files import PathName
from lawsmith.results.formula import Fit
from lawsmith.results.saving import read_results


def load(path: PathName) -> Any:
    """The estimator that `save` or `--save` kept. The file is data: nothing in it is run."""
    results = read_results(path)
    estimator = lawsmith.SymbolicRegressor if isinstance(results[0], Fit) else lawsmith.LawFinder
    return estimator.from_results(results)
