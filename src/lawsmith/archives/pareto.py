"""The Pareto front: the best formulas found so far, at each size."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.language import Language
from lawsmith.expressions.terms import Algebra
from lawsmith.expressions.tree import skeleton
from lawsmith.model.candidate import Candidate, rank
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.model.posterior import Form, form_key

_KEPT = 3  # at each size: runners-up are rivals, and may win under another kind of noise
_SAME = 1e-5  # two formulas whose spreads agree so well are one function
_OVERFIT_BITS = 24.0  # a larger formula so far behind the best has only fitted the noise
_READABLE, _ERRORS_A_NODE = 40, 0.6  # nodes; bits for each one more, in square roots of the number of rows


class _Sized(Protocol):
    @property
    def size(self) -> int: ...


Sized = TypeVar("Sized", bound=_Sized)


class ParetoFront:
    def __init__(
        self, language: Language, likelihood: Likelihood, candidates: Iterable[Candidate] = ()
    ) -> None:
        self.language, self.likelihood = language, likelihood
        self._by_size: dict[int, list[Candidate]] = {}
        self.kept: list[Candidate] = []  # an earlier search's, to be listed unless they are beaten
        self._best: Candidate | None = None
        self.forms: list[Form] = []  # the posterior's, once the search is over
        for candidate in candidates:
            self.add(candidate)

    def __iter__(self) -> Iterator[Candidate]:
        for size in sorted(self._by_size):
            yield from self._by_size[size]

    def __bool__(self) -> bool:
        return bool(self._by_size)

    def rank(self, candidate: Candidate) -> tuple[float, float]:
        if candidate.tree.op == "const" and not candidate.exactness:
            candidate = candidate._replace(spread=max(candidate.spread, self.likelihood.constant_spread))
        exactness, length = rank(candidate, self.likelihood)
        if exactness and candidate.length(self.likelihood) > 0 and candidate.size > 1:  # exact by luck
            exactness, length = 0, candidate.length(self.likelihood)
        # A rough formula is an approximation, which on many rows any further term improves. Past a readable
        # size, a node must lower the loss by a good part of its sampling error.
        roughness = min(candidate.spread / self.likelihood.null_spread, 1.0)
        length += (
            _ERRORS_A_NODE
            * roughness
            * self.likelihood.effective_rows**0.5
            * max(candidate.size - _READABLE, 0)
        )
        return exactness, length

    def add(self, candidate: Candidate) -> None:
        if candidate.bits + candidate.spread == math.inf or not self.language.allows(candidate.tree):
            return
        rivals = sorted([*self._by_size.get(candidate.size, []), candidate], key=self.rank)
        forms = {(skeleton(rival.tree), rival.family): rival for rival in reversed(rivals)}
        ranked = sorted(forms.values(), key=self.rank)
        apart = [each for each in ranked[_KEPT:] if each.is_priced_apart]
        self._by_size[candidate.size] = ranked[:_KEPT] + apart
        self._best = None

    def keep(self, candidate: Candidate) -> None:
        self.add(candidate)
        self.kept += [candidate] * (candidate.spread < math.inf)

    def choose(self, forms: Iterable[Form]) -> None:
        """From now on the best is the first of these, and the others are its rivals."""
        self.forms = [form for form in forms if form.candidate.bits + form.candidate.spread < math.inf]
        chosen = [form.candidate for form in self.forms]
        others = [each for each in self if not any(_are_twins(each, other) for other in chosen)]
        self._by_size = {}
        for candidate in others + chosen:
            self.add(candidate)

    @property
    def best(self) -> Candidate:
        if self.forms:
            return self.forms[0].candidate
        if self._best is None:
            self._best = min((rivals[0] for _, rivals in sorted(self._by_size.items())), key=self.rank)
        return self._best

    def probability(self, candidate: Candidate) -> float:
        """Of its form. With no posterior, it is known only if the best is exact."""
        if not self.forms:
            return float(candidate is self.best) if self.best.exactness else math.nan
        return next((form.probability for form in self.forms if form.candidate is candidate), 0.0)

    def probability_of_guess(self, guess: Candidate, algebra: Algebra) -> float:
        """Its form may be listed in another writing."""
        if not self.forms:
            return float(guess.exactness >= self.best.exactness) if self.best.exactness else math.nan
        key = form_key(guess.tree, algebra)
        for form in self.forms:
            if _are_twins(form.candidate, guess) or form_key(form.candidate.tree, algebra) == key:
                return form.probability
        return 0.0

    @property
    def most_accurate(self) -> Candidate:
        return min(self, key=lambda candidate: candidate.spread)

    def pareto_optimal(self) -> list[Candidate]:
        """The leader at each size that is more accurate than all smaller ones, and the best in any case."""
        if not self:
            return []
        best = self.best
        limit = -math.inf if best.exactness else best.length(self.likelihood) + _OVERFIT_BITS
        leaders = [rivals[0] for rivals in self._by_size.values()]
        leaders = [
            formula
            for formula in leaders
            if formula.size <= best.size or formula.length(self.likelihood) <= limit
        ]
        return pareto_optimal([*leaders, best], best, lambda formula: formula.spread)

    def records(self) -> Floats:
        """By size, the least description length and the least spread at that size or below."""
        records = np.full((2, self.language.max_size + 1), np.inf)
        for size, rivals in self._by_size.items():
            records[:, size] = min(r.length(self.likelihood) for r in rivals), rivals[0].spread
        return np.minimum.accumulate(records, axis=1)


def pareto_optimal(formulas: Iterable[Sized], best: Sized, loss: Callable[[Sized], float]) -> list[Sized]:
    """Those that are more accurate than all smaller ones; and the best, which is among them, in any case."""
    steps: list[Sized] = []
    for formula in sorted(formulas, key=lambda formula: (formula.size, formula is not best, loss(formula))):
        if formula is best:
            steps = [*(step for step in steps if loss(step) > loss(best)), best]
        elif not steps or (formula.size > steps[-1].size and loss(formula) < loss(steps[-1])):
            steps.append(formula)
    return steps


def _are_twins(first: Candidate, second: Candidate) -> bool:
    return first.parameters == second.parameters and abs(first.spread / second.spread - 1) < _SAME
