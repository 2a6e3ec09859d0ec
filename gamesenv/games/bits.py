"""Bit tricks and random numbers for kernels.

Numba turns a mix of signed and unsigned 64-bit integers into signed ones or floats, so bitboards
meet only other `Bits`, and small numbers read from a row go through `int64` first.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
from numba import types
from numba.extending import intrinsic

from gamesenv.games.jit import inline

Bits: TypeAlias = np.uint64
ZERO = Bits(0)
ONE = Bits(1)

int64 = cast(Callable[[Any], int], np.int64)
"""A signed cast inside kernels, where `int()` would leave an unsigned number unsigned."""


def _counting_instruction(name: str) -> Callable[[Bits], int]:
    def typer(context: Any, bits: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            zero_is_undefined = [] if name == "ctpop" else [context.get_constant(types.boolean, False)]
            return getattr(builder, name)(arguments[0], *zero_is_undefined)

        return types.int64(types.uint64), generate

    typer.__name__ = name
    return cast(Callable[[Bits], int], intrinsic(typer))


popcount = _counting_instruction("ctpop")
lowest = _counting_instruction("cttz")
leading_zeros = _counting_instruction("ctlz")


@inline
def bit(index: int) -> Bits:
    return ONE << Bits(index)


@inline
def has(bits: Bits, index: int) -> bool:
    return bool((bits >> Bits(index)) & ONE)


@inline
def nth(bits: Bits, n: int) -> int:
    """The index of the n-th set bit, counting from 0."""
    for _ in range(n):
        bits &= bits - ONE
    return lowest(bits)


@inline
def next_random(seed: Bits) -> Bits:
    """The next number of a well-mixed stream (SplitMix64's finaliser, fed its own output)."""
    mixed = seed + Bits(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> Bits(30))) * Bits(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> Bits(27))) * Bits(0x94D049BB133111EB)
    return mixed ^ (mixed >> Bits(31))


@inline
def below(random: Bits, bound: int) -> int:
    """A number in `range(bound)`, from the top half of a random word."""
    return int64(((random >> Bits(32)) * Bits(bound)) >> Bits(32))
