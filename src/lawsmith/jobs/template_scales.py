"""Whether a template means a temperature in °C or °F as it is read, or as an absolute one.

In R0*(1 + alpha*T), T - 20 and T + 273.15, it is a reading. In exp(-E/T), T**4 and T/T0, it is absolute.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.dimensions.units import TEMPERATURE, Unit
from lawsmith.expressions.cases import cases_of
from lawsmith.expressions.tree import ONE, Node, postorder, powers_of, var, variables
from lawsmith.results.frame import Frame, terms_of

_COMPARING = ("sub", "min", "max", "where")
_EMPIRICAL_POWERS = (1, 2, 3)
_ROOM = (273, 313)  # kelvins, among which the usual reference temperatures lie


def means_readings(tree: Node, frame: Frame, X: Floats) -> bool:
    """False if a temperature stands anywhere as only an absolute one can. X is the user's columns."""
    temperatures = _temperatures(tree, frame)
    columns = {column for column, unit in temperatures.items() if unit.offset}
    points = _linked(columns, tree)
    for node in postorder(tree):
        if node.op not in ("add", *_COMPARING):
            continue
        first, second = node.args[:2]
        if first in temperatures and second in temperatures:
            if node.op == "add" or temperatures[first] != temperatures[second]:
                return False
        elif node.op == "sub" and first in columns and _is_in_kelvins(second, X[int(first.value)]):
            return False
    return not any(_is_absolute(*product, points) for product in _products(tree, None))


def with_own_scales(tree: Node, frame: Frame, are_readings: bool) -> tuple[Frame, dict[int, str]]:
    """A frame that leaves the readings as they are; and the scale of each constant that is one, by label."""
    temperatures, target = _temperatures(tree, frame), frame.target_unit
    target = target if target and target.offset and target.dimension == TEMPERATURE else None
    columns = {column: unit for column, unit in temperatures.items() if unit.offset}
    if not are_readings or len({*columns.values(), *filter(None, [target])}) > 1:
        columns = {}
    scales = dict.fromkeys(_linked({*columns}, tree), str(next(iter(columns.values()), "")))
    frame = replace(frame, own_zeros=frozenset(int(each.value) for each in columns))
    terms = [term for piece in cases_of(tree)[1] for term in terms_of(piece)]
    if target and len(terms) > 1 and temperatures == columns:
        frame = replace(frame, own_zero=True)
        if all(term.op != "num" and term not in columns for term in terms):
            levels = {term for term in terms if term.op == "const"}
            scales |= dict.fromkeys(_linked(levels, tree), str(target))
    return frame, {node.label: scale for node, scale in scales.items() if node.op == "const"}


def _temperatures(tree: Node, frame: Frame) -> dict[Node, Unit]:
    units = {var(column): frame.units[column] for column in variables(tree)}
    return {column: unit for column, unit in units.items() if unit and unit.dimension == TEMPERATURE}


def _linked(points: set[Node], tree: Node) -> set[Node]:
    """With the constants that are set against these points on a scale, and so are points too."""
    pairs = (node.args[:2] for node in postorder(tree) if node.op in _COMPARING)
    return points | {leaf for pair in pairs if points & {*pair} for leaf in pair if leaf.op == "const"}


def _is_in_kelvins(number: Node, readings: Floats) -> bool:
    return number.op == "num" and _ROOM[0] <= number.value <= _ROOM[1] and np.median(readings) < _ROOM[0] / 2


def _products(node: Node, parent: Node | None) -> Iterator[tuple[list[tuple[Node, float]], Node | None]]:
    """Each whole product in the formula, as its factors with their powers; and the node that holds it."""
    factors = list(_factors(node, 1.0))
    yield factors, parent
    for factor, _ in factors:
        for arg in factor.args:
            yield from _products(arg, factor)


def _factors(node: Node, exponent: float) -> Iterator[tuple[Node, float]]:
    if powers := (1,) if node.op == "neg" else powers_of(node):
        for arg, power in zip(node.args, powers, strict=False):
            yield from _factors(arg, exponent * power)
    else:
        yield node, exponent


def _is_absolute(factors: list[tuple[Node, float]], holder: Node | None, points: set[Node]) -> bool:
    """Whether a point on the scale is a factor here, as no empirical formula would have it."""
    own = [(factor, power) for factor, power in factors if factor in points]
    others = [(factor, power) for factor, power in factors if factor not in points]
    if not own or holder is None:  # alone, as in a*T; but a*T*(T - T0) has shown its scale
        return bool(own) and not any(points.intersection(postorder(factor)) for factor, _ in others)
    if any(power not in _EMPIRICAL_POWERS for _, power in own):
        return True
    if holder.op in ("log", "log10") or (holder.op == "pow" and own[0][0] in postorder(holder.args[0])):
        return True
    if holder.op == "sub" and factors[0] in own and any(factor.op == "const" for factor, _ in others):
        return True  # the T*dS of thermodynamics
    references = (factor for factor, power in others if power < 0 and not factor.args)
    is_ratio = any(factor.op == "const" or abs(factor.value) >= _ROOM[0] for factor in references)
    is_expansion = holder.op == "add" and holder.args[0] == ONE  # 1 + T/273.15
    return (is_ratio and not is_expansion) or any(factor.op == "var" for factor, _ in others)
