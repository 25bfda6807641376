"""What formulas and laws have in common: a tree over named columns, its constants and a verdict."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any

from lawsmith.arrays import Floats
from lawsmith.errors import LawsmithError
from lawsmith.expressions.code import Function, source
from lawsmith.expressions.latex import Latex
from lawsmith.expressions.numbers import is_short
from lawsmith.expressions.text import Text, all_digits
from lawsmith.expressions.tree import Node, num, size, substitute, var, variables, with_constants
from lawsmith.tables.containers import Source, dimensions_of, names_in
from lawsmith.tables.later import fitted_columns
from lawsmith.tables.measure import Reading
from lawsmith.tables.names import header_units, split_header

EXACT, WITHIN_NOISE, APPROXIMATE = "exact", "within noise", "approximate"
_EVERY_DIGIT = 17  # of a float
_CONVERSION_DIGITS, _EXACT_CONVERSION_DIGITS = 8, 12  # of π/180 and the like: more than the data can test
_ARITHMETIC = 1e-13  # a relative error so small is not worth stating


@dataclass(frozen=True)
class Constant:
    """A number in a formula. An exact one has no error."""

    value: float
    error: float = 0.0  # one standard error
    unit: str = ""
    digits: int = _EVERY_DIGIT  # that the formula's text gives it
    name: str = ""
    match: str = ""  # a constant of nature that it agrees with, such as "G"
    meaning: str = ""  # such as "midpoint"
    determined: bool = True  # if not, the rows leave it free, and its value and error mean little
    is_log_normal: bool = False  # a loose prefactor: error/value is the standard error of its logarithm

    def __str__(self) -> str:
        if not self.determined:
            used = f"{short_number(self.value, 3)} {self.unit}".strip()
            return f"{self.name} is not determined by these rows (the formula uses {used})"
        parts = [self.name and f"{self.name} =", with_error(self.value, self.error, self.digits), self.unit]
        if self.is_log_normal:
            factor = short_number(math.exp(self.error / abs(self.value)), 2)
            parts[1:] = [short_number(self.value, 2), self.unit, f"×/÷ {factor}"]
        return " ".join(filter(None, [*parts, self.match and f"≈ {self.match}"]))


@dataclass(frozen=True, repr=False)
class Equation:
    """The tree applies to the columns as the user gave them; unit conversions are written into it."""

    tree: Node
    names: tuple[str, ...]  # of the tree's variables: columns, then known constants
    loss: float = math.nan
    verdict: str = APPROXIMATE
    constants: tuple[Constant, ...] = ()  # the fitted ones in the tree's order, then the exact ones
    known: Mapping[str, float] = field(default_factory=dict)
    references: tuple[str, ...] = ()  # such as "P is taken in d", for a quantity under a logarithm
    units: Mapping[str, str] = field(default_factory=dict, kw_only=True)  # of the columns, as given
    name: str | None = field(default=None, kw_only=True)  # of its family, such as "Michaelis–Menten"
    readings: Mapping[str, Reading] = field(default_factory=dict, kw_only=True)  # such as a date's origin

    @property
    def size(self) -> int:
        return size(self.tree)

    @property
    def form(self) -> str:
        """With names in the place of the fitted constants, as in `Vmax*S/(Km + S)`."""
        return Text(self.shown(*self.symbols), self.digits)(self.named_tree)

    @property
    def symbols(self) -> tuple[str, ...]:
        """The variables of `named_tree`: the columns, then the constants."""
        return (
            *self.names,
            *(constant.name or f"c{place}" for place, constant in enumerate(self.constants, 1)),
        )

    @property
    def named_tree(self) -> Node:
        return with_constants(self.tree, map(var, count(len(self.names))))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """Those that it needs."""
        return tuple(self.names[i] for i in variables(self.numeric_tree))

    @cached_property
    def numeric_tree(self) -> Node:
        """With known constants as numbers."""
        return substitute(
            self.tree, [num(self.known[n]) if n in self.known else var(i) for i, n in enumerate(self.names)]
        )

    @property
    def remarks(self) -> tuple[str, ...]:
        """What a reader needs beside the formula and its columns' units."""
        origins = {name: reading.origin for name, reading in self.readings.items() if reading.origin}
        shown = (getattr(self, "target", ""), *self.columns)
        return (
            *(f"{name} is the time since {origins[name]}" for name in shown if name in origins),
            *self.references,
        )

    def for_group(self, label: Any) -> Any:
        """With the constants of the run that has this label. Here all runs have the same."""
        return self

    def shown(self, *names: str) -> list[str]:
        """As a reader sees them: `v (km/h)` is `v`, unless something else is called so."""
        every = (*self.symbols, getattr(self, "target", ""))
        short = {name: split_header(name).without_unit for name in header_units(every) if name in self.units}
        uses = Counter(short.get(name, name) for name in {*every})
        return [short[name] if name in short and uses[short[name]] == 1 else name for name in names]

    def digits(self, leaf: Node) -> str:
        """Spell a number with the digits that its error supports."""
        if leaf.op == "const":
            digits = next(
                (constant.digits for constant in self.constants if abs(constant.value) == leaf.value),
                _EVERY_DIGIT,
            )
        elif is_short(leaf.value):
            digits = _EVERY_DIGIT
        else:  # an exact number with endless digits is a product of conversions
            digits = _EXACT_CONVERSION_DIGITS if self.verdict == EXACT else _CONVERSION_DIGITS
        return short_number(leaf.value, digits) if digits < _EVERY_DIGIT else all_digits(leaf)

    def text(self, all_digits: bool = False) -> str:
        return (Text(self.names) if all_digits else Text(self.shown(*self.names), self.digits))(self.tree)

    def statement(self, printer: Text | None = None, tree: Node | None = None) -> str:
        """The whole equation: `y = …` for a formula, and `… = 0` for a law."""
        printer = printer or Text(self.shown(*self.names), self.digits)
        target, body = getattr(self, "target", None), printer(tree or self.tree)
        return f"{body} = 0" if target is None else f"{printer.name(*self.shown(target))} = {body}"

    def statement_lines(self) -> list[str]:
        """The same, with a line for each case."""
        printer, target = Text(self.shown(*self.names), self.digits), getattr(self, "target", None)
        if self.tree.op != "where" or target is None:
            return [self.statement()]
        rows, head = printer.rows(self.tree), f"{printer.name(*self.shown(target))} = "
        width = max(len(value) for value, _ in rows)
        cases = (f"{value:<{width}}   {f'if {test}' if test else 'otherwise'}" for value, test in rows)
        return [(" " * len(head) if place else head) + case for place, case in enumerate(cases)]

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}>"

    def to_sympy(self) -> Any:
        from lawsmith.expressions.symbolic import to_sympy

        return to_sympy(self.numeric_tree, self.names)

    def to_latex(self) -> str:
        return Latex(self.shown(*self.names), self.digits)(self.tree)

    def latex_statement(self) -> str:
        """`to_latex` gives one side; this is the whole equation."""
        return self.statement(Latex(self.shown(*self.names, getattr(self, "target", "")), self.digits))

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.latex_statement()}$"

    def to_code(self, language: str = "python") -> str:
        """A function of `columns`: `python`, `c`, `matlab`, `fortran`, `r`, `excel` or `sympy`."""
        return source([self.as_function()], language)

    def as_function(self, suffix: str = "") -> Function:
        """For export, under the name `formula` or `law`."""
        name = type(self).__name__.lower() + suffix
        target = getattr(self, "target", "")
        return Function(name, self.numeric_tree, self.names, target, self.units, self.remarks)

    def read(self, X: Any, without: str | None = None) -> tuple[dict[int, Floats], int]:
        """The columns that it needs, uncopied, and the number of rows. Names are matched if X has any.

        A column that states another unit than the one it was fitted in is converted.
        """
        wanted = {i: self.names[i] for i in variables(self.numeric_tree) if self.names[i] != without}
        source = Source(self._named(X))
        columns = fitted_columns(source, list(wanted.values()), self.units, self.readings)
        return {i: columns[name].values for i, name in wanted.items()}, len(source.rows)

    def _named(self, X: Any) -> Any:
        if names_in(X) is not None:
            return X
        names = self.names[: len(self.names) - len(self.known)]
        if dimensions_of(X) == 1:  # one row, or one column
            if hasattr(X, "keys") and {*names} & {*X.keys()}:
                return dict(X)
            if len(names) == 1:
                return {names[0]: X}
            X = [list(X)]
        source = Source(X)
        if len(source.names) != len(names):
            raise LawsmithError(f"expected rows of {len(names)} columns, not of {len(source.names)}")
        return dict(zip(names, map(source.cells, source.names), strict=True))


def short_number(value: float, digits: int) -> str:
    """As `g` formats it, but with 1500 for 1.5e+03, and 2e8 for 2e+08."""
    rounded = float(f"{value:.{digits}g}")
    mantissa, _, exponent = f"{rounded:.{max(digits, 5)}g}".partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else mantissa


def with_error(value: float, error: float, digits: int = _EVERY_DIGIT) -> str:
    """The error to two digits, and the value to the same place."""
    if not (value and _ARITHMETIC * abs(value) < error < math.inf):
        return short_number(value, min(digits, 15))
    if error > 10 * abs(value):
        return f"{short_number(value, 2)} ± {short_number(error, 2)}"
    place = math.floor(math.log10(error)) - 1  # of the last digit
    decade = math.floor(math.log10(max(abs(value), error)))
    if (-4 < decade < 5 and place <= 0) or (0 < decade < 10 and place < 0):  # it reads well with no exponent
        decade = 0
    pair = " ± ".join(f"{number / 10.0**decade:.{max(decade - place, 0)}f}" for number in (value, error))
    return f"({pair})e{decade}" if decade else pair
