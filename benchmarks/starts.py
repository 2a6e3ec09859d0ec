"""Seconds from the start of a new process to its first result, with an empty compile cache and with a full one.

python benchmarks/starts.py [PYTHON]    PYTHON has another version of gamesenv, which takes turns with this one
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

WARM_REPEATS = 3
STARTS = {
    "`gym.make` and a step": """
import gymnasium as gym
env = gym.make("gamesenv:Reversi-8x8-v0")
env.step(env.reset(seed=0)[0]["action_mask"].argmax())
""",
    "`gym.make_vec` and a step": """
import gymnasium as gym
envs = gym.make_vec("gamesenv:Reversi-8x8-v0", 64)
envs.step(envs.reset(seed=0)[0]["action_mask"].argmax(axis=1))
""",
    "A move of `pretrained`": """
import gamesenv
game = gamesenv.load("Reversi-8x8")
gamesenv.player("pretrained", game).act(game.new())
""",
    "An iteration of AlphaZero": """
from gamesenv_agents import AlphaZero
AlphaZero("Reversi-8x8").learn(iterations=1)
""",
}


def seconds(python: str, code: str, cache: str) -> float:
    started = time.perf_counter()
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    subprocess.run([python, "-c", code], cwd=cache, env=environment, check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    pythons = [sys.executable, *sys.argv[1:]]
    print("| First result | Empty cache | Full cache |")
    for name, code in STARTS.items():
        with tempfile.TemporaryDirectory() as cache:
            cold, *warm = ([seconds(python, code, cache) for python in pythons] for _ in range(1 + WARM_REPEATS))
        medians = map(statistics.median, zip(*warm, strict=True))
        cells = [" against ".join(f"{each:.2f}" for each in times) for times in (cold, medians)]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
