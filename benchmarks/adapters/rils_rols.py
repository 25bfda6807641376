"""RILS-ROLS 1.6.7. It has no notion of units, and its operators are fixed."""

import re
import time

import numpy as np
import rils_rols_cpp  # the Python class adds only a SymPy simplify() that can overrun
from scipy.optimize import least_squares

from benchmarks.adapters.peers import Candidate, Data, Found, choose, serve_peer

ROWS = 256  # searched on; the results are ranked on all
COMPLEXITY_PENALTY, MAX_COMPLEXITY = 0.001, 50
CALLS = (2_000, 20_000, 2**31 - 1)  # it has no early stop, so two short runs precede the long one
EXACT = 1e-18  # NMSE
NUMBER = re.compile(r"\d+\.\d+")


def _search(data: Data, calls: int, whole_seconds: int, seed: int) -> str:
    # It stops once the whole seconds elapsed exceed its limit.
    model = rils_rols_cpp.rils_rols(
        False, calls, whole_seconds - 1, COMPLEXITY_PENALTY, MAX_COMPLEXITY, 1.0, False, seed
    )
    flat = np.ascontiguousarray(data.X).reshape(-1, 1)
    model.fit(flat, np.ascontiguousarray(data.y), *data.X.shape)
    formula = model.get_model_string().replace("ln(", "log(")
    formula = re.sub(r"(?<![\w)])-\d+(\.\d+)?", r"(\g<0>)", formula)
    return _with_all_digits(formula, data, np.ravel(model.predict(flat, *data.X.shape)))


def _with_all_digits(formula: str, data: Data, predictions: np.ndarray) -> str:
    """It prints six decimals. The other digits are recovered from its own predictions."""
    printed = [float(number) for number in NUMBER.findall(formula)]
    if not printed:
        return formula

    def with_constants(constants: np.ndarray) -> str:
        supply = iter(constants)
        return NUMBER.sub(lambda _: f"({float(next(supply))!r})", formula)

    def residual(constants: np.ndarray) -> np.ndarray:
        return data.values(with_constants(constants)) - predictions

    try:
        fitted = least_squares(
            residual, printed, method="lm", max_nfev=20 * len(printed), xtol=1e-15, ftol=1e-15
        )
    except ValueError:
        return formula
    return with_constants(fitted.x)


def fit(data: Data, seconds: float, seed: int) -> Found:
    deadline = time.perf_counter() + seconds
    sample = data.sample(ROWS, seed)
    found = [Candidate(1, 1.0, repr(float(data.y.mean())))]
    for run, calls in enumerate(CALLS):
        left = int(deadline - time.perf_counter() + 0.3)
        if left < 1 and run:
            break
        formula = _search(sample, calls, max(left, 1), seed * len(CALLS) + run)
        size = len(re.findall(r"[\w.]+|\*\*|[-+*/]", formula))
        found.append(Candidate(size, data.nmse(formula), formula))
        if found[-1].nmse < EXACT:
            break
    return choose(found, len(data.y), EXACT)


if __name__ == "__main__":
    serve_peer(fit)
