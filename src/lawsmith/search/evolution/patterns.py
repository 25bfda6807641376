"""The ways in which an island joins a new part g to the part v that it replaces."""

import math
from functools import lru_cache

import numpy as np

from lawsmith.dimensions.vector import DIMENSIONLESS, Dimension
from lawsmith.expressions.language import Language, arity
from lawsmith.expressions.operators import OPERATORS
from lawsmith.expressions.parse import parse
from lawsmith.expressions.soundness import assign
from lawsmith.expressions.tree import Node, const, postorder, powers_of, substitute, var
from lawsmith.kernels.changes import PATTERN_NAMES, Patterns
from lawsmith.kernels.program import LABEL, encode
from lawsmith.kernels.variation import FIELDS, KEY, SIZE

# With their relative rates. Most start as v itself, so that the fitter only has to go downhill.
_PATTERNS = {
    "g": 16.0,
    "m*g": 14.0,
    "m*g + w": 5.0,
    "v + w*g": 18.0,
    "v + g": 3.0,
    "v - g": 3.0,
    "v*g": 3.0,
    "v/g": 3.0,
    "v*(s*g)": 3.0,
    "v/(s*g)": 3.0,
    "v*(1 + w*g)": 6.0,
    "v/(1 + w*g)": 5.0,
    "v*exp(w*g)": 3.0,
    "v*g**w": 2.0,
    "sqrt(v**2 + w*g)": 1.0,
}
# By arity, for each function f of the language. They share one rate.
_FUNCTION_PATTERNS = {
    1: ("f(v)", "f(s*g)", "v*f(s*g)", "v + w*f(s*g)", "w + w*f(s*g)"),
    2: ("f(v, g)", "f(g, v)"),
}
_FUNCTION_RATE = 20.0
_OLD, _NEW = Dimension({"v": 1}), Dimension({"g": 1})


@lru_cache(maxsize=16)
def patterns_of(language: Language, unit_constants: bool) -> Patterns:
    """The first is plain replacement, which suits any site."""
    v, _, w, *_ = map(var, range(len(PATTERN_NAMES)))
    rates = {parse(text, PATTERN_NAMES): rate for text, rate in _PATTERNS.items()}
    rates |= {Node("mul", (const(1), v)): 5.0, Node("add", (v, w)): 4.0, Node("pow", (v, const(1.001))): 2.0}
    functions = [op for op in language.operators if op not in ("add", "sub", "mul", "div", "pow")]
    shares = {op: 2 ** (-OPERATORS[op].bits / 2) if op in OPERATORS else 0.3 for op in functions}
    for op in functions:
        signatures = {"f": (op, arity(op))}
        forms = [parse(text, PATTERN_NAMES, signatures) for text in _FUNCTION_PATTERNS[arity(op)]]
        rates |= dict.fromkeys(forms, _FUNCTION_RATE * shares[op] / sum(shares.values()) / len(forms))
    rates = {tree: rate for tree, rate in rates.items() if language.uses_only_own(tree)}
    nodes, rules = zip(*(_typed(tree, language, unit_constants) for tree in rates), strict=True)
    stops = np.cumsum([len(own) for own in nodes])
    cumulative = np.cumsum(list(rates.values()))
    table = np.column_stack([cumulative / cumulative[-1], [0, *stops[:-1]], stops, rules])
    return Patterns(np.concatenate(nodes), table)


def _typed(
    pattern: Node, language: Language, unit_constants: bool
) -> tuple[np.ndarray, tuple[float, bool, bool]]:
    """The pattern's nodes with their keys, and (g's natural power of v, needs a pure v, takes any g)."""
    tree = substitute(pattern, [var(0), var(1), const(1), const(1), const(1)])
    nodes = postorder(tree)
    natural = assign(tree, [_OLD, None], _OLD)
    needs_pure = bool(natural.references) or any(
        own.op == "num" or not unit_constants for own in natural.carriers
    )
    old = DIMENSIONLESS if needs_pure else _OLD
    power = next(
        (own.exponents.get("v", 0) for n, own in zip(nodes, natural.dimensions, strict=True) if n == var(1)),
        0,
    )
    free = assign(tree, [old, _NEW], old)
    takes_any = not free.references and all(own.op == "const" for own in free.carriers)
    units = free if takes_any else assign(tree, [old, old**power], old)
    lines = np.zeros((len(nodes), FIELDS))
    lines[:, :LABEL] = encode(pattern, language.defined)[:, :LABEL]
    lines[:, [KEY, SIZE]] = [[own.exponents.get(base, 0) for base in "vg"] for own in units.dimensions]
    lines[[place - 1 for place, node in enumerate(nodes) if node.op == "pow" and powers_of(node)], KEY] = (
        math.nan
    )
    return lines, (float(power), needs_pure, takes_any)
