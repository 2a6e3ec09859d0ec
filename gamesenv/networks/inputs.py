"""A game's features as inputs for an exported network, which runs outside gamesenv."""

import numpy as np
from numpy.typing import ArrayLike

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game
from gamesenv.core.simulator.rows import Observation
from gamesenv.games.catalog import as_game


def features(game: Game | str, observations: ArrayLike, *, for_search: bool = False) -> dict[str, Observation]:
    """Return the features of a batch of observations, under the names of an exported network's inputs.

    Args:
        game: A game, or its name.
        observations: An array of shape (n, *observation_shape).
        for_search: If true, return the cheaper set of features that AlphaZero reads, if the game has one.

    Returns:
        A dict with `position_features` of shape (n, size) and `action_features` of shape (n, kinds, actions).

    Raises:
        GamesenvError: If the observations do not have the game's shape.

    Examples:
        >>> state = gamesenv.load("Reversi-6x6").new()
        >>> gamesenv.features("Reversi-6x6", [state.observation()])["position_features"].shape
        (1, 8)
    """
    game = as_game(game)
    boards = np.array(observations, np.float32, order="C")
    if boards.shape[1:] != game.observation_shape:
        raise GamesenvError(f"Expected a batch of observations of shape {game.observation_shape}, got {boards.shape}.")
    flat = boards.reshape(len(boards), game.observation_size)
    reader = game.search_feature_reader if for_search else game.feature_reader
    return {"position_features": reader.of_positions(flat), "action_features": reader.of_actions(flat)}
