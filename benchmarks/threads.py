"""Timed play on two threads against one: simulations a second, and a match at the same time a move.

python benchmarks/threads.py GAME MILLISECONDS GAMES
"""

import sys
import time
from statistics import median

import numpy as np
from strength import Side, match

import gamesenv
from gamesenv.core.game.openings import random_opening

POSITIONS = 30


def rate(player: gamesenv.Player, state: gamesenv.State) -> float:
    started = time.perf_counter()
    player.act(state)
    return player._timed.simulations / (time.perf_counter() - started)


def main(name: str, milliseconds: str, games: str) -> None:
    game = gamesenv.load(name)
    sides = [Side(f"pretrained@{milliseconds}ms", game, threads) for threads in (2, 1)]
    rng = np.random.default_rng(0)
    states = [random_opening(game.new(0), 8, rng) for _ in range(POSITIONS)]
    rates = [[rate(side.player, state) for side in sides] for state in states]
    two, one = map(median, zip(*rates, strict=True))
    print(f"{name}: {one:,.0f} simulations a second on one thread, and {two:,.0f} on two: {two / one:.2f} times.")
    if int(games):
        match(game, sides, int(games), seed=0)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
