"""The name of a bank, which is all that a task carries of it."""

from typing import NamedTuple

from lawsmith.features.bank.build import Bank
from lawsmith.features.bank.enumeration import Hint
from lawsmith.kernels.program import BLOCK
from lawsmith.model.data import Data

_BANK_WORK, _FEATURE_ROW_WORK = 1.2e-3, 5e-9


class BankSpec(NamedTuple):
    """Each process builds the bank when a task first asks."""

    columns: tuple[int, ...]
    size: int
    rows: int
    hints: tuple[Hint, ...] = ()
    hole: int = 0  # the label of the one hole of a template that this bank may fill
    scans: bool = True  # whether it has features with constants inside
    lawlike: bool = False  # whether it favours what laws are made of, at the expense of variety

    def bank(self, data: Data) -> Bank:
        def build() -> Bank:
            X = data.X[:, : self.rows]
            return Bank(data.space, X, self.columns, self.size, self.hints, self.scans, self.lawlike)

        return data.memo.get(self, build)

    @property
    def work(self) -> float:
        return _BANK_WORK + _FEATURE_ROW_WORK * self.size * max(self.rows, BLOCK)
