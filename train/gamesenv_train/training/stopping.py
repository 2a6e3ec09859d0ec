"""Turns Ctrl-C and SIGTERM into a request to stop, which training honours between rounds."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class Stopped(KeyboardInterrupt):
    """The exception that ends training after a signal.

    Attributes:
        number: The number of the signal.
        saved: True if the last checkpoint holds all the training so far.
    """

    def __init__(self, number: int, saved: bool) -> None:
        self.number = number
        self.saved = saved

    def __str__(self) -> str:
        return f"{signal.Signals(self.number).name} stopped the training."


def what_is_saved(interrupt: KeyboardInterrupt, folder: Path, way_on: str) -> str:
    """Return sentences on what the interrupted run in `folder` holds, and then `way_on` if it has training left."""
    from gamesenv_train.training import run_log  # It imports torch, which `--help` should not wait for.

    if run_log.is_finished(folder):
        return f"The training in {folder} had finished, so only its final evaluation is missing."
    is_all = isinstance(interrupt, Stopped) and interrupt.saved
    return f"{'All the training so far' if is_all else 'The last checkpoint'} is in {folder}. {way_on}".strip()


class StopRequest:
    """Records the first signal in `number`. A second signal raises `Stopped` at once, without a new checkpoint."""

    def __init__(self) -> None:
        self.number: int | None = None
        self._all_saved = False

    def _handle_signal(self, number: int, frame: Any) -> None:
        if self._all_saved or self.number:
            raise Stopped(number, self._all_saved)
        self.number = number

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Handle SIGINT and SIGTERM inside the context. Outside the main thread this does nothing."""
        signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        old_handlers = {number: signal.signal(number, self._handle_signal) for number in signals}
        try:
            yield
        finally:
            for number, handler in old_handlers.items():
                signal.signal(number, handler)

    @contextmanager
    def all_saved(self) -> Iterator[None]:
        """Mark a block in which stopping loses nothing. A pending or new signal raises `Stopped` there at once."""
        self._all_saved = True
        try:
            if self.number:
                raise Stopped(self.number, saved=True)
            yield
        finally:
            self._all_saved = False
