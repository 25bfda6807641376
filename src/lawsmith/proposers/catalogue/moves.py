"""The families that are one step from a fitted one."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import permutations

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.catalogue.curves import (
    ANGULAR_CURVES,
    CONSTANT,
    CURVES,
    EXPONENTIAL,
    FALLING_SIGMOIDS,
    LINE,
    POWER,
    PROPORTION,
    SATURATION,
    Curve,
    Kind,
    Use,
)
from lawsmith.catalogue.family import OFFSET_TERM, Family, Part, Role
from lawsmith.catalogue.fitting import Fitted, Fitter, Trial
from lawsmith.catalogue.scaling import scan
from lawsmith.expressions.tree import ONE, Node
from lawsmith.features.linear import best_subsets
from lawsmith.model.space import Space

# Exact exponents, by denominator: how near a fitted one must be for them to be tried, and the largest.
_EXACT_EXPONENTS = {1: (0.5, 6), 2: (0.15, 3), 3: (0.05, 2), 4: (0.03, 1)}
_NEAR_ONE = 0.2  # the same for a height
_LARGEST_SUBSET, _SUBSETS = 4, 2  # columns; and how many subsets of each size are tried

Entry = tuple[Part, Mapping[str, float]]  # a part, and what is known of its constants


class Moves:
    def __init__(self, fitter: Fitter, space: Space) -> None:
        self.fitter, self.space = fitter, space
        self.curves = [curve for curve in (*CURVES, *ANGULAR_CURVES) if space.language.can_write(curve.tree)]

    def parts(self, operand: Node, use: Use = Use.ALONE, role: Role = Role.TERM) -> Iterator[Part]:
        """Every curve of that use which the operand admits."""
        axis = self.fitter.axis(operand)
        is_angle = operand.op == "var" and operand.value in self.space.angles
        for curve in self.curves:
            if use in curve.use and axis.admits(curve) and (is_angle or Use.ANGLE not in curve.use):
                yield Part(curve, operand, role, axis.origin_for(curve))

    def heights(self, part: Part) -> Iterator[Part]:
        """As it is; and for a share with the whole as its height, since a fitted one may pass that."""
        yield part
        for symbol in part.free if self.space.whole else ():
            if _is_height(part.curve, symbol):
                yield part.with_exact(symbol, self.space.whole)

    def singles(self, operand: Node, use: Use = Use.ALONE) -> Iterator[Trial]:
        for part in self.parts(operand, use):
            yield from (trial_of([(each, {})]) for each in self.heights(part))
            if Use.OFFSET in part.curve.use:
                yield trial_of([(OFFSET_TERM, {}), (part, {})])
            if (
                self.space.whole and part.curve in FALLING_SIGMOIDS
            ):  # from a rate of guessing, or of natural death
                yield trial_of([(OFFSET_TERM.with_exact("y0", self.space.whole), {}), (part, {})])

    def scaling_forms(self, operand: Node) -> Iterator[Trial]:
        fitter = self.fitter
        found = scan(fitter.axis(operand).x, fitter.y, fitter.weights, self.space.language.can_write)
        fitter.cells += found.cells
        yield from (trial_of([(Part(curve, operand), {"x_s": scale})]) for curve, scale in found.starts)

    def planes(self, columns: Sequence[Node]) -> Iterator[Trial]:
        """In all the columns, and in the best few."""
        lines = np.array([*(self.fitter.axis(column).x for column in columns), self.fitter.y])
        for chosen in (columns, *_subsets(columns, lines, self.fitter.weights)):
            yield trial_of([(self.line(column), {}) for column in chosen])

    def power_products(self, columns: Sequence[Node], others: Sequence[Node]) -> Iterator[Trial]:
        """In all the columns, and in the best few of those and the other operands."""
        every = [*columns, *others]
        for chosen in (columns, *_subsets(every, self._logs(every), np.ones(len(self.fitter.y)))):
            yield from self._power_product(chosen)

    def _logs(self, columns: Sequence[Node]) -> Floats:
        """Of the columns' sizes and then the target's, less their means."""
        sizes = np.abs([*(self.fitter.axis(column).x for column in columns), self.fitter.y])
        logs = np.log(sizes + 1e-9 * sizes.max(axis=1, keepdims=True) + 1e-300)
        return logs - logs.mean(axis=1, keepdims=True)

    def _power_product(self, columns: Sequence[Node]) -> Iterator[Trial]:
        """With the exponents of a fit in logarithms, and with those rounded to whole numbers."""
        logs = self._logs(columns)
        exponents = np.linalg.lstsq(logs[:-1].T, logs[-1], rcond=None)[0].tolist()
        fitted, whole = list[Entry](), list[Entry]()
        for column, exponent in zip(columns, exponents, strict=True):
            if POWER in self.curves and self.fitter.axis(column).low >= 0:
                power = Part(POWER, column, Role.FACTOR)
                fitted.append((power, {"n": exponent}))
                whole += [(power.with_exact("n", round(exponent)), {})] * bool(round(exponent))
            elif round(exponent):
                fitted.append((Part(PROPORTION, column, Role.FACTOR), {}))
                whole.append(fitted[-1])
        plain: list[Entry] = [(Part(PROPORTION, part.operand, Role.FACTOR), {}) for part, _ in whole]
        is_plain = all(part.fixed.get("n", 1) == 1 for part, _ in whole)
        yield from (trial_of(_with_a_term(each)) for each in (fitted, plain if is_plain else whole) if each)

    def other_terms(self, parent: Fitted, operand: Node) -> Iterator[Trial]:
        """The sum with each curve, or none, as its term in this operand."""
        others: list[Entry] = [(OFFSET_TERM, {})]
        for part, values in _entries(parent):
            if part.operand != operand and part.curve != CONSTANT:
                others.append((part._replace(exact=()) if "a" in part.fixed else part, values))
        if any(part.operand != ONE for part, _ in others):
            yield trial_of(others)
        yield from (trial_of([*others, (part, {})]) for part in self.parts(operand, Use.TERM))

    def other_factors(self, parent: Fitted, operand: Node) -> Iterator[Trial]:
        """The product with each curve, or none, as its factor in this operand."""
        others = [
            (part._replace(role=Role.FACTOR) if Use.FACTOR in part.curve.use else part, values)
            for part, values in _entries(parent)
            if part.operand != operand and (part.curve != CONSTANT or part.role is Role.OFFSET)
        ]
        if rest := _with_a_term(others):
            yield trial_of(rest)
        for part in self.parts(operand, Use.FACTOR, Role.FACTOR):
            yield trial_of(_with_a_term([*others, (part, {})]))
        if rest and not any(part.role is Role.TERM for part, _ in others):
            # A line has two linear constants, so it can multiply other curves only by being their term.
            yield trial_of([(self.line(operand), {}), *others])

    def sums(self, parent: Fitted, operand: Node) -> Iterator[Trial]:
        for part in self.parts(operand, Use.TERM):
            yield trial_of([*_entries(parent), (part, {})])

    def doubled(self, parent: Fitted) -> Iterator[Trial]:
        (part,) = parent.family.curves
        yield trial_of([*_entries(parent), (part, {})])

    def on_backgrounds(self, parent: Fitted) -> Iterator[Trial]:
        """Peaks or waves, on each background in the place of any that they have."""
        signals = [entry for entry in _entries(parent) if Use.SIGNAL in entry[0].curve.use]
        for part in self.parts(signals[0][0].operand, Use.BACKGROUND) if signals else ():
            yield trial_of([*signals, (part, {})])

    def exchanges(self, parent: Fitted) -> Iterator[Trial]:
        """The sum with one curve in the place of another."""
        entries = _entries(parent)
        for index, (old, _) in enumerate(entries):
            for new in self.parts(old.operand, Use.TERM) if old.curve != CONSTANT else ():
                yield trial_of([*entries[:index], *entries[index + 1 :], (new, {})])

    def relatives(self, parent: Fitted) -> Iterator[Trial]:
        """With an offset, without a part, or with a constant made exact."""
        entries, family = _entries(parent), parent.family
        if len(family.curves) > 1 and not any(part.curve == CONSTANT for part in family.parts):
            if any(part.role is Role.FACTOR for part in family.parts):
                yield trial_of([(OFFSET_TERM._replace(role=Role.OFFSET), {}), *entries])
            if not any(part.has_constant_term for part in family.parts):
                yield trial_of([(OFFSET_TERM, {}), *entries])
        snapped = list(entries)
        for index, (part, values) in enumerate(entries):
            before, after = entries[:index], entries[index + 1 :]
            if len(family.curves) > 1 and (rest := _with_a_term([*before, *after])):
                yield trial_of(rest)
            exact = list(self._exact_values(part, values, family))
            for symbol, value in exact:
                yield trial_of([*before, (part.with_exact(symbol, value), values), *after])
            if exponents := [pair for pair in exact if pair[0] == "n"]:
                nearest = min(exponents[:2], key=lambda pair: abs(pair[1] - values["n"]))
                snapped[index] = (part.with_exact(*nearest), values)
        yield trial_of(snapped)

    def line(self, operand: Node) -> Part:
        return Part(LINE, operand, origin=self.fitter.axis(operand).origin_for(LINE))

    def _exact_values(
        self, part: Part, values: Mapping[str, float], family: Family
    ) -> Iterator[tuple[str, float]]:
        # A share of a whole, or a probability, has a height of 1 in any units.
        is_share = (len(family.parts) == 1 or part == family.outer) and self.fitter.y.max() < 1 + _NEAR_ONE
        for symbol in part.free:
            value = values[symbol]
            if part.curve.kinds[symbol] in (Kind.EXPONENT, Kind.SHAPE):
                for parts, (near, largest) in _EXACT_EXPONENTS.items():
                    exact = round(value * parts) / parts
                    if 0 < abs(exact) <= largest and abs(exact - value) < near:
                        yield symbol, exact
                    if symbol == "h":  # it counts binding sites
                        break
            elif symbol == "a" and len(family.curves) > 1 and not part.origin and part.curve == LINE:
                yield symbol, 0.0
            elif is_share and _is_height(part.curve, symbol) and abs(value - 1) < _NEAR_ONE:
                yield symbol, 1.0


def _subsets(columns: Sequence[Node], lines: Floats, weights: Floats) -> Iterator[Sequence[Node]]:
    """The best few of each size, for a linear fit. `lines` are the columns' values, then the target's.

    On few rows, or among collinear columns, dropping one column at a time may drop the wrong one first.
    """
    design = np.vstack([weights, lines[:-1] * weights])
    for size in range(2, min(_LARGEST_SUBSET + 1, len(columns))):
        for subset in best_subsets(design, lines[-1] * weights, size, _SUBSETS):
            yield [columns[place] for place in subset]


def is_usual(family: Family) -> bool:
    """Whether its sums in one column are such as people use. Any other would only be a flexible imitation.

    They are: several of one curve; peaks or waves on a background; and a curve that levels off, with a drift.
    Under an outer curve stand only plain ones, or a trend and its season.
    """
    if family.outer:
        others = [part for part in family.curves if Use.INNER not in part.curve.use]
        is_season = len(family.operands) == len(others) == 1 and Use.WAVE in others[0].curve.use
        is_line = [part.curve for part in family.curves] == [LINE]
        is_exponential = is_line and family.outer.curve == EXPONENTIAL
        if (others and not is_season) or is_exponential:  # which has a name of its own
            return False
    for operand in family.operands:
        counts = Counter(part.curve for part in family.curves if part.operand == operand)
        if len(counts) == 1:
            ((curve, count),) = counts.items()
            usual = count == 1 or Use.TWICE in curve.use
        else:
            usual = len(counts) == 2 and any(
                counts[under] == 1 and _may_stand_on(over, under) for over, under in permutations(counts)
            )
        if not usual:
            return False
    return True


def _may_stand_on(curve: Curve, background: Curve) -> bool:
    if Use.SIGNAL in curve.use:
        return Use.BACKGROUND in background.use
    return background == LINE and not {Kind.RATE, Kind.SCALE, Kind.WIDTH}.isdisjoint(curve.kinds.values())


def _is_height(curve: Curve, symbol: str) -> bool:
    return symbol in curve.linear and curve.meaning(symbol) in ("height", "plateau", "maximum", "amplitude")


def _entries(fitted: Fitted) -> list[Entry]:
    return list(zip(fitted.family.parts, fitted.values, strict=True))


def _with_a_term(entries: list[Entry]) -> list[Entry]:
    """Where only factors are left, the first takes the amplitude."""
    if any(part.role is Role.TERM and part.curve != CONSTANT for part, _ in entries):
        return entries
    factors = sorted((entry for entry in entries if entry[0].role is Role.FACTOR), key=_order)
    offset = [entry for entry in entries if entry[0].role is Role.OFFSET]
    if len(factors) == 1:
        offset = [(OFFSET_TERM, {})] * len(offset)
    if not factors:
        return []
    outer = [entry for entry in entries if entry[0].role is Role.OUTER]
    return [*offset, (factors[0][0]._replace(role=Role.TERM), factors[0][1]), *factors[1:], *outer]


def trial_of(entries: Iterable[Entry]) -> Trial:
    """With its parts in one order, and one constant term at most, so that a family has one writing."""
    ordered = sorted(entries, key=_order)
    roles = {part.role for part, _ in ordered}
    has_height = ordered[-1][0].curve in (EXPONENTIAL, SATURATION)  # which does a constant term's work
    if has_height:
        ordered = [entry for entry in ordered if entry[0].curve != CONSTANT]
    elif any(part.has_constant_term for part, _ in ordered if part.curve != CONSTANT):
        ordered = [entry for entry in ordered if entry[0] != OFFSET_TERM]
    parts: list[Part] = []
    for part, _ in ordered:
        is_taken = (has_height and Role.FACTOR not in roles) or any(each.has_constant_term for each in parts)
        parts.append(part.with_exact("a", 0.0) if part.has_constant_term and is_taken else part)
    return Trial(Family(tuple(parts)), tuple(values for _, values in ordered))


def _order(entry: Entry) -> tuple[object, ...]:
    curve, operand, role, *_ = entry[0]
    return (
        role,
        curve != CONSTANT,
        "a" not in curve.symbols,
        bool(operand.args),
        operand,
        curve.bits,
        curve.name,
    )
