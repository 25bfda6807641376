"""Align the runs by the best form, search the aligned rows, weigh what is found on the runs; and again."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import count

from lawsmith.expressions.tree import constants, size, skeleton, variables
from lawsmith.model.candidate import Candidate
from lawsmith.model.data import Data
from lawsmith.model.likelihoods.base import Likelihood
from lawsmith.model.runs.hypothesis import Form, Hypothesis
from lawsmith.model.runs.residuals import pattern_left
from lawsmith.model.runs.tempering import Tempering
from lawsmith.model.runs.variances import FINEST
from lawsmith.plans.runs.alignment import aligned, richest
from lawsmith.plans.runs.forms import (
    forms_of,
    neighbours_of,
    product_of_powers,
    single_curves,
    without_conditions,
    writings_of,
)
from lawsmith.plans.runs.posterior import RunPosterior, kind_of

# The ordinary search, on these rows and for about so much work: its formulas, the best first.
Solver = Callable[[Data, Likelihood | None, float], list[Candidate]]

_RUN_WORK, _FIRST_WORK, _GROWTH = 0.35, 0.5, 2.5  # on one run; on aligned rows; and from cycle to cycle
_LONE_RUNS, _ROWS_A_COLUMN = 2, 5  # runs that are searched alone, if they have the rows for it
_RESTARTED = 3  # of a lone run's formulas, that each of the other runs is fitted to from many starts
_EXPLORED, _EXPLORED_BITS = 3, 8.0  # the best forms, as far as they are within so much of the first
_REWRITTEN, _SAVED_BITS = 12, 4.0  # the best forms; and what a shared constant may save in each run
_GAIN_BITS = 3.0  # a smaller gain does not renew the search's patience
_LONG_BITS = 40.0  # a form of this price may only imitate the law, though it leaves nothing but noise
_CYCLE_SHARE = 0.75  # of the work that is left, at most, for a search of aligned rows


class RunSearch:
    """Its forms ignore the runs' conditions, which are left to explain the constants afterwards."""

    def __init__(self, posterior: RunPosterior, solve: Solver, watch: Callable[[], None]) -> None:
        self.posterior, self.solve, self.watch = posterior, solve, watch
        self.runs, self.budget, data = posterior.runs, posterior.budget, posterior.runs.data
        left_out = {*self.runs.conditions, *data.fixed_columns}
        self._within = [column for column in range(len(data.X)) if column not in left_out]
        self._explored: set[Hashable] = set()
        self._rewritten: set[Hashable] = set()

    def run(self, pooled: Sequence[Candidate], is_free: bool) -> str:
        """Return why it stopped. Unless `is_free`, a template leaves only its constants to be found."""
        posterior, data = self.posterior, self.runs.data
        self._open(pooled)
        if not is_free or not posterior.ranked:
            return "converged"
        scanned: set[Hashable] = set()
        for cycle in count():
            before = posterior.ranked[0]
            rows, likelihood = aligned(self.runs, before)
            used = [
                column for column in variables(before.form.tree) if column in self._within
            ] or self._within
            scan = (*used, kind_of(posterior.likelihood))  # under other noise, a curve has other starts
            if len(used) == 1 and scan not in scanned and not data.space.has_template:
                scanned.add(scan)
                curves, work = single_curves(rows, likelihood, used[0])
                self.budget.work += work
                posterior.add(curves, before)
                posterior.refine()
                rows, likelihood = aligned(self.runs, posterior.ranked[0])
            if self.budget.left > 0 and not self._is_exact(posterior.ranked[0]):
                work = min(_FIRST_WORK * _GROWTH**cycle, _CYCLE_SHARE * self.budget.left)
                posterior.add(self._forms(self.solve(rows, likelihood, work)), posterior.ranked[0])
            self.explore()
            self.watch()
            best = posterior.ranked[0]
            if self._is_exact(best):
                return "exact"
            if self.budget.left <= 0:
                break
            has_gained = best.form.tree != before.form.tree and best.bits < self._bits_of(before) - _GAIN_BITS
            is_long = posterior.standings()[0][0].prior_bits > _LONG_BITS
            is_settled = (cycle or best.form.name) and not has_gained and not is_long
            if is_settled and not pattern_left(self.runs, best).found:
                return "noise"
        return self.budget.reason

    def explore(self) -> None:
        """Try the neighbours of the best forms, until those have none that is new."""
        posterior = self.posterior
        posterior.refine()
        while self.budget.left > 0 and not self.runs.data.space.has_template:
            self._rewrite()
            leaders = posterior.leaders(_EXPLORED, _EXPLORED_BITS)
            if not (start := next((x for x in leaders if skeleton(x.form.tree) not in self._explored), None)):
                return
            self._explored.add(skeleton(start.form.tree))
            posterior.add(neighbours_of(start.form, *aligned(self.runs, start)), start)
            posterior.refine()

    def _forms(self, candidates: Iterable[Candidate]) -> Iterator[Form]:
        return forms_of(self.runs.data, (without_conditions(self.runs, each) for each in candidates))

    def _rewrite(self) -> None:
        """A form may be far behind only because its writing has two constants differ where one would do."""
        posterior = self.posterior
        standing, limit = (
            Tempering(self.runs, posterior.closest),
            posterior.standings()[0][1] + _EXPLORED_BITS,
        )

        def at_best(each: Hypothesis) -> float:
            return standing(each, _SAVED_BITS * self.runs.count * (each.effects.differs.sum() > 1))

        originals = (each for each in posterior.ranked if not each.form.original and at_best(each) < limit)
        for each in [*posterior.leaders(1, _EXPLORED_BITS), *sorted(originals, key=at_best)[:_REWRITTEN]]:
            if (key := skeleton(each.form.tree)) not in self._rewritten:
                self._rewritten.add(key)
                posterior.add(writings_of(each.form, self.runs.data), each)
        self.posterior.refine()

    def _open(self, pooled: Sequence[Candidate]) -> None:
        """Before there is a form to align the runs by: those of all rows together, and of single runs."""
        posterior, data = self.posterior, self.runs.data
        posterior.add(self._forms(pooled))
        if not data.space.has_template and (powers := product_of_powers(data, self.runs.index, self._within)):
            posterior.add(forms_of(data, [Candidate(powers, size(powers), 0.0, 0, 0.0, origin="power_law")]))
        needed = len(constants(pooled[0].tree)) + 2 if data.space.has_template else 0
        for run in richest(self.runs, _LONE_RUNS):
            if run.count >= (needed or _ROWS_A_COLUMN * len(self._within) + 1) and self.budget.left > 0:
                forms = list(self._forms(self.solve(run, None, _RUN_WORK)))
                posterior.add(forms[:_RESTARTED], excess=1.0)
                posterior.add(forms, posterior.ranked[0] if posterior.ranked else None)
        posterior.refine()
        self.watch()

    def _bits_of(self, old: Hypothesis) -> float:
        """As its form is weighed now."""
        same = (each for each in self.posterior.ranked if skeleton(each.form.tree) == skeleton(old.form.tree))
        return next((each.bits for each in same), float("inf"))

    def _is_exact(self, best: Hypothesis) -> bool:
        has_spare_rows = self.runs.data.count > best.freedom + 2
        return has_spare_rows and best.likelihood.spread(best.prediction) < FINEST
