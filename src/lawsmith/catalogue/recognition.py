"""Which family a formula belongs to, however it is written.

The test is numerical: a family must reproduce the formula's values to the precision of arithmetic.
"""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.catalogue.curves import CURVES, Curve, Kind, Use
from lawsmith.catalogue.family import OFFSET_TERM, Family, Part
from lawsmith.catalogue.fitting import Fitted, Fitter, Trial
from lawsmith.expressions.language import expand
from lawsmith.expressions.numbers import closed_form
from lawsmith.expressions.tree import Node, constants, postorder, powers_of, var, variables
from lawsmith.expressions.values import values

_POINTS = 96
_SAME = 1e-10  # the relative error within which two formulas are one
_NEGLIGIBLE = 1e-8  # of the values: a term so small is absent
_CLASSES = {"tanh": "exp", "cos": "sin", "log10": "log"}  # of functions that can be written as each other


class Matcher(Fitter):
    """Fits families to a formula's values, at and between the rows."""

    def __init__(self, tree: Node, X: Floats) -> None:
        used, rng = X[variables(tree)], np.random.default_rng(0)
        first, second = X[:, rng.integers(X.shape[1], size=(2, _POINTS))].transpose(1, 0, 2)
        ends = X[:, [*used.argmin(axis=1), *used.argmax(axis=1)]]
        X = np.hstack([ends, first + rng.random(_POINTS) * (second - first)])
        y = values(tree, X, X.shape[1])
        X, y = X[:, np.isfinite(y)], y[np.isfinite(y)]
        typical = np.median(np.abs(y)) or np.abs(y).mean()  # a few huge values must not hide a term
        super().__init__(X, y, 1 / (np.abs(y) + typical))

    def first_match(self, trials: Iterable[Trial]) -> Fitted | None:
        for trial in trials:
            for fitted in self.fit([trial], 300, 1e-4):
                if fitted.error < _SAME**2 * len(self.y) and self._needs_every_term(fitted):
                    return fitted
        return None

    def _needs_every_term(self, fitted: Fitted) -> bool:
        sizes = [] if fitted.family.outer else self.term_sizes(fitted.family, fitted.values)
        return min(sizes, default=1.0) > _NEGLIGIBLE


def recognise(tree: Node, X: Floats) -> Fitted | None:
    """The smallest family that holds a formula in one column, with the values that give the formula.

    X is the rows, as (columns, rows). The formula's exact numbers may be constants of the family.
    """
    columns = variables(tree)
    if len(columns) != 1 or not np.ptp(X[columns[0]]):
        return None
    count, tree = len(constants(tree)), expand(tree)
    nodes = postorder(tree)
    numbers = sum(node.op in ("const", "num", "square", "sqrt", "cube") for node in nodes)
    counts, wanted = range(max(count, 1), max(numbers, 1) + 2), _ingredients(tree)
    forms = [
        (has_offset, curves)
        for slots, ingredients, has_offset, curves in _forms()
        if slots in counts and wanted in ingredients
    ]
    if not forms:
        return None
    matcher = Matcher(tree, X)
    fitted = matcher.first_match(_trials(forms, var(columns[0]), matcher))
    return fitted and _with_exact_numbers(fitted, count)


def _trials(forms: list[tuple[bool, tuple[Curve, ...]]], column: Node, matcher: Matcher) -> Iterator[Trial]:
    axis = matcher.axis(column)
    for has_offset, curves in forms:
        if axis.admits(curves[0]):
            parts = [Part(curve, column, origin=axis.origin_for(curve)) for curve in curves]
            family = Family((*[OFFSET_TERM] * has_offset, *parts))
            yield Trial(family, ({},) * len(family.parts))


def _with_exact_numbers(fitted: Fitted, count: int) -> Fitted:
    """Exponents, then amplitudes of 1, are made exact until it has as few constants as the formula."""
    family = fitted.family
    for kinds in ((Kind.EXPONENT, Kind.SHAPE), (Kind.LINEAR,)):
        for index, symbol in fitted.family.slots:
            part, value = family.parts[index], fitted.values[index][symbol]
            exact = round(12 * value) / 12
            is_simple = closed_form(exact) if Kind.SHAPE in kinds else exact == 1 and symbol != "y0"
            is_exact = is_simple and part.curve.kinds[symbol] in kinds and abs(value - exact) < _NEGLIGIBLE
            if is_exact and len(family.slots) > count:
                family = family.with_part(index, part.with_exact(symbol, exact))
    return fitted._replace(family=family)


@cache
def _forms() -> list[tuple[int, set[frozenset[str]], bool, tuple[Curve, ...]]]:
    """Each with its number of constants and the ingredients that it may show; the smallest come first."""
    forms = []
    for curve in sorted(CURVES, key=lambda curve: curve.bits):
        shown = {_ingredients(curve.tree)}
        if Kind.EXPONENT in curve.kinds.values() or "h" in curve.kinds:  # it may be whole, or negative
            bare = _ingredients(curve.tree) - {"pow"}
            shown |= {bare, bare | {"div"}, bare | {"div", "pow"}}
        is_summed = Use.TWICE in curve.use and Kind.RATE in curve.kinds.values()
        for curves in [(curve,), *[(curve, curve)] * is_summed]:
            for has_offset in (False, True)[: 1 + (Use.OFFSET in curve.use)]:
                forms.append((len(curves) * len(curve.symbols) + has_offset, shown, has_offset, curves))
    return sorted(forms, key=lambda form: form[0])


def _ingredients(tree: Node) -> frozenset[str]:
    """The kinds of function that act on the column. Few families share them, so few need be fitted."""
    found = set()
    for node in postorder(tree):
        if node.op in ("add", "sub", "mul", "neg", "square", "cube") or not variables(node) or not node.args:
            continue
        if node.op == "div":
            found |= {"div"} if variables(node.args[1]) else set()
        elif node.op in ("pow", "sqrt"):
            (exponent,) = powers_of(node) or (0.5,)
            found.add("exp" if variables(node.args[-1]) and node.op == "pow" else "pow" * bool(exponent % 1))
            found |= {"div"} if exponent < 0 else set()
        else:
            found |= {_CLASSES.get(node.op, node.op), "div" * (node.op == "tanh")}
    return frozenset(found - {""})
