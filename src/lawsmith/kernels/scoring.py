"""A program's squared or absolute error as evolution measures it, and the factor that makes it least."""

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.kernels.evolution_tuning import FACTOR_REWEIGHTINGS, FACTOR_SMALLEST_ERROR
from lawsmith.kernels.genome import NO
from lawsmith.kernels.jit import routine, summing
from lawsmith.kernels.maths import like
from lawsmith.kernels.program import BLOCK, Program, Rows
from lawsmith.kernels.tape import Tape, forward, line, link, values_of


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
    if not total < np.inf:
        return np.inf
    return float(total) if absolute else np.sqrt(float(total))


@summing
def best_factor(values: Floats, y: Floats, weight: Floats, absolute: bool) -> float:
    """By least squares; for absolute errors, reweighted from the ratio of the sizes. 1 if there is none."""
    zero = like(y[0], 0)
    overlap = squares = size = target_size = zero
    for i in range(len(values)):
        f, target = values[i] * weight[i], y[i] * weight[i]
        overlap += f * target
        squares += f * f
        size += abs(f)
        target_size += abs(target)
    factor = overlap / squares
    if absolute:
        factor = np.copysign(target_size / size, overlap)
        smallest = like(zero, FACTOR_SMALLEST_ERROR * target_size / len(values))
        for _ in range(FACTOR_REWEIGHTINGS):
            overlap = squares = zero
            for i in range(len(values)):
                f, target = values[i] * weight[i], y[i] * weight[i]
                pull = f / (abs(target - factor * f) + smallest)
                overlap += pull * target
                squares += pull * f
            factor = overlap / squares
    return float(factor) if np.isfinite(factor) else 1.0
