"""Data collapse: y = m·F(u)ᵖ, where m and u are monomials and F is an elementary function.

Buckingham's theorem gives this form to any law in two dimensionless groups. In logarithms m and p are a
linear fit, so only u, F and the scale of u are searched. A search that adds one part at a time often misses
such a law under noise, since no part of it fits alone.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Mask
from lawsmith.catalogue.scaling import ELEMENTARY
from lawsmith.contexts.formula import Context
from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.engine.task import Task
from lawsmith.expressions.parse import parse
from lawsmith.expressions.tree import Node, call, const, monomial, power, substitute, var
from lawsmith.expressions.values import values
from lawsmith.features.logarithms import exponent_steps, scaled_to_fit
from lawsmith.model.data import Data, balanced_weights
from lawsmith.model.judge import Judge, Offers, Snapshot
from lawsmith.model.monomials import lengths, monomial_keys, monomial_values, short_vectors, with_dimension
from lawsmith.model.space import Space

_FUNCTIONS = [*ELEMENTARY, *(parse(f"{name}(u)", "u") for name in ("sin", "cos", "tan"))]
_POWERS = (1, -1, 2, -2, 0.5, -0.5)  # of a monomial, each of which may be u
_ROWS, _SPARE_ROWS = 96, 5  # that are used; and the fewest beyond the exponents
_UNLIKE_WEIGHTS = 0.5  # the deviation of their ratio's logarithm
_MONOMIALS, _WAVE_MONOMIALS = 10, 24  # those along which the rows bend most; and the shortest, for waves
_SCALES = 12  # that are tried at first, and then again about the best
_BOUNDED = 1 - np.geomspace(0.5, 0.005, 4)  # more values of the greatest u, for functions that end at 1
_PHASES = np.arange(0.3, 30, 0.3)  # the same for waves, which need a row for each four of these
_REFINED, _OFFERED, _POLISHED = 300, 20, 3
_LENGTH_BITS, _UNIT_BITS = 2.0, 3.0  # for a monomial's `lengths`; and for a u whose scale needs a unit
_VALUE_WORK = 2e-8


class _Scan(NamedTuple):
    """One function's best fit along each monomial, with the exponents left free."""

    function: Node
    monomials: Floats  # their exponents
    scales: Floats  # (monomials, 2): those on either side of the best
    bits: Floats  # of description length


class _Fit(NamedTuple):
    bits: float
    function: Node
    u: Floats  # its exponents
    scale: float
    m: Floats
    p: float

    def tree(self) -> Node:
        factor = substitute(self.function, [call("mul", const(self.scale), monomial(self.u))])
        return call("mul" if self.p > 0 else "div", monomial(self.m), power(factor, abs(self.p)))


def propose(context: Context) -> list[Task]:
    """Under relative errors too, since a poor formula may have misled the reading of the noise."""
    data, columns = context.data, context.structure.columns
    rows = np.flatnonzero(data.X[list(columns), :_ROWS].all(axis=0) & (data.y[:_ROWS] != 0))
    if len(columns) < 2 or len(rows) < len(columns) + _SPARE_ROWS:
        return []
    trusted, relative = context.archive.trusted_weights()[rows], balanced_weights(data, knee=0.0)[rows]
    weights = [trusted, relative] if np.std(np.log(trusted / relative)) > _UNLIKE_WEIGHTS else [trusted]
    X, y = data.X[list(columns), :_ROWS][:, rows], data.y[rows]
    return [context.task(search, columns=columns, X=X, y=y, weights=each) for each in weights]


def search(
    data: Data, snapshot: Snapshot, columns: Sequence[int], X: Floats, y: Floats, weights: Floats
) -> Offers:
    judge, collapse = Judge(data, snapshot), Collapse(data.space, columns, X, y, weights)
    for place, tree in enumerate(islice(collapse.formulas(), _OFFERED)):
        judge.offer_all([tree], eager=place < _POLISHED)
    judge.offers.work += collapse.work
    return judge.offers


class Collapse:
    """X has the `columns` alone. Neither it nor y may hold a zero."""

    def __init__(self, space: Space, columns: Sequence[int], X: Floats, y: Floats, weights: Floats) -> None:
        self.space, self.columns, self.X, self.y, self.work = space, list(columns), X, y, 0.0
        self.weights = np.abs(y) * weights / np.hypot.reduce(y * weights)
        self.logs, self.target = self._centred(np.log(np.abs(X))), self._centred(np.log(np.abs(y)))
        self.inverse = np.linalg.pinv(np.nan_to_num(self.logs))
        self.residual = self._without_powers(self.target)  # of a plain power law

    def formulas(self) -> Iterator[Node]:
        """The likeliest first, and each function of the columns once."""
        bending, short = self._monomials()
        functions = filter(self.space.language.can_write, _FUNCTIONS)
        scans = [self._scanned(each, short if _is_wave(each) else bending) for each in functions]
        bits = np.sort(np.concatenate([[math.inf], *(scan.bits for scan in scans)]))
        bar = bits[~np.isnan(bits)][:_REFINED][-1]
        fits, seen = [fit for scan in scans for fit in self._rounded(scan, scan.bits < bar)], set()
        for fit in sorted(fits, key=lambda each: each.bits):
            fitted = values(tree := fit.tree(), self.X, len(self.y))
            if np.isfinite(fitted).all() and (mark := f"{np.sum(fitted / fitted[0]):.8e}") not in seen:
                seen.add(mark)
                yield substitute(scaled_to_fit(tree, fitted, self.y), list(map(var, self.columns)))

    def _monomials(self) -> tuple[Floats, Floats]:
        """The exponents to try for u: in a function that bends once or twice, and in a wave."""
        every = np.vstack([with_dimension(self.space, self.columns)[0], short_vectors(len(self.columns))[0]])
        leading = every[np.arange(len(every)), (every != 0).argmax(axis=1)]
        every = np.unique(every[(leading > 0) & (np.gcd.reduce(every.astype(int), axis=1) == 1)], axis=0)
        along = every @ np.log(np.abs(self.X))
        along = (along - along.mean(axis=1)[:, None]) / along.std(axis=1)[:, None].clip(min=1e-300)
        bends = self._without_powers(self._centred(np.stack([along**2, along**3, np.exp(-(along**2))], 1)))
        explained = np.square(self.residual @ np.linalg.qr(bends.transpose(0, 2, 1))[0]).sum(axis=1)
        bits = self._monomial_bits(every)
        totals = bits + self._error_bits(self.residual @ self.residual - explained)
        bending = every[np.argsort(totals, kind="stable")[:_MONOMIALS]]
        short = np.vstack([bending[:3], every[np.argsort(bits, kind="stable")[:_WAVE_MONOMIALS]]])
        return np.vstack([bending * each for each in _POWERS]), np.vstack([short, -short])

    def _scanned(self, function: Node, monomials: Floats) -> _Scan:
        u = monomial_values(monomials, self.X)
        least, most = np.abs(u).min(axis=1, keepdims=True), np.abs(u).max(axis=1, keepdims=True)
        if _is_wave(function):
            scales = _PHASES[: 4 * len(self.y)] / most
        else:  # from where every u is below 0.1 to where every u is above 8
            greatest = 0.1 * (80 * (most / least).clip(max=300)) ** np.linspace(0, 1, _SCALES)
            scales = np.sort(np.hstack([greatest / most, _BOUNDED / most]))
        lines = self._without_powers(self._lines(function, scales, u))
        explained = np.square(lines @ self.residual) / np.einsum("...i,...i", lines, lines)
        best = np.nan_to_num(explained).argmax(axis=1)[:, None]
        squares = self.residual @ self.residual - np.take_along_axis(explained, best, axis=1)[:, 0]
        around = np.take_along_axis(scales, np.add(best, [-1, 1]).clip(0, scales.shape[1] - 1), axis=1)
        return _Scan(
            function, monomials, around, self._price(function, monomials) + self._error_bits(squares)
        )

    def _rounded(self, scan: _Scan, chosen: Mask) -> Iterator[_Fit]:
        """On finer scales, with the exponents rounded. The scale may shift a step to make up for that."""
        if not len(monomials := scan.monomials[chosen]):
            return
        low, high = scan.scales[chosen].T[:, :, None]
        scales, steps = low * (high / low) ** np.linspace(0, 1, _SCALES), exponent_steps(self.X)
        lines = self._lines(scan.function, scales, monomial_values(monomials, self.X))
        free = self._without_powers(lines)
        p = np.round(2 * (free @ self.residual) / np.square(free).sum(axis=2))[..., None] / 2
        m = np.round((self.target - p * lines) @ self.inverse / steps) * steps
        residuals, slopes = self.target - p * lines - m @ self.logs, p * np.gradient(lines, axis=1)
        shifts = ((residuals * slopes).sum(axis=2) / np.square(slopes).sum(axis=2)).clip(-1, 1)
        bits = self._error_bits(np.square(residuals - np.nan_to_num(shifts[..., None] * slopes)).sum(axis=2))
        bits += _LENGTH_BITS * lengths(np.dstack([m, p]).reshape(bits.size, -1)).reshape(bits.shape)
        bits += self._price(scan.function, monomials)[:, None]
        bits[np.isnan(bits) | (p[..., 0] == 0)] = math.inf
        for i, j in enumerate(bits.argmin(axis=1)):
            if bits[i, j] < math.inf:
                yield _Fit(bits[i, j], scan.function, monomials[i], scales[i, j], m[i, j], p[i, j, 0])

    def _lines(self, function: Node, scales: Floats, u: Floats) -> Floats:
        """log|F(scale·u)|, as (monomials, scales, rows)."""
        points = scales[:, :, None] * u[:, None]
        self.work += _VALUE_WORK * points.size
        logs = np.log(np.abs(values(function, [points.ravel()], points.size)))
        return self._centred(logs.reshape(points.shape))

    def _centred(self, lines: Floats) -> Floats:
        """Weighted, and without what a constant explains."""
        return (lines - (lines @ np.square(self.weights))[..., None]) * self.weights

    def _without_powers(self, lines: Floats) -> Floats:
        """Without what the columns' logarithms explain."""
        flat = lines.reshape(-1, lines.shape[-1])
        return (flat - flat @ self.inverse @ self.logs).reshape(lines.shape)

    def _error_bits(self, squares: Floats) -> Floats:
        return (len(self.y) - len(self.columns)) / 2 * np.log2(np.abs(squares) + 1e-20)

    def _price(self, function: Node, monomials: Floats) -> Floats:
        """A function in a short list costs about half of what the grammar asks."""
        return self.space.prior.structure_bits(function) / 2 + self._monomial_bits(monomials)

    def _monomial_bits(self, monomials: Floats) -> Floats:
        has_unit = np.abs(monomial_keys(self.space, monomials, self.columns)) > KEY_TOLERANCE
        return _LENGTH_BITS * lengths(monomials) + _UNIT_BITS * has_unit * (1 + 2 * self.space.is_closed)


def _is_wave(function: Node) -> bool:
    return function.op in ("sin", "cos")
