"""The instructions with which several threads grow one tree: a lock in each node, a memory fence, and a yield."""

import ctypes
import sys
import threading
import time
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from gamesenv.core.jit import instruction

_BYTE = ir.IntType(8)
_exchange_lock = threading.Lock()
"""Makes `try_lock` atomic when compiling is disabled."""
_YIELD_SYMBOL = "gamesenv_yield"
_SYSTEM_YIELD = ctypes.CDLL("kernel32").SwitchToThread if sys.platform == "win32" else ctypes.CDLL(None).sched_yield
binding.add_symbol(_YIELD_SYMBOL, ctypes.cast(_SYSTEM_YIELD, ctypes.c_void_p).value)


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


def _yield_typer(context: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function_type = ir.FunctionType(ir.IntType(32), [])
        builder.call(cgutils.get_or_insert_function(builder.module, function_type, _YIELD_SYMBOL), [])

    return types.void(), generate


@instruction(_try_lock_typer)
def try_lock(node: Any) -> bool:
    """Take the lock of a record with the field `locked`. Return False if another thread holds it."""
    with _exchange_lock:
        before, node["locked"] = node["locked"], 1
    return not before


@instruction(_unlock_typer)
def unlock(node: Any) -> None:
    node["locked"] = 0


@instruction(_fence_typer)
def fence() -> None:
    """Keep the processor from moving reads and writes across this point. It stands between data and their flag."""


@instruction(_yield_typer)
def yield_processor() -> None:
    """Let another thread run. A thread that waits must do so, because the one that it waits for may have no core."""
    time.sleep(0)
