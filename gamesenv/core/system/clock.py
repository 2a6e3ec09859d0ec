"""The clock on which every time limit runs. It stands still while any thread is compiling."""

import threading
import time


class PausableClock:
    """A clock that stands still between each `pause` and its `resume`. Pauses may overlap, on any threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pauses = 0
        self._paused_at = 0.0
        self._seconds_paused = 0.0

    def pause(self) -> None:
        with self._lock:
            if self._pauses == 0:
                self._paused_at = time.perf_counter()
            self._pauses += 1

    def resume(self) -> None:
        with self._lock:
            if self._pauses == 1:
                self._seconds_paused += time.perf_counter() - self._paused_at
            self._pauses = max(self._pauses - 1, 0)

    def now(self) -> float:
        """Return the seconds since an arbitrary start, like `time.perf_counter`, but without the pauses."""
        with self._lock:
            return (self._paused_at if self._pauses else time.perf_counter()) - self._seconds_paused


CLOCK = PausableClock()
clock = CLOCK.now
