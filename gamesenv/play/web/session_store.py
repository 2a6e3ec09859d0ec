"""What the server holds for its pages, up to a limit."""

import secrets
import threading
import time
from typing import Generic, TypeVar

from fastapi import HTTPException

T = TypeVar("T")
IDLE_SECONDS = 600


class SessionStore(Generic[T]):
    """When it is full, the item that has been idle for longest makes room, if that is long enough."""

    def __init__(self, what: str, limit: int) -> None:
        self._what = what
        self._limit = limit
        self._lock = threading.Lock()
        self._items: dict[str, tuple[float, T]] = {}

    def add(self, item: T) -> str:
        """Store an item, and return its new key."""
        with self._lock:
            if len(self._items) >= self._limit:
                last_used, oldest = min((used, key) for key, (used, _) in self._items.items())
                if time.monotonic() - last_used < IDLE_SECONDS:
                    raise HTTPException(429, f"{self._limit} {self._what}s are open, which is the limit. Try later.")
                del self._items[oldest]
            key = secrets.token_urlsafe(9)
            self._items[key] = (time.monotonic(), item)
            return key

    def get(self, key: str) -> T:
        with self._lock:
            if key not in self._items:
                raise HTTPException(404, f"That {self._what} is no longer open.")
            _, item = self._items[key]
            self._items[key] = (time.monotonic(), item)
            return item

    def remove(self, key: str | None) -> None:
        with self._lock:
            self._items.pop(key or "", None)
