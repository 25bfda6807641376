"""Refinement: from a lead, try every move, fit the variants, and walk on from the best."""

import math
from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.expressions.simplify import simplify
from lawsmith.expressions.tree import Node, const, num, postorder, transform
from lawsmith.kernels.fit import fit, fit_packed
from lawsmith.kernels.graft import graft
from lawsmith.kernels.program import BLOCK, OP, Program, Rows, pack
from lawsmith.search.bank.build import Bank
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
from lawsmith.search.explicit.parts import hints_from, inner_parts
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.length import PRECISION
from lawsmith.search.space import Space

_SAME = 3e-5  # two variants whose errors agree so well are taken for one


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
        knee = None if noisy else tuning.KNEES[rng.integers(len(tuning.KNEES))]
        for _ in range(tuning.LONGEST_WALK):
            if harvester.harvest.work > work or harvester.harvest.is_exact:
                return harvester.harvest
            if knee is not None:
                weights = balanced_weights(problem, knee)
            elif brief.objective.reweights:
                weights = brief.objective.weights(
                    predict(problem, problem.space.encode(lead.tree)), tuning.WEIGHT_CARE
                )
            else:
                weights = brief.objective.precision
            harvester.harvest.visited.append(lead)
            family = [lead, *Step(harvester, lane, weights, rng).improve(lead, taste, noisy)]
            bits, spreads = np.array([(own.bits, own.spread) for own in family]).T
            best = int(np.argmin(brief.leaders.priority(bits, spreads, taste, np.eye(len(family))[0])))
            if not best:
                break
            lead = family[best]
    return harvester.harvest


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
        as_it_was = fit([self.space.encode(lead.tree)], self.rows, tuning.FIRST_FIT)[1][0]
        if error < tuning.FREED_GAIN * as_it_was and (freed := self.harvester.offer(sites.program)):
            return [freed]
        bank = self._local_bank(lead.tree) if self.rng.random() < tuning.LOCAL_SHARE else self.bank
        moves, places = all_moves(sites)
        shelf = self._shelf(bank)
        flops = 2 * (int(sites.is_constant.sum()) + 2) * self.count * (shelf[1] - shelf[0] + 1)
        chosen = self.rng.permutation(len(moves))[
            : max(int(tuning.SCREEN_FLOPS / flops), tuning.FEWEST_MOVES)
        ]
        self.harvester.harvest.work += tuning.FLOP_WORK * flops * len(chosen)
        evidence = tuning.EVIDENCES[self.rng.integers(len(tuning.EVIDENCES))] * (
            self.count / 32 if noisy else 1
        )
        thrift = 1 if self.count <= 2 * BLOCK else tuning.THRIFT
        lines = screened_grafts(
            sites,
            bank,
            shelf,
            [moves[i] for i in chosen],
            places[chosen],
            evidence,
            -(-tuning.PICKS // thrift),
        )
        offset = lead.bits - self._bits(*pack([sites.program]))[0]

        def priority(errors: Floats, bits: Floats) -> Floats:
            """As if a variant's spread and price stood to the lead's as they do on these rows."""
            ratio = errors / error
            leaders, level = self.harvester.brief.leaders, taste._replace(tilt=math.inf)
            place = leaders.priority(bits + offset, lead.spread * np.sqrt(ratio), level)
            stale = (np.abs(ratio - 1) < _SAME) | ((ratio > tuning.WORST_LOSS) & (place > -0.1))
            return np.where(stale, np.inf, place + bits / taste.tilt)

        others = [self.space.encode(form) for form in _exponent_forms(self.space, lead.tree)]
        best = self._best_variants(
            sites, bank, lines, tuning.BENDS // thrift, others, priority, 2 * tuning.VARIANTS_OFFERED
        )
        return list(islice(filter(None, map(self.harvester.offer, best)), tuning.VARIANTS_OFFERED))

    def shorten(self, tree: Node) -> None:
        sites, error = self._sites(simplify(tree, self.space.loose_algebra))
        if sites is None:
            return
        moves, places = all_moves(sites, (REPLACE,))
        own_bits = self._bits(*pack([sites.program]))[0]

        def priority(errors: Floats, bits: Floats) -> Floats:
            return np.where(bits < own_bits, bits + 4 * np.log2(errors / error).clip(min=2), np.inf)

        self.harvester.offer(sites.program, eager=True)
        for bank in (self.bank, self._local_bank(tree)):
            lines = screened_grafts(sites, bank, (0, len(bank.members)), moves, places, 16.0, 1)
            for program in self._best_variants(sites, bank, lines, 0, [], priority, 1):
                if fit([program], self.rows, 0)[1][0] < 4 * error:
                    self.harvester.offer(program, eager=True)

    def _shelf(self, bank: Bank) -> tuple[int, int]:
        width = tuning.WIDTHS[self.rng.integers(len(tuning.WIDTHS))]
        if len(bank.members) < 1.1 * tuning.LOCAL_FEATURES:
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
        bank: Bank,
        screened: list[tuple[float, ...]],
        bends: int,
        others: list[Program],
        priority: Callable[[Floats, Floats], Floats],
        count: int,
    ) -> list[Program]:
        """Graft, and fit briefly; fit the best few and the `others` well; return the best of those."""
        lines = np.concatenate([np.reshape(screened, (-1, 6)), plain_grafts(sites, bends, self.rng)])
        if not len(lines):
            return []
        features, lines[:, 3] = np.unique(lines[:, 3].astype(int), return_inverse=True)
        donors = pack([bank.program(g) for g in features.tolist()])
        patterns = catalogue(self.space.language).packed
        packed, bounds = graft(sites.program, sites.starts, patterns, donors, as_grafts(lines))
        errors = fit_packed(packed, bounds, self.rows, tuning.FIRST_FIT, 1e-3) + self.floor
        errors[np.diff(bounds) > self.space.language.max_size + 2 * tuning.SIZE_SLACK] = np.inf
        self.harvester.harvest.work += tuning.VARIANT_NODE_ROW_WORK * len(packed) * max(self.count, BLOCK)
        best = _distinct(errors, priority(errors, self._bits(packed, bounds)), tuning.FINALISTS)
        if not (programs := [packed[bounds[i] : bounds[i + 1]] for i in best] + others):
            return []
        programs, errors = fit(programs, self.rows, tuning.SECOND_FIT, 3e-6)
        errors += self.floor
        return [programs[i] for i in _distinct(errors, priority(errors, self._bits(*pack(programs))), count)]

    def _bits(self, packed: Program, bounds: Ints) -> Floats:
        return np.add.reduceat(self.space.opcode_bits[packed[:, OP].astype(int)], bounds[:-1])

    def _local_bank(self, tree: Node) -> Bank:
        """Functions of one or two of the formula's own parts, far deeper than the lane's bank goes."""
        holes = [
            node.args[0] for node in postorder(tree) if node.op == "hole" and node.label == self.lane.hole
        ]
        parts = inner_parts(self.space, holes[0] if holes else tree)
        if not parts:
            return self.bank
        chosen = sorted(
            {
                parts[i]
                for i in self.rng.integers(len(parts), size=1 + (self.rng.random() < tuning.TWO_PARTS_SHARE))
            }
        )
        hints = tuple(hint for part in chosen for hint in hints_from(self.space, part, len(chosen)))
        lane = Lane((), tuning.LOCAL_FEATURES * BLOCK // max(self.count, BLOCK), self.count, hints)
        problem = self.harvester.problem
        self.harvester.harvest.work += lane.work * tuning.FRESH_SHARE
        return problem.small_memo.get(lane, lambda: lane.build(problem))


def _exponent_forms(space: Space, tree: Node) -> list[Node]:
    """The formula with its exponents rounded to halves, and with all of them set free."""

    def rounded(node: Node) -> Node:
        free = node.op == "pow" and node.args[1].op == "const" and abs(node.args[1].value) < 20
        return node._replace(args=(node.args[0], num(round(2 * node.args[1].value) / 2))) if free else node

    def freed(node: Node) -> Node:
        if node.op in ("var", "add") and space.algebra.is_positive(node):
            return Node("pow", (node, const(1.0 + 1e-6)))
        return node

    if space.has_template:
        return []
    forms = [transform(tree, rounded)] if any(node.op == "pow" for node in postorder(tree)) else []
    if "pow" in space.language.usable and (space.unit_constants or not space.has_units):
        forms.append(transform(tree, freed))
    return [simplify(form, space.loose_algebra) for form in forms if form != tree]


def _distinct(errors: Floats, priorities: Floats, count: int) -> list[int]:
    """The first few by priority, leaving out any with the same error as an earlier one."""
    chosen: dict[int, int] = {}
    for index in np.argsort(priorities)[: 3 * count].tolist():
        if priorities[index] < math.inf and 0 < errors[index] < math.inf and len(chosen) < count:
            chosen.setdefault(round(math.log(errors[index]) / _SAME), index)
    return list(chosen.values())
