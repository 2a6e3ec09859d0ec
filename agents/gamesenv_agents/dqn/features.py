"""A feature extractor for boards too small for SB3's CNN."""

from collections.abc import Sequence

import torch
from gymnasium import spaces
from stable_baselines3.common.preprocessing import get_flattened_obs_dim
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from gamesenv import GamesenvError


class BoardFeatures(BaseFeaturesExtractor):
    """The default feature extractor of `MaskedDQN`, which flattens and concatenates every key of the observation.

    The action mask is included, since a network would otherwise need extra layers to work out the legal moves.

    Args:
        observation_space: A Dict space with the key `observation`.
        channels: The output channels of 3x3 convolutions that the board goes through first. On a CPU, the small games
            are learnt fastest without any.
    """

    def __init__(self, observation_space: spaces.Dict, channels: Sequence[int] = ()) -> None:
        sizes = {key: get_flattened_obs_dim(space) for key, space in observation_space.spaces.items()}
        layers: list[nn.Module] = []
        if channels:
            shape = observation_space["observation"].shape or ()
            if len(shape) != 3:
                raise GamesenvError(f"channels needs observations of shape (planes, height, width), got {shape}.")
            for before, after in zip([shape[0], *channels], channels, strict=False):
                layers += [nn.Conv2d(before, after, 3, padding=1), nn.ReLU()]
            sizes["observation"] = channels[-1] * shape[1] * shape[2]
        super().__init__(observation_space, sum(sizes.values()))
        self._keys = sorted(sizes)
        self.board = nn.Sequential(*layers)

    def forward(self, observations: dict[str, torch.Tensor]) -> torch.Tensor:
        """Return the features of a batch of Dict observations, shape (batch, features_dim)."""
        parts = [self.board(observations[key]) if key == "observation" else observations[key] for key in self._keys]
        return torch.cat([part.flatten(1) for part in parts], dim=1)
