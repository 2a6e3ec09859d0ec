"""The results of the exact solvers."""

from dataclasses import dataclass
from typing import NamedTuple

from gamesenv.search.exact.graph.graph_values import TOLERANCE


@dataclass(frozen=True)
class Solution:
    """The exact result of a position, as `solve` returns it."""

    value: float
    """The mover's expected return under perfect play, with every other seat against it."""
    score: float | None
    """The mover's expected final margin, or None in a game without a margin."""
    plies: int | None
    """The number of plies to the end if the winner hurries and the loser holds out.

    It is given for games whose positions can repeat. It is None in a draw and in a game with dice.
    """
    best_moves: list[str]
    """The moves that achieve `value` and, among those, the best `score` or `plies`."""
    seat_values: tuple[float, ...]
    """The expected return that each seat can guarantee when all the others play against it."""


class MoveValue(NamedTuple):
    """The exact result of one move, for the seat that plays it. The fields mean the same as in `Solution`."""

    value: float
    score: float | None = None
    plies: float | None = None

    def rank(self) -> tuple[float, float, float]:
        """Return a sort key that is higher for a better move: by value, then by score, a quick win or a slow loss."""
        return round(self.value / TOLERANCE), round(self.score or 0, 6), round(-self.value * (self.plies or 0), 6)
