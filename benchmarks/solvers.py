"""Measure the time and peak memory of the exact solvers. Each case runs in a process of its own, on all cores.

python benchmarks/solvers.py ffo FILE                          Othello endgame problems, one a line
python benchmarks/solvers.py quoridor WIDTHxHEIGHT FROM TO     a Quoridor board, with FROM to TO walls for each player
"""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from common.tiny import pick

import gamesenv

LIMITS = {"seconds": 300, "gigabytes": 3.7}
MANY_EMPTY_SQUARES = pick(20, 6)
"""Othello problems with at least this many empty squares are timed apart from the others."""


def timed(states: list[gamesenv.State], warm_up: gamesenv.State) -> str:
    """Solve the states, and return their results, the time and the peak memory as text, or the limit that was hit.

    A result is the mover's score, or else "value/plies". `warm_up` is solved first, untimed, to load the compiled code.
    """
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
    """Run `timed` in a new process, so that the peak memory is that of this case alone, and print its result."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        print(f"{label}: {pool.submit(timed, states, warm_up).result()}", flush=True)


def main() -> None:
    if sys.argv[1:2] == ["ffo"]:
        game = gamesenv.load("Reversi-8x8")
        states = [game.position(line) for line in Path(sys.argv[2]).read_text().splitlines() if line.strip()]
        states = pick(states, states[:3])
        warm_up = game.position("XO" + "-" * 62 + "X")
        short = [state for state in states if state.text().count("-") < MANY_EMPTY_SQUARES]
        if short:
            report(f"Under {MANY_EMPTY_SQUARES} empty squares", short, warm_up)
        if len(short) < len(states):
            long = [state for state in states if state not in short]
            report(f"{MANY_EMPTY_SQUARES} or more empty squares", long, warm_up)
    elif sys.argv[1:2] == ["quoridor"]:
        width, height = map(int, pick(sys.argv[2], "3x3").split("x"))
        for walls in pick(range(int(sys.argv[3]), int(sys.argv[4]) + 1), [1]):
            game = gamesenv.load("Quoridor-5x5", width=width, height=height, walls=walls)
            report(f"{width}x{height}, {walls} walls", [game.new()], gamesenv.load("Quoridor-3x3").new())
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main()
