"""Locks that keep two processes from writing the same run, game or file."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gamesenv.core.errors import GamesenvError

_NO_SYSTEM_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
"""What `flock` answers on NFS without a lock daemon, and on some Lustre mounts."""


@contextmanager
def holding(path: Path, refusal: str, seconds: float = 0) -> Iterator[None]:
    """Hold the lock of a file, or raise `GamesenvError(refusal)` if another process still holds it after `seconds`.

    The system frees the lock however its holder ends. Where the file system has no locks, a marker file serves instead.
    The marker of a killed holder is removed by the next process on the same host. From another host, nobody can tell
    whether the holder is alive, so the refusal then names the marker.
    """
    import filelock  # It installs an audit hook, which slows the whole process. Most programs need no lock.

    # filelock's own fallback uses the same path for its marker, and deletes the marker of a live holder.
    lock: filelock.BaseFileLock = filelock.FileLock(path, fallback_to_soft=False)
    try:
        try:
            lock.acquire(seconds)
        except OSError as error:
            if error.errno not in _NO_SYSTEM_LOCKS:
                raise
            lock = filelock.SoftFileLock(f"{path}.holder")
            refusal += f" If that process has ended on another machine, delete {lock.lock_file}."
            lock.acquire(max(seconds, 0.2))  # The first attempt only removes a dead holder's marker.
    except filelock.Timeout:
        raise GamesenvError(refusal) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def claimed(path: Path, flag: str) -> Iterator[None]:
    """Reserve the name of a new file while its content is being made. `flag` is the option that named the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock_path = path.with_name(f".{path.name}.lock")
    with holding(lock_path, f"Another command is writing {path}. Give {flag} another name."):
        try:
            if path.exists():
                raise GamesenvError(f"{path} exists. Give {flag} the name of a new file.")
            yield
        finally:
            with suppress(OSError):  # Windows cannot delete an open file, and there the release of the lock does it.
                lock_path.unlink()
