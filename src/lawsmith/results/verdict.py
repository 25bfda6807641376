"""Whether a formula is exact, within the noise, or only approximate."""

import math
from collections.abc import Sequence

import numpy as np

from lawsmith.archives.formulas import FormulaArchive
from lawsmith.archives.pareto import ParetoFront
from lawsmith.expressions.tree import postorder, variables
from lawsmith.model.candidate import Candidate
from lawsmith.model.data import Data
from lawsmith.model.hypothesis import rounding_floor
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.model.outliers import ARITHMETIC, SPARE_ROWS
from lawsmith.model.sample import SAMPLE_ROWS, count_distinct
from lawsmith.results.equation import APPROXIMATE, EXACT, WITHIN_NOISE

EXPLAINED_BITS = 12.0  # a formula so far behind a larger one has left a pattern that the other found
_FINE = 1000.0  # the target's variation over the error of its mean: many curves pass through coarser digits
_FAR_WORSE = 2.0  # times the chosen formula's errors, and the same is true on however few rows
BARS_REFUTED = 4.0  # standard deviations by which the scatter may exceed the user's error bars
_MISFIT = 0.95  # the probability of a smooth misfit, from which it is reported
_SERIES_SUMS, _LAST_TERM = 2, 50.0  # see `_is_series`


def verdict(
    candidate: Candidate,
    front: ParetoFront,
    archive: FormulaArchive,
    table: Data,
    lacks_fit: bool,
    excess: float,
    precisions: Sequence[float],
) -> str:
    """`excess` is the scatter's over any error bars, and `precisions` are constants over their errors."""
    best, form = front.best, next((form for form in front.forms if form.candidate is candidate), None)
    is_favourite = not front.forms or (form is not None and form.probability > 0.5)
    is_exact = candidate.exactness and is_favourite and _is_convincing(candidate, table, front.likelihood)
    if is_exact and not _is_series(candidate, precisions, table.count):
        return EXACT
    if best.exactness and not candidate.exactness:
        return APPROXIMATE
    if candidate.size < best.size and front.rank(candidate)[1] > front.rank(best)[1] + EXPLAINED_BITS:
        return APPROXIMATE
    if candidate.spread > _FAR_WORSE * best.spread and form is None:
        return APPROXIMATE
    if table.count - candidate.parameters < 2 or excess > BARS_REFUTED:
        return APPROXIMATE
    pattern = archive.pattern_in(candidate.tree, archive.predict(candidate.tree))
    if candidate.spread < ARITHMETIC and pattern.is_noise:  # exact but for outliers
        return WITHIN_NOISE
    if (form and form.hypothesis.misfit > _MISFIT) or lacks_fit:
        return APPROXIMATE
    return APPROXIMATE if pattern.found else WITHIN_NOISE


def _is_convincing(candidate: Candidate, table: Data, likelihood: Likelihood) -> bool:
    """Whether an exact fit had enough chances to fail, and is shorter than the digits that it explains."""
    used = variables(candidate.tree)
    if not used and not np.ptp(table.y):
        return True
    some = table.X[used, :: 1 + table.count // SAMPLE_ROWS]
    spare = count_distinct(some) - candidate.parameters  # rows that differ only in other columns test it once
    spread = candidate.spread
    if candidate.parameters:  # free constants can be moved onto the digits
        spread = max(spread, rounding_floor(table, likelihood.precision))
        if likelihood.null_spread / spread * math.sqrt(table.count) < _FINE:
            return False
    length = likelihood.length(candidate.bits, candidate.parameters, spread)
    return spare >= max(SPARE_ROWS, candidate.parameters) and length < -EXPLAINED_BITS


def _is_series(candidate: Candidate, precisions: Sequence[float], rows: int) -> bool:
    """A series that imitates a function is cut off where its terms sink into the rounding, so the last of
    them stands only a little above it. Every term of a law stands far above.
    """
    sums = sum(node.op in ("add", "sub") for node in postorder(candidate.tree))
    return sums >= _SERIES_SUMS and min(precisions, default=math.inf) < _LAST_TERM * math.sqrt(rows)
