"""Start positions that are requested through the "moves" and "position" options of `reset`."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game, State
from gamesenv.core.game.game import replay_states

_OTHER_SECRETS = 8
"""The number of other secrets to try if the first one ends the game before the requested start."""


def _live_start(game: Game, moves: Any, position: Any, secret: int) -> State:
    """Return the requested start under `secret`, or under another secret if this one would end the game."""
    for each in (secret, *game.possible_secrets()[:_OTHER_SECRETS]):
        state = replay_states(game, moves, each)[-1] if position is None else game.set_up(position, each)
        if not state.done:
            return state
    raise GamesenvError("reset needs a position with a move to play, but that game is over.")


def chosen_start(game: Game, options: Mapping[str, Any] | None) -> Callable[[int], State] | None:
    """Return a function that maps a secret to the requested start state, or None if no start is requested.

    Raises:
        GamesenvError: If `options` has both "moves" and "position".
    """
    moves = options.get("moves") if options else None
    position = options.get("position") if options else None
    if moves is None and position is None:
        return None
    if moves is not None and position is not None:
        raise GamesenvError("Give reset either 'moves' or 'position', not both.")
    return partial(_live_start, game, moves, position)
