"""What lets several threads grow one tree: a spin lock in each node, and a fence. They are for kernels."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_BYTE = ir.IntType(8)


def _lock_byte(builder: Any, node_type: Any, node: Any) -> Any:
    return builder.gep(builder.bitcast(node, _BYTE.as_pointer()), [ir.IntType(32)(node_type.offset("locked"))])


def _try_lock_typer(context: Any, node: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        before = builder.atomic_rmw("xchg", _lock_byte(builder, node, arguments[0]), _BYTE(1), "acquire")
        return builder.icmp_unsigned("==", before, _BYTE(0))

    return types.boolean(node), generate


def _unlock_typer(context: Any, node: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store_atomic(_BYTE(0), _lock_byte(builder, node, arguments[0]), "release", align=1)

    return types.void(node), generate


def _fence_typer(context: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.fence("acq_rel")

    return types.void(), generate


try_lock = cast(Callable[[Any], bool], intrinsic(_try_lock_typer))
"""Takes a record with the field `locked`. False if another thread holds it."""
unlock = cast(Callable[[Any], None], intrinsic(_unlock_typer))
fence = cast(Callable[[], None], intrinsic(_fence_typer))
"""Keeps the writes on its two sides in their order, and the reads too. It stands between data and their flag."""
