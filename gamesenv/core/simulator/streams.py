"""Random streams, which let a kernel draw the same numbers as a NumPy `Generator`.

A stream is an array of four words, in one of two forms. A stream with its own PCG64 generator holds the high and low
halves of the state, and then those of the increment, which is odd. A stream that is borrowed from a `Generator` holds
the addresses of its `next_uint64` and `next_double` functions, the address of its state, and a zero.
"""

import ctypes
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from gamesenv.core.jit import inline, instruction
from gamesenv.core.jit.bits import Bits, int64
from gamesenv.core.seeding import make_rng
from gamesenv.core.simulator.rows import Row, Rows

WORDS = 4
_MULTIPLIER_HIGH = Bits(0x2360ED051FC65DA4)
_MULTIPLIER_LOW = Bits(0x4385DF649FCCF645)


def _high_product_typer(context: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), generate


@instruction(_high_product_typer)
def _high_product(first: Bits, second: Bits) -> Bits:
    """Return the upper 64 bits of a 128-bit product."""
    return Bits(int(first) * int(second) >> 64)


def _calling_typer(result: Any) -> Any:
    """Return the typer of an instruction that calls a C function, given its address and a pointer argument."""

    def typer(context: Any, function: Any, state: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pointer = ir.IntType(8).as_pointer()
            function_type = ir.FunctionType(context.get_value_type(result), [pointer])
            callee = builder.inttoptr(arguments[0], function_type.as_pointer())
            return builder.call(callee, [builder.inttoptr(arguments[1], pointer)])

        return result(types.uint64, types.uint64), generate

    typer.__name__ = f"call_{result}"
    return typer


@instruction(_calling_typer(types.uint64))
def _call_for_word(function: Bits, state: Bits) -> Bits:
    return Bits(ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_void_p)(int(function))(int(state)))


@instruction(_calling_typer(types.float64))
def _call_for_float(function: Bits, state: Bits) -> float:
    return float(ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p)(int(function))(int(state)))


def borrowed(rng: np.random.Generator) -> Row:
    """Return a stream whose draws advance `rng`. The caller must keep `rng` alive while the stream is in use."""
    interface = rng.bit_generator.ctypes
    functions = (ctypes.cast(each, ctypes.c_void_p).value for each in (interface.next_uint64, interface.next_double))
    return np.array([*functions, interface.state_address, 0], np.uint64)


def seeded(seed: int) -> Row:
    """Return a stream that draws the same numbers as `np.random.default_rng(seed)`."""
    state = make_rng(seed).bit_generator.state["state"]
    return np.array([*divmod(state["state"], 2**64), *divmod(state["inc"], 2**64)], np.uint64)


def unseeded(count: int) -> Rows:
    """Return `count` unpredictable streams, one in each row."""
    streams = np.random.default_rng().bit_generator.random_raw((count, WORDS))
    streams[:, -1] |= Bits(1)  # PCG64 needs an odd increment.
    return streams


@inline
def next_word(stream: Row) -> Bits:
    """Return the stream's next 64-bit word, as `rng.bit_generator.random_raw()` would."""
    if not stream[3]:
        return _call_for_word(stream[0], stream[2])
    high = stream[0] * _MULTIPLIER_LOW + stream[1] * _MULTIPLIER_HIGH + _high_product(stream[1], _MULTIPLIER_LOW)
    low = stream[1] * _MULTIPLIER_LOW + stream[3]
    high += stream[2] + Bits(low < stream[3])
    stream[0] = high
    stream[1] = low
    mixed = high ^ low
    turn = high >> Bits(58)
    return Bits((mixed >> turn) | (mixed << ((Bits(64) - turn) & Bits(63))))


@inline
def next_float(stream: Row) -> float:
    """Return the stream's next float in [0, 1), as `rng.random()` would."""
    if not stream[3]:
        return _call_for_float(stream[1], stream[2])
    return int64(next_word(stream) >> Bits(11)) * 2.0**-53


@inline
def next_index(stream: Row, count: int) -> int:
    """Return a random index below `count`, as `int(rng.random() * count)` would."""
    return int64(next_float(stream) * count)
