"""Everything that a search for laws knows between two rounds, and the choice of laws from it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lawsmith.expressions.tree import Node, skeleton, variables
from lawsmith.search.implicit.fitting import LEAST_CONTRAST, Relation, strays
from lawsmith.search.implicit.geometry import Surface, directions, normals, projected
from lawsmith.search.implicit.polish import polished
from lawsmith.search.implicit.problem import Cloud
from lawsmith.search.patterns import Pattern, find_pattern, neighbours

# Different laws of one table are about equally near its rows, and so are their blends. Chance must
# not choose among those, so they are compared as if on few rows; forms of one law, on all.
_FEW_ROWS = 48
_SAME_LAW = 0.8  # the correlation between two relations' distances
_POOL, _LEADS = 48, 12
_TESTED_ROWS, _PATTERN_ROWS = 128, 512
_RIVAL_BITS = 6.0
_RIVAL_SPREAD = 1.5  # an approximate law has as rivals the shorter ones within this factor of it
_BLURRED = 4.0  # a relation so many times vaguer along the other laws than across itself only restates them
_SURE_CONTRAST = 1e3


class Finding(NamedTuple):
    law: Relation
    rivals: tuple[Relation, ...] = ()


class State:
    def __init__(self, cloud: Cloud) -> None:
        self.cloud, self.work = cloud, 0.0
        self.settled: list[Finding] = []  # no longer searched for
        self.pool: dict[Node, Relation] = {}  # those that hold and do not follow from the settled laws
        self.leads: list[Relation] = []  # those that do not hold yet
        self._patterns: dict[Node, Pattern] = {}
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
                alike = [own for own in waiting if not first.exact and _same_law(own, first)]
                chosen.append(self._best_form([first, *alike]))
                waiting = [own for own in waiting if not any(own is other for other in alike)]
        return chosen

    def settle(self, finding: Finding) -> None:
        law = polished(self.cloud, finding.law)
        self.work += 4e-3 * (1 + finding.law.parameters)
        self.settled.append(Finding(law, finding.rivals))
        self.pool = {
            form: own
            for form, own in self.pool.items()
            if own is not finding.law and self.is_new(own, self.laws)
        }
        self.leads = [own for own in self.leads if self.is_new(own, self.laws)]

    def reopen(self, finding: Finding) -> None:
        """Take a law out of the settled ones, and admit again all that it had ruled out."""
        self.settled = [own for own in self.settled if own is not finding]
        held = sorted(self._held.items(), key=lambda own: own[1].rank(_FEW_ROWS))[:_POOL]
        self.pool = {form: own for form, own in held if self.is_new(own, self.laws)}
        self.pool[skeleton(finding.law.tree)] = finding.law

    def tied_columns(self, columns: Iterable[int]) -> set[int]:
        """These, and those that a chain of settled laws ties to them."""
        reached, laws = set(columns), [set(variables(law)) for law in self.laws]
        for _ in laws:
            reached.update(*(law for law in laws if reached & law))
        return reached

    def is_new(self, relation: Relation, laws: Sequence[Node]) -> bool:
        """Whether it says more than the laws do: whether it is still sharp for rows that move only along them."""
        used = set(variables(relation.tree))
        if not any(used & set(variables(law)) for law in laws):
            return True
        key = (relation.tree, *laws)
        if key not in self._tests:
            self._tests[key] = self._is_sharp(relation, tuple(laws))
            self.work += 4e-4
        return self._tests[key]

    def pattern(self, relation: Relation) -> Pattern:
        """In the distances, over the rows' feet: the rows themselves have been moved by the very noise in question."""
        if relation.exact:
            return Pattern(False, 0.0)
        if relation.tree not in self._patterns:
            cloud, surface = self.cloud, Surface.of(relation.tree, self.cloud.space.language.defined)
            part = cloud.part(surface.columns)
            offsets = surface.offsets(part.X, part.scales[relation.relative])
            kept = np.flatnonzero(~strays(offsets.distances, relation.parameters))
            # Columns tied to these by other laws share their noise, and would show it as a pattern.
            feet, distances = offsets.feet[:, kept], offsets.distances[kept]
            self._patterns[relation.tree] = find_pattern(distances, feet, neighbours(feet[:, :_PATTERN_ROWS]))
            self.work += 4e-3
        return self._patterns[relation.tree]

    def _is_sharp(self, relation: Relation, laws: tuple[Node, ...]) -> bool:
        cloud = self.cloud

        def place() -> tuple[np.ndarray, object]:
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
        contrast = relation.contrast / max(blur, 1.0)
        return contrast > _SURE_CONTRAST or (
            blur < _BLURRED and contrast > min(LEAST_CONTRAST, relation.contrast / 2)
        )

    def _best_form(self, forms: list[Relation]) -> Finding:
        evidence = min(forms, key=lambda own: own.spread).evidence
        best, *others = sorted(forms, key=lambda own: own.length(evidence))
        if best.exact:
            return Finding(best)
        rough = evidence < len(self.cloud.part(variables(best.tree)).rows)
        close = [own for own in others if own.length(evidence) < best.length(evidence) + _RIVAL_BITS]
        shorter = [
            own
            for own in others
            if rough and own.bits < best.bits and own.spread < _RIVAL_SPREAD * best.spread
        ]
        rivals = {own.tree: own for own in [*sorted(shorter, key=lambda own: own.bits)[:2], *close]}
        return Finding(
            best, tuple(own for own in rivals.values() if abs(own.spread / best.spread - 1) > 1e-5)[:3]
        )


def _same_law(first: Relation, second: Relation) -> bool:
    a, b = np.sign(first.distances), np.sign(second.distances)
    return abs(float(a @ b)) > (2 / np.pi) * np.arcsin(_SAME_LAW) * len(a)
