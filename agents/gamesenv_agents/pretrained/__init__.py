"""The AlphaZero weights that come with the package: a run folder for each id, with a card beside the weights."""

from pathlib import Path

from gamesenv import Game
from gamesenv.players.run_config import is_run_for

FOLDER = Path(__file__).parent
CARD = "card.json"


def folder_for(game: Game) -> Path | None:
    """The run for a game with these options, if there is one. It needs no torch."""
    folder = FOLDER / game.id
    return folder if is_run_for(folder, game) else None
