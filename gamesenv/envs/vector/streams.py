"""NumPy's default generator (PCG64) in compiled code, so that each game draws what a single environment would.

A stream is four words: the high and low halves of its state, and of its increment.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from gamesenv.core.bits import Bits, int64
from gamesenv.core.jit import inline
from gamesenv.core.rows import Row, Rows
from gamesenv.core.seeding import make_rng

WORDS = 4
_MULTIPLIER_HIGH = Bits(0x2360ED051FC65DA4)
_MULTIPLIER_LOW = Bits(0x4385DF649FCCF645)


def _high_product_typer(context: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), generate


_high_product = cast(Callable[[Bits, Bits], Bits], intrinsic(_high_product_typer))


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
    return int64(next_word(stream) >> Bits(11)) * 2.0**-53


@inline
def next_index(stream: Row, count: int) -> int:
    """`int(rng.random() * count)`."""
    return int64(next_float(stream) * count)
