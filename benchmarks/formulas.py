"""Formula text to SymPy and to values. Shares no code with Lawsmith, which it helps to judge."""

import ast
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import sympy as sp

Table = dict[str, np.ndarray]

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_SYMPY_NAMES = "sqrt exp log sin cos tan asin acos atan sinh cosh tanh Abs sign Heaviside Min Max"
_FUNCTIONS = {name: getattr(sp, name) for name in _SYMPY_NAMES.split()} | {
    "abs": sp.Abs,
    "ln": sp.log,
    "min": sp.Min,
    "max": sp.Max,
    "pow": operator.pow,
    "square": lambda x: x**2,
    "cube": lambda x: x**3,
}


def parse(formula: str, names: Iterable[str]) -> sp.Expr:
    """Read arithmetic in Python's syntax, running none of it. A column may be called E or pi."""
    known = {"pi": sp.pi, "E": sp.E} | {name: sp.Symbol(name) for name in names}

    def build(node: ast.expr) -> sp.Expr:
        match node:
            case ast.Constant(int(value)):
                return sp.Integer(value)
            case ast.Constant(float(value)):
                return sp.Float(repr(value))
            case ast.Name(name) if name in known:
                return known[name]
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](build(operand))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](build(left), build(right))
            case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
                return _FUNCTIONS[name](*map(build, arguments))
        raise ValueError(f"not part of a formula: {ast.unparse(node)}")

    return build(ast.parse(formula.strip().replace("^", "**"), mode="eval").body)


def evaluate(expression: sp.Expr, table: Table) -> np.ndarray:
    symbols = [sp.Symbol(name) for name in table]
    rows = len(next(iter(table.values())))
    with np.errstate(all="ignore"):
        values = sp.lambdify(symbols, expression, "numpy", dummify=True)(*table.values())
    return np.broadcast_to(values, rows).astype(float)


def size(expression: sp.Expr) -> int:
    return sum(1 for _ in sp.preorder_traversal(expression))
