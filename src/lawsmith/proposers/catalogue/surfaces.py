"""Response surfaces: planes with the squares and two-way interactions that the rows call for."""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement

import numpy as np

from lawsmith.catalogue.curves import LINE, QUADRATIC
from lawsmith.catalogue.family import Part
from lawsmith.catalogue.fitting import Trial
from lawsmith.expressions.tree import Node, call
from lawsmith.features.linear import solve
from lawsmith.proposers.catalogue.moves import Moves, trial_of

_MOST_TERMS = 10
_SPARE_ROWS = 4  # beyond the terms: with fewer, the best of so many surfaces fits anything

Term = tuple[int, ...]  # the places of the columns that it multiplies


def surfaces(moves: Moves, columns: Sequence[Node]) -> Iterator[Trial]:
    """By forward selection. A product brings its columns' own terms, so no column's origin matters."""
    fitter, places = moves.fitter, range(len(columns))
    centred = np.array([fitter.axis(column).x - fitter.axis(column).x.mean() for column in columns])

    def error(terms: set[Term]) -> float:
        lines = np.array([centred[list(term)].prod(axis=0) for term in terms]) * fitter.weights
        return float(np.square(solve(lines, fitter.y * fitter.weights)[1]).sum())

    every = [*((place,) for place in places), *combinations_with_replacement(places, 2)]
    chosen: set[Term] = {()}
    while len(chosen) < min(_MOST_TERMS, len(fitter.y) - _SPARE_ROWS) and len(chosen) <= len(every):
        before, count = error(chosen), len(chosen)
        larger = [chosen | {term, term[:1], term[-1:]} for term in every if term not in chosen]
        chosen = max(larger, key=lambda terms: (before - error(terms)) / (len(terms) - count))
        if any(len(term) == 2 for term in chosen):
            yield trial_of((_part(moves, columns, term, chosen), {}) for term in chosen if _is_part(term))


def _is_part(term: Term) -> bool:
    """A square is in its column's part."""
    return len(term) == len(set(term)) > 0


def _part(moves: Moves, columns: Sequence[Node], term: Term, chosen: set[Term]) -> Part:
    if len(term) == 2:
        return Part(LINE, call("mul", columns[term[0]], columns[term[1]]))
    line = moves.line(columns[term[0]])
    return line._replace(curve=QUADRATIC) if 2 * term in chosen else line
