"""Shows what is being compiled, on one line of a terminal or a notebook. Nothing is written to a pipe."""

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
"""What users are told is being compiled, by the start of the kernel's module name. The first match counts."""
_LINKING_SHARE = 0.3
"""The share of a compilation's time that is spent on linking, after its last kernel has been typed."""


class Work(NamedTuple):
    """A compilation in progress. `parts` is the number of kernels that it needs, or None if that is not known."""

    subject: str
    parts: int | None
    parts_done: int = 0

    @property
    def share(self) -> float:
        return (1 - _LINKING_SHARE) * min(self.parts_done / max(self.parts or 0, 1), 1)

    def __str__(self) -> str:
        if self.parts is None:
            return f"Compiling {self.subject}"
        return f"Compiling {self.subject} for this machine, once only: {self.share:.0%}"


def _show_on_a_line(work: Work | None) -> None:
    """Print the progress, and leave the cursor at the line's start so that the next output replaces it."""
    stream = sys.stderr
    in_notebook = type(stream).__module__.startswith("ipykernel")
    if in_notebook or (stream is not None and stream.isatty()):
        when_done = "Compiled for this machine." if in_notebook else ""  # A notebook would keep an empty box.
        print(f"\r{work or when_done!s:<72}\r", end="", file=stream, flush=True)


_work: Work | None = None
"""The compilation in progress. Numba's lock allows only one at a time."""
_displays: list[Callable[[Work | None], None]] = [_show_on_a_line]


def current() -> Work | None:
    return _work


def _set(work: Work | None) -> None:
    global _work
    _work = work
    _displays[-1](work)


@contextmanager
def shown_by(display: Callable[[Work | None], None]) -> Iterator[None]:
    """Send the progress to `display` instead of the terminal. It gets each change, and None at the end."""
    _displays.append(display)
    try:
        yield
    finally:
        _displays.remove(display)


def begin(module: str, parts: int | None) -> None:
    """Show that a kernel of this module is being compiled."""
    _set(Work(next(subject for start, subject in _SUBJECTS.items() if str(module).startswith(start)), parts))


def end() -> None:
    _set(None)


def count_a_part() -> None:
    if _work:
        _set(_work._replace(parts_done=_work.parts_done + 1))
