"""The plain way to evaluate a network during search: one call of the torch module for each batch."""

import threading

import numpy as np
import torch

from gamesenv import Game
from gamesenv.core.simulator.rows import Mask, Observation
from gamesenv.core.system.thread_pool import WORKER_NAME
from gamesenv.networks.layers import Matrix
from gamesenv.players.guided import check_answers
from gamesenv_agents.alphazero.network import main_weight, network_inputs, run_network
from gamesenv_agents.common.process_state import set_torch_threads


class TorchEvaluator:
    """An evaluator that runs the network in torch, on its own device and with its current weights."""

    def __init__(self, network: torch.nn.Module, game: Game) -> None:
        self.network = network
        self._game = game
        self._like = main_weight(network)

    def __call__(self, observations: Observation, masks: Mask) -> tuple[Matrix, Matrix]:
        """Return logits (n, actions), and values (n, seats) followed by any margin, for flat observations."""
        game = self._game
        if threading.current_thread().name == WORKER_NAME:
            set_torch_threads(1)
        arrays = network_inputs(self.network, game.observation_shape, observations, masks)
        with torch.inference_mode():
            outputs = run_network(self.network, [torch.from_numpy(array).to(self._like) for array in arrays])
        logits, values = outputs.logits.cpu().numpy(), outputs.values.cpu().numpy()
        check_answers(game, len(masks), logits, values, "The network")
        if outputs.margins.numel():
            values = np.concatenate([values, outputs.margins.nan_to_num(0, 0, 0).cpu().numpy()], axis=1)
        return logits, values
