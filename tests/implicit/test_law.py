"""A Law's residual, distance and roots, and the kernel that ranks relations."""

import numpy as np
import pytest
from scipy.linalg import eigh
from scipy.special import lambertw

from lawsmith import Law, LawsmithError
from lawsmith.expressions.parse import parse
from lawsmith.kernels.pencil import bordered_maxima

nan = np.nan


def law(text):
    return Law(parse(text, "xy"), ("x", "y"), spreads={"x": 2, "y": 2}, ranges={"x": (-3, 3), "y": (-3, 3)})


@pytest.mark.parametrize(
    ("text", "x", "roots"),
    [
        ("x**2 + y**2 - 16", [0, 4, 5], [[-4, 4], [0, nan], [nan, nan]]),
        ("x*y - 2", [1, 0], [[2], [nan]]),
        ("y**4 + x**4 - 16", [0, 2, 3], [[-2, 2], [0, nan], [nan, nan]]),
        ("1/(y - 1) - x", [2, 1e-6], [[1.5], [1e6 + 1]]),
        ("cos(y) - x", [0.5, 1, 2], [[-np.pi / 3, np.pi / 3], [0, nan], [nan, nan]]),
        ("sqrt(y - 1) - x", [1e-3, -1], [[1 + 1e-6], [nan]]),
        ("log(y) - x", [-40, 40], [[np.exp(-40)], [np.exp(40)]]),
        ("y*exp(y) - x", [-0.2], [[lambertw(-0.2, -1).real, lambertw(-0.2).real]]),
        ("(y - 1.2345)**2*exp(y) - x", [1e-8], [[-24.9511, 1.234446, 1.234554]]),
    ],
)
def test_solve_gives_every_real_branch(text, x, roots):
    np.testing.assert_allclose(
        law(text).solve("y", {"x": x}), roots, rtol=5e-6, atol=1e-20 if "log" in text else 1e-7
    )


def test_solve_agrees_with_numpy_on_a_quintic():
    x = np.random.default_rng(0).uniform(-6, 6, 40)
    for own, found in zip(x, law("y**5 - 5*y**3 + 4*y - x").solve("y", {"x": x}), strict=True):
        roots = np.roots([1, 0, -5, 0, 4, -own])
        assert found[~np.isnan(found)] == pytest.approx(np.sort(roots[roots.imag == 0].real))


def test_solve_names_a_column_that_the_law_lacks():
    with pytest.raises(LawsmithError, match="'z'"):
        law("x - y").solve("z", {"x": [1]})


def test_distance_is_to_the_nearest_point():
    points = np.random.default_rng(0).uniform(-4, 4, (50, 2))
    t = np.linspace(0, 2 * np.pi, 40_000)
    nearest = np.hypot(points[:, :1] - 3 * np.cos(t), points[:, 1:] - 2 * np.sin(t)).min(axis=1)
    ellipse = law("x**2/9 + y**2/4 - 1")
    assert ellipse.distance(points, {"x": 1, "y": 1}) == pytest.approx(nearest, rel=0.01)
    assert ellipse.distance(points) == pytest.approx(nearest / 2, rel=0.01)
    assert ellipse.residual(points) == pytest.approx(np.square(points / [3, 2]).sum(axis=1) - 1)


def test_bordered_maxima_lie_between_the_old_maximum_and_the_new():
    F, G = np.random.default_rng(0).normal(size=(2, 12, 40))
    F[11] = F[0] - 2 * F[1] + F[2] + 1e-3 * F[11]
    A, B, out = F @ F.T, G @ G.T, np.empty((1, 12))
    maxima, vectors = eigh(B[:3, :3], A[:3, :3])
    diagonals = np.array([np.diag(A), np.diag(B), np.full(12, 1e-13)])
    members, vectors = np.array([[0, 1, 2]]), np.ascontiguousarray(vectors[None])
    bordered_maxima(A, B, diagonals, members, vectors, maxima[None], np.empty((5, 12)), out)
    exact = np.array(
        [eigh(B[own][:, own], A[own][:, own])[0][-1] for g in range(3, 12) for own in [[0, 1, 2, g]]]
    )
    assert (out[0, 3:] >= maxima[-1] - 1e-9).all()
    assert (out[0, 3:] <= exact * (1 + 1e-6)).all()
    assert out[0, 11] == pytest.approx(exact[-1], rel=1e-3)
