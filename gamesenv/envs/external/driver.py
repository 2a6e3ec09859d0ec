"""`Driver`, which steps an AEC environment and reads from it what a game's rules need."""

import hashlib
import io
import pickle
import threading
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space
from numpy.typing import NDArray
from pettingzoo import AECEnv

from gamesenv.core.errors import GamesenvError
from gamesenv.core.simulator.rows import Observation
from gamesenv.envs.external.snapshots import Snapshot, copy_of, is_foreign_environment
from gamesenv.envs.external.spaces import Layout

STEPPING = threading.RLock()
"""The lock that is held while any external environment is used.

It is global because two games may share an environment that cannot be copied.
"""
_LARGEST_STATE = 20_000
"""The size in bytes of the largest pickled environment that `state_digest` accepts.

Pickling more than this at every step would cost more than recognising repeated positions saves.
"""


class _StatePickler(pickle.Pickler):
    """A pickler that writes all of an environment's attributes, except its spaces.

    It bypasses the environment's own pickling, which may keep only the constructor's arguments.
    """

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Space):
            return tuple, ()
        if isinstance(value, AECEnv) or is_foreign_environment(value):
            return tuple, ([object.__getstate__(value)],)
        return NotImplemented


class View(NamedTuple):
    """Everything that PettingZoo's API shows of a position."""

    observations: Observation
    """The seats' observations, with the shape (seats, *observation_shape). An agent that has left gets zeros."""
    legal_actions: tuple[int, ...]
    """The mover's legal actions. The tuple is empty in a finished game."""
    mover: int
    rewards: tuple[float, ...]
    """The sum of each seat's rewards so far."""

    @property
    def digest(self) -> bytes:
        """A 16-byte hash that is equal for equal views."""
        return hashlib.blake2b(self.observations.tobytes() + repr(self[1:]).encode(), digest_size=16).digest()


class Driver:
    """A wrapper that steps one AEC environment and sums each seat's rewards in the current game."""

    def __init__(self, env: Any, layout: Layout) -> None:
        self.env = env
        self._layout = layout
        self._agents = list(env.possible_agents)
        self._rewards = np.zeros(len(self._agents))

    def copy(self) -> "Driver":
        """Return a driver of a copy of the environment, in the same position."""
        return _driver(copy_of(self.env), self._layout, self._rewards)

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            with STEPPING:
                snapshot = Snapshot.of(self.env)
        except (pickle.PicklingError, TypeError, ValueError, RuntimeError) as error:
            raise GamesenvError(
                f"The environment {self.env} cannot be pickled with all its attributes ({error}), so another process "
                "could get other rules. Remove that attribute, or build the game inside each process."
            ) from None
        return _unpickled_driver, (snapshot, self._layout, self._rewards)

    def reset(self, seed: int) -> None:
        self.env.reset(seed=seed)
        self._rewards = np.zeros(len(self._agents))

    def _has_finished(self, agent: str) -> bool:
        return bool(self.env.terminations[agent] or self.env.truncations[agent])

    def _retire_finished_agents(self) -> None:
        """Step with None while the selected agent has finished, as the AEC API requires."""
        env = self.env
        while env.agents and self._has_finished(env.agent_selection):
            env.step(None)

    def step(self, action: int) -> None:
        """Play the mover's action and add up the rewards. Raise `GamesenvError` if a reward is not finite."""
        self._retire_finished_agents()
        self.env.step(action)
        rewards = self.env.rewards
        self._rewards = self._rewards + [rewards.get(agent, 0.0) for agent in self._agents]
        if not np.isfinite(self._rewards).all():
            raise GamesenvError(f"An environment needs finite rewards, got the returns {self._rewards.tolist()}.")

    def state_digest(self) -> bytes | None:
        """Return a hash of the attributes of the environment and its wrappers, which identifies the position.

        The result is None if the attributes cannot be pickled or are too large.
        """
        content = io.BytesIO()
        pickler = _StatePickler(content, pickle.HIGHEST_PROTOCOL)
        pickler.fast = True  # Without the memo, equal values are written alike whether or not they are one object.
        try:
            pickler.dump(self.env)
        except Exception:  # Pickling a connection, a closure or a reference cycle can raise any exception.
            return None
        if content.tell() > _LARGEST_STATE:
            return None
        return hashlib.blake2b(content.getvalue(), digest_size=16).digest()

    def view(self) -> View:
        """Return the `View` of the environment's current position."""
        env = self.env
        layout = self._layout
        is_live = not all(map(self._has_finished, env.agents))
        if is_live:  # In a finished game the agents are kept, so that their final observations can be read.
            self._retire_finished_agents()
        seen = {agent: env.observe(agent) for agent in env.agents}
        observations = np.zeros((len(self._agents), *layout.shape), np.float32)
        for agent, observation in seen.items():
            if observation is not None:
                observations[self._agents.index(agent)] = layout.read_board(observation)
        rewards = tuple(self._rewards.tolist())
        if not is_live:
            return View(observations, (), 0, rewards)
        mover = env.agent_selection
        mask = layout.read_mask(seen[mover], env.infos[mover])
        return View(observations, tuple(np.flatnonzero(mask).tolist()), self._agents.index(mover), rewards)


def _driver(env: Any, layout: Layout, rewards: NDArray[np.float64]) -> Driver:
    driver = Driver(env, layout)
    driver._rewards = rewards
    return driver


def _unpickled_driver(snapshot: Snapshot, layout: Layout, rewards: NDArray[np.float64]) -> Driver:
    return _driver(snapshot.restore(), layout, rewards)
