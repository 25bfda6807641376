"""Templates and guesses over columns that have units, against SciPy's fit to the same numbers."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

from lawsmith import SymbolicRegressor

ZERO = 273.15
WARM, TIMES, ANGLES = np.linspace(10, 90, 12), np.linspace(1, 40, 12), np.linspace(5, 170, 12)


def fit(columns, x, function, truth, **settings):
    """The model, and SciPy's constants."""
    y = function(x, *truth) * np.random.default_rng(1).normal(1, 0.003, len(x))
    first, target = columns.split(", ")
    model = SymbolicRegressor(**{"n_jobs": 1, "loss": "squared", "effort": 0.05} | settings)
    model.fit({first: x}, pd.Series(y, name=target))
    scaled = curve_fit(lambda x, *k: function(x, *np.multiply(k, truth)), x, y, np.ones(len(truth)))[0]
    np.testing.assert_allclose(model.predict({first: x}), y, rtol=0.05, atol=0.01 * y.max())
    return model, scaled * truth


def named(formula):
    return [each for each in formula.constants if each.name]


# The columns, the template, its constants' units, and the function that the user means.
MEANINGS = [
    ("T (°C), R (ohm)", "R0*(1 + alpha*T)", "Ω 1/K", WARM, lambda x, r, a: r * (1 + a * x), (100, 0.004)),
    (
        "T (°F), R (ohm)",
        "R0*(1 + a*(T - 32))",
        "Ω 1/°R",
        WARM,
        lambda x, r, a: r * (1 + a * (x - 32)),
        (9, 0.01),
    ),
    ("T (°C), k (1/s)", "A*exp(-B/T)", "1/s K", WARM, lambda x, a, b: a * np.exp(-b / (x + ZERO)), (50, 900)),
    (
        "T (°C), k (1/s)",
        "A*exp(-B/(T + 273.15))",
        "1/s K",
        WARM,
        lambda x, a, b: a * np.exp(-b / (x + ZERO)),
        (50, 900),
    ),
    ("T (°C), R (ohm)", "a + b*(T - 298.15)", "Ω Ω/K", WARM, lambda x, a, b: a + b * (x - 25), (50, 0.4)),
    ("T (°C), G (kJ)", "H - T*S", "kJ kJ/K", WARM, lambda x, h, s: h - (x + ZERO) * s, (90, 0.2)),
    ("T (°C), v (m/s)", "v0*sqrt(1 + T/273)", "m/s", WARM, lambda x, v: v * np.sqrt(1 + x / 273), (331,)),
    (
        "T (°C), P (kPa)",
        "log(P) = A - B/(C + T)",
        "- K K",
        WARM,
        lambda x, a, b, c: np.exp(a - b / (c + x)),
        (6, 300, 80),
    ),
    (
        "t (min), T (°C)",
        "Ta + (T0 - Ta)*e^(-t/tau)",
        "°C °C min",
        TIMES,
        lambda x, a, b, k: a + (b - a) * np.exp(-x / k),
        (22, 85, 9),
    ),
    (
        "t (min), T (°C)",
        "22 + A*exp(-t/tau)",
        "K min",
        TIMES,
        lambda x, a, k: 22 + a * np.exp(-x / k),
        (60, 9),
    ),
    ("t (yr), A (kBq)", "A0*exp(-t/tau)", "kBq yr", TIMES, lambda x, a, k: a * np.exp(-x / k), (37, 20)),
    ("D (Mpc), v (km/s)", "H*D", "km/(Mpc·s)", TIMES, lambda x, h: h * x, (70,)),
    ("c (mM), E (%)", "top*c/(K + c)", "% mM", TIMES, lambda x, a, k: a * x / (k + x), (80, 5)),
    ("c (mM), E (%)", "100*c/(K + c)", "mM", TIMES, lambda x, k: 100 * x / (k + x), (5,)),
    ("c (mM), E (%)", "1/(1 + K/c)", "mM", TIMES, lambda x, k: 100 * x / (k + x), (5,)),
    ("p (%), E (GPa)", "A*(1 - p)**2", "GPa", TIMES, lambda x, a: a * (1 - x / 100) ** 2, (70,)),
    (
        "a (deg), I (mW)",
        "A*cos(a - b)**2",
        "mW deg",
        ANGLES,
        lambda x, a, b: a * np.cos(np.radians(x - b)) ** 2,
        (4, 25),
    ),
    (
        "a (deg), I (mW)",
        "A*(2 + sin(2*a - 30))",
        "mW",
        ANGLES,
        lambda x, a: a * (2 + np.sin(np.radians(2 * x - 30))),
        (4,),
    ),
    ("a (deg), I (mW)", "A*sin(a*pi/180)", "mW", ANGLES, lambda x, a: a * np.sin(np.radians(x)), (4,)),
]


@pytest.mark.parametrize(("columns", "template", "units", "x", "function", "truth"), MEANINGS)
def test_a_template_means_what_its_author_does(columns, template, units, x, function, truth):
    model, expected = fit(columns, x, function, truth, template=template)
    assert [each.unit or "-" for each in named(model.best_)] == units.split()
    np.testing.assert_allclose([each.value for each in named(model.best_)], expected, rtol=1e-3)


def test_a_constant_beside_natures_is_in_a_plain_unit():
    def period(a, mass):
        return 2 * np.pi * np.sqrt((1e3 * a) ** 3 / (6.6743e-11 * mass)) / 86400

    settings = {"template": "2*pi*sqrt(a**3/(G*M))", "known": "G"}
    model, (expected,) = fit("a (km), P (d)", 1e4 * WARM, period, (1.9e27,), **settings)
    (mass,) = named(model.best_)
    assert (mass.value, mass.unit) == (pytest.approx(expected, rel=1e-4), "kg")


def test_a_number_is_in_the_unit_of_the_column_beside_it():
    X = pd.DataFrame({"S (mM)": np.tile([1, 2, 5, 20.0], 3), "I (uM)": np.repeat([0, 5, 20.0], 4)})
    S, inhibitor = X.to_numpy().T
    y = pd.Series(90 * S / (5 * (1 + inhibitor / 8) + S), name="v (uM/min)")
    best = SymbolicRegressor(template="V*S/(K*(1 + I/8) + S)", n_jobs=1).fit(X, y).best_
    assert [str(each) for each in named(best)] == ["V = 90 µM/min", "K = 5 mM"]


def test_of_two_equal_solutions_the_usual_one_is_given_and_the_other_named():
    def oral(t, ka, volume, ke):
        return ka / (volume * (ka - ke)) * (np.exp(-ke * t) - np.exp(-ka * t))

    template = "ka/(V*(ka - ke))*(exp(-ke*t) - exp(-ka*t))"
    for seed in range(3):
        model, expected = fit("t, C", TIMES, oral, (0.6, 35, 0.08), template=template, random_state=seed)
        np.testing.assert_allclose([each.value for each in named(model.best_)], expected, rtol=1e-3)
        assert sum("same curve also follows from ka = 0.08" in note for note in model.result_.notes) == 1


def test_terms_that_only_change_places_are_put_in_order_without_a_note():
    def decays(t, *k):
        return k[0] * np.exp(-t / k[1]) + k[2] * np.exp(-t / k[3])

    model, expected = fit("t, C", TIMES, decays, (40, 3, 9, 30), template="A*exp(-t/a) + B*exp(-t/b)")
    np.testing.assert_allclose([each.value for each in named(model.best_)], expected, rtol=1e-3)
    assert not any("same curve" in note for note in model.result_.notes)


def test_a_waves_place_lies_in_the_first_turn_of_the_rows():
    def daily(t, level, size, peak):
        return level + size * np.cos(2 * np.pi * (t - peak) / 24)

    model, expected = fit("t (h), y", TIMES, daily, (30, 5, 17), template="M + A*cos(2*pi*(t - t0)/24)")
    np.testing.assert_allclose([each.value for each in named(model.best_)], expected, rtol=1e-3)


@pytest.mark.parametrize(
    ("columns", "guess", "function", "truth"),
    [
        ("T (°C), E (mV)", "a*T + b*T**2", lambda x, a, b: a * x + b * x**2, (0.04, 2e-4)),
        (
            "T (°C), k (1/s)",
            "a*exp(-b/(T + 273.15))",
            lambda x, a, b: a * np.exp(-b / (x + ZERO)),
            (5e6, 4000),
        ),
        (
            "t (min), q (mg/g)",
            "a*b**2*t/(1 + a*b*t)",
            lambda x, a, b: a * b**2 * x / (1 + a * b * x),
            (0.002, 40),
        ),
    ],
)
def test_a_true_guess_wins_with_its_own_constants(columns, guess, function, truth):
    model, expected = fit(columns, WARM, function, truth, guesses=guess, effort=0.03)
    (given,) = model.result_.guesses
    assert given.probability > 0.4
    for formula in (given, model.best_):
        assert {each.name: each.value for each in named(formula)} == pytest.approx(
            dict(zip("ab", expected, strict=True)), rel=1e-3
        )


@pytest.mark.parametrize(
    ("columns", "template", "function", "truth"),
    [
        ("N (rpm), f (Hz)", "z*N/60", lambda x, z: z * x / 60, (7,)),
        ("N (rpm), v (m/s)", "2*pi*r*N", lambda x, r: 2 * np.pi * r * x, (0.3,)),
        ("C (ppm), F (W)", "a*log(C/28) + b", lambda x, a, b: a * np.log(x / 28) + b, (5, 20)),
        ("M (%), E (GPa)", "a - b*(M - 5)", lambda x, a, b: a - b * (x - 5), (11, 0.05)),
        ("p (%), E (GPa)", "a*p + b*(1 - p)", lambda x, a, b: a * x / 100 + b * (1 - x / 100), (70, 4)),
        ("T (°C), e (hPa)", "A*exp(a*T/(T + 243))", lambda x, A, a: A * np.exp(a * x / (x + 243)), (6, 17)),
        ("T (°C), k (1/s)", "k0*q**T", lambda x, k, q: k * q**x, (0.1, 1.03)),
        ("T (°C), U (mV)", "S*T", lambda x, s: s * x, (0.04,)),  # which the rows show to be no absolute one
    ],
)
def test_a_formula_that_holds_as_it_is_typed_gets_no_conversion(columns, template, function, truth):
    model, expected = fit(columns, WARM, function, truth, template=template)
    np.testing.assert_allclose([each.value for each in named(model.best_)], expected, rtol=1e-3)


def test_a_small_whole_number_is_no_conversion():
    X = pd.DataFrame({"F (N)": WARM, "I (mm^4)": TIMES[::-1] * 100})
    y = pd.Series(X["F (N)"] * 500**3 / (48 * 2e5 * X["I (mm^4)"]), name="d (mm)")
    model = SymbolicRegressor(template="F*L**3/(48*E*I)", known={"L": "0.5 m"}, n_jobs=1).fit(X, y)
    assert [str(each) for each in named(model.best_)] == ["E = 200000 N/mm²"]
