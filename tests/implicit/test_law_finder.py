"""Whole searches, on tables whose laws are known."""

from itertools import islice

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from scipy.special import j0
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.generate.__main__ import generate
from benchmarks.problems import draw_table
from lawsmith import LawFinder, LawsmithError, load
from lawsmith.engine.loop import StepFailed
from lawsmith.engine.settings import Settings
from lawsmith.jobs.laws import find_laws
from lawsmith.tables import numeric_table

rng = np.random.default_rng(7)
t, s = rng.uniform(0, 2 * np.pi, (2, 400))
a, b, c = rng.uniform(1, 4, (3, 400))
side = rng.choice([-1.0, 1.0], 400)
CIRCLE = {"x": 4 * np.cos(t), "y": 4 * np.sin(t)}


def fit(table, **settings):
    return LawFinder(**{"n_jobs": 1, "effort": 0.3} | settings).fit(pd.DataFrame(table))


def noisy(table, level, seed=0):
    draw = np.random.default_rng(seed).normal
    return {name: own + level * own.std() * draw(size=len(own)) for name, own in table.items()}


def is_multiple(law, text, tolerance=1e-8):
    """Whether the law is a number times the text, at points that need not obey it."""
    symbols = {name: sp.Symbol(name) for name in law.names}
    ratio = sp.lambdify(list(symbols.values()), law.to_sympy() / sp.sympify(text, locals=symbols))
    ratios = ratio(*np.random.default_rng(0).uniform(5, 9, (len(symbols), 9)))
    return np.ptp(ratios) <= tolerance * np.abs(ratios).max()


@pytest.mark.parametrize(
    ("table", "law"),
    [
        (CIRCLE, "x**2 + y**2 - 16"),
        ({"x": 1e6 + 0.37 + 4 * np.cos(t), "y": 4 * np.sin(t)}, "(x - 1000000.37)**2 + y**2 - 16"),
        ({"M": t - a / 5 * np.sin(t), "E": t, "e": a / 5}, "M - E + e*sin(E)"),
        ({"u": a, "v": b, "f": a * b / (a + b)}, "1/u + 1/v - 1/f"),
        ({"a": a, "b": b, "y": 3e-150 * a**3 / b**2}, "y*b**2*1e150 - 3*a**3"),
        (
            {"x": a, "y": b, "V": a - 1.7 * np.log(a) + 0.3 * b - np.log(b)},
            "x - 1.7*log(x) + 0.3*y - log(y) - V",
        ),
        ({"a": a, "y": side * np.sqrt(3 + np.exp(-0.83 * a))}, "y**2 - 3 - exp(-0.83*a)"),
        (
            {"x": (5 + 2 * np.cos(s)) * np.cos(t), "y": (5 + 2 * np.cos(s)) * np.sin(t), "z": 2 * np.sin(s)},
            "(x**2 + y**2 + z**2 + 21)**2 - 100*(x**2 + y**2)",
        ),
    ],
)
def test_finds_an_exact_law_and_nothing_else(table, law):
    (found,) = fit(table).laws_
    assert is_multiple(found, law)
    assert found.verdict == "exact"


def test_a_coefficient_shows_its_unit():
    theta = (t - np.pi) / 2.1
    table = {"theta": theta, "omega": side * np.sqrt(19.6 * np.cos(theta))}
    (law,) = fit(table, units={"theta": "rad", "omega": "1/s"}).laws_
    assert str(law) == "omega**2 - 19.6*cos(theta) = 0"
    assert law.constants[0].unit == "1/s²"


def test_a_law_applies_to_the_columns_as_given():
    table = {"m": a, "v": 3.6 * b, "E": a * b**2 / 2}
    (law,) = fit(table, units={"m": "kg", "v": "km/h", "E": "J"}).laws_
    assert str(law) == "m*v**2 - 25.92*E = 0"
    assert law.solve("E", table)[:, 0] == pytest.approx(table["E"])


def test_dimensionless_constants_need_a_known_one():
    table, units = {"h": a, "v": np.sqrt(2 * 9.80665 * a)}, {"h": "m", "v": "m/s"}
    assert not fit(table, units=units, constants="dimensionless", effort=0.05).laws_
    (law,) = fit(table, units=units, constants="dimensionless", known=["g"]).laws_
    assert "g" in law.text()
    assert is_multiple(law, "v**2 - 19.6133*h")


@pytest.mark.parametrize("level", [0, 0.01])
def test_several_laws_each_in_its_simplest_form(level):
    table = {"r": a, "phi": t - np.pi, "x": -a * np.cos(t), "y": -a * np.sin(t)}
    laws = fit(noisy(table, level)).laws_
    assert len(laws) == 2
    for law in ("x - r*cos(phi)", "y - r*sin(phi)"):
        assert any(is_multiple(own, law) for own in laws)


def test_noise_outliers_and_sixty_irrelevant_columns():
    table = noisy({"p": 2.7 * a * b / c, "a": a, "b": b, "c": c}, 0.01)
    table["p"][[3, 50, 333]] += [9, 20, 300]
    others = np.random.default_rng(1).normal(size=(60, 400))
    finder = fit(table | {f"z{i}": own for i, own in enumerate(others)})
    (law,) = finder.laws_
    assert is_multiple(law, "p*c - 2.7*a*b", 0.01)
    assert law.verdict == "within noise"
    assert set(finder.result_.outliers) == {3, 50, 333}


def test_errors_of_constants_match_their_scatter():
    table, scores = {"a": a[:80], "b": b[:80], "y": 2.713 * a[:80] * b[:80]}, []
    for seed in range(24):
        (law,) = fit(noisy(table, 0.01, seed), guesses="a*b - k*y", effort=1e-4).laws_
        scores.append((abs(law.constants[0].value) - 1 / 2.713) / law.constants[0].error)
    assert 0.65 < np.sqrt(np.mean(np.square(scores))) < 1.4


def test_a_stand_in_is_approximate_and_gives_way_to_an_exact_law():
    (law,) = fit({"x": a, "y": j0(a)}, effort=0.05).laws_
    assert law.verdict == "approximate"
    (law,) = fit({"x": a / 5, "y": np.sin(a / 5)}).laws_
    assert is_multiple(law, "y - sin(x)")


def test_a_series_is_approximate_though_noise_hides_its_misfit():
    x, z = np.random.default_rng(0).uniform(0.5, 4, (2, 1000))
    cubic = 1.3 + 2.9 * x - 2.71 * x**2 + 0.47 * x**3
    guess = "y = z*(p + q*x + r*x**2 + s*x**3)"
    (law,) = fit(noisy({"x": x, "z": z, "y": z * cubic}, 0.003), guesses=guess, effort=1e-4).laws_
    assert law.loss < 0.004
    assert law.verdict == "approximate"


def test_a_noisy_quadratic_is_no_series():
    (law,) = fit(noisy({"x": a, "y": 1.3 + 2.9 * a - 0.71 * a**2}, 0.02)).laws_
    assert law.verdict == "within noise"


def test_a_close_guide_keeps_irrelevant_columns_out_of_the_long_search():
    p, q, r, u, *others = np.random.default_rng(0).uniform(1, 3, (9, 1000))
    table = {"p": p, "q": q, "r": r, "u": u, "y": p * q * (q + r) * np.exp(2.3 / u)}
    (law,) = fit(table | {f"z{i}": other for i, other in enumerate(others)}).laws_
    assert law.verdict == "exact"


def test_an_oscillation_too_quick_for_a_trend_among_other_columns():
    u, v, w = np.random.default_rng(0).uniform(0, 3, (3, 1000))
    (law,) = fit({"u": u, "v": v, "w": w, "y": np.sin(11.3 * u)}).laws_
    assert is_multiple(law, "y - sin(11.3*u)")


def test_an_energy_whose_terms_are_weak_one_by_one():
    p, q, u, v = np.random.default_rng(0).uniform(-3, 3, (4, 1000))
    energy = 0.7 * u**2 + 1.3 * v**2 + u * v * np.cos(p - q) - 11.3 * np.cos(p) - 7.1 * np.cos(q)
    (law,) = fit({"p": p, "q": q, "u": u, "v": v, "E": energy}).laws_
    assert is_multiple(law, "0.7*u**2 + 1.3*v**2 + u*v*cos(p - q) - 11.3*cos(p) - 7.1*cos(q) - E")


@pytest.mark.parametrize("rows", [20, 400])
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, shape: rng.standard_cauchy(shape),
        lambda rng, shape: 300 + 1e-3 * rng.random(shape),
        lambda rng, shape: 2 * rng.normal(size=(shape[0], 1)) + rng.normal(size=shape),
        lambda rng, shape: rng.integers(0, 4, shape),
    ],
    ids=["heavy tails", "narrow", "correlated", "whole numbers"],
)
def test_no_law_where_there_is_none(draw, rows):
    finder = LawFinder(n_jobs=1, effort=0.1).fit(draw(np.random.default_rng(rows), (rows, 4)))
    assert finder.laws_ == []
    assert any("No law" in note for note in finder.result_.notes)


def test_agreeing_signs_are_no_law():
    table = {"x": side * a, "y": -side * b}
    assert not fit(table, guesses="x + y*sqrt(x**2/y**2) + 1e-14*y", effort=0.02).laws_


def test_a_column_of_few_values_is_not_interpolated():
    levels = np.array([1.1, 2.3, 2.9, 4.7])[np.arange(400) % 4]
    table = {
        "w": levels,
        "u": np.array([2.2, 0.4, 7.1, 3.3])[np.arange(400) % 4],
        "v": np.round(a),
        "s": levels + np.round(a),
    }
    (law,) = fit(table, effort=0.1).laws_
    assert is_multiple(law, "s - w - v")


def test_constant_and_two_valued_columns_are_named_and_left_out():
    finder = fit({"a": a, "b": a, "k": 3 + 0 * a, "q": side})
    assert list(map(str, finder.laws_)) == ["a - b = 0"]
    notes = " ".join(finder.result_.notes)
    assert "'k' is constant" in notes
    assert "'q' takes only two values" in notes


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        ({"a": a, "k": 0 * a}, {}, "two columns that vary, and only 'a'"),
        ({"a": a[:3], "b": b[:3]}, {}, "too few rows"),
        (CIRCLE, {"method": "dcsr"}, "unknown method"),
    ],
)
def test_says_what_is_wrong(table, settings, message):
    with pytest.raises(LawsmithError, match=message):
        fit(table, **settings)


def test_threads_do_not_change_the_result():
    table = noisy({"x": a, "z": b, "y": j0(a) * b}, 0.002)
    one, two, four = ([law.tree for law in fit(table, n_jobs=jobs, effort=0.2).laws_] for jobs in (1, 2, 4))
    assert one
    assert one == two == four


def test_an_interrupt_keeps_the_best_so_far():
    def interrupt(progress):
        if progress.result().laws:
            raise KeyboardInterrupt

    found = find_laws(numeric_table({"x": a, "y": j0(a)}), Settings(n_jobs=1), watch=interrupt)
    assert found.stopped == "interrupted"
    assert found.laws[0].distance({"x": a, "y": j0(a)}).mean() < 0.02


def test_a_guess_and_a_warm_start_spare_the_search(tmp_path):
    table = {"x": a, "z": b, "y": np.tanh(b) * np.exp(-0.37 * a) + np.sin(a * b)}
    fit(table, guesses="y = tanh(z)*exp(-k*x) + sin(x*z)", effort=1e-3).save(tmp_path / "laws.json")
    resumed = load(tmp_path / "laws.json").set_params(warm_start=True, effort=1e-3).fit(pd.DataFrame(table))
    assert is_multiple(resumed.laws_[0], "y - tanh(z)*exp(-0.37*x) - sin(x*z)")


def test_constants_come_from_all_rows_of_a_large_table():
    u, v = np.random.default_rng(0).uniform(1, 3, (2, 60_000))
    (law,) = fit(noisy({"u": u, "v": v, "w": 0.3713 * u * v}, 0.01)).laws_
    (constant,) = law.constants
    assert constant.error < 1e-4 * abs(constant.value)
    assert abs(constant.value) == pytest.approx(1 / 0.3713, abs=4 * constant.error)


@parametrize_with_checks([LawFinder(effort=0.002, n_jobs=1)])
def test_scikit_learn(estimator, check):
    check(estimator)


def test_many_rows_of_two_switches_hold_no_law():
    finder = fit({"p": side, "q": 3 - side})
    assert not finder.laws_
    assert sum("takes only two values" in note for note in finder.result_.notes) == 2


def test_a_users_operator_and_a_constant_inside_a_function():
    x = t - np.pi
    table = {"x": x, "z": a, "y": (side * np.sqrt(x**2 + 4 * a * np.exp(-0.6 * x**2)) - x) / 2}
    assert is_multiple(fit(table).laws_[0], "y**2 + x*y - z*exp(-0.6*x**2)")
    (law,) = fit(
        {"x": x, "y": side * np.sqrt(np.log1p(np.exp(x)))}, operators="+ - *; soft(u) = log(1 + exp(u))"
    ).laws_
    assert str(law) == "y**2 - soft(x) = 0"


def test_three_hundred_columns():
    X = np.random.default_rng(0).uniform(1, 2, (200, 300))
    X[:, 7] = X[:, 100] * X[:, 299]
    (law,) = LawFinder(n_jobs=1, effort=0.1).fit(X).laws_
    assert len(law.columns) == 3 and law.verdict == "exact"


@pytest.mark.parametrize(
    "problem", [*islice(generate("unrelated", 0), 6)], ids=lambda problem: problem["name"]
)
def test_no_law_among_unrelated_trends_walks_and_clusters(problem):
    assert fit(draw_table(problem, 0), effort=0.03).laws_ == []


def test_an_ellipse_from_two_dozen_noisy_rows():
    u, v = 3 * np.cos(t[:24]), np.sin(t[:24])
    (law,) = fit(noisy({"x": 1 + 0.8 * u - 0.6 * v, "y": 0.6 * u + 0.8 * v - 2}, 0.01), effort=0.03).laws_
    assert is_multiple(law, "(0.8*(x - 1) + 0.6*(y + 2))**2/9 + (0.8*(y + 2) - 0.6*(x - 1))**2 - 1", 0.1)
    assert 0.5 < law.probability < 1 and law.origin == "null_space"


def test_a_sorted_table_keeps_its_law_though_the_misfit_is_smooth():
    volume = np.linspace(3, 12, 25)
    (law,) = fit({"V": volume, "p": 350 / volume * (1 + 0.004 * np.sin(volume))}, effort=0.008).laws_
    assert law.loss < 0.01


def test_a_step_that_fails_is_noted_and_the_others_go_on(monkeypatch):
    monkeypatch.setattr("lawsmith.proposers.null_space.eliminate", lambda *_, **__: 1 / 0)
    with pytest.warns(StepFailed):
        finder = fit(CIRCLE)
    assert is_multiple(finder.laws_[0], "x**2 + y**2 - 16")
    assert any("'null_space' failed" in note for note in finder.result_.notes)


def test_a_search_for_a_formula_among_some_of_the_columns():
    table = numeric_table({"u": t, "v": s, "a": a, "b": b, "y": a**2 / b})
    (law,) = find_laws(table, Settings(n_jobs=1, without=frozenset({"null_space"}))).laws
    assert law.verdict == "exact" and law.origin == "regression"


def test_series_are_replaced_by_the_waves_that_they_imitate():
    x, y = np.random.default_rng(0).uniform(-3, 3, (2, 1000))
    (law,) = fit({"x": x, "y": y, "z": (np.sin(1.9 * x) + np.cos(1.3 * y)) / (2 + x**2)}).laws_
    assert is_multiple(law, "z*(2 + x**2) - sin(1.9*x) - cos(1.3*y)")


def test_a_sum_of_columns_inside_a_function():
    y = (side * np.sqrt(a**2 + 5.2 * np.log(a**2 + b**2)) - a) / 2
    (law,) = fit({"a": a, "b": b, "y": y}).laws_
    assert is_multiple(law, "y**2 + a*y - 1.3*log(a**2 + b**2)")


def test_a_sum_that_pays_only_with_exact_coefficients_is_found_in_eight_rows():
    draws = np.random.default_rng([0, 8, 4])
    draws.uniform(size=8)
    first, second = draws.uniform(1, 5, 8), draws.uniform(2, 8, 8)
    table = {"a": first, "b": second, "c": 15 - first - second}
    (law,) = fit({name: draws.normal(each, 0.01 * each.std()).round(3) for name, each in table.items()}).laws_
    assert [law.to_sympy().coeff(sp.Symbol(name)) for name in table] == [1, 1, 1]


def test_a_common_curve_is_a_law_on_a_dozen_rows():
    time = np.linspace(1, 10, 12)
    count = 80 * np.exp(-time / 3) * np.random.default_rng(0).normal(1, 0.02, 12)
    (law,) = fit({"t": time, "N": count}, effort=0.1).laws_
    assert np.allclose(law.solve("N", {"t": [0, 15]}).ravel(), [80, 80 * np.exp(-5)], rtol=0.05)
    assert law.origin == "regression" and law.probability > 0.7


def test_five_settings_with_replicates_show_a_law():
    x = np.repeat([1, 2, 4, 8, 16.0], 3)
    y = 3 * np.sqrt(x) * np.random.default_rng(0).normal(1, 0.02, 15)
    (law,) = fit({"x": x, "y": y}, effort=0.1).laws_
    assert np.allclose(np.nanmax(law.solve("y", {"x": [9, 100]}), axis=1), [9, 30], rtol=0.03)


def test_a_swept_setting_is_no_random_walk():
    x = np.linspace(1, 10, 28)
    y = 25 - 2 * x + np.random.default_rng(0).normal(0, 0.06, 28).cumsum()
    (law,) = fit({"x": x, "y": y}, effort=0.1).laws_
    assert np.allclose(law.solve("y", {"x": [2, 9]}).ravel(), [21, 7], atol=0.3)
    assert not fit({"year": x, "y": y}, effort=0.1).laws_


def test_the_number_of_a_trial_is_in_no_law():
    volume = np.linspace(6, 20, 12)
    pressure = 1090 / volume * np.random.default_rng(0).normal(1, 0.01, 12)
    (law,) = fit({"trial": np.arange(1, 13), "V": volume, "P": pressure}, effort=0.1).laws_
    assert is_multiple(law, "V*P - 1090", 0.02)


def test_a_steep_curve_is_no_law_of_two_columns_that_take_turns():
    rng, turn = np.random.default_rng(0), np.arange(16) % 2
    assert not fit(
        {"a": rng.uniform(1, 9, 16) * turn, "b": rng.uniform(1, 9, 16) * (1 - turn)}, effort=0.1
    ).laws_


def test_a_term_whose_slopes_nearly_overflow_fails_no_step():
    levels = np.array([0, 1, 0, 3, 0, 0, 2, 0, 1, 0, 3, 1])
    table = {"pH": 2 + 10 * (levels / 3), "y": [5, 4.9, 5, 0, 5, 4.9, 4, 5, 4.9, 5, 0, 5]}
    assert not any("failed" in note for note in fit(table, effort=0.1).result_.notes)


def test_a_power_law_with_wide_scatter_is_found_over_many_decades():
    rng = np.random.default_rng(2)
    x = np.sort(10 ** rng.uniform(-2, 3, 25))
    y = 2.5 * x**0.62 * rng.lognormal(0, 0.2, 25)
    (law,) = fit({"x": x, "y": y}, effort=0.1).laws_
    assert law.solve("y", {"x": [0.1, 100]}).ravel() == pytest.approx([0.6, 43.4], rel=0.1)


def test_a_round_exponent_does_not_win_against_the_rows():
    x = np.geomspace(10, 45, 20)
    y = 0.003 * x**3.2 * np.random.default_rng(3).lognormal(0, 0.12, 20)
    (law,) = fit({"x": x, "y": y}, effort=0.1).laws_
    low, high = np.log10(law.solve("y", {"x": [10, 100]}).ravel())
    assert high - low == pytest.approx(np.polyfit(np.log(x), np.log(y), 1)[0], abs=0.06)
