"""Random trees of a required dimension, and the limits that every tree must keep to."""

from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.expressions.operators import Code
from lawsmith.kernels.chance import below, uniform
from lawsmith.kernels.evolution_tuning import (
    CONSTANT_SPREAD,
    EXPONENTS,
    MOST_ROOT_FACTORS,
    NUMERATOR_SHARE,
    OPERATOR_ATTEMPTS,
    POSITIVE_SHARE,
    PURE_FACTOR_SHARE,
)
from lawsmith.kernels.genome import (
    DORMANT,
    HEIGHT,
    KEY,
    NO,
    SIZE,
    ZERO,
    Genome,
    branches,
    put,
    same,
    start_of,
)
from lawsmith.kernels.jit import inline, routine
from lawsmith.kernels.program import LABEL, OP, VALUE
from lawsmith.kernels.tape import arity_of

# The fields of a line in each of a grammar's tables.
OPCODE, CUMULATIVE, DEGREE = range(3)  # operators; the degree of homogeneity is 0 for a pure function
INDEX, COLUMN_KEY = range(2)  # columns; the key is NaN if the unit is unknown
REACHED, DEPTH, ROOT, LEFT, RIGHT = range(5)  # palette; RIGHT is the exponent if ROOT is a power
OUTER, INNER, DEEPEST = range(3)  # limits

ANY_OPERATOR = -1  # in a limit
SPARE = 4  # lines that `grow` needs beyond the tree


class Grammar(NamedTuple):
    """What may be grown. `features.grammar` makes one."""

    operators: Floats  # with their cumulative probabilities
    columns: Floats
    palette: Floats  # the keys that short products of columns reach, in order, and a shallowest way to each
    limits: Ints  # how deep an inner operator may be nested within an outer one
    target: float  # a key; NaN if unknown
    constant_share: float  # of dimensionless leaves
    unit_share: float  # of other leaves; 0 if no constant may have a unit
    leaf_share: float  # of nodes, above the greatest depth
    has_unknowns: bool
    dormant: bool


@routine
def random_constant(chance: Ints) -> float:
    size = np.exp(CONSTANT_SPREAD * (uniform(chance) - uniform(chance)))
    return size if uniform(chance) < POSITIVE_SHARE else -size


@routine
def random_column_key(columns: Floats, chance: Ints) -> float:
    key = columns[below(chance, len(columns)), COLUMN_KEY]
    return 0.0 if np.isnan(key) else key


@routine
def root_key(grammar: Grammar, chance: Ints) -> float:
    """The target's key, or if that is unknown the key of a short product of columns."""
    if not np.isnan(grammar.target):
        return grammar.target
    key = 0.0
    for _ in range(below(chance, MOST_ROOT_FACTORS + 1)):
        factor = random_column_key(grammar.columns, chance)
        key += factor if uniform(chance) < NUMERATOR_SHARE else -factor
    return key


@routine
def grow(grammar: Grammar, key: float, depth: float, full: bool, out: Genome, chance: Ints) -> int:
    """Write a random tree with this key, and return its length; 0 if it outgrew `out` or cannot exist.

    It is deeper than `depth` only if the key needs it. If `full`, a branch ends early only where it must.
    """
    count, top = ZERO, len(out) - 1  # the branches still to be grown are stacked at the far end
    out[top, KEY], out[top, HEIGHT] = key, depth
    while top < len(out):
        key, depth = out[top, KEY], out[top, HEIGHT]
        top += 1
        if count + SPARE > top:
            return 0
        code, left, right = Code.VAR.value, 0.0, 0.0
        if depth > 0 and (full or uniform(chance) > grammar.leaf_share):
            code, left, right = _operator(grammar, key, depth, chance)
        if code == Code.VAR:
            place = _in_palette(grammar.palette, key)
            if _put_leaf(grammar, key, place >= 0, out, count, chance):
                count += 1
                continue
            if place < 0:
                return 0
            way = grammar.palette[place]  # no leaf has this key, so end in a shortest product
            depth = way[DEPTH]
            code, left, right = _operator(grammar, key, depth, chance)
            if code == Code.VAR:
                code, left, right = int(way[ROOT]), way[LEFT], way[RIGHT]
        put(out, count, code, 0.0, key)
        if grammar.dormant and arity_of(code) == 1:
            out[count, LABEL] = DORMANT
        count, top = count + 1, top - 1
        out[top, KEY], out[top, HEIGHT] = left, depth - 1
        if code == Code.POW and right:
            put(out, count, ZERO + Code.NUM.value, right, np.nan)
            count += 1
        elif branches(out, count - 1) == 2:
            top -= 1
            out[top, KEY], out[top, HEIGHT] = right, depth - 1
    for node in range(count // 2):  # it was written root first
        for field in range(SIZE):
            out[node, field], out[count - 1 - node, field] = out[count - 1 - node, field], out[node, field]
    return count


@routine
def admit(grammar: Grammar, genome: Genome, length: int) -> bool:
    """Fill in the subtrees' sizes, and say whether the tree keeps to the grammar's limits."""
    for node in range(length):
        start = node
        for _ in range(branches(genome, node)):
            start = start_of(genome, start - 1)
        genome[node, SIZE] = node + 1 - start
    limits = grammar.limits
    for limit in range(len(limits)):
        outer, inner = limits[limit, OUTER], limits[limit, INNER]
        is_any_outer, is_any_inner = outer == ANY_OPERATOR, inner == ANY_OPERATOR
        for node in range(length):  # a node's height counts only the inner operators, from it downwards
            height, child, code = 0.0, node - 1, genome[node, OP]
            while child >= start_of(genome, node):
                height = max(height, genome[child, HEIGHT])
                child = start_of(genome, child) - 1
            if height > limits[limit, DEEPEST] and (is_any_outer or outer == code):
                return False
            genome[node, HEIGHT] = height + (is_any_inner or inner == code)
    if grammar.has_unknowns:
        for node in range(length):
            is_column = genome[node, OP] == Code.VAR.value
            if is_column and _clashes(genome, node, genome[node, VALUE], genome[node, KEY]):
                return False
    return length > 0


@routine
def _operator(grammar: Grammar, key: float, depth: float, chance: Ints) -> tuple[int, float, float]:
    """An operator, drawn by its probability, whose arguments' keys can be reached in less depth.

    Returns it with those keys, or with its exact exponent last. The opcode is VAR if none was found.
    """
    operators, palette = grammar.operators, grammar.palette
    for _ in range(OPERATOR_ATTEMPTS):
        drawn, place = uniform(chance), 0
        while place < len(operators) - 1 and operators[place, CUMULATIVE] < drawn:
            place += 1
        code, degree = int(operators[place, OPCODE]), operators[place, DEGREE]
        left = right = key / degree if degree else 0.0
        if code == Code.MUL or code == Code.DIV:
            sign = 1.0 if code == Code.MUL else -1.0
            wanted = (
                0.0 if uniform(chance) < PURE_FACTOR_SHARE else random_column_key(grammar.columns, chance)
            )
            left, right = (
                (wanted, sign * (key - wanted)) if uniform(chance) < 0.5 else (key - sign * wanted, wanted)
            )
        elif code == Code.POW and not (same(key, 0.0) and uniform(chance) < 0.5):
            right = EXPONENTS[below(chance, len(EXPONENTS))]  # only a pure base may have a tree for one
            left = key / right
        elif not degree and not same(key, 0.0):
            continue
        first, second = _in_palette(palette, left), _in_palette(palette, left if code == Code.POW else right)
        if min(first, second) < 0:
            if grammar.unit_share or grammar.has_unknowns:  # some leaf can take any key
                return code, left, right
        elif max(palette[first, DEPTH], palette[second, DEPTH]) < depth:
            return code, left, right
    return Code.VAR.value, 0.0, 0.0


@inline
def _put_leaf(grammar: Grammar, key: float, is_reachable: bool, out: Genome, at: int, chance: Ints) -> bool:
    """Write a column or a constant with this key, unless a product of columns must give it."""
    column = _column(grammar.columns, key, grammar.has_unknowns, chance)
    if grammar.has_unknowns and _clashes(out, at, column, key):
        column = _column(grammar.columns, key, NO, chance)
    is_pure = same(key, 0.0)
    needs_constant = column < 0 and (is_pure or (grammar.unit_share > 0 and not is_reachable))
    if uniform(chance) < (grammar.constant_share if is_pure else grammar.unit_share) or needs_constant:
        put(out, at, ZERO + Code.CONST.value, random_constant(chance), key)
        return True
    put(out, at, ZERO + Code.VAR.value, column, key)
    return column >= 0


@routine
def _column(columns: Floats, key: float, may_guess: bool, chance: Ints) -> float:
    """One that has the key, or if `may_guess` one whose unit is unknown; -1 if there is none."""
    keys = columns[:, COLUMN_KEY]
    guessing = may_guess and np.isnan(keys[below(chance, len(keys))])
    count = 0
    for place in range(len(keys)):
        count += np.isnan(keys[place]) if guessing else same(keys[place], key)
    to_skip = below(chance, count)
    for place in range(len(keys)):
        to_skip -= np.isnan(keys[place]) if guessing else same(keys[place], key)
        if to_skip < 0:
            return columns[place, INDEX]
    return -1.0


@routine
def _clashes(genome: Genome, length: int, column: float, key: float) -> bool:
    """Whether the column occurs with another key. Known or not, it has one dimension."""
    found = False
    for node in range(length):
        is_twin = genome[node, OP] == Code.VAR.value and genome[node, VALUE] == column
        found |= is_twin and not same(genome[node, KEY], key)
    return found


@routine
def _in_palette(palette: Floats, key: float) -> int:
    """The key's line, by bisection; -1 if it has none."""
    low, high = 0, len(palette) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if palette[middle, REACHED] < key - KEY_TOLERANCE else (low, middle)
    return low if same(palette[low, REACHED], key) else -1
