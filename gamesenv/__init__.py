"""Board games as Gymnasium and PettingZoo environments. Importing the package registers their ids."""

from gamesenv import _moved
from gamesenv.arena.grading import grade
from gamesenv.arena.matches import evaluate
from gamesenv.arena.tournament import tournament
from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game, State
from gamesenv.core.solving import SolverLimitError
from gamesenv.envs.adapters import adapt
from gamesenv.envs.contract import check_game
from gamesenv.envs.registration import register, register_all
from gamesenv.envs.rendering import picture
from gamesenv.games.catalog import load, names
from gamesenv.players.base import Player
from gamesenv.players.guided import GuidedSearch
from gamesenv.players.specs import player
from gamesenv.search.solver import solve

__all__ = [
    "Game",
    "GamesenvError",
    "GuidedSearch",
    "Player",
    "SolverLimitError",
    "State",
    "__version__",
    "adapt",
    "check_game",
    "evaluate",
    "grade",
    "load",
    "names",
    "picture",
    "player",
    "register",
    "solve",
    "tournament",
]

__version__ = "0.2.0"

_moved.install()
register_all()
