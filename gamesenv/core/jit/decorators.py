"""How kernels are compiled: on first use, without the GIL, into a disk cache that cannot go stale."""

import gc
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast

import numba
import numba.cpython.hashing  # It defines symbols that stored code may use.
import numpy as np
from numba.core import sigutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.extending import intrinsic

from gamesenv.core.jit import progress
from gamesenv.core.jit.accelerator import cache, entries, fingerprints
from gamesenv.core.jit.accelerator.fingerprints import Source
from gamesenv.core.jit.accelerator.parts import Parts

F = TypeVar("F", bound=Callable[..., Any])

IS_ENABLED = not numba.config.DISABLE_JIT
"""False under `NUMBA_DISABLE_JIT=1`. All kernels then run as plain Python, which a debugger can step through."""

_results: dict[str | None, Any] = {}
"""By fingerprint. Equal kernels share their machine code."""


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """The compiler makes so many objects that looking for cycles among them is a waste."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    """A kernel as Python sees it. Compiled code sees its parts."""

    @cached_property
    def _parts(self) -> Parts:
        return Parts(self.py_func, {}, self.targetoptions)

    @property
    def _numba_type_(self) -> Any:
        return self._parts._numba_type_

    def source(self) -> Source:
        return self._parts.source()

    @property
    def has_parts(self) -> bool:
        return self._parts.has_parts

    def compile(self, signature: Any) -> Any:
        argument_types = tuple(sigutils.normalize_signature(signature)[0])
        if argument_types not in self.overloads:
            with global_compiler_lock, _without_garbage_collection():
                if argument_types not in self.overloads:  # Another thread may have been quicker.
                    self.add_overload(self._result(argument_types))
        return self.overloads[argument_types].entry_point

    def _result(self, argument_types: tuple[Any, ...]) -> Any:
        rtsys.initialize(self.targetctx)  # Stored code needs Numba's runtime, but none of its compiler.
        digest, kernels = fingerprints.fingerprint(self, argument_types)
        if digest not in _results:
            entry = cache.load(digest, self.targetctx.codegen()) if digest else None
            if entry is None:
                with progress.showing(self.__module__, sum(not each.has_parts for each in kernels)):
                    digest, entry = self._new_entry(argument_types)
            _results[digest] = entries.compile_result(entry, self.targetctx, argument_types)
        result = _results[digest]
        return result._replace(signature=result.signature.return_type(*argument_types))

    def _new_entry(self, argument_types: tuple[Any, ...]) -> tuple[str, entries.Entry]:
        """With its fingerprint, or else a name of its own."""
        self._parts.compile(argument_types)
        # A helper may just have been compiled for further types, and from other constants than before.
        digest = fingerprints.fingerprint(self, argument_types).digest
        name = digest or uuid.uuid4().hex
        entry = entries.link_entry(self._parts.overloads[argument_types], f"kernel_{name}")
        if digest:
            cache.save(digest, entry)
        return name, entry


class _PythonKernel:
    """A kernel that is not compiled. As in compiled code, its arithmetic wraps round without a warning."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.py_func = function
        update_wrapper(self, function)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        with np.errstate(all="ignore"):
            result = self.py_func(*arguments, **keywords)
        return int(result) if isinstance(result, np.int64) else result

    def compile(self, signature: Any) -> "_PythonKernel":
        return self


def is_kernel(value: object) -> bool:
    """Return whether a value was made by `kernel`, `inline` or `allocating_kernel`."""
    return isinstance(value, Dispatcher | _PythonKernel)


def instruction(typer: Callable[..., Any]) -> Callable[[F], F]:
    """Decorate a Python function that compiled code replaces by the Numba intrinsic that `typer` defines.

    The function states what the instruction does, and it runs only when compiling is disabled.
    """

    def decorate(function: F) -> F:
        if not IS_ENABLED:
            return function
        replacement = intrinsic(typer)
        replacement.__doc__ = function.__doc__
        return cast(F, replacement)

    return decorate


def _jit(function: F, **flags: bool) -> F:
    if not IS_ENABLED:
        return cast(F, _PythonKernel(function))
    return cast(F, _Kernel(function, {}, {"nopython": True, "nogil": True, "error_model": "numpy", **flags}))


def kernel(function: F) -> F:
    """A decorator that compiles a function with Numba. It may work on the arrays that it is given, but not make any."""
    return _jit(function, _nrt=False)


def inline(function: F) -> F:
    """Like `kernel`, for a small helper. It is compiled into each of its callers."""
    return _jit(function, _nrt=False, forceinline=True)


def allocating_kernel(function: F) -> F:
    """Like `kernel`, for a function that makes arrays or takes `Rules`. Both need Numba's reference counting.

    One that returns a tuple or a bundle to Python must be called through `signals.uninterrupted`.
    """
    return _jit(function, _nrt=True)


def compiled(function: F, signature: Any) -> F:
    """The kernel, compiled now for exactly this Numba signature."""
    cast(Any, function).compile(signature)
    return function


class EntryPoint:
    """`call` runs a kernel without Numba's choice among types, which costs more than a small kernel does.

    Every call must have the types of the first. Nothing checks that. A plain function is called as it is.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function: Any = function
        self.call: Callable[..., Any] = self._first_call if isinstance(function, Dispatcher) else function

    def _first_call(self, *arguments: Any) -> Any:
        self.call = self._function.compile(tuple(map(numba.typeof, arguments)))
        return self.call(*arguments)
