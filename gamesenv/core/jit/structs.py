"""Many values in one object, which compiled code takes in a fraction of the time that it needs for them all."""

from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

from numba import types
from numba.core.imputils import impl_ret_borrowed
from numba.core.runtime.context import NRTContext
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.experimental import structref
from numba.extending import lower_builtin

from gamesenv.core.jit.decorators import IS_ENABLED, compiled, instruction
from gamesenv.core.jit.interpreter import stands_in_for
from gamesenv.core.system.signals import uninterrupted


class Struct(structref.StructRefProxy):  # type: ignore[misc]
    """Its fields can be read in compiled code only. Its arrays are shared with Python."""


class StructType(types.StructRef):  # type: ignore[misc]
    """Numba needs a subclass of this for each subclass of `Struct`."""


def _generate_bundle(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
    """Numba's own constructor is a function with machine code of its own, which takes several times as long to make."""
    result = signature.return_type
    new = context.typing_context.resolve_value_type(structref.new)
    call = new.get_call_type(context.typing_context, (types.TypeRef(result),), {})
    bundle = context.get_function(new, call)(builder, [context.get_dummy_value()])
    for (name, field_type), value in zip(result.field_dict.items(), values, strict=True):
        context.get_setattr(name, types.void(result, field_type))(builder, (bundle, value))
    return bundle


def define(bundle: type[Struct], numba_type: type[StructType], fields: Sequence[str]) -> None:
    """Let kernels make the bundle, by calling its class with these fields."""
    structref.define_boxing(structref.register(numba_type), bundle)

    @infer_global(bundle)
    class Constructor(AbstractTemplate):  # type: ignore[misc]
        def generic(self, field_types: Sequence[Any], keywords: object) -> Any:
            return numba_type(list(zip(fields, field_types, strict=True)))(*field_types)

    lower_builtin(bundle, types.VarArg(types.Any))(_generate_bundle)
    bundle._fields = tuple(fields)  # For the fingerprints of those kernels.
    in_python = stands_in_for(bundle)(namedtuple(bundle.__name__, fields))
    if not IS_ENABLED:
        bundle.__new__ = lambda cls, *values: in_python(*values)  # type: ignore[assignment]


def with_pointers(constructor: Callable[..., Any], field_types: Mapping[str, Any], *values: Any) -> Any:
    """Make a bundle that holds kernels as pointers, so that what takes it is compiled once for all of them.

    `constructor` is a routine that passes its arguments on to the bundle's class.
    """
    for field_type, value in zip(field_types.values(), values, strict=True):
        if isinstance(field_type, types.FunctionType):
            compiled(value, field_type.signature.args)
    return uninterrupted(cast(Any, constructor).compile(tuple(field_types.values())), *values)


def _fields_typer(context: Any, bundle: Any) -> Any:
    payload = bundle.get_data_type()
    result = types.Tuple(list(payload.field_dict.values()))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        memory = context.make_helper(builder, bundle, arguments[0]).meminfo
        address = NRTContext(context, enabled=True).meminfo_data(builder, memory)
        pointer = builder.bitcast(address, context.get_value_type(payload).as_pointer())
        fields = context.make_helper(builder, payload, ref=pointer)
        values = context.make_tuple(builder, result, [getattr(fields, name) for name in payload.field_dict])
        return impl_ret_borrowed(context, builder, result, values)

    return result(bundle), generate


@instruction(_fields_typer)
def fields_of(bundle: Any) -> Any:
    """Return a bundle's fields as a tuple, in a `kernel`. Reading them as attributes would count references."""
    return tuple(bundle)


stands_in_for(fields_of)(tuple)
