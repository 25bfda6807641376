"""What a task is told, and how it turns rough formulas into what it hands back."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.operators import Code
from lawsmith.expressions.simplify import simplify
from lawsmith.expressions.tree import Node, size
from lawsmith.kernels.program import OP, Program
from lawsmith.search.explicit import tuning
from lawsmith.search.explicit.fitting import QUICK, Candidate, measure, refit
from lawsmith.search.explicit.leads import Lead, Standings, as_lead
from lawsmith.search.explicit.objective import Objective
from lawsmith.search.explicit.polish import polish
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.length import PRECISION

_SAME = 1e-6  # of a spread: what a quick fit leaves unsettled
_BITS_A_NODE = 3.0  # roughly
_FIT_SHARE = 0.3  # of an offer's work, that is spent before a known formula is recognised


class Brief(NamedTuple):
    """What a round's tasks know of the search so far."""

    objective: Objective
    bars: Floats  # Front.bars
    best_size: int
    weights: Floats  # for least squares, near the best formula
    standings: Standings
    leaders: Standings  # those among them that a new formula must be measured against
    is_noisy: bool  # whether the best formula's residuals are mostly noise
    is_glance: bool = False  # whether only an exact formula is worth any work yet


@dataclass
class Harvest:
    leads: list[Lead] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    visited: list[Lead] = field(default_factory=list)  # leads that refinement has tried
    deferred: list[Program] = field(default_factory=list)  # what a glance put aside as inexact
    work: float = 0.0
    state: Any = None  # for the task's successor in the next round

    @property
    def is_exact(self) -> bool:
        return any(candidate.exactness and candidate.bits < math.inf for candidate in self.candidates)

    def outdated(self) -> "Harvest":
        """What still holds once the objective has changed: inexact formulas were measured by the old one."""
        exact = [candidate for candidate in self.candidates if candidate.exactness]
        return Harvest([], exact, self.visited, work=self.work, state=self.state)


class Harvester:
    def __init__(self, problem: Problem, brief: Brief) -> None:
        self.problem, self.objective, self.brief = problem, brief.objective, brief
        self.harvest = Harvest()
        self._bars, self._known = brief.bars.copy(), brief.standings

    def offer(self, program: Program, eager: bool = False) -> Lead | None:
        """Fit on all rows and keep as a lead; polish too if it may join the front, or if `eager`."""
        problem, space = self.problem, self.problem.space
        program, prediction = refit(problem, self.objective, program, QUICK)
        parameters = int((program[:, OP] == Code.CONST).sum())
        spread = self.objective.spread(prediction, parameters)
        self._charge(len(program), _FIT_SHARE)
        if spread == math.inf or (not eager and self._is_known(spread, len(program))):
            return None
        if self.brief.is_glance and not eager and spread > tuning.NEARLY_EXACT:
            self.harvest.deferred.append(program)
            return None
        self._charge(0, 1 - _FIT_SHARE)
        tree = simplify(space.decode(program), space.algebra)
        if size(tree) > space.language.max_size + tuning.SIZE_SLACK or not space.language.uses_only_own(tree):
            return None
        lead, lean_size = as_lead(space, tree, spread)
        if eager or self._is_promising(lead, lean_size):
            lead = self._polish(lead)
        if lead.bits + lead.spread == math.inf:
            return None
        self.harvest.leads.append(lead)
        self._known = self._known.with_lead(lead)
        return lead

    def offer_all(self, trees: Iterable[Node]) -> None:
        for tree in trees:
            if not self.harvest.is_exact:
                self.offer(self.problem.space.encode(tree))

    def _is_known(self, spread: float, nodes: int) -> bool:
        """Whether a lead has this very spread, and so is this function. A shorter form is still news."""
        same = np.abs(self._known.spreads / spread - 1) < _SAME
        return bool((self._known.bits[same] < _BITS_A_NODE * nodes).any()) and spread > 10 * PRECISION

    def _is_promising(self, lead: Lead, lean_size: int) -> bool:
        least_length, least_spread = self._bars[:, min(lean_size, self._bars.shape[1] - 1)]
        bits = lead.bits if lead.bits < math.inf else self.problem.space.structure_bits(lead.tree)
        if self.objective.length(bits, lead.parameters, lead.spread) < least_length + tuning.MARGIN_BITS:
            # A formula that is already on the front is found again and again.
            return abs(lead.spread / least_spread - 1) > _SAME / 10
        is_closer = lead.spread < least_spread * (1 - 1 / self.problem.count)
        return is_closer and lean_size <= self.brief.best_size + tuning.LARGER_NODES

    def _polish(self, lead: Lead) -> Lead:
        problem, objective, brief, nodes = self.problem, self.objective, self.brief, size(lead.tree)
        is_short = nodes < tuning.POLISHED_NODES and not brief.is_glance
        if brief.is_noisy or is_short or lead.spread < tuning.NEARLY_EXACT:
            # Under noise a few bits decide, so a contender must be seen at its shortest.
            contends = objective.length(*lead[1:]) < self._bars[0, -1] + tuning.CONTENDING_BITS
            thorough = brief.is_noisy and contends and nodes < tuning.FACTORED_NODES
            candidate, fits = polish(problem, objective, lead.tree, thorough)
        else:
            candidate, fits = measure(problem, objective, lead.tree, None), 0
            if candidate.exactness:
                candidate, fits = polish(problem, objective, lead.tree)
        self._charge(candidate.size, 2 * fits + 0.5)
        if candidate.bits + candidate.spread == math.inf:
            return lead
        self.harvest.candidates.append(candidate)
        bars = self._bars[:, candidate.size :]
        np.minimum(bars, [[candidate.length(objective)], [candidate.spread]], out=bars)
        return as_lead(problem.space, candidate.tree, candidate.spread)[0]

    def _charge(self, nodes: int, fits: float) -> None:
        passes = 2 if self.objective.reweights else 1
        self.harvest.work += (
            fits * passes * (tuning.OFFER_WORK + tuning.OFFER_NODE_ROW_WORK * nodes * self.problem.count)
        )


def take_up(problem: Problem, brief: Brief, programs: Sequence[Program]) -> Harvest:
    """A task: offer what a glance deferred. The shortest go first, and raise the bar for the rest."""
    harvester = Harvester(problem, brief)
    harvester.offer_all(map(problem.space.decode, sorted(programs, key=len)))
    return harvester.harvest
