from itertools import islice

import numpy as np
import pint
import pytest

from benchmarks.formulas import evaluate, parse
from benchmarks.generate.__main__ import generate
from benchmarks.problems import draw_table


def first(family, count, seed=5):
    return list(islice(generate(family, seed), count))


@pytest.fixture(scope="module")
def laws():
    return first("explicit", 30)


def test_the_seed_decides_the_suite(laws):
    assert first("explicit", 3) == laws[:3]
    assert [p["columns"] for p in first("explicit", 3, seed=6)] != [p["columns"] for p in laws[:3]]


def test_every_row_is_finite(laws):
    for problem in laws:
        table = draw_table(problem | {"columns": problem["columns"] | {"y": "1"}}, 1)
        assert np.isfinite(evaluate(parse(problem["columns"]["y"], table), table)).all(), problem


def test_laws_with_pure_constants_hold_in_any_system_of_units(laws):
    registry = pint.UnitRegistry()
    stretch = {"[length]": 2.0, "[mass]": 3.0, "[time]": 0.7, "[current]": 1.3, "[temperature]": 1.9}
    pure = [problem for problem in laws if "constants with units" not in problem["note"]]
    assert len(pure) > 10
    for problem in pure:
        table = draw_table(problem, 1, 50)
        for name, unit in problem["units"].items():
            powers = registry.Quantity(1, unit).dimensionality
            table[name] *= np.prod([stretch[base] ** power for base, power in powers.items()])
        y = evaluate(parse(problem["columns"]["y"], table), table)
        np.testing.assert_allclose(y, table["y"], rtol=1e-8, err_msg=str(problem))


def test_implicit_laws_hold_on_their_rows_and_not_on_others():
    problems = first("implicit", 10)
    assert {len(problem["laws"]) for problem in problems} == {1, 2, 3}
    for problem in problems:
        table = draw_table(problem, 1, 200)
        rolled = {name: np.roll(column, shift) for shift, (name, column) in enumerate(table.items())}
        for law in problem["laws"]:
            on, off = (np.abs(evaluate(parse(law, table), rows)) for rows in (table, rolled))
            assert on.max() < 1e-9 * np.nanmedian(off)


def test_empty_tables_have_no_column_that_the_others_explain():
    for problem in first("empty", 15):
        assert problem["laws"] == []
        assert 20 <= problem["rows"] <= 5000
        correlations = np.corrcoef(list(draw_table(problem, 1, 2000).values()))
        assert np.linalg.eigvalsh(correlations).min() > 0.1
