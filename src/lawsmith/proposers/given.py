"""Formulas that are known beforehand: the constant, guesses, templates, and what the first pass put aside."""

from collections.abc import Sequence

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.contexts.formula import Context
from lawsmith.engine.task import Task
from lawsmith.expressions.operators import Code
from lawsmith.expressions.simplify import simplify
from lawsmith.expressions.tree import Node, const, variables
from lawsmith.kernels.fit import fit, fit_packed
from lawsmith.kernels.program import LABEL, OP, VALUE, Program
from lawsmith.model.candidate import measure
from lawsmith.model.data import Data, balanced_weights
from lawsmith.model.equivalents import conventional
from lawsmith.model.fit import CLOSE
from lawsmith.model.judge import Judge, Offers, Snapshot
from lawsmith.model.polish import thawed

_STARTS, _FINALISTS, _ROWS = (
    600,
    24,
    256,
)  # random starts for a template's constants, and the rows that they fit
_FIRST_FIT, _SECOND_FIT = 25, 400  # iterations for all starts, and for the finalists
_TIED = 1.0001  # a ratio of sums of squares
_NODE_ROW_WORK = 1.2e-8
# How starting values are drawn. Shares are of all starts.
_POWERS = (-3, -2, -1, -1, -1, 0, 0, 0, 1, 1, 2)  # of a column's size
_LOG_WIDTHS, _LOG_SCATTER = (-4, 0.5), 0.7  # of a feature against a column's range; and of every size
_PEAK_SHARE = 0.2  # are taken at the row where y is most extreme
_TARGET_SHARE, _PLACE_SHARE, _POSITIVE_SHARE = 0.35, 0.15, 0.8
_BALANCED_SHARE = 0.3  # of tasks fit their starts to relative errors


def baseline(context: Context) -> list[Task]:
    """The constant, which every formula has to beat."""
    y = context.data.y
    return [context.task(_as_given, trees=[const(np.median(y) or y.mean())])]


def deferred(context: Context) -> list[Task]:
    return [context.task(_put_aside, offered=context.archive.deferred)]


def guesses(context: Context, trees: Sequence[Node]) -> list[Task]:
    return [context.task(_guessed, trees=trees)._replace(proposer="given")]


def template(context: Context, tree: Node) -> list[Task]:
    return [
        context.task(_from_many_starts, tree=tree, rng=rng)._replace(proposer="given")
        for rng in context.rngs(2)
    ]


def _as_given(data: Data, snapshot: Snapshot, trees: Sequence[Node]) -> Offers:
    judge = Judge(data, snapshot)
    judge.offer_all(trees, eager=True)
    return judge.offers


def _put_aside(data: Data, snapshot: Snapshot, offered: Sequence[tuple[str, Program]]) -> Offers:
    """The shortest go first, and raise the bar for the rest."""
    judge = Judge(data, snapshot)
    for origin, program in sorted(offered, key=lambda entry: len(entry[1])):
        judge.origin = origin
        judge.offer(program)
    return judge.offers


def _guessed(data: Data, snapshot: Snapshot, trees: Sequence[Node]) -> Offers:
    """Each guess as written, and with its numbers set free."""
    judge, space = Judge(data, snapshot), data.space
    for tree in trees:
        judge.offers.candidates.append(measure(data, snapshot.likelihood, tree, CLOSE))
        for form in (tree, simplify(thawed(tree), space.loose_algebra)):
            judge.offer(space.encode(form), eager=True)
    return judge.offers


def _from_many_starts(data: Data, snapshot: Snapshot, tree: Node, rng: np.random.Generator) -> Offers:
    judge, (best, work) = Judge(data, snapshot), best_of_many_starts(data, snapshot.weights, tree, rng)
    judge.offer_all([best], eager=True)
    judge.offers.work += work
    return judge.offers


def best_of_many_starts(
    data: Data, weights: Floats, tree: Node, rng: np.random.Generator
) -> tuple[Node, float]:
    """Fit the named constants from random starts on the scales that the data suggest. Return the work too."""
    program = data.space.encode(tree)
    named = (program[:, OP] == Code.CONST) & (program[:, LABEL] > 0)
    labels = program[named, LABEL].astype(int)
    programs = np.tile(program, (_STARTS if named.any() else 1, 1, 1))
    starts = _starting_values(data, variables(tree), (len(programs) - 1, labels.max(initial=0) + 1), rng)
    programs[1:, named, VALUE] = starts[:, labels]
    first_weights = weights if rng.random() < 1 - _BALANCED_SHARE else balanced_weights(data)
    rows, bounds = (
        data.head(min(data.count, _ROWS), first_weights),
        np.arange(len(programs) + 1) * len(program),
    )
    errors = fit_packed(programs.reshape(-1, 3), bounds, rows, _FIRST_FIT, 1e-5)
    rows = data.head(min(data.count, 4 * _ROWS), weights)
    finalists, errors = fit(list(programs[np.argsort(errors)[:_FINALISTS]]), rows, _SECOND_FIT, 1e-12)
    ties = np.flatnonzero(errors <= _TIED * errors.min() + 1e-26)
    best = conventional(data, [data.space.decode(finalists[place]) for place in ties])
    return best, _NODE_ROW_WORK * programs.size / 3 * _ROWS


def _starting_values(
    data: Data, columns: list[int], shape: tuple[int, int], rng: np.random.Generator
) -> Floats:
    """A constant is usually a size of y times a power of a size of some column, or a place along a column."""

    def now_and_then(share: float, this: Floats | float, otherwise: Floats | float) -> Floats:
        return np.where(rng.random(shape) < share, this, otherwise)

    X, y = data.X[columns] if columns else np.ones((1, data.count)), data.y
    column, row = rng.integers(len(X), size=shape), rng.integers(data.count, size=shape)
    row = now_and_then(_PEAK_SHARE, int(np.argmax(np.abs(y - np.median(y)))), row)
    place, width = X[column, row], np.ptp(X, axis=1)[column] * np.exp(rng.uniform(*_LOG_WIDTHS, shape))
    size = now_and_then(0.5, np.abs(place), width) ** rng.choice(_POWERS, shape)
    size *= now_and_then(_TARGET_SHARE, np.abs(y[row]), 1.0) * np.exp(rng.normal(0, _LOG_SCATTER, shape))
    values = now_and_then(_PLACE_SHARE, place, size * now_and_then(_POSITIVE_SHARE, 1, -1))
    return np.where(np.isfinite(values) & (values != 0), values, 1.0)
