"""Cores, rows, columns, budgets, prediction and start-up: `python -m benchmarks.scaling [PART ...]`."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sympy

from lawsmith import LawFinder, SymbolicRegressor

FORMULAS = (
    "a*b",
    "2.5*a/b + c",
    "(a*b + c*d)/(a + b*c) - (a - d)*(b + c)/(d + 3.7)",
    "a*exp(-b/c) + log(a + d)*sqrt(b) - d*cos(a*b)/c",
)


def table(rows: int, columns: int = 8) -> pd.DataFrame:
    names = [*"abcd", *(f"x{i}" for i in range(4, columns))]
    return pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (columns, rows)).T, columns=names, copy=False)


def easy(X: pd.DataFrame) -> pd.Series:
    return (X.a * np.cos(X.b) + X.c**2 + np.random.default_rng(1).normal(0, 0.1, len(X))).rename("y")


def hard(X: pd.DataFrame) -> pd.Series:
    """Too long to find within these budgets, so that a search spends them whole."""
    return (
        np.sin(X.a * X.b) ** 3 * np.log(X.a + X.b**2) + np.sqrt(X.a + np.tanh(X.b * X.c)) / np.cosh(X.c)
    ).rename("y")


def timed(work: Callable[[], Any], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def warm_up() -> None:
    X = table(300, 4)
    SymbolicRegressor(effort=0.15, n_jobs=1).fit(X, hard(X))


def cores() -> None:
    X = table(1000, 4)
    for effort in (1, 3):
        one, two = (
            timed(partial(SymbolicRegressor(effort=effort, n_jobs=n).fit, X, hard(X))) for n in (1, 2)
        )
        print(f"effort {effort}: {one:.1f} s on one core, {two:.1f} s on two, {one / two:.2f}×")
    rounded = X.assign(y=easy(X) + 0.1 * hard(X))
    one, two = (timed(partial(LawFinder(n_jobs=n).fit, rounded)) for n in (1, 2))
    print(f"implicit: {one:.1f} s on one core, {two:.1f} s on two, {one / two:.2f}×")


def _one_size(rows: int, columns: int) -> str:
    warm_up()
    X, model = table(rows, columns), SymbolicRegressor(n_jobs=1)
    seconds = timed(partial(model.fit, X, easy(X)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"{rows:,} × {columns}: {seconds:.1f} s, {peak:.0f} MB with the table itself, {model.best_}"


def sizes() -> None:
    for shape in ((10**5, 8), (10**6, 8), (10**7, 8), (2000, 200), (20_000, 200)):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # for its own peak of memory
            print(fresh.submit(_one_size, *shape).result(), flush=True)


def budgets() -> None:
    for rows in (1000, 10**6):
        X = table(rows, 4)
        y = hard(X)
        jobs = {
            f"fit {method}": (SymbolicRegressor(method=method), (X, y)) for method in ("auto", "dcsr", "milp")
        }
        jobs |= {
            f"laws {method}": (LawFinder(method=method), (X.assign(y=y),)) for method in ("auto", "milp")
        }
        for name, (model, data) in jobs.items():
            if rows == 1000:
                model.set_params(seconds=0.5).fit(*data)  # loads its kernels
            seconds = timed(partial(model.set_params(seconds=3).fit, *data))
            print(
                f"{name}, {rows:,} rows, seconds=3: {seconds:.2f} s, stopped by {model.result_.stopped}",
                flush=True,
            )


def prediction() -> None:
    small, large = table(300, 4), table(10**7, 4)
    for text in FORMULAS:
        by_numpy = sympy.lambdify(sympy.symbols("a b c d"), sympy.sympify(text))
        model = SymbolicRegressor(template=text, effort=0.01).fit(small, by_numpy(*small.to_numpy().T))
        ours, theirs = (
            timed(partial(model.predict, large), 5),
            timed(partial(by_numpy, *large.to_numpy().T), 5),
        )
        row = timed(partial(model.predict, small[:1]), 50)
        print(f"{model.best_.size} nodes: {theirs / ours:.2f}× NumPy; one row in {1e3 * row:.2f} ms")


def command() -> None:
    with tempfile.TemporaryDirectory() as folder:
        X, path = table(1000, 4), Path(folder, "easy.csv")
        X.assign(y=X.a * np.cos(X.b) + X.c**2).to_csv(path, index=False)
        line = [sys.executable, "-m", "lawsmith", "fit", str(path), "--target", "y", "--units", "*=1"]
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}
        for label in ("first run ever", "later run"):
            start = time.perf_counter()
            process = subprocess.Popen(
                line, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            print(f"{label}: {seconds:.2f} s, {usage.ru_maxrss / 1024:.0f} MB, status {status}")


PARTS = {part.__name__: part for part in (command, sizes, cores, budgets, prediction)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all by default")
    for name in parser.parse_args().parts or PARTS:
        if name not in ("command", "sizes"):  # a child's peak of memory starts from its parent's
            warm_up()
        PARTS[name]()
