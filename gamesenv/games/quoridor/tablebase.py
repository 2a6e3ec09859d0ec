"""The tablebase of two-player Quoridor, which is solved backwards from the last wall to be placed.

Layer `n` holds every set of walls that adds `n` walls to those of a root position. A wall move leads from one layer to
the next, so the layers are solved from the last to the first, by the kernels in `races`.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from gamesenv.core.game.solver_support import ParallelFor, Tablebase
from gamesenv.core.simulator.rows import MOVER, Ints, Row, Rows
from gamesenv.games.quoridor import races
from gamesenv.games.quoridor.races import DRAW, WIN, Values
from gamesenv.games.quoridor.rules import HORIZONTAL, MAX_PLIES, PAWNS, PLY, STOCKS, VERTICAL

_NO_SETS: Rows = np.empty((0, 2), np.uint64)
_NO_TABLES: Values = np.empty((0, 0, 0), np.uint8)
_SET_BYTES = 56
"""The bytes that one set of walls needs while the sets are sorted: the set, its copy and its index."""


def _all_walls(row: Row) -> int:
    return int(row[HORIZONTAL]) | int(row[VERTICAL]) << 64


def _decode(byte: int) -> tuple[int, int | None]:
    """Convert a byte of a race's table to the mover's value and the plies to the end, which is None for a draw."""
    if byte == DRAW:
        return 0, None
    return (-1, 2 * byte) if byte < DRAW else (1, 2 * (WIN - byte) + 1)


def _two_bytes(word: np.uint64) -> tuple[int, int]:
    return int(word) & 255, int(word) >> 8


class _Layers:
    """The tables of all positions that can follow from one root's walls and walls in hand, wherever the pawns stand."""

    def __init__(self, params: Row, root: Row) -> None:
        self.params = params
        self.root = root
        self.stocks = _two_bytes(root[STOCKS])
        self.entries = 2 * races.squares(params) ** 2
        self.sets: list[Rows] = []
        self.tables: dict[int, Values] = {}

    def splits(self, added: int) -> int:
        """Return the number of ways to divide `added` placed walls between the two seats."""
        return min(added, self.stocks[0]) - max(0, added - self.stocks[1]) + 1

    def sizes(self) -> Iterator[int]:
        """List the sets of walls layer by layer, and yield each layer's number of positions.

        A size is yielded before that layer's sets are allocated, so that the caller can stop in time.
        """
        self.sets = [self.root[None, [HORIZONTAL, VERTICAL]].copy()]
        yield self.entries
        for added in range(1, sum(self.stocks) + 1):
            count = races.extend(self.params, self.root, self.sets[-1], _NO_SETS)
            if count == 0:
                return
            yield count * self.splits(added) * self.entries
            larger = np.empty((count, 2), np.uint64)
            races.extend(self.params, self.root, self.sets[-1], larger)
            self.sets.append(larger[np.lexsort(larger.T[::-1])])

    def _table_bytes(self) -> int:
        return sum(table.nbytes for table in self.tables.values())

    def _list_sets(self, memory: float, sizes: list[int], part: slice, stop: Ints) -> None:
        """List the sets of walls of every layer, and append each layer's number of positions to `sizes`."""
        for size in self.sizes():
            sizes.append(size)
            if self._set_bytes(sizes) + sum(sizes[-2:]) > memory:
                raise MemoryError
            if stop[0]:
                return

    def _set_bytes(self, sizes: list[int]) -> int:
        return sum(size // (self.entries * self.splits(added)) * _SET_BYTES for added, size in enumerate(sizes))

    def solve(self, memory: float, parallel_for: ParallelFor) -> None:
        """Solve all layers, from the last to the first, within `memory` bytes.

        Two adjacent layers must fit in memory. Later layers are kept for as long as they fit too.
        """
        sizes: list[int] = []
        parallel_for(1, partial(self._list_sets, memory, sizes))
        set_bytes = self._set_bytes(sizes)
        for added in reversed(range(len(self.sets))):
            while set_bytes + sizes[added] + self._table_bytes() > memory and max(self.tables) > added + 1:
                del self.tables[max(self.tables)]
            tables = np.empty((len(self.sets[added]), self.splits(added), self.entries), np.uint8)
            parallel_for(len(tables), partial(self._solve_part, added, tables))
            self.tables[added] = tables

    def _solve_part(self, added: int, tables: Values, part: slice, stop: Ints) -> None:
        larger = (self.sets[added + 1], self.tables[added + 1]) if added + 1 in self.tables else (_NO_SETS, _NO_TABLES)
        races.solve_sets(
            self.params, self.root, self.stocks, added, self.sets[added][part], tables[part], *larger, stop
        )

    def locate(self, row: Row) -> tuple[int, int] | None:
        """Return the (layer, split) of `row`, or None if it cannot follow from the root."""
        walls = _all_walls(row)
        root_walls = _all_walls(self.root)
        stocks = _two_bytes(row[STOCKS])
        by_first = self.stocks[0] - stocks[0]
        by_second = self.stocks[1] - stocks[1]
        added = by_first + by_second
        if root_walls & ~walls or min(by_first, by_second) < 0 or (walls ^ root_walls).bit_count() != added:
            return None
        return added, by_first - max(0, added - self.stocks[1])

    def covers(self, row: Row) -> bool:
        """Return whether the tables that are still in memory hold `row` and its children."""
        place = self.locate(row)
        return place is not None and min(place[0] + 1, len(self.sets) - 1) in self.tables


class WallTables(Tablebase):
    """Quoridor's `Tablebase`. It caches the tables of two roots: the one with most walls in hand, and the latest."""

    def __init__(self, params: Row) -> None:
        self._params = params
        self._kept: list[_Layers] = []

    def count(self, row: Row, limit: int) -> int:
        total = 0
        for size in _Layers(self._params, row).sizes():
            total += size
            if total > limit:
                break
        return total

    def prepare(self, row: Row, memory: float, parallel_for: ParallelFor) -> None:
        if any(layers.covers(row) for layers in self._kept):
            return
        layers = _Layers(self._params, row)
        larger = [kept for kept in self._kept[:1] if sum(kept.stocks) > sum(layers.stocks)]
        self._kept = larger
        layers.solve(memory, parallel_for)
        self._kept = [*larger, layers]

    def look_up(self, row: Row) -> tuple[int, int | None]:
        for layers in self._kept:
            location = layers.locate(row)
            if location and location[0] in layers.tables:
                layer, split = location
                index = races.find(layers.sets[layer], row[HORIZONTAL], row[VERTICAL])
                entry = races.entry(self._params, int(row[MOVER]), *_two_bytes(row[PAWNS]))
                value, plies = _decode(int(layers.tables[layer][index, split, entry]))
                # The tables ignore the ply limit. They hold the fastest win, so a win that would come after the limit
                # is a draw.
                is_in_time = plies is not None and int(row[PLY]) + plies <= int(self._params[MAX_PLIES])
                return (value, plies) if is_in_time else (0, None)
        raise LookupError("look_up needs prepare first.")
