"""Choose a few terms whose weighted sum vanishes, by Taubin's ratio: its size over the size of its slope.

The ratio is the rows' mean squared distance from the surface. An identity has no slope, and a term
that is merely small has a small one, so neither scores.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints, Mask
from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.expressions.tree import Node, call, chain, const
from lawsmith.features.laws.library import Library
from lawsmith.features.laws.stencil import Stencil
from lawsmith.kernels.pencil import bordered_maxima
from lawsmith.model.laws.judge import MOST_TERMS, STEP_WORK, TERM_BITS
from lawsmith.model.space import Space

Subset = tuple[int, ...]

EXACT_RATIO = 1e-11  # as good as zero
PICKS = 4  # further terms for each subset; and subsets of each size, whose terms are swapped
_RIDGE = 1e-13  # rounding leaves a sum of unit terms no smaller
_STEEPEST = 1e250  # squared slopes, which must stay finite when they are divided by that
_TRUST = 0.6  # in the second opinion, which is noisier than the first
_SPARE_LOSS = 0.02  # of the ratio: among terms that are worth less, the dearest goes first
_WEIGHING_STEPS = 3
_VALUE_WORK, _PRODUCT_WORK = 2e-8, 1e-10  # for a term on a row, or its score; and in a matrix product


class Beam(NamedTuple):
    width: int
    depth: int  # terms, beside the constant
    starts: int  # so many of the cheapest terms each get a partner, however badly they fit alone
    effective_rows: float  # the fewer, the more a term's price counts against its fit


class Sum(NamedTuple):
    terms: Subset
    ratio: float
    bits: float
    is_exact: bool

    def length(self, effective_rows: float) -> float:
        return self.bits + effective_rows / 2 * math.log2(self.ratio)


class Pencil:
    """A library's values F and slopes G, weighted. F has unit length, and is centred if units allow.

    Their Gram matrices are A and B. A subset's best ratio is one over its largest eigenvalue of B against A.
    """

    def __init__(self, library: Library, stencil: Stencil, space: Space) -> None:
        count = len(stencil.steps)
        self.library, self.unit_bits = library, space.prior.unit_bits
        self.work = STEP_WORK + _VALUE_WORK * library.values.size
        F = library.values[:, :count]
        G = library.values[:, count : 2 * count] - F
        peaks = np.abs(F).max(axis=1, keepdims=True, initial=1e-300)
        weights = _even_weights(G, stencil.steps) if stencil.weights is None else stencil.weights
        self._weights = weights = weights / np.linalg.norm(weights)
        F = F / peaks * weights
        G *= weights / stencil.steps
        has_constant = space.unit_constants | ~(np.abs(library.keys) > KEY_TOLERANCE)
        means = F @ weights * has_constant
        F -= np.outer(means, weights)
        lengths = np.sqrt(np.einsum("ij,ij->i", F, F))[:, None]
        F /= lengths
        G /= lengths * peaks
        slopes = np.einsum("ij,ij->i", G, G)
        usable = (lengths[:, 0] > 1e-9 * np.abs(means)) & (slopes < _STEEPEST)
        F[~usable], G[~usable] = 0.0, 0.0
        self.F, self.G, self.means, self.sizes = F, G, means / lengths[:, 0], (lengths * peaks)[:, 0]
        self.bits = np.where(usable, library.bits + TERM_BITS, math.inf)
        self.diagonals = np.array([usable + _RIDGE, np.where(usable, slopes, 0.0), np.full(len(F), _RIDGE)])
        self._A, self._B = np.empty((2, 0, len(F)))
        self._line, self._filled = np.full(len(F), -1), 0

    def tree(self, terms: Subset) -> Node:
        """The relation among these terms, up to a factor."""
        members = list(terms)
        weights = _eigen(*self._grams(members))[1][:, -1]
        coefficients = zip(members, weights / self.sizes[members], strict=True)
        parts = [
            call("mul", const(coefficient), self.library.tree(term)) for term, coefficient in coefficients
        ]
        return chain("add", [*parts, const(-weights @ self.means[members])])

    def forward(self, beam: Beam, seeds: Sequence[Subset] = (), kept: int = 2) -> list[Sum]:
        """The best `kept` subsets of each size, by beam search with swaps."""
        cheapest = np.argsort(self.bits, kind="stable")[: beam.starts].tolist()
        subsets: list[Subset] = [(term,) for term in cheapest if self.bits[term] < math.inf]
        best: list[Sum] = []
        for size in range(1, beam.depth):
            subsets = list(dict.fromkeys([*subsets, *(seed for seed in seeds if len(seed) == size)]))
            grown = self._grown(subsets, beam)
            if size > 1 and grown and not grown[0].is_exact:
                fewer = [less for found in grown[:PICKS] for less in combinations(found.terms, size)]
                swapped = self._grown([less for less in dict.fromkeys(fewer) if less not in subsets], beam)
                grown = _best_first({found.terms: found for found in grown + swapped}.values(), beam)
            if exact := [found for found in grown if found.is_exact]:
                return [min(exact, key=lambda found: found.bits)]
            best += grown[:kept]
            subsets = [found.terms for found in grown[: beam.width]]
        return best

    def ratios(self, ends: Sequence[int]) -> list[float]:
        """The least ratio among the first so many terms, for each of `ends`."""
        A, B = self._grams(list(range(ends[-1])))
        whitened = _whitened(A, B)[0]
        self.work += _eigen_work(ends[-1])
        return [1 / max(np.linalg.eigvalsh(whitened[:end, :end])[-1], 1e-9) for end in ends]

    def backward(self, terms: Sequence[int], most: int) -> Iterator[Sum]:
        """Subsets of `most` terms and fewer, each without the least useful, or the dearest spare one."""
        alive = np.array([term for term in terms if self.bits[term] < math.inf], int)
        A, B = self._grams(alive.tolist())
        while len(alive) > 1:
            maxima, vectors = _eigen(A, B)
            self.work += _eigen_work(len(alive))
            if not maxima[-1] > 0:
                return
            if len(alive) <= most:
                yield self._sums(alive[None], 1 / maxima[-1:], vectors[None, :, -1])[0]
            keep = _survivors(maxima, vectors, self.bits[alive])
            alive, A, B = alive[keep], A[np.ix_(keep, keep)], B[np.ix_(keep, keep)]

    def _grams(self, terms: list[int]) -> tuple[Floats, Floats]:
        F, G = self.F[terms], self.G[terms]
        return F @ F.T, G @ G.T

    def _grown(self, subsets: list[Subset], beam: Beam) -> list[Sum]:
        """The best subsets with one more term, best first."""
        if not subsets:
            return []
        scores, every = self._scores(np.array(subsets), beam.effective_rows), np.arange(len(subsets))
        picks: list[tuple[float, Subset, int]] = []
        for _ in range(PICKS):
            terms = scores.argmax(axis=1)
            picks += zip((-scores[every, terms]).tolist(), subsets, terms.tolist(), strict=True)
            scores[every, terms] = 0.0
        larger = [tuple(sorted([*subset, term])) for score, subset, term in sorted(picks) if score < 0]
        if not larger:
            return []
        members = np.array(list(dict.fromkeys(larger))[: (PICKS - 1) * beam.width])
        F, G = self.F[members], self.G[members]
        maxima, vectors = _eigen(F @ F.swapaxes(1, 2), G @ G.swapaxes(1, 2))
        weights = vectors[:, :, -1]
        ratios = np.fmax(1 / maxima[:, -1].clip(min=1e-9), self._typical_ratios(members, weights, F, G))
        return _best_first(self._sums(members, ratios, weights), beam)

    def _scores(self, members: Ints, effective_rows: float) -> Floats:
        """For each subset and each further term: one over the ratio, discounted for the bits spent."""
        lines, count, keys = self._lines(members), len(self.bits), self.library.keys
        block = lines[:, :, None], members[:, None, :]
        maxima, vectors = _eigen(self._A[block], self._B[block])
        scores, scratch = np.empty((len(members), count)), np.empty((5, count))
        bordered_maxima(self._A, self._B, self.diagonals, lines, vectors, maxima, scratch, scores)
        self.work += STEP_WORK / 4 + _VALUE_WORK * scores.size
        per_bit = -2 / effective_rows
        scores *= np.exp2(per_bit * self.bits)
        scores *= np.exp2(per_bit * self.bits[members].sum(axis=1, keepdims=True))
        if keys.any():
            scores[np.abs(keys - keys[members[:, :1]]) > KEY_TOLERANCE] *= 2 ** (per_bit * self.unit_bits)
        np.put_along_axis(scores, members, 0.0, axis=1)
        return scores

    def _typical_ratios(self, members: Ints, weights: Floats, F: Floats, G: Floats) -> Floats:
        """Second opinions, by medians: a sum's size against its slope, and against that on shuffled rows.

        They expose a sum that is steep on a few rows only, and one that merely wiggles along one column.
        """
        count, rows = F.shape[2], np.flatnonzero(self._weights)
        size, slope = (np.abs(weights[:, None] @ lines)[:, 0, rows] for lines in (F, G))
        apart = ((weights / self.sizes[members])[:, None] @ self.library.values[members, 2 * count :])[:, 0]
        apart = np.abs(apart - (weights * self.means[members]).sum(axis=1, keepdims=True))
        near, far = _middle(size / slope), _middle(size / self._weights[rows]) / _middle(apart)
        return _TRUST * np.square(np.maximum(near, far))

    def _sums(self, members: Ints, ratios: Floats, weights: Floats) -> list[Sum]:
        keys = self.library.keys[members]
        mismatched = (np.abs(keys[:, :, None] - keys[:, None, :]) > KEY_TOLERANCE).sum(axis=2).min(axis=1)
        bits = self.bits[members].sum(axis=1) + mismatched * min(self.unit_bits, 1e3)
        # An exact sum is hardly larger than the ridge that its terms were given.
        exact: Mask = (np.square(weights).sum(axis=1) * 4 * _RIDGE > 1) & (ratios < EXACT_RATIO)
        return list(map(Sum, map(tuple, members.tolist()), ratios.tolist(), bits.tolist(), exact.tolist()))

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
        self.work += _PRODUCT_WORK * len(new) * self.F.size
        return self._line[members]


def _eigen_work(terms: int) -> float:
    return STEP_WORK / 25 + _VALUE_WORK * terms**3 / 10


def _best_first(sums: Iterable[Sum], beam: Beam) -> list[Sum]:
    return sorted(sums, key=lambda found: found.length(beam.effective_rows))


def _survivors(maxima: Floats, vectors: Floats, bits: Floats) -> Mask:
    """One step of elimination. Of many terms a third go, by rank-one updates, before the next eigensystem."""
    weights, others = vectors[:, -1], vectors[:, :-1]
    gaps = (1 - maxima[:-1] / maxima[-1]).clip(min=_SPARE_LOSS / 2)  # or every term would look spare
    covariance = others / gaps @ others.T
    keep, price = np.ones(len(bits), bool), np.exp2(bits - bits.max())
    for _ in range(max(1, (len(bits) - 2 * MOST_TERMS) // 3)):
        loss = np.where(keep, np.square(weights) / np.abs(np.diag(covariance)).clip(min=1e-300), np.inf)
        if (spare := loss < _SPARE_LOSS).any():
            loss = np.where(spare, (loss + _SPARE_LOSS / 10) / price, np.inf)
        worst = int(np.argmin(loss))
        pull = covariance[worst] / covariance[worst, worst]
        weights = weights - pull * weights[worst]
        covariance = covariance - np.outer(pull, covariance[worst])
        keep[worst] = False
    return keep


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
    slopes = np.abs(changes[:: 1 + len(changes) // len(steps)]) / steps
    slopes = np.square(slopes / slopes.max(axis=1, keepdims=True))
    slopes = slopes[np.isfinite(slopes.sum(axis=1))]
    squares = np.ones(len(steps))
    for _ in range(_WEIGHING_STEPS if len(slopes) else 0):
        heaviness = (1 / (slopes @ squares)) @ slopes
        squares = 1 / (1 + heaviness / np.median(heaviness[heaviness > 0]))
    return np.sqrt(squares)
