"""What the user already knows: guesses to start from, and templates to fill in."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.operators import Code
from lawsmith.expressions.simplify import simplify
from lawsmith.expressions.tree import Node, variables
from lawsmith.kernels.fit import fit, fit_packed
from lawsmith.kernels.program import LABEL, OP, VALUE
from lawsmith.search.explicit import tuning
from lawsmith.search.explicit.fitting import CLOSE, measure
from lawsmith.search.explicit.harvest import Brief, Harvest, Harvester
from lawsmith.search.explicit.lanes import Lane, balanced_weights
from lawsmith.search.explicit.polish import thawed
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.schedule import Schedule, Task
from lawsmith.search.workers import TASKS

# How starting values are drawn. Shares are of all starts.
_POWERS = (-3, -2, -1, -1, -1, 0, 0, 0, 1, 1, 2)  # of a column's size
_LOG_WIDTHS, _LOG_SCATTER = (-4, 0.5), 0.7  # of a feature against a column's range; and of every size
_PEAK_SHARE = 0.2  # are taken at the row where y is most extreme
_TARGET_SHARE, _PLACE_SHARE, _POSITIVE_SHARE = 0.35, 0.15, 0.8
_BALANCED_SHARE = 0.3  # of tasks fit their starts to relative errors


class TemplateSchedule(Schedule):
    """Fits the outline's constants from many starts, and refines each hole with its own bank."""

    def fill(self, template: Node, holes: Sequence[Sequence[int]]) -> Iterator[Sequence[Task]]:
        """`holes` lists the columns that each may use."""
        state, idle, least = self.state, 0, np.inf
        rows = min(self.problem.count, tuning.TEMPLATE_ROWS)
        lanes = [
            Lane(tuple(columns), tuning.HOLE_FEATURES, rows, (), label)
            for label, columns in enumerate(holes, 1)
        ]
        while holes or idle < tuning.AGREEING_ROUNDS:
            tree = state.front.best.tree if state.front else template
            yield [partial(many_starts, brief=state.brief(), tree=tree, rng=rng) for rng in self.rngs(2)]
            spread = state.front.best.spread if state.front else np.inf
            idle, least = (0, spread) if spread < least * (1 - 1e-6) else (idle + 1, spread)
            for _ in range(tuning.HOLE_ROUNDS if state.front else 0):
                for lane in lanes:
                    yield self.walks(lane, TASKS // 2, tuning.TASK_WORK)


def guessed(problem: Problem, brief: Brief, trees: Sequence[Node]) -> Harvest:
    """A task: each guess as written, and with its numbers set free."""
    harvester, space = Harvester(problem, brief), problem.space
    for tree in trees:
        harvester.harvest.candidates.append(measure(problem, brief.objective, tree, CLOSE))
        for form in (tree, simplify(thawed(tree), space.loose_algebra)):
            harvester.offer(space.encode(form), eager=True)
    return harvester.harvest


def many_starts(problem: Problem, brief: Brief, tree: Node, rng: np.random.Generator) -> Harvest:
    """A task: fit the named constants from random starts on the scales that the data suggest."""
    harvester, program = Harvester(problem, brief), problem.space.encode(tree)
    named = (program[:, OP] == Code.CONST) & (program[:, LABEL] > 0)
    labels = program[named, LABEL].astype(int)
    programs = np.tile(program, (tuning.TEMPLATE_STARTS if named.any() else 1, 1, 1))
    starts = _starting_values(problem, variables(tree), (len(programs) - 1, labels.max(initial=0) + 1), rng)
    programs[1:, named, VALUE] = starts[:, labels]
    weights = brief.weights if rng.random() < 1 - _BALANCED_SHARE else balanced_weights(problem)
    rows, bounds = (
        problem.head(min(problem.count, tuning.TEMPLATE_ROWS), weights),
        np.arange(len(programs) + 1) * len(program),
    )
    errors = fit_packed(programs.reshape(-1, 3), bounds, rows, tuning.TEMPLATE_FIRST_FIT, 1e-5)
    rows = problem.head(min(problem.count, 4 * tuning.TEMPLATE_ROWS), brief.weights)
    finalists, errors = fit(
        list(programs[np.argsort(errors)[: tuning.FINALISTS]]), rows, tuning.TEMPLATE_SECOND_FIT, 1e-12
    )
    # Where signs can be traded, as in (x/s)**2, a scientist expects the positive ones.
    negatives = np.array([(own[named, VALUE] < 0).sum() for own in finalists])
    harvester.offer(finalists[int(np.argmin(np.log(errors + 1e-26) + 1e-4 * negatives))], eager=True)
    harvester.harvest.work += tuning.START_NODE_ROW_WORK * programs.size / 3 * tuning.TEMPLATE_ROWS
    return harvester.harvest


def _starting_values(
    problem: Problem, columns: list[int], shape: tuple[int, int], rng: np.random.Generator
) -> Floats:
    """A constant is usually a size of y times a power of a size of some column, or a place along a column."""

    def now_and_then(share: float, this: Floats | float, otherwise: Floats | float) -> Floats:
        return np.where(rng.random(shape) < share, this, otherwise)

    X, y = problem.X[columns] if columns else np.ones((1, problem.count)), problem.y
    column, row = rng.integers(len(X), size=shape), rng.integers(problem.count, size=shape)
    row = now_and_then(_PEAK_SHARE, int(np.argmax(np.abs(y - np.median(y)))), row)
    place, width = X[column, row], np.ptp(X, axis=1)[column] * np.exp(rng.uniform(*_LOG_WIDTHS, shape))
    size = now_and_then(0.5, np.abs(place), width) ** rng.choice(_POWERS, shape)
    size *= now_and_then(_TARGET_SHARE, np.abs(y[row]), 1.0) * np.exp(rng.normal(0, _LOG_SCATTER, shape))
    values = now_and_then(_PLACE_SHARE, place, size * now_and_then(_POSITIVE_SHARE, 1, -1))
    return np.where(np.isfinite(values) & (values != 0), values, 1.0)
