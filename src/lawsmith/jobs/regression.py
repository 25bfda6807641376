"""The explicit job: find y = f(x) in a table."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import chain
from typing import Any

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.errors import LawsmithError, unknown
from lawsmith.expressions.tree import Node, constants, var
from lawsmith.jobs.answer import answer, summary
from lawsmith.jobs.knowledge import unnamed
from lawsmith.jobs.question import Question
from lawsmith.jobs.setup import Progress, Watcher
from lawsmith.results.formula import Fit
from lawsmith.search.explicit.fitting import CLOSE, measure, predict
from lawsmith.search.explicit.front import Front
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.run import run
from lawsmith.search.explicit.schedule import Schedule, Task
from lawsmith.search.explicit.settle import settle
from lawsmith.search.explicit.state import State
from lawsmith.search.explicit.templates import TemplateSchedule, guessed, many_starts
from lawsmith.search.sample import SAMPLE_ROWS, sample_rows
from lawsmith.search.settings import Settings
from lawsmith.search.workers import Budget, Workers
from lawsmith.tables import Table

# A method is any object with `rounds(schedule)`, which yields each round's tasks.
_METHODS = {
    "dcsr": ("lawsmith.search.evolution.dcsr", "DCSR"),
    "milp": ("lawsmith.search.milp.method", "MILP"),
}
# Kept back for the final fit: always, for each row, and for each node of the best formula on each row.
_SETTLING_SECONDS, _ROW_SECONDS, _NODE_ROW_SECONDS = 0.1, 1.5e-7, 6e-9
_SECOND_LOOKS = 2  # at a large table, for rows of a kind that the sample lacked
_FAR = 3.0  # times the sample's worst error: a row missed by more is of such a kind
_MOST_ADDED = SAMPLE_ROWS // 8  # of those rows


def find_formula(
    table: Table,
    target: str,
    settings: Settings,
    *,
    inputs: Sequence[str] | None = None,
    sigma: Floats | None = None,
    weight: Floats | None = None,
    earlier: Fit | None = None,
    watch: Watcher | None = None,
) -> Fit:
    """Search for `target` as a function of `inputs` (all other columns by default), going on from `earlier`.

    Ctrl-C ends the search, and the best so far is returned.
    """
    budget, method = Budget(settings), _method(settings.method)
    inputs = [name for name in table.names if name != target] if inputs is None else inputs
    seed = settings.seed
    if earlier:  # a resumed search must not repeat the draws of the one before
        seed += len(earlier.front) + int(1e3 * earlier.seconds) * bool(settings.seconds)
    with np.errstate(all="ignore"):
        question = Question(table, inputs, target, settings, sigma, weight, earlier)
        return _Regression(question, method, budget, seed, watch).solve()


class _Regression:
    def __init__(
        self, question: Question, method: Any, budget: Budget, seed: int, watch: Watcher | None
    ) -> None:
        self.question, self.settings, self.whole = question, question.settings, question.whole
        self.method, self.budget, self.seed, self.watch = method, budget, seed, watch

    def solve(self) -> Fit:
        question, rng = self.question, np.random.default_rng(self.seed)
        self._reserve(nodes=1)
        chosen = sample_rows([*self.whole.X, self.whole.y], rng)
        starts = self._starts(chosen)
        for _ in range(1 + _SECOND_LOOKS):
            sample = question.sample(chosen)
            state = State(sample, question.objective(sample))
            stopped = self._search(state, list(dict.fromkeys(starts)))
            is_whole = sample.count == self.whole.count
            if is_whole or stopped not in ("exact", "noise") or not len(missed := self._missed(state)):
                break
            chosen, starts = rng.permutation(np.union1d(chosen, missed)), [own.tree for own in state.front]
        rows = sample if is_whole else self.whole
        try:
            front = self._settled(state, rows, hurry=stopped == "interrupted")
            fit = answer(question, rows, front, state, stopped, 0.0)
        except KeyboardInterrupt:
            fit = answer(question, sample, state.front, state, "interrupted", 0.0)
        return replace(fit, seconds=self.budget.elapsed)

    def _reserve(self, nodes: int) -> None:
        settling = _SETTLING_SECONDS + (_ROW_SECONDS + _NODE_ROW_SECONDS * nodes) * self.whole.count
        self.budget.reserve = min(settling, (self.settings.seconds or 0.0) / 2)

    def _starts(self, chosen: Ints) -> list[Node]:
        """The formulas that the search begins with."""
        question = self.question
        if self.settings.template:
            return []  # an earlier formula has no holes left to fill
        if question.guesses:
            self._fit_guesses(self.whole.take(chosen))
        starts = [*question.earlier, *map(unnamed, chain.from_iterable(question.readings))]
        if "mul" not in self.whole.space.language.usable and not self.method:
            starts += map(var, range(len(self.whole.X)))  # the search offers columns only with a factor
        return starts

    def _fit_guesses(self, sample: Problem) -> None:
        """A guess fitted from one start would often be judged at a poor local optimum."""
        question, rng = self.question, np.random.default_rng(self.seed)
        brief = State(sample, question.objective(sample)).brief()
        for guess, readings in zip(question.guesses, question.readings, strict=True):
            if constants(guess) and self.budget.left > 0:
                harvest = many_starts(sample, brief, guess, rng)
                self.budget.work += harvest.work
                readings += [own.tree for own in harvest.candidates]

    def _search(self, state: State, starts: list[Node]) -> str:
        template = self.question.template
        rounds: Iterable[Sequence[Task]]
        schedule = (TemplateSchedule if self.settings.template else Schedule)(state, self.budget, self.seed)
        if isinstance(schedule, TemplateSchedule):
            rounds = schedule.fill(template.tree, template.holes)
        else:
            rounds = self.method.rounds(schedule) if self.method else schedule.rounds()
        first = [[partial(guessed, brief=state.brief(), trees=starts)]] if starts else []
        patient = not self.method and (not self.settings.template or bool(template.holes))
        try:
            with Workers(state.problem, self.settings) as workers:
                stopped = run(schedule, chain(first, rounds), workers, partial(self._report, state), patient)
        except KeyboardInterrupt:
            if not state.front:
                raise
            return "interrupted"
        if not state.front:
            limits = "the template" if self.settings.template else "max_size and the operators"
            raise LawsmithError(
                f"no formula was found that is finite on every row and sound in its units; check {limits}"
            )
        return stopped

    def _report(self, state: State) -> None:
        question, budget = self.question, self.budget
        self._reserve(state.front.best.size)
        if self.watch:
            so_far = partial(answer, question, state.problem, state.front, state, "running", budget.elapsed)
            self.watch(Progress(budget.share_spent, partial(summary, question, state), so_far))

    def _missed(self, state: State) -> Ints:
        """Rows outside the sample that the best formula misses by far more than any inside it."""
        program, typical = self.whole.space.encode(state.front.best.tree), np.median(np.abs(state.problem.y))

        def errors(rows: Problem) -> Floats:
            return np.abs(rows.y - predict(rows, program)) / (np.abs(rows.y) + typical)

        missed = np.flatnonzero(~(errors(self.whole) <= _FAR * errors(state.problem).max() + 1e-9))
        return missed[:: 1 + len(missed) // _MOST_ADDED]

    def _settled(self, state: State, rows: Problem, hurry: bool) -> Front:
        front = settle(state, rows, self.question.objective, hurry)
        for tree in self.question.earlier:
            if (candidate := measure(rows, front.objective, tree, CLOSE)).bits < np.inf:  # still sound
                front.keep(candidate)
        return front


def _method(method: Any) -> Any:
    if not isinstance(method, str):
        if not hasattr(method, "rounds"):
            raise LawsmithError(
                f"method must be 'auto', 'dcsr', 'milp', or a DCSR or MILP object, not {method!r}"
            )
        return method
    if method != "auto" and method not in _METHODS:
        raise unknown("method", method, ["auto", *_METHODS])
    return None if method == "auto" else getattr(import_module(_METHODS[method][0]), _METHODS[method][1])()
