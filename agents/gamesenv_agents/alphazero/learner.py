"""The learner, which trains the network on batches from the replay buffer.

A batch is split into *shards*, which threads unpack and differentiate in parallel. Pattern tables then take their step
beside the optimizer's. The number of shards follows from the settings, and sums have a fixed order, so the result does
not depend on the machine. A batch that cannot be split is unpacked by another thread during the update before it.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property, partial, reduce
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import nn

from gamesenv import GamesenvError
from gamesenv.core.errors import short_repr
from gamesenv.core.simulator.interface import Simulator
from gamesenv.core.simulator.rows import Ints
from gamesenv.core.system import workers
from gamesenv_agents.alphazero import losses
from gamesenv_agents.alphazero.batches import BatchMaker, Prepared
from gamesenv_agents.alphazero.centring import Centring
from gamesenv_agents.alphazero.losses import Loss, Outputs
from gamesenv_agents.alphazero.network import Network, main_weight, run_network
from gamesenv_agents.alphazero.replay import ReplayBuffer
from gamesenv_agents.alphazero.settings import AlphaZeroSettings
from gamesenv_agents.alphazero.targets import Targets
from gamesenv_agents.common.pattern_tables import TableGradient
from gamesenv_agents.common.process_state import own_torch_generators, seed_torch, set_torch_threads
from gamesenv_agents.common.progress import finite_loss
from gamesenv_agents.runs import checkpoints

_ACTORS_PER_THREAD = 4
"""The learner gets one thread for each so many actors."""
_SMALLEST_SHARD = 128
_LOSS_NAMES = "train/policy_loss", "train/value_loss", "train/loss"
_WARM_UP_UPDATES = 10
_FINAL_RATE_SHARE = 0.02
"""The learning rate at the end of training, as a share of the highest rate."""
_FALLING_SHARE = 0.5
"""The last part of training, over which the learning rate falls in a straight line. Before that it is constant."""

OptimizerFactory = Callable[[list[nn.Parameter]], torch.optim.Optimizer]


class Changes(NamedTuple):
    """The user's own auxiliary targets, loss and optimizer. `targets` may be empty, and the others None."""

    targets: Targets
    loss: Loss | None
    optimizer: OptimizerFactory | None


Shard = Prepared | Callable[[], Prepared]
"""A part of a batch, or a function with which the part's thread prepares it."""


def _ready(shard: Shard) -> Prepared:
    return shard if isinstance(shard, Prepared) else shard()


class _Gradient(NamedTuple):
    """The result of the backward pass on one shard."""

    of_parameters: Sequence[torch.Tensor]
    """The gradient of each parameter but the pattern tables. It is empty if they are in `.grad` already."""
    means: list[torch.Tensor]
    """The mean input of each linear layer, for `Centring`."""
    of_tables: TableGradient | None
    losses: torch.Tensor
    """The losses, in the order of `_LOSS_NAMES`."""


def _sums(by_shard: Sequence[Sequence[torch.Tensor]]) -> list[torch.Tensor]:
    """Add up each shard's tensors in order, overwriting those of the first."""
    return [reduce(torch.Tensor.add_, tensors) for tensors in zip(*by_shard, strict=True)]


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
        self._targets = changes.targets
        self._loss = changes.loss or (losses.loss_with_targets if changes.targets.size else None)
        self._patterns = None
        self._heads = None
        """The linear heads that predict auxiliary targets. Only training uses them, so the network omits them."""
        if isinstance(network, Network):
            self._patterns = network.patterns
            if changes.targets.size:
                self._heads = _zeroed_head(network.hidden_size, changes.targets.size).to(self._device)

        parameters = [*network.parameters(), *(self._heads.parameters() if self._heads else ())]
        self._adamw = torch.optim.AdamW(
            parameters, settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )
        """The default optimizer. It also holds the rate and moments of the pattern tables, which update themselves."""
        self._own_optimizer = changes.optimizer and self._made_by(changes.optimizer)
        self._highest_rates = [group["lr"] for group in self._param_groups()]

    @cached_property
    def _dense_parameters(self) -> list[nn.Parameter]:
        tables = set(self._patterns.parameters()) if self._patterns else set()
        return [parameter for parameter in self._adamw.param_groups[0]["params"] if parameter not in tables]

    @cached_property
    def _centrer(self) -> Centring | None:
        if not isinstance(self.network, Network):
            return None
        return Centring([layer for layer in self.network.trunk.modules() if isinstance(layer, nn.Linear)])

    @cached_property
    def _prepare(self) -> BatchMaker:
        return BatchMaker(self.network, self._simulator, self._settings.margins, self._targets)

    @property
    def _threads(self) -> int:
        """The number of threads that compute a gradient on the CPU."""
        wanted = math.ceil(self._settings.actors / _ACTORS_PER_THREAD) if self._device.type == "cpu" else 1
        return max(min(wanted, self._settings.batch_size // _SMALLEST_SHARD), 1)

    @property
    def _shards(self) -> int:
        """A user's network or loss may need the whole batch, as batch normalisation does, or draw random numbers.

        It therefore gets one shard, and torch's own threads.
        """
        is_ours = isinstance(self.network, Network) and not self._settings.loss
        return self._threads if is_ours and all(each.requires_grad for each in self._dense_parameters) else 1

    def _made_by(self, factory: OptimizerFactory) -> torch.optim.Optimizer:
        optimizer = factory(list(self._dense_parameters))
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
                set_torch_threads(self._threads // self._shards)
                with self._centrer.measuring() if self._centrer else nullcontext():
                    yield
            finally:
                set_torch_threads(1)
                self.network.eval()

    def train(self, replay: ReplayBuffer, progress: float, rng: np.random.Generator) -> dict[str, float]:
        """Make the updates that are due, and return their mean losses. `progress` is the share of training done."""
        size = self._settings.batch_size
        if self.samples_due < size:
            return {}
        share = _FINAL_RATE_SHARE + (1 - _FINAL_RATE_SHARE) * min((1 - progress) / _FALLING_SHARE, 1)
        all_losses: list[torch.Tensor] = []

        def update(shards: Sequence[Shard]) -> None:
            self.samples_due -= size
            self.updates += 1
            self._set_rates(share)
            all_losses.append(self.update(shards))

        def unpacked(numbers: Ints, stop: Ints | None = None) -> Prepared:
            return self._prepare(replay.take(numbers))

        shards = self._shards
        draws = (replay.draw(size, rng) for _ in range(int(self.samples_due // size)))
        with self._in_training_mode(rng):
            if shards > 1:
                for numbers in draws:
                    update([partial(unpacked, numbers[first::shards]) for first in range(shards)])
            else:
                batch = [unpacked(next(draws))]
                for numbers in draws:
                    batch = workers.map_jobs(unpacked, [numbers], meanwhile=partial(update, batch))
                update(batch)
        means = torch.stack(all_losses).mean(dim=0).tolist()  # Only here does the CPU wait for a GPU.
        return {name: finite_loss(mean) for name, mean in zip(_LOSS_NAMES, means, strict=False)}

    def _outputs(self, inputs: list[torch.Tensor]) -> Outputs:
        is_half = self._settings.precision == "bfloat16"
        with torch.autocast(self._device.type, torch.bfloat16) if is_half else nullcontext():
            outputs = run_network(self.network, inputs)
        if self._heads:
            outputs.extras.update(self._targets.by_name(self._heads(outputs.extras["hidden"])))
        return outputs

    def _gradient(self, shard: Prepared, shards: int) -> _Gradient:
        outputs = self._outputs(shard.inputs)
        parts = [losses.policy_loss(outputs, shard.batch), losses.value_loss(outputs, shard.batch)]
        loss = losses.combined(*parts)
        if self._loss:
            own_loss = self._loss(outputs, shard.batch)
            if not torch.is_tensor(own_loss) or own_loss.ndim or not own_loss.requires_grad:
                raise GamesenvError(
                    f"loss must return one number, as a tensor of the outputs; got {short_repr(own_loss)}."
                )
            parts.append(own_loss)
            loss = own_loss + 0 * loss  # The steps need a gradient for every output, if only a zero.
        gradients: list[torch.Tensor] = []
        if shards == 1:
            loss.backward()  # type: ignore[no-untyped-call]
        else:  # Threads would add to `.grad` in any order.
            sums = self._patterns.last_results() if self._patterns else []
            gradients += torch.autograd.grad(loss / shards, [*self._dense_parameters, *sums])
            for tensor in reversed(sums):
                tensor.grad = gradients.pop()
        means = self._centrer.take_means() if self._centrer else []
        of_tables = self._patterns.take_gradient() if self._patterns else None
        return _Gradient(gradients, means, of_tables, torch.stack(parts).detach())

    def _gradients(self, shards: Sequence[Shard]) -> list[_Gradient]:
        if len(shards) == 1:
            return [self._gradient(_ready(shards[0]), 1)]
        if self._centrer and self._centrer.is_new:
            with torch.no_grad():
                self._outputs(_ready(shards[0]).inputs)
            self._centrer.take_means()

        def compute(shard: Shard, stop: Ints) -> _Gradient:
            set_torch_threads(1)
            return self._gradient(_ready(shard), len(shards))

        return workers.map_jobs(compute, shards)

    def _step(self, gradients: list[_Gradient]) -> None:
        """Take the optimizer's step for all parameters but the pattern tables."""
        for parameter, total in zip(
            self._dense_parameters, _sums([each.of_parameters for each in gradients]), strict=False
        ):
            parameter.grad = total
        optimizer = self._own_optimizer or self._adamw
        if self._centrer:
            means = _sums([each.means for each in gradients])
            self._centrer.step(optimizer, means if len(gradients) == 1 else [each / len(gradients) for each in means])
        else:
            optimizer.step()

    def update(self, shards: Sequence[Shard]) -> torch.Tensor:
        """Take one optimizer step on a batch, inside `_in_training_mode`, and return its losses on the device."""
        for parameter in self._dense_parameters:
            parameter.grad = None
        gradients = self._gradients(shards)
        mean_losses = _sums([[each.losses] for each in gradients])[0] / len(shards)
        if self._device.type == "cpu":  # Looking costs nothing here, and keeps NaN out of the weights.
            finite_loss(mean_losses.sum().item())
        of_tables = [each.of_tables for each in gradients if each.of_tables]
        steps = self._patterns.steps(self._adamw, of_tables) if self._patterns else []
        if len(shards) > 1:
            workers.map_jobs(lambda step, _: step(), steps, meanwhile=partial(self._step, gradients))
        else:
            for step in steps:
                step()
            self._step(gradients)
        return mean_losses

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
