"""The posterior over the forms of y = f(x), in which equal writings count once."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.catalogue.curves import SCALING_FORM
from lawsmith.expressions.cases import has_cases
from lawsmith.expressions.terms import Algebra, OutOfRange, is_fitted
from lawsmith.expressions.tree import Node, skeleton, variables
from lawsmith.model.alternatives import alternatives
from lawsmith.model.calibration import Standing, count_alike, form_probabilities
from lawsmith.model.candidate import Candidate
from lawsmith.model.data import Data
from lawsmith.model.design import is_untested, narrowness
from lawsmith.model.evidence import GROSS, Kernel, total_bits
from lawsmith.model.hypothesis import Hypothesis, is_line, weigh
from lawsmith.model.likelihoods.base import Likelihood, root_mean_square
from lawsmith.model.likelihoods.tally import Tally
from lawsmith.model.noise import plausible_likelihoods
from lawsmith.model.residuals import find_pattern, neighbours
from lawsmith.model.snapping import ODDS_BITS

_SAME_CURVE = 0.01  # of the noise: two fits that are nearer, over all rows together, are one function
_IDLE = 1.0  # of a typical residual: a constant that moves all the rows by less, together, does nothing
_EXPLORED, _NEAR = 4, 0.02  # the most probable forms, whose alternatives are tried; and their least odds
_PATTERN_ROWS = 300  # enough to show a gross misfit
_NEGLIGIBLE_BITS = 40.0  # behind the best
_SIMPLER_BITS = 4.0  # by which a form's price, with as much for each constant, is lower if it is simpler


class Form(NamedTuple):
    """Hypotheses that differ only in which numbers are exact. One of them stands for all."""

    hypothesis: Hypothesis
    probability: float

    @property
    def candidate(self) -> Candidate:
        return self.hypothesis.candidate

    def with_candidate(self, candidate: Candidate) -> "Form":
        return self._replace(hypothesis=self.hypothesis._replace(candidate=candidate))


class Posterior:
    def __init__(
        self, data: Data, likelihood: Likelihood, kernels: Sequence[Kernel], lacks_a_term: bool = False
    ) -> None:
        """`kernels` are the data's `misfit_kernels`, or none if a law may leave nothing but noise."""
        self.data, self.kernels, self._lacks_a_term = data, kernels, lacks_a_term
        self.likelihoods = plausible_likelihoods(data, likelihood)
        self._tried: dict[Hashable, Hypothesis | None] = {}
        self._weighed: dict[Hashable, Hypothesis | None] = {}

    def reuse(self, earlier: "Posterior") -> None:
        """Take over its work, if that was done on the same terms."""
        if earlier.likelihoods[0] is self.likelihoods[0] and len(earlier.kernels) == len(self.kernels):
            self._weighed = earlier._weighed

    @property
    def hypotheses(self) -> list[Hypothesis]:
        return [each for each in self._tried.values() if each]

    def keep_only(self, hypotheses: Iterable[Hypothesis]) -> None:
        self._tried = dict(enumerate(hypotheses))

    def add(self, candidates: Iterable[Candidate]) -> list[Hypothesis]:
        """Each is fitted anew, so only its tree, family and origin matter. Return those that are allowed."""
        weighed = {}
        for candidate in candidates:
            key = skeleton(candidate.tree), candidate.family
            if key not in self._tried and self.data.space.language.allows(candidate.tree):
                self._tried[key] = self._weigh(candidate)
            weighed[key] = self._tried.get(key)
        return [hypothesis for hypothesis in weighed.values() if hypothesis]

    def add_guesses(self, guesses: Mapping[Candidate, Node]) -> None:
        """One in cases keeps its usual price, or its jump would beat the same pieces joined."""
        for guess, typed in guesses.items():
            if (weighed := self.add([guess])) and not has_cases(guess.tree):
                self._tried[skeleton(guess.tree), None] = weighed[0].as_guess(len(guesses), typed)

    def _weigh(self, candidate: Candidate) -> Hypothesis | None:
        if (key := (candidate.tree, candidate.family)) not in self._weighed:
            hypothesis = weigh(self.data, candidate, self.likelihoods, self.kernels)
            # Values that span hundreds of decades can overflow the evidence.
            self._weighed[key] = None if hypothesis and math.isnan(hypothesis.bits) else hypothesis
        return self._weighed[key]

    def explore(self, trials: int) -> None:
        """Try the alternatives of the most probable forms, until none is new or `trials` are spent.

        The search had a rougher measure, and may have snapped a constant or dropped a term too soon.
        """
        limit, explored = len(self._tried) + trials, set[Node]()
        while len(self._tried) < limit:
            forms = self.forms()[:_EXPLORED]
            leaders = (form.hypothesis for form in forms if form.probability > _NEAR * forms[0].probability)
            if not (start := next((each for each in leaders if each.candidate.tree not in explored), None)):
                return
            explored.add(start.candidate.tree)
            for tree in alternatives(self.data, start.likelihood, start.candidate):
                if len(self._tried) < limit:
                    for other in self.add([start.candidate._replace(tree=tree, family=None)]):
                        self._tried[skeleton(tree), None] = other.as_case_of(start)

    def forms(self) -> list[Form]:
        """The most probable first. What their probabilities leave of 1 belongs to forms not found."""
        groups: dict[Hashable, list[Hypothesis]] = {}
        for hypothesis in self._distinct():
            groups.setdefault(form_key(hypothesis.candidate.tree, self.data.space.algebra), []).append(
                hypothesis
            )
        if not groups:
            return []
        members = sorted(groups.values(), key=lambda group: total_bits([each.bits for each in group]))
        bits = [total_bits([each.bits for each in group]) for group in members]
        alike = count_alike([total - group[0].prior_bits for total, group in zip(bits, members, strict=True)])
        shares = form_probabilities(bits, self.standing(members[0][0], alike))
        return [Form(self._to_show(group[0]), share) for group, share in zip(members, shares, strict=True)]

    def _to_show(self, best: Hypothesis) -> Hypothesis:
        """The same form with a coefficient fitted, where its exact value may well be a coincidence.

        To state a measured factor as 2/3 would hide its error, while to fit a true 2/3 loses little.
        """
        if not (exact := _exact_coefficients(best.candidate.tree)):
            return best
        key = partial(form_key, algebra=self.data.space.algebra)
        form, parameters = key(best.candidate.tree), best.candidate.parameters
        freer = (
            each
            for each in self.hypotheses
            if each.bits < best.bits + ODDS_BITS
            and each.candidate.parameters > parameters
            and _exact_coefficients(each.candidate.tree) < exact
            and key(each.candidate.tree) == form
        )
        return min(freer, key=lambda each: each.bits, default=best)

    def standing(self, best: Hypothesis, alike: float = 1.0) -> Standing:
        def price(each: Hypothesis) -> float:
            return each.prior_bits + _SIMPLER_BITS * each.candidate.parameters

        candidate = best.candidate
        simpler = (each.bits for each in self.hypotheses if price(each) < price(best) - _SIMPLER_BITS)
        # Plain noise about zero hides nothing, and a curve in one column shows where it rises above it.
        may_hide = len(self.data.X) > 1 and (bool(variables(candidate.tree)) or best.likelihood.is_robust)
        may_hide &= not isinstance(best.likelihood, Tally)  # whose noise shrinks with the mean
        return Standing(
            best.prior_bits,
            alike,
            candidate.parameters / (1 + bool(candidate.family)),
            best.misfit,
            lead=min(simpler, default=math.inf) - best.bits,
            hidden=max(self._lacks_a_term, may_hide * float(np.mean(np.abs(best.prediction) < best.noise))),
            narrowness=narrowness(self.data, candidate),
            is_doubtful=is_untested(self.data, best.likelihood, candidate) or self._misses_much(best),
            is_only=self.data.space.leaves_only(candidate.tree),
        )

    def _misses_much(self, hypothesis: Hypothesis) -> bool:
        """Whether it leaves a pattern too large for a slight misfit. The evidence takes that for noise."""
        likelihood, prediction = hypothesis.likelihood, hypothesis.prediction
        left = likelihood.spread(prediction) / likelihood.null_spread
        if left < GROSS or not (used := variables(hypothesis.candidate.tree)):
            return False
        X = self.data.X[used, :_PATTERN_ROWS]
        pattern = find_pattern(likelihood.errors(prediction)[:_PATTERN_ROWS], X, neighbours(X))
        return pattern.found and left**2 * pattern.strength > GROSS**2

    def _distinct(self) -> list[Hypothesis]:
        """The most probable writing of each function, best first. The catalogue's writing has the names."""
        ranked = sorted(self.hypotheses, key=lambda each: each.bits)
        kept, curves = list[Hypothesis](), np.empty((0, self.data.count))
        for hypothesis in ranked:
            if hypothesis.bits > ranked[0].bits + _NEGLIGIBLE_BITS:
                break
            distances = np.linalg.norm((curves - hypothesis.prediction) / hypothesis.noise, axis=1)
            if not len(twins := np.flatnonzero(distances < _SAME_CURVE)):
                if self._is_padded(hypothesis, kept, distances):
                    continue
                kept.append(hypothesis)
                curves = np.vstack([curves, hypothesis.prediction])
            elif _is_better_written(hypothesis, twin := kept[twins[0]], bool(self.data.space.shape)):
                kept[twins[0]] = hypothesis._replace(bits=twin.bits, prior_bits=twin.prior_bits)
        return kept

    def _is_padded(self, hypothesis: Hypothesis, likelier: list[Hypothesis], distances: Floats) -> bool:
        """Whether it is a likelier form with an idle constant, and so no rival (Occam's window).

        A line stays, since the error of a slope must allow for an offset.
        """
        residual = root_mean_square((self.data.y - hypothesis.prediction) / hypothesis.noise)
        near = (likelier[place].candidate for place in np.flatnonzero(distances < _IDLE * residual))
        candidate = hypothesis.candidate
        return not is_line(candidate) and any(other.parameters < candidate.parameters for other in near)


def _exact_coefficients(tree: Node) -> int:
    """How many exact numbers it has, other than 1 and exponents."""
    args = tree.args[:1] if tree.op == "pow" else tree.args
    return (tree.op == "num" and abs(tree.value) != 1) + sum(map(_exact_coefficients, args))


def _is_better_written(hypothesis: Hypothesis, twin: Hypothesis, may_be_pinned: bool) -> bool:
    """A constant that a shape has pinned to nothing is better left out."""
    if (saved := twin.candidate.parameters - hypothesis.candidate.parameters) != 0:
        return may_be_pinned and saved > 0

    def merit(each: Hypothesis) -> tuple[bool, bool, bool, float]:
        """The user's guess is best, then a named curve, a scaling form, and the shortest formula."""
        family = each.candidate.family
        is_named = family is not None and family.name != SCALING_FORM
        return each.is_guess, is_named, bool(family), 0.0 if family else -each.candidate.bits

    return merit(hypothesis) > merit(twin)


def form_key(tree: Node, algebra: Algebra) -> Hashable:
    """What is left without the coefficients. Exponents that are not whole count as alike."""
    try:
        terms = algebra.terms(tree)
    except OutOfRange:
        return skeleton(tree)

    def factor(base: Node, exponent: float) -> Hashable:
        power = (
            exponent if exponent.is_integer() and not is_fitted(exponent) else math.copysign(0.5, exponent)
        )
        if base.op in ("add", "sub"):
            return form_key(base, algebra), power
        return base.op, base.value, *(form_key(arg, algebra) for arg in base.args), power

    return frozenset(
        frozenset(factor(base, exponent) for base, exponent in factors if variables(base))
        for factors in terms
    )
