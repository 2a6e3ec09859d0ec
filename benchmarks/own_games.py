"""An agent with its defaults on an example game that brings only its rules. It trains for 3 minutes.

python benchmarks/own_games.py AGENT GAME SEED    GAME is ConnectFour or Hex
"""

import runpy
import sys
import tempfile
from pathlib import Path

from scores import summary

import gamesenv
import gamesenv_train

SCRIPTS = {"ConnectFour": "connect_four.py", "Hex": "hex.py"}


def main(agent: str, name: str, seed: str) -> None:
    runpy.run_path(str(Path(__file__).parent.parent / "train" / "scripts" / SCRIPTS[name]))
    opponent = "mcts:2000" if agent == "alphazero" else "mcts:200"
    with tempfile.TemporaryDirectory() as folder:
        run = gamesenv_train.train(agent, name, minutes=3, seed=int(seed), out=folder)
        result = gamesenv.evaluate(run, name, opponent, games=400, opening_plies=2)
    print(f"{agent}, {name}, seed {seed}, against {opponent}: {summary(result.wins, result.draws, result.losses)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
