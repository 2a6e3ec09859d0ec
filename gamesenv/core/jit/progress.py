"""Says what is being compiled: on one line of a terminal or a notebook, and to whoever asks. A pipe gets nothing."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

_SUBJECTS = {
    "gamesenv.envs": "the environment",
    "gamesenv.networks": "the network",
    "gamesenv.search": "the search",
    "gamesenv.records": "the reader of records",
    "gamesenv_agents": "the training",
    "gamesenv.": "the rules",
    "": "your kernels",
}
"""By the start of the name of a kernel's module. The first that fits counts."""
_LINKING_SHARE = 0.3
"""Of the time, about this much comes after the last part."""


class Work(NamedTuple):
    subject: str
    parts: int
    parts_done: int = 0

    @property
    def share(self) -> float:
        return (1 - _LINKING_SHARE) * min(self.parts_done / max(self.parts, 1), 1)

    def __str__(self) -> str:
        return f"Compiling {self.subject} for this machine, once only: {self.share:.0%}"


def _show_on_a_line(work: Work | None) -> None:
    """The cursor stays at the line's start, so that whatever is printed next replaces it."""
    stream = sys.stderr
    in_notebook = type(stream).__module__.startswith("ipykernel")
    if in_notebook or (stream is not None and stream.isatty()):
        when_done = "Compiled for this machine." if in_notebook else ""  # A notebook would keep an empty box.
        print(f"\r{work or when_done!s:<72}\r", end="", file=stream, flush=True)


_work: Work | None = None
"""There is one at a time, under Numba's lock."""
_displays: list[Callable[[Work | None], None]] = [_show_on_a_line]


def current() -> Work | None:
    return _work


def _set(work: Work | None) -> None:
    global _work
    _work = work
    _displays[-1](work)


@contextmanager
def shown_by(display: Callable[[Work | None], None]) -> Iterator[None]:
    """For a program that draws on the terminal itself. `display` is told of each change, and None at the end."""
    _displays.append(display)
    try:
        yield
    finally:
        _displays.remove(display)


@contextmanager
def showing(module: str, parts: int) -> Iterator[None]:
    """While a kernel of this module is compiled."""
    _set(Work(next(subject for start, subject in _SUBJECTS.items() if str(module).startswith(start)), parts))
    try:
        yield
    finally:
        _set(None)


def count_a_part() -> None:
    if _work:
        _set(_work._replace(parts_done=_work.parts_done + 1))
