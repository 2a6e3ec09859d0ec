"""The worker threads, which stay alive between calls. `workers.py` is the interface to them.

The pool has no fixed size. A task gets an idle thread if there is one, and otherwise a new one, so a task may wait for
other tasks without a deadlock. `ThreadPoolExecutor` cannot do this job, because Ctrl-C can leave its locks held.
"""

import _thread
import atexit
import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

Task = Callable[[Callable[[], None]], None]
"""A function that raises nothing. When its work is done, it must call its argument, which frees the thread."""

WORKER_NAME = "gamesenv"
"""The name of each thread while it runs a task."""
IDLE_SECONDS = 10.0
"""The time after which a thread without work ends."""


class _Worker:
    """A thread that runs the tasks in its inbox."""

    def __init__(self) -> None:
        self.inbox: SimpleQueue[Task] = SimpleQueue()
        self.working = threading.Lock()

    def _become_idle(self) -> None:
        threading.current_thread().name = f"{WORKER_NAME}-idle"
        _idle.append(self)

    def _run_next_task(self) -> None:
        task = self.inbox.get(timeout=IDLE_SECONDS)
        with self.working:
            threading.current_thread().name = WORKER_NAME
            task(self._become_idle)

    def serve(self) -> None:
        if torch := sys.modules.get("torch"):
            # A thread inherits this mode of the processor from its parent. A result must not depend on the thread.
            with suppress(AttributeError):  # Torch may still be being imported, and has then not set the mode.
                torch.set_flush_denormal(False)
        _alive.add(self)
        while True:
            try:
                self._run_next_task()
            except Empty:
                with suppress(ValueError):  # If it is not in the list, `submit` has just taken it.
                    _idle.remove(self)
                    _alive.remove(self)
                    return


_idle: list[_Worker] = []
_alive: set[_Worker] = set()


def _start_threads(tasks: Sequence[Task], on_error: Callable[[BaseException], object]) -> None:
    try:
        for task in tasks:
            worker = _Worker()
            worker.inbox.put(task)
            threading.Thread(target=worker.serve, name=WORKER_NAME, daemon=True).start()
    except RuntimeError as error:  # The system allows no more threads.
        on_error(error)


def submit(tasks: Sequence[Task], on_error: Callable[[BaseException], object]) -> None:
    """Run each task on a thread of its own. If a thread cannot be started, `on_error` gets the exception."""
    for number, task in enumerate(tasks):
        try:
            _idle.pop().inbox.put(task)
        except IndexError:
            # New threads are started from a temporary one, which no signal reaches and for which no one need wait.
            _thread.start_new_thread(_start_threads, (tasks[number:], on_error))
            return


@atexit.register
def _wait_for_tasks() -> None:
    """Compiled code would crash if Python freed its arrays while it was still running."""
    for worker in _alive.copy():
        with worker.working:
            pass


def _forget_threads() -> None:
    """A forked process has none of its parent's threads."""
    _idle.clear()
    _alive.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_threads)
