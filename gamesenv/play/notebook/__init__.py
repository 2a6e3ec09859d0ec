"""A game in a notebook's cell."""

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
    """A board to play on by clicking, in a cell of a notebook. It needs the extra `notebook`.

    The widget's `state` is the position as it is now, and its `record` is the game so far.

    Args:
        game: A game, or its name.
        opponent: Anything that `gamesenv.player` takes. It fills the other seats. With None, you play all seats.
        seat: Your seat, from 0.
        moves: A record to go on from.
        seed: Seeds the game's chance and the opponent.
    """
    try:
        from gamesenv.play.notebook.board import BoardWidget
    except ImportError as error:
        raise ImportError(
            "widget needs anywidget, the 'notebook' extra: pip install '.[notebook]' in a clone."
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
