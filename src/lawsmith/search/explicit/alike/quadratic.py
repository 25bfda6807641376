"""A power of the target as a quadratic form in the columns, and the error of any other form near it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.search.explicit.alike.symmetry import Swap
from lawsmith.search.explicit.objective import Objective
from lawsmith.search.explicit.views import EXACT
from lawsmith.search.linear import eliminate, solve

_CARE = 0.2  # see Objective.weights
_REACH = 3.0  # the factor from y within which a prediction is trusted as the point to linearise about
_CHANCE = 12.0  # times what a needless coefficient gains in least squares; reweighting alone makes it 5
_LINK_BITS = 8.0  # that a product of two columns must save, for them to count as belonging together


@dataclass(frozen=True)
class Quadratic:
    """Least squares, reduced: the form with coefficients q leaves the error |q @ vectors − target|²."""

    columns: int
    vectors: Floats  # a line for each pair of columns, in the order of np.triu_indices
    target: Floats
    rows: int
    spread: float  # of the best form
    sign: float  # of y
    scale: float  # (sign·y)**power is this times the form

    @cached_property
    def pairs(self) -> Ints:
        return np.array(np.triu_indices(self.columns))

    @cached_property
    def places(self) -> Ints:
        """The line of each pair of columns."""
        places, (first, second) = np.zeros((self.columns,) * 2, int), self.pairs
        places[first, second] = places[second, first] = np.arange(len(first))
        return places

    @cached_property
    def least(self) -> float:
        return self.error(self.vectors)

    def error(self, vectors: Floats) -> float:
        return float(np.square(solve(vectors, self.target)[1]).sum() + EXACT)

    def orbits(self, swaps: Sequence[Swap]) -> Floats:
        """A line for each set of pairs that the swaps turn into each other, with ones at its members."""
        label = np.arange(len(self.vectors))
        for swap in list(swaps) * self.columns:
            label = np.minimum(label, label[self.places[tuple(np.array(swap)[self.pairs])]])
        return (np.unique(label)[:, None] == label).astype(float)

    def allows(self, swap: Swap) -> bool:
        """Whether a form with this symmetry fits as well as any, but for chance."""
        orbits = self.orbits([swap])
        share = (len(self.vectors) - len(orbits)) / (self.rows - len(self.vectors))
        return self.error(orbits @ self.vectors) < self.least * (1 + _CHANCE * share)

    def sparse(self, swaps: Sequence[Swap], most: int) -> list[Floats]:
        """Ever fewer orbits, from as many as earn their place."""
        orbits = self.orbits(swaps)
        subsets = [orbits[own] for own in eliminate(orbits @ self.vectors, self.target, most)]
        bits = [
            self.rows / 2 * math.log2(self.error(own @ self.vectors)) + _LINK_BITS * len(own)
            for own in subsets
        ]
        return subsets[int(np.argmin(bits)) :]


def fit_quadratic(X: Floats, y: Floats, objective: Objective, power: float, steps: int) -> Quadratic | None:
    """Fit y**power by reweighted Gauss-Newton steps. A root takes the sign of most of y."""
    first, second = np.triu_indices(len(X))
    peak = np.abs(X).max()
    X = X / peak
    monomials, size = X[first] * X[second], math.copysign(np.abs(y).mean(), np.median(y))
    u, best = y / size, None
    guide = u if power == 1 else np.abs(u).clip(min=1e-6)
    low, high, weights = guide / _REACH, guide * _REACH, objective.precision
    for _ in range(steps):
        slope = power * guide ** (power - 1)
        system = np.vstack([monomials, guide**power + slope * (u - guide)]) * np.abs(weights / slope)
        if not np.isfinite(system).all() or not system[-1].any():
            break
        reduced = np.transpose(np.linalg.qr(system.T / np.abs(system[-1]).max(), mode="r"))
        reduced /= np.linalg.norm(reduced[-1])
        form = solve(reduced[:-1], reduced[-1])[0] @ monomials
        prediction = form if power == 1 else np.where(form > 0, form ** (1 / power), 0.0)
        spread, scale = objective.spread(size * prediction), np.abs(size) ** power / peak**2
        best = Quadratic(len(X), reduced[:-1], reduced[-1], len(y), spread, np.sign(size), scale)
        guide = u if power == 1 else prediction.clip(low, high)
        weights = objective.weights(size * prediction, _CARE)
    return best
