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


def test_a_template_may_use_a_computed_column():
    assert fit({"L": L, "T2": T**2}, template="a*sqrt(T2)").best_.columns == ("T2",)


def test_a_calculation_under_another_name_gets_a_warning():
    notes = [" ".join(fit({"L": L} | more).result_.notes) for more in ({"ten swings": 10 * T}, {})]
    assert "calculation" in notes[0] and "calculation" not in notes[1]
