"""Read and check the formulas that a user gives: guesses, and a template."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.errors import LawsmithError
from lawsmith.expressions.parse import Unknowns, parse
from lawsmith.expressions.text import Text
from lawsmith.expressions.tree import Node, constants, postorder, size, transform, var
from lawsmith.expressions.values import values
from lawsmith.results.frame import Frame
from lawsmith.search.space import Space


class Template(NamedTuple):
    """An argument such as x/L becomes a column of its own while the search runs."""

    tree: Node
    labels: list[str]  # the names of its constants
    holes: list[list[int]]  # the columns that each unknown function takes
    derived: list[Node]  # the columns past the frame's

    def columns(self, X: Floats) -> Floats:
        if not self.derived:
            return X
        return np.vstack([X, *(values(tree, X, X.shape[1]) for tree in self.derived)])


def read_guess(text: str, frame: Frame, space: Space, named: bool = False) -> Node:
    """A name that is no column is a free constant, unless it is a slip for one."""
    unknowns = Unknowns()
    tree = _parse(text, frame, space, unknowns, "guess")
    if unknowns.functions:
        parse(
            text, [*frame.names, *unknowns.constants], space.language.signatures
        )  # raises, naming the function
    return tree if named else unnamed(tree)


def unnamed(tree: Node, keep_ties: bool = False) -> Node:
    """Outside a template, constants have no names, so that they can merge and snap."""
    uses = Counter(node.label for node in postorder(tree))
    return transform(tree, lambda n: n if keep_ties and uses[n.label] > 1 else n._replace(label=0))


def read_template(text: str, frame: Frame, space: Space) -> tuple[Template, Space]:
    """The template, and the space widened to hold it."""
    unknowns = Unknowns()
    tree = _parse(text, frame, space, unknowns, "template")
    holes, derived = list[list[int]](), list[Node]()
    for name, arguments in unknowns.functions:
        if sum(name == other for other, _ in unknowns.functions) > 1:
            raise LawsmithError(
                f"the template uses the unknown function {name} twice; give each its own name"
            )
        if not arguments or any(constants(argument) for argument in arguments):
            raise LawsmithError(
                f"the arguments of {name} in the template must be made of columns and numbers"
            )
        derived += [argument for argument in arguments if argument.op != "var"]
        holes.append(
            [int(a.value) if a.op == "var" else len(frame.names) + derived.index(a) for a in arguments]
        )
    known = None not in space.dimensions
    extra = [replace(space, target=None).assign(own).dimensions[-1] if known else None for own in derived]
    language = replace(widened(space, [tree]).language, max_size=space.language.max_size + size(tree))
    space = replace(space, dimensions=(*space.dimensions, *extra), language=language, has_template=True)
    return Template(tree, unknowns.constants, holes, derived), space


def widened(space: Space, trees: list[Node]) -> Space:
    """With the operators that these formulas use."""
    language = space.language
    used = [
        node.op for tree in trees for node in postorder(tree) if node.args and node.op not in language.usable
    ]
    return replace(
        space, language=replace(language, operators=tuple(dict.fromkeys([*language.operators, *used])))
    )


def in_columns(tree: Node, template: Template, count: int) -> Node:
    """The tree over the frame's `count` columns alone."""
    columns = [*map(var, range(count)), *template.derived]
    return transform(
        tree, lambda n: columns[int(n.value)] if n.op == "var" else n.args[0] if n.op == "hole" else n
    )


def _parse(text: str, frame: Frame, space: Space, unknowns: Unknowns, kind: str) -> Node:
    if not isinstance(text, str):
        raise LawsmithError(f"a {kind} is formula text, not {text!r}")
    left, equals, right = text.partition("=")
    body = right if equals and left.strip().strip("`") == frame.target else text
    tree = parse(body, frame.names, space.language.signatures, unknowns)
    if frame.target in unknowns.constants:
        raise LawsmithError(f"the {kind} {text!r} uses the target, {frame.target}")
    # What fills a hole is not known yet, so its unit is free.
    free = len(space.dimensions)
    outline = transform(tree, lambda node: var(free + node.label - 1) if node.op == "hole" else node)
    units = replace(space, dimensions=(*space.dimensions, *[None] * len(unknowns.functions))).assign(outline)
    nodes, names = postorder(outline), [*frame.names, *(name for name, _ in unknowns.functions)]
    for place, dimension, benign in units.references:
        if not (benign and space.unit_constants):
            part = Text(
                names, lambda leaf: unknowns.constants[leaf.label - 1] if leaf.label else f"{leaf.value:g}"
            )
            raise LawsmithError(
                f"the {kind} {text!r} is wrong in its units: {part(nodes[place])} is off by {dimension}"
            )
    if units.carriers and not space.unit_constants:
        raise LawsmithError(
            f"the {kind} {text!r} needs a constant with a unit, but constants are dimensionless"
        )
    return tree
