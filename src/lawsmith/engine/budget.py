"""How much a search may still do."""

import time

from lawsmith.engine.settings import Settings
from lawsmith.kernels.compiling import compiling

WORK_PER_EFFORT = 10.0  # work is in seconds of one nominal core
_NARROW_WORK = 3.0  # that is done before rounds grow; a noisy search has mostly ended by then
_WORK_A_SCALE, _WIDENING = 20.0, 0.72  # see `Budget.scale` and `Budget.width`


class Budget:
    """Work under `effort`, or the clock under `seconds`. Compiling is free."""

    def __init__(self, settings: Settings) -> None:
        self.work = 0.0
        self.reserve = 0.0  # seconds kept back for what follows the search
        self._seconds = settings.seconds
        self.total = settings.seconds or settings.effort * WORK_PER_EFFORT
        self._start = time.perf_counter() - compiling.seconds

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - compiling.seconds - self._start

    @property
    def left(self) -> float:
        if self._seconds is None:
            return self.total - self.work
        return self._seconds - self.reserve - self.elapsed

    @property
    def share_spent(self) -> float:
        return min(1.0, (self.work if self._seconds is None else self.elapsed) / self.total)

    @property
    def reason(self) -> str:
        """Why a search stopped, if it ran out."""
        return "effort" if self._seconds is None else "time"

    @property
    def scale(self) -> float:
        """By what factor a round's work is multiplied, so that a large budget can keep many workers busy.

        It grows with the work done, because an easy law is found soonest by small rounds.
        """
        return max(1.0, min(self.work - _NARROW_WORK, self._greatest_scale))

    @property
    def width(self) -> float:
        """The same for the number of tasks. They get longer too, since each costs some time to plan."""
        return self.scale**_WIDENING

    @property
    def greatest_width(self) -> float:
        return self._greatest_scale**_WIDENING

    @property
    def _greatest_scale(self) -> float:
        total = self.total if self._seconds is None else max(self._seconds, self.work)
        return max(1.0, total / _WORK_A_SCALE)
