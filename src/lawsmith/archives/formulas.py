"""What a search for a formula has found, and what the best formula's residuals say of the noise."""

import math
from functools import cached_property, partial

import numpy as np

from lawsmith.archives.pareto import ParetoFront
from lawsmith.arrays import Floats, Ints
from lawsmith.expressions.cases import has_cases
from lawsmith.expressions.tree import Node, skeleton, variables
from lawsmith.expressions.values import values
from lawsmith.features.subexpressions import common_parts
from lawsmith.kernels.evaluate import evaluate
from lawsmith.kernels.program import Program
from lawsmith.model.candidate import Candidate, remeasure
from lawsmith.model.choice import differ, likeliest
from lawsmith.model.data import Data, balanced_weights
from lawsmith.model.fit import CLOSE, QUICK, predict, refit
from lawsmith.model.judge import Offers, Snapshot
from lawsmith.model.likelihoods.base import SEARCH_CARE, Likelihood
from lawsmith.model.likelihoods.tally import Tally
from lawsmith.model.noise import FEW_ROWS, read_noise
from lawsmith.model.population import Population
from lawsmith.model.posterior import Posterior
from lawsmith.model.residuals import (
    Axes,
    Pattern,
    find_pattern,
    hides_a_term,
    independent_rows,
    is_gaussian,
    likeness,
    neighbours,
)

MANY_ROWS = 300
_FULL_COLUMNS = 3  # see `FormulaArchive.breadth`
_ISOLATED = 0.25  # the likeness of neighbours' residuals, below which large ones are outliers and not misfit
_ROUGH, _FIRST_ROUNDS = 0.2, 8  # of the spread with no law; before so many rounds, any formula leaves more
_PATTERN_PARTS = 4  # of the best formula, along which a pattern is sought
_NEIGHBOUR_COLUMNS = 4  # with more, no two rows are near, so they are compared in the formula's columns alone
_FAVOURITES = 6  # on few rows, so many formulas help to choose the kind of noise
_NOISE_GAIN = 0.95  # the spread must fall to this share before the noise is read again
_DRIFT = 0.1  # in the log of the rows' scales, or of their effective number: less is not worth a new fit
_REVIEW_WORK, _ROW_WORK, _REFIT_WORK = 4e-3, 1e-6, 4e-4


class FormulaArchive:
    """The Pareto front is what will be reported. The population is what further search starts from."""

    def __init__(self, data: Data, likelihood: Likelihood) -> None:
        self.data, self.likelihood = data, likelihood
        self.front, self.population = ParetoFront(data.space.language, likelihood), Population()
        self.pattern = Pattern(True, 1.0)
        self.prediction: Floats = data.y  # the best formula's
        self.deferred: list[tuple[str, Program]] = []  # by the first pass, each with its origin
        self.posterior: Posterior | None = None  # the last that was weighed
        self.version = 0  # of the likelihood
        self._rounds = 0
        self._snapshot: Snapshot | None = None  # kept until the archive changes
        self._reviewed: Node | None = None
        self._noise_read_at = math.inf  # the least spread at that time
        self._neighbours: dict[tuple[int, ...], Ints] = {}

    @property
    def is_noisy(self) -> bool:
        return self.pattern.is_noise

    @property
    def leaves_plain_noise(self) -> bool:
        """Whether there are rows enough to have shown a pattern, and the best formula leaves none."""
        return self.data.count > MANY_ROWS and not self.pattern.found

    @property
    def may_be_exact(self) -> bool:
        """Many digits and smooth residuals may be the saved output of a hard, exact law."""
        return self.data.has_many_digits and not self.is_noisy

    @property
    def breadth(self) -> float:
        """The share of the usual work that readings need. In few columns there are fewer forms to see."""
        return 1.0 if self.may_be_exact else min(max(self.data.varying_count, 1) / _FULL_COLUMNS, 1.0)

    @property
    def is_rough(self) -> bool:
        """Whether much is still unexplained, when the first guesses are over."""
        return self._rounds > _FIRST_ROUNDS and self.unexplained > _ROUGH

    @property
    def is_gaussian(self) -> bool:
        return is_gaussian(self.likelihood.errors(self.prediction))

    @property
    def unexplained(self) -> float:
        """The best formula's spread, as a share of that with no law."""
        return self.front.best.spread / self.likelihood.null_spread if self.front else math.inf

    def weights(self) -> Floats:
        """For least squares near the best formula."""
        return self.likelihood.weights(self.prediction, SEARCH_CARE)

    def trusted_weights(self) -> Floats:
        """The same, unless what the best formula leaves is misfit, and so says nothing of the noise."""
        return self.weights() if self.is_noisy else balanced_weights(self.data)

    def snapshot(self) -> Snapshot:
        self._snapshot = self._snapshot or self._new_snapshot()
        return self._snapshot

    def _new_snapshot(self) -> Snapshot:
        standings = self.population.standings()
        return Snapshot(
            self.likelihood,
            self.version,
            self.front.records(),
            self.front.best.size if self.front else 0,
            self.weights(),
            standings,
            standings.leading(),
            self.is_noisy,
        )

    def absorb(self, offers: Offers, origin: str) -> None:
        """Of what was measured under an earlier likelihood, only exact formulas still hold."""
        is_current, self._snapshot = offers.version == self.version, None
        # The moves and the genomes of further search know no cases, except around a template's holes.
        is_free = not self.data.space.has_template
        individuals = (each for each in offers.individuals if not (is_free and has_cases(each.tree)))
        self.population.add(individuals if is_current else (), offers.visited)
        self.deferred += [(origin, program) for program in offers.deferred]
        for candidate in offers.candidates:
            if is_current or candidate.exactness:
                self.front.add(candidate._replace(origin=candidate.origin or origin))

    def review(self) -> float:
        """If the best formula is new, look at its residuals again. Return the work that it took."""
        self._rounds, self._snapshot = self._rounds + 1, None
        if self.front.best.exactness or skeleton(self.front.best.tree) == self._reviewed:
            return 0.0
        work = _REVIEW_WORK + _ROW_WORK * self.data.count
        if self.front.most_accurate.spread < _NOISE_GAIN * self._noise_read_at or self.data.count <= FEW_ROWS:
            work += _REVIEW_WORK + self.update_likelihood()
            self._noise_read_at = self.front.most_accurate.spread
        best = self.front.best
        self._reviewed, self.prediction = skeleton(best.tree), self.predict(best.tree)
        self.pattern = self.pattern_in(best.tree, self.prediction)
        return work

    def predict(self, tree: Node) -> Floats:
        return predict(self.data, self.data.space.encode(tree))

    def pattern_in(self, tree: Node, prediction: Floats) -> Pattern:
        """What looks like noise along every column may be a smooth curve along a part of the formula."""
        space = self.data.space
        programs = [space.encode(part) for part, _ in common_parts(space, [tree]) if len(variables(part)) > 1]
        along = evaluate(programs[:_PATTERN_PARTS], self.data.rows)[:, : self.data.count]
        errors = self.likelihood.errors(prediction)
        X = self.likelihood.true_inputs(self.data, space.encode(tree))
        if X is not self.data.X:  # the noise in a measured input is also in the residual
            there = values(tree, X, self.data.count)[None]
            return find_pattern(errors, there, neighbours(X[variables(tree) or slice(None)]), Axes.of(X))
        pattern = find_pattern(errors, np.vstack([prediction, along]), self._nearest(tree), self._axes)
        may_hide = pattern.is_noise and self.data.has_many_digits and not isinstance(self.likelihood, Tally)
        residuals = self.data.y - prediction
        if may_hide and hides_a_term(residuals, np.vstack([prediction, X]), self.data.is_computed):
            return Pattern(True, pattern.strength, is_hidden=True)
        return pattern

    def update_likelihood(self) -> float:
        """Take up the likelihood that the residuals call for. Return the work that it took."""
        old, new = self.likelihood, self._likeliest()
        drift = float(np.std(np.log(new.precision / old.precision)))
        if differ(old, new) or drift >= _DRIFT:
            self._refit_under(new)
            return _REFIT_WORK * (len(list(self.front)) + len(self.population) / 8)
        if abs(math.log(new.effective_rows / old.effective_rows)) > _DRIFT:
            self.likelihood = old.with_effective_rows(new.effective_rows)
            self.front = ParetoFront(self.data.space.language, self.likelihood, self.front)
        return 0.0

    def _likeliest(self) -> Likelihood:
        data, likelihood, accurate = self.data, self.likelihood, self.front.most_accurate
        residuals = likelihood.errors(self.predict(accurate.tree))
        rows = data.count if accurate.exactness else independent_rows(residuals[self._table_order])
        is_long = data.count > FEW_ROWS
        favourites = sorted(self.front, key=self.front.rank)[: 1 if is_long else _FAVOURITES]
        candidates = list(dict.fromkeys([*favourites, accurate]))
        continuous = partial(
            read_noise,
            candidates=candidates,
            effective_rows=rows,
            heavy_tails=likeness(residuals, self._nearest(accurate.tree)) < _ISOLATED,
            misfit=self.pattern.found and is_long and accurate.spread > _ROUGH * likelihood.null_spread,
        )
        return likeliest(data, likelihood, candidates, continuous).with_effective_rows(rows)

    def _refit_under(self, likelihood: Likelihood) -> None:
        """Fit the front again, and score the population again. Prices stay as they were."""
        data, space = self.data, self.data.space

        def refitted(candidate: Candidate) -> Candidate:
            if candidate.exactness or space.shape:
                return remeasure(data, likelihood, candidate, CLOSE if space.shape else QUICK)
            program, prediction = refit(data, likelihood, space.encode(candidate.tree), QUICK)
            spread = likelihood.spread(prediction, candidate.parameters)
            return candidate._replace(tree=space.decode(program), spread=spread)

        self.likelihood, self.version = likelihood, self.version + 1
        self.front = ParetoFront(space.language, likelihood, map(refitted, self.front))
        self.population.rescore(lambda tree: likelihood.spread(self.predict(tree)))

    def _nearest(self, tree: Node) -> Ints:
        X = self.data.X
        used = tuple((len(X) > _NEIGHBOUR_COLUMNS and variables(tree)) or range(len(X)))
        if used not in self._neighbours:
            self._neighbours[used] = neighbours(X[list(used)]) if used else np.zeros((1, 1), int)
        return self._neighbours[used]

    @cached_property
    def _axes(self) -> Axes:
        return Axes.of(self.data.X if len(self.data.X) else self.data.y[None] * 0)

    @cached_property
    def _table_order(self) -> Ints:
        return np.argsort(self.data.places)
