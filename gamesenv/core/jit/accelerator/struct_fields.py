"""Reads a struct's fields in a kernel, which has no reference counting and so cannot use Numba's own attributes."""

from typing import Any

from numba import types
from numba.core.imputils import impl_ret_borrowed
from numba.core.runtime.context import NRTContext
from numba.extending import intrinsic


def _fields_typer(context: Any, struct: Any) -> Any:
    payload = struct.get_data_type()
    result = types.Tuple(list(payload.field_dict.values()))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        memory = context.make_helper(builder, struct, arguments[0]).meminfo
        address = NRTContext(context, enabled=True).meminfo_data(builder, memory)
        pointer = builder.bitcast(address, context.get_value_type(payload).as_pointer())
        fields = context.make_helper(builder, payload, ref=pointer)
        values = context.make_tuple(builder, result, [getattr(fields, name) for name in payload.field_dict])
        return impl_ret_borrowed(context, builder, result, values)

    return result(struct), generate


fields_of = intrinsic(_fields_typer)
