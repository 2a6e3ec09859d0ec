"""Exact scores of Othello problems with 20 empty squares or more: on one thread, on two, and by an outside engine.

python benchmarks/endgames.py FILE [ENGINE]    ENGINE is a spec, at a depth that makes its search exact

Each problem is solved from an empty table, several times and by each solver in turn. The medians are added up.
"""

import os
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median

import gamesenv
from gamesenv.search.exact.solver import Solver

REPEATS = 3
GAME = gamesenv.load("Reversi-8x8")


def by_our_solver(threads: int, state: gamesenv.State, score: int) -> float:
    """It finds every best move, where an engine finds one. Loading the network is not part of solving."""
    os.environ["GAMESENV_THREADS"] = str(threads)
    solver = Solver(GAME)
    solver._prepared_alphabeta(GAME.stack([state]))
    started = time.perf_counter()
    assert solver.solve(state).score == score
    return time.perf_counter() - started


def by_an_engine(spec: str, state: gamesenv.State, score: int) -> float:
    engine = gamesenv.player(spec, GAME)
    engine.act(GAME.position("XO-" + "X" * 61 + "X"))  # Starts it, off the clock.
    started = time.perf_counter()
    engine.act(state)
    seconds = time.perf_counter() - started
    engine.close()
    return seconds


def main(path: str, engine: str | None = None) -> None:
    lines = [line for line in Path(path).read_text().splitlines() if line[:64].count("-") >= 20]
    problems = [(GAME.position(line), int(line.split(";")[1].split(":")[1])) for line in lines]
    solvers = {"One thread": partial(by_our_solver, 1), "Two threads": partial(by_our_solver, 2)}
    if engine:
        solvers["The engine"] = partial(by_an_engine, engine)
    by_our_solver(1, *problems[0])  # Loads the compiled code.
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
