"""XXH64 for kernels. Transposition tables and search trees identify a position by this hash alone.

The algorithm is Yann Collet's. This version reads whole 64-bit words, and its seed is 0.
"""

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.jit.bits import ZERO, Bits
from gamesenv.core.jit.decorators import inline

_PRIME_1 = Bits(0x9E3779B185EBCA87)
_PRIME_2 = Bits(0xC2B2AE3D27D4EB4F)
_PRIME_3 = Bits(0x165667B19E3779F9)
_PRIME_4 = Bits(0x85EBCA77C2B2AE63)
_PRIME_5 = Bits(0x27D4EB2F165667C5)


@inline
def _rotate_left(word: Bits, places: int) -> Bits:
    return word << Bits(places) | word >> Bits(64 - places)


@inline
def _absorb(accumulator: Bits, word: Bits) -> Bits:
    return _rotate_left(accumulator + word * _PRIME_2, 31) * _PRIME_1


@inline
def xxh64(words: NDArray[np.uint64]) -> Bits:
    """Return the XXH64 hash of the words' little-endian bytes."""
    in_stripes = len(words) & ~3
    mixed = _PRIME_5
    if in_stripes:
        first, second, third, fourth = _PRIME_1 + _PRIME_2, _PRIME_2, ZERO, ZERO - _PRIME_1
        for start in range(0, in_stripes, 4):
            first = _absorb(first, words[Bits(start)])
            second = _absorb(second, words[Bits(start + 1)])
            third = _absorb(third, words[Bits(start + 2)])
            fourth = _absorb(fourth, words[Bits(start + 3)])
        mixed = _rotate_left(first, 1) + _rotate_left(second, 7) + _rotate_left(third, 12) + _rotate_left(fourth, 18)
        for accumulator in (first, second, third, fourth):
            mixed = (mixed ^ _absorb(ZERO, accumulator)) * _PRIME_1 + _PRIME_4
    mixed += Bits(8 * len(words))
    for index in range(in_stripes, len(words)):
        mixed = _rotate_left(mixed ^ _absorb(ZERO, words[Bits(index)]), 27) * _PRIME_1 + _PRIME_4
    mixed = (mixed ^ mixed >> Bits(33)) * _PRIME_2
    mixed = (mixed ^ mixed >> Bits(29)) * _PRIME_3
    return mixed ^ mixed >> Bits(32)
