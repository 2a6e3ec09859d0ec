"""What the agents' default settings depend on. None of it is a game's name, so users' games get sound defaults too."""

import math

from gamesenv import Game
from gamesenv.networks.layouts import lay_out

_FEW_ACTIONS = 26
_SMALL_BOARD = 25


def cells(game: Game) -> int:
    """Of its board. It is 1 for an observation that is no board."""
    return math.prod(game.observation_shape[1:])


def can_repeat(game: Game) -> bool:
    """Whether play can go round in circles."""
    return game.max_plies is not None


def has_few_actions(game: Game) -> bool:
    """Such a game is learnt by heart, which ends nearer to perfect play than any few features can get."""
    return game.num_actions <= _FEW_ACTIONS


def is_learnt_by_features(game: Game) -> bool:
    return game.features.action_size > 0 and not has_few_actions(game)


def is_learnt_by_patterns(game: Game) -> bool:
    """A large board for which nobody has written features."""
    return cells(game) > _SMALL_BOARD and not game.features.action_size and lay_out(game.public) is not None


def first_opponents(game: Game) -> str:
    """For a game that is learnt by features.

    Where play can repeat, a beginner loses every game against `greedy`, and only those against `random` teach it.
    """
    return "random+greedy+greedy+greedy" if can_repeat(game) else "greedy+alphabeta:2"
