"""The marginal likelihood of a fitted form, by Laplace's method, and the posterior over forms.

The rows are taken as y = f(x) + δ(x) + ε. The noise ε is Gaussian, of a size that is integrated out. The
misfit δ is either absent or a small Gaussian process (Kennedy and O'Hagan's model discrepancy), so that a
formula gains little by imitating it. Everything here is in bits, and lower is likelier.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints

_LN2 = math.log(2)
WIDTH = 1.5  # of a constant's prior, as a multiple of its own size: nearly flat in its logarithm
VALUE_BITS = 3.0  # more for each constant, for its sign and for the sizes that lie outside that width
_CEILING, _BEYOND_CEILING = 1.4, 0.3  # see `_effect_widths`
MISFIT_BITS = -2.0  # to say that a law is slightly wrong, as most real ones are
_SLIGHT, _SLIGHT_POWER = 0.015, 2.0  # of the signal: larger misfit grows unlikely by this power
GROSS = 0.15  # and past this it is a wrong form
_NOTICEABLE = 0.5  # of the noise: a smaller misfit is allowed for, but not reported
_RATIOS = np.array([0.1, 0.5, 3.0, 20.0, 200.0, 3e3, 5e4, 1e6])  # of its variance to the noise's
_ANCHORS = 128  # rows, on which the kernel is built for a longer table (Nyström's method)
_TREND_RIDGE = 0.3  # in smoothing the weights
_WIDE = 3.0  # over a smaller ratio, a logarithmic scale is nearly linear
_NOISE_RANGE = 5.0  # e-folds over which the noise's size is unknown, for comparison with error bars
_RESCALED_BITS = 2.0  # to say that the error bars are wrong by a common factor
_SPARE_ROWS = 0.5  # the fewest that the noise is reckoned on


class Kernel(NamedTuple):
    """A correlation matrix among the rows, by its leading eigenvectors."""

    axes: Floats  # (rank, rows)
    variances: Floats


class Evidence(NamedTuple):
    bits: float  # −log₂ of the marginal likelihood, up to a term that depends on the number of rows alone
    misfit: float  # the probability that the form leaves more than noise
    noise: float  # the standard deviation of ε, in the residuals' unit


def misfit_kernels(settings: Floats, weights: Floats | None = None) -> list[Kernel]:
    """A rough kernel (Matérn 3/2) and a smooth one (Gaussian), each as long as the inputs' ranges.

    `settings` are the inputs, as (columns, rows), whose leading rows must be a fair sample.
    Rows with equal settings share their misfit, so replicates measure the noise, and test the fit.

    Give the `weights` that whiten the rows, unless they are smooth in the inputs. The misfit's size follows
    their trend, but not their jumps: bars such as √y hold the noise itself, which a fit could read from them.
    """
    places = np.array([_evenly(column) for column in settings if np.ptp(column)])
    if not len(places):
        return []
    _, first = np.unique(places, axis=1, return_index=True)
    anchors = np.sort(first)[:_ANCHORS]
    squares = sum(np.square(column[anchors, None] - column) for column in places) / len(places)
    distance = np.sqrt(3 * squares)
    correlations = (1 + distance) * np.exp(-distance), np.exp(-squares / 2)
    kernels = [_kernel(_features(correlation, anchors)) for correlation in correlations]
    if weights is None or not np.ptp(weights):
        return kernels
    (axes, variances), logarithms = kernels[-1], np.log(weights) - np.log(weights).mean()
    jumps = np.exp(logarithms - (axes @ logarithms * variances / (variances + _TREND_RIDGE)) @ axes)
    jumps /= math.sqrt(np.mean(np.square(jumps)))
    return [_kernel(np.sqrt(variances)[:, None] * axes * jumps) for axes, variances in kernels]


def _features(correlation: Floats, anchors: Ints) -> Floats:
    """Lines whose products give the kernel, from its values between the anchors and all rows."""
    sizes, axes = np.linalg.eigh(correlation[:, anchors])
    kept = sizes > 1e-9 * sizes[-1]
    return (axes[:, kept] / np.sqrt(sizes[kept])).T @ correlation


def _kernel(features: Floats) -> Kernel:
    variances, axes = np.linalg.eigh(features @ features.T)
    return Kernel((axes / np.sqrt(variances.clip(min=1e-12))).T @ features, variances.clip(min=0))


def is_logarithmic(column: Floats) -> bool:
    """Whether a column's values are positive, and spread more evenly in their logarithm."""
    if not 0 < _WIDE * column.min() < column.max():
        return False
    linear, logarithmic = (abs(np.mean(_shares(scale)) - 0.5) for scale in (column, np.log(column)))
    return bool(logarithmic < linear)


def _evenly(column: Floats) -> Floats:
    """From 0 to 1. A series of doses may begin with none at all, which counts as half the least."""
    lifted = column if column.min() else column + column[column > 0].min() / 2
    return _shares(np.log(lifted) if is_logarithmic(np.unique(lifted)) else column)


def _shares(column: Floats) -> Floats:
    return (column - column.min()) / np.ptp(column)


def evidence(
    residuals: Floats,
    jacobian: Floats,
    kernels: Sequence[Kernel] = (),
    *,
    null_spread: float = math.inf,
    signal: float | None = None,
    floor: float = 0.0,
    known: float | None = None,
    share: float = 1.0,
    misfit_bits: float = MISFIT_BITS,
    small_bits: float | None = None,
) -> Evidence:
    """The evidence for a form, from its whitened residuals at the optimum.

    `jacobian` has a whitened line for each constant, times the width of that constant's prior: usually
    `WIDTH` times its value, with `VALUE_BITS` added by the caller. Given `small_bits`, the prior is on the
    constants' effects instead: see `_effect_widths`.

    `null_spread` is the residuals' size with no law. Misfit is slight beside that, or beside the `signal`.
    The noise is at least `floor`; it is probably `known`, if error bars give that. Correlated
    rows count for only a `share`. To compare forms that are whitened differently, add the sum of log₂ of each
    row's divisor.
    """
    unit = math.sqrt(np.mean(np.square(residuals))) + floor or 1e-150
    rows, count = share * len(residuals), len(jacobian)
    # LAPACK may never return from an infinite entry.
    axes, sizes, _ = np.linalg.svd((jacobian.T / unit).clip(-1e150, 1e150), full_matrices=False)
    sizes = math.sqrt(share) * sizes.clip(1e-100, 1e100)
    if small_bits is not None:
        sizes = _effect_widths(sizes, math.sqrt(rows) * max(null_spread / unit, 1e-9), small_bits)
    products, determinants, ratios = _hypotheses(np.vstack([axes.T, residuals / unit]), kernels)
    curvature, pull = products[:, :-1, :-1], math.sqrt(share) * products[:, :-1, -1:]
    squares, spare = share * products[:, -1, -1], max(rows - count, _SPARE_ROWS)

    def at(noise: Floats) -> tuple[Floats, Floats]:
        """The sum of squares once the constants have moved to allow for the misfit, and the total in nats."""
        precision = curvature + np.eye(len(sizes)) * np.square(noise[:, None, None] / sizes)
        left = (squares - (pull * np.linalg.solve(precision, pull)).sum(axis=(1, 2))).clip(min=0)
        occam = np.linalg.slogdet(precision)[1] / 2 + np.log(sizes / noise[:, None]).sum(axis=1)
        return left, rows * np.log(noise * unit) + (left / noise**2 + share * determinants - rows) / 2 + occam

    least = max(floor / unit, 1e-6)
    noise = np.sqrt(at(np.sqrt(squares / spare).clip(min=least))[0] / spare).clip(min=least)
    nats = at(noise)[1] + math.log(_NOISE_RANGE * math.sqrt(spare / math.pi))
    if known is not None:
        stated = np.full(len(noise), known / unit)
        nats, noise, ratios = (
            np.append(nats + _RESCALED_BITS * _LN2, at(stated)[1]),
            np.append(noise, stated),
            np.tile(ratios, 2),
        )
    size = (ratios > 0) * unit * np.sqrt((squares[0] / rows - noise**2).clip(min=0))
    is_noticeable = size > _NOTICEABLE * unit * noise
    size /= max(null_spread if signal is None else signal, 1e-150)
    price = misfit_bits + math.log2(max(len(kernels), 1) * len(_RATIOS))
    bits = nats / _LN2 + (ratios > 0) * price + _SLIGHT_POWER * np.log2(1 + (size.clip(max=1) / _SLIGHT) ** 2)
    bits[size > GROSS] = np.inf
    weights = probabilities(bits)
    return Evidence(total_bits(bits), float(weights @ is_noticeable), unit * float(weights @ noise))


def occam_bits(jacobian: Floats, whole: float, small_bits: float) -> float:
    """What the constants cost where the noise is known, and is the unit of the `jacobian`."""
    widths = _effect_widths(np.linalg.svd(jacobian, compute_uv=False), whole, small_bits)
    return float(np.log2(np.hypot(1, widths)).sum())


def _effect_widths(sizes: Floats, whole: float, small_bits: float) -> Floats:
    """The prior's width along each independent effect of the constants, whose own `sizes` are in noises.

    An experiment is laid out to show the law, so each constant is expected to move the rows by about as much
    as they vary, which is `whole`. That is Zellner's g-prior: it does not depend on how a form is written.
    A term may yet be of any small size, at a cost of `small_bits`; and one that needs fine tuning costs more.
    """
    ceiling = _CEILING * whole
    widths = np.minimum(2**small_bits * np.hypot(sizes, 1), ceiling)
    return widths * np.maximum(sizes / ceiling, 1) ** _BEYOND_CEILING


def _hypotheses(lines: Floats, kernels: Sequence[Kernel]) -> tuple[Floats, Floats, Floats]:
    """For no misfit, then each kernel and ratio: the lines' products under C⁻¹, log det C, and the ratio."""
    plain = lines @ lines.T
    products, determinants = [plain[None]], [np.zeros(1)]
    for axes, variances in kernels:
        along, excess = lines @ axes.T, _RATIOS[:, None] * variances
        products.append(plain - (along * (excess / (1 + excess))[:, None]) @ along.T)
        determinants.append(np.log1p(excess).sum(axis=1))
    return (
        np.concatenate(products),
        np.concatenate(determinants),
        np.append(0, np.tile(_RATIOS, len(kernels))),
    )


def total_bits(bits: Sequence[float] | Floats) -> float:
    """The price of any one of several alternatives."""
    return float(-np.logaddexp2.reduce(-np.asarray(bits, float)))


def probabilities(bits: Sequence[float] | Floats, unfound_bits: float = math.inf) -> Floats:
    """From each form's prior and evidence together. What they leave of 1 belongs to forms not found."""
    return np.exp2(total_bits(np.append(bits, unfound_bits)) - np.asarray(bits, float))
