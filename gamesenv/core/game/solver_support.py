"""What a game can offer the exact solver, and the limits that every solver keeps to."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from gamesenv.core.errors import GamesenvError
from gamesenv.core.simulator.rows import Ints, Row

SCORE_LIMIT = 127
"""No score lies further from zero."""


class SolverLimitError(GamesenvError):
    """The position is too large to solve in the time or memory allowed."""


class Scoring(NamedTuple):
    """Kernels of a two-player game that cannot repeat a position and ends in a margin, for alpha-beta.

    Scores are the mover's, from -127 to 127. The seats alternate, with passes as moves.
    """

    remaining: Callable[[Row, Row], int]
    """(params, row): at most how many moves are left, passes aside."""
    promise: Callable[[Row, Row], int]
    """(params, row): a quick guess at how well the mover stands, to order moves by."""
    finish: Callable[[Row, Row, int, int], int]
    """(params, row, alpha, beta): the score of a finished position, or of one within `reach` of the end.

    Outside the window, a bound on the same side of it will do.
    """
    reach: int = 0
    """`finish` is asked once no more than this many moves remain."""
    ceiling: Callable[[Row, Row, int], int] | None = None
    """(params, row, beta): a score that the mover cannot exceed. It need be tight only if that brings it below beta."""
    lopsided_promise: Callable[[Row, Row], int] | None = None
    """(params, row): replaces `promise` while the question is whether one side wins by nearly the whole `ceiling`."""
    ending: Callable[[Row, Row, int, int], int] | None = None
    """(params, row, alpha, beta): replaces `finish` for live positions within `reach`. Alpha is always beta - 1."""


ParallelFor = Callable[[int, Callable[[slice, Ints], object]], None]
"""Runs a job over slices of `range(count)` on all cores, with a stop flag; raises when time is up."""


class Tablebase(ABC):
    """A game's own exact solver, for two players where play can go round in circles."""

    @abstractmethod
    def count(self, row: Row, limit: int) -> int:
        """The positions that `prepare` would solve for a row, counted until they pass `limit`."""

    @abstractmethod
    def prepare(self, row: Row, memory: float, parallel_for: ParallelFor) -> None:
        """Make `look_up` ready for a live position and its children; MemoryError past `memory` bytes."""

    @abstractmethod
    def look_up(self, row: Row) -> tuple[int, int | None]:
        """The mover's value (1, 0 or -1), and the plies to the end unless it is a draw."""
