"""What the exact solvers find."""

from dataclasses import dataclass
from typing import NamedTuple

from gamesenv.search.exact.graph.graph_values import TOLERANCE


@dataclass(frozen=True)
class Solution:
    """What `solve` finds. Values and scores are the mover's, unless they say otherwise."""

    value: float
    """The mover's expected return under perfect play, with every other seat against it."""
    score: float | None
    """The mover's expected final margin, in a game that has one."""
    plies: int | None
    """Where play can repeat: how long a win takes, if the winner hurries and the loser holds out."""
    best_moves: list[str]
    """The moves that reach the value and, among those, the score or the plies."""
    seat_values: tuple[float, ...]
    """What each seat can make sure of, with all the others against it."""


class MoveValue(NamedTuple):
    """Of one move, to the mover."""

    value: float
    score: float | None = None
    plies: float | None = None

    def rank(self) -> tuple[float, float]:
        """Orders moves by value, then by score. A win is better the sooner it comes, and a loss the later."""
        return round(self.value / TOLERANCE), round((self.score or 0) - self.value * (self.plies or 0), 6)
