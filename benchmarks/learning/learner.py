"""Count the positions that one AlphaZero actor produces, and that the learner consumes, in a CPU second of one core.

python -m benchmarks.learning.learner [GAME]
"""

import sys
import time

import numpy as np
import torch

from benchmarks.common.timing import use_one_core
from benchmarks.common.tiny import pick
from gamesenv_agents import AlphaZero

ITERATIONS = pick(20, 1)
UPDATES = pick(100, 2)


def main(game: str) -> None:
    use_one_core()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    # The replay buffer is empty until some games have ended.
    agent = AlphaZero(game, seed=0, actors=1, **pick({}, {"games": 4, "search_simulations": 2})).learn(40)
    settings = agent.settings
    trainer = agent._trainer
    rng = np.random.default_rng(0)

    started = time.process_time()
    for _ in range(ITERATIONS):
        trainer.actors.play(agent.network, meanwhile=lambda: None)
    made = ITERATIONS * settings.games * settings.plies / (time.process_time() - started)

    started = time.process_time()
    for _ in range(UPDATES):
        trainer.learner.update(trainer.replay.sample(settings.batch_size, rng))
    samples = UPDATES * settings.batch_size / (time.process_time() - started)
    taken = samples / settings.reuse
    print(f"{game}: one actor makes {made:,.0f} positions a second.")
    print(f"The learner trains on {samples:,.0f} samples, so it takes in {taken:,.0f}: {taken / made:.1f} actors.")


if __name__ == "__main__":
    main("".join(sys.argv[1:2]) or "Reversi-8x8")
