"""The learner: it trains the network on batches from the replay buffer."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import cast

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from gamesenv.core.simulator import Simulator
from gamesenv_agents.alphazero.centring import Centring
from gamesenv_agents.alphazero.network import Network, main_weight, run_network
from gamesenv_agents.alphazero.replay import Examples, ReplayBuffer
from gamesenv_agents.alphazero.settings import AlphaZeroSettings
from gamesenv_agents.augmentation import SymmetryAugmenter
from gamesenv_agents.process_state import own_torch_generators, seed_torch
from gamesenv_agents.progress import finite_loss
from gamesenv_agents.runs import checkpoints

_WARM_UP_UPDATES = 50
_FINAL_RATE_SHARE = 0.02
_VALUE_LOSS_WEIGHT = 2
_ILLEGAL_LOGIT = -1e4


class Learner:
    def __init__(self, network: torch.nn.Module, simulator: Simulator, settings: AlphaZeroSettings) -> None:
        self.network = network
        self.updates = 0
        self.samples_due = 0.0
        """Positions that it still has to train on."""
        self._simulator = simulator
        self._settings = settings
        self._device = main_weight(network).device
        self._optimizer = torch.optim.AdamW(network.parameters(), weight_decay=settings.weight_decay, fused=True)
        self._augmenter = SymmetryAugmenter(simulator.game, torch.device("cpu"))
        self._patterns = network.patterns if isinstance(network, Network) else None
        self._centring = Centring(cast(nn.Linear, network.trunk[0])) if isinstance(network, Network) else None

    @contextmanager
    def _in_training_mode(self, rng: np.random.Generator) -> Iterator[None]:
        """A user's network may have batch norm, or dropout that draws from torch's generator."""
        with own_torch_generators(self._device):
            if not isinstance(self.network, Network):
                seed_torch(int(rng.integers(2**63)), self._device)
            self.network.train()
            try:
                yield
            finally:
                self.network.eval()

    def train(self, replay: ReplayBuffer, progress: float, rng: np.random.Generator) -> dict[str, float]:
        """Make the updates that are due, at this share of the training. Returns their mean losses."""
        settings = self._settings
        cosine = (1 + math.cos(math.pi * progress)) / 2
        rate = settings.learning_rate * (_FINAL_RATE_SHARE + (1 - _FINAL_RATE_SHARE) * cosine)
        losses = []
        with self._in_training_mode(rng):
            while self.samples_due >= settings.batch_size:
                self.samples_due -= settings.batch_size
                self.updates += 1
                self._optimizer.param_groups[0]["lr"] = rate * min(self.updates / _WARM_UP_UPDATES, 1)
                losses.append(self.update(replay.sample(settings.batch_size, rng)))
        if not losses:
            return {}
        policy_loss, value_loss = np.mean(losses, axis=0).tolist()
        return {"train/policy_loss": policy_loss, "train/value_loss": value_loss}

    def _unpacked(self, batch: Examples) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Observations, masks and policies, with each position turned by a symmetry."""
        observations, masks = map(torch.from_numpy, self._simulator.unpack(batch.positions))
        policies = torch.from_numpy(batch.policies).float()
        augmenter = self._augmenter
        return augmenter.observations(observations), augmenter.by_action(masks), augmenter.by_action(policies)

    def update(self, batch: Examples) -> tuple[float, float]:
        """One step of the optimizer. Returns the policy loss and the value loss."""
        network = self.network
        device = self._device
        observations, masks, policies = self._unpacked(batch)
        arrays = observations.numpy(), masks.numpy()

        precision = torch.autocast(device.type, torch.bfloat16, enabled=self._settings.precision == "bfloat16")
        with precision, self._centring.forward_pass() if self._centring else nullcontext():
            logits, values = run_network(network, self._simulator.observation_shape, *arrays)
        legal_logits = logits.masked_fill(masks.to(device) == 0, _ILLEGAL_LOGIT)
        policy_loss = functional.cross_entropy(legal_logits, policies.to(device))
        targets = torch.from_numpy(batch.values).to(device)
        known = ~targets.isnan()
        value_loss = functional.mse_loss(values[known], targets[known])
        losses = finite_loss(policy_loss.item()), finite_loss(value_loss.item())

        (policy_loss + _VALUE_LOSS_WEIGHT * value_loss).backward()  # type: ignore[no-untyped-call]
        if self._patterns:
            self._patterns.step(self._optimizer)
        if self._centring:
            self._centring.step(self._optimizer)
        else:
            self._optimizer.step()
        self._optimizer.zero_grad()
        return losses

    def checkpoint(self) -> checkpoints.Checkpoint:
        return checkpoints.network_checkpoint(self.network, self._optimizer)

    def restore(self, checkpoint: checkpoints.Checkpoint) -> None:
        checkpoints.restore_network(checkpoint, self.network, self._optimizer)
