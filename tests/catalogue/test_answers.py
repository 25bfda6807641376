"""The catalogue through the estimator: what is proposed, and how answers are written."""

import json

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.optimize import curve_fit

from lawsmith import LawFinder, SymbolicRegressor, load
from lawsmith.catalogue.starts import even_settings
from lawsmith.cli import main


def fitted(X, y, effort=0.03, **settings):
    model = SymbolicRegressor(effort=effort, n_jobs=1, random_state=0, **settings)
    return model.fit(pd.DataFrame(X), pd.Series(y, name="y"))


def noise(count, size, seed=0):
    return np.random.default_rng(seed).normal(0, size, count)


def by_name(formula):
    return {constant.name: constant for constant in formula.constants}


S = np.geomspace(0.5, 60, 14)
RATES = 31 * S / (4.2 + S) + noise(14, 0.3)


@pytest.fixture(scope="module")
def enzyme():
    return fitted({"S": S}, RATES, loss="squared", units={"S": "mmol/L", "y": "1/s"})


def test_a_saturation_has_its_usual_name_and_constants(enzyme):
    best, found = enzyme.best_, by_name(enzyme.best_)
    values, covariance = curve_fit(lambda s, top, half: top * s / (half + s), S, RATES, [30, 4])
    assert (best.name, best.form) == ("Michaelis–Menten", "Vmax*S/(Km + S)")
    np.testing.assert_allclose([found["Vmax"].value, found["Km"].value], values, rtol=1e-5)
    np.testing.assert_allclose([found["Vmax"].error, found["Km"].error], np.diag(covariance) ** 0.5, rtol=0.3)
    assert (found["Vmax"].unit, found["Km"].unit) == ("1/s", "mmol/L")
    assert best.to_sympy().free_symbols == set(
        sympy.sympify(str(best), {"S": sympy.Symbol("S")}).free_symbols
    )
    assert "y = Vmax*S/(Km + S)" in enzyme.summary()


def test_names_are_saved_and_in_the_json(enzyme, tmp_path, capsys):
    enzyme.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").best_ == enzyme.best_
    pd.DataFrame({"S": S, "v": RATES}).to_csv(tmp_path / "rates.csv", index=False)
    main(["fit", str(tmp_path / "rates.csv"), "--target", "v", "--effort", "0.1", "--jobs", "1", "--json"])
    best = json.loads(capsys.readouterr().out)["best"]
    assert (best["name"], best["form"]) == ("Michaelis–Menten", "Vmax*S/(Km + S)")
    assert [(each["name"], each["determined"]) for each in best["constants"]] == [
        ("Vmax", True),
        ("Km", True),
    ]


def test_a_peak_on_a_background_far_from_the_origin():
    x = np.linspace(6500, 6620, 80)
    y = 40 - 0.1 * (x - 6500) + 9 * np.exp(-((x - 6563) ** 2) / (2 * 2.5**2)) + noise(80, 0.3)
    best = fitted({"x": x}, y).best_
    assert best.name == "straight line + Gaussian peak"
    assert (by_name(best)["mu"].value, by_name(best)["sigma"].value) == pytest.approx((6563, 2.5), abs=0.2)


def test_a_season_on_a_trend_counts_from_the_first_year():
    year = np.linspace(1990, 2010, 300)
    y = 5 * np.exp(0.08 * (year - 1990)) + 1.5 * np.sin(2 * np.pi * year + 1) + noise(300, 0.2)
    best = fitted({"year": year}, y).best_
    assert best.form == "A1*exp(k*(year - 1990)) + A2*sin(2*pi*(year - 1990)/T + phi)"
    assert [by_name(best)[name].value for name in ("A2", "T", "phi")] == pytest.approx([1.5, 1, 1], abs=0.1)


def test_curves_multiply_over_columns_and_idle_columns_are_left_out():
    X = dict(zip("uvwz", np.random.default_rng(1).uniform(1, 9, (4, 40)), strict=True))
    y = 3.3 * X["u"] / (2.6 + X["u"]) * np.exp(-0.23 * X["w"]) * (1 + noise(40, 0.005))
    best = fitted(X, y, effort=0.3).best_
    assert best.columns == ("u", "w")
    assert (by_name(best)["Km"].value, by_name(best)["k"].value) == pytest.approx((2.6, 0.23), rel=0.05)


@pytest.mark.parametrize(
    ("settings", "absent"),
    [
        ({}, "sin"),
        ({"operators": "+ - * /"}, "exp"),
        ({"nesting": {"exp": {"exp": 0}}}, "exp(-exp"),
        ({"max_size": 8}, "x_"),
    ],
)
def test_the_users_limits_hold(settings, absent):
    t = np.linspace(0, 20, 25)
    y = 7 * np.exp(-np.exp(-0.45 * (t - 8))) + noise(25, 0.02)
    result = fitted({"t": t}, y, **settings).result_
    assert (result.best.name == "Gompertz") == (not settings)
    for formula in (*result.front, *result.rivals):
        assert absent not in formula.form and formula.size <= settings.get("max_size", 50)


def test_no_family_brings_a_unit_where_constants_may_have_none():
    model = fitted({"S": S}, RATES, units={"S": "m", "y": "m"}, constants="dimensionless")
    assert not any(constant.unit for formula in model.front_ for constant in formula.constants)


@pytest.mark.parametrize(
    ("law", "name", "text"),
    [
        ("2.3*x/(1.7 + x)", "Michaelis–Menten", "2.3*x/(1.7 + x)"),
        ("4.2/(1 + exp(-(x - 2.3)/0.4))", "logistic", "4.2/(1 + exp(-(x - 2.3)/0.4))"),
        ("3.3*exp(-(x - 2.2)**2/0.98)", "Gaussian peak", "3.3*exp(-(x - 2.2)**2/(2*0.7**2))"),
        ("sin(3*x)", None, "sin(3*x)"),
        ("exp(-x)", "exponential decay", "exp(-x)"),
        ("x*sin(x)", None, "x*sin(x)"),
    ],
)
def test_an_exact_law_is_written_as_its_family_where_that_reads_better(law, name, text):
    x = np.random.default_rng(0).uniform(0.5, 5, 100)
    best = fitted({"x": x}, eval(law, vars(np) | {"x": x}), effort=1).best_
    assert (best.verdict, best.name, str(best)) == ("exact", name, text)


T = np.linspace(5, 80, 15)


@pytest.mark.parametrize(
    ("y", "units", "form", "constant", "value", "unit"),
    [
        (3e6 * np.exp(-5e3 / (T + 273.15)), ("°C", "1/s"), "A*exp(-B/(T + 273.15))", "B", 5e3, "K"),
        (3 / (1 + np.exp((42 - T) / 4)), ("°C", "V"), "A/(1 + exp(-(T - T_mid)/w))", "T_mid", 42, "°C"),
        (70 + 90 * np.exp(-T / 20), ("min", "°F"), "y0 + A*exp(-k*T)", "y0", 70, "°F"),
        (317 * T / (12.3 + T), ("km", "m"), "Vmax*T/(Km + T)", "Km", 12.3, "km"),
    ],
)
def test_conversions_go_into_the_constants(y, units, form, constant, value, unit):
    y = y + noise(15, 1e-3 * np.ptp(y))
    best = fitted({"T": T}, y, units=dict(zip("Ty", units, strict=True))).best_
    assert best.form == form
    assert (by_name(best)[constant].value, by_name(best)[constant].unit) == (pytest.approx(value, 0.02), unit)
    np.testing.assert_allclose(best.predict({"T": T}), y, atol=4e-3 * np.ptp(y))


def test_every_constant_has_a_name_of_its_own():
    X = dict(zip(["A", "k", "A0"], np.random.default_rng(2).uniform(1, 3, (3, 60)), strict=True))
    y = 1.234567 * X["A"] * np.exp(-0.7654321 * X["k"]) + 2.345678 * X["A0"]
    law = LawFinder(effort=0.3, n_jobs=1).fit(pd.DataFrame({"A": X["A"], "C": 3.14567 / X["A"]})).laws_[0]
    for equation in (*fitted(X, y, effort=1).front_, law):
        names = [constant.name for constant in equation.constants]
        assert all(names) and len({*names, *equation.names}) == len(names) + len(equation.names)
        values = {sympy.Symbol(constant.name): constant.value for constant in equation.constants}
        symbols = {name: sympy.Symbol(name) for name in equation.symbols}
        at = {sympy.Symbol(name): 1.5 for name in equation.names}
        by_form = sympy.sympify(equation.form, symbols).subs(values | at)
        assert float(by_form) == pytest.approx(float(sympy.sympify(equation.text(True), symbols).subs(at)))


def test_a_constant_that_the_rows_leave_free_is_said_to_be():
    x = np.linspace(1, 2, 12)
    model = fitted({"x": x}, 3 * x + noise(12, 0.05), template="a*b*x + c")
    assert {name: each.determined for name, each in by_name(model.best_).items()} == {
        "a": False,
        "b": False,
        "c": True,
    }
    assert "a is not determined by these rows" in model.summary()


def test_a_fall_is_written_as_a_falling_curve():
    dose = np.geomspace(0.2, 2000, 24)
    best = fitted({"dose": dose}, 12 + 80 / (1 + (dose / 20) ** 1.5) + noise(24, 1.5)).best_
    assert best.form == "y0 + A/(1 + (dose/K)**h)"
    assert by_name(best)["A"].value == pytest.approx(80, rel=0.05)


def test_a_zero_error_is_not_taken_for_an_odd_exponent():
    x = np.linspace(15, 90, 16)
    best = fitted({"x": x}, 0.7 * np.sqrt(x - 1.6) + noise(16, 0.01)).best_
    assert best.form == "A*sqrt(x - x_0)"


def test_a_season_and_its_harmonic_share_one_period():
    t = np.arange(60.0)
    clean = 49 + 11 * np.sin(2 * np.pi * t / 12 + 1) + 3 * np.sin(4 * np.pi * t / 12 - 2)
    y = clean + np.random.default_rng(0).normal(0, 0.5, 60)
    best = SymbolicRegressor(effort=0.03, n_jobs=1).fit({"t": t}, y).best_
    values = {constant.name: constant.value for constant in best.constants if constant.error}
    assert values == pytest.approx({"y0": 49, "A": 11, "T": 12, "phi": 1, "H": 3, "psi": -2}, abs=0.3)


def test_a_term_that_huge_values_dwarf_survives_the_naming():
    x = np.linspace(-50, 50, 200)
    y = 2.1 * (1 - np.exp(-0.55 * x))
    model = SymbolicRegressor(effort=0.02, n_jobs=1, guesses=["2.1*(1 - exp(-0.55*x))"]).fit({"x": x}, y)
    np.testing.assert_allclose(model.predict({"x": x}), y, rtol=1e-8)


def test_a_decay_with_one_late_row_keeps_its_name():
    x = np.append(np.linspace(0.5, 10, 13), 60)
    assert (
        fitted({"x": x}, 37 * np.exp(-0.25 * x) + noise(14, 0.12), effort=0.3).best_.name
        == "exponential decay"
    )


def test_a_level_in_decibels_is_written_in_base_ten():
    r = np.geomspace(1, 24, 10)
    level = 94 - 20 * np.log10(r) + noise(10, 0.3)
    best = fitted({"r": r}, level, units={"r": "m", "y": "dB"}).best_
    (slope, _), covariance = np.polyfit(np.log10(r), level, 1, cov=True)
    assert "log10(r)" in best.form
    assert np.allclose(
        [by_name(best)["b"].value, by_name(best)["b"].error], [slope, covariance[0, 0] ** 0.5], rtol=0.1
    )
    assert "log10" not in fitted({"r": r}, level, units={"r": "m", "y": "V"}).best_.form


def test_a_definition_in_base_ten_has_no_factor():
    H = np.geomspace(1e-6, 0.1, 12)
    assert (
        str(SymbolicRegressor(n_jobs=1).fit({"H": H}, pd.Series(-np.log10(H), name="pH")).best_)
        == "-log10(H)"
    )


@pytest.mark.parametrize("days", [60, 150])
def test_uneven_times_show_a_wave_that_even_ones_could_not(days):
    rng = np.random.default_rng(1)
    t = np.sort(rng.uniform(0, days, 24)).round(2)
    y = 55 * np.sin(2 * np.pi * t / 4.23 + 1) + rng.normal(0, 5, 24)
    best = SymbolicRegressor(effort=0.05, n_jobs=1).fit({"t": t}, y.round(1)).best_
    assert best.name == "sine wave"
    assert best.constants[1].value == pytest.approx(4.23, abs=0.02)


def test_a_name_says_the_same_with_its_unit_in_brackets():
    x = np.array([0.5, 1, 2, 4, 6, 8, 12, 16])
    y = (30 * x / (9 + x) + np.random.default_rng(0).normal(0, 0.4, 8)).round(2)
    plain, headed = (
        SymbolicRegressor({name: "pg/mL"}, effort=0.05, n_jobs=1).fit({name: x}, y).best_
        for name in ("conc", "conc (pg/mL)")
    )
    assert (headed.name, headed.probability) == (plain.name, pytest.approx(plain.probability))


def test_repeats_that_differ_in_the_last_digit_do_not_allow_any_wave():
    times = np.sort(np.add.outer(np.arange(8.0), [0, 1e-4, 3e-4]).ravel())
    assert even_settings(np.arange(24.0)) == 24
    assert 24 < even_settings(times) < 300
