"""Check that Lawsmith finds nothing in pure noise, and that its error bars mean what they say."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

import lawsmith

NOISE_TABLES, LEAST_CONSTANT = 100, 0.97
FEWEST_ROWS, MOST_ROWS = 6, 1000
SEEDS, COVERAGE = 200, (0.92, 0.98)
DECAY_ROWS = 100
Z_95 = 1.96


def noise_table(seed: int, index: int) -> tuple[np.ndarray, np.ndarray]:
    """One to five columns, and a target that owes them nothing."""
    rng = np.random.default_rng([seed, index])
    rows = round(FEWEST_ROWS * (MOST_ROWS / FEWEST_ROWS) ** rng.random())
    X = rng.uniform(rng.choice([-5, 1]), 5, (rows, rng.integers(1, 6)))
    kinds = [rng.normal(size=rows), rng.normal(10, 1, rows), rng.uniform(1, 5, rows), rng.standard_t(3, rows)]
    return X, kinds[index % len(kinds)]


def check_noise(count: int, seed: int, settings: dict[str, Any]) -> bool:
    constant = 0
    for index in range(count):
        X, y = noise_table(seed, index)
        best = lawsmith.SymbolicRegressor(random_state=index, **settings).fit(X, y).best_
        if best.to_sympy().free_symbols:
            print(f"  table {index}, {len(y)} rows: {best} ({best.verdict})", flush=True)
        else:
            constant += 1
    print(f"pure noise: a constant on {constant}/{count} tables")
    return constant >= LEAST_CONSTANT * count


def covered(constants: Sequence[Any], truths: Sequence[float]) -> list[bool]:
    """For each constant that has a 95% interval, whether it holds one of the truths.

    A formula may hold a truth's negative or reciprocal, as exp(-x/tau) does.
    """
    forms = np.array([*truths, *np.reciprocal(truths, dtype=float)])
    return [
        bool(np.abs(forms - abs(constant.value)).min() <= Z_95 * constant.error)
        for constant in constants
        if constant.error
    ]


def check_intervals(count: int, seed: int, error_bars: bool, settings: dict[str, Any]) -> bool:
    """On y = a·exp(-b·x). A constant written as an exact number has no interval, and is counted apart."""
    hits: list[bool] = []
    other_forms = 0
    for index in range(count):
        rng = np.random.default_rng([seed, index, error_bars])
        a, b, x = rng.uniform(20, 60), rng.uniform(0.25, 0.6), rng.uniform(0, 6, DECAY_ROWS)
        sigma = 0.01 * a * (rng.uniform(0.3, 3, DECAY_ROWS) if error_bars else 1)
        y = a * np.exp(-b * x) + sigma * rng.normal(size=DECAY_ROWS)
        model = lawsmith.SymbolicRegressor(random_state=index, **settings)
        best = model.fit(x[:, None], y, sigma=sigma if error_bars else None).best_
        held = covered(best.constants, (a, b))
        if len(held) != 2:
            other_forms += 1
            print(f"  seed {index}: {best}, for {a:.4f}*exp(-{b:.4f}*x0)", flush=True)
        hits += held
    share = sum(hits) / max(len(hits), 1)
    print(
        f"95% intervals, {'with' if error_bars else 'without'} sigma: {sum(hits)}/{len(hits)} hold the truth "
        f"({share:.1%}); {other_forms}/{count} fits did not have two free constants"
    )
    return COVERAGE[0] <= share <= COVERAGE[1]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.trust", description=__doc__)
    parser.add_argument("--only", choices=["noise", "intervals"])
    parser.add_argument("--count", type=int, help=f"in place of {NOISE_TABLES} tables and {SEEDS} seeds")
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--template", action="store_true", help="give the form, to test the intervals alone")
    options = parser.parse_args()
    settings = {"effort": options.effort, "n_jobs": 1}
    passed = []
    if options.only != "intervals":
        passed.append(check_noise(options.count or NOISE_TABLES, options.seed, settings))
    if options.only != "noise":
        settings |= {"template": "a*exp(-b*x0)"} if options.template else {}
        passed += [
            check_intervals(options.count or SEEDS, options.seed, bars, settings) for bars in (False, True)
        ]
    sys.exit(int(not all(passed)))


if __name__ == "__main__":
    main()
