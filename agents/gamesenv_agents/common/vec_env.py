"""An adapter from our batched environment to Stable-Baselines3's `VecEnv`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv, VecMonitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from gamesenv import Game, GamesenvError
from gamesenv.core.errors import checked_int
from gamesenv.envs.vector import GameVectorEnv
from gamesenv.games.catalog import as_game


class SB3VecEnv(VecEnv):
    """A `GameVectorEnv` with same-step resets, as an SB3 `VecEnv`.

    In self-play (`opponent=None`), the caller moves for both seats of a zero-sum game. Rewards are then the first
    seat's, so that a `VecMonitor` adds up the return of one seat. SB3's algorithms and `evaluate_policy` would take
    that for the agent's own return, so `step` is refused outside `moving_for_both_seats`.
    """

    buf_infos: Sequence[dict[str, Any]] = ({},)
    """The infos of the latest step, under the name that `DummyVecEnv` uses."""
    _caller_moves_for_both_seats = False

    def __init__(self, envs: GameVectorEnv) -> None:
        self.envs = envs
        self._seat_key = "mover" if envs.opponent is None else "seat"
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata = envs.metadata

    @property
    def is_self_play(self) -> bool:
        return self._seat_key == "mover"

    def mover_signs(self) -> NDArray[np.float32]:
        """Return, for each game in self-play, +1 if the first seat is to move and -1 if the second is."""
        return np.where(self.envs.batch.seats() == 0, 1, -1).astype(np.float32)

    @contextmanager
    def moving_for_both_seats(self) -> Iterator[None]:
        """Allow `step` in self-play, for a caller that accounts for the change of seats."""
        self._caller_moves_for_both_seats = True
        try:
            yield
        finally:
            self._caller_moves_for_both_seats = False

    def _split(self, info: dict[str, Any]) -> list[dict[str, Any]]:
        """Convert Gymnasium's dict of arrays into SB3's list of info dicts."""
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
        if self.is_self_play and not self._caller_moves_for_both_seats:
            raise no_opponent(self)
        signs = self.mover_signs() if self.is_self_play else 1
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
        self.buf_infos = infos
        return observation, signs * rewards.astype(np.float32), dones, infos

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
    """Return the batched environment as an SB3 `VecEnv`, inside a `VecMonitor`.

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
    """Return what `make_vec_env` does, but allow `opponent=None` for self-play. An info's `seat` is then the mover."""
    keywords = {**kwargs, "autoreset_mode": AutoresetMode.SAME_STEP}
    return VecMonitor(SB3VecEnv(GameVectorEnv(game, checked_int("n_envs", n_envs, 1, 65_536), **keywords)))


def self_play_env(env: VecEnv | None) -> SB3VecEnv | None:
    """Return the self-play environment inside `env`'s wrappers, or None if `env` has an opponent."""
    inner = None if env is None else env.unwrapped
    return inner if isinstance(inner, SB3VecEnv) and inner.is_self_play else None


def no_opponent(env: SB3VecEnv) -> GamesenvError:
    """Return the error for a use of the self-play environment that needs an opponent."""
    game = env.envs.game.id
    return GamesenvError(
        "This is a self-play environment: it has no opponent, so its rewards do not measure a model, and only "
        f"MaskedDQN.learn can step it. Use make_vec_env({game!r}, opponent=...) in its place, "
        f"or measure a model with gamesenv.evaluate(model, {game!r})."
    )


def game_of(env: VecEnv | None) -> Game | None:
    """Return the game behind a `VecEnv`, or None if the environment is not one of ours."""
    game = env.get_attr("game", 0)[0] if env is not None and env.has_attr("game") else None
    return game if isinstance(game, Game) else None
