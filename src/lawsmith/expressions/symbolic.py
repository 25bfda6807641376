"""Trees as SymPy expressions, built from objects so that no name is ever interpreted."""

from collections.abc import Callable, Sequence
from typing import Any

import sympy

from lawsmith.expressions.language import expand
from lawsmith.expressions.numbers import closed_form
from lawsmith.expressions.tree import Node

_SPECIAL: dict[str, Callable[..., Any]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: _product(a, b),
    "div": lambda a, b: _product(a, 1 / b),
    "pow": lambda a, b: a**b,
    "neg": lambda a: -a,
    "square": lambda a: a**2,
    # Plain symbols may be complex, so SymPy would write abs(exp(x)) as exp(re(x)).
    "abs": lambda a: sympy.Abs(a, evaluate=a.is_number),
    "step": lambda a: sympy.Heaviside(a, 1, evaluate=a.is_number),
    "min": lambda a, b: sympy.Min(a, b, evaluate=False),
    "max": lambda a, b: sympy.Max(a, b, evaluate=False),
}


def to_sympy(tree: Node, names: Sequence[str]) -> Any:
    # SymPy would split exp(t - 1990.5) into two factors that no float can hold, so symbols stand in
    # for the offsets within exponentials until the end.
    offsets: dict[Any, Any] = {}

    def build(node: Node, in_exponential: bool = False, is_term: bool = False) -> Any:
        if node.op == "var":
            return sympy.Symbol(names[int(node.value)])
        if node.args:
            inside = in_exponential or node.op == "exp"
            args = [build(arg, inside, node.op in ("add", "sub")) for arg in node.args]
            return (_SPECIAL.get(node.op) or getattr(sympy, node.op))(*args)
        number = _number(node)
        if not (in_exponential and is_term and (number.is_Float or abs(number) > 1)):
            return number
        offsets[stand_in := sympy.Dummy()] = number
        return stand_in

    def restore(part: Any) -> Any:
        if not part.has(*offsets):
            return part
        if not part.has(sympy.exp):
            return part.xreplace(offsets)
        return part.func(*map(restore, part.args), evaluate=False)

    return restore(build(expand(tree)))


def _number(leaf: Node) -> Any:
    if leaf.op == "num" and (form := closed_form(leaf.value)):
        exact = sympy.Rational(form.above, form.below) * sympy.pi**form.pi_power
        return (sympy.sqrt(exact) if form.root else exact) * (1 if leaf.value > 0 else -1)
    if leaf.op == "num" and leaf.value.is_integer() and abs(leaf.value) < 1e15:
        return sympy.Integer(int(leaf.value))
    return sympy.Float(repr(leaf.value), 17)


def _product(a: Any, b: Any) -> Any:
    """SymPy would spread a number over a sum, and so repeat a constant in every term."""
    spreads = (a.is_Number and b.is_Add) or (b.is_Number and a.is_Add)
    return sympy.Mul(a, b, evaluate=False) if spreads and 1 not in (a, b) else a * b
