"""The search for differential equations: propose rates in the integral form, and decide by shooting."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any

from lawsmith.archives.systems import EXACT_SPREAD, SystemArchive
from lawsmith.contexts.dynamics import DynamicsContext, Fits, Proposals, Seeds
from lawsmith.engine.budget import WORK_PER_EFFORT, Budget
from lawsmith.engine.loop import Engine
from lawsmith.engine.plan import Round, Step, Table, rounds_of
from lawsmith.engine.settings import Settings
from lawsmith.engine.task import Task
from lawsmith.engine.workers import Workers
from lawsmith.expressions.tree import Node
from lawsmith.model.data import Data
from lawsmith.model.dynamics.series import SPARSE
from lawsmith.model.dynamics.shooting import SystemFit
from lawsmith.model.dynamics.system import form_of
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.plans.formula.plan import new_context, search_formula
from lawsmith.plans.formula.rounds import default_rounds
from lawsmith.proposers.rates import formulas, sums, systems

_LENGTHENED = 6  # of the best systems
_SHORT_BITS = 19.0  # for each rate: a system so short is unlikely to have a shorter rival
_ORDER_BITS = 30.0
_UNEXPLAINED = 0.05  # of the integral form's target
_MOST_IDLE = 4


def is_sparse(context: DynamicsContext) -> bool:
    return context.series.interval > SPARSE


def needs_formulas(context: DynamicsContext) -> bool:
    return _last_cycle(context, context.archive.leader(context.orders[0])) > 2


def _last_cycle(context: DynamicsContext, leader: SystemFit) -> float:
    """The longer a system is, the likelier it is that a wider search finds a shorter one."""
    if not context.archive.is_explained(leader):
        return math.inf
    return 1 + min(int(leader.bits / len(leader.spreads) / _SHORT_BITS), 2)


CYCLE: Table = [
    [Step(formulas.propose, "...|x", needs_formulas)],
    [Step(sums.of_monomials, "x|."), Step(sums.of_responses, ".x|."), Step(sums.thorough, "..|x")],
    [Step(systems.combined)],
    [Step(systems.substituted), Step(systems.symmetric, ".|x")],
    [Step(systems.merged), Step(systems.enlarged, ".x|.x"), Step(systems.enlarged, "x.x|x.", is_sparse)],
]


class DynamicsPlan:
    def __init__(self, context: DynamicsContext) -> None:
        self.context, self._idle = context, 0
        self._reason: str | None = None
        self._orders, self._postponed = context.orders[:1], context.orders[1:]  # in question now, and later
        context.orders = list(self._orders)
        self._longer: SystemArchive | None = None

    def rounds(self) -> Iterator[Round]:
        context = self.context
        for context.cycle in count():
            before = form_of(context.archive.leader().system)
            yield from rounds_of(CYCLE, context, context.cycle)
            if self._postponed:
                yield from self._second_order()
            if context.cycle <= 1:
                yield from self._lengthened()
            self._idle = self._idle + 1 if form_of(context.archive.leader().system) == before else 0
            self._choose_orders()
            context.archive.forget_failures()
            self._reason = self._stopping()
            yield Round([])

    def _second_order(self) -> Iterator[Round]:
        """Once the first order has had its chance, unless a short system of that order leaves only noise."""
        context, leader = self.context, self.context.archive.leader(1)
        is_explained = context.archive.is_explained(leader)
        if is_explained and leader.bits < 1.5 * _SHORT_BITS * len(leader.spreads):
            self._postponed = []
            yield from rounds_of([[Step(systems.uniform_acceleration)]], context)
        elif context.cycle or not (is_explained or max(self._left_by_first_order()) < _UNEXPLAINED):
            context.orders, self._postponed = self._postponed, []
            yield from rounds_of(CYCLE, context)
            self._orders = [1, 2]

    def _left_by_first_order(self) -> list[float]:
        """For each state, in the integral form."""
        proposals = (each for (order, _), each in self.context.proposals.items() if order == 1)
        return [each[0].squares if each else 1.0 for each in proposals] or [1.0]

    def absorb(self, task: Task, result: Any) -> bool:
        context = self.context
        if isinstance(result, Seeds):
            context.found.setdefault((result.order, result.state), []).extend(result.candidates)
        elif isinstance(result, Proposals):
            context.proposals[result.order, result.state] = result.candidates
        elif isinstance(result, Fits):
            for fit in result.candidates:
                (self._longer or context.archive).add(fit)
        return context.budget.left <= 0 or self._is_solved()

    def review(self) -> str | None:
        (self._longer or self.context.archive).review()
        return "exact" if self._is_solved() else self._reason

    def _lengthened(self) -> Iterator[Round]:
        archive = self.context.archive
        if archive.is_explained(archive.leader()) and (longer := archive.longer()):
            self._longer, run = (
                longer,
                partial(systems.fit_systems, stages=[longer.earlier[-1], (longer.evidence, math.inf)]),
            )
            fits = archive.ranked()[:_LENGTHENED]
            yield Round(
                [Task(partial(run, systems=[fit.system], path=fit.path), proposer="rates") for fit in fits]
            )
            self._longer, self.context.archive = None, longer if longer.holds_beside(archive) else archive

    def _choose_orders(self) -> None:
        """The derivative of a first-order law fits too, so that order stays until it is plainly wrong."""
        context, archive = self.context, self.context.archive
        if len(self._orders) == 2:
            first, second = (archive.leader(order) for order in self._orders)
            lead = archive.evidence.length(first) - archive.evidence.length(second)
            if lead < (0 if context.cycle else -_ORDER_BITS):
                self._orders = [1]
            elif context.cycle and lead > _ORDER_BITS and min(self._left_by_first_order()) > _UNEXPLAINED:
                self._orders = [2]
        context.orders = list(self._orders)
        if len(self._orders) == 2 and self._is_exact(archive.leader(2)):
            context.orders = [1]

    def _stopping(self) -> str | None:
        archive, cycle = self.context.archive, self.context.cycle
        leader = archive.leader()
        if not archive.is_explained(leader):
            return "converged" if self._idle >= _MOST_IDLE * self.context.budget.greatest_width else None
        if self._idle and cycle >= _last_cycle(self.context, leader) + (leader.order > self._orders[0]):
            return "exact" if leader.spreads.max() < EXACT_SPREAD else "noise"
        return None

    def _is_solved(self) -> bool:
        leader = self.context.archive.leader()
        return self._is_exact(leader) and leader.order == self._orders[0]

    def _is_exact(self, fit: SystemFit) -> bool:
        """A long system may only be a close approximation."""
        return bool(fit.spreads.max() < EXACT_SPREAD) and fit.bits < 1.7 * _SHORT_BITS * len(fit.spreads)


def solve_for_formula(data: Data, columns: Sequence[int], seed: int, work: float) -> tuple[list[Node], float]:
    settings = Settings(seed=seed, effort=work / WORK_PER_EFFORT, breaks=0)
    likelihood = Likelihood(data.y, data.relative_weight, 1.0, data.count)
    context = new_context(data, likelihood, settings, Budget(settings))
    context.varying = list(columns)
    search_formula(Engine(Workers(data, settings), context.budget), context, default_rounds(context))
    return [candidate.tree for candidate in context.archive.front.pareto_optimal()], context.budget.work
