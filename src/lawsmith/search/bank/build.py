"""The bank as searches see it: features and their logarithms, ready for screening."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.expressions.tree import Node
from lawsmith.kernels.program import Program
from lawsmith.kernels.screen import Features, unit_features
from lawsmith.search.bank.enumeration import MONOMIAL, Enumeration, Hint
from lawsmith.search.space import Space

__all__ = ["Bank", "Hint"]


class Bank:
    """About `size` features of the given columns of X. Feature 0 is the number 1.

    Exact features come first, cheapest first; from `scanned` on they have constants inside, unless
    `scans` is off.
    """

    def __init__(
        self,
        space: Space,
        X: Floats,
        columns: Sequence[int],
        size: int,
        hints: Sequence[Hint] = (),
        scans: bool = True,
    ) -> None:
        self.space, self.X = space, X
        self._all = Enumeration(space, X, columns, size, hints, scans)
        self._programs: dict[int, Program] = {}
        self.members = np.flatnonzero(self._all.visible[: self._all.count])
        self.scanned = int(np.searchsorted(self.members, self._all.scanned))
        self.recipes = self._all.sources[self.members, 0].astype(int)  # the number of each feature's

    @cached_property
    def features(self) -> Features:
        return unit_features(self._all.values, self.members, self._all.keys, self._all.costs)

    @cached_property
    def log_members(self) -> Ints:
        """The features whose logarithm is no sum of others': not products, powers or exponentials."""
        composite = ("mul", "div", "square", "sqrt", "exp")
        plain = [own.pattern.op not in composite or bool(own.grid) for own in self._all.recipes]
        keep, monomials = np.array([*plain, False, True])[self.recipes], self.recipes == MONOMIAL
        exponents = self._all.exponents[self._all.sources[self.members[monomials], 1].astype(int)]
        keep[monomials] = (exponents.sum(axis=1) >= 0) & (np.abs(exponents).max(axis=1, initial=0) == 1)
        keep[0] = False
        return np.flatnonzero(keep)

    @cached_property
    def logs(self) -> Features:
        """log|g| less its mean, for g in `log_members`."""
        members = self.members[self.log_members]
        with np.errstate(all="ignore"):
            logs = np.log(np.abs(self._all.values[members]))
        logs[~np.isfinite(logs)] = 0
        logs -= logs.mean(axis=1, keepdims=True)
        own = unit_features(logs, np.arange(len(logs)), self._all.keys[members], self._all.costs[members])
        return own._replace(numbers=self.log_members)

    @cached_property
    def positive_logs(self) -> Features:
        """`logs`, with those that cannot take a real exponent priced out."""
        positive = self.values(self.log_members).min(axis=1) >= 0
        return self.logs._replace(bits=np.where(positive, self.logs.bits, np.inf))

    def values(self, features: Ints | int) -> Floats:
        return self._all.values[self.members[features]]

    def tree(self, feature: int) -> Node:
        return self._all.tree(self.members[feature])

    def program(self, feature: int) -> Program:
        if feature not in self._programs:
            self._programs[feature] = self.space.encode(self.tree(feature))
        return self._programs[feature]
