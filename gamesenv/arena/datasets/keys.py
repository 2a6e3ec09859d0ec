"""A key for each position, from what its mover sees. Positions that a network cannot tell apart have equal keys."""

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.bits import ZERO, Bits, next_random
from gamesenv.core.game import Game
from gamesenv.core.jit import kernel
from gamesenv.core.rows import Ints, Row, Rows


@kernel
def _lower_keys(words: NDArray[np.uint32], order: Ints, keys: Row) -> None:
    """Hash each row of words in this order, and keep the hash where it is below the row's key."""
    for index in range(len(words)):
        mixed = ZERO
        for word in order:
            mixed = (mixed ^ Bits(words[index, word])) * Bits(0x9E3779B97F4A7C15) + Bits(1)
            mixed ^= mixed >> Bits(29)
        keys[index] = min(keys[index], next_random(mixed))


def position_keys(game: Game, rows: Rows, up_to_symmetry: bool) -> Row:
    words = np.concatenate(game.simulator.observe(rows), axis=1, dtype=np.float32).view(np.uint32)
    keys = np.full(len(rows), np.iinfo(np.uint64).max, np.uint64)
    for symmetry in game.symmetries if up_to_symmetry else game.symmetries[:1]:
        _lower_keys(words, np.concatenate([symmetry.observation, game.observation_size + symmetry.actions]), keys)
    return keys
