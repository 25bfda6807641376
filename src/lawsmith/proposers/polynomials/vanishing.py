"""On clean rows: the lowest polynomial in the target and the columns that vanishes, solved for the target.

As in Buchberger and Möller's algorithm, monomials are taken in order of degree, and a QR factorisation shows
the first that depends on those before it. This finds long rational functions and the roots of quadratics.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, combinations_with_replacement, islice
from typing import Any, NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.contexts.formula import Context
from lawsmith.contexts.structure import Exponents, Structure
from lawsmith.engine.task import Task
from lawsmith.expressions.links import LINKS
from lawsmith.expressions.tree import Node, call, monomial, power, substitute, var, variables
from lawsmith.expressions.values import values
from lawsmith.features.linear import solve
from lawsmith.features.logarithms import exponent_steps, full_exponents, log_sizes
from lawsmith.features.subexpressions import common_functions
from lawsmith.model.data import Data
from lawsmith.model.judge import Judge, Offers, Snapshot
from lawsmith.model.monomials import monomial_values
from lawsmith.proposers.polynomials.roots import roots


class _Form(NamedTuple):
    powers: tuple[int, ...]  # of the target, in the polynomial
    degree: int  # that one of those powers counts for


_RATIO = _Form((0, 1), 0)
_FORMS = (_RATIO, _Form((0, 2), 0), _Form((0, 1, 2), 1), _Form((0, 1), 2), _Form((0, 1, 2), 2))
_LINKS = ("identity", "square", "root", "exponential", "logarithm")  # of the target, that may be a ratio
_TERMS, _LINKED_TERMS, _FUNCTION_TERMS = 400, 240, 130  # in a library; fewer where many are tried
_ROWS_A_TERM, _HIGHEST_DEGREE = 1.25, 12
_FUNCTION_SETS = 36  # tried in a cycle
_FINEST = 3e-13  # the rounding that is assumed of a table at full precision
_DROP = 1e-3  # in the distance from the earlier terms; an approximation comes nearer only gradually
_MOST_TERMS = 32  # in a law
_WORK, _CUBE_WORK = 8e-4, 1.2e-10


class _Problem(NamedTuple):
    """A polynomial in the atoms and in link(y)/prefactor is sought."""

    link: str
    prefactor: Exponents | None  # None for whatever a fit in logarithms suggests
    atoms: tuple[Node, ...]


class _Tried(set[_Problem]):
    pass


def in_columns(context: Context) -> list[Task]:
    structure = context.structure
    every = tuple(map(var, structure.columns))
    plain = dict.fromkeys(
        _Problem("identity", factors, tuple(map(var, inner))) for factors, inner in _splits(structure)
    )
    tasks = [context.task(vanishing, problem=each, forms=_FORMS, most=_TERMS) for each in plain if each.atoms]
    linked = [_Problem(link, None, every) for link in _LINKS]
    return tasks + [
        context.task(vanishing, problem=each, forms=[_RATIO], most=_LINKED_TERMS) for each in linked
    ]


def in_functions(context: Context) -> list[Task]:
    """With functions in the place of their columns, as cos(a - b) for a and b."""
    space, structure, tried = context.data.space, context.structure, context.memory(_Tried)
    trees = [formula.tree for formula in context.archive.population.take([20.0] * 24)]
    problems = []
    for functions in [*common_functions(space, trees), *_plain_functions(structure.shape.curved)]:
        replaced = {column for function in functions for column in variables(function)}
        for factors, inner in _splits(structure):
            if replaced <= set(inner) and all(map(space.language.can_write, functions)):
                atoms = (*functions, *(var(column) for column in inner if column not in replaced))
                problems.append(_Problem("identity", factors, atoms))
    fresh = [each for each in dict.fromkeys(problems) if each not in tried][:_FUNCTION_SETS]
    tried.update(fresh)
    return [context.task(vanishing, problem=each, forms=_FORMS[:3], most=_FUNCTION_TERMS) for each in fresh]


def _splits(structure: Structure) -> list[tuple[Exponents, tuple[int, ...]]]:
    """A prefactor, and the columns that are left for the polynomial."""
    return [(structure.pure_factors, structure.shape.curved), (structure.no_prefactor, structure.columns)]


def _plain_functions(columns: Sequence[int]) -> Iterator[tuple[Node, ...]]:
    """What laws most often are polynomials in, for when no formula has suggested it."""
    leaves = [var(column) for column in columns]
    yield from ((call("cos", leaf),) for leaf in leaves)
    for a, b in combinations(leaves, 2):
        yield tuple(call(op, leaf) for leaf in (a, b) for op in ("cos", "sin"))
        yield from ((call("cos", call(op, a, b)),) for op in ("sub", "mul"))
        yield (power(call("div", a, b), 1 / 3),)


def vanishing(data: Data, snapshot: Snapshot, problem: _Problem, forms: Sequence[_Form], most: int) -> Offers:
    """Try each form of polynomial, with at most so many terms."""
    judge, link, X = Judge(data, snapshot), LINKS[problem.link], data.X[:, : round(_ROWS_A_TERM * most)]
    seen = link.forward(data.y[: X.shape[1]])
    prefactor = monomial(problem.prefactor or _fitted_exponents(data, problem.atoms, seen))
    table = np.array([values(tree, X, len(seen)) for tree in (prefactor, *problem.atoms)])
    table[0] = seen / table[0]
    defined = np.isfinite(table).all(axis=0)
    if defined.mean() < 0.9 or not data.space.language.can_write(link.inverse):
        return judge.offers
    table, X = table[:, defined], X[:, defined]
    sizes = np.median(np.abs(table), axis=1).clip(min=1e-300)
    for form in forms:
        exponents = _library(len(problem.atoms), form, int(X.shape[1] / _ROWS_A_TERM))
        judge.offers.work += _WORK + _CUBE_WORK * len(exponents) ** 3
        if relation := _relation(exponents, table / sizes[:, None], max(data.rounding, _FINEST)):
            exponents, weights = relation
            weights = weights / np.prod(sizes**exponents, axis=1)
            is_in_range = (np.abs(np.log10(np.abs(weights))) < 70).all()  # for their products and ratios
            for root in roots(exponents, weights, problem.atoms) if is_in_range else ():
                if np.median(np.abs(values(root, X, X.shape[1]) / table[0] - 1)) < 1e-3:
                    judge.offer_all([substitute(link.inverse, [call("mul", prefactor, root)])], eager=True)
            break
    return judge.offers


def _fitted_exponents(data: Data, atoms: Sequence[Node], seen: Floats) -> Floats:
    """The powers that are clearly there. The polynomials make up for any that is one out."""
    columns = [int(atom.value) for atom in atoms]
    logs, defined = log_sizes(np.vstack([data.X[columns, : len(seen)], seen]))
    slopes = solve(np.vstack([np.ones(len(seen)), logs[:-1]]) * defined, logs[-1] * defined)[0][1:]
    halves = np.round(2 * slopes) / 2
    is_half = (np.abs(slopes - halves) < 0.1) & (exponent_steps(data.X[columns]) < 1)
    return full_exponents(data, columns, np.where(is_half, halves, np.trunc(slopes + 0.2 * np.sign(slopes))))


@lru_cache(maxsize=64)
def _library(atoms: int, form: _Form, most: int) -> Floats:
    """The exponents of the target and the atoms in the first so many terms."""
    terms = (
        [power, *np.bincount(factors, minlength=atoms)]
        for total in range(_HIGHEST_DEGREE + 1)
        for power in reversed(form.powers)
        if total >= power * form.degree
        for factors in combinations_with_replacement(range(atoms), total - power * form.degree)
    )
    return np.array(list(islice(terms, most)), float).reshape(-1, 1 + atoms)


def _relation(exponents: Floats, table: Floats, rounding: float) -> tuple[Floats, Floats] | None:
    """The exponents and weights of the first vanishing sum of terms that says something of the target."""
    terms = monomial_values(exponents, table)
    for _ in table:
        if not (found := _first_dependence(terms, rounding)):
            return None
        chosen, weights = found
        if np.ptp(exponents[chosen, 0]):
            return exponents[chosen], weights
        # An identity among the atoms, such as sin² + cos² = 1, makes its last term's multiples redundant.
        needed = (exponents[:, 1:] < exponents[chosen[-1], 1:]).any(axis=1)
        exponents, terms = exponents[needed], terms[needed]
    return None


def _first_dependence(terms: Floats, rounding: float) -> tuple[Ints, Floats] | None:
    """Which terms sum to zero, and with what weights."""
    terms = terms / np.abs(terms).max(axis=0, initial=1e-300)  # so that no row with huge values decides
    lengths = np.linalg.norm(terms, axis=1).clip(min=1e-300)
    unit = terms / lengths[:, None]
    if len(unit) < 3 or not np.isfinite(unit).all():
        return None
    triangle: Any = np.linalg.qr(unit.T, mode="r")
    distances = np.abs(np.diag(triangle))
    nearest = np.minimum.accumulate(distances)
    drops = np.flatnonzero((distances[1:] < _DROP * nearest[:-1]) & (distances[1:] < 1e3 * rounding))
    if not len(drops):
        return None
    last = drops[0] + 1
    inverse = np.linalg.inv(triangle[:last, :last])
    # A term is needed if its weight is many times its standard error.
    errors = max(distances[last], 1e-16) * np.linalg.norm(inverse, axis=1) / math.sqrt(unit.shape[1] - last)
    needed = np.flatnonzero(np.abs(inverse @ triangle[:last, last]) > 30 * errors)
    if not 0 < len(needed) < _MOST_TERMS:
        return None
    weights, residual = solve(unit[needed], unit[last])
    chosen = np.append(needed, last)
    return (
        (chosen, np.append(weights, -1.0) / lengths[chosen])
        if np.linalg.norm(residual) < 1e3 * rounding
        else None
    )
