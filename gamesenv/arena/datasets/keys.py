"""Hash keys of the mover's observations. Positions that a network cannot tell apart have equal keys."""

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.game import Game
from gamesenv.core.jit import allocating_kernel
from gamesenv.core.jit.hashing import xxh64
from gamesenv.core.simulator.rows import Ints, Row, Rows


@allocating_kernel
def _lower_keys(numbers: NDArray[np.float32], order: Ints, keys: Row) -> None:
    """Hash each row of `numbers` with its columns permuted by `order`, and set `keys[i] = min(keys[i], hash)`."""
    words = np.zeros((len(order) + 1) // 2, np.uint64)
    ordered = words.view(np.float32)
    for index in range(len(numbers)):
        for place in range(len(order)):
            ordered[place] = numbers[index, order[place]]
        keys[index] = min(keys[index], xxh64(words))


def position_keys(game: Game, rows: Rows, up_to_symmetry: bool) -> Row:
    """Return a hash of each row's observation and mask. With `up_to_symmetry`, symmetric positions share a key."""
    numbers = np.concatenate(game.simulator.observe(rows), axis=1, dtype=np.float32)
    keys = np.full(len(rows), np.iinfo(np.uint64).max, np.uint64)
    for symmetry in game.symmetries if up_to_symmetry else game.symmetries[:1]:
        _lower_keys(numbers, np.concatenate([symmetry.observation, game.observation_size + symmetry.actions]), keys)
    return keys
