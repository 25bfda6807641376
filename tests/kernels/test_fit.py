import numpy as np
import pytest
from random_trees import NAMES, reference
from scipy.optimize import least_squares

from lawsmith.expressions.language import Language
from lawsmith.expressions.parse import Unknowns, parse
from lawsmith.expressions.tree import const, constants, with_constants
from lawsmith.kernels.fit import fit
from lawsmith.kernels.program import Rows, decode, encode

LANGUAGE = Language.of("bell(u, s) = exp(-(u/s)**2/2)/s")
X = np.random.default_rng(0).uniform(0.2, 3, (3, 300))


def model(text, start):
    tree = parse(text, NAMES, LANGUAGE.signatures, Unknowns())
    return with_constants(tree, [const(value, label) for label, value in enumerate(start, 1)])


def fitted(tree, y, weight=1.0, rows=X, real=np.float64, **options):
    data = Rows.of(rows, y, weight, LANGUAGE.defined, real)
    (program,), (error,) = fit([encode(tree, LANGUAGE.defined)], data, **options)
    return [leaf.value for leaf in constants(decode(program, LANGUAGE.defined))], error


@pytest.mark.parametrize(("real", "rtol"), [(np.float32, 2e-3), (np.float64, 1e-6)])
@pytest.mark.parametrize(
    ("text", "truth", "start"),
    [
        ("a*x + b*y + c", [2, -3, 0.5], [0, 0, 0]),
        ("a*exp(-b*x) + c", [5, 1.3, 0.5], [1, 1, 1]),
        ("a*x**b/(c + y)", [2, 1.7, 0.4], [1, 1, 1]),
        ("a*sin(b*x + c)", [2, 3, 0.5], [1, 2.8, 1]),
        ("a*x*exp(-a*y) + b*z + b", [1.5, 0.2], [1, 1]),
        ("a*bell(x - b, c)", [3, 1.5, 0.4], [1, 1.2, 1]),
    ],
)
def test_the_optimum_is_scipys(text, truth, start, real, rtol):
    def predict(parameters):
        return reference(model(text, parameters), X)

    weight = 1 / X[2]
    y = predict(truth) + 0.05 * X[2] * np.random.default_rng(1).normal(size=300)
    best = least_squares(lambda p: (predict(p) - y) * weight, truth, xtol=1e-14, ftol=1e-14, gtol=1e-14)
    found, error = fitted(model(text, start), y, weight, real=real, iterations=100, tolerance=1e-14)
    np.testing.assert_allclose(found, best.x, rtol)
    assert error == pytest.approx(2 * best.cost, rel=rtol)


@pytest.mark.parametrize("scale", [1e-200, 1e-30, 1e30, 1e200])
def test_any_scale_of_the_target(scale):
    y = 3 * scale * np.exp(-0.7 * X[0])
    found, _ = fitted(model("a*exp(-b*x)", [scale, 1]), y, 1 / scale)
    np.testing.assert_allclose(found, [3 * scale, 0.7], 1e-10)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_any_scale_of_a_column(scale):
    found, _ = fitted(model("a*exp(-b*x)", [1, 1 / scale]), 3 * np.exp(-0.7 * X[0]), rows=X * scale)
    np.testing.assert_allclose(found, [3, 0.7 / scale], 1e-10)


def test_constants_that_do_nothing_or_repeat_each_other_do_no_harm():
    (a, b, c), error = fitted(model("a*b*x + c*(y - y)", [1, 1, 7]), 6 * X[0])
    assert (a * b, c, error) == pytest.approx((6, 7, 0))


def test_a_step_out_of_the_domain_is_taken_back():
    found, _ = fitted(model("log(x - a)", [-3]), np.log(X[0] - 0.19), iterations=100)
    assert found == pytest.approx([0.19])


def test_a_row_at_zero_does_not_stop_a_power():
    rows = np.where(np.arange(300) == 3, 0, X)
    found, _ = fitted(
        model("a*x**b + sqrt(c*y)", [1, 1, 1]), 2 * rows[0] ** 0.6 + np.sqrt(3 * rows[1]), rows=rows
    )
    assert found == pytest.approx([2, 0.6, 3])


def test_an_undefined_start_is_reported_and_left_alone():
    assert fitted(model("sqrt(x - a)", [1]), X[0]) == ([1], np.inf)


@pytest.mark.parametrize("iterations", [0, 1, 2, 5])
def test_the_error_is_that_of_the_constants_returned(iterations):
    text, y = "a*cos(b*x)", 2 * np.cos(3 * X[0])
    found, error = fitted(model(text, [1, 2]), y, iterations=iterations)
    before, after = (np.sum((reference(model(text, p), X) - y) ** 2) for p in ([1, 2], found))
    assert error == pytest.approx(after)
    assert after <= before


def test_a_batch_is_fitted_one_by_one_into_copies():
    programs = [encode(model(*case)) for case in [("a*x + b*y", [1, 1]), ("x", []), ("a", [0])]]
    originals = [program.copy() for program in programs]
    y = 2 * X[0] - X[1]
    _, errors = fit(programs, Rows.of(X, y))
    np.testing.assert_allclose(errors, [0, np.sum((X[0] - y) ** 2), 300 * y.var()], 1e-6, 1e-20)
    assert all(map(np.array_equal, programs, originals))


def test_a_row_of_no_weight_may_be_undefined():
    weight = (np.arange(300) != 5).astype(float)
    found, _ = fitted(model("a*sqrt(x)", [1]), 3 * np.sqrt(X[0]), weight, rows=X * (2 * weight - 1))
    assert found == pytest.approx([3])


def test_the_divisor_of_a_needless_term_stays_finite():
    (divisor,), error = fitted(model("1e300*x/a", [1e308]), np.zeros(X.shape[1]))
    assert np.isfinite([divisor, error]).all()
