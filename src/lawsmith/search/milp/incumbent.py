"""A first solution for the MILP. Its relaxation is weak, so branch and bound alone comes on good ones late."""

import math
from collections.abc import Sequence

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.search.linear import eliminate, solve
from lawsmith.search.milp.programs import Program

INCUMBENT_WORK = 1e-4  # for each feature
_MOST_TERMS = 12


def incumbent(program: Program, penalty: float, excluded: Sequence[Sequence[int]]) -> Floats | None:
    """The feasible weights that do best in Eq. 7, of those that backward elimination meets; if there are any."""
    # Least squares towards 0 on the rows and 1 at the anchor has the direction of that under Eq. 3.
    vectors = np.column_stack([program.values, program.anchor])
    target = np.append(np.zeros(program.values.shape[1]), 1.0)
    best, least = None, math.inf
    for features in _beginnings(program, excluded):
        for subset in eliminate(vectors[features], target, _MOST_TERMS):
            chosen, weights = features[subset], np.zeros(len(vectors))
            if any(set(cut) <= set(chosen.tolist()) for cut in excluded):
                continue
            weights[chosen] = solve(vectors[chosen], target)[0]
            if (height := weights @ program.anchor) > 0:
                weights *= program.c / height
                objective = np.abs(weights @ program.values).sum() + penalty * len(chosen)
                if objective < least and program.lower <= weights.min() and weights.max() <= program.upper:
                    best, least = weights, objective
    return best


def _beginnings(program: Program, excluded: Sequence[Sequence[int]]) -> list[Ints]:
    """All features; and all less one of each excluded subset, so that whatever is left passes every cut."""
    every, allowed = np.arange(len(program.values)), np.ones(len(program.values), bool)
    needed = np.flatnonzero(program.anchor) if np.count_nonzero(program.anchor) == 1 else []
    for turn, cut in enumerate(excluded):
        spare = [feature for feature in cut if feature not in needed]
        if spare and allowed[list(cut)].all():
            allowed[spare[(len(excluded) - turn) % len(spare)]] = False
    return [every] if allowed.all() else [every, every[allowed]]
