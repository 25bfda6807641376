"""Where tasks run: in this thread, on threads with helper processes, or on a Dask cluster."""

import multiprocessing
import sys
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, NamedTuple

from lawsmith.engine.budget import Budget
from lawsmith.engine.cluster import Cluster, connected
from lawsmith.engine.helpers import Helpers, crew
from lawsmith.engine.running import Pending, Report, run_task, tuned_process
from lawsmith.engine.settings import Settings
from lawsmith.engine.task import Task

_ROUND_TASKS = 8  # in a round that has not been widened; more threads would stand idle
_ALONE_SECONDS = 0.01  # the first tasks solve an easy law, and other threads would only slow them


class Workers:
    """Runs tasks on one set of data. Outside a `with` block, all run in the caller's thread."""

    def __init__(self, data: Any, settings: Settings) -> None:
        self.data, self.settings = data, settings
        self._cluster: Cluster | None = None
        self._pool: ThreadPoolExecutor | None = None
        self._shared_from = time.perf_counter() + _ALONE_SECONDS
        self._exits = ExitStack()

    def __enter__(self) -> "Workers":
        settings = self.settings
        threads = min(settings.threads, round(_ROUND_TASKS * Budget(settings).greatest_width))
        if settings.executor is not None:
            self._cluster = Cluster(self._exits.enter_context(connected(settings.executor)), self.data)
        elif threads > 1 and (settings.n_jobs is not None or not _inside_parallel_loop()):
            # A user's loss stays in the user's process, and a worker in the user's pool starts no more.
            alone = callable(settings.loss) or multiprocessing.parent_process() is not None
            self._helpers = Helpers(0 if alone else threads - 1, self.data, run_task)
            self._pool = ThreadPoolExecutor(threads, "lawsmith")
            self._exits.enter_context(crew)
            self._exits.callback(self._pool.shutdown, cancel_futures=True)
        self._exits.enter_context(tuned_process)
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def start(self, tasks: Sequence[Task]) -> list[Pending]:
        if self._cluster:
            return [self._cluster.start(task) for task in tasks]
        if self._pool and len(tasks) > 1 and time.perf_counter() > self._shared_from:
            return [_OnThread(self._pool.submit(self._helpers.run, task.run)) for task in tasks]
        return [_Lazy(task, self.data) for task in tasks]


class _Lazy(NamedTuple):
    """A task that runs when its result is asked for."""

    task: Task
    data: Any

    def result(self, patience: float) -> Report:
        return run_task(self.task.run, self.data)

    def cancel(self) -> None:
        pass


class _OnThread(NamedTuple):
    future: Future[Report]

    def result(self, patience: float) -> Report:
        return self.future.result()

    def cancel(self) -> None:
        self.future.cancel()


def _inside_parallel_loop() -> bool:
    """Whether joblib, as in scikit-learn's `n_jobs`, has already shared out the cores."""
    joblib = sys.modules.get("joblib")
    return joblib is not None and bool(joblib.parallel.get_active_backend()[0].nesting_level)
