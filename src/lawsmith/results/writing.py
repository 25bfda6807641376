"""A formula as people write it: over the user's columns, and in its family's form if it has one."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.catalogue.family import PRODUCT_OF_POWERS, Family
from lawsmith.catalogue.fitting import Trial
from lawsmith.catalogue.recognition import Matcher, recognise
from lawsmith.dimensions.convert import Conversion
from lawsmith.dimensions.vocabulary import LOGARITHMS
from lawsmith.expressions.cases import JOINED, cases_of, with_pieces
from lawsmith.expressions.language import Language
from lawsmith.expressions.numbers import closed_form
from lawsmith.expressions.simplify import simplify
from lawsmith.expressions.terms import Algebra
from lawsmith.expressions.tree import (
    Node,
    call,
    const,
    constants,
    num,
    postorder,
    substitute,
    transform,
    var,
    variables,
    with_constants,
    without_labels,
)
from lawsmith.expressions.values import values
from lawsmith.model.breaks import rows_of_cases
from lawsmith.model.candidate import Candidate
from lawsmith.model.data import Data
from lawsmith.results.frame import Frame
from lawsmith.results.naming import Label, family_labels
from lawsmith.results.parts import with_known_parts
from lawsmith.results.rescaling import in_users_units, rescaled

_PRODUCT_OPS = {"var", "const", "num", "neg", "mul", "div", "square", "cube", "sqrt", "pow"}
_LOGARITHM_NAME = re.compile(r"(pH|pOH|pK[abw]?|C[tq]|mag|magnitude)\b|log_?10|lg[ _(]")
_ROUND_DIGITS = 9  # a number with so many is no rounder than one with more


class Writing(NamedTuple):
    tree: Node  # over the user's columns
    name: str | None = None
    labels: Mapping[int, Label] = {}  # of the constants that the catalogue names, by `Node.label`


def write(candidate: Candidate, data: Data, frame: Frame, may_rewrite: bool) -> Writing:
    """Unless `may_rewrite`, a formula of no family keeps its form."""
    writing = _in_its_family(candidate, data, frame, may_rewrite)
    has_usual_operators = set(Language.of().operators) <= set(data.space.language.operators)
    if (may_rewrite or candidate.family) and has_usual_operators and _is_decimal_logarithm(frame):
        return writing._replace(tree=_in_base_ten(writing.tree))
    return writing


def _is_decimal_logarithm(frame: Frame) -> bool:
    """Whether the target is one, by its unit or its name."""
    unit = str(frame.target_unit or "")
    return (unit in LOGARITHMS and unit != "Np") or bool(_LOGARITHM_NAME.match(frame.target or ""))


def _in_base_ten(tree: Node) -> Node:
    """Each logarithm that has a fitted factor of its own, so that 20 dB a decade reads as 20."""
    nodes = postorder(tree)

    def changed(node: Node) -> Node:
        match node:
            case Node("mul", (Node("const") as factor, Node("log", inside))) if nodes.count(factor) == 1:
                value, logarithm = factor.value * math.log(10), Node("log10", inside)
                if math.isclose(abs(value), 1, rel_tol=1e-12):
                    return logarithm if value > 0 else call("neg", logarithm)
                return call("mul", const(value, factor.label), logarithm)
        return node

    return transform(tree, changed)


def _in_its_family(candidate: Candidate, data: Data, frame: Frame, may_rewrite: bool) -> Writing:
    space, tree, family = data.space, candidate.tree, candidate.family
    if tree.op == "where":
        return _in_cases(candidate, data, frame, may_rewrite)
    conversions = [frame.conversions[column] for column in [*variables(tree), -1]]
    is_converted = any(conversion != Conversion() for conversion in conversions)
    if family and family.is_monomial and len(family.slots) == 1 and len(family.columns) > 1:
        # Exact powers read best as algebra groups them: sqrt(a**3/M).
        plain = frame.outward(simplify(without_labels(tree), space.algebra), space.algebra)
        return Writing(plain, family.name)
    if family and not is_converted:
        return Writing(_with_divisors(tree, family), family.name, family_labels(family))
    plain = frame.outward(without_labels(tree) if family else tree, space.algebra)
    if not family and not may_rewrite:
        return Writing(plain)
    X = in_users_units(data.X, frame) if is_converted else data.X
    if family:
        found = Trial(family, family.values_in(tree))
        if not np.isfinite(values(plain, X, data.count)).all():  # as when exp(n*log(x) + c) is split in two
            plain = frame.outward(without_labels(tree), None)
    elif fitted := recognise(tree, data.X):
        found = Trial(fitted.family, fitted.values)
    else:
        return _in_no_family(plain, X, data, bool(candidate.exactness))
    name = found.family.name
    frees_numbers = len(found.family.slots) != len(constants(tree))
    may_free = candidate.exactness and found.family.has_inner_constants
    if (frees_numbers and not may_free) or not found.family.slots:
        return Writing(plain, name)
    if is_converted:
        if not (converted := Matcher(plain, X).first_match(rescaled(found, X, frame))):
            return Writing(plain, name)
        found = Trial(converted.family, converted.values)
    written = found.family.tree(found.values)
    is_worse = candidate.exactness and not _reads_as_well(found, plain)
    if not family and (is_worse or not space.language.allows(written)):
        return Writing(plain, name)
    return Writing(_with_divisors(written, found.family), name, family_labels(found.family))


def _in_no_family(tree: Node, X: Floats, data: Data, is_exact: bool) -> Writing:
    algebra = Algebra(exact_powers=data.space.algebra.exact_powers)
    if {node.op for node in postorder(tree)} <= _PRODUCT_OPS and len(variables(tree)) > 1:
        is_monomial = not any(node.op == "pow" and variables(node.args[1]) for node in postorder(tree))
        return Writing(tree, PRODUCT_OF_POWERS if is_monomial else None)
    written, labels = (tree, {}) if is_exact else with_known_parts(tree, X, algebra)
    is_sound = len(constants(written)) == len(constants(tree)) and data.space.language.allows(written)
    return Writing(written, None, labels) if is_sound else Writing(tree)


def _in_cases(candidate: Candidate, data: Data, frame: Frame, may_rewrite: bool) -> Writing:
    """Each piece is written by itself, from its own rows. The labels of its constants follow those before."""
    (tests, pieces), written, labels = cases_of(candidate.tree), [], dict[int, Label | None]()
    if len(constants(candidate.tree)) < sum(len(constants(part)) for part in pieces) + len(tests):
        return Writing(frame.outward(candidate.tree, data.space.algebra))  # the pieces share a constant
    for piece, rows in zip(pieces, map(data.take, rows_of_cases(data, candidate.tree)), strict=True):
        part = _in_its_family(candidate._replace(tree=piece), rows, frame, may_rewrite and rows.count > 0)
        leaves, first = constants(part.tree), len(labels)
        labels |= {first + n: part.labels.get(leaf.label) for n, leaf in enumerate(leaves, 1)}
        written.append(
            with_constants(part.tree, (const(x.value, first + n) for n, x in enumerate(leaves, 1)))
        )
    for place, test in enumerate(tests):
        along, at = _in_users_terms(test.args[0], test.args[1], frame, data.space.algebra)
        if at.op == "const":
            column = int(along.value) if along.op == "var" else None
            meaning = "break, where the cases join" if test.label == JOINED else "break, with a jump"
            at = const(at.value, len(labels) + 1)
            labels[at.label] = Label("x_c", meaning, column)
        tests[place] = test._replace(args=(along, at, *test.args[2:]))
    return Writing(with_pieces(tests, written), None, {n: label for n, label in labels.items() if label})


def _in_users_terms(along: Node, at: Node, frame: Frame, algebra: Algebra) -> tuple[Node, Node]:
    """A break along one column is in that column's unit. A group keeps its value, which has no unit."""
    if along.op == "var" and at.op in ("const", "num"):
        factor, offset = frame.conversions[int(along.value)]
        return along, at._replace(value=(at.value - offset) / factor)
    columns = [
        call("add", call("mul", num(conversion.factor), var(i)), num(conversion.offset))
        for i, conversion in enumerate(frame.conversions[:-1])
    ]
    return simplify(substitute(along, columns), algebra), simplify(substitute(at, columns), algebra)


def _with_divisors(tree: Node, family: Family) -> Node:
    """In a product over columns, people write a/c**1.8 and not a*c**(-1.8)."""

    def divided(node: Node) -> Node:
        if node.op == "mul" and node.args[1].op == "pow":
            base, exponent = node.args[1].args
            if exponent.op == "const" and exponent.value < 0:
                return call("div", node.args[0], call("pow", base, exponent._replace(value=-exponent.value)))
        return node

    return transform(tree, divided) if family.is_monomial and len(family.parts) > 1 else tree


def _reads_as_well(found: Trial, plain: Node) -> bool:
    """An exact law reads best with the round numbers that it was made from, and with no factor of 1."""
    new = [abs(found.values[index][symbol]) for index, symbol in found.family.slots]
    new += [abs(part.origin) for part in found.family.parts if part.origin]
    exact = [leaf for leaf in postorder(plain) if leaf.op == "num" and abs(leaf.value) != 1]
    old = [abs(leaf.value) for leaf in constants(plain)] + [abs(leaf.value) for leaf in exact]
    allowance = sum(min(_digits(value), 2) if closed_form(value) else _digits(value) for value in old)
    return sum(map(_digits, new)) <= allowance and not any(math.isclose(value, 1) for value in new)


def _digits(value: float) -> int:
    mantissa = f"{value:.{_ROUND_DIGITS - 1}e}".partition("e")[0]
    return len(mantissa.replace(".", "").rstrip("0"))
