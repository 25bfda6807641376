"""One formula as a hypothesis: fitted under the noise that suits it, with its prior and evidence."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, finite_or_zero
from lawsmith.catalogue.curves import CONSTANT, LINE
from lawsmith.catalogue.family import Family
from lawsmith.catalogue.recognition import recognise
from lawsmith.expressions.cases import cases_of
from lawsmith.expressions.numbers import number_bits
from lawsmith.expressions.tree import Node, constants, postorder, variables
from lawsmith.kernels.evaluate import trace
from lawsmith.kernels.program import Program
from lawsmith.model.breaks import break_bits, breaks_of, has_switch, rows_at_limits, rows_of_cases
from lawsmith.model.candidate import Candidate, danger_bits, remeasure
from lawsmith.model.curve_prior import curve_bits
from lawsmith.model.data import Data
from lawsmith.model.evidence import MISFIT_BITS, VALUE_BITS, WIDTH, Kernel, evidence, occam_bits
from lawsmith.model.fit import CLOSE, refit
from lawsmith.model.length import PRECISION
from lawsmith.model.likelihoods.base import SEARCH_CARE, Likelihood, root_mean_square
from lawsmith.model.likelihoods.gaussian import Gaussian
from lawsmith.model.likelihoods.tally import Tally
from lawsmith.model.noise import for_wild_rows, likelihood_of, noise_bits
from lawsmith.model.snapping import exponents_among_constants

_NO_LAW_BITS = -2.0  # the prior of a constant
_BREAK_BITS, _GUESS_BITS = 6.0, 6.0
_WHOLE_BITS, _NEAR_WHOLE = -4.0, 0.85
_LOST_BITS = 3.0  # to say that a term is absent, that a factor is 1, or that two constants are equal
_SMALL_BITS, _ZERO_ERROR_BITS = 6.5, 2.0  # for a term that barely shows; and for an instrument's zero error
# More for a misfit: in no catalogue, and for each bit past that length; for each constant past two.
_FREE_MISFIT_BITS, _LONG_BITS, _FLEXIBLE_MISFIT_BITS = 4.0, 25.0, 2.0
_FINEST_STEP = 1e-3  # of the noise: further digits make equal readings no more of a surprise
_SLIGHT_BACKGROUND = (1e-3, 0.15)  # of the target's range; a smaller offset is more often a law's misfit
_EXPONENT_WIDTH = 1.0  # of a small exponent's prior


class Hypothesis(NamedTuple):
    candidate: Candidate
    likelihood: Likelihood
    prediction: Floats
    form_bits: float  # the prior, less what coincidences and poles cost
    prior_bits: float
    bits: float  # prior and evidence together
    misfit: float  # the probability that it leaves more than noise
    noise: Floats  # each row's standard deviation, without the misfit
    other_noises: tuple[tuple[Likelihood, float], ...]  # the likelihoods that lost, each with its odds
    is_guess: bool = False  # the user's

    def as_case_of(self, general: "Hypothesis") -> "Hypothesis":
        """A form that has lost some of another's constants costs at most a few bits more for each.

        So sin(x) is no dearer for being written in the free grammar, when a sine wave is a common curve.
        A constant that has become an exact number is not lost in this sense. Nor is a lone one that has
        become a coincidence, as a sigmoid's width would if it happened to be near 1.
        """
        lost = general.candidate.parameters - self.candidate.parameters
        saving = self.form_bits - (general.form_bits + _LOST_BITS * lost)
        oddness = (self.prior_bits - self.form_bits) - (general.prior_bits - general.form_bits)
        is_odder = round(oddness) > _LOST_BITS * (lost > 1)
        if (
            lost <= 0
            or saving <= 0
            or is_odder
            or _numbers(self.candidate.tree) - _numbers(general.candidate.tree)
        ):
            return self
        return self._cheaper(saving)

    def as_guess(self, count: int, typed: Node) -> "Hypothesis":
        """The user's `count` guesses are together as likely as a common curve.

        Exact numbers that were `typed` keep their price, since they may have been read off these very rows.
        """
        numbers = sum(number_bits(value) for value in _numbers(typed) if value != 1)
        saving = max(self.prior_bits - (_GUESS_BITS + math.log2(count) + numbers), 0.0)
        return self._cheaper(saving)._replace(is_guess=True)

    def _cheaper(self, saving: float) -> "Hypothesis":
        return self._replace(
            form_bits=self.form_bits - saving, prior_bits=self.prior_bits - saving, bits=self.bits - saving
        )


def _numbers(tree: Node) -> Counter[float]:
    return Counter(node.value for node in postorder(tree) if node.op == "num")


class _Fit(NamedTuple):
    bits: float  # of the evidence
    misfit: float
    noise: Floats
    likelihood: Likelihood
    program: Program
    prediction: Floats


def weigh(
    data: Data, candidate: Candidate, likelihoods: Sequence[Likelihood], kernels: Sequence[Kernel]
) -> Hypothesis | None:
    """Under the best of the likelihoods. None if the formula is undefined on a row, or may not be offered."""
    space, program = data.space, data.space.encode(candidate.tree)
    fitted = partial(_fitted, data, candidate, kernels, _misfit_bits(data, candidate))
    fits = [fit for each in likelihoods if (fit := fitted(each, program))]
    if not fits:
        return None
    fit = min(fits, key=lambda each: each.bits)
    parameters = len(constants(candidate.tree))
    for robust, start in for_wild_rows(data, fit.likelihood, fit.program, fit.prediction, parameters):
        fits += filter(None, [fitted(robust, start)])
    fit, *others = sorted(fits, key=lambda each: each.bits)
    candidate = remeasure(data, fit.likelihood, candidate._replace(tree=space.decode(fit.program)), None)
    if candidate.bits == math.inf:
        return None
    tree, form, prior = candidate.tree, _NO_LAW_BITS, _NO_LAW_BITS
    if variables(tree) or (fit.prediction.any() and not constants(tree)):  # an exact number is a claim too
        form = form_prior(data, tree, candidate.family) + fit.likelihood.form_bits(tree, candidate.family)
        form += _WHOLE_BITS * _tends_to_whole(data, candidate.family, fit.likelihood)
        prior = form + _surcharge(data, candidate, fit)
    lost = tuple((each.likelihood, 2 ** (fit.bits - each.bits)) for each in others)
    bits = prior + fit.bits - _limit_bits(data, tree, fit)
    return Hypothesis(
        candidate, fit.likelihood, fit.prediction, form, prior, bits, fit.misfit, fit.noise, lost
    )


def _tends_to_whole(data: Data, family: Family | None, likelihood: Likelihood) -> bool:
    """Whether a share nears the whole, and this curve has that for its height. See also `Binomial`."""
    is_near = data.y.max() > _NEAR_WHOLE * data.space.whole > 0
    return bool(is_near and family and family.has_exact_height and not isinstance(likelihood, Tally))


def _limit_bits(data: Data, tree: Node, fit: _Fit) -> float:
    """What a formula gains by rows at a limit. They are certain, where noise would seldom make them equal.

    Counts and shares are often equal at the ends of their range, with no limit.
    """
    rows = rows_at_limits(data, tree, fit.prediction)
    if data.space.whole:
        rows = rows[data.y[rows] % data.space.whole > 0]
    if isinstance(fit.likelihood, Tally) or not len(rows):
        return 0.0
    noise = float(np.median(fit.noise[rows]))
    step = max(float(np.median(rounding_noise(data))), _FINEST_STEP * float(np.median(fit.noise)))
    certain = len(rows) - np.count_nonzero(np.unique(data.y[rows]))  # one row tells a limit, unless it is 0
    return certain * max(math.log2(noise / step), 0.0)


def _surcharge(data: Data, candidate: Candidate, fit: _Fit) -> float:
    """The rest of the prior: for coincidences, and for poles."""
    prior, tree = data.space.prior, candidate.tree
    traced = trace(fit.program, data.rows.weighted(fit.likelihood.precision))
    stretches = traced.gradient(len(data.X))[:, : data.count] * data.X
    stretches = _finite(np.vstack([stretches, -fit.prediction * fit.likelihood.precision]))
    bits = prior.coincidence_bits(stretches, _finite(traced.jacobian()[:, : data.count]))
    return bits + prior.known_number_bits(tree) + (0.0 if candidate.exactness else danger_bits(data, tree))


def form_prior(data: Data, tree: Node, family: Family | None) -> float:
    """A mixture of the catalogue and the free grammar; each part's share is in its prices."""
    bits = curve_bits(data.space, data.X, family, tree) if family else _form_bits(data, tree)
    return bits + data.space.prior.oddity_bits(tree) + break_bits(data, tree)


def is_line(candidate: Candidate) -> bool:
    return candidate.family is not None and [part.curve for part in candidate.family.parts] == [LINE]


def _may_have_zero_error(data: Data, candidate: Candidate) -> bool:
    """Whether it is a line, a power of a shifted column, or a common curve on a slight background."""
    if not (family := candidate.family):
        return False
    if is_line(candidate) or family.constants == ("A", "x_0"):
        return True
    offsets = (values["y0"] for values in family.values_in(candidate.tree) if "y0" in values)
    least, most = np.multiply(_SLIGHT_BACKGROUND, np.ptp(data.y))
    return len(family.curves) == 1 and bool(least < abs(next(offsets, math.inf)) < most)


def _form_bits(data: Data, tree: Node) -> float:
    """Each piece of a law in cases has the price that it would have alone."""
    prior, (tests, pieces) = data.space.prior, cases_of(tree)
    if not tests or data.space.has_template:
        return prior.form_bits(tree)
    bits = _BREAK_BITS * len(tests) + prior.structure_bits(tests[0].args[0])
    for piece, rows in zip(pieces, rows_of_cases(data, tree), strict=True):
        fitted = recognise(piece, data.X[:, rows]) if variables(piece) else None
        known = math.inf if variables(piece) else CONSTANT.bits
        if fitted:  # where the piece has an exact number, that costs as a constant of the family would
            known = fitted.family.bits + VALUE_BITS * (len(fitted.family.slots) - len(constants(piece)))
        bits += min(prior.form_bits(piece), known)
    return bits


def _fitted(
    data: Data,
    candidate: Candidate,
    kernels: Sequence[Kernel],
    misfit_bits: float,
    likelihood: Likelihood,
    program: Program,
) -> _Fit | None:
    exponents, family = np.array(exponents_among_constants(candidate.tree), bool), candidate.family
    program, prediction = refit(data, likelihood, program, CLOSE)
    if not np.isfinite(prediction).all():
        return None
    bits = 0.0
    if isinstance(likelihood, Gaussian):
        noise, rows = likelihood.noise, likelihood.effective_rows
        if noise.follows_formula:  # this one, and no other
            program, prediction = refit(data, likelihood_of(data, noise, prediction, rows), program, CLOSE)
            likelihood = likelihood_of(data, noise, prediction, rows)
        bits = noise_bits(data, noise) + rows * np.log2(likelihood.unit * likelihood.typical_scale)
    there, prediction = likelihood.about(data, program)
    if (
        isinstance(likelihood, Tally) and likelihood.may_misfit
    ):  # at one variance, as the misfit's model needs
        there = Likelihood(data.y, likelihood.weight, likelihood.scale, likelihood.effective_rows)
    spread = likelihood.comparable(there).spread(prediction, len(exponents))
    linear = there.linearise(data, prediction, SEARCH_CARE)
    traced, weights = trace(program, linear), linear.weight[: data.count]
    residuals = (linear.y - traced.values[-1])[: data.count] * weights
    if not (size := max(root_mean_square(residuals), PRECISION)) + spread + bits < math.inf:
        return None
    values = np.abs([leaf.value for leaf in constants(data.space.decode(program))])
    widths = np.where(exponents, np.maximum(values, _EXPONENT_WIDTH), WIDTH * values)
    jacobian = _finite(traced.jacobian()[:, : data.count] * widths[:, None])
    if has_switch(program):
        # A break's place has no slope, yet it is no idle constant: the pieces set it, or its gap is paid for.
        places = [each.place for each in breaks_of(candidate.tree) if not jacobian[each.place].any()]
        jacobian = np.delete(jacobian, places, axis=0)
    small_bits = _ZERO_ERROR_BITS if _may_have_zero_error(data, candidate) else _SMALL_BITS
    if isinstance(likelihood, Tally) and not likelihood.may_misfit:
        level = likelihood.level(prediction, 0) * math.sqrt(data.count / likelihood.effective_rows)
        variation = likelihood.effective_rows * likelihood.loss(likelihood.mean) / likelihood.dispersion
        occam = occam_bits(jacobian / level, math.sqrt(variation), small_bits)
        return _Fit(
            likelihood.length(0, 0, spread) + occam, 0.0, level / weights, likelihood, program, prediction
        )
    has_bars = data.sigma is not None and likelihood.takes_bars_as_stated
    found = evidence(
        residuals,
        jacobian,
        kernels,
        null_spread=likelihood.null_spread / math.sqrt(family.summands if family else 1),
        signal=_signal(prediction, likelihood.precision),
        floor=max(rounding_floor(data, weights), PRECISION),
        known=1 / likelihood.unit if has_bars else None,
        share=likelihood.effective_rows / data.count,
        misfit_bits=misfit_bits,
        small_bits=small_bits,
    )
    # Any other likelihood is least squares near its optimum, but for the height of that optimum.
    bits += likelihood.length(0, 0, spread) - likelihood.effective_rows * math.log2(
        size / likelihood.null_spread
    )
    return _Fit(bits + found.bits, found.misfit, found.noise / weights, likelihood, program, prediction)


def misfit_price(parameters: int, free_bits: float | None) -> float:
    """A short law may be slightly wrong. A long or flexible formula that is still wrong is an imitation.

    `free_bits` is the price of a form that is in no catalogue.
    """
    bits = MISFIT_BITS + _FLEXIBLE_MISFIT_BITS * max(parameters - 2, 0)
    return bits if free_bits is None else bits + _FREE_MISFIT_BITS + max(free_bits - _LONG_BITS, 0)


def _misfit_bits(data: Data, candidate: Candidate) -> float:
    if data.space.has_template:
        return MISFIT_BITS
    tree = candidate.tree
    return misfit_price(len(constants(tree)), None if candidate.family else data.space.prior.form_bits(tree))


def _signal(prediction: Floats, precision: Floats) -> float:
    """The formula's spread on the scale where the noise is even: for relative noise, its logarithm's."""
    order = np.argsort(prediction)
    values, weights = prediction[order], np.broadcast_to(precision, prediction.shape)[order]
    levels = np.cumsum(np.diff(values, prepend=values[0]) * np.sqrt(weights * np.roll(weights, 1)))
    return root_mean_square(levels - levels.mean())


def rounding_noise(data: Data) -> Floats:
    """The standard deviation that the target's last digit alone gives each of the leading rows."""
    return np.zeros(1) if data.steps is None else data.steps[-1] / math.sqrt(12)


def rounding_floor(data: Data, weights: Floats) -> float:
    """Its typical size among weighted residuals."""
    return float(np.median((noise := rounding_noise(data)) * weights[: len(noise)]))


def _finite(lines: Floats) -> Floats:
    return finite_or_zero(lines).clip(-1e100, 1e100)
