"""Two-player Quoridor solved backwards from the last wall: a layer of races for each number of walls placed."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from gamesenv.games.quoridor import races
from gamesenv.games.quoridor.races import DRAW, WIN, Table
from gamesenv.games.quoridor.rules import HORIZONTAL, PAWNS, STOCKS, VERTICAL
from gamesenv.games.rows import MOVER, Ints, Row, Rows
from gamesenv.games.solving import Spread, Tablebase

_NO_SETS: Rows = np.empty((0, 2), np.uint64)
_NO_TABLES: Table = np.empty((0, 0, 0), np.uint8)
_SET_BYTES = 56
"""A set, its copy and its index while they are sorted."""


def _pair(word: np.uint64) -> tuple[int, int]:
    return int(word) & 255, int(word) >> 8


class _Layers:
    """All that can follow from the walls and stocks of one root, wherever the pawns stand."""

    def __init__(self, params: Row, root: Row) -> None:
        self.params, self.root, self.stocks = params, root, _pair(root[STOCKS])
        self.entries = 2 * races.squares(params) ** 2
        self.sets: list[Rows] = []
        self.tables: dict[int, Table] = {}

    def splits(self, added: int) -> int:
        """The ways in which the two seats can have placed that many walls."""
        return min(added, self.stocks[0]) - max(0, added - self.stocks[1]) + 1

    def sizes(self) -> Iterator[int]:
        """Each layer's number of positions, told before its sets are listed so that the caller can give up."""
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

    def solve(self, memory: float, spread: Spread) -> None:
        """Two neighbouring layers must fit in memory; deeper ones are kept while they fit too."""
        sizes, listed = [0], 0
        for size in self.sizes():
            listed += size // (self.entries * self.splits(len(sizes) - 1)) * _SET_BYTES
            sizes.append(size)
            if listed + sum(sizes[-2:]) > memory:
                raise MemoryError
        for added in reversed(range(len(self.sets))):
            while listed + sizes[added + 1] + sum(t.nbytes for t in self.tables.values()) > memory:
                if max(self.tables) == added + 1:
                    break
                del self.tables[max(self.tables)]
            tables = np.empty((len(self.sets[added]), self.splits(added), self.entries), np.uint8)
            spread(len(tables), partial(self._solve_part, added, tables))
            self.tables[added] = tables

    def _solve_part(self, added: int, tables: Table, part: slice, stop: Ints) -> None:
        larger = (self.sets[added + 1], self.tables[added + 1]) if added + 1 in self.tables else (_NO_SETS, _NO_TABLES)
        races.solve_sets(
            self.params, self.root, self.stocks, added, self.sets[added][part], tables[part], *larger, stop
        )

    def locate(self, row: Row) -> tuple[int, int] | None:
        """The row's (layer, split), if it follows from the root."""
        walls, before = (int(words[HORIZONTAL]) | int(words[VERTICAL]) << 64 for words in (row, self.root))
        first, second = (had - has for had, has in zip(self.stocks, _pair(row[STOCKS]), strict=True))
        if before & ~walls or min(first, second) < 0 or (walls ^ before).bit_count() != first + second:
            return None
        return first + second, first - max(0, first + second - self.stocks[1])

    def covers(self, row: Row) -> bool:
        """Whether the row and its children can be looked up."""
        place = self.locate(row)
        return place is not None and min(place[0] + 1, len(self.sets) - 1) in self.tables


class WallTables(Tablebase):
    """Keeps the largest set of layers that it has solved, and the latest."""

    def __init__(self, params: Row) -> None:
        self._params = params
        self._kept: list[_Layers] = []

    def count(self, row: Row, limit: int) -> int:
        """The positions that follow from a row, counted until they pass `limit`."""
        total = 0
        for size in _Layers(self._params, row).sizes():
            total += size
            if total > limit:
                break
        return total

    def prepare(self, row: Row, memory: float, spread: Spread) -> None:
        if any(layers.covers(row) for layers in self._kept):
            return
        layers = _Layers(self._params, row)
        larger = [kept for kept in self._kept[:1] if sum(kept.stocks) > sum(layers.stocks)]
        self._kept = larger
        layers.solve(memory, spread)
        self._kept = [*larger, layers]

    def look_up(self, row: Row) -> tuple[int, int | None]:
        for layers in self._kept:
            place = layers.locate(row)
            if place and place[0] in layers.tables:
                index = races.find(layers.sets[place[0]], row[HORIZONTAL], row[VERTICAL])
                entry = races.entry(self._params, int(row[MOVER]), *_pair(row[PAWNS]))
                value = int(layers.tables[place[0]][index, place[1], entry])
                return (0, None) if value == DRAW else (-1, 2 * value) if value < DRAW else (1, 2 * (WIN - value) + 1)
        raise LookupError("look_up needs prepare first.")
