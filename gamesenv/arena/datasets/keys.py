"""Hash keys of the mover's observations. Positions that a network cannot tell apart have equal keys."""

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.game import Game
from gamesenv.core.jit import kernel
from gamesenv.core.jit.bits import ZERO, Bits, next_random
from gamesenv.core.simulator.rows import Ints, Row, Rows


@kernel
def _lower_keys(words: NDArray[np.uint32], order: Ints, keys: Row) -> None:
    """Hash each row of `words` in the given order, and keep the hash where it is below the row's key.

    Stored data sets hold these keys, so the hash is part of their format. It is sound only for 32-bit words, which
    cannot cancel a difference in the upper half of its state. Use `hash_row` for anything else.
    """
    for index in range(len(words)):
        mixed = ZERO
        for word in order:
            mixed = (mixed ^ Bits(words[index, word])) * Bits(0x9E3779B97F4A7C15) + Bits(1)
            mixed ^= mixed >> Bits(29)
        keys[index] = min(keys[index], next_random(mixed))


def position_keys(game: Game, rows: Rows, up_to_symmetry: bool) -> Row:
    """Return a hash of each row's observation and mask. With `up_to_symmetry`, symmetric positions share a key."""
    words = np.concatenate(game.simulator.observe(rows), axis=1, dtype=np.float32).view(np.uint32)
    keys = np.full(len(rows), np.iinfo(np.uint64).max, np.uint64)
    for symmetry in game.symmetries if up_to_symmetry else game.symmetries[:1]:
        _lower_keys(words, np.concatenate([symmetry.observation, game.observation_size + symmetry.actions]), keys)
    return keys
