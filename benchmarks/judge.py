"""Decide whether a formula IS the law, not merely close to it. The same rule for every system.

A formula is recovered when it is about as short as the truth, its constants as given are right
to within the noise, it becomes exact on fresh clean rows once only those constants are refitted,
it carries no term that the refit has to switch off, and its whole and half powers are right.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import sympy as sp
from scipy.optimize import least_squares

from benchmarks.formulas import Table, evaluate, parse, size
from benchmarks.problems import Problem, draw_table

Residual = Callable[[np.ndarray], np.ndarray]

EXACT = 1e-9
FRESH_SEED = 987_654


def _with_free_constants(
    expression: sp.Expr, names: Iterable[str]
) -> tuple[Callable[..., np.ndarray], np.ndarray, list[int]]:
    """Return f(constants, *columns), the constants' values and which of them are exponents."""
    values, symbols, exponents = [], [], []

    def free(node: sp.Expr) -> sp.Expr:
        if node.is_number and node != -1:
            values.append(float(node))
            symbols.append(sp.Dummy())
            return symbols[-1]
        if node.is_Pow and node.exp.is_Rational:
            return sp.Pow(free(node.base), node.exp)
        if node.is_Pow and node.exp.is_Float:
            base, power = free(node.base), free(node.exp)
            if power.is_Dummy:
                exponents.append(len(values) - 1)
            return base**power
        return node.func(*map(free, node.args)) if node.args else node

    body = free(expression).replace(sp.Abs, lambda x: sp.sqrt(x**2))  # safe for complex steps
    function = sp.lambdify([symbols, *map(sp.Symbol, names)], body, "numpy", dummify=True)
    return function, np.array(values), exponents


def _refit(residual: Residual, start: np.ndarray) -> np.ndarray:
    if len(start) == 0:
        return start
    scale = np.where(start == 0, 1.0, np.abs(start))

    def safe(x: np.ndarray) -> np.ndarray:
        return np.nan_to_num(residual(x * scale), nan=1e6, posinf=1e6, neginf=-1e6)

    tight: dict[str, Any] = dict.fromkeys(["xtol", "ftol", "gtol"], 1e-15)
    return least_squares(safe, start / scale, method="lm", max_nfev=4000, **tight).x * scale


def _typical(residuals: np.ndarray) -> float:
    return np.quantile(np.nan_to_num(np.abs(residuals), nan=np.inf), 0.95, method="lower")


def _idle_terms(residual: Residual, given: np.ndarray, fitted: np.ndarray) -> Iterator[np.ndarray]:
    """Yield what each constant that exactness does not need does to the formula as given."""
    for index in range(len(given)):
        keep = np.arange(len(given)) != index
        if _typical(residual(fitted * keep)) < 100 * EXACT:
            yield residual(given) - residual(given * keep)


def _is_negligible(effect: np.ndarray, weight: np.ndarray) -> bool:
    """Single-precision dust may stay, and so may an offset of a thousandth of a typical value."""
    offset = np.median(effect / weight) * weight
    return _typical(effect - offset) < 2e-6 and np.median(np.abs(offset)) < 5e-4


def _is_product(law: sp.Expr) -> bool:
    """Whether the law factors, as a multiple or a power of a simpler one does."""
    opaque = law.atoms(sp.Function) | {power for power in law.atoms(sp.Pow) if not power.exp.is_Integer}
    polynomial = sp.expand(sp.numer(sp.together(law.xreplace({part: sp.Dummy() for part in opaque}))))
    terms = [term.as_coeff_Mul() for term in sp.Add.make_args(polynomial)]
    rational = sum(_simple_ratio(float(number / terms[0][0])) * rest for number, rest in terms)
    return sum(power for _, power in sp.factor_list(rational)[1]) > 1


def _simple_ratio(value: float) -> sp.Rational:
    exact = sp.Rational(f"{value:.9g}")
    simple = exact.limit_denominator(10**4)
    return simple if abs(simple / exact - 1) < 1e-8 else exact


def judge_formula(problem: Problem, formula: str, noise: float = 0.0) -> dict[str, Any]:
    """Return {"recovered", "r2", "size"} for an explicit formula."""
    table = draw_table(problem, FRESH_SEED, rows=400)
    y = table.pop(problem["target"])
    found = parse(formula, table)
    truth = parse(problem["columns"][problem["target"]], table)
    with np.errstate(all="ignore"):
        error = np.mean((evaluate(found, table) - y) ** 2) / y.var()
        verdict = {"recovered": False, "r2": float(np.nan_to_num(1 - error, nan=-1.0))}
        verdict["size"] = size(found)
        if size(found) > 2 * size(truth) + 8:
            return verdict
        if error * y.var() > max(noise, 1e-3) ** 2 * np.mean(y**2):
            return verdict
        function, given, exponents = _with_free_constants(found, table)
        weight = 1 / (np.abs(y) + np.median(np.abs(y)))

        def residual(constants: np.ndarray) -> np.ndarray:
            return (constants[-1] * function(constants[:-1], *table.values()) - y) * weight

        given = np.append(given, 1.0)
        fitted = _refit(residual, given)
        halves = [i for i in exponents if abs(2 * fitted[i] - round(2 * fitted[i])) < 1e-6]
        verdict["recovered"] = bool(
            _typical(residual(fitted)) < EXACT
            and all(abs(given[i] - fitted[i]) < 0.01 for i in halves)
            and all(_is_negligible(effect, weight) for effect in _idle_terms(residual, given, fitted))
        )
    return verdict


def is_known_law(problem: Problem, formula: str) -> bool:
    """For real rows: whether `formula` is the known law, or a form that is `also` right."""
    target = problem["target"]
    for law in [problem["columns"][target], *problem.get("also", [])]:
        variant = {**problem, "columns": {**problem["columns"], target: law}}
        if judge_formula(variant, formula, problem["tolerance"])["recovered"]:
            return True
    return False


def _judge_law(formula: str, table: Table, longest: int, noise: float) -> np.ndarray | None:
    """Return the law's unit gradients at each row if it holds on `table`, else None."""
    found = parse(formula, table)
    if size(found) > 2 * longest + 12:
        return None
    function, given, _ = _with_free_constants(found, table)
    columns = list(table.values())
    used = [i for i, name in enumerate(table) if sp.Symbol(name) in found.free_symbols]

    def gradient(constants: np.ndarray) -> np.ndarray:
        slopes = np.zeros((len(columns), len(columns[0])))
        for i in used:  # complex-step derivative, in units of the column's sd
            moved = [*columns[:i], columns[i] + 1e-20j * columns[i].std(), *columns[i + 1 :]]
            slopes[i] = np.imag(function(constants, *moved)) / 1e-20
        return slopes

    def distance(constants: np.ndarray) -> np.ndarray:
        return function(constants, *columns) / np.linalg.norm(gradient(constants), axis=0)

    if not _typical(distance(given)) < max(3 * noise, 1e-3):
        return None
    fitted = _refit(distance, given)
    if not _typical(distance(fitted)) < 10 * EXACT:
        return None
    shuffled = [np.random.default_rng(i).permutation(c) for i, c in enumerate(columns)]
    off_surface = np.nanmedian(np.abs(function(fitted, *shuffled)))
    if not off_surface > 1e4 * np.median(np.abs(function(fitted, *columns))):
        return None  # an identity: it vanishes everywhere
    if _is_product(found) or any(np.nanstd(e) > 1e-5 for e in _idle_terms(distance, given, fitted)):
        return None
    return gradient(fitted) / np.linalg.norm(gradient(fitted), axis=0)


def judge_laws(problem: Problem, formulas: list[str], noise: float = 0.0) -> dict[str, Any]:
    """Return {"recovered", "true", "false", "wanted"}: all independent laws, and nothing else."""
    table = draw_table(problem, FRESH_SEED, rows=400)
    longest = max((size(sp.expand(parse(law, table))) for law in problem["laws"]), default=0)
    with np.errstate(all="ignore"):
        verdicts = [_judge_law(formula, table, longest, noise) for formula in formulas]
    normals = [np.nan_to_num(normal) for normal in verdicts if normal is not None]
    rank = 0
    if normals:
        rank = int(np.median(np.linalg.matrix_rank(np.transpose(normals, (2, 0, 1)), tol=1e-6)))
    wanted = len(problem["laws"])
    recovered = rank == wanted == len(formulas)
    return {"recovered": recovered, "true": rank, "false": len(formulas) - len(normals), "wanted": wanted}
