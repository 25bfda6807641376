"""Implicit laws that no library holds: search for a formula, with a column or its square as the target."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from lawsmith.contexts.laws import LawContext, Solution, Solver
from lawsmith.engine.budget import WORK_PER_EFFORT
from lawsmith.engine.settings import Settings
from lawsmith.engine.task import Result, Task
from lawsmith.expressions.tree import call, power, substitute, var, without_labels
from lawsmith.model.data import Data
from lawsmith.model.laws.cloud import Cloud, Columns
from lawsmith.model.laws.judge import STEP_WORK, judge
from lawsmith.model.laws.manifold import free_columns
from lawsmith.model.laws.measure import measure
from lawsmith.model.laws.writing import in_reading_order
from lawsmith.model.residuals import neighbours, ranks

_ROUGHEST = 0.6  # a rougher column is no function of the others
_FIRST_WORK, _MOST_WORK = 0.2, 0.8  # of one search, doubling each cycle; a longer one would delay Ctrl-C


class Target(NamedTuple):
    """column**exponent, as a function of the inputs."""

    column: int
    exponent: int
    inputs: Columns


def propose(context: LawContext, work: float) -> list[Task]:
    """Ever fewer and longer searches, for the most promising targets."""
    solutions, each = context.solutions, min(_FIRST_WORK * 2 ** (context.cycle - 1), _MOST_WORK)
    targets = [target for target in _targets(context) if not solutions.get(target, Solution()).is_over]
    targets.sort(key=lambda target: solutions.get(target, Solution()).length)
    # After the first cycle, another try at a target from another seed is better than an idle core.
    targets = list(islice(cycle(targets) if context.cycle > 1 else targets, round(work / each)))
    return _searches(context, targets, each)


def common_curves(context: LawContext) -> list[Task]:
    """In the group whose turn it is: a search for each column that was read, just past the catalogue.

    A precise reading may follow its setting in even steps, and then either may be the target.
    """
    cloud = context.cloud
    columns = [column for column in context.group if cloud.levels[column] > 2]
    read = [column for column in columns if not cloud.are_swept[column]] or columns
    targets = (_target(context, context.group, column, 1) for column in read)
    return _searches(context, [x for x in targets if x.inputs and x not in context.solutions], _FIRST_WORK)


def _searches(context: LawContext, targets: list[Target], each: float) -> list[Task]:
    solutions, budget = context.solutions, context.budget
    each = max(min(each, budget.left / max(len(targets), 1)), STEP_WORK)  # all must end within the budget
    settings = Settings(
        effort=each / WORK_PER_EFFORT, seconds=each if budget.reason == "time" else None, n_jobs=1
    )
    return [
        Task(
            partial(
                regress,
                target=target,
                earlier=solutions.get(target, Solution()),
                solve=context.solve,
                settings=replace(settings, seed=sum(context.seed())),
            ),
            partial(solutions.__setitem__, target),
        )
        for target in targets
    ]


def regress(cloud: Cloud, target: Target, earlier: Solution, solve: Solver, settings: Settings) -> Result:
    """A whole search in one task, so that each builds its banks once and none waits for another's rounds."""
    solution, work = solve(_problem(cloud, target), earlier.formulas, settings)
    left, inputs = power(var(target.column), target.exponent), [var(column) for column in target.inputs]
    new = [formula for formula in solution.formulas[-1:] if formula not in earlier.formulas]
    result = judge(cloud, [call("sub", left, substitute(formula, inputs)) for formula in new], work=work)
    for curve, bits in solution.curves:
        tree = call("sub", left, substitute(without_labels(curve), inputs))
        tree = in_reading_order(tree, cloud.space.algebra)
        # Fitted under the wrong kind of noise, a steep curve strays too far to show that it is wrong.
        result.candidates += [measure(cloud, tree, relative, bits) for relative in (False, True)]
    result.memory = solution
    return result


def _problem(cloud: Cloud, target: Target) -> Data:
    space, inputs = cloud.space, list(target.inputs)
    rows, dimension = cloud.projection([*inputs, target.column]).rows, space.dimensions[target.column]

    def among(columns: frozenset[int]) -> frozenset[int]:
        return frozenset(place for place, column in enumerate(inputs) if column in columns)

    space = replace(
        space,
        dimensions=tuple(space.dimensions[column] for column in inputs),
        target=None if dimension is None else dimension**target.exponent,
        positive=among(space.positive),
        known=among(space.known),
        names=tuple(space.names[column] for column in (*inputs, target.column)) if space.names else (),
        angles=among(space.angles) | ({-1} if target.column in space.angles else set()),
        counters=among(space.counters),
    )
    X, y = cloud.X[inputs][:, rows], cloud.X[target.column, rows] ** target.exponent
    return Data(space, X, y, np.ones(len(y)), None, cloud.places[rows])


def _targets(context: LawContext) -> list[Target]:
    """The columns that look most like functions of the others.

    Among many columns even neighbours are far apart, so a close relation overrules the roughness.
    """
    cloud, options = context.cloud, []
    for group, is_close in context.promising():
        for roughness, column, exponent in _roughness(cloud, group):
            target = _target(context, group, column, exponent)
            if target.inputs and (roughness < _ROUGHEST or is_close):
                options.append((roughness, target))
    return list(dict.fromkeys(target for _, target in sorted(options)))


def _target(context: LawContext, group: Columns, column: int, exponent: int) -> Target:
    """It has no inputs if the known laws tie the group's other columns to this one."""
    cloud, others = context.cloud, [other for other in group if other != column]
    inputs = sorted(free_columns(cloud, context.archive.laws, (column, *others))[1:])
    return Target(column, exponent, (*inputs, *cloud.fixed_columns) if inputs else ())


def _roughness(cloud: Cloud, group: Columns) -> Iterator[tuple[float, int, int]]:
    """For each column and its square: how much it differs between rows alike in the others, from 0 to 1."""
    X = cloud.X[list(group), : cloud.count // 2 + 1]
    for place, column in enumerate(group):
        if cloud.levels[column] > 2:
            nearest = neighbours(np.delete(X, place, axis=0))
            for exponent in (1,) if cloud.signs[column] else (1, 2):
                scores = ranks(X[place] ** exponent)
                # Two unrelated ranks differ by 2/3 in the mean square.
                yield 1.5 * float(np.square(scores - scores[nearest]).mean()), column, exponent
