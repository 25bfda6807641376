"""From a search's candidates to Formulas: the user's units, errors, the verdict and the outliers."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.expressions.tree import Node, const, constants, variables, with_constants
from lawsmith.kernels.evaluate import trace
from lawsmith.results.equation import APPROXIMATE, EXACT, WITHIN_NOISE
from lawsmith.results.formula import Formula, Scatter
from lawsmith.results.frame import Frame
from lawsmith.search.explicit.fitting import Candidate, Exactness, predict, standard_errors
from lawsmith.search.explicit.front import Front
from lawsmith.search.explicit.noise import HeavyTails, Likelihood
from lawsmith.search.explicit.objective import Objective, root_mean_square
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.state import State
from lawsmith.search.sample import count_distinct

_ERROR_ROWS = 20_000  # the Jacobian of so many gives the errors' shape; all rows give their size
_EXPLAINED_BITS = 12.0  # a formula so far behind a larger one has left a pattern that the other found
_SPARE_ROWS = 4  # beyond the constants, before a formula may be called exact
_MAD = 1.4826  # standard deviations in the median size of Gaussian noise


class Assessor:
    def __init__(
        self,
        frame: Frame,
        table: Problem,
        front: Front,
        state: State,
        labels: Sequence[str],
        plain: Callable[[Node], Node],
    ) -> None:
        """`front` is on all rows, and `state` on the sample.

        For a template, `labels` name its constants and `plain` writes a tree without its holes.
        """
        self.plain = plain
        self.frame, self.table, self.front, self.state, self.labels = frame, table, front, state, labels
        self.objective: Objective = front.objective
        self.best = front.best
        self._some = slice(None, None, 1 + table.count // _ERROR_ROWS)
        self._few = table if table.count < _ERROR_ROWS else table.take(np.arange(table.count)[self._some])

    def formula(self, candidate: Candidate) -> Formula:
        table, objective, frame = self.table, self.objective, self.frame
        if table.space.has_template:  # its constants keep their meaning, so no conversion merges with them
            inner = self.plain(candidate.tree)
            tree = frame.outward(inner, None)
        else:
            tree = frame.outward(candidate.tree, table.space.algebra)
            inner = frame.inward(tree)
        prediction = predict(table, table.space.encode(candidate.tree))
        leaves, factor = constants(tree), frame.conversions[-1].factor
        level = self._level(prediction, len(leaves))
        errors, lone, correlations, leverage = self._errors(inner, level, prediction)
        if candidate.exactness == Exactness.TO_ARITHMETIC:
            tree, inner = (with_constants(own, map(without_dust, leaves)) for own in (tree, inner))
        if table.space.has_template:
            numbers, references = frame.in_coherent_units.describe_numbers(inner, errors, lone, self.labels)
        else:
            numbers, references = frame.describe_numbers(tree, errors, lone)
        loss = objective.loss(prediction) / (factor if isinstance(objective, Likelihood) else 1.0)
        residuals = (table.y - prediction)[self._some] / factor
        return Formula(
            tree,
            frame.names,
            loss,
            self._verdict(candidate, prediction),
            numbers,
            frame.known,
            references,
            str(frame.target),
            tuple(map(tuple, correlations.tolist())),
            self._scatter(prediction, len(leaves)),
            root_mean_square(residuals / (1 - leverage).clip(min=1e-6)),
            objective.evidence - len(leaves),
            units=frame.texts,
        )

    def outliers(self) -> Ints:
        """Rows that Gaussian noise of the others' size would hardly ever give, worst first."""
        count = self.table.count
        if self.best.exactness or count - self.best.parameters < _SPARE_ROWS:
            return np.empty(0, int)
        errors = np.abs(self.objective.errors(predict(self.table, self.table.space.encode(self.best.tree))))
        scale = max(self._robust_scale(errors, self.best.parameters), 1e-10)
        limit = (math.sqrt(2 * math.log(count)) + 1.5) * (1 + 10 / count) * scale
        beyond = np.flatnonzero(errors > limit)
        return beyond[np.argsort(-errors[beyond])] if len(beyond) < count / 4 else beyond[:0]

    def _robust_scale(self, sizes: Floats, parameters: int) -> float:
        return _MAD * float(np.median(np.sort(sizes[self._some])[min(parameters, len(sizes) - 1) :]))

    def _excess(self, prediction: Floats, parameters: int) -> float:
        """By how many standard deviations the scatter exceeds the user's error bars."""
        if self.table.sigma is None:
            return 0.0
        ratio, spare = (
            self.objective.level(prediction, parameters) * self.objective.unit,
            max(self.table.count - parameters, 1),
        )
        return (ratio ** (2 / 3) - 1 + 2 / (9 * spare)) * math.sqrt(4.5 * spare)  # Wilson and Hilferty's χ²

    def _level(self, prediction: Floats, parameters: int) -> float:
        """Error bars are believed unless the scatter refutes them. Correlated rows count for less."""
        objective = self.objective
        believed = (
            self.table.sigma is not None
            and not objective.reweights
            and self._excess(prediction, parameters) < 2.5
        )
        level = 1 / objective.unit if believed else objective.level(prediction, parameters)
        return level * math.sqrt(self.table.count / objective.evidence)

    def _errors(
        self, tree: Node, level: float, prediction: Floats
    ) -> tuple[list[float], list[float], Floats, Floats]:
        """Standard errors; those with the other constants held; correlations; and each row's leverage."""
        few, values = self._few, [leaf.value for leaf in constants(tree)]
        if not values:
            return [], [], np.empty((0, 0)), np.zeros(few.count)
        traced = trace(few.space.encode(tree), few.rows.weighted(self.objective.precision[self._some]))
        jacobian = np.nan_to_num(traced.jacobian()[:, : few.count], posinf=0.0, neginf=0.0)
        share = few.count / self.table.count
        errors, correlations = standard_errors(jacobian, values, level * math.sqrt(share))
        lone = [
            level * math.sqrt(share / few.count) / (root_mean_square(line) or 1e-300) for line in jacobian
        ]
        basis = np.linalg.qr((jacobian / np.abs(jacobian).max(axis=1, keepdims=True).clip(min=1e-300)).T)[0]
        return (
            np.nan_to_num(errors).tolist(),
            lone,
            np.nan_to_num(correlations),
            np.square(basis).sum(axis=1) * share,
        )

    def _settings(self, tree: Node) -> int:
        """Rows that differ only in columns which the formula leaves out test it once."""
        return count_distinct(self._few.X[variables(tree)])

    def _verdict(self, candidate: Candidate, prediction: Floats) -> str:
        spare, front = self.table.count - candidate.parameters, self.front
        convincing = (
            candidate.exactness
            and self._settings(candidate.tree) - candidate.parameters
            >= max(_SPARE_ROWS, candidate.parameters)
            and candidate.length(self.objective) < -_EXPLAINED_BITS
        )
        if candidate.exactness and (convincing or not (np.ptp(self.table.y) or variables(candidate.tree))):
            return EXACT
        if self.best.exactness and not candidate.exactness:
            return APPROXIMATE
        if (
            candidate.size < self.best.size
            and front.rank(candidate)[1] > front.rank(self.best)[1] + _EXPLAINED_BITS
        ):
            return APPROXIMATE
        if spare < 2 or self._excess(prediction, candidate.parameters) > 4:
            return APPROXIMATE
        if candidate.spread < 1e-9:  # exact but for outliers; what is left elsewhere is arithmetic
            return WITHIN_NOISE
        pattern = self.state.pattern_in(candidate.tree, self.state.predict(candidate.tree))
        return APPROXIMATE if pattern.found else WITHIN_NOISE

    def _scatter(self, prediction: Floats, parameters: int) -> Scatter:
        objective, (factor, offset) = self.objective, self.frame.conversions[-1]
        if not isinstance(objective, Likelihood):
            spare = max(self.table.count - parameters, 1) / self.table.count
            return Scatter(root_mean_square(self.table.y - prediction) / factor / math.sqrt(spare))
        heavy = isinstance(objective, HeavyTails)
        level = (
            self._robust_scale(np.abs(objective.errors(prediction)), parameters)
            if heavy
            else objective.level(prediction, parameters)
        )
        level *= objective.unit
        scatter = Scatter(level * objective.typical_scale / factor, 0.0, heavy, -offset / factor)
        if self.table.sigma is not None:
            additive, relative = _trend_of_bars(self.table.sigma[self._some], prediction[self._some])
            return replace(scatter, additive=level * additive / factor, relative=level * relative, bars=level)
        if objective.noise.kind == "additive":
            return scatter
        return replace(scatter, additive=level * objective.noise.knee / factor, relative=level)


def _trend_of_bars(sigma: Floats, prediction: Floats) -> tuple[float, float]:
    """Error bars as hypot(additive, relative · prediction), to say what bar a new row would have."""
    typical, usual = root_mean_square(sigma), root_mean_square(prediction) or 1.0
    shares = np.append(0.0, 1 / (1 + np.logspace(4, -8, 25)))  # of the variance, that is relative
    shapes = 1 - shares[:, None] + shares[:, None] * np.square(prediction / usual)
    levels = np.mean(np.square(sigma / typical) / shapes, axis=1)
    best = np.argmin(np.log(levels) + np.log(shapes).mean(axis=1))  # the likeliest
    additive, relative = typical * np.sqrt(levels[best] * np.array([1 - shares[best], shares[best]]))
    return float(additive), float(relative / usual)


def without_dust(leaf: Node) -> Node:
    """An exact fit finds 9.81 as 9.809999999999997."""
    short = float(f"{leaf.value:.9g}")
    return const(short, leaf.label) if abs(short - leaf.value) <= 3e-13 * abs(short) else leaf
