"""From a form that has been fitted on all runs to a Formula with a table of constants."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.cases import without_joins
from lawsmith.expressions.tree import Node, variables
from lawsmith.model.evidence import probabilities
from lawsmith.model.exactness import Exactness, exactness
from lawsmith.model.likelihoods.base import root_mean_square
from lawsmith.model.likelihoods.gaussian import Gaussian
from lawsmith.model.outliers import SPARE_ROWS
from lawsmith.model.runs.fit import Arrow, Effects
from lawsmith.model.runs.hypothesis import FINAL, Hypothesis, Weigher
from lawsmith.model.runs.residuals import effective_rows, pattern_left
from lawsmith.model.runs.rows import Curve
from lawsmith.model.runs.starts import with_values
from lawsmith.model.runs.variances import scatter_between
from lawsmith.results.assessment import error_level, excess_over_bars, reduced_chi_square
from lawsmith.results.equation import APPROXIMATE, EXACT, WITHIN_NOISE
from lawsmith.results.formula import Formula
from lawsmith.results.frame import Frame
from lawsmith.results.given import Given
from lawsmith.results.run_writing import written
from lawsmith.results.runs import Matrix, Run, RunFormula, Variation
from lawsmith.results.scatter_reading import ScatterReader
from lawsmith.results.verdict import BARS_REFUTED, EXPLAINED_BITS
from lawsmith.results.writing import Writing

_MOST_LEVERAGE = 1 - 1e-3


class RunAssessor:
    def __init__(
        self,
        frame: Frame,
        weigher: Weigher,
        group: str,
        labels: Sequence[str],
        template_names: Sequence[str],
        plain: Callable[[Node], Node],
    ) -> None:
        """`labels` are those of the leading runs; any others are single rows that have none.

        For a template, `plain` writes a tree without its holes.
        """
        self.frame, self.weigher, self.runs, self.data = frame, weigher, weigher.runs, weigher.runs.data
        self.group, self.labels, self.template_names, self.plain = group, labels, template_names, plain

    def formula(self, found: Hypothesis, best: Hypothesis) -> Formula:
        """A plain one if no constant differs."""
        frame, data, (writing, hypothesis) = self.frame, self.data, self._written(found)
        hypothesis = self.weigher.reweigh(hypothesis, FINAL, hypothesis.effects.differs) or hypothesis
        hypothesis = self.weigher.tightened(hypothesis)
        prediction, freedom = hypothesis.prediction, hypothesis.freedom
        likelihood = hypothesis.likelihood.with_effective_rows(effective_rows(self.runs, hypothesis))
        level = max(error_level(data, likelihood, prediction, round(freedom)), 1e-17)
        lines, arrow = self.weigher.linearised(hypothesis, level)
        tree = with_values(writing.tree, hypothesis.effects.typical)
        errors, correlations = typical_errors(hypothesis.effects, arrow, level)
        lone = lone_errors(hypothesis.effects, lines, level, errors)
        if data.space.has_template:
            numbers, references = self._template(hypothesis).describe_numbers(errors, lone)
        else:
            numbers, references = frame.describe_numbers(tree, errors, lone, writing.labels)
        factor = frame.conversions[-1].factor
        free, evened = self._freedom_by_row(lines, arrow), prediction
        if self.runs.are_short(len(errors)):  # residuals of very uneven leverage would pass for heavy tails
            evened = data.y - (data.y - prediction) * np.sqrt(free.mean() / free)
        reader = ScatterReader(data, likelihood, frame.conversions[-1], evened, round(freedom))
        plain: dict[str, Any] = {
            "tree": without_joins(tree),
            "names": frame.names,
            "loss": likelihood.loss(prediction) / (factor if isinstance(likelihood, Gaussian) else 1.0),
            "verdict": self._verdict(hypothesis, found.bits - best.bits),
            "constants": numbers,
            "known": frame.known,
            "references": references,
            "units": frame.texts,
            "name": writing.name,
            "target": str(frame.target),
            "correlations": correlations,
            "scatter": reader.scatter(evened, round(freedom)),
            "unseen_error": root_mean_square(likelihood.without_outlier((data.y - prediction) / free))
            / factor,
            "reduced_chi_square": reduced_chi_square(data, likelihood, reader.bars, prediction, freedom),
            "spare_rows": likelihood.effective_rows - freedom,
            "origin": found.form.origin,
        }
        if not hypothesis.effects.differs.any():
            return Formula(**plain)
        chances = chances_of_differing(self.weigher, hypothesis) if found is best else None
        by_run = run_fields(hypothesis.effects, arrow, level, self.labels, self.runs.sizes, chances)
        return RunFormula(**plain, group=self.group, **by_run)

    def _written(self, hypothesis: Hypothesis) -> tuple[Writing, Hypothesis]:
        if not self.data.space.has_template:
            return written(self.weigher, hypothesis, self.frame)
        return Writing(self._template(hypothesis).written), hypothesis

    def _template(self, hypothesis: Hypothesis) -> Given:
        return Given(self.plain(hypothesis.form.tree), self.frame, self.template_names)

    def _freedom_by_row(self, lines: Floats, arrow: Arrow) -> Floats:
        """One less each row's leverage."""
        covariances, index = arrow.covariances(), self.runs.index
        leverage = sum(
            line * (covariances[index, place].T * lines[:-1]).sum(axis=0)
            for place, line in enumerate(lines[:-1])
        )
        return 1 - np.clip(leverage, 0, _MOST_LEVERAGE)

    def _verdict(self, hypothesis: Hypothesis, behind: float) -> str:
        data, likelihood, prediction = self.data, hypothesis.likelihood, hypothesis.prediction
        curve, effects = Curve(self.runs, hypothesis.form.tree), hypothesis.effects
        fitted = int(np.where(effects.differs, self.runs.count, 1).sum())
        exact = exactness(
            curve.extended(effects.values), curve.program, prediction, likelihood.spread(prediction)
        )
        # A few digits can be matched by luck, when there are constants for half of the rows.
        needed = SPARE_ROWS + fitted * (exact == Exactness.TO_THE_DIGITS)
        if exact and variables(hypothesis.form.tree) and data.count - fitted >= needed:
            return EXACT
        is_refuted = excess_over_bars(data, likelihood, prediction, round(hypothesis.freedom)) > BARS_REFUTED
        if is_refuted or behind > EXPLAINED_BITS or data.count - hypothesis.freedom < 2:
            return APPROXIMATE
        return APPROXIMATE if pattern_left(self.runs, hypothesis).found else WITHIN_NOISE


def chances_of_differing(weigher: Weigher, hypothesis: Hypothesis) -> Floats:
    """For each constant, over the likeliest choices of which do."""
    choices = [hypothesis, *weigher.sharings(hypothesis)]
    return probabilities([each.bits for each in choices]) @ [each.effects.differs for each in choices]


def typical_errors(effects: Effects, arrow: Arrow, level: float) -> tuple[list[float], Matrix]:
    """Of the typical constants, with their correlations."""
    stretch = np.where(effects.keeps_sign, effects.typical, 1.0)
    errors, correlations = _split(level**2 * arrow.covariance * np.outer(stretch, stretch))
    return errors.tolist(), _as_matrix(correlations)


def lone_errors(effects: Effects, lines: Floats, level: float, errors: Sequence[float]) -> list[float]:
    """With the other constants held. The typical value of one that differs needs few digits."""
    stretch = np.abs(np.where(effects.keeps_sign, effects.typical, 1.0))
    lone = level * stretch / np.linalg.norm(lines[:-1], axis=1).clip(min=1e-150)
    return np.where(effects.differs, np.maximum(lone, np.array(errors) / 10), lone).tolist()


def run_fields(
    effects: Effects, arrow: Arrow, level: float, labels: Sequence[str], sizes: Floats, chances: Floats | None
) -> dict[str, Any]:
    """Those of `ByRun`, but for the column's name."""
    differs, stretch = effects.differs, effects.stretch
    errors, correlations = _split(level**2 * arrow.covariances() * stretch[:, :, None] * stretch[:, None])
    runs = tuple(
        Run(label, int(rows), tuple(values.tolist()), tuple(error.tolist()), _as_matrix(matrix))
        for label, rows, values, error, matrix in zip(
            labels, sizes, effects.values, errors, correlations, strict=False
        )
    )
    new_run = level**2 * arrow.covariance
    new_run[np.ix_(differs, differs)] += scatter_between(effects, arrow, level)
    spreads = np.sqrt(effects.between.diagonal())
    chances = np.full(len(differs), math.nan) if chances is None else chances
    variations = tuple(map(Variation, spreads.tolist(), effects.keeps_sign.tolist(), chances.tolist()))
    return {"runs": runs, "variations": variations, "new_run": _as_matrix(np.nan_to_num(new_run))}


def _split(covariances: Floats) -> tuple[Floats, Floats]:
    errors = np.sqrt(np.abs(np.einsum("...ii->...i", covariances)))
    correlations = covariances / (errors[..., None] * errors[..., None, :])
    return np.nan_to_num(errors), np.nan_to_num(correlations).clip(-1, 1)


def _as_matrix(matrix: Floats) -> Matrix:
    return tuple(map(tuple, matrix.tolist()))
