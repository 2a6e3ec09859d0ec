"""How kernels are compiled: on first use, without the GIL, into a disk cache that cannot go stale."""

import hashlib
import logging
import os
import pickle
import re
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher

F = TypeVar("F", bound=Callable[..., Any])

_CORE = Path(__file__).parent
_DECORATOR = re.compile(rb"@[\w.]*(kernel|inline|routine)\b")
_log = logging.getLogger("gamesenv")


@cache
def _cache_root() -> Path | None:
    """The first of the usual places that can be written to."""
    for root in (os.environ.get("NUMBA_CACHE_DIR"), _CORE / "__pycache__", platformdirs.user_cache_dir("gamesenv")):
        if root:
            with suppress(OSError):
                Path(root).mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=root).close()
                return Path(root)
    return None


@cache
def _source_digest(folder: Path) -> bytes:
    """Of the files in a folder that define kernels."""
    digest = hashlib.sha256()
    for path in sorted(folder.glob("*.py")):
        source = path.read_bytes()
        if _DECORATOR.search(source):
            digest.update(source)
    return digest.digest()


def _frozen_form(value: Any) -> bytes:
    """What compiling takes over of a global variable: a constant's value, or a kernel's source."""
    if isinstance(value, int | float | np.generic | np.dtype):
        return repr(value).encode()
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.tobytes()
    if isinstance(value, tuple):
        return b",".join(map(_frozen_form, value))
    if isinstance(value, Dispatcher):
        return _source_digest(Path(value.py_func.__code__.co_filename).parent)
    return b""


def _cache_name(function: Callable[..., Any]) -> str:
    """A name for all that a kernel can be compiled from.

    Numba notices a change only in a function's own file, and ignores the bounds-check switch.
    """
    parts = {_source_digest(_CORE), _source_digest(Path(function.__code__.co_filename).parent)}
    for name, value in function.__globals__.items():
        if form := _frozen_form(value):
            parts.add(form if isinstance(value, Dispatcher) else name.encode() + b"=" + form)
    settings = f"{numba.config.BOUNDSCHECK} {function.__module__}".encode()
    return hashlib.sha256(b"\n".join([settings, *sorted(parts)])).hexdigest()[:16]


class _Cache(FunctionCache):  # type: ignore[misc]
    """Compiles again where a crash or a full disk has left a file empty or cut short."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except (EOFError, pickle.UnpicklingError):
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, code: Any) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):  # The code runs all the same.
            super().save_overload(signature, code)


def _disk_cache(function: Callable[..., Any]) -> _Cache | None:
    """None where the function has to be compiled anew in each process."""
    root = _cache_root()
    # Loading from the cache imports the module by its name, which fails for a script or a notebook.
    import_name = getattr(function.__globals__.get("__spec__"), "name", None)
    if root is None or import_name != function.__module__ or not Path(function.__code__.co_filename).is_file():
        return None
    folder = root / _cache_name(function)
    previous_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)
    try:
        disk_cache = _Cache(function)
    except RuntimeError:  # Numba found no folder that it can write to.
        return None
    finally:
        numba.config.CACHE_DIR = previous_folder
    # Numba falls back to folders of its own, where it would not notice a change in what the function inlines.
    return disk_cache if Path(disk_cache.cache_path).is_relative_to(folder) else None


def _jit(function: F, **flags: bool) -> F:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **flags)(function)
    if not numba.config.DISABLE_JIT and (disk_cache := _disk_cache(function)):
        dispatcher._cache = disk_cache
    return cast(F, dispatcher)


def kernel(function: F) -> F:
    """A decorator that compiles a function with Numba. It may work on the arrays that it is given, but not make any."""
    return _jit(function, _nrt=False)


def inline(function: F) -> F:
    """Like `kernel`, for a small helper. It is compiled into each of its callers."""
    return _jit(function, _nrt=False, forceinline=True)


def routine(function: F) -> F:
    """Like `kernel`, for a function that makes arrays or takes `Rules`. Both need Numba's reference counting."""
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


class _CompileTimer(event.Listener):  # type: ignore[misc]
    """Adds up the time in which any thread is compiling, or loading compiled code from the cache."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._depth = 0
        self._started = 0.0
        self._total = 0.0

    def on_start(self, started: Any) -> None:
        with self._lock:
            if self._depth == 0:
                self._started = time.monotonic()
            self._depth += 1

    def on_end(self, ended: Any) -> None:
        with self._lock:
            self._depth = max(self._depth - 1, 0)
            if self._depth == 0:
                self._total += time.monotonic() - self._started

    def clock(self) -> float:
        with self._lock:
            return (self._started if self._depth else time.monotonic()) - self._total


_timer = _CompileTimer()
event.register("numba:compiler_lock", _timer)
clock = _timer.clock
"""Like `time.monotonic`, but it stands still during compilation. Every time limit runs on this clock."""
