"""Compare timed play on two threads and on one: in simulations a second, and in a match at the same time a move.

python -m benchmarks.matches.threads GAME MILLISECONDS GAMES    With 0 GAMES, no match is played.
"""

import sys
import time
from statistics import median

import numpy as np

import gamesenv
from benchmarks.common.tiny import pick
from benchmarks.matches.strength import Side, match
from gamesenv.core.game.openings import random_opening

POSITIONS = pick(30, 2)


def rate(player: gamesenv.Player, state: gamesenv.State) -> float:
    """Return the simulations a second of a timed player in one move."""
    started = time.perf_counter()
    player.act(state)
    return player._timed.simulations / (time.perf_counter() - started)


def main(name: str, milliseconds: str, games: str) -> None:
    game = gamesenv.load(name)
    sides = [Side(f"pretrained@{pick(milliseconds, 5)}ms", game, threads) for threads in (2, 1)]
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
