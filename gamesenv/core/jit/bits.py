"""Bit operations and random numbers for kernels.

Numba turns a mix of signed and unsigned 64-bit integers into signed ones or floats. So combine a bitboard
only with other `Bits`, and pass a small number that is read from a row through `int64` first.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core.cgutils import get_or_insert_function, make_bytearray
from numpy.typing import NDArray

from gamesenv.core.jit.decorators import inline, instruction

Bits: TypeAlias = np.uint64
"""An unsigned 64-bit word. Shift a bitboard by `Bits(n)`, not by a plain int."""
ZERO = Bits(0)
ONE = Bits(1)

int64 = cast(Callable[[Any], int], np.int64)
"""Convert a number to a signed integer. In a kernel, `int()` would leave an unsigned number unsigned."""


def _counting_typer(name: str) -> Callable[..., Any]:
    def typer(context: Any, bits: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            zero_is_undefined = [] if name == "ctpop" else [context.get_constant(types.boolean, False)]
            return getattr(builder, name)(arguments[0], *zero_is_undefined)

        return types.int64(types.uint64), generate

    typer.__name__ = name
    return typer


@instruction(_counting_typer("ctpop"))
def popcount(bits: Bits) -> int:
    """Return the number of set bits. Only kernels can call this."""
    return int(bits).bit_count()


@instruction(_counting_typer("cttz"))
def lowest(bits: Bits) -> int:
    """Return the index of the lowest set bit, or 64 if there is none. Only kernels can call this."""
    return (int(bits) & -int(bits)).bit_length() - 1 if bits else 64


def _unpack_byte_typer(context: Any, array: Any, start: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array_value, offset, word = arguments
        data = context.make_array(array)(context, builder, array_value).data
        vector_pointer = ir.VectorType(context.get_value_type(array.dtype), 8).as_pointer()
        # A table of all 256 bytes is quicker than any way of working the eight numbers out.
        table = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(str(array.dtype))
        stored = context.insert_unique_const(builder.module, f"unpack.{array.dtype}", make_bytearray(table.tobytes()))
        stored.align = 32
        byte = builder.and_(word, word.type(255))
        source = builder.gep(builder.bitcast(stored, vector_pointer), [byte])
        target = builder.bitcast(builder.gep(data, [offset]), vector_pointer)
        builder.store(builder.load(source, align=1), target, align=1)

    return types.void(array, types.int64, types.uint64), generate


@instruction(_unpack_byte_typer)
def _unpack_byte(array: NDArray[Any], start: int, bits: Bits) -> None:
    """Write the lowest eight bits as eight array elements, with one vector load and one vector store."""
    array[start : start + 8] = [int(bits) >> index & 1 for index in range(8)]


@inline
def unpack_bits(array: NDArray[Any], start: int, count: int, bits: Bits) -> None:
    """Write the lowest `count` bits, at least 8, as zeros and ones into a contiguous array from `start` on."""
    for done in range(0, 56, 8):  # A fixed length, so that it is unrolled.
        if done + 8 < count:
            _unpack_byte(array, start + done, bits >> Bits(done))
    _unpack_byte(array, start + count - 8, bits >> Bits(count - 8))


@inline
def bit(index: int) -> Bits:
    """Return a word in which only the bit with this index is set."""
    return ONE << Bits(index)


@inline
def has(bits: Bits, index: int) -> bool:
    """Return whether the bit with this index is set in `bits`."""
    return bool((bits >> Bits(index)) & ONE)


def _deposit_typer(context: Any, value: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = arguments[0].type
        # NUMBA_CPU_NAME and NUMBA_CPU_FEATURES make Numba compile for another processor than this one.
        is_for_host = config.CPU_NAME is None and config.CPU_FEATURES is None
        if not (is_for_host and binding.get_host_cpu_features().get("bmi2")):
            return word(0)
        deposit = get_or_insert_function(builder.module, ir.FunctionType(word, [word, word]), "llvm.x86.bmi.pdep.64")
        return builder.call(deposit, arguments)

    return types.uint64(types.uint64, types.uint64), generate


@instruction(_deposit_typer)
def _deposit(value: Bits, bits: Bits) -> Bits:
    """Return the result of x86's PDEP instruction, or zero where that instruction is not available."""
    return ZERO


@inline
def nth_set_bit(bits: Bits, n: int) -> int:
    """Return the index of the n-th set bit, counting from the lowest, which is number 0."""
    found = _deposit(bit(n), bits)
    if found:
        return lowest(found)
    for _ in range(n):
        bits &= bits - ONE
    return lowest(bits)


@inline
def next_random(seed: Bits) -> Bits:
    """Return a pseudo-random word, by SplitMix64's mixing function. Pass the result in again to get the next one."""
    mixed = seed + Bits(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> Bits(30))) * Bits(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> Bits(27))) * Bits(0x94D049BB133111EB)
    return mixed ^ (mixed >> Bits(31))


@inline
def random_below(random: Bits, bound: int) -> int:
    """Return a uniformly random number in `range(bound)`, made from the top half of a random word."""
    return int64(((random >> Bits(32)) * Bits(bound)) >> Bits(32))
