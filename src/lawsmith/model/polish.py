"""Make a fitted formula as short as the data allow: drop idle terms, snap constants, tie equal ones."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np

from lawsmith.expressions.cases import cases_of
from lawsmith.expressions.division import divisions
from lawsmith.expressions.identities import identities
from lawsmith.expressions.simplify import opened_if_smaller, shortest, simplify
from lawsmith.expressions.tree import (
    Node,
    call,
    const,
    constants,
    monomial,
    postorder,
    power,
    powers_of,
    rewrites,
    size,
    substitute,
    transform,
    var,
    with_constants,
)
from lawsmith.kernels.evaluate import trace
from lawsmith.model.candidate import DIGIT_BITS, Candidate, measure, rank
from lawsmith.model.data import Data
from lawsmith.model.fit import CLOSE, standard_errors
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.model.monomials import monomial_values, with_dimension
from lawsmith.model.snapping import ODDS_BITS, exponents_among_constants, snaps, ties
from lawsmith.model.space import Space

_MOST_TRIALS = 40  # fits for one formula
# In all the forms tried for an exact formula, which takes some milliseconds; for a contender; for any other.
_FACTORED_NODES, THOROUGH_NODES, _QUICK_NODES = 4000, 666, 250
_SURE = 0.1  # the relative error below which constants are snapped all at once
_UNSOUND_LOSS = 1.05  # times the spread, that a step towards a sound formula may cost
_KNOWN_PRODUCTS = 12  # the shortest, tried in a constant's place


def polish(data: Data, likelihood: Likelihood, tree: Node, thorough: bool = False) -> tuple[Candidate, int]:
    """The polished formula, and the fits that it took. It is factored if exact, or if `thorough`."""
    best = measure(data, likelihood, simplify(tree, data.space.algebra), CLOSE)
    # Before any constant is made exact: 9.6*x*(1/x + 5/32) would cost no more than 9.6 + 1.5*x, and stay.
    if best.exactness and not data.space.has_template:
        opened = measure(data, likelihood, opened_if_smaller(best.tree, data.space.algebra), None)
        best = opened if _is_better(opened, best, likelihood) else best
    tried, improved, extra = {best.tree}, True, 0
    while improved and best.spread < math.inf:
        improved = False
        nodes = _FACTORED_NODES if best.exactness else THOROUGH_NODES if thorough else _QUICK_NODES
        forms = variants(data, likelihood, best, nodes)
        if thorough or best.exactness:
            forms = chain(forms, _factored(data, best.tree, nodes))
            extra += best.size // 6
        for form in forms:
            if form not in tried and len(tried) < _MOST_TRIALS:
                tried.add(form)
                if improved := _is_better(other := measure(data, likelihood, form, CLOSE), best, likelihood):
                    best = other
                    break
    return best, len(tried) + extra


def factor(data: Data, tree: Node, nodes: int = _FACTORED_NODES) -> Node:
    """The equal form that is cheapest to describe."""
    space = data.space

    def cost(form: Node) -> float:
        foreign = not space.language.can_write(form)
        return space.prior.structure_bits(form) + DIGIT_BITS * len(constants(form)) + 1e3 * foreign

    return shortest(tree, space.algebra, cost, nodes)


def _factored(data: Data, tree: Node, nodes: int) -> Iterator[Node]:
    """Lazily, since it is dear and a variant often does better first."""
    yield factor(data, tree, nodes)


def thawed(tree: Node) -> Node:
    """With every exact number a free constant, except simple exponents."""

    def thaw(node: Node) -> Node:
        if node.op == "pow" and powers_of(node):
            return node
        return node._replace(args=tuple(const(arg.value) if arg.op == "num" else arg for arg in node.args))

    return transform(tree, thaw)


def _is_better(other: Candidate, best: Candidate, likelihood: Likelihood) -> bool:
    if best.bits == math.inf and other.bits == math.inf:  # unsound as yet, but snapping may mend that
        return other.spread < _UNSOUND_LOSS * best.spread
    return rank(other, likelihood) < rank(best, likelihood)


def variants(
    data: Data, likelihood: Likelihood, best: Candidate, nodes: int = _QUICK_NODES
) -> Iterator[Node]:
    """Shorter formulas within the constants' errors, the boldest first."""
    space, tree, leaves = data.space, best.tree, constants(best.tree)
    yield from (simplify(form, space.algebra) for form in rewrites(tree, _without_absolute_value))
    if not space.has_template:
        if best.exactness and tree.op == "where":  # one piece may hold on every row
            yield from cases_of(tree)[1]
        changes = [partial(change, algebra=space.algebra) for change in (identities, divisions)]
        changes = changes if best.exactness else changes[:1]
        forms = (simplify(form, space.algebra) for change in changes for form in rewrites(tree, change))
        shorter = (form for form in forms if size(form) <= best.size and space.language.can_write(form))
        yield from sorted(shorter, key=size)
    if not leaves or (best.size == 1 and not best.exactness):  # a mean is no law, and has no exact value
        return
    errors = _errors(data, likelihood, best)
    if data.fixed_columns and not space.has_template:
        yield from _with_known_constants(data, tree, errors)
    # Where the units leave only a pure number, an exact one is expected; but not in a rough rule of thumb.
    odds_bits = math.inf if best.spread > likelihood.null_spread / 2 else 0 if space.is_closed else ODDS_BITS
    yield from _snapped(space, best, errors, odds_bits)
    # A number may merge into the constants: a/(1 + b*x) is c/(d + x), and a*exp(x - 1) is b*exp(x).
    for thawed in rewrites(tree, _with_free_term):
        if len(constants(form := simplify(thawed, space.algebra))) <= len(leaves) and size(form) < best.size:
            yield form
    for tied in () if space.has_template else ties([leaf.value for leaf in leaves], errors):
        if len(constants(form := factor(data, with_constants(tree, tied), nodes))) < len(leaves):
            yield form


def _errors(data: Data, likelihood: Likelihood, best: Candidate) -> list[float]:
    values, count = [leaf.value for leaf in constants(best.tree)], data.count
    traced = trace(data.space.encode(best.tree), data.rows.weighted(likelihood.precision))
    prediction, jacobian = traced.values[-1, :count], traced.jacobian()[:, :count]
    weights = likelihood.weights(prediction, 0.3)
    residuals = (data.y - prediction) * weights
    level = math.sqrt(residuals @ residuals / max(min(count, likelihood.effective_rows) - len(values), 1))
    errors, _ = standard_errors(jacobian * (weights / likelihood.precision), values, max(level, 1e-15))
    # What an exact fit leaves is rounding, so any value within that will do.
    return np.maximum(errors, bool(best.exactness) * best.spread * np.abs(values)).tolist()


def _snapped(space: Space, best: Candidate, errors: list[float], odds_bits: float) -> Iterator[Node]:
    """With all the well-determined constants made exact, then with one at a time."""
    tree, leaves = best.tree, constants(best.tree)
    carriers = space.assign(tree).carriers if space.has_units else []
    options = [
        (i, exact)
        for i, (leaf, is_exponent) in enumerate(zip(leaves, exponents_among_constants(tree), strict=True))
        for exact in snaps(leaf.value, errors[i], is_exponent, leaf in carriers, odds_bits)
        if not leaf.label
    ]
    # Constants with a huge error are redundant: only one of them can go at a time.
    sure = {
        i: exact
        for i, exact in reversed(options)
        if errors[i] < _SURE * abs(leaves[i].value) or best.exactness
    }
    options.sort(
        key=lambda option: (
            option[1].value != 0,
            abs(leaves[option[0]].value - option[1].value) / (errors[option[0]] or 1),
        )
    )
    for choice in [sure] * (len(sure) > 1) + [{i: exact} for i, exact in options]:
        yield simplify(
            with_constants(tree, [choice.get(i, leaf) for i, leaf in enumerate(leaves)]), space.algebra
        )


def _without_absolute_value(node: Node) -> Iterator[Node]:
    """|u| as u or −u, and likewise a power of u². One of which is right if u keeps its sign on these rows."""
    if node.op == "abs":
        yield from (node.args[0], call("neg", node.args[0]))
    elif node.op in ("pow", "sqrt") and node.args[0].op == "square" and (powers := powers_of(node)):
        (inner,) = node.args[0].args
        yield from (power(base, 2 * powers[0]) for base in (inner, call("neg", inner)))


def _with_free_term(node: Node) -> Iterator[Node]:
    if node.op in ("add", "sub") and any(arg.op == "num" for arg in node.args):
        yield node._replace(args=tuple(const(arg.value) if arg.op == "num" else arg for arg in node.args))


def _with_known_constants(data: Data, tree: Node, errors: list[float]) -> Iterator[Node]:
    """A fitted constant written as a product of known ones, times a round number if the data allow."""
    space, known, leaves = data.space, data.fixed_columns, constants(tree)
    dimensions = [
        entry
        for node, entry in zip(postorder(tree), space.assign(tree).dimensions, strict=True)
        if node.op == "const"
    ]
    for place, (leaf, error, dimension) in enumerate(zip(leaves, errors, dimensions, strict=True)):
        exponents = with_dimension(space, known, dimension)[0][:_KNOWN_PRODUCTS]
        sizes = monomial_values(exponents, data.X[known, :1])[:, 0].tolist()
        forms = [
            (exact, entry)
            for entry, size in zip(exponents, sizes, strict=True)
            if 0 < abs(size) < math.inf
            for exact in snaps(leaf.value / size, error / abs(size), False, False)
            if exact.value
        ]
        if dimension and sizes:
            forms.append((const(leaf.value / sizes[0]), exponents[0]))
        for number, entry in forms[:3]:
            written = call("mul", number, substitute(monomial(entry), [var(column) for column in known]))
            yield simplify(
                with_constants(tree, [*leaves[:place], written, *leaves[place + 1 :]]), space.algebra
            )
