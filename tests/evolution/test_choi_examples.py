"""The examples, on small samples that examples/events.py simulated."""

import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"


@pytest.fixture
def example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.syspath_prepend(EXAMPLES)
        monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_invariant_mass(example):
    assert "with units: the law in 3 of 3" in example("choi_invariant_mass.py", "--seeds", 3, "--units-only")


def test_transverse_mass(example):
    output = example("choi_transverse_mass.py", HERE / "w_events.csv", "--seeds", 1)
    assert float(re.search(r"factor is ([\d.]+)", output)[1]) == pytest.approx(2.37, abs=0.2)
    assert "0 hold the form\n  1 beat it" in output.partition("without units")[2]  # the W mass itself does


def test_higgs_mass(example, tmp_path):
    plot = tmp_path / "higgs.png"
    output = example(
        "choi_higgs.py", HERE / "higgs_events.csv", "--seeds", 1, "--generations", 20, "--plot", plot
    )
    losses = [float(loss) for loss in re.findall(r"median loss ([\d.]+)", output)]
    assert len(losses) == 3 and max(losses) < 0.45
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_simulated_events_obey_kinematics(example, tmp_path):
    pytest.importorskip("pythia8mc")
    example("events.py", "w", tmp_path / "w.csv", "--events", 40)
    e = pd.read_csv(tmp_path / "w.csv")
    transverse = np.sqrt(2 * (e.pT * e.MET - e.px * e.METx - e.py * e.METy))
    assert len(e) == 40 and (transverse <= e.mW * (1 + 1e-5)).all()
    assert e.mW.median() == pytest.approx(80.4, abs=2)
