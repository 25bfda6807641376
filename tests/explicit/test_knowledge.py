"""Guesses, templates and going on from an earlier fit."""

import numpy as np
import pytest
from explicit.tables import draw, fitted, noisy
from scipy.optimize import curve_fit

from lawsmith import LawsmithError, SymbolicRegressor

CURVES = [
    ("b1*(1 - exp(-b2*x))", lambda x, a, b: a * (1 - np.exp(-b * x)), (900, 3e-4), (50, 6000)),
    (
        "b1/b2*exp(-0.5*((x - b3)/b2)**2)",
        lambda x, a, s, m: a / s * np.exp(-(((x - m) / s) ** 2) / 2),
        (3, 7, 812),
        (700, 900),
    ),
    ("b1/(1 + exp(b2 - b3*x))", lambda x, a, b, c: a / (1 + np.exp(b - c * x)), (2e-7, 4, 130), (0, 0.07)),
    ("b1*sin(b2*x)", lambda x, a, w: a * np.sin(w * x), (2, 9.3), (0, 6)),
]


@pytest.mark.parametrize(("template", "function", "truth", "bounds"), CURVES)
def test_a_plain_curve_fit_needs_no_starting_values(template, function, truth, bounds):
    X = draw(120, x=bounds)
    y = noisy(function(X.x, *truth), 0.02)
    model = fitted(X, y, 1, template=template, loss="squared")
    found = {own.name: own.value for own in model.best_.constants if own.name}
    expected = curve_fit(function, X.x, y, truth, xtol=1e-14, ftol=1e-14)[0]
    np.testing.assert_allclose([found[name] for name in sorted(found)], expected, rtol=1e-6)
    assert model.result_.stopped == "converged"


@pytest.mark.parametrize(
    ("template", "law"),
    [
        ("f(x)*exp(-k*t)", lambda x, t: x**2 / (1 + x) * np.exp(-0.37 * t)),
        ("f(x) + g(t)", lambda x, t: np.sin(x) + 1.7 / t),
        ("t*f(x/t)", lambda x, t: t * np.log(1 + x / t)),
    ],
)
def test_unknown_functions_are_filled_in(template, law):
    X = draw(x=(1, 4), t=(1, 4))
    best = fitted(X, law(X.x, X.t), 0.5, template=template).best_
    assert best.verdict == "exact"
    np.testing.assert_allclose(best.predict(2 * X), law(2 * X.x, 2 * X.t), rtol=1e-7)


def test_a_hole_sees_only_its_arguments():
    X = draw(x=(1, 4), t=(1, 4))
    assert all(set(own.columns) <= {"x"} for own in fitted(X, X.x * X.t, 0.05, template="f(x)").front_)


def test_a_template_is_physics_and_conversions_are_added_to_it():
    X = draw(theta=(5, 80))
    best = fitted(
        X, 2.37 * np.sin(np.radians(X.theta)), template="A*sin(theta)", units={"theta": "deg", "y": "m"}
    ).best_
    assert (best.verdict, str(best.constants[0])) == ("exact", "A = 2.37 m")


@pytest.mark.parametrize("setting", ["template", "guesses"])
@pytest.mark.parametrize(
    ("text", "message"),
    [("x + t", "units"), ("k*exp(t)", "units"), ("x +", "cannot read"), ("2*y", "target")],
)
def test_bad_formulas_are_refused(setting, text, message):
    X = draw(20, x=(1, 4), t=(1, 4))
    with pytest.raises(LawsmithError, match=message):
        fitted(X, X.x, units={"x": "m", "t": "s", "y": "m"}, **{setting: text})


def test_a_guess_starts_the_search_and_is_reported_as_written():
    X = draw(a=(1, 4), b=(1, 4))
    y = 1.7 * np.arctan(X.a + np.sin(X.b**2)) / np.cosh(X.a / X.b)
    result = fitted(X, y, 0.001, guesses=["1.5*atan(a + sin(b**2))/cosh(a/b)"], loss="squared").result_
    assert result.best.verdict == "exact"
    assert result.guesses[0].loss == pytest.approx(np.mean((y * 0.2 / 1.7) ** 2))


def test_a_warm_start_never_makes_the_front_worse():
    X = draw(a=(1, 4), b=(10, 40))
    y = noisy(np.sin(X.a * X.b / 10) ** 3 * np.log(X.a + X.b**2) + X.a, 0.01).rename("y")
    model = fitted(X, y, 0.05, loss="squared", warm_start=True, units={"a": "m", "b": "cm", "y": "m"})
    before = model.front_
    after = model.set_params(effort=0.02).fit(X, y).front_
    for old in before:
        assert any(new.size <= old.size and new.loss <= old.loss * (1 + 1e-6) for new in after), old


def test_a_templates_phase_lies_within_half_a_turn():
    rng = np.random.default_rng(1)
    t = np.sort(rng.uniform(0, 60, 22)).round(3)
    y = 55 * np.sin(2 * np.pi * t / 9 + 1) + rng.normal(0, 5, 22)
    model = SymbolicRegressor({"t": "d"}, template="A*sin(2*pi*t/P + phi)", n_jobs=1).fit({"t": t}, y)
    period, phase = (each for each in model.best_.constants if each.name in ("P", "phi"))
    assert (period.value, phase.value) == pytest.approx((9, 1), abs=0.2)
    assert not period.match  # c/(4π²g) is 8.96 days
