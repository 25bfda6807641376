"""Fit a formula's constants under an objective, and measure it."""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.operators import Code
from lawsmith.expressions.tree import Node, constants, postorder, size, variables, with_constants
from lawsmith.kernels.evaluate import Trace, evaluate, trace
from lawsmith.kernels.fit import fit
from lawsmith.kernels.program import OP, Program
from lawsmith.search.explicit.objective import Custom, Objective
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.length import PRECISION
from lawsmith.search.sample import SAMPLE_ROWS, count_distinct

_POLE_BITS = 12.0  # a pole among the rows is seldom a law, and always a danger to predictions
_STAND_IN_BITS = 6.0  # a sliver of a wave can pass for any gentle curve
_ROWS_A_CYCLE = 3  # with fewer, a wave of any frequency can be made to fit
_SIMPLEX_CALLS, _SIMPLEX_ROWS = 40, 2_000_000  # of a user's loss: for each constant, and rows in all
_WIDEST_EXACT = 0.05  # a spread above this is no matter of rounding, however few the digits
_STRAY_SHARE = 0.01  # of rows, where the source's own arithmetic may have lost more digits than ours
_STRAY_FACTOR = 1e4
_NOTICEABLE = 1e-9  # a relative error that no cancellation between huge terms excuses
# Rounding errors are uniform, with a variance of step²/12. These margins allow for the fitted constants.
_LEAST_VARIANCE, _MOST_VARIANCE = 0.4, 1.6
_MOST_STEPS, _STRAY_STEPS = 0.7, 3.0  # the largest error, in steps; and times that for stray rows


class Care(NamedTuple):
    """How hard to fit."""

    iterations: int
    tolerance: float
    reweightings: int
    smallest_error: float  # see Objective.weights


QUICK = Care(10, 3e-7, 2, 3e-2)
CLOSE = Care(40, 1e-7, 5, 1e-2)
BRISK = Care(10, 1e-9, 5, 1e-2)
FINAL = Care(120, 1e-15, 25, 1e-5)


class Exactness(IntEnum):
    NO = 0
    TO_THE_DIGITS = 1  # that the table was written with
    TO_ARITHMETIC = 2


class Candidate(NamedTuple):
    tree: Node
    size: int
    bits: float
    parameters: int
    spread: float
    exactness: Exactness = Exactness.NO

    def length(self, objective: Objective) -> float:
        return objective.length(self.bits, self.parameters, self.spread)


def predict(problem: Problem, program: Program) -> Floats:
    return evaluate([program], problem.rows)[0, : problem.count]


def refit(problem: Problem, objective: Objective, program: Program, care: Care) -> tuple[Program, Floats]:
    """The program at the objective's optimum, by reweighted least squares, and its prediction."""
    if not (program[:, OP] == Code.CONST).any():
        return program, predict(problem, program)
    if not objective.reweights:
        (program,), _ = fit(
            [program], problem.rows.weighted(objective.precision), care.iterations, care.tolerance
        )
        return program, predict(problem, program)
    prediction = predict(problem, program)
    spread = objective.spread(prediction)
    for _ in range(care.reweightings if spread < math.inf else 0):
        rows = problem.rows.weighted(objective.weights(prediction, care.smallest_error))
        (moved,), _ = fit([program], rows, care.iterations // 2, max(care.tolerance, 1e-9))
        before, after = spread, objective.spread(new := predict(problem, moved))
        if after <= before:
            program, prediction, spread = moved, new, after
        if not after < before * (1 - max(care.tolerance, 1e-9) * 10):
            break
    if care is FINAL and isinstance(objective, Custom) and spread < math.inf:
        return _by_simplex(problem, objective, program)
    return program, prediction


def _by_simplex(problem: Problem, objective: Objective, program: Program) -> tuple[Program, Floats]:
    """Reweighting only nears the optimum of a loss that is no sum over rows, or not least at no error."""
    from scipy.optimize import minimize

    tree = problem.space.decode(program)
    leaves = constants(tree)

    def moved(factors: Floats) -> Program:
        scaled = [leaf._replace(value=leaf.value * float(k)) for leaf, k in zip(leaves, factors, strict=True)]
        return problem.space.encode(with_constants(tree, scaled))

    def loss(factors: Floats) -> float:
        return min(math.inf, objective.loss(predict(problem, moved(factors))))

    calls = min(_SIMPLEX_CALLS * len(leaves), _SIMPLEX_ROWS // problem.count + 2)
    program = moved(minimize(loss, np.ones(len(leaves)), method="Nelder-Mead", options={"maxfev": calls}).x)
    return program, predict(problem, program)


def measure(problem: Problem, objective: Objective, tree: Node, care: Care | None) -> Candidate:
    """Fit the tree, unless `care` is None, and price it. A formula that may not be offered costs infinity."""
    space, program = problem.space, problem.space.encode(tree)
    if care is None:
        prediction = predict(problem, program)
    else:
        program, prediction = refit(problem, objective, program, care)
        tree = space.decode(program)
    parameters = len(constants(tree))
    spread, bits, exactness = objective.spread(prediction, parameters), space.bits(tree), Exactness.NO
    if spread == math.inf or _interpolates(problem, tree, parameters):
        return Candidate(tree, size(tree), math.inf, parameters, spread)
    if spread < (_WIDEST_EXACT if problem.steps is not None else _STRAY_FACTOR * PRECISION):
        exactness = _exactness(problem, program, prediction)
    if exactness < Exactness.TO_ARITHMETIC and bits < math.inf:
        bits += _danger_bits(problem, tree)
    return Candidate(tree, size(tree), bits, parameters, spread, exactness)


def standard_errors(jacobian: Floats, values: Sequence[float], level: float) -> tuple[Floats, Floats]:
    """The constants' errors and correlations, given their weighted Jacobian and the size of the errors.

    A constant that the others can stand in for gets a huge error.
    """
    sizes = np.where(np.equal(values, 0), 1.0, np.abs(values))
    jacobian = np.where(np.isfinite(jacobian), jacobian, 0.0) * sizes[:, None]
    lengths = np.linalg.norm(jacobian, axis=1).clip(1e-150, 1e150)
    triangle = np.linalg.qr(
        np.vstack([(jacobian / lengths[:, None]).T, np.zeros((len(values),) * 2)]), mode="r"
    )
    _, singular, axes = np.linalg.svd(np.nan_to_num(triangle))
    root = axes.T / singular.clip(min=1e-15)
    inflation = np.linalg.norm(root, axis=1)
    return level * inflation / lengths * sizes, (root / inflation[:, None]) @ (root / inflation[:, None]).T


def _interpolates(problem: Problem, tree: Node, parameters: int) -> bool:
    """Whether there are constants enough to pass through every distinct row of the columns used."""
    if parameters <= 1:
        return False
    used = problem.X[variables(tree)]
    if count_distinct(used[:, : 4 * parameters]) > parameters + 1:
        return False
    distinct = count_distinct(used)
    # Repeated settings test the noise themselves, so fewer need be spare.
    spare = 2 if distinct == problem.count else 1 if distinct > 2 else 0
    return parameters > distinct - spare


def _danger_bits(problem: Problem, tree: Node) -> float:
    """The price of what makes predictions between the rows wild: a pole, or a wave that they leave loose."""
    nodes = postorder(tree)
    divisors = [node.args[1] for node in nodes if node.op == "div" and node.args[1].args]
    divisors += [Node("cos", node.args) for node in nodes if node.op == "tan"]
    phases, factors = [node.args[0] for node in nodes if node.op in ("sin", "cos", "tan")], []
    while divisors:
        node = divisors.pop()
        if node.op in ("mul", "square") or (node.op == "pow" and node.args[1].op == "num"):
            divisors += node.args
        elif node.op not in ("const", "num", "exp", "sqrt"):
            factors.append(node)
    if not factors and not phases:
        return 0.0
    values = evaluate([problem.space.encode(node) for node in factors + phases], problem.rows)
    low, high = values.min(axis=1), values.max(axis=1)
    cycles = (high - low)[len(factors) :] / (2 * math.pi)
    if (cycles > max(problem.count / _ROWS_A_CYCLE, 2)).any() and not problem.space.has_template:
        return math.inf
    has_pole = ((low < 0) & (high > 0))[: len(factors)].any()
    wave_bits = np.log2(1 + cycles // 2) + _STAND_IN_BITS * (cycles < 1 / 4)
    return float(_POLE_BITS * has_pole + wave_bits.sum())


def _exactness(problem: Problem, program: Program, prediction: Floats) -> Exactness:
    """Compare each row's error with what rounding, in the table and in arithmetic, could have made it."""
    count = min(problem.count, SAMPLE_ROWS)
    traced: Trace = trace(program, problem.rows if count == problem.count else problem.head(count, 1.0))
    error = np.abs(problem.y - prediction)
    magnified = np.nan_to_num(np.abs(traced.values * traced.adjoints), posinf=0.0).max(axis=0)[:count]
    noticeable = _NOTICEABLE * (np.abs(problem.y[:count]) + np.median(np.abs(problem.y[:count])))
    arithmetic = np.minimum(PRECISION * np.maximum(magnified, np.abs(problem.y[:count])), noticeable)
    if _within(error, arithmetic):
        return Exactness.TO_ARITHMETIC
    if problem.steps is None:
        return Exactness.NO
    slopes = np.abs(np.nan_to_num(traced.gradient(len(problem.X))[:, :count]))
    steps = np.vstack([slopes * problem.steps[:-1, :count], problem.steps[-1, :count], arithmetic])
    # The inputs' last digits may be exact after all, and excuse nothing unless errors of their size show.
    for own, least in ((steps[-2:], 0.0), (steps, _LEAST_VARIANCE)):
        variance = 12 * np.mean(np.square(error[:count] / np.hypot.reduce(own, axis=0).clip(min=1e-300)))
        if least <= variance < _MOST_VARIANCE and _within(error, _MOST_STEPS * own.sum(axis=0), _STRAY_STEPS):
            return Exactness.TO_THE_DIGITS
    return Exactness.NO


def _within(error: Floats, bound: Floats, stray_factor: float = _STRAY_FACTOR) -> bool:
    """`bound` is for the leading rows; the rest are held to the loosest of those."""
    leading = error[: len(bound)]
    if (leading > stray_factor * bound).any() or error.max() > stray_factor * bound.max():
        return False
    return bool(np.mean(leading > bound) <= _STRAY_SHARE)
