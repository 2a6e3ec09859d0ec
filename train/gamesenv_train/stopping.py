"""Ctrl-C and SIGTERM as a request to stop, which training answers where its state is whole."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Stopped(KeyboardInterrupt):
    def __init__(self, number: int, saved: bool) -> None:
        self.number = number
        self.saved = saved


class StopRequest:
    """A second signal does not wait, and leaves the last checkpoint as it is."""

    def __init__(self) -> None:
        self.number: int | None = None
        self._all_saved = False

    def _hear(self, number: int, frame: Any) -> None:
        if self._all_saved or self.number:
            raise Stopped(number, self._all_saved)
        self.number = number

    @contextmanager
    def listening(self) -> Iterator[None]:
        ours = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        before = {number: signal.signal(number, self._hear) for number in ours}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    @contextmanager
    def all_saved(self) -> Iterator[None]:
        """For work that can be dropped at any moment."""
        self._all_saved = True
        try:
            if self.number:
                raise Stopped(self.number, saved=True)
            yield
        finally:
            self._all_saved = False
