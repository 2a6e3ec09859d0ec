"""Runs a generic kernel as plain Python, so that it can take the rules and rows of a game in Python.

The kernel's own code runs, with other meanings for some of its global names. A function that has a stand-in means
that. Any other kernel of its own module or of `core/` runs as Python too. Kernels of other modules stay compiled,
so they must take only numbers.
"""

import threading
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any, TypeVar, cast

from gamesenv.core.jit.decorators import is_kernel

F = TypeVar("F", bound=Callable[..., Any])

_STAND_INS: dict[int, Callable[..., Any]] = {}
"""By the `id` of the function that each stands in for."""


def stands_in_for(original: Callable[..., Any]) -> Callable[[F], F]:
    """A decorator for what a function does in a game in Python."""

    def register(stand_in: F) -> F:
        _STAND_INS[id(original)] = stand_in
        return stand_in

    return register


def _is_generic(value: Any, module: str) -> bool:
    own_module = value.py_func.__module__ if is_kernel(value) else ""
    return id(value) in _STAND_INS or own_module == module or own_module.startswith("gamesenv.core.")


_namespaces: dict[str, dict[str, Any]] = {}
_lock = threading.RLock()


@cache
def interpreted(function: F) -> F:
    if stand_in := _STAND_INS.get(id(function)):
        return cast(F, stand_in)
    original = cast(Any, function).py_func
    module = original.__module__
    with _lock:
        if module not in _namespaces:  # It is entered before it is filled, because its kernels call each other.
            namespace = _namespaces[module] = dict(original.__globals__)
            namespace |= {name: interpreted(value) for name, value in namespace.items() if _is_generic(value, module)}
    return cast(F, FunctionType(original.__code__, _namespaces[module]))
