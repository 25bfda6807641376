"""Typed variation: trees grown to a required dimension, and parts exchanged only for parts of the same one.

A genome is a program with more fields to a line, so the interpreter runs it as it is. Each node
holds the key of its dimension. No operation changes a key, which is why all of them are sound.
An exact exponent has the key NaN, which equals nothing, and so is never a site.
"""

from typing import Any, NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.expressions.operators import Code
from lawsmith.kernels.chance import below, uniform
from lawsmith.kernels.jit import inline, routine
from lawsmith.kernels.program import LABEL, OP, VALUE
from lawsmith.kernels.tape import arity_of

Genome = Floats
KEY, SIZE, _HEIGHT, FIELDS = 3, 4, 5, 6
DORMANT = -1.0  # the label of a one-argument node that carries a second branch, which is not evaluated
ANY = -1  # in a limit, every operator
WHATEVER = np.inf  # in place of a key that is asked for
SPARE = 4  # lines that `grow` needs beyond the tree
# Numba compiles a routine again for each literal that it is passed. These are no literals.
ZERO: Any = np.int64(0)
NO: Any = np.bool_(False)

_ATTEMPTS = 8  # at an operator that can give a dimension, or at a pair of sites that match
_EXPONENTS = (3.0, -1.0, -2.0, 4.0, 1.5, 1 / 3)  # squares and square roots are operators of their own
_PURE_FACTOR_SHARE = 0.25  # of products that have a dimensionless factor; the rest have one like a column


class Grammar(NamedTuple):
    """What may be grown. `search.evolution.grammar` makes one."""

    operators: Floats  # lines of (opcode, cumulative probability, degree of homogeneity or 0 if pure)
    columns: Floats  # lines of (column, key); the key is NaN if the unit is unknown
    palette: Floats  # lines of (key, least depth, opcode, left key, right key or exponent), by key
    limits: Ints  # lines of (outer, inner, how deep inner may go within outer)
    target: float  # NaN if unknown
    constant_share: float  # of dimensionless leaves
    unit_share: float  # of other leaves; 0 if no constant may have a unit
    leaf_share: float  # of nodes, above the greatest depth
    has_unknowns: bool
    dormant: bool


@inline
def same(key: float, other: float) -> bool:
    return abs(key - other) < KEY_TOLERANCE


@inline
def branches(genome: Genome, node: int) -> int:
    return arity_of(int(genome[node, OP])) + (genome[node, LABEL] == DORMANT)


@inline
def start_of(genome: Genome, node: int) -> int:
    return node + 1 - int(genome[node, SIZE])


@routine
def copy(source: Genome, start: int, stop: int, out: Genome, at: int) -> int:
    for node in range(start, stop):
        for field in range(FIELDS):
            out[np.uint64(at + node - start), field] = source[np.uint64(node), field]
    return at + stop - start


@routine
def put(out: Genome, node: int, code: int, value: float, key: float) -> None:
    out[node, OP], out[node, VALUE], out[node, LABEL], out[node, KEY] = code, value, 0.0, key


@routine
def _find(palette: Floats, key: float) -> int:
    low, high = 0, len(palette) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if palette[middle, 0] < key - KEY_TOLERANCE else (low, middle)
    return low if same(palette[low, 0], key) else -1


@routine
def random_column_key(columns: Floats, chance: Ints) -> float:
    key = columns[below(chance, len(columns)), 1]
    return key if key == key else 0.0


@routine
def root_key(grammar: Grammar, chance: Ints) -> float:
    """The target's key, or if that is unknown the key of a short product of columns."""
    key = grammar.target
    if key != key:
        key = 0.0
        for _ in range(below(chance, 4)):
            key += random_column_key(grammar.columns, chance) * (1.0 if uniform(chance) < 0.7 else -1.0)
    return key


@routine
def _branch(grammar: Grammar, key: float, depth: float, chance: Ints) -> tuple[int, float, float]:
    """An operator, drawn by its probability, whose arguments' keys can be reached in less depth.

    Returns it with those keys, or with its exact exponent last. The opcode is VAR if none was found.
    """
    operators, palette = grammar.operators, grammar.palette
    for _ in range(_ATTEMPTS):
        drawn, place = uniform(chance), 0
        while place < len(operators) - 1 and operators[place, 1] < drawn:
            place += 1
        code, degree = int(operators[place, 0]), operators[place, 2]
        left = right = key / degree if degree else 0.0
        if code == Code.MUL or code == Code.DIV:
            sign = 1.0 if code == Code.MUL else -1.0
            own = 0.0 if uniform(chance) < _PURE_FACTOR_SHARE else random_column_key(grammar.columns, chance)
            left, right = (own, sign * (key - own)) if uniform(chance) < 0.5 else (key - sign * own, own)
        elif code == Code.POW and not (same(key, 0.0) and uniform(chance) < 0.5):
            right = _EXPONENTS[below(chance, len(_EXPONENTS))]
            left = key / right
        elif not degree and not same(key, 0.0):
            continue
        first, second = _find(palette, left), _find(palette, left if code == Code.POW else right)
        if min(first, second) < 0:
            if grammar.unit_share or grammar.has_unknowns:
                return code, left, right
        elif max(palette[first, 1], palette[second, 1]) < depth:
            return code, left, right
    return Code.VAR.value, 0.0, 0.0


@routine
def _column(columns: Floats, key: float, may_guess: bool, chance: Ints) -> float:
    """One that has the key, or if `may_guess` one whose unit is unknown; -1 if there is none."""
    count, unknown = 0, may_guess and np.isnan(columns[below(chance, len(columns)), 1])
    for place in range(len(columns)):
        count += np.isnan(columns[place, 1]) if unknown else same(columns[place, 1], key)
    count = below(chance, count)
    for place in range(len(columns)):
        count -= np.isnan(columns[place, 1]) if unknown else same(columns[place, 1], key)
        if count < 0:
            return columns[place, 0]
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
def random_constant(chance: Ints) -> float:
    """Mostly positive, and mostly within a factor of five of 1."""
    return np.exp(2.5 * (uniform(chance) - uniform(chance))) * (1.0 if uniform(chance) < 0.8 else -1.0)


@routine
def grow(grammar: Grammar, key: float, depth: float, full: bool, out: Genome, chance: Ints) -> int:
    """Write a random tree with this key, and return its length; 0 if it outgrew `out` or cannot exist.

    It is deeper than `depth` only if the key needs it. If `full`, a branch ends early only where it must.
    """
    count, top = ZERO, len(out) - 1  # the branches still to be grown are stacked at the far end
    out[top, KEY], out[top, _HEIGHT] = key, depth
    while top < len(out):
        key, depth = out[top, KEY], out[top, _HEIGHT]
        top += 1
        if count + SPARE > top:
            return 0
        code, left, right = Code.VAR.value, 0.0, 0.0
        if depth > 0 and (full or uniform(chance) > grammar.leaf_share):
            code, left, right = _branch(grammar, key, depth, chance)
        if code == Code.VAR:
            pure, column, place = (
                same(key, 0.0),
                _column(grammar.columns, key, grammar.has_unknowns, chance),
                _find(grammar.palette, key),
            )
            if grammar.has_unknowns and _clashes(out, count, column, key):
                column = _column(grammar.columns, key, NO, chance)
            if uniform(chance) < (grammar.constant_share if pure else grammar.unit_share) or (
                column < 0 and (pure or (place < 0 and grammar.unit_share > 0))
            ):
                code, column = Code.CONST.value, random_constant(chance)
            if column >= 0 or code == Code.CONST:
                put(out, count, code, column, key)
                count += 1
                continue
            if place < 0:
                return 0
            depth = grammar.palette[place, 1]  # no leaf has this key, so end in a shortest product
            code, left, right = _branch(grammar, key, depth, chance)
            if code == Code.VAR:
                code, left, right = (
                    int(grammar.palette[place, 2]),
                    grammar.palette[place, 3],
                    grammar.palette[place, 4],
                )
        put(out, count, code, 0.0, key)
        if grammar.dormant and arity_of(code) == 1:
            out[count, LABEL] = DORMANT
        count, top = count + 1, top - 1
        out[top, KEY], out[top, _HEIGHT] = left, depth - 1
        if code == Code.POW and right:
            put(out, count, ZERO + Code.NUM.value, right, np.nan)
            count += 1
        elif branches(out, count - 1) == 2:
            top -= 1
            out[top, KEY], out[top, _HEIGHT] = right, depth - 1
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
        outer, inner = limits[limit, 0], limits[limit, 1]
        for node in range(length):
            height, child, code = 0.0, node - 1, genome[node, OP]
            while child >= start_of(genome, node):
                height, child = max(height, genome[child, _HEIGHT]), start_of(genome, child) - 1
            if height > limits[limit, 2] and (outer < 0 or outer == code):
                return False
            genome[node, _HEIGHT] = height + (inner < 0 or inner == code)
    for node in range(length if grammar.has_unknowns else 0):
        if genome[node, OP] == Code.VAR.value and _clashes(
            genome, node, genome[node, VALUE], genome[node, KEY]
        ):
            return False
    return length > 0


@routine
def pick(genome: Genome, start: int, stop: int, key: float, inner_share: float, chance: Ints) -> int:
    """A node with this key: an inner one so often, where there are both kinds. -1 if there is none."""
    inner = leaves = 0
    centre, tolerance = (0.0, np.inf) if key == WHATEVER else (key, KEY_TOLERANCE)
    for node in range(start, stop):
        fits, is_leaf = abs(genome[node, KEY] - centre) < tolerance, genome[node, SIZE] == 1
        inner, leaves = inner + (fits & ~is_leaf), leaves + (fits & is_leaf)
    leaf = not inner or (leaves > 0 and uniform(chance) >= inner_share)
    count = below(chance, leaves if leaf else inner)
    for node in range(start, stop):
        count -= (abs(genome[node, KEY] - centre) < tolerance) & ((genome[node, SIZE] == 1) == leaf)
        if count < 0:
            return node
    return -1


@routine
def splice(parent: Genome, length: int, site: int, part: Genome, start: int, stop: int, out: Genome) -> int:
    """Write the parent with `part[start:stop]` at the site. Return the length; 0 if `out` is too short."""
    first = start_of(parent, site)
    if stop <= start or first + stop - start + length - site - 1 > len(out):
        return 0
    at = copy(parent, ZERO, first, out, ZERO)
    return copy(parent, site + 1, length, out, copy(part, start, stop, out, at))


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
def cross(
    mother: Genome, length: int, father: Genome, other: int, inner_share: float, out: Genome, chance: Ints
) -> int:
    """The mother with one part exchanged for a part of the father's that has the same dimension."""
    for _ in range(_ATTEMPTS):
        site = pick(mother, ZERO, length, WHATEVER, inner_share, chance)
        part = pick(father, ZERO, other, mother[site, KEY], inner_share, chance)
        total = (
            splice(mother, length, site, father, start_of(father, part), part + 1, out) if part >= 0 else 0
        )
        if total:
            return total
    return 0
