import numba
import numpy as np
import pytest

from lawsmith.kernels import maths

NAMES = ("exp", "log", "sin", "cos", "sinh", "cosh", "tanh")
each_function = pytest.mark.parametrize("name", NAMES)
each_precision = pytest.mark.parametrize("real", [np.float32, np.float64])


@numba.njit(error_model="numpy")
def _all(xs, out):
    for i, x in enumerate(xs):
        out[0, i], out[1, i], out[2, i], out[3, i] = maths.exp(x), maths.log(x), maths.sin(x), maths.cos(x)
        out[4, i], out[5, i], out[6, i] = maths.sinh(x), maths.cosh(x), maths.tanh(x)


@np.errstate(all="ignore")
def both(name, xs):
    out = np.empty((len(NAMES), len(xs)), xs.dtype)
    _all(xs, out)
    return out[NAMES.index(name)], getattr(np, name)(xs.astype(np.longdouble)).astype(xs.dtype)


@each_precision
@each_function
def test_right_to_a_few_last_places(name, real):
    info, rng = np.finfo(real), np.random.default_rng(0)
    top = {"log": info.max / 2, "sin": 1e4, "cos": 1e4}.get(name, 0.99 * np.log(info.max))
    sizes = np.exp(rng.uniform(np.log(info.tiny), np.log(top), 20_000))
    xs = np.concatenate([sizes, -sizes, rng.uniform(-4, 4, 20_000), rng.uniform(-top, top, 20_000)]).astype(
        real
    )
    found, expected = both(name, xs)
    near_roots = info.eps * np.minimum(abs(xs), 1) * (abs(xs) + 1) / 1000 if name in ("sin", "cos") else 0
    np.testing.assert_array_equal(np.isnan(found), np.isnan(expected))
    assert not (abs(found - expected) > 8 * info.eps * abs(expected) + near_roots + info.tiny).any()


@each_precision
@each_function
def test_zeros_infinities_and_nan(name, real):
    found, expected = both(name, np.array([0.0, -0.0, 1.0, np.inf, -np.inf, np.nan, -np.nan], real))
    np.testing.assert_allclose(found, expected, rtol=4 * np.finfo(real).eps)


@each_precision
@pytest.mark.parametrize("name", ["exp", "sinh", "cosh", "tanh"])
def test_overflow_and_underflow(name, real):
    info = np.finfo(real)
    sizes = np.array([*(np.log(info.max) * np.array([1.02, 1.19, 1.21, 3, 1e5])), info.max], real)
    found, expected = both(name, np.concatenate([sizes, -sizes]))
    np.testing.assert_allclose(found, expected, rtol=0, atol=info.tiny)


@each_precision
@pytest.mark.parametrize("name", ["sin", "cos"])
def test_a_huge_angle_is_right_or_undefined(name, real):
    xs = np.geomspace(1e3, 1e30, 2000).astype(real)
    found, expected = both(name, xs)
    assert not (abs(found - expected) > np.minimum(np.finfo(real).eps * xs, 0.01)).any()
