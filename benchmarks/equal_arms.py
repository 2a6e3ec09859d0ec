"""How often `report --elo` claims a difference between two arms that have the same settings and other seeds.

python benchmarks/equal_arms.py
"""

import tempfile
from itertools import count
from pathlib import Path

import gamesenv_train

TRIALS = 10
SEEDS = 3
SETTINGS = {
    "iterations": 20,
    "games": 64,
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
                gamesenv_train.train(
                    "alphazero", "Reversi-6x6", label=label, seed=seed, out=Path(folder, str(seed)), **SETTINGS
                )
            (verdict,) = gamesenv_train.report(folder, elo=True, games=4, out=Path(folder, "report")).verdict
        claims += "is stronger than" in verdict
        print(verdict, flush=True)
    print(f"It claimed a difference in {claims} of {TRIALS} trials.")


if __name__ == "__main__":
    main()
