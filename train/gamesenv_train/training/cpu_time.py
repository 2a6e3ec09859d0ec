"""Measures the CPU time that a run spends on learning."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from gamesenv.core.system.clock import clock


def _now() -> float:
    """Return the CPU seconds used by all threads of this process, not counting compilation.

    The compiler uses one thread, so its wall-clock time is what is subtracted.
    """
    return time.process_time() - (time.perf_counter() - clock())


class CpuClock:
    """A stopwatch for this process's CPU time. It can be paused, and it never runs backwards."""

    def __init__(self, seconds: float) -> None:
        """Start the stopwatch at a reading of `seconds`."""
        self._origin = _now() - seconds
        self._latest = seconds

    @property
    def seconds(self) -> float:
        """Return the current reading in CPU seconds."""
        self._latest = max(self._latest, _now() - self._origin)
        return self._latest

    @contextmanager
    def paused(self) -> Iterator[float]:
        """Leave the CPU time spent inside the context uncounted, and yield the reading at its start."""
        seconds = self.seconds
        try:
            yield seconds
        finally:
            self._origin = _now() - seconds
