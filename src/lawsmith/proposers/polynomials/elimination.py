"""Polynomials and their ratios, by backward elimination from all monomials up to some degree."""

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.contexts.formula import Context
from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.engine.task import Task
from lawsmith.expressions.tree import monomial
from lawsmith.features.bank.build import Bank
from lawsmith.features.bank.enumeration import Hint
from lawsmith.features.linear import eliminate, solve
from lawsmith.features.relevance import relevant_columns
from lawsmith.features.views import EXACT, Linearisation, SumView, Term, ViewSpec
from lawsmith.model.data import Data
from lawsmith.model.judge import Judge, Offers, Snapshot
from lawsmith.model.monomials import monomial_keys

_MOST_COLUMNS, _HIGHEST_DEGREE = 24, 8
_SIZE, _TERMS, _ROWS = (
    160,
    14,
    512,
)  # monomials in the library, and in a formula; rows that they are chosen on
_RATIO_SIZE = 14  # monomials above the bar, and as many below; with more, anything can be approximated
_WORK, _ELIMINATION_WORK = 2e-3, 1.2e-9
_ROWS_A_TERM, _ROWS_A_RATIO_TERM = 2, 5  # of the library
_TERM_BITS = 15.0
_UNSOUND = 6  # so many times too many monomials are listed, since most have the wrong dimension


def in_all_columns(context: Context) -> list[Task]:
    structure, bare = context.structure, context.structure.no_prefactor
    columns = list(structure.columns)
    if not context.cycle:  # a library has room for more columns than a bank
        columns = relevant_columns(context.data, context.varying, context.data.y, columns, _MOST_COLUMNS)
    specs = [ViewSpec("identity", bare), ViewSpec("square", bare), ViewSpec("identity", bare, "ratio")]
    return [context.task(polynomials, columns=columns, specs=specs, linearisation=structure.linearisation)]


def in_curved_columns(context: Context) -> list[Task]:
    """Times the columns that only multiply the law."""
    structure, factors = context.structure, context.structure.pure_factors
    specs = [ViewSpec("reciprocal", factors), ViewSpec("identity", factors, "ratio")]
    specs += [ViewSpec("square", factors), ViewSpec("square", factors, "ratio")]
    columns = structure.shape.curved
    return [context.task(polynomials, columns=columns, specs=specs, linearisation=structure.linearisation)]


def polynomials(
    data: Data,
    snapshot: Snapshot,
    columns: Sequence[int],
    specs: Sequence[ViewSpec],
    linearisation: Linearisation,
) -> Offers:
    judge, space, rows = Judge(data, snapshot), data.space, min(data.count, _ROWS)
    for spec in specs:
        key = spec.key(space)
        if is_ratio := spec.form == "ratio":
            exponents = _library(data, columns, math.nan, min(_RATIO_SIZE, rows // _ROWS_A_RATIO_TERM))
        else:
            exponents = _library(data, columns, key, min(_SIZE, rows // _ROWS_A_TERM))
        hints = [Hint(monomial(powers), 0.0, 1) for powers in exponents]
        bank = Bank(space, data.X[:, :rows], (), 0, hints, scans=False)
        view, count = SumView(data, bank, linearisation, spec), len(bank.members)
        if view.applies and hints:
            view.base = view.base[:0]  # the constant, feature 0, must earn its place too
            terms = [(0, g) for g in range(not (view.is_pure or space.unit_constants), count)]
            terms += [(1, g) for g in range(1, count) if is_ratio]
            terms.sort(key=lambda term: term[1])
            judge.offers.work += _WORK + _ELIMINATION_WORK * len(terms) ** 2 * rows
            libraries = dict.fromkeys([_low_degrees(view, terms), tuple(terms)])
            for needed in dict.fromkeys(each for library in libraries for each in _needed(view, library)):
                judge.offer_all(view.formulas(needed))
        if judge.offers.is_exact:
            break
    return judge.offers


def _low_degrees(view: SumView, terms: list[Term]) -> tuple[Term, ...]:
    """The leading terms that Schwarz's criterion keeps. Under noise, the others lead elimination astray."""
    triangle: Any = np.linalg.qr(np.vstack([view.vectors(terms), view.target]).T, mode="r")
    squares, rows = np.square(triangle[:, -1]), len(view.target)
    errors = np.cumsum(squares[::-1])[-2::-1] + EXACT * squares.sum()
    return tuple(terms[: 1 + np.argmin(rows * np.log(errors) + math.log(rows) * np.arange(len(errors)))])


def _needed(view: SumView, terms: Sequence[Term]) -> list[tuple[Term, ...]]:
    """The best of the terms as judged on few rows, on all, and more boldly; the shortest first."""
    vectors, rows, floor = view.vectors(terms), len(view.target), EXACT * (view.target @ view.target)
    price = np.array([1 + g / len(view.bank.members) for _, g in terms]) ** 4  # so that low degrees stay
    subsets = list(eliminate(vectors, view.target, _TERMS, price))
    errors = np.array([np.square(solve(vectors[subset], view.target)[1]).sum() + floor for subset in subsets])
    bits = _TERM_BITS * np.array([len(subset) for subset in subsets])
    best = {
        int(np.argmin(bits + effective_rows / 2 * np.log2(errors)))
        for effective_rows in (8, rows, 3 * rows)
        if subsets
    }
    return [tuple(terms[i] for i in subsets[index]) for index in sorted(best, reverse=True)]


def _library(data: Data, columns: Sequence[int], key: float, most: int) -> Floats:
    """Exponents, by whole degrees: of the monomials with this dimension if there are some, else of all."""
    degrees = [1] + [
        d for d in range(2, _HIGHEST_DEGREE + 1) if math.comb(len(columns) + d, d) <= _UNSOUND * most
    ]
    picks = (pick for degree in degrees for pick in combinations_with_replacement(columns, degree))
    exponents = np.reshape([np.bincount(pick, minlength=len(data.X)) for pick in picks], (-1, len(data.X)))
    sound = ~(np.abs(monomial_keys(data.space, exponents) - key) > KEY_TOLERANCE)
    if sound.sum() > 1 or not data.space.unit_constants:
        exponents = exponents[sound]
    return exponents[exponents.sum(axis=1) < exponents[most].sum()] if len(exponents) > most else exponents
