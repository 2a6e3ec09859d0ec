"""A game's features, for a network that runs elsewhere."""

import numpy as np
from numpy.typing import ArrayLike

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game
from gamesenv.core.simulator.rows import Observation
from gamesenv.games.catalog import as_game


def features(game: Game | str, observations: ArrayLike, *, for_search: bool = False) -> dict[str, Observation]:
    """The features of a batch of observations, by the names that an exported network gives those inputs.

    Args:
        game: A game, or its name.
        observations: Shape (n, *observation_shape).
        for_search: Give the cheaper set that AlphaZero reads, where a game has one.

    Returns:
        `position_features` of shape (n, size), and `action_features` of shape (n, kinds, actions).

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
