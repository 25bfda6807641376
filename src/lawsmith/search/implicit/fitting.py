"""Fit a relation's constants by the rows' distances from it, and say whether it is a law."""

import math
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Mask
from lawsmith.expressions.operators import OPERATORS
from lawsmith.expressions.tree import Node, constants, postorder, variables
from lawsmith.kernels.fit import fit
from lawsmith.kernels.program import Rows
from lawsmith.search.explicit.fitting import Exactness, standard_errors
from lawsmith.search.implicit.geometry import Offsets, Surface, directions
from lawsmith.search.implicit.problem import Cloud, Part
from lawsmith.search.length import PRECISION, description_length
from lawsmith.search.patterns import independent_rows, ranks

LEAST_CONTRAST = 5.0  # of a law: shuffled rows lie so many times farther from it than real ones
CHANCE_CONTRAST = 2.5  # which columns that are merely correlated reach
SPARE_ROWS = 3  # beyond the constants, without which nothing can be judged
_MARGIN_BITS = 8.0  # by which a law must pay for its own description
# The contrast must hold at each of these. The first rules out clusters, and needs only half of it;
# the last is waived for a clear law, whose outliers can be told from its noise.
_QUANTILES, _CLEAR_CONTRAST = np.array([0.25, 0.5, 0.8, 0.92]), 20.0
_MOST_ROWS = 0.8  # the share that an exact law must cover
_MOST_FOLD = 0.15  # past this the surface doubles back among the rows, and gains by being near them twice
_TAILS = 4.0  # Student's degrees of freedom, for the distances
_STRAY_COST = 2.0  # nats: no row costs more than it would with no law
_RELATIVE_BITS = 8.0  # the price of saying that noise is relative
_FINEST = 1e-15
_ROUNDING_SPREAD = 0.05  # above this, rounding is not all that is wrong
# With a term fewer, an exact law misses by at least so many times more. A polynomial that hugs a
# smooth curve gains only a little from each term, however close it comes.
_EXACT_GAP = 1e3
_FUNCTION_BITS = 4.0  # beyond its usual price: with no target, far more sums of functions fit by luck
_ALGEBRAIC = {"add", "sub", "mul", "div", "neg", "square", "sqrt", "pow", "abs"}
_COMPARED_ROWS = 256
_DIGIT_ROWS = 4.0
_VUONG_BITS = 2.5  # about two standard deviations
_CANCELLED = 1e3  # times the error of arithmetic: a smaller value is an identity's, whatever its slope


class Relation(NamedTuple):
    tree: Node
    bits: float = math.inf
    parameters: int = 0
    spread: float = math.inf  # the rows' typical distance, in the columns' spreads
    contrast: float = 0.0
    evidence: float = 1.0  # distinct, independent rows
    exact: Exactness = Exactness.NO  # on the rows that are not outliers
    holds: bool = False
    relative: bool = False  # whether the noise is in proportion to the values
    distances: Floats = np.empty(0)  # of the cloud's leading rows

    @property
    def price(self) -> float:
        """Bits, with a few digits for each constant."""
        return self.bits + 4 * self.parameters

    def length(self, evidence: float) -> float:
        return description_length(self.bits, self.parameters, self.spread, evidence)

    def rank(self, evidence: float) -> tuple[int, float]:
        """Lower is better. What is left by an exact law is rounding, so only its length counts."""
        if not self.holds:
            return 1, description_length(self.bits, self.parameters, 1 / max(self.contrast, 1e-9), evidence)
        if self.exact == Exactness.TO_THE_DIGITS:  # a file may hold fewer digits than its law is true to
            return -self.exact, self.bits + 8 * self.parameters + _DIGIT_ROWS * math.log2(self.spread)
        return (-self.exact, self.bits + 8 * self.parameters) if self.exact else (0, self.length(evidence))

    def likeness(self, other: "Relation") -> float:
        """Near 1 for two forms of one law, which miss the same rows by as much; near 0 for different laws."""
        a, b = (ranks(np.abs(own.distances)) for own in (self, other))
        return float(a @ b / math.sqrt((a @ a) * (b @ b) + 1e-300))

    def lead_over(self, other: "Relation", evidence: float) -> float:
        """In bits, between noisy laws. The longer must win by more than chance, as in Vuong's test."""
        chance = _VUONG_BITS * math.sqrt(evidence * max(1 - self.likeness(other), 0.0))
        return other.length(evidence) - self.length(evidence) - math.copysign(chance, self.bits - other.bits)


def noise_level(distances: Floats, parameters: int) -> tuple[float, float]:
    """The scale of Student's t, and the size of Gaussian noise that would be as costly to describe.

    The rows that the constants could have fitted exactly do not count.
    """
    sizes = np.sort(np.abs(distances[:: 1 + len(distances) // 20_000]))[min(parameters, len(distances) - 1) :]
    scale = max(1.25 * float(sizes[len(sizes) // 2]), _FINEST)
    if not scale < math.inf:
        return math.inf, math.inf
    costs = math.log(scale) + (_TAILS + 1) / 2 * np.log1p(np.square(sizes / scale) / _TAILS)
    return scale, math.exp(float(np.fmin(costs, _STRAY_COST).mean()) - 0.45)


def row_weights(offsets: Offsets, scale: float) -> Floats:
    """Those under which least squares on the law's values lowers the distances' cost."""
    weights = 1 / (offsets.slopes * np.sqrt(1 + np.square(offsets.distances / scale) / _TAILS))
    return np.where(np.isfinite(weights), weights, 0.0)


def strays(distances: Floats, parameters: int) -> Mask:
    """Rows that Gaussian noise of the others' size would hardly ever give."""
    count, scale = len(distances), max(1.2 * noise_level(distances, parameters)[0], 1e-9)
    return ~(np.abs(distances) <= (math.sqrt(2 * math.log(count)) + 2.5) * (1 + 10 / count) * scale)


def refit(surface: Surface, X: Floats, scales: Floats, steps: int, gain: float) -> tuple[Surface, Offsets]:
    """Orthogonal distance regression, after Britt and Luecke: least squares about the rows' feet, repeated.

    Some term must have a fixed coefficient. A step that takes less than the share `gain` off is the last.
    """
    parameters, offsets = len(constants(surface.tree)), surface.offsets(X, scales)
    scale, spread = noise_level(offsets.distances, parameters)
    for _ in range(steps if parameters and spread < math.inf else 0):
        weights = row_weights(offsets, scale)
        y = np.einsum("ij,ij->j", offsets.gradients, offsets.feet - X)
        kept = slice(None) if weights.all() else np.flatnonzero(weights)
        if not weights.any():
            break
        rows = Rows.of(offsets.feet[:, kept], y[kept], weights[kept], surface.defined)
        moved = surface._replace(program=fit([surface.program], rows, 16, min(gain, 1e-5))[0][0])
        new = moved.offsets(X, scales)
        new_scale, new_spread = noise_level(new.distances, parameters)
        if not new_spread < 1.002 * spread:
            break
        settled = new_spread > (1 - gain) * spread or new_spread < 2 * _FINEST
        surface, offsets, scale, spread = moved, new, new_scale, new_spread
        if settled:
            break
    return surface, offsets


def measure(cloud: Cloud, tree: Node, steps: int = 8, relative: bool = False) -> Relation:
    """Fit and judge a relation in which some term has a fixed coefficient."""
    used, parameters = variables(tree), len(constants(tree))
    if (cloud.levels[used] > 1).sum() < 2 or not cloud.spreads[used].any():
        return Relation(tree)
    surface, part = Surface.of(tree, cloud.space.language.defined), cloud.part(used)
    if len(part.rows) < parameters + SPARE_ROWS or _interpolates(cloud, tree, parameters):
        return Relation(tree)
    surface, offsets = refit(surface, part.X, part.scales[relative], steps, 3e-3)
    spread, other = _spreads(part, offsets, parameters, relative)
    if 1e-12 < other < spread < 0.5:
        relative = not relative
        surface, offsets = refit(surface, part.X, part.scales[relative], steps, 3e-3)
        spread = _spreads(part, offsets, parameters, relative)[0]
    if not spread < math.inf:
        return Relation(tree)
    tree, distances = surface.tree, offsets.distances
    bits = cloud.space.bits(tree) if cloud.language.allows(tree) else math.inf
    bits += _FUNCTION_BITS * sum(
        node.op in OPERATORS and node.op not in _ALGEBRAIC for node in postorder(tree)
    )
    contrast = _contrast(cloud, surface, part, offsets, parameters, relative)
    if relative and contrast > CHANCE_CONTRAST:  # the kind of noise should not decide the test
        additive = surface.offsets(part.X, part.scales[False])
        contrast = max(contrast, _contrast(cloud, surface, part, additive, parameters, False))
    relation = Relation(tree, bits, parameters, spread, contrast, len(distances), relative=relative)
    if contrast < CHANCE_CONTRAST:
        return relation
    exact, kept = _exactness(cloud, surface, part, offsets, spread), ~strays(distances, parameters)
    distances = np.where(kept, distances, 0.0)
    evidence = len(distances) if exact else independent_rows(distances[np.argsort(cloud.places[part.rows])])
    evidence = min(evidence, _rows_that_count(cloud, used, offsets, part.scales[relative], spread))
    # Each outlier is a row of evidence lost, and another spent on having chosen it.
    spare = evidence * (1 - 2 * (~kept).mean()) - parameters
    gain = spare * math.log2(contrast / CHANCE_CONTRAST) - parameters * math.log2(evidence) / 2
    holds = contrast >= LEAST_CONTRAST and spare >= SPARE_ROWS and gain > bits + _MARGIN_BITS
    compared = distances[part.repeats[:_COMPARED_ROWS]]
    return relation._replace(evidence=evidence, exact=exact, holds=bool(holds), distances=compared)


def constant_errors(surface: Surface, offsets: Offsets, values: list[float]) -> tuple[Floats, Floats]:
    """Standard errors and correlations, by the sandwich formula, which allows for uneven noise."""
    count, scale = len(offsets.slopes), noise_level(offsets.distances, len(values))[0]
    z = np.nan_to_num(offsets.distances / scale, nan=1e100).clip(-1e100, 1e100)
    share = _TAILS / (_TAILS + z * z)
    jacobian = surface.trace(offsets.feet, 1 / offsets.slopes).jacobian()[:, :count]
    jacobian = np.where(np.isfinite(jacobian), jacobian, 0.0) * np.sqrt(share)
    plain, correlations = standard_errors(jacobian, values, 1.0)
    influence = correlations @ (jacobian * plain[:, None])
    leverage = np.einsum("pi,pi->i", influence, jacobian * plain[:, None]).clip(0, 0.9)
    stiffness = max(float((share * (2 * share - 1)).sum() / share.sum()), 0.3)
    pulls = influence * (np.sqrt(share) * z * scale / (1 - leverage) / stiffness)
    sizes = np.linalg.norm(pulls, axis=1).clip(min=1e-300)
    return sizes * plain, (pulls / sizes[:, None]) @ (pulls / sizes[:, None]).T


def _interpolates(cloud: Cloud, tree: Node, parameters: int) -> bool:
    """Whether the terms in one column alone have constants enough to vanish at each of its few values."""
    few = [column for column in variables(tree) if 2 < cloud.levels[column] <= parameters]
    algebra = cloud.space.algebra
    terms = [algebra.tree(dict([term])) for term in algebra.terms(tree).items()] if few else []
    return any(
        sum(max(len(constants(term)), 1) for term in terms if set(variables(term)) <= {column})
        > cloud.levels[column]
        for column in few
    )


def _spreads(part: Part, offsets: Offsets, parameters: int, relative: bool) -> tuple[float, float]:
    """Under this kind of noise and under the other, both as the additive spread that is as likely."""
    ratios = offsets.slopes / directions(offsets.gradients * part.scales[not relative])[1]
    logs = np.log(ratios[(ratios > 0) & (ratios < math.inf)])
    if not len(logs):
        return math.inf, math.inf
    own, other = (noise_level(offsets.distances * factor, parameters)[1] for factor in (1.0, ratios))
    price, typical = 2 ** (_RELATIVE_BITS / len(ratios)), math.exp(logs.mean())
    return (own * typical * price, other) if relative else (own, other / typical * price)


def _contrast(
    cloud: Cloud, surface: Surface, part: Part, offsets: Offsets, parameters: int, relative: bool
) -> float:
    if np.count_nonzero(np.abs(offsets.folds) > _MOST_FOLD) > len(offsets.folds) / 2:
        return 0.0
    apart = surface.offsets(part.shuffled, cloud.scales(surface.columns, part.shuffled, relative)).distances
    error, arithmetic, _ = rounding_errors(surface, part.shuffled, np.zeros(1))
    apart[error <= _CANCELLED * arithmetic] = 0.0
    apart = np.sort(np.abs(apart[~np.isnan(apart)])).clip(max=2.0)
    if len(apart) < 8:
        return 0.0
    real = np.sort(np.abs(offsets.distances))[parameters:]
    far, near = (own[(_QUANTILES * (len(own) - 1)).round().astype(int)] for own in (apart, real))
    low, middle, high, tail = np.nan_to_num(np.where(far > 1e-9, far, 0.0) / near.clip(min=_FINEST)).tolist()
    contrast = min(2 * low, middle, high)
    return contrast if contrast > _CLEAR_CONTRAST else min(contrast, tail)


def _rows_that_count(
    cloud: Cloud, columns: list[int], offsets: Offsets, scales: Floats, spread: float
) -> float:
    """Distinct rows, in the columns that it pins down. A slight term in another column adds no evidence."""
    if cloud.levels[columns].min() > len(offsets.slopes) / 4:
        return math.inf
    shares = np.nan_to_num(np.abs(directions(offsets.gradients * scales)[0])).mean(axis=1)
    pinned = (shares >= min(LEAST_CONTRAST * spread, np.sort(shares)[-2])) | (cloud.spreads[columns] == 0)
    return len(cloud.part(np.compress(pinned, columns).tolist()).rows)


def _exactness(cloud: Cloud, surface: Surface, part: Part, offsets: Offsets, spread: float) -> Exactness:
    """Compare each row's value with what rounding, in the table and in arithmetic, could have made it."""
    steps = cloud.steps[surface.columns][:, part.rows]
    if spread > (_ROUNDING_SPREAD if steps.any() else 1e-5):
        return Exactness.NO
    error, arithmetic, rounding = rounding_errors(surface, part.X, steps)
    within = error <= 0.7 * rounding.sum(axis=0) + arithmetic
    shares = (error / (np.hypot.reduce(rounding, axis=0) + arithmetic + 1e-300))[within]
    if np.mean(error <= arithmetic) >= _MOST_ROWS:
        exact = Exactness.TO_ARITHMETIC
    elif (
        within.mean() >= _MOST_ROWS and np.mean(np.square(shares)) < 1.6 / 12
    ):  # a uniform error's variance is 1/12
        exact = Exactness.TO_THE_DIGITS
    else:
        return Exactness.NO
    if len(constants(surface.tree)) > 2:
        jacobian = surface.trace(part.X, row_weights(offsets, max(spread, 1e-12))).jacobian()
        unit = np.nan_to_num(directions(np.nan_to_num(jacobian).T)[0])
        if np.linalg.svd(unit, compute_uv=False)[-1] < _EXACT_GAP * spread:
            return Exactness.NO
    return exact


def rounding_errors(surface: Surface, X: Floats, steps: Floats) -> tuple[Floats, Floats, Floats]:
    """For each row: |f|, what arithmetic could add to it, and what each column's last digit could."""
    traced, count = surface.trace(X), X.shape[1]
    magnified = np.nan_to_num(np.abs(traced.values * traced.adjoints), posinf=0).max(axis=0)[:count]
    slopes = np.abs(np.nan_to_num(traced.gradient(len(X))[:, :count]))
    return np.abs(traced.values[-1, :count]), PRECISION * magnified, slopes * steps
