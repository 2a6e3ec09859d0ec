"""The kernel object of the accelerator. It loads machine code from the cache, or compiles and stores it."""

import gc
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numba.cpython.hashing  # noqa: F401  # It defines symbols that stored code may use.
from numba.core import sigutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

from gamesenv.core.jit import progress
from gamesenv.core.jit.accelerator import cache, entries, fingerprints
from gamesenv.core.jit.accelerator.fingerprints import Source
from gamesenv.core.jit.accelerator.parts import Parts
from gamesenv.core.jit.kinds import Kind

_results: dict[str | None, Any] = {}
"""The compiled code of this process, by fingerprint. Equal kernels share it."""


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Pause the garbage collector. The compiler makes so many objects that searching them for cycles is slow."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    """The dispatcher that Python calls. Other kernels call its `Parts` instead."""

    is_scratch = False

    @cached_property
    def _parts(self) -> Parts:
        parts = Parts(self.py_func, {}, self.targetoptions)
        parts.is_scratch = self.is_scratch
        return parts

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
                progress.begin(self.__module__, sum(not each.has_parts for each in kernels))
                try:
                    digest, entry = self._new_entry(argument_types)
                finally:
                    progress.end()
            _results[digest] = entries.compile_result(entry, self.targetctx, argument_types)
        result = _results[digest]
        return result._replace(signature=result.signature.return_type(*argument_types))

    def _new_entry(self, argument_types: tuple[Any, ...]) -> tuple[str, entries.Entry]:
        """Compile the kernel. Return its fingerprint, or a unique name if it has none, and its machine code."""
        self._parts.compile(argument_types)
        # A helper may just have been compiled for further types, and from other constants than before.
        digest = fingerprints.fingerprint(self, argument_types).digest
        name = digest or uuid.uuid4().hex
        entry = entries.link_entry(self._parts.overloads[argument_types], f"kernel_{name}")
        if digest:
            cache.save(digest, entry)
        return name, entry


def jit(function: Callable[..., Any], kind: Kind) -> _Kernel:
    options = {"nopython": True, "nogil": True, "_nrt": kind.allocates, "forceinline": kind.is_inlined}
    kernel = _Kernel(function, {}, options | kind.checks)
    kernel.is_scratch = kind.is_scratch
    return kernel


def specialised(kernel: _Kernel, argument_types: tuple[Any, ...]) -> Any:
    """Return the machine code's own entry point. It skips Numba's dispatch, which costs more than a small kernel."""
    return kernel.compile(argument_types)


def for_pointer(kernel: _Kernel, argument_types: tuple[Any, ...]) -> _Kernel:
    kernel.compile(argument_types)
    return kernel
