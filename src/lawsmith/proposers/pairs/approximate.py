"""A bidirectional search that works under noise: match subgoals with multiples of a bank's features.

Matrix products try tens of millions of pairs, which are nearly all the short formulas with at most one fitted
constant. A greedy search often misses such a law, because under noise no part of it stands out alone.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints, Mask
from lawsmith.contexts.formula import Context
from lawsmith.engine.task import Task
from lawsmith.expressions.tree import call, const, num
from lawsmith.features.bank.enumeration import RANK_BITS
from lawsmith.features.bank.spec import BankSpec
from lawsmith.features.logarithms import full_exponents
from lawsmith.features.subgoals import Subgoals
from lawsmith.kernels.program import BLOCK
from lawsmith.kernels.screen import Features, Queries, screen
from lawsmith.model.data import Data
from lawsmith.model.judge import Judge, Offers, Snapshot
from lawsmith.model.monomials import with_dimension

_SIZE_A_WORK, _LEAST_SIZE, _GREATEST_SIZE = 4000, 1000, 120_000  # of the bank, and of the subgoals
_REACH = 300  # times that, the greatest product of a subgoal's rank and a feature's
_ROWS = 32  # on which pairs are matched; the best are then checked on all the bank's rows
_SOUND_PREFACTORS, _SUGGESTED_PREFACTORS = 32, 4  # where the units are closed; and elsewhere
_BATCH = 512  # subgoals in one matrix product
_PICKS, _CHECKED, _OFFERED, _POLISHED = 2, 4000, 40, 2  # for each subgoal; and of all pairs, at each stage
_CONSTANT_BITS = 5.0  # beside its digits
_PAIR_WORK, _SUBGOAL_WORK = 2e-9, 2e-6


class _Matches(NamedTuple):
    """Each is a subgoal that nearly equals `scale` times a feature."""

    subgoals: Ints
    features: Ints
    scales: Floats
    is_exact: Mask  # whether the scale is a round number, or fitted
    bits: Floats  # of the formula
    squares: Floats  # that it leaves

    def shortest(self, count: int, rows: int) -> "_Matches":
        """By description length."""
        order = np.argsort(self.bits + rows / 2 * np.log2(self.squares), kind="stable")[:count]
        return _Matches(*(field[order] for field in self))


def bidirectional(context: Context) -> list[Task]:
    """It takes a few hundredths of the whole budget."""
    data, structure, columns = context.data, context.structure, context.bank_columns
    prefactors = np.array([structure.no_prefactor, *structure.prefactors[:_SUGGESTED_PREFACTORS]])
    if data.space.is_closed and data.space.target:
        sound = with_dimension(data.space, columns, data.space.target)[0][:_SOUND_PREFACTORS]
        prefactors = np.array([full_exponents(data, columns, each) for each in sound] or prefactors)
    work = context.archive.breadth * context.budget.total
    size = int(np.clip(_SIZE_A_WORK * work, _LEAST_SIZE, _GREATEST_SIZE))
    spec = context.charged(BankSpec(columns, size, BLOCK, scans=False, lawlike=True))
    weights = context.archive.trusted_weights()[: spec.rows]
    return [context.task(search, spec=spec, prefactors=prefactors, weights=weights)]


def search(data: Data, snapshot: Snapshot, spec: BankSpec, prefactors: Floats, weights: Floats) -> Offers:
    judge, bank, rows = Judge(data, snapshot), spec.bank(data), min(spec.rows, _ROWS)
    y = data.y[: spec.rows]
    subgoals = Subgoals(bank, y[:rows], weights[:rows], prefactors, spec.size)
    judge.offers.work += _SUBGOAL_WORK * len(subgoals.costs)
    batches = list(_matches(subgoals, bank.leading(rows), data.space.prior.unit_bits, judge.offers))
    if not batches:
        return judge.offers
    matches = _Matches(*map(np.concatenate, zip(*batches, strict=True))).shortest(_CHECKED, rows)
    # A subgoal's weights hold only for small errors, so the formulas themselves have the last word.
    predictions = subgoals.predictions(
        matches.subgoals, matches.scales[:, None] * bank.values(matches.features)
    )
    matches = matches._replace(squares=np.square((predictions - y) * weights).sum(axis=1))
    best = matches.shortest(_OFFERED, len(y))
    for place, (subgoal, feature, scale, is_exact, *_) in enumerate(zip(*best, strict=True)):
        inside = call("mul", num(scale) if is_exact else const(scale), bank.tree(feature))
        judge.offer_all([subgoals.formula(subgoal, inside)], eager=place < _POLISHED)
    return judge.offers


def _matches(subgoals: Subgoals, features: Features, unit_bits: float, offers: Offers) -> Iterator[_Matches]:
    """Each subgoal's best features. The cheaper the subgoal, the more of them are tried."""
    rows, reach = features.values.shape[1], _REACH * len(features.bits)
    features, subgoal_bits = features._replace(bits=_rank_bits(features.bits)), _rank_bits(subgoals.costs)
    done = 0
    while len(batch := subgoals.visible[done : done + min(done // 2 + _ROWS, _BATCH)]):
        done += len(batch)
        goals, partners = subgoals.entries.take(batch), features.take(slice(reach // done + 1))
        no_basis = np.empty((len(batch), 0), int)
        queries = Queries(goals.values * goals.weights, goals.weights, goals.values, no_basis, goals.keys)
        picks = screen(partners, queries, _PICKS, rows, unit_bits)
        offers.work += _PAIR_WORK * len(batch) * len(partners.bits)
        line, place = np.nonzero(picks.features >= 0)
        found, bits = picks.features[line, place], features.bits[picks.features[line, place]]
        squares = picks.scores[line, place] / np.exp2(2 * bits / rows) + goals.lost[line]
        bits = bits + subgoal_bits[batch[line]]
        fitted = _Matches(
            batch[line], found, picks.weights[line, place], np.zeros(len(line), bool), bits, squares
        )
        yield _with_scales_priced(fitted, picks.before[line], rows)


def _rank_bits(costs: Floats | Ints) -> Floats:
    """What it takes to name one of the things that are as cheap. The costs are in rising order."""
    return RANK_BITS * np.log2(np.searchsorted(costs, costs, side="right"))


def _with_scales_priced(fitted: _Matches, whole: Floats, rows: int) -> _Matches:
    """Each becomes the nearest power of two, if that shortens the description. `whole` is each subgoal's
    sum of squares."""
    doublings = np.rint(np.log2(np.abs(fitted.scales)))
    exact = np.copysign(np.exp2(doublings), fitted.scales)
    squares = fitted.squares + whole * np.square(exact / fitted.scales - 1)
    exact_bits, fitted_bits = 2 * np.abs(doublings), _CONSTANT_BITS + np.log2(1 + whole / fitted.squares) / 2
    is_exact = exact_bits + rows / 2 * np.log2(squares / fitted.squares) < fitted_bits
    return fitted._replace(
        scales=np.where(is_exact, exact, fitted.scales),
        is_exact=is_exact,
        bits=fitted.bits + np.where(is_exact, exact_bits, fitted_bits),
        squares=np.where(is_exact, squares, fitted.squares),
    )
