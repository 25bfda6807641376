"""Backward elimination from a library of monomials."""

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.tree import monomial
from lawsmith.search.bank.build import Bank, Hint
from lawsmith.search.bank.monomials import monomial_keys
from lawsmith.search.explicit import tuning
from lawsmith.search.explicit.harvest import Brief, Harvest, Harvester
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.views import EXACT, LINKS, Angle, Sight, SumView
from lawsmith.search.linear import eliminate, solve


def polynomials(
    problem: Problem, brief: Brief, columns: Sequence[int], angles: Sequence[Angle], sight: Sight
) -> Harvest:
    """A task: under each view, all monomials up to some degree, less those that are not needed.

    This finds sums whose terms are useless one by one, such as a long polynomial or a quadratic form.
    """
    harvester, space, rows = Harvester(problem, brief), problem.space, min(problem.count, tuning.LIBRARY_ROWS)
    for angle in angles:
        link, prefactor, ratio = angle.link, angle.prefactor, angle.form == "ratio"
        wanted = (space.key(space.target) - monomial_keys(space, np.array(prefactor))) * (
            LINKS[link].power or 0
        )
        most = min(tuning.RATIO_SIZE if ratio else tuning.LIBRARY_SIZE, rows // (5 if ratio else 2))
        exponents = _library(problem, columns, math.nan if ratio else wanted, most)
        bank = Bank(
            space, problem.X[:, :rows], (), 0, [Hint(monomial(own), 0.0, 1) for own in exponents], scans=False
        )
        view = SumView(problem, bank, sight, angle)
        if harvester.harvest.is_exact or not view.applies or not len(exponents):
            continue
        view.base, count = view.base[:0], len(bank.members)
        terms = [(0, g) for g in range(bool(wanted) and not space.unit_constants, count)]
        terms += [(1, g) for g in range(1, count) if ratio]
        vectors, scored = view.vectors(terms), []
        price = (
            np.array([1 + g / count for _, g in terms]) ** 4
        )  # among exact ratios, keep the lowest degrees
        for subset in eliminate(vectors, view.target, tuning.LIBRARY_TERMS, price):
            error = np.square(solve(vectors[subset], view.target)[1]).sum() + EXACT * (
                view.target @ view.target
            )
            scored.append((np.log2(error), [terms[i] for i in subset]))
        harvester.harvest.work += tuning.LIBRARY_WORK + tuning.ELIMINATION_WORK * len(terms) ** 2 * rows
        chosen = {
            tuple(min(scored, key=lambda own: n / 2 * own[0] + 15 * len(own[1]))[1])
            for n in (8, rows, 3 * rows)
            if scored
        }
        for own in sorted(chosen, key=len):
            harvester.offer_all(view.formulas(own))
    return harvester.harvest


def _library(problem: Problem, columns: Sequence[int], wanted: float, most: int) -> Floats:
    """Exponents: of monomials with the wanted dimension if there are some, else of all, by rising degree."""
    degree = max((d for d in range(1, 9) if math.comb(len(columns) + d, d) <= 6 * most), default=1)
    picks = (pick for d in range(1, degree + 1) for pick in combinations_with_replacement(columns, d))
    exponents = np.array([np.bincount(pick, minlength=len(problem.X)) for pick in picks], float).reshape(
        -1, len(problem.X)
    )
    sound = ~(np.abs(monomial_keys(problem.space, exponents) - wanted) > 1e-9)
    if sound.sum() > 1 or not problem.space.unit_constants:
        exponents = exponents[sound]
    return exponents[exponents.sum(axis=1) < exponents[most].sum()] if len(exponents) > most else exponents
