"""Rounds of tasks, and the budget that they spend.

A task is a pure, picklable function of the problem. Results come back in the order of the tasks,
and work is counted rather than timed, so a search repeats on any number of threads or machines.
"""

import multiprocessing
import sys
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from lawsmith.kernels.jit import compiling
from lawsmith.search.helpers import Helpers, crew
from lawsmith.search.settings import Settings

Result = TypeVar("Result")
TASKS = 8  # in a full round, and so the most threads that one search can use
WORK_PER_EFFORT = 10.0  # work is in seconds of one nominal core
_ALONE_SECONDS = 0.01  # the first tasks solve an easy law, and other threads would only slow them


def task_rng(seed: int, round_: int, index: int) -> np.random.Generator:
    return np.random.default_rng([seed, round_, index])


class Budget:
    """Work under `effort`, or the clock under `seconds`. Compiling is free."""

    def __init__(self, settings: Settings) -> None:
        self.work = 0.0
        self.reserve = 0.0  # seconds kept back for what follows the search
        self._seconds, self._limit = settings.seconds, settings.effort * WORK_PER_EFFORT
        self._start = time.perf_counter() - compiling.seconds

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - compiling.seconds - self._start

    @property
    def left(self) -> float:
        return (
            self._limit - self.work if self._seconds is None else self._seconds - self.reserve - self.elapsed
        )

    @property
    def share_spent(self) -> float:
        return min(1.0, self.work / self._limit if self._seconds is None else self.elapsed / self._seconds)

    @property
    def reason(self) -> str:
        """Why a search stopped, if it ran out."""
        return "effort" if self._seconds is None else "time"


class Workers:
    """Runs tasks on one problem: in this thread, on a pool of threads, or on a Dask cluster."""

    def __init__(self, problem: Any, settings: Settings) -> None:
        self._problem, self._client = problem, settings.executor
        self._threads = (
            1 if settings.n_jobs is None and _inside_parallel_loop() else min(settings.threads, TASKS)
        )
        self._pool: ThreadPoolExecutor | None = None
        # A user's loss stays in the user's process, and a daemon may have no children.
        alone = callable(settings.loss) or multiprocessing.current_process().daemon
        self._helpers = Helpers(0 if alone else self._threads - 1, problem, _run)
        self._shared_from = time.perf_counter() + _ALONE_SECONDS
        self._futures: list[Any] = []
        self._exits = ExitStack()

    def __enter__(self) -> "Workers":
        self._exits.enter_context(_one_blas_thread)
        self._exits.callback(self.cancel)
        if self._client is not None:
            # A task's result is rebuilt if its worker dies, where scattered data would be lost.
            self._problem = self._client.submit(_unbox, _Box(self._problem), pure=False)
        elif self._threads > 1:
            self._pool = ThreadPoolExecutor(self._threads, "lawsmith")
            self._exits.enter_context(crew)
            self._exits.callback(self._pool.shutdown, cancel_futures=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def run(self, tasks: Sequence[Callable[[Any], Result]]) -> Iterator[Result]:
        """Start them, and give each `task(problem)` in order. To stop reading cancels the rest."""
        if self._client is not None:
            futures = [self._client.submit(_run, _Box(task), self._problem, pure=False) for task in tasks]
        elif self._pool is not None and len(tasks) > 1 and time.perf_counter() > self._shared_from:
            futures = [self._pool.submit(self._helpers.run, _Box(task)) for task in tasks]
        else:
            return (_run(_Box(task), self._problem) for task in tasks)
        self._futures = [future for future in self._futures if not future.done()] + futures
        return _results(futures)

    def cancel(self) -> None:
        """Drop every task that has not begun."""
        for future in self._futures:
            future.cancel()


def _results(futures: list[Any]) -> Iterator[Any]:
    try:
        yield from (future.result() for future in futures)
    finally:
        for future in futures:
            future.cancel()


class Memo:
    """The last few results of pure functions, shared by a process's threads and never sent to another."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.Lock()
        self._entries: OrderedDict[Hashable, tuple[threading.Lock, list[Any]]] = OrderedDict()

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, (self._size,)

    def get(self, key: Hashable, make: Callable[[], Result]) -> Result:
        with self._lock:
            lock, slot = self._entries.setdefault(key, (threading.Lock(), []))
            self._entries.move_to_end(key)
            if len(self._entries) > self._size:
                self._entries.popitem(last=False)
        with lock:
            if not slot:
                slot.append(make())
        return slot[0]


class _Box:
    """Keeps Dask from searching a task's tuples for tasks of its own."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _unbox(box: _Box) -> Any:
    return box.content


def _run(task: _Box, problem: Any) -> Any:
    with _one_blas_thread, np.errstate(all="ignore"):
        return task.content(problem)


class _OneBlasThread:
    """The limit is process-wide, so it holds until the last of several searches has ended."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _controller().limit(limits=1, user_api="blas")
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


_one_blas_thread = _OneBlasThread()
_controller = cache(ThreadpoolController)


def _inside_parallel_loop() -> bool:
    """Whether joblib, as in scikit-learn's `n_jobs`, has already shared out the cores."""
    joblib = sys.modules.get("joblib")
    return joblib is not None and bool(joblib.parallel.get_active_backend()[0].nesting_level)
