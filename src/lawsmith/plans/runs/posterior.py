"""The forms that have been tried on all runs, and how probable each is."""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from lawsmith.engine.budget import Budget
from lawsmith.expressions.tree import constants, skeleton, without_labels
from lawsmith.model.calibration import Standing, count_alike, form_probabilities
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.model.likelihoods.gaussian import Gaussian, Noise
from lawsmith.model.likelihoods.poisson import Poisson
from lawsmith.model.noise import likelihood_of, may_hold_outlier, suggested_noises
from lawsmith.model.posterior import form_key
from lawsmith.model.runs.hypothesis import CLOSE, QUICK, Form, Hypothesis, Weigher
from lawsmith.model.runs.residuals import effective_rows
from lawsmith.model.runs.rows import Runs
from lawsmith.model.runs.starts import inherited
from lawsmith.model.runs.tempering import Tempering

_REFINED, _REFINED_BITS = 6, 12.0  # the best forms, as far as they are within so much of the first
_KEPT = 30  # forms, when the noise has changed
_PAID_FOR = 3  # of a search's best forms, that are weighed even if that search used up the budget
_STARTS = 8
_EXCESS = 4.0  # see `restarted`
_KNEES, _TAILS = (1.0, 0.1), 4.0  # of mixed noise, in median |y|; and Student's degrees of freedom
_DRIFT = 0.15  # in the log of the effective rows: less is not worth new fits
_SAME_CURVE = 0.3  # of the noise: two fits that are nearer, over all rows together, are one function


class RunPosterior:
    def __init__(self, runs: Runs, likelihood: Likelihood, budget: Budget) -> None:
        self.runs, self.likelihood, self.budget = runs, likelihood, budget
        self.weigher = Weigher(runs)
        self._chooses_noise = isinstance(likelihood, Gaussian)
        self._tried: dict[Hashable, Hypothesis | None] = {}
        self._refined: set[Hashable] = set()
        self._noise_read: set[Hashable] = set()

    @property
    def ranked(self) -> list[Hypothesis]:
        return sorted(filter(None, self._tried.values()), key=lambda each: each.bits)

    @property
    def closest(self) -> Hypothesis:
        """The one with the most evidence, whatever its price."""
        return min(self.ranked, key=lambda each: each.bits - each.prior_bits)

    def standings(self) -> list[tuple[Hypothesis, float]]:
        """With the bits by which forms are chosen, the best first."""
        standing = Tempering(self.runs, self.closest)
        return sorted(((each, standing(each)) for each in self.ranked), key=lambda pair: pair[1])

    def leaders(self, count: int, bits: float) -> list[Hypothesis]:
        """The likeliest as it is fitted; and so many of the best, if within so many bits of the first."""
        standings = self.standings()[:count]
        return [self.ranked[0], *(each for each, total in standings if total < standings[0][1] + bits)]

    def add(self, forms: Iterable[Form], parent: Hypothesis | None = None, excess: float = math.inf) -> None:
        """Constants like those of `parent` may start as its runs have them. See `restarted` for `excess`."""
        for place, form in enumerate(forms):
            if self.budget.left <= 0 and self.ranked and place >= _PAID_FOR:
                return
            old = self._tried.get(key := _key(form))
            if old and form.bits < old.form.bits and not (form.family and old.form.family):
                # It is a cheaper way to the same form.
                saving = old.form.bits - form.bits
                self._tried[key] = old._replace(
                    form=form._replace(tree=old.form.tree),
                    prior_bits=old.prior_bits - saving,
                    bits=old.bits - saving,
                )
            if key not in self._tried or excess < math.inf:
                self._keep(key, self.weighed(form, parent, excess))

    def weighed(
        self, form: Form, parent: Hypothesis | None = None, excess: float = math.inf
    ) -> Hypothesis | None:
        """Roughly, and without keeping it."""
        if not (typical := np.array([leaf.value for leaf in constants(form.tree)])).size:
            return None
        starts = [np.tile(typical, (self.runs.count, 1))]
        starts += [inherited(typical, parent.effects)] if parent else []
        return self.weigher.weigh(form, self.likelihood, starts, QUICK, excess)

    def adopt(self, hypotheses: Sequence[Hypothesis]) -> None:
        """From a sample of the rows, the best first. Each run starts as the most like it in the sample."""
        for old in hypotheses:
            if self.budget.left > 0 or not self.ranked:
                values = [old.effects.typical, *old.effects.values[:_STARTS]]
                starts = [np.tile(start, (self.runs.count, 1)) for start in values]
                self._keep(
                    _key(old.form), self.weigher.weigh(old.form, self.likelihood, starts, CLOSE, _EXCESS)
                )

    def narrowed(self, hypotheses: Sequence[Hypothesis]) -> "RunPosterior":
        narrow = copy(self)
        narrow._tried = {_key(each.form): each for each in hypotheses}
        return narrow

    def refine(self) -> None:
        """Fit the best forms with care, and read the noise that the best of all leaves."""
        while self.budget.left > 0 and (ranked := self.ranked):
            leaders = self.leaders(_REFINED, _REFINED_BITS)
            if _key(ranked[0].form) in self._refined - self._noise_read:
                self.read_noise(ranked[0])
            elif rough := next((each for each in leaders if _key(each.form) not in self._refined), None):
                self._refine(rough)
            else:
                return

    def forms(self) -> list[tuple[Hypothesis, float]]:
        """The most probable first, each in its most probable writing, with the probability of them all."""
        writings: dict[Hashable, list[Hypothesis]] = {}
        standing = Tempering(self.runs, self.closest)
        for each, _ in self.standings()[: 2 * _KEPT]:
            key = form_key(each.form.original or without_labels(each.form.tree), self.runs.data.space.algebra)
            twin = next((key for key, group in writings.items() if _are_twins(each, group[0])), key)
            writings.setdefault(twin, []).append(each)
        forms = sorted(writings.values(), key=lambda group: standing(group[0]))
        best, fitted = forms[0][0], len(forms[0][0].effects.between)
        bits = [standing(group[0]) for group in forms]
        is_only = self.runs.data.space.leaves_only(best.form.tree)
        alike = count_alike([group[0].bits - group[0].prior_bits for group in forms])
        lead = Standing(best.prior_bits, alike, fitted / (1 + bool(best.form.name)), is_only=is_only)
        shares = form_probabilities(bits, lead)
        return [(_best_written(group), share) for group, share in zip(forms, shares, strict=True)]

    def _keep(self, key: Hashable, hypothesis: Hypothesis | None) -> None:
        self.budget.work, self.weigher.work = self.budget.work + self.weigher.work, 0.0
        old = self._tried.setdefault(key, hypothesis)
        if hypothesis and (not old or hypothesis.bits < old.bits):
            self._tried[key] = hypothesis

    def _refine(self, rough: Hypothesis) -> None:
        key = _key(rough.form)
        self._refined.add(key)
        self._keep(key, self.weigher.reweigh(rough, CLOSE))
        self._keep(
            key, self.weigher.weigh(rough.form, self.likelihood, [rough.effects.values], CLOSE, _EXCESS)
        )
        best = None
        while best is not (best := self._tried[key]) and best and self.budget.left > 0:
            differs = best.effects.differs
            for other in self.weigher.sharings(best):
                self._keep(key, other)
            if (new := self._tried[key]) and np.array_equal(new.effects.differs, differs):
                return

    def read_noise(self, best: Hypothesis) -> None:
        key, old = _key(best.form), self.likelihood
        self._noise_read.add(key)
        for likelihood in self._kinds(best) if self._chooses_noise else ():
            self._keep(key, self.weigher.weigh(best.form, likelihood, [best.effects.values], CLOSE))
        best = self.ranked[0]
        self.likelihood, rows = best.likelihood, effective_rows(self.runs, self.closest)
        is_recounted = abs(math.log(rows / old.effective_rows)) > _DRIFT
        if is_recounted or kind_of(self.likelihood) != kind_of(old):
            kept = {_key(each.form): each for each in self.leaders(_KEPT, math.inf)}
            # Evidence on another number of rows cannot be compared. The other forms may be tried anew.
            self._tried = {} if is_recounted else dict(kept)
            self._refined &= kept.keys()
            if is_recounted:
                self.likelihood = self.likelihood.with_effective_rows(rows)
            for each in kept.values():
                self._keep(_key(each.form), self.weigher.reweigh(each, CLOSE, None, self.likelihood))

    def _kinds(self, best: Hypothesis) -> Iterator[Likelihood]:
        data, rows, current = self.runs.data, self.likelihood.effective_rows, best.likelihood
        knees = [math.inf]
        if data.sigma is None and data.y.all():
            knees += [0.0, *(knee * float(np.median(np.abs(data.y))) for knee in _KNEES)]
        noises = [*map(Noise, knees), *suggested_noises(data)]
        if isinstance(current, Gaussian) and data.count > 3 * best.freedom:
            noises.append(Noise(current.noise.knee, _TAILS))
        if may_hold_outlier(data, round(best.freedom)):
            noises += [Noise(knee, has_outlier=True) for knee in knees[:2]]
        kinds: list[Likelihood] = [likelihood_of(data, noise, best.prediction, rows) for noise in noises]
        if data.exposure is not None:
            kinds.append(replace(Poisson.of(data), is_tentative=True, effective_rows=rows))
        return (kind for kind in kinds if kind_of(kind) != kind_of(current))


def _key(form: Form) -> Hashable:
    return skeleton(form.tree)


def kind_of(likelihood: Likelihood) -> Hashable:
    return likelihood.noise if isinstance(likelihood, Gaussian) else type(likelihood).__name__


def _best_written(writings: Sequence[Hypothesis]) -> Hypothesis:
    """They differ in what the runs share, on which all runs have their say. The catalogue's has the names."""
    best = min(writings, key=lambda each: each.bits)
    alike = (each for each in writings if sorted(each.effects.differs) == sorted(best.effects.differs))
    return next((each for each in alike if each.form.family and _are_twins(each, best)), best)


def _are_twins(first: Hypothesis, second: Hypothesis) -> bool:
    gap = (first.prediction - second.prediction) * second.likelihood.precision
    return bool(np.linalg.norm(gap) < _SAME_CURVE * second.noise)
