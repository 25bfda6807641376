"""Build many variants of one program, each with a subtree rewritten by a pattern."""

from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Index, Ints
from lawsmith.expressions.operators import Code
from lawsmith.kernels.jit import inline, kernel
from lawsmith.kernels.program import LABEL, OP, VALUE, Program

# A pattern's variables: the subtree, a feature, a free constant and an exact number.
PATTERN_NAMES = ("v", "g", "w", "u")
_SUBTREE, _FEATURE, _FREE, _EXACT = range(4)


class Grafts(NamedTuple):
    """One entry a variant."""

    sites: Ints  # the root of the subtree that is replaced
    subtrees: Ints  # the root of the subtree that the pattern calls v
    patterns: Ints
    features: Ints
    free: Floats
    exact: Floats


def graft(
    parent: Program,
    starts: Ints,
    patterns: tuple[Program, Ints],
    features: tuple[Program, Ints],
    grafts: Grafts,
) -> tuple[Program, Ints]:
    """The variants, packed as patterns and features are. `starts` says where each subtree begins."""
    bounds, nothing = np.zeros(len(grafts.sites) + 1, np.int64), np.empty((0, 3))
    _write(parent, starts, *patterns, *features, grafts, nothing, bounds)  # only measures
    packed = np.empty((bounds[-1], 3))
    _write(parent, starts, *patterns, *features, grafts, packed, bounds)
    return packed, bounds


@inline
def _append(source: Program, start: Index, stop: int, out: Program, at: int) -> int:
    if len(out):
        for node in range(start, stop):
            for field in range(3):
                out[at + node - start, field] = source[node, field]
    return at + stop - start


@kernel
def _write(
    parent: Program,
    starts: Ints,
    patterns: Program,
    pattern_bounds: Ints,
    features: Program,
    feature_bounds: Ints,
    grafts: Grafts,
    out: Program,
    bounds: Ints,
) -> None:
    for index in range(len(bounds) - 1):
        site, subtree = grafts.sites[index], grafts.subtrees[index]
        pattern, feature = grafts.patterns[index], grafts.features[index]
        at = _append(parent, np.int64(0), starts[site], out, bounds[index])
        for node in range(pattern_bounds[pattern], pattern_bounds[pattern + 1]):
            slot = int(patterns[node, VALUE]) if int(patterns[node, OP]) == Code.VAR else -1
            if slot == _SUBTREE:
                at = _append(parent, starts[subtree], subtree + 1, out, at)
            elif slot == _FEATURE:
                at = _append(features, feature_bounds[feature], feature_bounds[feature + 1], out, at)
            else:
                at = _append(patterns, node, node + 1, out, at)
                if slot >= _FREE and len(out):
                    out[at - 1, OP] = Code.CONST.value if slot == _FREE else Code.NUM.value
                    out[at - 1, VALUE] = grafts.free[index] if slot == _FREE else grafts.exact[index]
                    out[at - 1, LABEL] = 0
        bounds[index + 1] = _append(parent, site + 1, len(parent), out, at)
