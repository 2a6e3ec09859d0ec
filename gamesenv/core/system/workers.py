"""Runs compiled code on several threads, so that Ctrl-C and a deadline can stop it.

Python cannot interrupt compiled code. Kernels therefore run in threads and poll a one-element `stop` array, while the
main thread waits where signals reach it.

A signal handler can raise an exception between almost any two lines of the main thread. That can leave the locks of
`concurrent.futures`, `threading.Event` and `Thread.start` held for ever, and it can skip the exit of a context manager
that is written in Python. So the calling thread uses only plain locks, `SimpleQueue` and `try`/`finally` here.
"""

import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.errors import checked_int
from gamesenv.core.system import thread_pool
from gamesenv.core.system.clock import alarm, clock
from gamesenv.core.system.deadlines import check_time_limit

T = TypeVar("T")
R = TypeVar("R")
Stop = NDArray[np.int64]
"""A stop flag: an array of one number, which is set to 1 to ask a job to end."""

_POLL_SECONDS = 0.1
_PIECES_PER_CORE = 4


def cores() -> int:
    """Return the number of threads to use: `GAMESENV_THREADS`, or else the CPUs that this process may use.

    Both the affinity mask and a container's CPU quota limit that number.
    """
    if setting := os.environ.get("GAMESENV_THREADS"):
        return checked_int("GAMESENV_THREADS", int(setting) if setting.isdecimal() else setting, 1, 1024)
    return _usable_cpus(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None)


@cache
def _usable_cpus(affinity: int | None) -> int:
    """Reading the quota takes as long as a small step, so it is read again only when the affinity has changed."""
    import joblib  # The import takes 60 ms, and a single environment never needs it.

    return int(joblib.cpu_count())


def _use_one_torch_thread() -> None:
    """A forked process inherits torch's thread pool without its threads, and would wait for them for ever."""
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_use_one_torch_thread)


def new_stop() -> Stop:
    return np.zeros(1, np.int64)


class _Jobs(Generic[R]):
    """Jobs that several threads work through. The caller must set `stop` and call `join` in a `finally` block.

    The caller is woken only by the last job, or by one that fails. Each waking costs a hand-over of the GIL.
    """

    def __init__(self, jobs: Sequence[Callable[[Stop], R]], threads: int) -> None:
        self.stop = new_stop()
        self._count = len(jobs)
        self._waiting = deque(enumerate(jobs))
        self._results: dict[int, R] = {}
        self._endings: SimpleQueue[BaseException | None] = SimpleQueue()
        self._busy = [threading.Lock() for _ in range(min(threads, len(jobs)))]
        """One lock for each thread, which holds it while it works."""

    def start(self) -> None:
        thread_pool.submit([partial(self._work, busy) for busy in self._busy], on_error=self._endings.put)

    def _work(self, busy: threading.Lock, become_idle: Callable[[], None]) -> None:
        with busy:
            while not self.stop[0]:
                try:
                    number, job = self._waiting.popleft()
                except IndexError:
                    break
                try:
                    self._results[number] = job(self.stop)
                except BaseException as error:
                    self._endings.put(error)
            become_idle()  # This comes before `join` returns, so that the caller's next jobs find the thread.
        if len(self._results) == self._count:
            self._endings.put(None)

    def wait(self, seconds: float) -> bool:
        """Wait up to `seconds`, and return whether all jobs have finished. A job's exception is raised here."""
        check_time_limit()
        ending = None
        if len(self._results) < self._count:
            with suppress(Empty):
                ending = self._endings.get(timeout=seconds)
        if ending is not None:
            raise ending
        return len(self._results) == self._count

    def results(self) -> list[R]:
        while not self.wait(_POLL_SECONDS):  # On Windows, Ctrl-C is noticed only between waits.
            pass
        return [self._results[number] for number in range(self._count)]

    def join(self) -> None:
        """Wait for the jobs that are running. Once `stop` is set, no other job starts."""
        for busy in self._busy:
            with busy:
                pass


def run(
    jobs: Sequence[Callable[[Stop], object]],
    deadline: float = math.inf,
    cancel: Stop | None = None,
    on_wait: Callable[[], object] | None = None,
) -> bool:
    """Call each job with a stop flag, on all cores, and return whether they all finished.

    Args:
        jobs: The functions to call.
        deadline: The jobs are stopped when `clock()` passes this time.
        cancel: The jobs are stopped when another thread sets this flag.
        on_wait: This thread calls it ten times a second while it waits.
    """
    running = _Jobs(jobs, cores())
    try:
        running.start()
        while (left := deadline - clock()) > 0 and (cancel is None or not cancel[0]):
            if running.wait(min(left, _POLL_SECONDS)):
                return True
            if on_wait:
                on_wait()
        return not jobs
    finally:
        running.stop[0] = 1
        running.join()


def slices(count: int, size: int) -> list[slice]:
    """Return slices of at most `size` that cover `range(count)`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def pieces(count: int, smallest: float = 1) -> list[slice]:
    """Divide `range(count)` into a few pieces for each core, of about the same size.

    A piece has at least `smallest` items if there are that many. The Python code around each job holds the GIL, so
    pieces that are too small make more cores slower.
    """
    number = min(cores() * _PIECES_PER_CORE, int(count / max(smallest, 1)))
    return slices(count, max(math.ceil(count / max(number, 1)), 1))


def parallel_for(
    count: int, job: Callable[[slice, Stop], object], deadline: float = math.inf, smallest: float = 1
) -> bool:
    """Call `job(part, stop)` for each of the `pieces` of `range(count)`, and return whether they finished in time."""
    return run([partial(job, part) for part in pieces(count, smallest)], deadline)


def map_jobs(
    job: Callable[[T, Stop], R],
    items: Sequence[T],
    meanwhile: Callable[[], object] | None = None,
    threads: int | None = None,
) -> list[R]:
    """Return `job(item, stop)` for each item, computed on other threads.

    Args:
        job: The function to call.
        items: Its first arguments.
        meanwhile: This thread calls it once while the jobs run. With one core, it does so before they start.
        threads: The largest number of jobs to run at once. It is the number of cores by default. More threads than
            cores pay off only for jobs that wait, such as those that use a GPU.
    """
    has_one_core = cores() == 1
    running = _Jobs([partial(job, item) for item in items], threads or cores())
    try:
        if meanwhile and has_one_core:
            meanwhile()
        running.start()
        if meanwhile and not has_one_core:
            meanwhile()
        return running.results()
    finally:
        running.stop[0] = 1
        running.join()


def with_helpers(main: Callable[[], R], helpers: Sequence[Callable[[Stop], object]]) -> R:
    """Return `main()`, computed on this thread. Each helper runs on a thread of its own until `main` has returned."""
    running = _Jobs(helpers, len(helpers))
    try:
        running.start()
        result = main()
    finally:
        running.stop[0] = 1
        running.join()
    running.wait(0)  # This raises a helper's exception.
    return result


@contextmanager
def stop_after(seconds: float) -> Iterator[Stop]:
    """Yield a stop flag that sets itself after `seconds`."""
    stop = new_stop()
    with alarm(seconds, lambda: stop.fill(1)):
        yield stop
