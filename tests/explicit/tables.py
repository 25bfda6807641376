"""Small generated tables, and a judge of formulas that owes nothing to the search."""

import numpy as np
import pandas as pd
import sympy

from lawsmith import SymbolicRegressor


def draw(rows=300, seed=0, **ranges):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({name: rng.uniform(*bounds, rows) for name, bounds in ranges.items()})


def noisy(y, share, seed=1, relative=False):
    scale = np.abs(y) if relative else np.sqrt(np.mean(np.square(y)))
    return y + share * scale * np.random.default_rng(seed).normal(size=len(y))


def fitted(X, y, effort=0.2, sigma=None, sample_weight=None, **settings):
    model = SymbolicRegressor(effort=effort, **{"n_jobs": 1} | settings)
    return model.fit(X, pd.Series(np.asarray(y), name="y"), sample_weight, sigma)


def by_sympy(formula, X):
    function = sympy.lambdify([sympy.Symbol(name) for name in X], formula.to_sympy(), "numpy", dummify=True)
    return np.broadcast_to(function(*(X[name].to_numpy() for name in X)), len(X))


def free_constants(formula):
    return [constant for constant in formula.constants if constant.error]
