"""Threads, clusters, large tables and interruptions."""

import gc
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from explicit.tables import draw, fitted, noisy

from lawsmith.engine.helpers import Helpers, crew
from lawsmith.engine.loop import StepFailed
from lawsmith.engine.settings import Settings
from lawsmith.jobs.regression import find_formula
from lawsmith.tables import numeric_table

X = draw(a=(1, 4), b=(1, 4))
HARD = np.sin(X.a * X.b) ** 3 * np.log(X.a + X.b**2) + np.sqrt(X.a + np.tanh(X.b))


def front(**settings):
    return [(formula.tree, formula.loss) for formula in fitted(X, HARD, 0.09, **settings).front_]


@pytest.fixture(scope="module")
def serial():
    return front()


def test_the_front_does_not_depend_on_the_threads(serial):
    assert front(n_jobs=3) == serial


def test_a_cluster_gives_the_same_front_even_if_a_worker_dies(serial):
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster) as client:
        victims, rounds = [next(iter(client.run(os.getpid).values()))], []

        def watch(progress):
            rounds.append(progress.share)
            if len(rounds) == 3:
                os.kill(victims.pop(), signal.SIGKILL)

        table = numeric_table(X.assign(y=HARD))
        result = find_formula(table, "y", Settings(effort=0.09, executor=client), watch=watch)
    assert not victims
    assert [(formula.tree, formula.loss) for formula in result.front] == serial


def test_the_process_gets_its_settings_back_after_an_interruption():
    def watch(_):
        during.append(gc.get_threshold())
        raise KeyboardInterrupt

    before, during = gc.get_threshold(), []
    find_formula(numeric_table(X.assign(y=HARD)), "y", Settings(n_jobs=2), watch=watch)
    assert during[0] > before == gc.get_threshold()


def test_an_interruption_keeps_the_best_so_far():
    def watch(progress):
        if progress.share > 0.01:
            raise KeyboardInterrupt

    result = find_formula(numeric_table(X.assign(y=HARD)), "y", Settings(n_jobs=2), watch=watch)
    assert result.stopped == "interrupted" and result.best.loss < HARD.std()


def test_the_final_constants_use_all_rows():
    big = draw(60_000, a=(1, 4))
    y = noisy(2.3719 * big.a, 0.1)
    (slope,) = fitted(big, y, 0.05, loss="squared").best_.constants
    assert slope.value == pytest.approx(big.a @ y / (big.a @ big.a), rel=1e-9)
    assert slope.error == pytest.approx(np.std(y - slope.value * big.a) / np.linalg.norm(big.a), rel=0.02)


def test_sorted_rows_and_a_rare_regime_do_not_fool_the_sample():
    rng = np.random.default_rng(0)
    a = np.sort(np.append(rng.uniform(0, 1, 200_000), rng.uniform(1, 300, 20)))
    big = pd.DataFrame({"a": a})
    y = a / (1 + a / 200) + rng.normal(0, 0.02, len(a))
    np.testing.assert_allclose(fitted(big, y, 0.3).predict(big)[-20:], (a / (1 + a / 200))[-20:], rtol=0.01)


def where(task, problem):
    time.sleep(0.01)
    return os.getpid(), task + problem


def test_helper_processes_take_tasks_and_their_loss_does_no_harm():
    helpers, here = Helpers(1, 100, where), os.getpid()
    with crew, ThreadPoolExecutor(2) as threads:
        for _ in range(2000):  # until one has started
            results = list(threads.map(helpers.run, range(4)))
            if others := {pid for pid, _ in results} - {here}:
                break
        assert others and [value for _, value in results] == [100, 101, 102, 103]
        os.kill(others.pop(), signal.SIGKILL)
        assert [value for _, value in threads.map(helpers.run, range(4))] == [100, 101, 102, 103]


def test_a_command_that_has_used_helpers_ends_without_a_traceback(tmp_path):
    X.assign(y=HARD).to_csv(tmp_path / "hard.csv", index=False)
    line = ["fit", "hard.csv", "--target", "y", "--seconds", "2", "--jobs", "2", "--report", "page.html"]
    ended = subprocess.run(
        [sys.executable, "-m", "lawsmith", *line], cwd=tmp_path, capture_output=True, text=True
    )
    assert ended.returncode == 0 and "Traceback" not in ended.stderr


def run_script(tmp_path, text):
    """It starts with the hard table as X and y, and a helper process that is ready."""
    X.assign(y=HARD).to_csv(tmp_path / "hard.csv", index=False)
    start = """
import multiprocessing, os, signal
from concurrent.futures import ProcessPoolExecutor
from lawsmith.engine.helpers import crew
from lawsmith.engine.settings import Settings
from lawsmith.jobs.regression import find_formula
from lawsmith.tables import numeric_table, read_table

def fit():
    return find_formula(numeric_table(read_table("hard.csv")), "y", Settings(effort=0.05, n_jobs=2)).stopped

while not crew.ready(1):
    fit()
"""
    # Its output stays open for as long as any process that it started lives.
    return subprocess.run(
        [sys.executable, "-c", start + text], cwd=tmp_path, capture_output=True, timeout=120
    )


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and SIGKILL")
def test_a_forked_child_can_fit_and_helpers_die_with_their_parent(tmp_path):
    text = """
with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
    print(pool.submit(fit).result(), flush=True)
import time
crew.ready(1).submit(time.sleep, 1000)
os.kill(os.getpid(), signal.SIGKILL)
"""
    assert run_script(tmp_path, text).stdout.strip() == b"effort"


@pytest.mark.parametrize("loss", ["workers", "client"])
def test_a_search_that_loses_its_cluster_is_finished_here(serial, loss, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("lawsmith.engine.cluster._PATIENCE", 0.5)
    cluster = distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp://", host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster) as client:

        def watch(progress):
            if progress.share > 0.2:
                cluster.scale(0) if loss == "workers" else client.close()

        settings = Settings(effort=0.09, executor=cluster.scheduler_address if loss == "workers" else client)
        result = find_formula(numeric_table(X.assign(y=HARD)), "y", settings, watch=watch)
    assert [(formula.tree, formula.loss) for formula in result.front] == serial


def test_a_fault_in_a_proposer_does_not_lose_the_front(monkeypatch):
    def broken(*_):
        raise np.linalg.LinAlgError("Singular matrix")

    monkeypatch.setattr("lawsmith.proposers.sparse.forward", broken)
    with pytest.warns(StepFailed):
        result = fitted(X, HARD, 0.03).result_
    assert result.best.loss < HARD.std() and any("'sparse' failed" in note for note in result.notes)
