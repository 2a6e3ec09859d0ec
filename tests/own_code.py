"""A user's own code for AlphaZero. Each factory makes functions that have one name and compute different things."""

import math
from functools import partial

import torch
from torch import nn

from gamesenv_agents import alphazero_loss


class Net(nn.Module):
    def __init__(self, observation_shape, num_actions, num_seats, width=4, dropout=0.0):
        super().__init__()
        self.body = nn.Linear(math.prod(observation_shape), width)
        self.dropout = nn.Dropout(dropout)
        self.policy = nn.Linear(width, num_actions)
        self.value = nn.Linear(width, num_seats)

    def forward(self, observations):
        hidden = self.dropout(self.body(observations.flatten(1)).relu())
        return self.policy(hidden), self.value(hidden).tanh()


def constant_loss(constant):
    """The run logs `constant` as its loss, which shows whose loss it was trained with."""
    return lambda outputs, batch: 0 * alphazero_loss(outputs, batch) + constant


def sgd(rate):
    return lambda parameters: torch.optim.SGD(parameters, lr=rate)


def by_visits(sign):
    """Return a selection rule that spreads the visits evenly if `sign` is -1, and keeps to one move if it is 1."""
    return lambda prior, q_value, visits, parent_visits: sign * visits


def arm(width):
    """An arm whose network and logged loss both show `width`."""
    return {"network": partial(Net, width=width), "loss": constant_loss(width), "optimizer": sgd(0.01 * width)}


SETTINGS = {"loss": 1.0}


def loss_from_settings(outputs, batch):
    return 0 * alphazero_loss(outputs, batch) + SETTINGS["loss"]


narrow = partial(Net, width=3)
wide = partial(Net, width=5)
