"""How an island varies a tree: drop a node, nudge one, or join a new part by a pattern."""

from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.expressions.operators import Code
from lawsmith.kernels.chance import below, uniform
from lawsmith.kernels.evolution_tuning import (
    DONATED_INNER_SHARE,
    DONATED_SHARE,
    DONOR_ATTEMPTS,
    DROP_SHARE,
    FOREIGN_SHARE,
    NEW_DEPTHS,
    NUDGE_SHARE,
    SITE_INNER_SHARE,
)
from lawsmith.kernels.genome import (
    ANY_KEY,
    KEY,
    NO,
    SIZE,
    ZERO,
    Genome,
    copy,
    pick,
    put,
    same,
    splice,
    start_of,
)
from lawsmith.kernels.growth import DEGREE, OPCODE, SPARE, Grammar, grow, random_column_key, random_constant
from lawsmith.kernels.jit import inline, routine
from lawsmith.kernels.program import BLOCK, OP, VALUE, Rows
from lawsmith.kernels.scoring import predict
from lawsmith.kernels.tape import Tape, arity_of
from lawsmith.kernels.variation import drop

# A pattern's variables: the part at the site, a new part, and three kinds of constant. These start
# at 0, at the value that makes m·g most like v, and at random on the scale of 1/g.
PATTERN_NAMES = ("v", "g", "w", "m", "s")
_OLD, _NEW, _FROM_ZERO, _MATCHED, _SCALED = range(5)
# A node of a pattern has the dimension of v and g to these powers.
OLD_POWER, NEW_POWER = KEY, SIZE
# The fields of a line in `Patterns.table`. g is like v to the NATURAL power, unless the pattern TAKES_ANY.
CUMULATIVE, START, STOP, NATURAL, NEEDS_PURE, TAKES_ANY = range(6)
_REPLACEMENT = 0  # the pattern that suits any site


class Patterns(NamedTuple):
    nodes: Genome  # of all patterns, end to end
    table: Floats


class Bench(NamedTuple):
    """Scratch space."""

    children: Genome  # two, since a change reads one and writes the other
    parts: Genome  # a new part, and a pattern filled in
    values: Floats  # (2, rows)
    reweighted: Rows


@routine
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
    site = pick(parent, ZERO, length, ANY_KEY, 1.0 if drawn < DROP_SHARE else SITE_INNER_SHARE, chance)
    if drawn < DROP_SHARE:
        return drop(parent, length, site, out, chance)
    if drawn < DROP_SHARE + NUDGE_SHARE:
        copy(parent, ZERO, length, out, ZERO)
        return length if _nudge(grammar.operators, out, site, chance) else 0
    old, old_key = parent[start_of(parent, site) : site + 1], parent[site, KEY]
    new, filled = bench.parts[0, : len(out) + SPARE], bench.parts[1, : len(out)]
    line = patterns.table[_choose_pattern(patterns.table, old_key, chance)]
    is_foreign = line[TAKES_ANY] > 0 and grammar.unit_share > 0 and uniform(chance) < FOREIGN_SHARE
    count = _new_part(ANY_KEY if is_foreign else line[NATURAL] * old_key, donors, grammar, new, chance)
    if not count:
        return 0
    pattern = patterns.nodes[int(line[START]) : int(line[STOP])]
    count = _fill(pattern, old, new[:count], filled, rows, tape, bench.values, chance)
    return splice(parent, length, site, filled, ZERO, count, out)


@inline
def _choose_pattern(table: Floats, key: float, chance: Ints) -> int:
    drawn, choice = uniform(chance), 0
    while table[choice, CUMULATIVE] < drawn:
        choice += 1
    return _REPLACEMENT if table[choice, NEEDS_PURE] and not same(key, 0.0) else choice


@routine
def _new_part(key: float, donors: tuple[Genome, Ints], grammar: Grammar, out: Genome, chance: Ints) -> int:
    """Write a part with this key: a donor's, or else a grown one."""
    genes, lengths = donors
    if uniform(chance) < DONATED_SHARE:
        for _ in range(DONOR_ATTEMPTS):
            donor = below(chance, len(lengths))
            part = pick(genes[donor], ZERO, lengths[donor], key, DONATED_INNER_SHARE, chance)
            if part >= 0:
                return copy(genes[donor], start_of(genes[donor], part), part + 1, out, ZERO)
    if key == ANY_KEY:
        key = random_column_key(grammar.columns, chance)
    return grow(grammar, key, float(below(chance, NEW_DEPTHS)), NO, out, chance)


@routine
def _fill(
    pattern: Genome,
    old: Genome,
    new: Genome,
    out: Genome,
    rows: Rows,
    tape: Tape,
    values: Floats,
    chance: Ints,
) -> int:
    """Write the pattern with its parts, and with first values for its constants."""
    at = ZERO
    for node in range(len(pattern)):
        code, value = int(pattern[node, OP]), pattern[node, VALUE]
        slot = int(value) if code == Code.VAR else -1
        if _OLD <= slot <= _NEW:
            part = old if slot == _OLD else new
            if at + len(part) > len(out):
                return 0
            at = copy(part, ZERO, len(part), out, at)
            continue
        if at == len(out):
            return 0
        if slot >= _FROM_ZERO:
            code = Code.CONST.value
            value = 0.0 if slot == _FROM_ZERO else _first_value(slot, old, new, rows, tape, values, chance)
        key = pattern[node, OLD_POWER] * old[-1, KEY] + pattern[node, NEW_POWER] * new[-1, KEY]
        put(out, at, code, value, key)
        at += 1
    return at


@routine
def _first_value(
    slot: int, old: Genome, new: Genome, rows: Rows, tape: Tape, values: Floats, chance: Ints
) -> float:
    """For a constant that multiplies the new part, judged on one block of rows."""
    g, v = values[0, :BLOCK], values[1, :BLOCK]
    predict(new, rows, tape, g)
    if slot == _MATCHED:
        predict(old, rows, tape, v)
    new_size = old_size = overlap = 0.0
    for i in range(BLOCK):
        new_size += abs(g[i])
        old_size += abs(v[i])
        overlap += g[i] * v[i]
    if slot == _MATCHED:
        return np.copysign(old_size / new_size, overlap)
    return random_constant(chance) * BLOCK / new_size


@routine
def _nudge(operators: Floats, genome: Genome, site: int, chance: Ints) -> bool:
    """Change one node in place: shake or free a number, or take another operator that is sound there."""
    code = int(genome[site, OP])
    if code == Code.CONST:
        genome[site, VALUE] *= random_constant(chance)
        return True
    if code == Code.NUM:
        genome[site, OP] = Code.CONST.value
        return True
    if code == Code.VAR or np.isnan(genome[site - 1, KEY]):
        return False
    key, right = genome[site, KEY], genome[site - 1, KEY]
    left = genome[start_of(genome, site - 1) - 1, KEY] if arity_of(code) == 2 else right
    for _ in range(len(operators)):
        place = below(chance, len(operators))
        other, degree = int(operators[place, OPCODE]), operators[place, DEGREE]
        if other == Code.MUL or other == Code.DIV:
            sound = same(key, left + (right if other == Code.MUL else -right))
        else:
            sound = same(left, right) and same(key, left * degree) and (degree != 0 or same(left, 0.0))
        if sound and other != code and arity_of(other) == arity_of(code):
            genome[site, OP] = other
            return True
    return False
