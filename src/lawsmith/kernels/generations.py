"""Choi's generational loop: score on a fresh half of the rows, keep the elite, cross and mutate."""

from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.kernels.chance import below, uniform
from lawsmith.kernels.jit import inline, kernel, routine, summing
from lawsmith.kernels.maths import like
from lawsmith.kernels.program import LABEL, Rows
from lawsmith.kernels.scoring import error_of, predict
from lawsmith.kernels.tape import Tape
from lawsmith.kernels.variation import (
    DORMANT,
    KEY,
    NO,
    SIZE,
    ZERO,
    Genome,
    Grammar,
    admit,
    copy,
    cross,
    drop,
    grow,
    root_key,
    splice,
    start_of,
)

_ATTEMPTS = 4  # at a child that keeps to the limits, before its parent is copied
_PLANTING_ATTEMPTS = 12  # at a first tree, each less deep than the last
_MUTANT_DEPTH = 3
_CLEARED = 1e6  # times the fitness of a tree that is not the fittest in its niche
_FEWEST_HALVED = 20  # half of fewer rows would be fitted by anything
_REWEIGHTINGS = 2  # towards the factor with the least absolute error


class Population(NamedTuple):
    """Each array has a line for this generation and one for the next; they trade places."""

    genes: Genome  # (2, trees, nodes, fields)
    lengths: Ints  # 0 where no tree could be grown
    losses: Floats  # (trees,), as are the rest
    factors: Floats  # by which each tree is multiplied
    fitness: Floats
    niches: Ints  # a hash table of the fittest tree in each


class Hall(NamedTuple):
    """The tree with the least loss so far at each length."""

    genes: Genome
    losses: Floats
    factors: Floats


class Breeding(NamedTuple):
    """The parameters of `DCSR`."""

    tournament: int
    double_tournament: bool
    elites: int
    crossovers: int
    inner: float
    mutation: float
    drop: float
    parsimony: float
    niche: float
    first_depth: int
    full: bool
    scaled: bool
    absolute: bool
    floor: float  # a loss that is only rounding


@kernel
def half_of(rows: int) -> int:
    return rows if rows < _FEWEST_HALVED else (rows + 1) // 2


@kernel
def plant(population: Population, grammar: Grammar, breeding: Breeding, spare: Genome, chance: Ints) -> None:
    """The first generation."""
    for tree in range(len(population.losses)):
        depth = breeding.first_depth if breeding.full else 1 + below(chance, breeding.first_depth)
        population.lengths[0, tree] = 0
        for attempt in range(_PLANTING_ATTEMPTS):
            key = root_key(grammar, chance)
            length = grow(grammar, key, float(depth - attempt // 2), breeding.full, spare[0], chance)
            if length <= population.genes.shape[2] and admit(grammar, spare[0], length):
                population.lengths[0, tree] = copy(spare[0], ZERO, length, population.genes[0, tree], ZERO)
                break


@kernel
def advance(
    population: Population,
    hall: Hall,
    first: int,
    history: Floats,
    grammar: Grammar,
    breeding: Breeding,
    rows: Rows,
    half: Rows,
    order: Ints,
    tape: Tape,
    values: Floats,
    spare: Genome,
    chance: Ints,
    most_nodes: float,
) -> tuple[int, int]:
    """Run generations from number `first`, writing each one's least loss in `history`.

    Stops when that is full, a tree is exact, or so many nodes have been evaluated. Returns the
    generations run and the nodes evaluated. `order` lists the rows that are not padding.
    """
    nodes = 0
    for done in range(len(history)):
        count, side = draw_half(rows, order, half, chance), (first + done) % 2
        for tree in range(len(population.losses)):
            length, loss, factor = population.lengths[side, tree], np.inf, 1.0
            if length:
                program = population.genes[side, tree, :length]
                if grammar.dormant:
                    program = spare[0, : express(program, spare[0])]
                predict(program, half, tape, values)
                if breeding.scaled:
                    factor = _best_factor(values, half.y, half.weight, breeding.absolute)
                loss = error_of(values, factor, half.y, half.weight, breeding.absolute)
                loss /= count if breeding.absolute else np.sqrt(count)
                nodes += len(program)
            population.losses[tree], population.factors[tree] = loss, factor
        history[done] = breed(population, hall, side, grammar, breeding, spare, chance)
        if history[done] < breeding.floor or nodes >= most_nodes:
            return done + 1, nodes
    return len(history), nodes


@kernel
def draw_half(rows: Rows, order: Ints, half: Rows, chance: Ints) -> int:
    """Fill `half` with the first rows of `order`, shuffled anew, and return their number."""
    count = half_of(len(order))
    for place in range(count):
        other = place + below(chance, len(order) - place)
        order[place], order[other] = order[other], order[place]
        half.y[place], half.weight[place] = rows.y[order[place]], rows.weight[order[place]]
    for column in range(len(rows.X)):
        for place in range(len(half.y)):
            half.X[column, place] = rows.X[column, order[place if place < count else 0]]
    return count


@kernel
def express(genome: Genome, out: Genome) -> int:
    """Write the tree without its dormant branches, and return that length."""
    count = ZERO
    for node in range(len(genome)):
        if genome[node, LABEL] == DORMANT:
            count = start_of(out, count - 1)
        start = count
        if genome[node, SIZE] > 1:
            start = start_of(out, count - 1)
            if genome[node, LABEL] != DORMANT and genome[node - 1, SIZE] + 1 < genome[node, SIZE]:
                start = start_of(out, start - 1)
        count = copy(genome, node, node + 1, out, count)
        out[count - 1, LABEL], out[count - 1, SIZE] = 0.0, count - start
    return count


@summing
def _best_factor(values: Floats, y: Floats, weight: Floats, absolute: bool) -> float:
    zero = like(y[0], 0)
    overlap = squares = size = wanted = zero
    for i in range(len(values)):
        f, target = values[i] * weight[i], y[i] * weight[i]
        overlap, squares, size, wanted = (
            overlap + f * target,
            squares + f * f,
            size + abs(f),
            wanted + abs(target),
        )
    factor = overlap / squares
    if absolute:
        factor, least = np.copysign(wanted / size, overlap), like(zero, 0.02 * wanted / len(values))
        for _ in range(_REWEIGHTINGS):
            overlap = squares = zero
            for i in range(len(values)):
                f, target = values[i] * weight[i], y[i] * weight[i]
                pull = f / (abs(target - factor * f) + least)
                overlap, squares = overlap + pull * target, squares + pull * f
            factor = overlap / squares
    return float(factor) if np.isfinite(factor) else 1.0


@kernel
def breed(
    population: Population,
    hall: Hall,
    side: int,
    grammar: Grammar,
    breeding: Breeding,
    spare: Genome,
    chance: Ints,
) -> float:
    """Enter one side's best in the hall, and fill the other side. Return the least loss."""
    genes, lengths, fitness = population.genes, population.lengths, population.fitness
    least = np.inf
    for tree in range(len(fitness)):
        length, loss = lengths[side, tree], population.losses[tree]
        fitness[tree], least = max(loss, breeding.floor) * (1 + breeding.parsimony * length), min(least, loss)
        if loss < hall.losses[length]:
            copy(genes[side, tree], ZERO, length, hall.genes[length], ZERO)
            hall.losses[length], hall.factors[length] = loss, population.factors[tree]
    if breeding.niche:
        _clear(population.losses, fitness, population.niches, breeding.niche)
    last, last_fitness = -1, -np.inf
    for tree in range(len(fitness)):
        child, length = genes[1 - side, tree], ZERO
        if tree < breeding.elites:
            mother = last = _next_best(fitness, last, last_fitness)
            last_fitness = fitness[last]
        else:
            mother, father = _tournament(fitness, breeding.tournament, chance)
            crossing = tree < breeding.elites + breeding.crossovers
            if crossing and breeding.double_tournament:
                father = _tournament(fitness, breeding.tournament, chance)[0]
            if crossing and uniform(chance) < 0.5:  # of the two children that a swap gives, one is kept
                mother, father = father, mother
            parent, own, other = genes[side, mother], lengths[side, mother], lengths[side, father]
            for _ in range(_ATTEMPTS if own else 0):
                if crossing:
                    length = cross(parent, own, genes[side, father], other, breeding.inner, child, chance)
                    length *= admit(grammar, child, length)
                else:
                    length = mutate(
                        parent, own, grammar, breeding.mutation, breeding.drop, child, spare, chance
                    )
                if length:
                    break
        if not length:
            length = copy(genes[side, mother], ZERO, lengths[side, mother], child, ZERO)
        lengths[1 - side, tree] = length
    return least


@routine
def _clear(losses: Floats, fitness: Floats, niches: Ints, width: float) -> None:
    """Of trees whose losses agree to within the share `width`, all but the fittest lose their standing."""
    for place in range(len(niches)):
        niches[place] = -1
    for tree in range(len(losses)):
        if 0 < losses[tree] < np.inf:
            place = int(np.log(losses[tree]) / width) % len(niches)
            rival = niches[place]
            if rival < 0 or fitness[tree] < fitness[rival]:
                niches[place] = tree
            if rival >= 0:
                fitness[rival if niches[place] == tree else tree] *= _CLEARED


@inline
def _next_best(fitness: Floats, last: int, last_fitness: float) -> int:
    best = -1
    for tree in range(len(fitness)):
        follows = fitness[tree] > last_fitness or (fitness[tree] == last_fitness and tree > last)
        if follows and (best < 0 or fitness[tree] < fitness[best]):
            best = tree
    return best


@routine
def _tournament(fitness: Floats, size: int, chance: Ints) -> tuple[int, int]:
    """The best two of so many."""
    best = second = below(chance, len(fitness))
    for _ in range(size - 1):
        rival = below(chance, len(fitness))
        if fitness[rival] < fitness[best]:
            best, second = rival, best
        elif second == best or fitness[rival] < fitness[second]:
            second = rival
    return best, second


@routine
def mutate(
    parent: Genome,
    length: int,
    grammar: Grammar,
    rate: float,
    dropping: float,
    out: Genome,
    spare: Genome,
    chance: Ints,
) -> int:
    """Each node is mutated at the rate: dropped, or replaced by a new tree. Returns 0 if none was."""
    changed = False
    site = length = copy(parent, ZERO, length, out, ZERO)
    while True:  # from the root down, so that a change leaves the nodes still to come where they were
        site -= 1 + int(min(np.log(1 - uniform(chance)) / np.log(1 - rate), length)) if rate else site + 1
        if site < 0:
            return length * changed
        if np.isnan(out[site, KEY]):
            continue
        varied = spare[1, : len(out)]
        if uniform(chance) < dropping:
            total = drop(out, length, site, varied, chance)
        else:
            depth = float(below(chance, _MUTANT_DEPTH + 1))
            count = grow(grammar, out[site, KEY], depth, NO, spare[0], chance)
            total = splice(out, length, site, spare[0], ZERO, count, varied)
        if admit(grammar, varied, total):
            site, changed = start_of(out, site), True
            length = copy(varied, ZERO, total, out, ZERO)
