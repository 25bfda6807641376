"""What a reader should know of the chosen formula before relying on it."""

from collections.abc import Iterator

import numpy as np

from lawsmith.expressions.tree import constants, variables
from lawsmith.jobs.question import Question
from lawsmith.model.data import Data
from lawsmith.model.design import varied_one_at_a_time
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.model.likelihoods.gaussian import Gaussian
from lawsmith.results.equation import APPROXIMATE, EXACT
from lawsmith.results.formula import HAS_RIVALS, NOTHING_FOUND, Formula
from lawsmith.results.runs import ByRun
from lawsmith.tables.time_columns import is_time

_DOUBTFUL = 0.3  # a probability
_FEW_SPARE_ROWS = 5  # beyond the constants


def notes_on_form(question: Question, best: Formula, has_rivals: bool) -> Iterator[str]:
    if not variables(best.tree) and isinstance(best, ByRun):
        yield f"The runs differ in their level of {best.target}, but no formula explains more within them."
    elif not variables(best.tree) and np.ptp(question.y):
        yield f"{NOTHING_FOUND}: no formula explains {best.target} better than a constant does."
    elif has_rivals:
        yield f"{HAS_RIVALS}, and these rows cannot tell which is right."
    if best.size > 1 and question.whole.count - len(constants(best.tree)) < _FEW_SPARE_ROWS:
        yield "With so few rows to spare, treat the formula as a suggestion."
    if len(best.columns) == 1 and is_time(question.table, best.columns[0]) and _only_describes(best):
        yield (
            f"This only describes {best.target} against time. Its law may be a differential equation: "
            "try lawsmith dynamics, or DynamicsFinder."
        )
    if question.separating is not None:
        yield (
            f"The outcomes do not overlap along {question.frame.names[question.separating]}, so the curve "
            "may be far steeper. Half a success and half a failure were added on each side of the gap."
        )
    used = [] if question.settings.template else variables(best.numeric_tree)
    for index in used:
        column = question.X[index]
        if ((column == column.min()) | (column == column.max())).all() and np.ptp(column):
            yield f"{best.names[index]} takes only two values, so these rows cannot show its form."
    if pair := varied_one_at_a_time(question.X, used):
        first, second = (best.names[column] for column in pair)
        yield (
            f"{first} and {second} were varied one at a time, so these rows "
            "cannot show whether their effects add or multiply. Measure a row where both are changed."
        )


def notes_on_rows(question: Question, rows: Data, best: Formula, unchecked: int | None) -> Iterator[str]:
    if unchecked is not None:
        label = question.table.outlier_labels(rows.places[[unchecked]])[-1]
        yield (
            f"Row {label} alone fixes a part of this formula, so the other rows cannot check it. "
            "Make sure that it is no mistake."
        )
    if best.verdict == EXACT and best.columns and not rows.has_many_digits and rows.varying_count > 1:
        yield (
            "Readings seldom obey a law to their last digit. If one of these columns was computed from the "
            "others, this is only that calculation: leave the computed column out."
        )
    fitted = len(constants(best.tree))
    worth = round(best.spare_rows + fitted)
    if fitted and best.verdict != EXACT and worth < rows.count - 1:
        yield (
            f"Neighbouring rows depart from the formula together, so the {rows.count:,} rows count as about "
            f"{worth:,} in the constants' errors."
        )


def notes_on_weights(best: Formula, likelihood: Likelihood) -> Iterator[str]:
    """Where `auto` has not weighed the rows as the user would expect."""
    if best.verdict == EXACT or not isinstance(likelihood, Gaussian):
        return
    if likelihood.outlier is not None:
        yield (
            "The outlier is taken for a mistake, and counts for next to nothing in the fit and its errors. "
            "Check that row. To count every row alike, set the loss to squared."
        )
    if likelihood.intrinsic.size and best.reduced_chi_square < 1:
        yield (
            "The rows scatter less than their error bars, and not in step with them, so the bars were evened "
            "out and scaled down. To weigh the rows by the bars as they stand, set the loss to squared."
        )
    elif likelihood.intrinsic.size:
        yield (
            "The rows with the smallest error bars scatter more than those bars allow, so a floor was added "
            "to all bars. To weigh the rows by the bars alone, set the loss to squared."
        )


def _only_describes(best: Formula) -> bool:
    return best.verdict == APPROXIMATE or (best.verdict != EXACT and best.probability < _DOUBTFUL)
