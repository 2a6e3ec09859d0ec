"""Trains AlphaZero from scratch, with the classic recipe or on an external environment.

python benchmarks/alphazero.py classic|tic-tac-toe [SEED]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pettingzoo
import scores

import gamesenv
from gamesenv_agents import AlphaZero
from gamesenv_agents.alphazero.settings import AlphaZeroRunSettings
from gamesenv_train.training import Training

MINUTES = 1


def trained(game: gamesenv.Game, seed: int, recipe: str) -> AlphaZero:
    """As `gamesenv train alphazero` does it, metrics included."""
    settings = AlphaZeroRunSettings(minutes=MINUTES, seed=seed, recipe=recipe)
    folder = Path(tempfile.mkdtemp(prefix="gamesenv-"))
    Training(game, settings).run(folder)
    agent = AlphaZero.load(folder)
    print(f"{game}, {recipe}, seed {seed}: {agent.games:,} games, in {folder}", flush=True)
    return agent


def tic_tac_toe_losses(agent: AlphaZero, seat: int, actions: tuple[int, ...] = ()) -> np.ndarray:
    """(lost games, games) over every line that an opponent can choose."""
    env = pettingzoo.make("aec", "classic/tictactoe-v3").unwrapped
    env.reset(seed=0)
    for action in actions:
        env.step(action)
    if any(env.terminations.values()):
        return np.array([env.rewards[env.possible_agents[seat]] < 0, 1])
    ours = len(actions) % 2 == seat
    choices = [agent.analyze(actions).action] if ours else np.flatnonzero(env.last()[0]["action_mask"]).tolist()
    return sum(tic_tac_toe_losses(agent, seat, (*actions, action)) for action in choices)


def main(case: str, seed: int) -> None:
    if case == "classic":
        game = gamesenv.load("Quoridor-3x3")
        print(f"  against random: {gamesenv.evaluate(trained(game, seed, 'classic'), game, games=400)}")
        game = gamesenv.load("Reversi-6x6")
        result = scores.match(trained(game, seed, "default"), trained(game, seed, "classic"), game, 100)
        print(f"  default against classic: {scores.summary(*result)}")
    elif case == "tic-tac-toe":
        agent = AlphaZero(pettingzoo.make("aec", "classic/tictactoe-v3"), seed=seed).learn(minutes=MINUTES)
        print(f"{case}, seed {seed}: lost and played, by seat:", *(tic_tac_toe_losses(agent, seat) for seat in (0, 1)))
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main("".join(sys.argv[1:2]), int("".join(sys.argv[2:3]) or 0))
