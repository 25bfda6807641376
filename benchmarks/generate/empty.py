"""A table that holds no law, though it may look as if it did."""

import random
from typing import Any

from benchmarks.generate.world import World
from benchmarks.problems import Problem

KINDS = ("independent", "heavy-tailed", "narrow", "correlated", "integer")
NORMAL: list[Any] = ["normal", 0, 1]
HEAVY_TAILS: list[tuple[list[Any], str]] = [
    ([-1.56, 1.56], "{scale}*tan({x})"),  # Cauchy
    (["normal", 0, 2], "{scale}*exp({x})"),  # log-normal
    ([0.001, 1], "{scale}/{x}"),  # Pareto
]


def empty_problem(name: str, kind: str, rng: random.Random) -> Problem:
    world = World(rng)
    draw: dict[str, list[Any]] = {"common": NORMAL} if kind == "correlated" else {}
    columns = {}
    for _ in range(rng.choice((2, 3, 3, 4, 5, 6, 8, 12))):
        column = world.new(world.any_powers()).name
        scale = world.draw[column][1]
        draw[column], shape = _shape(kind, world.draw[column], rng)
        columns[column] = shape.format(x=column, scale=scale)
    rows = round(20 * 250 ** rng.random())
    return {"name": name, "draw": draw, "columns": columns, "units": world.units, "laws": [], "rows": rows}


def _shape(kind: str, plain: list[Any], rng: random.Random) -> tuple[list[Any], str]:
    """How to draw x, and the column as a formula of it."""
    match kind:
        case "heavy-tailed":
            return rng.choice(HEAVY_TAILS)
        case "narrow":
            return [-1, 1], f"{{scale}}*(1 + {10 ** rng.uniform(-5, -1.5):.2g}*{{x}})"
        case "correlated":
            share = rng.uniform(0.4, 0.8)  # of the variance; much more would be a noisy law
            mixed = f"({rng.choice((1, -1)) * share**0.5:.3f}*common + {(1 - share) ** 0.5:.3f}*{{x}})"
            return NORMAL, "{scale}*" + rng.choice([mixed, f"(10 + {mixed})", f"exp(0.4*{mixed})"])
        case "integer":
            return [rng.choice((0, 1)), rng.choice((1, 2, 4, 9, 99)) + 1, "int"], "{x}"
    return rng.choice([(plain, "{x}"), (plain, "{x}"), (NORMAL, "{scale}*{x}")])
