"""log|y| against the logarithms of the columns: power laws, and what bends a law away from one."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.expressions.tree import Node, call, chain, const, monomial, var
from lawsmith.search.bank.monomials import monomial_values
from lawsmith.search.explicit.harvest import Brief, Harvest, Harvester
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.length import PRECISION, description_length
from lawsmith.search.linear import eliminate, rounded_exponents, solve
from lawsmith.search.space import CONSTANT_BITS

_STRAIGHT = 0.12  # of the strongest curvature: a column with less only multiplies the law
_STRAIGHT_LINE = 1e-9  # logarithms that scatter less than this lie on a power law
_ROBUST_PASSES = 4
_MOST_FACTORS, _SCREENED_ROWS = 16, 1500


class Shape(NamedTuple):
    """What a quadratic in the logarithms suggests. Exponents are over all columns."""

    prefactors: list[Floats]
    curved: tuple[int, ...]  # the columns that are more than a factor
    groups: list[Floats]  # monomials along which the law bends


def log_sizes(values: Floats) -> tuple[Floats, Floats]:
    """log|values| with zeros for the undefined, and the rows where every line is defined."""
    logs = np.log(np.abs(values))
    defined = np.isfinite(logs)
    return np.where(defined, logs, 0.0), np.asarray(np.atleast_2d(defined).all(axis=0))


def full_exponents(problem: Problem, columns: Sequence[int], exponents: Floats) -> Floats:
    full = np.zeros(len(problem.X))
    full[list(columns)] = exponents
    return full


def exponent_steps(values: Floats) -> Floats:
    """Halves, but whole numbers for what can be negative."""
    return np.where(values.min(axis=1, initial=0) < 0, 1.0, 0.5)


def scaled_to_fit(tree: Node, values: Floats, target: Floats) -> Node:
    """The tree, which has these values, times the median of what the target is to them."""
    ratios = target / values
    ratios = ratios[np.isfinite(ratios)]
    return call("mul", const(np.median(ratios) if len(ratios) else 1.0), tree)


def power_laws(problem: Problem, brief: Brief, columns: Sequence[int]) -> Harvest:
    """A task: a constant, and power laws. A glance tries only those in all the columns."""
    harvester, space = Harvester(problem, brief), problem.space
    harvester.offer(space.encode(const(np.median(problem.y) or problem.y.mean())), eager=True)
    trees = _power_laws(problem, brief, _most_telling(problem, columns))
    for place, tree in enumerate(islice(trees, 2 if brief.is_glance else None)):
        if not harvester.harvest.is_exact:
            harvester.offer(space.encode(tree), eager=not (brief.is_glance and place))
        if harvester.harvest.is_exact:
            break
    return harvester.harvest


def _power_laws(problem: Problem, brief: Brief, columns: Sequence[int]) -> Iterator[Node]:
    """Under relative errors, then additive ones; with exponents rounded, then free."""
    X = problem.X[list(columns)]
    logs, defined = log_sizes(np.vstack([X, problem.y]))
    design, steps = np.vstack([np.ones(problem.count), logs[:-1]]), np.append(0.0, exponent_steps(X))
    seen = set()
    for weights in (1.0, np.abs(problem.y) * brief.objective.precision) if defined.any() else ():
        weights = defined * weights
        if not brief.is_glance:
            weights = _robust(design, logs[-1], weights)
        vectors, target = design * weights, logs[-1] * weights
        for subset in _subsets(vectors, target, weights.mean(), brief.is_glance):
            exact, free = np.zeros((2, len(design)))
            exact[subset] = rounded_exponents(vectors[subset], target, steps[subset])
            free[subset] = solve(vectors[subset], target)[0]
            for exponents in (exact[1:], np.where(steps == 1, exact, free)[1:]):
                if (mark := tuple(exponents.round(2))) not in seen:
                    seen.add(mark)
                    tree = power_product(full_exponents(problem, columns, exponents))
                    yield scaled_to_fit(tree, monomial_values(exponents[None], X)[0], problem.y)


def _subsets(vectors: Floats, target: Floats, weight: float, is_glance: bool) -> list[Ints]:
    """Of the constant and the columns: as many as the rows can fix, and the two best by length."""
    rows, every = len(target), np.arange(len(vectors))
    if (is_glance and len(every) <= rows - 2) or solve(vectors, target)[1].std() <= _STRAIGHT_LINE * weight:
        return [every]
    price = np.where(every, 1.0, 1e-9)  # the constant always stays
    subsets = list(eliminate(vectors, target, min(len(every), rows - 2), price))[:-1]

    def length(subset: Ints) -> float:
        error = np.square(solve(vectors[subset], target)[1]).sum() + PRECISION**2
        return description_length(CONSTANT_BITS * len(subset), len(subset), math.sqrt(error), rows)

    return subsets[:1] + sorted(subsets, key=length)[:2]


def power_product(exponents: Floats) -> Node:
    """Exponents that are no multiple of a half are free constants."""
    exact = 2 * exponents % 1 == 0
    free = [call("pow", var(i), const(exponents[i])) for i in np.flatnonzero(~exact).tolist()]
    return chain("mul", [monomial(exponents * exact), *free])


def shape(problem: Problem, columns: Sequence[int], weights: Floats, guide: Floats | None) -> Shape:
    """See `views.Sight` for the last two."""
    X, guide = problem.X[list(columns)], problem.y if guide is None else guide
    logs, defined = log_sizes(np.vstack([X, guide]))
    logs[-1] += np.where(defined, problem.y / guide - 1, 0.0)
    target, logs = logs[-1], logs[:-1] - logs[:-1].mean(axis=1, keepdims=True)
    linear = np.vstack([np.ones(problem.count), logs])
    weights = _robust(linear, target, defined * np.abs(guide) * weights)
    steps = exponent_steps(X)
    slopes = solve(linear * weights, target * weights)[0][1:]
    prefactors: list[Floats] = [np.round(slopes / steps) * steps, np.round(slopes)]
    curved, groups = np.ones(len(X), bool), list[Floats]()
    i, j = np.triu_indices(len(X))
    if problem.count > 2 * (len(i) + len(linear)) and len(X) > 1:
        fitted = solve(np.vstack([linear, logs[i] * logs[j]]) * weights, target * weights)[0]
        hessian = np.zeros((len(X), len(X)))
        hessian[i, j] = fitted[len(linear) :]
        hessian += hessian.T
        widths = logs.std(axis=1)
        bend = np.linalg.norm(hessian * np.outer(widths, widths), axis=1)
        curved = (bend > _STRAIGHT * bend.max()) | (np.abs(slopes - prefactors[0]) > 0.1)
        prefactors.insert(0, np.where(curved, 0.0, prefactors[0]))
        sizes, axes = np.linalg.eigh(hessian * np.outer(curved, curved))
        for axis in axes.T[np.argsort(-np.abs(sizes))[:2]]:
            whole = [axis * top / np.abs(axis).max() for top in (1, 2, 3, 4)]
            nearest = min(whole, key=lambda own: np.abs(own - own.round()).max() + 0.04 * np.abs(own).max())
            if np.abs(nearest - nearest.round()).max() < 0.3:
                groups += [
                    nearest.round() * power
                    for power in (1, -1, 0.5, -0.5)[: 2 + 2 * (np.abs(nearest).max() > 1.5)]
                ]
    return Shape(
        [full_exponents(problem, columns, own) for own in prefactors],
        tuple(column for column, bends in zip(columns, curved, strict=True) if bends),
        [full_exponents(problem, columns, own) for own in groups],
    )


def _most_telling(problem: Problem, columns: Sequence[int]) -> Sequence[int]:
    """Of many columns, those that carry most of one fit on them all."""
    if len(columns) <= _MOST_FACTORS:
        return columns
    logs = log_sizes(np.vstack([problem.X[list(columns), :_SCREENED_ROWS], problem.y[:_SCREENED_ROWS]]))[0]
    logs -= logs.mean(axis=1, keepdims=True)
    shares = np.abs(solve(logs[:-1], logs[-1])[0]) * logs[:-1].std(axis=1)
    return sorted(columns[i] for i in np.argsort(-shares)[:_MOST_FACTORS])


def _robust(design: Floats, target: Floats, weights: Floats) -> Floats:
    """The weights, lowered on rows that a linear fit misses by far."""
    weights = robust = weights / (weights.max() or 1.0)
    for _ in range(_ROBUST_PASSES):
        errors = np.abs(target - solve(design * robust, target * robust)[0] @ design) * weights
        if errors.max() < 1e-10:
            break
        robust = weights / np.hypot(1, errors / (3 * np.median(errors[weights > 0]) + 1e-15))
    return robust
