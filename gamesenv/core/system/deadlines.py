"""Deadlines for work in Python that the solver must be able to cut short. They are times on `clock()`."""

import math
from collections.abc import Callable, Hashable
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


def check_deadline(deadline: float) -> None:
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
