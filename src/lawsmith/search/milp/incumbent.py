"""A first solution for the MILP. Its relaxation is weak, so branch and bound finds good ones late."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.search.linear import eliminate, solve
from lawsmith.search.milp.programs import Program

INCUMBENT_WORK = 4e-4  # for each feature
_FORWARD_TERMS, _BACKWARD_TERMS = 7, 12  # at most
_BEAM_ENTRIES = 200_000  # numbers in the beam, which is 125 subsets wide for 40 features
_TRIED = 3  # of the best subsets of each size, since some break the bounds
_EXACT = 1e-14  # squared errors below this are rounding, so price alone ranks them
_DEPENDENT = 1e-18  # the squared length left of a feature that a subset spans

Cuts = Sequence[Sequence[int]]


@np.errstate(all="ignore")
def incumbent(program: Program, penalty: float | Floats, excluded: Cuts) -> Floats | None:
    """The feasible weights that do best in Eq. 7, of those that two greedy searches meet."""
    # Least squares towards 0 on the rows and 1 at the anchor gives a multiple of least squares under Eq. 3.
    vectors = np.column_stack([program.values, program.anchor])
    target = np.append(np.zeros(program.values.shape[1]), 1.0)
    best, least, prices = None, math.inf, np.full(len(vectors), penalty)
    forward = _forward(vectors, target, prices, excluded)
    for chosen in chain(forward, eliminate(vectors, target, _BACKWARD_TERMS)):
        if prices[chosen].sum() >= least or any(set(cut) <= set(chosen.tolist()) for cut in excluded):
            continue
        weights = np.zeros(len(vectors))
        weights[chosen] = solve(vectors[chosen], target)[0]
        weights *= program.c / (weights @ program.anchor)
        objective = np.abs(weights @ program.values).sum() + prices[chosen].sum()
        if objective < least and program.lower <= weights.min() and weights.max() <= program.upper:
            best, least = weights, objective
    return best


def _forward(vectors: Floats, target: Floats, prices: Floats, excluded: Cuts) -> Iterator[Ints]:
    """Beam search: the best few subsets of each size that pass the cuts."""
    count = len(vectors)
    # For each subset in the beam: its members, and what it leaves of every vector and, last, of the target.
    members = np.zeros((1, count), bool)
    left = np.asarray(np.linalg.qr(np.vstack([vectors, target]).T, mode="r")).T[None]
    width = max(_BEAM_ENTRIES // left.size, _TRIED)
    for _ in range(_FORWARD_TERMS):
        squares = np.einsum("bvr,bvr->bv", left, left)
        errors = squares[:, -1:] - np.square(left[:, :-1] @ left[:, -1, :, None])[..., 0] / squares[:, :-1]
        errors = errors.clip(min=_EXACT) * ((members @ prices)[:, None] + prices)
        errors[members | (squares[:, :-1] < _DEPENDENT)] = np.inf
        for cut in map(list, excluded):
            errors[np.ix_(members[:, cut].sum(axis=1) == len(cut) - 1, cut)] = np.inf
        best = np.argsort(errors, axis=None, kind="stable")[: min(2 * width, np.isfinite(errors).sum())]
        parents, added = np.divmod(best, count)
        grown = members[parents] | (added[:, None] == np.arange(count))
        distinct = np.sort(np.unique(np.packbits(grown, axis=1), axis=0, return_index=True)[1])[:width]
        parents, added, members = parents[distinct], added[distinct], grown[distinct]
        yield from map(np.flatnonzero, members[:_TRIED])
        axes = left[parents, added] / np.sqrt(squares[parents, added])[:, None]
        left = left[parents]
        left -= (left @ axes[:, :, None]) * axes[:, None, :]
