"""A position as a row of 64-bit words, and the header that every game's row starts with.

MOVER   The seat to move.
RESULT  0 while the game is live. Then 1, plus bit `seat + 1` for each winner; a draw has no winner.
SECRET  0, or 1 + a value that chance has fixed and nobody has seen. Only `apply` may read the
        value, and it clears the word when it does. Search treats that moment as a chance event.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.bits import ONE, ZERO, Bits, bit, has, next_random, popcount
from gamesenv.core.jit import inline

Row: TypeAlias = NDArray[np.uint64]
Rows: TypeAlias = NDArray[np.uint64]
Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Observation: TypeAlias = NDArray[np.float32]
Mask: TypeAlias = NDArray[np.int8]

MOVER = 0
"""The index of the word that holds the seat to move."""
RESULT = 1
"""The index of the word that holds the result: 0 while the game is live, then `DRAWN`, `won_by` or `lost_by`."""
SECRET = 2
HEADER = 3
"""The number of words that every row starts with. A game's own words follow."""
DRAWN = ONE
"""The result of a draw."""


def public_rows(rows: Rows) -> Rows:
    """A copy of one row or many that says only whether there is a secret, and not its value."""
    copied = rows.copy()
    copied[..., SECRET] = rows[..., SECRET] != 0
    return copied


@inline
def won_by(seat: int) -> Bits:
    """The result of a game that this seat wins alone."""
    return ONE | bit(seat + 1)


@inline
def lost_by(seat: int, players: int) -> Bits:
    """The result of a game that this seat loses, and all the others win."""
    return (bit(players + 1) - ONE) ^ bit(seat + 1)


@inline
def payoff(result: Bits, seat: int, players: int) -> float:
    """A seat's return: the winners share +1 and the others share -1."""
    winners = popcount(result >> ONE)
    if winners == 0:
        return 0.0
    return 1.0 / winners if has(result, seat + 1) else -1.0 / (players - winners)


@inline
def copy_row(source: Row, target: Row) -> None:
    for word in range(len(source)):
        target[word] = source[word]


@inline
def hash_row(row: Row) -> Bits:
    mixed = ZERO
    for word in range(len(row)):
        mixed = (mixed ^ row[word]) * Bits(0x9E3779B97F4A7C15)
        mixed ^= mixed >> Bits(29)
    return next_random(mixed)


@inline
def reveals(before: Row, after: Row) -> bool:
    """Whether the move between two rows showed the secret."""
    return bool(before[SECRET] != ZERO and after[SECRET] == ZERO)
