"""What users are told: probabilities, verdicts, intervals, and the rows to measure next."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import lawsmith
from lawsmith import LawsmithError, SymbolicRegressor
from lawsmith.cli import main
from lawsmith.model.calibration import Standing, count_alike, form_probabilities
from lawsmith.results.intervals import Forecast, bounds
from lawsmith.results.scatter import Scatter

X = np.linspace(1, 10, 12)


def fit(x, y, sigma=None, effort=0.02, **settings):
    model = SymbolicRegressor(effort=effort, n_jobs=1, **settings)
    return model.fit(pd.DataFrame({"x": x}), pd.Series(y, name="y"), sigma=sigma)


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


@pytest.fixture(scope="module")
def unsure():
    """The start of a saturation, which several curves share."""
    return fit(X, 31 * X / (9 + X) + 0.3 * noise(len(X)))


def test_rivals_are_distinct_forms_in_order_of_probability(unsure):
    forms = [unsure.best_, *unsure.result_.rivals]
    chances = [form.probability for form in forms]
    assert len(forms) > 2 and chances == sorted(chances, reverse=True) and 0.5 < sum(chances) < 1
    curves = np.array([form.predict({"x": X}) for form in forms])
    assert len(np.unique(curves.round(4), axis=0)) == len(forms)
    assert unsure.summary().startswith("The law is probably one of these")


def test_an_exact_law_is_certain_and_its_interval_has_the_width_of_its_digits():
    x = np.random.default_rng(0).uniform(1, 9, 40)
    model = fit(x, np.round(4.9173 * x**2, 3))
    assert model.best_.verdict == "exact" and model.best_.probability > 0.9
    assert model.summary().startswith("This is the law")
    _, low, high = model.predict({"x": [5.0]}, interval=0.95)
    assert 0.0009 < (high - low)[0] < 0.002


def test_a_series_is_not_exact():
    x = np.random.default_rng(0).uniform(0, 1, 200)
    best = fit(x, np.round(np.exp(x), 4), template="a + b*x + c*x**2 + d*x**3 + f*x**4 + g*x**5").best_
    assert best.loss < 4e-5 and best.verdict == "within noise"


def test_six_rising_rows_are_no_constant():
    x = np.array([4.0, 11, 30, 55, 90, 140])
    best = fit(x, np.round(480 * x / (14 + x) * (1 + 0.04 * noise(6)))).best_
    assert best.predict({"x": [20.0, 120.0]}) == pytest.approx([282, 430], rel=0.1)


def test_a_slope_allows_for_an_offset_that_the_rows_barely_show():
    x, scatter = 10 * X, noise(len(X))
    scatter -= np.polyval(np.polyfit(x, scatter, 1), x)
    line = stats.linregress(x, 0.37 * x + 0.3 * scatter)
    (slope,) = fit(x, 0.37 * x + 0.3 * scatter + 1.2 * line.intercept_stderr).best_.constants
    assert abs(slope.value - 0.37) < 1.96 * slope.error and line.stderr < slope.error < 2 * line.stderr


@pytest.mark.parametrize("seed", [67, 193])
def test_a_slope_allows_for_additive_noise_that_happens_to_look_relative(seed):
    x = np.linspace(10, 120, 12)
    y = 0.37 * x + 0.8 + 0.3 * noise(len(x), seed)
    best, line = fit(x, y).best_, stats.linregress(x, y)
    slope = min(best.constants, key=lambda each: abs(each.value - 0.37))
    assert best.scatter.relative and abs(slope.value - 0.37) < 1.96 * slope.error < 5 * line.stderr


def test_replicates_test_the_fit():
    x = np.repeat([1.0, 2, 3, 4, 5, 6], 4)
    y = 5 * x + 0.1 * noise(len(x))
    assert fit(x, y, template="a*x").best_.verdict == "within noise"
    assert fit(x, y + 0.2 * (x == 3) - 0.2 * (x == 4), template="a*x").best_.verdict == "approximate"


def test_chi_square_is_given_where_there_are_bars(unsure):
    y, sigma = 5 * X + 0.2 * noise(len(X)), np.full(len(X), 0.2)
    model = fit(X, y, sigma, template="a + b*x")
    squares = np.polyfit(X, y, 1, w=1 / sigma, full=True)[1][0]
    assert model.best_.reduced_chi_square == pytest.approx(squares / 10)
    assert "χ²/dof" in model.summary() and "χ²" not in unsure.summary()


@pytest.mark.parametrize(
    ("loss", "kind"),
    [("auto", "heavy"), ("absolute", "heavy"), ("squared", "relative"), ("relative_squared", "additive")],
)
def test_intervals_follow_the_noise_under_any_loss(loss, kind):
    rng = np.random.default_rng(2)

    def measured(x):
        errors = rng.standard_t(2.5, len(x)) if kind == "heavy" else rng.normal(size=len(x))
        return 3 * x**2 + errors * (0.1 * x**2 if kind == "relative" else 0.2)

    x, new = rng.uniform(1, 6, 1000), np.sort(rng.uniform(1, 6, 20_000))
    _, low, high = fit(x, measured(x), loss=loss, template="a*x**2").predict({"x": new}, interval=0.95)
    y = measured(new)
    assert ((low < y) & (y < high)).reshape(10, -1).mean(axis=1) == pytest.approx([0.95] * 10, abs=0.025)


def test_bounds_are_the_quantiles_of_the_mixture():
    parts = [(0.7, 0.0, 1.0), (0.25, 2.0, 0.5), (0.05, -9.0, 3.0)]
    forecasts = [
        Forecast(weight, np.array([mean]), np.array([size]), np.empty((0, 1)), np.zeros(1), np.inf)
        for weight, mean, size in parts
    ]
    below = [
        sum(w * stats.norm.cdf(end[0], mean, size) for w, mean, size in parts)
        for end in bounds(forecasts, 0.9)
    ]
    assert below == pytest.approx([0.05, 0.95], abs=1e-4)


def test_intervals_widen_beyond_the_rows_and_survive_saving(unsure, tmp_path):
    new = {"x": [5.0, 12.0, 30.0]}
    _, low, high = expected = unsure.predict(new, interval=0.95)
    assert (np.diff(high - low) > 0).all() and low[2] < 31 * 30 / 39 < high[2]
    unsure.save(tmp_path / "m.json")
    assert np.array_equal(lawsmith.load(tmp_path / "m.json").predict(new, interval=0.95), expected)


def test_suggested_rows_tell_the_rivals_apart(unsure):
    rows = unsure.suggest(4)
    assert list(rows) == ["x"] and rows.x.nunique() == 4 and rows.x.between(0.01, 11.5).all()

    def disagreement(x):
        return sum(
            each.probability * (each.predict(x) - unsure.predict(x)) ** 2 for each in unsure.result_.rivals
        )

    assert disagreement(rows[:1])[0] > disagreement({"x": X}).mean() * 2
    assert len(unsure.suggest(200)) == 200
    with pytest.raises(LawsmithError, match="from 1 to"):
        unsure.suggest(0)


def test_the_commands_give_probabilities_and_suggestions(unsure, tmp_path, capsys):
    table, model = str(tmp_path / "t.csv"), str(tmp_path / "m.json")
    pd.DataFrame({"n": np.arange(1, 9), "y": 2.7 * np.arange(1, 9) + 0.2 * noise(8)}).to_csv(
        table, index=False
    )
    assert (
        main(["fit", table, "--target", "y", "--effort", "0.02", "--jobs", "1", "--json", "--save", model])
        == 0
    )
    result = json.loads(capsys.readouterr().out)
    assert (
        result["best"]["probability"] > result["rivals"][0]["probability"] and "law" in result["conclusion"]
    )
    assert main(["suggest", model, "--count", "3"]) == 0
    name, *rows = capsys.readouterr().out.split()
    assert name == "n" and len(set(rows)) == 3 and all(float(row) in range(1, 10) for row in rows)


@pytest.mark.parametrize(("column", "name"), [("time", "exponential rise"), ("dose", "Michaelis–Menten")])
def test_the_quantity_decides_between_curves_that_fit_alike(column, name):
    y = 10 * X / (8 + X) + 3.5 * (1 - np.exp(-0.2 * X)) + 0.08 * noise(len(X))
    model = SymbolicRegressor(effort=0.02, n_jobs=1).fit(pd.DataFrame({column: X}), y)
    assert model.best_.name == name


def test_wide_relative_scatter_is_fitted_in_logarithms():
    x = np.geomspace(0.01, 1000, 50)
    y = 3 * x**0.62 * np.exp(0.6 * noise(len(x), seed=1))
    line = stats.linregress(np.log(x), np.log(y))
    assert fit(x, y).best_.name == "power law"
    model = fit(x, y, template="A*x**n")  # with no rival to widen its errors
    factor, exponent = model.best_.constants
    assert (factor.value, exponent.value) == pytest.approx((np.exp(line.intercept), line.slope), rel=1e-4)
    assert exponent.error == pytest.approx(line.stderr, rel=0.05)
    value, low, high = model.predict({"x": [3.0]}, interval=0.95)
    reach = stats.t.ppf(0.975, 48) * np.std(np.log(y) - line.slope * np.log(x), ddof=2)
    assert np.log([value / low, high / value]) == pytest.approx(reach, rel=0.1)


def test_a_long_law_far_ahead_of_every_simpler_one_is_probable():
    a, b, c = np.random.default_rng(0).uniform(1, 3, (3, 500))
    y = a * np.cos(b) + c**2 + 0.03 * noise(500)
    best = SymbolicRegressor(effort=0.05, n_jobs=1).fit(pd.DataFrame({"a": a, "b": b, "c": c}), y).best_
    assert not best.constants and best.probability > 0.9


def test_a_law_that_shows_on_a_few_huge_rows_is_not_sure():
    """The second term is below the noise, which the few largest values set."""
    a, b = np.random.default_rng(0).uniform(0.01, 3, (2, 500))
    y = a / b**3 + a * b
    y += 0.01 * np.sqrt(np.mean(y**2)) * noise(500)
    best = SymbolicRegressor(effort=0.05, n_jobs=1).fit(pd.DataFrame({"a": a, "b": b}), y).best_
    assert best.predict({"a": [1.0], "b": [3.0]})[0] < 1 and best.probability < 0.5


def test_the_interval_at_a_zero_control_is_of_the_size_of_the_noise():
    x = np.geomspace(0.01, 10, 12)
    _, low, high = fit(x, 50 - 3 * x + 0.5 * noise(12)).predict({"x": [0.0]}, interval=0.95)
    assert 40 < low < 50 < high < 60


def test_one_of_several_curves_through_coarse_digits_is_not_exact():
    x = np.arange(40.0, 54)
    model = fit(x, np.round(70 + 0.02 * x**2.2), effort=0.1)
    assert model.best_.loss < 0.3 and model.best_.verdict != "exact"


def test_an_interval_reaches_the_edge_of_a_power_s_domain():
    x = np.repeat(np.linspace(-2, 2, 5), 3)
    model = fit(x, 30 * (x + 2) ** 1.6 * (1 + 0.01 * noise(len(x))), template="a*(x - b)**n")
    edge = next(constant.value for constant in model.best_.constants if constant.name == "b")
    _, low, high = model.predict({"x": [edge]}, interval=0.95)
    assert low <= 0 <= high


@pytest.mark.parametrize("runs", [{}, {"run": list("abc") * 4}])
def test_a_template_is_not_called_the_law(runs):
    model = SymbolicRegressor(template="a*x + b", effort=0.02, n_jobs=1)
    model.fit(pd.DataFrame({"x": X, **runs}), np.tile([1, 2, 3], 4) * X + 0.1 * noise(len(X)))
    assert model.summary().startswith("This is your form") and model.best_.probability == 1


def test_replicates_that_share_an_error_are_worth_their_mean():
    x = np.repeat(X[:8], 4)
    y = 7 + 2 * x + 0.2 * np.repeat(noise(8), 4) + 0.04 * noise(32, seed=1)
    best = fit(x, y, template="a + b*x").best_
    means = stats.linregress(X[:8], y.reshape(8, 4).mean(axis=1))
    assert best.constants[1].error == pytest.approx(means.stderr, rel=0.05) and best.spare_rows == 6


def test_errors_allow_for_noise_that_drifts():
    x, misses = np.linspace(1, 10, 30), {"auto": [], "squared": []}
    for seed in range(30):
        y = 7 + 2 * x + 0.1 * np.convolve(noise(33, seed), np.ones(4), "valid")
        for loss, found in misses.items():
            slope = fit(x, y, template="a + b*x", loss=loss).best_.constants[1]
            found.append((slope.value - 2) / slope.error)
    assert 0.6 < np.std(misses["auto"]) < 1.3 < np.std(misses["squared"])


def test_a_rate_of_decay_allows_for_a_background_that_barely_shows():
    t, misses = np.arange(0, 300, 20.0), []
    for seed in range(10):
        counts = np.random.default_rng(seed).poisson(400 * np.exp(-t / 80) + 12)
        best = SymbolicRegressor(effort=0.03, n_jobs=1).fit({"t": t}, counts).best_
        misses += [abs(each.value - 1 / 80) / each.error for each in best.constants if each.name == "k"]
    assert len(misses) >= 8 and np.median(misses) < 1.5 and np.sum(np.greater(misses, 3)) <= 1


def test_a_row_that_alone_fixes_a_term_is_named():
    y = 7 + 2 * X + 0.1 * noise(12)
    slipped = np.append(X[:-1], 10 * X[-1])
    notes = [" ".join(fit(x, y, template="a + b*x + c*x**2").result_.notes) for x in (X, slipped)]
    assert "alone" not in notes[0] and "Row 11 alone fixes" in notes[1]


def test_a_bend_that_one_far_row_alone_shows_is_never_sure():
    y = 7 + 2 * X + 0.1 * noise(12)
    best = SymbolicRegressor(effort=0.05, n_jobs=1).fit({"x": np.append(X[:-1], 10 * X[-1])}, y).best_
    assert best.name == "straight line" or best.probability <= 0.5


@pytest.mark.parametrize("corner", [[], [(6, 50)]])
def test_columns_that_were_varied_one_at_a_time_are_named(corner):
    a, b = np.transpose([*((a, 30) for a in range(1, 7)), *((3, b) for b in (10, 20, 40, 50)), *corner])
    y = 5 + 3 * a + 0.2 * b + 0.1 * noise(len(a))
    result = SymbolicRegressor(effort=0.02, n_jobs=1).fit({"a": a, "b": b}, y).result_
    assert any("a and b were varied one at a time" in note for note in result.notes) == (not corner)
    assert (result.best.probability <= 0.5) == (not corner)


def test_a_line_through_two_doses_is_not_called_the_law():
    doses, flags = (
        fit(x, 5 + 3 * (x > 0) + 0.3 * noise(12)) for x in np.repeat([[0, 10], [0, 1]], 6, axis=1)
    )
    assert doses.best_.name == "straight line" and doses.best_.probability <= 0.5 < flags.best_.probability


def test_one_blank_does_not_fix_the_intercept_of_a_calibration():
    x, misses = np.array([0, 1, 2, 5, 10, 20, 50, 100.0]), []
    for seed in range(20):
        y = 200 + 1500 * x + noise(8, seed) * np.hypot(30, 30 * x)
        intercept = fit(x, y, template="a + b*x").best_.constants[0]
        misses.append(abs(intercept.value - 200) / intercept.error)
    assert np.mean(np.array(misses) < stats.t.ppf(0.975, 6)) >= 0.8


def test_a_guess_that_fits_better_than_every_common_curve_is_chosen_and_has_its_probability():
    x = np.linspace(5, 60, 12)
    y = (9e4 / (x + 1.8) ** 2 + 12) * (1 + 0.01 * noise(12))
    model = fit(x, y, guesses=["A/(x + e)**2 + b", "a + b*x"])
    right, wrong = model.result_.guesses
    np.testing.assert_allclose(model.predict({"x": [0, 500]}), right.predict({"x": [0, 500]}), rtol=1e-4)
    assert right.probability == model.best_.probability and wrong.probability < 0.01
    assert "Your guess 2       probability under 0.01" in model.summary()


def test_a_guess_that_only_fits_as_well_as_others_is_not_called_the_law():
    model = fit(X, 31 * X / (9 + X) + 0.3 * noise(len(X)), guesses=["A*x/(1 + k*x)**2"])
    assert 0.01 < model.result_.guesses[0].probability < 0.5


def test_an_idle_term_of_a_guess_is_dropped():
    y = 4 * np.log(np.cosh(X / 3)) + 0.02 * noise(len(X))
    best = fit(X, y, guesses=["A*log(cosh(k*x)) + b*x**3"]).best_
    assert best.predict({"x": [1000]}) == pytest.approx(4 * (1000 / 3 - np.log(2)), rel=0.03)


def test_a_guess_gains_nothing_from_numbers_that_were_read_off_the_rows():
    y = 3 + 0.5 * X + 0.1 * noise(len(X))
    guess = " + ".join(f"{value:.6f}*x**{n}" for n, value in enumerate(np.polyfit(X, y, 5)[::-1]))
    assert fit(X, y, guesses=[guess]).best_.name == "straight line"


def test_an_exact_guess_is_certain():
    assert fit(X, 3 * X**2, guesses=["a*x**2"]).result_.guesses[0].probability == 1


def test_dear_forms_that_fit_as_well_cast_doubt_and_those_that_fit_worse_do_not():
    priors = np.array([5.0, *[30.0] * 9])

    def probability(loss):
        evidence = np.array([0.0, *[loss] * 9])
        return form_probabilities(priors + evidence, Standing(5.0, count_alike(evidence), 2))[0]

    assert probability(-3) == pytest.approx(probability(0), abs=1e-3)
    assert probability(0) < 0.8 < 0.95 < probability(20)


def test_a_width_that_happens_to_be_near_one_is_still_fitted():
    x = np.linspace(1, 10, 15)
    y = 340 / (1 + np.exp(-(x - 4.3))) + np.random.default_rng(1).normal(0, 4, 15)
    best = SymbolicRegressor(effort=0.1, n_jobs=1).fit({"x": x}, y).best_
    assert best.form == "A/(1 + exp(-(x - x_mid)/w))"


def test_errors_that_drift_from_row_to_row_are_a_pattern():
    rng = np.random.default_rng(3)
    x = rng.uniform(1, 10, 24)
    y = 3 * x + 0.5 * np.sin(np.arange(24) / 3) + rng.normal(0, 0.1, 24)
    model = SymbolicRegressor(template="a*x + b", n_jobs=1).fit({"x": x}, y)
    assert any("Neighbouring rows" in note for note in model.result_.notes)
    assert model.best_.verdict == "approximate"


def test_a_skewed_interval_stays_moderate_where_the_formula_nears_zero():
    scatter = Scatter(relative=0.15, log_normal=True)
    near, far = scatter.skewed(np.array([1.0, 1e-4]), np.array([1.3, 0.01]))
    assert near == pytest.approx(np.exp(0.3))
    assert 0.01 < far < 0.05


def test_a_curve_that_misses_much_of_the_rows_is_not_called_the_law():
    x = np.linspace(-10, 10, 59)
    y = np.exp(-(x**2) / 18) * np.cos(np.pi * x / 2.5) ** 2 + np.random.default_rng(2).normal(0, 0.01, 59)
    operators = ["+", "-", "*", "/", "**", "exp"]  # which cannot write the fringes
    model = SymbolicRegressor(operators=operators, breaks=0, effort=0.05, n_jobs=1)
    assert model.fit({"x": x}, y.round(3)).best_.probability <= 0.5


def test_a_line_over_a_short_stretch_is_less_sure_than_over_a_long_one():
    steps, noise = np.linspace(0, 1, 12), np.random.default_rng(0).normal(0, 0.02, 12)
    short, long = (
        SymbolicRegressor(effort=0.03, n_jobs=1)
        .fit({"x": low + steps}, (3 + 2 * steps + noise).round(3))
        .best_
        for low in (3.0, 0.1)
    )
    assert short.name == long.name == "straight line"
    assert short.probability < long.probability - 0.15


def test_independent_noise_in_a_factorial_is_seldom_called_a_drift():
    a, b, c, d = np.array(list(product([-1.0, 1.0], repeat=4))).T
    model = SymbolicRegressor(template="k + p*d + q*c*d + r*b*d + s*a*d + t*b*c*d", n_jobs=1)
    noises = np.random.default_rng(0).normal(size=(25, 16))
    fits = (model.fit({"a": a, "b": b, "c": c, "d": d}, 60 + 5 * d + noise).best_ for noise in noises)
    assert sum(best.spare_rows < 10 for best in fits) <= 1
