"""Fit many families at once, and put their constants in the form that people state."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.catalogue.curves import Kind
from lawsmith.catalogue.family import Family, Part, Role, Values
from lawsmith.catalogue.starts import Starter
from lawsmith.expressions.operators import Code
from lawsmith.expressions.tree import Node
from lawsmith.kernels.fit import fit
from lawsmith.kernels.program import LABEL, OP, VALUE, Rows, encode

_TRIAL_WORK, _CELL_WORK, _NODE_ROW_WORK = 4e-4, 1e-8, 4e-10  # the last is for each iteration allowed
_HIGHEST = 30.0  # times the largest value: an outer curve that is higher shows only its foot
_STEEP = {Kind.EXPONENT, Kind.SHAPE, Kind.BARRIER, Kind.RATE, Kind.SCALE}


class Trial(NamedTuple):
    """A family, with the values that are known of its constants."""

    family: Family
    values: Values


class Fitted(NamedTuple):
    family: Family
    values: Values
    tree: Node
    error: float  # the weighted sum of squares


class Fitter(Starter):
    def __init__(self, X: Floats, y: Floats, weights: Floats) -> None:
        super().__init__(X, y, weights)
        self.rows = Rows.of(X, y, weights)
        self._work = 0.0

    @property
    def work(self) -> float:
        return self._work + _CELL_WORK * self.cells

    def fit(
        self, trials: Iterable[Trial], iterations: int = 60, tolerance: float = 1e-8, starts: int = 2
    ) -> list[Fitted]:
        """Each from its best starts. One whose constants end where they have no meaning is left out."""
        fits: list[Fitted] = []
        for family, known in trials:
            self._work += _TRIAL_WORK
            is_admitted = all(self.axis(part.operand).admits(part.curve) for part in family.curves)
            if is_admitted and (points := self.starts(family, known, starts)):
                fits += islice(self._descend(family, points, iterations, tolerance), 1)
        return fits

    def _descend(
        self, family: Family, points: list[Values], iterations: int, tolerance: float
    ) -> Iterator[Fitted]:
        """The optimum near each start, the best first."""
        anchors = self._anchors(family, points[0])
        program = encode(family.tree(points[0], anchors))
        places = np.flatnonzero(program[:, OP] == Code.CONST)
        slots = program[places, LABEL].astype(int) - 1
        anchored = [self._rescaled(family, point, anchors, 1) for point in points]
        table = np.array([[point[index][symbol] for index, symbol in family.slots] for point in anchored])
        programs = np.tile(program, (len(points), 1, 1))
        programs[:, places, VALUE] = table[:, slots]
        fitted, errors = fit(list(programs), self.rows, iterations, tolerance)
        self._work += _NODE_ROW_WORK * iterations * len(points) * len(program) * len(self.rows.y)
        for best in np.argsort(errors):
            table[best, slots] = fitted[best][places, VALUE]
            values = self._rescaled(family, family.values_of(table[best].tolist()), anchors, -1)
            if errors[best] < math.inf and (stated := self._as_stated(family, values)):
                yield Fitted(family, stated, family.tree(stated), float(errors[best]))

    def _anchors(self, family: Family, values: Values) -> dict[int, float]:
        """For each part that needs one, the value of x where it weighs most.

        In A*x**n, a small change of n moves A by decades unless x is near 1, and a descent crawls along
        that valley. As A*x**n/anchor**n, the amplitude is the curve's value at the anchor, and stays put.
        """
        anchors = {}
        if all(part.curve.linear[0] in part.free for part in family.parts if part.role is Role.TERM):
            for index, part in enumerate(family.parts):
                if len(part.curve.linear) == 1 and _needs_anchor(part):
                    sizes = np.abs(self._unit_shape(part, values[index]) * self.weights)
                    x = self.axis(part.operand).x
                    anchors[index] = float(x[np.nan_to_num(sizes).argmax()])
        return anchors

    def _rescaled(self, family: Family, values: Values, anchors: dict[int, float], power: int) -> Values:
        """With the amplitudes taken at the anchors; or back again, if `power` is -1."""
        rescaled = [dict(numbers) for numbers in values]
        for anchored, at in anchors.items():
            part = family.parts[anchored]
            scale = float(np.float64(self._unit_shape(part, values[anchored], at)) ** power)
            for index, symbol in family.slots:
                other = family.parts[index]
                is_scaled = index == anchored or (part.role is Role.FACTOR and other.role is Role.TERM)
                if is_scaled and symbol in other.curve.linear:
                    rescaled[index][symbol] *= scale
        return tuple(rescaled)

    def _unit_shape(self, part: Part, values: Mapping[str, float], at: float | None = None) -> Floats:
        return self.shape(part, {**values, **part.fixed, part.curve.linear[0]: 1.0}, at)

    def _as_stated(self, family: Family, values: Values) -> Values | None:
        """The same curve with its signs and phases as usual; None if a constant is out of its range."""
        stated = tuple(
            _conventional(part, numbers) for part, numbers in zip(family.parts, values, strict=True)
        )
        for index, symbol in family.slots:
            part = family.parts[index]
            axis, kind, value = self.axis(part.operand), part.curve.kinds[symbol], stated[index][symbol]
            if not axis.is_plausible(kind, value):
                return None
            if part.role is Role.OUTER and abs(value) > _HIGHEST * np.abs(self.y).max():
                return None
            if kind is Kind.CENTRE and stated[index].get("A", 0) * stated[index].get("H", 0) < 0:
                return None  # a peak's two parts point the same way
            is_summed = sum(other.operand == part.operand for other in family.parts) > 1
            if kind is Kind.PERIOD and is_summed and value > axis.span:  # it would only bend the trend
                return None
        return stated


def _needs_anchor(part: Part) -> bool:
    kinds = {part.curve.kinds[symbol] for symbol in part.free}
    return bool(kinds & _STEEP) and not kinds & {Kind.PERIOD, Kind.PLACE, Kind.CENTRE}


def _conventional(part: Part, values: Mapping[str, float]) -> dict[str, float]:
    stated = dict(values)
    for symbol in {"sigma", "gamma", "s"} & stated.keys():  # they are only ever squared
        stated[symbol] = abs(stated[symbol])
    for amplitude, phase in (("A", "phi"), ("H", "psi")):
        if phase in stated:
            if stated.get(amplitude, 1) < 0:
                stated[amplitude], stated[phase] = -stated[amplitude], stated[phase] + math.pi
            stated[phase] = math.remainder(stated[phase], math.tau)
    if "axis" in stated:  # of a squared cosine, whose troughs are a quarter turn from its peaks
        if (height := stated.get("A", 1)) < 0:
            stated |= {"y0": stated["y0"] + height, "A": -height, "axis": stated["axis"] + math.pi / 2}
        stated["axis"] = math.remainder(stated["axis"], math.pi)
    if stated.get("ke", 0) > stated.get("ka", 0) and "A" in stated:
        stated["A"], stated["ka"], stated["ke"] = -stated["A"], stated["ke"], stated["ka"]
    return stated
