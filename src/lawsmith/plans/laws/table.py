"""The default search for a law, as tables. Each inner list is a round, whose tasks run side by side."""

from lawsmith.contexts.laws import LawContext
from lawsmith.engine.plan import Step, Table
from lawsmith.expressions.tree import variables
from lawsmith.model.laws.cloud import SMALL_TABLE
from lawsmith.model.laws.null import LEAST_CONTRAST
from lawsmith.plans.laws.plan import is_good_enough
from lawsmith.proposers import null_space, regression

_CURVE_COLUMNS = 4  # the most in a group for which the catalogue is consulted


def has_candidate(context: LawContext) -> bool:
    """One that will be accepted, unless refining it finds a better."""
    return any(is_good_enough(context, law) for law, _ in context.archive.candidates())


def is_settled_early(context: LawContext) -> bool:
    """On few rows a candidate may be one of many that fit, so all the short searches get their turn."""
    return context.cloud.count > SMALL_TABLE and has_candidate(context)


def may_be_common(context: LawContext) -> bool:
    """In more than two columns the catalogue is slow, so there must be some sign of a law among them."""
    archive, group = context.archive, set(context.group)
    if context.cloud.count > SMALL_TABLE or len(group) > _CURVE_COLUMNS:
        return False
    near = (each for each in archive.pool + archive.near_misses if each.contrast > LEAST_CONTRAST)
    return len(group) == 2 or any(group.issuperset(variables(each.tree)) for each in near)


_LAST_LOOK = [Step(null_space.refinements, when=has_candidate)]

# For each group of columns that depend on each other.
SHORT: Table = [
    [Step(null_space.plainest)],
    [Step(null_space.refinements, when=is_settled_early)],
    [Step(null_space.small_libraries)],
    [Step(regression.common_curves, when=may_be_common)],
    _LAST_LOOK,
]

# Each refinement may add a term or two.
REFINING: Table = [[Step(null_space.refinements)]] * 3

# Repeated while laws get shorter. The first cycle goes a step at a time, since most laws that come so far
# fall to one of them. A round's long tasks come first, so that its short ones keep every core busy.
CYCLE: Table = [
    [
        Step(regression.propose, ".|x", share=1.4),
        Step(null_space.large_libraries, share=1),
        Step(null_space.refinements, ".|x"),
    ],
    *[[Step(null_space.refinements, "x|.")]] * 3,
    [Step(regression.propose, "x|.", share=1.2)],
    _LAST_LOOK,
    _LAST_LOOK,
]

# For a law that shares columns with others, and so may be a blend of them.
SHORTENING: Table = [[Step(null_space.plainest), Step(null_space.small_libraries)]]
