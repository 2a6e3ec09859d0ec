"""Atomic file writes, and file operations that retry while another program on Windows has the file open."""

import logging
import math
import os
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import BinaryIO

_TEMPORARY_NAME = ".*.tmp"
_IN_USE = (5, 32)
"""The error numbers that Windows gives for a file that another program has open."""
_PATIENCE = 1.0
"""The number of seconds for which to retry. A virus scanner or another reader usually closes the file sooner."""
_PAUSE = 0.02
"""The number of seconds between two attempts."""
_log = logging.getLogger("gamesenv")
_put_off: ContextVar[dict[Path, Path] | None] = ContextVar("put_off", default=None)
"""The deferred writes: a map from each file that was in use to the temporary file that will replace it."""


class FileInUseError(PermissionError):
    """The error for a file that Windows cannot replace or delete because another program has it open."""


def _retry_while_in_use(path: Path, change: Callable[[], object], seconds: float) -> None:
    """Call `change`, retrying for up to `seconds` while `path` is in use, and then raise `FileInUseError`."""
    deadline = time.perf_counter() + seconds
    while True:
        try:
            change()
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE:
                raise
            if time.perf_counter() >= deadline:
                raise FileInUseError(
                    error.errno, "Another program has it open, or it is read-only", str(path)
                ) from None
        time.sleep(_PAUSE)


def move(source: Path, target: Path) -> None:
    """Rename a file or a folder. A file replaces any existing file at `target`.

    Raises:
        FileInUseError: Another program kept the file open for more than a second.
    """
    _retry_while_in_use(target, partial(source.replace, target), _PATIENCE)


def remove(path: Path) -> None:
    """Delete a file if it exists.

    Raises:
        FileInUseError: Another program kept the file open for more than a second.
    """
    _retry_while_in_use(path, partial(path.unlink, missing_ok=True), _PATIENCE)


def remove_unless_in_use(path: Path) -> None:
    """Delete a file if it exists, unless another program has it open. Use this for files that are harmless to keep."""
    with suppress(FileInUseError):
        _retry_while_in_use(path, partial(path.unlink, missing_ok=True), 0)


def temporary_path(path: Path) -> Path:
    """Return a unique, hidden path in the folder of `path`, of the form that `remove_temporaries` deletes."""
    return path.with_name(_TEMPORARY_NAME.replace("*", f"{path.name}.{uuid.uuid4().hex}"))


def remove_temporaries(folder: Path) -> None:
    """Delete the temporary files that a killed process left in `folder`."""
    for temporary in folder.glob(_TEMPORARY_NAME.replace("*", "*." + "[0-9a-f]" * 32)):
        if temporary.is_file():
            remove_unless_in_use(temporary)


def write_atomically(path: Path, content: bytes | Callable[[BinaryIO], object]) -> None:
    """Write a file so that, even after a crash or a full disk, it is either unchanged or complete.

    Args:
        path: The file to create or replace.
        content: The bytes to write, or a function that writes them to an open binary file.

    Raises:
        OSError: The file could not be written. The error names `path`, and not the temporary file.
    """
    temporary = temporary_path(path)
    try:
        with temporary.open("wb") as file:
            if isinstance(content, bytes):
                file.write(content)
            else:
                content(file)
            file.flush()
            os.fsync(file.fileno())
        _move_or_put_off(temporary, path)
    except BaseException as error:
        remove_unless_in_use(temporary)
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise


def _move_or_put_off(temporary: Path, path: Path) -> None:
    """Move `temporary` to `path`. Inside `putting_off_files_in_use`, defer the move if `path` is in use."""
    put_off = _put_off.get()
    if put_off is None:
        move(temporary, path)
        return
    outdated = put_off.pop(path, None)
    if outdated:
        remove_unless_in_use(outdated)
    try:
        _retry_while_in_use(path, partial(temporary.replace, path), 0 if outdated else _PATIENCE)
    except FileInUseError:
        put_off[path] = temporary


@contextmanager
def putting_off_files_in_use() -> Iterator[None]:
    """Defer writes to files that another program has open, instead of failing.

    Inside the `with` block, `write_atomically` keeps the latest content of such a file in a temporary file. When the
    block ends normally, it waits until each file is free and replaces it. After an exception, the deferred content is
    discarded.
    """
    put_off: dict[Path, Path] = {}
    token = _put_off.set(put_off)
    try:
        yield
        for path, temporary in put_off.items():
            try:
                move(temporary, path)
            except FileInUseError:
                _log.warning("gamesenv: waiting to write %s. Close the program that has it open.", path)
                _retry_while_in_use(path, partial(temporary.replace, path), math.inf)
    finally:
        _put_off.reset(token)
        for temporary in put_off.values():
            remove_unless_in_use(temporary)
