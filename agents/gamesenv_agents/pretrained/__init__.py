"""The AlphaZero weights that come with the package: a run folder for each id, with a card beside the weights."""

from pathlib import Path

from gamesenv import Game, GamesenvError
from gamesenv.games.catalog import BUILT_IN, is_registered
from gamesenv_agents.runs.config import read_config

FOLDER = Path(__file__).parent
NAME = "pretrained"


def sizes_of(game: Game) -> dict[str, object]:
    """Return a game's observation shape and numbers of actions and seats, as an AlphaZero run's config has them."""
    return {"observation_shape": list(game.observation_shape), "actions": game.num_actions, "seats": game.num_players}


def _folder_of_the_same_shapes(game: Game) -> Path | None:
    if game.name not in BUILT_IN or not is_registered(game):
        return None
    stored = read_config(FOLDER / game.id).model
    return FOLDER / game.id if all(stored[name] == size for name, size in sizes_of(game).items()) else None


def folder_for(game: Game) -> Path | None:
    """Return the pretrained run that can play a game, or None. This does not import torch.

    The game must be built in, and its options must neither change the network's shapes nor hide information.
    """
    return None if game.needs_memory else _folder_of_the_same_shapes(game)


def required_folder(game: Game | None, *, for_training: bool = False) -> Path:
    """Return the pretrained run for a game, or raise `GamesenvError` if there is none.

    With `for_training`, options that hide information are allowed too, since training can adapt the weights to them.
    """
    find = _folder_of_the_same_shapes if for_training else folder_for
    if game is None or (folder := find(game)) is None:
        raise GamesenvError(
            f"There is no pretrained player for {game or 'an external environment'}, only for gamesenv's own ids, "
            "with options that keep their observations, actions and seats. Use mcts:1000, or train one."
        )
    return folder
