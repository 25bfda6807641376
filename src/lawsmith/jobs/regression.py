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
from lawsmith.expressions.tree import Node, constants, substitute, var, variables
from lawsmith.jobs.knowledge import Template, in_columns, read_guess, read_template, unnamed, widened
from lawsmith.jobs.setup import Progress, Watcher, frame_of, listed, space_of
from lawsmith.results.assessment import Assessor
from lawsmith.results.formula import Fit, Formula
from lawsmith.search.explicit.fitting import CLOSE, measure, predict
from lawsmith.search.explicit.front import Front
from lawsmith.search.explicit.noise import Noise
from lawsmith.search.explicit.objective import Objective, named_objective
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.explicit.run import run, settle
from lawsmith.search.explicit.schedule import Schedule, Task
from lawsmith.search.explicit.state import State
from lawsmith.search.explicit.templates import TemplateSchedule, guessed, many_starts
from lawsmith.search.rounding import input_steps, rounding_steps
from lawsmith.search.sample import SAMPLE_ROWS, distinct_rows, sample_rows
from lawsmith.search.settings import Settings
from lawsmith.search.space import doubts
from lawsmith.search.workers import Budget, Workers
from lawsmith.tables import Table

FEWEST_ROWS = 3
# A method is any object with `rounds(schedule)`, which yields each round's tasks.
_METHODS = {
    "dcsr": ("lawsmith.search.evolution.dcsr", "DCSR"),
    "milp": ("lawsmith.search.milp.method", "MILP"),
}
_SETTLING_SECONDS, _SETTLING_SECONDS_A_ROW = 0.1, 4e-7
_SECOND_LOOKS = 2  # at a large table, for rows of a kind that the sample lacked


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
    budget = Budget(settings)
    inputs = [name for name in table.names if name != target] if inputs is None else inputs
    with np.errstate(all="ignore"):
        return _Regression(table, inputs, target, settings, sigma, weight, earlier).solve(budget, watch)


class _Regression:
    def __init__(
        self,
        table: Table,
        inputs: Sequence[str],
        target: str,
        settings: Settings,
        sigma: Floats | None,
        weight: Floats | None,
        earlier: Fit | None,
    ) -> None:
        self.table, self.settings, self.method = table, settings, _method(settings.method)
        self.frame, self.X = frame_of(table, inputs, target, settings)
        self.y = table.values[table.names.index(target)]
        places, weight = _counted_rows(self.X, self.y, sigma, weight)
        rows: Any = places if len(places) < len(self.y) else slice(None)
        X = self.frame.to_coherent(self.X[:, rows])
        space, self.template = space_of(self.frame, X, settings), Template(var(0), [], [], [])
        self.guesses = [read_guess(text, self.frame, space, named=True) for text in listed(settings.guesses)]
        # Under a new template the earlier formulas answer another question.
        fitting = earlier and (not settings.template or settings.template == earlier.template)
        formulas = earlier.front if earlier and fitting else ()
        space = widened(space, self.guesses + [own.tree for own in formulas])
        if settings.template:
            if self.guesses or self.method:
                raise LawsmithError("a template cannot be combined with guesses or with another method")
            self.template, space = read_template(settings.template, self.frame, space)
            X, self.frame = self.template.columns(X), self.frame.for_template(self.template.tree)
            space = replace(space, positive=frozenset(np.flatnonzero(X.min(axis=1) >= 0).tolist()))
        self.earlier = [self._inward(own) for own in formulas]
        # A guess may be meant in coherent units, or in the columns' own.
        self.readings = [[own, self.frame.inward(own)] for own in self.guesses]
        factor, offset = self.frame.conversions[-1]
        y = self.y[rows] if (factor, offset) == (1, 0) else self.y[rows] * factor + offset
        if not any(self.frame.units) and not settings.template:
            space = replace(space, bare_bits=doubts([*X, y]))
        self.whole = Problem(space, X, y, weight, None if sigma is None else sigma[rows] * factor, places)
        self._check()
        if self.whole.count > SAMPLE_ROWS:
            self.whole = self._with_steps(self.whole)
        # A resumed search must not repeat the draws of the one before.
        self.seed = settings.seed + (
            len(earlier.front) + int(1e3 * earlier.seconds) * bool(settings.seconds) if earlier else 0
        )

    def solve(self, budget: Budget, watch: Watcher | None) -> Fit:
        whole, rng = self.whole, np.random.default_rng(self.seed)
        budget.reserve = min(_SETTLING_SECONDS + _SETTLING_SECONDS_A_ROW * whole.count, 0.5 * budget.left)
        chosen = sample_rows([*whole.X, whole.y], rng)
        if self.guesses:
            self._start_guesses(whole.take(chosen), budget)
        starts = [*self.earlier, *map(unnamed, chain.from_iterable(self.readings))]
        if self.settings.template:
            starts = []  # an earlier formula has no holes left to fill
        elif "mul" not in whole.space.language.usable and not self.method:
            starts += map(var, range(len(whole.X)))  # the search offers columns only with a factor
        for _ in range(1 + _SECOND_LOOKS):
            sample = self._with_steps(whole.take(chosen))
            state = State(sample, self._objective(sample))
            stopped = self._search(state, list(dict.fromkeys(starts)), budget, watch)
            if not state.front:
                limits = "the template" if self.settings.template else "max_size and the operators"
                raise LawsmithError(
                    f"no formula was found that is finite on every row and sound in its units; check {limits}"
                )
            if (
                sample.count == whole.count
                or stopped not in ("exact", "noise")
                or not len(missed := self._missed(state))
            ):
                break
            chosen, starts = rng.permutation(np.union1d(chosen, missed)), [own.tree for own in state.front]
        table = sample if sample.count == whole.count else whole
        try:
            front = settle(state, table, self._objective, hurry=stopped == "interrupted")
            for tree in self.earlier:
                if (candidate := measure(table, front.objective, tree, CLOSE)).bits < np.inf:  # still sound
                    front.keep(candidate)
            return self._result(table, front, state, stopped, budget)
        except KeyboardInterrupt:
            return self._result(sample, state.front, state, "interrupted", budget)

    def _start_guesses(self, sample: Problem, budget: Budget) -> None:
        """A guess fitted from one start would often be judged at a poor local optimum."""
        brief, rng = State(sample, self._objective(sample)).brief(), np.random.default_rng(self.seed)
        for guess, readings in zip(self.guesses, self.readings, strict=True):
            if constants(guess) and budget.left > 0:
                harvest = many_starts(sample, brief, guess, rng)
                budget.work += harvest.work
                readings += [own.tree for own in harvest.candidates]

    def _search(self, state: State, starts: list[Node], budget: Budget, watch: Watcher | None) -> str:
        def report() -> None:
            if watch:
                so_far = partial(self._result, state.problem, state.front, state, "running", budget)
                watch(Progress(budget.share_spent, lambda: self._summary(state), so_far))

        rounds: Iterable[Sequence[Task]]
        schedule = (TemplateSchedule if self.settings.template else Schedule)(state, budget, self.seed)
        if isinstance(schedule, TemplateSchedule):
            rounds = schedule.fill(self.template.tree, self.template.holes)
        else:
            rounds = self.method.rounds(schedule) if self.method else schedule.rounds()
        first = [[partial(guessed, brief=state.brief(), trees=starts)]] if starts else []
        patient = not self.method and (not self.settings.template or bool(self.template.holes))
        try:
            with Workers(state.problem, self.settings) as workers:
                return run(schedule, chain(first, rounds), workers, report, patient)
        except KeyboardInterrupt:
            if not state.front:
                raise
            return "interrupted"

    def _objective(self, problem: Problem) -> Objective:
        if self.settings.loss == "auto":
            return Noise().objective(problem, problem.y, problem.count)
        objective = named_objective(problem, self.settings.loss, *self.frame.conversions[-1])
        if objective.loss(problem.y) > objective.loss(np.full(problem.count, problem.y.mean())):
            raise LawsmithError(
                "the loss function rates a constant above a perfect fit; lower must be better"
            )
        return objective

    def _with_steps(self, problem: Problem) -> Problem:
        rows, factors = problem.places[:SAMPLE_ROWS], [own.factor for own in self.frame.conversions]
        steps = np.zeros((len(problem.X) + 1, len(rows)))
        steps[-1] = rounding_steps(self.y[rows]) * factors[-1]
        for column, own in enumerate(self.X[: len(self.X) - len(self.frame.known)]):
            steps[column] = input_steps(own[rows]) * factors[column]
        return replace(problem, steps=steps if steps.any() else None)

    def _missed(self, state: State) -> Ints:
        """Rows outside the sample that the best formula misses by far more than any inside it."""
        whole, best = self.whole, state.front.best
        errors, own = (
            np.abs(problem.y - predict(problem, problem.space.encode(best.tree))) / (np.abs(problem.y) + size)
            for size in [np.median(np.abs(state.problem.y))]
            for problem in (whole, state.problem)
        )
        missed = np.flatnonzero(~(errors <= 3 * own.max() + 1e-9))
        return missed[:: 1 + len(missed) // (SAMPLE_ROWS // 8)]

    def _inward(self, formula: Formula) -> Node:
        for index in variables(formula.tree):
            if formula.names[index] not in self.frame.names:
                raise LawsmithError(
                    f"the earlier model uses {formula.names[index]!r}, which is not an input now"
                )
        if formula.target != self.frame.target:
            raise LawsmithError(f"the earlier model is for {formula.target!r}, not for {self.frame.target!r}")
        places = {name: var(index) for index, name in enumerate(self.frame.names)}
        tree = substitute(formula.tree, [places.get(name, var(0)) for name in formula.names])
        return self.frame.simplified_inward(tree if self.settings.template else unnamed(tree))

    def _check(self) -> None:
        whole, space = self.whole, self.whole.space
        needed = max(FEWEST_ROWS, len(self.template.labels) + 1)
        if whole.count < needed and (len(self.y) < needed or np.ptp(whole.y)):
            raise LawsmithError(
                f"too few rows: {needed} distinct ones are needed, and there are {whole.count} "
                f"(n_samples={len(self.y)})"
            )
        if whole.sigma is not None and self.settings.loss not in ("auto", "squared", "absolute"):
            raise LawsmithError(
                "this loss sets each row's scale itself, so it cannot use sigma; give one or the other"
            )
        if not space.unit_constants and space.missing:
            raise LawsmithError(
                f"no product of the inputs has the dimension of {self.frame.target} ({space.target}): "
                f"{space.missing} is missing. Add a column or a known constant that has it, or let "
                "constants have units"
            )

    def _summary(self, state: State) -> str:
        formula = self._assessor(state.problem, state.front, state).formula(state.front.best)
        return f"{formula.target} = {formula}"

    def _assessor(self, table: Problem, front: Front, state: State) -> Assessor:
        plain = partial(in_columns, template=self.template, count=len(self.frame.names))
        return Assessor(self.frame, table, front, state, self.template.labels, plain)

    def _result(self, table: Problem, front: Front, state: State, stopped: str, budget: Budget) -> Fit:
        assessor, steps = self._assessor(table, front, state), front.staircase()
        formulas = [assessor.formula(step) for step in steps]
        best = formulas[steps.index(front.best)]
        rivals = tuple({str(own): own for own in map(assessor.formula, front.rivals())}.values())
        guesses = [
            min(
                (measure(table, front.objective, unnamed(tree, keep_ties=True), CLOSE) for tree in trees),
                key=lambda own: own.spread,
            )
            for trees in self.readings
        ]
        outliers = table.places[assessor.outliers()]
        inputs = self.frame.names[: len(self.frame.names) - len(self.frame.known)]
        return Fit(
            best.target,
            best,
            _staircase(formulas, best),
            rivals,
            tuple(assessor.formula(own) for own in guesses if own.spread < np.inf),
            stopped,
            len(self.y),
            self.frame.texts,
            {name: (float(own.min()), float(own.max())) for name, own in zip(inputs, self.X, strict=False)},
            tuple(np.asarray(self.table.row_labels)[outliers].tolist()) if len(outliers) else (),
            (*self.table.notes, *self._notes(best, bool(rivals), guesses)),
            getattr(self.settings.loss, "__name__", str(self.settings.loss)),
            budget.elapsed,
            self.settings.template or "",
        )

    def _notes(self, best: Formula, has_rivals: bool, guesses: list[Any]) -> Iterable[str]:
        if not variables(best.tree) and np.ptp(self.y):
            yield f"Nothing was found: no formula explains {best.target} better than a constant does."
        elif has_rivals:
            yield "Other formulas fit about as well, and these rows cannot tell which is right."
        if best.size > 1 and self.whole.count - len(constants(best.tree)) < 5:
            yield "With so few rows to spare, treat the formula as a suggestion."
        for index in variables(best.numeric_tree) if not self.settings.template else ():
            column = self.X[index]
            if ((column == column.min()) | (column == column.max())).all() and np.ptp(column):
                yield f"{best.names[index]} takes only two values, so these rows cannot show its form."
        for place, guess in enumerate(guesses, 1):
            if guess.spread == np.inf:
                yield f"Guess {place} is undefined on some rows."


def _staircase(formulas: list[Formula], best: Formula) -> tuple[Formula, ...]:
    """By the sizes and losses that users see, which differ a little from the search's own."""
    steps: list[Formula] = []
    for own in sorted(formulas, key=lambda own: (own.size, own is not best, own.loss)):
        if own is best:
            steps = [step for step in steps if step.loss > best.loss] + [best]
        elif not steps or (own.size > steps[-1].size and own.loss < steps[-1].loss):
            steps.append(own)
    return tuple(steps)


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


def _counted_rows(X: Floats, y: Floats, sigma: Floats | None, weight: Floats | None) -> tuple[Ints, Floats]:
    """The distinct rows that have weight, and their weights summed over repeats."""
    if sigma is not None and not (sigma > 0).all():
        raise LawsmithError(f"sigma must be positive, and is not in {(~(sigma > 0)).sum()} rows")
    if weight is not None and not (weight >= 0).all():
        raise LawsmithError(f"sample_weight must not be negative, and is in {(~(weight >= 0)).sum()} rows")
    if weight is not None and not weight.any():
        raise LawsmithError("sample_weight is zero in every row")
    places, repeats = distinct_rows([*X, *([] if sigma is None else [sigma]), y])
    summed = np.bincount(repeats, weight).astype(float)
    return (places, summed) if summed.all() else (places[summed > 0], summed[summed > 0])
