"""The transposition table of the alpha-beta that works from the rules. It stores a lower and an upper bound on a value.

Threads share a table without locks. A bucket is eight words, which fill one cache line, and it has one of two forms:

- *Narrow*, for a game that ends in a win, a loss or a draw: eight entries of one word each, for seat 0's value.
- *Wide*, for any other values: two entries of four words each. The first word is the key XOR the two bounds, so an
  entry that two threads wrote at once matches no key. The last is the size of the subtree.

An interpreted game uses a dictionary instead.
"""

from typing import Any

import numpy as np

from gamesenv.core.jit import inline
from gamesenv.core.jit.bits import ZERO, Bits, int64, next_random
from gamesenv.core.jit.interpreter import stands_in_for
from gamesenv.core.jit.memory import prefetch
from gamesenv.core.simulator.rows import Row, Rows
from gamesenv.core.simulator.stand_ins import STATE
from gamesenv.networks.layers import aligned_zeros

NARROW = -1
"""The `column` of a table in the narrow form. In the wide form, each value that is searched for has its own column."""
_WORDS = 8
_WIDE_WORDS = 4
_DATA_BITS = 10
"""The number of data bits in a narrow entry: 2 for each bound and 6 for log2 of the nodes. The rest hold the key."""
_FEWEST_BUCKETS = 1 << _DATA_BITS
"""The smallest table in which a bucket's index supplies all the bits of the key that a narrow entry lacks."""
_BYTES_OF_AN_ENTRY_IN_PYTHON = 500


@inline
def bit_length(number: int) -> int:
    length = 1
    while number >> length:
        length += 1
    return length


@inline
def _check_word(key: Bits, lower: Bits, upper: Bits) -> Bits:
    return key ^ lower ^ next_random(upper)


@inline
def prefetch_bucket(table: Rows, key: Bits, column: int) -> None:
    """Start loading the bucket that `probe` will read, so that the cache misses of a position's children overlap."""
    if column != NARROW:
        key ^= next_random(Bits(column))
    prefetch(table[key & Bits(len(table) - 1)])


@inline
def probe(table: Rows, row: Row, key: Bits, seat: int, column: int) -> tuple[float, float]:
    """Return the stored lower and upper bound on the seat's value, or the widest bounds if there are none."""
    if column != NARROW:
        key ^= next_random(Bits(column))
        bucket = table[key & Bits(len(table) - 1)]
        for first in range(0, _WORDS, _WIDE_WORDS):
            low, high = Bits(bucket[first + 1]), Bits(bucket[first + 2])
            if bucket[first] == _check_word(key, low, high):
                return float(low.view(np.float64)), float(high.view(np.float64))
        return -np.inf, np.inf
    bucket = table[key & Bits(len(table) - 1)]
    for way in range(_WORDS):
        entry = bucket[way]
        if (entry ^ key) >> Bits(_DATA_BITS) == ZERO and entry:
            lower = float(int64(entry) & 3) - 1
            upper = float(int64(entry) >> 2 & 3) - 1
            return (-upper, -lower) if seat else (lower, upper)
    return -1.0, 1.0


@inline
def _store_wide(table: Rows, key: Bits, lower: float, upper: float, nodes: int) -> None:
    bucket = table[key & Bits(len(table) - 1)]
    victim = 0 if bucket[_WIDE_WORDS - 1] < bucket[_WORDS - 1] else _WIDE_WORDS
    for first in range(0, _WORDS, _WIDE_WORDS):
        if bucket[first] == _check_word(key, bucket[first + 1], bucket[first + 2]):
            victim = first
    low, high = np.float64(lower).view(np.uint64), np.float64(upper).view(np.uint64)
    bucket[victim] = _check_word(key, low, high)
    bucket[victim + 1] = low
    bucket[victim + 2] = high
    bucket[victim + 3] = nodes


@inline
def store(table: Rows, row: Row, key: Bits, seat: int, column: int, lower: float, upper: float, nodes: int) -> None:
    """Store bounds on the seat's value, in the position's own entry or else in the one with the smallest subtree."""
    if column != NARROW:
        _store_wide(table, key ^ next_random(Bits(column)), lower, upper, nodes)
        return
    bucket = table[key & Bits(len(table) - 1)]
    victim = 0
    for way in range(_WORDS):
        if (bucket[way] ^ key) >> Bits(_DATA_BITS) == ZERO:
            victim = way
            break
        if int64(bucket[way]) >> 4 & 63 < int64(bucket[victim]) >> 4 & 63:
            victim = way
    if seat:
        lower, upper = -upper, -lower
    data = int64(lower + 1) | int64(upper + 1) << 2 | bit_length(nodes) << 4
    bucket[victim] = key >> Bits(_DATA_BITS) << Bits(_DATA_BITS) | Bits(data)


def new_table(memory: float) -> Any:
    """Return an empty table of up to `memory` bytes, or of the smallest size. Its pages are allocated on first use."""
    buckets = _FEWEST_BUCKETS
    while 2 * buckets * _WORDS * 8 <= memory:
        buckets *= 2
    return aligned_zeros(buckets, _WORDS, dtype=np.uint64)


class _Dictionary(dict[Any, tuple[float, float]]):
    """The table of an interpreted game. Its keys are whole positions, because Python's hashes collide too often."""

    capacity: int


stands_in_for(prefetch_bucket)(lambda table, key, column: None)


@stands_in_for(probe)
def _probe_in_python(table: _Dictionary, row: Any, key: int, seat: int, column: int) -> tuple[float, float]:
    lower, upper = table.get((row[STATE].key, row[STATE].plies_left, column), (-np.inf, np.inf))
    return (-upper, -lower) if column == NARROW and seat else (lower, upper)


@stands_in_for(store)
def _store_in_python(
    table: _Dictionary, row: Any, key: int, seat: int, column: int, lower: float, upper: float, nodes: int
) -> None:
    if len(table) >= table.capacity:
        table.clear()
    if column == NARROW and seat:
        lower, upper = -upper, -lower
    table[row[STATE].key, row[STATE].plies_left, column] = lower, upper


@stands_in_for(new_table)
def _new_dictionary(memory: float) -> _Dictionary:
    table = _Dictionary()
    table.capacity = int(memory // _BYTES_OF_AN_ENTRY_IN_PYTHON)
    return table
