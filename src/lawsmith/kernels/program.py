"""The flat forms that kernels take: programs for trees, and Rows for data.

A program is a float array with one line per node in postorder: (opcode, value, label). A subtree
is a slice of it. The user's k-th operator has the opcode DEFINED + 2k + (arity - 1).
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.expressions.language import arity, definition
from lawsmith.expressions.operators import OPERATORS, Code
from lawsmith.expressions.tree import Node, postorder

Program = Floats
OP, VALUE, LABEL = range(3)
DEFINED = 64
BLOCK = 128  # rows evaluated at a time, so that a program's working set stays in the L1 cache


class Rows(NamedTuple):
    """A weighted least-squares problem, Σ (weight·(f(X) − y))², padded with zero weights to whole blocks."""

    X: Floats  # (columns, rows); its precision is that of all the arithmetic
    y: Floats
    weight: Floats
    bodies: Program  # the user's operators, packed
    body_ends: Ints

    @classmethod
    def of(
        cls,
        X: Floats,
        y: Any = 0.0,
        weight: Any = 1.0,
        defined: tuple[str, ...] = (),
        dtype: Any = np.float64,
    ) -> "Rows":
        count = X.shape[1]
        table = np.empty((len(X) + 2, count + -count % BLOCK), dtype)
        table[:-2, :count], table[-2, :count], table[-1, :count] = X, y, weight
        table[:-1, count:], table[-1, count:] = table[:-1, :1], 0
        return cls(table[:-2], table[-2], table[-1], *_bodies(defined))

    def weighted(self, weight: Floats) -> "Rows":
        padded = np.zeros_like(self.weight)
        padded[: len(weight)] = weight
        return self._replace(weight=padded)


@lru_cache(maxsize=64)
def opcodes(defined: tuple[str, ...] = ()) -> dict[str, int]:
    built_in = {code.name.lower(): int(code) for code in Code}
    return built_in | {op: DEFINED + 2 * k + arity(op) - 1 for k, op in enumerate(defined)}


@lru_cache(maxsize=64)
def _meanings(defined: tuple[str, ...]) -> dict[float, tuple[str, int]]:
    leaves = opcodes().keys() - OPERATORS.keys()
    return {code: (op, 0 if op in leaves else arity(op)) for op, code in opcodes(defined).items()}


@lru_cache(maxsize=64)
def _bodies(defined: tuple[str, ...]) -> tuple[Program, Ints]:
    return pack([encode(definition(op).body) for op in defined])


def encode(tree: Node, defined: tuple[str, ...] = ()) -> Program:
    codes = opcodes(defined)
    flat = [field for op, _, value, label in postorder(tree) for field in (codes[op], value, label)]
    return np.array(flat, dtype=np.float64).reshape(-1, 3)


def decode(program: Program, defined: tuple[str, ...] = ()) -> Node:
    meanings, stack = _meanings(defined), list[Node]()
    for code, value, label in program.tolist():
        op, count = meanings[code]
        if count:
            stack[-count:] = [Node(op, tuple(stack[-count:]), 0.0, int(label))]
        else:
            stack.append(Node(op, (), value, int(label)))
    return stack[0]


def pack(programs: Sequence[Program]) -> tuple[Program, Ints]:
    """Programs end to end, and their bounds: the i-th is `packed[bounds[i]:bounds[i + 1]]`."""
    bounds = np.array([0, *accumulate(map(len, programs))], dtype=np.int64)
    return np.concatenate(programs) if len(programs) else np.empty((0, 3)), bounds
