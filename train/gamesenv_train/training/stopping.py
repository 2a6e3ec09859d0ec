"""Ctrl-C and SIGTERM as a request to stop, which training answers between rounds."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Stopped(KeyboardInterrupt):
    """`number` is the signal's. `saved` says whether the last checkpoint holds all the training so far."""

    def __init__(self, number: int, saved: bool) -> None:
        self.number = number
        self.saved = saved


class StopRequest:
    """Remembers the first signal. A second one raises `Stopped` at once, and leaves the last checkpoint as it is."""

    def __init__(self) -> None:
        self.number: int | None = None
        self._all_saved = False

    def _handle_signal(self, number: int, frame: Any) -> None:
        if self._all_saved or self.number:
            raise Stopped(number, self._all_saved)
        self.number = number

    @contextmanager
    def listening(self) -> Iterator[None]:
        signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        old_handlers = {number: signal.signal(number, self._handle_signal) for number in signals}
        try:
            yield
        finally:
            for number, handler in old_handlers.items():
                signal.signal(number, handler)

    @contextmanager
    def all_saved(self) -> Iterator[None]:
        """Inside this, a signal raises `Stopped` at once, since nothing would be lost."""
        self._all_saved = True
        try:
            if self.number:
                raise Stopped(self.number, saved=True)
            yield
        finally:
            self._all_saved = False
