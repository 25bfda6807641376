"""Between sums of logarithms, which are easy to find, and the products that they stand for."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.terms import Algebra, Factors, Fitted, Terms
from lawsmith.expressions.tree import Node, call, chain, const, monomial, substitute, var, variables
from lawsmith.expressions.values import values
from lawsmith.search.implicit.problem import Cloud

_EXPONENT_SLACK = 0.04  # of a fitted exponent from a whole one; the fit on all rows decides
_MANY_LOGS = 3


def opened_logarithm(node: Node, algebra: Algebra) -> Node:
    """The logarithm of a product of positive things as a sum, whose terms can be judged one by one."""
    if node.op != "log" or len(inner := algebra.terms(node.args[0])) != 1:
        return node
    ((factors, coefficient),) = inner.items()
    if coefficient <= 0 or not all(algebra.is_positive(base) for base, _ in factors):
        return node
    parts = [call("mul", const(exponent), call("log", base)) for base, exponent in factors]
    return chain("add", [const(math.log(coefficient)), *parts])


def exponentiated(cloud: Cloud, terms: Terms) -> Terms | None:
    """Many logarithms among other terms, as one column equal to a product of powers and an exponential."""
    algebra = cloud.space.algebra
    logs = [own for own in terms if len(own) == 1 and own[0][0].op == "log" and own[0][1] == 1]
    columns = [column for own in terms for column in variables(algebra.tree({own: 1.0}))]
    lone = [
        own
        for own in logs
        if (inner := own[0][0].args[0]).op == "var" and columns.count(int(inner.value)) == 1
    ]
    if not lone or len(logs) < _MANY_LOGS or len(logs) + (() in terms) == len(terms):
        return None
    pivot = max(lone, key=lambda own: values(algebra.tree({own: terms[own]}), cloud.X, cloud.count).std())
    ratios = {own: -c / terms[pivot] for own, c in terms.items() if own != pivot}
    rest = {
        own: round(2 * c) / 2 if own in logs and abs(2 * c - round(2 * c)) < 1e-7 else Fitted(c)
        for own, c in ratios.items()
    }
    return algebra.terms(call("sub", pivot[0][0].args[0], call("exp", algebra.tree(rest))))


def power_laws(cloud: Cloud, terms: Terms) -> Iterator[Terms]:
    """A sum of the logarithms of columns, as a product: with whole powers, then with real ones."""
    weights = _log_weights(terms)
    if len(weights) < 2:
        return
    columns, sizes = list(weights), np.array(list(weights.values()))
    X, least = cloud.X[columns], np.abs(sizes)[np.abs(sizes) > 0.1 * np.abs(sizes).max()].min()
    ratios: list[Factors] = []
    for scaled in (sizes * multiple / least for multiple in (1, 2, 3, 4)):
        if np.abs(scaled - scaled.round()).max() < _EXPONENT_SLACK * np.abs(scaled).max():
            # Logarithms have lost the sign, so the law may be between the squares.
            ratios = [_factors(columns, own * scaled.round()) for own in (1, 2)]
            break
    signed = [place for place, own in enumerate(X) if own.min() <= 0]
    if len(signed) < 2:
        lead = signed[0] if signed else int(np.argmax(np.abs(sizes) * np.log(X).std(axis=1)))
        ratios += [_real_powers(columns, -sizes / sizes[lead], slack) for slack in (_EXPONENT_SLACK, 0.0)]
    for ratio in dict.fromkeys(ratios):
        own = values(cloud.space.algebra.tree({ratio: 1.0}), cloud.X, cloud.count)
        if abs(np.sign(own).mean()) > 0.5:
            yield {ratio: 1.0, (): Fitted(-np.median(own))}


def _log_weights(terms: Terms) -> dict[int, float]:
    """If every term is the logarithm of a column, or of its square: each column's coefficient."""
    weights = {}
    for factors in filter(None, terms):
        (base, exponent), *others = factors
        if others or base.op != "log" or exponent != 1:
            return {}
        squared = base.args[0].op == "square"
        if (inner := base.args[0].args[0] if squared else base.args[0]).op != "var":
            return {}
        weights[int(inner.value)] = terms[factors] * (1 + squared)
    return weights


def _factors(columns: Sequence[int], exponents: Floats) -> Factors:
    return tuple(sorted((var(c), e) for c, e in zip(columns, exponents.tolist(), strict=True) if e))


def _real_powers(columns: list[int], exponents: Floats, slack: float) -> Factors:
    """Exponents near a whole number become it, and those near each other become one constant."""
    whole = np.abs(exponents - exponents.round()) <= slack / 2
    factors, pending = list(_factors(columns, exponents.round() * whole)), ~whole
    while pending.any():
        size = np.abs(exponents[pending]).max()
        alike = pending & (np.abs(exponents) >= size * (1 - slack / 2))
        base = substitute(monomial(np.sign(exponents) * alike), [var(column) for column in columns])
        factors.append(
            (base, Fitted(size))
            if alike.sum() > 1
            else (var(columns[alike.argmax()]), Fitted(exponents[alike][0]))
        )
        pending &= ~alike
    return tuple(sorted(factors))
