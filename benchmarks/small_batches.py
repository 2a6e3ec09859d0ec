"""Reversi-8x8 at the sizes that most users run, beside EnvPool's Othello and, if given, another checkout of gamesenv.

python benchmarks/small_batches.py [CHECKOUT]
"""

import os
import subprocess
import sys
from pathlib import Path

import peers
from environments import vector_steps
from timing import rates

HERE = Path(__file__).parent
SIZES = (16, 1024)
OWN_RATES = """
from environments import single_steps, vector_steps
from timing import rates, use_one_core
use_one_core()
print(*rates({"1": single_steps("Reversi-8x8"), "16": vector_steps("Reversi-8x8", 16, least=40_000)}).values())
"""


def beside(checkout: Path) -> None:
    """The two take turns, each in processes of its own. The best of three counts."""
    samples = {checkout: [], HERE.parent: []}
    for _ in range(3):
        for root, found in samples.items():
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (root, HERE)))}
            output = subprocess.check_output(
                [sys.executable, "-P", "-c", f"import gamesenv{OWN_RATES}"], env=environment
            )
            found.append(list(map(float, output.split())))
    theirs, ours = ([max(column) for column in zip(*found, strict=True)] for found in samples.values())
    for size, old, new in zip((1, 16), theirs, ours, strict=True):
        print(f"{size} environments: {new:,.0f} steps a second, and {old:,.0f} in {checkout}: {new / old:.2f} times")


def beside_envpool() -> None:
    """Both play every seat. EnvPool may use every core, and its best number of threads counts."""
    for size in SIZES:
        jobs = {str(threads): peers.envpool_plies(size, threads) for threads in range(1, os.cpu_count() + 1)}
        rate = rates(jobs | {"ours": vector_steps("Reversi-8x8", size, least=100_000, opponent=None)})
        best = max(jobs, key=rate.get)
        print(f"| {size:,} | {rate['ours']:,.0f} | {rate[best]:,.0f} | {best} | {rate['ours'] / rate[best]:.1f} |")


if __name__ == "__main__":
    beside(Path(sys.argv[1])) if sys.argv[1:] else beside_envpool()
