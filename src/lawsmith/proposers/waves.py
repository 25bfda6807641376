"""Waves too quick for a fit to find: a periodogram of what is unexplained, along each of many arguments."""

import math
from functools import lru_cache
from itertools import combinations, combinations_with_replacement, islice, product
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.contexts.formula import Context
from lawsmith.engine.task import Task
from lawsmith.expressions.tree import Node, call, chain, const, monomial, num, var
from lawsmith.expressions.values import values
from lawsmith.features.bank.spec import BankSpec
from lawsmith.features.holes import Holes, filled, filling
from lawsmith.features.linear import solve
from lawsmith.features.logarithms import full_exponents, whole_exponents
from lawsmith.model.data import Data
from lawsmith.model.judge import Judge, Offers, Snapshot
from lawsmith.model.residuals import ranks

_BANK = (3000, 512)  # features and rows
_SUMS = 2400  # of each kind; of up to three low monomials, which lie too deep in a bank
_DIRECTIONS = 110  # in the plane of two monomials: enough for some twenty cycles
_BINS, _SLOWEST = 1024, 4  # along an argument; the bins below this hold fewer than two cycles
_FEWEST_ROWS = 60  # with fewer, even a pure wave does not stand out among so many arguments
_BATCH = 500  # arguments that are transformed at once
_FALSE_ALARMS = 1e-3  # the chance of a peak in plain noise
_LEAST_SHARE = 0.1  # of the signal's variance: a weaker peak is more often the trace of something else
_AS_HIGH = 0.75  # of the highest peak: one that falls between two frequencies may lose so much
_AMPLITUDES = 300  # the cheapest features, that are tried as a wave's amplitude
_ARGUMENT_WORK = 8e-6


class _Peak(NamedTuple):
    power: float  # about 1 in plain noise, and half the rows for a pure wave
    argument: int
    frequency: float
    phase: float


class _Holes(Holes):
    pass


def propose(context: Context) -> list[Task]:
    """In what the best formula leaves, and in the likeliest hole of the good ones."""
    space, trees = context.data.space, context.good_trees()
    if context.data.count < _FEWEST_ROWS or not space.language.can_write(call("cos", var(0))) or not trees:
        return []
    holes = [call("add", trees[0], call("hole", num(0))), *context.memory(_Holes).take(space, trees, 1)]
    bank = context.charged(BankSpec(context.suspects(), *_BANK, context.bank.hints, scans=False))
    return [context.task(find_waves, marked=marked, spec=bank) for marked in holes]


def find_waves(data: Data, snapshot: Snapshot, marked: Node, spec: BankSpec) -> Offers:
    """Fill the formula's hole with a wave."""
    judge, bank, rows = Judge(data, snapshot), spec.bank(data), spec.rows
    rest = filling(marked, bank.X, data.y[:rows]).values
    if not np.isfinite(rest).all():
        return judge.offers
    features, (monomials, weights) = bank.values(np.arange(len(bank.members))), _sums(spec.columns, bank.X)
    arguments = np.vstack([features, weights @ [values(each, bank.X, rows) for each in monomials]])

    def argument(index: int) -> Node:
        if index < len(features):
            return bank.tree(index)
        terms = zip(weights[index - len(features)].tolist(), monomials, strict=True)
        return chain("add", (call("mul", (const if k % 1 else num)(k), term) for k, term in terms if k))

    def wave_in(signal: Floats, harmonic: int = 1) -> Node | None:
        judge.offers.work += _ARGUMENT_WORK * len(arguments)
        if not (peak := _highest_peak(arguments, signal)):
            return None
        angle = call("mul", const(peak.frequency / harmonic), argument(peak.argument))
        return call("cos", call("add", angle, const(peak.phase / harmonic)))

    envelope = monomial(full_exponents(data, spec.columns, whole_exponents(bank.X[list(spec.columns)], rest)))
    level = np.nan_to_num(rest / values(envelope, bank.X, rows))
    centred = level - np.median(level)

    def fitted(terms: list[Node]) -> tuple[Node, Floats]:
        """The formula with a sum of these terms, and what they leave."""
        terms = [num(1), *terms]
        weights, left = solve(np.array([values(term, bank.X, rows) for term in terms]), level)
        total = chain("add", (call("mul", const(k), term) for k, term in zip(weights, terms, strict=True)))
        return filled(marked, call("mul", envelope, total)), left

    # Where the amplitude changes sign, only the size shows the wave, at twice its frequency.
    for signal, harmonic in ((centred, 1), (np.abs(centred), 2)):
        if not (wave := wave_in(signal, harmonic)):
            continue
        demodulated, amplitudes = values(wave, bank.X, rows) * centred, features[:_AMPLITUDES]
        likeness = np.abs(amplitudes @ demodulated) / np.linalg.norm(amplitudes, axis=1)
        factors = filter(None, [bank.tree(int(np.nanargmax(likeness))), wave_in(demodulated)])
        sums = [[call("mul", factor, wave)] for factor in factors]
        if harmonic == 1 and (second := wave_in(fitted([wave])[1])):
            sums.append([wave, second])
        judge.offer_all((fitted(terms)[0] for terms in sums), eager=True)
        if judge.offers.is_exact:
            break
    return judge.offers


def _sums(columns: tuple[int, ...], X: Floats) -> tuple[list[Node], Floats]:
    """The monomials up to the second degree, and their weights in each sum.

    Two or three are added with either sign; and two, the plainest first, in any proportion, as in k·x − ω·t.
    """
    picks = [pick for degree in (1, 2) for pick in combinations_with_replacement(columns, degree)]
    widths = np.array([X[list(pick)].prod(axis=0).std() for pick in picks]).clip(min=1e-150)
    pairs = sorted(combinations(range(len(picks)), 2), key=max)[: _SUMS // _DIRECTIONS]
    slopes = np.tan(np.pi * ((np.arange(_DIRECTIONS) + 0.5) / _DIRECTIONS - 0.5))
    plane = np.zeros((len(pairs), _DIRECTIONS, len(picks)))
    for lines, (first, second) in zip(plane, pairs, strict=True):
        lines[:, first], lines[:, second] = 1.0, slopes * widths[first] / widths[second]
    weights = np.vstack([_signs(len(picks)), plane.reshape(-1, len(picks))])
    return [chain("mul", map(var, pick)) for pick in picks], weights


@lru_cache(maxsize=8)
def _signs(monomials: int) -> Floats:
    sums = (
        np.bincount(places, (1, *signs), monomials)
        for count in (2, 3)
        for places in combinations(range(monomials), count)
        for signs in product((1, -1), repeat=count - 1)
    )
    return np.reshape(list(islice(sums, _SUMS)), (-1, monomials))


def _highest_peak(arguments: Floats, signal: Floats) -> _Peak | None:
    """In the periodograms of the signal's ranks, if it is more than chance.

    Of arguments that do about as well, the first is the plainest. So x is taken, and not |x|.
    """
    from scipy.fft import rfft

    scores = ranks(signal) * math.sqrt(3 / len(signal))
    bar = max(math.log(len(arguments) * _BINS / _FALSE_ALARMS), _LEAST_SHARE * len(signal) / 2)
    peaks, edge = list[_Peak](), len(signal) // 20
    for first in range(0, len(arguments), _BATCH):
        batch = np.nan_to_num(arguments[first : first + _BATCH])
        # The bins span twice the bulk of the rows, and wrap around for the few that lie further out.
        low, high = np.sort(batch)[:, [edge, -1 - edge]].T[:, :, None]
        step = ((high - low) * 2 / _BINS).clip(min=1e-300)
        bins = np.rint((batch - low) / step).clip(-1e15, 1e15).astype(np.int64) % _BINS
        bins += _BINS * np.arange(len(batch))[:, None]
        binned = np.bincount(bins.ravel(), np.tile(scores, len(batch)), _BINS * len(batch))
        spectra = rfft(binned.astype(np.float32).reshape(-1, _BINS))[:, _SLOWEST : _BINS * 2 // 5]
        powers = np.square(spectra.real) + np.square(spectra.imag)
        for line in np.flatnonzero(powers.max(axis=1) > bar).tolist():
            place = int(powers[line].argmax())
            frequency = 2 * math.pi * (place + _SLOWEST) / (_BINS * step[line, 0])
            phase = float(np.angle(spectra[line, place])) - frequency * low[line, 0]
            peaks.append(_Peak(float(powers[line, place]), first + line, frequency, phase % (2 * math.pi)))
    highest = max((peak.power for peak in peaks), default=0.0)
    return next((peak for peak in peaks if peak.power > _AS_HIGH * highest), None)
