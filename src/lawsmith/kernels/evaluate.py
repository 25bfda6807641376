"""Values and derivatives of programs on all rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.expressions.operators import Code
from lawsmith.kernels.jit import kernel
from lawsmith.kernels.program import BLOCK, LABEL, OP, VALUE, Program, Rows, pack
from lawsmith.kernels.tape import Tape, backward, forward, line, link, new_tape, values_of


class Trace(NamedTuple):
    """Each node's values, and weight · ∂result/∂node, as (nodes, padded rows)."""

    program: Program
    values: Floats
    adjoints: Floats

    def jacobian(self) -> Floats:
        """Weighted derivatives by each parameter, in the order of `tree.constants`."""
        nodes = np.flatnonzero(self.program[:, OP] == Code.CONST)
        labels = self.program[nodes, LABEL]
        if not labels.any():
            return self.adjoints[nodes]
        names = np.where(labels > 0, labels, -1.0 - nodes)
        return np.array([self.adjoints[nodes[names == name]].sum(axis=0) for name in dict.fromkeys(names)])

    def gradient(self, columns: int) -> Floats:
        """Weighted derivatives by each column of the data."""
        result = np.zeros((columns, self.values.shape[1]))
        for node in np.flatnonzero(self.program[:, OP] == Code.VAR):
            result[int(self.program[node, VALUE])] += self.adjoints[node]
        return result


def evaluate(programs: Sequence[Program], rows: Rows) -> Floats:
    """(programs, padded rows)."""
    out = np.empty((len(programs), len(rows.y)), rows.X.dtype)
    evaluate_packed(*pack(programs), rows, new_tape(max(map(len, programs), default=1), rows), out)
    return out


def trace(program: Program, rows: Rows) -> Trace:
    values, adjoints = np.empty((2, len(program), len(rows.y)), rows.X.dtype)
    _trace(program, rows, new_tape(len(program), rows), values, adjoints)
    return Trace(program, values, adjoints)


@kernel
def evaluate_packed(packed: Program, bounds: Ints, rows: Rows, tape: Tape, out: Floats) -> None:
    for index in range(len(bounds) - 1):
        count = link(packed[bounds[index] : bounds[index + 1]], rows, tape, np.bool_(False))
        for start in range(0, len(rows.y), BLOCK):
            forward(tape, count, start)
            result, block = values_of(tape, count - 1, start), line(out[index], start)
            for i in range(BLOCK):
                block[i] = result[i]


@kernel
def _trace(program: Program, rows: Rows, tape: Tape, values: Floats, adjoints: Floats) -> None:
    count = link(program, rows, tape, np.bool_(True))
    for start in range(0, len(rows.y), BLOCK):
        forward(tape, count, start)
        backward(tape, count, start, line(rows.weight, start))
        for node in range(len(program)):
            step = tape.step_of[node]
            value, value_out = values_of(tape, step, start), line(values[node], start)
            adjoint, adjoint_out = line(tape.adjoints, step), line(adjoints[node], start)
            for i in range(BLOCK):
                value_out[i] = value[i]
            for i in range(BLOCK):
                adjoint_out[i] = adjoint[i]
