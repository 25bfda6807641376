"""Any rounds of tasks that offer formulas, as a plan for the engine."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from lawsmith.archives.formulas import FormulaArchive
from lawsmith.contexts.formula import Context
from lawsmith.contexts.structure import Structure
from lawsmith.engine.budget import Budget
from lawsmith.engine.loop import Engine
from lawsmith.engine.plan import Round, rounds_of
from lawsmith.engine.settings import Settings
from lawsmith.engine.task import Task
from lawsmith.engine.workers import Workers
from lawsmith.expressions.tree import Node
from lawsmith.features.views import Linearisation
from lawsmith.model.data import Data
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.plans.formula import table
from lawsmith.plans.formula.choice import is_beyond_doubt
from lawsmith.plans.formula.patience import Patience
from lawsmith.plans.formula.rounds import shortening_rounds
from lawsmith.plans.formula.stopping import is_solved

_SUBPROBLEM_BANK = (4000, 128)  # features and rows


class FormulaPlan:
    """Runs the rounds given, to their end."""

    def __init__(self, context: Context, rounds: Iterable[Round]) -> None:
        self.context, self.archive, self.budget = context, context.archive, context.budget
        self._rounds = rounds

    def rounds(self) -> Iterator[Round]:
        return iter(self._rounds)

    def absorb(self, task: Task, result: Any) -> bool:
        self.archive.absorb(result, task.proposer)
        return bool(self.archive.front) and self.budget.left <= 0

    def review(self) -> str | None:
        return None


class UntilSolved(FormulaPlan):
    """Reads the noise between rounds, and stops at an exact formula; if `patient`, at plain noise too."""

    def __init__(self, context: Context, rounds: Iterable[Round], patient: bool) -> None:
        super().__init__(context, rounds)
        self._patience = Patience(self.archive, self.budget) if patient else None

    def absorb(self, task: Task, result: Any) -> bool:
        return super().absorb(task, result) or self._reason() is not None

    def review(self) -> str | None:
        if (reason := self._reason()) or not self.archive.front or self.context.exact_only:
            return reason
        if self._patience:
            self._patience.review()
        else:
            self.budget.work += self.archive.review()
        return self._reason()

    def _reason(self) -> str | None:
        archive = self.archive
        is_exact = archive.front and is_solved(archive.front.best, archive.data.count)
        # A few coarse readings may fit by chance. The posterior then chooses, and needs the common curves.
        if is_exact and (not self._patience or is_beyond_doubt(archive)):
            return "exact"
        return self._patience.reason if self._patience else None


def search_formula(engine: Engine, context: Context, rounds: Iterable[Round], patient: bool = True) -> str:
    """Fill the context's archive, and return why the search stopped."""
    stopped = engine.run(UntilSolved(context, rounds, patient))
    is_free = patient and not context.data.space.has_template
    if stopped == "exact" and is_free and is_solved(context.archive.front.best, context.data.count):
        context.exact_only = False
        engine.run(FormulaPlan(context, shortening_rounds(context)))
    return stopped


def new_context(data: Data, likelihood: Likelihood, settings: Settings, budget: Budget) -> Context:
    return Context(FormulaArchive(data, likelihood), settings, budget, _solve_briefly)


def _solve_briefly(data: Data, columns: Sequence[int], seed: int | None) -> tuple[list[Node], float]:
    settings = Settings(seed=seed or 0)
    likelihood = Likelihood(data.y, data.relative_weight, 1.0, data.count)
    context = new_context(data, likelihood, settings, Budget(settings))
    context.varying, context.exact_only = list(columns), seed is None
    if context.exact_only:
        rounds = rounds_of([*table.FIRST_PASS, *table.EXACT], context)
    else:
        context.structure = Structure(data, columns, [], Linearisation(likelihood.precision))
        context.bank = context.bank_of(*_SUBPROBLEM_BANK)
        rounds = rounds_of(table.SHORT, context)
    kind = partial(UntilSolved, patient=False) if context.exact_only else FormulaPlan
    Engine(Workers(data, settings), context.budget).run(kind(context, rounds))
    return [candidate.tree for candidate in context.archive.front.pareto_optimal()], context.budget.work
