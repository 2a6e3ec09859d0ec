"""Registration of games with Gymnasium and PettingZoo."""

from typing import Any

import gymnasium as gym
import pettingzoo

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game
from gamesenv.core.python_games.python_game import PythonGame
from gamesenv.envs.external.game import ExternalGame
from gamesenv.games import catalog
from gamesenv.games.openspiel.game import OpenSpielGame

_registered: set[str] = set()


def _register_id(env_id: str) -> None:
    if env_id in _registered:
        return
    # Gymnasium's default wrappers would hide `action_masks()`; the environment checks call order itself.
    gym.register(
        env_id,
        "gamesenv.envs.single:GameEnv",
        vector_entry_point="gamesenv.envs.vector:GameVectorEnv",
        kwargs={"game": env_id},
        order_enforce=False,
        disable_env_checker=True,
    )
    pettingzoo.register("aec", env_id, "gamesenv.envs.aec:GameAECEnv", kwargs={"game": env_id})
    _registered.add(env_id)


catalog.id_listeners.append(_register_id)


def register_all() -> None:
    """Register with Gymnasium and PettingZoo every game of the catalog that is not registered yet."""
    for env_id in catalog.ids():
        _register_id(env_id)


def _external_entry(game: ExternalGame | OpenSpielGame, name: str, defaults: dict[str, Any]) -> catalog.Entry:
    named = game.renamed(name)
    origin = "a PettingZoo environment" if isinstance(game, ExternalGame) else "a loaded OpenSpiel game"

    def make(options: dict[str, Any]) -> Game:
        if options or defaults:
            raise GamesenvError(f"{name} comes from {origin}, so it has no options.")
        return named

    return catalog.Entry(make, named.version)


def register(name: str, family: type[PythonGame] | type[Game] | Game, /, **defaults: Any) -> None:
    """Add a game of your own, so that `load`, `gym.make` and every command can find it by name.

    Args:
        name: The game's name, made of letters, digits and hyphens. Its id is the name, "-v" and the class's `version`.
        family: A subclass of `PythonGame` or of `Game`, or a game that `from_pettingzoo` or `from_openspiel` returned.
        **defaults: The default value for each of the class's `OPTIONS`.

    Raises:
        GamesenvError: If the name is invalid, or Gymnasium already has another environment with the same id.
    """
    env_id = f"{name}-v{getattr(family, 'version', 0)}"
    if env_id in gym.registry and env_id not in _registered:
        raise GamesenvError(f"Gymnasium has another environment called {env_id}. Choose another name.")
    if isinstance(family, ExternalGame | OpenSpielGame):
        catalog.add(name, _external_entry(family, name, defaults))
    else:
        catalog.add(name, catalog.entry_for(name, family, defaults))
    register_all()
