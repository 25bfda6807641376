"""Counts and yes/no outcomes, against SciPy's likelihoods."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

from lawsmith import SymbolicRegressor, load
from lawsmith.cli import main
from lawsmith.errors import LawsmithError
from lawsmith.tables import read_table

T = np.arange(0.25, 20, 0.5)
DECAY, LOGISTIC = "a*exp(-t/tau) + b", "1/(1 + exp(-k*(t - m)))"


def decay(a, tau, b):
    return a * np.exp(-T / tau) + b


def fitted(y, template=None, t=T, loss="auto", units=None, **given):
    model = SymbolicRegressor(units, template=template, loss=loss, effort=0.04, n_jobs=1)
    return model.fit({"t": t}, y, **given)


def named(model, names):
    constants = {constant.name: constant for constant in model.best_.constants}
    return np.array([(constants[name].value, constants[name].error) for name in names]).T


def likeliest(surprise, start):
    return optimize.minimize(surprise, start, method="Nelder-Mead", options={"xatol": 1e-8, "fatol": 1e-10}).x


def fisher_errors(mean, variance, at):
    slopes = optimize.approx_fprime(at, lambda values: mean(*values), 1e-7)
    return np.sqrt(np.diag(np.linalg.inv(slopes.T @ (slopes / variance[:, None]))))


@pytest.fixture(scope="module")
def counts():
    return np.random.default_rng(3).poisson(decay(60, 2.2, 0.8))


@pytest.mark.parametrize("loss", ["auto", "poisson"])
def test_counts_with_empty_bins_get_the_poisson_estimate(counts, loss):
    model = fitted(counts, DECAY, loss=loss)
    expected = likeliest(lambda p: -stats.poisson.logpmf(counts, decay(*p)).sum(), [60, 2, 1])
    values, errors = named(model, ["a", "tau", "b"])
    assert (counts == 0).sum() >= 5
    np.testing.assert_allclose(values, expected, rtol=1e-3)
    np.testing.assert_allclose(errors, fisher_errors(decay, decay(*expected), expected), rtol=0.01)
    assert (model.best_.verdict, model.best_.scatter.counting) == ("within noise", "poisson")


def test_a_mean_stays_positive_over_an_empty_tail():
    y = np.random.default_rng(0).poisson(decay(40, 1.0, 0))
    model = fitted(y, DECAY, loss="poisson")
    (a, tau, b), (_, error, _) = named(model, ["a", "tau", "b"])
    assert decay(a, tau, b).min() >= 0
    assert abs(tau - 1) < 3 * error < 0.6


def test_intervals_hold_new_counts_and_survive_saving(counts, tmp_path):
    model = fitted(counts, DECAY)
    _, low, high = model.predict({"t": T}, interval=0.9)
    fresh = np.random.default_rng(1).poisson(decay(60, 2.2, 0.8), (300, len(T)))
    assert low.min() == 0
    assert 0.88 < np.mean((low <= fresh) & (fresh <= high)) < 0.98
    model.save(tmp_path / "model.json")
    np.testing.assert_array_equal(load(tmp_path / "model.json").predict({"t": T}, interval=0.9)[2], high)


def test_extra_scatter_is_measured():
    rng, t = np.random.default_rng(0), np.linspace(0, 10, 300)
    model = fitted(rng.poisson(200 * np.exp(-0.6 * t) * rng.gamma(16, 1 / 16, 300)), "a*exp(-k*t)", t)
    assert model.best_.scatter.counting == "poisson"
    assert model.best_.scatter.relative == pytest.approx(1 / 4, rel=0.2)


@pytest.mark.parametrize("noise", [0, 1.5, 60])
def test_whole_numbers_that_are_not_counts_stay_as_they_were(noise):
    y = np.round(300 + 12 * 4 * T + noise * np.random.default_rng(0).normal(size=len(T)))
    model = fitted(y, "a + b*t")
    assert not model.best_.scatter.counting
    np.testing.assert_allclose(named(model, "ba")[0], np.polyfit(T, y, 1), rtol=1e-2 if noise else 1e-9)


def test_readings_to_the_nearest_five_are_not_counts():
    y = 5 * np.round(np.random.default_rng(0).poisson(decay(300, 6, 40)) / 5)
    assert not fitted(y, DECAY).best_.scatter.counting


def test_a_running_total_is_not_taken_for_independent_counts():
    total = np.cumsum(np.random.default_rng(0).poisson(3, len(T)))
    assert fitted(total, "a*t", loss="poisson").best_.scatter.dispersion < 0.7
    assert fitted(np.random.default_rng(0).poisson(6 * T), "a*t").best_.scatter.dispersion == 1


@pytest.mark.parametrize("trials", [1, 25])
def test_outcomes_get_the_binomial_estimate(trials):
    def chance(k, m):
        return special.expit(k * (t - m))

    t = np.repeat(T, 5 if trials == 1 else 1)  # equal outcomes at one dose are no copies
    y = np.random.default_rng(0).binomial(trials, chance(0.6, 9))
    model = fitted(y, LOGISTIC, t, **({"trials": trials} if trials > 1 else {}))
    expected = likeliest(lambda p: -stats.binom.logpmf(y, trials, chance(*p)).sum(), [1, 9])
    values, errors = named(model, "km")
    np.testing.assert_allclose(values, expected, rtol=1e-3)
    variance = chance(*expected) * (1 - chance(*expected)) / trials
    np.testing.assert_allclose(errors, fisher_errors(chance, variance, expected), rtol=0.02)
    _, low, high = model.predict({"t": [-50, 5, 9, 80]}, interval=0.95)
    assert (low >= 0).all()
    assert (high <= 1).all()
    assert low[2] < 0.5 < high[2]
    assert model.score({"t": t}, y) > 0.4


def test_a_unit_that_is_unknown_gives_no_constant():
    chances = 1 / (1 + np.exp(-0.6 * (T - 9)))
    model = fitted(np.random.default_rng(0).binomial(30, chances), LOGISTIC, units={"t": "s"}, trials=30)
    assert [constant.name for constant in model.best_.constants] == ["k", "m"]


def test_weights_say_how_often_each_outcome_came():
    t, y = np.repeat([1.0, 2, 3, 4, 5], 2), np.tile([1, 0], 5)
    times = np.array([2, 18, 5, 15, 11, 9, 14, 6, 19, 1])
    by_weight = fitted(y, LOGISTIC, t, sample_weight=times)
    by_trials = fitted(times[::2], LOGISTIC, t[::2], trials=20)
    np.testing.assert_allclose(named(by_weight, "km"), named(by_trials, "km"), rtol=1e-3)


def test_a_search_finds_a_logistic_law_in_two_columns_from_a_file_of_yes_and_no(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(-2, 2, (500, 2)), columns=["u", "v"])
    chance = special.expit(2.3 * table.u - 1.4 * table.v + 0.8)
    table.assign(hit=np.where(rng.random(500) < chance, "yes", "no")).to_csv(tmp_path / "a.csv", index=False)
    options = ["--target", "hit", "--effort", "0.05", "--jobs", "1", "--save", str(tmp_path / "a.json")]
    assert main(["fit", str(tmp_path / "a.csv"), *options]) == 0
    design = np.column_stack([table, np.ones(500)])
    odds = special.logit(load(tmp_path / "a.json").predict(table))
    slopes, left, *_ = np.linalg.lstsq(design, odds)
    assert left < 1e-9
    np.testing.assert_allclose(slopes[:2], [2.3, -1.4], rtol=0.25)


def test_many_outcomes_that_a_threshold_separates_give_that_threshold():
    t = np.linspace(0.25, 20, 120)
    best = fitted(t > 8, t=t).best_
    assert " if " in str(best) or "logistic" in best.name
    np.testing.assert_allclose(best.predict({"t": t}), t > 8, atol=0.01)


@pytest.mark.parametrize(
    "loss",
    [
        lambda y, mean: mean - y * np.log(mean),
        lambda y, mean: np.mean(mean - y * np.log(mean)),
    ],
    ids=["by row", "whole"],
)
def test_a_log_likelihood_below_zero_serves_as_a_loss(counts, loss):
    model = fitted(counts, DECAY, loss=loss)
    expected = likeliest(lambda p: -stats.poisson.logpmf(counts, decay(*p)).sum(), [60, 2, 1])
    assert model.best_.loss < 0
    np.testing.assert_allclose(named(model, ["a", "tau", "b"])[0], expected, rtol=0.02)


def test_a_loss_with_no_least_value_still_chooses_the_law():
    y = 2.7 * T**2 + np.random.default_rng(0).normal(0, 0.3, len(T))
    best = fitted(y, loss=lambda y, mean: np.log(np.mean((y - mean) ** 2))).best_
    np.testing.assert_allclose(best.predict({"t": T}), 2.7 * T**2, rtol=1e-3)


@pytest.mark.parametrize(
    ("y", "given", "message"),
    [
        (T - 3, {"loss": "poisson"}, "negative in 6 rows"),
        (np.round(T), {"loss": "binomial"}, "0 or 1"),
        (np.round(T), {"trials": 10}, "more than its trials"),
        (np.round(T), {"trials": 30.5}, "whole numbers"),
        (np.round(T), {"trials": 30, "loss": "squared"}, "binomial"),
        (np.round(T), {"trials": 30, "sigma": 1}, "own errors"),
        (np.round(T), {"loss": "poisson", "sigma": 1}, "cannot use sigma"),
    ],
)
def test_what_cannot_be_counts_is_refused(y, given, message):
    with pytest.raises(LawsmithError, match=message):
        fitted(y, **given)


def test_a_root_histogram_is_its_bins_centres_and_counts(tmp_path):
    uproot = pytest.importorskip("uproot")
    events = np.random.default_rng(0).normal(size=(2, 200))
    with uproot.recreate(tmp_path / "a.root") as file:
        file["even"] = even = np.histogram(events[0], np.linspace(-4, 4, 9))
        file["uneven"] = np.histogram(events[0], [-3.0, 0, 1, 3])
        file["plane"] = plane = np.histogram2d(*events, [[-4.0, 0, 4], [-3.0, -1, 1, 3]])
    table = read_table(tmp_path / "a.root")
    assert table.to_dict("list") == {"x": list(np.arange(-3.5, 4)), "count": list(even[0])}
    assert list(read_table(tmp_path / "a.root", sheet="uneven")["x_width"]) == [3, 1, 2]
    assert read_table(tmp_path / "a.root", sheet="plane").values[1].tolist() == [-2, 0, plane[0][0, 1]]


def test_a_response_that_reaches_every_trial_is_logistic():
    dose, died = np.linspace(1, 20, 8).round(2), np.array([0, 1, 3, 22, 28, 37, 40, 40])
    model = SymbolicRegressor(effort=0.05, n_jobs=1).fit({"t": dose}, died, trials=40)
    assert model.best_.name == "logistic"


def test_a_few_successes_that_lie_on_a_formula_by_luck_are_not_exact():
    dose, died = np.linspace(1, 20, 6).round(2), np.array([0, 2, 4, 6, 8, 9])
    best = SymbolicRegressor(effort=0.1, n_jobs=1).fit({"t": dose}, died, trials=10).best_
    assert best.verdict != "exact"
    assert best.probability < 0.9


def test_outcomes_in_several_columns_get_the_logistic_regression():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.uniform(20, 80, 200), "dose": rng.uniform(1, 5, 200)})
    y = rng.binomial(1, special.expit((X.age - 50) / 9 + X.dose - 3))
    design = np.column_stack([np.ones(200), X])
    weights = optimize.minimize(lambda w: -special.log_expit((2 * y - 1) * (design @ w)).sum(), np.zeros(3)).x
    model = SymbolicRegressor(effort=0.1, n_jobs=1).fit(X, y)
    np.testing.assert_allclose(model.predict(X), special.expit(design @ weights), atol=1e-3)
    assert model.best_.probability > 0.3


def test_a_peak_of_few_counts_is_found_far_from_zero():
    energy = np.linspace(620, 716, 25)
    counts = np.random.default_rng(0).poisson(1.5 + 14 * np.exp(-((energy - 662) ** 2) / 200))
    best = SymbolicRegressor(effort=0.1, n_jobs=1).fit({"E": energy}, counts).best_
    assert "peak" in best.name


def test_a_target_named_as_a_count_is_taken_as_one_where_the_rows_leave_doubt():
    t, counts = np.geomspace(1, 100, 14).round(1), [295, 235, 162, 112, 79, 59, 42, 26, 19, 12, 8, 4, 6, 4]
    model = SymbolicRegressor(effort=0.05, n_jobs=1).fit({"t": t}, pd.Series(counts, name="events"))
    assert model.best_.scatter.counting
    assert not model.result_.outliers


def test_a_column_that_may_be_the_trials_is_pointed_out():
    X = pd.DataFrame({"dose": [1, 2, 4, 8, 16, 32], "total": [40, 35, 50, 42, 38, 45]})
    dead = pd.Series([1, 3, 9, 20, 30, 43], name="dead")

    def notes(y, **given):
        return " ".join(SymbolicRegressor(effort=0.01, n_jobs=1).fit(X, y, **given).result_.notes)

    assert "--trials total" in notes(dead)
    assert "--trials" not in notes(dead, trials="total") + notes(2 * dead)


def test_outcomes_that_happen_not_to_overlap_give_a_curve_with_errors():
    t = np.array([21.0, 27, 33, 38, 41, 47, 55, 58, 66, 70, 74, 81, 88, 93])
    model = fitted((t > 60).astype(int), t=t)
    (middle, error), (width, _) = named(model, ["t_mid", "w"]).T
    assert model.best_.verdict != "exact" and width > 1
    assert middle - 2 * error < 58 and middle + 2 * error > 66
    assert any("do not overlap along t" in note for note in model.result_.notes)


def test_a_steep_assay_gets_a_slope_of_its_own():
    dose = np.array([1, 3, 10, 30, 100, 300.0])
    model = SymbolicRegressor(effort=0.04, n_jobs=1).fit({"dose": dose}, [0, 0, 0, 4, 5, 5], trials=5)
    assert model.best_.name == "Hill" and 12 < named(model, ["K"])[0, 0] < 30


def test_a_share_may_rise_from_a_rate_of_guessing():
    t = np.arange(1.0, 10)
    chance = 0.5 + 0.5 * special.expit((t - 5) / 0.8)
    model = fitted(np.random.default_rng(1).binomial(80, chance), t=t, trials=80)
    assert model.predict({"t": [-20, 30]}) == pytest.approx([0.5, 1], abs=0.06)


def test_two_peaks_on_a_slope_keep_their_shape():
    t = np.arange(1100.0, 1400, 4)
    mean = 5000 * stats.norm.pdf(t, 1170, 10) + 4400 * stats.norm.pdf(t, 1330, 11) + 300 - 0.2 * t
    best = fitted(np.random.default_rng(0).poisson(mean), t=t).best_
    assert best.name == "straight line + Gaussian peak + Gaussian peak"
