"""How kernels are compiled and cached."""

import hashlib
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent.parent
# Callees inherit options from whichever caller compiles first, so every function sets them all.
# Without Numba's runtime there is no reference counting, and no allocating: callers bring the scratch space.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
# `nnan` and `ninf` would break the checks for undefined values; `reassoc` lets sums vectorise.
_FAST = {"contract", "reassoc", "nsz"}


def kernel(function: Function) -> Function:
    """A function that Python calls. Its machine code is kept on disk."""
    compiled = numba.njit(fastmath=_FAST, **_OPTIONS)(function)
    shared = numba.config.CACHE_DIR
    root = Path(shared) if shared else user_cache_path("lawsmith")
    # Numba notices edits to the kernel's own file only, so the folder is named after its imports too.
    numba.config.CACHE_DIR = str(root / _source_hash(function.__module__))
    with suppress(RuntimeError):  # nowhere to write: compile in each process
        compiled.enable_caching()
    numba.config.CACHE_DIR = shared
    return cast(Function, compiled)


def routine(function: Function) -> Function:
    """A function that only kernels call.

    Each kernel holds its own copy, optimised again, and any copy may be the one that runs. So that they
    all round alike, its arithmetic keeps the order written; `tape.dot` is how it sums quickly.
    """
    return cast(Function, numba.njit(fastmath={"contract"}, no_cpython_wrapper=True, **_OPTIONS)(function))


def summing(function: Function) -> Function:
    """A sum over rows, in any order. Only kernels and inline routines call it, so one copy runs."""
    return cast(
        Function, numba.njit(fastmath=_FAST, forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    )


def inline(function: Function) -> Function:
    """A small routine, copied into its callers' loops."""
    options = {"fastmath": {"contract"}, "forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))


@cache
def _source_hash(module: str) -> str:
    source = _PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py").read_text(encoding="utf-8")
    imports = re.findall(r"^from (lawsmith\.(?:kernels\.\w+|expressions\.operators)) import", source, re.M)
    return hashlib.sha256("".join([source, *map(_source_hash, imports)]).encode()).hexdigest()[:16]


class _Compiling(event.Listener):
    """Times Numba's compiler, so that a first run does not spend its budget there."""

    def __init__(self) -> None:
        self.on_first: Callable[[], None] | None = None
        self._lock = threading.Lock()
        self._depth = 0
        self._spent = self._since = 0.0

    @property
    def seconds(self) -> float:
        with self._lock:
            return self._spent + (time.perf_counter() - self._since if self._depth else 0.0)

    def on_start(self, _: event.Event) -> None:
        with self._lock:
            if not self._depth:
                self._since = time.perf_counter()
            self._depth += 1
            notify, self.on_first = self.on_first, None
        if notify:
            notify()

    def on_end(self, _: event.Event) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                self._spent += time.perf_counter() - self._since


compiling = _Compiling()
event.register("numba:compile", compiling)
