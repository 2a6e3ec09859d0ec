"""The AlphaZero weights that come with the package: a run folder for each id, with a card beside the weights."""

import json
from pathlib import Path

from gamesenv import Game

FOLDER = Path(__file__).parent
CARD = "card.json"


def folder_for(game: Game) -> Path | None:
    """Needs no torch, so that a list of players is quick to make."""
    config = FOLDER / game.id / "config.json"
    fits = config.is_file() and json.loads(config.read_bytes())["game"]["options"] == game.public.options
    return config.parent if fits else None
