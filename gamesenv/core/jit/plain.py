"""The back end that uses only Numba's documented interfaces, so that it works on any version.

It caches nothing on disk. Numba's own cache watches only the file of the function itself, so it would serve stale code
after an edit of a helper or a constant in another file.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.core import event
from numba.extending import overload

from gamesenv.core.jit import progress
from gamesenv.core.jit.kinds import Kind

_functions: set[Callable[..., Any]] = set()
"""The Python function of every kernel."""


def jit(function: Callable[..., Any], kind: Kind) -> Any:
    _functions.add(function)
    return numba.njit(nogil=True, forceinline=kind.is_inlined, **kind.checks)(function)


@cache
def specialised(kernel: Any, argument_types: tuple[Any, ...]) -> Any:
    return numba.njit(argument_types, nogil=True, **Kind().checks)(kernel.py_func)


for_pointer = specialised


def fields_of(struct: Any) -> Any:
    return tuple(struct)


@overload(fields_of, strict=False)  # type: ignore[untyped-decorator]
def _compiled_fields_of(struct: Any) -> Any:
    """Numba can only build a tuple of mixed types from source code that names each item."""
    return eval(f"lambda struct: ({''.join(f'struct.{name}, ' for name in struct.field_dict)})")


class _ProgressListener(event.Listener):  # type: ignore[misc]
    """Shows which kernel is being compiled. How long that will take is not known."""

    def __init__(self) -> None:
        self._outermost: Any = None

    def on_start(self, started: Any) -> None:
        function = getattr(started.data["dispatcher"], "py_func", None)
        if self._outermost is None and function in _functions:
            self._outermost = started.data
            progress.begin(function.__module__, parts=None)

    def on_end(self, ended: Any) -> None:
        if ended.data is self._outermost:
            self._outermost = None
            progress.end()


event.register("numba:compile", _ProgressListener())
