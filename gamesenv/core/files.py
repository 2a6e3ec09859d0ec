"""Writing files so that nothing is lost: each is whole or absent, and a new one never replaces another."""

import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import filelock

from gamesenv.core.errors import GamesenvError

_TEMPORARY_NAME = ".*.tmp"


def temporary_path(path: Path) -> Path:
    return path.with_name(_TEMPORARY_NAME.replace("*", f"{path.name}.{uuid.uuid4().hex}"))


def remove_temporaries(folder: Path) -> None:
    """Delete the temporary files that a killed writer left."""
    for temporary in folder.glob(_TEMPORARY_NAME.replace("*", "*." + "[0-9a-f]" * 32)):
        if temporary.is_file():
            temporary.unlink()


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
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def claimed(path: Path, flag: str) -> Iterator[None]:
    """Reserve the name of a new file for as long as the work on its content takes. `flag` is what named it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock_path = path.with_name(f".{path.name}.lock")
    lock = filelock.FileLock(lock_path, timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise GamesenvError(f"Another command is writing {path}. Give {flag} another name.") from None
    try:
        if path.exists():
            raise GamesenvError(f"{path} exists. Give {flag} the name of a new file.")
        yield
    finally:
        with suppress(OSError):  # Windows deletes no open file, and there `release` does it.
            lock_path.unlink()
        lock.release()
