"""The network as an evaluator for search."""

import copy

import numpy as np
import torch
from numpy.typing import NDArray

from gamesenv.core.rows import Mask, Observation
from gamesenv.search.guided.search import Evaluator
from gamesenv_agents.alphazero.network import Network

Outputs = tuple[NDArray[np.float32], NDArray[np.float32]]


class TorchEvaluator:
    """Follows the network's weights as they change, on whatever device they are."""

    def __init__(self, network: Network) -> None:
        weight = next(network.parameters())
        self._network = network
        self._device = weight.device
        self._dtype = weight.dtype

    def __call__(self, observations: Observation, masks: Mask) -> Outputs:
        with torch.inference_mode():
            inputs = observations, *self._network.extras(observations, masks)
            logits, values = self._network(*(torch.from_numpy(array).to(self._device, self._dtype) for array in inputs))
        return logits.contiguous().cpu().numpy(), values.contiguous().cpu().numpy()


class OnnxEvaluator:
    """A frozen copy in ONNX Runtime. Any number of threads may call it, and each call stays on its own."""

    def __init__(self, network: Network, quantize: bool) -> None:
        import onnxruntime  # Only training needs these two.

        from gamesenv_agents.alphazero.onnx_graph import to_onnx

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(to_onnx(network, quantize), options, ["CPUExecutionProvider"])
        self._actions = network.actions
        self._seats = network.seats
        self._extras = network.extras

    def __call__(self, observations: Observation, masks: Mask) -> Outputs:
        if len(masks) == 0:
            return np.empty((0, self._actions), np.float32), np.empty((0, 0), np.float32)
        extras, hints = self._extras(observations, masks)
        (outputs,) = self._session.run(None, {"observations": observations, "extras": extras})
        logits = outputs[:, : self._actions]
        gains = outputs[:, None, self._actions + self._seats :]
        values = np.tanh(outputs[:, self._actions : self._actions + self._seats])
        return logits + (gains @ hints)[:, 0] if hints.size else logits.copy(), values


def self_play_evaluator(network: Network, precision: str) -> Evaluator:
    """The fastest frozen copy. On a CPU it may have fewer bits, so it is close to the network and not equal."""
    device = next(network.parameters()).device
    has_convolutions = len(network.board) > 0
    if has_convolutions and precision == "bfloat16":
        return TorchEvaluator(copy.deepcopy(network).to(torch.bfloat16))
    if device.type == "cpu" and network.patterns is None:
        return OnnxEvaluator(network, quantize=True)
    return TorchEvaluator(copy.deepcopy(network))
