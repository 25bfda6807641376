"""A random explicit law, y = f(x)."""

import random

from benchmarks.generate.checks import check, nodes, require, text
from benchmarks.generate.grammar import Grammar
from benchmarks.generate.world import QUANTITIES, World
from benchmarks.judge import judge_formula
from benchmarks.problems import Problem

# level: sizes in nodes, depths of the function
LEVELS = {
    "easy": (range(4, 11), (0, 1, 1)),
    "medium": (range(11, 18), (1, 1, 2, 2)),
    "hard": (range(18, 27), (2, 2, 3, 3, 4)),
}
MOST_COLUMNS = 7


def explicit_problem(name: str, level: str, rng: random.Random) -> Problem:
    sizes, depths = LEVELS[level]
    world = World(rng)
    law, powers = Grammar(world).law(rng.choice(depths))
    relevant = sorted(symbol.name for symbol in law.free_symbols)
    require(0 < len(relevant) <= MOST_COLUMNS and nodes(law) in sizes)
    require(powers in QUANTITIES or max(map(abs, powers)) <= 3)
    check(law, world.sample)
    irrelevant = world.add_irrelevant(rng.choice((0, 0, 0, 0, 1, 2, 3)))
    inputs = rng.sample(relevant + irrelevant, len(relevant + irrelevant))
    target = world.name(powers, "y").name
    notes = [f"{nodes(law)} nodes"]
    notes += ["SI magnitudes"] * world.at_si_magnitudes
    notes += ["constants with units"] * bool(world.constants_with_units)
    notes += [f"irrelevant: {', '.join(irrelevant)}"] * bool(irrelevant)
    problem = {
        "name": name,
        "draw": {column: world.draw[column] for column in inputs},
        "columns": {column: column for column in inputs} | {target: text(law)},
        "units": {column: world.units[column] for column in [*inputs, target]},
        "target": target,
        "note": "; ".join(notes),
    }
    require(judge_formula(problem, text(law))["recovered"])
    return problem
