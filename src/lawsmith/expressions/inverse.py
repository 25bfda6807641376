"""Solve a formula for a leaf that stands in it once, by undoing each operation around it."""

from collections.abc import Iterator

from lawsmith.expressions.tree import Node, call, num, postorder, power, powers_of


def solved(tree: Node, leaf: Node, wanted: Node) -> Node | None:
    """What the leaf must be for the tree to equal `wanted`; None unless each step can be undone."""
    while tree != leaf:
        holders = [place for place, arg in enumerate(tree.args) if leaf in postorder(arg)]
        undone = next(_undone(tree, holders[0], wanted), None) if len(holders) == 1 else None
        if undone is None:
            return None
        tree, wanted = tree.args[holders[0]], undone
    return wanted


def _undone(node: Node, place: int, wanted: Node) -> Iterator[Node]:
    other = node.args[-1 - place]
    if node.op in ("add", "mul"):
        yield call("sub" if node.op == "add" else "div", wanted, other)
    elif node.op in ("sub", "div"):
        yield (
            call(node.op, other, wanted)
            if place
            else call("add" if node.op == "sub" else "mul", wanted, other)
        )
    elif node.op in ("neg", "log"):
        yield call("neg" if node.op == "neg" else "exp", wanted)
    elif node.op == "log10":
        yield call("pow", num(10), wanted)
    elif not place and any(powers := powers_of(node)):
        yield power(wanted, 1 / powers[0])
