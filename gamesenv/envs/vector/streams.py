"""NumPy's default generator (PCG64) in compiled code, so that each game draws what a single environment would.

A stream is four words: the high and low halves of its state, and of its increment.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from gamesenv.games.bits import Bits, int64
from gamesenv.games.game import generator
from gamesenv.games.jit import inline
from gamesenv.games.rows import Row, Rows

WORDS = 4
_MULTIPLIER_HIGH, _MULTIPLIER_LOW = Bits(0x2360ED051FC65DA4), Bits(0x4385DF649FCCF645)


def _high_product_typer(context: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), generate


_high_product = cast(Callable[[Bits, Bits], Bits], intrinsic(_high_product_typer))


def seeded(seed: int) -> Row:
    state = generator(seed).bit_generator.state["state"]
    return np.array([*divmod(state["state"], 2**64), *divmod(state["inc"], 2**64)], np.uint64)


def unseeded(count: int) -> Rows:
    streams = np.random.default_rng().bit_generator.random_raw((count, WORDS))
    streams[:, -1] |= Bits(1)  # An increment is odd.
    return streams


@inline
def raw(stream: Row) -> Bits:
    """`rng.bit_generator.random_raw()`."""
    high = stream[0] * _MULTIPLIER_LOW + stream[1] * _MULTIPLIER_HIGH + _high_product(stream[1], _MULTIPLIER_LOW)
    low = stream[1] * _MULTIPLIER_LOW + stream[3]
    high += stream[2] + Bits(low < stream[3])
    stream[0], stream[1] = high, low
    mixed, turn = high ^ low, high >> Bits(58)
    return Bits((mixed >> turn) | (mixed << ((Bits(64) - turn) & Bits(63))))


@inline
def pick(stream: Row, count: int) -> int:
    """`int(rng.random() * count)`."""
    return int64(int64(raw(stream) >> Bits(11)) * 2.0**-53 * count)
