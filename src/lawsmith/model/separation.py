"""Outcomes that do not overlap along a column, for which the likeliest curve would be infinitely steep.

Firth's penalty amounts to half a success and half a failure for each constant, shared among the rows by their
leverage. Here nearly all of that lies on the two rows beside the gap.
"""

from dataclasses import replace

import numpy as np

from lawsmith.model.data import Data
from lawsmith.model.likelihoods.binomial import SHARP_ROWS


def with_overlap(data: Data) -> tuple[Data, int | None]:
    """Binomial rows with those halves added, if they need them; and the column that separates them."""
    failures, successes = np.flatnonzero(data.y < 1), np.flatnonzero(data.y > 0)
    nones, alls = np.flatnonzero(data.y == 0), np.flatnonzero(data.y == 1)
    if data.exposure is None or data.count >= SHARP_ROWS or not (len(nones) and len(alls)):
        return data, None
    for column, along in enumerate(data.X):
        for x in (along, -along) if len(np.unique(along)) > 2 else ():
            if x[failures].max() <= x[successes].min():
                beside = [nones[x[nones].argmax()], alls[x[alls].argmin()]]
                added = np.isin(np.arange(data.count), beside)
                trials = data.exposure + added
                return replace(data, y=(data.y * data.exposure + added / 2) / trials, exposure=trials), column
    return data, None
