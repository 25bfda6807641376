"""The price of a relation: in the free grammar or, where that is less, as one of the common ones.

A common relation is a curve of the catalogue, solved for any of its columns, or a plane, conic or quadric.
"""

import math
from dataclasses import replace

from lawsmith.expressions.simplify import multiplied_out
from lawsmith.expressions.terms import is_fitted
from lawsmith.expressions.tree import Node, postorder, variables
from lawsmith.model.evidence import VALUE_BITS
from lawsmith.model.laws.cloud import Cloud
from lawsmith.model.laws.relation import Relation
from lawsmith.model.prior import TRANSCENDENTAL

_FUNCTION_BITS = 4.0  # beyond its usual price: with no target, far more sums of functions fit by luck
_MARGIN_BITS = 4.0  # by which a law of the free grammar must pay for its own description
_WALK_BITS = 13.0  # more for a common relation among columns that may be walks, since those lie near one too
_WRITING_SHARE = 0.2  # of a quadric's further bits in the grammar, so that its shortest writing wins
_QUADRIC_BITS = 8.0  # beside the choice of its columns, and a bit for each term that it might have


def grammar_bits(cloud: Cloud, tree: Node) -> float:
    """Infinite if the tree may not be offered. One in the making may be twice as long as once factored."""
    language = cloud.space.language
    if not cloud.memo.get("language", lambda: replace(language, max_size=2 * language.max_size)).allows(tree):
        return math.inf
    return cloud.space.prior.bits(tree) + _FUNCTION_BITS * len(functions_in(tree))


def priced(cloud: Cloud, relation: Relation, may_be_walks: bool) -> tuple[Relation, float]:
    """The relation with fewer `bits` if it is common; and what it must save on the rows to hold."""
    grammar = relation.bits
    if grammar == math.inf:
        return relation, grammar
    common = _listed_bits(cloud, relation) + VALUE_BITS * relation.parameters + _WALK_BITS * may_be_walks
    if common < grammar:
        writing_bits = 0.0 if relation.is_curve else _WRITING_SHARE * (grammar - common)
        relation = relation._replace(bits=common + writing_bits)
    return relation, min(grammar + _MARGIN_BITS, common)


def form_bits(cloud: Cloud, relation: Relation) -> float:
    """For the final choice."""
    bits = min(cloud.space.prior.form_bits(relation.tree), _listed_bits(cloud, relation))
    return bits + VALUE_BITS * relation.parameters


def functions_in(tree: Node) -> list[str]:
    """The transcendental ones, in order of name."""
    return sorted(node.op for node in postorder(tree) if node.op in TRANSCENDENTAL)


def _listed_bits(cloud: Cloud, relation: Relation) -> float:
    """Without the constants."""
    prior = cloud.space.prior
    return min(relation.curve_bits + prior.price("var") + prior.price("sub"), _quadric_bits(cloud, relation))


def _quadric_bits(cloud: Cloud, relation: Relation) -> float:
    """All but two of its coefficients are fitted, as in a circle. More exact ones need the grammar."""
    algebra, used = cloud.space.algebra, len(variables(relation.tree))
    terms = multiplied_out(algebra.terms(relation.tree), algebra)
    factors = (factor for term in terms for factor in term)
    if not all(base.op == "var" and power in (1, 2) and not is_fitted(power) for base, power in factors):
        return math.inf
    degree = max(round(sum(power for _, power in term)) for term in terms)
    if degree > 2 or relation.parameters < len(terms) - 2:
        return math.inf
    return _QUADRIC_BITS + math.log2(math.comb(len(cloud.X), used)) + math.comb(used + degree, degree)
