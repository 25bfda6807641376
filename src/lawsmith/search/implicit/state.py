"""Everything that a search for laws knows between two rounds, and the choice of laws from it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.tree import Node, constants, skeleton, variables
from lawsmith.search.explicit.fitting import Exactness
from lawsmith.search.implicit.fitting import LEAST_CONTRAST, SPARE_ROWS, Relation, constant_errors, strays
from lawsmith.search.implicit.geometry import Normals, Surface, directions, normals, projected
from lawsmith.search.implicit.groups import free_columns
from lawsmith.search.implicit.polish import polished
from lawsmith.search.implicit.problem import Cloud
from lawsmith.search.patterns import find_pattern, neighbours
from lawsmith.search.sample import count_distinct

QUICK, GUIDED, WIDE, DEEP = range(1, 5)  # how far a search has gone

_SHORT_BITS, _MIDDLING_BITS, _LONG_BITS = 52.0, 85.0, 100.0  # of `Relation.price`
_MANY_DIGITS = 1e-4  # a law that is exact only to fewer digits is treated as a noisy one
# Different laws of one table are about equally near its rows, and so are their blends. Chance must
# not choose among those, so they are compared as if on few rows; forms of one law, on all.
_FEW_ROWS = 48
_SAME_LAW = 0.45  # of `Relation.likeness`
_POOL, _LEADS = 48, 12
_TESTED_ROWS, _PATTERN_ROWS = 128, 512
_RIVALS, _RIVAL_BITS, _CONTENDER_BITS = 3, 6.0, 20.0
_RIVAL_SPREAD = 1.5  # an approximate law has as rivals the shorter ones within this factor of it
_BLURRED = 4.0  # a relation so many times vaguer along the other laws than across itself only restates them
_SAME_FIT = 3e-4  # spreads that differ by less belong to one relation, written in two ways
_SAME_MISSES = 0.995  # as for a power law and its square
# The least contrast doubles for each so many bits of a law: up to a limit, unless the law is approximate.
_PLAIN_BITS, _AMPLE_CONTRAST = 25.0, 12.0
_APPROXIMATE_BITS, _APPROXIMATE_CONTRAST = 45.0, 7.0
_SURE_CONTRAST = 1e3
# A series that stands in for a law goes on until its last term is barely needed.
_SERIES_CONSTANTS, _BARELY_NEEDED, _MOST_CONSTANTS = 4, 12.0, 8


class Finding(NamedTuple):
    law: Relation
    rivals: tuple[Relation, ...] = ()


class State:
    def __init__(self, cloud: Cloud) -> None:
        self.cloud, self.work = cloud, 0.0
        self.settled: list[Finding] = []  # no longer searched for
        self.pool: dict[Node, Relation] = {}  # those that hold and do not follow from the settled laws
        self.leads: list[Relation] = []  # those that do not hold yet
        self._doubts: dict[Node, bool] = {}
        self._seen: dict[Node, float] = {}
        self._held: dict[Node, Relation] = {}
        self._tests: dict[tuple[Node, ...], bool] = {}

    @property
    def laws(self) -> tuple[Node, ...]:
        return tuple(finding.law.tree for finding in self.settled)

    def absorb(self, relations: Iterable[Relation]) -> None:
        for relation in relations:
            form = skeleton(relation.tree)
            if relation.spread >= 0.99 * self._seen.get(form, np.inf) or relation.bits == np.inf:
                continue
            self._seen[form] = relation.spread
            if relation.holds:
                self._held[form] = relation
            if relation.contrast > 1.5 and self.is_new(relation, self.laws):
                if relation.holds:
                    self.pool[form] = relation
                else:
                    self.leads = sorted([*self.leads, relation], key=lambda own: own.rank(_FEW_ROWS))[:_LEADS]
        if len(self.pool) > _POOL:
            self.pool = dict(sorted(self.pool.items(), key=lambda own: own[1].rank(_FEW_ROWS))[:_POOL])

    def candidates(self) -> list[Finding]:
        """The best relations that are independent of each other and of the settled laws."""
        waiting, chosen = sorted(self.pool.values(), key=lambda own: own.rank(_FEW_ROWS)), list[Finding]()
        while waiting:
            laws = (*self.laws, *(finding.law.tree for finding in chosen))
            first = waiting.pop(0)
            if len(laws) >= len(self.cloud.columns) - 1:
                break
            if not chosen or self.is_new(first, laws):
                alike = [own for own in waiting if not first.exact and own.likeness(first) > _SAME_LAW]
                chosen.append(self._best_form([first, *alike], _CONTENDER_BITS))
                waiting = [own for own in waiting if not any(own is other for other in alike)]
        return chosen

    def settle(self, finding: Finding) -> None:
        """Take it out of the pool and, unless it proves too rough, among the laws."""
        self.pool = {form: own for form, own in self.pool.items() if own is not finding.law}
        if self._is_too_rough(finding.law, _CONTENDER_BITS):
            return
        # Exact numbers and ties shorten a true law more than a stand-in, so the forms are compared again.
        polish = (polished(self.cloud, own) for own in (finding.law, *finding.rivals))
        forms = list({skeleton(own.tree): own for own in polish}.values())
        self.work += 3e-3 * sum(1 + own.parameters for own in forms)
        best = self._best_form(forms, _RIVAL_BITS)
        if self.is_approximate(best.law):  # its misfit is no noise, and more rows do not make it surer
            best = self._best_form(forms, _RIVAL_BITS, _FEW_ROWS)
        if self._is_too_rough(best.law):
            return
        self.settled.append(best)
        self.pool = {form: own for form, own in self.pool.items() if self.is_new(own, self.laws)}
        self.leads = [own for own in self.leads if self.is_new(own, self.laws)]

    def is_ripe(self, law: Relation, depth: int) -> bool:
        """Whether a search so deep is unlikely to better it. A long law may be a stand-in."""
        if law.exact and law.spread < _MANY_DIGITS:
            limit = _LONG_BITS if law.exact == Exactness.TO_ARITHMETIC else _SHORT_BITS
            return law.holds and (depth >= GUIDED or law.price < limit)
        needed = GUIDED + sum(law.price >= bits for bits in (_SHORT_BITS, _MIDDLING_BITS, _LONG_BITS))
        return law.holds and depth >= needed and not self.is_approximate(law)

    def reopen(self, finding: Finding) -> None:
        """Take a law out of the settled ones, and admit again all that it had ruled out."""
        self.settled = [own for own in self.settled if own is not finding]
        held = sorted(self._held.items(), key=lambda own: own[1].rank(_FEW_ROWS))[:_POOL]
        self.pool = {form: own for form, own in held if self.is_new(own, self.laws)}
        self.pool.setdefault(skeleton(finding.law.tree), finding.law)

    def tied_columns(self, columns: Iterable[int]) -> set[int]:
        """These, and those that a chain of settled laws ties to them."""
        reached, laws = set(columns), [set(variables(law)) for law in self.laws]
        for _ in laws:
            reached.update(*(law for law in laws if reached & law))
        return reached

    def is_new(self, relation: Relation, laws: Sequence[Node]) -> bool:
        """Whether it says more than the laws: whether it is still sharp for rows that move along them."""
        used = set(variables(relation.tree))
        if not any(used & set(variables(law)) for law in laws):
            return True
        key = (relation.tree, *laws)
        if key not in self._tests:
            self._tests[key] = self._is_sharp(relation, tuple(laws))
            self.work += 4e-4
        return self._tests[key]

    def is_approximate(self, relation: Relation) -> bool:
        """Whether its distances show a pattern, or its terms look like a series.

        The pattern is sought over the rows' feet: the rows themselves hold the noise in question.
        """
        if not relation.exact and relation.tree not in self._doubts:
            surface, count = Surface.of(relation.tree, self.cloud.space.language.defined), relation.parameters
            part = self.cloud.part(surface.columns)
            offsets = surface.offsets(part.X, part.scales[relation.relative])
            kept = np.flatnonzero(~strays(offsets.distances, count))
            feet, values = offsets.feet[:, kept], [leaf.value for leaf in constants(relation.tree)]
            series = count > _MOST_CONSTANTS or (
                count >= _SERIES_CONSTANTS
                and len(kept) > _BARELY_NEEDED**2
                and (np.abs(values) < _BARELY_NEEDED * constant_errors(surface, offsets, values)[0]).any()
            )
            columns = np.vstack([feet, np.delete(self.cloud.X[:, part.rows[kept]], surface.columns, axis=0)])
            found = (
                series
                or find_pattern(offsets.distances[kept], columns, neighbours(feet[:, :_PATTERN_ROWS])).found
            )
            self._doubts[relation.tree], self.work = bool(found), self.work + 4e-3
        return self._doubts.get(relation.tree, False)

    def _is_too_rough(self, law: Relation, allowance: float = 0.0) -> bool:
        """A law must be close for its length, since a long search finds lucky ones.

        An approximate one must be closer, and explain a column that no better law does.
        """
        bits = law.bits - allowance
        if law.contrast < min(LEAST_CONTRAST * 2 ** (bits / _PLAIN_BITS - 1), _AMPLE_CONTRAST):
            return True
        sound = [own.law.tree for own in self.settled if not self.is_approximate(own.law)]
        explained = set(variables(law.tree)) <= {column for tree in sound for column in variables(tree)}
        weak = law.contrast < _APPROXIMATE_CONTRAST * 2 ** (bits / _APPROXIMATE_BITS)
        return (weak or explained) and self.is_approximate(law)

    def _is_sharp(self, relation: Relation, laws: tuple[Node, ...]) -> bool:
        cloud = self.cloud

        def place() -> tuple[Floats, Normals]:
            X = projected(cloud, laws, cloud.X[:, :_TESTED_ROWS])
            return X, normals(cloud, laws, X)

        X, across = cloud.memo.get(("on", laws), place)
        surface, slopes = Surface.of(relation.tree, cloud.space.language.defined), np.zeros(X.shape)
        f, gradients = surface.at(X[surface.columns])
        slopes[surface.columns], lengths = directions(gradients * cloud.spreads[surface.columns, None])
        shares = np.nan_to_num(np.linalg.norm(across.along(slopes), axis=0))
        distance = np.median(np.nan_to_num(np.abs(f / lengths) / shares, nan=np.inf))
        own = np.median(
            np.nan_to_num(
                np.abs(
                    surface.offsets(
                        cloud.X[surface.columns, :_TESTED_ROWS], cloud.spreads[surface.columns, None]
                    ).distances
                ),
                nan=np.inf,
            )
        )
        blur = distance / max(own, 1e-15)
        if np.median(shares) < 1e-5 or not blur < np.inf:
            return False
        few = cloud.levels[surface.columns].min() < relation.parameters + SPARE_ROWS
        if few and not self._has_rows_left(relation, laws, across, slopes):
            return False
        contrast = relation.contrast / max(blur, 1.0)
        return contrast > _SURE_CONTRAST or (
            blur < _BLURRED and contrast > min(LEAST_CONTRAST, relation.contrast / 2)
        )

    def _has_rows_left(
        self, relation: Relation, laws: tuple[Node, ...], across: Normals, slopes: Floats
    ) -> bool:
        """Whether it has distinct rows to spare, in the columns that it needs once the laws are put in."""
        cloud, used = self.cloud, variables(relation.tree)
        free = free_columns(
            cloud, laws, tuple(sorted({*across.columns, *used}, key=cloud.levels.__getitem__))
        )
        fixed = [place for place, column in enumerate(across.columns) if column not in free]
        basis = across.basis.transpose(2, 1, 0)
        shares = np.linalg.pinv(basis[:, fixed]) @ np.nan_to_num(slopes[across.columns][fixed].T[:, :, None])
        slopes = slopes.copy()
        slopes[across.columns] -= (basis @ shares)[:, :, 0].T
        needed = [
            c for c in free if np.median(np.abs(slopes[c])) > 1e-6 or (c in used and not cloud.spreads[c])
        ]
        return count_distinct(cloud.X[needed]) >= relation.parameters + SPARE_ROWS

    def _best_form(self, forms: list[Relation], margin: float, most: float = np.inf) -> Finding:
        """The best of some forms of one law, with those that are within so many bits of it as rivals."""
        evidence = min(min(forms, key=lambda own: own.spread).evidence, most)
        best, *others = forms = sorted(forms, key=lambda own: (-own.exact, own.bits))
        if best.exact:
            return Finding(best)
        for form in others:
            best = form if form.lead_over(best, evidence) > 0 else best
        # Where rows lean on each other the evidence is a guess, so a short form nearly as close is a rival.
        rough = evidence < len(self.cloud.part(variables(best.tree)).rows)

        def is_rival(form: Relation) -> bool:
            close = form.length(evidence) < best.length(evidence) + margin and form.bits < best.bits + margin
            shorter = rough and form.bits < best.bits and form.spread < _RIVAL_SPREAD * best.spread
            same = abs(form.spread / best.spread - 1) < _SAME_FIT or (
                form.parameters == best.parameters == 1 and form.likeness(best) > _SAME_MISSES
            )
            return (close or shorter) and not same

        return Finding(best, tuple(filter(is_rival, forms))[:_RIVALS])
