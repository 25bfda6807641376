"""Views: transformations of the target under which a law becomes a short sum of bank features.

A view's link is that of a generalised linear model. Rows are weighted so that its residuals stay on the
target's own scale.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Mask
from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.expressions.links import LINKS
from lawsmith.expressions.parse import parse
from lawsmith.expressions.tree import ONE, Node, call, chain, const, monomial, num, substitute
from lawsmith.expressions.values import values as evaluate
from lawsmith.features.bank.build import Bank
from lawsmith.features.bank.spec import BankSpec
from lawsmith.features.linear import rounded_exponents, solve
from lawsmith.features.logarithms import (
    exponent_steps,
    full_exponents,
    log_sizes,
    power_product,
    scaled_to_fit,
)
from lawsmith.kernels.screen import Features
from lawsmith.model.data import Data
from lawsmith.model.monomials import monomial_keys, monomial_values
from lawsmith.model.space import Space

Term = tuple[int, int]  # (family, feature)
EXACT = 1e-20  # of the target's sum of squares: a fit that leaves less is worth checking at once


_ROOTS = [parse(f"(B {sign} sqrt(B**2 + 4*C))/2", "CB") for sign in "+-"]
_DENOMINATORS = 400  # features; a dearer one can be nearly constant, and u·g would then explain u for nothing
_IDLE = 1e-9  # a term of a quadratic so much smaller than u is absent
_STRAY_SHARE = 0.2  # of rows, that noise may have pushed out of a link's range
_ROUND = 0.02  # an exponent so near a multiple of its step is that multiple


class ViewSpec(NamedTuple):
    """Names a view of link(y/M), where M has the exponents `prefactor`.

    The forms are `sum`, `with logarithms`, `ratio`, `quadratic` and `product`.
    """

    link: str
    prefactor: tuple[float, ...]
    form: str = "sum"

    def key(self, space: Space) -> float:
        """Of the dimension of what is seen; for a link without a power, of y/M."""
        ratio = space.key(space.target) - monomial_keys(space, np.array(self.prefactor))
        return float(ratio * (LINKS[self.link].power or 1))


class Linearisation(NamedTuple):
    """The rows' working weights, and the point about which a link is linearised.

    A transformation of a noisy y is biased. Given a `guide` that is close to y without its noise, a
    view is linearised about that instead, as in the fitting of a generalised linear model.
    """

    weights: Floats
    guide: Floats | None = None
    y: Floats | None = None  # in the target's place, on pooled rows


class Family(NamedTuple):
    """Features that may enter a view, each times `multiplier`."""

    features: Features
    multiplier: Floats
    key: float
    is_log: bool = False
    has_target: bool = False  # whether the multiplier is the view's own target

    @property
    def is_sound(self) -> Mask:
        """For each feature, whether its coefficient needs no unit."""
        return ~(np.abs(self.features.keys - self.key) > KEY_TOLERANCE)


class View(ABC):
    """target ≈ Σ base + Σ terms, all already weighted."""

    target: Floats
    base: Floats
    families: list[Family]

    def __init__(self, data: Data, bank: Bank, linearisation: Linearisation, spec: ViewSpec) -> None:
        self.data, self.bank, self.link = data, bank, LINKS[spec.link]
        self.exponents, space, rows = np.array(spec.prefactor), data.space, bank.X.shape[1]
        prefactor = monomial_values(self.exponents[None], bank.X)[0]
        y = data.y[:rows] if linearisation.y is None else linearisation.y
        guide = y if linearisation.guide is None else linearisation.guide[:rows]
        self.size = _typical_size(guide / prefactor) if self.link.power else 1.0  # so that no power overflows
        u = guide / prefactor / self.size
        stretch = self.link.slope(u) / (prefactor * self.size)  # of what is seen, for a change in y
        seen, weights, noise = (
            self.link.forward(u),
            np.abs(linearisation.weights[:rows] / stretch),
            (y - guide) * stretch,
        )
        defined = np.isfinite(seen * weights + noise)
        self.seen, self.weights = np.where(defined, seen, 0.0), np.where(defined, weights, 0.0)
        self.noise = np.where(defined, noise, 0.0)  # y's departure from the guide, as seen
        self.key = spec.key(space)
        self.is_pure = not abs(self.key) > KEY_TOLERANCE
        keeps_sign = self.link.power in (1, -1, None)
        self.applies = bool(
            (keeps_sign or np.mean(u < 0) < _STRAY_SHARE)
            and np.mean(~defined) < _STRAY_SHARE
            and (self.link.power or self.is_pure)
            and np.abs(u).max(where=defined, initial=0) < self.link.largest
            and space.language.can_write(self.link.inverse)
        )

    def vectors(self, terms: Sequence[Term]) -> Floats:
        lines = self.bank.values(np.array([feature for _, feature in terms], int))
        for line, (number, _) in zip(lines, terms, strict=True):
            family = self.families[number]
            line[:] = (log_sizes(line)[0] if family.is_log else line) * family.multiplier
        return np.concatenate([self.base, lines])

    def formulas(self, terms: Sequence[Term]) -> Iterator[Node]:
        """Formulas for y, from a fit on these terms."""
        outside = [const(self.size) if self.link.power else ONE, monomial(self.exponents)]
        return (
            chain("mul", [*outside, substitute(self.link.inverse, [fitted])]) for fitted in self._fits(terms)
        )

    @abstractmethod
    def _fits(self, terms: Sequence[Term]) -> Iterator[Node]:
        """Formulas for what is `seen`."""


class SumView(View):
    """A sum of features, and perhaps their logarithms; or a ratio of sums, as u = A/(1 − B) is A + u·B."""

    def __init__(self, data: Data, bank: Bank, linearisation: Linearisation, spec: ViewSpec) -> None:
        super().__init__(data, bank, linearisation, spec)
        self.target, self.base = (self.seen + self.noise) * self.weights, self.weights[None][: self.is_pure]
        self.families = [Family(bank.features, self.weights, self.key)]
        if spec.form == "ratio":
            # Collisions, whose banks have no scans, are not misled by a dear denominator.
            has_scans = bank.scanned < len(bank.members)
            below = (
                bank.features.numbered(1, min(_DENOMINATORS, bank.scanned)) if has_scans else bank.features
            )
            self.families.append(Family(below, self.seen * self.weights, 0.0, has_target=True))
        if spec.form == "with logarithms":
            self.families.append(Family(bank.logs, self.weights, np.nan, is_log=True))

    def _fits(self, terms: Sequence[Term]) -> Iterator[Node]:
        weights = solve(self.vectors(terms), self.target)[0].tolist()
        above, below = [const(weights.pop(0)) for _ in self.base], [ONE]
        for (family, feature), weight in zip(terms, weights, strict=True):
            tree = self.bank.tree(feature)
            if self.families[family].has_target:
                below.append(call("mul", const(-weight), tree))
            elif self.families[family].is_log:
                is_negative = self.bank.values(feature).max() <= 0
                above.append(
                    call("mul", const(weight), call("log", call("neg", tree) if is_negative else tree))
                )
            else:
                above.append(call("mul", const(weight), tree))
        yield call("div", chain("add", above), chain("add", below)) if len(below) > 1 else chain("add", above)


class QuadraticView(View):
    """A root of u² = B·u + C, where B and C are sums of features."""

    def __init__(self, data: Data, bank: Bank, linearisation: Linearisation, spec: ViewSpec) -> None:
        super().__init__(data, bank, linearisation, spec)
        weights = self.weights / (np.abs(self.seen) + np.median(np.abs(self.seen)))
        self.target, self.base = np.square(self.seen) * weights, np.array([weights, self.seen * weights])
        self.families = [
            Family(bank.features, self.base[0], 2 * self.key),
            Family(bank.features, self.base[1], self.key),
        ]
        self.applies &= data.space.language.can_write(_ROOTS[0])

    def _fits(self, terms: Sequence[Term]) -> Iterator[Node]:
        weights = solve(self.vectors(terms), self.target)[0].tolist()
        sums = [[const(weight)] * (abs(weight) > _IDLE) for weight in weights[:2]]
        for (family, feature), weight in zip(terms, weights[2:], strict=True):
            sums[family].append(call("mul", const(weight), self.bank.tree(feature)))
        roots = [substitute(root, [chain("add", parts) for parts in sums]) for root in _ROOTS]
        misses = [np.abs(evaluate(root, self.bank.X, len(self.seen)) - self.seen).sum() for root in roots]
        yield roots[int(np.argmin(misses))]


class ProductView(View):
    """The logarithm as a sum of features and their logarithms. The columns' own powers come free."""

    def __init__(
        self, data: Data, bank: Bank, linearisation: Linearisation, spec: ViewSpec, columns: Sequence[int]
    ) -> None:
        super().__init__(data, bank, linearisation, spec)
        self.columns = list(columns)
        logs, defined = log_sizes(
            np.vstack([np.full(len(self.seen), math.e), bank.X[self.columns], self.seen])
        )
        weights = defined * np.abs(self.seen) * self.weights
        self.target = logs[-1] * weights + defined * np.sign(self.seen) * self.noise * self.weights
        self.base = logs[:-1] * weights
        self.families = [Family(bank.logs, weights, np.nan, is_log=True), Family(bank.features, weights, 0.0)]
        self.applies &= bool(defined.mean() > 0.5) and len(weights) > len(self.base) + 2

    def _fits(self, terms: Sequence[Term]) -> Iterator[Node]:
        """With exponents rounded; and with those left free that do not round well."""
        bank, terms, count = self.bank, sorted(terms), len(self.columns)
        factors = bank.values(np.array([feature for family, feature in terms if not family], int))
        negative = factors.max(axis=1) <= 0
        bases = np.vstack([bank.X[self.columns], np.where(negative[:, None], -factors, factors)])
        steps = np.concatenate([[0.0], exponent_steps(bases), np.zeros(len(terms) - len(factors))])
        vectors = self.vectors(terms)
        free, first = solve(vectors, self.target)[0], count + 1
        exact = rounded_exponents(vectors, self.target, steps)
        free = np.where((steps == 1) | ((np.abs(free - exact) < _ROUND) & (steps > 0)), exact, free)
        for weights in [exact, free][: 1 + bool(((free != exact) & (steps > 0)).any())]:
            parts, growth = [power_product(full_exponents(self.data, self.columns, weights[1:first]))], []
            for place, (family, feature) in enumerate(terms):
                weight = float(weights[first + place])
                tree = bank.tree(feature)
                if family:
                    growth.append(call("mul", const(weight), tree))
                else:
                    base = call("neg", tree) if negative[place] else tree
                    parts.append(call("pow", base, const(weight) if 2 * weight % 1 else num(weight)))
            tree = chain("mul", [*parts, *([call("exp", chain("add", growth))] if growth else [])])
            yield scaled_to_fit(tree, evaluate(tree, bank.X, len(self.seen)), self.seen)


def _typical_size(u: Floats) -> float:
    """The mean size, with the median's sign."""
    middle = np.sort(np.nan_to_num(u))[len(u) // 2]
    return float(np.copysign(np.abs(u[np.isfinite(u)]).sum() / len(u), middle))


class Views(NamedTuple):
    """Names some views over one bank. A task carries this, and builds them where it runs."""

    specs: Sequence[ViewSpec]
    bank: BankSpec
    columns: Sequence[int]  # whose powers come free in a product
    linearisation: Linearisation

    def of(self, data: Data) -> Iterator[View]:
        """Those that apply to these data."""
        bank = self.bank.bank(data)
        for spec in self.specs:
            view: View
            if spec.form == "product":
                view = ProductView(data, bank, self.linearisation, spec, self.columns)
            else:
                kind = QuadraticView if spec.form == "quadratic" else SumView
                view = kind(data, bank, self.linearisation, spec)
            if view.applies:
                yield view
