"""Expression trees: immutable, hashable, ordered and picklable, as plain tuples are."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from lawsmith.expressions.operators import OPERATORS

MAX_DENOMINATOR = 12  # of an exact exponent that a quantity with a dimension may be raised to


class Node(NamedTuple):
    """`op` is a kind of leaf, a name in OPERATORS, or the defining text of a user's operator.

    The leaves are `var` (column number `value`), `const` (fitted) and `num` (exact). Constants
    that share a nonzero `label` are one parameter; a hole's label says which hole it is.
    """

    op: str
    args: tuple[Node, ...] = ()
    value: float = 0.0
    label: int = 0


def var(index: int) -> Node:
    return Node("var", (), int(index))


def const(value: float, label: int = 0) -> Node:
    return Node("const", (), float(value), label)


def num(value: float) -> Node:
    return Node("num", (), float(value))


def call(op: str, *args: Node) -> Node:
    return Node(op, args)


ONE = num(1)


def power(base: Node, exponent: float) -> Node:
    """`base` to an exact exponent, in the fewest nodes."""
    if exponent == 1:
        return base
    if exponent in (2, 0.5):
        return call("square" if exponent == 2 else "sqrt", base)
    return call("pow", base, num(exponent))


def chain(op: str, parts: Iterable[Node]) -> Node:
    """The sum or product of the parts."""
    result, *rest = list(parts) or [num(op == "mul")]
    for part in rest:
        result = Node(op, (result, part))
    return result


def monomial(exponents: Iterable[float]) -> Node:
    """The product of the columns, each to its exponent."""
    factors = [(var(index), float(exponent)) for index, exponent in enumerate(exponents) if exponent]
    above = chain("mul", (power(base, exponent) for base, exponent in factors if exponent > 0))
    below = [power(base, -exponent) for base, exponent in factors if exponent < 0]
    return call("div", above, chain("mul", below)) if below else above


def postorder(tree: Node) -> list[Node]:
    """Every node, arguments first. This is the order of a program, and of a formula's constants."""
    nodes, pending = [], [tree]
    while pending:
        node = pending.pop()
        nodes.append(node)
        pending += node.args
    nodes.reverse()
    return nodes


def size(tree: Node) -> int:
    return sum(node.op != "hole" for node in postorder(tree))


def variables(tree: Node) -> list[int]:
    return sorted({int(node.value) for node in postorder(tree) if node.op == "var"})


def constants(tree: Node) -> list[Node]:
    """The free parameters: one node for each, however often a labelled one occurs."""
    leaves = (node for node in postorder(tree) if node.op == "const")
    first: dict[int, Node] = {}
    for place, leaf in enumerate(leaves):
        first.setdefault(leaf.label or -1 - place, leaf)
    return list(first.values())


def transform(tree: Node, change: Callable[[Node], Node]) -> Node:
    """Apply `change` to each node in postorder, after its arguments have been changed."""
    if tree.args:
        tree = Node(tree.op, tuple([transform(arg, change) for arg in tree.args]), tree.value, tree.label)
    return change(tree)


def substitute(tree: Node, columns: Sequence[Node]) -> Node:
    """Put an expression in the place of each variable."""
    return transform(tree, lambda node: columns[int(node.value)] if node.op == "var" else node)


def with_constants(tree: Node, replacements: Iterable[Node]) -> Node:
    """Replace the parameters, in the order of `constants(tree)`."""
    supply, labelled = iter(replacements), dict[int, Node]()

    def replace(node: Node) -> Node:
        if node.op != "const":
            return node
        if not node.label or node.label not in labelled:
            labelled[node.label] = next(supply)
        return labelled[node.label]

    return transform(tree, replace)


def with_value(tree: Node, place: int, value: float) -> Node:
    """Of the parameter that has this place in `constants(tree)`."""
    leaves = constants(tree)
    leaves[place] = leaves[place]._replace(value=value)
    return with_constants(tree, leaves)


def skeleton(tree: Node) -> Node:
    """The tree with its constants' values forgotten: equal for two fits of one form."""
    return transform(tree, lambda node: const(0, node.label) if node.op == "const" else node)


def without_labels(tree: Node) -> Node:
    """A constant that stands twice keeps its label, which makes it one."""
    nodes = postorder(tree)
    return transform(tree, lambda n: const(n.value) if n.op == "const" and nodes.count(n) == 1 else n)


def rewrites(tree: Node, change: Callable[[Node], Iterable[Node]]) -> Iterator[Node]:
    """Every tree made by putting one of `change(node)` in the place of one node."""
    yield from change(tree)
    for place, arg in enumerate(tree.args):
        for changed in rewrites(arg, change):
            yield tree._replace(args=(*tree.args[:place], changed, *tree.args[place + 1 :]))


def powers_of(node: Node) -> tuple[float, ...]:
    """If the node is a product of exact powers of its leading arguments, those powers; else ()."""
    if node.op == "pow" and node.args[1].op == "num":
        exponent = node.args[1].value
        simple = any(abs(exponent * d - round(exponent * d)) < 1e-12 for d in range(1, MAX_DENOMINATOR + 1))
        return (exponent,) if simple else ()
    return OPERATORS[node.op].powers if node.op in OPERATORS else ()
