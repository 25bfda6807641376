"""The default search for a formula, as tables. Each inner list is a round, whose tasks run side by side."""

from lawsmith.archives.formulas import MANY_ROWS
from lawsmith.contexts.formula import Context
from lawsmith.engine.plan import Step, Table
from lawsmith.expressions.cases import has_cases
from lawsmith.expressions.tree import variables
from lawsmith.model.data import balanced_weights
from lawsmith.model.likelihoods.base import root_mean_square
from lawsmith.proposers import (
    catalogue,
    collapse,
    given,
    islands,
    local,
    pairs,
    polynomials,
    power_law,
    quadratic,
    regimes,
    signomials,
    sparse,
    subproblems,
    waves,
)

_LOUD = 0.2  # of the spread with no law: so much may be a missing wave, whatever it looks like
_SMOOTH = 0.005  # a relative error: a smooth formula seldom comes so near a law with a break
_BREAK_CYCLES = 4  # on clean rows, from one late search for a break to the next
_LOST = 0.5  # of the spread with no law: a formula that leaves more says nothing about the noise


def has_digits(context: Context) -> bool:
    return context.data.has_many_digits


def may_be_clean(context: Context) -> bool:
    """At first a quick oscillation passes for noise, but then the best formula explains little."""
    archive = context.archive
    is_lost = archive.unexplained > _LOST and context.cycle <= 1
    return has_digits(context) and ((archive.pattern.found and not archive.is_noisy) or is_lost)


def may_hide_a_term(context: Context) -> bool:
    """A term that varies wildly from row to row shows no pattern, but neither is it Gaussian."""
    archive = context.archive
    return bool(archive.front) and has_digits(context) and (may_be_clean(context) or not archive.is_gaussian)


def may_hide_a_wave(context: Context) -> bool:
    """A quick wave looks like noise from row to row. Local search finds most of the slow ones."""
    archive = context.archive
    if archive.pattern.is_hidden or (context.cycle == 2 and archive.front and may_be_clean(context)):
        return True
    return archive.is_noisy and (archive.unexplained > _LOUD or not archive.is_gaussian)


def is_constant(context: Context) -> bool:
    """The search may then stop at "noise" before the opening's last round, so waves are tried early."""
    return bool(context.archive.front) and not variables(context.archive.front.best.tree)


def may_break(context: Context) -> bool:
    """On clean rows two pieces always fit better than one, so there a break gets few chances to lead."""
    archive = context.archive
    if not archive.front or not may_be_clean(context) or context.cycle % _BREAK_CYCLES == 0 < context.cycle:
        return True
    if context.cycle:
        return context.cycle == 1 and has_cases(archive.front.best.tree)
    return root_mean_square((context.data.y - archive.prediction) * balanced_weights(context.data)) > _SMOOTH


def has_noise(context: Context) -> bool:
    return not may_be_clean(context)


def has_few_rows(context: Context) -> bool:
    return context.data.count <= MANY_ROWS


def is_small(context: Context) -> bool:
    """On many rows in several columns the catalogue is slow, and the free search mostly settles the law."""
    return has_few_rows(context) or len(context.varying) == 1


def is_large(context: Context) -> bool:
    return not is_small(context)


def is_small_and_noisy(context: Context) -> bool:
    return is_small(context) and has_noise(context)


def may_be_common(context: Context) -> bool:
    """Clean rows of a common curve are fitted exactly as soon as it is tried."""
    return context.cycle <= 1 or has_noise(context)


def is_close(context: Context) -> bool:
    return not context.archive.is_rough


def much_is_left(context: Context) -> bool:
    return context.archive.is_rough and context.archive.pattern.found


def has_nothing(context: Context) -> bool:
    """A demanded shape may rule out even a constant."""
    return bool(context.varying and context.data.space.shape and not context.archive.front)


def has_two_columns(context: Context) -> bool:
    """Or one. The widest bank then reaches far deeper than a narrow one."""
    return len(context.varying) <= 2


def has_columns(context: Context) -> bool:
    return bool(context.varying)


# Polishes only what is exact, so that an easy law takes milliseconds.
FIRST_PASS: Table = [
    [Step(given.baseline), Step(power_law.propose)],
    [Step(catalogue.propose, when=has_nothing)],
    [
        Step(sparse.plain_sums, when=has_columns),
        Step(polynomials.in_all_columns, when=has_columns),
        Step(sparse.linked_sums, when=has_columns),
        Step(polynomials.in_curved_columns, when=has_columns),
    ],
]

OPENING: Table = [
    [Step(power_law.propose)],
    [Step(given.deferred)],
    [Step(pairs.quick_look, when=may_be_clean), Step(polynomials.in_columns, when=may_be_clean)],
    # On few rows a steep smooth curve can follow a jump, and would then seem to rule it out.
    [
        Step(sparse.generalised_sums),
        Step(catalogue.propose, when=is_small),
        Step(regimes.locate, when=has_few_rows),
        Step(regimes.at_limits, when=has_few_rows),
    ],
    [
        Step(regimes.propose),
        Step(pairs.bidirectional),
        Step(collapse.propose),
        Step(catalogue.propose, when=is_small_and_noisy),
    ],
    [Step(waves.propose, when=is_constant)],
    [Step(islands.propose, share=0.08), Step(local.propose, share=0.1)],
    [Step(catalogue.propose, when=is_large)],
    # On many rows a search for a break is dear, and a close smooth formula rules it out.
    [Step(regimes.locate, when=may_break)],
    [Step(regimes.propose), Step(quadratic.propose), Step(signomials.propose, when=may_hide_a_term)],
    [Step(subproblems.remainders, when=may_hide_a_term), Step(waves.propose, when=may_hide_a_wave)],
]

# Repeated until the search ends, each time with a new bank. Rounds end with local search, whose tasks are
# short and even, so that no core waits long for another.
CYCLE: Table = [
    [
        Step(catalogue.propose, when=may_be_common),
        Step(quadratic.propose, "..x|."),
        Step(sparse.generalised_sums, "xx|.x"),
        Step(regimes.locate, "xx|.x", may_break),
        Step(polynomials.in_functions, when=may_be_clean),
        Step(pairs.among_inner_columns, "|x.", may_be_clean),
        Step(pairs.among_all_columns, "|.x", may_be_clean),
    ],
    [
        Step(signomials.propose),
        Step(subproblems.remainders, ".|x", may_hide_a_term),
        Step(waves.propose, ".|x..", may_hide_a_wave),
    ],
    [
        Step(regimes.propose),
        Step(sparse.long_sums, ".x|.", much_is_left),
        Step(polynomials.in_all_columns, "xx|.", Context.needs_many_rows),
        Step(polynomials.in_curved_columns, "xx|.", Context.needs_many_rows),
        Step(islands.propose, "xx|.x..", share=0.08),
        Step(local.propose, "xx|.x..", share=0.1),
    ],
    [
        Step(sparse.plain_sums),
        Step(sparse.linked_sums),
        Step(islands.propose, share=0.16),
        Step(local.propose, share=0.2),
    ],
    [
        Step(subproblems.propose, when=is_close),
        Step(islands.propose, share=0.16),
        Step(local.propose, share=0.2),
    ],
    [Step(islands.propose, ".|x", share=0.16), Step(local.propose, ".|x", share=0.5)],
]

# For a subproblem, all within one task.
SHORT: Table = [
    [Step(given.baseline), Step(power_law.propose)],
    [Step(sparse.plain_sums), Step(sparse.linked_sums), Step(catalogue.propose, when=has_two_columns)],
    *[[Step(local.propose, share=0.05)]] * 3,
]

# For a subproblem on clean rows, after the first pass.
EXACT: Table = [
    [Step(polynomials.in_columns)],
    [Step(pairs.shorter_form)],
    [Step(pairs.among_inner_columns, when=has_two_columns)],
]

# For an exact formula: while it gets shorter; and once, if it is still clumsy.
SHRINKING: Table = [[Step(local.shorter_form)]]
REWRITING: Table = [[Step(pairs.shorter_form, when=has_digits)]]
