"""Lets a command keep running when its output is closed, as happens with `| head`."""

import errno
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

_CLOSED = (errno.EPIPE, errno.EIO, errno.EINVAL)
"""The error numbers for a pipe without a reader, for a closed terminal, and for either of those on Windows."""


class _Output:
    """A text stream that discards what is written once the underlying stream has been closed."""

    is_unread = False

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def _attempt(self, call: Callable[..., object], *arguments: str) -> None:
        try:
            call(*arguments)
        except OSError as error:
            if error.errno not in _CLOSED:
                raise
            self.is_unread = True
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def surviving_closed_outputs() -> Iterator[None]:
    """Replace standard output and standard error with streams that do not fail when their reader has gone."""
    # A stream is None if it was closed before the program began.
    out, err = (_Output(stream or open(os.devnull, "w")) for stream in (sys.stdout, sys.stderr))  # noqa: PTH123, SIM115
    with redirect_stdout(out), redirect_stderr(err):
        try:
            yield
        finally:
            out.flush()


def nobody_reads() -> bool:
    """Return whether standard output has turned out to be closed. A command that only prints may then stop."""
    return bool(getattr(sys.stdout, "is_unread", False))
