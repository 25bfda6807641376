"""Where to start among the families that stand under an outer curve."""

from collections.abc import Iterator, Sequence
from itertools import permutations

from lawsmith.catalogue.curves import (
    ARCSINE,
    CONSTANT,
    EXPONENTIAL,
    LOGISTIC,
    POWER,
    PROPORTION,
    QUADRATIC,
    RECIPROCAL,
    RISE,
    ROOT,
    SATURATION,
    Curve,
    Use,
)
from lawsmith.catalogue.family import OFFSET_TERM, Family, Part, Role
from lawsmith.catalogue.fitting import Trial
from lawsmith.expressions.tree import ONE, Node
from lawsmith.proposers.catalogue.moves import Entry, Moves, trial_of


def singles(moves: Moves, operand: Node) -> Iterator[Trial]:
    """Each outer curve, of those in one operand that it is commonly taken of."""
    for outer in _outer(moves, EXPONENTIAL):
        for part in (Part(QUADRATIC, operand), *moves.parts(operand, Use.INNER | Use.ANGLE)):
            yield trial_of([(part, {}), outer])
        for wave in moves.parts(operand, Use.WAVE):  # a season that grows with the trend
            yield trial_of([(moves.line(operand), {}), (wave, {}), outer])
    for outer in _outer(moves, RECIPROCAL, ROOT):
        for family, values in moves.singles(operand, Use.INNER):
            # The shorter ones are in the table themselves, unless they are of an angle.
            if len(family.slots) > 2 or family.parts[0].curve == CONSTANT or _is_angular(family):
                yield trial_of([*zip(family.parts, values, strict=True), outer])
    for outer in _outer(moves, ARCSINE) if -1 in moves.space.angles else ():
        yield from (trial_of([(part, {}), outer]) for part in moves.parts(operand, Use.INNER))


def sums(moves: Moves, columns: Sequence[Node]) -> Iterator[Trial]:
    """Generalised linear models, in the columns or in their powers."""
    for outer in _outer(moves, SATURATION, RECIPROCAL, ROOT, EXPONENTIAL, LOGISTIC):
        yield trial_of([*((moves.line(column), {}) for column in columns), outer])
        if all(moves.fitter.axis(column).low > 0 for column in columns):
            yield trial_of([(OFFSET_TERM, {}), *((Part(POWER, column), {}) for column in columns), outer])


def logistic_regressions(moves: Moves, columns: Sequence[Node]) -> Iterator[Trial]:
    """For a probability: in all the columns, and in the best few."""
    for outer in (entry for entry in _outer(moves, LOGISTIC) if entry[0].exact):
        for plane, _ in moves.planes(columns):
            yield trial_of([*((line, {}) for line in plane.parts), outer])


def products(moves: Moves, columns: Sequence[Node]) -> Iterator[Trial]:
    """A decay, rise or saturation along one column, on a scale that another sets."""
    for along, condition in permutations(columns, 2):
        for part in moves.parts(condition, Use.INNER | Use.FACTOR, Role.FACTOR):
            for outer in _outer(moves, EXPONENTIAL, RISE):
                yield trial_of([(Part(PROPORTION, along), {}), (part, {}), outer])
        for outer in _outer(moves, SATURATION) if moves.fitter.axis(along).low > 0 else ():
            inverse = Part(POWER, along, Role.FACTOR).with_exact("n", -1)
            yield trial_of([(moves.line(condition), {}), (inverse, {}), outer])


def _is_angular(family: Family) -> bool:
    return Use.ANGLE in family.curves[0].curve.use


def _outer(moves: Moves, *curves: Curve) -> list[Entry]:
    parts = (Part(each, ONE, Role.OUTER) for each in curves if moves.space.language.can_write(each.tree))
    return [(each, {}) for part in parts for each in moves.heights(part)]
