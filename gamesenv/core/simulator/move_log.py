"""A game's moves so far, in an array that compiled code can write: a number for each ply."""

from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.jit import inline
from gamesenv.core.jit.bits import Bits

if TYPE_CHECKING:
    from gamesenv.core.game.spec import GameSpec

MoveLog: TypeAlias = NDArray[np.uint16]
"""Each entry is `action * players + mover`."""
MOST_ENTRIES = 2**16


@inline
def append_ply(log: MoveLog, length: int, action: int, mover: int, players: int) -> int:
    """Add a ply to a log that holds `length`, and return its new length. A full log stays as it is."""
    if length >= len(log):
        return length
    log[Bits(length)] = action * players + mover
    return length + 1


def first_length(game: "GameSpec") -> int:
    """Room that is enough for most games. A log that fills up is `widened`."""
    return game.max_plies or game.observation_size + 2 * game.num_actions


def widened(logs: MoveLog) -> MoveLog:
    """A row for each game, with twice the room."""
    return np.hstack([logs, np.zeros_like(logs)])


def logged_moves(game: "GameSpec", log: MoveLog) -> tuple[str, ...]:
    plies = (divmod(entry, game.num_players) for entry in log.tolist())
    return tuple(game.moves[mover][action] for action, mover in plies)
