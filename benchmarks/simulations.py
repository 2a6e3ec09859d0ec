"""Simulations a second in a single game, on one core. It uses only public calls, so it also runs on earlier releases.

python benchmarks/simulations.py [FOLDER]    FOLDER holds a run for each id; by default, the pretrained ones
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from timing import rates, use_one_core

import gamesenv
from gamesenv_agents import pretrained

SIMULATIONS = 400
PLIES = 20


def early_states(game: gamesenv.Game) -> list[gamesenv.State]:
    """Of a game that has the same moves in every release. Nothing is proven there, so no search ends early."""
    rng = np.random.default_rng(0)
    states = [game.new()]
    while len(states) < PLIES:
        states.append(states[-1].play(rng.choice(states[-1].legal_actions())))
    return states[::4]


def search(player: gamesenv.Player, states: list[gamesenv.State]) -> int:
    for state in states:
        player.act(state)
    return SIMULATIONS * len(states)


def main(folder: Path) -> None:
    use_one_core()
    for game in map(gamesenv.load, ["Reversi-8x8", "Quoridor-9x9"]):
        player = gamesenv.player(f"{folder / game.id}@{SIMULATIONS}", game)
        rate = rates({"search": partial(search, player, early_states(game))})["search"]
        print(f"{game}: {rate:,.0f} simulations a second")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else pretrained.FOLDER)
