"""Everything in the fast path that needs a CUDA device. Tests replace this one class to run the rest on a CPU."""

import threading
from collections.abc import Callable, Sequence
from typing import cast

import torch

_WARM_UP_CALLS = 2
_launching = threading.Lock()
"""Held while a graph is captured or launched, because torch allows no launch during a capture."""


class Cuda:
    """A CUDA device's pinned memory, graphs and fused convolutions."""

    half = torch.float16
    """The precision of the fast path. It has three bits more than bfloat16, and its overflows are caught."""

    def __init__(self, device: torch.device) -> None:
        self.device = device

    @staticmethod
    def buffer(*shape: int) -> torch.Tensor:
        """Return zeros in pinned host memory, which the device can copy while the CPU does other work."""
        return torch.zeros(shape, dtype=torch.float32, device="cpu", pin_memory=True)

    def finish(self) -> None:
        """Wait for the work that this thread has queued outside graphs."""
        torch.cuda.current_stream(self.device).synchronize()

    def captured(self, functions: Sequence[Callable[[], None]]) -> list[Callable[[], None]]:
        """Record each function as a CUDA graph, and return functions that replay one and wait for it.

        The graphs have a stream of their own, so their copies overlap with other streams' work. They share their
        memory, so only one of them may run at a time.
        """
        with _launching, torch.cuda.device(self.device):
            self.finish()
            stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
            pool = torch.cuda.graph_pool_handle()
            graphs = [torch.cuda.CUDAGraph() for _ in functions]
            for graph, function in zip(graphs, functions, strict=True):
                with torch.cuda.stream(stream):
                    for _ in range(_WARM_UP_CALLS):  # cuDNN and cuBLAS set themselves up in the first calls.
                        function()
                stream.synchronize()
                with torch.cuda.graph(graph, pool, stream, capture_error_mode="thread_local"):
                    function()
            done = torch.cuda.Event(blocking=True)  # type: ignore[no-untyped-call]  # A waiting thread then sleeps.

        def replayer(graph: torch.cuda.CUDAGraph) -> Callable[[], None]:
            def replay() -> None:
                with _launching, torch.cuda.stream(stream):
                    graph.replay()
                    done.record(stream)
                done.synchronize()

            return replay

        return [replayer(graph) for graph in graphs]

    @staticmethod
    def convolve(
        inputs: torch.Tensor,
        weight: torch.Tensor,
        bias: torch.Tensor,
        like: torch.nn.Conv2d,
        added: torch.Tensor | None,
    ) -> torch.Tensor:
        """Return `relu(convolution + added)` from one cuDNN call, with the stride and so on of the layer `like`."""
        shape = like.stride, cast(tuple[int, int], like.padding), like.dilation, like.groups
        if added is None:
            return torch.cudnn_convolution_relu(inputs, weight, bias, *shape)
        return torch.cudnn_convolution_add_relu(inputs, weight, added, 1.0, bias, *shape)
