"""On rows with no noise but rounding, try every pair of a large bank's features at the cost of one sort.

If a view's target is a sum of features f and g, then they are parallel once the target has been
projected out of both. So each feature gets a fingerprint of its direction, and equal fingerprints
end up side by side. Unlike a beam, this needs neither feature to be of any use alone. Projecting
out a cheap third feature as well finds sums of three.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from lawsmith.arrays import Floats, Ints, Mask
from lawsmith.search.explicit import tuning
from lawsmith.search.explicit.harvest import Brief, Harvest, Harvester
from lawsmith.search.explicit.lanes import Lane
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.views import Angle, Sight, Term, View, view_of
from lawsmith.search.linear import solve
from lawsmith.search.space import UNIT_BITS

_SKETCH = 8  # combinations of the rows: a chance relation among four such vectors needs five accidents
_FINEST = 3e-11  # the rounding that is assumed of a table at full precision
_BLUR = 30.0  # times the rounding, by which fingerprints may differ: features lie close to the target's span
_DISTINCT = 30.0  # times that again, by which two features must differ for their difference to be of use
_LEAST_GAP = 1e-5  # the same at full precision, where nearly equal features abound
_CELL = 3e-3  # of the first fingerprint, within which features are sorted by the second
_CHECKED = 6  # collisions from each sort, cheapest first
_SPARE = 4  # so many times as many are looked at as are wanted, since many are repeats


def collisions(
    problem: Problem,
    brief: Brief,
    lane: Lane,
    columns: Sequence[int],
    angles: Sequence[Angle],
    thirds: int,
    sight: Sight,
) -> Harvest:
    """A task: exact sums of two features under each view; or of three, with one of the `thirds` cheapest."""
    harvester, bank = Harvester(problem, brief), lane.bank(problem)
    rounding = max(problem.rounding, _FINEST)
    for angle in angles:
        view = view_of(problem, bank, sight, angle, columns)
        if view.applies and len(view.target) >= len(view.base) + _SKETCH:
            for terms in _Sketch(view, _BLUR * rounding).sums(thirds, harvester.harvest):
                residual = solve(view.vectors(terms), view.target)[1]
                if np.linalg.norm(residual) < 3 * rounding * np.linalg.norm(view.target):
                    harvester.offer_all(view.formulas(terms))
                if harvester.harvest.is_exact:
                    return harvester.harvest
    return harvester.harvest


class _Sketch:
    """A view's target and features, each as a few numbers, from which the view's base has dropped out."""

    def __init__(self, view: View, same: float) -> None:
        directions, families = _directions_across(view.base, _SKETCH), view.families
        self.target, self._view, self._same = directions @ view.target, view, same
        self.features = np.hstack(
            [(directions * own.multiplier) @ view.bank.in_double(own.is_log).T for own in families]
        )
        self.numbers = np.concatenate([own.features.numbers for own in families])
        self.bits = np.concatenate([own.features.bits for own in families])
        self.families = np.repeat(np.arange(len(families)), [len(own.features.bits) for own in families])
        self._has_target = np.array([own.has_target for own in families])

    def sums(self, thirds: int, harvest: Harvest) -> Iterator[list[Term]]:
        for third in [[], *([own] for own in (self._thirds(thirds) if thirds else ()))]:
            harvest.work += tuning.SORT_WORK + tuning.SORTED_FEATURE_WORK * len(self.bits)
            for found in self._with(third):
                yield [(int(self.families[i]), int(self.numbers[i])) for i in [*third, *found]]

    def _thirds(self, count: int) -> list[int]:
        """The cheapest features of the right dimension, each in a direction of its own."""
        families = self._view.families
        sound = np.concatenate([own.is_sound for own in families])
        lengths = np.concatenate([own.features.lengths * np.abs(own.multiplier).mean() for own in families])
        beyond_base = np.abs(self.features[:2]).sum(axis=0) > _BLUR * _FINEST * lengths
        prices = np.where(beyond_base, self.bits + UNIT_BITS * ~sound, np.inf)
        chosen: dict[float, int] = {}
        for index in np.argsort(prices, kind="stable")[: _SPARE * count].tolist():
            first, second = self.features[:2, index]
            chosen.setdefault(round(first / second, 6), index)
        return list(chosen.values())[:count]

    def _with(self, third: list[int]) -> Iterator[list[int]]:
        """Single features, then pairs, that make the target together with the third."""
        known = np.vstack([self.features[:, third].T, self.target])
        # The first of these lies along what is left of the target, and the others across it.
        axes = np.linalg.qr(known.T, mode="complete")[0].T[len(third) :]
        along, first, second, last = axes[:4] @ self.features
        across = np.abs(first) + np.abs(second) + np.abs(last)
        alone = np.flatnonzero(across < self._same * np.abs(along))
        yield from ([index] for index in alone[np.argsort(self.bits[alone])][:1].tolist())
        across = np.copysign(across, last)
        prints = np.nan_to_num(3 * np.floor(first / across / _CELL) + second / across, nan=np.inf)
        order = np.argsort(prints)
        joined = np.diff(prints[order]) < self._same
        places = np.flatnonzero(joined)
        places = places[self._make_target(axes, order[places], order[places + 1])]
        if len(places):  # each lies in a run of equal fingerprints, any two of which may do as well
            breaks = np.concatenate([[0], np.flatnonzero(~joined) + 1, [len(order)]])
            runs = np.unique(np.searchsorted(breaks, places, side="right"))
            cheapest = np.minimum.reduceat(self.bits[order], breaks[:-1])[runs - 1]
            runs = runs[np.argsort(cheapest, kind="stable")][: _SPARE * _CHECKED]
            pairs = [self._cheapest_pair(axes, order[breaks[run - 1] : breaks[run]]) for run in runs]
            yield from sorted(filter(None, pairs), key=lambda pair: self.bits[pair].sum())[:_CHECKED]

    def _make_target(self, axes: Floats, f: Ints, g: Ints) -> Mask:
        """Whether f and g are parallel across the target, and differ along it."""
        one, other = axes @ self.features[:, f], axes @ self.features[:, g]
        one, other = (own / np.copysign(np.abs(own[1:]).sum(axis=0), own[3]) for own in (one, other))
        gap = np.abs(one - other)
        # u·(1 + g) − u·g is the target u whatever the data.
        is_identity = (self.families[f] == self.families[g]) & self._has_target[self.families[f]]
        differ = gap[0] > max(_DISTINCT * self._same, _LEAST_GAP) * (1 + np.abs(one[0]))
        return (gap[1:].max(axis=0) < 3 * self._same) & differ & ~is_identity

    def _cheapest_pair(self, axes: Floats, alike: Ints) -> list[int]:
        alike = alike[np.lexsort((alike, self.bits[alike]))]
        partners = alike[self._make_target(axes, np.full(len(alike), alike[0]), alike)]
        return [int(alike[0]), int(partners[0])] if len(partners) else []


def _directions_across(vectors: Floats, count: int) -> Floats:
    """So many fixed, generic directions at right angles to the vectors."""
    generic = np.random.default_rng(0).normal(size=(count, vectors.shape[1]))
    return np.linalg.qr(np.vstack([vectors, generic]).T)[0].T[len(vectors) :]
