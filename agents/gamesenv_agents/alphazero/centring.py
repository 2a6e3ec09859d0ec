"""Trains a layer as if its inputs had a mean of 0, while its weights stay those for the inputs as they are.

Most inputs are 0 or 1, and some are always 1. Adam would move all their weights one way together, and such steps
switch a ReLU unit off for good.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn


class Centring:
    def __init__(self, layer: nn.Linear) -> None:
        self._layer = layer
        self._mean = torch.zeros_like(layer.weight[0].detach())

    @contextmanager
    def forward_pass(self) -> Iterator[None]:
        """Notes the mean of the batch that the layer is given."""

        def note_mean(_: nn.Module, inputs: tuple[torch.Tensor]) -> None:
            self._mean = inputs[0].detach().float().mean(dim=0)

        with self._layer.register_forward_pre_hook(note_mean):
            yield

    @torch.no_grad()
    def step(self, optimizer: torch.optim.Optimizer) -> None:
        """W x + b equals W (x - mean) + (b + W mean). The optimizer takes its step in that second form."""
        weight = self._layer.weight
        bias = self._layer.bias
        assert weight.grad is not None
        assert bias.grad is not None
        weight.grad -= torch.outer(bias.grad, self._mean)
        bias.add_(weight @ self._mean)
        optimizer.step()
        bias.sub_(weight @ self._mean)
