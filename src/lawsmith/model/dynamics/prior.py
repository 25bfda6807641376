"""The prior over systems, in bits. It is the prior over formulas, with the habits of rate laws added.

Most terms of the textbooks' rate laws are monomials of low degree, perhaps times one of a few responses. A
process often acts on several states, or on each alike, so a term that an earlier rate has is cheap.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

from lawsmith.dimensions.units import TEMPERATURE
from lawsmith.expressions.numbers import number_bits
from lawsmith.expressions.parse import parse
from lawsmith.expressions.terms import Algebra, is_fitted
from lawsmith.expressions.tree import (
    Node,
    call,
    const,
    constants,
    postorder,
    power,
    transform,
    var,
    variables,
)
from lawsmith.model.dynamics.system import shapes_of, untied
from lawsmith.model.prior import UNIT_BITS
from lawsmith.model.space import Space

CONSTANT_BITS = 2.0  # to say that a constant is free; the evidence prices its value
TERM_BITS, _EXACT_BITS = 1.5, 1.0
_SCALED_BITS = 2.5  # to say that a table without units has been scaled, so that a coefficient may be exact
SHARED_BITS = 0.5  # for a shape that an earlier rate has, beside the choice of which
ACCIDENT_BITS = 16.0  # for a quantity with a unit that just happens to be a round number
_SECOND_ORDER_BITS, _UNUSUAL_BITS = 4.0, 6.0
_RENAMED_BITS = 1.5  # more, if the earlier shape is over other columns
_TIE_BITS, _UNLIKE_BITS = 1.0, 4.0  # beside the choice of constant; more, if the two terms are not alike
_DEGREE_BITS = (1.0, 0.5, 1.5, 3.0, 5.5, 6.5)  # of a monomial; two more for each further degree
_UNLISTED_BITS = 2.0  # for a response that is not listed, beside its price as a formula
_FURTHER_BITS = 1.0  # for each response after a term's first
_RESPONSE_BITS = {
    "1/(1 + a)": 4.0,
    "1/(1 + a**2)": 5.0,
    "1/(1 + a**3)": 6.5,
    "1/(1 + a**4)": 6.5,
    "1/(1 + a**5)": 7.5,
    "1/(1 + exp(a))": 5.5,
    "1/(1 + exp(a + b))": 7.5,
    "tanh(a)": 7.5,
    "1/(a + b)": 7.0,
    "sin(a)": 3.5,
    "cos(a)": 4.0,
    "sin(a - b)": 4.5,
    "cos(a - b)": 5.5,
    "cos(a + 1)": 5.0,
    "sin(a)**2": 6.5,
    "exp(a)": 6.0,
    "exp(1/a)": 8.0,
    "log(a)": 6.5,
    "abs(a)": 5.0,
    "sign(a)": 6.5,
    "1/a": 5.0,
    "1/a**2": 5.0,
    "1/a**3": 7.0,
    "sqrt(a)": 6.0,
    "sqrt(a**2 + b**2)": 4.5,
    "(a**2 + b**2)**(-3/2)": 5.0,
}
_POLE_BITS = 4.0  # for a denominator that might reach 0
_TWICE_BITS = 2.5  # for a column that is both a factor and within a function, as in x*exp(x)
_MODULATED_BITS = 2.5  # for a wave or a decay in time that multiplies a column, where most only add a force
_PERIOD_BITS = 3.0  # for a free constant in the sine of a state, which is mostly an angle as it stands
_AMOUNT_BITS = 4.0  # for the sine of a measured state that is never negative, and so seldom an angle
_CLASS_BITS = (0.0, 1.0, 4.5)  # for a system that is linear, quadratic, or anything else
_SOURCE_BITS = 1.5  # for a rate with a term that lacks its own state
_POWER_BITS = 6.0  # of a column, with a free exponent or a fraction
_STEEPEST = 6.0  # a higher power mostly imitates an exponential


class Price(NamedTuple):
    """Of a shape."""

    bits: float  # without its constants
    unit_bits: float  # with a free coefficient; infinite if it may not be offered
    pattern: Node  # the same for shapes that differ only in their columns
    columns: int
    degree: int  # 3 for anything but a monomial of lower degree


def system_bits(system: Node, order: int, spaces: Sequence[Space]) -> float:
    rates, space = [shapes_of(rate) for rate in system.args], spaces[0]
    shapes = [shape for rate in rates for shape in rate]
    bits = shapes_bits(rates, spaces) + _constants_bits(system, space)
    bits += _CLASS_BITS[min(max([1, *(shape_price(shape, space).degree for shape in shapes)]), 3) - 1]
    if order == 2:
        return bits + _SECOND_ORDER_BITS + sum(force_bits(shape, len(rates)) for shape in shapes)
    # A population, or an amount that reacts, often changes in proportion to itself. A temperature does not.
    for state, rate in enumerate(rates, 1):
        has_source = any(state not in variables(shape) for shape in rate)
        if space.dimensions[state] == TEMPERATURE:
            bits += _UNUSUAL_BITS * (bool(rate) and not has_source)
        else:
            bits += _SOURCE_BITS * has_source
    return bits


def _constants_bits(system: Node, space: Space) -> float:
    """To say which are free, which are tied, which coefficients are exact, and which powers are steep."""
    terms, count = [term for rate in system.args for term in rate.args], len(constants(system))
    patterns: dict[int, list[Node]] = {}  # of the terms that each shared constant stands in
    for term in terms:
        for label in (node.label for node in postorder(term) if node.label):
            patterns.setdefault(label, []).append(shape_price(term.args[1], space).pattern)
    ties = sum(
        (len(uses) - 1) * (_TIE_BITS + math.log2(count) / 2) + _UNLIKE_BITS * (len({*uses}) - 1)
        for uses in patterns.values()
    )
    exact = [_exact_bits(term.args[0], space) for term in terms if term.args[0].op == "num"]
    exponents = (node.args[1].value for node in postorder(system) if node.op == "pow")
    steep = sum(
        3 * math.log2(abs(exponent) / _STEEPEST) for exponent in exponents if abs(exponent) > _STEEPEST
    )
    scaled = _SCALED_BITS * (bool(exact) and not space.has_units)
    return CONSTANT_BITS * count + ties + sum(exact) + steep + scaled


def force_bits(shape: Node, states: int) -> float:
    """Few forces depend on both a position and a velocity, or on a velocity but by powers and size."""

    def kinds(tree: Node) -> set[int]:
        return {(column - 1) // states for column in variables(tree)}

    functions = (node.args[-1] for node in postorder(shape) if node.op in ("exp", "log", "sin", "cos", "div"))
    return _UNUSUAL_BITS * ({0, 1} <= kinds(shape) or any(1 in kinds(node) for node in functions))


def shapes_bits(rates: Sequence[Sequence[Node]], spaces: Sequence[Space]) -> float:
    """For each rate's shapes, without their constants."""
    bits, earlier, patterns = 0.0, set[Node](), set[Node]()
    for shapes, space in zip(rates, spaces, strict=True):
        bare = [_blank(shape) for shape in shapes]
        prices = [_price(shape, space) for shape in bare]
        shared = TERM_BITS + SHARED_BITS + math.log2(len(earlier) + 1)
        for shape, price in zip(bare, prices, strict=True):
            renamed = shared + _RENAMED_BITS + price.columns * math.log2(_choices(space))
            cheaper = shared if shape in earlier else renamed if price.pattern in patterns else math.inf
            bits += min(price.bits, cheaper) + price.unit_bits
        earlier.update(bare)
        patterns.update(price.pattern for price in prices)
    return bits


def shape_price(shape: Node, space: Space) -> Price:
    return _price(_blank(shape), space)


def _blank(shape: Node) -> Node:
    """With one value, which algebra will not cancel, for all its constants."""
    return transform(shape, lambda node: const(1.37) if node.op == "const" else node)


@lru_cache(maxsize=16384)
def _price(shape: Node, space: Space) -> Price:
    unit_bits = 0.0 if space.language.allows(shape) else math.inf
    if space.has_units and not (units := space.assign(call("mul", const(1), shape))).is_pure:
        accidents = sum(node.op == "num" and bool(shape.args) for node in units.carriers)
        accidents += sum(not reference.benign for reference in units.references)
        unit_bits += (UNIT_BITS if space.unit_constants else math.inf) + ACCIDENT_BITS * accidents
    products = list(space.algebra.terms(shape))
    bits = TERM_BITS + sum(_product_bits(dict(factors), space) for factors in products)
    powers = [factor for factors in products for factor in factors]
    outlines = (call("pow", _outline(base), const(exponent)) for base, exponent in powers)
    pattern = _renamed(Node("product", tuple(sorted(outlines, key=_renamed))))
    is_monomial = all(
        base.op == "var" and exponent in (1, 2) and not is_fitted(exponent) for base, exponent in powers
    )
    degree = int(sum(exponent for _, exponent in powers)) if is_monomial else 3
    return Price(bits, unit_bits, pattern, len(variables(shape)), degree)


def _product_bits(factors: dict[Node, float], space: Space) -> float:
    degrees, responses = dict[Node, float](), []
    for base, exponent in factors.items():
        if base.op == "var" and base.value in space.known:
            continue
        if base.op == "var" and exponent > 0 and exponent.is_integer() and not is_fitted(exponent):
            degrees[base] = exponent
        else:
            responses.append((base, exponent))
    bits = _FURTHER_BITS * max(len(responses) - 1, 0) + sum(
        _response_bits(*each, space) for each in responses
    )
    for base, _ in responses:
        if base.op in ("exp", "sin", "cos", "tanh"):
            bits += _TWICE_BITS * any(var(column) in degrees for column in variables(base))
            bits += _MODULATED_BITS * (variables(base) == [0] and bool(degrees))
            is_angle = base.op in ("sin", "cos") and 0 not in variables(base)
            bits += _PERIOD_BITS * (is_angle and bool(constants(base)))
            bits += _EXACT_BITS * (base.op == "exp" and not constants(base))
            bits += _AMOUNT_BITS * (is_angle and space.has_units and _is_of_amounts(base, space))
    for base, exponent in responses:  # in a**n/(K + a**n), the numerator is no surprise
        for column, degree in degrees.items():
            is_saturating = exponent == -1 and base.op == "add" and len(variables(base)) == 1
            if is_saturating and power(column, degree) in base.args:
                degrees[column], bits = 0, bits - (degree == 1)
    degree = int(sum(degrees.values()))
    listed = min(degree, len(_DEGREE_BITS) - 1)
    choices = math.comb(_choices(space) + degree - 1, degree)
    return bits + _DEGREE_BITS[listed] + 2 * (degree - listed) + math.log2(choices)


def _is_of_amounts(tree: Node, space: Space) -> bool:
    return all(column in space.positive and column not in space.angles for column in variables(tree))


def _response_bits(base: Node, exponent: float, space: Space) -> float:
    columns = len(variables(base)) * math.log2(_choices(space))
    if not is_fitted(exponent) and (listed := _listed().get((_renamed(_outline(base)), exponent))):
        exponents = [node.args[1] for node in postorder(base) if node.op == "pow"]
        numbers = [node for node in postorder(base) if node.op == "num" and node not in exponents]
        if exponent == -1 and (base.op == "sub" or _may_vanish(base, space)):
            listed += _POLE_BITS
        return listed + columns + sum(_exact_bits(number, space) for number in numbers)
    if base.op == "var":
        return _POWER_BITS + columns + (0 if is_fitted(exponent) else number_bits(exponent))
    raised = call("pow", base, const(1)) if is_fitted(exponent) else power(base, abs(exponent))
    # The time is always among the columns, so that their units make a rate's says nothing about the table.
    plain = replace(space, dimensions=(None,) * _choices(space), target=None).prior
    return (
        _UNLISTED_BITS + plain.structure_bits(raised) - plain.constant_bits * len(constants(untied(raised)))
    )


def _may_vanish(base: Node, space: Space) -> bool:
    return any(node.op == "var" and node.value not in space.positive for node in (base, *base.args))


def _exact_bits(number: Node, space: Space) -> float:
    """Without units, nothing says that a number should be exact."""
    return number_bits(number.value) - number_bits(1) + _EXACT_BITS * (not space.has_units)


def _choices(space: Space) -> int:
    return len(space.dimensions) - len(space.known) - 1


@cache
def _listed() -> dict[tuple[Node, float], float]:
    listed = {}
    for text, bits in _RESPONSE_BITS.items():
        (((base, exponent),),) = Algebra().terms(parse(text, "ab"))
        listed[_renamed(_outline(base)), exponent] = bits
    return listed


def _outline(node: Node) -> Node:
    """Without signs, numerical factors and the values of numbers, and with sums in a standard order."""
    if not node.args:
        return node if node.op == "var" else const(0)
    if node.op == "pow":
        return call("pow", _outline(node.args[0]), node.args[1])
    args = [_outline(arg) for arg in node.args]
    if node.op == "neg" or (node.op in ("mul", "div") and args[-1].op == "const"):
        return args[0]
    if node.op == "mul" and args[0].op == "const":
        return args[1]
    return call("add", *sorted(args)) if node.op in ("add", "sub") else node._replace(args=tuple(args))


def _renamed(tree: Node) -> Node:
    columns = list(dict.fromkeys(node for node in postorder(tree) if node.op == "var"))
    return transform(tree, lambda node: var(columns.index(node)) if node.op == "var" else node)
