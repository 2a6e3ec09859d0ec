"""What the benchmarks share: one core, a warm-up, and the median of interleaved repeats."""

import os
import statistics
import time
from collections.abc import Callable

REPEATS = 5


def use_one_core() -> None:
    os.environ["GAMESENV_THREADS"] = "1"
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def rates(jobs: dict[str, Callable[[], int]]) -> dict[str, float]:
    """Each job returns how much work it did. They take turns, so a noisy moment is shared among them."""
    samples: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(1 + REPEATS):
        for name, job in jobs.items():
            started = time.perf_counter()
            work = job()
            samples[name].append(work / (time.perf_counter() - started))
    return {name: statistics.median(values[1:]) for name, values in samples.items()}
