"""The summary of a reviewed game: the move that decided it, and how often each seat played a best move."""

from collections.abc import Sequence
from typing import NamedTuple

from gamesenv.core.game import State
from gamesenv.players.review import JudgedMove, is_mistake
from gamesenv.search.exact.graph.graph_values import TOLERANCE

_HOPELESS = -0.8
"""The value, from -1 to 1, that a seat must reach at some point to have had a real chance."""


class Lesson(NamedTuple):
    """The explanation of why a seat lost."""

    move: JudgedMove | None
    """The move that lost the game, if a single move did."""
    was_lost_from_the_start: bool = False


def costliest(moves: Sequence[JudgedMove]) -> JudgedMove | None:
    """Return the move that lost the most value, taking the last of equals, or None if no move lost any."""
    worst = max(reversed(moves), key=lambda move: move.value_lost, default=None)
    return worst if worst and worst.value_lost > TOLERANCE else None


def lesson_of_a_loss(moves: Sequence[JudgedMove], threshold: float) -> Lesson:
    """Find the move that decided a lost game.

    A mistake from which the seat recovered did not decide the game. So the costliest move since the seat was last even
    or ahead is chosen if it is a mistake, and otherwise the costliest move of the game.

    Args:
        moves: All the moves of the losing seat, in order.
        threshold: The threshold that `is_mistake` applies to a move's loss of value.
    """
    values = [move.value_before or 0.0 for move in moves]
    if values and max(values) < _HOPELESS:
        return Lesson(None, was_lost_from_the_start=True)
    last_even = max((index for index, value in enumerate(values) if value > -TOLERANCE), default=0)
    since = costliest(moves[last_even:])
    return Lesson(since if since and is_mistake(since, threshold) else costliest(moves))


def best_moves(states: Sequence[State], moves: Sequence[JudgedMove]) -> tuple[int, int]:
    """Return how many of `moves` were best moves, and how many were counted. Forced moves are not counted."""
    chosen = [move for move in moves if len(states[move.ply - 1].legal_actions()) > 1]
    return sum(not move.better for move in chosen), len(chosen)
