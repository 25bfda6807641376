"""Trees as SymPy expressions, built from objects so that no name is ever interpreted."""

from collections.abc import Sequence
from typing import Any

import sympy

from lawsmith.expressions.language import expand
from lawsmith.expressions.numbers import closed_form
from lawsmith.expressions.tree import Node

_SPECIAL = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: _product(a, b),
    "div": lambda a, b: _product(a, 1 / b),
    "pow": lambda a, b: a**b,
    "neg": lambda a: -a,
    "square": lambda a: a**2,
    "abs": sympy.Abs,
    "step": lambda a: sympy.Heaviside(a, 1),
    "min": sympy.Min,
    "max": sympy.Max,
}


def to_sympy(tree: Node, names: Sequence[str]) -> Any:
    def build(node: Node) -> Any:
        if node.op == "var":
            return sympy.Symbol(names[int(node.value)])
        if node.args:
            return (_SPECIAL.get(node.op) or getattr(sympy, node.op))(*map(build, node.args))
        if node.op == "num" and (form := closed_form(node.value)):
            exact = sympy.Rational(form.above, form.below) * sympy.pi**form.pi_power
            return (sympy.sqrt(exact) if form.root else exact) * (1 if node.value > 0 else -1)
        if node.op == "num" and node.value.is_integer() and abs(node.value) < 1e15:
            return sympy.Integer(int(node.value))
        return sympy.Float(repr(node.value), 17)

    return build(expand(tree))


def _product(a: Any, b: Any) -> Any:
    """SymPy would spread a number over a sum, and so repeat a constant in every term."""
    spreads = (a.is_Number and b.is_Add) or (b.is_Number and a.is_Add)
    return sympy.Mul(a, b, evaluate=False) if spreads and 1 not in (a, b) else a * b
