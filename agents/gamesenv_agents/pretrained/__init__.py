"""The AlphaZero weights that come with the package: a run folder for each id, with a card beside the weights."""

from pathlib import Path

from gamesenv import Game, GamesenvError
from gamesenv.games.catalog import BUILT_IN, is_registered
from gamesenv_agents.runs.config import read_config

FOLDER = Path(__file__).parent
NAME = "pretrained"


def sizes_of(game: Game) -> dict[str, object]:
    """As the config of an AlphaZero run has them."""
    return {"observation_shape": list(game.observation_shape), "actions": game.num_actions, "seats": game.num_players}


def _folder_of_the_same_shapes(game: Game) -> Path | None:
    if game.name not in BUILT_IN or not is_registered(game):
        return None
    stored = read_config(FOLDER / game.id).model
    return FOLDER / game.id if all(stored[name] == size for name, size in sizes_of(game).items()) else None


def folder_for(game: Game) -> Path | None:
    """The run that can play a game: its options leave the shapes as they are, and hide nothing. It needs no torch."""
    return None if game.needs_memory else _folder_of_the_same_shapes(game)


def required_folder(game: Game | None, *, for_training: bool = False) -> Path:
    """Training can adapt the weights to any game of their shapes."""
    find = _folder_of_the_same_shapes if for_training else folder_for
    if game is None or (folder := find(game)) is None:
        raise GamesenvError(
            f"There is no pretrained player for {game or 'an external environment'}, only for gamesenv's own ids, "
            "with options that keep their observations, actions and seats. Use mcts:1000, or train one."
        )
    return folder
