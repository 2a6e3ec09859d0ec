"""The three agents on every game, with their defaults, the same minutes and three seeds.

python benchmarks/results.py train FOLDER [GAME...]    a `gamesenv sweep` for each game and agent
python benchmarks/results.py score FOLDER [GAME...]    the tables of docs/results.md
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import scores

import gamesenv
from gamesenv.search.solver import is_small

AGENTS = {"dqn": "DQN", "genetic": "Genetic", "alphazero": "AlphaZero"}
SEEDS = 3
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
GAMES_AGAINST = {"greedy": 400, "mcts:200": 60}


def train(game: gamesenv.Game, folder: Path) -> None:
    flags = ["--minutes", str(MINUTES.get(game.name, SMALL_GAME_MINUTES)), "--seeds", str(SEEDS)]
    for command in AGENTS:
        line = [sys.executable, "-m", "gamesenv_train", "sweep", command, game.name, *flags, "--out", folder / command]
        subprocess.run(line, check=True)


def score(run: Path, game: gamesenv.Game, opponent: str) -> float:
    """In percent, in the arena. A draw counts half."""
    return 100 * scores.score(*scores.match(str(run), opponent, game, GAMES_AGAINST[opponent]))


def with_range(values: list[float], digits: int) -> str:
    return f"{np.mean(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def print_scores(game: gamesenv.Game, folder: Path) -> None:
    runs = [sorted(path.parent for path in (folder / command).rglob("config.json")) for command in AGENTS]
    for opponent in GAMES_AGAINST if game.name in MINUTES and game.num_players == 2 else ["greedy"]:
        cells = [with_range([score(run, game, opponent) for run in seeds], 0) for seeds in runs]
        print(f"| `{game.name}` | score against `{opponent}` | {' | '.join(cells)} |", flush=True)
    if game.num_players == 2 and is_small(game):
        grades = [[gamesenv.grade(str(run), game, positions=1).exploitability for run in seeds] for seeds in runs]
        cells = [with_range(seeds, 2) for seeds in grades]
        print(f"| `{game.name}` | exploitability | {' | '.join(cells)} |", flush=True)


def main(job: str, folder: str, *names: str) -> None:
    if job == "score":
        print(f"| Game | Figure | {' | '.join(AGENTS.values())} |")
    for game in map(gamesenv.load, names or gamesenv.names()):
        {"train": train, "score": print_scores}[job](game, Path(folder, game.name))


if __name__ == "__main__":
    main(*sys.argv[1:])
