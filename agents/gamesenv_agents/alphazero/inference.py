"""The network as an evaluator for search: compiled into it where that is possible, and otherwise run by torch."""

import copy

import numpy as np
import torch
from numpy.typing import NDArray

from gamesenv.core.rows import Mask, Observation
from gamesenv.search.guided.layers import Matrix, aligned_zeros, make_layer, make_run_layer, padded
from gamesenv.search.guided.network import CompiledNetwork
from gamesenv.search.guided.patterns import FEATURES, NO_PATTERNS
from gamesenv.search.guided.search import Evaluator
from gamesenv_agents.alphazero.network import Network

WIDEST_COMPILED = 512
"""The weights of a wider layer overflow the processor's cache, and then a batch in torch is faster."""


class TorchEvaluator:
    """Follows the network's weights as they change, on whatever device they are."""

    def __init__(self, network: Network) -> None:
        weight = next(network.parameters())
        self._network = network
        self._device = weight.device
        self._dtype = weight.dtype

    def __call__(self, observations: Observation, masks: Mask) -> tuple[Matrix, Matrix]:
        with torch.inference_mode():
            inputs = observations, *self._network.extras(observations, masks)
            logits, values = self._network(*(torch.from_numpy(array).to(self._device, self._dtype) for array in inputs))
        return logits.contiguous().cpu().numpy(), values.contiguous().cpu().numpy()


def _array(tensor: torch.Tensor) -> NDArray[np.float32]:
    return tensor.detach().numpy()


def compile_network(network: Network) -> CompiledNetwork:
    """A frozen copy of an MLP or a pattern network."""
    first, *hidden, last = (module for module in network.trunk.modules() if isinstance(module, torch.nn.Linear))
    width = padded(first.out_features)
    blocks = aligned_zeros(len(hidden), width + 1, width)
    for index, layer in enumerate(hidden):
        blocks[index] = make_layer(_array(layer.weight).T, _array(layer.bias), width)
    layout = network.patterns.layout if network.patterns else NO_PATTERNS
    vectors = aligned_zeros(layout.vector_count, FEATURES)
    logits = np.zeros(layout.logit_count, np.float32)
    if network.patterns:
        vectors[:] = _array(network.patterns.vectors)
        logits[:] = _array(network.patterns.pattern_logits)
    return CompiledNetwork(
        first=make_run_layer(_array(first.weight).T, _array(first.bias)),
        blocks=blocks,
        last=make_layer(_array(last.weight).T, _array(last.bias), width),
        hint_count=network.hint_count,
        action_hint_kinds=network.action_hint_kinds,
        layout=layout,
        pattern_vectors=vectors,
        pattern_logits=logits,
    )


def frozen_evaluator(network: Network, precision: str = "float32") -> Evaluator:
    """The fastest way to search with the weights as they are now."""
    weight = next(network.trunk.parameters())
    if network.can_be_compiled and weight.device.type == "cpu" and len(weight) <= WIDEST_COMPILED:
        return compile_network(network)
    frozen = copy.deepcopy(network)
    has_convolutions = len(network.board) > 0
    return TorchEvaluator(frozen.to(torch.bfloat16) if has_convolutions and precision == "bfloat16" else frozen)
