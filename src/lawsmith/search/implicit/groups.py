"""Which columns to search together, and whether their rows lie thinly enough to hide a law."""

import math
from collections.abc import Sequence

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.tree import Node
from lawsmith.search.implicit.geometry import normals
from lawsmith.search.implicit.problem import Cloud
from lawsmith.search.patterns import ranks

Group = tuple[int, ...]

LARGEST = 8  # columns in a group
_WAVES = 3  # functions of each column's rank
_FALSE_ALARMS = 0.02  # the chance that independent columns form a group
_WEAK = 0.04  # of the strongest partner's score: a second group leaves weaker ones out
_CENTRES = 40
_NORMAL_ROWS = 16


def dependent_groups(cloud: Cloud) -> list[Group]:
    """For each column, those that tell something about it, most telling first; the closest groups come first.

    Each column stands for a few waves in its rank, so that sizes count as well as values.
    """
    columns, count = cloud.columns, cloud.count
    waves = min(_WAVES, 1 + count // 40)
    shapes = np.cos(np.arange(1, waves + 1)[:, None] * (ranks(cloud.X[columns])[:, None] + 1) * (np.pi / 2))
    shapes -= shapes.mean(axis=2, keepdims=True)
    basis, triangle = np.linalg.qr(shapes.swapaxes(1, 2))
    basis *= np.abs(np.diagonal(triangle, axis1=1, axis2=2))[:, None] > 1e-6  # few values make few shapes
    shapes = basis.swapaxes(1, 2).reshape(-1, count)
    gram, surprise = shapes @ shapes.T, math.log(len(columns) ** 2 / _FALSE_ALARMS)
    bar = waves**2 + 1.5 * waves * math.sqrt(surprise) + 1.5 * surprise  # about χ²'s quantile
    found: dict[frozenset[int], tuple[float, Group]] = {}
    for target in range(len(columns)):
        chosen, scores, left = _blanket(gram, target, waves, count, bar)
        strong = [own for own, score in zip(chosen[1:], scores, strict=True) if score > _WEAK * max(scores)]
        for group in ([target, *strong], chosen) if scores else ():
            entry = (left * 1.5 ** len(group), tuple(columns[i] for i in group))
            found[frozenset(group)] = min(entry, found.get(frozenset(group), entry))
    return [group for _, group in sorted(found.values())]


def _blanket(
    gram: Floats, target: int, waves: int, count: int, bar: float
) -> tuple[list[int], list[float], float]:
    """Forward selection by partial correlation: the columns, their scores, and the share left unexplained."""
    own = slice(target * waves, (target + 1) * waves)
    cross, variances, basis = gram[own].copy(), np.diag(gram).copy(), np.empty((0, len(gram)))
    chosen, scores = [target], list[float]()
    while True:
        sizes, axes = np.linalg.eigh(cross[:, own] + np.diag(np.where(np.diag(gram)[own] > 0.5, 1e-4, 1.0)))
        partial = np.square(axes.T @ cross) / sizes[:, None] / (variances + 1e-4)
        score = partial.sum(axis=0).reshape(-1, waves).sum(axis=1) * (count - len(basis))
        score[chosen] = 0.0
        best = int(np.argmax(score))
        if score[best] < bar or len(chosen) == LARGEST:
            return chosen, scores, float(sizes[0])
        chosen.append(best)
        scores.append(float(score[best]))
        block = slice(best * waves, (best + 1) * waves)
        lines = gram[block] - basis[:, block].T @ basis
        lines = np.linalg.solve(np.linalg.cholesky(lines[:, block] + 1e-6 * np.eye(waves)), lines)
        cross, variances = cross - lines[:, own].T @ lines, variances - np.square(lines).sum(axis=0)
        basis = np.vstack([basis, lines])


def free_columns(cloud: Cloud, laws: Sequence[Node], group: Group, slack: float = 1e-10) -> Group:
    """The group less each column that the laws fix, given those before it, to a variance of `slack`."""
    if not laws:
        return group
    columns, basis, _ = normals(cloud, laws, cloud.X[:, :_NORMAL_ROWS])
    tangents = np.eye(len(columns)) - np.einsum("lar,lbr->rab", basis, basis)
    bound: list[int] = []
    free: list[int] = []
    for column in group:
        if column in columns:
            trial = [*bound, columns.index(column)]
            if np.median(np.linalg.eigvalsh(tangents[:, trial][:, :, trial])[:, 0]) < slack:
                continue
            bound = trial
        free.append(column)
    return tuple(free)


def thickness(cloud: Cloud, group: Group, dimensions: int) -> float:
    """How far patches of rows reach in the last of so many dimensions: 1 if they fill it, 0 on a law.

    Patches come in several sizes, since noise thickens small ones and curvature large ones.
    """
    rng = np.random.default_rng(0)
    levels = cloud.levels[list(group), None]
    jitter = (
        levels < cloud.count / 2
    ) / levels  # rows that share a value are not for that reason on a surface
    points = (ranks(cloud.X[list(group)]) + jitter * rng.uniform(-1, 1, (len(group), cloud.count))).T
    nearest = np.argsort(np.square(points).sum(axis=1) - 2 * points[:_CENTRES] @ points.T, axis=1)
    least, size = math.inf, 3 * dimensions + 3
    while size <= cloud.count / 5 or least == math.inf:
        patches = points[nearest[:, :size]]
        patches -= patches.mean(axis=1, keepdims=True)
        reach = np.linalg.eigvalsh(patches.swapaxes(1, 2) @ patches)[:, -dimensions:]
        by_chance = max(1 - math.sqrt((dimensions - 0.8) / patches.shape[1]), 0.05) ** 2
        least = min(least, float(np.median(reach[:, 0] / reach.mean(axis=1))) / by_chance)
        size *= 4
    return least
