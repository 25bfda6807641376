"""A form for several runs, over the user's columns, with its shared constants still shared."""

from collections.abc import Iterator

import numpy as np

from lawsmith.arrays import Floats, finite_or_zero
from lawsmith.expressions.tree import Node, constants, size, without_labels
from lawsmith.kernels.evaluate import trace
from lawsmith.model.candidate import Candidate
from lawsmith.model.data import Data
from lawsmith.model.likelihoods.base import root_mean_square
from lawsmith.model.runs.hypothesis import CLOSE, Hypothesis, Weigher
from lawsmith.model.runs.writings import rescalings, with_merged_factors
from lawsmith.results.frame import Frame
from lawsmith.results.writing import Writing, write

_ROWS = 256  # on which two writings are compared
_NEGLIGIBLE = 1e-5  # of a constant's effect
_SAME_FIT = 0.5  # of the noise


def written(weigher: Weigher, hypothesis: Hypothesis, frame: Frame) -> tuple[Writing, Hypothesis]:
    """The writing, and the same fit with that writing's constants."""
    form, data = hypothesis.form, weigher.runs.data
    some = data.take(np.arange(min(data.count, _ROWS)))
    for writing in _writings(hypothesis, some, frame):
        if moved := _moved(weigher, hypothesis, frame.inward(writing.tree), some):
            return writing._replace(name=writing.name or form.name), moved
    # The conversions stand beside the constants, which keep their values and their order.
    return Writing(frame.outward(form.tree, None), form.name), hypothesis


def _writings(hypothesis: Hypothesis, data: Data, frame: Frame) -> Iterator[Writing]:
    form = hypothesis.form
    candidate = Candidate(form.tree, size(form.tree), 0.0, len(constants(form.tree)), 1.0, family=form.family)
    yield (usual := write(candidate, data, frame, may_rewrite=True))
    merged = with_merged_factors(frame.outward(without_labels(form.tree), None))
    yield from (Writing(tree, usual.name) for tree in sorted([merged, *rescalings(merged)], key=size))


def _moved(weigher: Weigher, old: Hypothesis, tree: Node, some: Data) -> Hypothesis | None:
    """None if that tree would need more of its constants to differ."""
    effects, before, after = old.effects, _slopes(old.form.tree, some), _slopes(tree, some)
    if tree == old.form.tree:
        return old
    if len(before) != len(after):
        return None
    lengths = [np.linalg.norm(lines, axis=1).clip(min=1e-140) for lines in (before, after)]
    shares = np.linalg.lstsq(after.T / lengths[1], before.T / lengths[0], rcond=None)[0].T
    shares[np.abs(shares) < _NEGLIGIBLE] = 0.0
    differs = shares[effects.differs].any(axis=0)
    if differs.sum() != effects.differs.sum():
        return None
    # Each new constant follows the old ones as a sum does, or as a product of powers.
    slopes, typical = shares * lengths[0][:, None] / lengths[1], effects.typical
    values = np.array([leaf.value for leaf in constants(tree)])
    logarithms = np.nan_to_num(np.log(effects.values / typical) * typical)
    starts = [values * np.exp(logarithms @ slopes / values), values + (effects.values - typical) @ slopes]
    new = weigher.weigh(old.form._replace(tree=tree, family=None), old.likelihood, starts, CLOSE)
    new = new and weigher.reweigh(new, CLOSE, differs)
    if not new:
        return None
    gap = root_mean_square((new.prediction - old.prediction) * old.likelihood.precision)
    return new if gap < _SAME_FIT * old.noise + 1e-7 else None


def _slopes(tree: Node, data: Data) -> Floats:
    slopes = trace(data.space.encode(tree), data.rows).jacobian()[:, : data.count]
    return finite_or_zero(slopes)
