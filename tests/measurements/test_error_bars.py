"""Error bars on inputs, columns that are bars, and repeats side by side."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares

from lawsmith import LawFinder, SymbolicRegressor, load
from lawsmith.cli import main
from lawsmith.errors import LawsmithError
from lawsmith.tables import numeric_table
from lawsmith.tables.bar_columns import bar_columns

GROWTH = "a*exp(k*V)"


def model(template=GROWTH, **settings):
    return SymbolicRegressor(template=template, effort=0.03, n_jobs=1, **settings)


def numbers(fitted):
    return np.array(
        [(constant.value, constant.error) for constant in fitted.best_.constants if constant.error]
    ).T


@pytest.fixture(scope="module")
def diode():
    rng, true = np.random.default_rng(0), np.linspace(0, 4, 20)
    clean = 1.7 * np.exp(0.93 * true)
    columns = {
        "V": rng.normal(true, 0.07),
        "dV": 0.07,
        "I": rng.normal(clean, 0.01 * clean),
        "dI": 0.01 * clean,
    }
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def given(diode):
    return model().fit(diode[["V"]], diode.I, sigma=diode.dI, x_sigma={"V": diode.dV})


def test_it_is_orthogonal_distance_regression(diode, given):
    def distances(unknowns):
        (a, k), true = unknowns[:2], unknowns[2:]
        return np.concatenate([(a * np.exp(k * true) - diode.I) / diode.dI, (true - diode.V) / diode.dV])

    solved = least_squares(distances, [1.7, 0.9, *diode.V], xtol=1e-13, ftol=1e-13)
    errors = np.sqrt(np.diag(np.linalg.inv(solved.jac.T @ solved.jac)))
    np.testing.assert_allclose(numbers(given)[0], solved.x[:2], rtol=2e-4)
    np.testing.assert_allclose(numbers(given)[1], errors[:2], rtol=0.01)
    assert given.best_.verdict == "within noise"
    assert model().fit(diode[["V"]], diode.I, sigma=diode.dI).best_.verdict == "approximate"


def test_the_search_finds_the_law_under_the_inputs_bars(diode):
    best = model(None).fit(diode.drop(columns="I"), diode.I).best_
    assert (best.name, best.verdict) == ("exponential growth", "within noise")


def test_an_intrinsic_scatter_is_measured_and_the_slope_is_not_flattened():
    rng = np.random.default_rng(0)
    true = rng.normal(0, 1, 1500)
    x, y = rng.normal(true, 0.5), rng.normal(1 + 2 * true, np.hypot(0.2, 0.8))
    fitted = model("a + b*x").fit({"x": x}, y, sigma=0.2, x_sigma={"x": 0.5})
    assert np.polyfit(x, y, 1)[0] < 1.7
    assert numbers(fitted)[0, 1] == pytest.approx(2, abs=0.1)
    assert fitted.best_.scatter.intrinsic == pytest.approx(0.8, rel=0.15)
    assert model("a + b*x").fit({"x": x}, y, sigma=0.83, x_sigma=0.5).best_.verdict == "within noise"
    _, low, high = fitted.predict({"x": x}, interval=0.9)
    assert np.mean((low < y) & (y < high)) == pytest.approx(0.9, abs=0.03)


def test_a_wild_row_does_not_bend_the_law(diode, given):
    fitted = model().fit(diode.drop(columns="I"), diode.I.where(diode.index != 7, 60).rename("I"))
    assert fitted.result_.outliers == (7,)
    np.testing.assert_array_less(np.abs(numbers(fitted)[0] - numbers(given)[0]), 2 * numbers(given)[1])


@pytest.mark.parametrize("options", [[], ["--sigma", "I=dI, V=dV"], ["--sigma", "dI", "--sigma", "V=70"]])
def test_the_command_takes_bars_in_any_unit(diode, given, options, tmp_path, capsys):
    is_number = "V=70" in options  # in the column's own unit
    columns = {
        "V (mV)": 1e3 * diode.V,
        "dV (V)": diode.dV,
        "I (A)": diode.I,
        "dI (%)": 100 * diode.dI / diode.I,
    }
    pd.DataFrame(columns).drop(columns=["dV (V)"] * is_number).to_csv(tmp_path / "a.csv", index=False)
    arguments = [
        "fit",
        str(tmp_path / "a.csv"),
        "--target",
        "I",
        "--template",
        GROWTH,
        "--jobs",
        "1",
        "--json",
    ]
    assert main([*arguments, *options]) == 0
    answer = json.loads(capsys.readouterr().out)
    found = np.array(
        [(constant["value"], constant["error"]) for constant in answer["best"]["constants"][:2]]
    ).T
    np.testing.assert_allclose(found * [1, 1e3], numbers(given), rtol=1e-3)
    assert list(answer["ranges"]) == ["V"]


def test_a_note_tells_of_named_bars_and_an_option_undoes_them(diode, given):
    X = diode.drop(columns="I")
    fitted = model().fit(X, diode.I)
    np.testing.assert_allclose(numbers(fitted), numbers(given), rtol=1e-6)
    assert any(
        "'I' from 'dI', 'V' from 'dV'" in note and "bars=None" in note for note in fitted.result_.notes
    )
    assert list(model(bars=None).fit(X, diode.I).result_.ranges) == ["V", "dV", "dI"]
    assert "dV" in model("a*exp(k*V) + dV").fit(X, diode.I).result_.ranges


@pytest.mark.parametrize("name", ["T_err", "e_T", "sigma_T", "T error", "σT", "T_sd", "dT", "ΔT", "err"])
def test_names_of_bars(name):
    rng = np.random.default_rng(0)
    L = rng.uniform(1, 5, 30)
    table = numeric_table({"L": L, "T": 2 * L + rng.normal(0, 0.1, 30), name: rng.uniform(0.05, 0.15, 30)})
    assert bar_columns(table, ["L", name], "T") == {name: "T"}


def test_quantities_that_are_only_named_like_bars():
    rng = np.random.default_rng(0)
    T, dT, m, x, width = (rng.uniform(*span, 40) for span in ((280, 380), (1, 5), (1, 3), (1, 3), (1, 3)))
    t = np.cumsum(steps := rng.uniform(0.1, 0.2, 40))
    columns = {"T": T, "dT": dT, "m": m, "x": x, "sigma_x": width, "t": t, "dt": steps, "m_err": m - 2}
    table = numeric_table(columns | {"Q": rng.normal(4.2 * m * dT, 0.3)})
    assert bar_columns(table, list(columns), "Q") == {}


def test_bars_enter_no_implicit_law():
    x = np.linspace(1, 5, 30)
    finder = LawFinder(effort=0.02, n_jobs=1).fit({"x": x, "x_err": 0.01 * x, "y": 3 / x})
    assert [law.columns for law in finder.laws_] == [("x", "y")]


def test_roots_of_counts_give_way_to_the_counts():
    V = np.linspace(0, 6, 40)
    N = np.random.default_rng(0).poisson(40 * np.exp(-V))
    fitted = model().fit({"V": V, "N_err": np.sqrt(np.maximum(N, 1))}, pd.Series(N, name="N"))
    assert (fitted.best_.scatter.counting, list(fitted.result_.ranges)) == ("poisson", ["V"])


@pytest.mark.parametrize(
    ("x_sigma", "loss", "message"),
    [
        ({"W": 0.1}, "auto", "W"),
        ({"V": -0.1}, "auto", "negative"),
        ({"V": 0.1}, "absolute", "auto or squared"),
    ],
)
def test_wrong_bars_are_refused(diode, x_sigma, loss, message):
    with pytest.raises(LawsmithError, match=message):
        model(loss=loss).fit(diode[["V"]], diode.I, x_sigma=x_sigma)


def test_repeats_side_by_side_are_offered_and_then_fitted_as_one_column(tmp_path, capsys):
    L = np.linspace(20, 100, 9)
    T = np.random.default_rng(0).normal(0.2 * np.sqrt(L), 0.01, (3, 9)).round(2)
    T[1, 4] = np.nan
    table = pd.DataFrame({"L (cm)": L, "T1 (s)": T[0], "T2 (s)": T[1], "T3 (ms)": 1e3 * T[2]})
    table.assign(**{"T3 (ms)": T[2]}).rename(columns={"T3 (ms)": "T3 (s)"}).to_csv(
        tmp_path / "a.csv", index=False
    )
    arguments = [
        "fit",
        str(tmp_path / "a.csv"),
        "--template",
        "a*sqrt(L)",
        "--loss",
        "squared",
        "--jobs",
        "1",
    ]
    main([*arguments, "--target", "T1"])
    assert "--repeats T1,T2,T3" in capsys.readouterr().out

    main([*arguments, "--repeats", "T1,T2,T3", "--save", str(tmp_path / "a.json")])
    X, y = table.iloc[:, :1], table.iloc[:, 1:]
    in_python = model("a*sqrt(L)", repeats=True, loss="squared").fit(X, y)
    kept = ~np.isnan(T.ravel())
    (slope,), (squares,), *_ = np.linalg.lstsq(np.tile(np.sqrt(L), 3)[kept, None], T.ravel()[kept])
    error = np.sqrt(squares / 25 / np.tile(L, 3)[kept].sum())
    for fitted in (load(tmp_path / "a.json"), in_python):
        assert (fitted.result_.target, fitted.result_.rows) == ("T", 26)
        np.testing.assert_allclose(numbers(fitted)[:, 0], [slope, error], rtol=1e-6)
    assert in_python.score(X, y) > 0.99


@pytest.mark.parametrize("is_relative", [False, True])
def test_bars_from_three_repeats_give_truer_errors_than_a_weighted_fit(is_relative):
    x, misses = np.geomspace(1, 30, 12), {"auto": [], "squared": []}
    for seed in range(40):
        noise = np.random.default_rng(seed).normal(size=(3, 12)) * (0.05 * x if is_relative else 0.3)
        y, bars = 2 * x + noise.mean(axis=0), noise.std(axis=0, ddof=1) / np.sqrt(3)
        for loss, found in misses.items():
            slope, error = numbers(model("a*x", loss=loss).fit({"x": x}, y, sigma=bars))[:, 0]
            found.append(abs(slope - 2) / error)
    floored, plain = (np.sqrt(np.mean(np.square(each))) for each in misses.values())
    assert floored < min(1.7, 0.8 * plain)


@pytest.mark.parametrize("runs", [1, 3])
def test_a_row_whose_bar_is_tiny_by_accident_does_not_rule_the_fit(runs):
    x, run = np.tile(np.linspace(1, 10, 12), runs), np.repeat(list("abc"[:runs]), 12)
    noise, bars = np.random.default_rng(0).normal(0, 0.3, len(x)), np.full(len(x), 0.3)
    noise[[0, 5, 11]], bars[[0, 5, 11]] = [-0.5, 0.2, 0.5], [0.004, 0.01, 0.003]
    table = pd.DataFrame({"x": x} | ({"run": run} if runs > 1 else {}))
    y = 2 * x + 5 * (1 + np.unique(run, return_inverse=True)[1]) + noise
    fitted = model("a + b*x").fit(table, y, sigma=bars)
    slope = next(each for each in fitted.best_.constants if each.name == "b")
    assert abs(slope.value - 2) < 0.08 and abs(slope.value - 2) < 2.5 * slope.error
    assert fitted.best_.verdict == "within noise" and any("floor" in note for note in fitted.result_.notes)
    chi_square = np.sum(np.square((y - fitted.predict(table)) / bars)) / (len(x) - 1 - runs)
    assert fitted.best_.reduced_chi_square == pytest.approx(chi_square, rel=0.1)


@pytest.mark.parametrize("order", [["V", "I", "sd"], ["V", "I", "n", "sd"], ["V", "I", "sd", "n"]])
def test_a_bare_deviation_belongs_to_the_target_that_was_taken_out(order):
    V, rng = np.linspace(1, 10, 12), np.random.default_rng(0)
    sheet = pd.DataFrame({"V": V, "I": rng.normal(2 * V, 0.1), "sd": 0.1, "n": rng.integers(3, 30, 12)})[
        order
    ]
    assert model("a*V").fit(sheet.drop(columns="I"), sheet.I).result_.bars == {"I": "sd"}


def test_bare_bars_after_even_settings_belong_to_the_next_column():
    dose, se = np.arange(1.0, 13), np.linspace(0.1, 0.6, 12)
    table = numeric_table(pd.DataFrame({"dose": dose, "se": se, "effect": 2 + dose**1.1}))
    assert bar_columns(table, ["dose", "se"], "effect") == {"se": "effect"}
