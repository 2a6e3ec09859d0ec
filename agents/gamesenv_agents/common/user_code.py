"""Users' own networks, losses, optimizers, targets and selection rules.

A run stores only their names, and nothing here imports one. A name does not identify an object: two lambdas, or two
partials of one class, have the same name. So the objects of a run are passed along with its settings, as `Code`.
Looking an object up by its name is only for a run that the user gives as a bare path.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias

from gamesenv import GamesenvError
from gamesenv.core.jit.decorators import is_kernel

NetworkClass: TypeAlias = Callable[[tuple[int, ...], int, int], Any]
"""A callable that makes a torch module from the observation's shape and the numbers of actions and seats."""
Code: TypeAlias = Mapping[str, Any]
"""The user's objects for one run, by setting, such as `{"network": Net, "loss": loss}`."""

_offered: list[Any] = []


def name_of(code: Callable[..., Any] | Mapping[str, Any]) -> str:
    """Return the name that a run stores for a class, a function or a dict of targets."""
    if isinstance(code, Mapping):
        return f"targets:{'+'.join(code)}"
    named: Any = getattr(code, "func", code)  # A `functools.partial` goes by the name of what it wraps.
    module = named.py_func.__globals__.get("__name__") if is_kernel(named) else named.__module__
    return f"{module}:{getattr(named, '__qualname__', type(named).__qualname__)}"


def with_names(settings: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the settings with a name in place of each of the user's objects, and those objects by setting."""
    code = {name: value for name, value in settings.items() if callable(value) or isinstance(value, Mapping)}
    return {**settings, **{name: name_of(value) for name, value in code.items()}}, code


def offered() -> list[Any]:
    """Return the objects that the enclosing `offering` blocks have made available."""
    return list(_offered)


@contextmanager
def offering(objects: Iterable[Any]) -> Iterator[None]:
    """Let runs that are given as bare paths find these objects by name. This is how `--network` works."""
    before = offered()
    _offered.extend(objects)
    try:
        yield
    finally:
        _offered[:] = before


def candidates(name: str) -> list[Any]:
    """Return the distinct offered objects that have this name.

    If none has the same module, any module will do, because a script's `__main__` gets another name when imported.
    """
    distinct = {id(each): each for each in _offered}.values()
    fitting = [each for each in distinct if name_of(each).partition(":")[2] == name.partition(":")[2]]
    return [each for each in fitting if name_of(each) == name] or fitting


def find(name: str, setting: str = "network") -> Any:
    """Return the one offered object that has this name. It never guesses between several."""
    fitting = candidates(name)
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        raise GamesenvError(
            f"{len(fitting)} of the objects that you gave are called {name}, so the {setting} of this AlphaZero is "
            f"ambiguous. Pass the right one as {setting}= in Python, or give a report the sweep's arms as arms=."
        )
    way_out = f"Pass it as {setting}= in Python."
    class_name = name.partition(":")[2].rpartition(".")[2]
    flag = f"--network FILE.py:{class_name}" if name.startswith("__main__:") else f"--network {name}"
    if setting == "network":
        way_out = f"Pass the class: network={class_name} in Python, or {flag} to a command."
    elif setting == "selection":
        way_out = f"Pass it as selection= in Python, or {flag} to a command."
    raise GamesenvError(
        f"This AlphaZero uses your own {setting} {name}, and neither a run nor a setting imports code. {way_out}"
    )
