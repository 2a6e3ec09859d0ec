"""Instructions for kernels that Numba does not offer: memory on the stack, and fetching memory ahead of its use."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from gamesenv.core.jit.decorators import instruction


def stack_of(words: int) -> Callable[[], NDArray[np.uint64]]:
    """Return a function with which a kernel allocates `words` words on its stack. They can only be indexed."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, ir.IntType(64), size=words)

    def stack_words(context: Any) -> Any:
        return types.CPointer(types.uint64)(), generate

    return instruction(stack_words)(lambda: np.empty(words, np.uint64))


def _address_typer(context: Any, pointer: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], cgutils.voidptr_t)

    return types.voidptr(pointer), generate


@instruction(_address_typer)
def address_of(words: NDArray[np.uint64]) -> Any:
    """Return the address of words from `stack_of`, so that `numba.carray` can view them as an array of any dtype."""
    return words.ctypes.data_as(ctypes.c_void_p)


def _prefetch_typer(context: Any, array: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = builder.bitcast(context.make_array(array)(context, builder, arguments[0]).data, cgutils.voidptr_t)
        number = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
        prefetch = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(prefetch, [start, number(0), number(3), number(1)])  # A read of data, into every cache level.

    return types.void(array), generate


@instruction(_prefetch_typer)
def prefetch(array: NDArray[np.uint64]) -> None:
    """Ask the processor to start loading the array's first cache line, so that a later read need not wait."""
