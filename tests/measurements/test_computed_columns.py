"""Sheets that hold calculations beside their readings."""

import numpy as np
import pandas as pd
import pytest

from lawsmith import SymbolicRegressor

L = np.linspace(0.2, 1.2, 11).round(1)
T = (2.006 * np.sqrt(L) + np.random.default_rng(0).normal(0, 0.01, 11)).round(3)


def fit(columns, target="T", **settings):
    return SymbolicRegressor(effort=0.03, n_jobs=1, **settings).fit(
        pd.DataFrame(columns), pd.Series(T, name=target)
    )


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("T^2", T**2),
        ("T² (s²)", T**2),
        ("T2", T**2),
        ("Tsq", T**2),
        ("lnT", np.log(T)),
        ("log(T)", np.log10(T)),
        ("1000/T", 1000 / T),
        ("T^2/L", T**2 / L),
    ],
)
def test_a_column_computed_from_the_target_does_not_hide_the_law(name, values):
    model = fit({"L (m)": L, name: values.round(3)}, target="T (s)")
    assert model.best_.form == "A*sqrt(L)" and repr(name) in " ".join(model.result_.notes)
    assert model.predict({"L (m)": [4.0]}) == pytest.approx(4.012, rel=0.01)


def test_a_column_that_is_only_named_like_the_target_stays():
    assert fit({"T2": L, "n": np.arange(11) % 3}).best_.columns == ("T2",)


@pytest.mark.parametrize(("target", "name"), [("P", "P_in"), ("I", "I0"), ("x'", "x"), ("rate_A", "A")])
def test_a_precise_power_of_a_column_with_a_like_name_is_a_law(target, name):
    assert fit({name: 3 * T**2, "n": np.arange(11) % 3}, target).best_.columns == (name,)


def test_a_template_may_use_a_computed_column():
    assert fit({"L": L, "T2": T**2}, template="a*sqrt(T2)").best_.columns == ("T2",)


def test_a_calculation_under_another_name_gets_a_warning():
    notes = [" ".join(fit({"L": L} | more).result_.notes) for more in ({"ten swings": 10 * T}, {})]
    assert "calculation" in notes[0] and "calculation" not in notes[1]


def test_the_source_of_a_computed_target_is_no_input():
    assert fit({"L": L, "k": np.exp(T).round(3)}, target="ln k").best_.columns == ("L",)


def test_the_trials_behind_a_mean_are_no_inputs():
    scatter = np.random.default_rng(1).normal(0, 0.1, (3, len(T)))
    trials = (10 * T + scatter - scatter.mean(axis=0)).round(2)
    sheet = {"L": L, "Average": trials.mean(axis=0).round(2)} | {
        f"Trial {n}": trials[n - 1] for n in (1, 2, 3)
    }
    assert fit(sheet).best_.form == "A*sqrt(L)"


def test_repeated_readings_of_a_true_input_stay():
    readings = T / 3 + np.random.default_rng(1).normal(0, 0.003, len(T))
    first, second = readings + np.random.default_rng(2).normal(0, 0.003, (2, len(T)))
    assert {"x1", "x2"} & {*fit({"x1": first, "x2": second, "n": np.arange(11) % 3}).best_.columns}


def test_the_mean_of_repeats_is_no_input_for_them():
    trials = pd.DataFrame(
        np.random.default_rng(1).normal(T, 0.01, (3, len(T))).T, columns=["T1", "T2", "T3"]
    ).round(3)
    sheet = {"L": L, "mean": trials.mean(axis=1).round(3), "mean^2": (trials.mean(axis=1) ** 2).round(3)}
    assert SymbolicRegressor(effort=0.03, n_jobs=1, repeats=True).fit(sheet, trials).best_.columns == ("L",)


@pytest.mark.parametrize("repeats", [2, 3, 10])
def test_a_proportion_is_not_taken_for_the_mean_of_its_repeats(repeats):
    for seed in range(3):
        trials = np.random.default_rng(seed).normal(3 * L, 0.05, (repeats, len(L))).T
        model = SymbolicRegressor(effort=0.01, n_jobs=1, repeats=True, operators="+ *", breaks=0)
        assert model.fit(
            {"L": L, "n": np.arange(11) % 3}, pd.DataFrame(trials).add_prefix("y")
        ).best_.columns == ("L",)


@pytest.mark.parametrize(
    "columns",
    [
        {"T (ms)": 1000 * T},
        {"T/T0": T / T[0]},
        {"T_min": 0.98 * T, "T_max": T + 0.03},
        {"lower": T - 0.02, "upper": T + 0.03},
    ],
)
def test_the_target_s_bounds_and_other_units_are_no_inputs(columns):
    assert fit({"L (m)": L} | columns, target="T (s)").best_.form == "A*sqrt(L)"


def test_true_inputs_may_enclose_the_target():
    low = T - np.random.default_rng(0).uniform(0.5, 2, len(T))
    assert fit({"T_low": low, "T_high": 3 * T - 2 * low, "L": L}).best_.columns == ("T_low", "T_high")
