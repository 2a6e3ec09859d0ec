"""Simulations a second of the pretrained players in a single game, on one core."""

from functools import partial

import numpy as np
from timing import rates, use_one_core

import gamesenv

SIMULATIONS = 400
PLIES = 20


def early_states(game: gamesenv.Game) -> list[gamesenv.State]:
    """Nothing is proven there, so no search ends early."""
    rng = np.random.default_rng(0)
    states = [game.new()]
    while len(states) < PLIES:
        states.append(states[-1].play(rng.choice(states[-1].legal_actions())))
    return states[::4]


def search(player: gamesenv.Player, states: list[gamesenv.State]) -> int:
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
