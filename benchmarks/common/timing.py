"""Timing for the benchmarks: pinning to one core, a warm-up, and the median of interleaved repeats."""

import os
import statistics
import time
from collections.abc import Callable

from .tiny import pick

REPEATS = pick(5, 1)


def use_one_core() -> None:
    """Limit gamesenv to one thread, and pin this process to one core where the system allows it."""
    os.environ["GAMESENV_THREADS"] = "1"
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def rates(jobs: dict[str, Callable[[], int]]) -> dict[str, float]:
    """Return each job's median rate, in units of work a second, after one run as a warm-up.

    The jobs take turns, so that a burst of load on the machine slows all of them alike.

    Args:
        jobs: Named functions, each of which does some work and returns how many units it did.
    """
    samples: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(1 + REPEATS):
        for name, job in jobs.items():
            started = time.perf_counter()
            work = job()
            samples[name].append(work / (time.perf_counter() - started))
    return {name: statistics.median(values[1:]) for name, values in samples.items()}
