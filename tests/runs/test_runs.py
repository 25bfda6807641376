"""Several runs, through the estimators and the command."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

import lawsmith
from lawsmith import LawFinder, LawsmithError, SymbolicRegressor
from lawsmith.cli import main

VMAX = {"wild": 90.0, "$a_1$": 40.0, "=B2": 65.0, "<b>": 120.0}
TEMPLATE = "V*S/(K + S)"


def regressor(units=None, **settings):
    return SymbolicRegressor(units, **{"effort": 0.03, "n_jobs": 1} | settings)


def enzymes(maxima=VMAX, levels=(0.5, 1, 2, 4, 8, 16, 32, 64), noise=0.8, half=4):
    table = pd.DataFrame([(name, S) for name in maxima for S in levels], columns=["enzyme", "S"])
    v = table.enzyme.map(maxima) * table.S / (half + table.S)
    return table, (v + np.random.default_rng(0).normal(0, noise, len(v))).rename("v")


@pytest.fixture(scope="module")
def model():
    return regressor({"S": "mM", "v": "uM/min"}).fit(*enzymes())


def test_a_text_column_that_matters_is_used_unasked(model):
    best, (X, v) = model.best_, enzymes()
    assert (best.name, best.form) == ("Michaelis–Menten", "Vmax*S/(Km + S)")
    assert [constant.unit for constant in best.constants] == ["µM/min", "mM"]
    assert any("'enzyme' matters" in note for note in model.result_.notes)
    codes = pd.factorize(X.enzyme)[0]
    fitted, covariance = curve_fit(lambda S, K, *V: np.array(V)[codes] * S / (K + S), X.S, v, [4, *[80] * 4])
    table = best.constants_by_run()
    assert (list(table), list(table.index)) == (["Vmax", "Vmax_err"], list(VMAX))
    assert table.Vmax.to_numpy() == pytest.approx(fitted[1:], abs=0.1)
    assert table.Vmax_err.to_numpy() == pytest.approx(np.sqrt(covariance.diagonal())[1:], rel=0.05)
    assert model.score(X, v) > 0.99


def test_a_run_has_a_plain_formula(model):
    X = enzymes()[0]
    rows = X[X.enzyme == "=B2"]
    plain = model.best_.for_group("=B2")
    assert type(plain) is lawsmith.Formula
    assert np.allclose(plain.predict(rows[["S"]], 0.9), model.predict(rows, 0.9))
    with pytest.raises(LawsmithError, match="did you mean 'wild'"):
        model.best_.for_group("wilde")


def test_a_new_run_gets_the_typical_constants_and_the_spread(model):
    value, low, high = model.predict({"enzyme": ["wild", "other", None], "S": [64.0] * 3}, interval=0.95)
    assert value[1] == value[2] == pytest.approx(np.exp(np.log([*VMAX.values()]).mean()) * 64 / 68, rel=0.02)
    assert high[0] - low[0] < 5
    assert 0 < low[1] < 40 * 64 / 68 < 120 * 64 / 68 < high[1]
    assert model.predict({"S": [64.0]}) == value[1]


def test_exports_take_the_differing_constants(model):
    exec(model.best_.to_code("python"), scope := {})
    height = model.best_.for_group("wild").constants[0].value
    assert scope["formula"](3.0, height) == model.predict({"enzyme": ["wild"], "S": [3.0]})[0]
    for language in ("c", "excel", "fortran", "matlab", "r", "sympy"):
        assert repr(height) in model.best_.to_code(language)
    assert {symbol.name for symbol in model.best_.to_sympy().free_symbols} == {"S", "Vmax"}


def test_plots_have_a_colour_for_each_run_and_labels_stay_text(model, tmp_path):
    ax = model.plot(*enzymes(), kind="fit").axes[0]
    assert len({tuple(line.get_color()) for line in ax.lines}) == len(VMAX)
    model.report(tmp_path / "r.html", *enzymes())
    assert "<b>" not in (page := (tmp_path / "r.html").read_text("utf-8"))
    assert "&lt;b&gt;" in page


def test_the_command_saves_predicts_and_exports(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, v = enzymes()
    X.assign(v=v).to_csv("t.csv", index=False)

    def run(line):
        assert main(line.split()) == 0
        return capsys.readouterr().out

    fit = json.loads(run("fit t.csv --target v --template V*S/(K+S) --jobs 1 --json --save m.json"))
    assert fit["best"]["group"]["runs"]["wild"]["constants"]["V"]["value"] == pytest.approx(90, abs=2)
    assert pd.read_csv(io.StringIO(run("predict m.json t.csv"))).v.to_numpy() == pytest.approx(v, abs=2.5)
    constants = pd.read_csv(io.StringIO(run("export m.json --as constants")))
    assert constants.enzyme[2] == "'=B2"
    assert run("export m.json --group wild").startswith(f"{constants.V[0]:.6f}"[:-1])
    assert "By run" not in run("fit t.csv --target v --template V*S/(K+S) --jobs 1 --group none")


def test_a_column_that_does_not_matter_changes_nothing():
    X, v = enzymes(dict.fromkeys(VMAX, 80.0))
    with_labels, pooled = (regressor(group=group).fit(X, v) for group in ("auto", None))
    assert with_labels.best_.tree == pooled.best_.tree
    assert with_labels.best_.for_group("wild") is with_labels.best_


def test_runs_of_two_rows_borrow_strength():
    rng = np.random.default_rng(0)
    truth = np.array([100.0, 4.0]) * np.exp(rng.normal(0, 0.25, (60, 2)))
    run, S = np.repeat(range(60), 2), np.exp(rng.uniform(-0.5, 4, 120))
    v = truth[run, 0] * S / (truth[run, 1] + S) + rng.normal(0, 1, 120)
    best = regressor(template=TEMPLATE, group="run").fit({"run": run, "S": S}, v).best_
    table = best.constants_by_run()
    assert (
        np.mean(np.abs(table[["V", "K"]].to_numpy() - truth) < 2 * table[["V_err", "K_err"]].to_numpy())
        > 0.88
    )
    slopes, intercepts = np.array([np.polyfit(1 / S[run == i], 1 / v[run == i], 1) for i in range(60)]).T
    assert np.abs(table.K - truth[:, 1]).mean() < np.abs(slopes / intercepts - truth[:, 1]).mean() / 2
    assert best.for_group(7.0) == best.for_group("7")


def test_clean_runs_are_exact():
    best = regressor({"S": "mM", "v": "uM/min"}).fit(*enzymes(noise=0.0, half=4.321)).best_
    assert (best.verdict, len(best.differing)) == ("exact", 1)
    assert best.constants_by_run().Vmax.to_numpy() == pytest.approx([*VMAX.values()], rel=1e-10)
    assert best.variations[0].spread == pytest.approx(np.log([*VMAX.values()]).std(ddof=1), rel=0.1)


def test_rates_and_then_arrhenius():
    rng = np.random.default_rng(0)
    T, t = np.repeat(np.arange(290, 350, 10.0), 8), np.tile(np.geomspace(1, 60, 8), 6)
    c = np.repeat(rng.uniform(1, 2, 6), 8) * np.exp(-2e4 * np.exp(-4200 / T) * t) + rng.normal(0, 0.005, 48)
    X = {"flask": np.repeat(list("abcdef"), 8), "T": T, "t": t}
    model = regressor({"T": "K", "t": "s", "y": "mol/L"}).fit(X, c)
    (law,) = model.result_.laws_of_constants
    assert (law.target, law.name) == ("k", "Arrhenius")
    assert law.constants[1].value == pytest.approx(4200, rel=0.02)
    assert all(constant.value > 0 for constant in model.best_.constants)
    start, later = model.predict({"flask": ["a", "a"], "T": [315.0] * 2, "t": [0.0, 20.0]})
    assert later / start == pytest.approx(np.exp(-2e4 * np.exp(-4200 / 315) * 20), rel=0.01)


def test_counts_keep_their_own_noise():
    t, heights = np.tile(np.linspace(0, 10, 20), 3), np.repeat([20, 60, 200], 20)
    X, counts = (
        {"source": np.repeat(list("abc"), 20), "t": t},
        np.random.default_rng(0).poisson(heights * np.exp(-t / 2)),
    )
    best = regressor(template="A*exp(-t/tau)").fit(X, counts).best_
    assert (best.scatter.counting, best.differing) == ("poisson", [0])
    assert best.constants[1].value == pytest.approx(2, abs=3 * best.constants[1].error)


def test_doses_of_three_species_are_not_taken_for_extra_scatter():
    dose, half = np.tile(2.0 ** np.arange(6), 3), np.repeat([3, 6, 12], 6)
    dead = np.random.default_rng(2).binomial(40, 1 / (1 + (half / dose) ** 2))
    best = (
        regressor(effort=0.12)
        .fit({"species": np.repeat(list("abc"), 6), "dose": dose}, dead, trials=40)
        .best_
    )
    assert (best.name, best.scatter.dispersion) == ("Hill", 1)
    assert best.constants_by_run().K.to_numpy() == pytest.approx([3, 6, 12], rel=0.2)


def test_a_condition_may_explain_a_constant_of_unknown_unit():
    T, t = np.repeat([10.0, 20, 35, 50, 80], 6), np.tile(np.arange(1.0, 7), 5)
    y = (3 + 0.4 * T) * t * np.random.default_rng(0).normal(1, 0.01, 30)
    result = regressor({"t": "s"}, group="T").fit({"T": T, "t": t}, y).result_
    (law,) = result.laws_of_constants
    assert law.predict({"T": [30.0]}) == pytest.approx(15, rel=0.02)


def test_a_fault_that_all_runs_repeat_does_not_change_the_form():
    rng, t = np.random.default_rng(0), np.tile(np.linspace(0, 10, 9), 20)
    run = np.repeat(range(20), 9)
    y = rng.lognormal(2, 0.2, 20)[run] / (1 + np.exp(4 - 0.9 * t)) * (1 + 0.02 * np.sin(0.8 * t))
    best = regressor(group="run").fit({"run": run, "t": t}, y * rng.normal(1, 0.01, 180)).best_
    assert (best.name, best.differing) == ("logistic", [0])


def broken_runs(law):
    rng, run = np.random.default_rng(0), np.repeat(range(4), 16)
    x = np.tile(np.linspace(1, 10, 16), 4) + rng.uniform(-0.2, 0.2, 64)
    return {"run": run, "x": x}, law(x, np.array([0.7, 0.9, 1.1, 1.3])[run]) * rng.normal(1, 0.01, 64)


def test_a_join_may_differ_by_run():
    X, y = broken_runs(lambda x, size: 3 * np.minimum(x, 5 * size))
    best = regressor(group="run", effort=0.3).fit(X, y).best_
    assert " if x < x_c else " in str(best)
    table = best.constants_by_run()
    assert (np.abs(table.x_c - [3.5, 4.5, 5.5, 6.5]) < 3 * table.x_c_err).all()
    assert list(table) == ["x_c", "x_c_err"]


def test_a_shared_jump_is_placed_between_the_rows_of_all_runs():
    X, y = broken_runs(lambda x, size: np.where(x < 5.8, size * x, 2.0))
    best = regressor(group="run", template="a*x if x < b else c").fit(X, y).best_
    below, above = X["x"][X["x"] < 5.8].max(), X["x"][X["x"] > 5.8].min()
    (place,) = [each for each in best.constants if each.name == "b"]
    assert place.value == pytest.approx((below + above) / 2)
    assert place.error == pytest.approx((above - below) / 4, rel=0.1)
    assert list(best.constants_by_run()) == ["a", "a_err"]


def test_an_implicit_law_of_short_runs_has_rivals():
    rng, run = np.random.default_rng(1), np.repeat(range(3), 12)
    V = rng.uniform(1, 2, 36)
    p = np.array([2, 3, 5])[run] * np.exp(-1.3 * V) * rng.normal(1, 0.02, 36)
    table = pd.DataFrame({"gas": run, "V": V, "p": p})
    result = LawFinder(effort=0.2, n_jobs=1, group="gas").fit(table).result_
    chances = [each.probability for each in (result.laws[0], *result.rivals[0])]
    assert len(chances) > 1
    assert chances == sorted(chances, reverse=True)
    assert sum(chances) <= 1
    assert all(rival.labels == ["0", "1", "2"] for rival in result.rivals[0])


@pytest.mark.parametrize(("noise", "verdict"), [(0.0, "exact"), (0.02, "within noise")])
def test_an_implicit_law_takes_runs(noise, verdict, tmp_path):
    rng, radii = np.random.default_rng(0), np.repeat([2, 3, 4.5, 6], 30)
    points = 1.3 + radii * np.exp(2j * np.pi * rng.random(120))
    x, y = rng.normal([points.real, points.imag], noise)
    table = pd.DataFrame({"ring": np.repeat(list("abcd"), 30), "x": x, "y": y})
    LawFinder(effort=0.2, n_jobs=1).fit(table).save(tmp_path / "m.json")
    finder = lawsmith.load(tmp_path / "m.json")
    (law,) = finder.laws_
    assert (law.verdict, len(law.differing)) == (verdict, 1)
    roots = law.solve("y", {"ring": ["d", "a"], "x": 1.3})
    assert roots == pytest.approx(np.array([[-6, 6], [-2, 2]]), abs=0.02)
    assert law.distance(table).max() < 0.05
    assert len(finder.plot(table, kind="curve").axes[0].collections) >= 8  # points and a curve for each


@pytest.mark.parametrize(
    ("group", "cause"),
    [("enzym", "did you mean"), ("id", "no two rows"), (3, "column's name"), ("v", "another part")],
)
def test_a_bad_group_gets_a_clear_error(group, cause):
    X, v = enzymes()
    with pytest.raises(LawsmithError, match=cause):
        regressor(group=group).fit(X.assign(id=range(len(X))), v)


@pytest.mark.parametrize("step", ["RunSearch.explore", "RunJob._answer"])
def test_ctrl_c_keeps_the_best_so_far(step, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(f"lawsmith.jobs.runs.{step}", interrupt)
    result = regressor().fit(*enzymes()).result_
    assert (result.stopped, result.best.labels) == ("interrupted", list(VMAX))


@pytest.mark.parametrize("name", ["Trial", "tree_id"])
def test_runs_may_be_numbered(name):
    table, v = enzymes({101: 50.0, 102: 30.0, 103: 70.0})
    table = table.rename(columns={"enzyme": name})
    model = regressor().fit(table, v)
    assert (model.best_.form, model.best_.group) == ("Vmax*S/(Km + S)", name)
    assert model.predict(table) == pytest.approx(v, abs=3)


def test_the_command_takes_numbered_runs(tmp_path, capsys):
    table, v = enzymes({101: 50.0, 102: 30.0, 103: 70.0})
    table.rename(columns={"enzyme": "subject"}).assign(v=v).to_csv(
        path := tmp_path / "rates.csv", index=False
    )
    main(["fit", str(path), "--target", "v", "--effort", "0.03", "--jobs", "1"])
    assert "Vmax*S/" in capsys.readouterr().out


def test_a_numbering_stays_an_input_where_it_is_needed():
    table, v = enzymes({1: 20.0, 2: 40.0, 3: 60.0})
    table = table.rename(columns={"enzyme": "run"})
    assert regressor(template="a*run*S/(K + S)").fit(table, v).best_.columns == ("run", "S")
    assert regressor().fit(table[["run"]], 3 * table.run + v / 1000).best_.columns == ("run",)


def test_runs_are_seen_behind_the_misfit_of_the_pooled_formula():
    t, plate = np.tile(np.arange(12.0), 3), np.repeat([0, 1, 2], 12)
    y = 1.2 / (1 + np.exp(-(t - 4 - 1.5 * plate) / 1.1)) + np.random.default_rng(1).normal(0.05, 0.02, 36)
    table = pd.DataFrame({"plate": [f"P{each}" for each in plate], "t": t})
    assert regressor(effort=0.5).fit(table, y).predict(table) == pytest.approx(y, abs=0.1)


def test_two_columns_of_labels_may_both_matter(tmp_path):
    grid = pd.MultiIndex.from_product([["WT", "KO"], ["vehicle", "drug"], range(1, 7)])
    table = grid.to_frame(index=False, name=["genotype", "dosing", "week"])
    truth = 10 + 5 * (table.genotype == "KO") + (2 + (table.dosing == "drug")) * table.week
    model = regressor().fit(table, truth + np.random.default_rng(0).normal(0, 0.3, len(table)))
    assert (model.best_.group, model.best_.labels[1]) == ("genotype × dosing", "WT × drug")
    assert not any("left out" in note for note in model.result_.notes)
    model.save(tmp_path / "model.json")
    loaded = lawsmith.load(tmp_path / "model.json")
    assert loaded.predict(table[::-1]) == pytest.approx(truth[::-1], abs=0.6)
    assert loaded.score(table, truth) > 0.99


def test_a_slope_of_five_errors_is_found_beside_large_differences_between_runs():
    rng, subject, day = np.random.default_rng(3), np.repeat(range(18), 10), np.tile(np.arange(10.0), 18)
    y = rng.normal(50, 5, 18)[subject] + 0.24 * day + rng.normal(0, 1.5, 180)
    assert regressor().fit({"Block": subject, "day": day}, y).best_.columns == ("day",)
