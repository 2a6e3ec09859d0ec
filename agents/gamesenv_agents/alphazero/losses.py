"""What a loss is given, and AlphaZero's own."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch.nn import functional

from gamesenv import GamesenvError

_VALUE_LOSS_WEIGHT = 2
_MARGIN_LOSS_WEIGHT = 2
"""Beside the returns, within the values' loss."""
_ILLEGAL_LOGIT = -1e4


class Outputs(NamedTuple):
    """What the network makes of a batch.

    Attributes:
        logits: Shape (n, actions). Those of illegal actions mean nothing.
        values: Shape (n, seats), from the mover's seat on.
        extras: The third thing that your network returns. Ours gives `hidden`, its last hidden layer, and a
            linear head for each of the `targets`.
        margins: Shape (n, 1) with the setting `margins`, and otherwise (n, 0): the mover's final margin.
    """

    logits: torch.Tensor
    values: torch.Tensor
    extras: dict[str, torch.Tensor]
    margins: torch.Tensor


class Batch(NamedTuple):
    """Positions to train on, each turned by a symmetry.

    Attributes:
        observations: Shape (n, *observation_shape).
        masks: Shape (n, actions), with 1 for a legal action.
        policies: Shape (n, actions): the search's. A row is zeros where `greedy` was to move.
        values: Shape (n, seats), from the mover's seat on. NaN for a seat that `greedy` played.
        targets: By name, what each of the `targets` gave for the mover, with a first axis of n.
        margins: As in the outputs. A margin of 1 is half as many points as the game has moves.
    """

    observations: torch.Tensor
    masks: torch.Tensor
    policies: torch.Tensor
    values: torch.Tensor
    targets: dict[str, torch.Tensor]
    margins: torch.Tensor


Loss = Callable[[Outputs, Batch], torch.Tensor]


def policy_loss(outputs: Outputs, batch: Batch) -> torch.Tensor:
    return functional.cross_entropy(outputs.logits.masked_fill(batch.masks == 0, _ILLEGAL_LOGIT), batch.policies)


def _known_error(predicted: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    known = ~targets.isnan()
    return functional.mse_loss(predicted[known], targets[known])


def value_loss(outputs: Outputs, batch: Batch) -> torch.Tensor:
    loss = _known_error(outputs.values, batch.values)
    return loss + _MARGIN_LOSS_WEIGHT * _known_error(outputs.margins, batch.margins) if batch.margins.numel() else loss


def combined(of_policy: torch.Tensor, of_values: torch.Tensor) -> torch.Tensor:
    return of_policy + _VALUE_LOSS_WEIGHT * of_values


def alphazero_loss(outputs: Outputs, batch: Batch) -> torch.Tensor:
    """AlphaZero's usual loss: the policy's cross-entropy, plus twice the mean squared error of the values.

    A `loss` of your own takes the same two arguments, and can add to this.

    Args:
        outputs: The network's `logits`, `values` and `extras`.
        batch: The `observations`, `masks`, `policies`, `values` and `targets`.
    """
    return combined(policy_loss(outputs, batch), value_loss(outputs, batch))


def loss_with_targets(outputs: Outputs, batch: Batch) -> torch.Tensor:
    """For `targets` without a `loss`: it adds the mean squared error of each."""
    loss = alphazero_loss(outputs, batch)
    for name, target in batch.targets.items():
        if name not in outputs.extras or outputs.extras[name].numel() != target.numel():
            raise GamesenvError(
                f"For the target {name!r}, the network must return a third thing: a dict that holds {name!r}, "
                f"of shape {tuple(target.shape)}."
            )
        loss = loss + functional.mse_loss(outputs.extras[name].view_as(target), target)
    return loss
