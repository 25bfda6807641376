"""`loss="auto"`: whether the noise is additive, relative or that of a share, and how heavy its tails are."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.kernels.fit import fit
from lawsmith.kernels.program import Program
from lawsmith.model.candidate import Candidate
from lawsmith.model.data import Data
from lawsmith.model.fit import QUICK, predict, refit
from lawsmith.model.likelihoods.base import Intrinsic, Likelihood
from lawsmith.model.likelihoods.gaussian import Gaussian, Noise
from lawsmith.model.likelihoods.log_normal import LogNormal
from lawsmith.model.likelihoods.student import Student
from lawsmith.model.outliers import SPARE_ROWS

_KNEES = (4.0, 1.0, 0.25, 0.03)  # where mixed noise turns from additive to relative, in median |y|
_FLOOR = 2.0  # beside error bars, in their median
_BLANK = 4.0  # times below the next reading
_COARSE = 10.0  # last digits, at which rounding is as large as a relative noise of 3%
_MIXED_FITS = 4  # the likeliest under plain noise, which are tried under mixed noise too
_TAILS = (4.0, 1.0)  # Student's degrees of freedom
_MISFIT_BITS = 0.3  # more, for each row, while the formula is poor
# What relative noise costs for a target that spans a decade, and for one that does not.
_WIDE_BITS, _NARROW_BITS = -1.5, 3.5
FEW_ROWS = 100  # with so few, the formula and the kind of noise are chosen together
_UNSETTLED_ROWS = 300  # with so few, another formula may call for another kind
_WILD, _TAIL_ROWS = 7.0, 16  # times the median error; and the fewest rows that can show heavy tails
_GROSS, _SUSPECTS = 4.0, 3  # times the other rows' errors; and the rows that are left out in turn
_NOISE_ROWS = 1024  # enough to tell the kinds apart


def likelihood_of(data: Data, noise: Noise, prediction: Floats, effective_rows: float) -> Gaussian:
    is_skewed = noise.kind == "relative" and not noise.has_outlier
    kind = Student if noise.tails < math.inf else LogNormal if is_skewed else Gaussian
    return kind.of(data, noise, prediction, effective_rows)


def noise_bits(data: Data, noise: Noise) -> float:
    """The prior of a kind of noise. One that is relative in all rows but a blank is priced as relative."""
    if noise.knee and (noise.kind == "additive" or noise.knee != _blank_knee(data)):
        return noise.bits
    # A quantity that spans decades is seldom measured to a fixed place; one that does not usually is.
    sizes = np.sort(np.abs(data.y[data.y != 0]))[slice(1, -1) if noise.has_outlier else slice(None)]
    is_wide = len(sizes) > 1 and sizes[-1] > 10 * sizes[0] and not data.y.min() < 0 < data.y.max()
    return noise._replace(knee=0.0).bits + (_WIDE_BITS if is_wide else _NARROW_BITS)


def _blank_knee(data: Data) -> float:
    """The second least reading, if the least is far below it; otherwise 0. Exact zeros count as one.

    Such a blank cannot show its own noise, which is seldom as small as it is. Nor can readings of a few last
    digits, whose noise is their rounding.
    """
    sizes = np.sort(np.abs(data.y))
    second = sizes[min(max(int(np.sum(sizes == 0)), 1), data.count - 1)]
    return float(max(second, _COARSE * data.last_digit)) if second > _BLANK * sizes[0] else 0.0


def _relative_knee(data: Data) -> float:
    """Of noise that is as nearly relative as the rows allow. A reading of 0 must have some.

    So must one of a few that lies near where the sign changes, or it alone would choose the noise.
    """
    is_crossing = data.count <= FEW_ROWS and data.y.min() < 0 < data.y.max()
    return 0.0 if data.y.all() and not is_crossing else _blank_knee(data)


def floors(data: Data) -> list[Noise]:
    """A small bar may be an accident, as among those from three repeats, or hide an intrinsic scatter.

    Either way its row is no more precise than the rest, and must not rule the fit.
    """
    if data.sigma is None or not np.ptp(data.sigma):
        return []
    kinds = [Intrinsic(_FLOOR * float(np.median(data.sigma)))]
    if data.y.all():
        kinds.append(Intrinsic(_FLOOR * float(np.median(data.sigma / np.abs(data.y))), is_relative=True))
    return [Noise(floor=kind) for kind in kinds]


def suggested_noises(data: Data) -> list[Noise]:
    """The kinds that this table calls for: floors under its bars, that of a share, or one beside a blank."""
    if data.sigma is not None:
        return floors(data)
    kinds = [Noise(whole=data.space.whole)] if data.space.whole else []
    return [*kinds, Noise(knee)] if (knee := _blank_knee(data)) else kinds


def plausible_likelihoods(data: Data, likelihood: Likelihood) -> list[Likelihood]:
    """The search's own and, where the rows are too few to have settled the kind of noise, the plain kinds."""
    if not isinstance(likelihood, Gaussian) or data.count > _UNSETTLED_ROWS:
        return [likelihood]
    kinds = {Noise(), *suggested_noises(data)}
    if data.sigma is None and data.y.all():
        kinds.add(Noise(_relative_knee(data)))
    kinds -= {likelihood.noise}
    rows = likelihood.effective_rows
    return [likelihood, *(likelihood_of(data, noise, data.y, rows) for noise in sorted(kinds))]


def for_wild_rows(
    data: Data, likelihood: Likelihood, program: Program, prediction: Floats, parameters: int
) -> Iterator[tuple[Gaussian, Program]]:
    """The same noise with heavy tails, or with an outlier, if some rows lie far from this fit and the rest
    do not. Each comes with a start. Without them, any formula that bent towards those rows would win.
    """
    if not isinstance(likelihood, Gaussian) or likelihood.outlier is not None or data.count > _UNSETTLED_ROWS:
        return
    plain, rows = likelihood.noise._replace(tails=math.inf), likelihood.effective_rows
    errors = np.abs(likelihood.errors(prediction))
    may_have_tails = type(likelihood) is Gaussian and data.count >= _TAIL_ROWS and not data.piles_up
    if may_have_tails and errors.max() > _WILD * np.median(errors):
        yield likelihood_of(data, plain._replace(tails=_TAILS[0]), prediction, rows), program
    if may_hold_outlier(data, parameters):
        program = _without_worst_row(data, program, likelihood.precision)
        inflated = likelihood_of(data, plain._replace(has_outlier=True), predict(data, program), rows)
        if inflated.inflation > _GROSS:
            yield inflated, program


def may_hold_outlier(data: Data, parameters: int) -> bool:
    """On more rows, heavy tails do as well."""
    return parameters + SPARE_ROWS < data.count <= FEW_ROWS


def _without_worst_row(data: Data, program: Program, weights: Floats) -> Program:
    """A row at the edge draws the fit towards it, and so may not have the largest error."""
    suspects = np.argsort(-np.abs((data.y - predict(data, program)) * weights))[:_SUSPECTS]
    fits = [
        fit([program], data.rows.weighted(weights * (np.arange(data.count) != row)), 15, 1e-5)
        for row in suspects
    ]
    return min(fits, key=lambda fitted: fitted[1][0])[0][0]


def read_noise(
    data: Data, candidates: Iterable[Candidate], effective_rows: float, heavy_tails: bool, misfit: bool
) -> Gaussian:
    """The likelihood under which one of the candidates describes the data best."""
    few = data if data.count <= _NOISE_ROWS else data.take(np.arange(_NOISE_ROWS))
    heavy_tails &= not few.piles_up
    fits = [
        (program, candidate)
        for candidate in candidates
        for program in _fits_under_each_noise(few, candidate, heavy_tails)
    ]
    predictions = [(predict(few, program), each.parameters, each.bits) for program, each in fits]
    noise, winner = _likeliest(few, predictions, heavy_tails, misfit)
    return likelihood_of(data, noise, predict(data, fits[winner][0]), effective_rows)


def _likeliest(
    data: Data, predictions: Sequence[tuple[Floats, int, float]], heavy_tails: bool, misfit: bool
) -> tuple[Noise, int]:
    """The noise, and which of the (prediction, constants, bits), that together describe y best.

    With `misfit`, the residuals are largely the formula's fault. Weighting by them would give up on
    the rows that it misses, so other noise than plain must then be very much likelier.
    """
    others, rows = suggested_noises(data), _telling_rows(data)
    some = data if len(rows) == data.count else data.take(rows)
    relative = _relative_knee(data)

    def best_of(place: int, knees: Sequence[float]) -> tuple[float, int, Noise]:
        prediction, parameters, bits = predictions[place]
        prediction = prediction[rows]
        heavy = _TAILS if heavy_tails and some.count - parameters >= SPARE_ROWS else ()
        knees = knees if np.ptp(prediction) else [math.inf]
        noises = [Noise(knee, tails) for knee in knees for tails in (math.inf, *heavy)]
        noises += others if np.ptp(prediction) else floors(data)
        if may_hold_outlier(some, parameters):
            noises += [Noise(knee, has_outlier=True) for knee in knees if knee in (relative, math.inf)]

        def total(noise: Noise) -> float:
            surprise = likelihood_of(some, noise, prediction, some.count).surprise(prediction, parameters)
            departures = (noise.kind != "additive") + (noise.tails < math.inf)
            prior = noise_bits(data, noise) - noise.bits + misfit * data.count * _MISFIT_BITS * departures
            return surprise + prior

        least, noise = min(((total(noise), noise) for noise in noises), key=lambda pair: pair[0])
        return least + bits, place, noise

    may_scale = data.sigma is None and bool(some.y.all())
    plain = sorted(best_of(place, [math.inf, relative][: 1 + may_scale]) for place in range(len(predictions)))
    knees = [knee for share in _KNEES if (knee := share * float(np.median(np.abs(some.y)))) > relative]
    mixed = [best_of(place, knees) for _, place, _ in plain[:_MIXED_FITS] if may_scale and knees]
    _, place, noise = min([plain[0], *mixed])
    return noise, place


def _telling_rows(data: Data) -> Ints:
    """A row that reads 0 may leave no residual, and would then favour any noise that is small there.

    Error bars and shares say how small it is.
    """
    rows = np.flatnonzero(data.y)
    is_free = data.sigma is None and not data.space.whole
    return rows if is_free and len(rows) > SPARE_ROWS else np.arange(data.count)


def _fits_under_each_noise(data: Data, candidate: Candidate, heavy_tails: bool) -> Iterator[Program]:
    """Under another kind of noise, the same formula has other constants."""
    yield (program := data.space.encode(candidate.tree))
    if candidate.parameters:
        relative = 1 / Noise(_relative_knee(data)).scales(data.y)
        yield fit([program], data.rows.weighted(relative), 8, 1e-4)[0][0]
        for noise in floors(data):
            yield refit(data, likelihood_of(data, noise, data.y, 1), program, QUICK)[0]
        if may_hold_outlier(data, candidate.parameters):
            yield _without_worst_row(data, program, likelihood_of(data, Noise(), data.y, 1).precision)
        for tails in (math.inf, 1.0) if heavy_tails else (math.inf,):
            yield refit(data, likelihood_of(data, Noise(math.inf, tails), data.y, 1), program, QUICK)[0]
