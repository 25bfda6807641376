"""What a task is told, and how it turns rough formulas into what it hands back."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.operators import Code
from lawsmith.expressions.simplify import simplify
from lawsmith.expressions.tree import Node, postorder, size
from lawsmith.kernels.program import OP, Program
from lawsmith.search.explicit.fitting import QUICK, Candidate, measure, refit
from lawsmith.search.explicit.objective import Objective
from lawsmith.search.explicit.polish import polish
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.length import PRECISION

SIZE_SLACK = 16  # nodes past the limit that a lead may have, since polishing will take some away
_NEAR = 0.06  # a constant this close to a round number will probably snap to it
_MARGIN_BITS = 6.0  # that polishing may win back
_CONTENDING_BITS = 15.0  # and factoring
_SAME = 1e-6  # of a spread: what a quick fit leaves unsettled
_BITS_A_PLACE = 6.0  # of description length, that weigh as much as a place twice as far down
_SHORT, _NEARLY_EXACT = 20, 1e-6  # nodes; spread
_BITS_A_NODE = 3.0  # roughly
_CONTENDERS = 10  # places further down than this are all alike
# Work: of Python for one formula, and of kernels for each of its nodes on each row.
_FORMULA_WORK, _NODE_ROW_WORK = 3.5e-4, 5e-9


class Taste(NamedTuple):
    """How a walk trades length for accuracy; see `Standings.priority`."""

    tilt: float = math.inf
    evidence: float = 0.0


class Standings(NamedTuple):
    """The prices and spreads of the leads so far, against which a new formula is placed."""

    bits: Floats
    spreads: Floats

    def leading(self) -> "Standings":
        keep = self.priority(*self, Taste()) < math.log2(_CONTENDERS)
        return Standings(self.bits[keep], self.spreads[keep])

    def priority(self, bits: Floats, spreads: Floats, taste: Taste, visits: Floats | int = 0) -> Floats:
        """Lower is better: the log of one's place among formulas as short, plus one for every `tilt` bits.

        Description length will not do here. On clean data it always prefers one more term, and the
        search would pile up approximations, while the law lies a step or two from a short formula.
        Under noise it will do, and is used if the taste has `evidence`.
        """
        if taste.evidence:
            return (bits + taste.evidence * np.log2(spreads)) / _BITS_A_PLACE + np.log2(1 + visits)
        rivals = np.where(self.bits <= bits[:, None], self.spreads, np.inf)
        place = (rivals < spreads[:, None] * (1 - 1e-6)).sum(axis=1)
        lead = np.log2(spreads / rivals.min(axis=1, initial=1.0)).clip(max=0)
        return np.where(spreads < np.inf, np.log2(1 + place + visits) + lead + bits / taste.tilt, np.inf)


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


class Lead(NamedTuple):
    """A formula worth working on, priced as if its constants will snap and tie where they nearly do."""

    tree: Node
    bits: float
    parameters: int
    spread: float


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
        self._charge(len(program), 0.3)
        if spread == math.inf or (not eager and self._is_known(spread, len(program))):
            return None
        if self.brief.is_glance and not eager and spread > _NEARLY_EXACT:
            self.harvest.deferred.append(program)
            return None
        self._charge(0, 0.7)
        tree = simplify(space.decode(program), space.algebra)
        if size(tree) > space.language.max_size + SIZE_SLACK or not space.language.uses_only_own(tree):
            return None
        lead, lean_size = self._lead(tree, spread)
        if eager or self._is_promising(lead, lean_size):
            lead = self._polish(lead)
        if lead.bits + lead.spread == math.inf:
            return None
        self.harvest.leads.append(lead)
        self._known = Standings(
            np.append(self._known.bits, lead.bits), np.append(self._known.spreads, lead.spread)
        )
        return lead

    def offer_all(self, trees: Iterable[Node]) -> None:
        for tree in trees:
            if not self.harvest.is_exact:
                self.offer(self.problem.space.encode(tree))

    def _is_known(self, spread: float, nodes: int) -> bool:
        """Whether a lead has this very spread, and so is this function. A shorter form is still news."""
        same = np.abs(self._known.spreads / spread - 1) < _SAME
        return bool((self._known.bits[same] < _BITS_A_NODE * nodes).any()) and spread > 10 * PRECISION

    def _lead(self, tree: Node, spread: float) -> tuple[Lead, int]:
        nodes = postorder(tree)
        values = [abs(node.value) for node in nodes if node.op == "const"]
        ones = sum(abs(value - 1) < _NEAR for value in values)
        halves = sum(value < 4 and abs(round(2 * value) / 2 - value) < _NEAR * value / 2 for value in values)
        others = sorted(value for value in values if abs(value - 1) >= _NEAR)
        gone = ones + sum(high < low * (1 + _NEAR) for low, high in pairwise(others))
        space, free = self.problem.space, len(values) - max(gone, halves)
        saved = gone * (space.constant_bits + 1) + max(halves - gone, 0) * (space.constant_bits - 4)
        return Lead(tree, space.bits(tree) - saved, free, spread), max(len(nodes) - 2 * gone, 1)

    def _is_promising(self, lead: Lead, lean_size: int) -> bool:
        least_length, least_spread = self._bars[:, min(lean_size, self._bars.shape[1] - 1)]
        bits = lead.bits if lead.bits < math.inf else self.problem.space.structure_bits(lead.tree)
        if self.objective.length(bits, lead.parameters, lead.spread) < least_length + _MARGIN_BITS:
            # A formula that is already on the front is found again and again.
            return abs(lead.spread / least_spread - 1) > 1e-7
        return lean_size <= self.brief.best_size + 12 and lead.spread < least_spread * (
            1 - 1 / self.problem.count
        )

    def _polish(self, lead: Lead) -> Lead:
        # Under noise a few bits decide, so a contender must be seen at its shortest.
        length = self.objective.length(*lead[1:])
        thorough = (
            self.brief.is_noisy and length < self._bars[0, -1] + _CONTENDING_BITS and size(lead.tree) < 30
        )
        is_short = size(lead.tree) < _SHORT and not self.brief.is_glance
        if self.brief.is_noisy or is_short or lead.spread < _NEARLY_EXACT:
            candidate, fits = polish(self.problem, self.objective, lead.tree, thorough)
        else:  # a long approximation to a clean law will soon be overtaken
            candidate, fits = measure(self.problem, self.objective, lead.tree, None), 0
            if candidate.exactness:
                candidate, fits = polish(self.problem, self.objective, lead.tree)
        self._charge(candidate.size, 2 * fits + 0.5)
        if candidate.bits + candidate.spread == math.inf:
            return lead
        self.harvest.candidates.append(candidate)
        bars = self._bars[:, candidate.size :]
        bars[0], bars[1] = (
            bars[0].clip(max=candidate.length(self.objective)),
            bars[1].clip(max=candidate.spread),
        )
        return self._lead(candidate.tree, candidate.spread)[0]

    def _charge(self, nodes: int, fits: float) -> None:
        passes = 2 if self.objective.reweights else 1
        self.harvest.work += fits * passes * (_FORMULA_WORK + _NODE_ROW_WORK * nodes * self.problem.count)


def take_up(problem: Problem, brief: Brief, programs: Sequence[Program]) -> Harvest:
    """A task: offer what a glance deferred. The shortest go first, and raise the bar for the rest."""
    harvester = Harvester(problem, brief)
    for program in sorted(programs, key=len):
        if not harvester.harvest.is_exact:
            harvester.offer(program)
    return harvester.harvest
