"""Observations in the forms that other libraries ask for."""

import math
from typing import Any, NamedTuple, cast

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv, VectorObservationWrapper
from gymnasium.vector.utils import batch_space
from pettingzoo import AECEnv
from pettingzoo.utils import BaseWrapper

from gamesenv.core.errors import GamesenvError, short_repr, unknown_name


class _Form(NamedTuple):
    keys: tuple[str, str] | None
    """Of the board and of the mask; None for the board alone."""
    flat: bool
    mask_type: type = np.int8


_FORMS = {
    "flat": _Form(None, flat=True),
    "rllib": _Form(("observations", "action_mask"), flat=True, mask_type=np.float32),
    "tianshou": _Form(("obs", "mask"), flat=False, mask_type=np.bool_),
}


class _Reshaper:
    def __init__(self, form: _Form, space: Any) -> None:
        if not isinstance(space, spaces.Dict) or set(space.keys()) != {"observation", "action_mask"}:
            raise GamesenvError(f"adapt needs observations with 'observation' and 'action_mask', got {space}.")
        shape = space["observation"].shape or ()
        self._form = form
        self._shape = (math.prod(shape),) if form.flat else shape
        given: Any = space["observation"]
        board = spaces.Box(float(given.low.min()), float(given.high.max()), self._shape, np.float32)
        mask = spaces.Box(0, 1, space["action_mask"].shape, form.mask_type)
        self.space = spaces.Dict(dict(zip(form.keys, (board, mask), strict=True))) if form.keys else board

    def __call__(self, observation: Any) -> Any:
        """For one observation or a batch."""
        mask = observation["action_mask"]
        board = observation["observation"].reshape(*mask.shape[:-1], *self._shape)
        if self._form.keys is None:
            return board
        board_key, mask_key = self._form.keys
        return {board_key: board, mask_key: mask.astype(self._form.mask_type, copy=False)}


class _Single(gym.ObservationWrapper[Any, Any, Any], gym.utils.RecordConstructorArgs):
    def __init__(self, env: gym.Env[Any, Any], form: str) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, form=form)
        gym.ObservationWrapper.__init__(self, env)
        self._reshape = _Reshaper(_FORMS[form], env.observation_space)
        self.observation_space = self._reshape.space

    def observation(self, observation: Any) -> Any:
        return self._reshape(observation)

    def action_masks(self) -> Any:
        return self.env.get_wrapper_attr("action_masks")()


class _Vector(VectorObservationWrapper):
    def __init__(self, env: VectorEnv[Any, Any, Any], form: str) -> None:
        gym.vector.VectorWrapper.__init__(self, env)  # The nearer base refuses same-step resets in some versions.
        self._reshape = _Reshaper(_FORMS[form], env.single_observation_space)
        self.single_observation_space = self._reshape.space
        self.observation_space = batch_space(self._reshape.space, env.num_envs)
        self.autoreset_mode = env.metadata["autoreset_mode"]  # TorchRL reads it.

    def action_masks(self) -> Any:
        return np.array(cast(Any, self.unwrapped).call("action_masks"))

    def observations(self, observations: Any) -> Any:
        return self._reshape(observations)

    def step(self, actions: Any) -> Any:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        for index in np.flatnonzero(info.get("_final_obs", ())):
            info["final_obs"][index] = self._reshape(info["final_obs"][index])
        return self._reshape(observations), rewards, terminated, truncated, info


class _AEC(BaseWrapper):  # type: ignore[misc]
    def __init__(self, env: AECEnv, form: str) -> None:
        super().__init__(env)
        self._reshapers = {a: _Reshaper(_FORMS[form], env.observation_space(a)) for a in env.possible_agents}
        self.observation_spaces = {agent: reshape.space for agent, reshape in self._reshapers.items()}

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def observe(self, agent: str) -> Any:
        observation = self.env.observe(agent)
        return self._reshapers[agent](observation)


def adapt(env: Any, form: str) -> Any:
    """Wrap an environment so that its observations have the form that another library expects.

    Args:
        env: A Gymnasium, vector or PettingZoo AEC environment of ours.
        form: One of:

            - "flat": a Box of the board alone, flattened. The mask stays in the info and in `action_masks()`.
            - "rllib": `observations`, flattened, and `action_mask`, both float32.
            - "tianshou": `obs`, and `mask` as booleans.

    Examples:
        >>> gamesenv.adapt(gymnasium.make("Reversi-4x4-v0"), "flat").observation_space.shape
        (32,)
    """
    if form not in _FORMS:
        raise unknown_name("form", form, _FORMS)
    wrappers: dict[type, Any] = {gym.Env: _Single, VectorEnv: _Vector, AECEnv: _AEC}
    for kind, wrapper in wrappers.items():
        if isinstance(env, kind):
            return wrapper(env, form)
    raise GamesenvError(f"adapt takes a Gymnasium, vector or PettingZoo AEC environment, got {short_repr(env)}.")
