"""The residual network, with a policy head and a value for each seat."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from gamesenv import GamesenvError
from gamesenv.games.rows import Mask, Observation
from gamesenv.search.guided.world import World
from gamesenv_agents.alphazero.settings import AlphaZeroSettings

_HEAD_CHANNELS, _HEAD_WIDTH = 8, 128


class Block(nn.Module):
    """Starts as the identity, so that a deep stack trains without normalisation."""

    def __init__(self, first: nn.Linear | nn.Conv2d, second: nn.Linear | nn.Conv2d) -> None:
        super().__init__()
        self.first, self.second = first, second
        nn.init.zeros_(second.weight)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return torch.relu_(self.second(torch.relu_(self.first(features))).add_(features))


class Network(nn.Module):
    def __init__(self, world: World, settings: AlphaZeroSettings) -> None:
        super().__init__()
        shape, actions, seats = world.observation_shape, world.actions, world.seats
        # A function, so that a copy of the network shares the world.
        self._hints: Callable[[Observation], Observation] = lambda observations: world.hints(observations)
        self.actions, width, inputs = actions, settings.width, math.prod(shape)
        extras = self.extras(np.zeros((0, inputs), np.float32), np.zeros((0, actions), np.int8)).shape[1]
        self.board = nn.Sequential()
        blocks = [Block(nn.Linear(width, width), nn.Linear(width, width)) for _ in range(settings.blocks)]
        if settings.network == "convolutions":
            if len(shape) != 3:
                raise GamesenvError(f"Convolutions need observations with three axes, got the shape {shape}.")

            def convolution(channels: int = width) -> nn.Conv2d:
                return nn.Conv2d(channels, settings.width, 3, padding=1)

            self.board = nn.Sequential(
                nn.Unflatten(1, shape),
                convolution(shape[0]),
                nn.ReLU(),
                *(Block(convolution(), convolution()) for _ in range(settings.blocks)),
                nn.Conv2d(width, _HEAD_CHANNELS, 1),
                nn.ReLU(),
                nn.Flatten(),
            )
            inputs, width, blocks = _HEAD_CHANNELS * shape[1] * shape[2], _HEAD_WIDTH, []
        self.trunk = nn.Sequential(
            nn.Linear(inputs + extras, width), nn.ReLU(), *blocks, nn.Linear(width, actions + seats)
        )

    def extras(self, observations: Observation, masks: Mask) -> Observation:
        """The inputs beside the board: the mask, and the game's hints."""
        return np.concatenate([masks, self._hints(observations)], axis=1, dtype=np.float32)

    def forward(self, observations: torch.Tensor, extras: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """From flat observations to logits, and values from the mover's seat on."""
        board = self.board(observations)
        outputs = self.trunk(torch.cat([board, extras.to(board.dtype)], dim=1)).float()
        return outputs[:, : self.actions], torch.tanh(outputs[:, self.actions :])
