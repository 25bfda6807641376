"""The context of a search for a formula: which columns and which bank each cycle works with."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from lawsmith.archives.formulas import FormulaArchive
from lawsmith.contexts.structure import COLUMN_COST, FIXED_COLUMNS, Exponents, Structure
from lawsmith.engine.budget import Budget
from lawsmith.engine.settings import Settings
from lawsmith.engine.task import Task, task_rng
from lawsmith.expressions.cases import has_cases
from lawsmith.expressions.tree import Node, variables
from lawsmith.features.bank.enumeration import Hint
from lawsmith.features.bank.spec import BankSpec
from lawsmith.features.pooling import Pooled, pooled
from lawsmith.features.relevance import relevant_columns, varying_columns
from lawsmith.features.subexpressions import common_parts, hints_from
from lawsmith.features.views import Linearisation, Views, ViewSpec
from lawsmith.model.data import Data, balanced_weights
from lawsmith.model.judge import Offers, Snapshot

Memory = TypeVar("Memory")
# Given data, the columns that it may use and a seed: formulas for it, and the work that they took.
# With no seed, only exact formulas are wanted, and the search is not random.
Solver = Callable[[Data, Sequence[int], int | None], tuple[list[Node], float]]

TASK_WORK = 0.04  # short enough to share evenly among workers, and long enough to be worth sending
FEW_COLUMNS = 10  # so many can all be in a bank
_ROWS_A_COLUMN = 3  # of a wider table; with fewer, any columns would fit
# Banks, as (features, rows). Noise hides a weak term from few rows, and an exact fit shows on very few.
SMALL_BANK, _CLEAN_BANK, _NOISY_BANK = (1500, 128), (12_000, 128), (4000, 768)
_POOLED = 3  # rows of a noisy table for each of a bank's, from which they are worth pooling
_PARTS = 3  # subexpressions of good formulas, that a new bank builds on
_PART_SOURCES = (15, 30) * 6  # the parsimony by which each of those formulas is chosen


class Context:
    """Each cycle looks at the archive afresh. Cycle 0 knows the data alone."""

    def __init__(self, archive: FormulaArchive, settings: Settings, budget: Budget, solve: Solver) -> None:
        """`solve` is a short search, for proposers that pose problems of their own."""
        self.archive, self.data = archive, archive.data
        self.settings, self.budget, self.solve = settings, budget, solve
        self.varying = varying_columns(self.data)
        # A few rows cannot screen columns one by one, so the prior alone chooses among a few.
        self.most_columns = max(self.data.count // _ROWS_A_COLUMN, FEW_COLUMNS)
        self.cycle, self.exact_only = 0, False
        self._draws, self._charged = 0, set[BankSpec]()
        self._memories: dict[type, Any] = {}

    def begin(self, cycle: int) -> None:
        self.cycle = cycle
        vars(self).pop("structure", None)
        vars(self).pop("bank", None)

    def task(self, run: Callable[..., Offers], /, **arguments: Any) -> Task:
        """`run(data, snapshot, **arguments)`, on the archive as it is now."""
        return Task(partial(run, snapshot=self.snapshot(), **arguments))

    def snapshot(self) -> Snapshot:
        return self.archive.snapshot()._replace(exact_only=self.exact_only)

    def rngs(self, count: int) -> list[np.random.Generator]:
        self._draws += 1
        return [task_rng(self.settings.seed, self._draws, index) for index in range(count)]

    def memory(self, kind: type[Memory]) -> Memory:
        """The one instance of this class, in which a proposer keeps what it needs from round to round."""
        if kind not in self._memories:
            self._memories[kind] = kind()
        return self._memories[kind]

    def good_trees(self) -> list[Node]:
        """The best formula, the front from its accurate end, and the population's leaders. None has cases."""
        front, population = self.archive.front, self.archive.population
        trees = [each.tree for each in (front.best, *front.pareto_optimal()[::-1])]
        trees += [each.tree for each in population.take(_PART_SOURCES)]
        return [tree for tree in dict.fromkeys(trees) if not has_cases(tree)]

    def suspects(self) -> tuple[int, ...]:
        """The columns that a missing part may use. No trend need give them away, so all if they are few."""
        return tuple(self.varying) if len(self.varying) <= FEW_COLUMNS else self.structure.columns

    @cached_property
    def structure(self) -> Structure:
        """Odd cycles spend the whole bank on the best formula's columns, and even ones look for more."""
        archive, data = self.archive, self.data
        best = variables(archive.front.best.tree) if self.cycle and archive.front else []
        columns = used = [column for column in best if column in self.varying]
        if not (self.cycle % 2 and 0 < len(used) <= FEW_COLUMNS):
            unexplained = data.y - archive.prediction if used else data.y
            columns = relevant_columns(data, self.varying, unexplained, used, FEW_COLUMNS)
        outsiders = [column for column in self.varying if column not in columns]
        return Structure(data, columns, outsiders, self._linearisation(has_formula=bool(used)))

    @property
    def prefactors(self) -> list[Exponents]:
        """This cycle's."""
        return self.structure.prefactors_in(max(self.cycle - 1, 0))

    @cached_property
    def bank(self) -> BankSpec:
        """This cycle's. After the opening, it builds on subexpressions that good formulas share.

        Pooled rows show only what depends on the best formula's columns, so only odd cycles rely on them.
        """
        if not self.cycle:
            return self.bank_of(*SMALL_BANK)
        pools = self.cycle % 2 and self.pooled(_CLEAN_BANK[1])
        size = _NOISY_BANK if self.needs_many_rows() and not pools else _CLEAN_BANK
        return self.bank_of(*size, parts=self._common_parts())

    def bank_of(self, features: int, rows: int, parts: Sequence[Hint] = (), scans: bool = True) -> BankSpec:
        hints = (*self.structure.hints(), *parts)
        return self.charged(BankSpec(self.bank_columns, features, rows, hints, scans=scans))

    @property
    def bank_columns(self) -> tuple[int, ...]:
        """This cycle's, and the known constants that have units."""
        known = [column for column in self.data.fixed_columns if self.data.space.dimensions[column]]
        return (*self.structure.columns, *known[:FIXED_COLUMNS])

    def charged(self, spec: BankSpec) -> BankSpec:
        """A bank's work is counted once, wherever and however often it is built."""
        spec = spec._replace(rows=min(spec.rows, self.data.count))
        if spec not in self._charged:
            self._charged.add(spec)
            self.budget.work += spec.work
        return spec

    def views(self, specs: Sequence[ViewSpec], bank: BankSpec) -> Views:
        about = self.structure.linearisation
        if few := self.pooled(bank.rows):
            about = Linearisation(few.weights, self.archive.prediction, few.y)
        return Views(specs, bank, self.structure.columns, about)

    def pooled(self, rows: int) -> Pooled | None:
        """So many rows that stand for all, if they are few and the best formula leaves mostly noise."""
        archive = self.archive
        if not archive.is_noisy or self.data.count < _POOLED * rows:
            return None
        # A rough fit with a pattern lacks many small terms, which pooling would average away.
        columns = variables(archive.front.best.tree)
        if not columns or (archive.is_rough and archive.pattern.found):
            return None
        return pooled(self.data, archive.likelihood, archive.prediction, columns, rows)

    def needs_many_rows(self) -> bool:
        return (self.archive.is_noisy or self.archive.is_rough) and self.data.count > _CLEAN_BANK[1]

    def _linearisation(self, has_formula: bool) -> Linearisation:
        archive = self.archive
        doubts_noise = self.cycle == 2 and archive.pattern.found  # once, in case it has been misread
        if (archive.is_noisy or archive.likelihood.reweights) and not doubts_noise:
            about = archive.prediction if archive.is_noisy and has_formula else None
            return Linearisation(archive.weights(), about)
        is_relative = self.cycle % 3 == 2  # now and then, the smallest values count as much as any
        return Linearisation(balanced_weights(self.data, knee=0.0 if is_relative else 1.0))

    def _common_parts(self) -> list[Hint]:
        space, sources = self.data.space, self.archive.population.take(_PART_SOURCES)
        counted = common_parts(space, [source.tree for source in sources])
        luck = self.rngs(1)[0].exponential(size=len(counted)) / [times for _, times in counted]
        chosen = [counted[index][0] for index in np.argsort(luck)[:_PARTS]]
        return [hint for part in chosen for hint in hints_from(space, part, COLUMN_COST)]
