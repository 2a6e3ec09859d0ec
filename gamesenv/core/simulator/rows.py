"""The representation of a position as a row of 64-bit words, and the header that starts every game's row.

MOVER   The seat to move.
RESULT  0 while the game is unfinished. Afterwards bit 0 is set, and so is bit `seat + 1` for each winner.
        A draw has no winner.
SECRET  0, or 1 + a value that chance has fixed and no player has seen. Only `apply` may read the value,
        and it clears the word when it does. Searches treat that move as a chance node.

A game written in Python has rows of objects with the same header. Generic code must read results and handle chance only
through the functions of this module, which `stand_ins.py` replaces with Python equivalents for such a game.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.errors import GamesenvError
from gamesenv.core.jit import inline
from gamesenv.core.jit.bits import ONE, ZERO, Bits, bit, has, int64, popcount, random_below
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
"""The index of the word that holds the result: 0 until the game ends, then `DRAWN`, `won_by` or `lost_by`."""
SECRET = 2
"""The index of the word that holds 1 + the unseen secret, or 0 if there is none."""
HEADER = 3
"""The number of words in the header that starts every row. A game's own words follow it."""
DRAWN = ONE
"""The value of the `RESULT` word in a drawn game."""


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
def payoff(result: Bits, seat: int, players: int) -> float:
    """Return the return of `seat` for a `RESULT` word. The winners share +1, the losers share -1, and a draw is 0."""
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
    """Return the 64-bit key that identifies a position in a table or a tree."""
    return xxh64(row)


@inline
def is_same_position(row: Row, other: Row) -> bool:
    same = True
    for word in range(len(row)):
        same &= row[word] == other[word]
    return same


@inline
def forfeit(row: Row, players: int) -> None:
    """End an unfinished game as a loss for the mover, in place."""
    row[RESULT] = lost_by(int64(row[MOVER]), players)


@inline
def urgent_value(result: Bits, seat: int, players: int, plies_to_spare: int) -> float:
    """Return the value of a finished game for `seat` in a depth-limited search.

    A win or a loss outweighs any heuristic value. Its size grows with `plies_to_spare`, the unused search depth, so
    that the search prefers quick wins and slow losses.
    """
    return float(np.sign(payoff(result, seat, players))) * (1.0 + 0.01 * plies_to_spare)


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


# These functions handle chance.


@inline
def make_public(row: Row) -> None:
    """Remove the value of the secret from `row`, in place, keeping only whether there is one."""
    row[SECRET] = row[SECRET] != 0


@inline
def imagine_secret(row: Row, random: Bits, secrets: int) -> int:
    """Draw a secret from the word `random` and return it. If the public `row` has an unseen secret, store it there."""
    secret = random_below(random, secrets)
    if row[SECRET]:
        row[SECRET] = 1 + secret
    return secret


@inline
def outcome_met(row: Row, secret_word_before: Bits, secret: int) -> int:
    """Return the index of the chance outcome of the move just played in `row`, or -1 if it involved no chance.

    `secret` is the result of `imagine_secret`, and `secret_word_before` is the `SECRET` word before the move.
    """
    return secret if secret_word_before != ZERO and row[SECRET] == ZERO else -1


@inline
def play_outcome(apply: Any, params: Row, secrets: int, row: Row, action: int, outcome: int) -> int:
    """Play `action` in a public row, with the chance outcome of index `outcome`, and return the number of outcomes.

    The row is changed in place and stays public.
    """
    hidden = row[SECRET]
    if hidden:
        row[SECRET] += Bits(outcome)
    apply(params, row, action)
    if row[SECRET]:
        row[SECRET] = hidden
    return secrets if hidden and not row[SECRET] else 1


@inline
def odds_of(row: Row, outcome: int, outcomes: int) -> float:
    """Return the probability of outcome number `outcome` of the move that `play_outcome` has just played in `row`."""
    return 1.0 if outcomes == 1 else 1.0 / outcomes
