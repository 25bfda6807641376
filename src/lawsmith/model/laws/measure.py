"""Fit a relation, and say whether it holds."""

import math

import numpy as np

from lawsmith.expressions.tree import Node, call, constants, variables
from lawsmith.model.candidate import danger_bits
from lawsmith.model.exactness import Exactness, exactness
from lawsmith.model.fit import Care, predict
from lawsmith.model.laws import null
from lawsmith.model.laws.cloud import SOME_ROWS, Cloud
from lawsmith.model.laws.fitting import Fitting
from lawsmith.model.laws.prior import grammar_bits, priced
from lawsmith.model.laws.relation import Relation
from lawsmith.model.length import PRECISION
from lawsmith.model.likelihoods.base import root_mean_square
from lawsmith.model.outliers import ARITHMETIC, GREATEST_SHARE, are_wild
from lawsmith.model.residuals import ranks
from lawsmith.model.surface import directions

SPARE_ROWS = 3  # beyond the constants, without which nothing can be judged
_CARE = Care(32, 3e-4, 8, 0.0)
_RELATIVE_BITS = 8.0  # the price of saying that noise is relative
_EXACT_GAP = 1e3  # with a constant fewer, an exact law misses by this factor more


def measure(cloud: Cloud, tree: Node, relative: bool = False, curve_bits: float = math.inf) -> Relation:
    """Some term must have a fixed coefficient. `relative` is the kind of noise to try first."""
    if not _can_be_judged(cloud, tree):
        return Relation(tree)
    fitting = Fitting.of(cloud, tree, relative, _CARE)
    spread, other = _spreads(fitting, relative)
    if ARITHMETIC < other < spread < 1 / null.CHANCE_CONTRAST:
        relative = not relative
        fitting = Fitting.of(cloud, fitting.surface.tree, relative, _CARE)
        spread, _ = _spreads(fitting, relative)
    if not spread < math.inf:
        return Relation(tree)
    tree, contrast, rows = fitting.surface.tree, _contrast(fitting, relative), len(fitting.projection.rows)
    bits = grammar_bits(cloud, tree)
    relation = Relation(
        tree, bits, fitting.parameters, spread, contrast, rows, relative=relative, curve_bits=curve_bits
    )
    return _tested(relation, fitting) if contrast >= null.LEAST_CONTRAST else relation


def _contrast(fitting: Fitting, relative: bool) -> float:
    """Under relative noise no row is over 100% from a = b, though it be decades off. log(a/b) shows that."""
    tree, contrast = fitting.surface.tree, null.contrast(fitting, relative)
    if not (relative and tree.op == "sub" and null.CHANCE_CONTRAST < contrast < null.CLEAR_CONTRAST):
        return contrast
    in_logs = Fitting.of(fitting.cloud, call("log", call("div", *tree.args)), relative)
    return max(contrast, null.contrast(in_logs, relative))


def _tested(relation: Relation, fitting: Fitting) -> Relation:
    """A relation holds if it saves more bits on the rows than it takes to write down."""
    cloud = fitting.cloud
    if danger_bits(cloud.memo.get("data", lambda: cloud.data_of(cloud.X)), relation.tree) == math.inf:
        return Relation(relation.tree)  # so quick a wave fills a band, and is near any row in it
    exact, inliers, parameters = _exactness(fitting, relation.spread), fitting.inliers(), relation.parameters
    may_be_walks = not exact and null.may_be_walks(fitting)
    relation, price = priced(cloud, relation, may_be_walks)
    rows = null.effective_rows(fitting, relation._replace(exactness=exact), may_be_walks)
    # Each outlier is a row of evidence lost, and another spent on having chosen it.
    spare = rows * (2 * inliers.mean() - 1) - parameters
    if spare < SPARE_ROWS:
        return relation
    saved = spare * math.log2(relation.contrast / null.CHANCE_CONTRAST)
    sizes = np.where(inliers, np.abs(fitting.offsets.distances), 0.0)
    scores = ranks(sizes[fitting.projection.repeats[: 2 * SOME_ROWS]])
    return relation._replace(
        effective_rows=rows,
        exactness=exact,
        holds=bool(saved > price),
        ranks=scores / (np.linalg.norm(scores) or 1.0),
    )


def _exactness(fitting: Fitting, spread: float) -> Exactness:
    """On the rows that are not outliers."""
    data, surface = fitting.projection.data, fitting.surface
    kept = ~are_wild(fitting.offsets.distances, fitting.parameters, PRECISION)
    if kept.mean() < 1 - GREATEST_SHARE:
        return Exactness.NO
    if not kept.all():
        data = fitting.cloud.data_of(data.X[:, kept], None if data.steps is None else data.steps[:-1, kept])
    exact = exactness(data, surface.program, predict(data, surface.program), spread)
    if root_mean_square(fitting.offsets.distances[kept]) < PRECISION:
        exact = Exactness.TO_ARITHMETIC  # though the source's own arithmetic lost more digits than ours
    if exact and fitting.parameters > 2:
        # A polynomial that only hugs a smooth curve would be nearly as close with a constant fewer.
        jacobian = surface.trace(data.X, 1 / fitting.offsets.slopes[kept]).jacobian()
        unit = np.nan_to_num(directions(np.nan_to_num(jacobian).T)[0])
        if np.linalg.svd(unit, compute_uv=False)[-1] < _EXACT_GAP * spread:
            return Exactness.NO
    return exact


def _can_be_judged(cloud: Cloud, tree: Node) -> bool:
    """It needs two columns that vary, not both switches, and rows that its constants cannot just absorb."""
    used, parameters = variables(tree), len(constants(tree))
    if (cloud.levels[used] > 1).sum() < 2 or not cloud.spreads[used].any():
        return False
    has_rows = len(cloud.projection(used).rows) >= parameters + SPARE_ROWS
    few_valued = [column for column in used if 2 < cloud.levels[column] <= parameters]
    return has_rows and not any(_interpolates(cloud, tree, column) for column in few_valued)


def _interpolates(cloud: Cloud, tree: Node, column: int) -> bool:
    """Whether the terms in this column alone have constants enough to vanish at each of its values."""
    algebra = cloud.space.algebra
    terms = [algebra.tree({factors: coefficient}) for factors, coefficient in algebra.terms(tree).items()]
    freedom = sum(max(len(constants(term)), 1) for term in terms if set(variables(term)) <= {column})
    return freedom > cloud.levels[column]


def _spreads(fitting: Fitting, relative: bool) -> tuple[float, float]:
    """Under this kind of noise and under the other, both as the additive spread that is as likely."""
    offsets, other_scales = fitting.offsets, fitting.projection.likelihoods[not relative].column_scales
    ratios = offsets.slopes / directions(offsets.gradients * other_scales)[1]
    logs = np.log(ratios[(ratios > 0) & (ratios < math.inf)])
    if not len(logs):
        return math.inf, math.inf
    this, other = (fitting.likelihood.spread(offsets.distances * k, fitting.parameters) for k in (1, ratios))
    price, typical = 2 ** (_RELATIVE_BITS / len(ratios)), math.exp(logs.mean())
    return (this * typical * price, other) if relative else (this, other / typical * price)
