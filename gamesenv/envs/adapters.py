"""Wrappers that convert observations to the formats that other RL libraries expect."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv, VectorObservationWrapper
from gymnasium.vector.utils import batch_space
from pettingzoo import AECEnv
from pettingzoo.utils import BaseWrapper

from gamesenv.core.errors import GamesenvError, short_repr, unknown_name
from gamesenv.envs.aec import GameAECEnv
from gamesenv.envs.single import GameEnv
from gamesenv.envs.vector import GameVectorEnv


class _Form(NamedTuple):
    """An observation format: its dictionary keys, whether the board is flattened, and the mask's dtype."""

    keys: tuple[str, str] | None
    """The dictionary keys of the board and of the mask, or None if the observation is the board alone."""
    flat: bool
    mask_type: type = np.int8


_FORMS = {
    "flat": _Form(None, flat=True),
    "rllib": _Form(("observations", "action_mask"), flat=True, mask_type=np.float32),
    "tianshou": _Form(("obs", "mask"), flat=False, mask_type=np.bool_),
}


class _WrappedObservations:
    """A validator for observations that a user's wrapper may have changed.

    Calling it checks shapes and bounds, casts the board to float32, and keeps only the newest mask of a frame stack.
    """

    def __init__(self, env: Any, space: Any, actions: Any, needs_mask: bool) -> None:
        self._name = str(env)
        if not isinstance(space, spaces.Dict) or set(space.keys()) != {"observation", "action_mask"}:
            raise self._refusal(f"its observations need just 'observation' and 'action_mask', got {space}")
        board, mask = space["observation"], space["action_mask"]
        if not isinstance(board, spaces.Box):
            raise self._refusal(f"its 'observation' must be a Box, got {board}")
        self.board = spaces.Box(float(board.low.min()), float(board.high.max()), board.shape, np.float32)
        self._mask_shape = (mask.shape or ()) if needs_mask else None
        is_a_mask = isinstance(actions, spaces.Discrete) and (mask.shape or ())[-1:] == (actions.n,)
        if needs_mask and not (is_a_mask and len(mask.shape or ()) <= 2):
            raise self._refusal(f"its 'action_mask' is neither a mask of {actions} nor a stack of masks, got {mask}")

    def _refusal(self, reason: str) -> GamesenvError:
        return GamesenvError(f"adapt cannot wrap {self._name}: {reason}. Call adapt first, and wrap its result.")

    def _array(self, observation: Any, key: str, shape: tuple[int, ...]) -> Any:
        found = np.shape(observation[key]) if isinstance(observation, Mapping) and key in observation else None
        if found != shape:
            raise self._refusal(f"its space gives {key!r} the shape {shape}, but the observation has {found}")
        return np.asarray(observation[key])

    def __call__(self, observation: Any, batch: tuple[int, ...]) -> dict[str, Any]:
        board = self._array(observation, "observation", (*batch, *self.board.shape)).astype(np.float32, copy=False)
        low, high = self.board.low.flat[0], self.board.high.flat[0]
        if not low <= board.min() <= board.max() <= high:
            found = f"{board.min():g} to {board.max():g}"
            raise self._refusal(f"its space allows values from {low:g} to {high:g}, but the observation has {found}")
        if self._mask_shape is None:
            return {"observation": board}
        mask = self._array(observation, "action_mask", (*batch, *self._mask_shape))
        if len(self._mask_shape) == 2:  # In a stack of frames, the last mask is that of the present position.
            mask = mask[..., -1, :]
        if not ((mask == 0) | (mask == 1)).all():
            raise self._refusal("its 'action_mask' holds values other than 0 and 1")
        return {"observation": board, "action_mask": mask}


class _Reshaper:
    """A converter from one environment's observations to a `_Form`. `space` is the converted observation space."""

    _wrapped: _WrappedObservations | None = None
    """The validator, or None for an unwrapped gamesenv environment, whose observations need no check."""

    def __init__(self, form: _Form, env: Any, space: Any, actions: Any) -> None:
        checked = _WrappedObservations(env, space, actions, needs_mask=form.keys is not None)
        if type(env) not in (GameEnv, GameVectorEnv, GameAECEnv):
            self._wrapped = checked
        given = checked.board
        self._form = form
        self._shape = (math.prod(given.shape),) if form.flat else given.shape
        self.space: Any = spaces.Box(given.low.reshape(self._shape), given.high.reshape(self._shape))
        if form.keys:
            mask = spaces.Box(0, 1, (int(actions.n),), form.mask_type)
            self.space = spaces.Dict(dict(zip(form.keys, (self.space, mask), strict=True)))

    def __call__(self, observation: Any, batch: tuple[int, ...] = ()) -> Any:
        """Convert one observation, or a batch whose leading axes have the shape `batch`."""
        if self._wrapped:
            observation = self._wrapped(observation, batch)
        board = observation["observation"].reshape(*batch, *self._shape)
        if self._form.keys is None:
            return board
        board_key, mask_key = self._form.keys
        return {board_key: board, mask_key: observation["action_mask"].astype(self._form.mask_type, copy=False)}


class _Single(gym.ObservationWrapper[Any, Any, Any], gym.utils.RecordConstructorArgs):
    def __init__(self, env: gym.Env[Any, Any], form: str) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, form=form)
        gym.ObservationWrapper.__init__(self, env)
        self._reshape = _Reshaper(_FORMS[form], env, env.observation_space, env.action_space)
        self.observation_space = self._reshape.space

    def observation(self, observation: Any) -> Any:
        return self._reshape(observation)

    def action_masks(self) -> Any:
        return self.env.get_wrapper_attr("action_masks")()


class _Vector(VectorObservationWrapper):
    def __init__(self, env: VectorEnv[Any, Any, Any], form: str) -> None:
        # VectorObservationWrapper.__init__ is skipped because some Gymnasium versions reject same-step resets there.
        gym.vector.VectorWrapper.__init__(self, env)
        self._reshape = _Reshaper(_FORMS[form], env, env.single_observation_space, env.single_action_space)
        self.single_observation_space = self._reshape.space
        self.observation_space = batch_space(self._reshape.space, env.num_envs)
        self.autoreset_mode = env.metadata["autoreset_mode"]  # TorchRL reads this attribute.

    def action_masks(self) -> Any:
        return np.array(cast(Any, self.unwrapped).call("action_masks"))

    def observations(self, observations: Any) -> Any:
        return self._reshape(observations, (self.num_envs,))

    def step(self, actions: Any) -> Any:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        for index in np.flatnonzero(info.get("_final_obs", ())):
            info["final_obs"][index] = self._reshape(info["final_obs"][index])
        return self.observations(observations), rewards, terminated, truncated, info


class _AEC(BaseWrapper):  # type: ignore[misc]
    def __init__(self, env: AECEnv, form: str) -> None:
        super().__init__(env)
        self._reshapers = {
            agent: _Reshaper(_FORMS[form], env, env.observation_space(agent), env.action_space(agent))
            for agent in env.possible_agents
        }
        self.observation_spaces = {agent: reshape.space for agent, reshape in self._reshapers.items()}

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def observe(self, agent: str) -> Any:
        observation = self.env.observe(agent)
        return None if observation is None else self._reshapers[agent](observation)


def adapt(env: Any, form: str) -> Any:
    """Wrap an environment so that its observations have the form that another library expects.

    Args:
        env: A Gymnasium, vector or PettingZoo AEC environment of gamesenv, with or without wrappers. The board becomes
            float32. If frames are stacked, all boards are kept, but only the newest mask.
        form: The observation format.

            - "flat": a Box of the board alone, flattened. The mask stays in the info and in `action_masks()`.
            - "rllib": `observations`, flattened, and `action_mask`, both float32.
            - "tianshou": `obs`, and `mask` as booleans.

    Returns:
        A wrapper that has the same API as `env`.

    Raises:
        GamesenvError: If `form` is unknown, `env` is of another type, or a wrapper has changed the observations so that
            they cannot be converted.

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
