"""On rows without noise, try every pair of a large bank's features at the cost of one sort.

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
from lawsmith.search.explicit.views import EXACT, Angle, Sight, Term, View, view_of
from lawsmith.search.linear import solve
from lawsmith.search.space import UNIT_BITS

_SKETCH = 6  # combinations of the rows: a chance relation among four such vectors needs three accidents
_SAME = 1e-9  # of fingerprints: the rounding of features that nearly lie in the target's own span
_DISTINCT = 1e-5  # two features that differ by less are one, and their difference is no way to the target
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
    for angle in angles:
        view = view_of(problem, bank, sight, angle, columns)
        if view.applies and len(view.target) >= len(view.base) + _SKETCH:
            for terms in _Sketch(view).sums(thirds, harvester.harvest):
                residual = solve(view.vectors(terms), view.target)[1]
                if residual @ residual < EXACT * (view.target @ view.target):
                    harvester.offer_all(view.formulas(terms))
                if harvester.harvest.is_exact:
                    return harvester.harvest
    return harvester.harvest


class _Sketch:
    """A view's target and features, each as a few numbers, from which the view's base has dropped out."""

    def __init__(self, view: View) -> None:
        directions, families = _directions_across(view.base, _SKETCH), view.families
        self.target, self._view = directions @ view.target, view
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
        beyond_base = np.abs(self.features[:2]).sum(axis=0) > _SAME * lengths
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
        along, first, second = axes[:3] @ self.features
        alone = np.flatnonzero(np.abs(first) + np.abs(second) < _SAME * np.abs(along))
        yield from ([index] for index in alone[np.argsort(self.bits[alone])][:1].tolist())
        prints = first / np.copysign(np.abs(first) + np.abs(second), second)
        order = np.argsort(np.nan_to_num(prints, nan=2.0))
        joined = np.diff(prints[order]) < _SAME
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
        one, other = (own / np.copysign(np.abs(own[1:]).sum(axis=0), own[2]) for own in (one, other))
        gap = np.abs(one - other)
        # u·(1 + g) − u·g is the target u whatever the data.
        is_identity = (self.families[f] == self.families[g]) & self._has_target[self.families[f]]
        return (gap[1:].max(axis=0) < 10 * _SAME) & (gap[0] > _DISTINCT * (1 + np.abs(one[0]))) & ~is_identity

    def _cheapest_pair(self, axes: Floats, alike: Ints) -> list[int]:
        alike = alike[np.lexsort((alike, self.bits[alike]))]
        partners = alike[self._make_target(axes, np.full(len(alike), alike[0]), alike)]
        return [int(alike[0]), int(partners[0])] if len(partners) else []


def _directions_across(vectors: Floats, count: int) -> Floats:
    """So many fixed, generic directions at right angles to the vectors."""
    generic = np.random.default_rng(0).normal(size=(count, vectors.shape[1]))
    return np.linalg.qr(np.vstack([vectors, generic]).T)[0].T[len(vectors) :]
