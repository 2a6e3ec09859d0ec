"""The representation of a position as a row of 64-bit words, and the header that starts every game's row.

MOVER   The seat to move.
RESULT  0 while the game is unfinished. Afterwards bit 0 is set, and so is bit `seat + 1` for each winner.
        A draw has no winner. If the word is `SCORED`, the row's last words hold the returns (see `set_return`).
SECRET  0 if no chance lies ahead. Otherwise it decides the outcomes of chance, as `chance.py` describes.

An interpreted game has rows of objects with the same header. Generic code must read results only through the functions
of this module, which `stand_ins.py` replaces with Python equivalents for such a game.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.errors import GamesenvError
from gamesenv.core.jit import inline
from gamesenv.core.jit.bits import ONE, Bits, bit, has, int64, popcount
from gamesenv.core.jit.hashing import xxh64

Row: TypeAlias = NDArray[np.uint64]
Rows: TypeAlias = NDArray[np.uint64]
Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Observation: TypeAlias = NDArray[np.float32]
Mask: TypeAlias = NDArray[np.int8]
Flags: TypeAlias = NDArray[np.bool_]

MOVER = 0
"""The index of the word that holds the seat to move."""
RESULT = 1
"""The index of the word that holds the result: 0 until the game ends, then `DRAWN`, `won_by`, `lost_by` or `SCORED`."""
SECRET = 2
"""The index of the word that decides the outcomes of chance, or holds 0 if no chance lies ahead."""
HEADER = 3
"""The number of words in the header that starts every row. A game's own words follow it."""
DRAWN = ONE
"""The value of the `RESULT` word in a drawn game."""
SCORED = Bits(1 << 8 | 1)
"""The value of the `RESULT` word in a game that `set_return` has ended."""
MUST_DECLARE_RETURNS = "A game whose kernels call set_return must set is_zero_sum = False in its class."
HURRY = 1e-6
"""The relative bonus of a `SCORED` result for each ply by which it comes sooner. It only breaks ties."""


def public_rows(rows: Rows) -> Rows:
    """Return a copy of one row or many in which `SECRET` shows only whether there is a secret, and not its value."""
    copied = rows.copy()
    copied[..., SECRET] = rows[..., SECRET] != 0
    return copied


@inline
def won_by(seat: int) -> Bits:
    """Return the value of the `RESULT` word for a game that `seat` wins alone."""
    return ONE | bit(seat + 1)


@inline
def lost_by(seat: int, players: int) -> Bits:
    """Return the value of the `RESULT` word for a game that `seat` loses and all other `players` win."""
    return (bit(players + 1) - ONE) ^ bit(seat + 1)


@inline
def set_return(row: Row, seat: int, value: float) -> None:
    """End the game in `row`, and give `seat` the return `value`, from -1 to 1. Call this for every seat.

    The returns are stored at the end of the row, so `start_row` must leave one last word free for each seat.
    """
    row[RESULT] = SCORED
    row[len(row) - 1 - seat] = np.float64(value + 0.0).view(np.uint64)


@inline
def has_own_returns(row: Row) -> bool:
    """Return whether `set_return` has ended the game."""
    return bool(row[RESULT] == SCORED)


@inline
def payoff(row: Row, seat: int, players: int) -> float:
    """Return the return of `seat`, which is 0 until the game ends.

    Unless `set_return` has given other returns, the winners share +1, the losers share -1, and a draw is 0.
    """
    result = row[RESULT]
    if result == SCORED:
        return float(np.uint64(row[len(row) - 1 - seat]).view(np.float64))
    winners = popcount(result >> ONE)
    if winners == 0:
        return 0.0
    return 1.0 / winners if has(result, seat + 1) else -1.0 / (players - winners)


@inline
def set_margin(row: Row, margin: float) -> None:
    """Store the first seat's final margin in a two-player row, in the word before the returns."""
    row[len(row) - 3] = np.float64(margin + 0.0).view(np.uint64)


@inline
def stored_margin(row: Row, seat: int) -> float:
    """Return the final margin of `seat` that `set_margin` stored, or 0 if the game did not end by its rules."""
    margin = float(np.uint64(row[len(row) - 3]).view(np.float64)) if row[RESULT] == SCORED else 0.0
    return 0.0 - margin if seat else margin


@inline
def copy_row(source: Row, target: Row) -> None:
    for word in range(len(source)):
        target[word] = source[word]


@inline
def hash_row(row: Row) -> Bits:
    """Return the 64-bit key that identifies a position in a table or a tree."""
    return xxh64(row)


@inline
def hash_position(row: Row, words: tuple[int, int]) -> Bits:
    """Return a 64-bit key of the range `words` of a row, which is the game's `position_words`."""
    return xxh64(row[words[0] : words[1]])


@inline
def is_same_position(row: Row, other: Row, words: tuple[int, int]) -> bool:
    """Return whether two rows agree in the range `words`, which is the game's `position_words`."""
    same = True
    for word in range(words[0], words[1]):
        same &= row[word] == other[word]
    return same


@inline
def forfeit(row: Row, players: int) -> None:
    """End an unfinished game as a loss for the mover, in place."""
    row[RESULT] = lost_by(int64(row[MOVER]), players)


@inline
def urgent_value(row: Row, seat: int, players: int, plies_to_spare: int) -> float:
    """Return the value of a finished game for `seat` in a depth-limited search.

    A win or a loss outweighs any heuristic value. Its size grows with `plies_to_spare`, the unused search depth, so
    that the search prefers quick wins and slow losses.
    """
    value = payoff(row, seat, players)
    if row[RESULT] == SCORED:
        return value * (1 + HURRY * plies_to_spare)
    return float(np.sign(value)) * (1.0 + 0.01 * plies_to_spare)


@inline
def checked_heuristic(value: float) -> float:
    """Return a heuristic's value, or raise `GamesenvError` if it is not from -1 to 1.

    A larger value would outweigh a win and mislead the search.
    """
    if not -1 <= value <= 1:
        raise GamesenvError(
            "The game's heuristic gave a value that is not from -1 to 1. Scale it, for example with tanh. "
            "gamesenv.check_game shows where this happens."
        )
    return value


@inline
def make_public(row: Row) -> None:
    """Remove the value of the secret from `row`, in place, keeping only whether there is one."""
    row[SECRET] = row[SECRET] != 0
