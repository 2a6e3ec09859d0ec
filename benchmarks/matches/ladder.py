"""Plot how strength grows with search: the pretrained agent plays itself with a quarter of the simulations.

python -m benchmarks.matches.ladder [PICTURE]    The plot goes to PICTURE, by default ladder.png.
"""

import math
import sys
from itertools import accumulate, pairwise
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.common import scores
from benchmarks.common.tiny import output, pick

SIMULATIONS = pick([400, 1600, 6400, 25600], [1, 4])
GAMES = {"Reversi-8x8": pick(200, 2), "Quoridor-9x9": pick(100, 2)}


def elo_gain(name: str, fewer: int, more: int) -> float:
    """Play and print a match, and return the Elo lead of `more` simulations a move over `fewer`."""
    wins, draws, losses = scores.match(f"pretrained@{more}", f"pretrained@{fewer}", name, GAMES[name])
    print(f"{name}, @{more} against @{fewer}: {scores.summary(wins, draws, losses)}", flush=True)
    score = scores.score(wins, draws + 1, losses)  # One more draw keeps a clean sweep finite.
    return 400 * math.log10(score / (1 - score))


def main(picture: str) -> None:
    figure = Figure((6.5, 3.8), dpi=110, layout="constrained")
    axes = figure.subplots()
    for name in GAMES:
        gains = [elo_gain(name, fewer, more) for fewer, more in pairwise(SIMULATIONS)]
        axes.plot(SIMULATIONS, list(accumulate(gains, initial=0)), marker="o", label=name)
    axes.set_xscale("log")
    axes.set_xticks(SIMULATIONS, [f"{count:,}" for count in SIMULATIONS])
    axes.minorticks_off()
    axes.set(xlabel="Simulations a move", ylabel=f"Elo above {SIMULATIONS[0]} simulations")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(output(Path(picture)))


if __name__ == "__main__":
    main("".join(sys.argv[1:2]) or "ladder.png")
