"""Time batches of Reversi-8x8 at the sizes that most users run, beside EnvPool's Othello.

python benchmarks/small_batches.py

The caller plays every seat. EnvPool is tried with every number of threads, and the fastest counts. A row shows the
batch size, our plies a second, EnvPool's plies a second, its threads, and the ratio of the two rates.
"""

import os

from common import peers
from common.timing import rates
from common.tiny import pick
from environments import vector_steps

SIZES = pick((16, 1024), (4, 16))


def main() -> None:
    thread_counts = range(1, pick(os.cpu_count(), 1) + 1) if peers.wanted("envpool") else []
    for size in SIZES:
        jobs = {str(threads): peers.envpool_plies(size, threads) for threads in thread_counts}
        rate = rates(jobs | {"ours": vector_steps("Reversi-8x8", size, least=pick(100_000, 400), opponent=None)})
        best = max(jobs, key=rate.get, default=None)
        comparison = f"{rate[best]:,.0f} | {best} | {rate['ours'] / rate[best]:.1f}" if best else "- | - | -"
        print(f"| {size:,} | {rate['ours']:,.0f} | {comparison} |")


if __name__ == "__main__":
    main()
