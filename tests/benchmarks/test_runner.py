import json
import shlex
import sys
from types import SimpleNamespace

import pytest

from benchmarks.__main__ import main
from benchmarks.adapters import peers
from benchmarks.plot import draw, read_curves
from benchmarks.problems import draw_table, read_lines, read_suite, write_csv
from benchmarks.runner import Protocol, grade
from benchmarks.trust import covered

LINE = {"name": "line", "draw": {"x": [1, 2]}, "columns": {"x": "x", "y": "2*x"}, "target": "y"}
SQUARE = LINE | {"name": "square", "columns": {"x": "x", "y": "x**2"}}
CIRCLE = {
    "name": "c",
    "draw": {"t": [0, 6]},
    "columns": {"x": "cos(t)", "y": "sin(t)"},
    "laws": ["x**2+y**2-1"],
}


def system(name, **answer):
    script = (
        f"from benchmarks.adapters.protocol import serve; serve(lambda job: print('noise') or {answer!r})"
    )
    return f"{name}={shlex.join([sys.executable, '-c', script])}"


def test_two_systems_are_run_compared_and_drawn(tmp_path, monkeypatch, capsys):
    suite, out = tmp_path / "suite.jsonl", tmp_path / "out.jsonl"
    suite.write_text("\n".join(map(json.dumps, [LINE, SQUARE])))
    systems = [
        system("quick", best="2*x", seconds=0.5, verdict="exact"),
        system("slow", best="x + x", seconds=2),
    ]
    monkeypatch.setattr(
        sys, "argv", ["", str(suite), "--system", *systems, "--out", str(out), "--at-least", "60"]
    )
    with pytest.raises(SystemExit) as ended:
        main()
    assert ended.value.code == 1
    printed = capsys.readouterr().out
    assert "quick: 1/2 recovered (50%), 1 called exact but failing on fresh rows" in printed
    assert "quick against slow: 1.00× the laws recovered, 4× the speed" in printed
    assert [line["recovered"] for line in read_lines(out)] == [True, False, True, False]
    (curve,) = draw(read_curves(f"Slow 1.0={out}")).axes[0].lines
    assert (curve.get_xdata()[1], curve.get_ydata()[-1]) == (2, 50)


def test_a_late_or_unreadable_answer_is_a_miss():
    assert not grade(LINE, {"best": "2*x", "seconds": 16}, Protocol())["recovered"]
    assert grade(LINE, {"best": "2*x", "seconds": 16, "effort": 1}, Protocol())["recovered"]
    assert "not judged" in grade(LINE, {"best": "2*", "seconds": 1}, Protocol())["error"]


def test_exact_is_held_to_the_constants_as_given():
    explicit = {"best": "2.0001*x", "seconds": 1}
    assert grade(LINE, explicit | {"verdict": "exact"}, Protocol())["false_exact"] == 1
    assert grade(LINE, explicit | {"verdict": "within noise"}, Protocol())["false_exact"] == 0
    implicit = {"laws": ["x**2 + y**2 - 1", "x**2 + y**2 - 1.0001"], "verdicts": ["exact"] * 2, "seconds": 1}
    assert grade(CIRCLE, implicit, Protocol())["false_exact"] == 1


def test_files_of_rows_with_and_without_a_known_law(tmp_path):
    write_csv(draw_table(LINE, 0, 40), tmp_path / "rows.csv")
    (unknown,) = read_suite(tmp_path)
    assert grade(unknown, {"best": "2*x", "seconds": 1}, Protocol())["r2"] == 1
    assert grade(unknown, {"best": "-x", "seconds": 1}, Protocol())["r2"] == 0
    (tmp_path / "suite.jsonl").write_text(json.dumps(LINE | {"csv": "rows.csv", "tolerance": 0.01}))
    (known,) = read_suite(tmp_path / "suite.jsonl")
    answer = {"best": "x**2", "front": ["2.001*x"], "seconds": 1}
    assert grade(known, answer, Protocol()) == {"recovered": True, "chosen": False}


def test_a_peer_sees_plain_magnitudes_and_answers_in_the_tables_own(tmp_path):
    problem = LINE | {"draw": {"x": [1e-19, 2e-19]}, "columns": {"x": "x", "y": "1e30*x"}}
    write_csv(draw_table(problem, 0, 40), tmp_path / "rows.csv")
    job = {"csv": tmp_path / "rows.csv", "target": "y", "units": None, "seconds": 1, "seed": 0}
    assert grade(problem, peers.answer(lambda *_: ("x0", []), job), Protocol())["recovered"]


def test_intervals_are_matched_to_their_truths():
    def constants(*pairs):
        return [SimpleNamespace(value=value, error=error) for value, error in pairs]

    assert covered(constants((-0.41, 0.001), (30.1, 0.1)), (30, 0.4)) == [False, True]
    assert covered(constants((30.1, 0.1), (2.51, 0.01)), (30, 0.4)) == [True, True]
    assert covered(constants((30.1, 0.1), (0.5, 0.0)), (30, 0.4)) == [True]
