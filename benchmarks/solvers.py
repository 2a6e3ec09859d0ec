"""Measure the time and peak memory of the exact solvers. Each case runs on all cores.

python benchmarks/solvers.py ffo FILE                          Othello endgame problems, one a line
python benchmarks/solvers.py quoridor WIDTHxHEIGHT FROM TO     a Quoridor board, with FROM to TO walls for each player
python benchmarks/solvers.py guided GAME MINUTES               Hex (5x5) or ConnectFour (7x5), with a new guide
"""

import multiprocessing
import resource
import runpy
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

from common.tiny import pick

import gamesenv

LIMITS = {"seconds": 300, "gigabytes": 3.7}
MANY_EMPTY_SQUARES = pick(20, 6)
"""Othello problems with at least this many empty squares are timed apart from the others."""
GUIDED = {
    "Hex": ("hex.py", {"size": pick(5, 4)}),
    "ConnectFour": ("connect_four.py", pick({"width": 7, "height": 5}, {"width": 4, "height": 4})),
}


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


def guided(name: str, minutes: float) -> None:
    """Train AlphaZero on an example game, and print the time until the value and until all best moves are proved.

    The times include loading the run, but not compiling.
    """
    from gamesenv_agents import AlphaZero

    script, options = GUIDED[name]
    runpy.run_path(str(Path(__file__).parents[1] / "train" / "scripts" / script))
    game = gamesenv.load(name, **options)
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder, "run")
        AlphaZero(game, seed=0).learn(**pick({"minutes": minutes}, {"iterations": 1})).save(run)
        with suppress(gamesenv.SolverLimitError):  # This compiles the search. Its table is not used again.
            gamesenv.solve(game.new(), guide=run, seconds=pick(2, 0.1))
        times = []
        started = time.perf_counter()
        solution = gamesenv.solve(game.new(), guide=run, on_value=lambda _: times.append(time.perf_counter() - started))
        seconds = time.perf_counter() - started
    moves = " ".join(solution.best_moves)
    print(f"{game}: value {solution.value:+g} in {times[0]:.1f} s, all best moves in {seconds:.1f} s: {moves}")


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
    elif sys.argv[1:2] == ["guided"] and len(sys.argv) == 4 and sys.argv[2] in GUIDED:
        guided(sys.argv[2], float(sys.argv[3]))
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main()
