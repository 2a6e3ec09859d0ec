"""AlphaZero's evaluators beside each other on one core, and the share of self-play that is spent in the network."""

import time
from functools import partial

import numpy as np
import torch
from timing import rates, use_one_core

import gamesenv
from gamesenv.search import workers
from gamesenv.search.guided.search import Search
from gamesenv.search.guided.simulator import GameSimulator
from gamesenv_agents import AlphaZero
from gamesenv_agents.alphazero.actor import Actor
from gamesenv_agents.alphazero.inference import OnnxEvaluator, TorchEvaluator, self_play_evaluator

BATCH = 256
NETWORKS = [
    ("Tricolore-5x5", "default"),
    ("Quoridor-9x9", "default"),
    ("Reversi-8x8", "default"),
    ("Reversi-6x6", "classic"),
]


def evaluations(evaluate, observations: np.ndarray, masks: np.ndarray) -> int:
    started, calls = time.perf_counter(), 0
    while time.perf_counter() - started < 0.1:
        evaluate(observations, masks)
        calls += 1
    return calls * len(masks)


def share_in_network(name: str) -> str:
    """Over whole games of one actor with the default settings, so that openings and endings count too."""
    simulator, agent, inside = GameSimulator(gamesenv.load(name)), AlphaZero(name, seed=0), 0.0
    evaluate, settings = self_play_evaluator(agent.network, "float32"), agent.settings

    def timed(observations: np.ndarray, masks: np.ndarray):
        nonlocal inside
        started = time.perf_counter()
        outputs = evaluate(observations, masks)
        inside += time.perf_counter() - started
        return outputs

    actor = Actor(Search(simulator, settings.search_simulations), settings, np.random.default_rng(0))
    actor.play(evaluate, workers.new_stop())
    started = time.perf_counter()
    positions = sum(actor.play(timed, workers.new_stop())[1]["positions"] for _ in range(20))
    seconds = time.perf_counter() - started
    return f"{name} self-play: {positions / seconds:,.0f} moves/s, {inside / seconds:.0%} of the time in the network"


def main() -> None:
    use_one_core()
    torch.set_num_threads(1)
    print("| Network | torch | ONNX Runtime | ONNX Runtime, 8 bits |")
    for name, recipe in NETWORKS:
        simulator, network = GameSimulator(gamesenv.load(name)), AlphaZero(name, recipe=recipe, seed=0).network
        inputs = simulator.observe(simulator.openings(np.full(BATCH, 8), np.random.default_rng(0)))
        in_onnx = [] if network.patterns else [OnnxEvaluator(network, quantize) for quantize in (False, True)]
        rate = rates(
            {str(i): partial(evaluations, way, *inputs) for i, way in enumerate([TorchEvaluator(network), *in_onnx])}
        )
        print(f"| {name}, {recipe} | {' | '.join(f'{each:,.0f}' for each in rate.values())} |")
    print(share_in_network("Reversi-8x8"))


if __name__ == "__main__":
    main()
