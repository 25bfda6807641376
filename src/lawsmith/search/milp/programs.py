"""The paper's linear and mixed-integer programs, on HiGHS. Equation numbers are the paper's."""

import math
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, auto
from typing import Any, NamedTuple

import highspy
import numpy as np

from lawsmith.arrays import Floats, Ints

_OPTIONS: dict[str, bool | float | str] = {
    "output_flag": False,
    "threads": 1,
    # These programs are small and dense. Presolve finds nothing in them, and the heuristics and strong
    # branching take longer than the search itself, in ways that a limit on nodes does not bound.
    "presolve": "off",
    "mip_allow_cut_separation_at_nodes": False,
    "mip_allow_restart": False,
    "mip_detect_symmetry": False,
    "mip_find_analytic_centre": False,
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_pscost_minreliable": 0,
}
_ZERO = 1e-7  # of the largest weight: HiGHS's feasibility tolerance
_ITERATIONS_A_VARIABLE = 20  # an LP that needs more is cycling
# Work: of one call; and for each entry of the feature matrix, of one iteration and of a MILP's root.
_CALL_WORK, _ITERATION_WORK, _ROOT_WORK = 1e-3, 5e-9, 8e-6
_ITERATIONS_A_NODE = 20
# HiGHS does not count what it spends on cutting planes at the root. That rises with the bound they prove.
_HARDEST_ROOT = 8


class Status(Enum):
    OPTIMAL = auto()
    STOPPED = auto()  # by a limit or by numerical trouble; the weights, if any, are the best so far
    INFEASIBLE = auto()


_STATUSES = {
    highspy.HighsModelStatus.kOptimal: Status.OPTIMAL,
    highspy.HighsModelStatus.kInfeasible: Status.INFEASIBLE,
}


class Solution(NamedTuple):
    status: Status
    weights: Floats | None
    objective: float
    work: float

    @property
    def support(self) -> Ints:
        """The selected features, heaviest first."""
        if self.weights is None:
            return np.empty(0, int)
        return np.argsort(-np.abs(self.weights), kind="stable")[: np.count_nonzero(self.weights)]


class Program(NamedTuple):
    """Minimise Σᵢ|Σⱼ wⱼ·values[j, i]| subject to w·anchor ≥ c (Eq. 3) and lower ≤ w ≤ upper."""

    values: Floats  # (features, rows)
    anchor: Floats  # the features at a point off the surface
    c: float
    lower: float
    upper: float

    def among(self, features: Ints) -> "Program":
        return self._replace(values=self.values[features], anchor=self.anchor[features])

    def least_absolute(self, seconds: float = math.inf) -> Solution:
        """Eq. 2."""
        return self._solve(self._model(1.0), seconds)

    def l1(self, penalty: float | Floats, seconds: float = math.inf) -> Solution:
        """Eq. 5, with one λ or one for each feature."""
        highs = self._model(1.0)
        self._add_envelopes(highs, penalty, -1.0, 1.0, math.inf)
        return self._solve(highs, seconds)

    def l0(
        self,
        penalty: float | Floats,
        excluded: Iterable[Sequence[int]] = (),
        nodes: int = highspy.kHighsIInf,
        seconds: float = math.inf,
        start: Floats | None = None,
    ) -> Solution:
        """Eq. 7, with one λ or one for each feature, and Eq. 8's cut for each subset in `excluded`.

        `start` is weights to improve on.
        """
        unit = float(np.min(penalty))  # of the objective, since λ is near the solver's absolute tolerances
        highs = self._model(1 / unit)
        t = self._add_envelopes(highs, penalty / unit, self.lower, self.upper, 1.0)
        highs.changeColsIntegrality(len(t), t, np.ones(len(t), np.uint8))
        for subset in excluded:
            highs.addRow(-math.inf, len(subset) - 1, len(subset), t[list(subset)], np.ones(len(subset)))
        if start is not None:
            given, parts = highspy.HighsSolution(), np.outer(start @ self.values, [-1, 1]).clip(min=0)
            given.col_value = np.concatenate([start, parts.ravel(), start != 0])
            highs.setSolution(given)
        highs.setOptionValue("mip_max_nodes", min(nodes, highspy.kHighsIInf))
        solution = self._solve(highs, seconds, t)
        bound = float(np.clip(np.nan_to_num(highs.getInfo().mip_dual_bound), 1, _HARDEST_ROOT))
        work = solution.work + _ROOT_WORK * bound * self.values.size
        return solution._replace(objective=solution.objective * unit, work=work)

    def nodes_within(self, work: float) -> int:
        return 1 + int(max(work, 0) / (_ITERATIONS_A_NODE * _ITERATION_WORK * self.values.size))

    def _model(self, error_cost: float) -> Any:
        """Each row's error is split into a positive and a negative part, whose sum is the paper's z.

        One equation then does for the paper's two inequalities, and the MILP solves three times as fast.
        """
        count, rows = self.values.shape
        highs = highspy.Highs()
        for name, value in _OPTIONS.items():
            highs.setOptionValue(name, value)
        highs.setOptionValue("simplex_iteration_limit", _ITERATIONS_A_VARIABLE * (count + 2 * rows))
        w = _add_variables(highs, count, 0.0, self.lower, self.upper)
        parts = _add_variables(highs, 2 * rows, error_cost, 0.0, math.inf).reshape(rows, 2)
        terms = np.hstack([self.values.T, np.tile([1.0, -1.0], (rows, 1))])
        _add_rows(highs, 0.0, 0.0, np.hstack([np.tile(w, (rows, 1)), parts]), terms)
        _add_rows(highs, self.c, math.inf, w[None], self.anchor)
        return highs

    def _add_envelopes(self, highs: Any, cost: float | Floats, low: float, high: float, most: float) -> Ints:
        """A variable v for each weight, with v·low ≤ w ≤ v·high: Eq. 5's u, or Eq. 7's t."""
        v = _add_variables(highs, len(self.values), cost, 0.0, most)
        pairs = np.column_stack([np.arange(len(v)), v])
        _add_rows(highs, -math.inf, 0.0, pairs, np.array([1.0, -high]))
        _add_rows(highs, 0.0, math.inf, pairs, np.array([1.0, -low]))
        return v

    def _solve(self, highs: Any, seconds: float, indicators: Ints | None = None) -> Solution:
        highs.setOptionValue("time_limit", max(seconds, 0.0))
        _run(highs)
        info, status = highs.getInfo(), _STATUSES.get(highs.getModelStatus(), Status.STOPPED)
        work = _CALL_WORK + _ITERATION_WORK * self.values.size * max(info.simplex_iteration_count, 0)
        if info.primal_solution_status != highspy.kSolutionStatusFeasible:
            return Solution(status, None, math.inf, work)
        solved = np.array(highs.getSolution().col_value)
        weights = solved[: len(self.values)]
        if indicators is not None:  # one that is zero only within tolerance lets a little weight through
            weights[solved[indicators] < 0.5] = 0
        weights[np.abs(weights) < _ZERO * np.abs(weights).max()] = 0
        return Solution(status, weights if weights.any() else None, info.objective_function_value, work)


def _run(highs: Any) -> None:
    """Solve on a thread of its own, so that this one can take Ctrl-C.

    That also gives it a scheduler of its own, whatever number of threads other users of HiGHS have set.
    """

    def solve() -> None:
        highs.run()
        highs.resetThreadScheduler(False)  # or the thread may hang as it ends, on Windows

    abandoned = threading.Event()
    for callback in (highs.cbMipInterrupt, highs.cbSimplexInterrupt):
        callback.subscribe(lambda event: event.interrupt(abandoned.is_set()))
    with ThreadPoolExecutor(1, "lawsmith-highs") as pool:
        try:
            pool.submit(solve).result()
        finally:
            abandoned.set()


def _add_variables(highs: Any, count: int, cost: float | Floats, low: float, high: float) -> Ints:
    added = highs.getNumCol() + np.arange(count, dtype=np.int32)
    highs.addVars(count, np.full(count, low, float), np.full(count, high, float))
    highs.changeColsCost(count, added, np.full(count, cost, float))
    return added


def _add_rows(highs: Any, low: float, high: float, variables: Ints, factors: Floats) -> None:
    """low ≤ Σ factor·variable ≤ high, for each line of `variables`."""
    count, width = variables.shape
    bounds = np.full(count, low, float), np.full(count, high, float)
    entries = variables.ravel(), np.broadcast_to(factors, variables.shape).ravel()
    highs.addRows(count, *bounds, variables.size, width * np.arange(count), *entries)
