"""Registers games with Gymnasium and PettingZoo."""

from typing import Any

import gymnasium as gym
import pettingzoo

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game
from gamesenv.games import catalog

_registered: set[str] = set()


def _register_id(env_id: str) -> None:
    # Gymnasium's default wrappers would hide `action_masks()`; the environment checks call order itself.
    gym.register(
        env_id,
        "gamesenv.envs.single:GameEnv",
        vector_entry_point="gamesenv.envs.vector.env:GameVectorEnv",
        kwargs={"game": env_id},
        order_enforce=False,
        disable_env_checker=True,
    )
    pettingzoo.register("aec", env_id, "gamesenv.envs.aec:GameAECEnv", kwargs={"game": env_id})
    _registered.add(env_id)


def register_all() -> None:
    for env_id in catalog.ids():
        if env_id not in _registered:
            _register_id(env_id)


def register(name: str, family: type[Game], /, **defaults: Any) -> None:
    """Add a game of your own, so that `load`, `gym.make` and every command know it.

    Args:
        name: Letters, digits and hyphens. The id is the name, "-v" and the class's `version`.
        family: A subclass of `Game`.
        **defaults: A value for each of its `OPTIONS`.
    """
    env_id = f"{name}-v{getattr(family, 'version', 0)}"
    if env_id in gym.registry and env_id not in _registered:
        raise GamesenvError(f"Gymnasium has another environment called {env_id}. Choose another name.")
    catalog.add(name, family, defaults)
    register_all()
