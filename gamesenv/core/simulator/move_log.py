"""Move logs, which record the moves of a game in an array that compiled code can write."""

from functools import reduce
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.jit import inline
from gamesenv.core.jit.bits import Bits
from gamesenv.core.simulator.rows import Row

if TYPE_CHECKING:
    from gamesenv.core.game import Game, State
    from gamesenv.core.game.spec import GameSpec

MoveLog: TypeAlias = NDArray[np.uint16]
"""An array with one entry for each ply, which holds `action * players + mover`."""
MOST_ENTRIES = 2**16
"""The number of different values that an entry can hold."""


@inline
def append_ply(log: MoveLog, length: int, action: int, mover: int, players: int) -> int:
    """Append a ply to a log that has `length` entries, and return the new length. A full log is left unchanged."""
    if length >= len(log):
        return length
    log[Bits(length)] = action * players + mover
    return length + 1


def first_length(game: "GameSpec") -> int:
    """Return an initial capacity that is enough for most games. Use `widened` when a log fills up."""
    return game.max_plies or game.observation_size + 2 * game.num_actions


def widened(logs: MoveLog) -> MoveLog:
    """Return a copy of `logs`, which has one row for each game, with twice the capacity."""
    return np.hstack([logs, np.zeros_like(logs)])


def logged_state(game: "Game", start: "State | None", log: MoveLog, row: Row) -> "State":
    """Return the state for a copy of `row`, with the history of `start` followed by the moves in `log`.

    `log` must be cut to its used length. `start` may be None for a new game, unless the game has dice.
    """
    plies = [divmod(entry, game.num_players) for entry in log.tolist()]
    if start and game.has_dice and game.simulator.is_compiled:
        # The log lacks the outcomes, so the same dice are rolled again.
        history = reduce(lambda state, ply: state.play(ply[0]), plies, start).history
    else:
        history = (*(start.history if start else ()), *(game.moves[mover][action] for action, mover in plies))
    return game.state_at(row.copy(), history)
