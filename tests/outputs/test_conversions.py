"""Unit conversions, as results write them."""

import numpy as np
import pandas as pd
import pytest

from lawsmith import SymbolicRegressor

X = pd.DataFrame(np.random.default_rng(3).uniform(1, 5, (60, 2)), columns=["a", "b"])


@pytest.mark.parametrize(
    ("template", "units", "y", "text"),
    [
        ("k*a", {"a": "mol/L", "y": "%"}, 1.45 * X.a, "1.45*a"),
        ("k*a*b", {"a": "%", "b": "m", "y": "km"}, 0.00145 * X.a * X.b, "1.45*a*b/1000"),
        ("k*(a - b)", {"a": "%", "b": "%", "y": "m"}, 1.45 * (X.a - X.b), "1.45*(a - b)"),
        ("k*a", {"a": "%", "y": "%"}, 1.45 * X.a, "1.45*a"),
        ("k*a", {"a": "°C", "y": "°F"}, 1.8 * X.a + 32, "1*(a + 273.15)*1.8 - 459.67"),
    ],
)
def test_a_templates_conversions_follow_each_product(template, units, y, text):
    model = SymbolicRegressor(units, template=template, effort=0.02, n_jobs=1).fit(X, y.rename("y"))
    assert str(model.best_) == text
    assert model.predict(X) == pytest.approx(y)


@pytest.mark.parametrize(("size", "unit"), [(1e-30, "°C"), (1e-9, "°F"), (1e-5, "°C")])
def test_a_tiny_target_is_not_lost_beside_its_scales_zero(size, unit):
    y = (size * X.a**2).rename("y")
    best = SymbolicRegressor({"a": "m", "b": "s", "y": unit}, effort=0.05, n_jobs=1).fit(X, y).best_
    assert best.size == 4
    assert best.predict(X) / y.to_numpy() == pytest.approx(1)
