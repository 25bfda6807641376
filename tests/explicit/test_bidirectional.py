"""Subgoals, and the search that matches them with the bank on noisy rows."""

import numpy as np
import pytest
import sympy
from explicit.tables import draw, fitted, free_constants, noisy

from lawsmith.expressions.language import Language
from lawsmith.expressions.tree import var
from lawsmith.expressions.values import values
from lawsmith.features.bank.build import Bank
from lawsmith.features.subgoals import OPERATIONS, Subgoals
from lawsmith.model.space import Space

ROWS = 20
X = np.random.default_rng(0).uniform(0.5, 2, (2, ROWS))
Y = np.random.default_rng(1).uniform(0.2, 0.9, ROWS)


@np.errstate(all="ignore")
def subgoals_of(language, size=5000):
    bank = Bank(Space((None, None), None, language, True, frozenset({0, 1})), X, (0, 1), 500, (), False, True)
    return Subgoals(bank, Y, np.ones(ROWS), np.array([[0.0, 0.0], [1.0, -1.0]]), size)


@pytest.fixture(scope="module")
def subgoals():
    return subgoals_of(Language.of())


@pytest.mark.parametrize("number", range(len(OPERATIONS)))
def test_a_subgoal_gives_back_the_target_and_its_weights_are_the_slope(subgoals, number):
    entries = subgoals.entries
    chosen = np.flatnonzero((entries.operations == number) & (entries.lost == 0))[:20]
    assert len(chosen)
    for subgoal in chosen:
        formula, inside = subgoals.formula(subgoal, var(2)), entries.values[subgoal]
        low, middle, high = (values(formula, [*X, inside * (1 + step)], ROWS) for step in (-1e-7, 0, 1e-7))
        np.testing.assert_allclose(middle, Y, rtol=1e-9)
        np.testing.assert_allclose(np.abs((high - low) / inside) / 2e-7, entries.weights[subgoal], rtol=1e-3)
        np.testing.assert_allclose(subgoals.predictions(np.array([subgoal]), inside[None])[0], middle)


def test_subgoals_use_only_the_operators_given():
    language = Language.of("+ - * /")
    subgoals = subgoals_of(language, 500)
    assert all(language.can_write(subgoals.formula(each, var(0))) for each in range(len(subgoals.costs)))


@pytest.mark.parametrize(
    "law, units",
    [
        ("a*(1 + c**2/b**2)/(d**2/c**2 - 1)", {"a": "Pa", "b": "m", "c": "m", "d": "m", "y": "Pa"}),
        ("a*(1 - b/sqrt(b**2 + c**2))/d", {"a": "N", "b": "m", "c": "m", "d": "kg", "y": "m/s**2"}),
        ("d/(1 + (d/c - 1)*exp(-a*b))", {"a": "1/s", "b": "s", "c": "kg", "d": "kg", "y": "kg"}),
    ],
)
def test_a_law_of_no_telling_part_is_found_in_a_few_noisy_rows(law, units):
    table = draw(30, a=(0.3, 3), b=(0.3, 2), c=(0.3, 2), d=(2.5, 6))
    clean = sympy.lambdify(list(table), law)(*table.T.to_numpy())
    model = fitted(table, noisy(clean, 0.02, relative=True), effort=1, units=units)
    np.testing.assert_allclose(model.predict(table), clean, rtol=1e-9)


def test_where_the_units_need_no_constant_a_round_factor_is_written_as_one():
    table = draw(1000, F=(1, 9), L=(1, 3), E=(1, 5), I=(1, 5))
    y = noisy(table.F * table.L**3 / (3 * table.E * table.I), 0.01, relative=True)
    best = fitted(table, y, units={"F": "N", "L": "m", "E": "Pa", "I": "m**4", "y": "m"}).best_
    assert not free_constants(best)
