"""Copies of an environment that hold the same attributes as the original.

An environment's own way of pickling cannot be trusted with its rules. `EzPickle`, for example, calls the constructor
again with the arguments that it was told of, and loses any other argument and any attribute that was set later.
So environments and wrappers are saved attribute by attribute. Functions are saved with their closures, so that a
function which refers to the environment refers to the copy afterwards.
"""

import copy
import hashlib
import io
import pickle
from typing import Any, NamedTuple

import cloudpickle
import gymnasium as gym
from gymnasium.utils import EzPickle
from pettingzoo import AECEnv, ParallelEnv

from gamesenv.envs.base import BaseGameEnv


def is_foreign_environment(value: object) -> bool:
    """Return whether `value` is an environment, a wrapper or an `EzPickle` object from outside gamesenv."""
    is_ours = isinstance(value, BaseGameEnv) and type(value).__module__.startswith("gamesenv.")
    return isinstance(value, AECEnv | ParallelEnv | gym.Env | EzPickle) and not is_ours


def _set_attributes(value: object, state: Any) -> None:
    """Restore what `object.__getstate__` returned: a dict of attributes, or that and a dict of slots."""
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    vars(value).update(attributes or {})
    for name, content in slots.items():
        object.__setattr__(value, name, content)


def _blank(kind: type) -> object:
    return object.__new__(kind)


class _Writer(cloudpickle.Pickler):  # type: ignore[misc]
    """A pickler that saves environments attribute by attribute, and collects classes in a list of its own."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.classes: list[type] = []
        self.environments: list[object] = []

    def persistent_id(self, value: Any) -> int | None:
        if not isinstance(value, type) or value.__module__ == "builtins":
            return None
        self.classes.append(value)
        return len(self.classes) - 1

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if is_foreign_environment(value):
            self.environments.append(value)
            return _blank, (kind,), object.__getstate__(value), None, None, _set_attributes
        # pygame's windows and clocks cannot be pickled, and hold no rules. PettingZoo makes a window when it has none.
        if kind.__module__.startswith("pygame") and kind.__name__ in ("Surface", "Clock"):
            return kind if kind.__name__ == "Clock" else type(None), ()
        return super().reducer_override(value)


class _DigestWriter(_Writer):
    """A pickler that omits what differs between equal environments.

    It omits the random generators of spaces, and the memory addresses in gamesenv's own environments.
    """

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, gym.Space):
            return str, (str(value),)
        if isinstance(value, BaseGameEnv) and not is_foreign_environment(value):
            return str, (str(value.game),)
        return super().reducer_override(value)


class _Reader(pickle.Unpickler):
    """An unpickler for the output of `_Writer`, which looks classes up in the list that the writer collected."""

    def __init__(self, content: bytes, classes: tuple[type, ...]) -> None:
        super().__init__(io.BytesIO(content))
        self._classes = classes

    def persistent_load(self, index: int) -> type:
        return self._classes[index]


class Snapshot(NamedTuple):
    """An environment at one moment, which can itself be pickled.

    The classes stay outside `content`, because cloudpickle would overwrite the methods of a script's class
    whenever it restored a copy.
    """

    content: bytes
    classes: tuple[type, ...]

    @classmethod
    def of(cls, env: Any, *, ask_environments: bool = False) -> "Snapshot":
        """Save `env`. With `ask_environments`, an error from an environment's own `__deepcopy__` is raised too."""
        file = io.BytesIO()
        writer = _Writer(file)
        writer.dump(env)
        for each in writer.environments:
            if ask_environments and hasattr(type(each), "__deepcopy__"):
                copy.deepcopy(each)
        return cls(file.getvalue(), tuple(writer.classes))

    def restore(self) -> Any:
        """Return a new environment in the saved state."""
        return _Reader(self.content, self.classes).load()


def attributes_digest(env: Any) -> bytes:
    """Return a digest that changes whenever an attribute of `env` or of one of its wrappers changes."""
    file = io.BytesIO()
    _DigestWriter(file).dump(env)
    return hashlib.blake2b(file.getvalue(), digest_size=16).digest()


def copy_of(env: Any) -> Any:
    """Return an independent copy of `env` and its wrappers. Any exception means that it cannot be copied."""
    return Snapshot.of(env, ask_environments=True).restore()
