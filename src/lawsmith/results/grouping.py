"""From a formula to its correlation: the basis that makes it shortest, with its constants' errors."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.dimensions.convert import counting_cycles
from lawsmith.dimensions.numbers import Group
from lawsmith.dimensions.system import column_units
from lawsmith.dimensions.units import parse_unit
from lawsmith.expressions.language import Language
from lawsmith.expressions.numbers import tidied
from lawsmith.expressions.simplify import simplify
from lawsmith.expressions.tree import (
    Node,
    call,
    const,
    constants,
    num,
    postorder,
    skeleton,
    substitute,
    var,
    variables,
    with_constants,
)
from lawsmith.model.basis import Basis, definition_of, rewritten, shortest_basis
from lawsmith.model.space import Space
from lawsmith.results.correlation import Correlation, Number
from lawsmith.results.equation import EXACT
from lawsmith.results.frame import Frame

if TYPE_CHECKING:
    from lawsmith.results.formula import Formula

_STEP = 1e-7  # of a constant, for the slopes that carry errors over


def correlation_of(formula: Formula) -> Correlation | None:
    """None unless the formula is sound with dimensionless constants, and some column has a dimension."""
    names, texts = (*formula.names, formula.target), {**formula.units, **formula.known_units}
    if not formula.positive or any(name not in texts for name in names):
        return None
    *units, target = column_units(names, {name: texts[name] for name in names})
    frame = Frame(formula.names, tuple(units), formula.target, target)
    positive = frozenset(index for index, name in enumerate(formula.names) if name in formula.positive)
    space = Space(
        frame.dimensions,
        target and target.dimension,
        Language.of(None, 1, None),
        False,
        positive,
        names=names,
    )
    if not space.groups.exist or any(node.op == "where" for node in postorder(formula.tree)):
        return None
    if space.groups.named:  # their definitions count turns, as a stirrer's power number does
        frame = replace(
            frame, units=tuple(unit and unit._replace(factor=counting_cycles(unit)) for unit in units)
        )

    def inward(fitted: Iterable[float]) -> Node:
        return simplify(frame.inward(with_constants(formula.tree, map(const, fitted))), space.algebra)

    fitted = [leaf.value for leaf in constants(formula.tree)]
    tree = inward(fitted)
    if not space.assign(tree).is_pure or not any(space.dimensions[i] for i in variables(tree)):
        return None
    if not (basis := shortest_basis(tree, space)) or not (written := rewritten(tree, basis, space)):
        return None
    covariance = _carried_covariance(formula, lambda moved: rewritten(inward(moved), basis, space), written)
    return _described(formula, frame, space, basis, written, covariance)


def _carried_covariance(formula: Formula, rewrite: Callable[[Floats], Node | None], written: Node) -> Floats:
    """Of the correlation's constants, from that of the formula's."""
    fitted = np.array([leaf.value for leaf in constants(formula.tree)])
    errors = np.array([each.error for each in formula.constants[: len(fitted)]])
    slopes = np.zeros((len(constants(written)), len(fitted)))
    for place, step in enumerate(_STEP * fitted):
        moved = rewrite(fitted + step * np.eye(len(fitted))[place])
        if step and moved and skeleton(moved) == skeleton(written):
            pairs = zip(constants(moved), constants(written), strict=True)
            slopes[:, place] = [(after.value - before.value) / step for after, before in pairs]
    return (slopes * errors) @ np.reshape(formula.correlations, (len(fitted),) * 2) @ (slopes * errors).T


def _described(
    formula: Formula, frame: Frame, space: Space, basis: Basis, tree: Node, covariance: Floats
) -> Correlation:
    used, names = variables(tree), space.names
    spare = (name for index in count(1) if (name := f"Π{index}") not in names)
    columns = Frame(names, (*frame.units, frame.target_unit), "", parse_unit("1"))
    numbers = []
    for group in (basis[index] for index in (-1, *used)):
        definition = _in_users_units(group, columns)
        name = names[int(definition.value)] if definition.op == "var" else group.name or next(spare)
        inputs = (*formula.names[: len(formula.names) - len(formula.known)], formula.target, *formula.known)
        definition = substitute(definition, [var(inputs.index(each)) for each in names])
        numbers.append(
            Number(
                definition,
                inputs,
                verdict=EXACT,
                known=formula.known,
                units=formula.units,
                readings=formula.readings,
                target=name,
                title=group.title,
            )
        )
    tree = substitute(tree, [var(used.index(i) if i in used else 0) for i in range(len(basis))])
    groups = tuple(number.target for number in numbers[1:])
    errors = np.sqrt(np.diag(covariance).clip(min=0))
    # With the other constants held still, as for the formula's own digits.
    with np.errstate(all="ignore"):
        scaled = np.nan_to_num(covariance / np.outer(errors, errors))
        lone = np.nan_to_num(errors / np.sqrt(np.diag(np.linalg.pinv(scaled, 1e-9)).clip(min=1)))
    taken = (*groups, *names)  # no constant may be called like a column either
    described, _ = Frame(taken, (None,) * len(taken), numbers[0].target).describe_numbers(
        tree, errors.tolist(), lone.tolist()
    )
    return Correlation(
        tree,
        groups,
        formula.loss,
        formula.verdict,
        described,
        target=numbers[0].target,
        numbers=tuple(numbers),
    )


def _in_users_units(group: Group, frame: Frame) -> Node:
    """With the conversions gathered in one factor, and the zero of a scale such as °C beside its column."""
    conversions = frame.conversions
    factor = tidied(group.factor * np.prod([conversions[column].factor ** e for column, e in group.powers]))
    columns = [
        call("add", var(column), num(tidied(each.offset / each.factor))) if each.offset else var(column)
        for column, each in enumerate(conversions)
    ]
    return substitute(definition_of(group._replace(factor=float(factor))), columns)
