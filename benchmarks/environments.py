"""Random play on one core: compiled playouts, single environments beside PettingZoo's own, and start-up time."""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial

import gymnasium as gym
import numpy as np
import pettingzoo
from timing import rates, use_one_core

import gamesenv
from gamesenv.games.batch import play_out_rows

GAMES = ["Reversi-8x8", "Tricolore-5x5", "Quoridor-9x9"]
STEPS = 20_000
FIRST_STEP = """
import gymnasium as gym
env = gym.make("gamesenv:{}-v0")
env.step(env.reset(seed=0)[0]["action_mask"].argmax())
"""


def playouts(game: gamesenv.Game) -> int:
    rows = np.tile(game.stack([game.new(0)]), (50_000, 1))
    return play_out_rows(game.rules, rows, np.arange(len(rows), dtype=np.uint64))


def random_action(observation: dict[str, np.ndarray]) -> int:
    return random.choice(observation["action_mask"].nonzero()[0].tolist())


def aec_plies(env: pettingzoo.AECEnv) -> int:
    plies = 0
    while plies < STEPS:
        env.reset()
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            env.step(None if terminated or truncated else random_action(observation))
            plies += not (terminated or truncated)
    return plies


def gym_steps(env: gym.Env) -> int:
    observation, _ = env.reset()
    for _ in range(STEPS):
        observation, _, terminated, _, _ = env.step(random_action(observation))
        if terminated:
            observation, _ = env.reset()
    return STEPS


def first_step_seconds(name: str, cache: str) -> float:
    started = time.perf_counter()
    command = [sys.executable, "-c", FIRST_STEP.format(name)]
    subprocess.run(command, env={**os.environ, "NUMBA_CACHE_DIR": cache}, check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    use_one_core()
    jobs = {"peer": partial(aec_plies, pettingzoo.make("aec", "classic/connect_four-v3"))}
    for name in GAMES:
        jobs[f"{name} playouts"] = partial(playouts, gamesenv.load(name))
        jobs[f"{name} aec"] = partial(aec_plies, pettingzoo.make("aec", f"{name}-v0"))
        jobs[f"{name} gym"] = partial(gym_steps, gym.make(f"{name}-v0"))
    rate = rates(jobs)
    print(f"PettingZoo's Connect Four: {rate['peer']:,.0f} plies/s\n")
    print("| Game | Playout plies/s | AEC plies/s | Times Connect Four | Gymnasium steps/s | Cold start | Warm start |")
    for name in GAMES:
        with tempfile.TemporaryDirectory() as cache:
            cold, *warm = (first_step_seconds(name, cache) for _ in range(4))
        aec = rate[f"{name} aec"]
        print(
            f"| {name} | {rate[f'{name} playouts']:,.0f} | {aec:,.0f} | {aec / rate['peer']:.1f} "
            f"| {rate[f'{name} gym']:,.0f} | {cold:.1f} s | {statistics.median(warm):.1f} s |"
        )


if __name__ == "__main__":
    main()
