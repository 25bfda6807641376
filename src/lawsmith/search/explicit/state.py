"""Everything that an explicit search knows between two rounds."""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.expressions.tree import Node, skeleton, variables
from lawsmith.kernels.fit import fit
from lawsmith.kernels.program import Program
from lawsmith.search.explicit.fitting import QUICK, Candidate, measure, predict, refit
from lawsmith.search.explicit.front import Front
from lawsmith.search.explicit.harvest import Brief, Harvest
from lawsmith.search.explicit.lanes import balanced_weights
from lawsmith.search.explicit.leads import Leads
from lawsmith.search.explicit.noise import Likelihood, Noise, likeliest
from lawsmith.search.explicit.objective import Objective
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.patterns import Axes, Pattern, find_pattern, independent_rows, likeness, neighbours

_DRIFT = 0.1  # in the log of the rows' scales, or of the evidence: less is not worth scoring everything again
_NOISY = 0.5  # `Pattern.strength` below which the residuals are mostly noise
_ISOLATED = 0.25  # the same for the residuals' own values, below which large ones are outliers, not misfit
_ROUGH = 0.2  # of the spread with no law
_FIRST_ROUNDS = 7  # during which every formula is rough
_FEW_ROWS = 100  # with so few, the formula and the kind of noise must be chosen together
_NOISE_ROWS = 1024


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
        return self.pattern.strength < _NOISY

    @property
    def is_rough(self) -> bool:
        """Whether much is still unexplained, when the first guesses are over."""
        return self.rounds > _FIRST_ROUNDS and self.front.best.spread > _ROUGH * self.objective.null_spread

    def brief(self) -> Brief:
        weights, standings = self.objective.weights(self.prediction, 0.2), self.leads.standings()
        return Brief(
            self.objective,
            self.front.bars(),
            self.front.best.size if self.front else 0,
            weights,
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
        work = 3e-3 + 1e-6 * self.problem.count
        spread = self.front.most_accurate.spread
        if spread < 0.95 * self._noise_read_at or self.problem.count <= _FEW_ROWS:
            work += 5e-3 + self.read_noise()
            self._noise_read_at = self.front.most_accurate.spread
        best = self.front.best
        self._reviewed, self.prediction = skeleton(best.tree), self.predict(best.tree)
        self.pattern = self.pattern_in(best.tree, self.prediction)
        return work

    def predict(self, tree: Node) -> Floats:
        return predict(self.problem, self.problem.space.encode(tree))

    def pattern_in(self, tree: Node, prediction: Floats) -> Pattern:
        return find_pattern(
            self.objective.errors(prediction), prediction[None], self._nearest(tree), self._axes
        )

    def _nearest(self, tree: Node) -> Ints:
        X = self.problem.X
        used = tuple(range(len(X)) if len(X) <= 4 else variables(tree) or range(len(X)))
        if used not in self._neighbours:
            self._neighbours[used] = neighbours(X[list(used)]) if used else np.zeros((1, 1), int)
        return self._neighbours[used]

    def adopt(self, objective: Objective, candidates: Iterable[Candidate]) -> None:
        self.objective = objective
        refitted = (measure(self.problem, objective, candidate.tree, QUICK) for candidate in candidates)
        self.front = Front(self.problem.space.language, objective, refitted)

    def settled_objective(self) -> Objective:
        """The objective that the best formulas' residuals call for."""
        problem, objective = self.problem, self.objective
        accurate = self.front.most_accurate
        residuals = objective.errors(self.predict(accurate.tree))
        evidence = problem.count if accurate.exactness else independent_rows(residuals[self._table_order])
        if not isinstance(objective, Likelihood):
            return objective.with_evidence(evidence)
        few = self._few_rows
        heavy = likeness(residuals, self._nearest(accurate.tree)) < _ISOLATED
        misfit = (
            self.pattern.found and few.count > _FEW_ROWS and accurate.spread > _ROUGH * objective.null_spread
        )
        rivals = []
        favourites = sorted(self.front, key=self.front.rank)[: 1 if few.count > _FEW_ROWS else 6]
        for candidate in dict.fromkeys([*favourites, accurate]):
            program = problem.space.encode(candidate.tree)
            programs = [program]
            if candidate.parameters:  # under another kind of noise, the same formula has other constants
                relative = 1 / np.abs(few.y).clip(min=1e-300) if few.y.all() else balanced_weights(few, 0.1)
                programs += [fit([program], few.rows.weighted(relative), 8, 1e-4)[0][0]]
                programs += [
                    refit(few, Noise(math.inf, tails).objective(few, few.y, 1), program, QUICK)[0]
                    for tails in (math.inf, 1.0)[: 1 + heavy]
                ]
            rivals += [(own, predict(few, own), candidate) for own in programs]
        noise, winner = likeliest(
            few, [(values, own.parameters, own.bits) for _, values, own in rivals], heavy, misfit
        )
        return noise.objective(problem, predict(problem, rivals[winner][0]), evidence)

    def read_noise(self) -> float:
        """Take up the objective that the residuals call for. Return the work that it took."""
        old, new = self.objective, self.settled_objective()
        drift = float(np.std(np.log(new.precision / old.precision)))
        if (
            type(new) is type(old)
            and getattr(new, "noise", Noise()).tails == getattr(old, "noise", Noise()).tails
            and drift < _DRIFT
        ):
            if abs(math.log(new.evidence / old.evidence)) > _DRIFT:
                self.objective = old.with_evidence(new.evidence)
                self.front = Front(self.problem.space.language, self.objective, self.front)
            return 0.0
        candidates = list(self.front)
        self.adopt(new, candidates)
        self.leads.rescore(lambda tree: new.spread(self.predict(tree)))
        return 1e-3 * len(candidates) + 1e-4 * len(list(self.leads))

    @cached_property
    def _axes(self) -> Axes:
        return Axes.of(self.problem.X if len(self.problem.X) else self.problem.y[None] * 0)

    @cached_property
    def _table_order(self) -> Ints:
        return np.argsort(self.problem.places)

    @cached_property
    def _few_rows(self) -> Problem:
        return (
            self.problem if self.problem.count <= _NOISE_ROWS else self.problem.take(np.arange(_NOISE_ROWS))
        )
