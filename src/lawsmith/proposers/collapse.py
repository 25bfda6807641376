"""Data collapse: y = m·F(u)ᵖ, where m and u are monomials and F is an elementary function.

Buckingham's theorem gives this form to any law in two dimensionless groups. In logarithms m and p are a
linear fit, so only u, F and the scale of u are searched. A search that adds one part at a time often misses
such a law under noise, since no part of it fits alone.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats, Ints
from lawsmith.contexts.formula import Context
from lawsmith.dimensions.vector import KEY_TOLERANCE
from lawsmith.engine.task import Task
from lawsmith.expressions.parse import parse
from lawsmith.expressions.tree import Node, call, const, monomial, postorder, power, substitute, var
from lawsmith.expressions.values import values
from lawsmith.features.logarithms import exponent_steps, log_sizes, scaled_to_fit
from lawsmith.model.data import Data, balanced_weights
from lawsmith.model.judge import Judge, Offers, Snapshot
from lawsmith.model.monomials import lengths, monomial_keys, monomial_values, short_vectors, with_dimension

# Each elementary function; and what is left of it without the first one or two terms of its series.
_FUNCTIONS = [
    parse(text, "u")
    for texts in (
        ("1 + u", "1 - u", "1 + u**2", "1 - u**2", "1 + u**3", "1 - u**3"),
        ("exp(u) - 1", "1 - exp(-u)", "1 + exp(u)", "1 + exp(-u)", "u - 1 + exp(-u)"),
        ("log(u)", "log(1 + u)", "log(1 - u)", "u - log(1 + u)"),
        ("sqrt(1 + u) - 1", "1 + sqrt(1 + u)", "1 - 1/sqrt(1 + u)"),
        ("1 - sqrt(1 - u)", "1 + sqrt(1 - u)", "1/sqrt(1 - u) - 1"),
        ("sin(u)", "cos(u)", "tan(u)", "asin(u)", "atan(u)"),
        ("sinh(u)", "cosh(u)", "tanh(u)", "u - tanh(u)"),
    )
    for text in texts
]
_POWERS = np.array([1, -1, 2, -2, 0.5, -0.5])  # of a monomial, each of which may be u
_ROWS, _SPARE_ROWS = 96, 5  # that are used; and the fewest beyond the exponents
_MONOMIALS, _WAVE_MONOMIALS = 10, 24  # those along which the rows bend most; and the shortest, for waves
_SCALES, _FINER_SCALES = 12, 13  # at first; and between two of those, for the best
_BOUNDED = 1 - np.geomspace(0.5, 0.005, 4)  # the greatest u, for functions that end at 1
_PHASE_STEP = 0.3
_REFINED, _OFFERED, _POLISHED = 300, 20, 3
_LENGTH_BITS, _UNIT_BITS = 2.0, 3.0  # for a monomial's `lengths`; and for a u whose scale needs a unit
_VALUE_WORK = 2e-8


class _Trials(NamedTuple):
    """Each is a function of a monomial, and a range in which to seek the monomial's scale."""

    functions: Ints
    arguments: Floats  # (trials, columns): the exponents of u
    scales: Floats  # (trials, 2)
    bits: Floats  # of description length


def propose(context: Context) -> list[Task]:
    data, columns = context.data, context.structure.columns
    if len(columns) < 2 or data.count < len(columns) + _SPARE_ROWS:
        return []
    weights = [context.archive.trusted_weights()[:_ROWS], balanced_weights(data, 0.0)[:_ROWS]]
    differ = np.std(np.log(weights[0] / weights[1])) > 0.5
    return [context.task(search, columns=columns, weights=each) for each in weights[: 1 + differ]]


def search(data: Data, snapshot: Snapshot, columns: Sequence[int], weights: Floats) -> Offers:
    judge, collapse = Judge(data, snapshot), _Collapse(data, columns, weights)
    for place, tree in enumerate(collapse.formulas()):
        judge.offer_all([tree], eager=place < _POLISHED)
    judge.offers.work += collapse.work
    return judge.offers


class _Collapse:
    def __init__(self, data: Data, columns: Sequence[int], weights: Floats) -> None:
        self.space, self.columns, self.work = data.space, list(columns), 0.0
        self.X, self.y = data.X[self.columns, :_ROWS], data.y[:_ROWS]
        logs, defined = log_sizes(np.vstack([self.X, self.y]))
        weights = defined * np.abs(self.y) * weights
        self.X, self.y, self.weights = self.X[:, defined], self.y[defined], weights[defined]
        self.weights /= np.linalg.norm(self.weights)
        self.logs = self._centred(logs[:-1, defined])
        self.target = self._centred(logs[-1, defined])
        self.inverse = np.linalg.pinv(self.logs)
        self.left = self._without_powers(self.target)

    def formulas(self) -> Iterator[Node]:
        """The likeliest first."""
        if len(self.y) < len(self.columns) + _SPARE_ROWS:
            return
        smooth, short = self._monomials()
        parts = [
            self._scanned(number, short if _is_wave(function) else smooth)
            for number, function in enumerate(_FUNCTIONS)
            if self.space.language.can_write(function)
        ]
        if not parts:
            return
        trials = _Trials(*map(np.concatenate, zip(*parts, strict=True)))
        best = np.argsort(trials.bits, kind="stable")[:_REFINED]
        yield from self._refined(_Trials(*(field[best] for field in trials)))

    def _monomials(self) -> tuple[Floats, Floats]:
        """Candidates for u: for a function that bends once or twice, and for a wave."""
        every = np.vstack([with_dimension(self.space, self.columns)[0], short_vectors(len(self.columns))[0]])
        first = every[np.arange(len(every)), (every != 0).argmax(axis=1)]
        every = np.unique(every[(first > 0) & (np.gcd.reduce(every.astype(int), axis=1) == 1)], axis=0)
        along = every @ np.log(np.abs(self.X))
        along = (along - along.mean(axis=1, keepdims=True)) / along.std(axis=1, keepdims=True).clip(min=1e-300)
        bends = np.stack([along**2, along**3, np.exp(-(along**2))], axis=1)
        bases = np.linalg.qr(self._without_powers(self._centred(bends)).transpose(0, 2, 1))[0]
        squares = self.left @ self.left - np.square(self.left @ bases).sum(axis=1)
        bits = self._monomial_bits(every)
        smooth = every[np.argsort(bits + self._bits(squares), kind="stable")[:_MONOMIALS]]
        short = np.vstack([smooth[:3], every[np.argsort(bits, kind="stable")[:_WAVE_MONOMIALS]]])
        return np.vstack([smooth * each for each in _POWERS]), np.vstack([short, -short])

    def _scanned(self, number: int, arguments: Floats) -> _Trials:
        """At the best of a few scales, with the exponents left free."""
        function, u = _FUNCTIONS[number], monomial_values(arguments, self.X)
        least, most = np.abs(u).min(axis=1, keepdims=True), np.abs(u).max(axis=1, keepdims=True)
        if _is_wave(function):
            scales = np.arange(1, min(len(self.y), 40) / _PHASE_STEP / 1.5) * _PHASE_STEP / most
        else:
            spread = 0.1 / most * (80 * (most / least).clip(max=300)) ** np.linspace(0, 1, _SCALES)
            scales = np.sort(np.hstack([spread, _BOUNDED / most]))
        lines = self._without_powers(self._lines(function, scales, u))
        explained = np.square(lines @ self.left) / np.einsum("...i,...i", lines, lines)
        best = np.nan_to_num(explained).argmax(axis=1)[:, None]
        squares = self.left @ self.left - np.take_along_axis(explained, best, axis=1)[:, 0]
        around = np.take_along_axis(scales, (best + [-1, 1]).clip(0, scales.shape[1] - 1), axis=1)
        bits = self._function_bits(function) + self._monomial_bits(arguments) + self._bits(squares)
        return _Trials(np.full(len(u), number), arguments, around, bits)

    def _refined(self, trials: _Trials) -> Iterator[Node]:
        """With the exponents rounded. The scale makes up for that, as far as the next that is tried."""
        found = []
        for number in np.unique(trials.functions).tolist():
            function, chosen = _FUNCTIONS[number], trials.functions == number
            arguments, scales = trials.arguments[chosen], np.geomspace(*trials.scales[chosen].T, _FINER_SCALES).T
            lines = self._lines(function, scales, monomial_values(arguments, self.X))
            free = self._without_powers(lines)
            p = np.round(2 * (free @ self.left) / np.square(free).sum(axis=2))[..., None] / 2
            steps = exponent_steps(self.X)
            m = np.round((self.target - p * lines) @ self.inverse / steps) * steps
            residuals, slopes = self.target - p * lines - m @ self.logs, p * np.gradient(lines, axis=1)
            shifts = ((residuals * slopes).sum(axis=2) / np.square(slopes).sum(axis=2)).clip(-1, 1)
            squares = np.square(residuals - np.nan_to_num(shifts[..., None] * slopes)).sum(axis=2)
            exponents = np.concatenate([m, p], axis=2).reshape(-1, len(steps) + 1)
            bits = self._bits(squares) + _LENGTH_BITS * lengths(exponents).reshape(squares.shape)
            bits += (self._function_bits(function) + self._monomial_bits(arguments))[:, None]
            bits[np.isnan(bits) | (p[..., 0] == 0)] = math.inf
            found += [
                (bits[i, j], function, arguments[i], scales[i, j], p[i, j, 0], m[i, j])
                for i, j in enumerate(bits.argmin(axis=1))
                if bits[i, j] < math.inf
            ]
        found.sort(key=lambda each: each[0])
        seen = set()
        for _, function, u, scale, p, m in found:
            factor = substitute(function, [call("mul", const(scale), monomial(u))])
            tree = call("mul" if p > 0 else "div", monomial(m), power(factor, abs(p)))
            fitted = values(tree, self.X, len(self.y))
            if np.isfinite(fitted).all() and (mark := round(np.abs(fitted[0] / fitted[1:4]).sum(), 9)) not in seen:
                seen.add(mark)
                yield substitute(scaled_to_fit(tree, fitted, self.y), list(map(var, self.columns)))
                if len(seen) == _OFFERED:
                    return

    def _lines(self, function: Node, scales: Floats, u: Floats) -> Floats:
        """log|F(scale·u)|, as (monomials, scales, rows)."""
        points = scales[:, :, None] * u[:, None]
        self.work += _VALUE_WORK * points.size
        return self._centred(np.log(np.abs(values(function, [points.ravel()], points.size))).reshape(points.shape))

    def _centred(self, lines: Floats) -> Floats:
        """Weighted, and without what a constant explains."""
        return (lines - (lines @ np.square(self.weights))[..., None]) * self.weights

    def _without_powers(self, lines: Floats) -> Floats:
        flat = lines.reshape(-1, lines.shape[-1])
        return (flat - flat @ self.inverse @ self.logs).reshape(lines.shape)

    def _bits(self, squares: Floats) -> Floats:
        return (len(self.y) - len(self.columns)) / 2 * np.log2(np.abs(squares) + 1e-20)

    def _function_bits(self, function: Node) -> float:
        return self.space.prior.structure_bits(function) / 2

    def _monomial_bits(self, exponents: Floats) -> Floats:
        has_unit = np.abs(monomial_keys(self.space, exponents, self.columns)) > KEY_TOLERANCE
        return _LENGTH_BITS * lengths(exponents) + _UNIT_BITS * has_unit * (1 + 2 * self.space.is_closed)


def _is_wave(function: Node) -> bool:
    return any(node.op in ("sin", "cos") for node in postorder(function))
