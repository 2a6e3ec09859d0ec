"""Games and their states: options, notation, symmetries, features and rules in Python."""

from gamesenv.core.game.game_and_state import Game, State

__all__ = ["Game", "State"]
