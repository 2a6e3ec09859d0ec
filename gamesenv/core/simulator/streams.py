"""NumPy's random numbers in compiled code, so that a kernel draws what a `Generator` would.

A stream is four words. It is either a PCG64 of its own: the high and low halves of its state, and of its increment,
which is odd. Or it is borrowed from a `Generator`: the addresses of two functions and of their state, and a zero.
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
    """Return the typer of an instruction that calls the C function at one address with another address."""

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
    """Draws from it advance `rng`, which the caller must keep alive."""
    interface = rng.bit_generator.ctypes
    functions = (ctypes.cast(each, ctypes.c_void_p).value for each in (interface.next_uint64, interface.next_double))
    return np.array([*functions, interface.state_address, 0], np.uint64)


def seeded(seed: int) -> Row:
    state = make_rng(seed).bit_generator.state["state"]
    return np.array([*divmod(state["state"], 2**64), *divmod(state["inc"], 2**64)], np.uint64)


def unseeded(count: int) -> Rows:
    streams = np.random.default_rng().bit_generator.random_raw((count, WORDS))
    streams[:, -1] |= Bits(1)  # An increment is odd.
    return streams


@inline
def next_word(stream: Row) -> Bits:
    """`rng.bit_generator.random_raw()`."""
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
    """`rng.random()`."""
    if not stream[3]:
        return _call_for_float(stream[1], stream[2])
    return int64(next_word(stream) >> Bits(11)) * 2.0**-53


@inline
def next_index(stream: Row, count: int) -> int:
    """`int(rng.random() * count)`."""
    return int64(next_float(stream) * count)
