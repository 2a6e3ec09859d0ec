"""Named tuples that are passed to a helper as one value.

Numba passes each number of each array in a tuple as an argument of its own. For a search tree that is some eighty,
and writing them out at every call takes a fifth of the compiler's time. Once a helper is inlined, both ways are equal.
"""

from typing import Any

from numba import types
from numba.extending import lower_cast, models, register_model


class _WholeTuple(types.NamedTuple):  # type: ignore[misc]
    def unify(self, typing_context: Any, other: Any) -> Any:
        """For a variable that holds now an argument, and now a new tuple."""
        return other if other == passed(self, whole=False) else None


@register_model(_WholeTuple)
class _WholeTupleModel(models.TupleModel):  # type: ignore[misc]
    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    def from_argument(self, builder: Any, value: Any) -> Any:
        return value


def _as_it_is(context: Any, builder: Any, from_type: Any, to_type: Any, value: Any) -> Any:
    return value


lower_cast(types.NamedTuple, _WholeTuple)(_as_it_is)
lower_cast(_WholeTuple, types.NamedTuple)(_as_it_is)


def passed(argument_type: Any, *, whole: bool) -> Any:
    """The type as which an argument is passed."""
    if not isinstance(argument_type, types.NamedTuple):
        return argument_type
    return (_WholeTuple if whole else types.NamedTuple)(argument_type.types, argument_type.instance_class)
