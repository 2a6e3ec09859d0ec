"""Train linear layers as if their inputs had zero mean, while the weights stay those for uncentred inputs.

A board's inputs and a ReLU's outputs are never negative, and some are always on. Adam would move all their weights in
the same direction at once, and such steps leave dead ReLU units.
"""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import torch
from torch import nn


class Centring:
    """Measures the mean input of each layer, and takes optimizer steps in centred coordinates."""

    def __init__(self, layers: Sequence[nn.Linear]) -> None:
        self._layers = list(layers)
        self._means: defaultdict[int, list[torch.Tensor]] = defaultdict(list)
        """The means that each thread has measured since it last took them."""
        self.is_new = True
        """True until the first forward pass, which may change the biases and so must run alone."""

    @contextmanager
    def measuring(self) -> Iterator[None]:
        """Measure the mean input of each layer in every forward pass inside this context.

        On the first batch, a bias that is still zero is set to `-W mean`, so that no unit starts dead.
        """

        def note_mean(layer: nn.Linear, inputs: tuple[torch.Tensor]) -> None:
            mean = inputs[0].detach().mean(dim=0, dtype=torch.float32)
            self._means[threading.get_ident()].append(mean)
            if self.is_new and not layer.bias.any():
                layer.bias.detach().addmv_(layer.weight.detach(), mean, alpha=-1)

        self._means.clear()
        with ExitStack() as hooks:
            for layer in self._layers:
                hooks.enter_context(layer.register_forward_pre_hook(note_mean))
            yield

    def take_means(self) -> list[torch.Tensor]:
        """Return the mean input of each layer in this thread's last forward pass."""
        self.is_new = False
        return self._means.pop(threading.get_ident())

    @torch.no_grad()
    def step(self, optimizer: torch.optim.Optimizer, means: Sequence[torch.Tensor]) -> None:
        """Take an optimizer step in the second form of `W x + b = W (x - mean) + (b + W mean)`."""
        layers = [(layer.weight, layer.bias, mean) for layer, mean in zip(self._layers, means, strict=True)]
        for weight, bias, mean in layers:
            assert weight.grad is not None
            assert bias.grad is not None
            weight.grad.addr_(bias.grad, mean, alpha=-1)
            bias.addmv_(weight, mean)
        optimizer.step()
        for weight, bias, mean in layers:
            bias.addmv_(weight, mean, alpha=-1)
