"""The units of work: each searches one library over one group of columns, and tidies what it finds."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lawsmith.expressions.tree import Node, size, skeleton, variables
from lawsmith.search.implicit.fitting import Relation
from lawsmith.search.implicit.groups import Group
from lawsmith.search.implicit.library import (
    Library,
    Probe,
    atoms,
    centred,
    from_bank,
    joined,
    listed,
    logarithms,
    paired,
    probe,
    products,
    scanned,
)
from lawsmith.search.implicit.problem import Cloud
from lawsmith.search.implicit.repairs import collapses, corrections, neighbours
from lawsmith.search.implicit.selection import Beam, Choice, Pencil, Subset
from lawsmith.search.implicit.tidy import MOST_TERMS, terms_of, tidied

_HIGHEST_DEGREE = 8
_DEGREE_GAIN = 3.0  # by which a higher degree must cut the ratio; the square of a noisy law cuts it by less
_PROMISING = 0.12  # a larger ratio is no better than shuffled rows give
_OUTCLASSED, _CLOSE = 30.0, 4e-3  # a ratio so many times the best is not worth a fit, unless it is below this
_EVIDENCES = (12, 40, 160, 500)  # from the shortest subset that is any good to the closest
_TUNED = 3  # forms of each size
_GUIDED_SIZE = 500  # terms of a library that a guided beam sees; the rest must earn a place
_PLAIN_TERMS = 150  # beside those with constants inside
_NODE_WORK, _VALUE_WORK, _TASK_WORK, _GUIDE_WORK = 1.8e-4, 2e-8, 2e-3, 4e-8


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
        tame = rows[cloud.tame[list(self.group)][:, rows].all(axis=0)]
        rows = rng.permutation(tame if len(tame) > len(rows) / 2 else rows)[: self.rows]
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
        work += _NODE_WORK * (size(tree) + size(relation.tree)) * (1 if relation.holds else 0.4)
        if relation.exact and relation.holds and relation.parameters < 4:
            break
    return Catch(list(relations.values()), work)


def select(cloud: Cloud, lane: Lane, beam: Beam) -> Catch:
    """A task: grow relations a term at a time; given a guide, from its terms too."""
    moved, seeds = lane.probe(cloud), []
    library = _library(cloud, lane, moved)
    if lane.guide:
        terms = [term for term in terms_of(cloud, lane.guide.tree) if variables(term.tree)]
        own = listed(terms, moved.X)
        fresh = corrections(cloud, lane.group, lane.guide.tree, own, library, moved)
        library = joined(own, neighbours(cloud, lane.group, own, moved), fresh, library.first(_GUIDED_SIZE))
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
    pencil.work += _GUIDE_WORK * lane.size * lane.rows * bool(lane.guide)
    return _nominate(cloud, lane, pencil, [pencil.forward(beam, seeds)])


def eliminate(cloud: Cloud, lane: Lane) -> Catch:
    """A task: all monomials up to the degree at which they first vanish together, less those not needed.

    This finds laws whose terms are useless one by one, as a torus's are.
    """
    moved, factors = lane.probe(cloud), [centred(cloud, atom) for atom in atoms(cloud, lane.group, "powers")]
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
        cloud,
        lane,
        pencil,
        [list(pencil.backward(range(end), MOST_TERMS, checked=True)) for _, end in chosen],
    )


def collapse(cloud: Cloud, guide: Relation) -> Catch:
    """A task: the guide with a series in one column replaced by a single function."""
    relations, work = judge(cloud, list(collapses(cloud, guide.tree)), guide.relative)
    return Catch(relations, work + _TASK_WORK)


def tune(cloud: Cloud, lane: Lane, beam: Beam) -> Catch:
    """A task: short relations with constants inside. Many are fitted, since a grid only comes near."""
    moved = lane.probe(cloud)
    scans, columns = scanned(cloud, lane.group, moved.X), listed(atoms(cloud, lane.group, "powers"), moved.X)
    plain = products(atoms(cloud, lane.group, "growth"), moved.X, _PLAIN_TERMS)
    column, scan = np.divmod(np.arange(len(columns.bits) * len(scans.bits)), max(len(scans.bits), 1))
    pencil = Pencil(joined(plain, scans, paired(columns, column, scans, scan)), moved, cloud.space)
    forms: dict[tuple[Node, ...], Choice] = {}
    for choice in sorted(pencil.forward(beam, kept=beam.width), key=lambda own: own.length(beam.evidence)):
        if choice.ratio < _PROMISING and max(choice.terms) >= len(plain.bits):
            form = tuple(sorted(skeleton(pencil.library.tree(term)) for term in choice.terms))
            if sum(len(other) == len(form) for other in forms) < _TUNED:
                forms.setdefault(form, choice)
    return _judged(cloud, lane, pencil, [choice.terms for choice in forms.values()])


def separate(cloud: Cloud, lane: Lane) -> Catch:
    """A task: single functions of the columns, less those not needed, for a law with no products."""
    moved = lane.probe(cloud)
    factors = [atom for atom in atoms(cloud, lane.group, lane.family) if len(variables(atom.tree)) == 1]
    if not 1 < len(factors) < len(cloud.part(sorted(lane.group)).rows) / 2:
        return Catch([], 0.0)
    pencil = Pencil(listed(factors, moved.X), moved, cloud.space)
    choices = pencil.backward(range(len(factors)), MOST_TERMS, checked=True)
    return _nominate(cloud, lane, pencil, [[own for own in choices if own.ratio < _CLOSE]])


def _library(cloud: Cloud, lane: Lane, moved: Probe) -> Library:
    if lane.family == "logs":
        return listed(logarithms(cloud, lane.group), moved.X)
    if lane.family == "bank":
        monomials = products(atoms(cloud, lane.group, "ratios"), moved.X, lane.size // 8)
        return joined(monomials, from_bank(cloud, lane.group, moved.X, lane.size))
    return products(atoms(cloud, lane.group, lane.family), moved.X, lane.size)


def _nominate(cloud: Cloud, lane: Lane, pencil: Pencil, families: list[list[Choice]]) -> Catch:
    chosen: dict[tuple[int, ...], None] = {}
    least = min((own.ratio for choices in families for own in choices), default=1.0)
    for choices in families:
        if exact := [own for own in choices if own.exact]:
            chosen[min(exact, key=lambda own: own.bits).terms] = None
        elif promising := [
            own for own in choices if own.ratio < min(_PROMISING, max(_OUTCLASSED * least, _CLOSE))
        ]:
            for evidence in _EVIDENCES:
                chosen[min(promising, key=lambda own: own.length(min(evidence, cloud.count))).terms] = None
    return _judged(cloud, lane, pencil, list(chosen))


def _judged(cloud: Cloud, lane: Lane, pencil: Pencil, chosen: list[Subset]) -> Catch:
    relations, work = judge(cloud, [pencil.tree(terms) for terms in chosen], lane.relative)
    return Catch(
        relations,
        work + pencil.work + _TASK_WORK * (1 + len(lane.laws)) + _VALUE_WORK * pencil.library.values.size,
    )
