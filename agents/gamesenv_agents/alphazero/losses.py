"""AlphaZero's loss, and the two arguments that any loss function receives."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch.nn import functional

from gamesenv import GamesenvError

_VALUE_LOSS_WEIGHT = 2
_MARGIN_LOSS_WEIGHT = 2
"""The weight of the margin's squared error within the value loss, relative to that of the returns."""
_ILLEGAL_LOGIT = -1e4


class Outputs(NamedTuple):
    """The network's outputs for a batch of n positions.

    Attributes:
        logits: The policy's logits, of shape (n, actions). Those of illegal actions are meaningless.
        values: The expected returns, of shape (n, seats): first the mover's, then the other seats' in turn order.
        extras: The dict that your network returns as its third result. Ours gives its last hidden layer as `hidden`,
            and the output of a linear head for each of the `targets`.
        margins: The mover's predicted final margin, of shape (n, 1). Without the setting `margins` it is (n, 0).
    """

    logits: torch.Tensor
    values: torch.Tensor
    extras: dict[str, torch.Tensor]
    margins: torch.Tensor


class Batch(NamedTuple):
    """A batch of n training positions, each transformed by one of the game's symmetries.

    Attributes:
        observations: The movers' observations, of shape (n, *observation_shape).
        masks: The action masks, of shape (n, actions), with 1 for a legal action.
        policies: The search's policies, of shape (n, actions). A row is all zeros where `greedy` was to move.
        values: The value targets, of shape (n, seats), starting with the mover's. A seat that `greedy` played has NaN.
        targets: The mover's value of each auxiliary target, by name, with a first axis of n.
        margins: The margin targets, shaped as in `Outputs`. `gamesenv.search.margins.unit_of` gives their unit.
    """

    observations: torch.Tensor
    masks: torch.Tensor
    policies: torch.Tensor
    values: torch.Tensor
    targets: dict[str, torch.Tensor]
    margins: torch.Tensor


Loss = Callable[[Outputs, Batch], torch.Tensor]


def policy_loss(outputs: Outputs, batch: Batch) -> torch.Tensor:
    """Return the cross-entropy between the search's policies and the network's, over the legal actions."""
    return functional.cross_entropy(outputs.logits.masked_fill(batch.masks == 0, _ILLEGAL_LOGIT), batch.policies)


def _known_error(predicted: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Return the mean squared error over the targets that are not NaN."""
    known = ~targets.isnan()  # Indexing by this would make the CPU wait for a GPU.
    return functional.mse_loss(predicted, targets.where(known, predicted.detach()), reduction="sum") / known.sum()


def value_loss(outputs: Outputs, batch: Batch) -> torch.Tensor:
    """Return the mean squared error of the values, plus twice that of the margins if there are any."""
    loss = _known_error(outputs.values, batch.values)
    if not batch.margins.numel():
        return loss
    return loss.add(functional.mse_loss(outputs.margins, batch.margins), alpha=_MARGIN_LOSS_WEIGHT)


def combined(of_policy: torch.Tensor, of_values: torch.Tensor) -> torch.Tensor:
    """Return the total loss from the policy loss and the value loss."""
    return of_policy.add(of_values, alpha=_VALUE_LOSS_WEIGHT)


def alphazero_loss(outputs: Outputs, batch: Batch) -> torch.Tensor:
    """Return AlphaZero's usual loss: the policy's cross-entropy, plus twice the mean squared error of the values.

    A `loss` of your own takes the same two arguments, and can add to this.

    Args:
        outputs: The network's `logits`, `values` and `extras`.
        batch: The `observations`, `masks`, `policies`, `values` and `targets`.

    Returns:
        A scalar tensor.
    """
    return combined(policy_loss(outputs, batch), value_loss(outputs, batch))


def loss_with_targets(outputs: Outputs, batch: Batch) -> torch.Tensor:
    """Return `alphazero_loss` plus each auxiliary target's mean squared error. It is the default with `targets`."""
    loss = alphazero_loss(outputs, batch)
    for name, target in batch.targets.items():
        if name not in outputs.extras or outputs.extras[name].numel() != target.numel():
            raise GamesenvError(
                f"For the target {name!r}, the network must return a third thing: a dict that holds {name!r}, "
                f"of shape {tuple(target.shape)}."
            )
        loss = loss + functional.mse_loss(outputs.extras[name].view_as(target), target)
    return loss
