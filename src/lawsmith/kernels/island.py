"""One island's evolution: choose a parent, vary it, fit its constants, and file it in an archive by price."""

from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints, Mask
from lawsmith.expressions.operators import Code
from lawsmith.kernels.chance import below, log_uniform, uniform
from lawsmith.kernels.changes import Bench, Patterns, vary
from lawsmith.kernels.evolution_tuning import (
    BLOCK_WORK,
    CHILD_WORK,
    DRAWS_A_RIVAL,
    FOUNDER_DEPTH,
    HOPEFUL,
    NODE_WORK,
    PAIRS_A_NODE,
    RANKED_EVERY,
    REWEIGHTING_STEPS,
    SAME_ERROR,
    SCORING_STEPS,
    SECOND_CHANGE_SHARE,
    SMALLEST_ERROR,
    TILTS,
)
from lawsmith.kernels.fit import Solver, levenberg_marquardt
from lawsmith.kernels.genome import KEY, NO, ZERO, Genome, copy, same
from lawsmith.kernels.growth import Grammar, admit, grow, root_key
from lawsmith.kernels.jit import inline, kernel, routine
from lawsmith.kernels.program import BLOCK, OP, Rows
from lawsmith.kernels.scoring import error_of, predict
from lawsmith.kernels.tape import Tape

_NO_TWIN, _REJECTED = -1, -2  # in place of a twin's place


class Archive(NamedTuple):
    """Trees in cells of like price, so that short ones outlive long, close fits. Donors follow the cells."""

    genes: Genome  # (places, nodes, fields)
    lengths: Ints  # 0 for an empty place
    errors: Floats
    bits: Floats
    is_new: Mask  # bred here, and not yet offered
    ranks: Floats  # see `_rank`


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
    places, room = habits.cells * habits.cell_size, archive.genes.shape[1]
    donors, arriving = (archive.genes, archive.lengths), len(bounds) - 1
    spent = _rescore(archive, habits, rows, tape, bench.values[0])
    tried = fitted = nodes = 0
    while spent < work or tried < arriving:
        child, is_bred = bench.children[0], tried >= arriving
        if is_bred:
            if (tried - arriving) % RANKED_EVERY == 0:
                _rank(archive, places)
            length = _put_parent(archive, habits, grammar, tried < arriving + founders, child, chance)
            for change in range(1 + (uniform(chance) < SECOND_CHANGE_SHARE)):
                if admit(grammar, child, length):
                    parent, child = child, bench.children[1 - change, :room]
                    length = vary(parent, length, child, donors, grammar, patterns, rows, tape, bench, chance)
        else:
            length = copy(arrivals, bounds[tried], bounds[tried + 1], child, ZERO)
        tried += 1
        spent += CHILD_WORK
        if not admit(grammar, child, length):
            continue
        fitted, nodes, child = fitted + 1, nodes + length, child[:length]
        bits, constants = _price(child, habits)
        worst = _worst_in_cell(archive, habits, bits)
        error, twin = np.inf, _REJECTED
        # This loop stays here because Numba optimises the fitter again for each function above it.
        for is_second_fit in range(2 if constants and habits.more_steps else 1):
            steps = (habits.more_steps if is_second_fit else habits.first_steps) if constants else 0
            error = _fit(child, steps, habits.absolute, rows, tape, solver, bench) + habits.floor
            spent += _fit_work(length, constants, steps if error < np.inf else 0, habits.absolute, rows)
            is_hopeful = error < HOPEFUL * archive.errors[worst]
            twin = _twin(archive, places, error, bits) if is_hopeful else _REJECTED
            if twin == _REJECTED:
                break
        if twin != _REJECTED and error < archive.errors[worst]:
            place = _vacate(archive, habits, worst, twin)
            archive.lengths[place] = copy(child, ZERO, length, archive.genes[place], ZERO)
            archive.errors[place], archive.bits[place] = error, bits
            archive.ranks[place], archive.is_new[place] = 0.0, is_bred
            if is_bred and error < 2 * habits.floor:
                break
    return spent, fitted, nodes


@inline
def _rescore(archive: Archive, habits: Habits, rows: Rows, tape: Tape, values: Floats) -> float:
    """The weights may have changed since the last task. Returns the work."""
    work = 0.0
    for place in range(habits.cells * habits.cell_size):
        length = archive.lengths[place]
        if length:
            predict(archive.genes[place, :length], rows, tape, values)
            archive.errors[place] = error_of(values, 1.0, rows.y, rows.weight, habits.absolute) + habits.floor
            work += _fit_work(length, ZERO, ZERO, NO, rows)
    return work


@routine
def _put_parent(
    archive: Archive, habits: Habits, grammar: Grammar, is_founder: bool, out: Genome, chance: Ints
) -> int:
    """Write a tournament's winner; or a new tree, for a founder or if there was no winner."""
    winner = -1 if is_founder else _select(archive, habits, chance)
    if winner >= 0:
        return copy(archive.genes[winner], ZERO, archive.lengths[winner], out, ZERO)
    key = root_key(grammar, chance)
    length = grow(grammar, key, 1.0 + below(chance, FOUNDER_DEPTH), NO, out, chance)
    return length if length <= archive.genes.shape[1] else 0


@routine
def _select(archive: Archive, habits: Habits, chance: Ints) -> int:
    """A tournament by rank or by description length; -1 if it met only empty places.

    Description length perfects close fits. Rank keeps working on short trees, near which laws lie.
    """
    evidence = log_uniform(chance, habits.least_evidence, habits.most_evidence)
    by_rank = uniform(chance) < habits.ranked
    tilt = log_uniform(chance, TILTS[0], TILTS[1])
    winner, least, met = -1, np.inf, 0
    for _ in range(DRAWS_A_RIVAL * habits.tournament):
        place = below(chance, habits.cells * habits.cell_size)
        if archive.errors[place] < np.inf:
            if by_rank:
                score = archive.ranks[place] + archive.bits[place] / tilt
            else:
                score = archive.bits[place] + evidence * np.log2(archive.errors[place])
            if score < least:
                winner, least = place, score
            met += 1
            if met == habits.tournament:
                break
    return winner


@routine
def _rank(archive: Archive, places: int) -> None:
    """The log of each tree's place among those as short."""
    for place in range(places):
        ahead, bits, error = 1, archive.bits[place], archive.errors[place]
        if error < np.inf:
            for rival in range(places):
                ahead += (archive.bits[rival] <= bits) & (archive.errors[rival] < error)
        archive.ranks[place] = np.log2(float(ahead))


@routine
def _worst_in_cell(archive: Archive, habits: Habits, bits: float) -> int:
    worst = int(min(bits / habits.cell_bits, habits.cells - 1.0)) * habits.cell_size
    for place in range(worst, worst + habits.cell_size):
        if archive.errors[place] > archive.errors[worst]:
            worst = place
    return worst


@routine
def _vacate(archive: Archive, habits: Habits, worst: int, twin: int) -> int:
    """Remove a child's twin, if it has one, and return the child's place in the cell of `worst`."""
    if twin == _NO_TWIN:
        return worst
    archive.lengths[twin], archive.errors[twin] = 0, np.inf
    return twin if twin // habits.cell_size == worst // habits.cell_size else worst


@routine
def _price(genome: Genome, habits: Habits) -> tuple[float, int]:
    """Its bits, and its number of constants."""
    bits, constants = 0.0, 0
    for node in range(len(genome)):
        code = int(genome[node, OP])
        bits += habits.prices[code]
        if code == Code.CONST:
            constants += 1
            bits += 0.0 if same(genome[node, KEY], 0.0) else habits.unit_bits
    return bits, constants


@routine
def _twin(archive: Archive, places: int, error: float, bits: float) -> int:
    """The place of a dearer tree with the same error. One that is no dearer has the child rejected."""
    found = _NO_TWIN
    for place in range(places):
        if abs(archive.errors[place] - error) < SAME_ERROR * error:
            if archive.bits[place] <= bits:
                return _REJECTED
            found = place
    return found


@inline
def _fit(
    genome: Genome, steps: int, absolute: bool, rows: Rows, tape: Tape, solver: Solver, bench: Bench
) -> float:
    """Fit in place and return the error. Absolute errors are fitted by least squares, reweighted once."""
    values, error = bench.values[0], np.inf
    for is_fitted in range(2):  # a loop, so that the scoring is compiled once
        if absolute or not steps:
            predict(genome, rows, tape, values)
            error = error_of(values, 1.0, rows.y, rows.weight, absolute)
            if is_fitted or not steps or error == np.inf:
                break
            _reweight(values, error / len(values), rows, bench.reweighted.weight)
        fitted_rows = bench.reweighted if absolute else rows
        squares = levenberg_marquardt(genome, fitted_rows, tape, solver, steps, SAME_ERROR)
        if not absolute:
            return np.sqrt(squares)
    return error


@routine
def _reweight(values: Floats, mean_error: float, rows: Rows, out: Floats) -> None:
    """Weights under which squared errors near these values are absolute ones."""
    for i in range(len(values)):
        size = abs((rows.y[i] - values[i]) * rows.weight[i]) / mean_error
        out[i] = rows.weight[i] / np.sqrt(max(size, SMALLEST_ERROR))


@routine
def _fit_work(nodes: int, constants: int, steps: int, absolute: bool, rows: Rows) -> float:
    paid_steps = SCORING_STEPS + steps + (REWEIGHTING_STEPS if steps and absolute else 0.0)
    paid_nodes = nodes + constants * constants / PAIRS_A_NODE
    return paid_steps * paid_nodes * (NODE_WORK + BLOCK_WORK * len(rows.y) / BLOCK)
