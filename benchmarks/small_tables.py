"""Check the choice of form, its probability and its intervals, on simulated small tables."""

import argparse
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import sympy as sp
from scipy import stats

import lawsmith
from benchmarks.formulas import Table, evaluate, parse
from benchmarks.generate.experiments import experiment, rounded
from benchmarks.generate.sweeps import sweeps
from benchmarks.judge import is_known_law, judge_formula
from benchmarks.problems import SUITES, Problem, draw_table, read_suite

SURE, LIKELY, Z_95 = 0.9, 0.7, 1.96
BOOK_ROWS, BOOK_NOISE = 25, 0.02
LINE_ROWS, COVERAGE_ROWS, NEW_ROWS, FACTOR = 12, 400, 4000, 7.3
FOLLOWS = 0.15  # of the trend's range: how far the answer may be from it, anywhere between the rows
TRENDS: list[Callable[[np.ndarray], np.ndarray]] = [
    lambda u: 0.3 + u,
    lambda u: u / (0.2 + u),
    lambda u: np.exp(-2.5 * u),
    lambda u: u**1.7,
    lambda u: 4 + np.log(u),
    lambda u: np.exp(3 * u),
    lambda u: 1 - np.exp(-3 * u),
    lambda u: 1 / (0.3 + u),
]
# Each gives the noise for these true values.
NOISES: dict[str, Callable[[np.ndarray, np.random.Generator], np.ndarray]] = {
    "additive": lambda y, rng: rng.normal(0, 0.3, len(y)),
    "relative": lambda y, rng: rng.normal(0, 0.04 * y),
    "mixed": lambda y, rng: rng.normal(0, np.hypot(0.3, 0.03 * y)),
    "heavy": lambda y, rng: 0.2 * rng.standard_t(2.5, len(y)),
    "heavy relative": lambda y, rng: 0.02 * y * rng.standard_t(3, len(y)),
}
# In columns a, b and c, of which the first two have one unit. Each {} is a constant.
LAWS_IN_COLUMNS = (
    "{} + {}*a + {}*c",
    "{}*a*b/c",
    "{}*a**2/sqrt(c)",
    "{}*b**0.72/c**0.37",
    "{}*a*exp(-{}*c/5)",
    "{}*b*c/({} + c)",
    "{}*c*sqrt(a - b)",
    "{}*c*(a - b)**1.3",
)
DESIGNS = (
    np.array(list(product([-1, 1], repeat=4))),
    np.vstack([list(product([-1, 1], repeat=3)), 1.68 * np.eye(3), -1.68 * np.eye(3), np.zeros((6, 3))]),
)
_EVEN, _GEOMETRIC = np.linspace(0.5, 10, 13).round(2), np.geomspace(0.5, 40, 13).round(2)
# Each curve's name, the constant that matters, its formula, its settings, and that constant's range.
ON_BACKGROUNDS = (
    ("exponential decay", "k", lambda x, k: 370 * np.exp(-k * x), _EVEN, (0.2, 0.35)),
    ("exponential rise", "k", lambda x, k: 370 * (1 - np.exp(-k * x)), _EVEN, (0.25, 0.45)),
    ("Michaelis–Menten", "Km", lambda x, half: 430 * x / (half + x), _GEOMETRIC, (3, 7)),
    ("power law", "n", lambda x, n: 33 * x**n, _GEOMETRIC, (0.6, 0.85)),
    ("Gaussian peak", "sigma", lambda x, s: 300 * np.exp(-((x - 5.2) ** 2) / 2 / s**2), _EVEN, (1.3, 2)),
)
LOSSES = ("auto", "squared", "absolute", "relative_squared")


class Checks:
    def __init__(self, count: int, seed: int, effort: float) -> None:
        self.count, self.seed, self.effort = count, seed, effort

    def fit(self, table: Table, target: str = "y", **settings: Any) -> Any:
        X = pd.DataFrame(table)
        model = lawsmith.SymbolicRegressor(effort=self.effort, n_jobs=1, random_state=self.seed, **settings)
        return model.fit(X.drop(columns=target), X[target])

    def rngs(self) -> Iterator[tuple[int, np.random.Generator]]:
        return ((index, np.random.default_rng([self.seed, index])) for index in range(self.count))

    def curves(self) -> str:
        """Common curves, with the error that is stated for new rows."""
        answers, ratios = [], []
        for index in range(self.count):
            problem, table = experiment(self.seed, index)
            best = self.fit(table, units=problem["units"]).best_
            answers.append(_graded(problem, best, is_known_law(problem, str(best.to_sympy()))))
            truth = evaluate(parse(problem["columns"]["y"], table), table)
            new = draw_table(problem, self.seed)
            actual = np.hypot(_size(table["y"] - truth), _size(new["y"] - best.predict(new)))
            ratios.append(best.unseen_error / actual)
        return (
            f"{_tally(answers)}; unseen_error is {np.median(ratios):.2f} times the error on new rows (median)"
        )

    def books(self) -> str:
        """An even share of the textbook and handbook laws."""
        return self._laws(read_suite(SUITES / "textbook.jsonl") + read_suite(SUITES / "handbook.jsonl"))

    def sciences(self) -> str:
        """The same, for laws of many fields."""
        return self._laws(read_suite(SUITES / "sciences.jsonl"))

    def sweeps(self) -> str:
        """The `sciences` laws, where they bend along one input, on 8 to 20 rows. All are run."""
        answers = []
        for law in read_suite(SUITES / "sciences.jsonl"):
            for problem, table in sweeps(law, self.seed):
                best = self.fit(table, problem["target"], units=problem["units"]).best_
                answers.append(_graded(problem, best, is_known_law(problem, str(best.to_sympy()))))
        return _tally(answers)

    def _laws(self, problems: list[Problem]) -> str:
        answers = []
        for place in np.unique(np.linspace(0, len(problems) - 1, self.count).round().astype(int)):
            table = draw_table(problem := problems[place], self.seed, BOOK_ROWS, BOOK_NOISE, relative=True)
            best = self.fit(table, problem["target"], units=problem["units"]).best_
            is_right = judge_formula(problem, str(best.to_sympy()), BOOK_NOISE)["recovered"]
            answers.append(_graded(problem, best, is_right))
        return _tally(answers)

    def columns(self) -> str:
        """Common laws in two or three columns, beside up to four idle ones, on 9 to 18 rows with 3% noise."""
        answers = []
        for index, rng in self.rngs():
            law = LAWS_IN_COLUMNS[index % len(LAWS_IN_COLUMNS)].format(*rng.uniform(0.5, 3, 3).round(3))
            names = ["a", "b", "c", *"defg"[: rng.integers(5)]]
            problem: Problem = {
                "name": law,
                "draw": dict.fromkeys(names, (1, 10)) | {"a": (5, 20), "b": (1, 4.5)},
                "columns": {name: name for name in names} | {"y": law},
                "target": "y",
            }
            table = draw_table(problem, self.seed, int(rng.integers(9, 19)), 0.03, relative=True)
            best = self.fit(table, units={"a": "Pa", "b": "Pa", "c": "m", "y": "A"}).best_
            is_right = judge_formula(problem, str(best.to_sympy()), 0.1)["recovered"]
            answers.append(_graded(problem, best, is_right))
        return _tally(answers)

    def outliers(self) -> str:
        """Common curves on 12 rows with 2% noise: as they are, and with one decimal point misplaced."""
        counts = np.zeros((2, 2), int)
        for index, rng in self.rngs():
            problem, _ = experiment(self.seed, index)
            table, row = draw_table(problem, self.seed, LINE_ROWS, BOOK_NOISE), int(rng.integers(LINE_ROWS))
            slipped = table["y"] * np.where(np.arange(LINE_ROWS) == row, rng.choice([0.1, 10]), 1)
            for tally, y, wild in zip(counts, (table["y"], slipped), ((), (row,)), strict=True):
                model = self.fit(table | {"y": y}, units=problem["units"])
                tally += is_known_law(problem, str(model.best_.to_sympy())), model.result_.outliers == wild
        (plain, none), (despite, named) = counts
        return (
            f"of {self.count}: the law on {plain}, and no outlier on {none}; "
            f"with the slip, the law on {despite}, and that row named on {named}"
        )

    def designs(self) -> str:
        """Response surfaces, from a factorial in four columns or a central composite design in three."""
        answers, symbols = [], sp.symbols("a b c d")
        for index, rng in self.rngs():
            coded, columns = DESIGNS[index % 2], symbols[: DESIGNS[index % 2].shape[1]]
            centres, effects = rng.choice([5, 20, 60, 400], len(columns)), rng.uniform(2, 8, 5).round(1)
            a, b, c, *_ = (4 * (symbol / centre - 1) for symbol, centre in zip(columns, centres, strict=True))
            law = sp.expand(50 + np.dot(effects * rng.choice([-1, 1], 5), [a, b, c, a * b, index % 2 * a**2]))
            table = dict(zip(map(str, columns), (centres * (1 + coded / 4)).T, strict=True))
            best = self.fit(table | {"y": evaluate(law, table) + rng.normal(0, 0.5, len(coded))}).best_
            answers.append(
                _graded({"name": str(law)}, best, _shape(sp.expand(best.to_sympy())) == _shape(law))
            )
        return _tally(answers)

    def slopes(self) -> str:
        """A calibration line, whose offset is from 0 to 4 of its standard errors."""
        x, held = np.linspace(10, 120, LINE_ROWS), np.zeros(3, int)
        offset_error = np.sqrt(np.mean(x**2) / x.var() / LINE_ROWS)
        for index, rng in self.rngs():
            slope = rng.uniform(0.02, 0.09)
            noise = slope * rng.uniform(0.3, 1.5)
            y = slope * x + noise * (index % 5 * offset_error + rng.normal(size=LINE_ROWS))
            best, line = self.fit({"x": x, "y": y}).best_, stats.linregress(x, y)
            misses = [
                abs(each.value - slope) / each.error for each in best.constants if 0 < each.error < slope / 8
            ]
            miss = min(misses, default=np.inf)
            held += (
                miss <= stats.t.ppf(0.975, best.spare_rows),
                miss <= Z_95,
                abs(line.slope - slope) <= Z_95 * line.stderr,
            )
        return (
            f"of {self.count}: the slope lies in Student's 95% interval on {held[0]}, and within {Z_95} "
            f"errors on {held[1]}; that of a least-squares line does on {held[2]}"
        )

    def backgrounds(self) -> str:
        """Common curves on 13 rows, half of them as counts, with no offset or one of 1 to 4 errors."""
        held = np.zeros(2, int)
        for (index, rng), has_offset in product(self.rngs(), (0, 1)):
            name, symbol, law, x, span = ON_BACKGROUNDS[index % len(ON_BACKGROUNDS)]
            value, are_counts = rng.uniform(*span), index // len(ON_BACKGROUNDS) % 2
            mean = law(x, value)
            noise = np.sqrt(mean) if are_counts else np.full(len(x), 0.02 * mean.std())
            slopes = np.array([mean, law(x, 1.001 * value) - mean, np.ones(len(x))]) / noise
            mean += has_offset * rng.uniform(1, 4) * np.linalg.inv(slopes @ slopes.T)[2, 2] ** 0.5
            y = rng.poisson(mean) if are_counts else rng.normal(mean, noise).round(2)
            best = self.fit({"x": x, "y": y}).best_
            reach = stats.t.ppf(0.975, best.spare_rows)
            held[has_offset] += (best.name or "").startswith(name) and any(
                each.name == symbol and abs(each.value - value) < reach * each.error
                for each in best.constants
            )
        return f"the curve and its interval are right on {held[0]}/{self.count}; on an offset, on {held[1]}"

    def trends(self) -> str:
        """From 5 to 8 rows, with 3% noise."""
        followed = 0
        for index, rng in self.rngs():
            trend, rows = TRENDS[index % len(TRENDS)], rng.integers(5, 9)
            u = np.sort(np.linspace(0.1, 1, rows) + rng.uniform(-0.03, 0.03, rows))
            width, height = 10 ** rng.uniform(-1, 3, 2)
            y = height * trend(u) * (1 + 0.03 * rng.normal(size=rows))
            best = self.fit({"x": rounded(width * u, 3), "y": rounded(y, 3)}).best_
            between = np.linspace(u[0], u[-1], 200)
            error = np.abs(best.predict({"x": width * between}) / height - trend(between)).max()
            if not (follows := error < FOLLOWS * np.ptp(trend(between))):
                print(f"  table {index}, {rows} rows: {best}", flush=True)
            followed += bool(follows)
        return f"the answer follows the trend on {followed}/{self.count}"

    def intervals(self) -> str:
        """The least and greatest share of new rows that is held, over the tenths of the true value."""
        lines = []
        for name, noise in NOISES.items():
            for loss in LOSSES:
                shares = np.zeros(10)
                for _, rng in self.rngs():
                    x, new = rng.uniform(1, 10, COVERAGE_ROWS), np.sort(rng.uniform(1, 10, NEW_ROWS))
                    y, fresh = (truth + noise(truth, rng) for truth in (2.7 * x**1.4, 2.7 * new**1.4))
                    _, low, high = self.fit({"x": x, "y": y}, loss=loss).predict({"x": new}, interval=0.95)
                    shares += ((low <= fresh) & (fresh <= high)).reshape(10, -1).mean(axis=1) / self.count
                lines.append(f"\n  {name} noise, loss {loss}: {shares.min():.1%} to {shares.max():.1%}")
        return "".join(lines)

    def rescaled(self) -> str:
        """With no units, and the first column multiplied by a factor."""
        same = 0
        for index in range(self.count):
            _, table = experiment(self.seed, index)
            first, second = (self.fit(table | {"x": factor * table["x"]}).best_ for factor in (1, FACTOR))
            if not (is_same := _shape(first.to_sympy()) == _shape(second.to_sympy())):
                print(f"  table {index}: {first}, but then {second}", flush=True)
            same += is_same
        return f"the same form on {same}/{self.count}"


def _graded(problem: Problem, best: Any, is_right: bool) -> tuple[bool, float]:
    if not is_right:
        print(f"  {problem['name']}: {best} (probability {best.probability:.2f})", flush=True)
    return is_right, best.probability


def _tally(answers: list[tuple[bool, float]]) -> str:
    right, chances = np.array(answers).T
    sure, likely = right[chances >= SURE], right[(chances >= LIKELY) & (chances < SURE)]
    return (
        f"{right.sum():.0f}/{len(right)} right; {sure.sum():.0f} right of {len(sure)} given {SURE} or more, "
        f"and {likely.sum():.0f} of {len(likely)} given {LIKELY} to {SURE}"
    )


def _size(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def _shape(expression: sp.Expr) -> Any:
    """What is left without the constants. Exact exponents stay."""
    if expression.is_number:
        return None
    if expression.is_Pow and expression.exp.is_Rational:
        return _shape(expression.base), expression.exp
    parts = frozenset(map(_shape, expression.args))
    if expression.is_Mul:
        parts -= {None}
        return next(iter(parts)) if len(parts) == 1 else parts
    return (expression.func.__name__, parts) if parts else expression


def main() -> None:
    names = ["curves", "books", "columns", "outliers", "designs", "slopes", "backgrounds", "trends"]
    names += ["sciences", "sweeps", "intervals", "rescaled"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.small_tables", description=__doc__)
    parser.add_argument("checks", nargs="+", choices=names)
    parser.add_argument("--count", type=int, default=60, help="tables for each figure")
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    checks = Checks(options.count, options.seed, options.effort)
    for name in options.checks:
        print(f"{name}: {getattr(checks, name)()}", flush=True)


if __name__ == "__main__":
    main()
