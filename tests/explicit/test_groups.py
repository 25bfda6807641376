"""Results in dimensionless groups."""

import numpy as np
import pandas as pd
import pytest
import sympy
from explicit.tables import draw, fitted, noisy

from lawsmith import load

PIPE = {"D": "m", "u": "m/s", "rho": "kg/m^3", "mu": "Pa*s", "k": "W/m/K", "cp": "J/kg/K", "y": "W/m^2/K"}


def pipe(rows=70):
    X = draw(rows, D=(0.01, 0.1), u=(0.5, 4), rho=(700, 1200), mu=(4e-4, 4e-3), k=(0.1, 0.7), cp=(1e3, 4e3))
    return X, X.rho * X.u * X.D / X.mu, X.mu * X.cp / X.k


def assert_agrees(formula, X):
    """SymPy reads the groups' texts, and they must turn the formula's own values into the correlation's."""
    table = {**X, "y": formula.predict(X)}
    symbols = {name: sympy.Symbol(name) for name in table}
    groups = {
        name: sympy.lambdify(list(symbols.values()), sympy.parse_expr(text, symbols))(*table.values())
        for name, text in formula.numbers.items()
    }
    target = groups.pop(formula.correlation.target)
    np.testing.assert_allclose(formula.correlation.predict(groups or {"x": target}), target, rtol=1e-9)


@pytest.fixture(scope="module")
def heat_transfer():
    X, Re, Pr = pipe()
    return X, fitted(X, noisy(0.031 * Re**0.72 * Pr**0.44 * X.k / X.D, 0.03, relative=True), 0.03, units=PIPE)


def test_a_noisy_correlation_comes_out_in_its_named_groups(heat_transfer):
    X, model = heat_transfer
    assert model.best_.numbers == {"Nu": "y*D/k", "Re": "rho*u*D/mu", "Pr": "mu*cp/k"}
    for constant, truth in zip(model.best_.correlation.constants, (0.031, 0.72, 0.44), strict=True):
        assert 0 < constant.error < 0.1 * truth
        assert abs(constant.value - truth) < 4 * constant.error
    assert_agrees(model.best_, X)
    assert "Re = rho*u*D/mu" in model.summary()


def test_the_groups_survive_saving(heat_transfer, tmp_path):
    _, model = heat_transfer
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").best_.correlation.statement() == model.best_.correlation.statement()


def test_a_clean_correlation_in_mixed_units_has_its_true_factor():
    X, Re, Pr = pipe()
    y, mixed = 0.031 * Re**0.72 * Pr**0.44 * X.k / X.D, X.assign(D=1000 * X.D, mu=1000 * X.mu, u=3.6 * X.u)
    best = fitted(
        mixed, y / 1000, 0.03, units=PIPE | {"D": "mm", "mu": "cP", "u": "km/h", "y": "kW/m^2/K"}
    ).best_
    assert best.correlation.statement() == "Nu = 0.031*Re**0.72*Pr**0.44"
    assert_agrees(best, mixed)


def test_errors_are_carried_over_to_another_basis():
    X, Re, Pr = pipe()
    y = noisy(0.031 * Re**0.72 * Pr**0.44 * X.k / X.D, 0.03, relative=True)
    templates = ("A*k/D*(rho*u*D/mu)**a*(mu*cp/k)**b", "A*rho*cp*u*(rho*u*D*cp/k)**a*(mu/(rho*u*D))**b")
    first, second = (fitted(X, y, 0.02, units=PIPE, template=text).best_.correlation for text in templates)
    assert first.statement() == second.statement()
    np.testing.assert_allclose(
        *([each.error for each in own.constants] for own in (first, second)), rtol=0.01
    )


def test_a_law_that_is_no_power_law_is_sought_in_the_groups():
    X, Re, Pr = pipe(150)
    Nu = 2 + 0.6 * np.sqrt(Re / 1e4) * Pr ** (1 / 3)
    best = fitted(X, noisy(Nu * X.k / X.D, 0.003, relative=True), 0.06, units=PIPE).best_
    assert {*best.numbers} == {"Nu", "Re", "Pr"}
    np.testing.assert_allclose(best.correlation.predict({"Re": Re, "Pr": Pr}), Nu, rtol=0.01)


def test_a_formula_gains_nothing_by_repeating_a_group():
    X, Re, _ = pipe(200)
    X, units = X[["D", "u", "rho", "mu"]].assign(u=X.u / 300), {**PIPE, "y": "Hz"}
    units = {name: units[name] for name in (*X, "y")}
    y = noisy(0.198 * (1 - 3.1 * 300 / Re) * X.u / X.D, 0.01, relative=True)
    best = fitted(X, y, 0.1, units=units).best_
    assert best.correlation.statement().count("Re") == 1


def test_groups_with_no_name_are_numbered():
    X = draw(m=(1, 3), v=(1, 2), c=(3, 9))
    best = fitted(
        X, X.m / np.sqrt(1 - (X.v / X.c) ** 2), units={"m": "kg", "v": "m/s", "c": "m/s", "y": "kg"}
    ).best_
    assert best.numbers == {"Π1": "y/m", "Π2": "v/c"}
    assert_agrees(best, X)


def test_columns_that_change_sign_give_no_false_correlation():
    X = draw(a=(-3, 3), b=(-3, 3), c=(1, 2))
    best = fitted(X, np.hypot(X.a, X.b), units={"*": "m"}, template="sqrt(a**2 + b**2)").best_
    assert best.numbers == {}


def test_a_constant_with_a_unit_leaves_no_groups():
    X = pd.DataFrame({"t": np.linspace(1, 3, 20)})
    model = fitted(X, 4.9 * X.t**2, units={"t": "s", "y": "m"})
    assert model.best_.numbers == {}
    assert "In groups" not in model.summary()


def test_a_power_number_counts_turns():
    X = draw(18, N=(100, 600), D=(0.05, 0.2), rho=(800, 1300))
    power = noisy(5 * X.rho * (X.N / 60) ** 3 * X.D**5, 0.01, relative=True)
    best = fitted(X, power, 0.03, units={"N": "rpm", "D": "m", "rho": "kg/m^3", "y": "W"}).best_
    assert (best.correlation.target, best.correlation.predict({"x": [1.0]})[0]) == (
        "Po",
        pytest.approx(5, 0.02),
    )
    assert_agrees(best, X)


def test_a_pure_number_of_known_constants_does_not_stand_in_for_a_factor():
    X = draw(20, L=(0.05, 0.5), dT=(5, 80))
    h = 0.59 * (9.81 * 0.0033 * X.dT * X.L**3 / 1.6e-5 / 2.2e-5) ** 0.25 * 0.026 / X.L
    known = {
        "g": None,
        "beta": "0.0033 1/K",
        "nu": "1.6e-5 m^2/s",
        "alpha": "2.2e-5 m^2/s",
        "k": "0.026 W/m/K",
    }
    units = {"L": "m", "dT": "K", "y": "W/m^2/K"}
    best = fitted(X, noisy(h, 0.03, relative=True), 0.05, units=units, known=known).best_
    assert "Pr" not in str(best.correlation) and best.constants[0].meaning == "factor"
