"""The history heuristic with which the alpha-beta from the rules learns its move ordering during a search.

A move is identified by the bits that it changes in the row, which separates the cells on which one action can land. It
has a weight for each bit of the row, so its ordering score ("merit") depends on the rest of the board. In an
interpreted game, a move is identified by its action and has only one weight.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.jit import inline
from gamesenv.core.jit.bits import ONE, ZERO, Bits, int64, lowest
from gamesenv.core.jit.interpreter import stands_in_for
from gamesenv.core.simulator.rows import HEADER, Ints, Row

Weights = NDArray[np.int32]

_CHANGE_BITS = 10
_ROW_BITS = 256
"""The number of bits of a row that have their own weights. Later bits share these weights."""
_BIAS = _ROW_BITS
_MIXER = Bits(0x9E3779B97F4A7C15)
_GAIN_BITS = 12
"""A gain of 1 raises a weight by `2**_GAIN_BITS`."""
_MEMORY_BITS = 14
"""The decay of the weights: a weight forgets its past after gains of about `2**_MEMORY_BITS` in all."""


def new_weights() -> Weights:
    """Return weights that prefer no move. They are indexed by the mover, by `change_of` and by the bit."""
    return np.zeros((2, 2**_CHANGE_BITS, _ROW_BITS + 1), np.int32)


@inline
def change_of(row: Row, child: Row, action: int) -> int:
    """Return a hash of a move: its action, the bits that it sets, and the words in which it clears any bits."""
    mixed = Bits(action)
    for word in range(HEADER, len(row)):
        mixed = (mixed * _MIXER + (child[word] & ~row[word]) + Bits(row[word] & ~child[word] != ZERO)) * _MIXER
        mixed ^= mixed >> Bits(32)
    return int64(mixed * _MIXER >> Bits(64 - _CHANGE_BITS))


@inline
def list_bits(row: Row, bits: Ints) -> int:
    """Write a bias feature and then the indices of the row's set bits into `bits`, and return their number."""
    bits[0] = _BIAS
    count = 1
    for word in range(HEADER, len(row)):
        rest = row[word]
        while rest and count < len(bits):
            bits[count] = (64 * (word - HEADER) + lowest(rest)) % _ROW_BITS
            rest &= rest - ONE
            count += 1
    return count


@inline
def merit_of(weights: Weights, bits: Ints) -> int:
    """Return the merit of the move that has these weights, in a position with these bits. Higher is tried sooner."""
    merit = 0
    for bit in bits:
        merit += int64(weights[Bits(bit)])
    return merit


@inline
def learn(weights: Weights, bits: Ints, gain: int) -> None:
    """Raise a move's merit in positions that have these bits, or lower it if `gain` is negative."""
    gain = min(gain, 1 << _MEMORY_BITS)
    for bit in bits:
        weights[Bits(bit)] += (gain << _GAIN_BITS) - (int64(weights[Bits(bit)]) * abs(gain) >> _MEMORY_BITS)


@stands_in_for(change_of)
def _action_as_change(row: Any, child: Any, action: int) -> int:
    return action % (1 << _CHANGE_BITS)


@stands_in_for(list_bits)
def _only_the_bias(row: Any, bits: Ints) -> int:
    bits[0] = _BIAS
    return 1


@stands_in_for(merit_of)
def _merit_of_the_bias(weights: Weights, bits: Ints) -> int:
    return int(weights[_BIAS])


@stands_in_for(learn)
def _learn_the_bias(weights: Weights, bits: Ints, gain: int) -> None:
    gain = min(gain, 1 << _MEMORY_BITS)
    weights[_BIAS] += (gain << _GAIN_BITS) - (int(weights[_BIAS]) * abs(gain) >> _MEMORY_BITS)
