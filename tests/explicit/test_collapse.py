"""A monomial times an elementary function of another, on few noisy rows."""

from itertools import islice

import numpy as np
import pytest
import sympy
from explicit.tables import by_sympy, draw, fitted, noisy

from lawsmith.expressions.language import Language
from lawsmith.expressions.values import values
from lawsmith.model.space import Space
from lawsmith.proposers.collapse import Collapse

RANGES = {"a": (1, 4), "b": (1, 4), "c": (1, 4)}


def law_on(text, X):
    return sympy.lambdify(list(X), sympy.sympify(text))(*X.to_numpy().T)


@np.errstate(all="ignore")
def offers(X, y, operators=None):
    space = Space((None,) * 3, None, Language.of(operators), True, frozenset(range(3)))
    return list(islice(Collapse(space, range(3), X.to_numpy().T, y, 1 / np.abs(y)).formulas(), 3))


@pytest.mark.parametrize("scale", [1, 1e-12])
@pytest.mark.parametrize(
    "law",
    [
        "3*a*cos(0.7*b*c)**2",
        "-2*sqrt(a)*atan(0.6*b**2/(a*c))",
        "a/(c*sqrt(1 - 0.06*b**2/c**2))",
        "b*log(0.9*a*b/c)/a**2",
    ],
)
def test_the_first_offers_hold_the_law_in_any_units(law, scale):
    X, new = draw(25, **RANGES), draw(200, seed=5, **RANGES)
    y, truth = noisy(law_on(law, X), 0.005, relative=True), law_on(law, new)
    found = [values(tree, scale * new.to_numpy().T, len(new)) for tree in offers(scale * X, y)]
    assert np.nanmin([np.median(np.abs(each / truth - 1)) for each in found]) < 0.05


def test_only_the_operators_given_are_used():
    X = draw(25, **RANGES)
    found = offers(X, law_on("a*atan(b/c)", X), "+ - * / ** sqrt")
    assert found and all(Language.of("+ - * / ** sqrt").can_write(tree) for tree in found)


def test_fringes_along_a_product_are_not_taken_for_noise():
    law, X, new = "a*cos(1.3*b*c)**2", draw(25, **RANGES), draw(200, seed=5, **RANGES)
    best = fitted(X, noisy(law_on(law, X), 0.01, relative=True), effort=0.1).best_
    np.testing.assert_allclose(by_sympy(best, new), law_on(law, new), atol=0.05)


def test_rows_with_a_zero_are_left_to_the_judge():
    law, X = "a*cos(1.3*b*c)**2", draw(30, **RANGES)
    X.loc[:2, "a"] = 0.0
    best = fitted(X, noisy(law_on(law, X), 0.01, relative=True), effort=0.1).best_
    np.testing.assert_allclose(by_sympy(best, X), law_on(law, X), atol=0.05)
