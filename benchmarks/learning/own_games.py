"""Train an agent with its defaults for 3 minutes on an example game that defines only its rules, and score it.

python -m benchmarks.learning.own_games AGENT ConnectFour|Hex SEED
"""

import runpy
import sys
import tempfile
from pathlib import Path

import gamesenv
import gamesenv_train
from benchmarks.common.scores import summary
from benchmarks.common.tiny import pick

SCRIPTS = {"ConnectFour": "connect_four.py", "Hex": "hex.py"}


def main(agent: str, name: str, seed: str) -> None:
    runpy.run_path(str(Path(__file__).parents[2] / "train" / "scripts" / SCRIPTS[name]))
    opponent = "mcts:2000" if agent == "alphazero" else "mcts:200"
    with tempfile.TemporaryDirectory() as folder:
        run = gamesenv_train.train(
            agent, name, minutes=pick(3, 0.001), seed=int(seed), out=folder, **pick({}, {"eval_games": 4})
        )
        result = gamesenv.evaluate(run, name, opponent, games=pick(400, 2), opening_plies=2)
    print(f"{agent}, {name}, seed {seed}, against {opponent}: {summary(result.wins, result.draws, result.losses)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
