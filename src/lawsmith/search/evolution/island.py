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
from lawsmith.kernels.island import Archive, Habits, evolve
from lawsmith.kernels.program import Rows, opcodes
from lawsmith.kernels.tape import new_tape
from lawsmith.kernels.variation import FIELDS, KEY, SPARE, Genome, Grammar
from lawsmith.search.evolution.grammar import genome_of, grammar_of
from lawsmith.search.evolution.patterns import patterns_of
from lawsmith.search.explicit.harvest import Brief, Harvest, Harvester
from lawsmith.search.explicit.lanes import Lane, balanced_weights
from lawsmith.search.explicit.objective import Custom
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.space import Space

# On generated laws, other values for the next four lines did no better.
_CELLS, _CELL_SIZE = 36, 6
_TOURNAMENT, _RANKED_SHARE = 5, 0.5
_FIRST_STEPS, _MORE_STEPS = 2, 6
_LEAST_EVIDENCE = 6.0
_BITS_A_NODE = 4.0  # the cells span this many bits for each node allowed
_DIGIT_BITS = 3.0  # on top of a constant's price, for its digits
_CONSTANT_SHARE, _UNIT_SHARE = 0.2, 0.1  # of leaves
_RATE_POWER = 0.7  # operators are drawn by their prices, flattened so that the dear ones get tried
_FOUNDERS = 200
_DONORS, _DONOR_BANK, _DONOR_ROWS = 24, 1500, 128
_KNEES = (0.0, 0.0, 1.0, 0.05)  # on clean rows, islands weigh small values of y differently, for variety
_GAIN_BITS = 2.0  # a smaller gain leaves an island idle
_OFFERS = 4  # a task
_ROUNDING = 1e-11  # of y
_TASK_WORK, _TREE_WORK = 1e-3, 1.5e-4  # of Python
_BREEDING_SHARE = 0.85  # of a task's work; offers take the rest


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
    harvester, space, objective = Harvester(problem, brief), problem.space, brief.objective
    harvest, founders = harvester.harvest, 0 if island else _FOUNDERS
    if island is None:
        chosen = rng.permutation(problem.count)[: outlook.rows]
        knee = float(rng.choice(_KNEES)) if outlook.is_clean else 0.0
        donors = _donors(problem, brief, outlook, outlook.residuals if arrivals else problem.y, rng)
        island = Island(number, new_archive(space, donors), chosen, knee)
        harvest.work += _TREE_WORK * _DONORS
    archive = Archive(*(own.copy() for own in island.archive))
    # Absolute errors stand in for heavy tails. A user's loss steers by its weights near the best formula.
    absolute = objective.reweights and not isinstance(objective, Custom)
    weight = objective.precision if absolute else brief.weights
    weight = (balanced_weights(problem, island.knee) if island.knee else weight)[island.rows]
    rows = Rows.of(problem.X[:, island.rows], problem.y[island.rows], weight, space.language.defined)
    evidence = min(objective.evidence, len(island.rows))
    habits = habits_of(space, rows, evidence, absolute)
    genomes = [
        genome_of(space, tree)
        for tree in (*arrivals, *island.tidied)
        if size(tree) <= space.language.max_size
    ]
    harvest.work += _TASK_WORK + _TREE_WORK * len(genomes)
    grammar = island_grammar(space, outlook.columns)
    harvest.work += breed(
        space, archive, genomes, grammar, habits, rows, founders, _BREEDING_SHARE * work, rng
    )[0]
    for place in _worth_offering(archive, evidence):
        archive.is_new[place] = False
        if not harvest.is_exact:
            harvester.offer(archive.genes[place, : archive.lengths[place], :KEY].copy())
    record = float(np.min(archive.bits + evidence * np.log2(archive.errors)))
    gained = record < island.record - _GAIN_BITS
    harvest.state = island._replace(
        archive=archive,
        tidied=tuple(lead.tree for lead in harvest.leads),
        record=record if gained else island.record,
        idle=0 if gained else island.idle + 1,
    )
    return harvest


def new_archive(space: Space, donors: Sequence[Genome] = ()) -> Archive:
    places = _CELLS * _CELL_SIZE + len(donors)
    genes, lengths = np.zeros((places, space.language.max_size, FIELDS)), np.zeros(places, np.int64)
    for place, donor in enumerate(donors, _CELLS * _CELL_SIZE):
        genes[place, : len(donor)], lengths[place] = donor, len(donor)
    return Archive(
        genes, lengths, np.full(places, np.inf), np.zeros(places), np.zeros(places, bool), np.zeros(places)
    )


def island_grammar(space: Space, columns: Sequence[int]) -> Grammar:
    codes = opcodes(space.language.defined)
    usable = sorted(space.language.usable - {"hole", "neg"} | set(space.language.operators))
    rates = {op: 2 ** (-_RATE_POWER * space.opcode_bits[codes[op]]) for op in usable}
    return grammar_of(space, columns, rates, _CONSTANT_SHARE, _UNIT_SHARE)


def habits_of(space: Space, rows: Rows, evidence: float, absolute: bool) -> Habits:
    prices = space.opcode_bits.copy()
    prices[Code.CONST] += _DIGIT_BITS
    return Habits(
        prices=prices,
        unit_bits=space.unit_bits,
        cells=_CELLS,
        cell_size=_CELL_SIZE,
        cell_bits=_BITS_A_NODE * space.language.max_size / _CELLS,
        tournament=_TOURNAMENT,
        ranked=_RANKED_SHARE,
        least_evidence=float(min(max(evidence / 30, _LEAST_EVIDENCE), evidence / 2)),
        most_evidence=float(evidence),
        first_steps=_FIRST_STEPS,
        more_steps=_MORE_STEPS,
        absolute=absolute,
        floor=_ROUNDING * float(np.linalg.norm(rows.y * rows.weight, 1 if absolute else 2)) + 1e-300,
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
        np.zeros((4, nodes, FIELDS)), np.zeros((2, len(rows.y)), rows.y.dtype), rows.weighted(rows.weight)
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


def _donors(
    problem: Problem, brief: Brief, outlook: Outlook, wanted: Floats, rng: np.random.Generator
) -> list[Genome]:
    """Features of the bank, drawn by how well they correlate with what is wanted."""
    lane = Lane(outlook.columns, _DONOR_BANK, min(_DONOR_ROWS, problem.count))
    bank, weight = lane.bank(problem), brief.weights[: lane.rows]
    values = np.vstack([wanted[: lane.rows], bank.values(np.arange(len(bank.members)))])
    values = (values - np.average(values, axis=1, weights=np.square(weight / weight.max()))[:, None]) * weight
    values /= np.linalg.norm(values, axis=1, keepdims=True).clip(min=1e-300)
    promise = np.nan_to_num(np.abs(values[1:] @ values[0])) * rng.uniform(0.3, 1, len(values) - 1)
    trees = map(bank.tree, np.argsort(-promise)[:_DONORS].tolist())
    space = problem.space
    return [genome_of(space, tree, is_whole=False) for tree in trees if space.language.allows(tree)]


def _worth_offering(archive: Archive, evidence: float) -> list[int]:
    """The new trees that are more accurate than all cheaper ones, best first."""
    order = np.lexsort((archive.errors, archive.bits))
    order = order[archive.errors[order] < math.inf]
    steps = order[archive.errors[order] <= np.minimum.accumulate(archive.errors[order])]
    steps = steps[archive.is_new[steps]]
    return steps[np.argsort(archive.bits[steps] + evidence * np.log2(archive.errors[steps]))][
        :_OFFERS
    ].tolist()
