"""From a fitted system to Formulas in the user's units. All errors come from the fit of the trajectories."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from lawsmith.archives.systems import EXACT_SPREAD, SystemArchive, independent_shares, residuals
from lawsmith.arrays import Floats
from lawsmith.dimensions.units import TEMPERATURE, parse_unit
from lawsmith.expressions.simplify import simplify
from lawsmith.expressions.soundness import assign
from lawsmith.expressions.terms import Algebra, Fitted, Terms, is_fitted
from lawsmith.expressions.tree import Node, call, const, constants, transform, var, variables, with_constants
from lawsmith.expressions.values import values
from lawsmith.model.dynamics.shooting import FLOOR, SystemFit
from lawsmith.model.dynamics.system import tree_of, untied
from lawsmith.model.rounding import rounding_steps
from lawsmith.results.dynamics.invariants import Derivation, Invariants
from lawsmith.results.dynamics.result import System
from lawsmith.results.dynamics.solutions import solution
from lawsmith.results.equation import APPROXIMATE, EXACT, WITHIN_NOISE, Constant
from lawsmith.results.formula import Formula
from lawsmith.results.frame import Frame
from lawsmith.results.scatter import Scatter
from lawsmith.tables.names import split_header

_POINTS = 300
_SHIFT = 1e-6  # relative, for finite differences
_DRIVEN_EXACT = 1e-6  # of a state's scale: what the interpolation of an input may leave
_ROUNDING = 1.15 / 12**0.5  # of a last digit: the residuals' size if rounding is all that is left
_FEW_DIGITS = 1e-3  # of a state's scale: a coarser rounding may hide anything


class SystemAssessor:
    def __init__(self, archive: SystemArchive, fit: SystemFit, frames: Sequence[Frame]) -> None:
        """`frames` are those of each state's equation."""
        self.series, self.fit, self.frames = archive.series, fit, frames
        self._spare_rows = max(self.series.count - fit.order * (len(archive.evidence.bounds) - 1), 1)
        self._algebra = self.series.spaces[fit.order][0].algebra
        rows = np.linspace(0, self.series.count - 1, min(_POINTS, self.series.count)).astype(int)
        self._points = self.series.columns(fit.path)[:, rows]
        self.verdict = (
            EXACT if self._is_exact() else WITHIN_NOISE if archive.is_explained(fit) else APPROXIMATE
        )
        covariance = fit.covariance(archive.evidence._replace(shares=independent_shares(self.series, fit)))
        errors = np.sqrt(np.abs(np.diag(covariance))).clip(min=1e-300)
        sizes, axes = np.linalg.eigh(covariance / np.outer(errors, errors))
        self._deviations = (
            errors[:, None] * axes * np.sqrt(sizes.clip(min=0))
        )  # independent, of one error each

    def system(self, probability: float) -> System:
        described = [
            self._formula(frame, partial(_rate, state=state), self._points)
            for state, frame in enumerate(self.frames)
        ]
        unused = (name for k in count(1) if (name := f"k{k}") not in self.frames[0].names)
        shared: dict[str, Constant] = {}  # by value: tied constants are one, with one name
        has_units, equations = None not in self.frames[0].units, []
        for (equation, _), noise in zip(described, self.noise(), strict=True):
            numbers = [replace(number, name="", meaning="") for number in equation.constants]
            for k, number in enumerate(numbers[: len(constants(equation.tree))]):
                key = f"{number.value:.12g} {number.unit if has_units else ''}"
                first = shared[key] = shared.get(key) or replace(number, name=next(unused))
                numbers[k] = replace(first, value=number.value)
            loss = noise.additive or noise.relative
            equations.append(replace(equation, constants=tuple(numbers), loss=loss, probability=probability))
        correlations = _correlations(np.vstack([deviations for _, deviations in described]))
        return System(tuple(equations), self.fit.order, probability, correlations)

    def invariants(self) -> tuple[tuple[Formula, ...], tuple[Formula, ...]]:
        """The conserved quantities, and the decaying ones."""
        finder, system = Invariants(self.series, self.fit.order, self._points), self.fit.system
        unused = (name for k in count(1) if (name := f"I{k}") not in self.frames[0].names)
        conserved = finder.conserved(system)
        formulas = tuple(
            self._formula(self._frame_of(derive(system), next(unused)), derive, self._points)[0]
            for derive in conserved or finder.decaying(system)
        )
        return (formulas, ()) if conserved else ((), formulas)

    def solution(self) -> Formula | None:
        order, frame = self.fit.order, self.frames[0]
        if solution(self.fit.system, order) is None:
            return None
        state = frame.names[1]
        initial = [f"{split_header(state).stem}0", "v0"][:order]
        names = (frame.names[0], *initial, *frame.names[1 + order :])
        if len({*names, state}) <= len(names):
            return None
        texts = {
            **frame.texts,
            **{
                new: frame.texts[old]
                for new, old in zip(names, frame.names, strict=True)
                if old in frame.texts
            },
        }
        derived = {name: {state: 1, names[0]: -k} for k, name in enumerate(initial)}
        frame = replace(
            frame, names=names, target=state, target_unit=frame.units[1], texts=texts, derived=derived
        )
        points = np.vstack(
            [
                np.roll(self._points[0] - self._points[0].min(), 7) % (1 / self.series.paces[0]),
                self._points[1:],
            ]
        )
        return self._formula(frame, lambda system: solution(system, order) or system, points)[0]

    def noise(self) -> list[Scatter]:
        scatters, squares = [], np.square(residuals(self.series, self.fit)).sum(axis=1)
        for state, profile in enumerate(self.series.profiles):
            size = math.sqrt(squares[state] / self._spare_rows) * float(self.series.scales[state])
            factor, offset = self.frames[state].conversions[1 + state]
            if np.ptp(profile):
                relative = size * float(np.median(profile / self.series.values[state]))
                scatters.append(Scatter(relative=relative, zero=-offset / factor))
            else:
                scatters.append(Scatter(size / factor))
        return scatters

    def _formula(self, frame: Frame, derive: Derivation, points: Floats) -> tuple[Formula, Floats]:
        """What is derived from the system, and how its constants move with each independent error."""
        tree = simplify(untied(derive(self.fit.system)), self._algebra)
        tree = _factored(tree, self._algebra)
        tree = transform(frame.outward(tree, self._algebra), _positive)
        tree = _as_relaxation(tree, frame, self._algebra)
        inner, outer = _slopes(self.fit.system, derive, points), _slopes(tree, frame.inward, points)
        usable = np.isfinite(inner).all(axis=0) & np.isfinite(outer).all(axis=0)
        lengths = np.linalg.norm(outer[:, usable], axis=1, keepdims=True).clip(min=1e-300)
        response = (
            np.linalg.lstsq((outer[:, usable] / lengths).T, inner[:, usable].T, rcond=1e-7)[0] / lengths
        )
        deviations = response @ self._deviations
        errors, correlations = np.linalg.norm(deviations, axis=1), _correlations(deviations)
        held = np.diag(np.linalg.pinv(np.reshape(correlations, (len(errors),) * 2), 1e-9, hermitian=True))
        if self.verdict == EXACT:
            tree = with_constants(tree, map(_shortest_decimal, constants(tree), errors))
        lone = errors / np.sqrt(held.clip(min=1))
        numbers, references = frame.describe_numbers(tree, errors.tolist(), lone.tolist())
        formula = Formula(
            tree,
            frame.names,
            verdict=self.verdict,
            constants=numbers,
            known=frame.known,
            references=references,
            units=frame.texts,
            target=str(frame.target),
            correlations=correlations,
        )
        return formula, deviations

    def _frame_of(self, invariant: Node, name: str) -> Frame:
        """A conserved sum takes the unit of its first term, whose weight is a pure number."""
        frame = replace(self.frames[0], target=name, target_unit=None)
        while invariant.op == "add":
            invariant = invariant.args[0]
        symbols = [unit and unit.symbols for unit in frame.in_coherent_units.units]
        if None in symbols:
            return frame
        text = str(assign(invariant.args[1], symbols, None).dimensions[-1]) or "1"
        return replace(frame, target_unit=parse_unit(text), texts={**frame.texts, name: text})

    def _is_exact(self) -> bool:
        least = _DRIVEN_EXACT if self.series.record.is_driven else EXACT_SPREAD
        for state, (line, scale) in enumerate(zip(self.series.values, self.series.scales, strict=True)):
            factor, offset = self.frames[state].conversions[1 + state]
            steps = factor * rounding_steps((line[:_POINTS] - offset) / factor) / scale
            if self.fit.spreads[state] > max(least, min(_ROUNDING * np.sqrt(np.mean(steps**2)), _FEW_DIGITS)):
                return False
        return True


def _rate(system: Node, state: int) -> Node:
    return tree_of(system.args[state])


def _factored(tree: Node, algebra: Algebra) -> Node:
    """Terms with the same fitted coefficient share it, as in k*(y - x)."""
    groups: dict[str, Terms] = {}
    for k, (factors, number) in enumerate(algebra.terms(tree).items()):
        groups.setdefault(f"{abs(number):.9g}" if is_fitted(number) else f"exact {k}", {})[factors] = number
    if all(len(terms) == 1 for terms in groups.values()):
        return tree
    total: Terms = {}
    for terms in groups.values():
        size = Fitted(abs(next(iter(terms.values()))))
        signs = {factors: math.copysign(1, number) for factors, number in terms.items()}
        if max(signs.values()) < 0:
            size, signs = Fitted(-size), dict.fromkeys(signs, 1.0)
        total |= terms if len(terms) == 1 else {((algebra.tree(signs), 1.0),): size}
    return algebra.tree(total)


def _as_relaxation(tree: Node, frame: Frame, algebra: Algebra) -> Node:
    """a - b*T as -b*(T - a/b), so that the temperature which it settles at has a value and an error."""
    columns, terms = variables(tree), algebra.terms(tree)
    if len(columns) != 1 or frame.dimensions[columns[0]] != TEMPERATURE or len(constants(tree)) != 2:
        return tree
    linear = ((column := var(columns[0]), 1.0),)
    if terms.keys() != {(), linear} or terms[linear] > 0:
        return tree
    gap = call("sub", column, const(-terms[()] / terms[linear]))
    return call("mul", call("neg", const(-terms[linear])), gap)


def _positive(node: Node) -> Node:
    """With its sign apart, a constant is the same in an equation that it drains and in one that it fills."""
    return call("neg", const(-node.value)) if node.op == "const" and node.value < 0 else node


def _slopes(tree: Node, derive: Derivation, points: Floats) -> Floats:
    """Of what is derived, by each of the tree's constants."""
    leaves = constants(tree)
    slopes = np.zeros((len(leaves), points.shape[1]))
    for k, leaf in enumerate(leaves):
        shift = _SHIFT * (abs(leaf.value) or 1.0)
        for sign in (1, -1):
            moved = with_constants(
                tree, [*leaves[:k], leaf._replace(value=leaf.value + sign * shift), *leaves[k + 1 :]]
            )
            slopes[k] += sign * values(derive(moved), points, points.shape[1]) / (2 * shift)
    return slopes


def _correlations(deviations: Floats) -> tuple[tuple[float, ...], ...]:
    directions = deviations / np.linalg.norm(deviations, axis=1, keepdims=True).clip(min=1e-300)
    return tuple(map(tuple, (directions @ directions.T).tolist()))


def _shortest_decimal(leaf: Node, error: float) -> Node:
    """An exact fit finds 9.81 as 9.8100000003."""
    rounded = (float(f"{leaf.value:.{digits}g}") for digits in range(1, 18))
    return const(next(x for x in rounded if abs(x - leaf.value) <= error + FLOOR * abs(leaf.value)))
