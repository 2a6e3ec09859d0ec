"""A Q-network that values each action with the same weights, from the features of that action and its position."""

from typing import Any, cast

import numpy as np
import torch
from stable_baselines3.common.torch_layers import create_mlp
from stable_baselines3.common.type_aliases import PyTorchObs
from stable_baselines3.dqn.policies import QNetwork
from torch import nn

from gamesenv import Game
from gamesenv.core.game.features import SCRATCH_WORDS, FeatureKernels
from gamesenv.core.jit import allocating_kernel
from gamesenv.core.simulator.rows import Ints, Mask, Observation
from gamesenv.core.system.signals import uninterrupted

ILLEGAL = -1e30
"""The Q-value of an illegal action. It is finite, because minus infinity times zero would be NaN."""
Features = tuple[torch.Tensor, torch.Tensor]
"""A batch of features: of positions, shape (n, position_size), and of actions, shape (n, action_size, actions)."""


@allocating_kernel
def _network_inputs(features: FeatureKernels, observations: Observation, wanted: Mask) -> tuple[Observation, Ints]:
    """Return the network's input rows for the wanted actions, and each action's row index, or -1 if unwanted.

    `observations` has the shape (n, observation size). `wanted` and the indices have the shape (n, actions). A row
    holds the position's features, the maximum of each action feature over all actions, and then the action's own
    features. Actions of one position with equal features share a row, as most of Quoridor's walls do.
    """
    size = features.position_size
    kinds = features.action_size
    actions = wanted.shape[1]
    shared = size + kinds
    inputs = np.empty((np.count_nonzero(wanted), shared + kinds), np.float32)
    indices = np.full(wanted.shape, -1, np.int64)
    position = np.empty(shared, np.float32)
    by_action = np.empty((kinds, actions), np.float32)
    sums = np.empty(actions)
    distinct_sums = np.empty(actions)
    scratch = np.empty(SCRATCH_WORDS, np.uint64)
    count = 0
    for row in range(len(wanted)):
        if not wanted[row].any():
            continue
        position.fill(0)
        by_action.fill(0)
        sums.fill(0)
        features.of_position(features.params, observations[row], position)
        features.of_actions(features.params, observations[row], by_action, scratch)
        for kind in range(kinds):
            weight = np.sqrt(np.pi + kind)  # These irrational weights make the sum a hash of the features.
            for action in range(actions):
                sums[action] += weight * by_action[kind, action]
                position[size + kind] = max(position[size + kind], by_action[kind, action])
        first = count
        for action in range(actions):
            if not wanted[row, action]:
                continue
            index = first
            while index < count and distinct_sums[index - first] != sums[action]:
                index += 1
            if index == count:
                distinct_sums[index - first] = sums[action]
                for feature in range(shared):
                    inputs[index, feature] = position[feature]
                for kind in range(kinds):
                    inputs[index, shared + kind] = by_action[kind, action]
                count += 1
            indices[row, action] = index
    return inputs[:count], indices


class ActionFeatureQNetwork(QNetwork):
    """A Q-network that applies one MLP to the features of each legal action and of its position."""

    patterns = None

    def __init__(self, *args: Any, game: Game, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._game = game
        features = game.features
        self.q_net = nn.Sequential(
            *create_mlp(features.position_size + 2 * features.action_size, 1, self.net_arch, self.activation_fn)
        )

    def _values(self, boards: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
        """Return Q-values of shape (batch, actions), with `ILLEGAL` for the actions that are not `wanted`."""
        inputs, indices = uninterrupted(
            _network_inputs,
            self._game.feature_reader.kernels,
            boards.flatten(1).float().contiguous().cpu().numpy(),
            wanted.to(torch.int8).contiguous().cpu().numpy(),
        )
        values = self.q_net(torch.from_numpy(inputs).to(boards.device)).flatten()
        return torch.cat([values, values.new_full((1,), ILLEGAL)])[torch.from_numpy(indices).to(boards.device)]

    def forward(self, obs: PyTorchObs) -> torch.Tensor:
        """Return the Q-values, shape (batch, actions). An illegal action has the value `ILLEGAL`."""
        named = cast(dict[str, torch.Tensor], obs)
        return self._values(named["observation"], named["action_mask"] > 0)

    def given_features(self, obs: dict[str, torch.Tensor], features: Features) -> torch.Tensor:
        """Return what `forward` returns, from precomputed features and in plain torch, for export.

        This is slower than `forward`, because it evaluates every action.
        """
        of_positions, of_actions = features
        shared = torch.cat([of_positions, of_actions.amax(dim=2).clamp(min=0)], dim=1)
        own = of_actions.transpose(1, 2)
        values = self.q_net(torch.cat([shared[:, None].expand(-1, own.shape[1], -1), own], dim=2))
        return torch.where(obs["action_mask"] > 0, values[:, :, 0], ILLEGAL)

    def of_actions(self, obs: dict[str, torch.Tensor], actions: torch.Tensor) -> torch.Tensor:
        """Return the Q-value of one action for each observation. `actions` and the result have the shape (batch, 1)."""
        wanted = torch.zeros_like(obs["action_mask"], dtype=torch.int8).scatter_(1, actions, 1)
        return self._values(obs["observation"], wanted).gather(1, actions)
