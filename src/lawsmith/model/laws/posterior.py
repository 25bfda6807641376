"""The posterior over the forms of one implicit law, with the prior and the evidence that formulas have.

Formulas also pay for tying columns of unknown unit. Laws do not: in a circle, or the sine of an angle,
that is no accident.
"""

import math
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from lawsmith.expressions.terms import OutOfRange
from lawsmith.expressions.tree import constants, skeleton, variables
from lawsmith.model.calibration import Standing, count_alike, form_probabilities
from lawsmith.model.candidate import FEW_DIGITS
from lawsmith.model.evidence import VALUE_BITS, WIDTH, evidence, misfit_kernels
from lawsmith.model.hypothesis import misfit_price
from lawsmith.model.laws.cloud import SMALL_TABLE, Cloud
from lawsmith.model.laws.fitting import Fitting
from lawsmith.model.laws.judge import cleared_of_fractions
from lawsmith.model.laws.prior import form_bits, functions_in, grammar_bits
from lawsmith.model.laws.relation import Relation, best_of
from lawsmith.model.likelihoods.base import root_mean_square
from lawsmith.model.posterior import form_key

_SAME_SURFACE = 0.995  # the least `correlation` that fitting leaves between two writings
# The contrast of all rows together at which the odds are as a formula's, and past which they stay put.
_SHARP, _SHARPEST = 128.0, 2048.0
_MOST_CONSTANTS = 2  # that count against a form: a library's terms come whole, as a conic's do


def ranked_forms(
    cloud: Cloud, forms: Sequence[Relation], is_approximate: Callable[[Relation], bool]
) -> list[Relation]:
    """The most probable form and its rivals. The rest of the probability belongs to forms not found."""
    leader = best_of(forms)
    if leader.exactness and leader.spread < FEW_DIGITS:
        return [leader._replace(probability=1.0)]

    def bits(form: Relation) -> float:
        """A longer surface can bend towards the rows' noise, so it must win by more than chance.

        A commoner curve need not, or a free exponent would lose to any round one near it.
        """
        is_commoner = form.curve_bits < leader.curve_bits < math.inf
        margin = form.vuong_bits(leader) * (form.bits > leader.bits and not is_commoner)
        return form_bits(cloud, form) + _evidence_bits(cloud, form, leader.effective_rows) + margin

    keys = {form.tree: _key(cloud, form) for form in forms}

    def are_twins(form: Relation, other: Relation) -> bool:
        return keys[form.tree] == keys[other.tree] or _restates(form, other)

    groups, totals = list[list[Relation]](), []
    for total, form in sorted(((bits(form), form) for form in forms), key=lambda entry: entry[0]):
        if twins := next((group for group in groups if are_twins(form, group[0])), None):
            twins.append(form)
        else:
            groups.append([form])
            totals.append(total)
    best = groups[0][0]
    sharpness = min(max(best.contrast * math.sqrt(best.effective_rows), 1.0), _SHARPEST)
    coarseness = math.log2(_SHARP / sharpness)
    count = min(best.parameters, _MOST_CONSTANTS)
    # This search sees few of the forms that a formula's would, even beside a common curve.
    price = cloud.space.prior.form_bits(best.tree) + VALUE_BITS * best.parameters
    alike = count_alike(
        [total - form_bits(cloud, group[0]) for total, group in zip(totals, groups, strict=True)]
    )
    standing = Standing(price, alike, count, is_approximate(best), coarseness=coarseness)
    shares = zip(groups, form_probabilities(totals, standing), strict=True)
    return [_best_written(cloud, group)._replace(probability=share) for group, share in shares]


def _best_written(cloud: Cloud, twins: list[Relation]) -> Relation:
    """The catalogue may have the lower price for p = c/V, but p·V = c is shorter.

    Of equally short ones, that which leads with the latest column, where people put what they read.
    """
    best = twins[0]
    alike = (each for each in twins if each.parameters == best.parameters)
    latest_first = sorted(alike, key=lambda each: variables(each.tree.args[0]), reverse=True)
    return min(latest_first, key=lambda each: grammar_bits(cloud, each.tree))._replace(bits=best.bits)


def _restates(form: Relation, other: Relation) -> bool:
    """Whether the two are one surface written in two ways, as a power law and its square are."""
    is_as_near = math.isclose(form.spread, other.spread, rel_tol=1 - _SAME_SURFACE)
    is_alike = is_as_near or functions_in(form.tree) == functions_in(other.tree)
    return is_alike and form.parameters == other.parameters and form.correlation(other) > _SAME_SURFACE


def _key(cloud: Cloud, form: Relation) -> Hashable:
    """Equal for forms that have the same terms."""
    algebra = cloud.space.algebra
    try:
        return form_key(algebra.tree(cleared_of_fractions(algebra.terms(form.tree), algebra)), algebra)
    except OutOfRange:
        return skeleton(form.tree)


def _evidence_bits(cloud: Cloud, form: Relation, rows: float) -> float:
    """As if on so many independent rows, so that forms in different columns compare."""
    fitting = Fitting.of(cloud, form.tree, form.relative)
    jacobian, residuals = fitting.likelihood.sandwich(fitting.surface, form.parameters)
    widths = WIDTH * np.abs([leaf.value for leaf in constants(form.tree)])
    jacobian = np.nan_to_num(jacobian * widths[:, None], posinf=0, neginf=0)
    # A misfit is smooth over the rows' feet. Over the rows themselves, so is their noise.
    kernels = misfit_kernels(np.nan_to_num(fitting.offsets.feet)) if cloud.count <= SMALL_TABLE else []
    found = evidence(
        residuals,
        jacobian,
        kernels,
        null_spread=1.0,  # distances are in the columns' spreads
        share=rows / len(residuals),
        misfit_bits=misfit_price(form.parameters, None if form.is_curve else form.bits),
    )
    # Student's t is least squares near its optimum, but for the height of that optimum.
    return found.bits + rows * math.log2(form.spread / (root_mean_square(residuals) or form.spread))
