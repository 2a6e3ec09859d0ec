"""Count the simulations a second of the pretrained players in a single game, on one core.

python benchmarks/simulations.py
"""

from functools import partial

import numpy as np
from common.timing import rates, use_one_core
from common.tiny import pick

import gamesenv

SIMULATIONS = pick(400, 80)
PLIES = 20


def early_states(game: gamesenv.Game) -> list[gamesenv.State]:
    """Return every fourth state of a random opening. No search can prove such a state and stop early."""
    rng = np.random.default_rng(0)
    states = [game.new()]
    while len(states) < PLIES:
        states.append(states[-1].play(rng.choice(states[-1].legal_actions())))
    return states[::4]


def search(player: gamesenv.Player, states: list[gamesenv.State]) -> int:
    """Search each state, and return the total number of simulations."""
    for state in states:
        player.act(state)
    return SIMULATIONS * len(states)


def main() -> None:
    use_one_core()
    for game in map(gamesenv.load, ["Reversi-8x8", "Quoridor-9x9"]):
        player = gamesenv.player(f"pretrained@{SIMULATIONS}", game)
        rate = rates({"search": partial(search, player, early_states(game))})["search"]
        print(f"{game}: {rate:,.0f} simulations a second")


if __name__ == "__main__":
    main()
