"""Terms that might mend a guide: a relation that nearly holds."""

from collections.abc import Iterator

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.simplify import multiplied_out
from lawsmith.expressions.terms import Factors, Terms
from lawsmith.expressions.tree import ONE, Node, call, chain, const, skeleton, variables
from lawsmith.expressions.values import values as evaluate
from lawsmith.kernels.screen import Queries, screen, unit_features
from lawsmith.search.implicit.groups import Group
from lawsmith.search.implicit.library import (
    Atom,
    Library,
    Probe,
    atoms,
    joined,
    listed,
    paired,
    products,
    scanned,
)
from lawsmith.search.implicit.problem import Cloud
from lawsmith.search.linear import solve

_MULTIPLIERS, _CORRECTIONS, _CORRECTION_EVIDENCE = 48, 80, 100
_SERIES_ROWS, _SERIES_TERMS, _REPLACEMENTS = 192, 60, 3
_RESEMBLES = 0.93  # the correlation with a series that a function from a grid must reach


def neighbours(cloud: Cloud, group: Group, terms: Library, moved: Probe) -> Library:
    """Each of the guide's terms times one more factor."""
    factors = listed(atoms(cloud, group, "all"), moved.X)
    term, factor = np.divmod(np.arange(len(terms.bits) * len(factors.bits)), len(factors.bits))
    return paired(terms, term, factors, factor)


def corrections(
    cloud: Cloud, group: Group, guide: Node, terms: Library, library: Library, moved: Probe
) -> Library:
    """The products of a short monomial and a library's term that best explain what the guide leaves."""
    assert moved.weights is not None
    count, weights = len(moved.steps), moved.weights
    monomials = products(atoms(cloud, group, "ratios"), moved.X, _MULTIPLIERS)
    left = joined(listed([Atom(ONE, 0.0, 0.0)], moved.X), monomials, terms)
    usable = np.flatnonzero(np.abs(library.values).max(axis=1) < 1e150)
    features = unit_features(
        np.ascontiguousarray(library.values[:, :count]), usable, library.keys, library.bits
    )
    pool = np.vstack([terms.values[:, :count], np.ones(count)]) * weights
    residual = np.nan_to_num(evaluate(guide, moved.X, count) * weights)
    # The guide is itself in the span of its terms, so the one that weighs most stays out of the basis.
    heaviest = np.argmax(
        np.abs(solve(np.nan_to_num(pool), residual)[0] * np.nan_to_num(pool).std(axis=1))[:-1]
    )
    members = np.tile(np.delete(np.arange(len(pool)), heaviest), (len(left.bits), 1))
    multipliers, wanted = left.values[:, :count] * weights, terms.keys[heaviest] - left.keys
    queries = Queries(np.tile(residual, (len(members), 1)), multipliers, pool, members, wanted)
    picks = screen(features, queries, 4, _CORRECTION_EVIDENCE, cloud.space.unit_bits)
    scores = picks.scores * np.exp2(left.bits * 2 / _CORRECTION_EVIDENCE)[:, None]
    best = np.argsort(scores, axis=None)[:_CORRECTIONS]
    best = best[picks.features.flat[best] >= 0]
    return paired(left, best // scores.shape[1], library, usable[picks.features.flat[best]])


def collapses(cloud: Cloud, guide: Node) -> Iterator[Node]:
    """The guide, with terms that differ only in one column replaced by a function like their sum."""
    algebra, X = cloud.space.algebra, cloud.X[:, :_SERIES_ROWS]
    terms = multiplied_out(algebra.terms(guide), algebra)
    for column in variables(guide):
        families: dict[Factors, Terms] = {}
        for factors, coefficient in terms.items():
            own = tuple(factor for factor in factors if variables(factor[0]) == [column])
            if own:
                families.setdefault(tuple(f for f in factors if f not in own), {})[own] = coefficient
        for shared, series in families.items():
            if len(series) < 2 or any(column in variables(base) for base, _ in shared):
                continue
            library = joined(
                scanned(cloud, [column], X), products(atoms(cloud, [column], "all"), X, _SERIES_TERMS)
            )
            rest = {f: c for f, c in terms.items() if not any({*f} == {*shared, *own} for own in series)}
            for term in _likest(library, evaluate(algebra.tree(series), X, X.shape[1])):
                yield call("add", algebra.tree(rest), _times(algebra.tree({shared: 1.0}), term))


def _likest(library: Library, target: Floats) -> Iterator[list[Node]]:
    """For a few different forms g, the two parts of the a·g + b that is nearest to the target."""
    centred = library.values - library.values.mean(axis=1, keepdims=True)
    slopes = centred @ (target - target.mean()) / np.square(centred).sum(axis=1)
    likeness = np.nan_to_num(np.abs(slopes) * centred.std(axis=1) / target.std())
    seen = set[Node]()
    for index in np.argsort(np.log2(1.001 - likeness) + library.bits / 4)[: 10 * _REPLACEMENTS].tolist():
        form = skeleton(tree := library.tree(index))
        if likeness[index] > _RESEMBLES and form not in seen and len(seen) < _REPLACEMENTS:
            seen.add(form)
            yield [
                call("mul", const(slopes[index]), tree),
                const(np.mean(target - slopes[index] * library.values[index])),
            ]


def _times(factor: Node, parts: list[Node]) -> Node:
    return chain("add", (call("mul", factor, part) for part in parts))
