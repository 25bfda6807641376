"""A system of differential equations as one tree.

A system's arguments are its rates, one for each state. A rate's arguments are its terms, and a term is a
coefficient times a shape. Constants that share a label are one, even in different rates.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from lawsmith.expressions.simplify import multiplied_out, simplify
from lawsmith.expressions.terms import OutOfRange
from lawsmith.expressions.tree import (
    Node,
    call,
    chain,
    const,
    postorder,
    power,
    skeleton,
    transform,
)
from lawsmith.model.space import Space


def rate_of(terms: Iterable[Sequence[Node]]) -> Node:
    """From coefficients and shapes."""
    return Node(
        "rate", tuple(sorted((call("mul", *term) for term in terms), key=lambda t: skeleton(t.args[1])))
    )


def system_of(rates: Iterable[Node]) -> Node:
    """With its labels in a standard order, and none on a constant that stands only once."""
    system = Node("system", tuple(rates))
    uses = Counter(node.label for node in postorder(system) if node.label)
    if not uses:
        return system
    labels = {label: place for place, label in enumerate((k for k in uses if uses[k] > 1), 1)}
    return transform(
        system, lambda node: node._replace(label=labels.get(node.label, 0)) if node.label else node
    )


def with_rate(system: Node, state: int, rate: Node) -> Node:
    return system_of([*system.args[:state], rate, *system.args[state + 1 :]])


def shapes_of(rate: Node) -> list[Node]:
    return [term.args[1] for term in rate.args]


def tree_of(rate: Node) -> Node:
    """The rate as an ordinary formula."""
    return chain("add", rate.args)


def untied(tree: Node) -> Node:
    return transform(tree, lambda node: const(node.value) if node.op == "const" else node)


def thawed(tree: Node) -> Node:
    """With no ties, and every exact number a free constant, except exponents."""

    def thaw(node: Node) -> Node:
        if node.op == "pow":
            return node
        return node._replace(args=tuple(const(arg.value) if arg.op == "num" else arg for arg in node.args))

    return transform(untied(tree), thaw)


def split(tree: Node, space: Space) -> Node:
    """Any formula as a rate, multiplied out, with a free coefficient for each term."""
    algebra = space.algebra
    try:
        terms = multiplied_out(algebra.terms(untied(tree)), algebra)
        return rate_of((const(number), algebra.tree({factors: 1.0})) for factors, number in terms.items())
    except OutOfRange:
        return rate_of([])


def written(rate: Node, space: Space) -> Node:
    """The rate as it is shown."""
    return simplify(untied(tree_of(rate)), space.algebra)


def form_of(system: Node) -> tuple[tuple[Node, ...], ...]:
    """Equal for systems that differ only in which of their constants are exact, or tied."""
    return tuple(tuple(sorted(_price_free(shape) for shape in shapes_of(rate))) for rate in system.args)


@lru_cache(maxsize=4096)
def _price_free(shape: Node) -> Node:
    def unsigned(node: Node) -> Node:
        return node.args[0] if node.op == "neg" else node._replace(op="add") if node.op == "sub" else node

    def as_usual(node: Node) -> Node:  # an exponent that has become exact, as in x**(1/2) for sqrt(x)
        return (
            power(node.args[0], node.args[1].value) if node.op == "pow" and node.args[1].op == "num" else node
        )

    return transform(skeleton(thawed(transform(shape, as_usual))), unsigned)
