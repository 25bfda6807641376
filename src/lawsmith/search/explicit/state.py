"""Everything that an explicit search knows between two rounds."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.expressions.tree import Node, skeleton, variables
from lawsmith.kernels.evaluate import evaluate
from lawsmith.kernels.fit import fit
from lawsmith.kernels.program import Program
from lawsmith.search.explicit import tuning
from lawsmith.search.explicit.fitting import QUICK, Candidate, measure, predict, refit
from lawsmith.search.explicit.front import Front
from lawsmith.search.explicit.harvest import Brief, Harvest
from lawsmith.search.explicit.lanes import balanced_weights
from lawsmith.search.explicit.leads import Leads
from lawsmith.search.explicit.noise import Likelihood, Noise, likeliest
from lawsmith.search.explicit.objective import Objective
from lawsmith.search.explicit.parts import common_parts
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.patterns import Axes, Pattern, find_pattern, independent_rows, likeness, neighbours


class State:
    def __init__(self, problem: Problem, objective: Objective) -> None:
        self.problem, self.objective = problem, objective
        self.front, self.leads = Front(problem.space.language, objective), Leads()
        self.pattern = Pattern(True, 1.0)
        self.prediction: Floats = problem.y  # the best formula's
        self.deferred: list[Program] = []
        self.rounds = 0
        self._reviewed: Node | None = None
        self._noise_read_at = math.inf  # the least spread at that time
        self._neighbours: dict[tuple[int, ...], Ints] = {}

    @property
    def is_noisy(self) -> bool:
        return self.pattern.strength < tuning.NOISY

    @property
    def is_rough(self) -> bool:
        """Whether much is still unexplained, when the first guesses are over."""
        return (
            self.rounds > tuning.FIRST_ROUNDS
            and self.front.best.spread > tuning.ROUGH * self.objective.null_spread
        )

    def weights(self) -> Floats:
        """For least squares near the best formula."""
        return self.objective.weights(self.prediction, tuning.WEIGHT_CARE)

    def brief(self) -> Brief:
        standings = self.leads.standings()
        return Brief(
            self.objective,
            self.front.bars(),
            self.front.best.size if self.front else 0,
            self.weights(),
            standings,
            standings.leading(),
            self.is_noisy,
        )

    def absorb(self, harvest: Harvest) -> None:
        self.leads.add(harvest.leads, harvest.visited)
        self.deferred += harvest.deferred
        for candidate in harvest.candidates:
            self.front.add(candidate)

    def review(self) -> float:
        """If the best formula is new, look at its residuals again. Return the work that it took."""
        self.rounds += 1
        if not self.front or self.front.best.exactness or skeleton(self.front.best.tree) == self._reviewed:
            return 0.0
        work = tuning.REVIEW_WORK + tuning.REVIEW_ROW_WORK * self.problem.count
        spread = self.front.most_accurate.spread
        if spread < tuning.NOISE_GAIN * self._noise_read_at or self.problem.count <= tuning.FEW_ROWS:
            work += tuning.NOISE_WORK + self.read_noise()
            self._noise_read_at = self.front.most_accurate.spread
        best = self.front.best
        self._reviewed, self.prediction = skeleton(best.tree), self.predict(best.tree)
        self.pattern = self.pattern_in(best.tree, self.prediction)
        return work

    def predict(self, tree: Node) -> Floats:
        return predict(self.problem, self.problem.space.encode(tree))

    def pattern_in(self, tree: Node, prediction: Floats) -> Pattern:
        """What looks like noise along every column may be a smooth curve along a part of the formula."""
        space = self.problem.space
        programs = [space.encode(part) for part, _ in common_parts(space, [tree]) if len(variables(part)) > 1]
        along = evaluate(programs[: tuning.PATTERN_PARTS], self.problem.rows)[:, : self.problem.count]
        errors = self.objective.errors(prediction)
        return find_pattern(errors, np.vstack([prediction, along]), self._nearest(tree), self._axes)

    def _nearest(self, tree: Node) -> Ints:
        X = self.problem.X
        # Among many columns, no two rows are near each other.
        used = tuple((len(X) > tuning.NEIGHBOUR_COLUMNS and variables(tree)) or range(len(X)))
        if used not in self._neighbours:
            self._neighbours[used] = neighbours(X[list(used)]) if used else np.zeros((1, 1), int)
        return self._neighbours[used]

    def adopt(self, objective: Objective) -> None:
        """Fit the front again, and score the leads again. Prices stay as they were."""
        problem, space = self.problem, self.problem.space

        def refitted(own: Candidate) -> Candidate:
            if own.exactness:
                return measure(problem, objective, own.tree, QUICK)
            program, prediction = refit(problem, objective, space.encode(own.tree), QUICK)
            spread = objective.spread(prediction, own.parameters)
            return own._replace(tree=space.decode(program), spread=spread)

        self.objective, self.front = objective, Front(space.language, objective, map(refitted, self.front))
        self.leads.rescore(lambda tree: objective.spread(self.predict(tree)))

    def settled_objective(self) -> Objective:
        """The objective that the best formulas' residuals call for."""
        problem, objective, accurate = self.problem, self.objective, self.front.most_accurate
        residuals = objective.errors(self.predict(accurate.tree))
        evidence = problem.count if accurate.exactness else independent_rows(residuals[self._table_order])
        if not isinstance(objective, Likelihood):
            return objective.with_evidence(evidence)
        few, is_long = self._few_rows, problem.count > tuning.FEW_ROWS
        heavy = likeness(residuals, self._nearest(accurate.tree)) < tuning.ISOLATED
        misfit = self.pattern.found and is_long and accurate.spread > tuning.ROUGH * objective.null_spread
        favourites = sorted(self.front, key=self.front.rank)[: 1 if is_long else tuning.FAVOURITES]
        rivals = [
            (program, candidate)
            for candidate in dict.fromkeys([*favourites, accurate])
            for program in _fits_under_each_noise(few, candidate, heavy)
        ]
        predictions = [(predict(few, program), own.parameters, own.bits) for program, own in rivals]
        noise, winner = likeliest(few, predictions, heavy, misfit)
        return noise.objective(problem, predict(problem, rivals[winner][0]), evidence)

    def read_noise(self) -> float:
        """Take up the objective that the residuals call for. Return the work that it took."""
        old, new = self.objective, self.settled_objective()
        drift = float(np.std(np.log(new.precision / old.precision)))
        tails = [own.noise.tails if isinstance(own, Likelihood) else None for own in (old, new)]
        if tails[0] == tails[1] and drift < tuning.DRIFT:
            if abs(math.log(new.evidence / old.evidence)) > tuning.DRIFT:
                self.objective = old.with_evidence(new.evidence)
                self.front = Front(self.problem.space.language, self.objective, self.front)
            return 0.0
        self.adopt(new)
        return tuning.REFIT_WORK * len(list(self.front)) + tuning.RESCORE_WORK * len(self.leads)

    @cached_property
    def _axes(self) -> Axes:
        return Axes.of(self.problem.X if len(self.problem.X) else self.problem.y[None] * 0)

    @cached_property
    def _table_order(self) -> Ints:
        return np.argsort(self.problem.places)

    @cached_property
    def _few_rows(self) -> Problem:
        return (
            self.problem
            if self.problem.count <= tuning.NOISE_ROWS
            else self.problem.take(np.arange(tuning.NOISE_ROWS))
        )


def _fits_under_each_noise(problem: Problem, candidate: Candidate, heavy_tails: bool) -> Iterator[Program]:
    """Under another kind of noise, the same formula has other constants."""
    yield (program := problem.space.encode(candidate.tree))
    if candidate.parameters:
        relative = (
            1 / np.abs(problem.y).clip(min=1e-300) if problem.y.all() else balanced_weights(problem, 0.1)
        )
        yield fit([program], problem.rows.weighted(relative), 8, 1e-4)[0][0]
        for tails in (math.inf, 1.0) if heavy_tails else (math.inf,):
            yield refit(problem, Noise(math.inf, tails).objective(problem, problem.y, 1), program, QUICK)[0]
