"""How far a call of `learn` has come, by rounds or by the clock."""

import math
import time
from collections.abc import Callable
from numbers import Real

from gamesenv import GamesenvError
from gamesenv.errors import quoted, whole_number

Callback = Callable[[float, dict[str, float]], None]
"""Is given the share of training that is done, and the latest round's metrics."""


class Progress:
    def __init__(self, unit: str, rounds: int | None, minutes: float | None) -> None:
        if (rounds is None) == (minutes is None):
            raise GamesenvError(f"learn needs either {unit} or minutes, got {rounds} and {minutes}.")
        if minutes is not None and not (isinstance(minutes, Real) and 0 < minutes < math.inf):
            raise GamesenvError(f"minutes must be a number above 0, got {quoted(minutes)}.")
        self._minutes, self._rounds = minutes, 1 if rounds is None else whole_number(unit, rounds, 1, 10**9)
        self._started, self._done, self.share = time.monotonic(), 0, 0.0

    def advance(self) -> None:
        self._done += 1
        timed = self._minutes and (time.monotonic() - self._started) / (60 * self._minutes)
        self.share = min(self._done / self._rounds if timed is None else timed, 1.0)
