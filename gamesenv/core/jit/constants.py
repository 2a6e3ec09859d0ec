"""`Constants`, through which compiled code reads the attributes of an object."""

from types import ModuleType
from typing import Any


class Constants(ModuleType):
    """Named values that are fixed when a kernel is compiled. Numba treats the attributes of any module in that way."""


def items_of(constants: Constants) -> tuple[tuple[str, Any], ...]:
    """Return the name and the value of each attribute that has been set, in alphabetical order."""
    return tuple((name, vars(constants)[name]) for name in sorted(vars(constants)) if not name.startswith("__"))
