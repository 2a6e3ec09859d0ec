"""Users' own networks, losses and the like, by name. A run stores the name, and nothing here imports one."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from types import CodeType, FunctionType, MethodType
from typing import Any, TypeAlias

import numpy as np

from gamesenv import GamesenvError

NetworkClass: TypeAlias = Callable[[tuple[int, ...], int, int], Any]
"""From the shape of an observation and the numbers of actions and of seats to a torch module."""

_offered: list[Any] = []


def name_of(network: Callable[..., Any]) -> str:
    named: Any = getattr(network, "func", network)  # A `functools.partial` goes by the name of its class.
    return f"{named.__module__}:{getattr(named, '__qualname__', type(named).__qualname__)}"


def _names_read(code: CodeType) -> set[str]:
    inner = (_names_read(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def _essence(value: Any, callers: tuple[Any, ...] = ()) -> object:
    """What decides the results of a function: its code, and the constants and the user's functions that it reads."""
    value = getattr(value, "py_func", value)
    if isinstance(value, bool | int | float | str | bytes | np.generic | None):
        return value
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, tuple):
        return [_essence(part, callers) for part in value]
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    if isinstance(value, partial):
        return _essence((value.func, value.args, tuple(value.keywords.items())), callers)
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _essence(value.co_consts)
    if (
        isinstance(value, FunctionType)
        and value not in callers
        and all(c.__module__ == value.__module__ for c in callers)
    ):
        defaults = value.__defaults__, tuple((value.__kwdefaults__ or {}).items())
        enclosed = tuple(cell.cell_contents for cell in value.__closure__ or ())
        read = tuple(value.__globals__.get(name) for name in sorted(_names_read(value.__code__)))
        return _essence((value.__code__, defaults, enclosed, read), (*callers, value))
    if callers or isinstance(value, type):  # A library's function, or an object that training may change.
        return getattr(value, "__qualname__", None)
    return _essence_of_an_object(value)


def _essence_of_an_object(value: Any) -> object:
    """Of one that was given itself, such as a callable instance or an argument of a `partial`."""
    if isinstance(value, MethodType):
        return _essence((value.__func__, value.__self__))
    if isinstance(value, list | dict):
        return _essence(tuple(value.items() if isinstance(value, dict) else value))
    if hasattr(value, "tolist"):
        return value.tolist()
    methods = [each for each in vars(type(value)).values() if isinstance(each, FunctionType)]
    attributes = tuple(getattr(value, "__dict__", {}).items())
    return type(value).__qualname__, _essence(tuple(methods)), _essence(attributes, tuple(methods) or (name_of,))


def signed_name(code: Callable[..., Any] | Mapping[str, Callable[..., Any]]) -> str:
    """A name with a digest of the code. It tells apart two lambdas, or a function before and after an edit."""
    if isinstance(code, Mapping):
        name, essence = f"targets:{'+'.join(code)}", [_essence(function) for function in code.values()]
    else:
        name, essence = name_of(code), [_essence(code)]
    return f"{name}#{hashlib.sha256(repr(essence).encode()).hexdigest()[:8]}"


def with_names(settings: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings with a name in place of each object of the user's, and those objects by their settings."""
    objects = {name: value for name, value in settings.items() if callable(value) or isinstance(value, Mapping)}
    names = {name: name_of(value) if name == "network" else signed_name(value) for name, value in objects.items()}
    return {**settings, **names}, objects


def offered() -> list[Any]:
    return list(_offered)


@contextmanager
def offering(objects: Iterable[Any]) -> Iterator[None]:
    """Inside this, a run or a setting that names one of these objects gets it. `--network` works so."""
    before = offered()
    _offered.extend(objects)
    try:
        yield
    finally:
        _offered[:] = before


def find(name: str, setting: str = "network") -> Any:
    """The offered object of that name. Its module may differ, as that of a script does once it is imported."""
    own_name = name.partition(":")[2]
    naming: Callable[[Any], str] = name_of if setting == "network" else signed_name
    candidates = [each for each in _offered if setting != "network" or callable(each)]
    fitting = [each for each in candidates if naming(each).partition(":")[2] == own_name]
    if fitting:
        return min(fitting, key=lambda each: naming(each) != name)
    way_out = f"Pass it as {setting}= in Python."
    if setting == "network":
        way_out = f"Pass the class: network={own_name.rpartition('.')[2]} in Python, or --network {name} to a command."
    elif setting == "selection":
        way_out = f"Pass it as selection= in Python, or --network {name.partition('#')[0]} to a command."
    raise GamesenvError(
        f"This AlphaZero uses your own {setting} {name}, and neither a run nor a setting imports code. {way_out}"
    )
