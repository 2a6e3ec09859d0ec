"""Prepares ordinary Python functions and objects for Numba, without changing their code.

A function becomes a kernel with bounds checks, and so does each function that it calls. An object, such as `self`,
becomes `Constants`: its attributes are read once, and its methods become kernels that are bound to those constants.
"""

import builtins
import enum
import inspect
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from numbers import Number
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload_attribute

from gamesenv.core.jit.constants import Constants
from gamesenv.core.jit.decorators import allocating_kernel, checked_kernel, is_kernel
from gamesenv.core.jit.interpreter import instructions_of

_LIBRARIES = frozenset({"numpy", "numba", "scipy", "gamesenv", *sys.stdlib_module_names}) - {"abc", "types"}
"""The packages whose code is left to Numba. A class that a user makes at run time claims `abc` or `types`."""
_LONGEST_TUPLE = 1000
"""The length of the longest tuple that Numba accepts."""


@allocating_kernel
def _any(values: Iterable[Any]) -> bool:
    for value in values:  # noqa: SIM110
        if value:
            return True
    return False


@allocating_kernel
def _all(values: Iterable[Any]) -> bool:
    for value in values:  # noqa: SIM110
        if not value:
            return False
    return True


class Unsupported:
    """Stands for a name that compiled code must not use, so that Numba refuses the line."""


_BUILTINS = {"any": _any, "all": _all, "int": np.int64, "float": np.float64, "print": Unsupported()}
"""Replacements for built-in functions.

Numba lacks `any` and `all`, its `int` leaves a small integer type as it is, and its `float` refuses a bool. A kernel's
helper cannot print.
"""


_CHECKED_FLAT = "flat_with_checks"
"""The name under which the copy of a function reads the attribute `flat`, whose indices Numba does not check."""


@overload_attribute(types.Array, _CHECKED_FLAT, strict=False)  # type: ignore[untyped-decorator]
def _flat_with_checks(array: Any) -> Any:
    if array.ndim == 1:
        return lambda array: array
    return (lambda array: array.reshape(array.size)) if array.layout == "C" else None


def _with_checked_flat(code: CodeType) -> CodeType:
    names = tuple(_CHECKED_FLAT if name == "flat" else name for name in code.co_names)
    constants = tuple(_with_checked_flat(each) if isinstance(each, CodeType) else each for each in code.co_consts)
    return code.replace(co_names=names, co_consts=constants)


def _original(name: str) -> str:
    return "flat" if name == _CHECKED_FLAT else name


class Recursion:
    """Stands for a function within its own body, so that Numba refuses the call. Too deep a recursion would crash."""


def _is_the_users(value: Any) -> bool:
    """Return whether a module, class, function or object was defined outside Python, NumPy and this package."""
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", type(value).__module__)
    return str(name).partition(".")[0] not in _LIBRARIES


def _is_numbers(value: Any) -> bool:
    return all(map(_is_numbers, value)) if isinstance(value, tuple) else isinstance(value, Number | np.ndarray)


def _as_table(items: tuple[Any, ...]) -> Any:
    """Return a tuple of numbers, or of rows of numbers, in a form that Numba can index with a variable."""
    if not _is_numbers(items):
        return items
    rows = [item for item in items if isinstance(item, tuple)]
    with suppress(ValueError):
        if len(rows) == len(items) and len({np.shape(row) for row in rows}) > 1:
            # Tuples of different lengths have different types, but arrays do not.
            first = np.array(next(row for row in rows if row))
            dtype = np.result_type(*(np.array(row) for row in rows if row))
            return tuple(np.array(row, dtype).reshape(len(row), *first.shape[1:]) for row in rows)
        if len(items) > _LONGEST_TUPLE:
            return np.array(items)
    return items


class Translator:
    """Translates values for Numba. Each function and object is translated once.

    Attributes:
        functions: The user's functions that have been translated.
    """

    def __init__(self) -> None:
        self.functions: list[FunctionType] = []
        self._made: dict[int, tuple[Any, Any]] = {}
        """Each original and its translation, by the original's `id`. Keeping the original reserves that `id`."""
        self._objects: list[tuple[Any, Constants]] = []
        self._attributes: dict[str, None] = {}
        """The name of every attribute that the functions read, on whatever object. No others are translated."""

    def method(self, owner: object, name: str) -> Any:
        """Return a kernel for a method of `owner`, with everything that it needs. It compiles when first called."""
        kernel = self._value(getattr(owner, name))
        done = None
        while done != (done := (len(self._objects), len(self._attributes))):
            for original, constants in self._objects.copy():
                for attribute in [each for each in self._attributes if each not in vars(constants)]:
                    with suppress(Exception):  # Only a function that really reads the attribute should fail.
                        setattr(constants, attribute, self._value(getattr(original, _original(attribute))))
        return kernel

    def _value(self, value: Any) -> Any:
        if id(value) in self._made:
            return self._made[id(value)][1]
        if isinstance(value, np.ndarray):
            return value if value.flags.c_contiguous else value.copy()
        if type(value) in (tuple, list, range, set, frozenset):
            return _as_table(tuple(map(self._value, value)))
        if isinstance(value, MethodType) and isinstance(value.__func__, FunctionType):
            return self._bound(value)
        if is_kernel(value) and _is_the_users(value.py_func):
            return self._value(value.py_func)
        is_known_to_numba = (enum.Enum, tuple, BaseException, Number)
        if not _is_the_users(value) or issubclass(value if isinstance(value, type) else type(value), is_known_to_numba):
            return value
        if isinstance(value, FunctionType):
            return self._function(value)
        constants = Constants(getattr(value, "__name__", type(value).__name__))
        self._made[id(value)] = value, constants
        self._objects.append((value, constants))
        return constants

    def _function(self, function: FunctionType) -> Any:
        self._made[id(function)] = function, Recursion()
        self.functions.append(function)
        code = _with_checked_flat(function.__code__)
        variables: dict[str, Any] = {"__builtins__": builtins, "__name__": None}
        for step in instructions_of(code):
            name = step.argval
            if step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                self._attributes[name] = None
            elif step.opname == "LOAD_GLOBAL" and _original(name) in function.__globals__:
                variables[name] = self._value(function.__globals__[_original(name)])
            elif step.opname == "LOAD_GLOBAL" and name in _BUILTINS:
                variables[name] = _BUILTINS[name]
        cells = tuple(CellType(self._value(cell.cell_contents)) for cell in function.__closure__ or ())
        defaults = tuple(map(self._value, function.__defaults__ or ()))
        copy = FunctionType(code, variables, function.__name__, defaults or None, cells)
        copy.__kwdefaults__ = function.__kwdefaults__
        kernel = checked_kernel(copy)
        self._made[id(function)] = function, kernel
        return kernel

    def _bound(self, method: MethodType) -> Callable[..., Any]:
        """Return a kernel that calls a method's function with the translation of its object as the first argument."""
        function: Any = method.__func__
        parameters = ", ".join(inspect.signature(method, follow_wrapped=False).parameters)
        variables = {"_function_": self._value(function), "_owner_": self._value(method.__self__)}
        # The source has the method's own parameters, so that callers can pass them by keyword.
        bound = eval(f"lambda {parameters}: _function_(_owner_, {parameters})", variables)
        bound.__defaults__ = tuple(map(self._value, function.__defaults__ or ())) or None
        return checked_kernel(bound)  # type: ignore[no-any-return]
