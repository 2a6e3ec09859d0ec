"""Turns stored examples into the tensors of a training batch. Any thread may do this, since it needs no weights."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from gamesenv.core.jit import kernel
from gamesenv.core.jit.bits import Bits
from gamesenv.core.simulator.interface import Simulator
from gamesenv.core.simulator.rows import Ints, Mask, Observation
from gamesenv_agents.alphazero.examples import Examples
from gamesenv_agents.alphazero.losses import Batch
from gamesenv_agents.alphazero.network import main_weight, network_inputs
from gamesenv_agents.alphazero.targets import Targets
from gamesenv_agents.common.augmentation import usable_symmetries


class Prepared(NamedTuple):
    """A batch on the network's device."""

    inputs: list[torch.Tensor]
    """The arguments of the network."""
    batch: Batch


@kernel
def _permute(source: Observation, orders: Ints, target: Observation) -> None:
    """Permute the columns of row i by `orders[i % len(orders)]`. The rows are a random sample already."""
    for index in range(len(source)):
        order = orders[index % len(orders)]
        for column in range(source.shape[1]):
            target[index, column] = source[index, Bits(order[column])]


@kernel
def _spread(masks: Mask, probabilities: Observation, images: Ints, new_masks: Mask, policies: Observation) -> None:
    """Write each legal action's image under row i's symmetry, and its probability, into arrays of zeros."""
    used = 0
    for index in range(len(masks)):
        image = images[index % len(images)]
        for action in range(masks.shape[1]):
            if masks[index, action]:
                new_masks[index, image[action]] = 1
                policies[index, image[action]] = probabilities[used]
                used += 1


def _permuted(source: Observation, orders: Ints) -> Observation:
    target = np.empty(source.shape, np.float32)
    _permute(np.ascontiguousarray(source), orders, target)
    return target


class BatchMaker:
    """Unpacks examples, transforms each by one of the game's symmetries, and computes the network's inputs."""

    def __init__(self, network: nn.Module, simulator: Simulator, margins: bool, targets: Targets) -> None:
        symmetries = usable_symmetries(simulator.game).values()
        self._observation_orders = np.array([each.observation for each in symmetries], np.int64)
        self._action_images = np.array([np.argsort(each.actions) for each in symmetries], np.int64)
        self._network = network
        self._simulator = simulator
        self._margins = margins
        self._targets = targets
        self._device = main_weight(network).device
        self._dtype = main_weight(network).dtype

    def _on_device(self, array: NDArray[Any]) -> torch.Tensor:
        tensor = torch.from_numpy(array)
        if self._device.type == "cuda":  # A copy from pinned memory is only queued, so this thread does not wait.
            return tensor.contiguous().pin_memory().to(self._device, non_blocking=True)
        return tensor.to(self._device)

    def __call__(self, examples: Examples) -> Prepared:
        simulator = self._simulator
        seats = simulator.seats
        stored_observations, stored_masks = simulator.unpack(examples.positions)
        observations = _permuted(stored_observations, self._observation_orders)
        masks = np.zeros(stored_masks.shape, np.int8)
        policies = np.zeros(masks.shape, np.float32)
        _spread(stored_masks, examples.policies.probabilities.astype(np.float32), self._action_images, masks, policies)
        targets = {}
        if self._targets.size:
            numbers = _permuted(examples.values[:, seats + self._margins :], self._targets.orders)
            targets = self._targets.by_name(self._on_device(numbers))

        inputs = [
            *map(self._on_device, network_inputs(self._network, simulator.observation_shape, observations, masks))
        ]
        batch = Batch(
            observations=inputs[0].view(-1, *simulator.observation_shape),
            masks=self._on_device(masks),
            policies=self._on_device(policies),
            values=self._on_device(examples.values[:, :seats]),
            targets=targets,
            margins=self._on_device(examples.values[:, seats : seats + self._margins]),
        )
        return Prepared(inputs if self._dtype == torch.float32 else [each.to(self._dtype) for each in inputs], batch)
