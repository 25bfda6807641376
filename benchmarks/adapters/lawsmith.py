"""Lawsmith through its public interface, with default settings on one core."""

import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import lawsmith
from benchmarks.adapters.protocol import Answer, Job, serve
from benchmarks.problems import read_csv


@cache
def _warm_up(implicit: bool) -> None:
    """Compile the kernels, on noise so that every stage of the search runs."""
    table = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (200, 3)), columns=["a", "b", "y"])
    settings = {"units": {"*": "m"}, "seconds": 2, "n_jobs": 1}
    if implicit:
        lawsmith.LawFinder(**settings).fit(table)
    else:
        lawsmith.SymbolicRegressor(**settings).fit(table[["a", "b"]], table["y"])


def answer(job: Job) -> Answer:
    _warm_up(job["target"] is None)
    table = pd.DataFrame(read_csv(Path(job["csv"])))
    budget = {"effort": job["effort"]} if job["effort"] else {"seconds": job["seconds"]}
    settings = {"units": job["units"], "random_state": job["seed"], "n_jobs": 1, **budget}
    start = time.perf_counter()
    if job["target"] is None:
        laws = lawsmith.LawFinder(**settings).fit(table).laws_
        return {
            "seconds": time.perf_counter() - start,
            "laws": [str(law.to_sympy()) for law in laws],
            "verdicts": [law.verdict for law in laws],
            "effort": job["effort"],
        }
    y = table.pop(job["target"])
    model = lawsmith.SymbolicRegressor(**settings).fit(table, y)
    return {
        "seconds": time.perf_counter() - start,
        "best": str(model.best_.to_sympy()),
        "front": [str(formula.to_sympy()) for formula in model.front_],
        "verdict": model.best_.verdict,
        "effort": job["effort"],
    }


if __name__ == "__main__":
    serve(answer)
