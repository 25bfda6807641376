"""A power of one column times an elementary function of that column over a scale."""

import numpy as np
import pytest
import sympy
from scipy.optimize import curve_fit

from lawsmith import SymbolicRegressor, load
from lawsmith.catalogue.scaling import scan

LAWS = {
    "x/(1 + (x/s)**2)**(3/2)": (0.2, 4),
    "log(cosh(x/s))": (0.2, 5),
    "x/s - 1 + exp(-x/s)": (0.2, 5),
    "sqrt(1 + (x/s)**2) - 1": (0.3, 5),
    "sqrt(x*tanh(x/s))": (0.1, 6),
}


def readings(law, scale, noise=0.003):
    x = scale * np.linspace(*LAWS[law], 14)
    y = 7.3 * sympy.lambdify(["x", "s"], law)(x, scale)
    return x, y * (1 + noise * np.random.default_rng(2).normal(size=len(x)))


def fitted(x, y, **settings):
    return SymbolicRegressor(effort=0.03, n_jobs=1, **settings).fit({"x": x}, y)


@pytest.mark.parametrize("scale", [3e-9, 40.0])
@pytest.mark.parametrize("law", LAWS)
def test_the_scan_holds_the_law_at_any_scale(law, scale):
    x, y = readings(law, scale)
    with np.errstate(all="ignore"):
        starts = scan(x, y, 1 / y, lambda tree: True).starts[:3]
    ratios = [sympy.lambdify(["A", "x", "x_s"], curve.formula)(1, x, scale) / y for curve, _ in starts]
    best = int(np.nanargmin([np.std(each) / np.mean(each) for each in ratios]))
    assert np.std(ratios[best]) < 0.005 * np.mean(ratios[best])
    assert starts[best][1] == pytest.approx(scale, rel=0.3)


@pytest.mark.parametrize("law", LAWS)
def test_the_law_is_chosen_and_holds_far_beyond_the_rows(law):
    model, far = fitted(*readings(law, 40.0)), np.array([2.0, 2000.0])
    expected = 7.3 * sympy.lambdify(["x", "s"], law)(far, 40.0)
    np.testing.assert_allclose(model.predict({"x": far}), expected, rtol=0.03)


def test_the_scale_is_named_in_the_columns_own_unit_and_saved(tmp_path):
    z, E = readings("x/(1 + (x/s)**2)**(3/2)", 5.2)
    model = SymbolicRegressor({"z": "cm", "y": "kV/m"}, effort=0.03, n_jobs=1).fit({"z": z}, E)
    model.save(tmp_path / "model.json")
    best = load(tmp_path / "model.json").best_
    assert (best.name, best.form) == ("scaling form", "A*z/(1 + (z/z_s)**2)**(3/2)")
    values, covariance = curve_fit(lambda z, A, s: A * z / (1 + (z / s) ** 2) ** 1.5, z, E, [7, 5], sigma=E)
    scale = best.constants[1]
    assert (scale.value, scale.unit) == (pytest.approx(values[1], rel=1e-3), "cm")
    assert scale.error == pytest.approx(np.sqrt(covariance[1, 1]), rel=0.5)


def test_a_curve_with_a_name_of_its_own_keeps_it():
    x = np.geomspace(2, 96, 11)
    y = 21 * x**2 / (240 + x**2) * (1 + 0.01 * np.random.default_rng(0).normal(size=11))
    assert fitted(x, y).best_.name == "Hill"


def test_no_form_has_an_operator_that_was_left_out():
    model = fitted(*readings("log(cosh(x/s))", 40.0), operators=["+", "-", "*", "/", "sqrt"])
    assert not any(each.to_sympy().atoms(sympy.Function) for each in (model.best_, *model.result_.rivals))


@pytest.mark.parametrize("law", ["x/(1 + (x/s)**2)**(3/2)", "x/(1 + (x/s)**2)"])
def test_an_odd_form_is_found_on_both_sides_of_zero(law):
    x, curve = np.linspace(-130, 170, 15), sympy.lambdify(["x", "s"], law)
    model = fitted(x, 7.3 * curve(x, 40.0) + np.random.default_rng(0).normal(0, 1, 15))
    assert model.best_.name == "scaling form"
    assert model.best_.constants[1].value == pytest.approx(40, rel=0.03)
