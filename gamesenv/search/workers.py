"""Running compiled code on every core, in a way that Ctrl-C and a deadline can stop.

Python cannot interrupt compiled code. So kernels run in threads and poll a one-element `stop`
array, while the main thread waits where signals reach it.
"""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial

import numpy as np

from gamesenv.core.errors import checked_int
from gamesenv.core.rows import Ints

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
    timer = threading.Timer(seconds, stop.fill, [1])
    timer.daemon = True
    timer.start()
    try:
        yield stop
    finally:
        timer.cancel()


def run(jobs: Sequence[Callable[[Ints], object]], deadline: float = float("inf")) -> bool:
    """Call each job with the stop flag. False if `time.monotonic()` passed the deadline first."""
    stop = new_stop()
    pool = ThreadPoolExecutor(max(1, min(cores(), len(jobs))))
    try:
        pending = {pool.submit(job, stop) for job in jobs}
        while pending and time.monotonic() < deadline:
            finished, pending = wait(pending, _POLL_SECONDS, FIRST_EXCEPTION)
            for future in finished:
                future.result()
        return not pending
    finally:
        stop[0] = 1
        pool.shutdown(cancel_futures=True)


def parallel_for(count: int, job: Callable[[slice, Ints], object], deadline: float = float("inf")) -> bool:
    """`run`, with `range(count)` cut into slices for the job."""
    size = max(1, math.ceil(count / (cores() * _PIECES_PER_CORE)))
    return run([partial(job, slice(start, min(start + size, count))) for start in range(0, count, size)], deadline)
