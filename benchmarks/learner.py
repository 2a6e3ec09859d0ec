"""Positions a second that one of AlphaZero's actors makes and that its learner takes in, by one core's processor time.

python benchmarks/learner.py [GAME]
"""

import sys
import time

import numpy as np
import torch
from timing import use_one_core

from gamesenv_agents import AlphaZero

ITERATIONS = 20
UPDATES = 100


def main(game: str) -> None:
    use_one_core()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    agent = AlphaZero(game, seed=0, actors=1).learn(40)  # Until games end, so that the learner has work.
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
