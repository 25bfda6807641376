"""Which bank a task uses, and how it weighs the rows."""

from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.kernels.program import BLOCK
from lawsmith.search.bank.build import Bank, Hint
from lawsmith.search.explicit import tuning
from lawsmith.search.explicit.problem import Problem


class Lane(NamedTuple):
    """Names a bank. Each process builds it when a task first asks."""

    columns: tuple[int, ...]
    size: int
    rows: int
    hints: tuple[Hint, ...] = ()
    hole: int = 0  # the label of the one hole of a template that this bank may fill
    scans: bool = True  # whether it has features with constants inside

    def bank(self, problem: Problem) -> Bank:
        return problem.memo.get(self, lambda: self.build(problem))

    def build(self, problem: Problem) -> Bank:
        return Bank(problem.space, problem.X[:, : self.rows], self.columns, self.size, self.hints, self.scans)

    @property
    def work(self) -> float:
        return tuning.BANK_WORK + tuning.FEATURE_ROW_WORK * self.size * max(self.rows, BLOCK)


def balanced_weights(problem: Problem, knee: float = 1.0) -> Floats:
    """Relative errors, down to `knee` times the median |y|.

    Until the law is found, what the residuals show is misfit, not noise; these weights keep the
    small values of y from being ignored.
    """
    size = np.abs(problem.y)
    floor = knee * np.median(size)
    if not floor and problem.y.min() <= 0 <= problem.y.max():  # near a zero, relative errors have no bound
        floor = tuning.LEAST_KNEE * size.mean() or 1.0
    return np.sqrt(problem.weight) / (size + floor)
