"""How an island varies a tree: drop a node, change one, or join a new part by a pattern."""

from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.expressions.operators import Code
from lawsmith.kernels.chance import below, uniform
from lawsmith.kernels.jit import inline, routine
from lawsmith.kernels.program import BLOCK, OP, VALUE, Rows
from lawsmith.kernels.scoring import predict
from lawsmith.kernels.tape import Tape, arity_of
from lawsmith.kernels.variation import (
    KEY,
    NO,
    SIZE,
    SPARE,
    WHATEVER,
    ZERO,
    Genome,
    Grammar,
    copy,
    drop,
    grow,
    pick,
    put,
    random_column_key,
    random_constant,
    same,
    splice,
    start_of,
)

# A pattern's variables: the part at the site, a new part, and three kinds of constant. These start
# at 0, at the value that makes m·g most like v, and at random on the scale of 1/g.
PATTERN_NAMES = ("v", "g", "w", "m", "s")
_OLD, _NEW, _ZERO, _MATCHED, _SCALED = range(5)
# A line of `Patterns.table`. A node of a pattern has the key KEY·key(v) + SIZE·key(g).
CUMULATIVE, START, STOP, NATURAL, NEEDS_PURE, TAKES_ANY = range(6)

# The shares of children made by each change; the rest come from patterns.
_DROP_SHARE, _POINT_SHARE = 0.12, 0.12
_DONATED_SHARE = 0.55  # of new parts come from another tree; the rest are grown
_FOREIGN_SHARE = 0.3  # of new parts have any dimension, where a constant may make up the difference
_INNER_SHARE = 0.6
_NEW_DEPTH = 3


class Patterns(NamedTuple):
    nodes: Genome
    table: Floats


class Bench(NamedTuple):
    """Scratch space."""

    genomes: Genome  # two children, a new part, and a pattern filled in
    values: Floats  # (2, rows)
    reweighted: Rows


@inline
def vary(
    parent: Genome,
    length: int,
    out: Genome,
    donors: tuple[Genome, Ints],
    grammar: Grammar,
    patterns: Patterns,
    rows: Rows,
    tape: Tape,
    bench: Bench,
    chance: Ints,
) -> int:
    """Write the parent with one change, and return the length; 0 if it was not possible.

    `donors` are the genes and lengths of the trees that may give a part.
    """
    drawn = uniform(chance)
    site = pick(parent, ZERO, length, WHATEVER, 1.0 if drawn < _DROP_SHARE else _INNER_SHARE, chance)
    if drawn < _DROP_SHARE:
        return drop(parent, length, site, out, chance)
    if drawn < _DROP_SHARE + _POINT_SHARE:
        return length * _nudge(grammar.operators, out, copy(parent, ZERO, length, out, ZERO), site, chance)
    drawn, choice, table, old_key = uniform(chance), 0, patterns.table, parent[site, KEY]
    while table[choice, CUMULATIVE] < drawn:
        choice += 1
    if table[choice, NEEDS_PURE] and not same(old_key, 0.0):
        choice = 0
    key = table[choice, NATURAL] * old_key
    foreign = table[choice, TAKES_ANY] > 0 and grammar.unit_share > 0 and uniform(chance) < _FOREIGN_SHARE
    new, count = bench.genomes[2], ZERO
    for _ in range(8 if uniform(chance) < _DONATED_SHARE else 0):
        donor = below(chance, len(donors[1]))
        genes = donors[0][donor]
        part = pick(genes, ZERO, donors[1][donor], WHATEVER if foreign else key, 0.9, chance)
        if part >= 0:
            count = copy(genes, start_of(genes, part), part + 1, new, ZERO)
            break
    if not count:
        key = random_column_key(grammar.columns, chance) if foreign else key
        depth = float(below(chance, _NEW_DEPTH))
        count = grow(grammar, key, depth, NO, new[: len(out) + SPARE], chance)
    if not count:
        return 0
    old, filled, at = parent[start_of(parent, site) : site + 1], bench.genomes[3], ZERO
    for node in range(int(table[choice, START]), int(table[choice, STOP])):
        code, value = int(patterns.nodes[node, OP]), patterns.nodes[node, VALUE]
        slot = int(value) if code == Code.VAR else -1
        if at + (len(old) if slot == _OLD else count if slot == _NEW else 1) > len(out):
            return 0
        if slot == _OLD:
            at = copy(old, ZERO, len(old), filled, at)
        elif slot == _NEW:
            at = copy(new, ZERO, count, filled, at)
        else:
            if slot >= _ZERO:
                code = Code.CONST.value
                value = (
                    0.0 if slot == _ZERO else _start(slot, old, new[:count], rows, tape, bench.values, chance)
                )
            key = patterns.nodes[node, KEY] * old_key + patterns.nodes[node, SIZE] * new[count - 1, KEY]
            put(filled, at, code, value, key)
            at += 1
    return splice(parent, length, site, filled, ZERO, at, out)


@routine
def _start(
    slot: int, old: Genome, new: Genome, rows: Rows, tape: Tape, values: Floats, chance: Ints
) -> float:
    """A first value for a constant that multiplies the new part, judged on one block of rows."""
    g, v = values[0, :BLOCK], values[1, :BLOCK]
    predict(new, rows, tape, g)
    if slot == _MATCHED:
        predict(old, rows, tape, v)
    size = overlap = old_size = 0.0
    for i in range(BLOCK):
        size, old_size, overlap = size + abs(g[i]), old_size + abs(v[i]), overlap + g[i] * v[i]
    return (
        np.copysign(old_size / size, overlap) if slot == _MATCHED else random_constant(chance) * BLOCK / size
    )


@routine
def _nudge(operators: Floats, genome: Genome, length: int, site: int, chance: Ints) -> bool:
    """Change one node in place: shake or free a number, or take another operator with the same unit rule."""
    code = int(genome[site, OP])
    if code == Code.CONST or code == Code.NUM:
        genome[site, OP] = Code.CONST.value
        genome[site, VALUE] *= random_constant(chance) if code == Code.CONST else 1.0
        return True
    if code == Code.VAR or np.isnan(genome[site - 1, KEY]):
        return False
    key, left = (
        genome[site, KEY],
        genome[start_of(genome, site - 1) - 1 if arity_of(code) == 2 else site - 1, KEY],
    )
    right = genome[site - 1, KEY]
    for _ in range(len(operators)):
        place = below(chance, len(operators))
        other, degree = int(operators[place, 0]), operators[place, 2]
        if other == Code.MUL or other == Code.DIV:
            sound = same(key, left + (right if other == Code.MUL else -right))
        else:
            sound = same(left, right) and same(key, left * degree) and (degree != 0 or same(left, 0.0))
        if sound and other != code and arity_of(other) == arity_of(code):
            genome[site, OP] = other
            return True
    return False
