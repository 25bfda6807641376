"""Views: transformations of the target under which a law becomes a short sum of bank features.

Rows are weighted so that a view's residuals stay on the target's own scale. To add a view,
subclass View, or add a line to LINKS, and list it in `plan`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.expressions.parse import parse
from lawsmith.expressions.tree import ONE, Node, call, chain, const, monomial, num, substitute
from lawsmith.expressions.values import values as evaluate
from lawsmith.kernels.screen import Features
from lawsmith.search.bank.build import Bank
from lawsmith.search.bank.monomials import monomial_keys, monomial_values
from lawsmith.search.explicit.power_law import (
    exponent_steps,
    full_exponents,
    log_sizes,
    power_product,
    scaled_to_fit,
)
from lawsmith.search.explicit.problem import Problem
from lawsmith.search.linear import rounded_exponents, solve

Term = tuple[int, int]  # (family, feature)
_DENOMINATORS = 400  # a dearer feature can be nearly constant, and u·g would then explain u for nothing


class Link(NamedTuple):
    """u = y/M is seen as `forward(u)`, and got back from a sum s by `inverse`."""

    forward: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    inverse: Node
    power: float | None  # of u's dimension; None if u must have none
    largest: float = np.inf  # |u|


LINKS = {
    "identity": Link(lambda u: u, np.ones_like, parse("s", "s"), 1),
    "reciprocal": Link(lambda u: 1 / u, lambda u: u**-2, parse("1/s", "s"), -1),
    "square": Link(np.square, lambda u: 2 * u, parse("sqrt(s)", "s"), 2),
    "inverse square": Link(lambda u: u**-2, lambda u: 2 * u**-3, parse("1/sqrt(s)", "s"), -2),
    "root": Link(lambda u: np.sqrt(np.abs(u)), lambda u: 0.5 / np.sqrt(np.abs(u)), parse("s**2", "s"), 0.5),
    "inverse root": Link(
        lambda u: np.abs(u) ** -0.5, lambda u: np.abs(u) ** -1.5 / 2, parse("1/s**2", "s"), -0.5
    ),
    "sine": Link(np.sin, np.cos, parse("asin(s)", "s"), None, 1.7),
    "exponential": Link(np.exp, np.exp, parse("log(s)", "s"), None, 300),
}


class Family(NamedTuple):
    """Features that may enter a view, each times `multiplier`."""

    features: Features
    multiplier: Floats
    key: float
    values: Callable[[Ints], Floats]


class View(ABC):
    """target ≈ Σ base + Σ terms, all already weighted."""

    target: Floats
    base: Floats
    families: list[Family]

    def vectors(self, terms: Sequence[Term]) -> Floats:
        lines = [self.families[f].values(np.array(g)) * self.families[f].multiplier for f, g in terms]
        return np.vstack([self.base, *lines])

    @abstractmethod
    def formulas(self, terms: Sequence[Term]) -> Iterator[Node]:
        """Formulas for y, from a fit on these terms."""


class LinkView(View):
    """link(y/M) as a sum of features; if `ratio`, as a ratio of two sums."""

    def __init__(
        self, problem: Problem, bank: Bank, weights: Floats, exponents: Floats, link: str, ratio: bool
    ) -> None:
        space, rows = problem.space, bank.X.shape[1]
        self.bank, self.link, self.exponents = bank, LINKS[link], exponents
        prefactor = monomial_values(exponents[None], bank.X)[0]
        u = problem.y[:rows] / prefactor
        # Powers of u are taken at size 1, so that none overflows.
        self.size = (
            float(np.nanmedian(np.abs(u))) * (np.sign(np.nanmedian(u)) or 1.0) if self.link.power else 1.0
        )
        u = u / self.size
        seen, weights = (
            self.link.forward(u),
            np.abs(weights[:rows] * prefactor * self.size / self.link.slope(u)),
        )
        defined = np.isfinite(seen * weights)
        seen, weights = np.where(defined, seen, 0.0), np.where(defined, weights, 0.0)
        key = space.key(space.target) - monomial_keys(space, exponents)
        pure = not abs(key) > KEY_TOLERANCE
        self.target, self.base = seen * weights, weights[None][: int(pure)]
        self.families = [Family(bank.features, weights, key * (self.link.power or 0), bank.values)]
        if ratio:
            cheap = bank.features.first(_DENOMINATORS)
            cheap = cheap._replace(bits=np.append(np.inf, cheap.bits[1:]))
            self.families.append(Family(cheap, self.target, 0.0, bank.values))
        one_sign = self.link.power in (1, -1, None) or np.mean(u < 0) < 0.2
        self.applies = bool(
            one_sign
            and defined.mean() > 0.8
            and (pure or self.link.power)
            and np.nanmax(np.abs(u)) < self.link.largest
            and space.language.uses_only_own(self.link.inverse)
        )

    def formulas(self, terms: Sequence[Term]) -> Iterator[Node]:
        weights = solve(self.vectors(terms), self.target)[0].tolist()
        above, below = [const(weights.pop(0)) for _ in self.base], [ONE]
        for (family, feature), weight in zip(terms, weights, strict=True):
            (below if family else above).append(
                call("mul", const(-weight if family else weight), self.bank.tree(feature))
            )
        inner = call("div", chain("add", above), chain("add", below))
        size = const(self.size) if self.link.power else ONE
        yield chain("mul", [size, monomial(self.exponents), substitute(self.link.inverse, [inner])])


class LogView(View):
    """log|y| as a sum of logarithms of features, and of features. The columns' own powers come free."""

    def __init__(self, problem: Problem, bank: Bank, weights: Floats, columns: Sequence[int]) -> None:
        self.problem, self.bank, self.columns = problem, bank, list(columns)
        y = problem.y[: bank.X.shape[1]]
        logs, defined = log_sizes(np.vstack([np.full(len(y), np.e), bank.X[self.columns], y]))
        weights = defined * np.abs(y) * weights[: len(y)]
        self.target, self.base = logs[-1] * weights, logs[:-1] * weights
        self.families = [
            Family(bank.logs, weights, np.nan, lambda g: log_sizes(bank.values(bank.log_members[g]))[0]),
            Family(bank.features, weights, 0.0, bank.values),
        ]
        self.applies = bool(defined.mean() > 0.5) and len(y) > len(self.base) + 2

    def formulas(self, terms: Sequence[Term]) -> Iterator[Node]:
        bank, terms = self.bank, sorted(terms)
        factors = [int(bank.log_members[feature]) for family, feature in terms if not family]
        bases = np.vstack([bank.X[self.columns], bank.values(np.array(factors, int))])
        negative = bases.max(axis=1) <= 0
        steps = np.concatenate(
            [
                [0.0],
                exponent_steps(np.where(negative[:, None], -bases, bases)),
                np.zeros(len(terms) - len(factors)),
            ]
        )
        steps[1 : 1 + len(self.columns)] = exponent_steps(bank.X[self.columns])
        vectors = self.vectors(terms)
        exact, free = rounded_exponents(vectors, self.target, steps), solve(vectors, self.target)[0]
        free = np.where((steps == 1) | ((np.abs(free - exact) < 0.02) & (steps > 0)), exact, free)
        for weights in [exact, free][: 1 + bool(((free != exact) & (steps > 0)).any())]:
            own, rest = np.split(weights[1:], [len(self.columns)])
            parts, growth = [power_product(full_exponents(self.problem, self.columns, own))], []
            for place, ((family, feature), weight) in enumerate(zip(terms, rest.tolist(), strict=True)):
                if family:
                    growth.append(call("mul", const(weight), bank.tree(feature)))
                else:
                    base = bank.tree(factors[place])
                    base = call("neg", base) if negative[len(self.columns) + place] else base
                    parts.append(call("pow", base, const(weight) if 2 * weight % 1 else num(weight)))
            tree = chain("mul", [*parts, call("exp", chain("add", growth))])
            yield scaled_to_fit(self.problem, tree, evaluate(tree, bank.X, bank.X.shape[1]))
