"""Track the progress of training, by rounds or by the clock, and detect divergence."""

import math
from collections.abc import Callable
from numbers import Real

from gamesenv import GamesenvError
from gamesenv.core.errors import checked_int, short_repr
from gamesenv.core.system.clock import clock as clock_without_compiling

Callback = Callable[[float, dict[str, float]], None]
"""A function that receives the share of training that is done, from 0 to 1, and the latest round's metrics."""


class DivergedError(GamesenvError):
    """The error raised when a loss or a weight has become NaN or infinite."""


def finite_loss(loss: float) -> float:
    """Return `loss`, or raise `DivergedError` if it is NaN or infinite."""
    if not math.isfinite(loss):
        raise DivergedError(f"The loss became {loss}, so training stopped. Try a lower learning_rate.")
    return loss


class Progress:
    """A schedule of `rounds` or `minutes`, of which `done` rounds and `seconds` have passed."""

    def __init__(
        self,
        unit: str,
        rounds: int | None,
        minutes: float | None,
        done: int = 0,
        seconds: float = 0,
        clock: Callable[[], float] = clock_without_compiling,
    ) -> None:
        if (rounds is None) == (minutes is None):
            raise GamesenvError(f"learn needs either {unit} or minutes, got {rounds} and {minutes}.")
        if minutes is not None and not (isinstance(minutes, Real) and 0 < minutes < math.inf):
            raise GamesenvError(f"minutes must be a number above 0, got {short_repr(minutes)}.")
        self.minutes = minutes
        self.rounds = None if rounds is None else checked_int(unit, rounds, 1, 10**15)
        self.done = done
        self.seconds = seconds
        self._clock = clock
        self.start_clock()

    def start_clock(self) -> None:
        """Continue counting from `seconds`, so that the time since the last round is not counted."""
        self._origin = self._clock() - self.seconds

    def advance(self, rounds: int = 1) -> None:
        """Count finished rounds, and update the time that has passed."""
        self.done += rounds
        self.seconds = self._clock() - self._origin

    @property
    def share(self) -> float:
        """The part of the schedule that is done, from 0 to 1."""
        share = self.seconds / (60 * self.minutes) if self.minutes else self.done / (self.rounds or 1)
        return min(share, 1.0)
