"""A position as a row of 64-bit words, and the header that every game's row starts with.

MOVER   The seat to move.
RESULT  0 while the game is live. Then 1, plus bit `seat + 1` for each winner; a draw has no winner.
SECRET  0, or 1 + a value that chance has fixed and nobody has seen. Only `apply` may read the
        value, and it clears the word when it does. Search treats that moment as a chance event.

A game in Python has rows of objects with the same header. Generic code reads a result and handles chance only
through the functions here, for each of which `core/simulator/stand_ins.py` has a stand-in.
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
    """End a live game as the mover's loss."""
    row[RESULT] = lost_by(int64(row[MOVER]), players)


@inline
def urgent_value(result: Bits, seat: int, players: int, plies_to_spare: int) -> float:
    """A finished game's worth to a search. It outweighs any heuristic, and an earlier end outweighs a later one."""
    return float(np.sign(payoff(result, seat, players))) * (1.0 + 0.01 * plies_to_spare)


@inline
def checked_heuristic(value: float) -> float:
    """Return a heuristic's value if it is in range. A larger one would outweigh a win, and mislead the search."""
    if not -1 <= value <= 1:
        raise GamesenvError(
            "The game's heuristic gave a value that is not from -1 to 1. Scale it, for example with tanh. "
            "gamesenv.check_game shows where this happens."
        )
    return value


# Chance.


@inline
def make_public(row: Row) -> None:
    row[SECRET] = row[SECRET] != 0


@inline
def imagine_secret(row: Row, random: Bits, secrets: int) -> int:
    """Put a random secret into a public row, and return it."""
    secret = random_below(random, secrets)
    if row[SECRET]:
        row[SECRET] = 1 + secret
    return secret


@inline
def outcome_met(row: Row, secret_word_before: Bits, secret: int) -> int:
    """Which outcome the move that led to a row had, under that imagined secret. It is -1 if there was no chance."""
    return secret if secret_word_before != ZERO and row[SECRET] == ZERO else -1


@inline
def play_outcome(apply: Any, params: Row, secrets: int, row: Row, action: int, outcome: int) -> int:
    """Play an action in a public row, which stays public. Returns its number of outcomes, of which this is one."""
    hidden = row[SECRET]
    if hidden:
        row[SECRET] += Bits(outcome)
    apply(params, row, action)
    if row[SECRET]:
        row[SECRET] = hidden
    return secrets if hidden and not row[SECRET] else 1


@inline
def odds_of(row: Row, outcome: int, outcomes: int) -> float:
    """The probability of one of the outcomes of the move that `play_outcome` has just made in the row."""
    return 1.0 if outcomes == 1 else 1.0 / outcomes
