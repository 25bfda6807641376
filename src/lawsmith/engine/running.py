"""Run one task, in whichever process it has reached."""

import gc
import threading
import time
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np
from threadpoolctl import ThreadpoolController

from lawsmith.engine.task import Result

# New objects between collections of garbage. A search makes few cycles, and the default costs it 5%.
_COLLECT_EVERY = 50_000


class Report(NamedTuple):
    result: Result | None  # None if the task raised
    error: str
    seconds: float  # of the processor


class Pending(Protocol):
    """A task that has been started."""

    def result(self, patience: float) -> Report:
        """After `patience` seconds, waiting for another machine is no longer worth it."""

    def cancel(self) -> None: ...


def run_task(run: Callable[[Any], Result], data: Any) -> Report:
    """A fault is reported and not raised, since it must not cost what the other tasks have found."""
    start = time.thread_time()
    try:
        with tuned_process, np.errstate(all="ignore"):
            return Report(run(data), "", time.thread_time() - start)
    except Exception as error:
        return Report(None, repr(error), time.thread_time() - start)


class _TunedProcess:
    """One BLAS thread, and few collections of garbage.

    Both are process-wide, so they hold until the last of several searches has ended.
    """

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _controller().limit(limits=1, user_api="blas")
                self._threshold = gc.get_threshold()[0]
                gc.set_threshold(self._threshold and _COLLECT_EVERY)  # 0 turns the collector off
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()
                gc.set_threshold(self._threshold)


tuned_process = _TunedProcess()
_controller = cache(ThreadpoolController)
