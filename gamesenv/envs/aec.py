"""The PettingZoo agent-environment cycle (AEC) environment, which has one agent for each seat."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding
from numpy.typing import NDArray
from pettingzoo import AECEnv

from gamesenv.core.errors import checked_int, unknown_name
from gamesenv.envs.base import METADATA, UNLIMITED, BaseGameEnv, Observation, episode_options, observation_space
from gamesenv.envs.episodes.arrays import DISABLED, TERMINATED
from gamesenv.envs.episodes.episode import Episode
from gamesenv.games.catalog import as_game
from gamesenv.players.baselines import RandomPlayer


class _SetByReset:
    """A descriptor that raises a clear error when an attribute is read before `reset` has set it.

    A `__getattr__` method could do the same, but it would slow down access to every other attribute.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> Any:
        raise AttributeError(f"{self._name} cannot be accessed before reset")


class _InfoThatListsNoMask(dict[str, Any]):
    """An info dictionary whose `items()` omits "action_mask". The mask can still be read by its key."""

    def items(self) -> Any:
        return [(key, value) for key, value in super().items() if key != "action_mask"]

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, ({key: self[key] for key in self},)


class _Infos(dict[str, dict[str, Any]]):
    """The agents' info dictionaries, whose deep copies hide the action mask from `items()`.

    TorchRL makes a deep copy of `infos`, and fails if `items()` there lists a mask that the observation also has.
    """

    def __deepcopy__(self, memo: dict[int, Any]) -> dict[str, dict[str, Any]]:
        return {agent: _InfoThatListsNoMask(copy.deepcopy(info, memo)) for agent, info in self.items()}


@dataclass
class _AgentIterator:
    """The iterable that `agent_iter` returns. It is faster than PettingZoo's own iterator."""

    env: Any
    max_iter: int

    def __iter__(self) -> Iterator[str]:
        env = self.env
        left = self.max_iter
        while env.agents and left > 0:
            left -= 1
            yield env.agent_selection


class GameAECEnv(BaseGameEnv, AECEnv):  # type: ignore[misc]
    """A game as a PettingZoo AEC environment.

    The agents are named `player_0`, `player_1` and so on, by seat. The action mask is all zeros for every agent except
    the one to move.
    """

    metadata = {**METADATA, "is_parallelizable": False}  # noqa: RUF012 (copied for each instance)
    agents: Any = _SetByReset()
    agent_selection: Any = _SetByReset()
    rewards: Any = _SetByReset()
    terminations: Any = _SetByReset()
    truncations: Any = _SetByReset()

    def __init__(
        self,
        game: str,
        *,
        illegal: str = "lose",
        opening_plies: int = 0,
        max_cycles: int | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        """Create the environment.

        Args:
            game: The game's name or id.
            illegal: "lose" makes an illegal action lose the game, and "raise" makes it raise an error.
            opening_plies: The largest number of random moves that start each game.
            max_cycles: If given, the game is truncated after `max_cycles * num_players` steps.
            render_mode: "ansi", "rgb_array", "human" or None.
            **options: The game's options.
        """
        loaded = as_game(game, **options)
        self.max_cycles = None if max_cycles is None else checked_int("max_cycles", max_cycles, 1, 10**9)
        max_steps = self.max_cycles and min(self.max_cycles * loaded.num_players, UNLIMITED)
        checked = episode_options(loaded, "random", illegal, opening_plies, max_steps, DISABLED, self_play=True)
        super().__init__(Episode(loaded, RandomPlayer(), checked), render_mode)
        self.possible_agents = [f"player_{seat}" for seat in range(self.game.num_players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.observation_spaces = {agent: observation_space(self.game) for agent in self.possible_agents}
        self.action_spaces: dict[str, spaces.Discrete[np.int64]] = {
            agent: spaces.Discrete(self.game.num_actions) for agent in self.possible_agents
        }
        self.state_space = observation_space(self.game)["observation"]
        self.np_random, _ = seeding.np_random()
        self._infos: dict[str, dict[str, Any]] = {}

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> "spaces.Discrete[np.int64]":
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if seed is not None:
            self.np_random, _ = seeding.np_random(seed)
        self._episode.begin(self.np_random, options)
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self._offender: str | None = None
        self._next_turn()

    def _next_turn(self) -> None:
        episode = self._episode
        self._mover = self.agent_selection = self.possible_agents[episode.out.seats.item()]
        self._infos = {}
        if episode.watcher:
            episode.watcher()

    def step(self, action: Any) -> None:
        if not self._episode.ready or not self.agents:
            raise ResetNeeded("There is no game in progress: call reset() before step().")
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        episode = self._episode
        if episode.play(action, self.np_random):
            self._offender = agent if episode.was_illegal else None
            if episode.out.flags.item(TERMINATED):
                self.rewards = dict(zip(self.agents, episode.out.returns[0].tolist(), strict=True))
                self._cumulative_rewards = self.rewards.copy()
                self.terminations = dict.fromkeys(self.agents, True)
            else:
                self.truncations = dict.fromkeys(self.agents, True)
        self._next_turn()

    def _mask(self, agent: str) -> NDArray[np.int8]:
        return self._episode.mask.copy() if agent == self._mover else np.zeros(self.game.num_actions, np.int8)

    def _info(self, agent: str) -> dict[str, Any]:
        """Return an agent's info. It is built on first use, because most loops read only the mover's, via `last`."""
        info = self._infos.get(agent)
        if info is None:
            info = {"action_mask": self._mask(agent), "illegal_action": agent == self._offender}
            self._infos[agent] = info
        return info

    @property
    def infos(self) -> dict[str, dict[str, Any]]:
        if not self._episode.ready:
            raise AttributeError("infos cannot be accessed before reset")
        if type(self._infos) is not _Infos:
            self._infos = _Infos({agent: self._info(agent) for agent in self.agents})
        return self._infos

    @infos.setter
    def infos(self, infos: dict[str, dict[str, Any]]) -> None:
        self._infos = infos

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_infos": dict(self._infos)}

    def last(self, observe: bool = True) -> tuple[Observation | None, float, bool, bool, dict[str, Any]]:
        agent = self.agent_selection
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self._info(agent),
        )

    def observe(self, agent: str) -> Observation:
        seat = self._seats.get(agent)
        if seat is None:
            raise unknown_name("agent", agent, self._seats)
        if not self._episode.ready or agent != self._mover:
            return {"observation": self.game_state.observation(seat), "action_mask": self._mask(agent)}
        return {"observation": self._episode.board.copy(), "action_mask": self._episode.mask.copy()}

    def agent_iter(self, max_iter: int = 2**63) -> Iterable[str]:
        return _AgentIterator(self, max_iter)

    def state(self) -> NDArray[np.float32]:
        """Return PettingZoo's global state, which is seat 0's observation. Use `game_state` for the `State`."""
        return self.game_state.observation(0)
