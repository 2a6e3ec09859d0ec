"""The processor time that a run spends on learning."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from gamesenv.core.system.clock import clock


def _now() -> float:
    """Of all threads of this process. The compiler uses one thread, so its time on the clock is taken off."""
    return time.process_time() - (time.perf_counter() - clock())


class CpuClock:
    def __init__(self, seconds: float) -> None:
        """It goes on from so many seconds."""
        self._origin = _now() - seconds
        self._latest = seconds

    @property
    def seconds(self) -> float:
        self._latest = max(self._latest, _now() - self._origin)
        return self._latest

    @contextmanager
    def paused(self) -> Iterator[float]:
        """Yields its reading."""
        seconds = self.seconds
        try:
            yield seconds
        finally:
            self._origin = _now() - seconds
