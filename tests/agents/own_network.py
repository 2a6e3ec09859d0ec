"""A user's own network, with nothing of ours in it."""

import math

from torch import nn


class Net(nn.Module):
    def __init__(self, observation_shape, num_actions, num_seats):
        super().__init__()
        layers = [nn.Linear(math.prod(observation_shape), 192), nn.LayerNorm(192), nn.GELU(), nn.Linear(192, 128)]
        self.body = nn.Sequential(nn.Flatten(), *layers, nn.GELU())
        self.policy = nn.Linear(128, num_actions)
        self.value = nn.Linear(128, num_seats)

    def forward(self, observations):
        hidden = self.body(observations)
        return self.policy(hidden), self.value(hidden).tanh()
