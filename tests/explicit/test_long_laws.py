"""Kinds of law that no beam or local search reaches."""

import numpy as np
import pandas as pd
import pytest
import sympy
from explicit.tables import draw, fitted, noisy

from lawsmith.errors import LawsmithError
from lawsmith.expressions.parse import parse
from lawsmith.expressions.tree import call, substitute, var
from lawsmith.features.holes import filling
from lawsmith.features.linear import eliminate, solve
from lawsmith.features.signomials import Pursuit
from lawsmith.model.residuals import hides_a_term

X = draw(600, a=(1, 3), b=(1, 3), c=(1, 3), d=(4, 6))
WIDE = draw(600, a=(-9, 9), b=(-9, 9), c=(-9, 9))


def values(law, table):
    return sympy.lambdify(sympy.symbols(list(table)), sympy.sympify(law))(*table.to_numpy().T)


@pytest.mark.parametrize(
    ("law", "table", "origin"),
    [
        ("(a*b*d - c**2*d + a*c*d + b**3)/(a*d + b*c)", X, "polynomials"),
        ("a*b - c + sqrt(d*b - a + 2*c*d)", X, "polynomials"),
        ("a*cos(b - c) + sqrt(d**2 - a**2 + a**2*cos(b - c)**2)", X, "polynomials"),
        ("b + cos(a*c - a + b + 0.7)", WIDE, "waves"),
        ("c*(b + cos(3.7*a - 1.3*b))", WIDE, "waves"),
        ("3 + 1.7*sin(5.3*a)*cos(2.9*c)", WIDE, "waves"),
    ],
)
def test_a_long_law_is_found_exactly(law, table, origin):
    model = fitted(table, values(law, table), 0.2)
    assert (model.best_.verdict, model.best_.origin) == ("exact", origin)
    between = (table + table[::-1].to_numpy()) / 2
    np.testing.assert_allclose(model.predict(between), values(law, between), rtol=1e-7, atol=1e-7)


def test_terms_that_are_right_are_peeled_off_the_rest():
    law = "d*cos(a) - c**2 + 0.037*sqrt((a + b + d)/(a*b**3*c))"
    best = fitted(X, values(law, X), 0.2, guesses=["d*cos(a) - c**2 + k"]).best_
    assert best.verdict == "exact"
    assert best.origin in ("signomials", "subproblems")


def test_a_hyperbolic_cosine_is_not_written_as_a_ratio_of_polynomials():
    table = draw(600, x=(-2, 2))
    model = fitted(table, 2.3 * np.cosh(0.7 * table.x), 0.3)
    assert model.predict(4 * table) == pytest.approx(2.3 * np.cosh(2.8 * table.x), rel=1e-9)


def test_a_long_denominator_is_found_beside_other_terms():
    law = "a*b + 0.3*c/(b*(3.1*b**3 + 1.2*a*b*c - 0.7*a**3*c + 11*c**2/a))"
    best = fitted(WIDE, values(law, WIDE), 0.2).best_
    assert (best.verdict, best.origin) == ("exact", "signomials")


def test_a_polynomial_under_a_root_is_found_under_noise():
    table = draw(1000, a=(1, 5), b=(1, 5), c=(1, 5))
    squares = values("(a + b + c)*(b + c - a)*(a + c - b)*(a + b - c)", table)
    table, area = table[squares > 0], np.sqrt(squares[squares > 0]) / 4
    model = fitted(table, noisy(area, 0.01), 0.02)
    assert np.std(model.predict(table) - area) < 0.003 * area.mean()


def test_a_wave_too_quick_to_find_is_not_called_noise():
    y = values("a + cos(1e5*a*b**3/c)", X)
    assert fitted(X, y, 0.02).best_.verdict == "approximate"


@pytest.mark.parametrize("term", ["cos(1e5*a*b**3/c)*a/c", "a/(c*sin(1e5*a*b))/1000"])
def test_a_wild_term_that_grows_with_the_columns_is_not_called_noise(term):
    assert hides_a_term(values(term, WIDE), WIDE.to_numpy().T, is_computed=True)


@pytest.mark.parametrize("size", ["1 + 0*a", "a", "a*b/c", "exp(a/3)"])
@pytest.mark.parametrize("freedom", [5, 1000])
def test_noise_that_grows_with_the_columns_hides_no_term(size, freedom):
    noise = np.random.default_rng(1).standard_t(freedom, len(WIDE))
    assert not hides_a_term(values(size, WIDE) * noise, WIDE.to_numpy().T, is_computed=True)


@pytest.mark.parametrize("law", ["50*exp(-4*exp(-a/2))", "1/(1 + exp(2*a - b))"])
def test_noise_in_proportion_to_the_law_hides_no_term(law):
    y = values(law, WIDE.abs()) * np.random.default_rng(0).normal(1, 0.01, len(WIDE))
    best = fitted(WIDE.abs(), y, 0.02, guesses=[law]).best_
    assert best.verdict == "within noise"
    assert best.probability > 0.5


@pytest.mark.parametrize(
    "outline", ["a - b/sqrt(c + h)", "exp(-h*a)**2", "d*cos(9*h + a)", "log(a*h)/b", "tanh(h/d)", "b**h"]
)
def test_undoing_an_outline_gives_the_piece_and_the_slope(outline):
    law, h = sympy.sympify(outline), sympy.Symbol("h")
    piece = sympy.sympify("a/b + c/7")
    nearly = call("hole", parse("a/b + c/7 + 1e-9", list(X)))
    marked = substitute(parse(outline, [*X, "h"]), [*map(var, range(4)), nearly])
    found = filling(marked, X.to_numpy().T, values(law.subs(h, piece), X))
    np.testing.assert_allclose(found.values, values(piece, X), rtol=1e-6)
    assert np.median(np.abs(found.slopes / values(law.diff(h).subs(h, piece), X) - 1)) < 1e-4


@pytest.mark.parametrize(
    ("root", "terms"),
    [
        (2, {(0.5, -1, 2): 3.0, (0, 1, 0): -0.2, (-2, 0, 1): 1.5}),
        (3, {(2 / 3, 0, 0): 2.0, (-1 / 3, 2, 0): -1.0}),
    ],
)
def test_a_signomial_is_recovered(root, terms):
    columns = X.to_numpy().T[:3, :200]
    y = sum(weight * np.prod(columns.T**powers, axis=1) for powers, weight in terms.items())
    pursuit = Pursuit(columns, y, np.ones(200), root)
    pursuit.run([(0, 12), (3, 50), (6, 60), (9, 60)], np.random.default_rng(0))
    (found,) = (each for each in pursuit.sums if len(each.weights) == len(terms))
    assert dict(zip(map(tuple, found.exponents), found.weights, strict=True)) == pytest.approx(terms)


def test_linear_fits_ignore_rows_that_have_overflowed():
    vectors = np.array([[1.0, 2, 3, 4], [1, np.inf, 0, 1]])
    target = np.array([3.0, 5, 6, 9])
    np.testing.assert_allclose(solve(vectors, target)[0], [2, 1])
    assert [subset.tolist() for subset in eliminate(vectors, target, 2)] == [[0, 1], [0]]


@pytest.mark.parametrize(("column", "rows"), [("a", 40), ("y", 3)])
def test_values_at_the_edge_of_underflow_give_a_result(column, rows):
    table = draw(40, a=(1, 3), b=(1, 3))
    table["y"] = table.a * table.b + np.sin(7 * table.a)
    table.loc[: rows - 1, column] *= 1e-320
    assert np.isfinite(fitted(table[["a", "b"]], table.y, 0.05).best_.loss)


def test_a_target_that_has_underflowed_is_refused():
    with pytest.raises(LawsmithError, match="smaller unit"):
        fitted(X, X.a * 1e-320)


def test_a_wave_times_a_column_is_found_though_its_values_make_a_bell():
    y = values("b*(c + sin(a**2 - a + b))", WIDE)
    assert fitted(WIDE, y, 0.5).best_.verdict == "exact"


@pytest.mark.parametrize("seed", [0, 2, 3])
def test_a_product_of_quick_waves_among_idle_columns_is_no_constant(seed):
    table = pd.DataFrame(np.random.default_rng(seed).uniform(-50, 50, (1000, 5)), columns=list("abcde"))
    model = fitted(table, values("5 + 1.3*sin(1.7*e)*cos(9.3*a)", table), 0.5)
    assert model.best_.verdict == "exact"
