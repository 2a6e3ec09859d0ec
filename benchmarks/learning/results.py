"""Train and score the three agents on every game, with their defaults, equal minutes, and a core for each run.

python -m benchmarks.learning.results train FOLDER    Train the runs that the folder does not hold yet. It needs Linux.
python -m benchmarks.learning.results score FOLDER    Print the rows of docs/results.md.
"""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np

import gamesenv
from benchmarks.common import scores
from benchmarks.common.tiny import pick
from gamesenv.search.exact.solver import is_small

AGENTS = {"dqn": "DQN", "genetic": "Genetic", "alphazero": "AlphaZero"}
MINUTES = {
    "Quoridor-9x9": 10,
    "Quoridor-5x5": 3,
    "Quoridor-7x7": 3,
    "Tricolore-6x6": 3,
    "Reversi-6x6": 3,
    "Reversi-8x8": 3,
    "Quoridor-9x9-4p": 3,
}
SMALL_GAME_MINUTES = 1
GAMES_AGAINST = {"greedy": pick(400, 2), "mcts:200": pick(60, 2)}


def train(folder: Path, runs: list[tuple[int, str, str]]) -> None:
    """Train the runs, each given as (seed, agent, game), one on each core at a time. Skip any whose folder exists."""
    waiting = iter(runs)

    def work(core: int) -> None:
        for seed, agent, name in waiting:
            out = folder / name / agent / str(seed)
            if out.exists():
                continue
            out.mkdir(parents=True)
            minutes = pick(MINUTES.get(name, SMALL_GAME_MINUTES), 0.001)
            flags = ["--minutes", str(minutes), "--seed", str(seed), "--out", str(out)]
            flags += pick([], ["--set", "eval_games=4"])
            command = [sys.executable, "-m", "gamesenv_train", "train", agent, name, *flags]
            subprocess.run(["taskset", "-c", str(core), *command], check=True)

    cores = os.sched_getaffinity(0)
    with ThreadPoolExecutor(len(cores)) as pool:
        list(pool.map(work, cores))


def score(run: Path, game: gamesenv.Game, opponent: str) -> float:
    """Return the run's arena score against the opponent, in percent. A draw counts as half a win."""
    return 100 * scores.score(*scores.match(str(run), opponent, game, GAMES_AGAINST[opponent]))


def with_range(values: list[float], digits: int) -> str:
    """Return the mean of the values as text, followed by their range if there are several."""
    mean = f"{np.mean(values):.{digits}f}"
    return f"{mean} ({min(values):.{digits}f} to {max(values):.{digits}f})" if len(values) > 1 else mean


def print_scores(game: gamesenv.Game, folder: Path, agents: list[str]) -> None:
    runs = [sorted(path.parent for path in (folder / command).rglob("config.json")) for command in agents]
    also_mcts = pick(game.name in MINUTES, True) and game.num_players == 2
    for opponent in GAMES_AGAINST if also_mcts else ["greedy"]:
        cells = [with_range([score(run, game, opponent) for run in seeds], 0) for seeds in runs]
        print(f"| `{game.name}` | score against `{opponent}` | {' | '.join(cells)} |", flush=True)
    if game.num_players == 2 and is_small(game):
        grades = [[gamesenv.grade(str(run), game, positions=1).exploitability for run in seeds] for seeds in runs]
        cells = [with_range(seeds, 2) for seeds in grades]
        print(f"| `{game.name}` | exploitability | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["train", "score"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--games", nargs="+", default=pick(gamesenv.names(), ["Stones-21"]))
    parser.add_argument("--agents", nargs="+", default=list(AGENTS))
    parser.add_argument("--seeds", type=int, default=pick(3, 1))
    given = parser.parse_args()
    if given.job == "train":
        train(given.folder, list(product(range(given.seeds), given.agents, given.games)))
        return
    print(f"| Game | Figure | {' | '.join(AGENTS[agent] for agent in given.agents)} |")
    for name in given.games:
        print_scores(gamesenv.load(name), given.folder / name, given.agents)


if __name__ == "__main__":
    main()
