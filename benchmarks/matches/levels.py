"""Rate the levels of difficulty, play each against the one two below it, and time level 8's slowest move.

python -m benchmarks.matches.levels [GAME...]
"""

import sys
import time

import gamesenv
from benchmarks.common import scores
from benchmarks.common.tiny import pick

GAMES = pick(100, 4)
GAMES_OF_LEVEL_8 = pick(10, 2)
"""Level 8 plays fewer games, because it thinks for half a second a move."""


def longest_thought(game: gamesenv.Game) -> float:
    """Return the seconds that level 8 takes for the slowest of a game's first moves."""
    player = gamesenv.player("level:8", game)
    player.warm_up()
    state = game.new(0)
    longest = 0.0
    while not state.done and len(state.history) < pick(6, 1):
        started = time.perf_counter()
        state = state.play(player.act(state))
        longest = max(longest, time.perf_counter() - started)
    return longest


def main(names: list[str]) -> None:
    for game in map(gamesenv.load, names):
        print(game)
        result = gamesenv.tournament(["greedy", *(f"level:{level}" for level in range(1, 8))], game, games=GAMES // 2)
        ratings = {standing.player: standing.elo for standing in result.standings}
        print("  Elo above greedy:", {name: round(ratings[name] - ratings["greedy"]) for name in sorted(ratings)})
        print("  1 against greedy:", scores.summary(*scores.match("level:1", "greedy", game, GAMES)))
        for level in range(3, 9):
            games = GAMES_OF_LEVEL_8 if level == 8 else GAMES
            record = scores.match(f"level:{level}", f"level:{level - 2}", game, games)
            print(f"  {level} against {level - 2}:", scores.summary(*record), flush=True)
        print(f"  Level 8 thinks for up to {longest_thought(game):.2f} s")


if __name__ == "__main__":
    main(sys.argv[1:] or pick(["Reversi-8x8", "Quoridor-9x9", "Tricolore-6x6"], ["Stones-21"]))
