"""Count how often `report --elo` claims a difference between two groups of runs that differ only in their seeds.

python -m benchmarks.learning.equal_arms
"""

import tempfile
from itertools import count
from pathlib import Path

import gamesenv_train
from benchmarks.common.tiny import pick

TRIALS = pick(10, 1)
SEEDS = pick(3, 2)
GAME = pick("Reversi-6x6", "Stones-21")
SETTINGS = {
    "iterations": pick(20, 1),
    "games": pick(64, 4),
    "actors": 1,
    "search_simulations": 8,
    "batch_size": 256,
    "eval_opponents": [],
}


def main() -> None:
    seeds = count()
    claims = 0
    for _ in range(TRIALS):
        with tempfile.TemporaryDirectory() as folder:
            for label in ["one", "other"] * SEEDS:
                seed = next(seeds)
                gamesenv_train.train("alphazero", GAME, label=label, seed=seed, out=Path(folder, str(seed)), **SETTINGS)
            (verdict,) = gamesenv_train.report(folder, elo=True, games=4, out=Path(folder, "report")).verdict
        claims += "is stronger than" in verdict
        print(verdict, flush=True)
    print(f"It claimed a difference in {claims} of {TRIALS} trials.")


if __name__ == "__main__":
    main()
