"""Levenberg-Marquardt on a program's constants."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Index, Ints
from lawsmith.expressions.operators import Code
from lawsmith.kernels.jit import inline, kernel, routine
from lawsmith.kernels.maths import like
from lawsmith.kernels.program import BLOCK, LABEL, OP, VALUE, Program, Rows, pack
from lawsmith.kernels.tape import Tape, backward, dot, forward, line, link, new_tape, values_of

# Damping starts low because most constants are linear, and one Gauss-Newton step settles those.
_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-6, 1e-15, 1e7
_RELAX, _STIFFEN = 0.1, 30.0


class Solver(NamedTuple):
    """Scratch space. Parameters move in units of `scale`, their starting size, so none overflows."""

    parameter_of: Ints  # for each node; -1 if it is no constant
    scale: Floats
    point: Floats
    move: Floats
    block: Floats  # the Jacobian of one block of rows, then its residuals
    normal: Floats  # two sets, kept and trial, of [J r]ᵀ[J r]
    factor: Floats


def new_solver(parameters: int, nodes: int, rows: Rows) -> Solver:
    side = parameters + 1
    scale, point, move = np.empty((3, side))
    block = np.empty((side, BLOCK), rows.X.dtype)
    return Solver(
        np.empty(nodes, np.int64),
        scale,
        point,
        move,
        block,
        np.empty((2, side, side)),
        np.empty((side, side)),
    )


def fit(
    programs: Sequence[Program], rows: Rows, iterations: int = 30, tolerance: float = 1e-6
) -> tuple[list[Program], Floats]:
    """Fitted copies of the programs, and their sums of squares (infinite where undefined).

    A fit ends when a step can take less than the share `tolerance` off the sum.
    """
    packed, bounds = pack(programs)
    errors = fit_packed(packed, bounds, rows, iterations, tolerance)
    return [packed[start:end] for start, end in pairwise(bounds.tolist())], errors


def fit_packed(packed: Program, bounds: Ints, rows: Rows, iterations: int, tolerance: float) -> Floats:
    """As `fit`, in place."""
    nodes, errors = int((bounds[1:] - bounds[:-1]).max(initial=1)), np.empty(len(bounds) - 1)
    solver = new_solver(nodes // 2 + 1, nodes, rows)
    _fit_each(packed, bounds, rows, new_tape(nodes, rows), solver, iterations, tolerance, errors)
    return errors


@kernel
def _fit_each(
    packed: Program,
    bounds: Ints,
    rows: Rows,
    tape: Tape,
    solver: Solver,
    iterations: int,
    tolerance: float,
    errors: Floats,
) -> None:
    for index in range(len(errors)):
        program = packed[bounds[index] : bounds[index + 1]]
        errors[index] = levenberg_marquardt(program, rows, tape, solver, iterations, tolerance)


@routine
def levenberg_marquardt(
    program: Program, rows: Rows, tape: Tape, solver: Solver, iterations: int, tolerance: float
) -> float:
    """Fit the program's constants in place, in at most so many trial steps; return its sum of squares."""
    count = _number_parameters(program, solver)
    damping, error, trial = _FIRST_DAMPING, np.inf, np.int64(0)
    for iteration in range(iterations + 1):
        _place(program, solver, 1.0)
        tried = _normal_equations(program, rows, tape, solver, count, trial, iteration < iterations)
        if tried < error:
            for p in range(count):
                solver.point[p] += solver.move[p]
            error, trial, damping = tried, 1 - trial, max(damping * _RELAX, _LEAST_DAMPING)
        else:
            damping = max(damping * _STIFFEN, 1e-4 if iteration < 4 else 0.0)
        if error == np.inf or damping > _MOST_DAMPING or iteration == iterations:
            break
        if _solve(solver, count, 1 - trial, damping) <= tolerance * error:
            break
    _place(program, solver, 0.0)
    return error


@inline
def _number_parameters(program: Program, solver: Solver) -> int:
    count = 0
    for node in range(len(program)):
        parameter = count if int(program[node, OP]) == Code.CONST else -1
        if parameter >= 0 and program[node, LABEL]:
            for earlier in range(node):
                if solver.parameter_of[earlier] >= 0 and program[earlier, LABEL] == program[node, LABEL]:
                    parameter = solver.parameter_of[earlier]
        solver.parameter_of[node] = parameter
        if parameter == count:
            value = program[node, VALUE]
            solver.point[count], solver.move[count], solver.scale[count] = (
                value,
                0.0,
                abs(value) if value else 1.0,
            )
            count += 1
    return count


@inline
def _place(program: Program, solver: Solver, share: float) -> None:
    for node in range(len(program)):
        p = solver.parameter_of[node]
        if p >= 0:
            program[node, VALUE] = solver.point[p] + (solver.move[p] if share else 0.0)


@routine
def _normal_equations(
    program: Program, rows: Rows, tape: Tape, solver: Solver, count: int, slot: Index, slopes: bool
) -> float:
    """Fill the lower triangle of `normal[slot]`, or without `slopes` only its corner: the sum of squares."""
    steps, normal, first = link(program, rows, tape, np.bool_(False)), solver.normal, 0 if slopes else count
    for p in range(count + 1):
        for q in range(p + 1):
            normal[slot, p, q] = 0.0
    residual = line(solver.block, count)
    zero = like(residual[0], 0)
    for start in range(0, len(rows.y), BLOCK):
        forward(tape, steps, start)
        result, y, weight = values_of(tape, steps - 1, start), line(rows.y, start), line(rows.weight, start)
        for i in range(BLOCK):
            residual[i] = (y[i] - result[i]) * weight[i] if weight[i] else zero
        if first < count:
            backward(tape, steps, start, weight)
            seen = 0
            for node in range(len(program)):
                p = solver.parameter_of[node]
                if p >= 0:
                    column, adjoint = line(solver.block, p), line(tape.adjoints, tape.step_of[node])
                    scale = like(zero, solver.scale[p])
                    for i in range(BLOCK):
                        slope = adjoint[i] * scale  # undefined at, say, sqrt(0): that row does not steer
                        column[i] = (column[i] if p < seen else zero) + (
                            slope if np.isfinite(slope) else zero
                        )
                    seen = max(seen, p + 1)
        for p in range(first, count + 1):
            for q in range(first, p + 1):
                normal[slot, p, q] += dot(line(solver.block, p), line(solver.block, q))
        if not normal[slot, count, count] < np.inf:
            return np.inf
    return normal[slot, count, count]


@routine
def _solve(solver: Solver, count: int, slot: Index, damping: float) -> float:
    """Set `move` by Cholesky's method; return the fall in the sum of squares that it promises."""
    normal, factor, move = solver.normal, solver.factor, solver.move
    promised = 0.0
    for q in range(count):
        for p in range(q, count + 1):  # the last line is the right-hand side, solved along the way
            total = normal[slot, p, q] * (1 + damping if p == q else 1.0)
            for k in range(q):
                total -= factor[p, k] * factor[q, k]
            if p == q:  # an infinite pivot holds still a parameter that does nothing
                factor[q, q] = np.sqrt(total) if total > 0 else np.inf
            else:
                factor[p, q] = total / factor[q, q]
        promised += factor[count, q] ** 2
    for p in range(count - 1, -1, -1):
        total = factor[count, p]
        for k in range(p + 1, count):
            total -= factor[k, p] * move[k]
        move[p] = total / factor[p, p]
    for p in range(count):
        move[p] *= solver.scale[p]
        if not np.isfinite(solver.point[p] + move[p]):  # the divisor of a needless term grows without end
            move[p] = 0.0
    return promised
