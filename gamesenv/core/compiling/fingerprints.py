"""A hash of all that goes into a kernel's machine code. It is read from the functions in memory, not from files."""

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

_LIBRARIES = frozenset({"numpy", "numba", "llvmlite"}) | sys.stdlib_module_names
"""What comes from these is known by its name. The cache's folder is named for their versions."""
_TOLD_BY_REPR = (type(None), int, float, complex, str, bytes, range, np.generic, np.dtype, np.ufunc, ir.Type, Signature)


class Source(NamedTuple):
    """One function: its code and the values of the global variables that it reads."""

    text: str | None
    """None if it reads something whose meaning cannot be told, such as a function that Numba was taught elsewhere."""
    kernels: tuple["HasSource", ...]
    """Those that it names. `text` only marks their places."""


UNKNOWN = Source(None, ())


@runtime_checkable
class HasSource(Protocol):
    @property
    def has_parts(self) -> bool:
        """Whether it has been compiled in this process."""

    def source(self) -> Source: ...


class _UnknownError(Exception): ...


def _is_from_a_library(module: object) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


@cache
def _global_paths(code: CodeType) -> list[list[str]]:
    """Each use of a global variable, with the attributes that follow: `kit.has` gives `["kit", "has"]`."""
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
        value = function.__globals__.get(name)  # None for a built-in.
        while attributes and isinstance(value, ModuleType) and not _is_from_a_library(value.__name__):
            value = getattr(value, attributes.pop(0), None)
        yield value


class _Reader:
    def __init__(self) -> None:
        self.kernels: list[HasSource] = []
        self._open_intrinsics = 0

    def function(self, function: Any) -> str:
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        return self.value((function.__code__, function.__defaults__, *enclosed, *_globals_read(function)))

    def _intrinsic(self, intrinsic: Any) -> str:
        self._open_intrinsics += 1
        text = self.function(intrinsic._defn)
        self._open_intrinsics -= 1
        return text

    def _class(self, value: type) -> str:
        if issubclass(value, enum.Enum):
            return repr(value.__members__)
        if hasattr(value, "_fields"):
            defaults = tuple(getattr(value, "_field_defaults", {}).values())
            return f"{value.__qualname__}{value._fields}{self.value(defaults)}"
        raise _UnknownError

    def _numba_type(self, value: types.Type) -> str:
        """Its own name leaves out the names of fields."""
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
        if isinstance(value, _TOLD_BY_REPR):
            return repr(value)
        if isinstance(value, tuple | frozenset):
            return f"{getattr(value, '_fields', '')}({', '.join(map(self.value, value))})"
        if isinstance(value, CodeType):
            return self.value((value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_argcount))
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return f"{value.dtype}{value.shape}{value.strides}{hashlib.sha256(value.tobytes()).hexdigest()}"
        if isinstance(value, types.Type):
            return self._numba_type(value)
        if isinstance(value, _Intrinsic):
            return self._intrinsic(value)
        if isinstance(value, ModuleType) and _is_from_a_library(value.__name__):
            return value.__name__
        if isinstance(value, HasSource):
            self.kernels.append(value)
            return "kernel"
        if hasattr(value, "__qualname__") and _is_from_a_library(value.__module__):
            return f"{value.__module__}.{value.__qualname__}"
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
    """As it is now. `options` are those of the compiler."""
    return _read(lambda reader: f"{options} {reader.function(function)}")


class Fingerprint(NamedTuple):
    digest: str | None
    """None if a source is unknown."""
    kernels: list[HasSource]
    """The kernel itself, and all that it can reach."""


def fingerprint(kernel: HasSource, argument_types: Sequence[types.Type]) -> Fingerprint:
    call = _read(lambda reader: reader.value((kernel, *argument_types)))
    sources = [call]
    numbers: dict[HasSource, int] = {}
    for source in sources:  # It grows on the way.
        for named in source.kernels:
            if named not in numbers:
                numbers[named] = len(numbers)
                sources.append(named.source())
    if any(source.text is None for source in sources):
        return Fingerprint(None, list(numbers))
    text = "\n".join(f"{source.text} {[numbers[named] for named in source.kernels]}" for source in sources)
    return Fingerprint(hashlib.sha256(text.encode()).hexdigest()[:32], list(numbers))
