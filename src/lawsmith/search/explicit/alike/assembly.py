"""A local search for the most accurate sum of pieces at each size. A group of pieces shares a coefficient."""

from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.search.explicit.alike.pieces import Pieces
from lawsmith.search.explicit.views import EXACT
from lawsmith.search.linear import solve

Group = tuple[tuple[int, int], ...]  # (piece, ±1), sorted; the first sign is +
Layout = tuple[Group, ...]  # sorted

_OVERSIZE = 1.0  # the share of error that weighs as much as being twice the largest size
_KEPT = 3  # layouts at each size
_DEPENDENT = 1e-15  # of a vector's squared length: what is left of one that the others span
_SAME = 1e-7  # two layouts whose errors agree so well are one function


class Assembly:
    def __init__(self, pieces: Pieces, target: Floats, least: float, largest: int) -> None:
        """No layout can have an error below `least`. Those above the size `largest` are only ways down."""
        self.pieces, self.target, self.least, self.largest = pieces, target, least, largest
        self.by_size: dict[int, list[tuple[float, Layout]]] = {}
        self.scanned: set[Layout] = set()
        self._lengths, self._opened = np.square(pieces.vectors).sum(axis=1), set[Layout]()
        self._classes = [np.flatnonzero(pieces.sizes == own) for own in np.unique(pieces.sizes)]
        self._bars = np.full(2 * largest + int(pieces.sizes.max()) + 4, np.inf)  # to be kept, by size

    def search(self, starts: Iterable[Layout], scans: int) -> None:
        """Take up to two pieces out of a good layout and put the best one in, until none is left to try."""
        self._scan(())
        for start in starts:
            self._add(start)
        while len(self.scanned) < scans and (layout := self._next()):
            self._opened.add(layout)
            for tied in self._ties(layout):
                self._add(tied)
            members = [piece for group in layout for piece, _ in group]
            for gone in (own for count in range(3) for own in combinations(members, count)):
                self._scan(layout_of([own for own in group if own[0] not in gone] for group in layout))

    def staircase(self) -> Iterator[Layout]:
        """The layouts that beat all smaller ones, up to those that would fit without one constant."""
        bar = np.inf
        for size, ((error, layout), *_) in sorted(self.by_size.items()):
            if error < bar * (1 - _SAME) and size <= self.largest + 2:
                bar = error
                yield layout

    def vectors(self, layout: Layout) -> Floats:
        lines = [sum(sign * self.pieces.vectors[piece] for piece, sign in group) for group in layout]
        return np.array(lines).reshape(len(layout), len(self.target))

    def _size(self, layout: Layout) -> int:
        return sum(2 + sum(int(self.pieces.sizes[piece]) + 1 for piece, _ in group) for group in layout) - 1

    def _next(self) -> Layout | None:
        """The untried layout that is least behind the best of its size or below; of equals, the smallest."""
        bar, waiting = np.inf, []
        for size, rivals in sorted(self.by_size.items()):
            bar = min(bar, rivals[0][0])
            waiting += [
                (error / bar - 1 + max(size / self.largest - 1, 0) * _OVERSIZE, size, layout)
                for error, layout in rivals
                if layout not in self._opened
            ]
        return min(waiting)[2] if waiting else None

    def _ties(self, layout: Layout) -> Iterator[Layout]:
        weights = solve(self.vectors(layout), self.target)[0]
        for a, b in combinations(range(len(layout)), 2):
            sign = 1 if weights[a] * weights[b] > 0 else -1
            joined = [*layout[a], *((piece, sign * own) for piece, own in layout[b])]
            yield layout_of([joined, *(group for i, group in enumerate(layout) if i not in (a, b))])

    def _add(self, layout: Layout, error: float | None = None) -> None:
        if error is None:
            error = float(np.square(solve(self.vectors(layout), self.target)[1]).sum()) + EXACT
        size = self._size(layout)
        rivals = self.by_size.get(size, [])
        if all(abs(error / own - 1) > _SAME for own, _ in rivals):
            self.by_size[size] = rivals = sorted([*rivals, (error, layout)])[:_KEPT]
            if len(rivals) == _KEPT and size < len(self._bars):
                self._bars[size] = rivals[-1][0]

    def _scan(self, layout: Layout) -> None:
        """Try every piece in a group of its own, and with either sign in each group."""
        if layout in self.scanned:
            return
        self.scanned.add(layout)
        vectors, size = self.pieces.vectors, self._size(layout)
        basis, triangle = np.linalg.qr(self.vectors(layout).T)
        if (np.square(np.diag(triangle)) <= _DEPENDENT * np.square(triangle).sum(axis=0)).any():
            return
        inside, residual = vectors @ basis, self.target - basis @ (self.target @ basis)
        error = float(residual @ residual) + EXACT
        if layout:
            self._add(layout, error)
        if size > 2 * self.largest:
            return
        outside = (
            (self._lengths - np.square(inside).sum(axis=1)).clip(min=0) + _DEPENDENT * self._lengths + 1e-300
        )
        pull = vectors @ residual
        # Joining a group is entering freely, under one linear constraint on the coefficients.
        inverse, weight = np.linalg.inv(triangle), pull / outside
        shares, signs = inverse @ inside.T, np.array([1, -1])[:, None, None]
        gap = (inverse @ (self.target @ basis))[:, None] - (shares + signs) * weight
        variance = np.square(inverse).sum(axis=1)[:, None] + np.square(shares + signs) / outside
        free = np.maximum(error - pull * weight, max(self.least, 1e-12 * error))
        tied = (free + np.square(gap) / variance).reshape(-1, len(free))
        for errors, extra in [(free[None], 3), (tied, 1)][: 1 + bool(layout)]:
            errors[:, [piece for group in layout for piece, _ in group]] = np.inf
            best = errors.min(axis=0)
            for members in self._classes:
                piece = int(members[best[members].argmin()])
                if best[piece] < self._bars[size + self.pieces.sizes[piece] + extra] * (1 - _SAME):
                    flip, place = divmod(int(errors[:, piece].argmin()), len(layout) or 1)
                    groups = [*map(list, layout), []]
                    groups[place if extra == 1 else -1].append((piece, 1 - 2 * flip))
                    self._add(layout_of(groups))


def layout_of(groups: Iterable[Iterable[tuple[int, int]]]) -> Layout:
    ordered = filter(None, map(sorted, groups))
    return tuple(sorted(tuple((piece, sign * own[0][1]) for piece, sign in own) for own in ordered))
