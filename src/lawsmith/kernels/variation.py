"""Choi's typed variation. A part gives way only to one with the same key, so every child is sound."""

import numpy as np

from lawsmith.arrays import Ints
from lawsmith.kernels.chance import below, uniform
from lawsmith.kernels.evolution_tuning import MUTANT_DEPTH, SITE_ATTEMPTS
from lawsmith.kernels.genome import (
    ANY_KEY,
    KEY,
    NO,
    SIZE,
    ZERO,
    Genome,
    branches,
    copy,
    pick,
    same,
    splice,
    start_of,
)
from lawsmith.kernels.growth import Grammar, admit, grow
from lawsmith.kernels.jit import routine


@routine
def cross(
    mother: Genome, length: int, father: Genome, other: int, inner_share: float, out: Genome, chance: Ints
) -> int:
    """The mother with one part exchanged for a part of the father's. Their lengths follow them."""
    for _ in range(SITE_ATTEMPTS):
        site = pick(mother, ZERO, length, ANY_KEY, inner_share, chance)
        part = pick(father, ZERO, other, mother[site, KEY], inner_share, chance)
        if part >= 0:
            total = splice(mother, length, site, father, start_of(father, part), part + 1, out)
            if total:
                return total
    return 0


@routine
def drop(parent: Genome, length: int, site: int, out: Genome, chance: Ints) -> int:
    """Remove a node. An argument of its dimension takes its place, or else some lower part that has it."""
    if parent[site, SIZE] == 1:
        return 0
    heir, key = site - 1, parent[site, KEY]
    if branches(parent, site) == 2 and (not same(parent[heir, KEY], key) or uniform(chance) < 0.5):
        heir = start_of(parent, heir) - 1
    if not same(parent[heir, KEY], key):
        heir = pick(parent, start_of(parent, site), site, key, 0.5, chance)
    return splice(parent, length, site, parent, start_of(parent, heir), heir + 1, out) if heir >= 0 else 0


@routine
def mutate(
    parent: Genome,
    length: int,
    grammar: Grammar,
    rate: float,
    drop_share: float,
    out: Genome,
    spare: Genome,
    chance: Ints,
) -> int:
    """Each node is mutated at the rate: dropped, or replaced by a new tree. Returns 0 if none was."""
    new, varied, changed = spare[0], spare[1, : len(out)], False
    site = length = copy(parent, ZERO, length, out, ZERO)
    while rate:  # from the root down, so that a change leaves the nodes still to come where they were
        spared = np.log(1 - uniform(chance)) / np.log(1 - rate)  # one geometric draw, not one for each node
        site -= 1 + int(min(spared, length))
        if site < 0:
            break
        if np.isnan(out[site, KEY]):
            continue
        if uniform(chance) < drop_share:
            total = drop(out, length, site, varied, chance)
        else:
            count = grow(grammar, out[site, KEY], float(below(chance, MUTANT_DEPTH + 1)), NO, new, chance)
            total = splice(out, length, site, new, ZERO, count, varied)
        if admit(grammar, varied, total):
            site, changed = start_of(out, site), True
            length = copy(varied, ZERO, total, out, ZERO)
    return length if changed else 0
