"""The transposition table of the exact alpha-beta. It stores bounds on a position's score, and its best action.

An entry has two words: the position's 64-bit hash xor-ed with the data, and the data. Threads share the table without
locks, because an entry that is torn between two writers matches no hash.
"""

import numpy as np

from gamesenv.core.game.solver_support import SCORE_LIMIT
from gamesenv.core.jit import inline
from gamesenv.core.jit.bits import ZERO, Bits, int64
from gamesenv.core.simulator.rows import Rows
from gamesenv.networks.layers import aligned_zeros

NO_ACTION = 0xFFFF
_WAYS = 4
"""The number of entries in a bucket. A bucket fills one cache line."""
_WORDS = 2 * _WAYS
BUCKET_BYTES = 8 * _WORDS


def new_table(buckets: int) -> Rows:
    """Return an empty table. `buckets` must be a power of two."""
    return aligned_zeros(buckets, _WORDS, dtype=np.uint64)


@inline
def bucket_index(table: Rows, key: Bits) -> Bits:
    return key & Bits(len(table) - 1)


@inline
def probe(table: Rows, key: Bits) -> tuple[int, int, int]:
    """Return the stored (lower bound, upper bound, best action), or the widest bounds and `NO_ACTION` on a miss."""
    bucket = table[bucket_index(table, key)]
    for way in range(_WAYS):
        data = bucket[2 * way + 1]
        if bucket[2 * way] ^ data == key and data:
            packed = int64(data)
            return (packed & 255) - SCORE_LIMIT, (packed >> 8 & 255) - SCORE_LIMIT, packed >> 16 & NO_ACTION
    return -SCORE_LIMIT, SCORE_LIMIT, NO_ACTION


@inline
def store(table: Rows, key: Bits, lower: int, upper: int, action: int, remaining: int) -> None:
    """Store a result, in the position's own entry or else in the one with the fewest `remaining` moves."""
    bucket = table[bucket_index(table, key)]
    victim = 0
    least = ~ZERO
    for way in range(_WAYS):
        data = bucket[2 * way + 1]
        if bucket[2 * way] ^ data == key:
            victim = way
            break
        if data >> Bits(32) < least:
            victim = way
            least = data >> Bits(32)
    data = Bits((lower + SCORE_LIMIT) | (upper + SCORE_LIMIT) << 8 | action << 16 | (remaining + 1) << 32)
    bucket[2 * victim] = key ^ data
    bucket[2 * victim + 1] = data
