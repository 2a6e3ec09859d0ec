"""Play a match on one thread from balanced openings, each from both sides, and time both players' moves.

python -m benchmarks.matches.strength GAME PLAYER OPPONENT GAMES [SEED]

A player is any spec, or `zquoridor:CHECKOUT@MILLISECONDS` for the web engine in a checkout of zquoridor.
"""

import os
import sys
import time
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np

import gamesenv
from benchmarks.common.scores import summary
from benchmarks.common.tiny import pick
from gamesenv.arena import openings
from gamesenv.players.engine_process import EngineProcess
from gamesenv.players.guided import GuidedPlayer


class Zquoridor(gamesenv.Player):
    """A player that asks zquoridor's web engine, which runs under Node. Its argument is CHECKOUT@MILLISECONDS."""

    def __init__(self, argument: str) -> None:
        super().__init__()
        checkout, _, milliseconds = argument.rpartition("@")
        self._engine = EngineProcess(["node", str(Path(__file__).with_name("zquoridor.js")), checkout, milliseconds])

    def act(self, state: gamesenv.State) -> int | None:
        """Return the engine's action, or None at a threefold repetition, where it declares a draw and stops."""
        answer = next(line for line in self._engine.ask(" ".join(state.history)) if line[:1] in ("=", "?"))
        if answer == "? repetition":
            return None
        if answer.startswith("?"):
            raise self._engine.failure(f"answered {answer!r}")
        return state.action(answer.removeprefix("= "))


class Side:
    """One side of a match: a player, and the seconds that it took for each move in which it had a choice."""

    def __init__(self, spec: str, game: gamesenv.Game, threads: int = 1) -> None:
        kind, _, argument = spec.partition(":")
        self.spec = spec if threads == 1 else f"{spec} on {threads} threads"
        self.player = Zquoridor(argument) if kind == "zquoridor" else gamesenv.player(spec, game, seed=0)
        if isinstance(self.player, GuidedPlayer):
            self.player.threads = threads
        self.seconds: list[float] = []
        self.player.warm_up()
        self.player.act(game.new())  # This starts an engine before the timing.

    def times(self) -> str:
        milliseconds = 1000 * np.array(self.seconds)
        return (
            f"{self.spec}: {milliseconds.mean():.2f} ms a move on average, "
            f"99% within {np.quantile(milliseconds, 0.99):.1f} ms, the longest {milliseconds.max():.1f} ms"
        )


def play(state: gamesenv.State, seating: list[Side]) -> tuple[float, ...]:
    """Play a game to its end, and return each seat's return. Unlike the arena, this lets an engine declare a draw."""
    while not state.done:
        side = seating[state.mover]
        started = time.perf_counter()
        action = side.player.act(state)
        if len(state.legal_actions()) > 1:
            side.seconds.append(time.perf_counter() - started)
        if action is None:
            break
        state = state.play(action)
    return state.returns


def match(game: gamesenv.Game, sides: list[Side], games: int, seed: int) -> None:
    """Play the match, and print the first side's result and both sides' times."""
    pairs = pick(games // 2, 1)
    starts = openings.balanced_openings(game, openings.default_plies(game), pairs, np.random.default_rng(seed))
    results = Counter()
    for opening in islice(starts.openings, pairs):
        for seat, seating in enumerate([sides, sides[::-1]]):
            results[np.sign(play(opening.state, seating)[seat])] += 1
    print(f"{game.name}, {sides[0].spec} against {sides[1].spec}: {summary(results[1], results[0], results[-1])}")
    for side in sides:
        print(f"  {side.times()}")


def main(name: str, player: str, opponent: str, games: str, seed: str = "0") -> None:
    os.environ["GAMESENV_THREADS"] = "1"
    game = gamesenv.load(name)
    match(game, [Side(player, game), Side(opponent, game)], int(games), int(seed))


if __name__ == "__main__":
    if len(sys.argv) not in (5, 6):
        sys.exit(__doc__)
    main(*sys.argv[1:])
