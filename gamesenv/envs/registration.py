"""Registers every game with Gymnasium and PettingZoo."""

import gymnasium as gym
import pettingzoo

from gamesenv.games.catalog import ids


def register_all() -> None:
    for env_id in ids():
        # Gymnasium's default wrappers would hide `action_masks()`; the environment checks call order itself.
        gym.register(
            env_id,
            "gamesenv.envs.single:GameEnv",
            kwargs={"game": env_id},
            order_enforce=False,
            disable_env_checker=True,
        )
        pettingzoo.register("aec", env_id, "gamesenv.envs.aec:GameAECEnv", kwargs={"game": env_id})
