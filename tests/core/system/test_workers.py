"""Worker threads stay alive between calls, and jobs are not split finer than is worth while."""

import threading
import time
import weakref

import numpy as np
import pytest

from gamesenv.core.system import thread_pool, workers


def threads_that_ran(count):
    barrier = threading.Barrier(count, timeout=20)
    return set(
        workers.map_jobs(lambda _, stop: (barrier.wait(), threading.current_thread())[1], range(count), threads=count)
    )


def wait_until(condition):
    deadline = time.perf_counter() + 20
    while not condition():
        assert time.perf_counter() < deadline
        time.sleep(0.005)


def test_calls_use_the_same_threads_until_those_have_been_idle_for_long(monkeypatch):
    first = threads_that_ran(5)
    assert threads_that_ran(5) == first
    monkeypatch.setattr(thread_pool, "IDLE_SECONDS", 0.001)
    last = threads_that_ran(5)
    wait_until(lambda: not any(thread.is_alive() for thread in last))
    for number in range(300):  # Threads now end just as jobs arrive, and no job may be lost.
        assert workers.map_jobs(lambda item, _: item, [number]) == [number]
        time.sleep(number % 20 * 1e-4)


def test_a_job_may_wait_for_jobs_of_its_own():
    inner = workers.map_jobs(lambda row, _: workers.map_jobs(lambda item, _: row * item, range(3)), range(4))
    assert inner == np.outer(range(4), range(3)).tolist()


def test_an_idle_thread_keeps_no_result_alive():
    result = weakref.ref(workers.map_jobs(lambda size, _: np.zeros(size), [3])[0])
    wait_until(lambda: result() is None)


@pytest.mark.parametrize("cores", [1, 3, 16])
def test_pieces_cover_the_work_and_are_worth_a_thread(cores, monkeypatch):
    monkeypatch.setenv("GAMESENV_THREADS", str(cores))
    for count, smallest in np.random.default_rng(0).integers(0, [3000, 200], (200, 2)).tolist():
        pieces = workers.pieces(count, smallest)
        assert [index for piece in pieces for index in range(count)[piece]] == list(range(count))
        assert all(piece.stop - piece.start >= smallest for piece in pieces[:-1])
        assert len(pieces) >= min(cores, count // max(smallest, 1) // 2)
