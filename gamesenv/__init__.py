"""Board games as Gymnasium and PettingZoo environments. Importing the package registers their ids."""

from gamesenv import migrations
from gamesenv.arena.datasets.dataset import dataset
from gamesenv.arena.evaluation import evaluate
from gamesenv.arena.grading import grade
from gamesenv.arena.tournament import tournament
from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game, State
from gamesenv.core.game.solver_support import SolverLimitError
from gamesenv.core.python_games.python_game import PythonGame
from gamesenv.envs.adapters import adapt
from gamesenv.envs.contract import check_game
from gamesenv.envs.external.game import from_pettingzoo
from gamesenv.envs.registration import register, register_all
from gamesenv.envs.rendering import picture
from gamesenv.games.catalog import from_openspiel, load, names
from gamesenv.networks.inputs import features
from gamesenv.play.notebook import widget
from gamesenv.players.base import Player
from gamesenv.players.guided import GuidedSearch
from gamesenv.players.specs import player
from gamesenv.records.reader import read_records
from gamesenv.search.exact.solver import solve

__all__ = [
    "Game",
    "GamesenvError",
    "GuidedSearch",
    "Player",
    "PythonGame",
    "SolverLimitError",
    "State",
    "__version__",
    "adapt",
    "check_game",
    "dataset",
    "evaluate",
    "features",
    "from_openspiel",
    "from_pettingzoo",
    "grade",
    "load",
    "names",
    "picture",
    "player",
    "read_records",
    "register",
    "solve",
    "tournament",
    "widget",
]

__version__ = "0.5.0"

migrations.install()
register_all()
