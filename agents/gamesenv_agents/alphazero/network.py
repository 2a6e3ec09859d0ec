"""Our residual network, with a policy head and a value for each seat, and functions that also handle a user's."""

import inspect
import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import nn

from gamesenv import GamesenvError
from gamesenv.core.errors import short_repr
from gamesenv.core.jit import kernel
from gamesenv.core.simulator.interface import Simulator
from gamesenv.core.simulator.rows import Mask, Observation
from gamesenv.networks import layouts
from gamesenv.networks.forward import largest
from gamesenv_agents.alphazero.losses import Outputs
from gamesenv_agents.alphazero.settings import AlphaZeroSettings
from gamesenv_agents.common.pattern_tables import PatternTables
from gamesenv_agents.common.user_code import NetworkClass, name_of
from gamesenv_agents.runs import migrations

_HEAD_CHANNELS = 8
_HEAD_WIDTH = 128
_FIRST_WEIGHTS = "trunk.0.weight"


class Block(nn.Module):
    """A residual block of two layers. The second starts with zero weights, so deep stacks need no normalisation."""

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


@kernel
def _fill_largest(by_action: Observation, maxima: Observation) -> None:
    """Write each action feature's maximum over the actions. NumPy is several times slower on such short rows."""
    for index in range(len(by_action)):
        for kind in range(by_action.shape[1]):
            maxima[index, kind] = largest(by_action[index, kind])


class Network(nn.Module):
    """Our policy and value network: an MLP, optionally behind convolutions or pattern tables.

    With action features or pattern tables, the trunk also outputs a gain for each feature and one for the tables. The
    gains say how much each adds to the actions' logits in this position.
    """

    def __init__(self, simulator: Simulator, settings: AlphaZeroSettings) -> None:
        super().__init__()
        game = simulator.game
        shape = simulator.observation_shape
        self.actions = simulator.actions
        self.seats = simulator.seats
        self.has_margin = settings.margins
        self._game = game
        self._by_action = settings.action_features
        width = settings.width
        inputs = math.prod(shape)
        self.reads_observation = not (settings.network == "patterns" and game.features.cell_groups)
        """True if the trunk reads the observation and the position's features.

        With pattern tables over a game's own cell groups, both would cost more time than they are worth.
        """
        extras, by_action = self.extras(np.zeros((0, inputs), np.float32), np.zeros((0, self.actions), np.int8))
        self.board = nn.Sequential()
        self.patterns = None
        self.action_feature_count = by_action.shape[1]
        self.position_feature_count = extras.shape[1] - self.actions - self.action_feature_count
        gains = self.action_feature_count
        blocks = [Block(nn.Linear(width, width), nn.Linear(width, width)) for _ in range(settings.blocks)]
        if settings.network == "convolutions":
            self.board = _convolutions(shape, settings)
            inputs = _HEAD_CHANNELS * shape[1] * shape[2]
            width = _HEAD_WIDTH
            blocks = []
        elif settings.network == "patterns":
            if (layout := layouts.lay_out(game, settings.quarters)) is None:
                raise GamesenvError(
                    f"The network 'patterns' needs a board with a few kinds of pieces; {game} shows none."
                )
            self.patterns = PatternTables(layout)
            inputs = self.patterns.size + inputs * self.reads_observation
            gains = gains + 1
        self.hidden_size = width
        self.trunk = nn.Sequential(
            nn.Linear(inputs + extras.shape[1], width),
            nn.ReLU(),
            *blocks,
            nn.Linear(width, self.actions + self.seats + self.has_margin + gains),
        )
        for layer in self.trunk.modules():
            if isinstance(layer, nn.Linear):
                nn.init.zeros_(layer.bias)  # `Centring` sets each bias from the first batch.

    @property
    def can_be_compiled(self) -> bool:
        """True if the network can run inside compiled search: it has no convolutions, and the rules are compiled."""
        return self._game.simulator.is_compiled and len(self.board) == 0

    def upgraded(self, stored: torch.Tensor) -> torch.Tensor:
        """Return the first layer's stored weights, or an optimizer moment of theirs, in today's layout."""
        inputs = main_weight(self).shape[1]
        return migrations.upgraded_first_layer(stored, self._game, inputs, self.action_feature_count)

    def load_state_dict(self, state_dict: Mapping[str, Any], *arguments: Any, **keywords: Any) -> Any:
        tensors = {name: self.upgraded(each) if name == _FIRST_WEIGHTS else each for name, each in state_dict.items()}
        return super().load_state_dict(tensors, *arguments, **keywords)

    def extras(self, observations: Observation, masks: Mask) -> tuple[Observation, Observation]:
        """Compute the network's other inputs from flat observations and masks.

        Returns:
            The trunk's inputs beside the board, and the action features, of shape (n, features, actions). The former
            are the mask, the position's features, and each action feature's maximum over the actions.
        """
        reader = self._game.search_feature_reader
        by_action = reader.of_actions(observations) if self._by_action else np.zeros((len(masks), 0, self.actions), "f")
        parts = [masks, reader.of_positions(observations)] if self.reads_observation else [masks]
        maxima = np.empty(by_action.shape[:2], np.float32)
        if maxima.size:
            _fill_largest(by_action, maxima)
        return np.concatenate([*parts, maxima], axis=1, dtype=np.float32), by_action

    def forward(self, observations: torch.Tensor, extras: torch.Tensor, by_action: torch.Tensor) -> Outputs:
        """Return the outputs for flat observations and the two arrays that `extras` computed from them."""
        if self.patterns is None:
            board, pattern_logits = self.board(observations), None
        else:
            board, pattern_logits = self.patterns(observations, extras[:, : self.actions])
            board = torch.cat([board, observations], dim=1) if self.reads_observation else board
        hidden = torch.cat([board, extras.to(board.dtype)], dim=1)
        *hidden_layers, last_layer = self.trunk
        for layer in hidden_layers:
            hidden = layer(hidden)
        ends = list(accumulate([self.actions, self.seats, self.has_margin]))
        logits, values, margins, gains = last_layer(hidden).float().tensor_split(ends, dim=1)
        if kinds := by_action.shape[1]:
            logits = logits + (gains[:, None, :kinds] @ by_action.float())[:, 0]
        if pattern_logits is not None:
            logits = logits + (1 + gains[:, -1:]) * pattern_logits
        return Outputs(logits, torch.tanh(values), {"hidden": hidden}, margins)


def _checked_user_network(network_class: NetworkClass, simulator: Simulator) -> nn.Module:
    """Build a user's network, and check its signature and the shapes of its outputs on a trial batch."""
    name = name_of(network_class)
    shape = simulator.observation_shape
    try:
        inspect.signature(network_class).bind(shape, simulator.actions, simulator.seats)
    except TypeError:
        raise GamesenvError(f"{name} must take (observation_shape, num_actions, num_seats).") from None
    network = network_class(shape, simulator.actions, simulator.seats)
    if not isinstance(network, nn.Module):
        raise GamesenvError(f"{name} must be a torch.nn.Module, got {short_repr(network)}.")

    count = max(simulator.actions, simulator.seats) + 1  # So that no two axes can be mistaken for each other.
    wanted = (
        f"For observations of shape (n, {', '.join(map(str, shape))}), {name} must return logits of shape "
        f"(n, {simulator.actions}) and values of shape (n, {simulator.seats}). A dict of tensors may follow."
    )
    try:
        with torch.no_grad():
            outputs = network.eval()(torch.zeros(count, *shape))
    except RuntimeError as error:
        raise GamesenvError(f"{wanted} It failed: {error}") from error
    parts = outputs if isinstance(outputs, tuple | list) else [outputs]
    if len(parts) == 3 and isinstance(parts[2], dict):
        parts = parts[:2]
    shapes = [tuple(getattr(part, "shape", ())) for part in parts]
    if shapes != [(count, simulator.actions), (count, simulator.seats)]:
        raise GamesenvError(f"{wanted} With n = {count} it gave {' and '.join(map(str, shapes))}.")
    if not any(parameter.requires_grad for parameter in network.parameters()):
        raise GamesenvError(f"{name} has no parameters to learn. To search with it, use gamesenv.GuidedSearch.")
    return network


def make_network(simulator: Simulator, settings: AlphaZeroSettings, user_class: NetworkClass | None) -> nn.Module:
    """Return a new network for the game: an instance of `user_class`, or ours if that is None."""
    if settings.margins and (user_class or not simulator.game.has_margin):
        raise GamesenvError("margins needs one of our networks, and a game that has a margin or a Scoring.")
    return Network(simulator, settings) if user_class is None else _checked_user_network(user_class, simulator)


def main_weight(network: nn.Module) -> torch.Tensor:
    """Return a parameter that shows the network's device and dtype. In our network it is the first layer's weights.

    Pattern tables would not do, since they always stay on the CPU in float32.
    """
    return next((network.trunk if isinstance(network, Network) else network).parameters())


def network_inputs(
    network: nn.Module, shape: tuple[int, ...], observations: Observation, masks: Mask
) -> list[Observation]:
    """Return the arguments of our network or a user's, as arrays, for flat observations whose full shape is `shape`."""
    if isinstance(network, Network):
        return [observations, *network.extras(observations, masks)]
    return [observations.reshape(-1, *shape)]


def run_network(network: nn.Module, inputs: Sequence[torch.Tensor]) -> Outputs:
    """Run our network or a user's on the tensors of `network_inputs`. The outputs are float32."""
    logits, values, *more = network(*inputs)
    extras = {name: tensor.float() for name, tensor in more[0].items()} if more else {}
    margins = more[1] if isinstance(network, Network) else values[:, :0]
    return Outputs(logits.float(), values.float(), extras, margins.float())
