"""What the agents' default settings depend on. None of it is a game's name, so users' games get sound defaults too."""

from gamesenv import Game
from gamesenv.networks.boards import cell_count
from gamesenv.networks.layouts import lay_out

_FEW_ACTIONS = 26
_SMALL_BOARD = 25


def can_repeat(game: Game) -> bool:
    """Whether play can go round in circles."""
    return game.max_plies is not None


def has_few_actions(game: Game) -> bool:
    """Such a game is learnt by heart, which ends nearer to perfect play than any few features can get."""
    return game.num_actions <= _FEW_ACTIONS


def is_learnt_by_features(game: Game) -> bool:
    return game.features.action_size > 0 and not has_few_actions(game)


def is_learnt_by_patterns(game: Game) -> bool:
    """A large board. Where play can repeat, pieces move and do not build up, so features are the better guide."""
    has_better_guide = can_repeat(game) and is_learnt_by_features(game)
    return cell_count(game) > _SMALL_BOARD and not has_better_guide and lay_out(game.public) is not None
