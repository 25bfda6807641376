"""From a space of formulas to the tables that typed variation works with, and from trees to genomes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.dimensions.vector import KEY_TOLERANCE, Dimension
from lawsmith.expressions.language import arity
from lawsmith.expressions.operators import OPERATORS, Code, Rule
from lawsmith.expressions.soundness import assign
from lawsmith.expressions.tree import Node, monomial, postorder, powers_of, size, substitute, var
from lawsmith.kernels.program import LABEL, opcodes
from lawsmith.kernels.variation import ANY, FIELDS, KEY, SIZE, Genome, Grammar
from lawsmith.search.bank.monomials import with_dimension
from lawsmith.search.space import Space

# The palette lists the dimensions that short products reach: so deep, from so many of the simplest.
_PALETTE_DEPTH, _LEFT_OPERANDS, _RIGHT_OPERANDS = 3, 150, 30
_LONG_PRODUCTS = 4  # of the target's dimension, which are listed however deep they are
_LEAF_SHARE = 0.3


def grammar_of(
    space: Space,
    columns: Sequence[int],
    rates: Mapping[str, float],
    constant_share: float,
    unit_share: float,
    max_depth: int | None = None,
    dormant: bool = False,
) -> Grammar:
    """`rates` are the operators' relative probabilities. A lone leaf has depth 0."""
    codes, keys = opcodes(space.language.defined), space.keys[list(columns)]
    cumulative = np.cumsum(list(rates.values())) / sum(rates.values())
    limits = [
        (codes[outer], codes[inner], depth)
        for outer, inner, depth in space.language.nesting
        if outer in codes and inner in codes
    ]
    limits += [] if max_depth is None else [(ANY, ANY, max_depth)]
    return Grammar(
        np.column_stack([[codes[op] for op in rates], cumulative, [_degree(op) for op in rates]]),
        np.column_stack([columns, keys]),
        _palette(space, tuple(columns)),
        np.array(limits, np.int64).reshape(-1, 3),
        space.key(space.target),
        float(constant_share),
        float(unit_share * (space.unit_constants and space.has_units)),
        _LEAF_SHARE,
        bool(np.isnan(keys).any()),
        bool(dormant),
    )


def genome_of(space: Space, tree: Node, is_whole: bool = True) -> Genome:
    """A formula for the target, or else a part of any dimension. Tied constants come apart."""
    nodes = postorder(tree)
    genome = np.zeros((len(nodes), FIELDS))
    genome[:, :LABEL] = space.encode(tree)[:, :LABEL]
    if space.has_units:
        units = assign(tree, space.dimensions, space.target if is_whole else None)
        genome[:, KEY] = [dimension.key for dimension in units.dimensions]
    for place, node in enumerate(nodes):
        start = place
        for _ in node.args:
            start -= int(genome[start - 1, SIZE])
        genome[place, SIZE] = place + 1 - start
        if node.op == "pow" and powers_of(node):
            genome[place - 1, KEY] = math.nan
    return genome


@lru_cache(maxsize=256)
def _degree(op: str) -> float:
    """n, if arguments of one dimension give a result of its n-th power; 0 if they must be dimensionless."""
    if op in OPERATORS:
        own = OPERATORS[op]
        return 1.0 if own.rule is Rule.SAME else float(own.powers[0]) if own.powers else 0.0
    units = assign(Node(op, (var(0),) * arity(op)), [Dimension({"any": 1})], None)
    return float(units.dimensions[-1].exponents.get("any", 0)) if units.is_pure else 0.0


@lru_cache(maxsize=16)
def _palette(space: Space, columns: tuple[int, ...]) -> Floats:
    keys = np.unique(np.nan_to_num([0.0, *space.keys[list(columns)]]))
    lines = np.column_stack([keys, np.zeros((len(keys), 4))])
    for depth in range(1, _PALETTE_DEPTH + 1):
        lefts, rights = lines[:_LEFT_OPERANDS, 0], lines[:_RIGHT_OPERANDS, 0]
        a, b = np.repeat(lefts, len(rights)), np.tile(rights, len(lefts))
        found = {
            "mul": (a + b, a, b),
            "div": (a - b, a, b),
            "square": (2 * lefts, lefts, lefts),
            "sqrt": (lefts / 2, lefts, lefts),
        }
        new = [
            np.column_stack(np.broadcast_arrays(key, depth, OPERATORS[op].code.value, left, right))
            for op, (key, left, right) in found.items()
            if op in space.language.usable
        ]
        lines = _first_of_each(np.concatenate([lines, *new]))
    lines = _first_of_each(np.array([*lines.tolist(), *_long_products(space, columns)]))
    return lines[np.argsort(lines[:, 0])]


def _first_of_each(lines: Floats) -> Floats:
    order = np.argsort(lines[:, 0])
    starts = np.flatnonzero(np.diff(lines[order, 0], prepend=-np.inf) > KEY_TOLERANCE)
    return lines[np.sort(np.minimum.reduceat(order, starts))]


def _long_products(space: Space, columns: tuple[int, ...]) -> Iterator[list[float]]:
    """Palette lines for every part of the shortest products that have the target's dimension."""
    known = [column for column in columns if space.dimensions[column]]
    if not space.target or not known:
        return
    for exponents in with_dimension(space, known, space.target)[0][:_LONG_PRODUCTS].tolist():
        tree = substitute(monomial(exponents), [var(column) for column in known])
        if space.language.uses_only_own(tree):
            keys = genome_of(space, tree, is_whole=False)[:, KEY]
            for place, node in enumerate(postorder(tree)):
                if node.args:
                    left = keys[place - 1 - (size(node.args[1]) if len(node.args) > 1 else 0)]
                    right = node.args[1].value if node.op == "pow" else keys[place - 1]
                    yield [
                        keys[place],
                        _PALETTE_DEPTH + _depth(node),
                        Code[node.op.upper()].value,
                        left,
                        right,
                    ]


def _depth(tree: Node) -> int:
    return 1 + max(map(_depth, tree.args), default=-1)
