"""The residual network, with a policy head and a value for each seat."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from gamesenv import GamesenvError
from gamesenv.games.rows import Mask, Observation
from gamesenv.search.guided.world import GameWorld, World
from gamesenv_agents.alphazero.patterns import FEATURES, Patterns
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


def _convolutions(shape: tuple[int, ...], settings: AlphaZeroSettings) -> nn.Sequential:
    if len(shape) != 3:
        raise GamesenvError(f"Convolutions need observations with three axes, got the shape {shape}.")

    def convolution(channels: int = settings.width) -> nn.Conv2d:
        return nn.Conv2d(channels, settings.width, 3, padding=1)

    return nn.Sequential(
        nn.Unflatten(1, shape),
        convolution(shape[0]),
        nn.ReLU(),
        *(Block(convolution(), convolution()) for _ in range(settings.blocks)),
        nn.Conv2d(settings.width, _HEAD_CHANNELS, 1),
        nn.ReLU(),
        nn.Flatten(),
    )


def _largest(hints: Observation) -> Observation:
    """Over the actions. NumPy takes several times as long over such short rows."""
    return torch.from_numpy(hints).amax(dim=2).numpy() if hints.size else hints[:, :, 0]


class Network(nn.Module):
    """With action hints or patterns, the trunk also says how much each of them counts in this position."""

    def __init__(self, world: World, settings: AlphaZeroSettings) -> None:
        super().__init__()
        shape, self.actions, self.seats = world.observation_shape, world.actions, world.seats
        # A function, so that a copy of the network shares the world.
        self._world: Callable[[], World] = lambda: world
        self._by_action, width, inputs = settings.action_hints, settings.width, math.prod(shape)
        self._hinted = settings.network != "patterns"  # The hints would cost more than the tables do.
        extras, hints = self.extras(np.zeros((0, inputs), np.float32), np.zeros((0, self.actions), np.int8))
        self.board, self.patterns, gains = nn.Sequential(), None, hints.shape[1]
        blocks = [Block(nn.Linear(width, width), nn.Linear(width, width)) for _ in range(settings.blocks)]
        if settings.network == "convolutions":
            self.board = _convolutions(shape, settings)
            inputs, width, blocks = _HEAD_CHANNELS * shape[1] * shape[2], _HEAD_WIDTH, []
        elif settings.network == "patterns":
            if not isinstance(world, GameWorld) or not world.game.cell_groups:
                raise GamesenvError("The network 'patterns' needs a game that names its cell_groups, like Reversi.")
            self.patterns, inputs, gains = Patterns(world.game), FEATURES, gains + 1
        self.trunk = nn.Sequential(
            nn.Linear(inputs + extras.shape[1], width),
            nn.ReLU(),
            *blocks,
            nn.Linear(width, self.actions + self.seats + gains),
        )

    def extras(self, observations: Observation, masks: Mask) -> tuple[Observation, Observation]:
        """The inputs beside the board (the mask, the hints, the largest of each action hint), and the action hints."""
        world = self._world()
        hints = world.action_hints(observations) if self._by_action else np.zeros((len(masks), 0, self.actions), "f")
        parts = [masks, world.hints(observations)] if self._hinted else [masks]
        return np.concatenate([*parts, _largest(hints)], axis=1, dtype=np.float32), hints

    def forward(
        self, observations: torch.Tensor, extras: torch.Tensor, hints: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """From flat observations to logits, and values from the mover's seat on."""
        if self.patterns is None:
            board, liking = self.board(observations), None
        else:
            board, liking = self.patterns(observations, extras[:, : self.actions])
        outputs = self.trunk(torch.cat([board, extras.to(board.dtype)], dim=1)).float()
        logits, values, gains = outputs.tensor_split([self.actions, self.actions + self.seats], dim=1)
        if kinds := hints.shape[1]:
            logits = logits + (gains[:, None, :kinds] @ hints.float())[:, 0]
        if liking is not None:
            logits = logits + (1 + gains[:, -1:]) * liking
        return logits, torch.tanh(values)
