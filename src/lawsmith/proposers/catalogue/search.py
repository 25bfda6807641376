"""Choose a curve for each column, greedily. Where one column will do, try every curve, and sums."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, combinations, zip_longest
from typing import NamedTuple

import numpy as np

from lawsmith.catalogue.curves import Kind, Use
from lawsmith.catalogue.family import Family
from lawsmith.catalogue.fitting import Fitted, Fitter, Trial
from lawsmith.contexts.formula import Context
from lawsmith.contexts.structure import Structure
from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.engine.task import Task
from lawsmith.expressions.tree import (
    Node,
    call,
    const,
    constants,
    monomial,
    size,
    var,
    variables,
    with_constants,
)
from lawsmith.model.candidate import measure, most_constants
from lawsmith.model.data import Data
from lawsmith.model.fit import CLOSE, predict
from lawsmith.model.judge import Judge, Offers, Snapshot
from lawsmith.model.likelihoods.log_normal import LogNormal
from lawsmith.model.monomials import monomial_keys
from lawsmith.model.prior import exponent_bits
from lawsmith.proposers.catalogue import outer
from lawsmith.proposers.catalogue.moves import Moves, is_usual
from lawsmith.proposers.catalogue.surfaces import surfaces

_ROWS = 256  # that the curves are fitted to; all rows score them
_MOST_RUNS = 3  # the catalogue is fitted again when the kind of noise has changed
_MOST_TRIALS = 450
_PARENTS, _RELATIVES = 3, 8  # the best families, whose sums are tried; and whose special cases are
_GROUPS, _COMBINATIONS = 2, 4  # products of columns that may stand for x; and differences or sums
_INNER_COLUMNS = 3  # the most under an outer curve
_LIKE_SIZE = 10.0  # past this ratio, a difference is hardly other than the larger column
_COMBINATION_BITS = {"sub": 2.0, "add": 4.0}
_INTERACTION_BITS = 1.5  # in a response surface
_OFFERED, _OFFERED_BITS = 14, 40.0  # the best families, as far as they are within so much of the first
_SCALING_FORMS = 5  # beside them
_PLAIN = (2, 3, 3, 2, 1)  # and the best with one constant, two and so on, since a law may be slightly wrong
_ALONE_BITS = 10.0  # if a family in one operand is so near the best, every curve in that operand is tried
_SEEDS = 2  # of them go to the free search, to build on
_CATCH_UP = 3.0  # sweeps: a family that needs more like its last to reach the best formula is given up
_MONOMIAL_BITS = (
    2.2  # for each node of a product that stands for x, so that a line in it is dearer than it is
)
# A fall is written as a falling curve, and a rise as a rising one, so these are dear when negative.
_LEVELS, _UPSIDE_DOWN_BITS = ("height", "maximum", "initial value"), 2.5
_CLOSED_BITS = 8.0  # for constants with units, where the columns' units alone make the target's
_CLOSED_OFFSET_BITS = 2.0  # if only the constant term has one, since any scale may have a zero error
_PURE = (Kind.LINEAR, Kind.EXPONENT, Kind.SHAPE, Kind.PHASE, Kind.RATIO)  # whatever the unit of x
_MEASURE_WORK, _NODE_ROW_WORK = 6e-4, 1e-9


@dataclass
class _Runs:
    count: int = 0
    version: int = -1  # of the likelihood in the last


class Operands(NamedTuple):
    """What may stand for a curve's x."""

    columns: list[Node]
    groups: list[Node]  # beside the columns
    combinations: list[Node]  # likewise
    products: list[Node]  # alone


class _Scored(NamedTuple):
    length: float
    rough_length: float
    fitted: Fitted


def propose(context: Context) -> list[Task]:
    runs, version = context.memory(_Runs), context.archive.version
    if runs.version == version or runs.count == _MOST_RUNS:
        return []
    # Beside named groups, a curve whose constants have units cannot beat a fit that leaves only noise.
    if context.data.space.groups.has_names and not context.archive.pattern.found:
        return []
    runs.count, runs.version = runs.count + 1, version
    structure = context.structure
    columns, prefactor = [var(column) for column in structure.columns], structure.prefactors[0]
    products = [monomial(prefactor)] if np.count_nonzero(prefactor) > 1 else []
    operands = Operands(columns, _groups(structure), _combinations(structure), products)
    return [context.task(fit_catalogue, operands=operands)]


def _combinations(structure: Structure) -> list[Node]:
    """Differences and sums of columns of one dimension and like size, such as two temperatures."""
    data, found = structure.data, list[Node]()
    sizes, dimensions = np.abs(data.X).mean(axis=1), data.space.dimensions
    for larger, smaller in combinations(sorted(structure.columns, key=lambda column: -sizes[column]), 2):
        is_alike = dimensions[larger] and dimensions[larger] == dimensions[smaller]
        if is_alike and sizes[larger] < _LIKE_SIZE * sizes[smaller]:
            found += [call(op, var(larger), var(smaller)) for op in ("sub", "add")]
    return sorted(found, key=lambda node: node.op != "sub")[:_COMBINATIONS]


def _groups(structure: Structure) -> list[Node]:
    """Products of columns along which the law bends, if they are pure numbers or, with no units, short."""
    space, groups = structure.data.space, []
    for exponents in structure.shape.groups:
        key = monomial_keys(space, exponents) if space.has_units else math.nan
        is_plausible = np.abs(exponents).sum() <= 2 if math.isnan(key) else abs(key) < KEY_TOLERANCE
        if is_plausible and np.count_nonzero(exponents) > 1:
            groups.append(monomial(exponents))
    return groups[:_GROUPS]


def fit_catalogue(data: Data, snapshot: Snapshot, operands: Operands) -> Offers:
    search, judge = _Search(data, snapshot), Judge(data, snapshot)
    search.run(operands)
    for place, fitted in enumerate(search.finalists()):
        candidate = measure(data, snapshot.likelihood, fitted.tree, CLOSE, fitted.family)
        judge.offers.candidates.append(candidate)
        judge.offers.work += _MEASURE_WORK + 20 * _NODE_ROW_WORK * candidate.size * data.count
        if place < _SEEDS:
            leaves = [const(leaf.value) for leaf in constants(candidate.tree)]
            judge.offer(data.space.encode(with_constants(candidate.tree, leaves)), bool(candidate.exactness))
    judge.offers.work += search.fitter.work + search.work
    return judge.offers


class _Search:
    def __init__(self, data: Data, snapshot: Snapshot) -> None:
        self.data, self.record = data, float(snapshot.records[0, -1])
        # A peak that no formula has found yet makes the rows look correlated, and so fewer.
        self.likelihood = snapshot.likelihood.with_effective_rows(data.count)
        # Weights that follow a poor formula are far from those of a fit in logarithms.
        is_logarithmic = isinstance(self.likelihood, LogNormal)
        weights = self.likelihood.weights(data.y) if is_logarithmic else snapshot.weights
        self.fitter = Fitter(data.X[:, :_ROWS], data.y[:_ROWS], weights[:_ROWS])
        self.moves = Moves(self.fitter, data.space)
        self.tried: dict[Family, _Scored | None] = {}
        self.scored: list[_Scored] = []  # the best first
        self.starts: list[_Scored] = []  # of the climbs: the plane, and the products of powers
        self.scaling_forms: list[_Scored] = []  # kept apart, since so many would crowd out the named curves
        self.work = 0.0

    def run(self, operands: Operands) -> None:
        columns, groups, combined, products = (
            [operand for operand in kind if 0 < self.fitter.axis(operand).span < math.inf]
            for kind in operands
        )
        if len(columns) > 1:
            regressions = outer.logistic_regressions(self.moves, columns)
            _take_turns(self._climb(regressions, self.moves.other_terms, columns))
            for operand in [*groups, *combined, *products]:
                self._try(self.moves.singles(operand, Use.BACKGROUND), starts=1)
            factors = self._climb(
                self.moves.power_products(columns, combined), self.moves.other_factors, columns + groups
            )
            sums = chain(self.moves.planes(columns), surfaces(self.moves, columns))
            terms = self._climb(sums, self.moves.other_terms, columns)
            _take_turns(factors, terms)
        used = _operands(self.scored[0]) if self.scored else columns[:1]
        # An idle column may lead for now, by mending the misfit of a curve that is not yet the right one.
        near = (each for each in self.scored if each.length < self.scored[0].length + _ALONE_BITS)
        if alone := next((each for each in [used, *map(_operands, near)] if len(each) == 1), None):
            self._in_one(alone[0])
        few = columns if len(columns) <= _INNER_COLUMNS else used
        # On many rows the free search finds these by itself, and their lower price decides nothing.
        if 1 < len(few) <= _INNER_COLUMNS and self.data.count <= _ROWS:
            _take_turns(
                self._climb(outer.sums(self.moves, few), self.moves.other_terms, few),
                self._climb(outer.products(self.moves, few), self.moves.other_factors, few),
            )
        self._try_relatives([*self.scored[:_RELATIVES], *self._plainest()])
        self._try_relatives(self.scored[:_RELATIVES])

    def finalists(self) -> list[Fitted]:
        """Fitted to the end. Some may be one curve on these rows, and the posterior prices them best."""
        best = sorted([*self.scored[:_OFFERED], *self.scaling_forms[:_SCALING_FORMS]], key=_length)
        leaders = [each for each in best if each.length < best[0].length + _OFFERED_BITS]
        chosen = {each.fitted.family: each.fitted.values for each in [*leaders, *self._plainest()]}
        trials = [Trial(family, values) for family, values in chosen.items()]
        return self.fitter.fit(trials, 400, 1e-11)

    def _plainest(self) -> Iterator[_Scored]:
        yield from (each for each in self.starts if not each.fitted.family.outer)
        for count, most in enumerate(_PLAIN, 1):
            alike = [each for each in self.scored if len(each.fitted.family.slots) == count]
            yield from alike[:most]
            yield from sorted(alike, key=lambda each: each.rough_length)[:most]

    def _in_one(self, operand: Node) -> None:
        """Every curve, sums of the best, scaling forms, and plain curves under an outer one."""
        singles = [each.fitted for each in sorted(self._try(self.moves.singles(operand)), key=_length)]
        terms = [fitted for fitted in singles if Use.TERM in fitted.family.curves[0].curve.use]
        sums: list[_Scored] = []
        for fitted in terms:
            sums += self._try(self.moves.doubled(fitted))
        # Two peaks show which shape they have only once their background is right.
        for each in sorted(sums, key=_length)[:_PARENTS]:
            sums += self._try(self.moves.on_backgrounds(each.fitted))
        for fitted in terms[:_PARENTS]:
            sums += self._try(self.moves.sums(fitted, operand))
        for each in sorted(sums, key=_length)[:_PARENTS]:
            self._try(self.moves.exchanges(each.fitted))
        best = None
        while self.scored and self.scored[0] is not best and _is_sum_in(self.scored[0], operand):
            best = self.scored[0]
            self._try(self.moves.exchanges(best.fitted))
            self._try(self.moves.sums(best.fitted, operand))
            self._try_relatives([best])
        forms = map(self._score, self.fitter.fit(self.moves.scaling_forms(operand)))
        self.scaling_forms = sorted(filter(None, forms), key=_length)
        under_outer = self._try(outer.singles(self.moves, operand), beyond_limit=True)
        self._try_relatives(sorted(under_outer, key=_length)[:_PARENTS])

    def _climb(
        self,
        starts: Iterable[Trial],
        choices: Callable[[Fitted, Node], Iterator[Trial]],
        operands: list[Node],
    ) -> Iterator[None]:
        """Choose each operand's curve in turn, with the others in place. It pauses after each sweep.

        It may start with all of them, since no one column shows its curve while the others are left out.
        """
        self.starts += (first := self._try(starts))
        best = min(first, key=_length, default=None)
        while best:
            before = best
            for operand in operands:
                best = min([best, *self._try(choices(best.fitted, operand), starts=1)], key=_length)
            best = min([best, *self._try(self.moves.relatives(best.fitted), beyond_limit=True)], key=_length)
            yield
            gain = before.length - best.length
            if not gain or best.length - _CATCH_UP * gain > min(self.record, self.scored[0].length):
                return

    def _try_relatives(self, parents: list[_Scored]) -> None:
        for each in parents:
            self._try(self.moves.relatives(each.fitted), beyond_limit=True)

    def _try(self, trials: Iterable[Trial], starts: int = 2, beyond_limit: bool = False) -> list[_Scored]:
        """Those that could be fitted, now or earlier."""
        results = []
        for trial in trials:
            family = trial.family
            if family not in self.tried and (beyond_limit or len(self.tried) < _MOST_TRIALS):
                if len(family.slots) > most_constants(self.data.count) or not is_usual(family):
                    continue
                fits = self.fitter.fit([trial], starts=starts)
                self.tried[family] = self._score(fits[0]) if fits else None
            results.append(self.tried.get(family))
        self.scored = sorted(filter(None, self.tried.values()), key=_length)
        return [each for each in results if each]

    def _score(self, fitted: Fitted) -> _Scored | None:
        family = replace(fitted.family, table_bits=self._table_bits(fitted))
        program, count = self.data.space.encode(fitted.tree), len(family.slots)
        spread = self.likelihood.spread(predict(self.data, program), count)
        self.work += _NODE_ROW_WORK * len(program) * self.data.count
        length = self.likelihood.length(family.bits, count, spread)
        if not length < math.inf:
            return None
        return _Scored(length, family.rough_length(spread), fitted._replace(family=family))

    def _table_bits(self, fitted: Fitted) -> float:
        """For the choice of columns, odd values and constants' units; infinite if it is ruled out."""
        space, operands = self.data.space, fitted.family.operands
        language, columns = space.language, self.data.varying_count
        tree = fitted.tree
        if not language.allows(tree):
            return math.inf
        bits = math.log2(math.comb(columns, min(len(variables(tree)), columns)))
        bits += sum(_operand_bits(operand, fitted.family) for operand in operands)
        bits += space.prior.counter_bits(tree)
        for index, symbol in fitted.family.slots:
            curve, value = fitted.family.parts[index].curve, fitted.values[index][symbol]
            if curve.kinds[symbol] in (Kind.EXPONENT, Kind.SHAPE):
                bits += exponent_bits(value)
            elif value < 0 and curve.meaning(symbol) in _LEVELS and Use.SIGNAL not in curve.use:
                bits += _UPSIDE_DOWN_BITS * (len(fitted.family.inner.parts) > 1)
        if space.has_units and not space.unit_constants:
            return math.inf if self._unit_bits(fitted) else bits
        return bits + (space.prior.closure * self._unit_bits(fitted) if space.is_closed else 0.0)

    def _unit_bits(self, fitted: Fitted) -> float:
        """For constants that have a unit. Most families plainly have one, and solving for units is slow."""
        space = self.data.space
        for index, symbol in fitted.family.slots:
            part = fitted.family.parts[index]
            is_scaled = part.operand.op == "var" and space.dimensions[int(part.operand.value)]
            if is_scaled and part.curve.kinds[symbol] not in _PURE:
                return _CLOSED_BITS
        units = space.assign(fitted.tree)
        symbols = {fitted.family.constants[leaf.label - 1] if leaf.label else "" for leaf in units.carriers}
        if units.references or symbols - {"a", "y0"}:
            return _CLOSED_BITS
        return _CLOSED_OFFSET_BITS * bool(symbols)


def _take_turns(*climbs: Iterator[None]) -> None:
    """So that one which is far behind the other is given up."""
    for _ in zip_longest(*climbs):
        pass


def _operand_bits(operand: Node, family: Family) -> float:
    """Beside the choice of its columns."""
    if operand.args and family.is_surface:
        return _INTERACTION_BITS
    if operand.op in _COMBINATION_BITS:
        return _COMBINATION_BITS[operand.op]
    return _MONOMIAL_BITS * size(operand) if operand.args else 0.0


def _operands(scored: _Scored) -> list[Node]:
    return scored.fitted.family.operands


def _length(scored: _Scored) -> float:
    return scored.length


def _is_sum_in(scored: _Scored, operand: Node) -> bool:
    family = scored.fitted.family
    return family.operands == [operand] and len(family.curves) > 1
