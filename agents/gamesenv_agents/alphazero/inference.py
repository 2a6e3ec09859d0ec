"""Evaluators that let a search use the network: compiled into the search if possible, and otherwise run by torch."""

import copy

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from gamesenv import Game, GamesenvError
from gamesenv.networks.forward import CompiledNetwork, evaluate_batch
from gamesenv.networks.layers import Matrix, aligned_zeros, make_layer, make_run_layer, padded
from gamesenv.networks.patterns import NO_PATTERNS, VECTOR_LENGTH
from gamesenv.search.guided.search import Evaluator
from gamesenv_agents.alphazero.gpu.cuda import Cuda
from gamesenv_agents.alphazero.gpu.graph_evaluator import GraphEvaluator
from gamesenv_agents.alphazero.network import Network, main_weight
from gamesenv_agents.alphazero.settings import AlphaZeroSettings
from gamesenv_agents.alphazero.torch_evaluator import TorchEvaluator

WIDEST_COMPILED = 512
"""The widest layer to compile, in units. A wider one overflows the CPU's cache, so batches in torch are faster."""


class PublicEvaluator:
    """A frozen network that takes and returns what `gamesenv.GuidedSearch` expects of an evaluator."""

    def __init__(self, evaluator: Evaluator, game: Game) -> None:
        self._evaluator = evaluator
        self._game = game

    def __call__(self, observations: ArrayLike, masks: ArrayLike) -> tuple[Matrix, Matrix]:
        """Return logits of shape (n, actions), and values of shape (n, seats) that start with the mover's."""
        game = self._game
        boards = np.array(observations, np.float32, order="C")
        legal = np.array(np.asarray(masks) > 0, np.int8, order="C")
        if legal.ndim != 2 or (boards.shape, legal.shape[1]) != (
            (len(legal), *game.observation_shape),
            game.num_actions,
        ):
            raise GamesenvError(
                f"Expected observations of shape {game.observation_shape} and masks of {game.num_actions} actions, "
                f"got batches of the shapes {boards.shape} and {legal.shape}."
            )
        flat = boards.reshape(len(boards), game.observation_size)
        if isinstance(self._evaluator, CompiledNetwork):
            return evaluate_batch(game, self._evaluator, flat, legal)
        assert isinstance(self._evaluator, TorchEvaluator | GraphEvaluator)
        logits, values = self._evaluator(flat, legal)
        return logits, values[:, : game.num_players]


def _array(tensor: torch.Tensor) -> NDArray[np.float32]:
    return tensor.detach().cpu().numpy()


def compile_network(network: Network) -> CompiledNetwork:
    """Return a frozen copy of an MLP or a pattern network, in the form that compiled search runs."""
    first, *hidden, last = (module for module in network.trunk.modules() if isinstance(module, torch.nn.Linear))
    width = padded(first.out_features)
    blocks = aligned_zeros(len(hidden), width + 1, width)
    for index, layer in enumerate(hidden):
        blocks[index] = make_layer(_array(layer.weight).T, _array(layer.bias), width)
    layout = network.patterns.layout if network.patterns else NO_PATTERNS
    vectors = aligned_zeros(layout.vector_count, VECTOR_LENGTH)
    logits = np.zeros(layout.logit_count, np.float32)
    if network.patterns:
        vectors[:] = _array(network.patterns.vectors)
        logits[:] = _array(network.patterns.logits)
    return CompiledNetwork(
        first=make_run_layer(_array(first.weight).T, _array(first.bias)),
        blocks=blocks,
        last=make_layer(_array(last.weight).T, _array(last.bias), width),
        position_feature_count=network.position_feature_count,
        action_feature_count=network.action_feature_count,
        reads_observation=network.reads_observation,
        has_margin=network.has_margin,
        layout=layout,
        pattern_vectors=vectors,
        pattern_logits=logits,
    )


def is_compiled(game: Game, settings: AlphaZeroSettings) -> bool:
    """Return whether `frozen_evaluator` will compile the network that these settings describe."""
    return game.simulator.is_compiled and settings.network in ("mlp", "patterns") and settings.width <= WIDEST_COMPILED


def frozen_evaluator(
    network: torch.nn.Module, game: Game, precision: str = "float32", old: Evaluator | None = None
) -> Evaluator:
    """Return the fastest evaluator for a copy of the network's current weights. Threads may share it.

    Args:
        network: The network.
        game: Its game.
        precision: With "bfloat16", our convolutional network runs in that precision on the CPU.
        old: An earlier result for this network that is no longer in use. Its CUDA graphs are used again.
    """
    if isinstance(network, Network) and network.can_be_compiled and network.hidden_size <= WIDEST_COMPILED:
        return compile_network(network)
    device = main_weight(network).device
    if device.type == "cuda" and isinstance(old, GraphEvaluator):
        old.load(network)
        return old
    if device.type == "cuda":
        return GraphEvaluator(network, game, Cuda(device))
    frozen = copy.deepcopy(network).eval()
    if device.type == "mps":  # Torch does not guard that device against several threads.
        frozen.cpu()
    has_convolutions = isinstance(network, Network) and len(network.board) > 0
    return TorchEvaluator(frozen.to(torch.bfloat16) if has_convolutions and precision == "bfloat16" else frozen, game)
