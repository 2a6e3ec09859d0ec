"""Holds back Ctrl-C and other signals at the two moments when an exception would break Numba.

- Numba fills its global registries during its first compilations. An exception in the middle leaves them half filled,
  and nothing can be compiled until Python is restarted.
- To return a tuple or a struct from compiled code, Numba calls Python code and does not check whether that raised. An
  exception there is a segmentation fault.
"""

import signal
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, TypeVar

R = TypeVar("R")

_NAMES = ("SIGINT", "SIGTERM", "SIGBREAK", "SIGHUP", "SIGALRM", "SIGVTALRM", "SIGPROF", "SIGUSR1", "SIGUSR2", "SIGXCPU")
_SIGNALS = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
"""The signals with which people, timers and job schedulers stop a program."""


class SignalHold:
    """Records the signals that arrive between `begin` and the matching `end`, and then runs their handlers."""

    def __init__(self) -> None:
        self._depth = 0
        self._handlers: dict[int, Callable[[int, FrameType | None], Any]] = {}
        self._received: list[int] = []

    def _record(self, number: int, frame: FrameType | None) -> None:
        if self._depth:
            self._received.append(number)
        else:
            self._handlers[number](number, frame)

    def begin(self) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        if self._depth == 0:
            for number in _SIGNALS:
                if callable(handler := signal.getsignal(number)) and handler != self._record:
                    self._handlers[number] = handler
                    signal.signal(number, self._record)
        self._depth += 1

    def end(self) -> None:
        if threading.current_thread() is not threading.main_thread() or self._depth == 0:
            return
        self._depth -= 1
        if self._depth:
            return
        received, self._received = self._received, []
        for number, handler in self._handlers.items():
            if signal.getsignal(number) == self._record:
                signal.signal(number, handler)
        for number in received:
            self._handlers[number](number, None)


HOLD = SignalHold()


def uninterrupted(function: Callable[..., R], *arguments: Any) -> R:
    """Return `function(*arguments)`. Signals that arrive in the meantime are handled afterwards."""
    HOLD.begin()
    try:
        return function(*arguments)
    finally:
        HOLD.end()
