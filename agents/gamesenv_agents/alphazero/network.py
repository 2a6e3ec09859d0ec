"""The residual network, with a policy head and a value for each seat."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from gamesenv import GamesenvError
from gamesenv.core.rows import Mask, Observation
from gamesenv.search.guided.patterns import FEATURES
from gamesenv.search.guided.simulator import GameSimulator, Simulator
from gamesenv_agents.alphazero.patterns import Patterns
from gamesenv_agents.alphazero.settings import AlphaZeroSettings

_HEAD_CHANNELS = 8
_HEAD_WIDTH = 128


class Block(nn.Module):
    """Starts as the identity, so that a deep stack trains without normalisation."""

    def __init__(self, first: nn.Linear | nn.Conv2d, second: nn.Linear | nn.Conv2d) -> None:
        super().__init__()
        self.first = first
        self.second = second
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

    def __init__(self, simulator: Simulator, settings: AlphaZeroSettings) -> None:
        super().__init__()
        shape = simulator.observation_shape
        self.actions = simulator.actions
        self.seats = simulator.seats
        # A function, so that a copy of the network shares the simulator.
        self._simulator: Callable[[], Simulator] = lambda: simulator
        self._by_action = settings.action_hints
        width = settings.width
        inputs = math.prod(shape)
        self._hinted = settings.network != "patterns"  # The hints would cost more than the tables do.
        extras, hints = self.extras(np.zeros((0, inputs), np.float32), np.zeros((0, self.actions), np.int8))
        self.board = nn.Sequential()
        self.patterns = None
        self.action_hint_kinds = hints.shape[1]
        self.hint_count = extras.shape[1] - self.actions - self.action_hint_kinds
        gains = self.action_hint_kinds
        blocks = [Block(nn.Linear(width, width), nn.Linear(width, width)) for _ in range(settings.blocks)]
        if settings.network == "convolutions":
            self.board = _convolutions(shape, settings)
            inputs = _HEAD_CHANNELS * shape[1] * shape[2]
            width = _HEAD_WIDTH
            blocks = []
        elif settings.network == "patterns":
            if not isinstance(simulator, GameSimulator) or not simulator.game.cell_groups:
                raise GamesenvError("The network 'patterns' needs a game that names its cell_groups, like Reversi.")
            self.patterns = Patterns(simulator.game)
            inputs = FEATURES
            gains = gains + 1
        self.trunk = nn.Sequential(
            nn.Linear(inputs + extras.shape[1], width),
            nn.ReLU(),
            *blocks,
            nn.Linear(width, self.actions + self.seats + gains),
        )

    @property
    def can_be_compiled(self) -> bool:
        """Whether it has no convolutions, and all its inputs come from kernels."""
        simulator = self._simulator()
        if not isinstance(simulator, GameSimulator) or len(self.board) > 0:
            return False
        kernels = simulator.game.hint_kernels
        return self.hint_count in (0, kernels.size) and self.action_hint_kinds in (0, kernels.kinds)

    def extras(self, observations: Observation, masks: Mask) -> tuple[Observation, Observation]:
        """The inputs beside the board (the mask, the hints, the largest of each action hint), and the action hints."""
        simulator = self._simulator()
        hints = (
            simulator.action_hints(observations) if self._by_action else np.zeros((len(masks), 0, self.actions), "f")
        )
        parts = [masks, simulator.hints(observations)] if self._hinted else [masks]
        return np.concatenate([*parts, _largest(hints)], axis=1, dtype=np.float32), hints

    def forward(
        self, observations: torch.Tensor, extras: torch.Tensor, hints: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """From flat observations to logits, and values from the mover's seat on."""
        if self.patterns is None:
            return self.heads(self.board(observations), None, extras, hints)
        board, pattern_logits = self.patterns(observations, extras[:, : self.actions])
        return self.heads(board, pattern_logits, extras, hints)

    def heads(
        self, board: torch.Tensor, pattern_logits: torch.Tensor | None, extras: torch.Tensor, hints: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """All that follows once the board has been read."""
        outputs = self.trunk(torch.cat([board, extras.to(board.dtype)], dim=1)).float()
        logits, values, gains = outputs.tensor_split([self.actions, self.actions + self.seats], dim=1)
        if kinds := hints.shape[1]:
            logits = logits + (gains[:, None, :kinds] @ hints.float())[:, 0]
        if pattern_logits is not None:
            logits = logits + (1 + gains[:, -1:]) * pattern_logits
        return logits, torch.tanh(values)
