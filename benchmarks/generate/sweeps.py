"""A suite's laws as a laboratory tests them: one input is stepped, and the others are held."""

import zlib
from collections.abc import Iterator

import numpy as np
import sympy as sp

from benchmarks.formulas import Table, evaluate, parse
from benchmarks.generate.experiments import log_uniform, rounded
from benchmarks.problems import Problem, draw_values

ROWS, NOISE = (8, 20), (0.002, 0.03)
_CLEAR = 10.0  # times the noise, by which the target must vary


def sweeps(problem: Problem, seed: int) -> Iterator[tuple[Problem, Table]]:
    """One for each input in which the law is more than a power or a straight line."""
    rng, target = np.random.default_rng([zlib.crc32(problem["name"].encode()), seed]), problem["target"]
    draws, law = problem["draw"], parse(problem["columns"][target], problem["draw"])
    for name in (name for name in draws if problem["columns"].get(name) == name):
        held = {other: draw_values(spec, 1, rng)[0] for other, spec in draws.items() if other != name}
        curve, (low, high, *kind) = law.subs(held), draws[name]
        if low == "normal" or not curve.has(sp.Symbol(name)):
            continue
        spaced = np.geomspace if kind == ["log"] else np.linspace
        x = rounded(spaced(low, high, round(log_uniform(rng, ROWS))), 4)
        y, level, is_relative = evaluate(curve, {name: x}), log_uniform(rng, NOISE), rng.random() < 0.5
        noise = level * (np.abs(y) if is_relative else np.abs(y).mean())
        if not np.isfinite(y).all() or np.ptp(y) < _CLEAR * np.mean(noise) or _is_plain(x, y):
            continue
        swept = {
            "name": f"{problem['name']} in {name}",
            "draw": {name: draws[name]},
            "columns": {name: name, target: str(curve)},
            "target": target,
            "units": {each: unit for each, unit in problem["units"].items() if each in (name, target)},
            "tolerance": 3 * level,
        }
        yield swept, {name: x, target: rounded(y + noise * rng.normal(size=len(y)), 5)}


def _is_plain(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether they lie on a line, on linear or logarithmic axes."""
    with np.errstate(all="ignore"):
        axes = ((x, y), np.log(np.abs([x, y])))
        return any(abs(np.corrcoef(across, up)[0, 1]) > 1 - 1e-12 for across, up in axes)
