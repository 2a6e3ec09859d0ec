"""Board games as Gymnasium and PettingZoo environments. Importing the package registers their ids."""

from gamesenv.envs.registration import register_all
from gamesenv.envs.rendering import picture
from gamesenv.errors import GamesenvError
from gamesenv.games.catalog import load, names
from gamesenv.games.game import Game
from gamesenv.games.state import State
from gamesenv.players.base import Player
from gamesenv.players.specs import player

__all__ = ["Game", "GamesenvError", "Player", "State", "load", "names", "picture", "player"]

register_all()
