"""The units of work: each searches one library over one group of columns, and tidies what it finds."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lawsmith.expressions.simplify import simplify
from lawsmith.expressions.tree import Node, call, skeleton, variables
from lawsmith.search.implicit.fitting import Relation
from lawsmith.search.implicit.groups import Group
from lawsmith.search.implicit.library import (
    Atom,
    Library,
    Probe,
    atoms,
    from_bank,
    joined,
    listed,
    logarithms,
    probe,
    products,
)
from lawsmith.search.implicit.problem import Cloud
from lawsmith.search.implicit.selection import Beam, Choice, Pencil
from lawsmith.search.implicit.tidy import MOST_TERMS, terms_of, tidied

_HIGHEST_DEGREE = 8
_DEGREE_GAIN = 3.0  # by which a higher degree must cut the ratio; the square of a noisy law cuts it by less
_PROMISING = 0.12  # a larger ratio is no better than shuffled rows give
_EVIDENCES = (12, 40, 160)  # from the shortest subset that is any good to the closest
_TIDY_WORK, _VALUE_WORK, _TASK_WORK = 5e-3, 2e-8, 2e-3


class Lane(NamedTuple):
    """Names a library, and the rows that it is searched on."""

    group: Group
    laws: tuple[Node, ...]  # known so far
    family: str  # of `library.atoms`; or `logs`, `bank` or `polynomial`
    size: int
    rows: int
    seed: tuple[int, ...]
    relative: bool = False
    guide: Relation | None = None

    def probe(self, cloud: Cloud) -> Probe:
        rng, rows = np.random.default_rng(self.seed), cloud.part(sorted(self.group)).rows
        rows = rng.permutation(rows)[: self.rows]
        rows = np.resize(rows, max(len(rows), 64))
        return probe(cloud, self.laws, rows, rng, self.relative, self.guide)


class Catch(NamedTuple):
    relations: list[Relation]
    work: float


def judge(cloud: Cloud, trees: Sequence[Node], relative: bool = False) -> Catch:
    """A task: tidy proposals, until one is exact."""
    relations: dict[Node, Relation] = {}
    work = 0.0
    for tree in trees:
        relation = tidied(cloud, tree, relative)
        relations.setdefault(skeleton(relation.tree), relation)
        work += _TIDY_WORK * (1 if relation.holds else 0.5)
        if relation.exact and relation.holds and relation.parameters < 4:
            break
    return Catch(list(relations.values()), work)


def select(cloud: Cloud, lane: Lane, beam: Beam) -> Catch:
    """A task: grow relations a term at a time; given a guide, from its terms too."""
    moved, seeds = lane.probe(cloud), []
    library = _library(cloud, lane, moved)
    if lane.guide:
        terms = [term for term in terms_of(cloud, lane.guide.tree) if variables(term.tree)]
        library = joined(listed(terms, moved.X), _neighbours(cloud, lane, terms, moved), library)
    if len(library.bits) < 2:
        return Catch([], 0.0)
    pencil = Pencil(library, moved, cloud.space)
    if lane.guide:
        for choice in pencil.backward(range(len(terms)), beam.depth):
            seeds += [
                choice.terms,
                *(choice.terms[:i] + choice.terms[i + 1 :] for i in range(len(choice.terms))),
            ]
    distinct = len(cloud.part(sorted(lane.group)).rows)
    beam = beam._replace(depth=min(beam.depth, max(distinct // 3, 3)), evidence=min(beam.evidence, distinct))
    return _nominate(cloud, lane, pencil, [pencil.forward(beam, seeds)])


def eliminate(cloud: Cloud, lane: Lane) -> Catch:
    """A task: all monomials up to the degree at which they first vanish together, less those not needed.

    This finds laws whose terms are useless one by one, as a torus's are.
    """
    moved, factors = lane.probe(cloud), atoms(cloud, lane.group, "powers")
    most = min(lane.size, 0.7 * min(len(cloud.part(sorted(lane.group)).rows), lane.rows))
    ends = [end for d in range(1, _HIGHEST_DEGREE + 1) if (end := math.comb(len(factors) + d, d) - 1) <= most]
    if not ends:
        return Catch([], 0.0)
    library = products(factors, moved.X, ends[-1], math.inf)
    pencil = Pencil(library, moved, cloud.space)
    ends = [int((library.bits < (degree + 1.5) * factors[0].bits).sum()) for degree in range(len(ends))]
    ratios, families = [1.0, *pencil.ratios(ends)], []
    for end, before, ratio in zip(ends, ratios, ratios[1:], strict=False):
        if ratio < min(before / _DEGREE_GAIN, _PROMISING):
            families.append((ratio / before, end))
        if ratio < 1e-11:
            break
    chosen = sorted(families)[: 1 if families and min(families)[0] < 1e-6 else 2]
    return _nominate(
        cloud, lane, pencil, [list(pencil.backward(range(end), MOST_TERMS)) for _, end in chosen]
    )


def _library(cloud: Cloud, lane: Lane, moved: Probe) -> Library:
    if lane.family == "logs":
        return listed(logarithms(cloud, lane.group), moved.X)
    if lane.family == "bank":
        monomials = products(atoms(cloud, lane.group, "ratios"), moved.X, lane.size // 8)
        return joined(monomials, from_bank(cloud, lane.group, moved.X, lane.size))
    return products(atoms(cloud, lane.group, lane.family), moved.X, lane.size)


def _neighbours(cloud: Cloud, lane: Lane, terms: list[Atom], moved: Probe) -> Library:
    """Each of the guide's terms times one more factor."""
    factors = atoms(cloud, lane.group, "all")
    left, right = listed(terms, moved.X), listed(factors, moved.X)

    def tree(index: int) -> Node:
        term, factor = divmod(index, len(factors))
        return simplify(call("mul", terms[term].tree, factors[factor].tree), cloud.space.algebra)

    values = (left.values[:, None] * right.values).reshape(-1, moved.X.shape[1])
    return Library(
        values, np.add.outer(left.keys, right.keys).ravel(), np.add.outer(left.bits, right.bits).ravel(), tree
    )


def _nominate(cloud: Cloud, lane: Lane, pencil: Pencil, families: list[list[Choice]]) -> Catch:
    chosen: dict[tuple[int, ...], None] = {}
    for choices in families:
        if exact := [own for own in choices if own.exact]:
            chosen[min(exact, key=lambda own: own.bits).terms] = None
        elif promising := [own for own in choices if own.ratio < _PROMISING]:
            for evidence in _EVIDENCES:
                chosen[min(promising, key=lambda own: own.length(min(evidence, cloud.count))).terms] = None  # noqa: B023
    relations, work = judge(cloud, [pencil.tree(terms) for terms in chosen], lane.relative)
    return Catch(relations, work + pencil.work + _TASK_WORK + _VALUE_WORK * pencil.library.values.size)
