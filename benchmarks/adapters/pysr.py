"""PySR 0.16.8 from conda-forge, run by that environment's Python (no activation needed).

Conda's Python is linked statically, which makes PySR turn off Julia's precompiled packages and
compile everything at each start. So this module hands itself to Julia and runs in PyCall's Python,
as the `python-jl` command does.
"""

import os
import sys
import tempfile
import time
import warnings
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import pint

from benchmarks.adapters.peers import Data, Found, serve_peer
from benchmarks.adapters.protocol import set_streams_aside

ROWS = 256  # searched on
EXACT = 1e-13  # NMSE
EXPORT_SECONDS = 0.25  # of the budget, left for PySR's export to SymPy
UNIT_PENALTY = 1000.0  # in variances of the target, since it is added to the raw squared error
_NO_WAVES = {"sin": 0, "cos": 0}
SETTINGS = {
    "binary_operators": ["+", "-", "*", "/"],
    "unary_operators": ["sqrt", "square", "exp", "log", "sin", "cos"],
    "nested_constraints": {
        "sin": _NO_WAVES,
        "cos": _NO_WAVES,
        "exp": {"exp": 0, "log": 0},
        "log": {"exp": 0, "log": 0},
        "sqrt": {"sqrt": 0},
    },
    "precision": 64,
    "turbo": False,
    "batching": False,
    "maxsize": 20,
    "populations": 15,
    "population_size": 33,
    "ncyclesperiteration": 550,
    "parsimony": 0.0032,
    "adaptive_parsimony_scaling": 20.0,
    "weight_optimize": 0.0,
    "niterations": 10**6,
    "early_stop_condition": "peer_stop",
    "procs": 0,
    "multithreading": False,
    "deterministic": True,
    "verbosity": 0,
    "progress": False,
    "update": False,
    "print_precision": 17,
}
BASE_UNITS = {
    "length": "m",
    "mass": "kg",
    "time": "s",
    "current": "A",
    "temperature": "K",
    "substance": "mol",
    "luminosity": "cd",
}
# PySR's own timeout starts only after the first iteration, so the stop condition keeps the clock.
_STOP_CONDITION = """const PEER_LIMITS = [0.0, 0.0]
peer_limits!(loss, t) = (PEER_LIMITS .= (loss, t); nothing)
peer_stop(loss, complexity) = loss < PEER_LIMITS[1] || time() > PEER_LIMITS[2]"""
_IN_JULIA = "BENCHMARK_IN_JULIA"
_RUN_IN_JULIA = """using PyCall, SymbolicRegression
pushfirst!(PyVector(pyimport("sys")."path"), ARGS[1])
pyimport("runpy").run_path(ARGS[2], run_name="__main__")"""


def _hand_to_julia() -> None:
    prefix, script = sys.prefix, Path(__file__).resolve()
    environment = os.environ | {
        _IN_JULIA: "1",
        "JULIA_PKG_OFFLINE": "true",
        "JULIA_PKG_SERVER": "",
        "JULIA_PROJECT": "@pysr-0.16.8",
        "JULIA_DEPOT_PATH": f"{prefix}/share/julia:{prefix}/share/pysr/depot",
        "LD_PRELOAD": f"{prefix}/lib/libstdc++.so.6",  # Julia's own is too old for SciPy
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
    }
    julia = [f"{prefix}/bin/julia", "-O3", "--pkgimages=no", "--startup-file=no"]
    os.execve(julia[0], [*julia, "-e", _RUN_IN_JULIA, str(script.parents[2]), str(script)], environment)


class PySR:
    def __init__(self) -> None:
        import pysr
        from pysr.julia_helpers import init_julia

        warnings.simplefilter("ignore")
        julia = init_julia()
        pysr.sr.init_julia = lambda *_, **__: julia  # else each fit starts a Julia to ask its version
        julia.eval(_STOP_CONDITION)
        self._set_limits = julia.eval("peer_limits!")
        self._regressor = pysr.PySRRegressor
        self._registry: Any = pint.UnitRegistry()

    def _unit(self, text: str | None) -> str:
        """In base units. Prefixes and factors (km, eV) are left to the formula's constants."""
        found = self._registry.Quantity(1, text or "dimensionless").dimensionality
        powers = {
            unit: Fraction(found.get(f"[{base}]", 0)).limit_denominator(12)
            for base, unit in BASE_UNITS.items()
        }
        return "*".join(f"{unit}^({p.numerator}//{p.denominator})" for unit, p in powers.items() if p) or "1"

    def fit(self, data: Data, seconds: float, seed: int) -> Found:
        deadline = time.time() + seconds - EXPORT_SECONDS
        sample = data.sample(ROWS, seed)
        units = {}
        if data.units and None not in data.units:
            *inputs, target = map(self._unit, data.units)
            units = {"X_units": inputs, "y_units": target}
        variance = float(np.var(sample.y)) or 1.0
        self._set_limits(EXACT * variance, deadline)
        with tempfile.TemporaryDirectory() as folder:
            model = self._regressor(
                random_state=seed,
                equation_file=os.path.join(folder, "front.csv"),
                dimensional_constraint_penalty=UNIT_PENALTY * variance,
                **SETTINGS,
            )
            model.fit(sample.X, sample.y, **units)
            front = [equation.replace("^", "**") for equation in model.equations_.equation]
            chosen = front[model.get_best().name]
        return next((formula for formula in front if data.nmse(formula) < 10 * EXACT), chosen), front

    def warm_up(self, data: Data) -> None:
        """Julia compiles apart for data with and without units. Noise makes the search take every path."""
        y = data.y * np.sin(data.X[:, 0]) + np.random.default_rng(0).normal(size=len(data.y))
        for _ in range(2):
            self.fit(Data(data.X, y), 1.5, 0)
            self.fit(Data(data.X, y, ["m", "1/s", "m/s"]), 1.5, 0)


if __name__ == "__main__":
    set_streams_aside()
    if _IN_JULIA not in os.environ:
        _hand_to_julia()
    peer = PySR()
    serve_peer(peer.fit, peer.warm_up)
