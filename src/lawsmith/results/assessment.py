"""From a search's candidates to Formulas: the user's units, errors, the verdict and the outliers."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from lawsmith.archives.formulas import FormulaArchive
from lawsmith.archives.pareto import ParetoFront
from lawsmith.arrays import Floats, Ints
from lawsmith.expressions.cases import without_joins
from lawsmith.expressions.tree import Node, constants
from lawsmith.kernels.evaluate import trace
from lawsmith.kernels.program import Rows
from lawsmith.model.breaks import break_constraints, rows_at_limits
from lawsmith.model.candidate import Candidate
from lawsmith.model.data import Data
from lawsmith.model.dependence import Level, drifting, lack_of_fit
from lawsmith.model.exactness import Exactness
from lawsmith.model.fit import predict
from lawsmith.model.hypothesis import rounding_noise
from lawsmith.model.likelihoods.base import Likelihood, chi_square_excess, root_mean_square
from lawsmith.model.likelihoods.gaussian import Gaussian
from lawsmith.model.likelihoods.input_errors import InputErrors
from lawsmith.model.likelihoods.tally import Tally
from lawsmith.model.pinning import with_exact
from lawsmith.model.uncertainty import ERROR_ROWS, Uncertainty, given_pins, uncertainty, without_dust
from lawsmith.results.formula import Formula
from lawsmith.results.frame import Frame
from lawsmith.results.given import Given
from lawsmith.results.scatter_reading import ScatterReader
from lawsmith.results.verdict import verdict
from lawsmith.results.writing import write

# Standard deviations by which the scatter may exceed the user's error bars, before the constants' errors
# are taken from the scatter instead.
_BARS_DOUBTED = 2.5
_MOST_LEVERAGE = 1 - 1e-6  # a row that alone fixes a constant would have an infinite error when left out


class Assessor:
    def __init__(
        self,
        frame: Frame,
        table: Data,
        front: ParetoFront,
        archive: FormulaArchive,
        labels: Sequence[str],
        plain: Callable[[Node], Node],
    ) -> None:
        """`front` is on all rows, and `archive` on the sample.

        For a template, `labels` name its constants and `plain` writes a tree without its holes.
        """
        self.plain = plain
        self.frame, self.table, self.front, self.archive, self.labels = frame, table, front, archive, labels
        self.likelihood: Likelihood = front.likelihood
        self.best = front.best
        self._some = slice(None, None, 1 + table.count // ERROR_ROWS)  # the rows of `_few`
        self._few = table if table.count < ERROR_ROWS else table.take(np.arange(table.count)[self._some])
        best = self._predict(self.best)
        noiseless = self._noiseless_rows(self.best.tree, best)
        self._reader = ScatterReader(
            table, self.likelihood, frame.conversions[-1], best, self.best.parameters, noiseless
        )

    def formula(self, candidate: Candidate, given: Given | None = None) -> Formula:
        """A guess is `given`."""
        table, likelihood, frame = self.table, self.likelihood, self.frame
        is_exact = candidate.exactness == Exactness.TO_ARITHMETIC
        # `tree` is over the user's columns. `inner` is over coherent ones, but has the same constants.
        if table.space.has_template:
            given = Given(self.plain(candidate.tree), frame, self.labels)
        if given:  # its constants keep their meaning, so no conversion merges with them
            given = given._replace(tree=without_dust(given.tree)) if is_exact else given
            tree, name, inner = given.written, None, self.plain(candidate.tree)
        else:
            tree, name, labels = write(candidate, table, frame, may_rewrite=candidate in self.front)
            tree = with_exact(tree, [1.0]) if table.space.shape else tree  # a factor that is pinned at 1
            inner = frame.inward(tree)
        prediction = self._predict(candidate)
        leaves, factor = constants(tree), frame.conversions[-1].factor
        lack = lack_of_fit(table, likelihood, candidate.tree, prediction)
        if not lack and isinstance(likelihood, Gaussian):
            lack = drifting(table, likelihood, candidate.tree, prediction)
        level, spare_rows = self._level(candidate.tree, prediction, len(leaves), lack)
        errors, lone, correlations, leverage = self._uncertainty(inner, level, prediction)
        if given:
            numbers, references = given.describe_numbers(errors, lone)
        else:
            tree = without_dust(tree) if is_exact else tree
            numbers, references = frame.describe_numbers(tree, errors, lone, labels)
        loss = likelihood.loss(prediction) / (factor if isinstance(likelihood, Gaussian) else 1.0)
        residuals = (table.y - prediction)[self._some] / factor
        excess = excess_over_bars(table, likelihood, prediction, len(leaves))
        precisions = [abs(leaf.value) / error for leaf, error in zip(leaves, errors, strict=True) if error]
        scatter = self._reader.scatter(prediction, len(leaves))
        deleted = residuals / (1 - leverage.clip(max=_MOST_LEVERAGE))
        unseen_error = root_mean_square(likelihood.without_outlier(deleted))
        return Formula(
            without_joins(tree),
            frame.names,
            loss=loss,
            verdict=verdict(candidate, self.front, self.archive, table, bool(lack), excess, precisions),
            constants=numbers,
            known=frame.known,
            references=references,
            units=frame.texts,
            name=name,
            target=str(frame.target),
            correlations=tuple(map(tuple, correlations.tolist())),
            scatter=scatter,
            unseen_error=max(unseen_error, float(np.median(rounding_noise(table))) / factor),
            reduced_chi_square=reduced_chi_square(
                table, likelihood, self._reader.bars, prediction, len(leaves)
            ),
            probability=self.front.probability(candidate),
            spare_rows=spare_rows,
            origin=candidate.origin,
        )

    def outliers(self) -> Ints:
        """Worst first."""
        if self.best.exactness:
            return np.empty(0, int)
        best = self._predict(self.best)
        return self.likelihood.outliers(best, self._spent(self.best.tree, best, self.best.parameters))

    def _predict(self, candidate: Candidate) -> Floats:
        return predict(self.table, self.table.space.encode(candidate.tree))

    def _noiseless_rows(self, tree: Node, prediction: Floats) -> Ints:
        """The noise of counts is known, even where they are 0."""
        rows = rows_at_limits(self.table, tree, prediction)
        return rows[:0] if isinstance(self.likelihood, Tally) else rows

    def _spent(self, tree: Node, prediction: Floats, parameters: int) -> int:
        """How many rows leave no residual: one for each constant, and the noiseless ones."""
        return parameters + max(len(self._noiseless_rows(tree, prediction)) - 1, 0)

    def _level(self, tree: Node, prediction: Floats, parameters: int, lack: Level | None) -> Level:
        """Under `auto`, it allows for rows that share their errors."""
        table, likelihood = self.table, self.likelihood
        spent = self._spent(tree, prediction, parameters)
        freedom = likelihood.effective_rows - spent - (likelihood.outlier is not None)
        plain = Level(error_level(table, likelihood, prediction, spent), freedom)
        return max(plain, lack) if lack and isinstance(likelihood, Gaussian) else plain

    def _levels(self, level: float, prediction: Floats, parameters: int) -> Floats | float:
        """Least squares may have been asked for though the noise is uneven. Each row then has its own."""
        likelihood, reader = self.likelihood, self._reader
        if not parameters or likelihood.reweights or reader.noise.kind == reader.assumed.kind:
            return level
        levels = (reader.deviations(prediction, parameters) * likelihood.precision)[self._some]
        return levels * level / root_mean_square(levels)

    def _uncertainty(self, tree: Node, level: float, prediction: Floats) -> Uncertainty:
        few, values = self._few, [leaf.value for leaf in constants(tree)]
        program, share = few.space.encode(tree), few.count / self.table.count
        X = self.likelihood.true_inputs(self.table, program)[:, self._some]
        rows = Rows.of(X, few.y, self.likelihood.precision[self._some], few.space.language.defined)
        jacobian = trace(program, rows).jacobian()[:, : few.count]
        found = uncertainty(jacobian, values, self._levels(level, prediction, len(values)), share)
        found = given_pins(found, few.space.shape, tree)
        if not (breaks := break_constraints(self.table, self.likelihood, tree, level)).size:
            return found
        placed = uncertainty(np.hstack([jacobian, breaks * math.sqrt(share)]), values, level, share)
        return placed._replace(lone=list(map(min, found.lone, placed.errors)), leverage=found.leverage)


def excess_over_bars(table: Data, likelihood: Likelihood, prediction: Floats, parameters: int) -> float:
    """By how many standard deviations the scatter exceeds the user's error bars."""
    if table.sigma is None:
        return 0.0
    ratio = likelihood.level(prediction, parameters) * likelihood.unit
    if isinstance(likelihood, InputErrors):  # an intrinsic scatter is none of the bars
        ratio = max(ratio, likelihood.excess)
    elif likelihood.intrinsic.size:  # the bars may yet be right on average
        ratio /= root_mean_square(table.sigma / likelihood.scale)
    return chi_square_excess(ratio**2, table.count - parameters)


def reduced_chi_square(
    table: Data, likelihood: Likelihood, bars: Floats | None, prediction: Floats, parameters: float
) -> float:
    """Against the bars alone, with those of the inputs carried over to the target."""
    if isinstance(likelihood, InputErrors) and likelihood.intrinsic.size:
        return likelihood.excess**2
    bars = table.sigma if likelihood.intrinsic.size else bars
    weight = table.weight * (np.arange(table.count) != likelihood.outlier)
    if bars is None or weight.sum() <= parameters:
        return math.nan
    return float(weight @ np.square((table.y - prediction) / bars) / (weight.sum() - parameters))


def error_level(table: Data, likelihood: Likelihood, prediction: Floats, parameters: int) -> float:
    """Error bars are believed unless the scatter refutes them. Correlated rows count for less."""
    believed = (
        table.sigma is not None
        and likelihood.takes_bars_as_stated
        and excess_over_bars(table, likelihood, prediction, parameters) < _BARS_DOUBTED
    )
    level = 1 / likelihood.unit if believed else likelihood.level(prediction, parameters)
    return level * math.sqrt(table.count / likelihood.effective_rows)
