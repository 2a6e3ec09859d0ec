"""The PettingZoo AEC environment: one agent a seat."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding
from numpy.typing import NDArray
from pettingzoo import AECEnv

from gamesenv.envs.table import METADATA, Observation, Table, observation_space
from gamesenv.errors import unknown, whole_number


class GameAECEnv(Table, AECEnv):  # type: ignore[misc]
    """Agents are `player_0`, `player_1` and so on, by seat. Only the mover's mask has legal actions."""

    metadata = {**METADATA, "is_parallelizable": False}  # noqa: RUF012 (copied for each instance)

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
        """With `max_cycles`, the game is truncated after that many turns of every seat."""
        super().__init__(game, render_mode, illegal, opening_plies, options)
        self.max_cycles = None if max_cycles is None else whole_number("max_cycles", max_cycles, 1, 10**9)
        self.possible_agents = [f"player_{seat}" for seat in range(self.game.num_players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.observation_spaces = {agent: observation_space(self.game) for agent in self.possible_agents}
        self.action_spaces: dict[str, spaces.Discrete[np.int64]] = {
            agent: spaces.Discrete(self.game.num_actions) for agent in self.possible_agents
        }
        self.state_space = observation_space(self.game)["observation"]
        self.np_random, _ = seeding.np_random()
        self._plies = 0

    def __getattr__(self, name: str) -> Any:
        if name in ("agents", "agent_selection", "rewards", "terminations", "truncations", "infos"):
            raise AttributeError(f"{name} cannot be accessed before reset")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> "spaces.Discrete[np.int64]":
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if seed is not None:
            self.np_random, _ = seeding.np_random(seed)
        self._move_to(self._chosen_start(options, self.np_random) or self._usual_start(self.np_random))
        self._plies = 0
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self._pass_turn(offender=None)

    def step(self, action: Any) -> None:
        if self._state is None or not self.agents:
            raise ResetNeeded("There is no game in progress: call reset() before step().")
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        illegal = self._play(action)
        self._plies += 1
        if self._state.done:
            self.rewards = dict(zip(self.agents, self._state.returns, strict=True))
            self._cumulative_rewards = self.rewards.copy()
            self.terminations = dict.fromkeys(self.agents, True)
        elif self.max_cycles and self._plies >= self.max_cycles * len(self.agents):
            self.truncations = dict.fromkeys(self.agents, True)
        self._pass_turn(agent if illegal else None)

    def _pass_turn(self, offender: str | None) -> None:
        self.agent_selection: str = self.possible_agents[self.game_state.mover]
        self.infos = {
            agent: {"action_mask": self._mask(agent), "illegal_action": agent == offender} for agent in self.agents
        }

    def _mask(self, agent: str) -> NDArray[np.int8]:
        state = self.game_state
        return state.action_mask() if self._seats[agent] == state.mover else np.zeros(self.game.num_actions, np.int8)

    def observe(self, agent: str) -> Observation:
        if agent not in self._seats:
            raise unknown("agent", agent, self._seats)
        return {"observation": self.game_state.observation(self._seats[agent]), "action_mask": self._mask(agent)}

    def state(self) -> NDArray[np.float32]:
        """PettingZoo's global view: the board as seat 0 sees it. The position itself is `game_state`."""
        return self.game_state.observation(0)
