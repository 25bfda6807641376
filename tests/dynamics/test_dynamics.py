"""Finding differential equations, against systems that SciPy solves."""

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from scipy.integrate import solve_ivp

import lawsmith
from lawsmith import DynamicsFinder, LawsmithError
from lawsmith.cli import main
from lawsmith.results.dynamics.simulation import Diverged


def solved(rates, start, time, method="DOP853"):
    return solve_ivp(rates, time[[0, -1]], start, method, time, rtol=1e-11, atol=1e-13).y


def table_of(rates, start, time, names, noise=0.0, seed=0):
    path = solved(rates, start, time)[: len(names)]
    path += noise * path.std(axis=1, keepdims=True) * np.random.default_rng(seed).normal(size=path.shape)
    return pd.DataFrame({"t": time, **dict(zip(names, path, strict=True))})


def found(table, **settings):
    return DynamicsFinder(**{"time": "t", "n_jobs": 1, "effort": 0.2} | settings).fit(table)


def terms(formula):
    pairs = sp.expand(formula.to_sympy()).as_coefficients_dict().items()
    return {str(term): float(number) for term, number in pairs}


def pendulum(t, y):
    return [y[1], -4.2 * np.sin(y[0]) - 0.3 * y[1]]


def epidemic(t, y):
    return [-0.9 * y[0] * y[1], 0.9 * y[0] * y[1] - 0.25 * y[1], 0.25 * y[1]]


@pytest.fixture(scope="module")
def swing():
    table = table_of(pendulum, [2.2, 0], np.linspace(0, 12, 160), ["x"], noise=0.01)
    return table, found(table, units={"t": "s", "x": "rad"})


@pytest.fixture(scope="module")
def outbreak():
    table = table_of(epidemic, [0.98, 0.02, 0], np.linspace(0, 25, 80), "SIR", noise=0.01)
    return table, found(table)


def test_the_order_is_found_from_positions_alone(swing):
    assert terms(swing[1].equations_["x''"]) == pytest.approx({"sin(x)": -4.2, "x'": -0.3}, rel=0.01)
    assert [constant.unit for constant in swing[1].equations_["x''"].constants] == ["1/s²", "1/s"]


def test_energy_decays_under_friction(swing):
    assert swing[1].invariants_ == []
    (energy,) = swing[1].result_.decaying
    assert terms(energy) == pytest.approx({"x'**2": 0.5, "cos(x)": -4.2}, rel=0.01)


def test_a_shared_term_has_one_constant(outbreak):
    names = [[constant.name for constant in rate.constants] for rate in outbreak[1].equations_.values()]
    assert names == [["k1"], ["k1", "k2"], ["k2"]]
    assert outbreak[1].summary().count("k1 =") == 1


def test_daily_counts_of_unknown_unit_share_constants_that_are_per_day(tmp_path, capsys):
    table = table_of(epidemic, [0.98, 0.02, 0], np.arange(30.0), "SIR", noise=0.01)
    table = table.assign(t=pd.date_range("2030-01-01", periods=30))
    table.loc[4, [*"SIR"]] = np.nan
    table.to_csv(tmp_path / "daily.csv", index=False)
    finder = found(lawsmith.read_table(tmp_path / "daily.csv"))
    numbers = {each.name: each for rate in finder.equations_.values() for each in rate.constants}
    assert {name: each.unit for name, each in numbers.items()} == {"k1": "1/([I]·d)", "k2": "1/d"}
    assert numbers["k2"].value == pytest.approx(0.25, rel=0.02)
    assert any("1 of 30 rows for their gaps" in line for line in finder.result_.notes)
    finder.save(model := str(tmp_path / "daily.json"))
    assert main(["simulate", model, "--from", "t=2030-01-03, S=1, I=0.1, R=0", "--until", "2030-02-01"]) == 0
    assert main(["export", model, "--as", "constants"]) == 0
    _, first, *_, last, names, _ = capsys.readouterr().out.splitlines()
    assert first.startswith("2.0,") and last.startswith("31.0,") and names.count("_err") == 2


def test_invariants_are_simple_independent_and_constant(outbreak):
    total, other = outbreak[1].invariants_
    assert str(total) == "S + I + R" and "log(S)" in str(other)
    path = outbreak[1].simulate({"S": 2.0, "I": 0.5, "R": 0.1}, np.linspace(0, 5, 20))
    assert np.ptp(other.predict(path)) < 1e-8


def test_errors_match_the_scatter_between_repeats():
    time, scores = np.linspace(0, 6, 40), []
    for seed in range(12):
        table = table_of(lambda t, y: -0.7 * y, [3.0], time, ["c"], noise=0.03, seed=seed)
        constant = found(table, order=1, operators="+ - *").equations_["c'"].constants[0]
        scores.append((constant.value - 0.7) / constant.error)
    assert 0.5 < np.sqrt(np.mean(np.square(scores))) < 1.5


def test_runs_with_dates_gaps_and_unsorted_rows():
    rng, parts = np.random.default_rng(1), []
    for label, start, rows in (("a", 5.0, 50), ("b", 170.0, 30)):
        days = np.sort(rng.choice(400, rows, replace=False)) / 20
        part = table_of(lambda t, y: 0.4 * y * (1 - y / 120), [start], days, ["N"])
        parts.append(part.assign(t=pd.Timestamp("2026-03-01") + pd.to_timedelta(days, "D"), flask=label))
    table = pd.concat(parts, ignore_index=True).sample(frac=1, random_state=0)
    table.loc[7, "N"] = np.nan
    finder = found(table, group="flask", units={"t": "d"})
    assert terms(finder.equations_["N'"]) == pytest.approx({"N": 0.4, "N**2": -0.4 / 120}, rel=1e-6)
    assert (finder.result_.runs, finder.equations_["N'"].verdict) == (2, "exact")


def test_a_drive_in_clashing_units_and_on_a_scale_with_an_offset():
    minutes = np.linspace(0, 90, 120)

    def room(t):
        return 68 + 20 * np.sin(t / 7)  # in °F

    table = table_of(lambda t, y: -0.05 * (y - (room(t) - 32) / 1.8), [80.0], minutes, ["T"])
    finder = found(
        table.assign(room=room(minutes)), inputs="room", units={"t": "min", "T": "°C", "room": "°F"}
    )
    assert finder.equations_["T'"].predict({"T": [30.0], "room": [50.0]}) == pytest.approx(-1, rel=1e-5)
    for drive in (room, room(minutes)):
        assert finder.simulate({"T": 80}, minutes, {"room": drive})["T"].to_numpy() == pytest.approx(
            table["T"], rel=1e-4
        )
    scope = {}
    exec(finder.to_code(), scope)
    assert solved(lambda t, y: scope["rates"](t, y, room), [80.0], minutes)[0] == pytest.approx(
        table["T"], rel=1e-5
    )


def test_any_scale_and_mild_stiffness():
    time = 1e-9 * np.append(0, np.geomspace(1e-3, 5, 70))
    table = table_of(
        lambda t, y: [-3e11 * y[0], 3e11 * y[0] - 7e8 * y[1]], [4e20, 0], time, "AB", noise=0.002
    )
    assert terms(found(table).equations_["B'"]) == pytest.approx({"A": 3e11, "B": -7e8}, rel=0.02)


@pytest.mark.parametrize(
    ("rates", "start"),
    [
        (lambda t, y: 2 - 0.6 * y, [0.5]),
        (lambda t, y: 0.8 * y - 0.1 * y**2, [0.5]),
        (lambda t, y: 9.8 - 0.2 * y**2, [0.5]),
        (lambda t, y: -0.3 * y**3, [2.0]),
        (lambda t, y: [y[1], 3 - 5 * y[0] - 0.4 * y[1]], [2.0, -1.0]),
        (lambda t, y: [y[1], -0.5 * y[0] - 3 * y[1]], [2.0, 4.0]),
        (lambda t, y: [y[1], -9.8 - 0.7 * y[1]], [2.0, 4.0]),
    ],
)
def test_a_lone_equation_has_its_solution(rates, start):
    time = np.linspace(0, 5, 60)
    solution = found(table_of(rates, start, time, ["x"]), order=len(start)).result_.solution
    other = [1.5 * value for value in start]
    columns = {
        "t": time,
        **{name: np.full(60, value) for name, value in zip(("x0", "v0"), other, strict=False)},
    }
    assert solution.predict(columns) == pytest.approx(solved(rates, other, time)[0], rel=1e-5, abs=1e-6)


def test_wild_rows_are_left_out():
    table = table_of(lambda t, y: 2 - 0.6 * y, [0.0], np.linspace(0, 8, 90), ["x"], noise=0.01)
    table.loc[[20, 61], "x"] += [1.0, -2.0]
    finder = found(table)
    assert finder.result_.outliers == (61, 20)
    assert terms(finder.equations_["x'"]) == pytest.approx({"1": 2, "x": -0.6}, rel=0.02)


def test_a_long_run_is_fitted_on_all_its_rows():
    table = table_of(lambda t, y: [y[1], -3 * y[0]], [1.0, 0], np.linspace(0, 100, 12_000), ["x"], noise=0.05)
    (constant,) = found(table, order=2).equations_["x''"].constants
    assert abs(constant.value - 3) < 4 * constant.error < 1e-3


def test_simulate_and_the_exported_code_agree_with_scipy(swing):
    finder, time = swing[1], np.linspace(0, 10, 50)
    scope = {}
    exec(finder.to_code(), scope)
    path = finder.simulate({"x": 1.0, "x'": 0.5}, time, interval=0.999)
    assert pytest.approx(solved(scope["rates"], [1.0, 0.5], time), abs=1e-7) == path[["x", "x'"]].to_numpy().T
    truth = solved(pendulum, [1.0, 0.5], time)[0]
    assert ((path.x_lower <= truth) & (truth <= path.x_upper)).all() and (path.x_upper - path.x).max() < 0.05


def test_a_solution_that_blows_up_ends_in_gaps():
    finder = found(table_of(lambda t, y: 0.5 * y**2, [1.0], np.linspace(0, 1.8, 60), ["x"]))
    with pytest.warns(Diverged, match="after the time 1.9"):
        path = finder.simulate({"x": 1.0}, np.arange(0.0, 3.0, 0.19))
    assert path.x[5] == pytest.approx(1 / (1 - 0.5 * path.t[5])) and path.x[11:].isna().all()


def test_the_result_is_the_same_on_any_number_of_cores(outbreak):
    assert found(outbreak[0], n_jobs=2).result_.best == outbreak[1].result_.best


def test_an_interrupted_search_keeps_its_best(outbreak, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("lawsmith.plans.dynamics.plan.DynamicsPlan._choose_orders", interrupt)
    finder = found(outbreak[0])
    assert finder.result_.stopped == "interrupted" and terms(finder.equations_["R'"]).keys() == {"I"}


def test_a_guess_supplies_a_form_that_the_search_lacks():
    table = table_of(lambda t, y: -0.8 * np.arctan(3 * y), [4.0], np.linspace(0, 6, 80), ["x"])
    finder = found(table, guesses="x' = -k*atan(c*x)", effort=0.05)
    assert str(finder.equations_["x'"]) == "-0.8*atan(3*x)"


def test_noise_has_no_dynamics():
    noise = np.random.default_rng(0).normal(size=(2, 100))
    finder = found({"t": np.arange(100.0), "x": noise[0], "y": noise[1]})
    assert finder.equations_ == {} and "No dynamics found" in finder.summary()


TIME = np.arange(60.0)


@pytest.mark.parametrize(
    ("table", "settings", "cause"),
    [
        ({"t": TIME[:5], "x": np.exp(-TIME[:5])}, {}, "too few rows"),
        ({"t": TIME % 30, "x": np.cos(TIME / 9)}, {}, "time 0 is repeated.*group"),
        ({"t": TIME, "x": np.cos(TIME / 9), "L": 2 + 0 * TIME}, {}, "'L' never changes.*inputs"),
        ({"t": TIME, "x": np.cos(TIME / 9), "P": 40 * (TIME // 20 % 2)}, {}, "'P' only jumps.*inputs"),
        ({"t": TIME, "x": np.cos(2.5 * TIME)}, {}, "too sparse for the motion"),
        ({"t": TIME, "x": np.cos(TIME / 9)}, {"order": 3}, "order must be"),
        ({"t": TIME, "x": np.cos(TIME / 9)}, {"inputs": ["x"]}, "no column is left to be a state"),
        ({"a": TIME, "x": np.cos(TIME / 9)}, {"time": None}, "which column is the time"),
    ],
)
def test_bad_input_names_its_cause(table, settings, cause):
    with pytest.raises(LawsmithError, match=cause):
        found(table, **settings)


def test_saving_plots_and_the_commands(swing, tmp_path, capsys):
    (table, finder), model = swing, str(tmp_path / "swing.json")
    finder.save(model)
    loaded = lawsmith.load(model)
    assert loaded.summary() == finder.summary()
    assert [len(ax.lines) > 0 for ax in loaded.plot(table).axes] == [True] * 3
    assert main(["simulate", model, "--from", "x=1, x'=0", "--until", "2", "--rows", "3"]) == 0
    header, *_, last = capsys.readouterr().out.splitlines()
    expected = finder.simulate({"x": 1, "x'": 0}, [0, 1, 2]).iloc[-1]
    assert header == "t,x,x'" and list(map(float, last.split(","))) == pytest.approx(list(expected))
    assert main(["simulate", model, "--from", "x=1"]) == 2 and "x'" in capsys.readouterr().err
    assert main(["export", model, "--as", "latex"]) == 0 and capsys.readouterr().out.startswith("{x''} = ")


def test_fit_points_here_when_it_only_describes_a_series(swing):
    regressor = lawsmith.SymbolicRegressor(effort=0.02, n_jobs=1).fit(swing[0][["t"]], swing[0].x)
    assert "lawsmith dynamics" in regressor.summary()


def test_long_segments_show_a_weak_term_in_noisy_chaos():
    def lorenz(t, y):
        return [10 * (y[1] - y[0]), y[0] * (28 - y[2]) - y[1], y[0] * y[1] - 8 / 3 * y[2]]

    table = table_of(lorenz, [-8, 7, 27], np.arange(1000) / 100, "xyz", noise=0.3, seed=1)
    assert terms(found(table, order=1).equations_["y'"]).keys() == {"x", "y", "x*z"}


def test_dry_friction_is_found_and_conserves_nothing():
    table = table_of(
        lambda t, y: [y[1], -9 * y[0] - 0.4 * np.sign(y[1])], [1.5, 0], TIME / 6, ["x"], noise=0.001
    )
    finder = found(table, order=2, operators="+ - * sign")
    assert terms(finder.equations_["x''"]) == pytest.approx({"x": -9, "sign(x')": -0.4}, rel=0.02)
    assert finder.invariants_ == []


def test_a_quick_decay_in_a_dozen_rows_is_motion():
    table = table_of(lambda t, y: -0.5 * y**2, [3], np.linspace(0, 10, 12), ["x"], noise=0.02)
    assert terms(found(table).result_.best.equations[0]) == pytest.approx({"x**2": -0.5}, rel=0.1)


def test_two_writings_of_one_rate_are_not_rivals():
    table = table_of(lambda t, y: -0.3 * np.sqrt(y), [4], np.linspace(0, 10, 40), ["x"], noise=0.003)
    assert found(table).result_.best.probability > 0.8


def test_a_swing_is_found_in_twenty_rows():
    table = table_of(lambda t, y: [y[1], -4 * y[0] - 0.3 * y[1]], [1, 0], np.linspace(0, 7, 21), "xv", 0.05)
    speed, acceleration = map(terms, found(table).equations_.values())
    assert speed == pytest.approx({"v": 1}, rel=0.05)
    assert acceleration == pytest.approx({"x": -4, "v": -0.3}, rel=0.2)


def test_a_state_that_only_scatters_has_no_rate():
    table = table_of(lambda t, y: [-0.5 * y[0]], [3], np.linspace(0, 6, 30), "x", 0.01)
    equations = found(table.assign(z=np.random.default_rng(1).normal(5, 0.1, 30))).equations_
    assert terms(equations["x'"]) == pytest.approx({"x": -0.5}, rel=0.03)
    assert equations["z'"].to_sympy() == 0


def test_a_steady_rate_is_dynamics():
    t = np.linspace(0, 10, 12)
    finder = found({"t": t, "x": 3 + 2 * t + np.random.default_rng(0).normal(0, 0.1, 12)})
    assert float(finder.equations_["x'"].to_sympy()) == pytest.approx(2, rel=0.02)


def test_runs_at_different_steady_speeds_have_no_acceleration():
    t, run = np.tile(np.linspace(0, 10, 12), 3), np.repeat([1, 2, 3], 12)
    x = 3 + run * t + np.random.default_rng(0).normal(0, 0.1, 36)
    finder = found(pd.DataFrame({"t": t, "x": x, "run": run}), group="run")
    assert finder.equations_["x''"].to_sympy() == 0 and "x'' = 0" in finder.summary()


def test_a_fall_from_rest_may_have_a_constant_acceleration():
    t = np.linspace(0, 1.1, 12)
    finder = found({"t": t, "x": 4.9 * t**2 + np.random.default_rng(0).normal(0, 0.01, 12)})
    forms = [each for each in (finder.result_.best, *finder.result_.rivals) if each.probability > 0.1]
    (fall,) = (each.equations[0] for each in forms if each.order == 2)
    assert len(forms) == 2 and float(fall.to_sympy()) == pytest.approx(9.8, rel=0.02)


@pytest.mark.parametrize("seed", [0, 2])
def test_growth_of_an_amount_with_no_unit_is_logistic_with_a_fitted_rate(seed):
    t = np.arange(13.0)
    density = 1.6 / (1 + 79 * np.exp(-0.9 * t)) * np.random.default_rng(seed).normal(1, 0.04, 13)
    (equation,) = found(pd.DataFrame({"t": t, "OD": density.round(4)}), units={"t": "h"}).equations_.values()
    assert set(terms(equation)) == {"OD", "OD**2"}
    rate, _ = equation.constants
    assert abs(rate.value - 0.9) < 4 * rate.error


def test_cooling_is_written_with_the_rooms_temperature_and_no_row_numbers():
    t = np.arange(0, 45, 3.0)
    T = 22 + 65 * np.exp(-t / 18) + np.random.default_rng(0).normal(0, 0.3, len(t))
    table = pd.DataFrame({"No.": np.arange(1, 16), "t": t, "T": T.round(1)})
    (equation,) = found(table, units={"t": "min", "T": "°C"}).result_.best.equations
    rate, room = equation.constants
    assert (equation.form, room.unit) == ("-k1*(T - k2)", "°C")
    assert abs(room.value - 22) < 3 * room.error and abs(rate.value - 1 / 18) < 3 * rate.error


def test_relative_noise_is_seen_in_sparse_rows():
    def rates(t, y):
        return [0.55 * y[0] - 0.028 * y[0] * y[1], 0.024 * y[0] * y[1] - 0.8 * y[1]]

    t = np.arange(21.0)
    x, y = solved(rates, [33, 6], t) * np.random.default_rng(2).lognormal(0, 0.1, (2, len(t)))
    noise = found(pd.DataFrame({"t": t, "x": x, "y": y})).result_.noise
    assert [each.relative for each in noise.values()] == pytest.approx([0.1, 0.1], abs=0.04)
