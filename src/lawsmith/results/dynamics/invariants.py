"""What a system conserves: sums of simple functions whose rate of change, by the equations, is zero."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.numbers import tidied
from lawsmith.expressions.terms import OutOfRange, is_fitted
from lawsmith.expressions.tree import (
    Node,
    call,
    chain,
    const,
    constants,
    num,
    postorder,
    power,
    var,
    variables,
    with_constants,
)
from lawsmith.expressions.values import values
from lawsmith.features.linear import solve
from lawsmith.features.rate_terms import monomials
from lawsmith.kernels.evaluate import trace
from lawsmith.kernels.program import Rows
from lawsmith.model.dynamics.series import Series
from lawsmith.model.dynamics.system import rate_of, shapes_of, system_of, tree_of, untied

_POINTS, _WIDENING = 400, 0.5  # of the runs' range, on each side
_DEPENDENT, _PRESENT = 1e-9, 1e-6  # relative: what a dependent function may leave; a part that counts
_MOST_MONOMIALS = 90

Derivation = Callable[[Node], Node]  # from a system to a formula over the equations' columns


class Invariants:
    """Each is found as a Derivation, so that its constants' errors can follow from the system's."""

    def __init__(self, series: Series, order: int, columns: Floats) -> None:
        """`columns` are some rows of the runs. The equations are tested well beyond them."""
        self._space, self._order, self._columns = series.spaces[order][0], order, columns
        self._moving = list(range(1, 1 + order * len(series.values)))
        held = ~np.delete(np.diff(series.inputs), series.bounds[1:-1] - 1, axis=1).any(axis=1)
        self._allowed = {*self._moving, *(1 + len(self._moving) + np.flatnonzero(held)).tolist()}
        low, high = columns.min(axis=1), columns.max(axis=1)
        margin = _WIDENING * (high - low)
        low = np.where(low >= 0, np.maximum(low - margin, low / 2), low - margin)
        self._points = np.random.default_rng(0).uniform(low, high + margin, (_POINTS, len(low))).T

    def conserved(self, system: Node) -> list[Derivation]:
        return list(self._independent(system, lambda same: same))

    def decaying(self, system: Node) -> list[Derivation]:
        """Energies: they hold without the terms by which a variable acts on itself, and fall with them."""
        found = []
        for derive in self._independent(system, self._frictionless):
            change = self._changes([tree := derive(system)], system, self._columns)[0]
            size = np.abs(self._gradients([tree], self._columns)[0] * self._flow(system, self._columns)).max()
            falls = change.max() < _PRESENT * size < -change.min()
            has_inertia = any(node.op == "square" for node in postorder(tree))
            if falls and has_inertia and len({*variables(tree)} & {*self._moving}) > 1:
                found.append(derive)
        return found

    def _frictionless(self, system: Node) -> Node:
        each = self._moving[-len(system.args) :]
        return system_of(
            rate_of(term.args for term in rate.args if column not in variables(term))
            for column, rate in zip(each, system.args, strict=True)
        )

    def _independent(self, system: Node, reduce: Derivation) -> Iterator[Derivation]:
        """Functions are taken simplest first. One whose change the earlier ones cancel gives a sum."""
        functions = self._functions(reduced := reduce(system))
        changes, gradients = (
            self._changes(functions, reduced, self._points),
            self._gradients(functions, self._points),
        )
        usable = (np.isfinite(changes).mean(axis=1) > 0.5) & gradients.any(axis=(1, 2))  # a sign has no slope
        rows = np.isfinite(changes[usable]).all(axis=0)
        if rows.sum() < 2 * usable.sum():
            return
        gradients = gradients[:, :, rows] * np.ptp(self._points[self._moving], axis=1)[:, None]
        basis, normals = list[int](), np.zeros((0, *gradients.shape[1:]))
        for k in np.flatnonzero(usable).tolist():
            change, earlier = changes[k, rows], changes[basis][:, rows]
            weights, left = solve(earlier, change) if basis else (np.zeros(0), change)
            if np.linalg.norm(left) > _DEPENDENT * np.linalg.norm(change):
                basis.append(k)
                continue
            parts = np.abs(weights) * np.linalg.norm(earlier, axis=1) > _PRESENT * np.linalg.norm(change)
            normal = gradients[k] - np.tensordot(weights * parts, gradients[basis], 1)
            joined = np.concatenate([normals, normal[None] / (np.abs(gradients[k]).max() or 1.0)])
            ranks = np.linalg.matrix_rank(joined.transpose(2, 0, 1), tol=_PRESENT)
            if np.median(ranks) == len(joined):  # it is no function of the earlier ones
                normals = joined
                yield self._derivation(system, reduce, [*np.array(basis, int)[parts].tolist(), k])

    def _derivation(self, system: Node, reduce: Derivation, chosen: list[int]) -> Derivation:
        """A weight that does not move with the system's constants is an exact number."""
        leaves = constants(system)
        moved = [
            leaf._replace(value=leaf.value * (1 + 1e-4 * np.sin(k + 1))) for k, leaf in enumerate(leaves)
        ]
        first, second = (
            self._weights(reduce(each), chosen)[1] for each in (system, with_constants(system, moved))
        )
        return partial(
            self._sum, reduce=reduce, chosen=chosen, exact=np.isclose(first, second, rtol=1e-9, atol=0)
        )

    def _sum(self, system: Node, reduce: Derivation, chosen: list[int], exact: Floats) -> Node:
        functions, weights = self._weights(reduce(system), chosen)
        numbers = (
            num(tidied(float(f"{w:.11g}"))) if e else const(w) for w, e in zip(weights, exact, strict=True)
        )
        return chain("add", (call("mul", *pair) for pair in zip(numbers, functions, strict=True)))

    def _weights(self, system: Node, chosen: list[int]) -> tuple[list[Node], Floats]:
        """The first function has the weight 1; but a square leads if there is one, with ½, as in energy."""
        every = self._functions(system)
        squares = [power(var(column), 2) for column in reversed(self._moving)]
        functions = [every[k] for k in chosen]
        kinetic = [
            each for each in squares[: len(system.args) if self._order == 2 else 1] if each in functions
        ]
        functions.sort(key=lambda function: function not in kinetic[-1:])
        changes = self._changes(functions, system, self._points)
        changes = changes[:, np.isfinite(changes).all(axis=0)]
        others = solve(changes[1:], -changes[0])[0] if len(functions) > 1 else np.zeros(0)
        return functions, np.array([1.0, *others]) / (2 if kinetic else 1)

    def _functions(self, system: Node) -> list[Node]:
        """Monomials, logarithms, and what the system's terms would give if they were integrated."""
        moving = self._moving
        shapes = [untied(shape) for rate in system.args for shape in shapes_of(rate)]
        functions = monomials(moving, range(1, 2))
        functions += [call("log", var(column)) for column in moving if self._columns[column].min() > 0]
        functions += monomials(moving, range(2, 3))
        for shape in shapes:
            with suppress(OutOfRange):
                functions += self._integrals(shape)
        if len(higher := monomials(moving, range(3, 5))) < _MOST_MONOMIALS:
            functions += higher
        return [function for function in functions if {*variables(function)} <= self._allowed]

    def _integrals(self, shape: Node) -> Iterator[Node]:
        algebra = self._space.algebra
        for factors in algebra.terms(shape):
            moving = [factor for factor in factors if {*variables(factor[0])} & {*self._moving}]
            held = algebra.tree({tuple(factor for factor in factors if factor not in moving): 1.0})
            yield from (call("mul", held, var(column)) for column in self._moving if not moving)
            for base, exponent in moving:
                if base.op in ("sin", "cos"):
                    integrals = [base._replace(op="cos" if base.op == "sin" else "sin"), power(base, 2)]
                elif base.op == "exp":
                    integrals = [base]
                elif is_fitted(exponent):
                    integrals = [call("pow", base, const(exponent + 1))]
                else:
                    integrals = [call("log", base) if exponent == -1 else power(base, exponent + 1)]
                yield from (call("mul", held, integral) for integral in integrals)

    def _flow(self, system: Node, points: Floats) -> Floats:
        rates = [values(tree_of(rate), points, points.shape[1]) for rate in system.args]
        return np.vstack([points[self._moving[len(rates) :]], rates])

    def _gradients(self, functions: list[Node], points: Floats) -> Floats:
        rows = Rows.of(points, defined=self._space.language.defined)
        traced = (trace(self._space.encode(function), rows).gradient(len(points)) for function in functions)
        return np.array([gradient[self._moving, : points.shape[1]] for gradient in traced])

    def _changes(self, functions: list[Node], system: Node, points: Floats) -> Floats:
        return (self._gradients(functions, points) * self._flow(system, points)).sum(axis=1)
