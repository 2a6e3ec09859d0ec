"""How kernels are compiled: on first use, without the GIL, into a disk cache that cannot go stale."""

import hashlib
import logging
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

_GAMES = Path(__file__).parent
_log = logging.getLogger("gamesenv")


@cache
def _cache_folder(source_folder: Path, package: str) -> str:
    """A folder named for all the source that a kernel in `source_folder` can inline.

    Numba notices a change only in a function's own file, and ignores the bounds-check switch.
    """
    digest = hashlib.sha256(f"{numba.config.BOUNDSCHECK} {package}".encode())
    for path in sorted({*_GAMES.glob("*.py"), *source_folder.glob("*.py")}):
        source = path.read_bytes()
        if any(mark in source for mark in (b"@kernel", b"@inline", b"@routine")):
            digest.update(source)
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or _GAMES / "__pycache__")
    return str(root / digest.hexdigest()[:16])


def _jit(function: F, **flags: bool) -> F:
    # Numba picks a function's cache folder when the function is decorated.
    previous, source = numba.config.CACHE_DIR, Path(function.__code__.co_filename)
    # Loading from the cache imports the module by its name, which a script's or a notebook's does not allow.
    stored = source.is_file() and getattr(function.__globals__.get("__spec__"), "name", None) == function.__module__
    numba.config.CACHE_DIR = (
        _cache_folder(source.parent, function.__module__.rpartition(".")[0]) if stored else previous
    )
    try:
        return cast(F, numba.njit(cache=stored, nogil=True, error_model="numpy", **flags)(function))
    finally:
        numba.config.CACHE_DIR = previous


def kernel(function: F) -> F:
    """Compile a function over arrays that it is handed, without the cost of counting references."""
    return _jit(function, _nrt=False)


def inline(function: F) -> F:
    """Compile a small kernel into each of its callers."""
    return _jit(function, _nrt=False, forceinline=True)


def routine(function: F) -> F:
    """Compile a function that makes arrays or takes `Rules`, both of which need reference counts."""
    return _jit(function, _nrt=True)


def compiled(function: F, signature: Any) -> F:
    """The kernel, compiled now for exactly this Numba signature."""
    cast(Any, function).compile(signature)
    return function


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says once why the first use is slow. Numba sends no event when it loads from the cache."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and str(started.data["dispatcher"].py_func.__module__).startswith("gamesenv"):
            self.said = True
            _log.warning("gamesenv: compiling for this machine. It takes some seconds, the first time only.")

    def on_end(self, ended: Any) -> None:
        """Numba requires this hook; there is nothing to add when a compile ends."""


event.register("numba:compile", _CompileNotice())
