"""The clock on which every time limit runs. It stands still while any thread is compiling."""

import _thread
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue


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


@contextmanager
def alarm(seconds: float, ring: Callable[[], object]) -> Iterator[None]:
    """Call `ring` in another thread if the code inside takes more than `seconds` on `clock()`."""
    due = clock() + seconds
    finished: SimpleQueue[None] = SimpleQueue()

    def watch() -> object:
        while (left := due - clock()) > 0:
            with suppress(Empty):
                return finished.get(timeout=left)
        return ring()

    _thread.start_new_thread(watch, ())  # Ctrl-C can leave a lock of `threading.Timer` held for ever.
    try:
        yield
    finally:
        finished.put(None)
