"""Measure how the time and memory of batched Reversi-8x8 grow with the batch, and its memory over a long run.

python benchmarks/scaling.py    It needs Linux.
"""

import os
import tracemalloc
from pathlib import Path

import gymnasium as gym
from common.timing import rates, use_one_core
from common.tiny import pick
from environments import STEPS, vector_steps

GAME = "Reversi-8x8"
SIZES = pick([1, 16, 256, 1024, 4096, 16_384, 65_536], [1, 16, 64])
LONG_RUN = pick(100_000_000, 1000)
READINGS = 5


def allocated_bytes(size: int) -> int:
    """Return the peak bytes allocated while a batch of `size` games is made, reset and stepped five times."""
    tracemalloc.start()
    envs = gym.make_vec(f"{GAME}-v0", size)
    held = envs.reset()
    for _ in range(5):
        held = envs.step(envs.random_actions())  # noqa: F841 (a caller holds the last result)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def main() -> None:
    # Each job plays a whole game's worth of steps, so that all stages of the game count alike.
    jobs = {size: vector_steps(GAME, size, least=max(31 * size, min(2000 * size, STEPS))) for size in SIZES}
    with_threads = rates({str(size): jobs[size] for size in SIZES[-2:]})
    use_one_core()
    rate = rates({str(size): job for size, job in jobs.items()})
    print("| Environments | Steps a second | ns a step | On all cores | Bytes each |")
    for size in SIZES:
        alone, shared = rate[str(size)], f"{with_threads[str(size)]:,.0f}" if str(size) in with_threads else ""
        print(f"| {size:,} | {alone:,.0f} | {1e9 / alone:,.0f} | {shared} | {allocated_bytes(size) / size:,.0f} |")
    part, readings = vector_steps(GAME, least=LONG_RUN // READINGS), []
    for _ in range(READINGS):
        part()
        readings.append(f"{resident_megabytes():.1f}")
    print(f"Resident MB after each fifth of {LONG_RUN:,} steps: {', '.join(readings)}")


if __name__ == "__main__":
    main()
