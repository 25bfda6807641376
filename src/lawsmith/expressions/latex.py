"""Formulas as LaTeX mathematics, in commands that plain LaTeX, MathJax and KaTeX all know."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from lawsmith.expressions.text import ATOM, POWER, PRODUCT, Piece, Text, all_digits
from lawsmith.expressions.tree import Node

_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩħ",
        """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon
        phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega hbar""".split(),  # noqa: SIM905
        strict=True,
    )
)
_LETTERS = {name: letter for letter, name in _GREEK.items() if name != "pi"}
_ESCAPES = (
    {letter: rf"{{\{name}}}" for letter, name in _GREEK.items()}
    | {sign: "\\" + sign for sign in "{}_%$#& "}
    | {sign: f"{{{sign}}}" for sign in "<>=+*:,;[]'!"}
    | {sign: f"{{}}_{{{digit}}}" for digit, sign in enumerate("₀₁₂₃₄₅₆₇₈₉")}
    | {sign: f"{{}}^{{{digit}}}" for digit, sign in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}
    | {"\\": r"{\backslash}", "^": r"{\wedge}", "~": r"{\sim}", "-": r"\textrm{-}", "°": r"{}^{\circ}"}
    | {
        "\N{MICRO SIGN}": r"{\mu}",
        "\N{OHM SIGN}": r"{\Omega}",
        "·": r"{\cdot}",
        "∞": r"{\infty}",
        "⁻": "{}^{-}",
    }
)
_SYMBOL = re.compile(r"([^\W\d_]+)(?:_([^\W_]+)|(\d+))?")
_FUNCTIONS = {name: name for name in ("exp", "sin", "cos", "tan", "sinh", "cosh", "tanh", "min", "max")}
_FUNCTIONS |= {"log": "ln", "asin": "arcsin", "acos": "arccos", "atan": "arctan"}


def _upright(text: str) -> str:
    """Any text, for mathematics mode. No character of it can act as a command."""
    return rf"\mathrm{{{''.join(map(_escaped, text))}}}"


def _escaped(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if not character.isprintable():
        return r"\ "
    return character if character.isascii() else rf"\textrm{{{character}}}"


class Latex(Text):
    def __init__(self, names: Sequence[str], digits: Callable[[Node], str] = all_digits) -> None:
        """Any of `names` that would look alike, as m1 and m_1 would, are spelt out instead."""
        super().__init__(names, digits)
        self._uses = Counter(map(_symbol, set(names)))

    def name(self, name: str) -> str:
        return _upright(name) if self._uses[_symbol(name)] > 1 else _symbol(name)

    def number(self, digits: str) -> Piece:
        mantissa, _, exponent = digits.partition("e")
        if not exponent:
            return digits, ATOM
        decades = f"10^{{{int(exponent)}}}"
        return decades if mantissa == "1" else rf"{mantissa} \times {decades}", POWER

    def pi(self) -> Piece:
        return r"\arccos(-1)" if "π" in self.names else r"\pi", ATOM

    def bound(self, piece: Piece, tightness: int) -> str:
        return piece[0] if piece[1] >= tightness else _bracketed(piece[0])

    def power(self, base: Piece, exponent: Piece) -> Piece:
        flat = re.sub(r"^(-?)\\frac\{(\d+)\}\{(\d+)\}$", r"\1\2/\3", exponent[0])  # 3/2 on one line
        return f"{self.bound(base, ATOM)}^{{{flat}}}", POWER

    def function(self, name: str, args: list[Piece]) -> Piece:
        inside = ", ".join(text for text, _ in args)
        if name == "sqrt":
            return rf"\sqrt{{{inside}}}", POWER
        if name == "abs":
            return rf"\left|{inside}\right|", ATOM
        head = "\\" + _FUNCTIONS[name] if name in _FUNCTIONS else _upright(name)
        return head + _bracketed(inside), POWER  # sin(x)² would be ambiguous

    def fraction(self, above: list[Piece], below: list[Piece]) -> Piece:
        if below:
            return rf"\frac{{{self._row(above)}}}{{{self._row(below)}}}", PRODUCT
        return above[0] if len(above) == 1 else (self._row(above), PRODUCT)

    def _row(self, factors: list[Piece]) -> str:
        if len(factors) == 1:
            return factors[0][0]
        first, *rest = (self.bound(factor, POWER) for factor in factors)
        return first + "".join((r" \cdot " if text[0].isdigit() else r" \, ") + text for text in rest)


def _bracketed(text: str) -> str:
    return rf"\left({text}\right)" if re.search(r"\\frac|\\sqrt|\\left", text) else f"({text})"


def _symbol(name: str) -> str:
    """`theta1` as θ₁ and `M_star` with a subscript; any other name as it is written."""
    if not name.isidentifier():  # or a column called a+b would read as a sum
        return _upright(f"[{name}]")
    if not (match := _SYMBOL.fullmatch(name)):
        return _upright(name)
    stem, index = match[1], match[2] or match[3]
    return _word(stem) + (f"_{{{_word(index)}}}" if index else "")


def _word(word: str) -> str:
    word = _LETTERS.get(word, word)
    if word in _GREEK:
        return "\\" + _GREEK[word]
    return word if word.isascii() and (len(word) == 1 or word.isdigit()) else _upright(word)
