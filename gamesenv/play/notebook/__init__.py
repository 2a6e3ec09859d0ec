"""`widget`: an interactive board in a notebook cell."""

from typing import TYPE_CHECKING, Any

from gamesenv.core.errors import checked_int
from gamesenv.core.game import Game
from gamesenv.core.seeding import Seed, make_rng
from gamesenv.games.catalog import as_game
from gamesenv.play.session import GameSession
from gamesenv.players.specs import player

if TYPE_CHECKING:
    from gamesenv.play.notebook.board import BoardWidget


def widget(
    game: Game | str, opponent: Any = "level:3", *, seat: int = 0, moves: str = "", seed: Seed = None
) -> "BoardWidget":
    """Return a board for a notebook cell, on which you play by clicking. It needs the `notebook` extra.

    Args:
        game: A game, or its name.
        opponent: The player for the other seats, as anything that `gamesenv.player` takes. With None, you play all
            seats.
        seat: Your seat, counted from 0. Seat 0 moves first, and the board says which side is yours.
        moves: The record of a game to continue from.
        seed: The seed of the game's chance and of the opponent.

    Returns:
        A widget whose `state` is the current position, and whose `record` is the game so far. If the opponent
            raises an exception, the board shows it and keeps it as `error`.

    Raises:
        ImportError: If anywidget is not installed.
    """
    try:
        from gamesenv.play.notebook.board import BoardWidget
    except ImportError as error:
        raise ImportError(
            "widget needs anywidget, the 'notebook' extra: pip install \".[notebook]\" in a clone."
        ) from error
    game = as_game(game)
    seat = checked_int("The seat", seat, 0, game.num_players - 1)
    rng = make_rng(seed)
    rival = None if opponent is None else player(opponent, game, rng)

    def new_session() -> GameSession:
        seats = [
            None if rival is None or index == seat else rival.for_episode(rng) for index in range(game.num_players)
        ]
        return GameSession(game, seats, moves, rng)

    return BoardWidget(new_session, rng)
