"""An evaluator that replays CUDA graphs of a half-precision, fused copy of the network.

It checks itself against plain torch on the first batch after each change of the weights. If a form of the network fails
or disagrees, the next slower one takes over: fused, then not fused, and then plain torch.
"""

import copy
import logging
import threading
from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np
import torch
from torch import nn

from gamesenv import Game
from gamesenv.core.simulator.rows import Mask, Observation
from gamesenv.networks.layers import Matrix
from gamesenv_agents.alphazero.gpu.cuda import Cuda
from gamesenv_agents.alphazero.gpu.fusing import FusedConvolution, fused
from gamesenv_agents.alphazero.network import Network, network_inputs
from gamesenv_agents.alphazero.torch_evaluator import TorchEvaluator

_SIZES = 8
"""The number of batch sizes that a lane has graphs for. A batch is padded to the next one."""
_SMALLEST_LANE = 64
_CHECKED_POSITIONS = 64
_TOLERANCE = 0.05
"""The largest difference from plain torch in a value, or in the probability of an action."""
_log = logging.getLogger("gamesenv")


def _answers(network: nn.Module, inputs: Sequence[torch.Tensor], has_margin: bool) -> tuple[torch.Tensor, torch.Tensor]:
    logits, values, *more = network(*inputs)
    return logits.float(), (torch.cat([values, more[1]], dim=1) if has_margin else values).float()


def _probabilities(logits: Matrix, masks: Mask) -> Matrix:
    legal = np.where(masks != 0, logits, -1e30)
    weights: Matrix = np.exp(legal - legal.max(axis=1, keepdims=True))
    shares: Matrix = weights / weights.sum(axis=1, keepdims=True)
    return shares


class _Lane:
    """The buffers and graphs with which one thread at a time evaluates up to `capacity` positions."""

    def __init__(self, form: "_Form", capacity: int) -> None:
        self.capacity = capacity
        self._step = -(-capacity // _SIZES)
        cuda = form.cuda
        inputs = [cuda.buffer(_SIZES * self._step, *shape) for shape in form.input_shapes]
        outputs = [cuda.buffer(_SIZES * self._step, columns) for columns in form.output_columns]

        @torch.no_grad()
        def evaluate(count: int) -> None:
            tensors = [buffer[:count].to(cuda.device, non_blocking=True).to(cuda.half) for buffer in inputs]
            for buffer, answer in zip(outputs, _answers(form.network, tensors, form.has_margin), strict=True):
                buffer[:count].copy_(answer, non_blocking=True)

        sizes = [self._step * number for number in range(_SIZES, 0, -1)]  # The others reuse the largest one's memory.
        self._replays = cuda.captured([partial(evaluate, size) for size in sizes])[::-1]
        self._inputs = [buffer.numpy() for buffer in inputs]
        self._outputs = [buffer.numpy() for buffer in outputs]

    def __call__(self, inputs: Sequence[Observation]) -> tuple[Matrix, Matrix]:
        count = len(inputs[0])
        for buffer, array in zip(self._inputs, inputs, strict=True):
            buffer[:count] = array
        self._replays[(count - 1) // self._step]()
        return self._outputs[0][:count].copy(), self._outputs[1][:count].copy()


class _Form:
    """A half-precision copy of a network, with the lanes that have captured it."""

    def __init__(self, source: nn.Module, game: Game, cuda: Cuda, is_fused: bool) -> None:
        nothing = np.zeros((0, game.observation_size), np.float32), np.zeros((0, game.num_actions), np.int8)
        self.cuda = cuda
        self.input_shapes = [array.shape[1:] for array in network_inputs(source, game.observation_shape, *nothing)]
        self.has_margin = isinstance(source, Network) and source.has_margin
        self.output_columns = game.num_actions, game.num_players + self.has_margin
        self.idle_lanes: list[_Lane] = []
        self.is_checked = False

        # A graph cannot hold a step that depends on the data. On the meta device, which has no data, that step fails.
        on_meta = [torch.empty(2, *shape, device="meta") for shape in self.input_shapes]
        _answers(copy.deepcopy(source).to("meta"), on_meta, self.has_margin)

        network = copy.deepcopy(source)
        self.network = (fused(network, source, cuda.convolve) if is_fused else network).to(cuda.half)
        self._sources = dict(
            chain(source.named_parameters(remove_duplicate=False), source.named_buffers(remove_duplicate=False))
        )

    @torch.no_grad()
    def refresh(self) -> None:
        """Copy the source's weights in place, so that the graphs see them."""
        for name, tensor in chain(self.network.named_parameters(), self.network.named_buffers()):
            if name in self._sources:
                tensor.copy_(self._sources[name])
        for module in self.network.modules():
            if isinstance(module, FusedConvolution):
                module.fold()
        self.is_checked = False


class GraphEvaluator:
    """A `BatchEvaluator` with a copy of a network on a CUDA device. Any number of threads may call it at once."""

    def __init__(self, network: nn.Module, game: Game, cuda: Cuda) -> None:
        self._plain = TorchEvaluator(copy.deepcopy(network).eval(), game)
        self._game = game
        self._cuda = cuda
        self._untried = [True, False]
        """Whether each of the forms that are left to try is fused."""
        self._lock = threading.Lock()
        self._form: _Form | None = None
        self._give_up(None, None)

    @property
    def is_fast(self) -> bool:
        """False once plain torch has taken over."""
        return self._form is not None

    def _give_up(self, failed: _Form | None, reason: object) -> None:
        """Replace a form that has failed by the next one that can be built, unless another thread has done so."""
        with self._lock:
            if failed is not self._form:
                return
            form = None
            while self._untried and form is None:
                try:
                    form = _Form(self._plain.network, self._game, self._cuda, self._untried.pop(0))
                except Exception as error:  # Whatever a user's network cannot do here, plain torch still can.
                    reason = error
            self._form = form
            if form is None:
                _log.warning(
                    "gamesenv: The network cannot run as a CUDA graph in half precision, so search uses plain torch, "
                    "which is slower. The reason: %s",
                    " ".join(str(reason).split())[:300],
                )

    def load(self, network: nn.Module) -> None:
        """Take over the current weights of the network. No thread may be using this evaluator."""
        self._plain.network.load_state_dict(network.state_dict())
        if self._form:
            self._form.refresh()
        self._cuda.finish()

    def reserve(self, threads: int, size: int) -> None:
        """Capture the graphs for so many threads and batches now, before other threads use the device."""
        while (form := self._form) and sum(lane.capacity >= size for lane in form.idle_lanes) < threads:
            try:
                form.idle_lanes.append(_Lane(form, size))
            except Exception as error:
                self._give_up(form, error)

    def _replayed(self, form: _Form, observations: Observation, masks: Mask) -> tuple[Matrix, Matrix]:
        with self._lock:
            lane = form.idle_lanes.pop() if form.idle_lanes else None
        if lane is None or lane.capacity < len(masks):
            lane = _Lane(form, max(1 << (len(masks) - 1).bit_length(), _SMALLEST_LANE))
        answers = lane(network_inputs(self._plain.network, self._game.observation_shape, observations, masks))
        form.idle_lanes.append(lane)
        return answers

    def _difference(self, observations: Observation, masks: Mask, logits: Matrix, values: Matrix) -> float:
        """Return the largest difference between these answers and plain torch's, for the first few positions."""
        few = slice(_CHECKED_POSITIONS)
        plain_logits, plain_values = self._plain(observations[few], masks[few])
        policies = _probabilities(logits[few], masks[few]) - _probabilities(plain_logits, masks[few])
        return float(np.maximum(np.abs(policies).max(), np.abs(values[few] - plain_values).max()))

    def __call__(self, observations: Observation, masks: Mask) -> tuple[Matrix, Matrix]:
        """Return logits (n, actions), and values (n, seats) followed by any margin, for flat observations."""
        while (form := self._form) and len(masks):
            try:
                logits, values = self._replayed(form, observations, masks)
            except Exception as error:
                self._give_up(form, error)
                continue
            if not form.is_checked:
                if not (difference := self._difference(observations, masks, logits, values)) <= _TOLERANCE:
                    self._give_up(form, f"its answers differ from those in float32 by {difference:.2g}.")
                    continue
                form.is_checked = True
            if (
                logits.max() < np.inf
                and np.isfinite(values).all()
                and np.abs(values[:, : self._game.num_players]).max() <= 1
            ):
                return logits, values
            break  # Half precision has overflowed, or else plain torch reports what is wrong with the network.
        return self._plain(observations, masks)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self._plain.network, self._game, self._cuda)
