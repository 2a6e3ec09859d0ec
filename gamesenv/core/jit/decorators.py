"""The decorators that turn Python functions into kernels, and the choice of the back end that compiles them.

| Back end | When it is used |
|---|---|
| `accelerator` | On the series of Numba that it has been tested with, unless `GAMESENV_ACCELERATOR=0` |
| `plain` | On any other Numba. It uses only documented interfaces, and compiles again in each process |
| `uncompiled` | Under `NUMBA_DISABLE_JIT=1`, for a debugger |

All three give the same results.
"""

import os
from collections.abc import Callable, Sequence
from importlib import import_module
from types import FunctionType
from typing import Any, Protocol, TypeVar, cast

import numba
from numba.extending import intrinsic

from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.jit import listener
from gamesenv.core.jit.kinds import Kind

F = TypeVar("F", bound=Callable[..., Any])

ACCELERATED_SERIES = ((0, 68),)
"""The series of Numba, as (major, minor), on which all tests have run with the accelerator."""


class Backend(Protocol):
    """The functions that each back end's module defines."""

    def jit(self, function: Callable[..., Any], kind: Kind) -> Any:
        """Return a kernel for a function. Its attribute `py_func` is the function."""

    def specialised(self, kernel: Any, argument_types: tuple[Any, ...]) -> Callable[..., Any]:
        """Return a quick way to call a kernel with arguments of exactly these Numba types."""

    def for_pointer(self, kernel: Any, argument_types: tuple[Any, ...]) -> Any:
        """Compile a kernel for these types, and return it in a form that Numba takes as a function pointer."""

    fields_of: Callable[[Any], Any]
    """The function with which a kernel reads all the fields of a struct, as a tuple."""


def _backend_name() -> str:
    setting = os.environ.get("GAMESENV_ACCELERATOR") or "1"
    if setting not in ("0", "1"):
        raise GamesenvError(f"GAMESENV_ACCELERATOR must be 0 or 1, got {short_repr(setting)}.")
    if numba.config.DISABLE_JIT:
        return "uncompiled"
    is_tested = tuple(numba.version_info.short) in ACCELERATED_SERIES
    return "accelerator" if setting == "1" and is_tested else "plain"


BACKEND_NAME = _backend_name()
backend = cast(Backend, import_module(f"gamesenv.core.jit.{BACKEND_NAME}"))
listener.install()

_instructions: set[int] = set()
"""The `id` of everything that `instruction` has returned."""


def _jit(function: F, kind: Kind) -> F:
    """Hand a function to the back end. A user's function is first copied, without the name of its module.

    Numba imports a function's module when it compiles it. On a worker thread, that would wait for ever if the main
    thread were still importing the module, as it is when a game's file solves or plays the game at its top level.
    """
    source: Any = function
    if isinstance(source, FunctionType) and not str(source.__module__).startswith(("gamesenv.", "gamesenv_agents.")):
        source = FunctionType(source.__code__, source.__globals__, None, source.__defaults__, source.__closure__)
        source.__qualname__, source.__annotations__ = function.__qualname__, function.__annotations__
        source.__kwdefaults__, source.__module__ = function.__kwdefaults__, None
    return cast(F, backend.jit(source, kind))


def kernel(function: F) -> F:
    """Compile a function with Numba when it is first called.

    The function may read and write the arrays that it is given, but it must not create any. It runs without the GIL.
    """
    return _jit(function, Kind())


def inline(function: F) -> F:
    """Compile a small helper into each kernel that calls it. The rules of `kernel` apply to it too."""
    return _jit(function, Kind(is_inlined=True))


def allocating_kernel(function: F) -> F:
    """Compile a function that creates arrays or reads a struct's attributes. Both need Numba's reference counting.

    If it returns a tuple or a struct to Python, call it through `signals.uninterrupted`.
    """
    return _jit(function, Kind(allocates=True))


def checked_kernel(function: F) -> F:
    """Compile an allocating kernel that raises, as Python does, at an index out of bounds or a division by zero."""
    return _jit(function, Kind(allocates=True, is_checked=True))


def scratch_kernel(function: F) -> F:
    """Compile an allocating kernel whose arrays all die with the call, so that a back end may allocate them cheaply.

    It must return a number, catch every exception, and call no other scratch kernel and no function pointer.
    """
    return _jit(function, Kind(allocates=True, is_scratch=True))


def instruction(typer: Callable[..., Any]) -> Callable[[F], F]:
    """Decorate a Python function that compiled code replaces by the Numba intrinsic that `typer` defines.

    The function states what the instruction does, and it runs only when compiling is disabled.
    """

    def decorate(function: F) -> F:
        replacement = function if BACKEND_NAME == "uncompiled" else intrinsic(typer)
        replacement.__doc__ = function.__doc__
        _instructions.add(id(replacement))
        return replacement

    return decorate


def is_kernel(value: object) -> bool:
    """Return whether a value was made by `kernel`, `inline` or `allocating_kernel`."""
    return hasattr(value, "py_func")


def is_instruction(value: object) -> bool:
    return id(value) in _instructions


def specialised(function: Callable[..., Any], argument_types: Sequence[Any]) -> Callable[..., Any]:
    """Compile a kernel for these Numba types, and return a function that calls it with as little overhead as possible.

    Every call must pass exactly these types, which may not be checked.
    """
    return backend.specialised(function, tuple(argument_types))


class EntryPoint:
    """Calls a kernel that is specialised for the argument types of its first call. A plain function is just called."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        needs_types = is_kernel(function) and BACKEND_NAME != "uncompiled"
        self.call: Callable[..., Any] = self._first_call if needs_types else function

    def _first_call(self, *arguments: Any) -> Any:
        self.call = specialised(self._function, [numba.typeof(argument) for argument in arguments])
        return self.call(*arguments)
