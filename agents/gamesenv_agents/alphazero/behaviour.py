"""A few numbers that tell one user's network class from another whose weights have the same names and shapes."""

import copy
import math

import numpy as np
import torch

from gamesenv import Game
from gamesenv_agents.common.process_state import own_torch_generators, seed_torch

_POSITIONS = 2
_OUTPUTS = 6
_TOLERANCE = 2e-3
"""Processors and versions of torch round differently."""


def behaviour_of(network: torch.nn.Module, game: Game) -> list[float]:
    """What the class computes from made-up weights and observations, which are the same every time."""
    cpu = torch.device("cpu")
    rng = np.random.RandomState(0)  # NumPy promises never to change this stream.
    probe = copy.deepcopy(network).to(cpu, torch.float32).eval()
    with torch.no_grad(), own_torch_generators(cpu):
        seed_torch(0, cpu)
        for _, tensor in sorted(probe.state_dict().items()):
            if not tensor.is_floating_point():
                continue
            numbers = rng.uniform(0.1, 0.5, tensor.shape)  # Above zero, since it may be a variance.
            if tensor.ndim > 1:
                numbers = rng.normal(0, 1 / math.sqrt(max(tensor[0].numel(), 1)), tensor.shape)
            tensor.copy_(torch.as_tensor(numbers))
        logits, values, *_ = probe(torch.from_numpy(rng.uniform(0, 1, (_POSITIONS, *game.observation_shape))).float())
    outputs = torch.cat([logits[:, :_OUTPUTS], values.clamp(-1, 1)], dim=1)
    return [round(number, 5) for number in outputs.nan_to_num(0, 0, 0).flatten().tolist()]


def is_same_behaviour(one: list[float], other: list[float]) -> bool:
    return len(one) == len(other) and np.allclose(one, other, _TOLERANCE, _TOLERANCE)
