"""One island's evolution: choose a parent, vary it, fit its constants, and file it in an archive by price."""

from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints, Mask
from lawsmith.expressions.operators import Code
from lawsmith.kernels.chance import below, uniform
from lawsmith.kernels.changes import Bench, Patterns, vary
from lawsmith.kernels.fit import Solver, levenberg_marquardt
from lawsmith.kernels.jit import inline, kernel, routine
from lawsmith.kernels.program import BLOCK, OP, Rows
from lawsmith.kernels.scoring import error_of, predict
from lawsmith.kernels.tape import Tape
from lawsmith.kernels.variation import (
    KEY,
    NO,
    ZERO,
    Genome,
    Grammar,
    admit,
    copy,
    grow,
    root_key,
    same,
)

_SECOND_CHANGE_SHARE = 0.3
_FOUNDER_DEPTH = 3
_TILTS = (8.0, 64.0)  # the range of the bits that are worth a doubling of a tree's place
_RANKED_EVERY = 128  # children
_SAME_ERROR = 1e-4  # two trees whose errors agree so well are one function
_KNOWN = -2  # see `_twin`
_HOPEFUL = 1.3  # a child within this factor of a place in the archive earns a longer fit
_SMALLEST_ERROR = 0.05  # of the mean; in reweighting for absolute errors, smaller ones count alike
# Work: of making a child, and of one pass of the fitter for each node and each of its blocks.
_CHILD_WORK, _NODE_WORK, _BLOCK_WORK = 1.0e-6, 2.0e-8, 3.0e-8


class Archive(NamedTuple):
    """Trees in cells of like price, so that short ones outlive long, close fits. Donors follow the cells."""

    genes: Genome  # (places, nodes, fields)
    lengths: Ints  # 0 for an empty place
    errors: Floats
    bits: Floats
    is_new: Mask  # bred here, and not yet offered
    ranks: Floats


class Habits(NamedTuple):
    """How an island selects and fits."""

    prices: Floats  # by opcode
    unit_bits: float
    cells: int
    cell_size: int
    cell_bits: float
    tournament: int
    ranked: float  # the share of tournaments that go by rank
    least_evidence: float  # each other one weighs errors against bits as if there were so many rows,
    most_evidence: float  # drawn between these
    first_steps: int  # of Levenberg-Marquardt for every child
    more_steps: int  # and for the hopeful
    absolute: bool
    floor: float  # an error that is only rounding


@kernel
def evolve(
    archive: Archive,
    arrivals: Genome,
    bounds: Ints,
    grammar: Grammar,
    patterns: Patterns,
    habits: Habits,
    rows: Rows,
    tape: Tape,
    solver: Solver,
    bench: Bench,
    chance: Ints,
    founders: int,
    work: float,
) -> tuple[float, int, int]:
    """Rescore the archive, take in the arrivals, grow founders, and breed until the work is spent.

    Returns the work, the trees fitted and their nodes. An exact fit ends it early.
    """
    spent, places, values = 0.0, habits.cells * habits.cell_size, bench.values[0]
    blocks, donors = len(rows.y) / BLOCK, (archive.genes, archive.lengths)
    for place in range(places):
        length = archive.lengths[place]
        if length:
            predict(archive.genes[place, :length], rows, tape, values)
            archive.errors[place] = error_of(values, 1.0, rows.y, rows.weight, habits.absolute) + habits.floor
            spent += length * (_NODE_WORK + _BLOCK_WORK * blocks) / 3
    tried, fitted, nodes, arriving = 0, 0, 0, len(bounds) - 1
    while spent < work or tried < arriving:
        child, length = bench.genomes[0], ZERO
        if tried < arriving:
            length = copy(arrivals, bounds[tried], bounds[tried + 1], child, ZERO)
        else:
            if (tried - arriving) % _RANKED_EVERY == 0:
                _rank(archive, places)
            parent = _select(archive, habits, chance) if tried >= arriving + founders else -1
            if parent < 0:
                key, depth = root_key(grammar, chance), 1.0 + below(chance, _FOUNDER_DEPTH)
                length = grow(grammar, key, depth, NO, child, chance)
                length *= length <= archive.genes.shape[1]
            else:
                length = copy(archive.genes[parent], ZERO, archive.lengths[parent], child, ZERO)
            for change in range(1 + (uniform(chance) < _SECOND_CHANGE_SHARE)):
                if length and admit(grammar, child, length):
                    varied = bench.genomes[1 - change, : archive.genes.shape[1]]
                    length = vary(child, length, varied, donors, grammar, patterns, rows, tape, bench, chance)
                    child = varied
        tried, spent = tried + 1, spent + _CHILD_WORK
        if not length or not admit(grammar, child, length):
            continue
        program, fitted, nodes = child[:length], fitted + 1, nodes + length
        bits, constants = _price(program, habits)
        first = int(min(bits / habits.cell_bits, habits.cells - 1.0)) * habits.cell_size
        worst = first
        for place in range(first, first + habits.cell_size):
            worst = place if archive.errors[place] > archive.errors[worst] else worst
        error, twin = np.inf, _KNOWN
        for stage in range(2):
            steps = (habits.more_steps if stage else habits.first_steps) * (constants > 0)
            error = _fit(program, steps, habits.absolute, rows, tape, solver, bench) + habits.floor
            passes = 0.3 + (steps + 0.6 * habits.absolute if steps and error < np.inf else 0.0)
            spent += passes * (length + constants * constants / 8) * (_NODE_WORK + _BLOCK_WORK * blocks)
            twin = _twin(archive, places, error, bits) if error < _HOPEFUL * archive.errors[worst] else _KNOWN
            if twin == _KNOWN or not constants * habits.more_steps:
                break
        if twin != _KNOWN and error < archive.errors[worst]:
            if twin >= 0:
                archive.lengths[twin], archive.errors[twin] = 0, np.inf
                worst = twin if first <= twin < first + habits.cell_size else worst
            archive.lengths[worst] = copy(child, ZERO, length, archive.genes[worst], ZERO)
            archive.errors[worst], archive.bits[worst] = error, bits
            archive.ranks[worst] = 0.0
            archive.is_new[worst] = tried > arriving
            if error < 2 * habits.floor and tried > arriving:
                break
    return spent, fitted, nodes


@inline
def _price(program: Genome, habits: Habits) -> tuple[float, int]:
    """Its bits, and its number of constants."""
    bits, constants = 0.0, 0
    for node in range(len(program)):
        code = int(program[node, OP])
        bits, constants = bits + habits.prices[code], constants + (code == Code.CONST)
        if code == Code.CONST and not same(program[node, KEY], 0.0):
            bits += habits.unit_bits
    return bits, constants


@routine
def _twin(archive: Archive, places: int, error: float, bits: float) -> int:
    """The place of a dearer tree with the same error; _KNOWN if there is one no dearer; else -1."""
    found = -1
    for place in range(places):
        if abs(archive.errors[place] - error) < _SAME_ERROR * error:
            if archive.bits[place] <= bits:
                return _KNOWN
            found = place
    return found


@routine
def _rank(archive: Archive, places: int) -> None:
    """The log of each tree's place among those as short."""
    for place in range(places):
        ahead, bits, error = 1, archive.bits[place], archive.errors[place]
        for rival in range(places if error < np.inf else 0):
            ahead += (archive.bits[rival] <= bits) & (archive.errors[rival] < error)
        archive.ranks[place] = np.log2(float(ahead))


@routine
def _select(archive: Archive, habits: Habits, chance: Ints) -> int:
    """A tournament by rank or by description length; -1 if it met only empty places.

    Description length perfects close fits. Rank keeps working on short trees, near which laws lie.
    """
    evidence = habits.least_evidence * (habits.most_evidence / habits.least_evidence) ** uniform(chance)
    winner, least, met = -1, np.inf, 0
    ranked, tilt = uniform(chance) < habits.ranked, _TILTS[0] * (_TILTS[1] / _TILTS[0]) ** uniform(chance)
    for _ in range(8 * habits.tournament):
        place = below(chance, habits.cells * habits.cell_size)
        if archive.errors[place] < np.inf:
            score = archive.bits[place] + evidence * np.log2(archive.errors[place])
            if ranked:
                score = archive.ranks[place] + archive.bits[place] / tilt
            winner, least, met = place if score < least else winner, min(score, least), met + 1
            if met == habits.tournament:
                break
    return winner


@inline
def _fit(
    program: Genome, steps: int, absolute: bool, rows: Rows, tape: Tape, solver: Solver, bench: Bench
) -> float:
    """Fit in place and return the error. Absolute errors are fitted by least squares, reweighted once."""
    values, error = bench.values[0], np.inf
    for stage in range(2):
        if absolute or not steps:
            predict(program, rows, tape, values)
            error = error_of(values, 1.0, rows.y, rows.weight, absolute)
            if stage or not steps or error == np.inf:
                break
            mean, weight = error / len(values), bench.reweighted.weight
            for i in range(len(values)):
                size = abs((rows.y[i] - values[i]) * rows.weight[i]) / mean
                weight[i] = rows.weight[i] / np.sqrt(max(size, _SMALLEST_ERROR))
        squares = levenberg_marquardt(
            program, bench.reweighted if absolute else rows, tape, solver, steps, 1e-4
        )
        if not absolute:
            return np.sqrt(squares)
    return error
