"""What the server holds for its pages: a JSON file for each item, and the latest used ones in memory too."""

import json
import re
import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from fastapi import HTTPException

from gamesenv.core.errors import GamesenvError

T = TypeVar("T")
Json = dict[str, Any]
FORMAT = 1
FOLDER = ".serve"
"""In the folder of runs."""
MOST_FILES = 1000
_MAX_BYTES = 2_000_000
_KEY = re.compile(r"[\w-]{1,40}", re.ASCII)


class SessionStore(Generic[T]):
    """An item that is no longer in memory, as after a restart, is made again from its file by `restore`."""

    def __init__(self, what: str, runs: Path, in_memory: int, restore: Callable[[Json], T]) -> None:
        self._what = what
        self._folder = runs / FOLDER / f"{what}s"
        self._in_memory = in_memory
        self._restore = restore
        self._lock = threading.Lock()
        self._items = OrderedDict[str, T]()

    def _hold(self, key: str, item: T) -> T:
        with self._lock:
            item = self._items.setdefault(key, item)
            self._items.move_to_end(key)
            if len(self._items) > self._in_memory:
                self._items.popitem(last=False)
            return item

    def add(self, item: T) -> str:
        """Hold a new item, and return its key. Past `MOST_FILES`, the files that were used longest ago are deleted."""
        with suppress(OSError):
            for path in self._newest_first()[MOST_FILES:]:
                path.unlink()
        key = secrets.token_urlsafe(9)
        self._hold(key, item)
        return key

    def save(self, key: str, description: Json) -> str | None:
        """Write an item's file. Returns a warning for the page if that fails."""
        temporary = self._folder / f"{key}.tmp"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            temporary.write_text(json.dumps({"format": FORMAT, **description}), encoding="utf-8")
            temporary.replace(temporary.with_suffix(".json"))
        except OSError as error:
            return (
                f"This {self._what} is lost if the server stops. It cannot write to {self._folder}: {error.strerror}."
            )
        return None

    def _read(self, path: Path) -> Json:
        with path.open("rb") as file:
            description = dict(json.loads(file.read(_MAX_BYTES)))
        if description["format"] != FORMAT:
            raise GamesenvError(f"That {self._what} was stored by a newer gamesenv. Upgrade it.")
        return description

    def get(self, key: str) -> T:
        if (item := self._items.get(key)) is not None:
            return self._hold(key, item)
        path = self._folder / f"{key}.json"
        if not _KEY.fullmatch(key) or not path.is_file():
            raise HTTPException(404, f"That {self._what} is not stored in {self._folder}.")
        try:
            return self._hold(key, self._restore(self._read(path)))
        except GamesenvError:
            raise
        except (LookupError, OSError, RecursionError, TypeError, ValueError):
            raise GamesenvError(f"The file {path} is damaged.") from None

    def _newest_first(self) -> list[Path]:
        return sorted(self._folder.glob("*.json"), key=lambda path: -path.stat().st_mtime_ns)

    def recent(self) -> Iterator[tuple[str, Json]]:
        """The keys and descriptions of the items that can be read, the latest used first."""
        for path in self._newest_first():
            with suppress(LookupError, OSError, RecursionError, TypeError, ValueError):
                yield path.stem, self._read(path)
