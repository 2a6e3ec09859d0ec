"""Two ways to cut work short. Both run on `clock()`.

A *deadline* is passed as an argument, and the solver turns its `OutOfTimeError` into an error for the user.
A `time_limit` covers all the code inside it, and interrupts that code as Ctrl-C would.
"""

import math
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import lru_cache, wraps
from typing import Protocol, TypeVar

from gamesenv.core.system.clock import clock

G = TypeVar("G", bound=Hashable)
R = TypeVar("R")
G_contra = TypeVar("G_contra", contravariant=True)
R_co = TypeVar("R_co", covariant=True)


class OutOfTimeError(Exception):
    """A deadline has passed. Whoever set the deadline turns this into an error for the user."""


class TimeIsUp(BaseException):
    """The exception that ends a `time_limit`. It is no `Exception`, so code in between cannot take it for a failure."""


_end_of_time_limit = ContextVar("end_of_time_limit", default=math.inf)


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Make this thread raise `TimeIsUp` once `seconds` have passed inside the context.

    It is raised between the plies of a match, between the simulations of a batched search, while the thread waits for
    workers, and wherever a deadline is checked.
    """
    token = _end_of_time_limit.set(min(clock() + seconds, _end_of_time_limit.get()))
    try:
        yield
    finally:
        _end_of_time_limit.reset(token)


def check_time_limit() -> None:
    """Raise `TimeIsUp` if this thread is inside a `time_limit` that has ended."""
    end = _end_of_time_limit.get()
    if end < math.inf and clock() > end:
        raise TimeIsUp


def check_deadline(deadline: float) -> None:
    check_time_limit()
    if clock() > deadline:
        raise OutOfTimeError


class Cached(Protocol[G_contra, R_co]):
    def __call__(self, subject: G_contra, /, deadline: float = ...) -> R_co: ...


@dataclass(frozen=True)
class _IgnoredInKey:
    deadline: float = field(compare=False)


def cached_with_deadline(size: int) -> Callable[[Callable[[G, float], R]], Cached[G, R]]:
    """Cache a function of a subject and an optional deadline, by the subject alone, as `lru_cache` would.

    A cached answer is returned even if the deadline has passed.
    """

    def decorate(function: Callable[[G, float], R]) -> Cached[G, R]:
        lookup = lru_cache(size)(lambda subject, extra: function(subject, extra.deadline))

        @wraps(function)
        def cached(subject: G, /, deadline: float = math.inf) -> R:
            return lookup(subject, _IgnoredInKey(deadline))

        return cached

    return decorate
