"""An external environment: take 1 or 2 of 7 sticks, and whoever takes the last one wins."""

import gymnasium as gym
import numpy as np
from pettingzoo import AECEnv

STICKS = 7
WINNING_ACTIONS = {sticks: sticks % 3 - 1 for sticks in range(1, STICKS + 1) if sticks % 3}
"""Leave a multiple of 3."""


class Nim(AECEnv):
    def __init__(self, prize=1.0):
        self.metadata, self.possible_agents, self.prize = {"name": "nim"}, ["one", "two"], prize

    def observation_space(self, agent):
        return gym.spaces.Box(0, 1, (STICKS + 1,), np.float32)

    def action_space(self, agent):
        return gym.spaces.Discrete(2)

    def observe(self, agent):
        return np.eye(STICKS + 1, dtype=np.float32)[self.sticks]

    def _show(self):
        mask = np.array([1, self.sticks > 1], np.int8)
        self.infos = {agent: {"action_mask": mask} for agent in self.agents}

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.sticks = list(self.possible_agents), "one", STICKS
        self.rewards, self._cumulative_rewards = dict.fromkeys(self.agents, 0.0), dict.fromkeys(self.agents, 0.0)
        self.terminations, self.truncations = dict.fromkeys(self.agents, False), dict.fromkeys(self.agents, False)
        self._show()

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover]:
            self._was_dead_step(action)
            return
        assert self.infos[mover]["action_mask"][action]
        self.sticks -= action + 1
        self.agent_selection = "two" if mover == "one" else "one"
        if not self.sticks:
            self.rewards = {mover: self.prize, self.agent_selection: -self.prize}
            self.terminations = dict.fromkeys(self.agents, True)
            self._accumulate_rewards()
        self._show()


class NimFromASeededPile(Nim):
    def reset(self, seed=None, options=None):
        super().reset()
        self.sticks -= seed % 2


class NimThatCannotBeCopied(Nim):
    def __deepcopy__(self, memo):
        raise TypeError("cannot copy a connection")


class NimThatNeverRepeats(NimThatCannotBeCopied):
    resets = 0

    def reset(self, seed=None, options=None):
        super().reset()
        self.resets += 1
        self.sticks -= self.resets % 2
