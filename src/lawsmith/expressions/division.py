"""Long division of one sum by another, which cancels a common factor or takes out a leading term."""

from collections.abc import Iterator
from contextlib import suppress

from lawsmith.expressions.simplify import EQUAL, multiplied_out
from lawsmith.expressions.terms import Algebra, Factors, OutOfRange, Terms, add_into, times
from lawsmith.expressions.tree import ONE, Node, call

_MOST_STEPS = 5  # a longer quotient is seldom shorter than the ratio


def divisions(node: Node, algebra: Algebra) -> Iterator[Node]:
    """A ratio as quotient + remainder/divisor; and as 1/quotient, if its top divides its bottom."""
    if node.op != "div":
        return
    with suppress(OutOfRange):
        top, bottom = (multiplied_out(algebra.terms(arg), algebra) for arg in node.args)
        if len(top) > 1 and len(bottom) > 1:
            for quotient, rest in _steps(top, bottom, algebra):
                yield call("add", algebra.tree(quotient), call("div", algebra.tree(rest), node.args[1]))
            for quotient, rest in _steps(bottom, top, algebra):
                if not rest:
                    yield call("div", ONE, algebra.tree(quotient))


def _steps(dividend: Terms, divisor: Terms, algebra: Algebra) -> Iterator[tuple[Terms, Terms]]:
    """The quotient and remainder after each step: from the highest powers, and then from the lowest."""
    bases = sorted({base for factors in (*dividend, *divisor) for base, _ in factors})

    def exponents(factors: Factors) -> list[float]:
        return [dict(factors).get(base, 0.0) for base in bases]

    for leading in (max, min):
        pivot, quotient, rest = leading(divisor, key=exponents), dict[Factors, float](), dict(dividend)
        for _ in range(_MOST_STEPS):
            top = leading(rest, key=exponents)
            step = algebra.multiply({top: rest[top]}, algebra.raised({pivot: divisor[pivot]}, -1.0))
            for term in step.items():
                add_into(quotient, *term)
            for factors, coefficient in divisor.items():
                _subtract(rest, algebra.multiply(step, {factors: coefficient}))
            yield quotient, rest
            if not rest:
                return


def _subtract(total: Terms, terms: Terms) -> None:
    """Fitted coefficients cancel though their last digits differ."""
    for factors, coefficient in terms.items():
        if abs(total.get(factors, 0.0) - coefficient) < EQUAL * abs(coefficient):
            del total[factors]
        else:
            add_into(total, factors, times(-1.0, coefficient))
