"""The ways in which an island joins a new part g to the part v that it replaces."""

import math
from functools import lru_cache

import numpy as np

from lawsmith.dimensions.vector import DIMENSIONLESS, Dimension
from lawsmith.expressions.language import Language, arity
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
_FUNCTION_RATE = 9.0  # shared by f(v), v*f(s*g) and v + w*f(s*g), for all functions f
_OLD, _NEW = Dimension({"v": 1}), Dimension({"g": 1})


@lru_cache(maxsize=16)
def patterns_of(language: Language, unit_constants: bool) -> Patterns:
    """The first is plain replacement, which suits any site."""
    v, g, w, _, s = map(var, range(len(PATTERN_NAMES)))
    rates = {parse(text, PATTERN_NAMES): rate for text, rate in _PATTERNS.items()}
    rates |= {Node("mul", (const(1), v)): 5.0, Node("add", (v, w)): 4.0, Node("pow", (v, const(1.001))): 2.0}
    functions = [op for op in language.operators if op not in ("add", "sub", "mul", "div", "pow")]
    for op in functions:
        inner = Node(op, (Node("mul", (s, g)),))
        forms = (
            [Node(op, (v, g)), Node(op, (g, v))]
            if arity(op) == 2
            else [
                Node(op, (v,)),
                Node("mul", (v, inner)),
                Node("add", (v, Node("mul", (w, inner)))),
                Node("mul", (const(1), inner)),
            ]
        )
        rates |= dict.fromkeys(forms, _FUNCTION_RATE / len(functions) / len(forms))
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
