"""A few readings at even settings, as from a coarse scale."""

import numpy as np
import pytest
from explicit.tables import fitted

from lawsmith.model.rounding import target_steps


@pytest.mark.parametrize("division", [0.05, 0.25, 0.5, 2, 5, 10, 200])
def test_the_division_of_a_scale_is_read_from_the_values(division):
    readings = (division * np.random.default_rng(0).integers(-90, 90, 12)).round(2)
    assert target_steps(readings) == pytest.approx(division)


def test_readings_to_the_last_digit_seldom_seem_coarser():
    rng = np.random.default_rng(0)
    tables = (rng.integers(100, 999, rng.integers(4, 13)) / 10 for _ in range(500))
    assert np.mean([target_steps(readings).max() > 0.11 for readings in tables]) < 0.01


@pytest.mark.parametrize(("slope", "offset"), [(100, 0), (1, 1), (20, -10)])
def test_five_round_readings_on_a_line_give_the_line(slope, offset):
    x = np.arange(1.0, 6)
    assert fitted({"x": x}, slope * x + offset).predict({"x": [7]}) == pytest.approx(slope * 7 + offset)


@pytest.mark.parametrize(
    ("slope", "spacing", "rows", "division"), [(0.24177, 1, 20, 0.25), (3.9167, 10, 13, 5), (6.478, 1, 8, 1)]
)
def test_the_pattern_of_rounding_is_no_law(slope, spacing, rows, division):
    x = spacing * np.arange(1.0, rows + 1)
    best = fitted({"x": x}, division * np.round(slope * x / division), 1).best_
    assert best.name in ("proportion", "straight line")
    assert best.verdict != "exact"


def test_three_standards_give_a_curve_through_them_that_is_not_called_sure():
    model = fitted({"x": [1.0, 2, 3]}, [10.13, 12.21, 14.28], 1)
    assert model.predict({"x": [1.5, 2.5]}) == pytest.approx([11.17, 13.24], abs=0.1)
    assert model.best_.probability <= 0.5


@pytest.mark.parametrize("spacing", [1, 2, 5, 10])
def test_a_line_with_a_round_slope_is_written_as_a_line(spacing):
    x = spacing * np.arange(1.0, 12)
    assert str(fitted({"x": x}, (9.6 + 1.5 * x).round(2)).best_) == "3*x/2 + 9.6"
