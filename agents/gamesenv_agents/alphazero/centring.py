"""Train linear layers as if their inputs had zero mean, while the weights stay those for uncentred inputs.

A board's inputs and a ReLU's outputs are never negative, and some are always on. Adam would move all their weights in
the same direction at once, and such steps leave dead ReLU units.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import torch
from torch import nn


class Centring:
    """Tracks the mean input of each layer, and takes optimizer steps in centred coordinates."""

    def __init__(self, layers: Sequence[nn.Linear]) -> None:
        self._means = {layer: torch.zeros_like(layer.weight[0].detach()) for layer in layers}
        self._unseen = set(layers)

    @contextmanager
    def forward_pass(self) -> Iterator[None]:
        """Record the mean input of each layer during the forward pass inside this context.

        On a layer's first batch, a bias that is still zero is set to `-W mean`, so that no unit starts dead.
        """

        def note_mean(layer: nn.Linear, inputs: tuple[torch.Tensor]) -> None:
            self._means[layer] = inputs[0].detach().float().mean(dim=0)
            if layer in self._unseen:
                self._unseen.remove(layer)
                if not layer.bias.any():
                    layer.bias.detach().addmv_(layer.weight.detach(), self._means[layer], alpha=-1)

        with ExitStack() as hooks:
            for layer in self._means:
                hooks.enter_context(layer.register_forward_pre_hook(note_mean))
            yield

    @torch.no_grad()
    def step(self, optimizer: torch.optim.Optimizer) -> None:
        """Take an optimizer step in the second form of `W x + b = W (x - mean) + (b + W mean)`."""
        for layer, mean in self._means.items():
            assert layer.weight.grad is not None
            assert layer.bias.grad is not None
            layer.weight.grad.addr_(layer.bias.grad, mean, alpha=-1)
            layer.bias.addmv_(layer.weight, mean)
        optimizer.step()
        for layer, mean in self._means.items():
            layer.bias.addmv_(layer.weight, mean, alpha=-1)
