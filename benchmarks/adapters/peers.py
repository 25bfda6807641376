"""What a careful user would do around each peer: rescale the columns, sample rows, choose from the front."""

import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.adapters.protocol import Answer, Job, serve, set_streams_aside
from benchmarks.formulas import compute
from benchmarks.problems import read_csv

_PLAIN_MAGNITUDES = (1e-2, 1e3)  # columns within these are left as they are


class Data(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    units: list[str | None] | None = None  # the target's last

    def sample(self, rows: int, seed: int) -> "Data":
        if len(self.y) <= rows:
            return self
        keep = np.random.default_rng(seed).choice(len(self.y), rows, replace=False)
        return self._replace(X=self.X[keep], y=self.y[keep])

    def values(self, formula: str) -> np.ndarray:
        return compute(formula, {f"x{i}": column for i, column in enumerate(self.X.T)})

    @np.errstate(all="ignore")
    def nmse(self, formula: str) -> float:
        error = np.mean((self.values(formula) - self.y) ** 2) / (np.var(self.y) or 1.0)
        return float(error) if np.isfinite(error) else np.inf


class Candidate(NamedTuple):
    size: int
    nmse: float
    formula: str


Found = tuple[str, list[str]]  # the chosen formula and the front, in x0, x1, …
Fit = Callable[[Data, float, int], Found]  # data, seconds, seed


def choose(candidates: Iterable[Candidate], rows: int, floor: float) -> Found:
    """The Pareto front, and its member of least BIC. Errors under `floor` are rounding."""
    front: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda c: c[:2]):
        if candidate.nmse < (front[-1].nmse if front else np.inf):
            front.append(candidate)
    best = min(front, key=lambda c: rows * np.log(max(c.nmse, floor)) + c.size * np.log(rows))
    return best.formula, [candidate.formula for candidate in front]


def _decade(column: np.ndarray) -> int:
    """The power of ten that a user would divide out of a column such as 1e-19 C."""
    typical = np.median(np.abs(column))
    low, high = _PLAIN_MAGNITUDES
    return 0 if typical == 0 or low <= typical <= high else round(np.log10(typical))


def answer(fit: Fit, job: Job) -> Answer:
    if job["target"] is None:
        return {"error": "finds no implicit laws"}
    table = read_csv(Path(job["csv"]))
    names = [name for name in table if name != job["target"]] + [job["target"]]
    decades = [_decade(table[name]) for name in names]
    scaled = np.column_stack([table[name] for name in names]) / 10.0 ** np.array(decades)
    units = [job["units"].get(name) for name in names] if job["units"] else None

    start = time.perf_counter()
    best, front = fit(Data(scaled[:, :-1], scaled[:, -1], units), job["seconds"], job["seed"])
    seconds = time.perf_counter() - start

    def column(match: re.Match[str]) -> str:
        index = int(match[1])
        return f"(1e{-decades[index]}*{names[index]})" if decades[index] else names[index]

    def restore(formula: str) -> str:
        formula = re.sub(r"\bx(\d+)\b", column, formula)
        return f"1e{decades[-1]}*({formula})" if decades[-1] else formula

    return {"best": restore(best), "front": [restore(formula) for formula in front], "seconds": seconds}


def serve_peer(fit: Fit, warm_up: Callable[[Data], object] | None = None) -> None:
    set_streams_aside()
    X = np.random.default_rng(0).uniform(1, 3, (200, 2))
    data = Data(X, X[:, 0] * X[:, 1])
    if warm_up:
        warm_up(data)
    else:
        fit(data, 1.0, 0)
    serve(lambda job: answer(fit, job))
