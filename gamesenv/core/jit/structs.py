"""Structs: objects with named fields, which Python passes to compiled code much faster than the separate values.

A struct can hold kernels as function pointers. Code that takes such a struct is compiled once for all games.
"""

from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numba import types
from numba.experimental import structref
from numba.extending import overload

from gamesenv.core.jit.decorators import BACKEND_NAME, backend, specialised
from gamesenv.core.jit.interpreter import stands_in_for
from gamesenv.core.system.signals import uninterrupted


class Struct(structref.StructRefProxy):  # type: ignore[misc]
    """The base class of structs. Only compiled code can read their fields. Their arrays are shared with Python."""


class StructType(types.StructRef):  # type: ignore[misc]
    """The base class of the structs' Numba types. Each subclass of `Struct` needs a subclass of this."""


def define(struct: type[Struct], numba_type: type[StructType], fields: Sequence[str]) -> None:
    """Register a struct with Numba. An allocating kernel can then create one by calling its class with these fields."""
    structref.define_boxing(structref.register(numba_type), struct)
    # `structref.define_constructor` does the same without inlining, which adds half a second to the first start.
    arguments = ", ".join(fields)
    source = f"""
def typer({arguments}):
    struct_type = numba_type(list(zip({list(fields)}, [{arguments}])))
    def create({arguments}):
        struct = new(struct_type)
        {"; ".join(f"struct.{name} = {name}" for name in fields)}
        return struct
    return create
"""
    names: dict[str, Any] = {"__name__": __name__, "numba_type": numba_type, "new": structref.new}
    exec(source, names)
    overload(struct, inline="always")(names["typer"])
    struct._fields = tuple(fields)  # The compile cache identifies the class by these.
    in_python = stands_in_for(struct)(namedtuple(struct.__name__, fields))
    if BACKEND_NAME == "uncompiled":
        struct.__new__ = lambda cls, *values: in_python(*values)  # type: ignore[assignment]


def with_pointers(constructor: Callable[..., Any], field_types: Mapping[str, Any], *values: Any) -> Any:
    """Create a struct in which each kernel among the values becomes a function pointer.

    Args:
        constructor: An allocating kernel that passes its arguments on to the struct's class.
        field_types: The Numba type of each field. A kernel's field has a `FunctionType`.
        *values: The value of each field.
    """
    fields = [
        backend.for_pointer(value, kind.signature.args) if isinstance(kind, types.FunctionType) else value
        for kind, value in zip(field_types.values(), values, strict=True)
    ]
    return uninterrupted(specialised(constructor, list(field_types.values())), *fields)


fields_of: Callable[[Any], Any] = backend.fields_of
"""Return all the fields of a struct as a tuple, in a kernel. Only allocating kernels can read them as attributes."""
stands_in_for(fields_of)(tuple)
