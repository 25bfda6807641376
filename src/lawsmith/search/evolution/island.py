"""A task that lets one island evolve for a while, and offers what it found."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.expressions.operators import Code
from lawsmith.expressions.tree import Node, size
from lawsmith.kernels.chance import new_state
from lawsmith.kernels.changes import Bench
from lawsmith.kernels.fit import new_solver
from lawsmith.kernels.genome import FIELDS, KEY, Genome
from lawsmith.kernels.growth import SPARE, Grammar
from lawsmith.kernels.island import Archive, Habits, evolve
from lawsmith.kernels.program import Rows, opcodes
from lawsmith.kernels.tape import new_tape
from lawsmith.search.evolution import tuning
from lawsmith.search.evolution.grammar import genome_of, grammar_of
from lawsmith.search.evolution.patterns import patterns_of
from lawsmith.search.explicit.harvest import Brief, Harvest, Harvester
from lawsmith.search.explicit.lanes import Lane, balanced_weights
from lawsmith.search.explicit.objective import Custom
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.space import Space


class Island(NamedTuple):
    number: int
    archive: Archive
    rows: Ints  # the few that it is fitted on, for life
    knee: float  # see `balanced_weights`; 0 for the objective's own weights
    tidied: tuple[Node, ...] = ()  # its last offers, which come back simplified
    record: float = math.inf  # its least description length
    idle: int = 0  # tasks since that fell


class Outlook(NamedTuple):
    """What the search knows that an island can use."""

    columns: tuple[int, ...]
    rows: int
    is_clean: bool
    residuals: Floats


def live(
    problem: Problem,
    brief: Brief,
    outlook: Outlook,
    number: int,
    island: Island | None,
    arrivals: Sequence[Node],
    work: float,
    rng: np.random.Generator,
) -> Harvest:
    """A task. Without an island, it founds one."""
    harvester, space = Harvester(problem, brief), problem.space
    harvest, founders = harvester.harvest, 0
    if island is None:
        wanted = outlook.residuals if arrivals else problem.y
        island, founders = _founded(problem, brief, outlook, number, wanted, rng), tuning.FOUNDERS
        harvest.work += tuning.GENOME_WORK * tuning.DONORS
    archive = Archive(*map(np.copy, island.archive))
    rows, absolute = _rows_of(problem, brief, island)
    evidence = min(brief.objective.evidence, len(island.rows))
    grammar, habits = island_grammar(space, outlook.columns), habits_of(space, rows, evidence, absolute)
    trees = [tree for tree in (*arrivals, *island.tidied) if size(tree) <= space.language.max_size]
    genomes = [genome_of(space, tree) for tree in trees]
    spent, _, _ = breed(
        space, archive, genomes, grammar, habits, rows, founders, tuning.BREEDING_SHARE * work, rng
    )
    harvest.work += tuning.ISLAND_TASK_WORK + tuning.GENOME_WORK * len(genomes) + spent

    descriptions = archive.bits + evidence * np.log2(archive.errors)
    for place in _worth_offering(archive, descriptions):
        archive.is_new[place] = False
        if not harvest.is_exact:
            harvester.offer(archive.genes[place, : archive.lengths[place], :KEY].copy())
    record = float(descriptions.min())
    gained = record < island.record - tuning.GAIN_BITS
    harvest.state = island._replace(
        archive=archive,
        tidied=tuple(lead.tree for lead in harvest.leads),
        record=record if gained else island.record,
        idle=0 if gained else island.idle + 1,
    )
    return harvest


def new_archive(space: Space, donors: Sequence[Genome] = ()) -> Archive:
    in_cells = tuning.CELLS * tuning.CELL_SIZE
    places = in_cells + len(donors)
    archive = Archive(
        genes=np.zeros((places, space.language.max_size, FIELDS)),
        lengths=np.zeros(places, np.int64),
        errors=np.full(places, np.inf),
        bits=np.zeros(places),
        is_new=np.zeros(places, bool),
        ranks=np.zeros(places),
    )
    for place, donor in enumerate(donors, in_cells):
        archive.genes[place, : len(donor)], archive.lengths[place] = donor, len(donor)
    return archive


def island_grammar(space: Space, columns: Sequence[int]) -> Grammar:
    codes = opcodes(space.language.defined)
    usable = sorted(space.language.usable - {"hole", "neg"} | set(space.language.operators))
    rates = {op: 2 ** (-tuning.RATE_POWER * space.opcode_bits[codes[op]]) for op in usable}
    return grammar_of(space, columns, rates, tuning.CONSTANT_SHARE, tuning.UNIT_SHARE)


def habits_of(space: Space, rows: Rows, evidence: float, absolute: bool) -> Habits:
    prices = space.opcode_bits.copy()
    prices[Code.CONST] += tuning.DIGIT_BITS
    least_evidence = max(evidence / tuning.EVIDENCE_RANGE, tuning.LEAST_EVIDENCE)
    target_size = float(np.linalg.norm(rows.y * rows.weight, 1 if absolute else 2))
    return Habits(
        prices=prices,
        unit_bits=space.unit_bits,
        cells=tuning.CELLS,
        cell_size=tuning.CELL_SIZE,
        cell_bits=tuning.BITS_A_NODE * space.language.max_size / tuning.CELLS,
        tournament=tuning.TOURNAMENT,
        ranked=tuning.RANKED_SHARE,
        least_evidence=float(min(least_evidence, evidence / 2)),
        most_evidence=float(evidence),
        first_steps=tuning.FIRST_STEPS,
        more_steps=tuning.MORE_STEPS,
        absolute=absolute,
        floor=tuning.ISLAND_ROUNDING * target_size + 1e-300,
    )


def breed(
    space: Space,
    archive: Archive,
    arrivals: Sequence[Genome],
    grammar: Grammar,
    habits: Habits,
    rows: Rows,
    founders: int,
    work: float,
    rng: np.random.Generator,
) -> tuple[float, int, int]:
    """Evolve the archive in place; return the work spent, the trees fitted and their nodes."""
    nodes = space.language.max_size + SPARE
    bench = Bench(
        children=np.zeros((2, nodes, FIELDS)),
        parts=np.zeros((2, nodes, FIELDS)),
        values=np.zeros((2, len(rows.y)), rows.y.dtype),
        reweighted=rows.weighted(rows.weight),
    )
    return evolve(
        archive,
        np.concatenate([np.empty((0, FIELDS)), *arrivals]),
        np.cumsum([0, *map(len, arrivals)]),
        grammar,
        patterns_of(space.language, space.unit_constants),
        habits,
        rows,
        new_tape(nodes, rows),
        new_solver(nodes // 2 + 1, nodes, rows),
        bench,
        new_state(rng),
        founders,
        float(work),
    )


def _founded(
    problem: Problem, brief: Brief, outlook: Outlook, number: int, wanted: Floats, rng: np.random.Generator
) -> Island:
    rows = rng.permutation(problem.count)[: outlook.rows]
    knee = float(rng.choice(tuning.KNEES)) if outlook.is_clean else 0.0
    donors = _donors(problem, brief, outlook.columns, wanted, rng)
    return Island(number, new_archive(problem.space, donors), rows, knee)


def _donors(
    problem: Problem, brief: Brief, columns: tuple[int, ...], wanted: Floats, rng: np.random.Generator
) -> list[Genome]:
    """Features of the bank, drawn by how well they correlate with what is wanted."""
    space, lane = problem.space, Lane(columns, tuning.DONOR_BANK, min(tuning.DONOR_ROWS, problem.count))
    bank, weight = lane.bank(problem), brief.weights[: lane.rows]
    values = np.vstack([wanted[: lane.rows], bank.values(np.arange(len(bank.members)))])
    means = np.average(values, axis=1, weights=np.square(weight / weight.max()), keepdims=True)
    values = (values - means) * weight
    values /= np.linalg.norm(values, axis=1, keepdims=True).clip(min=1e-300)
    correlations = np.nan_to_num(np.abs(values[1:] @ values[0]))
    promise = correlations * rng.uniform(tuning.DONOR_LUCK, 1, len(correlations))
    trees = map(bank.tree, np.argsort(-promise)[: tuning.DONORS].tolist())
    return [genome_of(space, tree, is_whole=False) for tree in trees if space.language.allows(tree)]


def _rows_of(problem: Problem, brief: Brief, island: Island) -> tuple[Rows, bool]:
    """The island's weighted rows, and whether its errors are absolute rather than squared."""
    objective, own = brief.objective, island.rows
    # Absolute errors stand in for heavy tails. A user's loss steers by its weights near the best formula.
    absolute = objective.reweights and not isinstance(objective, Custom)
    if island.knee:
        weight = balanced_weights(problem, island.knee)
    else:
        weight = objective.precision if absolute else brief.weights
    return Rows.of(problem.X[:, own], problem.y[own], weight[own], problem.space.language.defined), absolute


def _worth_offering(archive: Archive, descriptions: Floats) -> list[int]:
    """The new trees that are more accurate than all cheaper ones, by their description lengths."""
    order = np.lexsort((archive.errors, archive.bits))
    errors = archive.errors[order]
    is_step = (errors < math.inf) & (errors <= np.minimum.accumulate(errors))
    steps = order[is_step & archive.is_new[order]]
    return steps[np.argsort(descriptions[steps])[: tuning.OFFERS]].tolist()
