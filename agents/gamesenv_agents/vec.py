"""An SB3 `VecEnv` over our games that asks a neural opponent once for all its environments."""

from typing import Any, cast

import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecMonitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

import gamesenv
from gamesenv import Game
from gamesenv.envs.single import GameEnv, finish_together
from gamesenv.errors import whole_number
from gamesenv.games.catalog import as_game


class _Lockstep(DummyVecEnv):
    def step_wait(self) -> VecEnvStepReturn:
        envs = cast(list[GameEnv], self.envs)
        rng, actions = envs[0].np_random, self.actions.tolist()
        steps = finish_together([(env, env.stepping(a)) for env, a in zip(envs, actions, strict=True)], rng)
        observations, rewards, dones, _, infos = map(list, zip(*steps, strict=True))
        ended = [index for index, done in enumerate(dones) if done]
        resets = finish_together([(envs[index], envs[index].resetting(None, None)) for index in ended], rng)
        for index, reset in zip(ended, resets, strict=True):
            infos[index].update({"terminal_observation": observations[index], "TimeLimit.truncated": False})
            observations[index], self.reset_infos[index] = reset
        batch = {key: np.array([observation[key] for observation in observations]) for key in observations[0]}
        return batch, np.array(rewards, np.float32), np.array(dones), infos


def make_vec_env(game: Game | str, n_envs: int = 32, *, opponent: Any = "random", **kwargs: Any) -> VecEnv:
    """`n_envs` monitored environments that share one opponent. Keywords are those of `gym.make`."""
    game = as_game(game)
    options = {name: kwargs.pop(name, value) for name, value in game.options.items()}
    shared = gamesenv.player(opponent, gamesenv.load(game.id, **options))

    def make() -> GameEnv:
        return GameEnv(game.id, opponent=shared, **options, **kwargs)

    return VecMonitor(_Lockstep([make] * whole_number("n_envs", n_envs, 1, 65_536)))


def game_of(env: VecEnv | None) -> Game | None:
    """The game behind a `VecEnv`, if it is one of ours."""
    game = env.get_attr("game", 0)[0] if env is not None and env.has_attr("game") else None
    return game if isinstance(game, Game) else None
