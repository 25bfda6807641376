"""Formula text to trees, through Python's `ast`. Nothing is ever executed."""

import ast
import math
import re
import sys
import unicodedata
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from lawsmith.errors import LawsmithError, unknown
from lawsmith.expressions.cases import where
from lawsmith.expressions.operators import OPERATORS, STRUCTURAL
from lawsmith.expressions.tree import Node, call, const, num, power, var

MAX_LENGTH = 4000  # characters
MAX_DEPTH = 100  # operators within operators; a sum of n terms is n deep

_INFIX = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"}
_ALIASES = {"ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan", "Abs": "abs"}
FUNCTIONS = {name: name for name, op in OPERATORS.items() if not op.symbol and name not in STRUCTURAL}
FUNCTIONS |= _ALIASES
KEYWORDS = ("if", "else")
_COMPARISONS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_WORD = r"[^\W\d]\w*"
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"


@dataclass
class Unknowns:
    """The names in a template that are neither columns nor operators. Label n is entry n - 1."""

    constants: list[str] = field(default_factory=list)
    functions: list[tuple[str, tuple[Node, ...]]] = field(default_factory=list)  # name, arguments


def parse(
    text: str,
    columns: Sequence[str],
    defined: Mapping[str, tuple[str, int]] | None = None,
    unknowns: Unknowns | None = None,
) -> Node:
    """Read a formula. Its numbers are exact, and a name that is no identifier goes in backticks.

    `defined` maps the name of a user's operator to its definition and arity. Given `unknowns`,
    new names become free constants and holes, and are listed there; otherwise they are errors.
    """
    if len(text) > MAX_LENGTH:
        raise LawsmithError(f"a formula may have {MAX_LENGTH} characters; this one has {len(text)}")
    words: list[str] = []

    def hide(match: re.Match[str]) -> str:
        if match[2] in KEYWORDS and match[2] not in columns:
            return match[2]
        # Python would refuse `lambda` as a name, and would fold look-alike letters together.
        words.append(match[2] or match[1].replace("``", "`"))
        return f" _{len(words) - 1} "

    source = _quoted_or_word(columns).sub(hide, text).replace("^", "**").replace("−", "-")
    source = " ".join(source.split()).replace("#", "?")  # an error, where Python would see a comment
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise LawsmithError(f"cannot read {text!r} as a formula; write it as in 2*x**2 + sin(y)") from None
    reader = _Reader(text, {f"_{i}": word for i, word in enumerate(words)}, columns, defined or {}, unknowns)
    return reader.read(body, 0)


def _quoted_or_word(columns: Sequence[str]) -> re.Pattern[str]:
    """Some identifiers, such as x̄, hold marks that are no word characters; and a rate has primes."""
    marked = [name for name in columns if name.rstrip("'").isidentifier() and not re.fullmatch(_WORD, name)]
    word = "|".join([*(rf"{re.escape(name)}(?![\w'])" for name in sorted(marked, reverse=True)), _WORD])
    return re.compile(rf"`((?:[^`]|``)*)`|(?<![\w.])({word})")


@dataclass
class _Reader:
    text: str
    words: Mapping[str, str]
    columns: Sequence[str]
    defined: Mapping[str, tuple[str, int]]
    unknowns: Unknowns | None

    def read(self, node: ast.expr, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise LawsmithError(f"a formula may be nested {MAX_DEPTH} deep; this one is deeper")
        match node:
            case ast.Constant(value=int() | float() as value) if abs(value) <= sys.float_info.max:
                return num(value)
            case ast.Name(id=name) if name in self.words:
                return self._name(self.words[name])
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return self.read(operand, depth + 1)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                inner = self.read(operand, depth + 1)
                return num(-inner.value) if inner.op == "num" else call("neg", inner)
            case ast.BinOp(ast.Name(id=name), ast.Pow(), right) if self._is_eulers(name, right):
                return call("exp", self.read(right, depth + 1))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _INFIX:
                return _binary(_INFIX[type(op)], self.read(left, depth + 1), self.read(right, depth + 1))
            case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if name in self.words:
                return self._call(self.words[name], tuple(self.read(arg, depth + 1) for arg in args))
            case ast.IfExp(test=ast.Compare(left=left, ops=[sign], comparators=[right])) if (
                type(sign) in _COMPARISONS
            ):
                return _cases(
                    sign, *(self.read(part, depth + 1) for part in (left, right, node.body, node.orelse))
                )
        raise LawsmithError(
            f"{self.text!r} may hold only finite numbers, names, + - * / ** and functions, "
            "and cases such as a if x < b else c"
        )

    def _is_eulers(self, name: str, exponent: ast.expr) -> bool:
        """In e**2, it is more likely a charge or an eccentricity."""
        return (
            self.words.get(name) == "e" and "e" not in self.columns and not isinstance(exponent, ast.Constant)
        )

    def _name(self, name: str) -> Node:
        if name in self.columns:
            return var(self.columns.index(name))
        if name in ("pi", "π"):
            return num(math.pi)
        stem = name.rstrip(_SUPERSCRIPTS)
        if stem and 0 < len(name) - len(stem) < 4:  # before folding, which would make x2 of x²
            return power(self._name(stem), int(_folded(name[len(stem) :])))
        alike = [i for i, column in enumerate(self.columns) if _folded(column) == _folded(name)]
        if len(alike) == 1:
            return var(alike[0])
        if self.unknowns is None:
            raise unknown("column", name, self.columns)
        if name not in self.unknowns.constants:
            self.unknowns.constants.append(name)
        return const(1.0, self.unknowns.constants.index(name) + 1)

    def _call(self, name: str, args: tuple[Node, ...]) -> Node:
        if name in self.defined:
            op, arity = self.defined[name]
        elif name in FUNCTIONS:
            op, arity = FUNCTIONS[name], OPERATORS[FUNCTIONS[name]].arity
        elif self.unknowns is None:
            raise unknown("function", name, [*FUNCTIONS, *self.defined])
        else:
            self.unknowns.functions.append((name, args))
            return Node("hole", (const(1.0),), label=len(self.unknowns.functions))
        if len(args) != arity:
            raise LawsmithError(f"{name} takes {arity} argument{'s' * (arity > 1)}, in {self.text!r}")
        return Node(op, args)


def _binary(op: str, left: Node, right: Node) -> Node:
    if op == "pow" and right.op == "num":
        return power(left, right.value)
    if op == "div" and left.op == right.op == "num" and right.value:
        quotient = left.value / right.value
        if math.isfinite(quotient):
            return num(quotient)  # so that x**(1/3) has an exact exponent
    return call(op, left, right)


def _cases(sign: ast.cmpop, left: Node, right: Node, holds: Node, fails: Node) -> Node:
    compared = (left, right) if isinstance(sign, ast.Lt | ast.GtE) else (right, left)
    pieces = (holds, fails) if isinstance(sign, ast.Lt | ast.Gt) else (fails, holds)
    return where(*compared, *pieces)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name)
