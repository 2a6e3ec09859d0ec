"""Decides what an interrupt does to `train` and `sweep` when they are called from Python.

In a script the interrupt is raised, so that Ctrl-C stops the script. In a notebook the call returns what it has trained
so far, because an exception would leave the cell's variable undefined.
"""

import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gamesenv_train.training.cell_progress import in_a_notebook, show_text
from gamesenv_train.training.stopping import Stopped


class CellInterrupted(KeyboardInterrupt):
    """An interrupt that a notebook shows as its message alone."""

    def _render_traceback_(self) -> list[str]:
        """Return the lines that IPython shows in place of the traceback."""
        return [str(self)]


class Call:
    """One call of `train` or `sweep`, which is identified by its cell's execution and the lines that led to it."""

    _last_stopped: "Call | None" = None

    def __init__(self) -> None:
        ipython: Any = sys.modules.get("IPython")
        self._place = None
        if in_a_notebook():
            lines = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(sys._getframe())]
            self._place = ipython.get_ipython().execution_count, lines

    def _returns_after(self, interrupt: KeyboardInterrupt) -> bool:
        """Return whether the call should return its result so far. SIGTERM, which ends a kernel, is always raised."""
        is_sigterm = isinstance(interrupt, Stopped) and interrupt.number != signal.SIGINT
        return self._place is not None and not is_sigterm

    def stopped(self, interrupt: KeyboardInterrupt, message: str) -> bool:
        """Tell the user `message`, and return whether the call should return its result instead of raising.

        A call that returns is remembered, so that a loop around it does not go on to its next training.
        """
        if not self._returns_after(interrupt):
            interrupt.add_note(message)
            return False
        Call._last_stopped = self
        show_text(f"Stopped. {message}")
        return True

    @contextmanager
    def running(self) -> Iterator[None]:
        """Run the call. In a notebook, an interrupt that leaves nothing to return is raised with no traceback."""
        earlier, Call._last_stopped = Call._last_stopped, None
        if earlier and earlier._place == self._place:
            raise CellInterrupted("The previous training of this loop was interrupted, so the loop stops here.")
        try:
            yield
        except KeyboardInterrupt as interrupt:
            if not self._returns_after(interrupt):
                raise
            raise CellInterrupted("The call was interrupted before it had a run to return.") from None
