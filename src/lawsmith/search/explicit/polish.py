"""Make a fitted formula as short as the data allow: drop idle terms, snap constants, tie equal ones."""

import math
from collections.abc import Iterator

from lawsmith.expressions.simplify import shortest, simplify
from lawsmith.expressions.tree import (
    ONE,
    Node,
    call,
    const,
    constants,
    monomial,
    postorder,
    substitute,
    transform,
    var,
    with_constants,
)
from lawsmith.kernels.evaluate import trace
from lawsmith.search.bank.monomials import monomial_values, with_dimension
from lawsmith.search.explicit.fitting import CLOSE, Candidate, measure, standard_errors
from lawsmith.search.explicit.objective import Objective
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.snapping import exponents_among_constants, snaps, ties

FEW_DIGITS = 1e-4  # a match to the table's digits, at a spread above this, may be luck
_MOST_TRIALS = 40
_FACTORED_NODES = 4000
_KNOWN_PRODUCTS = 12


def rank(candidate: Candidate, objective: Objective) -> tuple[float, float]:
    """Lower is better. Among formulas that are equally exact, what is left is rounding, so only length counts."""
    if candidate.exactness and candidate.spread < FEW_DIGITS and candidate.bits < math.inf:
        return -candidate.exactness, candidate.bits + candidate.parameters * (
            10.0 + 10.0 * candidate.exactness
        )
    return 0, candidate.length(objective)


def polish(
    problem: Problem, objective: Objective, tree: Node, thorough: bool = False
) -> tuple[Candidate, int]:
    """The polished formula, and the fits that it took. An exact one is also factored, as is any if `thorough`."""
    best = measure(problem, objective, simplify(tree, problem.space.algebra), CLOSE)
    trials, tried, factored = 1, set[Node](), False
    while best.spread < math.inf and trials < _MOST_TRIALS:
        for variant in _variants(problem, objective, best, thorough):
            if variant not in tried and trials < _MOST_TRIALS:
                tried.add(variant)
                trials += 1
                other = measure(problem, objective, variant, CLOSE)
                if _is_better(other, best, objective):
                    best = other
                    break
        else:
            if factored or not (thorough or best.exactness):
                break
            factored, trials = True, trials + best.size // 3
            other = measure(
                problem,
                objective,
                factor(problem, best.tree, _FACTORED_NODES // (1 if best.exactness else 4)),
                CLOSE,
            )
            if other.tree == best.tree or rank(other, objective) > rank(best, objective):
                break
            best = other
    return best, trials


def factor(problem: Problem, tree: Node, nodes: int = _FACTORED_NODES) -> Node:
    """The equal form that is cheapest to describe."""
    space = problem.space

    def cost(form: Node) -> float:
        return (
            space.structure_bits(form)
            + 10 * len(constants(form))
            + 1e3 * (not space.language.uses_only_own(form))
        )

    return shortest(tree, space.algebra, cost, nodes)


def _is_better(other: Candidate, best: Candidate, objective: Objective) -> bool:
    if best.bits == math.inf and other.bits == math.inf:  # unsound as yet, but snapping may mend that
        return other.spread < 1.05 * best.spread
    return rank(other, objective) < rank(best, objective)


def _variants(problem: Problem, objective: Objective, best: Candidate, thorough: bool) -> Iterator[Node]:
    """Shorter formulas within the constants' errors, the boldest first."""
    space, tree, leaves = problem.space, best.tree, constants(best.tree)
    if not leaves:
        return
    values, count = [leaf.value for leaf in leaves], problem.count
    traced = trace(space.encode(tree), problem.rows.weighted(objective.precision))
    prediction, jacobian = traced.values[-1, :count], traced.jacobian()[:, :count]
    weights = objective.weights(prediction, 0.3)
    residuals = (problem.y - prediction) * weights
    level = math.sqrt(residuals @ residuals / max(min(count, objective.evidence) - len(values), 1))
    errors = standard_errors(jacobian * (weights / objective.precision), values, max(level, 1e-15))[
        0
    ].tolist()
    if best.exactness:  # what is left is rounding, so any value within it will do
        errors = [max(error, best.spread * abs(value)) for error, value in zip(errors, values, strict=True)]
    carriers = space.assign(tree).carriers if space.has_units else []
    options = [
        [] if leaf.label else list(snaps(leaf.value, error, is_exponent, leaf in carriers, space.is_closed))
        for leaf, error, is_exponent in zip(leaves, errors, exponents_among_constants(tree), strict=True)
    ]

    def snapped(choice: dict[int, Node]) -> Node:
        return simplify(
            with_constants(tree, [choice.get(i, leaf) for i, leaf in enumerate(leaves)]), space.algebra
        )

    if problem.fixed_columns and not space.has_template:
        yield from _with_known_constants(problem, tree, errors)
    # Constants with a huge error are redundant: only one of them can go at a time.
    sure = {
        i: own[0]
        for i, own in enumerate(options)
        if own and (errors[i] < 0.1 * abs(values[i]) or best.exactness)
    }
    if len(sure) > 1:
        yield snapped(sure)
    single = [
        (abs(values[i] - exact.value) / errors[i], i, exact) for i, own in enumerate(options) for exact in own
    ]
    for _, i, exact in sorted(single, key=lambda entry: (entry[2].value != 0, entry[0])):
        yield snapped({i: exact})
    # a/(1 + b*x) has as many constants as c/(d + x), and more nodes.
    ones = transform(
        tree,
        lambda n: (
            n._replace(args=(const(1), n.args[1])) if n.op in ("add", "sub") and n.args[0] == ONE else n
        ),
    )
    if ones != tree and len(constants(form := simplify(ones, space.algebra))) <= len(leaves):
        yield form
    if not any(node.label for node in postorder(tree)):
        for tied in ties(values, errors):
            if len(
                constants(
                    form := factor(
                        problem,
                        with_constants(tree, tied),
                        _FACTORED_NODES // (4 if thorough or best.exactness else 16),
                    )
                )
            ) < len(leaves):
                yield form


def _with_known_constants(problem: Problem, tree: Node, errors: list[float]) -> Iterator[Node]:
    """A fitted constant written as a product of known ones, times a round number if the data allow."""
    space, known, leaves = problem.space, problem.fixed_columns, constants(tree)
    dimensions = [
        own
        for node, own in zip(postorder(tree), space.assign(tree).dimensions, strict=True)
        if node.op == "const"
    ]
    for place, (leaf, error, dimension) in enumerate(zip(leaves, errors, dimensions, strict=True)):
        exponents = with_dimension(space, known, dimension)[0][:_KNOWN_PRODUCTS]
        sizes = monomial_values(exponents, problem.X[known, :1])[:, 0].tolist()
        forms = [
            (exact, own)
            for own, size in zip(exponents, sizes, strict=True)
            if 0 < abs(size) < math.inf
            for exact in snaps(leaf.value / size, error / abs(size), False, False)
            if exact.value
        ]
        if dimension and sizes:
            forms.append((const(leaf.value / sizes[0]), exponents[0]))
        for number, own in forms[:3]:
            written = call("mul", number, substitute(monomial(own), [var(column) for column in known]))
            yield simplify(
                with_constants(tree, [*leaves[:place], written, *leaves[place + 1 :]]), space.algebra
            )
