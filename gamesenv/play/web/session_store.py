"""The server's storage for games and populations: a JSON file for each item, and a cache of recently used items.

The file is authoritative, because several servers may share a folder.
"""

import json
import re
import secrets
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from fastapi import HTTPException

from gamesenv.core.errors import GamesenvError
from gamesenv.core.system.file_locks import holding
from gamesenv.core.system.files import write_atomically

T = TypeVar("T")
Json = dict[str, Any]
FORMAT = 3
"""The version of the files that are written. A store's `restore` must accept every earlier version too."""
FOLDER = ".serve"
"""The name of the store's subfolder in the folder of runs."""
_MAX_BYTES = 2_000_000
_LOCK_SECONDS = 120
_KEY = re.compile(r"[\w-]{1,40}", re.ASCII)
_DAMAGED_FILE_ERRORS = (AttributeError, LookupError, OSError, RecursionError, TypeError, ValueError)


@dataclass(eq=False)
class _CacheEntry(Generic[T]):
    item: T | None = None
    content: bytes | None = None
    """The file's bytes when the item was last read or written, which show whether the file has changed since."""
    lock: threading.Lock = field(default_factory=threading.Lock)


class SessionStore(Generic[T]):
    """A persistent store of items of one kind, with a lock for each item.

    Args:
        what: The noun for an item, such as "game". It names the subfolder and appears in messages.
        runs: The folder of runs, in which the files are stored.
        in_memory: The number of recently used items to keep in memory.
        restore: A function that rebuilds an item from its stored JSON. It is called when the item is not in memory, or
            when another server has changed the file.
    """

    def __init__(self, what: str, runs: Path, in_memory: int, restore: Callable[[Json], T]) -> None:
        self._what = what
        self._folder = runs / FOLDER / f"{what}s"
        self._locks = runs / FOLDER / "locks"
        self._restore = restore
        self._lock = threading.Lock()
        self._held = WeakValueDictionary[str, _CacheEntry[T]]()
        """The cache. An entry lives while a request uses it, while it is recently used, or while it is unsaved."""
        self._latest = deque[_CacheEntry[T]](maxlen=in_memory)
        self._unsaved: dict[str, _CacheEntry[T]] = {}

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}.json"

    def _touch(self, key: str, new: _CacheEntry[T]) -> _CacheEntry[T]:
        """Return the cache entry for `key`, inserting `new` if there is none, and mark it as most recently used."""
        with self._lock:
            held = self._held.setdefault(key, new)
            with suppress(ValueError):
                self._latest.remove(held)
            self._latest.append(held)
            return held

    def add(self, item: T) -> str:
        """Add a new item in memory, and return its key. The item has no file until `save` is called."""
        key = secrets.token_urlsafe(9)
        self._unsaved[key] = self._touch(key, _CacheEntry(item))
        return key

    def _content(self, key: str) -> bytes | None:
        if not self._path(key).is_file():
            return None
        with self._path(key).open("rb") as file:
            return file.read(_MAX_BYTES)

    def _description(self, content: bytes | None) -> Json:
        description = dict(json.loads(content or b""))
        if description["format"] > FORMAT:
            raise GamesenvError(f"That {self._what} was stored by a newer gamesenv. Upgrade it.")
        return description

    def _current(self, key: str, held: _CacheEntry[T]) -> T:
        try:
            content = self._content(key)
            if content is None and key not in self._unsaved:
                raise self._not_stored()
            if held.item is None or content not in (None, held.content):
                held.item = self._restore(self._description(content))
                held.content = content
        except GamesenvError:
            raise
        except _DAMAGED_FILE_ERRORS:
            raise GamesenvError(f"The file {self._path(key)} is damaged.") from None
        return held.item

    def _not_stored(self) -> HTTPException:
        return HTTPException(404, f"That {self._what} no longer exists. It may have been deleted from {self._folder}.")

    @contextmanager
    def _locked(self, key: str) -> Iterator[_CacheEntry[T]]:
        if key not in self._held and not (_KEY.fullmatch(key) and self._path(key).is_file()):
            raise self._not_stored()
        held = self._touch(key, _CacheEntry())
        with held.lock, ExitStack() as stack:
            with suppress(OSError):  # If the lock file cannot be written, the item cannot be changed on disk either.
                refusal = f"Another server is using that {self._what}. Try again later."
                stack.enter_context(holding(self._locks / key, refusal, _LOCK_SECONDS))
            yield held

    @contextmanager
    def using(self, key: str) -> Iterator[T]:
        """Lock an item and yield its current version. Other requests, on this server or another, wait for it."""
        with self._locked(key) as held:
            yield self._current(key, held)

    def delete(self, key: str) -> None:
        with self._locked(key):
            try:
                self._path(key).unlink(missing_ok=True)
            except OSError as error:
                raise GamesenvError(f"{self._path(key)} cannot be deleted: {error.strerror}.") from None
            self._unsaved.pop(key, None)

    def save(self, key: str, description: Json) -> str | None:
        """Write the file of an item that is locked by `using`. Return a warning for the page if that fails."""
        held = self._touch(key, _CacheEntry())
        content = json.dumps({"format": FORMAT, **description}).encode()
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path(key), content)
        except OSError as error:
            self._unsaved[key] = held
            return (
                f"This {self._what} is lost if the server stops. It cannot write to {self._folder}: {error.strerror}."
            )
        held.content = content
        self._unsaved.pop(key, None)
        return None

    def descriptions(self) -> list[tuple[str, Json]]:
        """Return the key and stored JSON of every readable item, with the most recently used first."""
        found = []
        for path in self._folder.glob("*.json"):
            with suppress(*_DAMAGED_FILE_ERRORS):
                found.append((path.stat().st_mtime_ns, path.stem, self._description(self._content(path.stem))))
        return [(key, description) for _, key, description in sorted(found, reverse=True)]
