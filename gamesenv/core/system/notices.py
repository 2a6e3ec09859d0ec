"""Tells the user what a long wait is for. Work that ends quickly says nothing."""

import _thread
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue

from gamesenv.core.system.clock import clock

SILENT_SECONDS = 2.0
"""The time for which work may go on without a notice. Compiling does not count, since it shows its own progress."""


@contextmanager
def announcing(work: str) -> Iterator[None]:
    """Log `work`, a phrase such as "playing trial games", if the code inside takes over `SILENT_SECONDS`."""
    due = clock() + SILENT_SECONDS
    finished: SimpleQueue[None] = SimpleQueue()

    def watch() -> None:
        while (left := due - clock()) > 0:
            with suppress(Empty):
                return finished.get(timeout=left)
        return logging.getLogger("gamesenv").warning("gamesenv: %s ...", work)

    _thread.start_new_thread(watch, ())  # Ctrl-C can leave a lock of `threading.Timer` held for ever.
    try:
        yield
    finally:
        finished.put(None)
