"""A fourth agent, as another package would write it: a table of scores that climbs by random steps."""

import numpy as np
import torch
from pydantic import Field

import gamesenv
from gamesenv_agents import Agent, RunSettings


class ClimberSettings(RunSettings):
    command = "climber"
    agent_classes = {"climber": "tests.climber:Climber"}  # noqa: RUF012
    unit = "iterations"

    iterations: int | None = Field(None, ge=1, description="Steps to try")
    step_size: float = Field(1.0, gt=0, description="The spread of a step")


class Climber(Agent):
    @classmethod
    def from_settings(cls, game, settings):
        agent = cls()
        agent.game = game
        agent.run_settings = settings
        agent.weights = np.zeros((game.observation_size, game.num_actions), np.float32)
        agent.iterations = 0
        return agent

    def act(self, state):
        scores = state.observation().ravel() @ self.weights
        return max(state.legal_actions(), key=lambda action: scores[action])

    def learn_round(self, share):
        def mean_return():
            return gamesenv.evaluate(self, self.game, "random", games=200, seed=self.iterations).mean_return

        rng = np.random.default_rng([self.run_settings.seed, self.iterations])
        before, kept = mean_return(), self.weights.copy()
        self.weights[rng.integers(len(kept))] += rng.normal(0, self.run_settings.step_size, kept.shape[1])
        after = mean_return()
        if after < before:
            self.weights = kept
        self.iterations += 1
        return {"fitness/return": max(before, after)}

    def tensors(self):
        return {"weights": torch.from_numpy(self.weights.copy())}

    def counters(self):
        return {"steps": 400 * self.iterations, "iterations": self.iterations}

    def restore(self, checkpoint):
        self.weights = checkpoint["weights"]["weights"].copy()
        self.iterations = checkpoint["counters"]["iterations"]
