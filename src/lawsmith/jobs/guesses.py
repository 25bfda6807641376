"""The user's guesses at the law, each fitted under the reading that suits the rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lawsmith.archives.formulas import FormulaArchive
from lawsmith.arrays import Floats
from lawsmith.engine.budget import Budget
from lawsmith.expressions.tree import Node, constants
from lawsmith.jobs.knowledge import unnamed
from lawsmith.jobs.template_units import as_meant
from lawsmith.model.candidate import Candidate, measure
from lawsmith.model.data import Data
from lawsmith.model.fit import CLOSE
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.proposers.given import best_of_many_starts
from lawsmith.results.given import Given

_SAME_FIT = 1.001  # a ratio of spreads


class FittedGuess(NamedTuple):
    candidate: Candidate
    given: Given
    typed: Node


class Guess:
    """It is read as a template is, or else as a rule of thumb that holds in the columns' own numbers."""

    def __init__(self, typed: Given, X: Floats, natural: bool) -> None:
        """X is the user's columns."""
        self.typed, self._frame = typed.tree, typed.frame
        meant = as_meant(typed, X, natural)
        every = frozenset(range(len(typed.frame.names)))
        literal = replace(meant.frame, stated=meant.frame.stated or {}, own_zero=True, own_zeros=every)
        self._readings = [*{each.written: each for each in (typed._replace(frame=literal), meant)}.values()][
            ::-1
        ]

    @property
    def trees(self) -> list[Node]:
        """Each reading, in coherent units."""
        return [self._frame.inward(each.written) for each in self._readings]

    def start(self, archive: FormulaArchive, budget: Budget, rng: np.random.Generator) -> None:
        """From one start alone, it would often be judged at a poor local optimum."""
        for place, tree in enumerate(self.trees):
            if constants(tree) and budget.left > 0:
                best, work = best_of_many_starts(archive.data, archive.weights(), tree, rng)
                self._readings[place] = self._readings[place].fitted_as(best)
                budget.work += work

    def fitted(self, data: Data, likelihood: Likelihood) -> FittedGuess:
        """Under the first reading, unless the other fits better."""
        fits = [measure(data, likelihood, unnamed(tree, keep_ties=True), CLOSE) for tree in self.trees]
        least = min(each.spread for each in fits)
        place = next(place for place, each in enumerate(fits) if each.spread <= _SAME_FIT * least)
        given = self._readings[place].fitted_as(fits[place].tree)
        return FittedGuess(fits[place]._replace(origin="given"), given, self.typed)
