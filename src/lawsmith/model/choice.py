"""Which likelihood a search goes on with, once it has formulas whose residuals can be read."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.tree import constants
from lawsmith.kernels.evaluate import trace
from lawsmith.kernels.program import Program
from lawsmith.model.candidate import Candidate
from lawsmith.model.data import Data
from lawsmith.model.fit import CLOSE, QUICK, refit
from lawsmith.model.length import PRECISION
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.model.likelihoods.gaussian import Gaussian
from lawsmith.model.likelihoods.input_errors import InputErrors
from lawsmith.model.likelihoods.poisson import Poisson
from lawsmith.model.likelihoods.tally import Tally
from lawsmith.model.outliers import robust_scale

# Most whole numbers are not counts, but those that happen to scatter as counts do probably are.
_COUNT_BITS, _SCATTERED_COUNT_BITS = -3.0, 2.0
_NAMED_COUNT_BITS = 5.0  # for a target that is named as a count
_COUNT_NAME = re.compile(r"(?i)(.*[_ ])?(counts?|events|cases|colonies)|(n|num|number)([_ ].*)?")
_DIGIT_BITS = 2.0  # for each digit of a typical value: the larger a reading, the likelier it is written whole
_WIDTHS = 7.0  # the logarithm of the range of widths that continuous noise might have
_WIDE_EXTRA = 0.3  # a scatter in proportion to the mean
_OVERDISPERSED = 100.0  # times Poisson's variance
_FINER = 4.0  # times: residuals so much smaller than Poisson's are not worth the comparison


def likeliest(
    data: Data, current: Likelihood, candidates: Sequence[Candidate], read_noise: Callable[[Data], Gaussian]
) -> Likelihood:
    """The best candidate comes first. `read_noise` chooses among the kinds of continuous noise."""
    best, parameters = data.space.encode(candidates[0].tree), candidates[0].parameters
    if isinstance(current, InputErrors):
        current = current.anchored(data, best, parameters)
        if current.is_tentative:
            # Which input or target is at fault in a wild row is unknown, so heavy tails deal with it.
            noise = read_noise(replace(data, sigma=np.asarray(current.scale))).noise
            current = replace(current, tails=1.0 if noise.has_outlier else noise.tails)
        return settled(data, current, candidates[0])
    if not (isinstance(current, Gaussian) or (isinstance(current, Poisson) and current.is_tentative)):
        return current.anchored(data, best, parameters)
    continuous = read_noise(data)
    return continuous if data.exposure is None else _or_counts(data, continuous, candidates)


def differ(old: Likelihood, new: Likelihood) -> bool:
    """In kind, or in anything else that the rows' relative scales do not show."""
    if isinstance(old, Gaussian) and isinstance(new, Gaussian):
        return old.noise.tails != new.noise.tails or old.outlier != new.outlier
    if isinstance(old, InputErrors) and isinstance(new, InputErrors):
        return old.tails != new.tails or not np.allclose(
            old.vertical / old.scale, new.vertical / new.scale, atol=0.1
        )
    if isinstance(old, Tally) and isinstance(new, Tally):
        return old.has_extra != new.has_extra or abs(math.log(new.unit / old.unit)) > 0.2
    return type(old) is not type(new)


def settled(data: Data, likelihood: Likelihood, candidate: Candidate) -> Likelihood:
    """Anchored to the candidate. The fit depends on the noise, and the noise on the fit."""
    program = data.space.encode(candidate.tree)
    for _ in range(2):
        likelihood = likelihood.anchored(data, program, candidate.parameters)
        program = refit(data, likelihood, program, CLOSE)[0]
    return likelihood.anchored(data, program, candidate.parameters)


def _or_counts(data: Data, continuous: Gaussian, candidates: Sequence[Candidate]) -> Likelihood:
    """Whichever gives these whole numbers the greater chance, each with the formula that suits it best."""
    plain = replace(Poisson.of(data), is_tentative=True)
    programs = [data.space.encode(candidate.tree) for candidate in candidates]
    fits = [refit(data, continuous, program, QUICK) for program in programs]
    pearson = (np.abs(data.y - each) / np.sqrt(np.abs(each) + 1) for _, each in fits)
    if min(map(np.mean, pearson)) * _FINER < 1 < np.median(data.y):
        return continuous
    least, chosen = math.inf, continuous
    for candidate, (program, prediction) in zip(candidates, fits, strict=True):
        surprise = _rounded_surprise(continuous, prediction, candidate.parameters)
        least = min(least, candidate.bits + surprise + _digit_bits(data, continuous, program, prediction))
    least -= _DIGIT_BITS * min(math.log10(1 + np.median(data.y)), 3)
    least += _NAMED_COUNT_BITS * bool(data.space.names and _COUNT_NAME.fullmatch(data.space.names[-1]))
    counted: Likelihood = chosen
    for candidate, program in zip(candidates, programs, strict=True):
        for surprise, counts in _as_counts(data, plain, program, candidate.parameters):
            bits = candidate.bits + surprise + (_SCATTERED_COUNT_BITS if counts.has_extra else _COUNT_BITS)
            if bits < least:
                least, counted = bits, counts
    return counted


def _as_counts(
    data: Data, plain: Poisson, program: Program, parameters: int
) -> Iterator[tuple[float, Poisson]]:
    """The scatter that a fit leaves, with the counts' surprise.

    Under Poisson's law the largest counts rule the fit, which hides a scatter that grows with them. So if
    there is any extra scatter, a second fit sets out from that kind.
    """
    for start in (plain, replace(plain, extra=_WIDE_EXTRA)):
        fitted, mean = refit(data, start, program, CLOSE)
        if plain.spread(mean) == math.inf:
            return
        counts = plain.anchored(data, fitted, parameters)
        if counts.extra:
            fitted, mean = refit(data, counts, fitted, QUICK)
        # Where counting adds next to nothing to any row's scatter, they are readings like any other.
        if counts.dispersion + counts.extra**2 * data.y.min() < _OVERDISPERSED:
            yield counts.surprise(mean) + _digit_bits(data, counts, fitted, mean), counts
        if not counts.has_extra:
            return


def _digit_bits(data: Data, likelihood: Likelihood, program: Program, prediction: Floats) -> float:
    """Occam's factor for the constants. Without it, a noise would gain by the rows that they use up."""
    values = np.abs([leaf.value for leaf in constants(data.space.decode(program))])
    level = max(likelihood.level(prediction, len(values)), PRECISION)
    jacobian = trace(program, data.rows.weighted(likelihood.precision / level)).jacobian()[:, : data.count]
    sizes = np.linalg.svd(np.nan_to_num(jacobian * values[:, None]).clip(-1e100, 1e100), compute_uv=False)
    return float(np.log2(np.hypot(1, sizes)).sum())


def _rounded_surprise(noise: Gaussian, prediction: Floats, parameters: int) -> float:
    """−log₂ of the chance of these whole numbers, if they are a continuous value rounded.

    A density will not do: where most rows are 0, it is far above 1.
    """
    from scipy.special import ndtr, stdtr

    tails, errors = noise.noise.tails, (noise.y - prediction) / noise.scale
    if tails == math.inf:
        widths = [math.sqrt(np.average(np.square(errors), weights=noise.weight))]
    else:
        widths = [share * robust_scale(errors, parameters) for share in (0.5, 0.7, 0.9)]
    least = math.inf
    for width in widths:
        ends = (np.array([[0.5], [-0.5]]) / noise.scale - np.abs(errors)) / max(width, 1e-300)
        upper, lower = ndtr(ends) if tails == math.inf else stdtr(tails, ends)
        least = min(least, -float(noise.weight @ np.log2((upper - lower).clip(min=1e-300))))
    # Its width is fitted, where that of counts is known: Occam's factor for a prior flat in the logarithm.
    return least + noise.noise.bits + math.log2(_WIDTHS * math.sqrt(len(errors) / math.pi))
