"""Time a new process from its start to its first result, with an empty compile cache and with a full one.

python benchmarks/starts.py [PYTHON]

PYTHON is an interpreter with another version of gamesenv, which takes turns with this one.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable

from common.tiny import pick

WARM_REPEATS = pick(3, 1)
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
FROM_COLD = pick(list(STARTS), ["`gym.make_vec` and a step"])
"""The cases that start from an empty cache. Compiling is slow, so the others use the usual cache in tiny mode."""


def seconds(python: str, code: str, folder: str, cache_there: bool) -> float:
    """Return the wall time of a new process that runs `code` in `folder`, which may also be its compile cache."""
    started = time.perf_counter()
    environment = os.environ | ({"NUMBA_CACHE_DIR": folder} if cache_there else {})
    subprocess.run([python, "-c", code], cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def cell(times: Iterable[float]) -> str:
    return " against ".join(f"{each:.2f}" for each in times) or "-"


def main() -> None:
    pythons = [sys.executable, *sys.argv[1:]]
    print("| First result | Empty cache | Full cache |")
    for name, code in STARTS.items():
        from_cold = name in FROM_COLD
        with tempfile.TemporaryDirectory() as folder:
            cold = [seconds(python, code, folder, from_cold) for python in pythons] if from_cold else []
            warm = [[seconds(python, code, folder, from_cold) for python in pythons] for _ in range(WARM_REPEATS)]
        medians = map(statistics.median, zip(*warm, strict=True))
        print(f"| {name} | {cell(cold)} | {cell(medians)} |", flush=True)


if __name__ == "__main__":
    main()
