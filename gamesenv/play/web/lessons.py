"""What a review says of a game as a whole: the move that decided it, and how often each seat played the best."""

from collections.abc import Sequence
from typing import NamedTuple

from gamesenv.core.game import State
from gamesenv.players.review import JudgedMove, is_mistake
from gamesenv.search.exact.graph.graph_values import TOLERANCE

_HOPELESS = -0.8
"""A seat whose value never rose above this had no real chance."""


class Lesson(NamedTuple):
    """Of a seat that lost."""

    move: JudgedMove | None
    """The move that decided its game, if one did."""
    was_lost_from_the_start: bool = False


def costliest(moves: Sequence[JudgedMove]) -> JudgedMove | None:
    """Of equals, the last. None if no move cost any value."""
    worst = max(reversed(moves), key=lambda move: move.value_lost, default=None)
    return worst if worst and worst.value_lost > TOLERANCE else None


def lesson_of_a_loss(moves: Sequence[JudgedMove], threshold: float) -> Lesson:
    """From all of one seat's moves. A mistake that the seat recovered from did not decide the game."""
    values = [move.value_before or 0.0 for move in moves]
    if values and max(values) < _HOPELESS:
        return Lesson(None, was_lost_from_the_start=True)
    last_even = max((index for index, value in enumerate(values) if value > -TOLERANCE), default=0)
    since = costliest(moves[last_even:])
    return Lesson(since if since and is_mistake(since, threshold) else costliest(moves))


def best_moves(states: Sequence[State], moves: Sequence[JudgedMove]) -> tuple[int, int]:
    """How many of these moves were as good as any, and of how many. Forced moves do not count."""
    chosen = [move for move in moves if len(states[move.ply - 1].legal_actions()) > 1]
    return sum(not move.better for move in chosen), len(chosen)
