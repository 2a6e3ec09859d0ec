"""Stable-Baselines3's `VecEnv`, over our batched environment."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv, VecMonitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from gamesenv import Game, GamesenvError
from gamesenv.core.errors import checked_int
from gamesenv.envs.vector import GameVectorEnv
from gamesenv.games.catalog import as_game


class SB3VecEnv(VecEnv):
    def __init__(self, envs: GameVectorEnv) -> None:
        """`envs` resets in the same step, as SB3 expects."""
        self.envs = envs
        self._seat_key = "mover" if envs.opponent is None else "seat"
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata = envs.metadata

    def _split(self, info: dict[str, Any]) -> list[dict[str, Any]]:
        """From Gymnasium's dict of arrays to SB3's list of dicts."""
        columns = zip(info["action_mask"], info[self._seat_key].tolist(), info["illegal_action"].tolist(), strict=True)
        return [{"action_mask": mask, "seat": seat, "illegal_action": illegal} for mask, seat, illegal in columns]

    def reset(self) -> VecEnvObs:
        observation, info = self.envs.reset(seed=self._seeds)
        # SB3 holds options for each environment, and Gymnasium takes one dict with a mask.
        distinct_options = {id(options): options for options in self._options if options}
        for options in distinct_options.values():
            reset_mask = np.array([each is options for each in self._options])
            observation, info = self.envs.reset(seed=self._seeds, options={**options, "reset_mask": reset_mask})
        self.reset_infos = self._split(info)
        self._reset_seeds()
        self._reset_options()
        return observation

    def step_async(self, actions: np.ndarray[Any, Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observation, rewards, terminated, truncated, info = self.envs.step(self._actions)
        infos = self._split(info)
        dones = terminated | truncated
        final = info.get("final_info", {})
        for index in np.flatnonzero(dones).tolist():
            self.reset_infos[index] = infos[index]
            infos[index] = {
                "action_mask": final["action_mask"][index],
                "seat": int(final[self._seat_key][index]),
                "illegal_action": bool(final["illegal_action"][index]),
                "terminal_observation": info["final_obs"][index],
                "TimeLimit.truncated": not terminated[index],
            }
        return observation, rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Sequence[np.ndarray[Any, Any] | None]:
        frames = self.envs.render() if self.render_mode == "rgb_array" else None
        return frames or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return list(self.envs.get_attr(attr_name, list(self._get_indices(indices))))

    def has_attr(self, attr_name: str) -> bool:
        return attr_name in ("action_masks", "game_state") or super().has_attr(attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self.envs.set_attr(attr_name, [value], list(self._get_indices(indices)))

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        chosen = list(self._get_indices(indices))
        if method_name == "set_wrapper_attr":
            self.set_attr(args[0], args[1], chosen)
            return [True] * len(chosen)
        if method_name == "render":
            return [(self.envs.render() or [None] * self.num_envs)[index] for index in chosen]
        return self.get_attr(args[0] if method_name == "get_wrapper_attr" else method_name, chosen)

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


def make_vec_env(game: Game | str, n_envs: int = 32, *, opponent: Any = "random", **kwargs: Any) -> VecEnv:
    """The batched environment as an SB3 `VecEnv`, inside a `VecMonitor`.

    Args:
        game: A game, or its name.
        n_envs: The number of games played side by side.
        opponent: Anything that `gamesenv.player` takes. All the games share it.
        **kwargs: The keywords of `gym.make`, such as `opening_plies` or a game's options.

    Examples:
        >>> make_vec_env("Reversi-4x4", n_envs=8).reset()["observation"].shape
        (8, 2, 4, 4)
    """
    game = as_game(game)
    if opponent is None:
        raise GamesenvError(
            "SB3's algorithms play one seat, so they need an opponent. "
            "For self-play, see MaskedDQN.self_play and SnapshotPool."
        )
    return batched(game, n_envs, opponent=opponent, **kwargs)


def batched(game: Game, n_envs: int, **kwargs: Any) -> VecEnv:
    """`make_vec_env`, where the opponent may also be None. An info's `seat` is then the next mover."""
    keywords = {**kwargs, "autoreset_mode": AutoresetMode.SAME_STEP}
    return VecMonitor(SB3VecEnv(GameVectorEnv(game, checked_int("n_envs", n_envs, 1, 65_536), **keywords)))


def game_of(env: VecEnv | None) -> Game | None:
    """The game behind a `VecEnv`, if it is one of ours."""
    game = env.get_attr("game", 0)[0] if env is not None and env.has_attr("game") else None
    return game if isinstance(game, Game) else None
