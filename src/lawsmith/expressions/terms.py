"""The normal form behind all algebra: a sum of terms, each a coefficient times powers of bases.

Products are not multiplied out. Rules that hold only for positive quantities are applied only to
quantities known to be positive.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from lawsmith.expressions.numbers import closed_form, is_short, number_bits, tidied
from lawsmith.expressions.operators import OPERATORS
from lawsmith.expressions.tree import ONE, Node, call, chain, const, num, power


class Fitted(float):
    """A coefficient or exponent that is a free constant. Whatever is computed from one is one too."""


Factors = tuple[tuple[Node, float], ...]  # (base, exponent), sorted
Terms = dict[Factors, float]  # -> coefficient

_ODD = {"sin", "tan", "asin", "atan", "sinh", "tanh", "erf", "sign"}
_EVEN = {"cos", "cosh", "abs"}
_INVERSES = {("log", "exp"), ("sin", "asin"), ("cos", "acos"), ("tan", "atan")}


class OutOfRange(ArithmeticError):
    """Collecting some numbers into one would overflow or underflow."""


def _in_range(value: float, a: float, b: float) -> float:
    """The value of an operation on a and b. No term may have the coefficient 0, not even 1/∞."""
    if a and b and (abs(value) < 1e-307 or (abs(value) > 1e308 and math.isfinite(a) and math.isfinite(b))):
        raise OutOfRange
    return value


def is_fitted(number: float) -> bool:
    return type(number) is Fitted


def derived(value: float, *sources: float) -> float:
    return Fitted(value) if Fitted in map(type, sources) else tidied(value)


def times(a: float, b: float) -> float:
    value = _in_range(a * b, a, b)
    return Fitted(value) if type(a) is Fitted or type(b) is Fitted else b if a == 1 else tidied(value)


def add_into(total: dict[Any, float], key: Any, number: float) -> None:
    """Add to one entry, and drop it if it cancels."""
    if key in total:
        both = total[key] + number
        number = derived(both, total[key], number) if abs(both) > 1e-14 * abs(number) else 0.0
    if number:
        total[key] = number
    else:
        total.pop(key, None)


def scaled(terms: Terms, factor: float) -> Terms:
    return {factors: times(factor, coefficient) for factors, coefficient in terms.items()}


def merged(first: Factors, second: Factors) -> Factors:
    exponents = dict(first)
    for base, exponent in second:
        add_into(exponents, base, exponent)
    return tuple(sorted(exponents.items()))


class Algebra(NamedTuple):
    """Converts between trees and Terms. With `loose`, every term gets a free coefficient."""

    positive: frozenset[int] = frozenset()  # columns that are never negative
    loose: bool = False
    exact_powers: bool = True  # whether x*sqrt(x) may be written x**(3/2), and the like
    holes_only: bool = False  # for a template, whose outline must stay as it was written

    def terms(self, node: Node) -> Terms:
        """The caller may change the result."""
        if node.args:
            return _remembered_terms(self, node).copy()
        if node.op == "var" or node.label:
            return {((node, 1.0),): 1.0}
        return {(): Fitted(node.value) if node.op == "const" else node.value} if node.value else {}

    def _call_terms(self, node: Node) -> Terms:
        op, args = node.op, node.args
        if op == "where":  # its break stays as it is written
            pieces = (self.tree(self.terms(piece)) for piece in args[2:])
            return {((node._replace(args=(*args[:2], *pieces)), 1.0),): 1.0}
        first = self.terms(args[0])
        if op in ("add", "sub"):
            for factors, coefficient in self.terms(args[1]).items():
                add_into(first, factors, coefficient if op == "add" else times(-1.0, coefficient))
            return first
        if op == "neg":
            return scaled(first, -1.0)
        if op in ("mul", "div"):
            second = self.terms(args[1])
            return self.multiply(first, second if op == "mul" else self.raised(second, -1.0))
        if op in ("square", "cube", "sqrt"):
            return self.raised(first, float(OPERATORS[op].powers[0]))
        rest = [self.terms(arg) for arg in args[1:]]
        if op == "pow" and not any(rest[0]):
            return self.raised(first, rest[0].get((), 0.0))
        return self._function(node, [first, *rest])

    def multiply(self, first: Terms, second: Terms) -> Terms:
        if not first or not second:
            return {}
        (a, left), (b, right) = self._as_product(first), self._as_product(second)
        return self.product(times(a, b), merged(left, right) if left and right else left or right)

    def product(self, coefficient: float, factors: Factors) -> Terms:
        growing = [factor for factor in factors if factor[0].op == "exp"]
        if len(growing) > 1 or (growing and (growing[0][1] != 1 or is_fitted(growing[0][1]))):
            total = chain("add", (call("mul", _leaf(exponent), base.args[0]) for base, exponent in growing))
            others = tuple(factor for factor in factors if factor not in growing)
            return self.multiply({others: coefficient}, self.terms(call("exp", total)))
        if (
            len(factors) == 1
            and factors[0][1] == 1
            and not is_fitted(factors[0][1])
            and _is_sum(factors[0][0])
        ):
            inner = self.terms(factors[0][0])
            # Spread the coefficient over the sum only where that adds no number to the formula.
            if is_fitted(coefficient):
                spreads = sum(not is_fitted(value) for value in inner.values()) <= 1
            else:
                spreads = abs(coefficient) == 1 or all(is_fitted(value) for value in inner.values())
            if spreads:
                return scaled(inner, coefficient)
        return {factors: coefficient}

    def raised(self, terms: Terms, exponent: float) -> Terms:
        if not terms:
            return {} if exponent > 0 else {(): math.nan}
        if exponent == 0:
            return {(): 1.0}
        whole = exponent.is_integer() and not is_fitted(exponent)
        coefficient, factors = self._as_product(terms, keep_sign=not whole)
        if not whole:
            # A free exponent is one constant, so its bases must stay together.
            apart = len(factors) == 1 or not is_fitted(exponent)
            safe = tuple(f for f in factors if apart and coefficient > 0 and self.is_positive(*f))
            rest = tuple(f for f in factors if f not in safe)
            if coefficient < 0 or len(rest) > 1 or (rest and rest[0][1] % 2 != 1):
                rest = ((self._sum_tree({rest: math.copysign(1.0, coefficient)}), 1.0),)
            coefficient, factors = derived(abs(coefficient), coefficient), merged(safe, rest)
        if coefficient != 1 or is_fitted(coefficient):
            with np.errstate(all="ignore"):
                value = _in_range(float(np.float64(coefficient) ** float(exponent)), coefficient, exponent)
            coefficient = derived(value, coefficient, exponent)
        return self.product(coefficient, tuple((base, times(degree, exponent)) for base, degree in factors))

    def tree(self, terms: Terms) -> Node:
        if self.loose:
            terms = {factors: Fitted(coefficient) for factors, coefficient in terms.items()}
        return self._sum_tree(terms)

    def _as_product(self, terms: Terms, keep_sign: bool = False) -> tuple[float, Factors]:
        """One term as it is; a sum as a single base, with a standard sign and no redundant constant."""
        if len(terms) == 1:
            return next((coefficient, factors) for factors, coefficient in terms.items())
        order, content = sorted(terms), 1.0
        if self.loose or all(map(is_fitted, terms.values())):
            unit = next(factors for factors in order if factors)
            content = Fitted(abs(terms[unit]))
            terms = {
                factors: Fitted(_in_range(value / content, value, content))
                for factors, value in terms.items()
            }
            terms[unit] = math.copysign(1.0, terms[unit])
        leading = order[1] if not order[0] and is_fitted(terms[()]) else order[0]
        if terms[leading] < 0 and not keep_sign:
            content, terms = times(-1.0, content), scaled(terms, -1.0)
        return content, ((self._sum_tree(terms), 1.0),)

    def is_positive(self, base: Node, exponent: float = 1.0) -> bool:
        if base.op == "var" and base.value in self.positive:
            return True
        if base.op in ("exp", "cosh", "abs", "sqrt", "square") or not exponent.is_integer():
            return True
        if base.op in ("const", "num"):
            return base.value > 0 and not base.label
        return base.op in ("add", "mul", "div") and all(map(self.is_positive, base.args))

    def _function(self, node: Node, args: list[Terms]) -> Terms:
        op, inner = node.op, args[0]
        if op in OPERATORS and op != "hole" and not any(any(arg) for arg in args):
            numbers = [arg.get((), 0.0) for arg in args]
            with np.errstate(all="ignore"):
                value = float(OPERATORS[op].value(*map(float, numbers)))
            return {(): derived(value, *numbers)} if value else {}
        if op == "exp":
            return self._exp(inner)
        if (
            op in ("sin", "cos")
            and (turns := tidied(inner.get((), 0.0) / (math.pi / 2)))
            and turns.is_integer()
        ):
            quarter = int(turns) + (op == "cos")  # sin(x + quarter·π/2)
            rest = {factors: entry for factors, entry in inner.items() if factors}
            return scaled(
                self._function(node._replace(op="cos" if quarter % 2 else "sin"), [rest]),
                -1.0 if quarter % 4 > 1 else 1.0,
            )
        outside = 1.0
        if (op in _ODD or op in _EVEN) and inner[max(inner)] < 0:
            args, outside = [scaled(inner, -1.0)], -1.0 if op in _ODD else 1.0
        if len(inner) == 1:
            ((factors, coefficient),) = args[0].items()
            plain = coefficient == 1 and not is_fitted(coefficient)
            base, exponent = factors[0] if factors else (node, 0.0)
            if plain and len(factors) == 1 and exponent == 1 and (op, base.op) in _INVERSES:
                return scaled(self.terms(base.args[0]), outside)
            shared = all(abs(entry[1]) == abs(exponent) and self.is_positive(*entry) for entry in factors)
            is_free_root = is_fitted(coefficient) and 1e-100 < coefficient < 1e100 and abs(exponent) == 0.5
            if op == "log" and shared and ((plain and exponent != 1) or is_free_root):
                factor = Fitted(coefficient ** (1 / exponent)) if is_free_root else 1.0
                inside = _product_tree(
                    factor, tuple((entry, power / exponent) for entry, power in factors), True
                )
                return scaled(self.terms(call("log", inside)), exponent)
        # A free factor inside a logarithm would only repeat a free term outside it.
        build = self._sum_tree if op == "log" and len(inner) == 1 else self.tree
        return {((Node(op, tuple(map(build, args)), 0.0, node.label), 1.0),): outside}

    def _exp(self, inner: Terms) -> Terms:
        """Take out of the exponential a free term, as a factor, and logarithms, as powers."""
        outside: Terms = {(): 1.0}
        for factors, coefficient in list(inner.items()):
            if not factors and is_fitted(coefficient) and abs(coefficient) < 300:
                outside = scaled(outside, Fitted(math.exp(inner.pop(factors))))
            elif len(factors) == 1 and factors[0][0].op == "log" and factors[0][1] == 1 and self.exact_powers:
                base = self.terms(factors[0][0].args[0])
                outside = self.multiply(outside, self.raised(base, inner.pop(factors)))
        return self.multiply(outside, {((call("exp", self.tree(inner)), 1.0),): 1.0}) if inner else outside

    def _sum_tree(self, terms: Terms) -> Node:
        """Positive terms first. A number leads only as the 1 of `1 + x`, or to spare a minus sign."""
        signed = [self._without_minus(coefficient, factors) for factors, coefficient in terms.items()]
        signed.sort(
            key=lambda entry: (entry[0] < 0, not entry[1] and entry[0] != 1, [(b, -e) for b, e in entry[1]])
        )
        if not signed:
            return num(0)
        total = _product_tree(*signed[0], self.exact_powers)
        for coefficient, factors in signed[1:]:
            term = _product_tree(type(coefficient)(abs(coefficient)), factors, self.exact_powers)
            total = Node("add" if coefficient > 0 else "sub", (total, term))
        return total

    def _negated(self, base: Node) -> Node | None:
        """-(a - b) as b - a, and -log(a/b) as log(b/a)."""
        if base.op == "log" and base.args[0].op == "div" and base.args[0].args[0] != ONE:
            return call("log", call("div", *reversed(base.args[0].args)))
        tight = Algebra(self.positive)
        return tight._sum_tree(scaled(tight.terms(base), -1.0)) if base.op == "sub" else None

    def _without_minus(self, coefficient: float, factors: Factors) -> tuple[float, Factors]:
        for place, (base, exponent) in enumerate(factors if coefficient < 0 else ()):
            if exponent % 2 == 1 and (flipped := self._negated(base)):
                return times(-1.0, coefficient), (
                    *factors[:place],
                    (flipped, exponent),
                    *factors[place + 1 :],
                )
        return coefficient, factors


# Factoring and polishing take the same subtrees apart again and again.
_remembered_terms = lru_cache(maxsize=4096)(Algebra._call_terms)


def _product_tree(coefficient: float, factors: Factors, exact_powers: bool) -> Node:
    """Bases with a like fractional power share it, as in sqrt(a**3/M) and (m/M)**(1/3)."""
    above, below, shared = list[Node](), list[Node](), dict[float, list[tuple[Node, float]]]()
    for base, exponent in sorted(factors, key=lambda factor: (bool(factor[0].args), not _is_sum(factor[0]))):
        if is_fitted(exponent):
            above.append(call("pow", base, const(exponent)))
        elif exponent.is_integer():
            (above if exponent > 0 else below).append(power(base, abs(exponent)))
        else:
            outer = 0.5 if (2 * exponent).is_integer() else abs(exponent)
            shared.setdefault(outer, []).append((base, exponent / outer))
    for outer, group in shared.items():
        form = None if is_fitted(coefficient) or outer != 0.5 else closed_form(coefficient)
        sign = (
            1.0
            if any(exponent > 0 for _, exponent in group) or (form and form.root and form.value > 1)
            else -1.0
        )
        if len(group) == 1 and exact_powers and not (form and form.root):
            root = power(group[0][0], abs(group[0][1] * outer))
        else:
            within = 1.0
            if form and form.root:
                within, coefficient = tidied(coefficient ** (2 * sign)), math.copysign(1.0, coefficient)
            inner = tuple((base, sign * exponent) for base, exponent in group)
            root = power(_product_tree(within, inner, exact_powers), outer)
        (above if sign > 0 else below).append(root)
    negate = coefficient < 0 and bool(above) and not is_fitted(coefficient)
    if is_fitted(coefficient) or not above:
        above.insert(0, _leaf(coefficient))
    elif _divides(abs(coefficient)):
        below.insert(0, num(tidied(1 / abs(coefficient))))
    elif abs(coefficient) != 1:
        above.insert(0, num(coefficient))
        negate = False
    if negate and below and below[0].op == "num":
        negate, below[0] = False, num(-below[0].value)
    top = chain("mul", above) if above else ONE
    result = call("div", top, chain("mul", below)) if below else top
    return call("neg", result) if negate else result


def _divides(value: float) -> bool:
    """Whether an exact factor reads better as a divisor: x/2, x/25.92."""
    if form := closed_form(value):
        inverse = form._replace(above=form.below, below=form.above)
        is_unit_fraction = form.above == 1 and form.pi_power <= 0 and value != 1
        return is_unit_fraction or (form.above >= 10 and inverse.is_decimal and not form.is_decimal)
    return (
        math.isfinite(value)
        and value > 0
        and is_short(1 / value)
        and number_bits(1 / value) < number_bits(value)
    )


def _leaf(number: float) -> Node:
    return const(number) if is_fitted(number) else num(number)


def _is_sum(node: Node) -> bool:
    return node.op in ("add", "sub")
