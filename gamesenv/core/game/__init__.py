"""Games and their states: options, notation, symmetries, features and rules in Python."""

from gamesenv.core.game.game import Game
from gamesenv.core.game.state import State

__all__ = ["Game", "State"]
