"""Whether a template means a temperature in °C or °F as it is read, or as an absolute one.

In R0*(1 + alpha*T), T - 20 and T + 273.15, it is a reading. In exp(-E/T), T**4 and T/T0, it is absolute.
"""

from dataclasses import replace
from itertools import permutations

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.dimensions.units import TEMPERATURE
from lawsmith.expressions.cases import cases_of
from lawsmith.expressions.tree import ONE, Node, postorder, power, var, variables
from lawsmith.results.frame import Frame, terms_of

_COMPARING = ("sub", "min", "max", "where")
_SUMS = ("add", *_COMPARING)
_HIGHEST_POWER = 3  # of an empirical polynomial


def with_own_scales(tree: Node, frame: Frame, X: Floats) -> tuple[Frame, dict[int, str]]:
    """A frame that leaves the readings as they are; and the scale of each constant that is one, by label."""
    nodes = postorder(tree)
    used = {
        var(i): unit for i in variables(tree) if (unit := frame.units[i]) and unit.dimension == TEMPERATURE
    }
    columns = {column: unit for column, unit in used.items() if unit.offset}
    target = frame.target_unit
    target = target if target and target.offset and target.dimension == TEMPERATURE else None
    pairs = [node.args[:2] for node in nodes if node.op in _COMPARING]
    points = _linked({*columns}, pairs)
    are_readings = (
        len({*columns.values(), *filter(None, [target])}) == 1
        and all(node.op != "hole" for node in nodes)
        and _are_readings(tree, "", points, frame, X)
    )
    scales = dict.fromkeys(points, str(next(iter(columns.values())))) if are_readings and columns else {}
    frame = replace(frame, own_zeros=frozenset(int(each.value) for each in columns if are_readings))
    terms = [term for piece in cases_of(tree)[1] for term in terms_of(piece)]
    if target and len(terms) > 1 and (not used or (are_readings and used == columns)):
        frame = replace(frame, own_zero=True)
        if all(term.op != "num" and term not in columns for term in terms):
            scales |= dict.fromkeys(
                _linked({term for term in terms if term.op == "const"}, pairs), str(target)
            )
    return frame, {node.label: scale for node, scale in scales.items() if node.op == "const"}


def _linked(points: set[Node], pairs: list[tuple[Node, ...]]) -> set[Node]:
    """With the constants that are set against these points on a scale, and so are points too."""
    return points | {leaf for pair in pairs if points & {*pair} for leaf in pair if leaf.op == "const"}


def _are_readings(node: Node, parent: str, points: set[Node], frame: Frame, X: Floats) -> bool:
    """Whether the points stand only where the zero of their scale is a convention."""
    if node in points:
        return node.op == "const" and parent in _SUMS
    if parent in (*_SUMS, "exp") and _is_empirical_term(node, points):
        return True
    match node:
        case Node("add", (one, Node("div", (column, Node(args=()))))) if one == ONE and column in points:
            return True  # as in 1 + T/273.15
    is_settled = node.op in _SUMS and _is_shift(node, points, frame, X)
    parent = parent if node.op == "neg" else node.op
    return all(_are_readings(arg, parent, points, frame, X) for arg in node.args[2 * is_settled :])


def _is_shift(node: Node, points: set[Node], frame: Frame, X: Floats) -> bool:
    """Whether it sets a column against a constant, another such column, or a number on the column's scale."""
    for column, other in permutations(node.args[:2]):
        if column.op != "var" or column not in points:
            continue
        if other.op == "num":  # on whichever scale puts it nearer to the rows: 298.15 is in kelvins
            factor, offset = frame.conversions[int(column.value)]
            gap = (-other.value if node.op == "add" else other.value) - np.median(X[int(column.value)])
            return bool(abs(gap) < abs(gap - offset / factor))
        return other.op == "const" or (other in points and node.op != "add")
    return False


def _is_empirical_term(node: Node, points: set[Node]) -> bool:
    """A coefficient, and then a low power of a column. The T*dS of thermodynamics is not one."""
    if node.op != "mul":
        return False
    coefficient, base = node.args
    powers = (
        power(column, n) for column in points if column.op == "var" for n in range(1, _HIGHEST_POWER + 1)
    )
    return not variables(coefficient) and points.isdisjoint(postorder(coefficient)) and base in powers
