"""Power laws: log|y| against the logarithms of the columns."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.expressions.tree import Node, call, chain, const, monomial, var
from lawsmith.search.bank.monomials import monomial_values, with_dimension
from lawsmith.search.explicit.fitting import measure
from lawsmith.search.explicit.harvest import Brief, Harvest, Harvester
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.length import PRECISION, description_length
from lawsmith.search.linear import eliminate, rounded_exponents, solve
from lawsmith.search.space import CONSTANT_BITS

_STRAIGHT_LINE = 1e-9  # logarithms that scatter less than this lie on a power law
_ROBUST_PASSES, _ROBUST_WIDTH = 4, 3.0  # of reweighting; median errors past which a row counts less
_MOST_FACTORS, _SCREENED_ROWS = 16, 1500  # columns in a power law, and rows on which they are chosen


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
    if space.target and not space.unit_constants and columns:  # a constant would be unsound
        for exponents in with_dimension(space, columns, space.target)[0][:1]:
            bare = monomial(full_exponents(problem, columns, exponents))
            harvester.harvest.candidates.append(measure(problem, brief.objective, bare, None))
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
            weights = robust_weights(design, logs[-1], weights)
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


def _most_telling(problem: Problem, columns: Sequence[int]) -> Sequence[int]:
    """Of many columns, those that carry most of one fit on them all."""
    if len(columns) <= _MOST_FACTORS:
        return columns
    logs = log_sizes(np.vstack([problem.X[list(columns), :_SCREENED_ROWS], problem.y[:_SCREENED_ROWS]]))[0]
    logs -= logs.mean(axis=1, keepdims=True)
    shares = np.abs(solve(logs[:-1], logs[-1])[0]) * logs[:-1].std(axis=1)
    return sorted(columns[i] for i in np.argsort(-shares)[:_MOST_FACTORS])


def robust_weights(design: Floats, target: Floats, weights: Floats) -> Floats:
    """The weights, lowered on rows that a linear fit misses by far."""
    weights = robust = weights / (weights.max() or 1.0)
    for _ in range(_ROBUST_PASSES):
        errors = np.abs(target - solve(design * robust, target * robust)[0] @ design) * weights
        if errors.max() < 1e-10:
            break
        robust = weights / np.hypot(1, errors / (_ROBUST_WIDTH * np.median(errors[weights > 0]) + 1e-15))
    return robust
