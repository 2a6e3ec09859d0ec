"""Steps an AEC environment, and reads from it what the rules of a game need."""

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
"""Held while any external environment is used. Two games may share an environment that cannot be copied."""
_LARGEST_STATE = 20_000
"""Bytes. Reading more at every step would cost more than recognising a position saves."""


class _StatePickler(pickle.Pickler):
    """Writes all that an environment holds. Its own way of pickling may keep no more than its arguments."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Space):
            return tuple, ()
        if isinstance(value, AECEnv) or is_foreign_environment(value):
            return tuple, ([object.__getstate__(value)],)
        return NotImplemented


class View(NamedTuple):
    """All that the API shows of a position."""

    observations: Observation
    """One for each seat; zeros for an agent that has left."""
    legal_actions: tuple[int, ...]
    """None are legal in a finished game."""
    mover: int
    rewards: tuple[float, ...]
    """Each seat's sum so far."""

    @property
    def digest(self) -> bytes:
        """Equal for equal views."""
        return hashlib.blake2b(self.observations.tobytes() + repr(self[1:]).encode(), digest_size=16).digest()


class Driver:
    """One environment, with the rewards of its game so far."""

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
        env = self.env
        while env.agents and self._has_finished(env.agent_selection):
            env.step(None)

    def step(self, action: int) -> None:
        self._retire_finished_agents()
        self.env.step(action)
        rewards = self.env.rewards
        self._rewards = self._rewards + [rewards.get(agent, 0.0) for agent in self._agents]
        if not np.isfinite(self._rewards).all():
            raise GamesenvError(f"An environment needs finite rewards, got the returns {self._rewards.tolist()}.")

    def state_digest(self) -> bytes | None:
        """Equal only where the environment and its wrappers hold the same values. None if they cannot be read."""
        content = io.BytesIO()
        pickler = _StatePickler(content, pickle.HIGHEST_PROTOCOL)
        pickler.fast = True  # Without the memo, equal values are written alike whether or not they are one object.
        try:
            pickler.dump(self.env)
        except Exception:  # A connection, a closure or a circle of references can fail in any way.
            return None
        if content.tell() > _LARGEST_STATE:
            return None
        return hashlib.blake2b(content.getvalue(), digest_size=16).digest()

    def view(self) -> View:
        env = self.env
        layout = self._layout
        is_live = not all(map(self._has_finished, env.agents))
        if is_live:  # Otherwise the agents stay, so that they can see how it ended.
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
