"""Stops the clock of time limits, and holds back signals, while Numba compiles or loads code."""

from typing import Any

from numba.core import event

from gamesenv.core.system.clock import CLOCK
from gamesenv.core.system.signals import HOLD


class _CompilerListener(event.Listener):  # type: ignore[misc]
    """Signals are held first and released last, so that an exception cannot leave the clock stopped."""

    def on_start(self, started: Any) -> None:
        HOLD.begin()
        CLOCK.pause()

    def on_end(self, ended: Any) -> None:
        CLOCK.resume()
        HOLD.end()


def install() -> None:
    event.register("numba:compiler_lock", _CompilerListener())
