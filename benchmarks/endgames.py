"""Time solving Othello problems with 20 or more empty squares, on one thread, on two, and by an engine.

python benchmarks/endgames.py FILE [ENGINE]

FILE has one problem a line, in FForum's format: "BOARD MOVER; BEST_MOVE:SCORE; ...". ENGINE is a player spec, with a
depth that makes its search exact. An engine proves the score and one best move, and so do our first two rows. The
solvers take turns, and ours starts from an empty transposition table each time. The median times of the problems are
added up.
"""

import os
import re
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median

from common.tiny import pick

import gamesenv
from gamesenv.search.exact.solver import Solver

REPEATS = pick(3, 1)
FEWEST_EMPTY_SQUARES = pick(20, 6)
GAME = gamesenv.load("Reversi-8x8")


def by_our_solver(threads: int, state: gamesenv.State, best: dict[str, int], *, all_moves: bool = False) -> float:
    """Return the seconds that our solver takes, and check its answer against the scores of the `best` moves.

    Loading the network that orders the moves is not timed.
    """
    os.environ["GAMESENV_THREADS"] = str(threads)
    solver = Solver(GAME)
    solver.warm_up(state)
    started = time.perf_counter()
    solution = solver.solve(state, all_moves=all_moves)
    seconds = time.perf_counter() - started
    assert solution.score == max(best.values())
    assert all_moves or best.get(solution.best_moves[0]) == solution.score
    return seconds


def by_an_engine(spec: str, state: gamesenv.State, best: dict[str, int]) -> float:
    """Return the seconds that a newly started engine takes to move. Its move and score are not checked."""
    engine = gamesenv.player(spec, GAME)
    engine.act(GAME.position("XO-" + "X" * 61 + "X"))  # This starts the engine before the timing.
    started = time.perf_counter()
    engine.act(state)
    seconds = time.perf_counter() - started
    engine.close()
    return seconds


def scores_of(line: str) -> dict[str, int]:
    """Return the score of each move that a problem lists."""
    return {move.lower(): int(score) for move, score in re.findall(r"(\w+):([-+]?\d+)", line)}


def main(path: str, engine: str | None = None) -> None:
    lines = [line for line in Path(path).read_text().splitlines() if line[:64].count("-") >= FEWEST_EMPTY_SQUARES]
    problems = [(GAME.position(line), scores_of(line)) for line in pick(lines, lines[:2])]
    solvers = {"One thread": partial(by_our_solver, 1), "Two threads": partial(by_our_solver, 2)}
    solvers["All best moves, one thread"] = partial(by_our_solver, 1, all_moves=True)
    if engine:
        solvers["The engine"] = partial(by_an_engine, engine)
    by_our_solver(1, *problems[0])  # This loads the compiled code.
    times = {name: [] for name in solvers}
    for problem in problems:
        rounds = [[solve(*problem) for solve in solvers.values()] for _ in range(REPEATS)]
        for name, seconds in zip(solvers, zip(*rounds, strict=True), strict=True):
            times[name].append(median(seconds))
    for name, seconds in times.items():
        print(f"{name}: {' + '.join(f'{each:.2f}' for each in seconds)} = {sum(seconds):.2f} s")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
