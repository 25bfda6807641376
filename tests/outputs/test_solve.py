"""Solving a law for many rows at once."""

import numpy as np
import pytest

from lawsmith import Law
from lawsmith.expressions.parse import parse


def solve(text, x):
    return Law(parse(text, "xy"), ("x", "y"), ranges={"x": (-3, 3), "y": (-3, 3)}).solve("y", {"x": x})


def test_a_long_table_keeps_each_root_in_its_row():
    x = np.random.default_rng(0).uniform(-2, 9, 9000)
    root = np.sqrt(np.log(np.where(x > 1, x, np.nan)))
    np.testing.assert_allclose(solve("exp(y**2) - x", x), np.column_stack([-root, root]))


@pytest.mark.parametrize(
    ("text", "polynomial"),
    [
        ("x/y + y - 3", lambda x: [1, -3, x]),
        ("x/y**2 + 2/y - 1", lambda x: [-1, 2, x]),
        ("x/y - 2", lambda x: [-2, x]),
        ("x/y + y**2 - 3", lambda x: [1, 0, -3, x]),
    ],
)
def test_reciprocals_give_numpys_roots_but_never_zero(text, polynomial):
    x = np.array([0, -2.5, 0.7, 1.9, 4])
    for own, found in zip(x, solve(text, x), strict=True):
        expected = sorted(root.real for root in np.roots(polynomial(own)) if root and not root.imag)
        assert found[~np.isnan(found)].tolist() == pytest.approx(expected)


def test_a_pole_is_no_root_and_a_root_at_zero_counts_once():
    x = np.array([0.5, 4.0])
    np.testing.assert_allclose(solve("1/(2 - y) - x", x), (2 - 1 / x)[:, None], atol=1e-12)
