"""A hash of everything that goes into a kernel's machine code, read from the functions in memory.

A kernel gets a fingerprint only if every value that it reads is of a kind that is listed here. Any other kernel is
compiled anew in each process, because stale code would be far worse than a slow start.
"""

import builtins
import dis
import enum
import hashlib
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.extending import _Intrinsic
from numba.core.typing import Signature
from numba.core.typing.templates import builtin_registry

from gamesenv.core.jit.constants import Constants, items_of

_LIBRARIES = frozenset({"numpy", "numba", "llvmlite", "builtins", "math", "cmath", "typing", "_operator", "_functools"})
"""A function of these packages is identified by its name, because the cache's folder is named for their versions."""
_OUR_PACKAGES = frozenset({"gamesenv", "gamesenv_agents"})
_TOLD_BY_REPR = frozenset({type(None), type(...), bool, int, float, complex, str, bytes, range, slice, Signature})


class Source(NamedTuple):
    """A description of one function: its code, and the values of the global variables that it reads."""

    text: str | None
    """The description, or None if the function reads a value that cannot be described, such as a `numba.njit`."""
    kernels: tuple["HasSource", ...]
    """The kernels that the function refers to. `text` only marks their places."""


UNKNOWN = Source(None, ())


@runtime_checkable
class HasSource(Protocol):
    @property
    def has_parts(self) -> bool:
        """Return whether the kernel has been compiled in this process."""

    def source(self) -> Source: ...


class _UnknownError(Exception): ...


def _package_of(function: Any) -> str:
    return str(getattr(function, "__module__", None)).partition(".")[0]


def _library_name(value: Any) -> str | None:
    """Return the full name of a library's function or class. A user's object that borrows such a name has none."""
    module = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None)
    name = getattr(value, "__name__", None)
    if not (isinstance(module, str) and isinstance(name, str) and module.partition(".")[0] in _LIBRARIES):
        return None
    return f"{module}.{name}" if getattr(sys.modules.get(module), name, None) is value else None


def _numba_has_foreign_overloads() -> bool:
    """Return whether code outside Numba has used `overload`, which can change what any operator or method means."""
    templates = [*builtin_registry.functions, *builtin_registry.attributes]
    overloads = [template._overload_func for template in templates if hasattr(template, "_overload_func")]
    # Numba generates some of its own overloads, and those have no module.
    return any(each.__module__ and _package_of(each) not in {"numba", *_OUR_PACKAGES} for each in overloads)


@cache
def _global_paths(code: CodeType) -> list[list[str]]:
    """Return each use of a global variable with its attributes. For example, `kit.has` gives `["kit", "has"]`."""
    paths: list[list[str]] = []
    on_a_path = False
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            paths.append([instruction.argval])
            on_a_path = True
        elif on_a_path and instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            paths[-1].append(instruction.argval)
        elif instruction.opname != "EXTENDED_ARG":
            on_a_path = False
    inner_codes = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return paths + [path for inner in inner_codes for path in _global_paths(inner)]


def _globals_read(function: Any) -> Iterator[Any]:
    for name, *attributes in _global_paths(function.__code__):
        value = function.__globals__.get(name, getattr(builtins, name, None))
        while attributes and isinstance(value, ModuleType) and not isinstance(value, Constants):
            value = getattr(value, attributes.pop(0), None)
        yield value


class _Reader:
    def __init__(self) -> None:
        self.kernels: list[HasSource] = []
        self._open_intrinsics = 0
        self._seen: list[Constants] = []

    def function(self, function: Any) -> str:
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        defaults = function.__defaults__, tuple((function.__kwdefaults__ or {}).items())
        return self.value((function.__code__, defaults, *enclosed, *_globals_read(function)))

    def _intrinsic(self, intrinsic: Any) -> str:
        self._open_intrinsics += 1
        text = self.function(intrinsic._defn)
        self._open_intrinsics -= 1
        return text

    def _constants(self, constants: Constants) -> str:
        if constants in self._seen:
            return f"constants {self._seen.index(constants)}"
        self._seen.append(constants)
        return self.value(items_of(constants))

    def _class(self, value: type) -> str:
        if issubclass(value, enum.Enum):
            return value.__qualname__ + self.value(
                tuple((name, each.value) for name, each in value.__members__.items())
            )
        if issubclass(value, BaseException):
            return f"{value.__module__}.{value.__qualname__}"
        if hasattr(value, "_fields"):
            defaults = tuple(getattr(value, "_field_defaults", {}).values())
            return f"{value.__qualname__}{value._fields}{self.value(defaults)}"
        raise _UnknownError

    def _numba_type(self, value: types.Type) -> str:
        """Describe a Numba type, including the names of its fields, which its own name leaves out."""
        if isinstance(value, types.StructRef):
            return type(value).__name__ + self.value(tuple(value.field_dict.items()))
        if isinstance(value, types.BaseTuple):
            return str(value).partition("(")[0] + self.value((getattr(value, "fields", ()), *value.types))
        if isinstance(value, types.FunctionType):
            return "function" + self.value((value.signature.return_type, *value.signature.args))
        if isinstance(value, types.Dispatcher):
            return self.value(value.dispatcher)
        return str(value)

    def value(self, value: Any) -> str:
        if type(value) in _TOLD_BY_REPR or isinstance(value, np.dtype | ir.Type):
            return repr(value)
        if isinstance(value, enum.Enum):
            return self.value((type(value), value.name))
        if isinstance(value, tuple | frozenset):
            return f"{getattr(value, '_fields', '')}({', '.join(map(self.value, value))})"
        if isinstance(value, CodeType):
            names = value.co_names, value.co_varnames, value.co_argcount
            return self.value((value.co_code, value.co_exceptiontable, value.co_consts, *names))
        if isinstance(value, np.generic):
            return f"{value.dtype}:{value.tobytes().hex()}"
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return f"{value.dtype}{value.shape}{value.strides}{hashlib.sha256(value.tobytes()).hexdigest()}"
        if isinstance(value, Constants):
            return self._constants(value)
        if isinstance(value, types.Type):
            return self._numba_type(value)
        if isinstance(value, _Intrinsic):
            return self._intrinsic(value)
        if isinstance(value, HasSource):
            self.kernels.append(value)
            return "kernel"
        if name := _library_name(value):
            return name
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, FunctionType) and self._open_intrinsics:  # It writes the intrinsic's instructions.
            return self.function(value)
        raise _UnknownError


def _read(describe: Callable[[_Reader], str]) -> Source:
    reader = _Reader()
    try:
        return Source(describe(reader), tuple(reader.kernels))
    except (_UnknownError, RecursionError):
        return Source(None, tuple(reader.kernels))


def source_of(function: Callable[..., Any], options: object) -> Source:
    """Describe a function as it is now. `options` are those of the compiler."""
    source = _read(lambda reader: f"{options} {reader.function(function)}")
    may_use_overloads = _package_of(function) not in _OUR_PACKAGES and _numba_has_foreign_overloads()
    return source._replace(text=None) if may_use_overloads else source


class Fingerprint(NamedTuple):
    digest: str | None
    """The hash, or None if one of the kernels cannot be described, so that the code must not be cached."""
    kernels: list[HasSource]
    """The kernel itself, and every kernel that it can reach."""


def fingerprint(kernel: HasSource, argument_types: Sequence[types.Type]) -> Fingerprint:
    call = _read(lambda reader: reader.value((kernel, *argument_types)))
    sources = [call]
    numbers: dict[HasSource, int] = {}
    for source in sources:  # The loop appends to this list.
        for named in source.kernels:
            if named not in numbers:
                numbers[named] = len(numbers)
                sources.append(named.source())
    if any(source.text is None for source in sources):
        return Fingerprint(None, list(numbers))
    text = "\n".join(f"{source.text} {[numbers[named] for named in source.kernels]}" for source in sources)
    return Fingerprint(hashlib.sha256(text.encode()).hexdigest()[:32], list(numbers))
