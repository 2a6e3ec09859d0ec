"""The learner, which trains the network on batches from the replay buffer."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from statistics import fmean
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import nn

from gamesenv import GamesenvError
from gamesenv.core.errors import short_repr
from gamesenv.core.simulator.interface import Simulator
from gamesenv.core.simulator.rows import Mask, Observation
from gamesenv_agents.alphazero import losses
from gamesenv_agents.alphazero.centring import Centring
from gamesenv_agents.alphazero.examples import Examples
from gamesenv_agents.alphazero.losses import Batch, Loss, Outputs
from gamesenv_agents.alphazero.network import Network, main_weight, run_network
from gamesenv_agents.alphazero.replay import ReplayBuffer
from gamesenv_agents.alphazero.settings import AlphaZeroSettings
from gamesenv_agents.alphazero.targets import Targets
from gamesenv_agents.common.augmentation import SymmetryAugmenter
from gamesenv_agents.common.process_state import own_torch_generators, seed_torch
from gamesenv_agents.common.progress import finite_loss
from gamesenv_agents.runs import checkpoints

_WARM_UP_UPDATES = 50
_FINAL_RATE_SHARE = 0.02
"""The learning rate at the end of the cosine schedule, as a share of the highest rate."""

OptimizerFactory = Callable[[list[nn.Parameter]], torch.optim.Optimizer]


class Changes(NamedTuple):
    """The user's own auxiliary targets, loss and optimizer. `targets` may be empty, and the others None."""

    targets: Targets
    loss: Loss | None
    optimizer: OptimizerFactory | None


def _zeroed_head(inputs: int, outputs: int) -> nn.Linear:
    head = cast(nn.Linear, nn.utils.skip_init(nn.Linear, inputs, outputs))  # type: ignore[no-untyped-call]
    for weights in head.parameters():
        nn.init.zeros_(weights)
    return head


class Learner:
    """Holds the network's optimizer and its learning rate schedule, and makes the gradient updates."""

    def __init__(self, network: nn.Module, simulator: Simulator, settings: AlphaZeroSettings, changes: Changes) -> None:
        self.network = network
        self.updates = 0
        self.samples_due = 0.0
        """The number of sampled positions that are still to be trained on. Self-play adds to it."""
        self._simulator = simulator
        self._settings = settings
        self._device = main_weight(network).device
        self._augmenter = SymmetryAugmenter(simulator.game, torch.device("cpu"))
        self._targets = changes.targets
        self._target_orders = torch.from_numpy(changes.targets.orders)
        self._loss = changes.loss or (losses.loss_with_targets if changes.targets.size else None)
        self._patterns = None
        self._centring = None
        self._heads = None
        """The linear heads that predict auxiliary targets. Only training uses them, so the network omits them."""
        if isinstance(network, Network):
            self._patterns = network.patterns
            self._centring = Centring([layer for layer in network.trunk.modules() if isinstance(layer, nn.Linear)])
            if changes.targets.size:
                self._heads = _zeroed_head(network.hidden_size, changes.targets.size).to(self._device)

        parameters = [*network.parameters(), *(self._heads.parameters() if self._heads else ())]
        self._adamw = torch.optim.AdamW(
            parameters, settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )
        """The default optimizer. It also holds the rate and moments of the pattern tables, which update themselves."""
        self._own_optimizer = changes.optimizer and self._made_by(changes.optimizer, parameters)
        self._highest_rates = [group["lr"] for group in self._param_groups()]

    def _made_by(self, factory: OptimizerFactory, parameters: list[nn.Parameter]) -> torch.optim.Optimizer:
        tables = set(self._patterns.parameters()) if self._patterns else set()
        optimizer = factory([parameter for parameter in parameters if parameter not in tables])
        if not isinstance(optimizer, torch.optim.Optimizer):
            raise GamesenvError(
                f"optimizer must make a torch optimizer from the parameters, got {short_repr(optimizer)}."
            )
        return optimizer

    def _param_groups(self) -> list[dict[str, Any]]:
        return [*self._adamw.param_groups, *(self._own_optimizer.param_groups if self._own_optimizer else ())]

    def _set_rates(self, scheduled_share: float) -> None:
        for group, highest in zip(self._param_groups(), self._highest_rates, strict=True):
            group["lr"] = highest * scheduled_share * min(self.updates / _WARM_UP_UPDATES, 1)

    @contextmanager
    def _in_training_mode(self, rng: np.random.Generator) -> Iterator[None]:
        """Put the network in training mode, and seed torch from `rng` in case a user's network has dropout."""
        with own_torch_generators(self._device):
            if not isinstance(self.network, Network):
                seed_torch(int(rng.integers(2**63)), self._device)
            self.network.train()
            try:
                yield
            finally:
                self.network.eval()

    def train(self, replay: ReplayBuffer, progress: float, rng: np.random.Generator) -> dict[str, float]:
        """Make the updates that are due, and return their mean losses. `progress` is the share of training done."""
        settings = self._settings
        cosine = (1 + math.cos(math.pi * progress)) / 2
        metrics = []
        with self._in_training_mode(rng):
            while self.samples_due >= settings.batch_size:
                self.samples_due -= settings.batch_size
                self.updates += 1
                self._set_rates(_FINAL_RATE_SHARE + (1 - _FINAL_RATE_SHARE) * cosine)
                metrics.append(self.update(replay.sample(settings.batch_size, rng)))
        return {name: fmean(each[name] for each in metrics) for name in metrics[0]} if metrics else {}

    def _unpacked(self, examples: Examples) -> tuple[Batch, tuple[Observation, Mask]]:
        """Return the examples as a batch augmented by symmetries, and its flat observations and masks as arrays."""
        augmenter = self._augmenter
        simulator = self._simulator
        observations, masks = map(torch.from_numpy, simulator.unpack(examples.positions))
        policies = torch.from_numpy(examples.policies.dense(masks.numpy())).float()
        observations = augmenter.observations(observations)
        masks = augmenter.by_action(masks)
        ends = [simulator.seats, simulator.seats + self._settings.margins]
        values, margins, targets = torch.from_numpy(examples.values).tensor_split(ends, dim=1)
        device = self._device
        batch = Batch(
            observations=observations.view(-1, *simulator.observation_shape).to(device),
            masks=masks.to(device),
            policies=augmenter.by_action(policies).to(device),
            values=values.to(device),
            targets=self._targets.by_name(augmenter.permuted(targets, self._target_orders).to(device)),
            margins=margins.to(device),
        )
        return batch, (observations.numpy(), masks.numpy())

    def _outputs(self, observations: Observation, masks: Mask) -> Outputs:
        precision = torch.autocast(self._device.type, torch.bfloat16, enabled=self._settings.precision == "bfloat16")
        with precision, self._centring.forward_pass() if self._centring else nullcontext():
            outputs = run_network(self.network, self._simulator.observation_shape, observations, masks)
        if self._heads:
            outputs.extras.update(self._targets.by_name(self._heads(outputs.extras["hidden"])))
        return outputs

    def update(self, examples: Examples) -> dict[str, float]:
        """Take one optimizer step on these examples, and return the losses by metric name."""
        batch, arrays = self._unpacked(examples)
        outputs = self._outputs(*arrays)
        policy_loss = losses.policy_loss(outputs, batch)
        value_loss = losses.value_loss(outputs, batch)
        metrics = {
            "train/policy_loss": finite_loss(policy_loss.item()),
            "train/value_loss": finite_loss(value_loss.item()),
        }
        loss = losses.combined(policy_loss, value_loss)
        if self._loss:
            own_loss = self._loss(outputs, batch)
            if not torch.is_tensor(own_loss) or own_loss.ndim or not own_loss.requires_grad:
                raise GamesenvError(
                    f"loss must return one number, as a tensor of the outputs; got {short_repr(own_loss)}."
                )
            metrics["train/loss"] = finite_loss(own_loss.item())
            loss = own_loss + 0 * loss  # The steps below need a gradient for every output, if only a zero.

        loss.backward()  # type: ignore[no-untyped-call]
        optimizer = self._own_optimizer or self._adamw
        if self._patterns:
            self._patterns.step(self._adamw)
        if self._centring:
            self._centring.step(optimizer)
        else:
            optimizer.step()
        self._adamw.zero_grad()
        return metrics

    def checkpoint(self) -> checkpoints.Checkpoint:
        """Return the weights, the optimizers' states and any auxiliary heads."""
        checkpoint = checkpoints.network_checkpoint(self.network, self._adamw)
        if self._heads:
            checkpoint["heads"] = checkpoints.to_arrays(self._heads.state_dict())
        if self._own_optimizer:
            checkpoint["own_optimizer"] = checkpoints.optimizer_checkpoint(self._own_optimizer)
        return checkpoint

    def restore(self, checkpoint: checkpoints.Checkpoint) -> None:
        """Continue from a `checkpoint`."""
        checkpoints.restore_network(checkpoint, self.network, self._adamw)
        if isinstance(self.network, Network):
            moments = self._adamw.state[main_weight(self.network)]
            moments |= {name: self.network.upgraded(each) for name, each in moments.items()}
        if self._heads:
            self._heads.load_state_dict(checkpoints.to_tensors(checkpoint["heads"]))
        if self._own_optimizer:
            checkpoints.restore_optimizer(checkpoint["own_optimizer"], self._own_optimizer)
