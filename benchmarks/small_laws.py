"""Implicit laws on small tables: is the law found, is a wrong one called sure, and is one seen in no law?"""

import argparse
from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.formulas import Table
from benchmarks.generate.__main__ import generate
from benchmarks.generate.experiments import experiment, rounded
from benchmarks.judge import judge_laws
from benchmarks.problems import SUITES, Problem, draw_table, read_suite
from benchmarks.small_tables import SURE
from lawsmith import LawFinder

TOLERANCE = 0.1  # a law's distance from clean rows, before it is refitted
MOST_COLUMNS = 4


def curves(seed: int, index: int) -> tuple[Problem, Table]:
    """The common curves of a laboratory, with no column named as the target."""
    problem, table = experiment(seed, index)
    del problem["target"]
    return problem | {"laws": [f"y - ({problem['columns']['y']})"]}, table


def surfaces(seed: int, index: int) -> tuple[Problem, Table]:
    """The laws of the `implicit` suite, on 10 to 24 rows with 0.5% to 3% noise in every column."""
    suite = read_suite(SUITES / "implicit.jsonl")
    problems = [each for each in suite if each["laws"] and len(each["columns"]) <= MOST_COLUMNS]
    problem, rng = problems[index % len(problems)], np.random.default_rng([seed, index])
    table = draw_table(problem, seed + index, int(rng.integers(10, 25)), 0.005 * 6 ** rng.random())
    return problem, {name: rounded(column, 4) for name, column in table.items()}


def lawless(seed: int, index: int) -> tuple[Problem, Table]:
    """Columns that are independent, correlated, trending, wandering or clustered, on 7 to 30 rows."""
    problem = next(islice(generate(("empty", "unrelated")[index % 2], seed), index // 2, None))
    rows = int(np.random.default_rng([seed, index]).integers(7, 31))
    return problem, draw_table(problem, seed, rows)


KINDS: dict[str, Callable[[int, int], tuple[Problem, Table]]] = {
    kind.__name__: kind for kind in (curves, surfaces, lawless)
}


class Outcome(NamedTuple):
    is_right: bool
    probability: float  # the least among the laws that were reported; NaN if there were none
    seconds: float
    text: str


def outcome(problem: Problem, table: Table, **settings: Any) -> Outcome:
    finder = LawFinder(units=problem.get("units"), n_jobs=1, **settings).fit(pd.DataFrame(table))
    laws = finder.laws_
    is_right = judge_laws(problem, [str(law.to_sympy()) for law in laws], TOLERANCE)["recovered"]
    probability = min((law.probability for law in laws), default=np.nan)
    return Outcome(is_right, probability, finder.result_.seconds, "; ".join(map(str, laws)) or "no law")


def tally(outcomes: list[Outcome]) -> str:
    right = np.array([each.is_right for each in outcomes])
    probabilities = np.array([each.probability for each in outcomes])
    sure, has_law = probabilities >= SURE, np.isfinite(probabilities)
    return (
        f"{right.sum()}/{len(right)} right, {(has_law & ~right).sum()} with a wrong law; "
        f"{right[sure].sum()} right of {sure.sum()} given {SURE} or more; "
        f"median {np.median([each.seconds for each in outcomes]):.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.small_laws", description=__doc__)
    parser.add_argument("kinds", nargs="+", choices=KINDS)
    parser.add_argument("--count", type=int, default=60, help="tables of each kind")
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for kind in options.kinds:
        outcomes = []
        for index in range(options.count):
            problem, table = KINDS[kind](options.seed, index)
            outcomes.append(last := outcome(problem, table, effort=options.effort, random_state=options.seed))
            if not last.is_right:
                print(f"  {problem['name']}: {last.text} (probability {last.probability:.2f})", flush=True)
        print(f"{kind}: {tally(outcomes)}", flush=True)


if __name__ == "__main__":
    main()
