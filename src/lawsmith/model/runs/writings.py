"""Other writings of a form. a·x + b and a·(x + c) are one curve, but not one claim about what runs share."""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.cases import cases_of, with_pieces
from lawsmith.expressions.tree import (
    ONE,
    Node,
    call,
    const,
    postorder,
    powers_of,
    rewrites,
    transform,
    var,
    variables,
    without_labels,
)

_SLIGHT = 1e-3  # of a column's range: where a new shift starts


def rescalings(tree: Node) -> Iterator[Node]:
    """With the factor of one term taken out of its sum, or with a sum's factor taken in."""
    for factored in map(with_merged_factors, rewrites(tree, _factored_out)):
        yield factored
        yield from rewrites(factored, _about_its_zero)
    yield from map(with_merged_factors, rewrites(tree, _taken_in))


def shifts(tree: Node, X: Floats) -> Iterator[Node]:
    """With a zero of its own for one column, as when the runs' clocks were not started alike."""
    label = next(n for n in count(1) if all(node.label != n for node in postorder(tree)))
    for column in variables(tree):
        uses = postorder(tree).count(var(column))
        shifted = call("sub", var(column), const(-_SLIGHT * np.ptp(X[column]), label * (uses > 1)))
        yield _replaced(tree, var(column), shifted)


def _replaced(tree: Node, old: Node, new: Node) -> Node:
    return transform(tree, lambda node: new if node == old else node)


def with_merged_factors(tree: Node) -> Node:
    """A product that has a fitted factor has no other number."""

    def merged(node: Node) -> Node:
        if node.op in ("mul", "div"):
            value, rest, fitted = _split(node)
            if fitted and sum(not part.args for part in _factors(node) if part.op != "var") > 1:
                return _scaled(value, rest)
        return node

    return transform(tree, merged)


def _factors(node: Node) -> list[Node]:
    if powers := _powers(node):
        return [part for arg in node.args[: len(powers)] for part in _factors(arg)]
    return [node]


def _powers(node: Node) -> tuple[float, ...]:
    """As `powers_of`, but an exponent may be fitted."""
    return (node.args[1].value,) if node.op == "pow" and node.args[1].op == "const" else powers_of(node)


def _split(node: Node) -> tuple[float, Node, bool]:
    """A product's numbers as one, the rest of it, and whether any of those numbers is fitted."""
    if node.op in ("const", "num") and not node.label and node.value:
        return node.value, ONE, node.op == "const"
    if node.op == "neg":
        value, rest, fitted = _split(node.args[0])
        return -value, rest, fitted
    if node.op in ("mul", "div"):
        (a, left, first), (b, right, second) = map(_split, node.args)
        rest = left if right == ONE else _times(left, right) if node.op == "mul" else call("div", left, right)
        return a * b if node.op == "mul" else a / b, rest, first or second
    if powers := _powers(node):
        value, rest, fitted = _split(node.args[0])
        if value > 0 and abs(powers[0] * math.log10(value)) < 100:
            raised = ONE if rest == ONE else node._replace(args=(rest, *node.args[1:]))
            return value ** powers[0], raised, fitted
    return 1.0, node, False


def _times(left: Node, right: Node) -> Node:
    if left == ONE or right == ONE:
        return right if left == ONE else left
    if right.op == "div":
        return call("div", _times(left, right.args[0]), right.args[1])
    return call("mul", left, right)


def _scaled(value: float, rest: Node) -> Node:
    return _times(const(value), rest)


def terms_of(node: Node, sign: float = 1.0) -> list[tuple[float, Node, bool]]:
    """Each term's factor, the rest of it, and whether the factor is fitted."""
    if node.op in ("add", "sub"):
        return terms_of(node.args[0], sign) + terms_of(node.args[1], sign if node.op == "add" else -sign)
    value, rest, fitted = _split(node)
    return [(sign * value, rest, fitted)]


def _sum(terms: list[tuple[float, Node]], unit: int | None = None) -> Node:
    """The term at `unit` has the factor 1, and the others get fitted ones."""
    ordered = sorted(enumerate(terms), key=lambda entry: entry[1][0] < 0)
    total = None
    for place, (value, rest) in ordered:
        term = rest if place == unit else _scaled(abs(value) if total else value, rest)
        total = call("add" if value > 0 else "sub", total, term) if total else term
    assert total
    return total


def _factored_out(node: Node) -> Iterator[Node]:
    if node.op in ("add", "sub"):
        terms = terms_of(node)
        for unit, (factor, _, fitted) in enumerate(terms):
            if fitted:
                scaled = [(value / factor, rest) for value, rest, _ in terms]
                yield call("mul", const(factor), _sum(scaled, unit))


def _about_its_zero(node: Node) -> Iterator[Node]:
    """1 − c·exp(k·x) as 1 − exp(k·(x − x0)), for runs that all start to rise at one place."""
    if node.op == "sub" and node.args[0] == ONE:
        factor, rest, is_fitted = _split(node.args[1])
        if is_fitted and factor > 0 and rest.op == "exp":
            rate, column, _ = _split(rest.args[0])
            if column.op == "var":
                change = _scaled(abs(rate), call("sub", column, const(-math.log(factor) / rate)))
                yield call("sub", ONE, call("exp", change if rate > 0 else call("neg", change)))


def _taken_in(node: Node) -> Iterator[Node]:
    if node.op not in ("mul", "div"):
        return
    factor, rest, is_fitted = _split(node)
    for total, exponent in _sums_in(rest):
        can_absorb = is_fitted or (factor != 1 and all(fitted for *_, fitted in terms_of(total)))
        if can_absorb and (factor > 0 or abs(exponent) == 1):
            inner = factor ** (1 / exponent)
            yield _replaced(rest, total, _sum([(inner * value, part) for value, part, _ in terms_of(total)]))


def _sums_in(node: Node, exponent: float = 1.0) -> Iterator[tuple[Node, float]]:
    """The factors of a product that are sums, with their powers."""
    if node.op in ("add", "sub"):
        yield node, exponent
    elif node.args:
        for arg, power in zip(node.args, powers_of(node), strict=False):
            yield from _sums_in(arg, exponent * power)


def with_free_factor(tree: Node) -> Node:
    """Times a fitted factor, unless it or one of its terms has one."""
    if tree.op == "where":
        tests, pieces = cases_of(tree)
        return with_pieces(tests, list(map(with_free_factor, pieces)))
    return tree if _has_factor(tree) else _scaled(*_split(tree)[:2])


def _has_factor(tree: Node) -> bool:
    return any(fitted for *_, fitted in terms_of(without_labels(tree)))
