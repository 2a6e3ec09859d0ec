"""Users' own networks, by name. A run stores the name, and nothing here imports one. It needs no torch."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from gamesenv import GamesenvError

NetworkClass: TypeAlias = Callable[[tuple[int, ...], int, int], Any]
"""From the shape of an observation and the numbers of actions and of seats to a torch module."""

_offered: list[NetworkClass] = []


def name_of(network: NetworkClass) -> str:
    named: Any = getattr(network, "func", network)  # A `functools.partial` goes by the name of its class.
    return f"{named.__module__}:{getattr(named, '__qualname__', type(named).__qualname__)}"


def offered() -> list[NetworkClass]:
    return list(_offered)


@contextmanager
def offering(networks: Iterable[NetworkClass]) -> Iterator[None]:
    """Inside this, a run or a setting that names one of these classes gets it. `--network` works so."""
    before = offered()
    _offered.extend(networks)
    try:
        yield
    finally:
        _offered[:] = before


def find(name: str) -> NetworkClass:
    """The offered class of that name. Its module may differ, as that of a script does once it is imported."""
    class_name = name.partition(":")[2]
    fitting = [network for network in _offered if name_of(network).partition(":")[2] == class_name]
    if not fitting:
        raise GamesenvError(
            f"This AlphaZero uses your own network {name}, and neither a run nor a setting imports code. "
            f"Pass the class: network={class_name.rpartition('.')[2]} in Python, or --network {name} to a command."
        )
    return min(fitting, key=lambda network: name_of(network) != name)
