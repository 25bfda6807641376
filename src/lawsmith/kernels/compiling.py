"""While Numba compiles or loads a kernel, the search's clock stands still and Ctrl-C waits."""

import gc
import signal
import threading
import time
from collections.abc import Callable
from typing import Any

from numba.core import event


class _Compiling(event.Listener):
    """Times the compiling and loading of kernels, so that a search does not spend its budget there."""

    def __init__(self) -> None:
        self.on_first: Callable[[], None] | None = None  # called when a kernel is first compiled
        self._lock = threading.Lock()
        self._depth = 0
        self._spent = self._since = 0.0

    @property
    def seconds(self) -> float:
        with self._lock:
            return self._spent + (time.perf_counter() - self._since if self._depth else 0.0)

    def on_start(self, started: event.Event) -> None:
        with self._lock:
            if not self._depth:
                self._since = time.perf_counter()
            self._depth += 1
        if started.kind == "numba:compile" and (notify := self.on_first):
            self.on_first = None
            notify()

    def on_end(self, _: event.Event) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                self._spent += time.perf_counter() - self._since


class _HeldSignals(event.Listener):
    """LLVM calls back into Python, and a KeyboardInterrupt raised there is lost, or crashes the process."""

    def __init__(self) -> None:
        self._depth = 0
        self._handlers: dict[int, Any] = {}
        self._received: list[int] = []

    def on_start(self, _: event.Event) -> None:
        if threading.current_thread() is not threading.main_thread():  # which alone runs signal handlers
            return
        if not self._depth:
            self._handlers = {
                number: signal.signal(number, lambda number, _: self._received.append(number))
                for number in (signal.SIGINT, signal.SIGTERM)
                if callable(signal.getsignal(number))
            }
        self._depth += 1

    def on_end(self, _: event.Event) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        self._depth -= 1
        if not self._depth:
            for number, handler in self._handlers.items():
                signal.signal(number, handler)
            received, self._received = self._received, []
            for number in received:
                signal.raise_signal(number)


class _PausedCollector(event.Listener):
    """Numba makes millions of objects, and to look through them for garbage adds a tenth to its time."""

    def __init__(self) -> None:
        self._was_enabled: list[bool] = []  # one for each nested compilation, all under Numba's lock

    def on_start(self, _: event.Event) -> None:
        self._was_enabled.append(gc.isenabled())
        gc.disable()

    def on_end(self, _: event.Event) -> None:
        if self._was_enabled.pop():
            gc.enable()


compiling = _Compiling()
event.register("numba:compile", _PausedCollector())
event.register("numba:compile", compiling)
# Numba holds this lock both to compile and to load. The signals come last, since releasing them may raise.
event.register("numba:compiler_lock", compiling)
event.register("numba:compiler_lock", _HeldSignals())
