"""Do the constants' errors hold when the noise is not what least squares assumes?

Each table is of the line y = 5 + 2x. Its form is given, so that only the errors are tested.
"""

import argparse
from collections.abc import Callable

import numpy as np
from scipy import stats

from lawsmith import SymbolicRegressor

TRUTH = np.array([5.0, 2.0])
Readings = tuple[np.ndarray, np.ndarray, np.ndarray | None]  # the settings, their noise, and any bars


def plain(rng: np.random.Generator) -> Readings:
    return np.linspace(1, 10, 12), rng.normal(0, 0.2, 12), None


def right_bars(rng: np.random.Generator) -> Readings:
    bars = rng.lognormal(-1.5, 0.5, 12)
    return np.linspace(1, 10, 12), rng.normal(0, bars), bars


def bars_from_three_repeats(rng: np.random.Generator) -> Readings:
    repeats = rng.normal(0, 0.3, (3, 12))
    return np.linspace(1, 10, 12), repeats.mean(axis=0), stats.sem(repeats)


def bars_and_intrinsic_scatter(rng: np.random.Generator) -> Readings:
    bars = rng.lognormal(-2.5, 0.8, 12)
    return np.linspace(1, 10, 12), rng.normal(0, np.hypot(bars, 0.2)), bars


def triplicates_that_share_an_error(rng: np.random.Generator) -> Readings:
    shared = np.repeat(rng.normal(0, 0.2, 8), 3)
    return np.repeat(np.linspace(1, 10, 8), 3), rng.normal(shared, 0.08), None


def calibration_with_one_blank(rng: np.random.Generator) -> Readings:
    x = np.array([0, 10, 20, 50, 100, 200, 500, 1000.0])
    return x, rng.normal(0, np.hypot(0.5, 0.04 * x)), None


def smoothed_readings(rng: np.random.Generator) -> Readings:
    return np.linspace(1, 10, 40), np.convolve(rng.normal(0, 0.1, 44), np.ones(5), "valid"), None


def running_total(rng: np.random.Generator) -> Readings:
    return np.linspace(1, 10, 12), np.cumsum(rng.normal(0, 0.1, 12)), None


KINDS = (
    plain,
    right_bars,
    bars_from_three_repeats,
    bars_and_intrinsic_scatter,
    triplicates_that_share_an_error,
    calibration_with_one_blank,
    smoothed_readings,
    running_total,
)


def coverage(kind: Callable[[np.random.Generator], Readings], count: int, seed: int) -> np.ndarray:
    """The share of tables whose intercept and slope lie in Student's 95% interval."""
    held = []
    for index in range(count):
        x, noise, bars = kind(np.random.default_rng([seed, index]))
        model = SymbolicRegressor(template="a + b*x", effort=0.02, n_jobs=1)
        best = model.fit({"x": x}, TRUTH[0] + TRUTH[1] * x + noise, sigma=bars).best_
        values, errors = np.transpose([(each.value, each.error) for each in best.constants])
        held.append(np.abs(values - TRUTH) < stats.t.ppf(0.975, best.spare_rows) * errors)
    return np.mean(held, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.errors", description=__doc__)
    parser.add_argument("--count", type=int, default=200, help="tables of each kind")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for kind in KINDS:
        intercept, slope = coverage(kind, options.count, options.seed)
        print(f"{kind.__name__.replace('_', ' ')}: intercept {intercept:.1%}, slope {slope:.1%}", flush=True)


if __name__ == "__main__":
    main()
