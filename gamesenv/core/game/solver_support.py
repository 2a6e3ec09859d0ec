"""The optional interfaces through which a game helps the exact solver, and the limits that all solvers share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from gamesenv.core.errors import GamesenvError
from gamesenv.core.simulator.rows import Ints, Row

SCORE_LIMIT = 127
"""The largest absolute value that a score may have."""


class SolverLimitError(GamesenvError):
    """The error for a position that is too large to solve in the time or memory allowed."""

    solution: Any = None
    """The `Solution` with only one best move if the value was proved before the limit, and otherwise None."""


class Scoring(NamedTuple):
    """The kernels with which the exact solver runs alpha-beta search on a game's final score.

    The game must have two players, never repeat a position, and end with a margin, such as a difference in discs. The
    seats must alternate, with a pass counting as a move. Every score is from the mover's point of view, and lies
    between -127 and 127.
    """

    remaining: Callable[[Row, Row], int]
    """The kernel `(params, row)` that returns an upper bound on the number of moves left, not counting passes."""
    promise: Callable[[Row, Row], int]
    """The move-ordering heuristic `(params, row)`: a quick estimate that is higher if the mover stands better.

    It affects only the speed of the search, and never its result.
    """
    finish: Callable[[Row, Row, int, int], int]
    """The kernel `(params, row, alpha, beta)` that returns the exact score at a leaf of the search.

    A leaf is a finished position or, unless `ending` is set, one with at most `reach` moves left. If the score is
    outside the window from alpha to beta, the kernel may return a bound on the same side of the window.
    """
    reach: int = 0
    """The depth threshold: when `remaining` is at most this, the solver calls `ending` or `finish` and stops there."""
    ceiling: Callable[[Row, Row, int], int] | None = None
    """An optional kernel `(params, row, beta)` that returns an upper bound on the mover's score, for cutoffs.

    The bound needs to be tight only if that brings it below beta.
    """
    lopsided_promise: Callable[[Row, Row], int] | None = None
    """An optional move-ordering heuristic `(params, row)` that replaces `promise` in searches for extreme scores.

    It is used when `abs(beta)` is at least three quarters of the starting position's `ceiling`.
    """
    ending: Callable[[Row, Row, int, int], int] | None = None
    """An optional null-window endgame search `(params, row, alpha, beta)`, in which alpha is always beta - 1.

    It replaces `finish` for unfinished positions with at most `reach` moves left.
    """


ParallelFor = Callable[[int, Callable[[slice, Ints], object]], None]
"""A function `(count, job)` that calls `job(part, stop)` for slices of `range(count)` on all cores.

The job should return soon after `stop[0]` is set. The function raises an exception when the time is up.
"""


class Tablebase(ABC):
    """A game's own exact solver, for a two-player game in which positions can repeat."""

    @abstractmethod
    def count(self, row: Row, limit: int) -> int:
        """Return the number of positions that `prepare` would solve for `row`. Counting may stop above `limit`."""

    @abstractmethod
    def prepare(self, row: Row, memory: float, parallel_for: ParallelFor) -> None:
        """Solve enough positions for `look_up` to answer for the unfinished position `row` and its children.

        Raises:
            MemoryError: The tables would need more than `memory` bytes.
        """

    @abstractmethod
    def look_up(self, row: Row) -> tuple[int, int | None]:
        """Return the mover's value (1, 0 or -1) and the plies to the end under perfect play, or None for a draw."""
