"""Demands on a formula's shape."""

import numpy as np
import pandas as pd
import pytest
from explicit.tables import draw, fitted, noisy

from benchmarks.shapes import obeys, problem
from lawsmith import LawsmithError, load
from lawsmith.expressions.parse import parse
from lawsmith.jobs.shapes import read_shape, shape_texts
from lawsmith.results.frame import Frame

ROWS = np.random.default_rng(0).uniform([[0.5], [1], [-2]], [[5], [4], [2]], (3, 30))
NAMES = ("x", "z", "w")


def holds(shape, formula):
    frame = Frame(NAMES, (None,) * 3, "y")
    return read_shape(shape_texts(shape), frame, ROWS, np.ones(30), (), ())(parse(formula, NAMES))


@pytest.mark.parametrize(
    ("shape", "obeying", "breaking"),
    [
        ("positive", ["x*z", "exp(-x)", "x**3/(exp(x/z) - 1)", "9 + w/2"], ["x - 1e-6", "1e9 - z", "3 + w"]),
        ("positive", ["1/(x + 1)**2"], ["1/(x - 777.7)**2", "sqrt(1e4 - x)"]),
        ("non-positive", ["-x"], ["x"]),
        ("between 0 and 1", ["x/(x + z)", "1/(1 + exp(3 - x))", "tanh(x)"], ["1.0001*x/(1 + x)", "sin(x)"]),
        ("y <= 2", ["2*cos(x)"], ["log(1 + x)/9"]),
        (
            "bounded",
            ["sin(x)", "x**0.3/(9 + x**0.3)", "x*exp(-x)", "w**3"],
            ["5 + log(x)/99", "1/x", "tan(w)"],
        ),
        (
            "increasing in x",
            ["z", "x + sin(x)", "log(x)", "1 - exp(-x)"],
            ["log(x) + sin(x)/1000", "x*w", "x - x**2/1e7"],
        ),
        ("decreasing in x", ["(1 - exp(-x))/x", "z/x"], ["1/(x - 1e5)", "exp(-x) + x/1e9"]),
        ("increasing in x", ["1e-14*x/(1 - 0.99)"], ["1e-14/(x*(1 + x) - 0.99999999999999*x*(1 + x))"]),
        ("convex in x", ["3*x + z", "1/x + x", "exp(-x)"], ["x**2 - x**3/1e6", "sqrt(x)", "x**2 + 3*cos(x)"]),
        ("concave in x for x from 0 to 3", ["sin(x)"], ["cos(x)"]),
        ("increasing in x; 0 < x < 6", ["x - x**2/12.1"], ["x - x**2/11.9"]),
        ("increasing in w for w > -1", ["(w + 1)**2"], ["w**2", "w - w**2/1e4"]),
        ("0 at x = 0", ["z*x", "1 - exp(-x)"], ["x + 1e-6", "x + (z - 2)/9", "x*log(x)"]),
        ("y = 2 at x = 1 and z = 2", ["x*z"], ["x*z + w"]),
        ("tends to 1 as x -> 0", ["sin(x)/x", "(1 - exp(-x))/x"], ["2*(1 - exp(-x))/x", "1/x"]),
        (
            "y -> 3 as x -> inf",
            ["3*x/(z + x)", "3 + exp(-x)"],
            ["3.001*x/(1 + x)", "3e-6*sqrt(x)", "3e-50*sqrt(x)", "log(x)"],
        ),
        ("symmetric in x, z", ["x*z/(x + z)", "w", "(x - z)**2"], ["x + 1.0001*z", "x"]),
    ],
)
def test_demands_hold_far_beyond_the_rows(shape, obeying, breaking):
    assert [formula for formula in obeying + breaking if holds(shape, formula)] == obeying


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ("wiggly", "cannot read the shape 'wiggly'"),
        ("increasing", "needs a column"),
        ("increasing in q", "'q'"),
        ("positive for x from 3 to 1", "is empty"),
        ("positive for small x", "cannot read the range"),
        ("x > 0", "only a range"),
        ("symmetric in x and x", "two different columns"),
        ("0 at the start", "cannot read the point"),
        ([3], "short text"),
    ],
)
def test_mistakes_are_named(shape, message):
    with pytest.raises(LawsmithError, match=message):
        holds(shape, "x")


def test_every_listed_formula_obeys():
    X, y, _, shapes = problem(7, 8)
    fit = fitted(X, y, 0.02, shape=shapes).result_
    for formula in (*fit.front, *fit.rivals):
        assert all(obeys(formula, shape, list(X), np.random.default_rng(0)) for shape in shapes), formula


def test_a_value_is_met_in_the_columns_own_units_and_narrows_the_errors(tmp_path):
    X = pd.DataFrame({"t": np.linspace(2, 30, 15), "tau": 600.0})
    y = noisy(21 + 59.3 * np.exp(-X.t / 10), 0.01)
    settings = {"units": {"t": "min", "tau": "s", "y": "degC"}, "template": "a + b*exp(-k*t/tau)"}
    free, model = (fitted(X, y, 0.02, shape=shape, **settings) for shape in (None, "80.3 at t = 0"))
    assert model.predict({"t": [0.0], "tau": [600.0]}) == pytest.approx(80.3, abs=1e-7)
    rates = [next(each for each in own.best_.constants if each.name == "k") for own in (free, model)]
    assert abs(rates[1].value - 1) < 3 * rates[1].error < 2.4 * rates[0].error
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").result_.shape == ("80.3 at t = 0",)


def test_a_shape_steers_the_choice_where_the_rows_cannot():
    X = draw(12, x=(1, 3))
    y = noisy(np.exp(-X.x / 6), 0.03)
    assert fitted(X, y, 0.02).predict({"x": [100.0]}) != pytest.approx(0, abs=1e-3)
    model = fitted(X, y, 0.02, shape=["1 at x = 0", "tends to 0 as x -> inf"], guesses="a - b*x")
    assert str(model.best_).startswith("exp(")
    assert model.result_.guesses == ()
    assert "Guess 1 breaks the shape" in model.summary()


def test_each_run_obeys():
    X = pd.DataFrame({"t": np.tile(np.linspace(1, 6, 10), 3), "batch": np.repeat(list("abc"), 10)})
    y = noisy(80 * np.exp(-X.t * np.repeat([0.2, 0.35, 0.5], 10)), 0.02)
    best = fitted(X, y, 0.05, shape="80 at t = 0, positive", group="batch").best_
    for label in "abc":
        assert best.for_group(label).predict({"t": [0.0, 99.0]}) == pytest.approx([80, 0], abs=1e-6)


def test_a_demand_that_the_rows_contradict_is_named():
    X = draw(30, x=(1, 5))
    notes = fitted(X, noisy(7 / X.x, 0.02), 0.02, shape="positive, increasing").result_.notes
    assert any("rows contradict the shape 'increasing':" in note for note in notes)


def test_demands_that_contradict_each_other_are_an_error():
    X = draw(30, x=(1, 5))
    with pytest.raises(LawsmithError, match="no formula was found with the shape"):
        fitted(X, X.x, 0.01, shape=["above 3", "below 2"])


def test_a_blank_that_contradicts_a_zero_is_seen_in_eight_rows():
    X = pd.DataFrame({"x": np.linspace(1, 10, 8)})
    model = fitted(
        X, 0.08 * X.x + 0.05 + np.random.default_rng(1).normal(0, 0.003, 8), 0.03, shape="0 at x = 0"
    )
    assert model.summary().startswith(
        "This is the best formula of the shape asked for, but the rows contradict"
    )
    assert "e-1" not in str(model.best_)
