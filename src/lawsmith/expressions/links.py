"""Links, as in a generalised linear model: functions of the target under which a law may be a plain sum."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.expressions.parse import parse
from lawsmith.expressions.tree import Node


class Link(NamedTuple):
    """The target, or its ratio u to a factor, is seen as `forward(u)`, and got back from s by `inverse`."""

    forward: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    inverse: Node
    power: float | None  # of u's dimension; None if u must have none
    largest: float = np.inf  # |u|


LINKS = {
    "identity": Link(lambda u: u, np.ones_like, parse("s", "s"), 1),
    "reciprocal": Link(lambda u: 1 / u, lambda u: -(u**-2), parse("1/s", "s"), -1),
    "square": Link(np.square, lambda u: 2 * u, parse("sqrt(s)", "s"), 2),
    "inverse square": Link(lambda u: u**-2, lambda u: -2 * u**-3, parse("1/sqrt(s)", "s"), -2),
    "root": Link(lambda u: np.sqrt(np.abs(u)), lambda u: 0.5 / np.sqrt(np.abs(u)), parse("s**2", "s"), 0.5),
    "inverse root": Link(
        lambda u: np.abs(u) ** -0.5, lambda u: -(np.abs(u) ** -1.5) / 2, parse("1/s**2", "s"), -0.5
    ),
    "sine": Link(np.sin, np.cos, parse("asin(s)", "s"), None, 1.7),
    "exponential": Link(np.exp, np.exp, parse("log(s)", "s"), None, 300),
    "logarithm": Link(np.log, np.reciprocal, parse("exp(s)", "s"), None),
    "cosh": Link(np.cosh, np.sinh, parse("log(s + sqrt(s**2 - 1))", "s"), None, 30),
    "sinh": Link(np.sinh, np.cosh, parse("log(s + sqrt(s**2 + 1))", "s"), None, 30),
    # For fractions: what is left to go, and the odds against.
    "saturation": Link(lambda u: -np.log1p(-u), lambda u: 1 / (1 - u), parse("1 - exp(-s)", "s"), None, 1.3),
    "odds": Link(lambda u: 1 / u - 1, lambda u: -(u**-2), parse("1/(1 + s)", "s"), None, 1.3),
    "logit": Link(
        lambda u: np.log(1 / u - 1), lambda u: 1 / (u * (u - 1)), parse("1/(1 + exp(s))", "s"), None, 1.0
    ),
}
