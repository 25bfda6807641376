"""A form for all runs as a hypothesis: which constants differ, under which noise, and its evidence."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Mask
from lawsmith.catalogue.curves import CONSTANT
from lawsmith.catalogue.family import Family
from lawsmith.expressions.tree import Node, variables
from lawsmith.kernels.program import Rows
from lawsmith.model.candidate import danger_bits
from lawsmith.model.data import Data
from lawsmith.model.evidence import WIDTH, evidence
from lawsmith.model.hypothesis import rounding_noise
from lawsmith.model.length import PRECISION
from lawsmith.model.likelihoods.base import SEARCH_CARE, Likelihood, root_mean_square
from lawsmith.model.likelihoods.gaussian import Gaussian
from lawsmith.model.likelihoods.poisson import Poisson
from lawsmith.model.likelihoods.tally import Tally
from lawsmith.model.noise import likelihood_of, noise_bits
from lawsmith.model.runs.breaks import jump_curvatures, jumps_of, with_jumps_placed
from lawsmith.model.runs.fit import Arrow, Effects, fit_runs, lines_of
from lawsmith.model.runs.prior import CONSTANT_BITS, family_price
from lawsmith.model.runs.rows import Curve, Runs
from lawsmith.model.runs.starts import loosely_fitted, restarted, with_values
from lawsmith.model.runs.variances import (
    FINEST,
    Variances,
    correlation_bits,
    differing_bits,
    whitened,
    with_correlations,
)
from lawsmith.model.snapping import exponents_among_constants

_NO_LAW_BITS = CONSTANT.bits + CONSTANT_BITS  # priced like any other form, or a plain slope would lose to it
_GAUSSIAN_ENTROPY = math.log2(2 * math.pi * math.e) / 2
_SMALL_BITS = 6.5
_SHORT_PASSES = 2  # more for short runs, whose constants and variances depend much on each other
_CLEAN = 10 * FINEST
_SHAPED_RUNS = 30
_WEIGHING_WORK = 3.5e-3


class Form(NamedTuple):
    tree: Node  # with typical constants
    bits: float  # its price
    family: Family | None = None  # if the tree is written as the family writes it
    source: Family | None = None  # the family, however the tree is written
    origin: str = ""
    original: Node | None = None  # the form that this is another writing of

    @property
    def name(self) -> str | None:
        return self.source.name if self.source else None


class Care(NamedTuple):
    passes: int  # each estimates the variances, then fits the constants
    iterations: int
    tolerance: float


QUICK, CLOSE, FINAL = Care(1, 8, 1e-3), Care(2, 15, 1e-4), Care(4, 40, 1e-12)


class Hypothesis(NamedTuple):
    form: Form
    effects: Effects
    likelihood: Likelihood
    prediction: Floats
    noise: float  # of the weighted residuals
    prior_bits: float
    bits: float  # prior and evidence together
    freedom: float  # the effective number of constants, over all runs


class Weigher:
    """Fits and weighs forms on one set of runs, and counts the work."""

    def __init__(self, runs: Runs) -> None:
        self.runs, self.work = runs, 0.0

    def weigh(
        self, form: Form, likelihood: Likelihood, starts: list[Floats], care: Care, excess: float = math.inf
    ) -> Hypothesis | None:
        """From each run's best start. See `restarted` for `excess`. None if it is undefined on a row."""
        curve, data = Curve(self.runs, form.tree), self.runs.data
        # The noise is yet to follow this form, but an outlier stays one.
        if isinstance(likelihood, Gaussian) and likelihood.outlier is None:
            likelihood = likelihood_of(data, likelihood.noise, data.y, likelihood.effective_rows)
        rows = curve.extended(starts[0]).rows.weighted(likelihood.precision)
        loose = loosely_fitted(curve, rows, starts)
        if excess < math.inf:
            values = loose[0].values if loose else starts[0]
            better = restarted(curve, rows, form.tree, form.family, values, excess)
            loose = loose if np.array_equal(better, values) else loosely_fitted(curve, rows, [better])
        if not loose:
            self.work += curve.work
            return None
        return self._settled(curve, form, likelihood, *loose, care, None)

    def reweigh(
        self, old: Hypothesis, care: Care, differs: Mask | None = None, likelihood: Likelihood | None = None
    ) -> Hypothesis | None:
        """From an earlier fit. Without `differs`, the constants that differ are chosen anew."""
        curve = Curve(self.runs, old.form.tree)
        return self._settled(
            curve, old.form, likelihood or old.likelihood, old.effects, old.noise, care, differs
        )

    def sharings(self, hypothesis: Hypothesis) -> list[Hypothesis]:
        """The same form with one constant more shared or freed, or one in the place of another."""
        found = (self.reweigh(hypothesis, CLOSE, each) for each in _near(hypothesis.effects.differs))
        return list(filter(None, found))

    def tightened(self, hypothesis: Hypothesis) -> Hypothesis:
        """Where the rows have less noise than `Variances` can tell, no run is drawn towards the others."""
        curve, effects, likelihood = (
            Curve(self.runs, hypothesis.form.tree),
            hypothesis.effects,
            hypothesis.likelihood,
        )
        if likelihood.spread(hypothesis.prediction) > _CLEAN or hypothesis.freedom > self.runs.data.count - 2:
            return hypothesis
        rows = _working_rows(curve, likelihood, effects)[0]
        effects = fit_runs(curve, rows, effects, PRECISION, FINAL.iterations, FINAL.tolerance)
        form = hypothesis.form._replace(tree=with_values(hypothesis.form.tree, effects.typical))
        prediction = _working_rows(curve, likelihood, effects)[1]
        return hypothesis._replace(form=form, effects=effects, prediction=prediction)

    def linearised(self, hypothesis: Hypothesis, noise: float) -> tuple[Floats, Arrow]:
        """Its `lines_of`, and its normal equations."""
        curve, effects = Curve(self.runs, hypothesis.form.tree), hypothesis.effects
        lines = lines_of(curve, _working_rows(curve, hypothesis.likelihood, effects)[0], effects)
        products = self.runs.products(lines)
        if jumps := jumps_of(hypothesis.form.tree):
            curvatures = jump_curvatures(curve, hypothesis.likelihood, effects.values, jumps, noise)
            products[0, jumps, jumps] = curvatures * np.square(effects.stretch[0, jumps])
        return lines, Arrow(products, effects.differs, effects.penalty(noise))

    def _settled(
        self,
        curve: Curve,
        form: Form,
        likelihood: Likelihood,
        effects: Effects,
        noise: float,
        care: Care,
        differs: Mask | None,
    ) -> Hypothesis | None:
        jumps = jumps_of(form.tree)
        try:
            for _ in range(care.passes + _SHORT_PASSES * self.runs.are_short(curve.parameters)):
                likelihood = _following(curve, likelihood, effects)
                if jumps:
                    effects = effects._replace(
                        values=with_jumps_placed(curve, likelihood, effects.values, jumps)
                    )
                rows = _working_rows(curve, likelihood, effects)[0]
                lines = lines_of(curve, rows, effects)
                if not np.isfinite(lines).all():
                    return None
                variances = Variances(self.runs, lines, effects, noise, likelihood.effective_rows)
                if differs is None:
                    variances.choose()
                else:
                    variances.estimate(differs)
                curve.work += variances.work
                effects, noise = effects.with_between(variances.between), variances.noise
                effects = fit_runs(curve, rows, effects, noise, care.iterations, care.tolerance)
            found = self._weighed(curve, form, _following(curve, likelihood, effects), effects, noise)
            if not (found and (linked := _correlated(curve, rows, effects, noise, care))):
                return found
            other = self._weighed(curve, form, _following(curve, likelihood, linked), linked, noise)
            return other if other and other.bits < found.bits else found
        except np.linalg.LinAlgError:  # constants that have run away
            return None
        finally:
            self.work += curve.work + _WEIGHING_WORK

    def _weighed(
        self, curve: Curve, form: Form, likelihood: Likelihood, effects: Effects, noise: float
    ) -> Hypothesis | None:
        runs, data, differs = self.runs, self.runs.data, effects.differs
        rows, prediction = _working_rows(curve, likelihood, effects)
        lines, counted = lines_of(curve, rows, effects), likelihood.effective_rows
        if not (np.isfinite(lines).all() and np.isfinite(effects.between).all() and 0 < noise < math.inf):
            return None
        arrow = Arrow(runs.products(lines), differs, effects.penalty(noise))
        freedom = float(np.einsum("gij,gij->", arrow.covariances(), runs.products(lines[:-1])))
        freedom = min(max(freedom, 0.0), data.count - 1.0)
        share, size = counted / data.count, max(root_mean_square(lines[-1]), FINEST)
        white, bits = whitened(runs, lines, effects, noise)
        sizes = np.hypot(effects.typical, np.sqrt(effects.between.diagonal()))
        widths = np.where(exponents_among_constants(form.tree), sizes.clip(min=1), WIDTH * sizes)
        widths = np.where(effects.keeps_sign, widths / sizes, widths)
        bits += evidence(
            _held(white),
            white[:-1] * widths[:, None],
            null_spread=likelihood.null_spread,
            floor=max(float(np.median(rounding_noise(data) * rows.weight[: data.count])), FINEST),
            known=1 / likelihood.unit if data.sigma is not None and likelihood.takes_bars_as_stated else None,
            share=share,
            small_bits=_SMALL_BITS,
        ).bits
        bits += _surprise(data, likelihood, prediction, round(freedom)) - counted * math.log2(size)
        bits += counted * math.log2(max(size / noise, 1.0))  # a fit that fell short of its linearised optimum
        bits += differing_bits(runs.count) * differs.sum()
        bits += correlation_bits(runs.count) * np.count_nonzero(np.triu(effects.between, 1))
        form = form._replace(tree=with_values(form.tree, effects.typical))
        if form.family:
            form = form._replace(bits=family_price(data, form.family, form.tree))
        prior = _prior_bits(curve, form, rows, effects, prediction)
        prior += likelihood.form_bits(form.tree, form.source)
        if not abs(prior + bits) < math.inf or not _obeys_shape(data, form.tree, effects):
            return None
        return Hypothesis(form, effects, likelihood, prediction, noise, prior, prior + bits, freedom)


def _held(lines: Floats) -> Floats:
    """The residuals at their full size, but with nothing that moving the constants could take up.

    A shared factor that multiplies the runs' deviations could take up all of those, to first order. That
    it would also widen their spread is an effect of second order, which Laplace's method would miss.
    """
    slopes = lines[:-1].T / np.linalg.norm(lines[:-1], axis=1).clip(min=1e-150)
    rest = lines[-1] - slopes @ np.linalg.lstsq(slopes, lines[-1], rcond=None)[0]
    return rest * np.linalg.norm(lines[-1]) / (np.linalg.norm(rest) or 1.0)


def _obeys_shape(data: Data, tree: Node, effects: Effects) -> bool:
    """In the typical run and in each other; of many, in those where a constant is least or greatest."""
    if not (shape := data.space.shape):
        return True
    values = effects.values
    if len(values) > _SHAPED_RUNS:
        values = values[np.union1d(values.argmin(axis=0), values.argmax(axis=0))]
    return all(shape(with_values(tree, each)) for each in (effects.typical, *values))


def _correlated(curve: Curve, rows: Rows, effects: Effects, noise: float, care: Care) -> Effects | None:
    """With correlations among the differing constants, by expectation–maximisation; None if they are weak."""
    runs, differs = curve.runs, effects.differs
    pairs = math.comb(int(differs.sum()), 2)
    for _ in range(1 + care.passes if pairs else 0):
        arrow = Arrow(runs.products(lines_of(curve, rows, effects)), differs, effects.penalty(noise))
        between, gain = with_correlations(effects, arrow, noise)
        if not gain > pairs * correlation_bits(runs.count) / 2:
            return None
        effects = fit_runs(
            curve, rows, effects._replace(between=between), noise, care.iterations, care.tolerance
        )
    return effects if pairs else None


def _near(differs: Mask) -> Iterator[Mask]:
    flips = np.eye(len(differs), dtype=bool)
    yield from (differs ^ flip for flip in flips)
    yield from (differs ^ first ^ second for first, second in product(flips[differs], flips[~differs]))


def _following(curve: Curve, likelihood: Likelihood, effects: Effects) -> Likelihood:
    """With the noise's size, where that follows the prediction, following this one."""
    data = curve.runs.data
    if not isinstance(likelihood, Gaussian):
        fitted = np.where(effects.differs, curve.runs.count, 1).sum()
        return likelihood.anchored(curve.extended(effects.values), curve.program, int(fitted))
    if not likelihood.noise.follows_formula:
        return likelihood
    return likelihood_of(data, likelihood.noise, curve.predict(effects.values), likelihood.effective_rows)


def _working_rows(curve: Curve, likelihood: Likelihood, effects: Effects) -> tuple[Rows, Floats]:
    """The least-squares problem near these constants, and their prediction."""
    extended = curve.extended(effects.values)
    there, prediction = likelihood.about(extended, curve.program)
    return there.linearise(extended, prediction, SEARCH_CARE), prediction


def _surprise(data: Data, likelihood: Likelihood, prediction: Floats, parameters: int) -> float:
    """Any likelihood is least squares near its optimum, but for the height of that optimum, which is this."""
    rows, spread = likelihood.effective_rows, max(likelihood.spread(prediction, parameters), FINEST)
    if isinstance(likelihood, Poisson) and likelihood.is_whole and spread < math.inf:
        return rows * (likelihood.surprise(prediction) / data.count - _GAUSSIAN_ENTROPY)
    if isinstance(likelihood, Tally):
        return likelihood.length(0, 0, spread)
    bits = rows * math.log2(spread * likelihood.unit * likelihood.typical_scale)
    return bits + (noise_bits(data, likelihood.noise) if isinstance(likelihood, Gaussian) else 0.0)


def _prior_bits(curve: Curve, form: Form, rows: Rows, effects: Effects, prediction: Floats) -> float:
    data = curve.runs.data
    if not variables(form.tree):
        return _NO_LAW_BITS
    if data.space.has_template:
        return form.bits
    slopes, extended = curve.linearise(rows, effects.values)[1], curve.extended(effects.values)
    stretches = slopes * extended.X
    changes = np.vstack([stretches[: curve.columns], -prediction * rows.weight[: data.count]])
    # A change of unit may multiply a constant, or add to it.
    absorbed = np.vstack([slopes[curve.columns :], stretches[curve.columns :][effects.differs]])
    coincidence = data.space.prior.coincidence_bits(changes, absorbed)
    return form.bits + coincidence + danger_bits(extended, curve.tree)
