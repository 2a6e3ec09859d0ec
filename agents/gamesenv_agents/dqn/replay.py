"""Builds the DQN's replay buffer, and reads one that SB3 has pickled without running code from the file."""

import pickle
from typing import Any

from stable_baselines3 import DQN
from stable_baselines3.common.buffers import DictReplayBuffer
from stable_baselines3.common.save_util import open_path
from stable_baselines3.her import HerReplayBuffer

from gamesenv import GamesenvError

_NUMPY_CORE = {"multiarray": ("_reconstruct", "scalar"), "numeric": ("_frombuffer",)}
_DATA = {
    "collections": ("OrderedDict", "deque"),
    "gymnasium.spaces.box": ("Box",),
    "gymnasium.spaces.dict": ("Dict",),
    "gymnasium.spaces.discrete": ("Discrete",),
    "gymnasium.spaces.multi_binary": ("MultiBinary",),
    "gymnasium.spaces.multi_discrete": ("MultiDiscrete",),
    "numpy": ("dtype", "ndarray"),
    **{f"numpy.{core}.{module}": names for core in ("core", "_core") for module, names in _NUMPY_CORE.items()},
    "numpy.random._pcg64": ("PCG64",),
    "numpy.random._pickle": ("__bit_generator_ctor", "__generator_ctor"),
    "numpy.random.bit_generator": ("SeedSequence", "__pyx_unpickle_SeedSequence"),
    "stable_baselines3.common.buffers": ("DictReplayBuffer",),
    "torch": ("device",),
}
"""The classes and functions that a pickled replay buffer may name, by module. They only build data."""


def check_settings(model: DQN) -> None:
    """Refuse the replay settings that SB3 does not support with Dict observations."""
    chosen = model.replay_buffer_class or DictReplayBuffer
    if not (isinstance(chosen, type) and issubclass(chosen, DictReplayBuffer)) or issubclass(chosen, HerReplayBuffer):
        raise GamesenvError(
            f"replay_buffer_class must be DictReplayBuffer or a subclass that needs no goals, got {chosen!r}."
        )
    if chosen is DictReplayBuffer and model.optimize_memory_usage:
        raise GamesenvError("SB3 does not support optimize_memory_usage=True with Dict observations. Leave it out.")
    if model.n_steps != 1:
        raise GamesenvError(
            f"SB3 does not support n_steps={model.n_steps} with Dict observations. Leave it out. For n-step returns, "
            "give a replay_buffer_class whose samples have `discounts`, and set it up with replay_buffer_kwargs."
        )


def new_buffer(model: DQN, n_envs: int) -> DictReplayBuffer:
    """Return an empty buffer with the model's settings, for `n_envs` games side by side."""
    chosen: Any = model.replay_buffer_class or DictReplayBuffer
    buffer: DictReplayBuffer = chosen(
        model.buffer_size,
        model.observation_space,
        model.action_space,
        device=model.device,
        n_envs=n_envs,
        optimize_memory_usage=model.optimize_memory_usage,
        **model.replay_buffer_kwargs,
    )
    return buffer


class _DataUnpickler(pickle.Unpickler):
    """An unpickler that builds only the data in `_DATA`, and the buffer class that the caller already has."""

    def __init__(self, file: Any, own_class: type) -> None:
        super().__init__(file)
        self._own_class = own_class

    def find_class(self, module: str, name: str) -> Any:
        if name in _DATA.get(module, ()):
            return super().find_class(module, name)
        if name == self._own_class.__qualname__:
            return self._own_class
        raise GamesenvError(
            f"The replay buffer needs {module}.{name}, and loading runs no code from a file. If that is the buffer's "
            "class, give it to the model as replay_buffer_class. Otherwise, if you trust the file, set "
            "model.replay_buffer to stable_baselines3.common.save_util.load_from_pkl(path)."
        )


def read_buffer(path: Any, model: DQN) -> DictReplayBuffer:
    """Return the buffer that `save_replay_buffer` wrote to `path`. Refuse one that does not fit the model."""
    try:
        file = open_path(path, "r", suffix="pkl")
        try:
            buffer = _DataUnpickler(file, model.replay_buffer_class or DictReplayBuffer).load()
        finally:
            if file is not path:
                file.close()
    except GamesenvError:
        raise
    except (AttributeError, EOFError, LookupError, OSError, TypeError, ValueError, pickle.UnpicklingError) as error:
        raise GamesenvError(f"{path} cannot be read as a replay buffer ({error}).") from None
    if not isinstance(buffer, DictReplayBuffer):
        raise GamesenvError(f"{path} holds a {type(buffer).__name__}. Give a file that save_replay_buffer wrote.")
    if (buffer.observation_space, buffer.action_space) != (model.observation_space, model.action_space):
        raise GamesenvError(
            f"The replay buffer {path} has the spaces {buffer.observation_space} and {buffer.action_space}, "
            f"but the model has {model.observation_space} and {model.action_space}. Give one from the same game."
        )
    if (buffer.dones > 1).any():  # Earlier releases marked a change of the mover in this way.
        raise GamesenvError(
            f"The replay buffer {path} holds self-play steps, whose next positions belong to the other seat. "
            "They cannot be replayed, so go on without this file."
        )
    if model.env is not None and buffer.n_envs != model.n_envs:
        raise GamesenvError(
            f"The replay buffer {path} was filled by {buffer.n_envs} environments, and the model has {model.n_envs}. "
            f"Give the model an environment with n_envs={buffer.n_envs}."
        )
    buffer.device = model.device
    return buffer
