"""Time the browser app's review of recorded Othello games, and check the mistakes that it marks against the solver.

python benchmarks/review.py FILE [GAMES]    It reviews the first GAMES games of FILE, 100 by default.
"""

import sys
import time
from itertools import islice

from common.tiny import pick

import gamesenv
from gamesenv.play.web import reviewing
from gamesenv.play.web.player_catalog import adviser
from gamesenv.players import review
from gamesenv.search.exact.solver import Solver

LAST_MOVES = pick(18, 4)
PATIENCE = 60
"""The time limit for each position, in seconds, of the solver that checks the marks."""


def main(path: str, games: str = "100") -> None:
    reviewing.SOLVER_SECONDS = pick(reviewing.SOLVER_SECONDS, 0.3)
    reviewing.AGENT_SECONDS = pick(reviewing.AGENT_SECONDS, 0.2)
    game = gamesenv.load("Reversi-8x8")
    name, agent = adviser(game)
    agent.warm_up()
    solver = Solver(game, PATIENCE)
    first_marks, totals, reaches = [], [], []
    wrong = unchecked = 0
    for entry in islice(gamesenv.read_records(path, game), pick(int(games), 1)):
        # The check comes first, because it also compiles the solver.
        exact = review.by_solver(entry.states, solver, LAST_MOVES)
        started = time.perf_counter()
        running = reviewing.RunningReview(entry.states, agent, name, [])
        first_mark = None
        while not (result := running.advance())["done"]:
            if result["mistakes"] and first_mark is None:
                first_mark = time.perf_counter() - started
        totals.append(time.perf_counter() - started)
        first_marks.append(first_mark or totals[-1])
        reaches.append(result["solved"])

        checked = review.last_moves(entry.states, exact.judged) if exact.judged else []
        marks = {mark["ply"]: mark["better"] for mark in result["mistakes"] if mark["ply"] - 1 in checked}
        wrong += marks != {mistake.ply: mistake.better for mistake in exact.mistakes}
        unchecked += exact.out_of_reach
        print(f"line {entry.line}: {first_marks[-1]:.2f} s, {totals[-1]:.1f} s, {reaches[-1]} moves", flush=True)
    print(f"{wrong} of {len(totals)} games differ from the solver in their last {LAST_MOVES} moves.")
    print(f"{unchecked} of those moves could not be checked. The review's solver judged at least {min(reaches)}.")
    print(f"The first mark took up to {max(first_marks):.1f} s, and a whole review up to {max(totals):.1f} s.")


if __name__ == "__main__":
    main(*sys.argv[1:])
