"""Any rounds of tasks that offer relations, as a plan for the engine that accepts some as laws."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from lawsmith.archives.formulas import FormulaArchive
from lawsmith.archives.laws import RIVALS, LawArchive
from lawsmith.contexts.laws import LawContext, Solution
from lawsmith.engine.budget import Budget
from lawsmith.engine.loop import Engine
from lawsmith.engine.plan import Round
from lawsmith.engine.settings import Settings
from lawsmith.engine.task import Result, Task
from lawsmith.engine.workers import Workers
from lawsmith.expressions.tree import Node, skeleton
from lawsmith.model.candidate import FEW_DIGITS
from lawsmith.model.data import Data
from lawsmith.model.exactness import Exactness
from lawsmith.model.laws.cloud import SMALL_TABLE
from lawsmith.model.laws.judge import judge
from lawsmith.model.laws.null import LEAST_CONTRAST
from lawsmith.model.laws.relation import FEW_ROWS, Relation
from lawsmith.model.likelihoods.named import named_likelihood
from lawsmith.plans.formula.choice import posterior_of
from lawsmith.plans.formula.plan import new_context, search_formula
from lawsmith.plans.formula.rounds import default_rounds
from lawsmith.proposers.given import guesses

# The longer a law, the longer the search must go on to rule out a shorter one.
SHORT_BITS, LONG_BITS = 52.0, 90.0
_MOST_ROWS = 0.8  # a share


class LawPlan:
    """Accepts laws between rounds. If `refines`, a law that is not plainly right must have been refined."""

    def __init__(self, context: LawContext, rounds: Iterable[Round], refines: bool) -> None:
        self.context, self.archive, self._rounds, self._refines = context, context.archive, rounds, refines

    def rounds(self) -> Iterator[Round]:
        return iter(self._rounds)

    def absorb(self, task: Task, result: Result) -> bool:
        self.context.archive.absorb(result.candidates, task.proposer)
        if task.proposer == "given":  # each guess is judged, however small the budget
            return False
        return self.context.budget.left <= 0 or any(map(_is_plainly_right, self.archive.pool[:1]))

    def review(self) -> None:
        while finding := next((each for each in self.archive.candidates() if self._is_due(each.law)), None):
            self.archive.accept(finding, is_final=False)

    def _is_due(self, law: Relation) -> bool:
        is_refined = not self._refines or skeleton(law.tree) in self.context.refined
        return _is_plainly_right(law) or (is_refined and is_good_enough(self.context, law))


def is_good_enough(context: LawContext, law: Relation) -> bool:
    """Whether a longer search is unlikely to better a relation that holds."""
    if law.exactness and law.spread < FEW_DIGITS:
        return True
    return law.price < context.price_limit and not context.archive.is_approximate(law)


def _is_plainly_right(law: Relation) -> bool:
    limit = LONG_BITS if law.exactness == Exactness.TO_ARITHMETIC else SHORT_BITS
    return bool(law.exactness) and law.spread < FEW_DIGITS and law.price < limit


def search_laws(
    engine: Engine, context: LawContext, starts: Sequence[Node], rounds: Iterable[Round], refines: bool
) -> str:
    """Fill the context's archive, and return why the search stopped. Ctrl-C is one such reason."""
    archive, context.price_limit = context.archive, SHORT_BITS
    given = (
        [Round([Task(partial(judge, trees=[tree]), proposer="given") for tree in starts])] if starts else []
    )
    try:
        stopped = engine.run(LawPlan(context, chain(given, rounds), refines))
    except KeyboardInterrupt:
        stopped = "interrupted"
    for solution in context.solutions.values():
        engine.failures.update(solution.failures)
    if stopped == "converged" and archive.accepted and not archive.pool:
        stopped = "exact" if all(law.exactness for law, _ in archive.accepted) else "noise"
    while candidates := archive.candidates():
        archive.accept(candidates[0], is_final=True)
    return stopped


def new_law_context(archive: LawArchive, settings: Settings) -> LawContext:
    return LawContext(archive, settings, _solve)


def _solve(data: Data, starts: Sequence[Node], settings: Settings) -> tuple[Solution, float]:
    """The default search for a formula, unless its first round shows that none can have the target's unit."""
    settings = replace(settings, without=frozenset({"regimes"}))  # a surface has no cases
    context = new_context(
        data, named_likelihood(data, "auto", 1.0, 0.0), settings, budget := Budget(settings)
    )

    def rounds() -> Iterator[Round]:
        for round_ in chain([Round(guesses(context, starts))] if starts else [], default_rounds(context)):
            yield round_
            if not context.archive.front:
                return

    engine = Engine(Workers(data, settings), budget)
    is_over = search_formula(engine, context, rounds()) != budget.reason
    solution = Solution(is_over=is_over, failures=tuple(engine.failures.items()))
    archive, is_small = context.archive, data.count <= SMALL_TABLE
    if not (front := archive.front) or (is_small and not _predicts_most_rows(archive)):
        return solution, budget.work
    smaller = [each.tree for each in front.pareto_optimal() if each.size < front.best.size]
    length = front.best.length(front.likelihood.with_effective_rows(FEW_ROWS))
    forms = posterior_of(archive, thorough=False).forms()[:RIVALS] if is_small else []
    curves = tuple((each.candidate.tree, each.prior_bits) for each, _ in forms if each.candidate.family)
    return solution._replace(formulas=(*smaller, front.best.tree), curves=curves, length=length), budget.work


def _predicts_most_rows(archive: FormulaArchive) -> bool:
    """A formula that does not may yet pass near each of a few rows, by being steep."""
    y, prediction = archive.data.y, archive.predict(archive.front.best.tree)
    left, whole = np.quantile(np.abs([y - prediction, y - np.median(y)]), _MOST_ROWS, axis=1)
    return bool(LEAST_CONTRAST * left < whole)
