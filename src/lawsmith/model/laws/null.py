"""What unrelated columns could do by chance: when shuffled, when they wander, and when they cluster."""

import math

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.catalogue.curves import TIME
from lawsmith.model.curve_prior import quantity_of
from lawsmith.model.exactness import arithmetic_error
from lawsmith.model.laws.cloud import SOME_ROWS
from lawsmith.model.laws.fitting import Fitting
from lawsmith.model.laws.relation import Relation
from lawsmith.model.outliers import ARITHMETIC
from lawsmith.model.residuals import independent_rows
from lawsmith.model.surface import directions

CHANCE_CONTRAST = 2.5  # what columns that are merely correlated reach
LEAST_CONTRAST, CLEAR_CONTRAST = 5.0, 14.0  # of a law; and of one that is plain, whatever its length
_QUANTILES = np.array([0.25, 0.5, 0.8, 0.92])  # of the distances, at each of which the contrast must hold
_FARTHEST = 2.0  # spreads: a shuffled row counts as no farther
_MOST_FOLD = 0.15  # past this the surface doubles back among the rows, and gains by being near them twice
CANCELLED = 1e3  # times the error of arithmetic: a smaller value is an identity's, whatever its slope
_WALK_ROWS = 10.0  # independent rows that a random walk may seem to have, for each term fitted to it
_SIGNIFICANT = 1.4  # standard deviations of the correlation between successive distances
# A power law or an exponential is too short to follow a walk. Each further bit can follow so many rows.
_TREND_BITS, _ROWS_A_BIT = 32.0, 8.0
_CLUSTER_RADIUS = 16.0  # in the rows' distances from the law; within a wider cluster it is tested anyway


def contrast(fitting: Fitting, relative: bool) -> float:
    """How many times farther shuffled rows lie than real ones, for near and far rows alike."""
    surface, offsets, shuffled = fitting.surface, fitting.offsets, fitting.projection.shuffled
    if np.mean(np.abs(offsets.folds) > _MOST_FOLD) > 0.5:
        return 0.0
    apart = surface.offsets(shuffled, fitting.cloud.scales(surface.columns, shuffled, relative)).distances
    traced = surface.trace(shuffled)
    apart[(np.abs(traced.values[-1]) <= CANCELLED * arithmetic_error(traced))[: len(apart)]] = 0.0
    apart = np.abs(apart[~np.isnan(apart)]).clip(max=_FARTHEST)
    if len(apart) <= len(_QUANTILES):
        return 0.0
    far, near = _quantiles(apart, 0), _quantiles(np.abs(offsets.distances), fitting.parameters)
    low, middle, high, tail = np.nan_to_num(far * (far > ARITHMETIC) / near.clip(min=1e-15)).tolist()
    bulk = min(2 * low, middle, high)  # the lowest quantile only rules out a few tight clusters
    return bulk if bulk > CLEAR_CONTRAST else min(bulk, tail)


def _quantiles(sizes: Floats, dropped: int) -> Floats:
    ordered = np.sort(sizes)[dropped:]
    return ordered[np.round(_QUANTILES * (len(ordered) - 1)).astype(int)]


def effective_rows(fitting: Fitting, relation: Relation, may_be_walks: bool) -> float:
    """How many times the rows test a relation. Repeats, clusters and runs of like errors test it once."""
    cloud, offsets, columns = fitting.cloud, fitting.offsets, np.array(fitting.surface.columns)
    scales = fitting.likelihood.column_scales
    # Only the columns that it pins down count, and two always do: a slight term in another adds no evidence.
    shares = np.nan_to_num(np.abs(directions(offsets.gradients * scales)[0])).mean(axis=1)
    pinned = (shares >= min(LEAST_CONTRAST * relation.spread, np.sort(shares)[-2])) | (
        cloud.spreads[columns] == 0
    )
    distinct = len(cloud.projection(columns[pinned].tolist()).rows)
    if relation.exactness:
        return distinct
    order = _table_order(fitting)
    if may_be_walks and _is_like_a_spurious_regression(fitting, relation, order):
        return 0.0
    rows = min(distinct, independent_rows(offsets.distances[order]) + len(offsets.distances) - len(order))
    if cloud.are_settings[columns[pinned]].any():  # its clusters are there by design
        return rows
    return min(rows, _count_clusters(fitting.projection.data.X[pinned], scales[pinned], relation.spread))


def may_be_walks(fitting: Fitting) -> bool:
    """Whether, in the table's order, two of its columns could be unrelated walks.

    One that was swept is none, unless it is the time, along which anything may drift.
    """
    cloud, columns = fitting.cloud, fitting.surface.columns
    read = [each for each in columns if not cloud.are_swept[each] or quantity_of(cloud.space, each) == TIME]
    return len(read) > 1 and not _holds_for_differences(fitting, _table_order(fitting))


def _table_order(fitting: Fitting) -> Ints:
    """Of the inliers."""
    order = np.argsort(fitting.cloud.places[fitting.projection.rows])
    return order[fitting.inliers()[order]]


def _is_like_a_spurious_regression(fitting: Fitting, relation: Relation, order: Ints) -> bool:
    """That leaves distances that wander; or, on few rows, is long enough to have followed the walks."""
    count, time = len(order), _autocorrelation_time(fitting.offsets.distances[order])
    is_correlated = (time - 1) / (time + 1) > _SIGNIFICANT / math.sqrt(count)
    wanders = is_correlated and count / time < _WALK_ROWS * (relation.parameters + 2)
    is_long = relation.bits > _TREND_BITS + count / _ROWS_A_BIT
    return wanders or is_long


def _autocorrelation_time(distances: Floats) -> float:
    """Summed to the first negative lag; or by Durbin and Watson's ratio, which is less biased on few rows."""
    count, centred = len(distances), distances - distances.mean()
    covariances = np.fft.irfft(np.square(np.abs(np.fft.rfft(centred, 2 * count))))[:count]
    summed = 2 * covariances[: np.argmax(covariances <= 0)].sum() / covariances[0] - 1
    return float(max(summed, 4 * covariances[0] / np.square(np.diff(centred)).sum() - 1))


def _holds_for_differences(fitting: Fitting, order: Ints) -> bool:
    """Whether, at some lag, the columns' second differences cancel across the surface. Walks' do not.

    Steady growth bends a column too, so each counts on a linear or a logarithmic scale, whichever bends less.
    """
    offsets, places = fitting.offsets, fitting.cloud.places[fitting.projection.rows[order]]
    X, normals = fitting.projection.data.X[:, order], (offsets.gradients / offsets.slopes)[:, order]
    longest_lag = len(order) // (
        fitting.parameters + 2
    )  # over longer ones, the constants can make them cancel
    for lag in (2**power for power in range(max(longest_lag, 1).bit_length())):
        linear = _bends(X, places, lag) * np.abs(normals[:, lag:-lag])
        relative = _bends(np.log(np.abs(X)), places, lag) * np.abs(X * normals)[:, lag:-lag]
        is_growth = relative.sum(axis=1, keepdims=True) < linear.sum(axis=1, keepdims=True)
        unrelated = np.hypot.reduce(np.where(is_growth, relative, linear), axis=0)
        if unrelated.sum() > LEAST_CONTRAST * _bends(offsets.distances[order], places, lag).sum():
            return True
    return False


def _bends(series: Floats, places: Ints, lag: int) -> Floats:
    """How far each value is from the line through those `lag` before and after. A sample's rows have gaps."""
    before, middle, after = slice(None, -2 * lag), slice(lag, -lag), slice(2 * lag, None)
    share = (places[middle] - places[before]) / (places[after] - places[before])
    return np.abs(series[..., middle] - (1 - share) * series[..., before] - share * series[..., after])


def _count_clusters(X: Floats, scales: Floats, spread: float) -> float:
    """Infinite unless most rows lie in tight ones. A cluster ends at a gap in the distances from a member."""
    X, scales = X[:, :SOME_ROWS], scales[:, :SOME_ROWS]
    distances = np.sqrt(np.square((X[:, :, None] - X[:, None]) / scales[:, :, None]).sum(axis=0))
    ordered = np.sort(distances, axis=1)
    radii, beyond = ordered[:, 1:-1], ordered[:, 2:]
    # Among few neighbours chance leaves wider gaps.
    is_gap = (beyond > radii * (1.5 + 6 / np.arange(1, len(ordered) - 1))) & (
        radii < _CLUSTER_RADIUS * spread
    )
    members = distances <= (radii * is_gap).max(axis=1, keepdims=True, initial=0)
    sizes = (members * members.sum(axis=1, keepdims=True)).max(axis=0).clip(min=1)
    count = float((1 / sizes).sum())
    return count if count < len(sizes) / 2 else math.inf
