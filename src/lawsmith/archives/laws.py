"""The laws accepted so far, and the best relations that do not follow from them."""

from collections.abc import Iterable
from copy import copy
from itertools import compress
from typing import NamedTuple

import numpy as np

from lawsmith.engine.budget import Budget
from lawsmith.expressions.tree import Node, skeleton, variables
from lawsmith.model.laws.approximation import is_approximation
from lawsmith.model.laws.cloud import Cloud
from lawsmith.model.laws.independence import is_independent
from lawsmith.model.laws.judge import STEP_WORK
from lawsmith.model.laws.null import CHANCE_CONTRAST, CLEAR_CONTRAST, LEAST_CONTRAST
from lawsmith.model.laws.posterior import ranked_forms
from lawsmith.model.laws.relation import FEW_ROWS, Relation, best_of
from lawsmith.model.laws.writing import polished

_KEPT = 48  # relations that hold, and as many that do not
_SAME_LAW = 0.45  # above this `correlation`, two relations are forms of one law
RIVALS, _RIVAL_BITS = 3, 20.0  # that are polished, if behind the best by no more than polishing may save
_DOUBLING_BITS = 35.0  # for each so many, an approximate law needs twice the contrast


class Finding(NamedTuple):
    law: Relation
    rivals: tuple[Relation, ...] = ()

    @property
    def polishing_work(self) -> float:
        return STEP_WORK * sum(1 + form.parameters for form in (self.law, *self.rivals))


class LawArchive:
    def __init__(self, cloud: Cloud, budget: Budget) -> None:
        self.cloud, self.budget = cloud, budget
        self.accepted: list[Finding] = []  # no longer searched for
        self.pool: list[Relation] = []  # those that hold and do not follow from the laws, best first
        self.near_misses: list[Relation] = []  # those that do not hold, likewise
        self._closest: dict[Node, Relation] = {}  # of each skeleton ever offered
        self._approximate: dict[Node, bool] = {}
        self._independent: dict[tuple[Node, ...], bool] = {}

    @property
    def laws(self) -> tuple[Node, ...]:
        return tuple(finding.law.tree for finding in self.accepted)

    def absorb(self, relations: Iterable[Relation], origin: str) -> None:
        fresh: dict[Node, Relation] = {}
        for relation in relations:
            known = self._closest.get(form := skeleton(relation.tree))
            is_better = known is None or relation.spread < 0.99 * known.spread or relation.bits < known.bits
            if is_better and relation.bits < np.inf and relation.contrast > CHANCE_CONTRAST:
                fresh[form] = self._closest[form] = relation._replace(origin=origin)
        if fresh:
            older = [old for old in self.pool + self.near_misses if skeleton(old.tree) not in fresh]
            self._keep([*older, *fresh.values()])

    def candidates(self) -> list[Finding]:
        """The best relations that are independent of each other and of the laws, with their other forms."""
        waiting, laws, chosen = list(self.pool), self.laws, list[Finding]()
        while waiting and len(laws) < len(self.cloud.columns) - 1:
            first = waiting.pop(0)
            if self._is_new(first, laws):
                are_alike = [not first.exactness and _is_a_form_of(first, other) for other in waiting]
                chosen.append(_best_form([first, *compress(waiting, are_alike)]))
                waiting = [other for other, is_alike in zip(waiting, are_alike, strict=True) if not is_alike]
                laws = (*laws, chosen[-1].law.tree)
        return chosen

    def accept(self, finding: Finding, is_final: bool) -> None:
        """Take it out of the pool and, unless it proves too rough, among the laws.

        If polishing shows it to be approximate, it stays in the pool until the search `is_final`.
        """
        if not self.is_too_rough(finding.law._replace(bits=finding.law.bits - _RIVAL_BITS)):
            # Exact numbers shorten a true law more than an approximation, so the forms are compared again.
            self.budget.work += finding.polishing_work
            forms = [polished(self.cloud, form) for form in (finding.law, *finding.rivals)]
            best, *rivals = ranked_forms(self.cloud, forms, self.is_approximate)
            if self.is_approximate(best) and not is_final and not finding.law.exactness:
                self._approximate[finding.law.tree] = True
                return
            if not self.is_too_rough(best):
                self.accepted.append(Finding(best, tuple(rivals)))
        self._keep(other for other in self.pool + self.near_misses if other is not finding.law)

    def without(self, finding: Finding) -> "LawArchive":
        """A copy in which a law is not accepted, and all that it had ruled out is in the pool."""
        other = copy(self)
        other.accepted = [each for each in self.accepted if each is not finding]
        other._keep(sorted(self._closest.values(), key=self._rank)[:_KEPT])
        return other

    def tied_columns(self, columns: Iterable[int]) -> set[int]:
        """These, and those that a chain of laws ties to them."""
        reached, laws = set(columns), [set(variables(law)) for law in self.laws]
        for _ in laws:
            reached.update(*(law for law in laws if reached & law))
        return reached

    def is_approximate(self, relation: Relation) -> bool:
        if not relation.exactness and relation.tree not in self._approximate:
            self._approximate[relation.tree] = is_approximation(self.cloud, relation)
            self.budget.work += STEP_WORK
        return not relation.exactness and self._approximate[relation.tree]

    def is_too_rough(self, law: Relation) -> bool:
        """A law must be close for its length, since a long search finds lucky ones.

        An approximate one must be closer, and explain a column that no better law does.
        """
        if law.contrast < min(law.bits / LEAST_CONTRAST, CLEAR_CONTRAST):
            return True
        sound = [other.tree for other, _ in self.accepted if not self.is_approximate(other)]
        is_explained = set(variables(law.tree)) <= {column for tree in sound for column in variables(tree)}
        is_weak = law.contrast < LEAST_CONTRAST * 2 ** (law.bits / _DOUBLING_BITS)
        return (is_weak or is_explained) and self.is_approximate(law)

    def _rank(self, relation: Relation) -> tuple[int, float]:
        return relation.rank(min(self.cloud.count, FEW_ROWS))

    def _keep(self, relations: Iterable[Relation]) -> None:
        laws = self.laws
        new = sorted((each for each in relations if self._is_new(each, laws)), key=self._rank)
        self.pool = [each for each in new if each.holds][:_KEPT]
        self.near_misses = [each for each in new if not each.holds][:_KEPT]

    def _is_new(self, relation: Relation, laws: tuple[Node, ...]) -> bool:
        if laws and (key := (relation.tree, *laws)) not in self._independent:
            used = set(variables(relation.tree))
            overlaps = any(used.intersection(variables(law)) for law in laws)
            self._independent[key] = not overlaps or is_independent(self.cloud, relation, laws)
            self.budget.work += STEP_WORK / 4 * overlaps
        return not laws or self._independent[key]


def _is_a_form_of(first: Relation, other: Relation) -> bool:
    """A common curve may miss other rows than a longer form does, which follows the curve's slight misfit."""
    is_common = other.is_curve and variables(other.tree) == variables(first.tree)
    return is_common or other.correlation(first) > _SAME_LAW


def _best_form(forms: list[Relation]) -> Finding:
    """The best of some forms of one law, and those that might beat it once polished."""
    best, forms = best_of(forms), sorted(forms, key=lambda form: form.bits)
    rows = best.effective_rows
    curves = [form for form in forms if form.is_curve and form is not best]
    others = [
        form
        for form in forms
        if form is not best
        and not form.is_curve
        and max(form.length(rows) - best.length(rows), form.bits - best.bits) < _RIVAL_BITS
    ]
    return Finding(best, (*curves, *others[:RIVALS]))
