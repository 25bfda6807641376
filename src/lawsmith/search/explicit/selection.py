"""Choose a few features for a view: by a beam that adds them, or by elimination from a whole library."""

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.simplify import simplify
from lawsmith.expressions.tree import monomial
from lawsmith.kernels.screen import Queries, screen
from lawsmith.search.bank.build import Bank, Hint
from lawsmith.search.bank.monomials import monomial_keys
from lawsmith.search.explicit.harvest import Brief, Harvest, Harvester
from lawsmith.search.explicit.lanes import Lane
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.views import LINKS, LinkView, LogView, Term, View
from lawsmith.search.linear import eliminate, solve

_EXACT = 1e-20  # of the target's sum of squares
_TERM_BITS = 4.0
_LIBRARY_TERMS, _LIBRARY_SIZE, _LIBRARY_ROWS = 14, 160, 512
_RATIO_SIZE = 14  # monomials above the bar, and as many below; with more, anything can be approximated
_STEP_WORK, _FLOP_WORK = 4e-4, 1.2e-11


class Angle(NamedTuple):
    """Names a view: the log view if there is no link."""

    link: str | None = None
    prefactor: tuple[float, ...] = ()
    ratio: bool = False


class Beam(NamedTuple):
    width: int
    depth: int
    evidence: float
    pairs: int = 0  # so many of the cheapest features each get a second term, however badly they fit alone


def select(
    problem: Problem,
    brief: Brief,
    lane: Lane,
    columns: Sequence[int],
    angles: Sequence[Angle],
    beam: Beam,
    weights: Floats,
) -> Harvest:
    """A task: the best few sums under each view."""
    harvester, bank = Harvester(problem, brief), lane.bank(problem)
    found: list[tuple[float, int, View, tuple[Term, ...]]] = []
    for link, prefactor, ratio in angles:
        view: LinkView | LogView = (
            LinkView(problem, bank, weights, np.array(prefactor), link, ratio)
            if link
            else LogView(problem, bank, weights, columns)
        )
        if view.applies:
            for error, terms in _forward(view, beam, problem.space.unit_bits, harvester.harvest):
                found.append((error, len(terms), view, terms))
                if error < _EXACT * (view.target @ view.target):
                    _offer(harvester, view, terms)
                    if harvester.harvest.is_exact:
                        return harvester.harvest
    for count in range(1, beam.depth + 1):
        for _, _, view, terms in sorted((own for own in found if own[1] == count), key=lambda own: own[0])[
            :3
        ]:
            _offer(harvester, view, terms)
    return harvester.harvest


def polynomials(
    problem: Problem, brief: Brief, columns: Sequence[int], angles: Sequence[Angle], weights: Floats
) -> Harvest:
    """A task: under each view, all monomials up to some degree, less those that are not needed.

    This finds sums whose terms are useless one by one, such as a long polynomial or a quadratic form.
    """
    harvester, space, rows = Harvester(problem, brief), problem.space, min(problem.count, _LIBRARY_ROWS)
    for link, prefactor, ratio in angles:
        assert link
        wanted = (space.key(space.target) - monomial_keys(space, np.array(prefactor))) * (
            LINKS[link].power or 0
        )
        most = min(_RATIO_SIZE if ratio else _LIBRARY_SIZE, rows // (5 if ratio else 2))
        exponents = _library(problem, columns, math.nan if ratio else wanted, most)
        bank = Bank(
            space, problem.X[:, :rows], (), 0, [Hint(monomial(own), 0.0, 1) for own in exponents], scans=False
        )
        view = LinkView(problem, bank, weights, np.array(prefactor), link, ratio)
        if harvester.harvest.is_exact or not view.applies or not len(exponents):
            continue
        view.base, count = view.base[:0], len(bank.members)
        terms = [(0, g) for g in range(bool(wanted) and not space.unit_constants, count)]
        terms += [(1, g) for g in range(1, count) if ratio]
        vectors, scored = view.vectors(terms), []
        price = (
            np.array([1 + g / count for _, g in terms]) ** 4
        )  # among exact ratios, keep the lowest degrees
        for subset in eliminate(vectors, view.target, _LIBRARY_TERMS, price):
            error = np.square(solve(vectors[subset], view.target)[1]).sum() + _EXACT * (
                view.target @ view.target
            )
            scored.append((np.log2(error), [terms[i] for i in subset]))
        harvester.harvest.work += 2e-3 + 2e-9 * len(terms) ** 2 * rows
        chosen = {
            tuple(min(scored, key=lambda own: n / 2 * own[0] + 15 * len(own[1]))[1])
            for n in (8, rows)
            if scored
        }
        for own in sorted(chosen, key=len):
            _offer(harvester, view, own)
    return harvester.harvest


def _library(problem: Problem, columns: Sequence[int], wanted: float, most: int) -> Floats:
    """Exponents: of monomials with the wanted dimension if there are some, else of all, by rising degree."""
    degree = max((d for d in range(1, 9) if math.comb(len(columns) + d, d) <= 6 * most), default=1)
    picks = (pick for d in range(1, degree + 1) for pick in combinations_with_replacement(columns, d))
    exponents = np.array([np.bincount(pick, minlength=len(problem.X)) for pick in picks], float).reshape(
        -1, len(problem.X)
    )
    sound = ~(np.abs(monomial_keys(problem.space, exponents) - wanted) > 1e-9)
    if sound.sum() > 1 or not problem.space.unit_constants:
        exponents = exponents[sound]
    return exponents[exponents.sum(axis=1) < exponents[most].sum()] if len(exponents) > most else exponents


def _offer(harvester: Harvester, view: View, terms: Sequence[Term]) -> None:
    space = harvester.problem.space
    for tree in view.formulas(terms):
        if not harvester.harvest.is_exact:
            harvester.offer(space.encode(simplify(tree, space.algebra)))


def _forward(
    view: View, beam: Beam, unit_bits: float, harvest: Harvest
) -> list[tuple[float, tuple[Term, ...]]]:
    """The best set of terms of each size, with the sum of squares that it leaves."""
    states: list[tuple[tuple[Term, ...], float]] = [((), 0.0)]  # terms, and their bits
    best, penalty = [], 2 ** (2 / beam.evidence)
    for depth in range(beam.depth):
        terms = list(dict.fromkeys(term for own, _ in states for term in own))
        pool, line = view.vectors(terms), {term: len(view.base) + i for i, term in enumerate(terms)}
        members = np.array(
            [[*range(len(view.base)), *(line[term] for term in own)] for own, _ in states], int
        )
        targets, grown = np.tile(view.target, (len(states), 1)), []
        for number, family in enumerate(view.families):
            if not len(family.features.bits):
                continue
            multipliers, keys = np.tile(family.multiplier, (len(states), 1)), np.full(len(states), family.key)
            queries = Queries(targets, multipliers, pool, members.reshape(len(states), -1), keys)
            picks = screen(family.features, queries, beam.width if not depth else 3, beam.evidence, unit_bits)
            harvest.work += (
                _STEP_WORK + _FLOP_WORK * 2 * (members.size + 2 * len(states)) * family.features.values.size
            )
            scores = picks.scores * penalty ** np.array([bits for _, bits in states])[:, None]
            for flat in np.argsort(scores, axis=None)[: 2 * beam.width].tolist():
                state, feature = flat // scores.shape[1], int(picks.features.flat[flat])
                own, bits = states[state]
                if feature >= 0 and (number, feature) not in own:
                    own = tuple(sorted([*own, (number, feature)]))
                    grown.append((scores.flat[flat], own, bits + family.features.bits[feature]))
        states = list({own: bits for _, own, bits in sorted(grown)}.items())[: beam.width]
        if not states:
            break
        errors = [float(np.square(solve(view.vectors(own), view.target)[1]).sum()) for own, _ in states[:3]]
        floor = _EXACT / 2 * (view.target @ view.target)
        winner = min(range(len(errors)), key=lambda i: max(errors[i], floor) * penalty ** states[i][1])
        best.append((errors[winner], states[winner][0]))
        if errors[winner] < 2 * floor:
            break
        if not depth:
            cheapest = view.families[0].features.bits[: beam.pairs].tolist()
            states += [(((0, feature),), bits) for feature, bits in enumerate(cheapest)]
    return best
