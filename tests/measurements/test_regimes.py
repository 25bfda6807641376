"""Laws with breaks."""

import numpy as np
import pytest
from scipy.optimize import curve_fit

from benchmarks.regimes import broken_law
from lawsmith import SymbolicRegressor, load
from lawsmith.errors import LawsmithError
from lawsmith.expressions.cases import has_cases, where
from lawsmith.expressions.language import Language
from lawsmith.expressions.tree import call, const, var
from lawsmith.model.data import Data
from lawsmith.model.likelihoods.named import named_likelihood
from lawsmith.model.polish import polish
from lawsmith.model.space import Space

X = np.random.default_rng(0).uniform(0, 10, 120)
NOISE = np.random.default_rng(1).normal(size=120)


def fitted(y, columns=None, **settings):
    return SymbolicRegressor(**{"effort": 0.06, "n_jobs": 1} | settings).fit(columns or {"x": X}, y)


def breaks(model):
    return [constant for constant in model.best_.constants if constant.meaning.startswith("break")]


@pytest.mark.parametrize(
    "template",
    ["a + h*step(x - b)", "a + h*step(x/b - 1)", "a if x < b else h", "h*step(b - x) + a*(1 - step(b - x))"],
)
def test_a_jump_in_a_template_is_placed_in_its_gap(template):
    model = fitted(1 + 3 * (X > 6.3) + 0.1 * NOISE, template=template, units={"x": "m"})
    (b,) = (constant for constant in model.best_.constants if constant.name == "b")
    low, high = X[X < 6.3].max(), X[X > 6.3].min()
    assert (b.value, b.unit) == (pytest.approx((low + high) / 2), "m")
    assert 1.96 * b.error == pytest.approx(0.95 * (high - low) / 2, rel=0.01)
    assert model.best_.unseen_error < 0.12


@pytest.fixture(scope="module")
def hinge():
    return 5.3 + 0.83 * X - 2.9 * np.maximum(X - 4.4, 0) + 0.15 * NOISE


def test_a_join_has_the_place_and_error_of_a_segmented_regression(hinge):
    model = fitted(hinge)
    expected, covariance = curve_fit(
        lambda x, a, b, c, at: a + b * x + c * np.maximum(x - at, 0), X, hinge, [5, 1, -3, 4]
    )
    (found,) = breaks(model)
    assert "join" in found.meaning
    assert found.value == pytest.approx(expected[3], abs=found.error / 4)
    assert found.error == pytest.approx(np.sqrt(covariance[3, 3]), rel=0.1)
    assert np.ptp(model.predict({"x": found.value + np.array([-1e-9, 1e-9])})) < 1e-6


@pytest.mark.parametrize("settings", [{"breaks": 0}, {"operators": "+ - * /"}])
def test_breaks_can_be_ruled_out(hinge, settings):
    assert not any(" if " in str(formula) for formula in fitted(hinge, effort=0.04, **settings).front_)


def test_too_many_breaks_are_refused(hinge):
    with pytest.raises(LawsmithError, match="breaks"):
        fitted(hinge, breaks=3)


def test_a_break_is_in_its_columns_unit_and_outlives_saving(tmp_path):
    T = 8 * X - 20
    y = np.where(T < 21.5, 40 + 0.7 * T, 90 - 0.5 * T) + 0.5 * NOISE
    model = fitted(y, {"T": T}, units={"T": "degC", "y": "kW"})
    (found,) = breaks(model)
    assert T[T < 21.5].max() < found.value < T[T > 21.5].min()
    assert "jump" in found.meaning
    assert " if T < " in model.summary()
    assert "otherwise" in model.summary()
    model.save(tmp_path / "a.json")
    assert load(tmp_path / "a.json").best_.tree == model.best_.tree
    # Within the gap, a new row may be on either side.
    _, low, high = model.predict({"T": [found.value - found.error / 2]}, interval=0.95)
    assert low[0] < 55.1 < 79.2 < high[0]


def test_a_break_along_a_dimensionless_group_is_found_exactly():
    rng = np.random.default_rng(0)
    D, nu, Re = rng.uniform(10, 50, 150), rng.uniform(1e-6, 4e-6, 150), np.exp(rng.uniform(5.5, 11, 150))
    columns = {"D": D, "nu": nu, "v": Re * nu / (D / 1000)}
    f = np.where(Re < 2300, 64 / Re, 0.316 * Re**-0.25)
    model = fitted(f, columns, units={"D": "mm", "nu": "m**2/s", "v": "m/s", "y": "1"}, effort=0.2)
    (found,) = breaks(model)
    assert model.best_.verdict == "exact"
    assert Re[Re < 2300].max() < found.value < Re[Re > 2300].min()
    assert not found.unit


def test_a_templates_break_along_celsius_is_a_reading(hinge):
    model = fitted(hinge, template="a + b*max(at - x, 0) + c*max(x - at, 0)", units={"x": "degC"})
    (at,) = (constant for constant in model.best_.constants if constant.name == "at")
    assert (at.value, at.unit) == (pytest.approx(4.4, abs=0.05), "°C")
    assert model.score({"x": X}, hinge) > 0.99


def test_two_breaks():
    y = np.select([X < 3, X < 7], [2.2 * X, 11.0], 20 - 1.7 * X) + 0.1 * NOISE
    assert [round(found.value) for found in breaks(fitted(y))] == [3, 7]


def test_a_piece_need_not_be_defined_beyond_its_rows():
    y = 2.1 * np.sqrt(np.maximum(6.4 - X, 0)) + 0.02 * NOISE
    model = fitted(y, template="a*sqrt(b - x) if x < b else 0")
    values = {constant.name: constant.value for constant in model.best_.constants}
    assert (values["a"], values["b"]) == pytest.approx((2.1, 6.4), rel=0.005)


@pytest.mark.parametrize("law", [lambda x: 9 * x / (1.3 + x), lambda x: 9 / (1 + np.exp(-2 * (x - 5)))])
def test_a_smooth_curve_gets_no_break(law):
    assert not breaks(fitted(law(X) + 0.2 * NOISE))


def test_a_search_goes_on_from_a_law_in_cases(hinge):
    model = fitted(hinge, warm_start=True, guesses="a*x + c if x < b else d - e*x", breaks=0, effort=0.01)
    assert breaks(model.fit({"x": X}, hinge))[0].value == pytest.approx(4.4, abs=0.1)


def test_a_break_is_found_at_any_magnitude(hinge):
    (found,) = breaks(fitted(1e200 * hinge, {"x": 1e-100 * X}))
    assert found.value == pytest.approx(4.4e-100, rel=0.03)


def test_an_exact_law_sheds_a_break_that_it_does_not_need():
    space = Space((None,), None, Language.of(), True, frozenset({0}))
    data = Data(space, X[None], 2.7 * np.exp(-0.31 * X) + 1.3 * X, np.ones(120), None, np.arange(120))
    law = call(
        "add",
        call("mul", const(2.7), call("exp", call("mul", const(-0.31), var(0)))),
        call("mul", const(1.3), var(0)),
    )
    tree = where(var(0), const((np.sort(X)[-2] + X.max()) / 2, 99), law, const(data.y[X.argmax()]))
    polished, _ = polish(data, named_likelihood(data, "squared", 1.0, 0.0), tree)
    assert polished.exactness and not has_cases(polished.tree)


def test_a_jump_beats_a_steep_smooth_imitation():
    rng = np.random.default_rng([101, 11])
    law = broken_law(rng, 11)
    assert len(breaks(fitted(rng.normal(law.clean, law.noise), law.inputs))) == 1


@pytest.mark.parametrize(
    ("law", "place", "noise"),
    [
        (lambda x: np.minimum(0.3 * x, 2.5), 2.5 / 0.3, 0.02),
        (lambda x: 1.8 * np.maximum(x - 4.4, 0), 4.4, 0.08),
        (lambda x: np.minimum(7 * x, 24 + 0.5 * x), 24 / 6.5, 0.2),
    ],
    ids=["clipped", "threshold", "yield"],
)
def test_a_broken_line_is_found_in_twelve_rows(law, place, noise):
    x = np.arange(1.0, 13)
    y = np.random.default_rng(0).normal(law(x), noise).round(2)
    best = SymbolicRegressor(n_jobs=1).fit({"x": x}, y).best_
    (found,) = [constant for constant in best.constants if constant.meaning.startswith("break")]
    assert found.value == pytest.approx(place, rel=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_readings_at_a_detection_limit_do_not_bend_the_law(seed):
    S = np.geomspace(0.5, 40, 12).round(2)
    v = (43 * S / (4 + S) + np.random.default_rng(seed).normal(0, 0.3, 12)).round(2)
    model = fitted(np.where(S < 0.8, 0, v), {"S": S})
    (top, half), covariance = curve_fit(lambda s, top, half: top * s / (half + s), S[2:], v[2:], [40, 4])
    found = {constant.name: constant for constant in model.best_.constants}
    assert np.allclose([found["Vmax"].value, found["Km"].value], [top, half], rtol=0.01)
    assert found["Km"].error > 0.9 * covariance[1, 1] ** 0.5
    assert model.predict({"S": [0.6]}) == 0 and not model.best_.scatter.relative


def test_a_saturated_detector_reads_one_level():
    S = np.geomspace(0.5, 40, 11).round(2)
    v = (43 * S / (4 + S) + 0.3 * NOISE[:11]).round(2)
    model = fitted(np.minimum(v, 31.0), {"S": S})
    assert "Vmax*S/(Km + S) if" in model.best_.form and np.isclose(model.predict({"S": [100]}), 31)


def test_a_side_that_no_curve_fits_fails_no_step():
    n, counts = np.array([8, 0, 0, 8, 0, 0, 0, 4.0]), np.array([0, 34, 23, 0, 26, 30, 42, 0])
    np.testing.assert_allclose(fitted(counts, {"n": n}).predict({"n": [0, 8]}), [31, 0], atol=1)


def test_a_plateau_in_celsius_is_stated_in_celsius():
    t = np.arange(0, 12, 0.5)
    y = np.maximum(69, 90 - 4 * t) + 0.2 * NOISE[: len(t)]
    best = SymbolicRegressor({"t": "min", "y": "°C"}, effort=0.03, n_jobs=1).fit({"t": t}, y).best_
    assert {round(each.value): each.unit for each in best.constants if each.value > 50} == {
        90: "°C",
        69: "°C",
    }
