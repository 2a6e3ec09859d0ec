"""The network as an ONNX model, built from its layers each iteration: torch's exporter would take seconds."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from torch import nn

from gamesenv_agents.alphazero.network import Block, Network

_QUANTIZED_FROM = 128
"""A layer with fewer inputs or outputs gains nothing from 8-bit weights."""
_LEVELS = 63
"""Seven bits: with eight, processors without VNNI overflow in their 16-bit sums."""


class _Builder:
    def __init__(self, quantize: bool) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._quantize = quantize

    def node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Adds an operator, and returns the name of its output. Inputs are such names, or arrays."""
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(np.ascontiguousarray(value), f"c{len(self.constants)}"))
            names.append(value if isinstance(value, str) else self.constants[-1].name)
        self.nodes.append(helper.make_node(kind, names, [f"n{len(self.nodes)}"], **attributes))
        return f"n{len(self.nodes) - 1}"

    def _linear(self, weight: Any, bias: Any, x: str) -> str:
        if not self._quantize or min(weight.shape) < _QUANTIZED_FROM:
            return self.node("Gemm", x, weight.T, bias)
        scales = np.maximum(np.abs(weight).max(axis=1), 1e-12) / _LEVELS
        levels = np.rint(weight.T / scales).astype(np.int8)
        return self.node("DynamicQuantizeMatMul", x, levels, scales, "", bias, domain="com.microsoft")

    def layer(self, module: nn.Module, x: str) -> str:
        own = [parameter.detach().cpu().numpy() for parameter in module.parameters(recurse=False)]
        match module:
            case nn.Sequential():
                for part in module:
                    x = self.layer(part, x)
                return x
            case Block():
                inner = self.layer(module.second, self.node("Relu", self.layer(module.first, x)))
                return self.node("Relu", self.node("Add", inner, x))
            case nn.Linear():
                return self._linear(own[0], own[1], x)
            case nn.Conv2d():
                return self.node("Conv", x, *own, pads=list(module.padding) * 2)
            case nn.Unflatten():
                return self.node("Reshape", x, np.array([-1, *module.unflattened_size], np.int64))
            case nn.Flatten():
                return self.node("Flatten", x)
            case nn.ReLU():
                return self.node("Relu", x)
        raise TypeError(f"No ONNX form for {module}.")


def to_onnx(network: Network, quantize: bool) -> bytes:
    """Inputs `observations` and `extras`; one output, the trunk's."""
    builder = _Builder(quantize)
    board = builder.layer(network.board, "observations")
    features = builder.node("Concat", board, "extras", axis=1)
    output = builder.layer(network.trunk, features)
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None]) for name in ("observations", "extras")
    ]
    outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
    graph = helper.make_graph(builder.nodes, "network", inputs, outputs, builder.constants)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    model: bytes = helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
    return model
