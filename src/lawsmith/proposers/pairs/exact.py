"""On rows with no noise but rounding, try every pair of a large bank's features at the cost of one sort.

If a view's target is a sum of features f and g, then they are parallel once the target has been
projected out of both. So each feature gets a fingerprint of its direction, and equal fingerprints
end up side by side. Unlike a beam, this needs neither feature to be of any use alone. Projecting
out a cheap third feature as well finds sums of three.
"""

from collections.abc import Iterator

import numpy as np

from lawsmith.arrays import Floats, Ints, Mask
from lawsmith.contexts.formula import Context
from lawsmith.engine.task import Task
from lawsmith.expressions.links import LINKS
from lawsmith.expressions.tree import variables
from lawsmith.features.bank.spec import BankSpec
from lawsmith.features.linear import solve
from lawsmith.features.logarithms import full_exponents
from lawsmith.features.subexpressions import inner_parts
from lawsmith.features.views import Term, View, Views, ViewSpec
from lawsmith.model.data import Data
from lawsmith.model.judge import Judge, Offers, Snapshot
from lawsmith.model.monomials import with_dimension
from lawsmith.model.prior import UNIT_BITS

_NARROW_BANK, _WIDE_BANK = (12_000, 32), (60_000, 32)  # features and rows
_PREFACTORS, _VIEWS_A_TASK = 24, 8  # beyond those that the data suggest
_THIRDS = 12  # cheap features that are tried as a third term, at one sort each
_SORT_WORK, _SORTED_FEATURE_WORK = 8e-4, 4e-8
_SKETCH = 8  # combinations of the rows: a chance relation among four such vectors needs five accidents
_FINEST = 3e-11  # the rounding that is assumed of a table at full precision
_BLUR = 30.0  # times the rounding, by which fingerprints may differ: features lie close to the target's span
_DISTINCT = 30.0  # times that again, by which two features must differ for their difference to be of use
_LEAST_GAP = 1e-5  # the same at full precision, where nearly equal features abound
_CELL = 3e-3  # of the first fingerprint, within which features are sorted by the second
_CHECKED = 6  # collisions from each sort, cheapest first
_SPARE = 4  # so many times as many are looked at as are wanted, since many are repeats


def among_inner_columns(context: Context) -> list[Task]:
    """Those that seem more than a factor, to the fit in logarithms or in the best formula."""
    front, structure = context.archive.front, context.structure
    parts = inner_parts(context.data.space, front.best.tree) if front else []
    inner = {*structure.shape.curved, *(column for part in parts for column in variables(part))}
    columns = tuple(column for column in structure.columns if column in inner)
    return _under_each_link(context, _wide_bank(context, columns or structure.columns))


def among_all_columns(context: Context) -> list[Task]:
    bank = _wide_bank(context, context.structure.columns)
    return _under_each_link(context, bank) + _under_each_prefactor(context, bank)


def quick_look(context: Context) -> list[Task]:
    return _under_each_prefactor(context, context.bank_of(*_NARROW_BANK, scans=False))


def shorter_form(context: Context) -> list[Task]:
    """For an exact formula that has been written the long way round."""
    return _under_each_link(context, context.bank_of(*_NARROW_BANK, scans=False))


def _wide_bank(context: Context, columns: tuple[int, ...]) -> BankSpec:
    return context.charged(BankSpec(columns, *_WIDE_BANK, context.bank.hints, scans=False))


def _under_each_link(context: Context, bank: BankSpec) -> list[Task]:
    """Sums of three under the main views, and of two under all the others."""
    structure = context.structure
    groups = [([ViewSpec("identity", structure.no_prefactor, "product")], _THIRDS)]
    for prefactor in dict.fromkeys([structure.pure_factors, *context.prefactors]):
        others = [ViewSpec(link, prefactor) for link in LINKS if link != "identity"]
        others += [ViewSpec(link, prefactor, "product") for link in LINKS if not LINKS[link].power]
        others += [ViewSpec(link, prefactor, "ratio") for link in ("identity", "square", "root")]
        others += [ViewSpec("identity", prefactor, "quadratic")]
        others += [ViewSpec("reciprocal", prefactor, "with logarithms")]
        groups += [([ViewSpec("identity", prefactor, "with logarithms")], _THIRDS), (others, 0)]
    return [
        context.task(collisions, views=context.views(specs, bank), thirds=thirds) for specs, thirds in groups
    ]


def _under_each_prefactor(context: Context, bank: BankSpec) -> list[Task]:
    """For M·f + g and its kin, where no fit in logarithms can tell M: every short M in turn."""
    data, space, structure = context.data, context.data.space, context.structure
    short = with_dimension(space, structure.columns, space.target if space.is_closed else None)[0]
    prefactors = [
        tuple(full_exponents(data, structure.columns, each).tolist()) for each in short[:_PREFACTORS]
    ]
    specs = [ViewSpec("identity", structure.no_prefactor, "product")]
    specs += [
        ViewSpec("identity", each, "ratio") for each in dict.fromkeys([*structure.prefactors, *prefactors])
    ]
    return [
        context.task(collisions, views=context.views(specs[first : first + _VIEWS_A_TASK], bank), thirds=0)
        for first in range(0, len(specs), _VIEWS_A_TASK)
    ]


def collisions(data: Data, snapshot: Snapshot, views: Views, thirds: int) -> Offers:
    """Exact sums of two features under each view; or of three, with one of the `thirds` cheapest."""
    judge, rounding = Judge(data, snapshot), max(data.rounding, _FINEST)
    for view in views.of(data):
        if len(view.target) >= len(view.base) + _SKETCH:
            for terms in _Sketch(view, _BLUR * rounding).sums(thirds, judge.offers):
                residual = solve(view.vectors(terms), view.target)[1]
                if np.linalg.norm(residual) < 3 * rounding * np.linalg.norm(view.target):
                    judge.offer_all(view.formulas(terms))
                if judge.offers.is_exact:
                    return judge.offers
    return judge.offers


class _Sketch:
    """A view's target and features, each as a few numbers, from which the view's base has dropped out."""

    def __init__(self, view: View, same: float) -> None:
        directions, families = _directions_across(view.base, _SKETCH), view.families
        self.target, self._view, self._same = directions @ view.target, view, same
        self.features = np.hstack(
            [(directions * family.multiplier) @ view.bank.in_double(family.is_log).T for family in families]
        )
        self.numbers = np.concatenate([family.features.numbers for family in families])
        self.bits = np.concatenate([family.features.bits for family in families])
        self.families = np.repeat(
            np.arange(len(families)), [len(family.features.bits) for family in families]
        )
        self._has_target = np.array([family.has_target for family in families])

    def sums(self, thirds: int, offers: Offers) -> Iterator[list[Term]]:
        for third in [[], *([index] for index in (self._thirds(thirds) if thirds else ()))]:
            offers.work += _SORT_WORK + _SORTED_FEATURE_WORK * len(self.bits)
            for found in self._with(third):
                yield [(int(self.families[i]), int(self.numbers[i])) for i in [*third, *found]]

    def _thirds(self, count: int) -> list[int]:
        """The cheapest features of the right dimension, each in a direction of its family."""
        families = self._view.families
        sound = np.concatenate([family.is_sound for family in families])
        lengths = np.concatenate(
            [family.features.lengths * np.abs(family.multiplier).mean() for family in families]
        )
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
        one, other = (v / np.copysign(np.abs(v[1:]).sum(axis=0), v[3]) for v in (one, other))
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
