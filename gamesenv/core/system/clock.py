"""A clock that leaves out the compiler's time."""

import threading
import time
from typing import Any

from numba.core import event

from gamesenv.core.system.signals import HOLD


class _CompileTimer(event.Listener):  # type: ignore[misc]
    """Adds up the time in which any thread is compiling, or loading compiled code from the cache.

    It also holds back signals for that time, so that an exception cannot leave the clock standing still.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._depth = 0
        self._started = 0.0
        self._total = 0.0

    def on_start(self, started: Any) -> None:
        HOLD.begin()
        with self._lock:
            if self._depth == 0:
                self._started = time.perf_counter()
            self._depth += 1

    def on_end(self, ended: Any) -> None:
        with self._lock:
            self._depth = max(self._depth - 1, 0)
            if self._depth == 0:
                self._total += time.perf_counter() - self._started
        HOLD.end()

    def clock(self) -> float:
        with self._lock:
            return (self._started if self._depth else time.perf_counter()) - self._total


_timer = _CompileTimer()
event.register("numba:compiler_lock", _timer)
clock = _timer.clock
"""Like `time.perf_counter`, but it stands still during compilation. Every time limit runs on this clock."""
