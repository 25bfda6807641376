"""What the layout of the rows leaves untested in a formula, however well it fits."""

import math
from collections.abc import Sequence
from itertools import combinations
from statistics import mode

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.tree import variables
from lawsmith.model.candidate import Candidate
from lawsmith.model.data import Data
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.model.uncertainty import unchecked_row

_FAR = 2.0  # times the other rows' range: one row that widens it so much lies far from them
_WIDE = 8.0  # see `narrowness`
_FEWEST_ROWS = 4  # on fewer, most forms have too many constants to be weighed
_DESIGN_ROWS = 256  # enough to show the usual settings


def is_untested(data: Data, likelihood: Likelihood, candidate: Candidate) -> bool:
    """Whether other forms, as plain as this, would fit the rows as well whatever the law."""
    used = data.X[columns := variables(candidate.tree)]
    if data.count < _FEWEST_ROWS or _is_saturated(used, candidate.parameters):
        return True
    # A product fits such rows just as a sum does, but is the likelier law.
    if candidate.tree.op in ("add", "sub") and varied_one_at_a_time(data.X, columns):
        return True
    far = set() if candidate.exactness else _far_rows(used)
    return bool(far) and unchecked_row(data, likelihood, candidate.tree) in far


def narrowness(data: Data, candidate: Candidate) -> float:
    """For a curve in one column: 1 if that hardly varies, in ratio, and 0 if it spans eightfold or more.

    Over a short stretch, any smooth law looks like a common curve. One that holds a peak is not short.
    """
    used = data.X[variables(candidate.tree)]
    if len(used) != 1 or not used.min() > 0 or (candidate.family and candidate.family.has_peak):
        return 0.0
    return max(1 - math.log(used.max() / used.min(), _WIDE), 0.0)


def varied_one_at_a_time(X: Floats, columns: Sequence[int]) -> tuple[int, int] | None:
    """Two columns such that every row has one or the other at its usual setting, though each has others."""
    some = {column: X[column, :_DESIGN_ROWS] for column in columns}
    is_usual = {column: X[column] == mode(each.tolist()) for column, each in some.items() if np.ptp(each)}
    return next(((a, b) for a, b in combinations(is_usual, 2) if (is_usual[a] | is_usual[b]).all()), None)


def _is_saturated(used: Floats, parameters: int) -> bool:
    """With a constant for each setting. A column of 0 and 1 is no such case: it has no values between."""
    return len(used) == 1 and len(settings := set(used[0].tolist())) <= parameters and settings != {0, 1}


def _far_rows(used: Floats) -> set[int]:
    ends = ((column, int(row)) for column in used for row in (column.argmin(), column.argmax()))
    return {row for column, row in ends if np.ptp(column) > _FAR * np.ptp(np.delete(column, row))}
