"""Choose a few terms whose weighted sum vanishes, by Taubin's ratio: its size over the size of its slope.

The ratio is the rows' mean squared distance from the surface. An identity has no slope, and a term
that is merely small has a small one, so neither scores.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints, Mask
from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.expressions.tree import Node, call, chain, const
from lawsmith.kernels.pencil import bordered_maxima
from lawsmith.search.implicit.library import Library, Probe
from lawsmith.search.space import Space

_RIDGE = 1e-13  # on terms of unit length: rounding leaves a sum of them no smaller
_EXACT_RIDGES = 4.0  # a sum within so many ridges of zero is exact, as far as a Gram matrix can tell
TERM_BITS = 8.0  # a sign and a coefficient
_LOPSIDED = 2e-3  # a term that alone has a smaller ratio is a spike on a row or two
_ROW_SAMPLE = 96  # terms that judge how heavy a row is
_PICKS = 4  # for each subset in the beam
_CHECKED = 3  # times the beam's width: subsets that get a second opinion
_TRUST = 0.6  # in that opinion, which is noisier than the first
_SWAPPED = 4  # of the best subsets of each size
_ONE_BY_ONE = 24  # terms, below which elimination factorises anew at each step

Subset = tuple[int, ...]


class Choice(NamedTuple):
    terms: Subset
    ratio: float
    bits: float
    exact: bool

    def length(self, evidence: float) -> float:
        return self.bits + evidence / 2 * math.log2(self.ratio)


class Beam(NamedTuple):
    width: int
    depth: int  # terms, beside the constant
    starts: int  # so many of the cheapest terms each get a partner, however badly they fit alone
    evidence: float = 32.0


class Pencil:
    """A library's values and slopes, weighted and of unit length; with `free_constant`, centred."""

    def __init__(self, library: Library, probe: Probe, space: Space, free_constant: bool = True) -> None:
        count = len(probe.steps)
        self.library, self.unit_bits, self.work = library, space.unit_bits, 0.0
        F = library.values[:, :count]
        G = library.values[:, count : 2 * count] - F
        peaks = np.abs(F).max(axis=1, keepdims=True, initial=1e-300)
        weights = _even_weights(G, probe.steps) if probe.weights is None else probe.weights
        self._weights = weights = weights / np.linalg.norm(weights)
        F = F / peaks * weights
        G *= weights / probe.steps
        self.has_constant = free_constant & (space.unit_constants | ~(np.abs(library.keys) > KEY_TOLERANCE))
        means = F @ weights * self.has_constant
        F -= np.outer(means, weights)
        lengths = np.sqrt(np.einsum("ij,ij->i", F, F))[:, None]
        F /= lengths
        G /= lengths * peaks
        slopes = np.einsum("ij,ij->i", G, G)
        usable = (lengths[:, 0] > 1e-9 * np.abs(means)) & (slopes < math.inf)
        if probe.weights is None:
            usable &= slopes < 1 / _LOPSIDED**2
        F[~usable], G[~usable] = 0.0, 0.0
        self.F, self.G, self.means, self.sizes = F, G, means / lengths[:, 0], (lengths * peaks)[:, 0]
        self.bits = np.where(usable, library.bits + TERM_BITS, math.inf)
        self.diagonals = np.array([usable + _RIDGE, np.where(usable, slopes, 0.0), np.full(len(F), _RIDGE)])
        self._A, self._B = np.empty((2, 0, len(F)))
        self._line, self._filled = np.full(len(F), -1), 0

    def tree(self, terms: Subset) -> Node:
        """The relation among these terms, up to a factor."""
        own = list(terms)
        weights = _eigen(*self._grams(own))[1][:, -1]
        parts = [
            call("mul", const(w / self.sizes[t]), self.library.tree(t))
            for t, w in zip(own, weights, strict=True)
        ]
        return chain("add", [*parts, const(-weights @ self.means[own])])

    def forward(self, beam: Beam, seeds: Sequence[Subset] = (), kept: int = 2) -> list[Choice]:
        """The best `kept` subsets of each size, by beam search with swaps."""
        usable = np.flatnonzero(self.bits < math.inf)
        states: list[Subset] = [
            (t,) for t in usable[np.argsort(self.bits[usable], kind="stable")][: beam.starts].tolist()
        ]
        best: list[Choice] = []
        for size in range(1, beam.depth):
            states = list(dict.fromkeys([*states, *(seed for seed in seeds if len(seed) == size)]))
            grown = self._grown(states, beam)
            if size > 1 and grown and not grown[0].exact:
                fewer = (
                    own.terms[:i] + own.terms[i + 1 :] for own in grown[:_SWAPPED] for i in range(size + 1)
                )
                swapped = self._grown([own for own in dict.fromkeys(fewer) if own not in states], beam)
                grown = sorted(
                    {own.terms: own for own in grown + swapped}.values(),
                    key=lambda own: own.length(beam.evidence),
                )
            best += grown[:kept]
            if exact := [own for own in grown if own.exact]:
                return [min(exact, key=lambda own: own.bits)]
            states = [own.terms for own in grown[: beam.width]]
        return best

    def ratios(self, ends: Sequence[int]) -> list[float]:
        """The least ratio among the first so many terms, for each of `ends`."""
        A, B = self._grams(list(range(ends[-1])))
        whitened = _whitened(A, B)[0]
        self.work += 1e-9 * ends[-1] ** 3
        return [1 / max(np.linalg.eigvalsh(whitened[:end, :end])[-1], 1e-9) for end in ends]

    def backward(self, terms: Sequence[int], most: int, checked: bool = False) -> Iterator[Choice]:
        """Subsets of `most` terms and fewer, each without the least useful, or the dearest spare one."""
        alive = np.array([term for term in terms if self.bits[term] < math.inf], int)
        A, B = self._grams(alive.tolist())
        while len(alive) > 1:
            maxima, vectors = _eigen(A, B)
            self.work += 1e-4 + 2e-9 * len(alive) ** 3
            if not maxima[-1] > 0:
                return
            weights, others = vectors[:, -1], vectors[:, :-1]
            if len(alive) <= most:
                members, ratios = alive[None], 1 / maxima[-1:]
                if checked:
                    typical = self._typical_ratios(members, weights[None], self.F[members], self.G[members])
                    ratios = np.fmax(ratios, typical)
                yield self._choices(members, ratios, weights[None])[0]
            covariance = others / (1 - maxima[:-1] / maxima[-1]).clip(min=1e-2) @ others.T
            keep, price = np.ones(len(alive), bool), np.exp2(self.bits[alive] - self.bits[alive].max())
            for _ in range(max(1, (len(alive) - _ONE_BY_ONE) // 3)):
                loss = np.square(weights) / np.abs(np.diag(covariance)).clip(min=1e-300)
                spare = keep & (loss < 0.02)
                worst = int(
                    np.argmin(
                        np.where(spare, (loss + 2e-3) / price, np.inf)
                        if spare.any()
                        else np.where(keep, loss, np.inf)
                    )
                )
                pull = covariance[worst] / covariance[worst, worst]
                weights = weights - pull * weights[worst]
                covariance = covariance - np.outer(pull, covariance[worst])
                keep[worst] = False
            alive, A, B = alive[keep], A[np.ix_(keep, keep)], B[np.ix_(keep, keep)]

    def _grams(self, terms: list[int]) -> tuple[Floats, Floats]:
        F, G = self.F[terms], self.G[terms]
        return F @ F.T, G @ G.T

    def _grown(self, states: list[Subset], beam: Beam) -> list[Choice]:
        """The best subsets with one more term, best first."""
        if not states:
            return []
        members, count = np.array(states), len(self.bits)
        lines = self._lines(members)
        maxima, vectors = _eigen(
            *(gram[lines[:, :, None], members[:, None, :]] for gram in (self._A, self._B))
        )
        scores = np.empty((len(states), count))
        bordered_maxima(
            self._A, self._B, self.diagonals, lines, vectors, maxima, np.empty((5, count)), scores
        )
        self.work += 6e-4 + scores.size * (1e-8 + 4e-10 * members.shape[1] ** 2)
        scores *= np.exp2(self.bits * (-2 / beam.evidence))
        keys = self.library.keys
        if keys.any():
            scores[np.abs(keys - keys[members[:, :1]]) > KEY_TOLERANCE] *= 2 ** (
                -2 * self.unit_bits / beam.evidence
            )
        every = np.arange(len(states))
        scores[every[:, None], members] = 0.0
        scores *= np.exp2(self.bits[members].sum(axis=1, keepdims=True) * (-2 / beam.evidence))
        picks: list[tuple[float, Subset, int]] = []
        for _ in range(_PICKS):
            terms = scores.argmax(axis=1)
            picks += zip((-scores[every, terms]).tolist(), states, terms.tolist(), strict=True)
            scores[every, terms] = 0.0
        subsets = dict.fromkeys(
            tuple(sorted([*state, term])) for score, state, term in sorted(picks) if score < 0
        )
        if not subsets:
            return []
        members = np.array(list(subsets)[: _CHECKED * beam.width])
        F, G = self.F[members], self.G[members]
        maxima, vectors = _eigen(F @ F.swapaxes(1, 2), G @ G.swapaxes(1, 2))
        weights = vectors[:, :, -1]
        ratios = np.fmax(1 / maxima[:, -1].clip(min=1e-9), self._typical_ratios(members, weights, F, G))
        return sorted(
            self._choices(members, ratios, weights),
            key=lambda own: own.length(beam.evidence),
        )

    def _typical_ratios(self, members: Ints, weights: Floats, F: Floats, G: Floats) -> Floats:
        """Second opinions, by medians: a sum's size against its slope, and against that on shuffled rows.

        They catch a sum that is steep on a few rows only, and one that merely wiggles along one column.
        """
        count, rows = F.shape[2], np.flatnonzero(self._weights)
        size, slope = (np.abs(weights[:, None] @ own)[:, 0, rows] for own in (F, G))
        apart = ((weights / self.sizes[members])[:, None] @ self.library.values[members, 2 * count :])[:, 0]
        apart = np.abs(apart - (weights * self.means[members]).sum(axis=1, keepdims=True))
        near, far = _middle(size / slope), _middle(size / self._weights[rows]) / _middle(apart)
        return _TRUST * np.square(np.maximum(near, far))

    def _choices(self, members: Ints, ratios: Floats, weights: Floats) -> list[Choice]:
        keys = self.library.keys[members]
        mismatched = (np.abs(keys[:, :, None] - keys[:, None, :]) > KEY_TOLERANCE).sum(axis=2).min(axis=1)
        bits = self.bits[members].sum(axis=1) + np.where(
            mismatched, mismatched * min(self.unit_bits, 1e3), 0.0
        )
        exact: Mask = (np.square(weights).sum(axis=1) * _RIDGE * _EXACT_RIDGES > 1) & (ratios < 1e-11)
        return list(map(Choice, map(tuple, members.tolist()), ratios.tolist(), bits.tolist(), exact.tolist()))

    def _lines(self, members: Ints) -> Ints:
        """Where these terms' lines of the two Gram matrices are. Each is computed when first needed."""
        new = np.unique(members[self._line[members] < 0])
        lines = slice(self._filled, self._filled + len(new))
        if lines.stop > len(self._A):
            room = np.empty((2, min(2 * lines.stop, len(self.F)), len(self.F)))
            room[0, : lines.start], room[1, : lines.start] = self._A[: lines.start], self._B[: lines.start]
            self._A, self._B = room
        np.matmul(self.F[new], self.F.T, out=self._A[lines])
        np.matmul(self.G[new], self.G.T, out=self._B[lines])
        self._line[new], self._filled = np.arange(lines.start, lines.stop), lines.stop
        self.work += 1e-10 * len(new) * self.F.size
        return self._line[members]


def _middle(lines: Floats) -> Floats:
    return np.partition(lines, lines.shape[1] // 2, axis=1)[:, lines.shape[1] // 2]


def _whitened(A: Floats, B: Floats) -> tuple[Floats, Floats]:
    root = np.linalg.inv(np.linalg.cholesky(A + _RIDGE * np.eye(A.shape[-1])))
    return root @ B @ root.swapaxes(-1, -2), root


def _eigen(A: Floats, B: Floats) -> tuple[Floats, Floats]:
    """Of B relative to A, ascending; the vectors are columns."""
    whitened, root = _whitened(A, B)
    maxima, vectors = np.linalg.eigh(whitened)
    return maxima, root.swapaxes(-1, -2) @ vectors


def _even_weights(changes: Floats, steps: Floats) -> Floats:
    """Small for rows on which terms are steep, so that no pole or wild value decides a ratio alone."""
    slopes = np.abs(changes[:: 1 + len(changes) // _ROW_SAMPLE]) / steps
    slopes = np.square(slopes / slopes.max(axis=1, keepdims=True))
    slopes = slopes[np.isfinite(slopes.sum(axis=1))]
    squares = np.ones(len(steps))
    for _ in range(3 if len(slopes) else 0):
        heaviness = (1 / (slopes @ squares)) @ slopes
        squares = 1 / (1 + heaviness / np.median(heaviness[heaviness > 0]))
    return np.sqrt(squares)
