"""The measures of a game's size that the agents' generic default settings depend on."""

from gamesenv import Game
from gamesenv.networks.boards import cell_count
from gamesenv.networks.layouts import lay_out

_SMALL_BOARD = 25
"""The largest number of cells on a board that counts as small."""
_FEW_ACTIONS = _SMALL_BOARD + 1
"""The number of actions on such a board: one for each cell, and a pass."""


def has_large_board(game: Game) -> bool:
    """Return whether the observation shows a board of over 25 cells."""
    return cell_count(game) > _SMALL_BOARD


def has_few_actions(game: Game) -> bool:
    """Return whether a game is small enough to learn by heart, which ends nearer to perfect play than features do."""
    return game.num_actions <= _FEW_ACTIONS


def is_learnt_by_features(game: Game) -> bool:
    """Return whether a game has action features, and too many actions to learn by heart."""
    return game.features.action_size > 0 and not has_few_actions(game)


def is_learnt_by_patterns(game: Game) -> bool:
    """Return whether a game has a large board that pattern tables can read."""
    return has_large_board(game) and lay_out(game.public) is not None
