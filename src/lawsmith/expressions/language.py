"""Which formulas a search may write: its operators, the user's own among them, and nesting limits."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import index
from typing import NamedTuple

from lawsmith.errors import LawsmithError, unknown
from lawsmith.expressions.operators import OPERATORS, STRUCTURAL
from lawsmith.expressions.parse import parse
from lawsmith.expressions.tree import Node, postorder, size, substitute, transform, variables

DEFAULT_OPERATORS = ("+", "-", "*", "/", "**", "sqrt", "exp", "log", "sin", "cos", "tanh", "asin")
MAX_BODY = 40  # nodes in the definition of a user's operator

_SPELLINGS = {op.symbol: name for name, op in OPERATORS.items() if op.symbol} | {"^": "pow"}
_REDEFINABLE = (
    "cube",
    "log10",
    "erf",
    "sign",
    "where",
)  # saved models may define these names
_DEFINITION = re.compile(r"\s*([^\W\d]\w*)\s*\(([^()]*)\)\s*=(.*)", re.DOTALL)


class Definition(NamedTuple):
    name: str
    arity: int
    body: Node  # its variables are the arguments


@lru_cache(maxsize=256)
def definition(text: str) -> Definition:
    """Read a user's operator, such as `gauss(x) = exp(-x**2/2)`."""
    match = _DEFINITION.fullmatch(text)
    if not match:
        raise LawsmithError(f"cannot read the operator {text!r}; write it as in gauss(x) = exp(-x**2/2)")
    name, arguments = match[1], [argument.strip() for argument in match[2].split(",")]
    if name in OPERATORS and name not in _REDEFINABLE:
        raise LawsmithError(f"{name} is a built-in operator and cannot be defined again")
    body = parse(match[3], arguments)
    if len(arguments) > 2 or len(variables(body)) != len(arguments):
        raise LawsmithError(f"the operator {name} must take one or two arguments, and use each")
    if size(body) > MAX_BODY:
        raise LawsmithError(f"the definition of {name} may have {MAX_BODY} nodes; it has {size(body)}")
    return Definition(name, len(arguments), body)


def is_defined(node: Node) -> bool:
    return bool(node.args) and node.op not in OPERATORS


def expand(tree: Node) -> Node:
    """The tree in built-in operators alone."""

    def inline(node: Node) -> Node:
        if node.op == "hole":
            return node.args[0]
        return substitute(definition(node.op).body, node.args) if is_defined(node) else node

    return transform(tree, inline)


def arity(op: str) -> int:
    return (OPERATORS[op] if op in OPERATORS else definition(op)).arity


@dataclass(frozen=True)
class Language:
    operators: tuple[str, ...]  # as `Node.op` names them
    max_size: int = 50
    nesting: tuple[tuple[str, str, int], ...] = ()  # (outer, inner, how deep inner may go within outer)

    @classmethod
    def of(
        cls,
        operators: Iterable[str] | str | None = None,
        max_size: int = 50,
        nesting: Mapping[str, Mapping[str, int]] | None = None,
    ) -> "Language":
        """From a user's settings. One string lists operators by spaces, or by `;` if it defines any."""
        if isinstance(operators, str):
            operators = _split_operators(operators)
        if isinstance(operators, Mapping) and all(isinstance(ops, list) for ops in operators.values()):
            operators = [op for ops in operators.values() for op in ops]  # by arity, as in PySR
        if not isinstance(operators, Iterable | None):
            raise LawsmithError(
                f"operators must be a list of names, such as ['+', '*', 'sin'], not {operators!r}"
            )
        ops = [_resolve(op) for op in (DEFAULT_OPERATORS if operators is None else operators)]
        if not ops:
            raise LawsmithError("operators is empty")
        named: dict[str, str] = {}
        for op in ops:
            if op not in OPERATORS and named.setdefault(definition(op).name, op) != op:
                raise LawsmithError(f"the operator {definition(op).name} is defined twice")
        limits = tuple(
            (named.get(outer) or _resolve(outer), named.get(inner) or _resolve(inner), depth)
            for outer, inner, depth in _nesting_limits(nesting or {})
        )
        return cls(tuple(dict.fromkeys(ops)), max_size, limits)

    @cached_property
    def defined(self) -> tuple[str, ...]:
        return tuple(op for op in self.operators if op not in OPERATORS)

    @cached_property
    def signatures(self) -> dict[str, tuple[str, int]]:
        """The user's operators, as `parse` wants them."""
        return {definition(op).name: (op, arity(op)) for op in self.defined}

    @cached_property
    def usable(self) -> frozenset[str]:
        """The operators, and those that are only shorthand for them."""
        ops = {*self.operators, "hole"}
        if ops & {"mul", "pow"}:
            ops.add("square")
        if ops & {"mul", "sub"}:
            ops.add("neg")
        if "pow" in ops:
            ops.add("sqrt")
        return frozenset(ops)

    @cached_property
    def abbreviations(self) -> frozenset[str]:
        """With the default operators, these may stand in a short writing or a curve, but in no feature."""
        is_default = self.operators == tuple(map(_resolve, DEFAULT_OPERATORS))
        return frozenset({"abs", "sinh", "cosh", "tan", "atan"} if is_default else ())

    def can_write(self, tree: Node) -> bool:
        return all(
            not node.args
            or node.op in self.usable
            or node.op in self.abbreviations
            or node.op == "where"
            or self._is_product(node)
            for node in postorder(tree)
        )

    def allows(self, tree: Node) -> bool:
        if size(tree) > self.max_size or not self.can_write(tree):
            return False
        return not any(
            _depth(arg, inner) > limit
            for outer, inner, limit in self.nesting
            for node in postorder(tree)
            if node.op == outer
            for arg in node.args
        )

    def _is_product(self, node: Node) -> bool:
        """x**3 is cube(x) or x*x*x, and x**(3/2) is sqrt(x*x*x)."""
        if node.op != "pow" or node.args[1].op != "num":
            return False
        if "mul" not in self.usable:
            return "cube" in self.usable and node.args[1].value == 3
        exponent = node.args[1].value * (2 if "sqrt" in self.usable else 1)
        return exponent > 0 and exponent.is_integer()


def _split_operators(text: str) -> list[str]:
    operators = []
    for part in text.split(";"):
        operators += [part] if "=" in part else part.replace(",", " ").split()
    return operators


def _nesting_limits(nesting: Mapping[str, Mapping[str, int]]) -> list[tuple[str, str, int]]:
    with suppress(AttributeError, TypeError):
        limits = [
            (outer, inner, index(depth))
            for outer, inners in nesting.items()
            for inner, depth in inners.items()
        ]
        if all(depth >= 0 for _, _, depth in limits):
            return limits
    raise LawsmithError(f"nesting must be like {{'sin': {{'sin': 0, 'exp': 1}}}}, not {nesting!r}")


def _resolve(op: object) -> str:
    """An operator as the user spells it, to its `Node.op`."""
    if not isinstance(op, str):
        raise LawsmithError(
            f"an operator is a name or formula text such as 'gauss(x) = exp(-x**2/2)', not {op!r}"
        )
    if "=" in op:
        definition(op.strip())  # raises if it is malformed
        return op.strip()
    name = _SPELLINGS.get(op, op)
    if name not in OPERATORS or name in STRUCTURAL:
        rows = [row for row in OPERATORS.values() if row.name not in STRUCTURAL]
        raise unknown("operator", op, [row.symbol or row.name for row in rows])
    return name


def _depth(tree: Node, op: str) -> int:
    return (tree.op == op) + max((_depth(arg, op) for arg in tree.args), default=0)
