"""Refinement: from a lead, try every move, fit the variants, and walk on from the best."""

import math
from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.expressions.simplify import simplify
from lawsmith.expressions.tree import Node
from lawsmith.kernels.fit import fit, fit_packed
from lawsmith.kernels.graft import graft
from lawsmith.kernels.program import BLOCK, OP, Program, Rows, pack
from lawsmith.search.explicit import tuning
from lawsmith.search.explicit.fitting import predict
from lawsmith.search.explicit.harvest import Brief, Harvest, Harvester
from lawsmith.search.explicit.lanes import Lane, balanced_weights
from lawsmith.search.explicit.leads import Lead, Start, Taste
from lawsmith.search.explicit.moves import (
    REPLACE,
    Sites,
    all_moves,
    as_grafts,
    catalogue,
    plain_grafts,
    screened_grafts,
)
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.length import PRECISION

_SAME = 3e-5  # two variants whose errors agree so well are taken for one
_AS_EXACT, _ERROR_BITS = (
    4.0,
    4.0,
)  # times the error that rounding leaves; and bits for each doubling past that


def refine(
    problem: Problem,
    brief: Brief,
    lane: Lane,
    starts: Sequence[Start],
    work: float,
    noisy: bool,
    rng: np.random.Generator,
) -> Harvest:
    """A task: walk from each start in turn, while that finds leading formulas, until `work` is spent."""
    harvester = Harvester(problem, brief)
    for lead, taste in starts:
        for _ in range(tuning.LONGEST_WALK):
            if harvester.harvest.work > work or harvester.harvest.is_exact:
                return harvester.harvest
            harvester.harvest.visited.append(lead)
            step = Step(harvester, lane, _weights_near(problem, brief, lead.tree), rng)
            family = [lead, *step.improve(lead, taste, noisy)]
            bits, spreads = np.array([(own.bits, own.spread) for own in family]).T
            visits = np.eye(len(family))[0]
            if not (best := int(np.argmin(brief.leaders.priority(bits, spreads, taste, visits)))):
                break
            lead = family[best]
    return harvester.harvest


def _weights_near(problem: Problem, brief: Brief, tree: Node) -> Floats:
    if not brief.objective.reweights:
        return brief.objective.precision
    return brief.objective.weights(predict(problem, problem.space.encode(tree)), tuning.WEIGHT_CARE)


def shrink(problem: Problem, brief: Brief, lane: Lane, tree: Node, rng: np.random.Generator) -> Harvest:
    """A task: look for a shorter formula that is as exact as this one."""
    harvester = Harvester(problem, brief)
    Step(harvester, lane, balanced_weights(problem), rng).shorten(tree)
    return harvester.harvest


class Step:
    """One generation of variants, fitted on the bank's rows."""

    def __init__(self, harvester: Harvester, lane: Lane, weights: Floats, rng: np.random.Generator) -> None:
        self.harvester, self.lane, self.rng = harvester, lane, rng
        self.space, self.bank = harvester.problem.space, lane.bank(harvester.problem)
        self.count = self.bank.X.shape[1]
        self.rows: Rows = harvester.problem.head(self.count, weights)
        self.floor = float(np.square(self.rows.y * self.rows.weight * PRECISION).sum())

    def improve(self, lead: Lead, taste: Taste, noisy: bool) -> list[Lead]:
        loose = self.rng.random() < tuning.LOOSE_SHARE
        sites, error = self._sites(simplify(lead.tree, self.space.loose_algebra) if loose else lead.tree)
        if sites is None:
            return []
        thrift = 1 if self.count <= 2 * BLOCK else tuning.THRIFT
        screened = self._screened(sites, -(-tuning.PICKS // thrift), noisy)
        offset = lead.bits - self._bits(*pack([sites.program]))[0]

        def priority(errors: Floats, bits: Floats) -> Floats:
            """As if a variant's spread and price stood to the lead's as they do on these rows."""
            ratio = errors / error
            leaders, level = self.harvester.brief.leaders, taste._replace(tilt=math.inf)
            place = leaders.priority(bits + offset, lead.spread * np.sqrt(ratio), level)
            stale = (np.abs(ratio - 1) < _SAME) | ((ratio > tuning.WORST_LOSS) & (place > -0.1))
            return np.where(stale, np.inf, place + bits / taste.tilt)

        # Some of the best will prove to be known already.
        best = self._best_variants(
            sites, screened, tuning.BENDS // thrift, priority, 2 * tuning.VARIANTS_OFFERED
        )
        return list(islice(filter(None, map(self.harvester.offer, best)), tuning.VARIANTS_OFFERED))

    def shorten(self, tree: Node) -> None:
        sites, error = self._sites(simplify(tree, self.space.loose_algebra))
        if sites is None:
            return
        moves, places = all_moves(sites, (REPLACE,))
        own_bits = self._bits(*pack([sites.program]))[0]

        def priority(errors: Floats, bits: Floats) -> Floats:
            return np.where(
                bits < own_bits, bits + _ERROR_BITS * np.log2(np.maximum(errors / error, _AS_EXACT)), np.inf
            )

        self.harvester.offer(sites.program, eager=True)
        screened = screened_grafts(sites, self.bank, (0, len(self.bank.members)), moves, places, 16.0, 1)
        for program in self._best_variants(sites, screened, 0, priority, 1):
            if fit([program], self.rows, 0)[1][0] < _AS_EXACT * error:
                self.harvester.offer(program, eager=True)

    def _screened(self, sites: Sites, picks: int, noisy: bool) -> list[tuple[float, ...]]:
        """The best features on a random shelf of the bank, for as many random moves as can be afforded."""
        (moves, places), (first, last) = all_moves(sites), self._shelf()
        flops = 2 * (int(sites.is_constant.sum()) + 2) * self.count * (last - first + 1)
        affordable = max(int(tuning.SCREEN_FLOPS / flops), tuning.FEWEST_MOVES)
        chosen = self.rng.permutation(len(moves))[:affordable]
        self.harvester.harvest.work += tuning.FLOP_WORK * flops * len(chosen)
        evidence = float(self.rng.choice(tuning.EVIDENCES)) * (self.count / tuning.NOISY_ROWS if noisy else 1)
        moves = [moves[i] for i in chosen]
        return screened_grafts(sites, self.bank, (first, last), moves, places[chosen], evidence, picks)

    def _shelf(self) -> tuple[int, int]:
        """A range of the bank: some of the exact features, or of those with constants inside."""
        bank, width = self.bank, int(self.rng.choice(tuning.WIDTHS))
        if len(bank.members) < tuning.WIDTHS[1]:
            return 0, len(bank.members)
        if self.rng.random() < tuning.SCANNED_SHARE:
            return bank.scanned, min(bank.scanned + 2 * width, len(bank.members))
        return 0, min(width, bank.scanned)

    def _sites(self, tree: Node) -> tuple[Sites | None, float]:
        (program,), (error,) = fit([self.space.encode(tree)], self.rows, tuning.SECOND_FIT, 1e-5)
        self.harvester.harvest.work += tuning.STEP_WORK
        if error == math.inf:
            return None, error
        sites = Sites(self.space, self.space.decode(program), program, self.rows, self.count, self.lane.hole)
        return sites, error + self.floor

    def _best_variants(
        self,
        sites: Sites,
        screened: list[tuple[float, ...]],
        bends: int,
        priority: Callable[[Floats, Floats], Floats],
        count: int,
    ) -> list[Program]:
        """Graft, and fit briefly; fit the best few well; return the best of those."""
        lines = np.concatenate([np.reshape(screened, (-1, 6)), plain_grafts(sites, bends, self.rng)])
        if not len(lines):
            return []
        features, lines[:, 3] = np.unique(lines[:, 3].astype(int), return_inverse=True)
        donors = pack([self.bank.program(g) for g in features.tolist()])
        patterns = catalogue(self.space.language).packed
        packed, bounds = graft(sites.program, sites.starts, patterns, donors, as_grafts(lines))
        errors = fit_packed(packed, bounds, self.rows, tuning.FIRST_FIT, 1e-3) + self.floor
        errors[np.diff(bounds) > self.space.language.max_size + 2 * tuning.SIZE_SLACK] = np.inf
        self.harvester.harvest.work += tuning.VARIANT_NODE_ROW_WORK * len(packed) * max(self.count, BLOCK)
        best = _distinct(errors, priority(errors, self._bits(packed, bounds)), tuning.FINALISTS)
        if not (programs := [packed[bounds[i] : bounds[i + 1]] for i in best]):
            return []
        programs, errors = fit(programs, self.rows, tuning.SECOND_FIT, 3e-6)
        errors += self.floor
        return [programs[i] for i in _distinct(errors, priority(errors, self._bits(*pack(programs))), count)]

    def _bits(self, packed: Program, bounds: Ints) -> Floats:
        return np.add.reduceat(self.space.opcode_bits[packed[:, OP].astype(int)], bounds[:-1])


def _distinct(errors: Floats, priorities: Floats, count: int) -> list[int]:
    """The first few by priority, leaving out any with the same error as an earlier one."""
    chosen: dict[int, int] = {}
    for index in np.argsort(priorities)[: 3 * count].tolist():
        if priorities[index] < math.inf and 0 < errors[index] < math.inf and len(chosen) < count:
            chosen.setdefault(round(math.log(errors[index]) / _SAME), index)
    return list(chosen.values())
