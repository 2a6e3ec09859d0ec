"""Rewrites a network so that a convolution and what follows it are one call: batch normalisation, a sum and a ReLU.

`torch.fx` finds those chains. On a GPU the separate steps each read and write all activations, which takes as long as
the convolution itself.
"""

import operator
from collections.abc import Callable
from typing import cast

import torch
from torch import fx, nn
from torch.nn import functional

Convolve = Callable[[torch.Tensor, torch.Tensor, torch.Tensor, nn.Conv2d, torch.Tensor | None], torch.Tensor]

_CHANNELS = 8
"""Tensor cores need a multiple of this many channels."""
_RELUS = {torch.relu, torch.relu_, functional.relu, "relu", "relu_"}
_SUMS = {operator.add, torch.add, "add", "add_"}
_LAYOUT = torch.channels_last


class FusedConvolution(nn.Module):
    """Computes `relu(norm(convolution(inputs)) + added)`. Call `fold` whenever the two layers' weights change."""

    weight: torch.Tensor
    bias: torch.Tensor

    def __init__(self, convolution: nn.Conv2d, norm: nn.BatchNorm2d | None, convolve: Convolve) -> None:
        super().__init__()
        self._layers = convolution, norm
        self._convolve = convolve
        self._padding = -convolution.in_channels % _CHANNELS if convolution.groups == 1 else 0
        weight, bias = self._folded()
        self.register_buffer("weight", weight.contiguous(memory_format=_LAYOUT))
        self.register_buffer("bias", bias)

    @torch.no_grad()
    def _folded(self) -> tuple[torch.Tensor, torch.Tensor]:
        convolution, norm = self._layers
        weight = convolution.weight
        bias = weight.new_zeros(len(weight)) if convolution.bias is None else convolution.bias
        if norm is not None:
            assert norm.running_mean is not None
            assert norm.running_var is not None
            scale = (norm.running_var + norm.eps).rsqrt() * (norm.weight if norm.affine else 1)
            weight = weight * scale[:, None, None, None]
            bias = (bias - norm.running_mean) * scale + (norm.bias if norm.affine else 0)
        return functional.pad(weight, (0, 0, 0, 0, 0, self._padding)).clone(), bias.clone()

    def fold(self) -> None:
        """Take over the layers' weights in place, so that a CUDA graph sees them."""
        for ours, folded in zip((self.weight, self.bias), self._folded(), strict=True):
            ours.copy_(folded)

    def forward(self, inputs: torch.Tensor, added: torch.Tensor | None = None) -> torch.Tensor:
        if self._padding:
            inputs = functional.pad(inputs, (0, 0, 0, 0, 0, self._padding))
        added = None if added is None else added.contiguous(memory_format=_LAYOUT)
        return self._convolve(inputs.contiguous(memory_format=_LAYOUT), self.weight, self.bias, self._layers[0], added)


def _layer_of(traced: fx.GraphModule, node: fx.Node) -> nn.Module | None:
    return traced.get_submodule(str(node.target)) if node.op == "call_module" else None


def _calls(node: fx.Node, targets: set[object]) -> bool:
    return node.op in ("call_function", "call_method") and node.target in targets


def _only_user(node: fx.Node) -> fx.Node:
    """Return the one node that reads this one's result. If there is no such node, return this one."""
    return next(iter(node.users)) if len(node.users) == 1 else node


def _fuse_from(traced: fx.GraphModule, start: fx.Node, original: nn.Module, convolve: Convolve) -> None:
    """Fuse the chain that begins at `start`, if it is one."""
    convolution = _layer_of(traced, start)
    if type(convolution) is not nn.Conv2d or isinstance(convolution.padding, str) or len(start.args) != 1:
        return
    if convolution.padding_mode != "zeros":
        return
    chain = [start]
    norm = None
    added: list[fx.Node] = []
    layer = _layer_of(traced, following := _only_user(start))
    if type(layer) is nn.BatchNorm2d and layer.running_mean is not None:
        norm = original.get_submodule(str(following.target))
        chain.append(following)
    if (
        _calls(following := _only_user(chain[-1]), _SUMS)
        and len(following.all_input_nodes) == 2
        and not following.kwargs
    ):
        added = [node for node in following.all_input_nodes if node is not chain[-1]]
        chain.append(following)
    end = _only_user(chain[-1])
    if not _calls(end, _RELUS) and type(_layer_of(traced, end)) is not nn.ReLU:
        return
    layers = cast(nn.Conv2d, original.get_submodule(str(start.target))), cast(nn.BatchNorm2d | None, norm)
    traced.add_module(f"fused_{start.name}", FusedConvolution(*layers, convolve))
    with traced.graph.inserting_after(end):
        end.replace_all_uses_with(traced.graph.call_module(f"fused_{start.name}", (start.args[0], *added)))
    for node in (end, *reversed(chain)):
        traced.graph.erase_node(node)


def fused(module: nn.Module, original: nn.Module, convolve: Convolve) -> nn.Module:
    """Return `module` with its chains fused. It may be changed in place.

    A module that `torch.fx` cannot trace keeps its own `forward`, and its children are fused instead. Tracing can miss
    what a `forward` does, so the caller must check the result.

    Args:
        module: A copy of `original` in evaluation mode.
        original: The network from which the fused convolutions take their weights at each `fold`.
        convolve: The function that computes a chain.
    """
    if not any(isinstance(each, nn.Conv2d) for each in list(module.modules())[1:]):
        return module
    try:
        traced = fx.symbolic_trace(module)
    except Exception:  # Tracing runs the user's code on placeholders, so it can fail in any way.
        for name, child in module.named_children():
            setattr(module, name, fused(child, original.get_submodule(name), convolve))
        return module
    for node in list(traced.graph.nodes):
        if node.op == "call_method" and node.target == "view":
            node.target = "reshape"  # The fused results have their channels last in memory.
        if node.users:
            _fuse_from(traced, node, original, convolve)
    traced.recompile()
    return traced
