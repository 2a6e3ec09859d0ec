"""Time and peak memory of the exact solvers, each case in a process of its own, on all cores.

python benchmarks/solvers.py ffo FILE             endgame problems, one a line
python benchmarks/solvers.py quoridor 5x5 0 3     a board, from and to so many walls each
"""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import gamesenv

LIMITS = {"seconds": 300, "gigabytes": 3.7}


def timed(states: list[gamesenv.State], warm_up: gamesenv.State) -> str:
    """`warm_up` loads the compiled code, which is not part of solving."""
    gamesenv.solve(warm_up)
    started = time.perf_counter()
    try:
        solutions = [gamesenv.solve(state, **LIMITS) for state in states]
    except gamesenv.SolverLimitError as error:
        return str(error)
    seconds, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    found = " ".join(f"{s.value:+.0f}/{s.plies}" if s.score is None else f"{s.score:+}" for s in solutions)
    return f"{found} in {seconds:.1f} s, {peak:.2f} GB"


def report(label: str, states: list[gamesenv.State], warm_up: gamesenv.State) -> None:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        print(f"{label}: {pool.submit(timed, states, warm_up).result()}", flush=True)


def main() -> None:
    if sys.argv[1:2] == ["ffo"]:
        game = gamesenv.load("Reversi-8x8")
        states = [game.position(line) for line in Path(sys.argv[2]).read_text().splitlines() if line.strip()]
        warm_up = game.position("XO" + "-" * 62 + "X")
        short = [state for state in states if state.text().count("-") < 20]
        if short:
            report("Under 20 empty squares", short, warm_up)
        if len(short) < len(states):
            report("20 or more empty squares", [state for state in states if state not in short], warm_up)
    elif sys.argv[1:2] == ["quoridor"]:
        width, height = map(int, sys.argv[2].split("x"))
        for walls in range(int(sys.argv[3]), int(sys.argv[4]) + 1):
            game = gamesenv.load("Quoridor-5x5", width=width, height=height, walls=walls)
            report(f"{width}x{height}, {walls} walls", [game.new()], gamesenv.load("Quoridor-3x3").new())
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main()
