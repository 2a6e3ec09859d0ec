"""Running compiled code on every core, in a way that Ctrl-C and a deadline can stop.

Python cannot interrupt compiled code. So kernels run in threads and poll a one-element `stop`
array, while the main thread waits where signals reach it.
"""

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache, partial
from typing import TypeVar

import numpy as np

from gamesenv.core.compiling.clock import clock
from gamesenv.core.errors import checked_int
from gamesenv.core.rows import Ints

T = TypeVar("T")
R = TypeVar("R")

_POLL_SECONDS = 0.1
_PIECES_PER_CORE = 4


def cores() -> int:
    """The number of threads to use: `GAMESENV_THREADS`, or every core that this process may run on."""
    if setting := os.environ.get("GAMESENV_THREADS"):
        return checked_int("GAMESENV_THREADS", int(setting) if setting.isdecimal() else setting, 1, 1024)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def new_stop() -> Ints:
    return np.zeros(1, np.int64)


@contextmanager
def stop_after(seconds: float) -> Iterator[Ints]:
    """A stop flag that sets itself."""
    stop = new_stop()
    deadline = clock() + seconds
    finished = threading.Event()

    def watch() -> None:
        while (left := deadline - clock()) > 0:
            if finished.wait(left):
                return
        stop[0] = 1

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield stop
    finally:
        finished.set()


def run(
    jobs: Sequence[Callable[[Ints], object]],
    deadline: float = float("inf"),
    cancel: Ints | None = None,
    meanwhile: Callable[[], object] | None = None,
) -> bool:
    """Call each job with a stop flag. False if `clock()` passed the deadline first, or `cancel` was set.

    `meanwhile` is called on this thread, each time that it has waited for a while.
    """
    stop = new_stop()
    pool = ThreadPoolExecutor(max(1, min(cores(), len(jobs))))
    try:
        pending = {pool.submit(job, stop) for job in jobs}
        while pending and (left := deadline - clock()) > 0 and (cancel is None or not cancel[0]):
            finished, pending = wait(pending, min(left, _POLL_SECONDS), FIRST_EXCEPTION)
            for future in finished:
                future.result()
            if meanwhile and not finished:
                meanwhile()
        return not pending
    finally:
        stop[0] = 1
        pool.shutdown(cancel_futures=True)


def parallel_for(count: int, job: Callable[[slice, Ints], object], deadline: float = float("inf")) -> bool:
    """`run`, with `range(count)` cut into slices for the job."""
    size = max(1, math.ceil(count / (cores() * _PIECES_PER_CORE)))
    return run([partial(job, slice(start, min(start + size, count))) for start in range(0, count, size)], deadline)


def map_jobs(job: Callable[[T, Ints], R], items: Sequence[T]) -> list[R]:
    """`job(item, stop)` for each item, on all cores."""
    with in_background(job, items) as results:
        return results()


@contextmanager
def in_background(job: Callable[[T, Ints], R], items: Sequence[T]) -> Iterator[Callable[[], list[R]]]:
    """Start `job(item, stop)` for each item, and yield a function that waits for the results.

    With one core, the jobs start only when that function is called. Leaving the block stops them.
    """
    stop = new_stop()
    pool = ThreadPoolExecutor(max(1, min(cores(), len(items))))
    start = cache(lambda: [pool.submit(job, item, stop) for item in items])

    def results() -> list[R]:
        pending = set(start())
        while pending:
            finished, pending = wait(pending, _POLL_SECONDS, FIRST_EXCEPTION)
            for future in finished:
                future.result()
        return [future.result() for future in start()]

    try:
        if cores() > 1:
            start()
        yield results
    finally:
        stop[0] = 1
        pool.shutdown(cancel_futures=True)
