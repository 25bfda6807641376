"""The bank as searches see it: features and their logarithms, ready for screening."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.expressions.tree import Node
from lawsmith.features.bank.enumeration import Enumeration, Hint
from lawsmith.kernels.features import MONOMIAL, RECIPE, A, centred_logs
from lawsmith.kernels.program import Program
from lawsmith.kernels.screen import Features, unit_features
from lawsmith.model.space import Space

__all__ = ["Bank", "Hint"]


class Bank:
    """About `size` features of the given columns of X. Feature 0 is the number 1.

    Exact features come first, cheapest first; from `scanned` on they have constants inside, unless
    `scans` is off. A `lawlike` bank reaches further among the forms that laws have, and holds fewer others.
    """

    def __init__(
        self,
        space: Space,
        X: Floats,
        columns: Sequence[int],
        size: int,
        hints: Sequence[Hint] = (),
        scans: bool = True,
        lawlike: bool = False,
    ) -> None:
        self.space, self.X = space, X
        self._all = Enumeration(space, X, columns, size, hints, scans, lawlike)
        self._programs: dict[int, Program] = {}
        self._in_double: dict[bool, Floats] = {}
        self._pool = self._all.pool
        self.members = np.flatnonzero(self._pool.visible[: self._all.count])
        self.keys, self.costs = self._pool.keys[self.members], self._pool.costs[self.members]
        self.scanned = int(np.searchsorted(self.members, self._all.scanned))
        self.recipes = self._pool.sources[self.members, RECIPE].astype(int)  # the number of each feature's

    @cached_property
    def features(self) -> Features:
        return self.leading(self.X.shape[1])

    def leading(self, rows: int) -> Features:
        """`features`, on so many of the leading rows."""
        return unit_features(self._pool.rows.X, self.members, self._pool.keys, self._pool.costs, rows)

    @property
    def logs(self) -> Features:
        """log|g| less its mean, where that is no sum of others: not for products, powers or exponentials."""
        return self._logs[0]

    @property
    def positive_logs(self) -> Features:
        """`logs`, with those that cannot take a real exponent priced out."""
        return self._logs[1]

    @cached_property
    def _logs(self) -> tuple[Features, Features]:
        pool, numbers = self._pool, self._with_own_logs()
        members = self.members[numbers]
        values, positive = np.empty((len(members), self.X.shape[1])), np.empty(len(members), bool)
        centred_logs(pool.rows.X, members, values, positive)
        logs = unit_features(values, np.arange(len(values)), pool.keys[members], pool.costs[members])
        logs = logs._replace(numbers=numbers)
        return logs, logs._replace(bits=np.where(positive, logs.bits, np.inf))

    def _with_own_logs(self) -> Ints:
        composite = ("mul", "div", "square", "sqrt", "exp")
        plain = [recipe.pattern.op not in composite or bool(recipe.grid) for recipe in self._all.recipes]
        keep, monomials = np.array([*plain, False, True])[self.recipes], self.recipes == MONOMIAL
        exponents = self._all.exponents[self._pool.sources[self.members[monomials], A].astype(int)]
        keep[monomials] = (exponents.sum(axis=1) >= 0) & (np.abs(exponents).max(axis=1, initial=0) == 1)
        keep[0] = False
        return np.flatnonzero(keep)

    def in_double(self, logs: bool) -> Floats:
        """The values behind `features` or `logs`, unscaled and in full precision."""
        if logs not in self._in_double:
            values = self.values(self.logs.numbers if logs else self.features.numbers)
            self._in_double[logs] = np.log(np.abs(values), out=values, where=values != 0) if logs else values
        return self._in_double[logs]

    def values(self, features: Ints | int, rows: int | None = None) -> Floats:
        return self._pool.rows.X[self.members[features], : rows or self.X.shape[1]]

    def tree(self, feature: int) -> Node:
        return self._all.tree(self.members[feature])

    def program(self, feature: int) -> Program:
        if feature not in self._programs:
            self._programs[feature] = self.space.encode(self.tree(feature))
        return self._programs[feature]
