"""Tells the user what a long wait is for. Work that ends quickly says nothing."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from gamesenv.core.system.clock import alarm

SILENT_SECONDS = 2.0
"""The time for which work may go on without a notice. Compiling does not count, since it shows its own progress."""


@contextmanager
def announcing(work: str) -> Iterator[None]:
    """Log `work`, a phrase such as "playing trial games", if the code inside takes over `SILENT_SECONDS`."""
    with alarm(SILENT_SECONDS, lambda: logging.getLogger("gamesenv").warning("gamesenv: %s ...", work)):
        yield
