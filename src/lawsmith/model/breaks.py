"""Place the constants at which a formula changes its case or takes a step, and say how well they are known.

Such a constant has no slope, so least squares never moves it. A jump is placed by trying every gap
between the rows. A join is held where its two pieces meet, as in Hudson's segmented regression.
"""

import math
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.expressions.cases import JOINED, cases_of, has_cases, with_pieces
from lawsmith.expressions.inverse import solved
from lawsmith.expressions.operators import Code
from lawsmith.expressions.tree import (
    Node,
    call,
    constants,
    num,
    postorder,
    substitute,
    transform,
    var,
    variables,
    with_constants,
    with_value,
)
from lawsmith.expressions.values import values
from lawsmith.kernels.evaluate import trace
from lawsmith.kernels.fit import fit
from lawsmith.kernels.program import OP, Program, Rows
from lawsmith.model.data import Data
from lawsmith.model.likelihoods.base import Likelihood, root_mean_square

_SWITCHES = ("where", "step", "sign")
_SWITCH_CODES = frozenset(float(Code[op.upper()]) for op in _SWITCHES)
_NUDGE = 1e-9  # of the rows' range: how far past a row a break is put, to try that row on each side
_NEAR_ROWS = 32  # on which two pieces are made to meet
_MEETING = 1e-9  # of the target's size: pieces so close have met, even if there is no noise
_STIFFNESS = 1e4  # of a join, against the rows beside it
_COVERED, _COVERING_ERRORS = 0.95, 1.96
_SPARE_ROWS = 2  # that each case needs beyond its constants, or it is only a name for some outliers
_FEWEST_SETTINGS = 3


class Break(NamedTuple):
    place: int  # among the formula's constants
    along: Node  # for each row, the constant's value at which that row changes sides
    join: Node | None  # the `where` whose pieces meet there; None for a jump


def has_switch(program: Program) -> bool:
    return not _SWITCH_CODES.isdisjoint(program[:, OP].tolist())


def breaks_of(tree: Node) -> list[Break]:
    """Their trees have the constants of `_numbered(tree)`."""
    found: dict[int, Break] = {}
    for node in postorder(_numbered(tree)):
        if node.op not in _SWITCHES:
            continue
        test = call("sub", *node.args[:2]) if node.op == "where" else node.args[0]
        for leaf in constants(test) if variables(test) else ():
            if along := solved(test, leaf, num(0)):
                found.setdefault(leaf.label, Break(leaf.label - 1, along, node if node.label else None))
    return sorted(found.values(), key=lambda each: _value(tree, each))


def sides(data: Data, tree: Node) -> list[int]:
    """How many rows lie below each break."""
    return [int((_on_rows(data, each.along) < _value(tree, each)).sum()) for each in breaks_of(tree)]


def with_breaks_placed(data: Data, likelihood: Likelihood, tree: Node) -> Node:
    """Each break in turn, with the other constants held. A join whose pieces do not meet becomes a jump."""
    for place in [each.place for each in breaks_of(tree)]:
        this = next(each for each in breaks_of(tree) if each.place == place)
        value = _meeting_place(data, likelihood, tree, this) if this.join else None
        if value is None:
            tree = _as_jump(tree, this)
            value = _best_gap(data, likelihood, tree, this)
        tree = with_value(tree, place, value)
    return tree


def break_bits(data: Data, tree: Node) -> float:
    """What it costs to say in which gap each jump lies; infinite if a case has too few rows to test it."""
    tests, pieces = cases_of(tree)
    if data.space.has_template or not has_cases(tree):
        return 0.0
    if any(map(has_cases, pieces)):  # a search's formulas have their cases outermost
        return math.inf
    along = _on_rows(data, tests[0].args[0])
    for piece, rows in zip(pieces, rows_of_cases(data, tree), strict=True):
        settings = len(np.unique(along[rows]))
        if _is_limit(data, piece, rows):
            is_tested = settings > 1
        else:
            is_tested = settings >= _FEWEST_SETTINGS and len(rows) >= len(constants(piece)) + _SPARE_ROWS
        if not is_tested:
            return math.inf
    return math.log2(data.count) * sum(test.label != JOINED for test in tests)


def rows_at_limits(data: Data, tree: Node, prediction: Floats) -> Ints:
    """Those that carry no noise: in a case where every row reads the same, as at a detector's limit; or,
    if many rows read 0, where the formula rounds to 0, unless a plain reading lies there too.
    """
    tests, pieces = cases_of(tree)
    cases = zip(pieces, rows_of_cases(data, tree), strict=True) if tests else ()
    found = np.array([row for piece, rows in cases if _is_limit(data, piece, rows) for row in rows], int)
    if not data.piles_up:
        return found
    vanishing = np.flatnonzero(np.abs(prediction) < data.last_digit / 2)
    readings = np.abs(data.y[vanishing])
    return np.union1d(found, vanishing[readings == 0]) if (readings <= data.last_digit).all() else found


def _is_limit(data: Data, piece: Node, rows: Ints) -> bool:
    return not variables(piece) and len(rows) > 1 and not np.ptp(data.y[rows])


def rows_of_cases(data: Data, tree: Node) -> list[Ints]:
    tests, pieces = cases_of(tree)
    numbers = _on_rows(data, with_pieces(tests, list(map(num, range(len(pieces))))))
    return [np.flatnonzero(numbers == place) for place in range(len(pieces))]


def break_constraints(data: Data, likelihood: Likelihood, tree: Node, level: float) -> Floats:
    """What is known of each break, as further columns for the weighted Jacobian, (constants, breaks).

    `level` is the size of the weighted errors.
    """
    found = breaks_of(tree)
    columns = np.zeros((len(constants(tree)), len(found)))
    for column, this in zip(columns.T, found, strict=True):
        if this.join and (mismatch := _mismatch(data, likelihood, tree, this)):
            difference, rows = mismatch
            slopes = np.nan_to_num(trace(data.space.encode(difference), rows).jacobian())
            places = [leaf.label - 1 for leaf in constants(difference)]
            moving = slopes[places.index(this.place)]
            column[places] = _STIFFNESS * slopes @ moving / (np.linalg.norm(moving) or 1.0)
        elif error := _error_of_jump(data, likelihood, tree, this, level):
            column[this.place] = level / error
    return columns


def _profile(data: Data, likelihood: Likelihood, tree: Node, this: Break) -> tuple[Floats, Floats]:
    """The rows' distinct places, and the loss with the break in each gap between them."""
    along, extra = _on_rows(data, this.along), var(len(data.X))

    def freed(node: Node) -> Node:
        tests = {"where": 2, "step": 1, "sign": 1}.get(node.op, 0)
        moved = (_replaced(arg, this.place, extra) for arg in node.args[:tests])
        return node._replace(args=(*moved, *node.args[tests:]))

    if not np.isfinite(along).all():
        return np.empty(0), np.empty(0)
    free, prediction = transform(_numbered(tree), freed), _on_rows(data, tree)
    nudge = _NUDGE * np.ptp(along) + 4 * np.spacing(np.abs(along))
    edges, group = np.unique(along, return_inverse=True)
    passed, ahead = (
        np.bincount(group, np.nan_to_num(likelihood.costs(each, prediction), nan=np.inf, posinf=np.inf))
        for each in (values(free, [*data.X, at], data.count) for at in (along + nudge, along - nudge))
    )
    return edges, np.cumsum(passed)[:-1] + np.cumsum(ahead[::-1])[-2::-1]


def _best_gap(data: Data, likelihood: Likelihood, tree: Node, this: Break) -> float:
    (edges, losses), value = _profile(data, likelihood, tree, this), _value(tree, this)
    if not np.isfinite(losses).any():
        return value
    low, high = edges[np.argmin(losses) :][:2]
    # A constant that also shapes a piece has a slope, and least squares has placed it within the gap.
    return value if low < value < high and _shapes_a_piece(tree, this) else float(low + high) / 2


def _error_of_jump(data: Data, likelihood: Likelihood, tree: Node, this: Break, level: float) -> float:
    """The break's posterior is flat within each gap. This is the error whose 95% interval holds 95% of it."""
    (edges, losses), value = _profile(data, likelihood, tree, this), _value(tree, this)
    if not np.isfinite(losses).any():
        return 0.0
    mass = np.diff(edges) * np.exp((losses.min() - losses) / (2 * max(level, 1e-100) ** 2))
    below = np.append(0.0, np.cumsum(mass / mass.sum()))
    reaches = np.append(0.0, np.sort(np.abs(edges - value)))
    held = np.interp(value + reaches, edges, below) - np.interp(value - reaches, edges, below)
    return float(np.interp(_COVERED, held, reaches)) / _COVERING_ERRORS


def _mismatch(data: Data, likelihood: Likelihood, tree: Node, this: Break) -> tuple[Node, Rows] | None:
    """The pieces' difference at the break, and the rows nearest to it. One column is moved onto the break."""
    assert this.join
    along, at, below, above = this.join.args
    near = np.argsort(np.abs(_on_rows(data, this.along) - _value(tree, this)))[:_NEAR_ROWS]
    for column in variables(along):
        if moved := solved(along, var(column), at):
            columns = [moved if other == column else var(other) for other in range(len(data.X))]
            difference = substitute(call("sub", below, above), columns)
            if at in constants(difference):
                rows = Rows.of(data.X[:, near], 0.0, likelihood.precision[near], data.space.language.defined)
                return difference, rows
    return None


def _meeting_place(data: Data, likelihood: Likelihood, tree: Node, this: Break) -> float | None:
    """None unless they meet, to within the noise, all along the break."""
    if not (mismatch := _mismatch(data, likelihood, tree, this)):
        return None
    difference, rows = mismatch
    held = [leaf if leaf.label == this.place + 1 else num(leaf.value) for leaf in constants(difference)]
    (program,), (squares,) = fit([data.space.encode(with_constants(difference, held))], rows, 30, 1e-14)
    value, along = constants(data.space.decode(program))[0].value, _on_rows(data, this.along)
    noise = root_mean_square(likelihood.errors(_on_rows(data, tree)))
    meets = math.sqrt(squares / min(data.count, _NEAR_ROWS)) < noise + _MEETING
    return value if meets and along.min() < value < along.max() else None


def _numbered(tree: Node) -> Node:
    """With each constant labelled by its place, from 1, so that copies of it stay tied."""
    return with_constants(tree, (leaf._replace(label=n) for n, leaf in enumerate(constants(tree), 1)))


def _replaced(numbered: Node, place: int, new: Node) -> Node:
    return transform(numbered, lambda node: new if node.op == "const" and node.label == place + 1 else node)


def _shapes_a_piece(tree: Node, this: Break) -> bool:
    def without_test(node: Node) -> Node:
        return node._replace(args=node.args[2:]) if node.op in _SWITCHES else node

    return any(leaf.label == this.place + 1 for leaf in constants(transform(_numbered(tree), without_test)))


def _as_jump(tree: Node, this: Break) -> Node:
    at = constants(tree)[this.place]
    return transform(
        tree, lambda node: node._replace(label=0) if node.op == "where" and at in node.args else node
    )


def _value(tree: Node, this: Break) -> float:
    return constants(tree)[this.place].value


def _on_rows(data: Data, tree: Node) -> Floats:
    return values(tree, data.X, data.count)
