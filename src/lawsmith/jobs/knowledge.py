"""Read and check the formulas that a user gives: guesses, and a template."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.errors import LawsmithError, unknown
from lawsmith.expressions.inverse import solved
from lawsmith.expressions.parse import FUNCTIONS, Unknowns, parse
from lawsmith.expressions.text import Text
from lawsmith.expressions.tree import Node, constants, postorder, size, substitute, transform, var
from lawsmith.expressions.values import values
from lawsmith.model.space import Space
from lawsmith.results.frame import Frame, terms_of
from lawsmith.results.given import Given
from lawsmith.tables.names import split_header
from lawsmith.wording import quoted

_EQUALS = re.compile(r"(?<![<>=])=(?!=)")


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


def read_guess(text: str, frame: Frame, space: Space) -> Given:
    """A name that is no column is a free constant."""
    unknowns = Unknowns()
    tree = _parse(text, frame, space, unknowns, "guess")
    if unknowns.functions:
        raise unknown("function", unknowns.functions[0][0], [*FUNCTIONS, *space.language.signatures])
    return Given(tree, frame, unknowns.constants)


def unnamed(tree: Node, keep_ties: bool = False) -> Node:
    """Outside a template, constants have no names, so that they can merge and snap."""
    uses = Counter(node.label for node in postorder(tree))
    kept = {label for label, times in uses.items() if keep_ties and times > 1}
    kept |= {node.args[1].label for node in postorder(tree) if node.op == "where"}  # breaks never snap
    return transform(tree, lambda node: node if node.label in kept else node._replace(label=0))


def read_template(text: str, frame: Frame, space: Space) -> tuple[Template, Space]:
    """The template, and the space widened to hold it."""
    unknowns = Unknowns()
    tree = _parse(text, frame, space, unknowns, "template")
    _check_functions(unknowns)
    calls = [arguments for _, arguments in unknowns.functions]
    derived = list(
        dict.fromkeys(argument for arguments in calls for argument in arguments if argument.op != "var")
    )
    columns = [*map(var, range(len(frame.names))), *derived]
    holes = [[columns.index(argument) for argument in arguments] for arguments in calls]
    known = None not in space.dimensions
    extra = [
        replace(space, target=None).assign(argument).dimensions[-1] if known else None for argument in derived
    ]
    language = replace(widened(space, [tree]).language, max_size=space.language.max_size + size(tree))
    space = replace(space, dimensions=(*space.dimensions, *extra), language=language, has_template=True)
    return Template(tree, unknowns.constants, holes, derived), space


def _check_functions(unknowns: Unknowns) -> None:
    uses = Counter(name for name, _ in unknowns.functions)
    for name, arguments in unknowns.functions:
        if uses[name] > 1:
            raise LawsmithError(
                f"the template uses the unknown function {name} twice; give each its own name"
            )
        if not arguments or any(map(constants, arguments)):
            raise LawsmithError(
                f"the arguments of {name} in the template must be made of columns and numbers"
            )


def widened(space: Space, trees: list[Node]) -> Space:
    """With the operators that these formulas use."""
    language = space.language
    used = (node.op for tree in trees for node in postorder(tree) if node.args and node.op != "where")
    operators = dict.fromkeys([*language.operators, *(op for op in used if op not in language.usable)])
    return replace(space, language=replace(language, operators=tuple(operators)))


def in_columns(tree: Node, template: Template, count: int) -> Node:
    """The tree over the frame's `count` columns alone."""
    columns = [*map(var, range(count)), *template.derived]
    return substitute(transform(tree, lambda node: node.args[0] if node.op == "hole" else node), columns)


def _parse(text: str, frame: Frame, space: Space, unknowns: Unknowns, kind: str) -> Node:
    if not isinstance(text, str):
        raise LawsmithError(f"a {kind} is formula text, not {text!r}")
    targets = [frame.target] if frame.target else []
    left, *right = _EQUALS.split(text, maxsplit=1)
    tree = _parse_with_short_names(right[0] if right and targets else text, frame.names, space, unknowns)
    if right and targets and not meant(left.strip().strip("`"), targets):
        sides = _parse_with_short_names(left, (*frame.names, *targets), space, unknowns)
        if not (isolated := solved(sides, var(len(frame.names)), tree)):
            raise LawsmithError(
                f"the {kind} {text!r} cannot be solved for the target; write it as {targets[0]} = …"
            )
        tree = isolated
    if any(meant(name, targets) for name in unknowns.constants):
        raise LawsmithError(f"the {kind} {text!r} uses the target, {frame.target}")
    if fault := _fault_in_units(tree, frame, space, unknowns):
        raise LawsmithError(f"the {kind} {text!r} {fault}")
    return tree


def _parse_with_short_names(text: str, names: tuple[str, ...], space: Space, unknowns: Unknowns) -> Node:
    """`v` is the column `v (m/s)`, and not a constant to fit."""
    parse(text, names, space.language.signatures, strangers := Unknowns())
    aliases = {word: name for word in strangers.constants if (name := meant(word, names))}
    tree = parse(text, [*names, *aliases], space.language.signatures, unknowns)
    columns = [var(names.index(name)) for name in (*names, *aliases.values())]
    unknowns.functions[:] = [
        (function, tuple(substitute(argument, columns) for argument in arguments))
        for function, arguments in unknowns.functions
    ]
    return substitute(tree, columns)


def meant(word: str, names: Sequence[str]) -> str | None:
    """The name that differs from the word by at most a bracket."""
    found = [
        name for name in names if word in (name, split_header(name).stem) or name == split_header(word).stem
    ]
    if len(found) > 1:
        raise LawsmithError(
            f"{word!r} could be any of the columns {quoted(found)}; give the whole name in backticks"
        )
    return found[0] if found else None


def _is_absorbed(nodes: list[Node], place: int) -> bool:
    """Whether a constant makes up for this node's unit, as A does in 10**(A - B/T), and k in k**T."""
    node, following = nodes[place], nodes[min(place + 1, len(nodes) - 1)]
    if following.op == "pow" and following.args[0].op == "const":
        return True
    return node.op in ("exp", "pow") and any(term.op == "const" for term in terms_of(node.args[-1]))


def _fault_in_units(tree: Node, frame: Frame, space: Space, unknowns: Unknowns) -> str | None:
    # What fills a hole is not known yet, so its unit is free.
    free = len(space.dimensions)
    outline = transform(tree, lambda node: var(free + node.label - 1) if node.op == "hole" else node)
    units = replace(space, dimensions=(*space.dimensions, *[None] * len(unknowns.functions))).assign(outline)
    names = [*frame.names, *(name for name, _ in unknowns.functions)]
    as_typed = Text(
        names, lambda leaf: unknowns.constants[leaf.label - 1] if leaf.label else f"{leaf.value:g}"
    )
    for place, dimension, benign in units.references:
        if not (space.unit_constants and (benign or _is_absorbed(postorder(outline), place))):
            return f"is wrong in its units: {as_typed(postorder(outline)[place])} is off by {dimension}"
    if units.carriers and not space.unit_constants:
        return "needs a constant with a unit, but constants are dimensionless"
    return None
