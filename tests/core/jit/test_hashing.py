"""The hash that identifies positions in tables and trees."""

from itertools import combinations

import numpy as np
import pytest
import xxhash

from gamesenv.core.jit import allocating_kernel
from gamesenv.core.jit.hashing import xxh64
from gamesenv.core.simulator.rows import hash_row


@allocating_kernel
def keys_of(rows):
    keys = np.empty(len(rows), np.uint64)
    for index in range(len(rows)):
        keys[index] = hash_row(rows[index])
    return keys


@pytest.mark.parametrize("words", range(14))
def test_it_is_xxh64(words):
    for row in np.random.default_rng(words).bit_generator.random_raw((20, words)):
        assert xxh64(row) == xxhash.xxh64_intdigest(row.tobytes())


@pytest.mark.parametrize(("words", "first"), [(3, 1), (5, 2), (5, 3), (6, 4), (9, 3), (9, 7)])
@pytest.mark.parametrize("background", ["empty", "random"])
def test_rows_that_differ_in_up_to_three_bits_of_neighbouring_words_have_different_keys(words, first, background):
    flips = np.zeros((129, 2), np.uint64)
    flips[np.arange(128), np.arange(128) // 64] = np.uint64(1) << np.arange(128, dtype=np.uint64) % np.uint64(64)
    chosen = np.array([(128, 128, 128), *((bit, 128, 128) for bit in range(128)), *combinations(range(129), 3)])
    rows = np.zeros((len(chosen), words), np.uint64)
    if background == "random":
        rows[:] = np.random.default_rng(0).bit_generator.random_raw(words)
    rows[:, first : first + 2] ^= np.bitwise_xor.reduce(flips[chosen], axis=1)
    keys = np.sort(keys_of(rows))
    assert (keys[1:] != keys[:-1]).all()
    for half in (keys.astype(np.uint32), keys >> np.uint64(32)):  # Chance gives about 14 equal pairs in 32 bits.
        assert (np.diff(np.sort(half)) == 0).sum() < 45


def test_boards_that_differ_only_in_their_highest_cells_have_different_keys():
    patterns = np.arange(1 << 10, dtype=np.uint64) << np.uint64(54)
    rows = np.zeros((len(patterns), len(patterns), 5), np.uint64)
    rows[..., 3] = patterns[:, None]
    rows[..., 4] = patterns | patterns >> np.uint64(29)
    assert np.diff(np.sort(keys_of(rows.reshape(-1, 5)))).all()
