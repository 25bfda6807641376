"""Backward elimination from a library of monomials."""

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.expressions.tree import monomial
from lawsmith.search.bank.build import Bank, Hint
from lawsmith.search.bank.monomials import monomial_keys
from lawsmith.search.explicit import tuning
from lawsmith.search.explicit.harvest import Brief, Harvest, Harvester
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.views import EXACT, LINKS, Angle, Sight, SumView, Term
from lawsmith.search.linear import eliminate, solve

_HIGHEST_DEGREE = 8
_ROWS_A_TERM, _ROWS_A_RATIO_TERM = 2, 5  # of the library
_TERM_BITS = 15.0
_UNSOUND = 6  # so many times too many monomials are listed, since most have the wrong dimension


def polynomials(
    problem: Problem, brief: Brief, columns: Sequence[int], angles: Sequence[Angle], sight: Sight
) -> Harvest:
    """A task: under each view, all monomials up to some degree, less those that are not needed.

    This finds sums whose terms are useless one by one, such as a long polynomial or a quadratic form.
    """
    harvester, space, rows = Harvester(problem, brief), problem.space, min(problem.count, tuning.LIBRARY_ROWS)
    for angle in angles:
        key = LINKS[angle.link].key(space, np.array(angle.prefactor))
        if is_ratio := angle.form == "ratio":
            exponents = _library(
                problem, columns, math.nan, min(tuning.RATIO_SIZE, rows // _ROWS_A_RATIO_TERM)
            )
        else:
            exponents = _library(problem, columns, key, min(tuning.LIBRARY_SIZE, rows // _ROWS_A_TERM))
        hints = [Hint(monomial(own), 0.0, 1) for own in exponents]
        bank = Bank(space, problem.X[:, :rows], (), 0, hints, scans=False)
        view, count = SumView(problem, bank, sight, angle), len(bank.members)
        if view.applies and hints:
            view.base = view.base[:0]  # the constant, feature 0, must earn its place too
            terms = [(0, g) for g in range(not (view.is_pure or space.unit_constants), count)]
            terms += [(1, g) for g in range(1, count) if is_ratio]
            harvester.harvest.work += tuning.LIBRARY_WORK + tuning.ELIMINATION_WORK * len(terms) ** 2 * rows
            for needed in _needed(view, terms):
                harvester.offer_all(view.formulas(needed))
        if harvester.harvest.is_exact:
            break
    return harvester.harvest


def _needed(view: SumView, terms: list[Term]) -> list[tuple[Term, ...]]:
    """The best of the terms as judged on few rows, on all, and more boldly; the shortest first."""
    vectors, rows, floor = view.vectors(terms), len(view.target), EXACT * (view.target @ view.target)
    price = np.array([1 + g / len(view.bank.members) for _, g in terms]) ** 4  # so that low degrees stay
    subsets = list(eliminate(vectors, view.target, tuning.LIBRARY_TERMS, price))
    errors = np.array([np.square(solve(vectors[own], view.target)[1]).sum() + floor for own in subsets])
    bits = _TERM_BITS * np.array([len(own) for own in subsets])
    best = {
        int(np.argmin(bits + evidence / 2 * np.log2(errors))) for evidence in (8, rows, 3 * rows) if subsets
    }
    return [tuple(terms[i] for i in subsets[index]) for index in sorted(best, reverse=True)]


def _library(problem: Problem, columns: Sequence[int], key: float, most: int) -> Floats:
    """Exponents, by whole degrees: of the monomials with this dimension if there are some, else of all."""
    degrees = [1] + [
        d for d in range(2, _HIGHEST_DEGREE + 1) if math.comb(len(columns) + d, d) <= _UNSOUND * most
    ]
    picks = (pick for degree in degrees for pick in combinations_with_replacement(columns, degree))
    exponents = np.reshape(
        [np.bincount(pick, minlength=len(problem.X)) for pick in picks], (-1, len(problem.X))
    )
    sound = ~(np.abs(monomial_keys(problem.space, exponents) - key) > KEY_TOLERANCE)
    if sound.sum() > 1 or not problem.space.unit_constants:
        exponents = exponents[sound]
    return exponents[exponents.sum(axis=1) < exponents[most].sum()] if len(exponents) > most else exponents
