"""Genomes: programs that carry their dimensions, and how to find, copy and replace their parts.

A genome is a program with more fields to a line, so the interpreter runs it as it is. Each node
holds the key of its dimension. An exact exponent has the key NaN, which equals nothing, and so is
never a site. A function that writes a genome returns its length, and 0 for failure.
"""

from typing import Any

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.kernels.chance import below, uniform
from lawsmith.kernels.jit import inline, kernel, routine
from lawsmith.kernels.program import LABEL, OP, VALUE
from lawsmith.kernels.tape import arity_of

Genome = Floats
KEY, SIZE, HEIGHT, FIELDS = 3, 4, 5, 6  # SIZE is the subtree's; HEIGHT is scratch space
DORMANT = -1.0  # the label of a one-argument node that carries a second branch, which is not evaluated
ANY_KEY = np.inf
# Numba compiles a routine again for each literal that it is passed. These are no literals.
ZERO: Any = np.int64(0)
NO: Any = np.bool_(False)


@inline
def same(key: float, other: float) -> bool:
    return abs(key - other) < KEY_TOLERANCE


@inline
def branches(genome: Genome, node: int) -> int:
    return arity_of(int(genome[node, OP])) + (genome[node, LABEL] == DORMANT)


@inline
def start_of(genome: Genome, node: int) -> int:
    """Where the node's subtree begins. Its elder sibling is the line before."""
    return node + 1 - int(genome[node, SIZE])


@routine
def put(out: Genome, node: int, code: int, value: float, key: float) -> None:
    out[node, OP], out[node, VALUE], out[node, LABEL], out[node, KEY] = code, value, 0.0, key


@routine
def copy(source: Genome, start: int, stop: int, out: Genome, at: int) -> int:
    """`out[at:] = source[start:stop]`; returns where that ends."""
    for node in range(start, stop):
        for field in range(FIELDS):  # unsigned indices spare the test for negative ones
            out[np.uint64(at + node - start), field] = source[np.uint64(node), field]
    return at + stop - start


@routine
def splice(parent: Genome, length: int, site: int, part: Genome, start: int, stop: int, out: Genome) -> int:
    """Write the parent with `part[start:stop]` in place of the subtree at the site."""
    first = start_of(parent, site)
    if stop <= start or first + stop - start + length - site - 1 > len(out):
        return 0
    at = copy(parent, ZERO, first, out, ZERO)
    at = copy(part, start, stop, out, at)
    return copy(parent, site + 1, length, out, at)


@routine
def pick(genome: Genome, start: int, stop: int, key: float, inner_share: float, chance: Ints) -> int:
    """A node with this key: an inner one so often, where there are both kinds. -1 if there is none."""
    centre, tolerance = (0.0, np.inf) if key == ANY_KEY else (key, KEY_TOLERANCE)
    inner = leaves = 0
    for node in range(start, stop):
        fits, is_leaf = abs(genome[node, KEY] - centre) < tolerance, genome[node, SIZE] == 1
        inner += fits & ~is_leaf
        leaves += fits & is_leaf
    wants_leaf = not inner or (leaves > 0 and uniform(chance) >= inner_share)
    to_skip = below(chance, leaves if wants_leaf else inner)
    for node in range(start, stop):
        fits, is_leaf = abs(genome[node, KEY] - centre) < tolerance, genome[node, SIZE] == 1
        to_skip -= fits & (is_leaf == wants_leaf)
        if to_skip < 0:
            return node
    return -1


@kernel
def express(genome: Genome, out: Genome) -> int:
    """Write the tree without its dormant branches."""
    count = ZERO
    for node in range(len(genome)):
        if genome[node, LABEL] == DORMANT:
            count = start_of(out, count - 1)  # take back the branch that was written last
        start = count
        for _ in range(arity_of(int(genome[node, OP]))):
            start = start_of(out, start - 1)
        count = copy(genome, node, node + 1, out, count)
        out[count - 1, LABEL], out[count - 1, SIZE] = 0.0, count - start
    return count
