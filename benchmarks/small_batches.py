"""Reversi-8x8 at the sizes that most users run, beside EnvPool's Othello."""

import os

import peers
from environments import vector_steps
from timing import rates

SIZES = (16, 1024)


def main() -> None:
    """Both play every seat. EnvPool may use every core, and its best number of threads counts."""
    for size in SIZES:
        jobs = {str(threads): peers.envpool_plies(size, threads) for threads in range(1, os.cpu_count() + 1)}
        rate = rates(jobs | {"ours": vector_steps("Reversi-8x8", size, least=100_000, opponent=None)})
        best = max(jobs, key=rate.get)
        print(f"| {size:,} | {rate['ours']:,.0f} | {rate[best]:,.0f} | {best} | {rate['ours'] / rate[best]:.1f} |")


if __name__ == "__main__":
    main()
