from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from lawsmith.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """The command, in this process and in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        quick = ["--jobs", "1", "--effort", "0.05"] if arguments[0] in ("fit", "laws") else []
        status = main([arguments[0], *quick, *map(str, arguments[1:])])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def cars(tmp_path):
    rng = np.random.default_rng(0)
    m, v = rng.uniform(800, 2000, 100), rng.uniform(20, 130, 100)
    table = pd.DataFrame({"m (kg)": m, "v (km/h)": v, "E (J)": m * (v / 3.6) ** 2 / 2})
    table.to_csv(tmp_path / "cars.csv", index=False)
    return table


@pytest.fixture
def falls(tmp_path):
    """Noisy, with error bars in another unit, and one wild row on line 9."""
    rng = np.random.default_rng(1)
    t = rng.uniform(0.5, 3, 80)
    h = 9.81 * t**2 / 2 + rng.normal(0, 0.05, 80) + 4 * (np.arange(80) == 7)
    table = pd.DataFrame({"t (s)": t, "h (m)": h, "bar (cm)": 5.0})
    table.to_csv(tmp_path / "falls.csv", index=False)
    return table


@pytest.fixture
def circle(tmp_path):
    angle = np.random.default_rng(2).uniform(0, 2 * np.pi, 100)
    table = pd.DataFrame({"x": 4 * np.cos(angle), "y": 4 * np.sin(angle)})
    table.to_csv(tmp_path / "circle.csv", index=False)
    return table
