"""A program's mean squared or mean absolute error, as evolution measures it."""

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.kernels.jit import routine, summing
from lawsmith.kernels.maths import like
from lawsmith.kernels.program import BLOCK, Program, Rows
from lawsmith.kernels.tape import Tape, forward, line, link, values_of
from lawsmith.kernels.variation import NO


@routine
def predict(program: Program, rows: Rows, tape: Tape, out: Floats) -> None:
    """The program's values on as many rows as `out` holds."""
    count = link(program, rows, tape, NO)
    for start in range(0, len(out), BLOCK):
        forward(tape, count, start)
        result, block = values_of(tape, count - 1, start), line(out, start)
        for i in range(BLOCK):
            block[i] = result[i]


@summing
def error_of(values: Floats, factor: float, y: Floats, weight: Floats, absolute: bool) -> float:
    """Σ|z|, or √Σz², for z = weight·(y − factor·values). Infinite if any is undefined."""
    total, scale = like(y[0], 0), like(y[0], factor)
    for i in range(len(values)):
        z = (y[i] - scale * values[i]) * weight[i]
        total += abs(z) if absolute else z * z
    return np.inf if not total < np.inf else float(total) if absolute else np.sqrt(float(total))
