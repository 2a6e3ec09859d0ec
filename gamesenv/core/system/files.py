"""Writing files so that nothing is lost: each is whole or absent, and a new one never replaces another."""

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
"""Windows' error numbers for a file that another program has open."""
_PATIENCE = 1.0
"""Seconds. A virus scanner, or another command that reads the file, lets go of it sooner."""
_PAUSE = 0.02
_log = logging.getLogger("gamesenv")
_put_off: ContextVar[dict[Path, Path] | None] = ContextVar("put_off", default=None)
"""For each file that was in use, the temporary one that is to replace it."""


class FileInUseError(PermissionError):
    """Windows neither replaces nor deletes a file that another program has open."""


def _patiently(path: Path, change: Callable[[], object], seconds: float) -> None:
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
    """A file or a folder. A file replaces one that is there."""
    _patiently(target, partial(source.replace, target), _PATIENCE)


def remove(path: Path) -> None:
    """A file, if it exists."""
    _patiently(path, partial(path.unlink, missing_ok=True), _PATIENCE)


def remove_unless_in_use(path: Path) -> None:
    """For a file that does no harm by staying."""
    with suppress(FileInUseError):
        _patiently(path, partial(path.unlink, missing_ok=True), 0)


def temporary_path(path: Path) -> Path:
    return path.with_name(_TEMPORARY_NAME.replace("*", f"{path.name}.{uuid.uuid4().hex}"))


def remove_temporaries(folder: Path) -> None:
    """Delete the temporary files that a killed writer left."""
    for temporary in folder.glob(_TEMPORARY_NAME.replace("*", "*." + "[0-9a-f]" * 32)):
        if temporary.is_file():
            remove_unless_in_use(temporary)


def write_atomically(path: Path, content: bytes | Callable[[BinaryIO], object]) -> None:
    """After a crash or a full disk, the file is either as it was or complete. `content` may write itself."""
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
    put_off = _put_off.get()
    if put_off is None:
        move(temporary, path)
        return
    outdated = put_off.pop(path, None)
    if outdated:
        remove_unless_in_use(outdated)
    try:
        _patiently(path, partial(temporary.replace, path), 0 if outdated else _PATIENCE)
    except FileInUseError:
        put_off[path] = temporary


@contextmanager
def putting_off_files_in_use() -> Iterator[None]:
    """Inside, `write_atomically` goes on past a file that is in use. At the end, this waits until each is free."""
    put_off: dict[Path, Path] = {}
    token = _put_off.set(put_off)
    try:
        yield
        for path, temporary in put_off.items():
            try:
                move(temporary, path)
            except FileInUseError:
                _log.warning("gamesenv: waiting to write %s. Close the program that has it open.", path)
                _patiently(path, partial(temporary.replace, path), math.inf)
    finally:
        _put_off.reset(token)
        for temporary in put_off.values():
            remove_unless_in_use(temporary)
