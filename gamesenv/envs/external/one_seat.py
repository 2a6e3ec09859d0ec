"""An adapter that presents a Gymnasium environment as an AEC environment with one agent, so that it can be a game."""

from typing import Any

_AGENT = "agent"


class OneSeat:
    """A Gymnasium environment behind the part of the AEC API that `Driver` uses."""

    possible_agents = agents = (_AGENT,)
    agent_selection = _AGENT

    def __init__(self, env: Any) -> None:
        self.env = env
        self.metadata = {"name": type(env.unwrapped).__name__}

    def observation_space(self, agent: str) -> Any:
        return self.env.observation_space

    def action_space(self, agent: str) -> Any:
        return self.env.action_space

    def observe(self, agent: str) -> Any:
        return self._observation

    def reset(self, seed: int) -> None:
        observation, info = self.env.reset(seed=seed)
        self._note(observation, 0.0, False, False, info)

    def step(self, action: int) -> None:
        self._note(*self.env.step(action))

    def _note(self, observation: Any, reward: float, terminated: bool, truncated: bool, info: dict[str, Any]) -> None:
        """Store the result of a step in the AEC attributes, taking the mask from `action_masks()` if need be."""
        if "action_mask" not in info and self.env.has_wrapper_attr("action_masks"):
            info = {"action_mask": self.env.get_wrapper_attr("action_masks")()}
        self._observation = observation
        self.rewards = {_AGENT: float(reward)}
        self.terminations = {_AGENT: terminated}
        self.truncations = {_AGENT: truncated}
        self.infos = {_AGENT: info}
